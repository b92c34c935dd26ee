package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"kintsugi/algebra"
	"kintsugi/router/plan"
	"kintsugi/testenv/fake"
)

// TestPlans runs the cases of testdata/*.txt. The SQL of plans is tested in rewrite.
//
//	plan    prints each stage's place, exchange and tree. It takes system variables, router_bytes=N and keep_at_router
//	shards  prints only the places and the exchanges
//	class   prints whether the plan is light, and whether the cache can keep it as a lookup
//	revise  ends the stages in order, with the counts in rows=(N, ...), and prints the headings of each plan that comes of it
//	write   prints the EXPLAIN of a write, with its SQL. It also takes in_transaction and repeatable_read
func TestPlans(t *testing.T) {
	catalog := fake.NewCatalog(t)
	fake.RunCases(t, func(t *testing.T, c *datadriven.TestData) string {
		session := fake.SessionOf(c)
		options := catalog.Options(session)
		if c.Cmd == "write" {
			return explainWrite(t, catalog, c)
		}
		options.KeepAtRouter = c.HasArg("keep_at_router")
		c.MaybeScanArgs(t, "router_bytes", &options.RouterBytes)
		stages := build(t, catalog, session, c.Input, options)
		switch c.Cmd {
		case "plan":
			return format(catalog, stages)
		case "shards":
			return strings.Join(headings(catalog, stages), "\n")
		case "revise":
			var counts []int
			c.ScanArgs(t, "rows", &counts)
			return revise(t, catalog, stages, counts)
		case "class":
			return fmt.Sprintf("light: %t, lookup: %t", plan.Light(stages), plan.LookupOf(stages) != nil)
		}
		t.Fatalf("%s: unknown command %s", c.Pos, c.Cmd)
		return ""
	})
}

func revise(t *testing.T, catalog *fake.Catalog, p *algebra.Plan, counts []int) string {
	lines, ended := headings(catalog, p), map[*algebra.Stage]int64{}
	for _, count := range counts {
		if p.Reviser == nil {
			break
		}
		next := slices.IndexFunc(p.Stages, func(stage *algebra.Stage) bool {
			_, ran := ended[stage]
			return !ran
		})
		ended[p.Stages[next]] = int64(count)
		why := p.Reviser.Misjudgment(p.Stages[next], func(stage *algebra.Stage) int64 { return ended[stage] })
		if why == "" {
			continue
		}
		var err error
		if p, err = p.Reviser.Revise(t.Context(), why, ended); err != nil {
			t.Fatal(err)
		}
		lines = append(append(lines, "planned again: "+why), headings(catalog, p)...)
	}
	return strings.Join(lines, "\n")
}

func explainWrite(t *testing.T, catalog *fake.Catalog, c *datadriven.TestData) string {
	session := fake.SessionOf(c)
	mutations, err := catalog.BindWrite(t.Context(), session, c.Input)
	if err != nil {
		t.Fatalf("%s: %v", c.Pos, err)
	}
	options := catalog.Options(session)
	options.ForClient = false
	writer := plan.Writer{InTransaction: c.HasArg("in_transaction"), KeepsOutNewRows: c.HasArg("repeatable_read")}
	stages, err := plan.Explain(t.Context(), mutations, options, writer)
	if err != nil {
		t.Fatalf("%s: %v", c.Pos, err)
	}
	return strings.Join(plan.Describe(stages, catalog.ShardNames()).Lines(), "\n")
}

func build(t *testing.T, catalog *fake.Catalog, s fake.Session, sql string, options plan.Options) *algebra.Plan {
	t.Helper()
	query, err := catalog.Bind(t.Context(), s, sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	stages, err := plan.Build(t.Context(), query.Rel, query.Columns, options)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return stages
}

func headings(catalog *fake.Catalog, p *algebra.Plan) []string {
	lines := plan.Describe(p, catalog.ShardNames()).Lines()
	headings, _ := algebra.Split(lines, func(line string) bool { return strings.HasPrefix(line, "stage ") })
	return headings
}

func format(catalog *fake.Catalog, p *algebra.Plan) string {
	var out strings.Builder
	indented := func(r algebra.Rel) {
		for line := range strings.Lines(algebra.Format(r)) {
			out.WriteString("  " + line)
		}
	}
	for i, heading := range headings(catalog, p) {
		out.WriteString(heading + "\n")
		indented(p.Stages[i].Root)
		if loop := p.Stages[i].Loop; loop != nil {
			out.WriteString("repeat\n")
			indented(loop.Step)
		}
	}
	return out.String()
}

func TestAKnownJoinOrderGivesTheSamePlan(t *testing.T) {
	const sql = `SELECT c.name, p.title FROM customers c JOIN orders o ON o.customer_id = c.id
		JOIN order_lines l ON l.order_id = o.id JOIN products p ON p.id = l.product_id WHERE c.credit = 5`
	catalog := fake.NewCatalog(t)
	options := catalog.Options(nil)
	options.FoundOrders = &plan.JoinOrders{}
	searched := format(catalog, build(t, catalog, nil, sql, options))
	if options.FoundOrders.Empty() {
		t.Fatal("no order was kept for a join of four tables")
	}
	options.KnownOrders, options.FoundOrders = options.FoundOrders, nil
	if reused := format(catalog, build(t, catalog, nil, sql, options)); reused != searched {
		t.Errorf("the search gave\n%s\nand its order gave\n%s", searched, reused)
	}
}
