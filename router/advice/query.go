package advice

import (
	"context"
	"slices"
	"time"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/activity"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/router/views"
	"kintsugi/schema"
)

// query is one example of a shape, bound to the tables as they are now.
type query struct {
	*bind.Query
	shape   *activity.Shape
	example activity.Example
	// examples counts the shape's queries, which share its runs evenly.
	examples int
	// operators has those of subqueries and shared queries too.
	operators []algebra.Rel
	scans     []*algebra.Scan
	// spared counts the rows that it need not read, thanks to views that exist or are proposed.
	spared float64
}

// TablesOf lists the tables whose statistics Propose will go by.
func TablesOf(ctx context.Context, catalog bind.Catalog, database string, shapes []activity.Shape) (names []schema.Name) {
	for _, q := range bindShapes(ctx, catalog, database, shapes) {
		names = append(names, algebra.Map(q.scans, nameOf)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// bindShapes leaves out a query that reads its session's variables, or whose tables or columns are gone.
func bindShapes(ctx context.Context, catalog bind.Catalog, database string, shapes []activity.Shape) (queries []*query) {
	for i := range shapes {
		var own []*query
		for _, example := range shapes[i].Examples {
			q := &query{shape: &shapes[i], example: example}
			bound, err := q.bind(ctx, catalog, database)
			if err != nil {
				continue
			}
			q.Query = bound
			q.collect(bound.Rel, map[*algebra.Shared]bool{})
			own = append(own, q)
		}
		for _, q := range own {
			q.examples = len(own)
		}
		queries = append(queries, own...)
	}
	return queries
}

func (q *query) bind(ctx context.Context, catalog bind.Catalog, database string) (*bind.Query, error) {
	parsed, err := parse.Statement(q.example.Text, q.shape.Mode)
	if err != nil {
		return nil, err
	}
	return views.BindWithoutSession(ctx, q.shape.Database, q.shape.SQLMode, bind.Statement{
		Parsed: parsed, Params: q.example.Params, Database: database, Catalog: catalog,
		Env: &functions.Env{Now: q.example.Began, Zone: q.shape.Zone, Collation: q.shape.Collation},
	})
}

func (q *query) collect(r algebra.Rel, seen map[*algebra.Shared]bool) {
	if r == nil {
		return
	}
	// The test never passes, so it is given every operator.
	algebra.ContainsRel(r, func(operator algebra.Rel) bool {
		q.operators = append(q.operators, operator)
		if scan, ok := operator.(*algebra.Scan); ok {
			q.scans = append(q.scans, scan)
		}
		if reuse, ok := operator.(*algebra.Reuse); ok && !seen[reuse.Source] {
			seen[reuse.Source] = true
			q.collect(reuse.Source.Input, seen)
			q.collect(reuse.Source.Step, seen)
		}
		return false
	})
}

// meanTime is that of one run.
func (q *query) meanTime() time.Duration { return q.shape.Time / time.Duration(q.shape.Runs) }

// shareOf is the share of the query's work that goes into some rows. Work is taken to follow the sizes of its tables.
func (q *query) shareOf(rows float64) float64 { return min(rows/max(rowsOf(q.scans...), 1), 1) }

func (q *query) servedByViews() bool { return q.shareOf(q.spared) > 0.5 }

func nameOf(scan *algebra.Scan) schema.Name { return scan.Table.QualifiedName() }

func rowsOf(scans ...*algebra.Scan) (rows float64) {
	for _, scan := range scans {
		rows += float64(max(scan.Table.Rows, 0))
	}
	return rows
}
