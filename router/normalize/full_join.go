package normalize

import (
	"slices"

	"kintsugi/algebra"
)

// expandFullJoins spells each full join as a left join, and the right rows that have no match.
func expandFullJoins(root algebra.Rel) algebra.Rel {
	return rewriteAll(root, func(r algebra.Rel) algebra.Rel {
		join, ok := r.(*algebra.Join)
		if !ok || join.Kind != algebra.Full {
			return r
		}
		left, right := readTwice(join.Left), readTwice(join.Right)
		nulls := algebra.Map(left.Columns(), func(c *algebra.Column) algebra.Item {
			return algebra.NewItem(c.Name, algebra.NullConst(c.T))
		})
		unmatched := &algebra.Project{
			Input: &algebra.Join{Kind: algebra.Anti, Left: right, Right: left, On: join.On},
			Items: slices.Concat(nulls, algebra.Passing(right.Columns())),
		}
		union := &algebra.Union{Cols: join.Columns()}
		for _, branch := range []algebra.Rel{&algebra.Join{Kind: algebra.Left, Left: left, Right: right, On: join.On}, unmatched} {
			branch = algebra.Renaming{}.Copy(branch)
			union.Branches = append(union.Branches, branch)
			union.Sources = append(union.Sources, branch.Columns())
		}
		return union
	})
}

// readTwice shares a side if two runs could differ. It also shares one with a union, such as
// an earlier full join, so that a chain of them does not double at each step.
func readTwice(side algebra.Rel) algebra.Rel {
	isUnion := func(r algebra.Rel) bool {
		_, ok := r.(*algebra.Union)
		return ok
	}
	if algebra.Repeatable(side) && !algebra.ContainsRel(side, isUnion) {
		return side
	}
	return share(side)
}

// expandUnions applies the two rules that turn an operator into a union. No other rule knows those operators.
func expandUnions(r algebra.Rel) algebra.Rel { return expandRollups(expandFullJoins(r)) }
