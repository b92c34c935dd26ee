package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
)

// pushFilters applies conditions to a tree, and moves them and the tree's own as far down as they keep their meaning.
func pushFilters(r algebra.Rel, conds []algebra.Expr) algebra.Rel {
	conds = simplifyConditions(conds)
	if slices.ContainsFunc(conds, algebra.IsConst) || props.Contradict(conds) {
		return algebra.Empty(r)
	}
	var below, above []algebra.Expr
	switch r := r.(type) {
	case *algebra.Filter:
		stay, move := algebra.Split(r.Conds, props.Immovable)
		return algebra.Where(pushFilters(r.Input, slices.Concat(move, conds)), stay...)
	case *algebra.Join:
		return pushIntoJoin(r, conds)
	case *algebra.Union:
		return pushIntoUnion(r, conds)
	case *algebra.Project:
		defined := props.DefinitionsOf(r.Items)
		below, above = algebra.Split(conds, func(cond algebra.Expr) bool { return defined.CanInline(cond) })
		below = algebra.Map(below, defined.Inline)
	case *algebra.Aggregate:
		defined, keys := props.DefinitionsOf(r.Groups), algebra.SetOf(algebra.ColumnsOf(r.Groups)...)
		below, above = algebra.Split(conds, func(cond algebra.Expr) bool {
			return len(keys) > 0 && keepsGroupsWhole(cond, keys) && defined.CanInline(cond)
		})
		below = algebra.Map(below, defined.Inline)
	case *algebra.Window:
		below, above = algebra.Split(conds, func(cond algebra.Expr) bool {
			return algebra.All(r.Calls, func(call algebra.WindowCall) bool { return keepsGroupsWhole(cond, plainColumns(call.Partition)) })
		})
	case *algebra.Expand:
		below, above = algebra.Split(conds, algebra.Outputs(r.Input).Covers)
	case *algebra.Sort:
		below, above = algebra.Split(conds, func(algebra.Expr) bool { return !r.Cuts() })
		if algebra.IsBarrier(r) {
			below, above = crossBarrier(r.Input, conds)
		}
	default:
		above = conds
	}
	return algebra.Where(algebra.MapInputs(r, func(input algebra.Rel) algebra.Rel { return pushFilters(input, below) }), above...)
}

func plainColumns(exprs []algebra.Expr) algebra.ColumnSet {
	columns, _ := algebra.Split(exprs, algebra.IsColumn)
	return algebra.SetOf(algebra.Reads(columns...)...)
}

func pushIntoUnion(union *algebra.Union, conds []algebra.Expr) algebra.Rel {
	branches := make([]algebra.Rel, len(union.Branches))
	for i, branch := range union.Branches {
		sources := props.Definitions{}
		for j, column := range union.Cols {
			sources[column] = union.Sources[i][j]
		}
		branches[i] = pushFilters(branch, algebra.Map(conds, sources.Inline))
	}
	return algebra.WithInputs(union, branches...)
}

func pushIntoJoin(join *algebra.Join, conds []algebra.Expr) algebra.Rel {
	left, right, kind := algebra.Outputs(join.Left), algebra.Outputs(join.Right), join.Kind
	if kind == algebra.Left && slices.ContainsFunc(conds, func(cond algebra.Expr) bool { return rejectsNulls(cond, right) }) {
		kind = algebra.Inner
	}
	stay, on := algebra.Split(join.On, props.Immovable)
	if kind == algebra.Inner {
		on = append(on, conds...)
		conds = nil
	}
	on = simplifyConditions(on)
	if kind == algebra.Inner && slices.ContainsFunc(on, algebra.IsConst) {
		return algebra.Empty(join)
	}
	toLeft, above := algebra.Split(conds, left.Covers)
	toRight, on := algebra.Split(on, right.Covers)
	toLeft = append(toLeft, impliedOn(left, above)...)
	toRight = append(toRight, impliedOn(right, on)...)
	// Only these kinds drop a left row that matches nothing.
	filtersLeft := kind == algebra.Inner || kind == algebra.Semi
	if filtersLeft {
		var own []algebra.Expr
		own, on = algebra.Split(on, left.Covers)
		toLeft = slices.Concat(toLeft, own, impliedOn(left, on))
	}
	pushed := &algebra.Join{Kind: kind, Left: pushFilters(join.Left, toLeft), On: append(on, stay...), Mark: join.Mark}
	knownLeft := knownRestrictions(pushed.Left)
	pushed.Right = pushFilters(join.Right, append(toRight, transferRestrictions(on, knownLeft, right)...))
	if filtersLeft {
		derived := transferRestrictions(on, knownRestrictions(pushed.Right), left)
		if _, added := algebra.Split(derived, equalsAny(knownLeft)); len(added) > 0 {
			pushed.Left = pushFilters(pushed.Left, added)
		}
	}
	return algebra.Where(pushed, above...)
}

// knownRestrictions lists comparisons of a column with constants that hold for all rows of a tree.
func knownRestrictions(r algebra.Rel) []algebra.Expr {
	switch r := r.(type) {
	case *algebra.Filter:
		own, _ := algebra.Split(r.Conds, func(cond algebra.Expr) bool { return props.RestrictedColumn(cond) != nil })
		return append(own, knownRestrictions(r.Input)...)
	case *algebra.Join:
		if r.Kind == algebra.Inner {
			return append(knownRestrictions(r.Left), knownRestrictions(r.Right)...)
		}
		return knownRestrictions(r.Left)
	case *algebra.Project:
		return restrictionsThrough(r.Items, r.Input)
	case *algebra.Aggregate:
		return restrictionsThrough(r.Groups, r.Input)
	case *algebra.Sort, *algebra.Window:
		return knownRestrictions(algebra.Inputs(r)[0])
	}
	return nil
}

func restrictionsThrough(items []algebra.Item, input algebra.Rel) []algebra.Expr {
	var passed []algebra.Expr
	for _, restriction := range knownRestrictions(input) {
		column := props.RestrictedColumn(restriction)
		for _, item := range items {
			if item.Expr == algebra.Expr(column) {
				passed = append(passed, props.Definitions{column: item.Col}.Inline(restriction))
			}
		}
	}
	return passed
}

// transferRestrictions derives restrictions for one side of a join from those of the other: a = b and a < 5 give b < 5.
func transferRestrictions(on, known []algebra.Expr, side algebra.ColumnSet) []algebra.Expr {
	var derived []algebra.Expr
	for _, cond := range on {
		from, to := props.EquatedColumns(cond)
		if side[from] {
			from, to = to, from
		}
		for _, restriction := range known {
			if side[to] && props.RestrictedColumn(restriction) == from {
				derived = append(derived, props.Definitions{from: to}.Inline(restriction))
			}
		}
	}
	return derived
}
