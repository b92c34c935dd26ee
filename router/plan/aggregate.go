package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
	"kintsugi/schema"
)

func (p *planner) aggregateOptions(group *algebra.Aggregate) (options []option) {
	var inputs []option
	if p.earlyGroupings[group] == nil {
		p.earlyGroupings[group] = earlyGroupingOf(group)
	}
	early := p.earlyGroupings[group]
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
			options = keepCheapest(options, o)
		}
	}
	return options
}

// aggregate lists the ways to group one input. The profile describes its columns, and rows is the estimated number of groups.
func (p *planner) aggregate(group *algebra.Aggregate, input option, columns *profile, rows float64) []option {
	at, keys := input.place, algebra.Exprs(&algebra.Aggregate{Groups: group.Groups})
	if at.colocatesGroups(keys) {
		if o, ok := p.groupOnShards(group, input, rows); ok {
			return []option{o}
		}
	}
	if shuffled, ok := p.shuffleByKey(input, keys, rows*p.widthOf(group.Columns())); ok {
		if o, ok := p.groupOnShards(group, shuffled, rows); ok {
			return []option{o}
		}
	}
	whole := p.groupAtRouter(group, p.gather(input), rows, true)
	if partial, final, ok := p.countDistinctPerShard(group, input, rows); ok {
		return []option{p.groupAtRouter(final, p.gather(partial), rows, false)}
	}
	phases, ok := aggregates.InPhases(group, false)
	if at.distribution == onRouter || !ok || len(phases.Partial.Columns()) == 0 {
		return []option{whole}
	}
	partial, final, ok := p.groupPartially(phases, input, columns)
	if !ok {
		if byValues, sketches := aggregates.SketchedLast(group); sketches {
			return p.aggregate(byValues, input, columns, rows)
		}
		return []option{whole}
	}
	if split, ok := p.groupByEachArgument(group, input, partial, columns, rows); ok {
		return []option{split}
	}
	// Estimates of groups are poor, and a needless partial step costs far less than a missing one.
	if partial.rows > input.rows*0.7 && input.rows > 10_000 {
		return []option{whole, p.groupAtRouter(final, p.gather(partial), rows, false)}
	}
	return []option{p.groupAtRouter(final, p.gather(partial), rows, false)}
}

// countDistinctPerShard has each shard count its own distinct values. That is right if no value is on two shards,
// and if the shards group exactly as MySQL does: in finer groups, a value could be counted twice.
func (p *planner) countDistinctPerShard(group *algebra.Aggregate, input option, rows float64) (option, *algebra.Aggregate, bool) {
	distinct, _ := algebra.Split(group.Aggs, func(agg algebra.Agg) bool { return agg.Distinct })
	if len(distinct) == 0 || !algebra.All(distinct, func(agg algebra.Agg) bool { return input.place.colocatesGroups(agg.Args) }) {
		return option{}, nil, false
	}
	phases, ok := aggregates.InPhases(group, true)
	if !ok {
		return option{}, nil, false
	}
	phases.Partial.Partial = len(group.Groups) == 0
	partial, ok := p.groupOnShards(phases.Partial, input, min(rows*input.place.shardsRunning(), input.rows))
	return partial, phases.Final, ok
}

func (p *planner) groupOnShards(group *algebra.Aggregate, input option, rows float64) (option, bool) {
	o, ok := p.onShards(group, input, rows)
	o.place = o.place.afterProjection(group.Groups)
	o.cost.time += input.rows * p.ratesAt(input.place).Group
	if len(group.Groups) == 0 && !group.Partial {
		o.place.distribution = copies // any other shard would give a row too
	}
	o.place.singleCopy = o.place.distribution == copies && (o.place.singleCopy || !sameEverywhere(group))
	return o, ok
}

// sameEverywhere reports whether equal rows give the very same groups, in whatever order they are read.
func sameEverywhere(group *algebra.Aggregate) bool {
	exact := func(c *algebra.Column) bool { return !props.HasSpellings(c.T) && c.T.Kind() != schema.KindFloat }
	return algebra.All(group.Columns(), exact) &&
		algebra.All(group.Aggs, func(agg algebra.Agg) bool { return agg.Fn != aggregates.Any && agg.Fn != aggregates.Concat })
}

