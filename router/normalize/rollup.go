package normalize

import (
	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/schema"
)

// expandRollups spells each rollup as a union of groupings. They all read the finest groups, which are computed once.
func expandRollups(root algebra.Rel) algebra.Rel {
	return rewriteAll(root, func(r algebra.Rel) algebra.Rel {
		rollup, ok := r.(*algebra.Aggregate)
		if !ok || rollup.Level == nil {
			return r
		}
		finest, keys, aggs := finestGroups(rollup)
		finest = share(finest)
		union := &algebra.Union{Cols: rollup.Columns()}
		for level := len(keys); level >= 0; level-- {
			grouping := &algebra.Aggregate{Input: finest, Groups: algebra.Passing(keys[:level]), Aggs: aggs}
			var items []algebra.Item
			for _, key := range keys[:level] {
				items = append(items, algebra.NewItem(key.Name, key))
			}
			for _, key := range keys[level:] {
				items = append(items, algebra.NewItem(key.Name, algebra.NullConst(key.T)))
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
