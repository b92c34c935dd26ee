package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/schema"
)

// expandRollups spells each rollup, or other list of grouping sets, as a union of groupings.
// They all read the finest groups, which are computed once.
func expandRollups(root algebra.Rel) algebra.Rel {
	return rewriteAll(root, func(r algebra.Rel) algebra.Rel {
		rollup, ok := r.(*algebra.Aggregate)
		if !ok || rollup.Level == nil {
			return r
		}
		finest, keys, aggs := finestGroups(rollup)
		finest = share(finest)
		union := &algebra.Union{Cols: rollup.Columns()}
		for level, set := range slices.Backward(rollup.Sets) {
			grouping := &algebra.Aggregate{Input: finest, Groups: algebra.Passing(algebra.Pick(keys, set)), Aggs: aggs}
			var items []algebra.Item
			for position, key := range keys {
				var value algebra.Expr = key
				if !slices.Contains(set, position) {
					value = algebra.NullConst(key.T)
				}
				items = append(items, algebra.NewItem(key.Name, value))
			}
			for _, agg := range aggs {
				items = append(items, algebra.NewItem(agg.Col.Name, agg.Col))
			}
			items = append(items, algebra.NewItem("level", algebra.NewConst(schema.IntValue(int64(level)), aggregates.CountType)))
			branch := algebra.Renaming{}.Copy(&algebra.Project{Input: grouping, Items: items})
			union.Branches = append(union.Branches, branch)
			union.Sources = append(union.Sources, branch.Columns())
		}
		return union
	})
}

// finestGroups returns rows from which every level of a rollup follows, with their keys and the aggregates to apply.
func finestGroups(rollup *algebra.Aggregate) (algebra.Rel, []*algebra.Column, []algebra.Agg) {
	keys := algebra.Map(rollup.Groups, func(key algebra.Item) algebra.Item { return algebra.NewItem("key", key.Expr) })
	// A column that passes through the aggregation must not be defined twice.
	aggs := algebra.Map(rollup.Aggs, func(agg algebra.Agg) algebra.Agg {
		agg.Col = &algebra.Column{Name: agg.Col.Name, T: agg.Col.T}
		agg.Col.T.NotNull = agg.Fn.Counts
		return agg
	})
	if phases, ok := aggregates.InPhases(&algebra.Aggregate{Input: rollup.Input, Groups: keys, Aggs: aggs}, false); ok {
		phases.Partial.Partial = false
		return phases.Partial, algebra.ColumnsOf(keys), phases.Final.Aggs
	}
	read := algebra.Passing(algebra.Reads(algebra.Exprs(&algebra.Aggregate{Aggs: aggs})...))
	own := algebra.Outputs(rollup.Input)
	read, _ = algebra.Split(read, func(item algebra.Item) bool { return own[item.Col] })
	return &algebra.Project{Input: rollup.Input, Items: append(read, keys...)}, algebra.ColumnsOf(keys), aggs
}
