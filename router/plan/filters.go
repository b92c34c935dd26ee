package plan

import (
	"slices"

	"kintsugi/algebra"
)

// pushFilters applies conditions to a tree, and moves them and the tree's own as far down as they keep their meaning.
func pushFilters(r algebra.Rel, conds []algebra.Expr) algebra.Rel {
	conds = tidy(conds)
	if slices.ContainsFunc(conds, isConst) {
		return empty(r)
	}
	var below, above []algebra.Expr
	switch r := r.(type) {
	case *algebra.Filter:
		stay, move := split(r.Conds, pinned)
		return algebra.Where(pushFilters(r.Input, slices.Concat(move, conds)), stay...)
	case *algebra.Join:
		return pushIntoJoin(r, conds)
	case *algebra.Union:
		return pushIntoUnion(r, conds)
	case *algebra.Project:
		defined := definitionsOf(r.Items)
		below, above = split(conds, func(cond algebra.Expr) bool { return defined.inlinable(cond) })
		below = algebra.Map(below, defined.inline)
	case *algebra.Aggregate:
		defined, keys := definitionsOf(r.Groups), algebra.SetOf(algebra.ColumnsOf(r.Groups)...)
		below, above = split(conds, func(cond algebra.Expr) bool {
			return len(keys) > 0 && keepsGroupsWhole(cond, keys) && defined.inlinable(cond)
		})
		below = algebra.Map(below, defined.inline)
	case *algebra.Window:
		below, above = split(conds, func(cond algebra.Expr) bool {
			return all(r.Calls, func(call algebra.WindowCall) bool { return keepsGroupsWhole(cond, plainColumns(call.Partition)) })
		})
	case *algebra.Expand:
		below, above = split(conds, columnsOf(r.Input).Covers)
	case *algebra.Sort:
		below, above = split(conds, func(algebra.Expr) bool { return !r.Cuts() })
	default:
		above = conds
	}
	return algebra.Where(algebra.MapInputs(r, func(input algebra.Rel) algebra.Rel { return pushFilters(input, below) }), above...)
}

func plainColumns(exprs []algebra.Expr) algebra.ColumnSet {
	columns, _ := split(exprs, isColumn)
	return algebra.SetOf(algebra.Reads(columns...)...)
}

func empty(like algebra.Rel) algebra.Rel { return &algebra.Values{Cols: like.Columns()} }

func pushIntoUnion(union *algebra.Union, conds []algebra.Expr) algebra.Rel {
	branches := make([]algebra.Rel, len(union.Branches))
	for i, branch := range union.Branches {
		sources := definitions{}
		for j, column := range union.Cols {
			sources[column] = union.Sources[i][j]
		}
		branches[i] = pushFilters(branch, algebra.Map(conds, sources.inline))
	}
	return algebra.WithInputs(union, branches...)
}

func pushIntoJoin(join *algebra.Join, conds []algebra.Expr) algebra.Rel {
	left, right, kind := columnsOf(join.Left), columnsOf(join.Right), join.Kind
	if kind == algebra.Left && slices.ContainsFunc(conds, func(cond algebra.Expr) bool { return rejectsNulls(cond, right) }) {
		kind = algebra.Inner
	}
	stay, on := split(join.On, pinned)
	if kind == algebra.Inner {
		on, conds = append(on, conds...), nil
	}
	if on = tidy(on); kind == algebra.Inner && slices.ContainsFunc(on, isConst) {
		return empty(join)
	}
	toLeft, above := split(conds, left.Covers)
	toRight, on := split(on, right.Covers)
	toLeft, toRight = append(toLeft, impliedOn(left, above)...), append(toRight, impliedOn(right, on)...)
	// Only these kinds drop a left row that matches nothing.
	filtersLeft := kind == algebra.Inner || kind == algebra.Semi
	if filtersLeft {
		var own []algebra.Expr
		own, on = split(on, left.Covers)
		toLeft = slices.Concat(toLeft, own, impliedOn(left, on))
	}
	pushed := &algebra.Join{Kind: kind, Left: pushFilters(join.Left, toLeft), On: append(on, stay...), Mark: join.Mark}
	leftFacts := facts(pushed.Left)
	pushed.Right = pushFilters(join.Right, append(toRight, across(on, leftFacts, right)...))
	if filtersLeft {
		if _, news := split(across(on, facts(pushed.Right), left), among(leftFacts)); len(news) > 0 {
			pushed.Left = pushFilters(pushed.Left, news)
		}
	}
	return algebra.Where(pushed, above...)
}

// facts lists comparisons of a column with constants that hold for all rows of a tree.
func facts(r algebra.Rel) []algebra.Expr {
	switch r := r.(type) {
	case *algebra.Filter:
		own, _ := split(r.Conds, func(cond algebra.Expr) bool { return restricted(cond) != nil })
		return append(own, facts(r.Input)...)
	case *algebra.Join:
		if r.Kind == algebra.Inner {
			return append(facts(r.Left), facts(r.Right)...)
		}
		return facts(r.Left)
	case *algebra.Project:
		return factsThrough(r.Items, r.Input)
	case *algebra.Aggregate:
		return factsThrough(r.Groups, r.Input)
	case *algebra.Sort, *algebra.Window:
		return facts(algebra.Inputs(r)[0])
	}
	return nil
}

func factsThrough(items []algebra.Item, input algebra.Rel) []algebra.Expr {
	var passed []algebra.Expr
	for _, fact := range facts(input) {
		column := restricted(fact)
		for _, item := range items {
			if item.Expr == algebra.Expr(column) {
				passed = append(passed, definitions{column: item.Col}.inline(fact))
			}
		}
	}
	return passed
}

// across carries facts over a join's equalities, onto the columns of its other side.
func across(on, known []algebra.Expr, side algebra.ColumnSet) []algebra.Expr {
	var derived []algebra.Expr
	for _, cond := range on {
		from, to := sameKeys(cond)
		if side[from] {
			from, to = to, from
		}
		for _, fact := range known {
			if side[to] && restricted(fact) == from {
				derived = append(derived, definitions{from: to}.inline(fact))
			}
		}
	}
	return derived
}
