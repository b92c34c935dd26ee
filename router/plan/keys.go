package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// computeKeys turns a join on expressions into one on columns that its tables compute, since rows are
// only routed and reduced by columns. It leaves alone a join that has such a key, or a side that need not move.
func (p *planner) computeKeys(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, p.computeKeys)
	join, ok := r.(*algebra.Join)
	if !ok || !slices.ContainsFunc(join.On, equatesExpression) || slices.ContainsFunc(join.On, equatesColumns) || !all(algebra.Inputs(join), p.costlyToMove) {
		return r
	}
	for i, cond := range join.On {
		if !equatesExpression(cond) {
			continue
		}
		ours, theirs := algebra.CallOf(cond, "=").Args[0], algebra.CallOf(cond, "=").Args[1]
		if !columnsOf(join.Left).Covers(ours) {
			ours, theirs = theirs, ours
		}
		left, leftKey := p.withKey(join.Left, ours)
		right, rightKey := p.withKey(join.Right, theirs)
		if leftKey != nil && rightKey != nil {
			on := slices.Clone(join.On)
			on[i] = functions.Must("=", leftKey, rightKey)
			return &algebra.Join{Kind: join.Kind, Left: left, Right: right, On: on, Mark: join.Mark}
		}
	}
	return r
}

func equatesColumns(cond algebra.Expr) bool {
	key, _ := sameKeys(cond)
	return key != nil
}

func equatesExpression(cond algebra.Expr) bool {
	equality := algebra.CallOf(cond, "=")
	if equality == nil || pinned(cond) || all(equality.Args, isColumn) {
		return false
	}
	a, b := equality.Args[0].Type(), equality.Args[1].Type()
	return a.KeyFamily() == b.KeyFamily() && a.Kind() != schema.KindJSON
}

func (p *planner) costlyToMove(r algebra.Rel) bool {
	return algebra.ContainsRel(r, isSpread) && (p.Join == Shuffle || p.Reduce != algebra.ReduceAuto || p.scanned(r) >= fewestReduced)
}

// withKey has the one input of a tree's joins that an expression reads compute it. It returns no column where there
// is no such input, where an outer join could fill that with NULLs, or where some shard lacks the expression.
func (p *planner) withKey(r algebra.Rel, e algebra.Expr) (algebra.Rel, *algebra.Column) {
	if len(algebra.Reads(e)) == 0 || !columnsOf(r).Covers(e) {
		return r, nil
	}
	if column, ok := e.(*algebra.Column); ok {
		return r, column
	}
	if join, ok := r.(*algebra.Join); ok {
		sides, side := algebra.Inputs(join), 0
		if join.Kind == algebra.Inner && columnsOf(join.Right).Covers(e) {
			side = 1
		}
		var key *algebra.Column
		sides[side], key = p.withKey(sides[side], e)
		return algebra.WithInputs(join, sides...), key
	}
	key := &algebra.Column{Name: "key", T: e.Type()}
	project := &algebra.Project{Input: r, Items: append(algebra.Passing(r.Columns()), algebra.Item{Col: key, Expr: e})}
	if engines := p.enginesOf(p.every); !scansOneTable(r) || p.printers(project, engines) != engines {
		return r, nil
	}
	return project, key
}

func scansOneTable(r algebra.Rel) bool {
	if filter, ok := r.(*algebra.Filter); ok {
		r = filter.Input
	}
	_, ok := r.(*algebra.Scan)
	return ok
}
