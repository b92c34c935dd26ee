package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// halves is an aggregation in two steps. The final one has no input yet.
type halves struct {
	partial, final *algebra.Aggregate
}

// halve splits an aggregation. The argument of a DISTINCT aggregate joins the partial keys,
// unless apart says that no two partial groups of one final group share a value of it.
func halve(group *algebra.Aggregate, apart bool) (halves, bool) {
	h := halves{
		partial: &algebra.Aggregate{Input: group.Input, Groups: slices.Clip(group.Groups), Partial: true},
		final:   &algebra.Aggregate{Groups: algebra.Passing(algebra.ColumnsOf(group.Groups))},
	}
	for _, agg := range group.Aggs {
		switch {
		case agg.Distinct && len(agg.Order) == 0 && !apart:
			agg.Args = algebra.Map(agg.Args, h.key)
		case agg.Fn.Split == nil:
			return halves{}, false
		default:
			var partial []algebra.Agg
			partial, agg = agg.Fn.Split(agg)
			h.partial.Aggs = append(h.partial.Aggs, partial...)
		}
		h.final.Aggs = append(h.final.Aggs, agg)
	}
	return h, true
}

// key makes an expression a partial key. A constant must be one too, or a part with no rows would still count it.
func (h halves) key(e algebra.Expr) algebra.Expr {
	i := slices.IndexFunc(h.partial.Groups, func(key algebra.Item) bool { return algebra.Equal(key.Expr, e) })
	if i < 0 {
		i, h.partial.Groups = len(h.partial.Groups), append(h.partial.Groups, newItem("key", e))
	}
	return h.partial.Groups[i].Col
}

func (p *planner) aggregateOptions(group *algebra.Aggregate) (options []option) {
	var inputs []option
	early := earlyGroupingOf(group)
	if startsJoins(group.Input) {
		inputs = p.newSearch(group.Input, early).options()
	} else {
		inputs = p.options(group.Input)
	}
	for _, input := range inputs {
		rest := group
		if input.grouped {
			rest, input.grouped = early.final, false
		}
		for _, o := range p.aggregate(rest, input, p.estimate(group.Input), p.estimate(group).rows) {
			options = offer(options, o)
		}
	}
	return options
}

// aggregate lists the ways to group one input, whose columns are as in the profile, into so many rows.
func (p *planner) aggregate(group *algebra.Aggregate, input option, columns *profile, rows float64) []option {
	at, keys := input.place, algebra.Exprs(&algebra.Aggregate{Groups: group.Groups})
	if at.groupsMeet(keys) {
		if o, ok := p.groupOnShards(group, input, rows); ok {
			return []option{o}
		}
	}
	if spreadOut, ok := p.spreadOut(input, keys, rows*p.widthOf(group.Columns())); ok {
		if o, ok := p.groupOnShards(group, spreadOut, rows); ok {
			return []option{o}
		}
	}
	whole := p.groupAtRouter(group, p.gather(input), rows, true)
	if o, ok := p.countApart(group, input, rows); ok {
		return []option{o}
	}
	h, ok := halve(group, false)
	if at.spread == router || !ok || len(h.partial.Columns()) == 0 {
		return []option{whole}
	}
	partial, final, ok := p.groupInPart(h, input, columns)
	if !ok {
		return []option{whole}
	}
	// Estimates of groups are poor, and a needless partial step costs far less than a missing one.
	if partial.rows > input.rows*0.7 && input.rows > 10_000 {
		return []option{whole, p.groupAtRouter(final, p.gather(partial), rows, false)}
	}
	return []option{p.groupAtRouter(final, p.gather(partial), rows, false)}
}

