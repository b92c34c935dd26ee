package plan

import (
	"maps"
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func exactlyOneRow(r algebra.Rel) bool {
	switch r := r.(type) {
	case *algebra.Values:
		return len(r.Rows) == 1
	case *algebra.Aggregate:
		return len(r.Groups) == 0
	case *algebra.Project:
		return exactlyOneRow(r.Input)
	case *algebra.Join:
		return r.Kind == algebra.Inner && len(r.On) == 0 && exactlyOneRow(r.Left) && exactlyOneRow(r.Right)
	}
	return false
}

// unique reports whether at most one row has given values, none of them NULL, in the fixed columns.
func unique(r algebra.Rel, fixed algebra.ColumnSet) bool {
	switch r := r.(type) {
	case *algebra.Scan:
		return slices.ContainsFunc(r.Table.Indexes, func(index schema.Index) bool {
			key := r.UniqueKey(index)
			return key != nil && all(key, fixed.Has)
		})
	case *algebra.Values:
		return len(r.Rows) <= 1
	case *algebra.Filter:
		return unique(r.Input, fixedBy(r.Conds, r.Input, fixed))
	case *algebra.Project:
		return unique(r.Input, fixedBelow(r.Items, fixed))
	case *algebra.Aggregate:
		return !r.Partial && all(algebra.ColumnsOf(r.Groups), fixed.Has)
	case *algebra.Sort:
		return r.Limit == 0 || r.Limit == 1 || unique(r.Input, fixed)
	case *algebra.Window:
		return unique(r.Input, fixed)
	case *algebra.Join:
		return uniqueJoin(r, fixed)
	}
	return false
}

func uniqueJoin(join *algebra.Join, fixed algebra.ColumnSet) bool {
	if join.Kind == algebra.Inner {
		fixed = fixedBy(join.On, join, fixed)
	}
	follows := func(side algebra.Rel) bool { return unique(side, fixedBy(join.On, side, fixed)) }
	if unique(join.Left, fixed) {
		return tests(join.Kind) || follows(join.Right)
	}
	// Trying the left side a second time could take exponential time on a long chain.
	_, chained := join.Left.(*algebra.Join)
	return join.Kind == algebra.Inner && !chained && unique(join.Right, fixed) && follows(join.Left)
}

// fixedBy adds the columns of a relation that conditions equate with a value from outside it, or with a fixed column.
func fixedBy(conds []algebra.Expr, r algebra.Rel, fixed algebra.ColumnSet) algebra.ColumnSet {
	free, more := columnsOf(r), fixed.With()
	maps.DeleteFunc(free, func(column *algebra.Column, _ bool) bool { return fixed[column] })
	for _, cond := range conds {
		a, b, ok := equated(cond, free)
		if column, isColumn := a.(*algebra.Column); ok && isColumn && a.Type().KeyFamily() == b.Type().KeyFamily() && !algebra.Volatile(b) {
			more[column] = true
		}
	}
	return more
}

func fixedBelow(items []algebra.Item, fixed algebra.ColumnSet) algebra.ColumnSet {
	below := algebra.ColumnSet{}
	for _, item := range items {
		if source, ok := item.Expr.(*algebra.Column); ok && fixed[item.Col] {
			below[source] = true
		}
	}
	return below
}
