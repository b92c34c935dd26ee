package views

import (
	"slices"

	"kintsugi/algebra"
)

// This file tells those who design views what the matcher will ask of one.

// Needs is a grouping as the matcher sees it. Its expressions read the columns of tables, and not those of derived tables.
type Needs struct {
	// Scans lists the tables that a view could stand in for.
	Scans []*algebra.Scan
	// Conds has the filters and the conditions of inner joins.
	Conds []algebra.Expr
	// Values has the keys, the conditions of outer joins, and the columns that LATERAL tables read.
	Values []algebra.Expr
	Aggs   []algebra.Agg
}

// NeedsOf flattens a grouping.
func NeedsOf(group *algebra.Aggregate) Needs {
	b := flatten(group.Input)
	group = algebra.MapExprs(group, b.defined.Inline).(*algebra.Aggregate)
	needs := Needs{Conds: b.conds, Values: algebra.Exprs(&algebra.Aggregate{Groups: group.Groups}), Aggs: group.Aggs}
	for _, leaf := range b.leaves {
		if scan, ok := leaf.(*algebra.Scan); ok {
			needs.Scans = append(needs.Scans, scan)
		}
		needs.Values = append(needs.Values, algebra.AsExprs(algebra.Outer(leaf))...)
	}
	for _, join := range b.outerJoins {
		needs.Values = slices.Concat(needs.Values, join.On, algebra.AsExprs(algebra.Outer(join.Right)))
	}
	return needs
}

// Serves reports whether a grouping can be computed from the view, which must have a Table.
func (v *View) Serves(group *algebra.Aggregate) bool {
	served, _ := v.serve(group, flatten(group.Input))
	return served != nil
}

// Grain is a length of period. A greater one is longer.
type Grain = grain

// Instant is no period at all.
const (
	Instant = instant
	Day     = day
	Month   = month
)

// String is the unit's name, as DATE_TRUNC takes it.
func (g grain) String() string { return grainNames[g] }

// PeriodOf finds the longest periods of a moment within which an expression has one value. The moment is nil if there are none.
func PeriodOf(e algebra.Expr) (algebra.Expr, Grain) {
	for g := year; g > instant; g-- {
		if moment := steadyWithin(e, g); moment != nil {
			return moment, g
		}
	}
	return nil, instant
}

// Unwidened takes off a conversion that the matcher sees through in the argument of an aggregate.
func Unwidened(arg algebra.Expr) algebra.Expr {
	if widened := algebra.CallOf(arg, "to decimal"); widened != nil && holdsAll(widened.T, widened.Args[0].Type()) {
		return widened.Args[0]
	}
	return arg
}
