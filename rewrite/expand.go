package rewrite

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// expand unnests the elements as lines of text: DuckDB's own JSON functions would print them in another form.
func (q *queryPrinter) expand(expand *algebra.Expand) *block {
	if q.dialect.Engine != schema.DuckDB {
		q.decline("JSON_TABLE")
	}
	lines := algebra.Item{Expr: functions.ElementLines(expand.List)}
	lines.Col = &algebra.Column{Name: "lines", T: lines.Expr.Type()}
	input := q.rel(expand.Input)
	columns := slices.Clip(input.columns)
	b := q.derived(q.project(input, append(algebra.Passing(columns), lines)))
	list := "string_split(" + b.bindings[lines.Col].Value + ", chr(10))"
	b.bindings[expand.Element] = Binding{Value: "unnest(" + list + ")"}
	b.bindings[expand.Ordinal] = Binding{Value: "generate_subscripts(" + list + ", 1)"}
	b.columns = append(columns, expand.Element, expand.Ordinal)
	return q.derived(b)
}
