package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
)

// decorrelate turns a join whose right side reads the left side's columns into one that does not. It moves
// the correlated conditions up into the join where it can, and otherwise computes the right side
// for each different value of those columns.
func decorrelate(join *algebra.Join) algebra.Rel {
	if join.Kind == algebra.Left && len(join.On) == 0 && props.ExactlyOneRow(join.Right) {
		join = &algebra.Join{Left: join.Left, Right: join.Right}
	}
	if join.Kind == algebra.Left {
		algebra.AllowNull(join.Right.Columns())
	}
	c := correlation{algebra.Outputs(join.Left)}
	if !c.within(join.Right) {
		return join
	}
	if simpler := decorrelateTop(join, c); simpler != nil {
		return simpler
	}
	right, conds, ok := c.pull(join.Right)
	if !ok {
		return joinOnDomain(join)
	}
	if join.Kind == algebra.Left {
		algebra.AllowNull(right.Columns())
	}
	return &algebra.Join{Kind: join.Kind, Left: join.Left, Right: right, On: slices.Concat(join.On, conds), Mark: join.Mark}
}

// decorrelateTop takes the right side's top operator out of the join. It returns nil where it cannot.
func decorrelateTop(join *algebra.Join, c correlation) algebra.Rel {
	with := func(right algebra.Rel, on []algebra.Expr) algebra.Rel {
		return decorrelate(&algebra.Join{Kind: join.Kind, Left: join.Left, Right: right, On: on, Mark: join.Mark})
	}
	if join.Kind.TestsExistence() && props.ExactlyOneRow(join.Right) {
		return testSingleRow(join)
	}
	switch right := join.Right.(type) {
	case *algebra.Filter:
		if !slices.ContainsFunc(right.Conds, props.Immovable) && (join.Kind != algebra.Left || c.touches(right.Conds...)) {
			return with(right.Input, slices.Concat(right.Conds, join.On))
		}
	case *algebra.Project:
		if defined := props.DefinitionsOf(right.Items); join.Kind.TestsExistence() && defined.CanInline(join.On...) {
			return with(right.Input, algebra.Map(join.On, defined.Inline))
		}
		if join.Kind == algebra.Inner {
			items := append(algebra.Passing(join.Left.Columns()), right.Items...)
			return algebra.Where(&algebra.Project{Input: with(right.Input, nil), Items: items}, join.On...)
		}
	case *algebra.Expand:
		if join.Kind == algebra.Inner {
			return algebra.Where(algebra.WithInputs(right, with(right.Input, nil)), join.On...)
		}
	case *algebra.Sort:
		if join.Kind.TestsExistence() && right.Offset == 0 && right.Limit != 0 && !algebra.Outputs(right).Touches(join.On...) {
			return with(right.Input, join.On)
		}
	case *algebra.Aggregate:
		if join.Kind == algebra.Inner && len(right.Groups) == 0 {
			if grouped, conds, ok := c.pullThroughGroups(right); ok && len(grouped.Groups) > 0 {
				return algebra.Where(fillEmptyGroups(join.Left, grouped, conds), join.On...)
			}
		}
	}
	return nil
}

// testSingleRow is a semi, anti or mark join with exactly one row, which is a condition on that row.
func testSingleRow(join *algebra.Join) algebra.Rel {
	joined, matches := decorrelate(&algebra.Join{Left: join.Left, Right: join.Right}), functions.And(join.On...)
	switch join.Kind {
	case algebra.Semi:
		return algebra.Where(joined, join.On...)
	case algebra.Anti:
		return algebra.Where(joined, functions.Must("is not true", matches))
	}
	return algebra.WithItems(joined, algebra.Item{Col: join.Mark, Expr: functions.Must("is true", matches)})
}

// fillEmptyGroups joins each left row to its group, or to the aggregates' values over no rows.
func fillEmptyGroups(left algebra.Rel, grouped *algebra.Aggregate, on []algebra.Expr) algebra.Rel {
	inner := &algebra.Aggregate{Input: grouped.Input, Groups: grouped.Groups, Aggs: slices.Clone(grouped.Aggs)}
	items := algebra.Passing(left.Columns())
	for i, agg := range grouped.Aggs {
		item := algebra.Item{Col: agg.Col, Expr: agg.Col}
		if agg.Fn.Counts {
			inner.Aggs[i].Col = &algebra.Column{Name: agg.Col.Name, T: agg.Col.T.Nullable()}
			item.Expr = functions.Must("coalesce", inner.Aggs[i].Col, agg.Zero())
		}
		items = append(items, item)
	}
	algebra.AllowNull(inner.Columns())
	return &algebra.Project{Input: &algebra.Join{Kind: algebra.Left, Left: left, Right: inner, On: on}, Items: items}
}

// correlation is the outer columns that a tree must stop reading.
type correlation struct {
	outer algebra.ColumnSet
}

func (c correlation) within(r algebra.Rel) bool {
	return slices.ContainsFunc(algebra.Outer(r), c.outer.Has)
}

func (c correlation) touches(exprs ...algebra.Expr) bool { return c.outer.Touches(exprs...) }

