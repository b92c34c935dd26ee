package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
)

// prune leaves a tree exactly the needed columns, and each operator only those that it needs itself.
func prune(r algebra.Rel, needed algebra.ColumnSet) algebra.Rel {
	r = pruneBelow(r, needed)
	if _, sorted := r.(*algebra.Sort); sorted {
		return r // its order must stay on top
	}
	kept, _ := algebra.Split(r.Columns(), needed.Has)
	return algebra.Only(r, kept)
}

func pruneBelow(r algebra.Rel, needed algebra.ColumnSet) algebra.Rel {
	switch r := r.(type) {
	case *algebra.Scan:
		positions := neededPositions(r.Cols, needed)
		return &algebra.Scan{
			Table: r.Table, Layout: r.Layout, Cols: algebra.Pick(r.Cols, positions), Ordinals: algebra.Pick(r.Ordinals, positions),
		}
	case *algebra.Values:
		return pruneValues(r, neededPositions(r.Cols, needed))
	case *algebra.Union:
		positions := neededPositions(r.Cols, needed)
		union := &algebra.Union{Cols: algebra.Pick(r.Cols, positions)}
		for i, branch := range r.Branches {
			sources := algebra.Pick(r.Sources[i], positions)
			union.Branches = append(union.Branches, prune(branch, algebra.SetOf(sources...)))
			union.Sources = append(union.Sources, sources)
		}
		return union
	case *algebra.Project:
		items, _ := algebra.Split(r.Items, func(item algebra.Item) bool { return needed[item.Col] })
		if algebra.All(items, algebra.Item.Passes) {
			return pruneBelow(r.Input, needed)
		}
		return pruneInputs(&algebra.Project{Input: r.Input, Items: items}, nil)
	case *algebra.Aggregate:
		aggs, _ := algebra.Split(r.Aggs, func(agg algebra.Agg) bool { return needed[agg.Col] })
		if len(aggs)+len(r.Groups) == 0 {
			return algebra.OneRow()
		}
		return pruneInputs(&algebra.Aggregate{Input: r.Input, Groups: r.Groups, Aggs: aggs}, nil)
	case *algebra.Window:
		calls, _ := algebra.Split(r.Calls, func(call algebra.WindowCall) bool { return needed[call.Col] })
		if len(calls) == 0 {
			return pruneBelow(r.Input, needed)
		}
		return pruneInputs(&algebra.Window{Input: r.Input, Calls: calls}, needed)
	case *algebra.Join:
		if isRedundantJoin(r, needed) {
			return pruneBelow(r.Left, needed)
		}
	}
	return pruneInputs(r, needed)
}

func pruneInputs(r algebra.Rel, passed algebra.ColumnSet) algebra.Rel {
	needed := passed.With(algebra.Exprs(r)...)
	return algebra.MapInputs(r, func(input algebra.Rel) algebra.Rel { return prune(input, needed) })
}

// isRedundantJoin reports whether a join returns each left row once, and nobody reads the columns that it adds.
func isRedundantJoin(join *algebra.Join, needed algebra.ColumnSet) bool {
	if join.Kind == algebra.Mark {
		return !needed[join.Mark]
	}
	return join.Kind == algebra.Left && !slices.ContainsFunc(join.Right.Columns(), needed.Has) &&
		props.Unique(join.Right, props.FixedBy(join.On, join.Right, nil))
}

func neededPositions(columns []*algebra.Column, needed algebra.ColumnSet) []int {
	positions := []int{}
	for i, column := range columns {
		if needed[column] {
			positions = append(positions, i)
		}
	}
	return positions
}
