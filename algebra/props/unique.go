package props

import (
	"maps"
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// ExactlyOneRow reports whether a tree always gives one row.
func ExactlyOneRow(r algebra.Rel) bool {
	switch r := r.(type) {
	case *algebra.Values:
		return len(r.Rows) == 1
	case *algebra.Aggregate:
		return len(r.Groups) == 0
	case *algebra.Project:
		return ExactlyOneRow(r.Input)
	case *algebra.Join:
		return r.Kind == algebra.Inner && len(r.On) == 0 && ExactlyOneRow(r.Left) && ExactlyOneRow(r.Right)
	}
	return false
}

// Unique reports whether at most one row has given values, none of them NULL, in the fixed columns.
func Unique(r algebra.Rel, fixed algebra.ColumnSet) bool {
	switch r := r.(type) {
	case *algebra.Scan:
		return slices.ContainsFunc(r.Table.Indexes, func(index schema.Index) bool {
			key := r.UniqueKey(index)
			return key != nil && algebra.All(key, fixed.Has)
		})
	case *algebra.Values:
		return len(r.Rows) <= 1
	case *algebra.Filter:
		return Unique(r.Input, FixedBy(r.Conds, r.Input, fixed))
	case *algebra.Project:
		return Unique(r.Input, FixedBelow(r.Items, fixed))
	case *algebra.Aggregate:
		return !r.Partial && algebra.All(algebra.ColumnsOf(r.Groups), fixed.Has)
	case *algebra.Sort:
		return r.Limit == 0 || r.Limit == 1 || Unique(r.Input, fixed)
	case *algebra.Window:
		return Unique(r.Input, fixed)
	case *algebra.Join:
		return uniqueJoin(r, fixed)
	}
	return false
}

func uniqueJoin(join *algebra.Join, fixed algebra.ColumnSet) bool {
	if join.Kind == algebra.Inner {
		fixed = FixedBy(join.On, join, fixed)
	}
	follows := func(side algebra.Rel) bool { return Unique(side, FixedBy(join.On, side, fixed)) }
	if Unique(join.Left, fixed) {
		return join.Kind.TestsExistence() || follows(join.Right)
	}
	// Trying the left side a second time could take exponential time on a long chain.
	_, chained := join.Left.(*algebra.Join)
	return join.Kind == algebra.Inner && !chained && Unique(join.Right, fixed) && follows(join.Left)
}

// FixedBy adds the columns of a relation that conditions equate with a value from outside it, or with a fixed column.
func FixedBy(conds []algebra.Expr, r algebra.Rel, fixed algebra.ColumnSet) algebra.ColumnSet {
	free, more := algebra.Outputs(r), fixed.With()
	maps.DeleteFunc(free, func(column *algebra.Column, _ bool) bool { return fixed[column] })
	for _, cond := range conds {
		a, b, ok := EqualitySides(cond, free)
		if column, plain := a.(*algebra.Column); ok && plain && a.Type().KeyFamily() == b.Type().KeyFamily() && !algebra.Volatile(b) {
			more[column] = true
		}
	}
	return more
}

// FixedBelow lists the input columns that items pass on as fixed ones.
func FixedBelow(items []algebra.Item, fixed algebra.ColumnSet) algebra.ColumnSet {
	below := algebra.ColumnSet{}
	for _, item := range items {
		if source, ok := item.Expr.(*algebra.Column); ok && fixed[item.Col] {
			below[source] = true
		}
	}
	return below
}

// IsPartitioned reports whether an operator scans a table whose rows are divided among shards.
func IsPartitioned(r algebra.Rel) bool {
	scan, ok := r.(*algebra.Scan)
	return ok && scan.Layout.Spread != shardmap.Replicated && scan.Layout.Spread != shardmap.Pinned
}
