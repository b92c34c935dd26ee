package rewrite_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/router/plan"
	"kintsugi/router/write"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

var update = flag.Bool("update", false, "rewrite the snapshots from what the planner gives now")

const shards = `version: 1
shards:
  - {name: s1, url: "mysql://app@127.0.0.1/one"}
  - {name: s2, url: "postgres://app@127.0.0.1/two"}
  - {name: s3, url: "embedded:"}
  - {name: s4, url: "mysql://app@127.0.0.1/four"}
`

// The sizes for which the snapshots are planned.
var tableRows = map[string]int64{
	"customers": 50_000, "orders": 2_000_000, "order_lines": 8_000_000, "returns": 20_000, "products": 5000,
	"regions": 30, "visits": 5_000_000, "coupons": 3000, "accounts": 60_000, "clicks": 900_000,
}

// TestSnapshots holds each query of testdata/*.txt to the plan that follows it.
func TestSnapshots(t *testing.T) {
	c, total := loadCatalog(t), 0
	for _, path := range must(filepath.Glob("testdata/*.txt"))(t) {
		cases := casesIn(t, path)
		for i, recorded := range cases {
			input, _, _ := strings.Cut(recorded, "\n----")
			if cases[i] = input + "\n----\n" + c.explain(t, input); cases[i] != recorded && !*update {
				t.Errorf("%s: the plan has changed; if rightly, run with -update\nrecorded:\n%s\n\nnow:\n%s", path, recorded, cases[i])
			}
		}
		if total += len(cases); *update {
			if err := os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	if total < 80 {
		t.Errorf("found only %d snapshots", total)
	}
}

func casesIn(t testing.TB, path string) []string {
	return strings.Split(strings.TrimSpace(string(must(os.ReadFile(path))(t))), "\n\n")
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

type catalog struct {
	topology *shardmap.Topology
	tables   map[string]*schema.Table
	layouts  map[string]*shardmap.Layout
}

func (c *catalog) Table(name string) (*schema.Table, *shardmap.Layout, error) {
	return c.tables[name], c.layouts[name], nil
}

func loadCatalog(t testing.TB) *catalog {
	text := append([]byte(shards), must(os.ReadFile("testdata/topology.yaml"))(t)...)
	c := &catalog{must(shardmap.Parse("topology.yaml", text, t.TempDir()))(t), map[string]*schema.Table{}, map[string]*shardmap.Layout{}}
	for line := range strings.Lines(string(must(os.ReadFile("testdata/schema.sql"))(t))) {
		table := must(write.Define(must(parse.Statement(line, parse.Mode{}))(t).AST.(*sqlparser.CreateTable)))(t)
		table.Rows, c.tables[table.Name] = tableRows[table.Name], table
		placement := must(c.topology.PlacementFor(table))(t)
		c.layouts[table.Name] = must(c.topology.Resolve(table, placement, shardmap.NewBuckets(len(c.topology.Shards))))(t)
	}
	return c
}

var setting = regexp.MustCompile(`^SET (\w+) = '(.*)';$`)

func (c *catalog) explain(t testing.TB, input string) string {
	s := session{"time_zone": "+00:00", "collation_connection": schema.DefaultCollation.String(), "sql_mode": "ONLY_FULL_GROUP_BY"}
	var sql string
	for line := range strings.SplitSeq(input, "\n") {
		if match := setting.FindStringSubmatch(line); match != nil {
			s[match[1]] = match[2]
		} else if !strings.HasPrefix(line, "--") {
			sql += line + "\n"
		}
	}
	stages, err := c.plan(t.Context(), s, sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return strings.Join(plan.Describe(stages, algebra.Map(c.topology.Shards, func(s shardmap.Shard) string { return s.Name })).Lines(), "\n")
}

var errNoQuery = errors.New("the statement is no query")

func (c *catalog) plan(ctx context.Context, s session, sql string) (*algebra.Plan, error) {
	parsed, err := parse.Statement(sql, parse.Mode{})
	if err != nil {
		return nil, err
	}
	env, err := bind.NewEnv(s, time.Unix(1_700_000_000, 0))
	if err != nil {
		return nil, err
	}
	statement := &bind.Statement{Parsed: parsed, Params: []*algebra.Const{}, Session: s, Database: s.Database(), Catalog: c, Env: env}
	ast, ok := parsed.AST.(sqlparser.TableStatement)
	if !ok {
		return nil, errNoQuery
	}
	query, err := statement.Select(ctx, ast, algebra.NoLimit)
	if err != nil {
		return nil, err
	}
	choice := func(name string, values ...string) int { return 1 + slices.Index(values, s[name]) }
	return plan.Build(ctx, query.Rel, query.Columns, plan.Options{
		ForClient: true,
		Engines:   algebra.Map(c.topology.Shards, func(s shardmap.Shard) schema.Engine { return s.Engine }),
		ScansOnly: s["kintsugi_pushdown"] == "off",
		Join:      plan.Strategy(choice("kintsugi_join", "broadcast", "shuffle", "router")),
		Reduce:    algebra.ReductionMethod(choice("kintsugi_reduce", "keys", "bloom", "off")),
	})
}

// session holds the settings of one case.
type session map[string]string

func (session) Database() string           { return "store" }
func (session) User(string) *algebra.Const { return algebra.NullConst(schema.Type{}) }
func (session) Info(string) *algebra.Const { return nil }

func (s session) System(name string, _ bool) (*algebra.Const, error) {
	if name == "group_concat_max_len" {
		return algebra.IntConst(1024), nil
	}
	return algebra.TextConst(s[name], schema.DefaultCollation), nil
}

func (session) SystemTable(context.Context, string, string) (*schema.Table, [][]schema.Value, error) {
	return nil, nil, nil
}