// countApart has each shard count its own distinct values, if those of every DISTINCT aggregate lie on
// one shard each. Its groups must then be no finer than the final ones, or a value could count in two.
func (p *planner) countApart(group *algebra.Aggregate, input option, rows float64) (option, bool) {
	distinct, _ := split(group.Aggs, func(agg algebra.Agg) bool { return agg.Distinct })
	if len(distinct) == 0 || !all(distinct, func(agg algebra.Agg) bool { return input.place.groupsMeet(agg.Args) }) {
		return option{}, false
	}
	h, ok := halve(group, true)
	if !ok {
		return option{}, false
	}
	h.partial.Partial = len(group.Groups) == 0
	partial, ok := p.groupOnShards(h.partial, input, min(rows*input.place.runners(), input.rows))
	return p.groupAtRouter(h.final, p.gather(partial), rows, false), ok
}

func (p *planner) groupOnShards(group *algebra.Aggregate, input option, rows float64) (option, bool) {
	o, ok := p.onShards(group, input, rows)
	o.place = o.place.through(group.Groups)
	o.cost.time += input.rows * p.ratesAt(input.place).group
	if len(group.Groups) == 0 && !group.Partial {
		o.place.spread = copies // any other shard would give a row too
	}
	o.place.once = o.place.spread == copies && (o.place.once || !sameEverywhere(group))
	return o, ok
}

// sameEverywhere reports whether equal rows give the very same groups, in whatever order they are read.
func sameEverywhere(group *algebra.Aggregate) bool {
	return all(group.Columns(), func(c *algebra.Column) bool { return !spelled(c.T) && c.T.Kind() != schema.KindFloat }) &&
		all(group.Aggs, func(agg algebra.Agg) bool { return agg.Fn != aggregates.Any && agg.Fn != aggregates.Concat })
}

// groupInPart runs the partial half on the shards. Keys that they cannot compute are replaced by the columns that those read.
func (p *planner) groupInPart(h halves, input option, columns *profile) (option, *algebra.Aggregate, bool) {
	rowsOf := func(partial *algebra.Aggregate) float64 {
		groups := columns.groups(algebra.Exprs(&algebra.Aggregate{Groups: partial.Groups}))
		return input.place.runners() * distinctAmong(groups, input.rows/input.place.runners())
	}
	if o, ok := p.groupOnShards(h.partial, input, rowsOf(h.partial)); ok {
		return o, h.final, true
	}
	pushed, rest := split(h.partial.Groups, func(key algebra.Item) bool {
		_, ok := p.onShards(&algebra.Aggregate{Groups: []algebra.Item{key}, Partial: true}, input, 0)
		return ok
	})
	later := algebra.Exprs(&algebra.Aggregate{Groups: rest})
	inputs := algebra.Reads(later...)
	if len(inputs) == 0 || slices.ContainsFunc(later, pinned) || slices.ContainsFunc(later, computedFromOddDates) {
		return option{}, nil, false
	}
	pushed, _ = split(pushed, func(key algebra.Item) bool { return !slices.Contains(inputs, key.Col) })
	finer := &algebra.Aggregate{Groups: slices.Concat(pushed, p.exactKeys(inputs, input.place)), Aggs: h.partial.Aggs, Partial: true}
	o, ok := p.groupOnShards(finer, input, rowsOf(finer))
	o.rel = only(o.rel, slices.Concat(algebra.ColumnsOf(pushed), inputs, (&algebra.Aggregate{Aggs: finer.Aggs}).Columns()))
	defined := definitionsOf(rest)
	return o, algebra.MapExprs(h.final, defined.inline).(*algebra.Aggregate), ok
}

// computedFromOddDates finds a key that may not be replaced by the columns that it reads.
// MySQL makes the zero date of 2024-02-00 when it groups by it, and the year would be lost.
func computedFromOddDates(key algebra.Expr) bool {
	_, computed := key.(*algebra.Call)
	return computed && slices.ContainsFunc(algebra.Reads(key), func(c *algebra.Column) bool { return c.T.OddDates })
}

