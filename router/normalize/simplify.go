package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
	"kintsugi/schema"
)

// Simplify drops what can yield no rows, and computes what needs no table.
func Simplify(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, Simplify)
	switch r := r.(type) {
	case *algebra.Join:
		return simplifyJoin(r)
	case *algebra.Union:
		return simplifyUnion(r)
	case *algebra.Sort:
		if r.Limit == 0 {
			return algebra.Empty(r)
		}
		if props.ExactlyOneRow(r.Input) && r.Offset == 0 {
			return r.Input
		}
	}
	if inputs := algebra.Inputs(r); len(inputs) == 1 {
		if values, ok := inputs[0].(*algebra.Values); ok {
			return overValues(r, values)
		}
	}
	return r
}

func isEmpty(r algebra.Rel) bool {
	values, ok := r.(*algebra.Values)
	return ok && len(values.Rows) == 0
}

func simplifyUnion(union *algebra.Union) algebra.Rel {
	kept, known := &algebra.Union{Cols: union.Cols}, &algebra.Values{Cols: algebra.Twins(union.Cols)}
	for i, branch := range union.Branches {
		if values, ok := branch.(*algebra.Values); ok {
			positions := algebra.Map(union.Sources[i], func(c *algebra.Column) int { return slices.Index(values.Cols, c) })
			known.Rows = append(known.Rows, pruneValues(values, positions).Rows...)
		} else {
			kept.Branches = append(kept.Branches, branch)
			kept.Sources = append(kept.Sources, union.Sources[i])
		}
	}
	switch {
	case len(kept.Branches) == 0:
		return &algebra.Values{Cols: union.Cols, Rows: known.Rows}
	case len(known.Rows) > 0:
		kept.Branches = append(kept.Branches, known)
		kept.Sources = append(kept.Sources, known.Cols)
	}
	return kept
}

func pruneValues(values *algebra.Values, positions []int) *algebra.Values {
	return &algebra.Values{
		Cols: algebra.Pick(values.Cols, positions),
		Rows: algebra.Map(values.Rows, func(row []schema.Value) []schema.Value { return algebra.Pick(row, positions) }),
	}
}

func simplifyJoin(join *algebra.Join) algebra.Rel {
	left, leftKnown := join.Left.(*algebra.Values)
	right, rightKnown := join.Right.(*algebra.Values)
	switch {
	case isEmpty(join.Left), isEmpty(join.Right) && (join.Kind == algebra.Inner || join.Kind == algebra.Semi):
		return algebra.Empty(join)
	case isEmpty(join.Right) && join.Kind == algebra.Mark:
		return algebra.WithItems(join.Left, algebra.Item{Col: join.Mark, Expr: algebra.BoolConst(false)})
	case isEmpty(join.Right) && join.Kind == algebra.Anti:
		return join.Left
	case isEmpty(join.Right):
		return algebra.WithItems(join.Left, constants(right.Cols, make([]schema.Value, len(right.Cols)))...)
	case join.Kind == algebra.Inner && leftKnown && len(left.Rows) == 1:
		return algebra.Where(algebra.WithItems(join.Right, constants(left.Cols, left.Rows[0])...), join.On...)
	case join.Kind == algebra.Inner && rightKnown && len(right.Rows) == 1:
		return algebra.Where(algebra.WithItems(join.Left, constants(right.Cols, right.Rows[0])...), join.On...)
	case join.Kind.TestsExistence():
		return simplifyExistenceJoin(join)
	}
	return join
}

func constants(columns []*algebra.Column, row []schema.Value) []algebra.Item {
	items := make([]algebra.Item, len(columns))
	for i, column := range columns {
		items[i] = algebra.Item{Col: column, Expr: algebra.NewConst(row[i], column.T)}
	}
	return items
}

// simplifyExistenceJoin cuts the right side to one row where that settles whether there is a match: any row
// if no condition reads it, and its extreme value if the only condition is an inequality.
func simplifyExistenceJoin(join *algebra.Join) algebra.Rel {
	right := algebra.Outputs(join.Right)
	if props.Unique(join.Right, nil) {
		return join
	}
	if !right.Touches(join.On...) {
		return algebra.WithInputs(join, join.Left, &algebra.Sort{Input: join.Right, Limit: 1})
	}
	test, ok := join.On[0].(*algebra.Call)
	if !ok || len(join.On) > 1 || !props.IsInequality(test.Fn.Name) || props.Immovable(test) {
		return join
	}
	for i, arg := range test.Args {
		if !right.Covers(arg) || right.Touches(test.Args[1-i]) || arg.Type().Members != nil {
			continue
		}
		fn := aggregates.Min
		wantsGreater := test.Fn.Name == ">" || test.Fn.Name == ">="
		if wantsGreater == (i == 0) {
			fn = aggregates.Max
		}
		extreme, args := aggregates.New(fn, arg.Type().Nullable(), arg), slices.Clone(test.Args)
		args[i] = extreme.Col
		on := []algebra.Expr{&algebra.Call{Fn: test.Fn, Args: args, T: test.T.Nullable()}}
		oneRow := &algebra.Aggregate{Input: join.Right, Aggs: []algebra.Agg{extreme}}
		return &algebra.Join{Kind: join.Kind, Left: join.Left, Right: oneRow, On: on, Mark: join.Mark}
	}
	return join
}

// overValues computes an operator on known rows. Whatever fails here is left to fail, or not, when it runs.
func overValues(r algebra.Rel, values *algebra.Values) algebra.Rel {
	if group, ok := r.(*algebra.Aggregate); ok && len(group.Groups) == 0 && len(values.Rows) == 0 {
		zeros := algebra.Map(group.Aggs, func(agg algebra.Agg) schema.Value { return agg.Zero().Value })
		return &algebra.Values{Cols: r.Columns(), Rows: [][]schema.Value{zeros}}
	}
	if len(values.Rows) == 0 {
		return algebra.Empty(r)
	}
	exprs := algebra.Exprs(r)
	if slices.ContainsFunc(exprs, algebra.Volatile) {
		return r
	}
	result := &algebra.Values{Cols: r.Columns()}
	switch r := r.(type) {
	case *algebra.Project:
		var err error
		result.Rows, err = evaluateRows(exprs, values)
		if err == nil {
			return result
		}
	case *algebra.Filter:
		if verdicts, err := evaluateRows(exprs, values); err == nil {
			for i, verdict := range verdicts {
				if algebra.All(verdict, props.IsTrue) {
					result.Rows = append(result.Rows, values.Rows[i])
				}
			}
			return result
		}
	case *algebra.Sort:
		if rest := values.Rows[min(r.Offset, int64(len(values.Rows))):]; len(r.Keys) == 0 {
			result.Rows = rest
			if r.Limit != algebra.NoLimit {
				result.Rows = rest[:min(r.Limit, int64(len(rest)))]
			}
			return result
		}
	}
	return r
}

func evaluateRows(exprs []algebra.Expr, values *algebra.Values) ([][]schema.Value, error) {
	results := make([][]schema.Value, len(values.Rows))
	for i, row := range values.Rows {
		cell := func(c *algebra.Column) schema.Value { return row[slices.Index(values.Cols, c)] }
		for _, e := range exprs {
			v, err := functions.EvalOn(e, cell)
			if err != nil {
				return nil, err
			}
			results[i] = append(results[i], v)
		}
	}
	return results, nil
}
