package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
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
			filter := &algebra.Filter{Input: project.Input, Conds: algebra.Map(r.Conds, defined.Inline)}
			return &algebra.Project{Input: filter, Items: project.Items}
		}
	case *algebra.Project, *algebra.Aggregate:
		if project, defined := liftable(algebra.Inputs(r)[0], algebra.Exprs(r)); project != nil {
			return algebra.MapExprs(algebra.WithInputs(r, project.Input), defined.Inline)
		}
	}
	return r
}

// liftable returns a projection whose items may be computed inside the expressions that read them, or nil.
func liftable(r algebra.Rel, readers []algebra.Expr) (*algebra.Project, props.Definitions) {
	project, ok := r.(*algebra.Project)
	if !ok || slices.ContainsFunc(algebra.Exprs(project), props.Immovable) {
		return nil, nil
	}
	if defined := props.DefinitionsOf(project.Items); defined.CanInline(readers...) {
		return project, defined
	}
	return nil, nil
}

func liftOverJoin(join *algebra.Join) algebra.Rel {
	sides, on := algebra.Inputs(join), join.On
	defined := props.Definitions{}
	for i, side := range sides {
		project, own := liftable(side, on)
		// An outer join fills computed columns with NULL after they were computed.
		if project == nil || i == 1 && join.Kind != algebra.Inner && !algebra.All(algebra.Exprs(project), algebra.IsColumn) {
			continue
		}
		// What is computed from a single row is cheaper to compute once.
		if props.ExactlyOneRow(project) && !algebra.All(algebra.Exprs(project), isLeaf) {
			continue
		}
		sides[i] = project.Input
		on = algebra.Map(on, own.Inline)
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
		Items: algebra.Map(join.Columns(), func(c *algebra.Column) algebra.Item { return algebra.Item{Col: c, Expr: defined.Inline(c)} }),
	}
}

func isLeaf(e algebra.Expr) bool { return algebra.IsColumn(e) || algebra.IsConst(e) }