// groupPartially runs the partial half on the shards. Keys that they cannot compute are replaced by the columns that those read.
func (p *planner) groupPartially(phases aggregates.Phases, input option, columns *profile) (option, *algebra.Aggregate, bool) {
	rowsOf := func(partial *algebra.Aggregate) float64 {
		groups := columns.groups(algebra.Exprs(&algebra.Aggregate{Groups: partial.Groups}))
		return input.place.shardsRunning() * distinctAmong(groups, input.rows/input.place.shardsRunning())
	}
	if o, ok := p.groupOnShards(phases.Partial, input, rowsOf(phases.Partial)); ok {
		return o, phases.Final, true
	}
	pushed, rest := algebra.Split(phases.Partial.Groups, func(key algebra.Item) bool {
		_, ok := p.onShards(&algebra.Aggregate{Groups: []algebra.Item{key}, Partial: true}, input, 0)
		return ok
	})
	later := algebra.Exprs(&algebra.Aggregate{Groups: rest})
	inputs := algebra.Reads(later...)
	if len(inputs) == 0 || slices.ContainsFunc(later, props.Immovable) || slices.ContainsFunc(later, computedFromOddDates) {
		return option{}, nil, false
	}
	pushed, _ = algebra.Split(pushed, func(key algebra.Item) bool { return !slices.Contains(inputs, key.Col) })
	finer := &algebra.Aggregate{Groups: slices.Concat(pushed, p.exactKeys(inputs, input.place)), Aggs: phases.Partial.Aggs, Partial: true}
	o, ok := p.groupOnShards(finer, input, rowsOf(finer))
	o.rel = algebra.Only(o.rel, slices.Concat(algebra.ColumnsOf(pushed), inputs, (&algebra.Aggregate{Aggs: finer.Aggs}).Columns()))
	defined := props.DefinitionsOf(rest)
	return o, algebra.MapExprs(phases.Final, defined.Inline).(*algebra.Aggregate), ok
}

// computedFromOddDates finds a key that may not be replaced by the columns that it reads.
// MySQL makes the zero date of 2024-02-00 when it groups by it, and the year would be lost.
func computedFromOddDates(key algebra.Expr) bool {
	_, computed := key.(*algebra.Call)
	return computed && slices.ContainsFunc(algebra.Reads(key), func(c *algebra.Column) bool { return c.T.OddDates })
}

// exactKeys are partial keys that put rows together only if these columns have the same bytes.
func (p *planner) exactKeys(columns []*algebra.Column, at place) []algebra.Item {
	keys := algebra.Passing(columns)
	for _, column := range columns {
		// The other dialects make partial groups by bytes anyway.
		collates := func(shard int) bool { return p.Dialects[shard].KeepsCollation(column.T) }
		if props.HasSpellings(column.T) && slices.ContainsFunc(at.shards, collates) {
			keys = append(keys, algebra.NewItem("spelling", props.Spelling(column)))
		}
	}
	return keys
}

// groupAtRouter groups rows in the router's engine. Many raw rows are grouped by their bytes first,
// so that the collation weight of each text is computed only once.
func (p *planner) groupAtRouter(group *algebra.Aggregate, input option, rows float64, raw bool) option {
	const manyRows = 20_000
	input.cost.time += input.rows * routerRates.Group
	if slices.ContainsFunc(group.Groups, func(key algebra.Item) bool { return props.HasSpellings(key.Col.T) }) {
		if phases, ok := aggregates.InPhases(group, false); ok && raw && input.rows > max(manyRows, 2*rows) {
			group = phases.Final
			input = applyTo(phases.Partial, input, rows)
		}
		input.cost.time += input.rows * weightTime
	}
	return applyTo(withoutDistinctConcat(group, &input), input, rows)
}

// withoutDistinctConcat replaces GROUP_CONCAT(DISTINCT) by a plain one over the first row of each value.
// DuckDB cannot apply DISTINCT by collation, nor together with an order by another column.
func withoutDistinctConcat(group *algebra.Aggregate, input *option) *algebra.Aggregate {
	plain := &algebra.Aggregate{Groups: group.Groups, Aggs: slices.Clone(group.Aggs)}
	keys := algebra.Exprs(&algebra.Aggregate{Groups: group.Groups})
	for i, agg := range group.Aggs {
		if agg.Fn == aggregates.Concat && agg.Distinct {
			number := aggregates.RowNumber(slices.Concat(keys, agg.Args[2:]), agg.Order)
			input.rel = &algebra.Window{Input: input.rel, Calls: []algebra.WindowCall{number}}
			isFirst := functions.Must("=", number.Col, algebra.IntConst(1))
			first := functions.Must("case", isFirst, agg.Args[0], algebra.NullConst(agg.Args[0].Type()))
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
	if slices.ContainsFunc(algebra.Exprs(group), props.Immovable) {
		return nil
	}
	if slices.ContainsFunc(group.Groups, func(key algebra.Item) bool { return computedFromOddDates(key.Expr) }) {
		return nil
	}
	early := &earlyGrouping{final: &algebra.Aggregate{Groups: group.Groups}}
	for _, agg := range group.Aggs {
		if !agg.Distinct && agg.Fn != aggregates.Any {
			if agg.Fn.Split == nil || agg.Fn == aggregates.Variance || agg.Fn == aggregates.Covariance || agg.Fn == aggregates.Histogram {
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
