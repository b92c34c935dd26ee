package plan

import (
	"math"
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// MySQL joins by nested loops, and assumes that any filter on an unindexed column keeps a fixed share of the rows.
// So it may start a star join from the wrong dimension, which can cost tenfold, and then look up the others in a poor order.
// The router has statistics, and names the order. PostgreSQL takes no hints, and underrates many look-ups through one key.
// It is denied the index that a wrong start would use.

// MySQL's time for each of these steps, as a multiple of its time to scan one row.
const (
	indexLookupTime    = 3.0
	secondaryFetchTime = 12.0
	hashTime           = 2.0
	// leastGain is about 40 ms. If no choice loses more than that, MySQL is left to guess.
	leastGain      = 100_000
	mostLoopTables = 12
)

// nestedLoops estimates the inner joins of stored tables and received rows on one MySQL shard.
type nestedLoops struct {
	*graph
	estimator *estimator
	sources   []algebra.Rel
	// split has the leaves of which each of so many shards holds only a part.
	split  leafSet
	shards float64
}

// chooseLeadingTable steers a stage's joins to start from the right table, where the statistics show that it matters.
func (p *planner) chooseLeadingTable(stage *algebra.Stage) {
	if algebra.All(stage.Shards, func(shard int) bool { return p.Dialects[shard].Embedded }) {
		return
	}
	// A shard counts the rows of a reduction's true keys, which are not known yet.
	if slices.ContainsFunc(stage.Reductions, func(r algebra.Reduction) bool { return 2*r.From.Rows < r.Domain }) {
		return
	}
	joins := stage.Root
	for !startsJoins(joins) {
		if len(algebra.Inputs(joins)) != 1 {
			return
		}
		joins = algebra.Inputs(joins)[0]
	}
	l := p.nestedLoopsOf(withoutReductions(joins), len(stage.Shards))
	if l == nil {
		return
	}
	orders, times := make([][]int, len(l.leaves)), make([]float64, len(l.leaves))
	for first := range times {
		orders[first], times[first] = l.orderFrom(first)
	}
	best := slices.Min(times)
	first := slices.Index(times, best)
	isWrongStart := func(leaf int) bool { return times[leaf] > 2*best+leastGain }
	// Only a dimension is named. A shard weighs a scan of the facts well enough by itself.
	if l.split.has(1<<first) || math.IsInf(slices.Max(times), 1) || !slices.ContainsFunc(orders[first], isWrongStart) {
		return
	}
	stage.Root = markTurns(stage.Root, algebra.Pick(l.sources, orders[first]))
	stage.Root = withoutIndexes(stage.Root, l.keysToWrongStarts(orders[first], isWrongStart))
}

// keysToWrongStarts finds the indexed keys by which the facts refer to filtered dimensions that the best order looks up later.
func (l *nestedLoops) keysToWrongStarts(order []int, isWrongStart func(leaf int) bool) algebra.ColumnSet {
	// PostgreSQL takes an expression to have 200 values, and would misjudge its join with a table that has fewer.
	const fewestDimensionRows = 200
	keys := algebra.ColumnSet{}
	for turn, leaf := range order {
		dimension, stored := l.sources[leaf].(*algebra.Scan)
		if !stored || l.split.has(1<<leaf) || !isWrongStart(leaf) {
			continue
		}
		if rows := l.estimator.estimate(dimension).rows; rows < fewestDimensionRows || l.leaves[leaf].shape.rows >= rows {
			continue
		}
		for _, facts := range order[:turn] {
			for _, key := range l.keys(facts, 1<<leaf) {
				if l.split.has(1<<facts) && len(l.class(key)) == 2 && key.T.Kind() == schema.KindInt && indexed(l.sources[facts], key) {
					keys[key] = true
				}
			}
		}
	}
	return keys
}

// withoutIndexes keeps the equalities of joins from using an index on some columns.
func withoutIndexes(r algebra.Rel, keys algebra.ColumnSet) algebra.Rel {
	if len(keys) == 0 {
		return r
	}
	r = algebra.MapInputs(r, func(input algebra.Rel) algebra.Rel { return withoutIndexes(input, keys) })
	if _, joins := r.(*algebra.Join); !joins {
		return r
	}
	hidden := props.Definitions{}
	for key := range keys {
		hidden[key] = functions.Unindexed(key)
	}
	return algebra.MapExprs(r, func(cond algebra.Expr) algebra.Expr {
		if props.EquatesColumns(cond) {
			return hidden.Inline(cond)
		}
		return cond
	})
}

func withoutReductions(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, withoutReductions)
	if filter, ok := r.(*algebra.Filter); ok {
		isTest := func(cond algebra.Expr) bool { return algebra.CallOf(cond, reductionName) != nil }
		if slices.ContainsFunc(filter.Conds, isTest) {
			return algebra.Where(filter.Input, slices.DeleteFunc(slices.Clone(filter.Conds), isTest)...)
		}
	}
	return r
}

