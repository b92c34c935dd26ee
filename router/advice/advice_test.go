package advice_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/router/activity"
	"kintsugi/router/advice"
	"kintsugi/router/parse"
	"kintsugi/router/stats"
	"kintsugi/router/views"
	"kintsugi/schema"
	"kintsugi/shardmap"
	"kintsugi/testenv/fake"
)

// TestAdvice runs the cases of testdata/*.txt. Each line of a case is a query that ran ten times, for a second each time.
// A line that starts with "exists:" is the query of a materialized view. The arguments are:
//
//	time_zone=ZONE   the sessions' zone, and likewise sql_mode
//	mirrors          tables can have mirrors
//	in-full          prints the gains and the costs too
//
// The command is the kind of proposal to print. With none of that kind, it must be written no-KIND, even under -rewrite.
func TestAdvice(t *testing.T) {
	tables := sampledCatalog(t)
	fake.RunCases(t, func(t *testing.T, c *datadriven.TestData) string {
		kind, wantsNone := strings.CutPrefix(c.Cmd, "no-")
		var out strings.Builder
		for _, p := range propose(t, tables, c) {
			if string(p.Kind) == kind {
				out.WriteString(format(p, c.HasArg("in-full")))
			}
		}
		if wantsNone != (out.Len() == 0) {
			t.Errorf("%s: wanted %s, and got %q", c.Pos, c.Cmd, out.String())
		}
		return out.String()
	})
}

// The planner's own tests have every kind of query. Each proposed view must take away the need for itself.
func TestProposedViewsServeThePlannersQueries(t *testing.T) {
	tables, proposed := sampledCatalog(t), 0
	for _, c := range slices.Concat(fake.ReadCases(t, "../*/testdata/*.txt"), fake.ReadCases(t, "../../rewrite/testdata/*.txt")) {
		if _, err := tables.Bind(t.Context(), nil, c.Input); err != nil {
			continue
		}
		c.Input, c.CmdArgs = strings.ReplaceAll(c.Input, "\n", " "), nil
		if strings.Contains(c.Input, "--") || strings.Contains(c.Input, "#") {
			continue // A comment would swallow the joined lines.
		}
		for _, p := range propose(t, tables, &c) {
			if isView(p) {
				_, query, _ := strings.Cut(p.Action, " AS ")
				c.Input += "\nexists:" + query
				proposed++
			}
		}
		if strings.Contains(c.Input, "exists:") && slices.ContainsFunc(propose(t, tables, &c), isView) {
			t.Errorf("%s: a view is still proposed for\n%s", c.Pos, c.Input)
		}
	}
	if proposed < 50 {
		t.Errorf("only %d views were proposed", proposed)
	}
}

func isView(p advice.Proposal) bool { return p.Kind == advice.View }

func propose(t *testing.T, tables *fake.Catalog, c *datadriven.TestData) []advice.Proposal {
	session := fake.SessionOf(c)
	scope := activity.Scope{
		Database: session.Database(), Zone: cmp.Or(session["time_zone"], "+00:00"), SQLMode: cmp.Or(session["sql_mode"], "ONLY_FULL_GROUP_BY"),
		Collation: schema.DefaultCollation,
	}
	estate := advice.Estate{
		Catalog: tables, Database: scope.Database, Options: tables.Options(session),
		Placement: func(schema.Name) shardmap.Placement { return shardmap.Placement{} },
		TryView: func(ctx context.Context, m catalog.Materialization) (*views.View, error) {
			return views.Define(ctx, tables, scope.Database, &m)
		},
		CanMirror: func(schema.Name) bool { return c.HasArg("mirrors") },
	}
	var shapes []activity.Shape
	for line := range strings.Lines(c.Input) {
		sql, exists := strings.CutPrefix(line, "exists:")
		if _, err := tables.Bind(t.Context(), session, sql); err != nil {
			t.Fatalf("%s: %v", c.Pos, err)
		}
		if !exists {
			example := activity.Example{Text: sql, Params: []*algebra.Const{}, Began: time.Date(2024, 5, 17, 9, 30, 7, 0, time.UTC)}
			shapes = append(shapes, activity.Shape{
				Scope: scope, Mode: parse.ModeOf(scope.SQLMode), Runs: 10, Time: 10 * time.Second, Examples: []activity.Example{example},
			})
			continue
		}
		m := &catalog.Materialization{View: "v", Select: sql, Zone: scope.Zone, Collation: scope.Collation}
		view, err := views.Define(t.Context(), tables, scope.Database, m)
		if err != nil {
			t.Fatalf("%s: %v", c.Pos, err)
		}
		view.Table = view.NewTable()
		estate.Views = append(estate.Views, view)
	}
	proposals, err := advice.Propose(t.Context(), shapes, estate)
	if err != nil {
		t.Fatalf("%s: %v", c.Pos, err)
	}
	return proposals
}