// pull splits a tree into an uncorrelated one, which may have more columns, and conditions on its rows.
func (c correlation) pull(r algebra.Rel) (_ algebra.Rel, conds []algebra.Expr, ok bool) {
	if !c.within(r) {
		return r, nil, true
	}
	switch r := r.(type) {
	case *algebra.Filter:
		input, conds, ok := c.pull(r.Input)
		correlated, rest := algebra.Split(r.Conds, func(cond algebra.Expr) bool { return c.touches(cond) })
		return algebra.Where(input, rest...), slices.Concat(conds, correlated), ok && !slices.ContainsFunc(r.Conds, props.Immovable)
	case *algebra.Join:
		return c.pullJoin(r)
	case *algebra.Aggregate:
		if len(r.Groups) == 0 {
			return nil, nil, false
		}
		return c.pullThroughGroups(r)
	case *algebra.Union:
		return nil, nil, false
	}
	input, conds, ok := c.pull(algebra.Inputs(r)[0])
	if !ok || c.touches(algebra.Exprs(r)...) || slices.ContainsFunc(algebra.Exprs(r), props.Immovable) {
		return nil, nil, false
	}
	switch r := r.(type) {
	case *algebra.Project:
		own, shown := algebra.Outputs(input), algebra.Outputs(r)
		more, _ := algebra.Split(algebra.Reads(conds...), func(column *algebra.Column) bool { return own[column] && !shown[column] })
		return &algebra.Project{Input: input, Items: slices.Concat(r.Items, algebra.Passing(more))}, conds, true
	case *algebra.Expand:
		return algebra.WithInputs(r, input), conds, true
	}
	keys, ok := partitionKeys(conds, algebra.Outputs(input))
	if !ok {
		return nil, nil, false
	}
	return perPartition(r, input, keys), conds, true
}

func (c correlation) pullJoin(join *algebra.Join) (algebra.Rel, []algebra.Expr, bool) {
	left, conds, ok := c.pull(join.Left)
	if join.Kind != algebra.Inner {
		return algebra.WithInputs(join, left, join.Right), conds, ok && !c.within(join.Right) && !c.touches(join.On...)
	}
	right, rightConds, rightOK := c.pull(join.Right)
	correlated, on := algebra.Split(join.On, func(cond algebra.Expr) bool { return c.touches(cond) })
	return &algebra.Join{Left: left, Right: right, On: on}, slices.Concat(conds, rightConds, correlated), ok && rightOK
}

// partitionKeys lists the inner sides of the conditions, if each either is an equality or reads no
// inner column. The rows that pass them for one outer row are then those with one value of the keys.
func partitionKeys(conds []algebra.Expr, inner algebra.ColumnSet) (keys []algebra.Expr, ok bool) {
	for _, cond := range conds {
		if key, _, ok := props.EqualitySides(cond, inner); ok {
			keys = append(keys, key)
		} else if inner.Touches(cond) {
			return nil, false
		}
	}
	return keys, true
}

func (c correlation) pullThroughGroups(group *algebra.Aggregate) (*algebra.Aggregate, []algebra.Expr, bool) {
	input, conds, ok := c.pull(group.Input)
	if !ok || c.touches(algebra.Exprs(group)...) {
		return nil, nil, false
	}
	inner := algebra.Outputs(input)
	if _, ok := partitionKeys(conds, inner); !ok {
		return nil, nil, false
	}
	grouped := &algebra.Aggregate{Input: input, Groups: slices.Clip(group.Groups), Aggs: group.Aggs}
	return grouped, algebra.Map(conds, func(cond algebra.Expr) algebra.Expr {
		key, _, ok := props.EqualitySides(cond, inner)
		if !ok {
			return cond
		}
		item := algebra.NewItem("key", key)
		grouped.Groups = append(grouped.Groups, item)
		return algebra.Replace(cond, func(part algebra.Expr) algebra.Expr {
			if part == key {
				return item.Col
			}
			return nil
		})
	}), true
}

// perPartition applies a sort or a window to each set of rows with equal keys by itself.
func perPartition(r, input algebra.Rel, keys []algebra.Expr) algebra.Rel {
	sort, ok := r.(*algebra.Sort)
	if !ok {
		calls := algebra.Map(r.(*algebra.Window).Calls, func(call algebra.WindowCall) algebra.WindowCall {
			call.Partition = slices.Concat(keys, call.Partition)
			return call
		})
		return &algebra.Window{Input: input, Calls: calls}
	}
	number := aggregates.RowNumber(keys, sort.Keys)
	var kept []algebra.Expr
	if sort.Offset > 0 {
		kept = append(kept, functions.Must(">", number.Col, algebra.IntConst(sort.Offset)))
	}
	if sort.Limit != algebra.NoLimit {
		kept = append(kept, functions.Must("<=", number.Col, algebra.IntConst(sort.Offset+sort.Limit)))
	}
	return algebra.Where(&algebra.Window{Input: input, Calls: []algebra.WindowCall{number}}, kept...)
}
