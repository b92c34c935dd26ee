package aggregates

import (
	"slices"

	"kintsugi/algebra"
)

// Phases is an aggregation in two steps. The final one has no input yet.
type Phases struct {
	Partial, Final *algebra.Aggregate
}

// InPhases splits an aggregation, and reports false if some aggregate needs all rows in one place.
// The argument of a DISTINCT aggregate becomes a partial key, unless disjoint says
// that no value of it occurs in two partial groups of one final group. A sketch may meet a value any number of times.
func InPhases(group *algebra.Aggregate, disjoint bool) (Phases, bool) {
	phases := Phases{
		Partial: &algebra.Aggregate{Input: group.Input, Groups: slices.Clip(group.Groups), Partial: true},
		Final:   &algebra.Aggregate{Groups: algebra.Passing(algebra.ColumnsOf(group.Groups))},
	}
	for _, agg := range group.Aggs {
		switch {
		case agg.Distinct && len(agg.Order) == 0 && !disjoint && agg.Fn != DistinctSketch:
			agg.Args = algebra.Map(agg.Args, phases.key)
		case agg.Fn.Split == nil:
			return Phases{}, false
		default:
			agg = phases.split(agg)
		}
		phases.Final.Aggs = append(phases.Final.Aggs, agg)
	}
	if disjoint && len(phases.Partial.Groups) > len(group.Groups) {
		return Phases{}, false // A further key could part the rows of one value.
	}
	return phases, true
}

// split adds the parts of an aggregate to the partial step, and returns the call that combines them.
// An argument of that call which is none of the parts, such as the bucket of a histogram, becomes a partial key.
func (phases Phases) split(whole algebra.Agg) algebra.Agg {
	partial, final := whole.Fn.Split(whole)
	phases.Partial.Aggs = append(phases.Partial.Aggs, partial...)
	results := algebra.Outputs(&algebra.Aggregate{Aggs: partial})
	final.Args = algebra.Map(final.Args, func(arg algebra.Expr) algebra.Expr {
		if results.Touches(arg) {
			return arg
		}
		return phases.key(arg)
	})
	return final
}

// key makes an expression a partial key. A constant must be one too, or a part with no rows would still count it.
func (phases Phases) key(e algebra.Expr) algebra.Expr {
	i := slices.IndexFunc(phases.Partial.Groups, func(key algebra.Item) bool { return algebra.Equal(key.Expr, e) })
	if i < 0 {
		i = len(phases.Partial.Groups)
		phases.Partial.Groups = append(phases.Partial.Groups, algebra.NewItem("key", e))
	}
	return phases.Partial.Groups[i].Col
}
