package views_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/router/plan"
	"kintsugi/router/views"
	"kintsugi/schema"
	"kintsugi/shardmap"
	"kintsugi/testenv/fake"
)

// TestViews runs the cases of testdata/*.txt. Whether a view serves is checked even under -rewrite.
//
//	view NAME    defines the view that the next queries may read, and prints its table's columns or the refusal
//	serves       prints the query's tree over the view
//	passes-over  prints why the view does not serve
func TestViews(t *testing.T) {
	tables := fake.NewCatalog(t)
	var view *views.View
	fake.RunCases(t, func(t *testing.T, c *datadriven.TestData) string {
		if c.Cmd == "view" {
			var described string
			view, described = define(t, tables, c)
			return described
		}
		session := fake.SessionOf(c)
		query, err := tables.Bind(t.Context(), session, c.Input)
		if err != nil {
			t.Fatalf("%s: %v", c.Pos, err)
		}
		served, verdicts := views.Serve(query.Rel, []*views.View{view}, func(*views.View) string { return "" })
		if _, err := plan.Build(t.Context(), served, query.Columns, tables.Options(session)); err != nil {
			t.Fatalf("%s: %v", c.Pos, err)
		}
		switch {
		case c.Cmd == "serves" && served != query.Rel:
			return algebra.Format(served)
		case c.Cmd == "passes-over" && served == query.Rel && len(verdicts) == 1:
			return verdicts[0].Obstacle
		}
		t.Errorf("%s: it is not true that the view %s: %v", c.Pos, c.Cmd, verdicts)
		return c.Expected
	})
}

func define(t *testing.T, tables *fake.Catalog, c *datadriven.TestData) (*views.View, string) {
	name, session := c.CmdArgs[0].Key, fake.SessionOf(c)
	view, err := views.Define(t.Context(), tables, session.Database(), &catalog.Materialization{
		View: schema.InDefault(name), Select: c.Input, Zone: cmp.Or(session["time_zone"], "+00:00"), Collation: schema.DefaultCollation,
	})
	if err != nil {
		return nil, fake.FormatError(t, err)
	}
	view.Table = view.NewTable()
	view.Table.Name = name
	view.Layout, err = shardmap.Placement{Spread: shardmap.Pinned, Shard: "s1"}.Resolve(view.Table, tables.ShardNames())
	if err != nil {
		t.Fatal(err)
	}
	columns := algebra.Map(view.Table.Columns[1:], func(c schema.Column) string { return fmt.Sprint(c.Name, " ", c.Type) })
	return view, strings.Join(columns, ", ")
}