func format(p advice.Proposal, inFull bool) string {
	text := fmt.Sprintf("for %d: %s: %s\n", p.Queries, p.Subject, p.Action)
	if isView(p) && !inFull {
		_, query, _ := strings.Cut(p.Action, " AS ")
		text = fmt.Sprintf("for %d: %s\n", p.Queries, strings.ReplaceAll(query, "`", ""))
	}
	if p.HasLiterals {
		text += "  has literals\n"
	}
	if inFull {
		text += fmt.Sprintf("  %d runs, %v, expected %v\n  gain: %s\n  cost: %s\n", p.Runs, p.Time, p.Expected.Round(time.Millisecond), p.Gain, p.Cost)
	}
	return text
}

// sampledCatalog gives the shop statistics. Dates span three years, and a product's family follows from its title.
func sampledCatalog(t *testing.T) *fake.Catalog {
	const sampleSize, days = 5000, 3 * 365
	distinctValues := map[string]int{
		"status": 5, "region": 30, "regions.name": 30, "zone": 4, "page": 200, "quantity": 20, "position": 8, "cause": 10, "title": 400,
		"product_id": 5000, "customer_id": 50_000, "weight": 10,
	}
	tables, random := fake.NewCatalog(t), rand.New(rand.NewPCG(1, 1))
	tables.Tables["clicks"].Columns[2].Name = "weight` FROM x; --"
	distinctValues["weight` FROM x; --"] = 10
	for _, name := range []string{"customers", "orders", "order_lines", "returns", "products", "regions", "visits", "clicks"} {
		table := tables.Tables[name]
		ordinals, _ := algebra.Split(table.Ordinals(), func(ordinal int) bool {
			return table.Columns[ordinal].Type.Kind() != schema.KindJSON && table.Columns[ordinal].Name != "remark"
		})
		rows := make([][]schema.Value, min(table.Rows, sampleSize))
		for i := range rows {
			previous := 0
			for _, column := range algebra.Pick(table.Columns, ordinals) {
				n := random.IntN(cmp.Or(distinctValues[name+"."+column.Name], distinctValues[column.Name], 1_000_000))
				text := fmt.Sprint(n)
				switch kind := column.Type.Kind(); {
				case column.Name == "family":
					text = fmt.Sprint(previous % 20)
				case column.Name == "tier":
					text = []string{"basic", "plus", "gold"}[n%3]
				case kind == schema.KindDecimal:
					text = fmt.Sprintf("%d.%02d", n/100, n%100)
				case kind == schema.KindDate:
					text = time.Date(2022, 1, 1+n%days, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
				case kind == schema.KindDateTime:
					text = time.Date(2022, 1, 1+n%days, 0, 0, random.IntN(86_400), 0, time.UTC).Format(time.DateTime)
				}
				literal := algebra.TextConst(text, schema.DefaultCollation)
				value, err := schema.Assign(literal.Value, literal.T, column.Type)
				if err != nil {
					t.Fatal(name, column.Name, err)
				}
				rows[i], previous = append(rows[i], value), n
			}
		}
		table.Stats = stats.Summarize(table, table.Rows, ordinals, rows)
	}
	return tables
}
