package rewrite

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/schema"
)

func (q *queryPrinter) aggregate(group *algebra.Aggregate) *block {
	if group.Level != nil {
		q.decline("a rollup")
	}
	b := q.upTo(q.rel(group.Input), joining, true)
	keys := group.Groups
	if slices.ContainsFunc(keys, func(key algebra.Item) bool { return len(algebra.Reads(key.Expr)) == 0 || algebra.Volatile(key.Expr) }) {
		// GROUP BY would take a constant for a position, and compute a random value twice.
		computed := slices.DeleteFunc(slices.Clone(keys), algebra.Item.Passes)
		b, keys = q.derived(q.project(b, append(algebra.Passing(b.columns), computed...))), algebra.Passing(algebra.ColumnsOf(keys))
	}
	p, bindings := q.over(b), map[*algebra.Column]Binding{}
	for _, key := range keys {
		term, binding := p.groupKey(key, group.Partial)
		binding.isName = p.IsName(key.Expr) && binding.Value == p.Value(key.Expr)
		binding.isGroupKey, binding.fromJSONB = true, p.fromJSONB(key.Expr)
		b.groupBy, bindings[key.Col] = append(b.groupBy, algebra.Bare(term)), binding
		// MySQL's HAVING cannot repeat an expression of GROUP BY.
		b.computed = b.computed || !binding.isName || term != binding.Value
	}
	for _, agg := range group.Aggs {
		bindings[agg.Col] = Binding{Value: p.aggregateCall(agg, "")}
	}
	b.phase, b.ungrouped, b.columns, b.bindings = grouped, len(keys) == 0, group.Columns(), bindings
	return b
}

// groupKey prints what GROUP BY lists for a key, and what the key's column then reads.
func (p *exprPrinter) groupKey(key algebra.Item, partial bool) (term string, result Binding) {
	value := p.Value(key.Expr)
	kind := key.Expr.Type().Kind()
	if partial && (kind == schema.KindText || kind == schema.KindJSON) && !p.dialect.KeepsCollation(key.Expr.Type()) {
		// Groups by bytes are finer than those by weight, and cheaper.
		return p.sortedWhole(p.bytewise(value), key.Expr.Type()), Binding{Value: p.bytewise(value)}
	}
	term = p.mustKey(key.Expr)
	if checks := p.checksOn(key.Expr); checks != nil {
		return term, checks.bind(term)
	}
	if term == value || term == p.bytewise(value) {
		return term, Binding{Value: term}
	}
	result.Value = p.aggregateCall(algebra.Agg{Col: key.Col, Fn: aggregates.Any, Args: []algebra.Expr{key.Expr}}, "")
	if column, ok := key.Expr.(*algebra.Column); ok {
		result.Key = p.columns[column].Key
	}
	return term, result
}

func (p *exprPrinter) aggregateCall(agg algebra.Agg, over string) string {
	if (agg.Fn != aggregates.Count || agg.Distinct) && slices.ContainsFunc(agg.Args, p.fromJSONB) {
		return p.decline(agg.Fn.Name + " of an adopted document")
	}
	switch agg.Fn {
	case aggregates.Count:
		agg.Args = algebra.Map(agg.Args, p.unchecked)
	case aggregates.Min, aggregates.Max:
		// An index finds the extreme of a bare column.
		if checks := p.checksOn(agg.Args[0]); checks != nil {
			agg.Args = algebra.Map(agg.Args, p.unchecked)
			return checks.bind(p.aggregateCall(agg, over)).Value
		}
	}
	if sql := agg.Fn.Form(p, agg, over); sql != "" {
		return sql
	}
	return p.decline(agg.Fn.Name)
}

func (q *queryPrinter) window(window *algebra.Window) *block {
	b := q.upTo(q.rel(window.Input), joining, true)
	p := q.over(b)
	for _, call := range window.Calls {
		if exact := q.dialect.exactWindow; exact != nil && !exact(call) {
			q.decline(call.Fn.Name + " over this window")
		}
		b.bindings[call.Col] = Binding{Value: p.aggregateCall(call.Agg, " OVER ("+p.windowSpec(call)+")")}
	}
	b.phase, b.columns = windowed, window.Columns()
	if q.wrapsOutput(algebra.TypesOf(b.columns)...) {
		return q.derived(b)
	}
	return b
}

func (p *exprPrinter) windowSpec(call algebra.WindowCall) string {
	var parts, partition []string
	for _, e := range call.Partition {
		if _, constant := e.(*algebra.Const); !constant {
			partition = append(partition, p.mustKey(e))
		}
	}
	if len(partition) > 0 {
		parts = append(parts, "PARTITION BY "+strings.Join(partition, ", "))
	}
	order := p.OrderBy(call.OrderBy)
	if order != "" {
		parts = append(parts, "ORDER BY "+order)
	}
	// With no order, every row is a peer of every other, and a RANGE frame is the whole partition.
	if frame := call.Frame; frame != nil && (order != "" || !frame.Range) {
		unit := "ROWS"
		if frame.Range {
			unit = "RANGE"
		}
		if frame.Range && p.dialect.Engine != schema.DuckDB && (frame.Start.Offset != nil || frame.End.Offset != nil) {
			p.decline("a RANGE frame with an offset")
		}
		parts = append(parts, unit+" BETWEEN "+p.frameBound(frame.Start)+" AND "+p.frameBound(frame.End))
	}
	return strings.Join(parts, " ")
}

func (p *exprPrinter) frameBound(bound algebra.FrameBound) string {
	side := " FOLLOWING"
	if bound.Direction < 0 {
		side = " PRECEDING"
	}
	switch {
	case bound.Direction == 0:
		return "CURRENT ROW"
	case bound.Offset == nil:
		return "UNBOUNDED" + side
	case bound.Unit != "":
		return "to_" + strings.ToLower(bound.Unit) + "s(" + p.Value(bound.Offset) + ")" + side
	}
	return p.Value(bound.Offset) + side
}