func markTurns(r algebra.Rel, order []algebra.Rel) algebra.Rel {
	turn := 1 + slices.Index(order, r)
	if turn == 0 {
		return algebra.MapInputs(r, func(input algebra.Rel) algebra.Rel { return markTurns(input, order) })
	}
	if scan, ok := r.(*algebra.Scan); ok {
		marked := *scan
		marked.Turn = turn
		return &marked
	}
	marked := *r.(*algebra.Receive)
	marked.Turn = turn
	return &marked
}

// nestedLoopsOf returns nil unless the joins are all inner ones, of rows whose statistics are known.
func (p *planner) nestedLoopsOf(joins algebra.Rel, shards int) *nestedLoops {
	l := &nestedLoops{graph: p.graphOf(joins), estimator: p.estimator, shards: float64(shards)}
	for i, leaf := range l.leaves {
		var whole bool
		source := filteredSource(leaf.rel)
		switch source := source.(type) {
		case *algebra.Scan:
			if statisticsOf(source.Table) == nil {
				return nil
			}
			whole = source.Layout.Spread == shardmap.Replicated || source.Layout.Spread == shardmap.Pinned
		case *algebra.Receive:
			whole = source.From.Exchange.Kind == algebra.Broadcast
		default:
			return nil
		}
		if leaf.join.Kind != algebra.Inner || i == mostLoopTables {
			return nil
		}
		l.sources = append(l.sources, source)
		if !whole {
			l.split |= 1 << i
		}
	}
	return l
}

// filteredSource looks below the operators that only drop rows or columns.
func filteredSource(r algebra.Rel) algebra.Rel {
	switch r := r.(type) {
	case *algebra.Filter:
		return filteredSource(r.Input)
	case *algebra.Project:
		if algebra.All(r.Items, algebra.Item.Passes) {
			return filteredSource(r.Input)
		}
	}
	return r
}

// part is the share of a set's rows that one shard has.
func (l *nestedLoops) part(set leafSet) float64 {
	if set&l.split != 0 {
		return 1 / l.shards
	}
	return 1
}

// orderFrom estimates the joins from one first table, always taking next the table that leaves the fewest rows.
// The time is infinite if equalities do not link all tables.
func (l *nestedLoops) orderFrom(first int) (order []int, time float64) {
	set := leafSet(1) << first
	order, time = []int{first}, l.readTime(first)
	for set != l.whole() {
		next, fewest := -1, math.Inf(1)
		for i := range l.leaves {
			with := set | 1<<i
			if rows := l.rowsOf(with) * l.part(with); with != set && rows < fewest && len(l.keys(i, set)) > 0 {
				next, fewest = i, rows
			}
		}
		if next < 0 {
			return nil, math.Inf(1)
		}
		time += l.probeTime(next, set)
		set |= 1 << next
		order = append(order, next)
	}
	return order, time
}

// keys lists the columns of a leaf that equal one of a set's.
func (l *nestedLoops) keys(leaf int, set leafSet) (keys []*algebra.Column) {
	for _, class := range l.classes {
		if own := l.member(class, 1<<leaf); own != nil && l.member(class, set) != nil {
			keys = append(keys, own)
		}
	}
	return keys
}

func fetchTime(index schema.Index) float64 {
	if index.Primary {
		return 1
	}
	return secondaryFetchTime
}

// readTime is the time to find a leaf's rows by its own filters.
func (l *nestedLoops) readTime(leaf int) float64 {
	time := l.estimator.estimate(l.sources[leaf]).rows
	algebra.ContainsRel(l.leaves[leaf].rel, func(r algebra.Rel) bool {
		filter, filters := r.(*algebra.Filter)
		scan, stored := l.sources[leaf].(*algebra.Scan)
		if !filters || !stored {
			return false
		}
		for _, index := range scan.Table.Indexes {
			at := slices.Index(scan.Ordinals, index.Columns[0])
			missesIndex := func(cond algebra.Expr) bool { return at < 0 || props.RestrictedColumn(cond) != scan.Cols[at] }
			ranges := slices.DeleteFunc(slices.Clone(filter.Conds), missesIndex)
			time = min(time, l.estimator.estimate(algebra.Where(scan, ranges...)).rows*fetchTime(index))
		}
		return false
	})
	return time * l.part(1<<leaf)
}

// probeTime is the time to join a leaf to a set. MySQL hashes only where it has no index.
func (l *nestedLoops) probeTime(leaf int, set leafSet) float64 {
	outer, time := l.rowsOf(set), math.Inf(1)
	if scan, stored := l.sources[leaf].(*algebra.Scan); stored {
		shape, keys := l.estimator.estimate(scan), l.keys(leaf, set)
		for _, index := range scan.Table.Indexes {
			found, bound := shape.rows, false
			for _, ordinal := range index.Columns {
				at := slices.Index(scan.Ordinals, ordinal)
				if at < 0 || !slices.Contains(keys, scan.Cols[at]) {
					break
				}
				found = max(found/shape.columns[scan.Cols[at]].distinct, 1)
				bound = true
			}
			if bound {
				time = min(time, outer*(indexLookupTime*l.part(set)+found*fetchTime(index)*l.part(set|1<<leaf)))
			}
		}
	}
	if math.IsInf(time, 1) {
		return l.readTime(leaf) + hashTime*(outer*l.part(set)+l.rowsOf(1<<leaf)*l.part(1<<leaf))
	}
	return time
}
