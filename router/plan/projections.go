package plan

import (
	"slices"

	"kintsugi/algebra"
)

// liftProjections computes expressions as late as it can. The tables of a derived table then join
// those around it in any order, and a function that a shard lacks does not keep a join from it.
func liftProjections(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, liftProjections)
	switch r := r.(type) {
	case *algebra.Join:
		return liftOverJoin(r)
	case *algebra.Filter:
		if project, defined := liftable(r.Input, r.Conds); project != nil {
			return &algebra.Project{Input: &algebra.Filter{Input: project.Input, Conds: algebra.Map(r.Conds, defined.inline)}, Items: project.Items}
		}
	case *algebra.Project, *algebra.Aggregate:
		if project, defined := liftable(algebra.Inputs(r)[0], algebra.Exprs(r)); project != nil {
			return algebra.MapExprs(algebra.WithInputs(r, project.Input), defined.inline)
		}
	}
	return r
}

// liftable returns a projection whose items may be computed inside the expressions that read them, or nil.
func liftable(r algebra.Rel, readers []algebra.Expr) (*algebra.Project, definitions) {
	project, ok := r.(*algebra.Project)
	if !ok || slices.ContainsFunc(algebra.Exprs(project), pinned) {
		return nil, nil
	}
	if defined := definitionsOf(project.Items); defined.inlinable(readers...) {
		return project, defined
	}
	return nil, nil
}

func liftOverJoin(join *algebra.Join) algebra.Rel {
	sides, on := algebra.Inputs(join), join.On
	defined := definitions{}
	for i, side := range sides {
		project, own := liftable(side, on)
		// An outer join fills computed columns with NULL after they were computed.
		if project == nil || i == 1 && join.Kind != algebra.Inner && !all(algebra.Exprs(project), isColumn) {
			continue
		}
		// What is computed from a single row is cheaper to compute once.
		if exactlyOneRow(project) && !all(algebra.Exprs(project), isLeaf) {
			continue
		}
		sides[i], on = project.Input, algebra.Map(on, own.inline)
		for column, e := range own {
			defined[column] = e
		}
	}
	if join.Kind == algebra.Left {
		algebra.AllowNull(sides[1].Columns())
	}
	if sides[0] == join.Left && sides[1] == join.Right {
		return join
	}
	return &algebra.Project{
		Input: &algebra.Join{Kind: join.Kind, Left: sides[0], Right: sides[1], On: on, Mark: join.Mark},
		Items: algebra.Map(join.Columns(), func(c *algebra.Column) algebra.Item { return algebra.Item{Col: c, Expr: defined.inline(c)} }),
	}
}

func isColumn(e algebra.Expr) bool {
	_, ok := e.(*algebra.Column)
	return ok
}

func isConst(e algebra.Expr) bool {
	_, ok := e.(*algebra.Const)
	return ok
}

func isLeaf(e algebra.Expr) bool { return isColumn(e) || isConst(e) }

// prune leaves a tree exactly the needed columns, and each operator only those that it needs itself.
func prune(r algebra.Rel, needed algebra.ColumnSet) algebra.Rel {
	r = pruneBelow(r, needed)
	if _, sorted := r.(*algebra.Sort); sorted {
		return r // its order must stay on top
	}
	kept, _ := split(r.Columns(), needed.Has)
	return only(r, kept)
}

func pruneBelow(r algebra.Rel, needed algebra.ColumnSet) algebra.Rel {
	switch r := r.(type) {
	case *algebra.Scan:
		positions := neededPositions(r.Cols, needed)
		return &algebra.Scan{Table: r.Table, Layout: r.Layout, Cols: pick(r.Cols, positions), Ordinals: pick(r.Ordinals, positions)}
	case *algebra.Values:
		return pruneValues(r, neededPositions(r.Cols, needed))
	case *algebra.Union:
		positions := neededPositions(r.Cols, needed)
		union := &algebra.Union{Cols: pick(r.Cols, positions)}
		for i, branch := range r.Branches {
			sources := pick(r.Sources[i], positions)
			union.Branches, union.Sources = append(union.Branches, prune(branch, algebra.SetOf(sources...))), append(union.Sources, sources)
		}
		return union
	case *algebra.Project:
		items, _ := split(r.Items, func(item algebra.Item) bool { return needed[item.Col] })
		if all(items, algebra.Item.Passes) {
			return pruneBelow(r.Input, needed)
		}
		return pruneInputs(&algebra.Project{Input: r.Input, Items: items}, nil)
	case *algebra.Aggregate:
		aggs, _ := split(r.Aggs, func(agg algebra.Agg) bool { return needed[agg.Col] })
		if len(aggs)+len(r.Groups) == 0 {
			return algebra.OneRow()
		}
		return pruneInputs(&algebra.Aggregate{Input: r.Input, Groups: r.Groups, Aggs: aggs}, nil)
	case *algebra.Window:
		calls, _ := split(r.Calls, func(call algebra.WindowCall) bool { return needed[call.Col] })
		if len(calls) == 0 {
			return pruneBelow(r.Input, needed)
		}
		return pruneInputs(&algebra.Window{Input: r.Input, Calls: calls}, needed)
	case *algebra.Join:
		if addsNothing(r, needed) {
			return pruneBelow(r.Left, needed)
		}
	}
	return pruneInputs(r, needed)
}

func pruneInputs(r algebra.Rel, passed algebra.ColumnSet) algebra.Rel {
	needed := passed.With(algebra.Exprs(r)...)
	return algebra.MapInputs(r, func(input algebra.Rel) algebra.Rel { return prune(input, needed) })
}

// addsNothing spots a join that keeps each left row once, and whose other columns nobody reads.
func addsNothing(join *algebra.Join, needed algebra.ColumnSet) bool {
	if join.Kind == algebra.Mark {
		return !needed[join.Mark]
	}
	return join.Kind == algebra.Left && !slices.ContainsFunc(join.Right.Columns(), needed.Has) && unique(join.Right, fixedBy(join.On, join.Right, nil))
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

func pick[T any](list []T, positions []int) []T {
	return algebra.Map(positions, func(i int) T { return list[i] })
}
