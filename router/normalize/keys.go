package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
)

// computeKeys turns a join on expressions into one on columns that its tables compute, since rows are
// only routed and reduced by columns. It leaves alone a join that has such a key, or a side that need not move.
func (n *normalizer) computeKeys(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, n.computeKeys)
	join, ok := r.(*algebra.Join)
	if !ok || !slices.ContainsFunc(join.On, props.EquatesExpression) || slices.ContainsFunc(join.On, props.EquatesColumns) {
		return r
	}
	if !algebra.All(algebra.Inputs(join), n.Costs.CostlyToMove) {
		return r
	}
	for i, cond := range join.On {
		if !props.EquatesExpression(cond) {
			continue
		}
		ours, theirs := algebra.CallOf(cond, "=").Args[0], algebra.CallOf(cond, "=").Args[1]
		if !algebra.Outputs(join.Left).Covers(ours) {
			ours, theirs = theirs, ours
		}
		left, leftKey := n.withKey(join.Left, ours)
		right, rightKey := n.withKey(join.Right, theirs)
		if leftKey != nil && rightKey != nil {
			on := slices.Clone(join.On)
			on[i] = functions.Must("=", leftKey, rightKey)
			return &algebra.Join{Kind: join.Kind, Left: left, Right: right, On: on, Mark: join.Mark}
		}
	}
	return r
}

// withKey has the one input of a tree's joins that an expression reads compute it. It returns no column where there
// is no such input, where an outer join could fill that with NULLs, or where some shard lacks the expression.
func (n *normalizer) withKey(r algebra.Rel, e algebra.Expr) (algebra.Rel, *algebra.Column) {
	if len(algebra.Reads(e)) == 0 || !algebra.Outputs(r).Covers(e) {
		return r, nil
	}
	if column, ok := e.(*algebra.Column); ok {
		return r, column
	}
	if join, ok := r.(*algebra.Join); ok {
		sides, side := algebra.Inputs(join), 0
		if join.Kind == algebra.Inner && algebra.Outputs(join.Right).Covers(e) {
			side = 1
		}
		var key *algebra.Column
		sides[side], key = n.withKey(sides[side], e)
		return algebra.WithInputs(join, sides...), key
	}
	key := &algebra.Column{Name: "key", T: e.Type()}
	project := &algebra.Project{Input: r, Items: append(algebra.Passing(r.Columns()), algebra.Item{Col: key, Expr: e})}
	if !scansOneTable(r) || !n.Costs.ShardsCompute(project) {
		return r, nil
	}
	return project, key
}

func scansOneTable(r algebra.Rel) bool {
	if filter, ok := r.(*algebra.Filter); ok {
		r = filter.Input
	}
	return isScan(r)
}
