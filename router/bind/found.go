package bind

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
)

// Counted serves SQL_CALC_FOUND_ROWS. It adds two columns to a query: the number of its rows before any LIMIT, and a mark.
// An empty result becomes one row with a NULL mark, which carries the count. One plan gives both, so they share a snapshot.
func (q *Query) Counted() *Query {
	rows, all := q.Rel, q.Rel
	var sorts []*algebra.Sort
	for sorted, ok := all.(*algebra.Sort); ok; sorted, ok = all.(*algebra.Sort) {
		sorts = append(sorts, sorted)
		all = sorted.Input
	}
	if !algebra.Repeatable(all) {
		all = &algebra.Reuse{Source: &algebra.Shared{Input: algebra.Renaming{}.Copy(all)}, Cols: all.Columns()}
		rows = all
		for i := len(sorts) - 1; i >= 0; i-- {
			rows = algebra.WithInputs(sorts[i], rows)
		}
	}
	count := aggregates.New(aggregates.Count, aggregates.CountType)
	total := &algebra.Aggregate{Input: algebra.Renaming{}.Copy(all), Aggs: []algebra.Agg{count}}
	mark := algebra.Define("found", algebra.IntConst(1))
	rows = &algebra.Project{Input: rows, Items: append(algebra.Passing(rows.Columns()), mark)}
	algebra.AllowNull(rows.Columns())

	counted := &Query{Rel: &algebra.Join{Kind: algebra.Left, Left: total, Right: rows}, Fields: q.Fields}
	counted.Columns = append(append(counted.Columns, q.Columns...), count.Col, mark.Col)
	if len(sorts) > 0 && len(sorts[0].Keys) > 0 {
		counted.Rel = &algebra.Sort{Input: counted.Rel, Keys: sorts[0].Keys, Limit: algebra.NoLimit}
	}
	return counted
}

// Skipped is the offset of a query's outermost LIMIT.
func (s *Statement) Skipped(ctx context.Context, query sqlparser.TableStatement) (int64, error) {
	for ; query != nil; query = s.Parsed.Parenthesized(query) {
		if limit := query.GetLimit(); limit != nil {
			return newBinder(ctx, s).count(limit.Offset, "LIMIT")
		}
	}
	return 0, nil
}