// exactKeys are partial keys that put rows together only if nothing can tell these columns of theirs apart.
func (p *planner) exactKeys(columns []*algebra.Column, at place) []algebra.Item {
	keys := algebra.Passing(columns)
	for _, column := range columns {
		// The other engines make partial groups by bytes anyway.
		if spelled(column.T) && p.enginesOf(at.shards)&(1<<schema.MySQL) != 0 {
			keys = append(keys, newItem("spelling", spelling(column)))
		}
	}
	return keys
}

// groupAtRouter groups many raw rows by their bytes first, so that each text is weighed once.
func (p *planner) groupAtRouter(group *algebra.Aggregate, input option, rows float64, raw bool) option {
	const manyRows = 20_000
	input.cost.time += input.rows * routerRates.group
	if slices.ContainsFunc(group.Groups, func(key algebra.Item) bool { return spelled(key.Col.T) }) {
		if h, ok := halve(group, false); ok && raw && input.rows > max(manyRows, 2*rows) {
			group, input = h.final, over(h.partial, input, rows)
		}
		input.cost.time += input.rows * weightTime
	}
	return over(withoutDistinctConcat(group, &input), input, rows)
}

// withoutDistinctConcat has GROUP_CONCAT(DISTINCT) skip all but the first of equal rows, which
// DuckDB can do neither by collation nor in the order of another column.
func withoutDistinctConcat(group *algebra.Aggregate, input *option) *algebra.Aggregate {
	plain := &algebra.Aggregate{Groups: group.Groups, Aggs: slices.Clone(group.Aggs)}
	keys := algebra.Exprs(&algebra.Aggregate{Groups: group.Groups})
	for i, agg := range group.Aggs {
		if agg.Fn == aggregates.Concat && agg.Distinct {
			number := aggregates.RowNumber(slices.Concat(keys, agg.Args[2:]), agg.Order)
			input.rel = &algebra.Window{Input: input.rel, Calls: []algebra.WindowCall{number}}
			first := functions.Must("case", functions.Must("=", number.Col, algebra.IntConst(1)), agg.Args[0], algebra.NullConst(agg.Args[0].Type()))
			plain.Aggs[i].Distinct, plain.Aggs[i].Args = false, []algebra.Expr{first, agg.Args[1]}
		}
	}
	return plain
}

// earlyGrouping begins an aggregation below its joins (Yan and Larson, "Eager Aggregation and Lazy
// Aggregation", 1995). Rows that agree in all that is read later have the same partners, so they
// may be added up first: each copy that a join makes of their sum stands for a copy of each.
type earlyGrouping struct {
	partial []algebra.Agg
	final   *algebra.Aggregate
	// kept is what the final step reads of the joined tables.
	kept algebra.ColumnSet
}

// earlyGroupingOf returns nil where some aggregate needs every row.
func earlyGroupingOf(group *algebra.Aggregate) *earlyGrouping {
	if slices.ContainsFunc(algebra.Exprs(group), pinned) {
		return nil
	}
	if slices.ContainsFunc(group.Groups, func(key algebra.Item) bool { return computedFromOddDates(key.Expr) }) {
		return nil
	}
	early := &earlyGrouping{final: &algebra.Aggregate{Groups: group.Groups}}
	for _, agg := range group.Aggs {
		if !agg.Distinct && agg.Fn != aggregates.Any {
			if agg.Fn.Split == nil || agg.Fn == aggregates.Variance {
				return nil
			}
			var partial []algebra.Agg
			partial, agg = agg.Fn.Split(agg)
			early.partial = append(early.partial, partial...)
		}
		early.final.Aggs = append(early.final.Aggs, agg)
	}
	algebra.AllowNull(early.columns())
	early.kept = algebra.SetOf(algebra.Reads(algebra.Exprs(early.final)...)...)
	return early
}

func (e *earlyGrouping) columns() []*algebra.Column {
	return (&algebra.Aggregate{Aggs: e.partial}).Columns()
}
