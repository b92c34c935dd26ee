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
// that no value of it occurs in two partial groups of one final group.
func InPhases(group *algebra.Aggregate, disjoint bool) (Phases, bool) {
	phases := Phases{
		Partial: &algebra.Aggregate{Input: group.Input, Groups: slices.Clip(group.Groups), Partial: true},
		Final:   &algebra.Aggregate{Groups: algebra.Passing(algebra.ColumnsOf(group.Groups))},
	}
	for _, agg := range group.Aggs {
		switch {
		case agg.Distinct && len(agg.Order) == 0 && !disjoint:
			agg.Args = algebra.Map(agg.Args, phases.key)
		case agg.Fn.Split == nil:
			return Phases{}, false
		default:
			var partial []algebra.Agg
			partial, agg = agg.Fn.Split(agg)
			phases.Partial.Aggs = append(phases.Partial.Aggs, partial...)
		}
		phases.Final.Aggs = append(phases.Final.Aggs, agg)
	}
	return phases, true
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
