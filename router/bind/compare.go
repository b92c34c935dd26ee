package bind

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

var comparisons = map[sqlparser.ComparisonExprOperator]string{
	sqlparser.EqualOp: "=", sqlparser.NotEqualOp: "<>", sqlparser.LessThanOp: "<", sqlparser.LessEqualOp: "<=",
	sqlparser.GreaterThanOp: ">", sqlparser.GreaterEqualOp: ">=", sqlparser.NullSafeEqualOp: "<=>",
}

func (b *binder) comparison(e *sqlparser.ComparisonExpr, s *scope) (algebra.Expr, error) {
	switch e.Operator {
	case sqlparser.LikeOp, sqlparser.NotLikeOp:
		like, err := b.function("like", s, givenArgs(e.Left, e.Right, e.Escape)...)
		return negated(e.Operator == sqlparser.NotLikeOp, like, err)
	case sqlparser.RegexpOp, sqlparser.NotRegexpOp:
		matches, err := b.function("regexp_like", s, e.Left, e.Right)
		return negated(e.Operator == sqlparser.NotRegexpOp, matches, err)
	}
	left, err := b.row(e.Left, s)
	if err != nil {
		return nil, err
	}
	subquery, _ := e.Right.(*sqlparser.Subquery)
	switch {
	case e.Operator == sqlparser.InOp || e.Operator == sqlparser.NotInOp:
		in, err := b.in(left, e.Right, s)
		return negated(e.Operator == sqlparser.NotInOp, in, err)
	case e.Modifier != sqlparser.Missing && subquery != nil:
		return b.quantified(comparisons[e.Operator], e.Modifier == sqlparser.All, left, subquery, s)
	}
	right, err := b.row(e.Right, s)
	if err != nil {
		return nil, err
	}
	return b.compareRows(comparisons[e.Operator], left, right)
}

// row binds an operand that may have several columns.
func (b *binder) row(e sqlparser.Expr, s *scope) ([]algebra.Expr, error) {
	switch e := e.(type) {
	case sqlparser.ValTuple:
		rows, err := each(e, func(element sqlparser.Expr) ([]algebra.Expr, error) { return b.row(element, s) })
		return slices.Concat(rows...), err
	case *sqlparser.Subquery:
		r, err := b.query(e.Select, s)
		if err != nil {
			return nil, err
		}
		return algebra.Map(r.Columns, func(column *algebra.Column) algebra.Expr {
			value := scalar(r, column)
			if unrounded := r.unrounded[column]; unrounded != nil {
				exact := scalar(r, unrounded)
				b.unrounded[value] = unroundedValue{exact: exact, double: exact}
			}
			return value
		}), nil
	}
	return b.exprs([]sqlparser.Expr{e}, s)
}

// scalar is the value of one column of a subquery.
func scalar(r *relation, column *algebra.Column) algebra.Expr {
	return &algebra.Subquery{
		Input: &algebra.Project{Input: r.Rel, Items: algebra.Passing([]*algebra.Column{column})},
		T:     column.T.Nullable().Computed(),
	}
}

// compareRows spells a comparison of rows with comparisons of values.
func (b *binder) compareRows(operator string, left, right []algebra.Expr) (algebra.Expr, error) {
	if len(left) != len(right) {
		return nil, wrongWidth(len(left))
	}
	f := exprBuilder{b: b}
	pair := func(operator string, i int) algebra.Expr {
		return functions.Condition(f.keep(b.apply(operator, left[i], right[i])))
	}
	last := len(left) - 1
	result := pair(operator, last)
	for i := last - 1; i >= 0; i-- {
		switch operator {
		case "=", "<=>":
			result = functions.And(pair(operator, i), result)
		case "<>":
			result = functions.Or(pair(operator, i), result)
		default:
			result = functions.Or(pair(operator[:1], i), functions.And(pair("=", i), result))
		}
	}
	return result, f.err
}

func (b *binder) in(left []algebra.Expr, right sqlparser.Expr, s *scope) (algebra.Expr, error) {
	list, _ := right.(sqlparser.ValTuple)
	if len(list) == 1 {
		right = list[0] // IN ((SELECT ...)) is a subquery too
	}
	if subquery, ok := right.(*sqlparser.Subquery); ok {
		return b.quantified("=", false, left, subquery, s)
	}
	if len(left) == 1 {
		items, err := b.exprs(list, s)
		if err != nil {
			return nil, err
		}
		return b.apply("in", append(left, items...)...)
	}
	matches, err := each(list, func(e sqlparser.Expr) (algebra.Expr, error) {
		row, err := b.row(e, s)
		if err != nil {
			return nil, err
		}
		if len(list) == 1 {
			return b.compareRows("=", left, row)
		}
		return b.compareRows("=", algebra.Map(left, functions.Plain), algebra.Map(row, functions.Plain))
	})
	if err != nil {
		return nil, err
	}
	return functions.Or(matches...), nil
}

// quantified binds ANY, and ALL as the absence of a row that fails the test.
func (b *binder) quantified(operator string, all bool, left []algebra.Expr, subquery *sqlparser.Subquery, s *scope) (algebra.Expr, error) {
	r, err := b.query(subquery.Select, s)
	if err != nil {
		return nil, err
	}
	if all {
		operator = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}[operator]
	}
	if operator == "" || len(left) > 1 && operator != "=" {
		return nil, wrongWidth(1)
	}
	if slices.ContainsFunc(left, algebra.Volatile) {
		return nil, unsupported("a random value compared with a subquery", "compute the value in a derived table")
	}
	test, err := b.compareRows(operator, left, algebra.AsExprs(r.Columns))
	if err != nil {
		return nil, err
	}
	some := &algebra.Subquery{Kind: algebra.Any, Input: r.Rel, Test: test, T: schema.Type{Base: schema.Bool, NotNull: test.Type().NotNull}}
	return negated(all, some, nil)
}

func (b *binder) exists(subquery *sqlparser.Subquery, s *scope) (algebra.Expr, error) {
	r, err := b.query(subquery.Select, s)
	if err != nil {
		return nil, err
	}
	return &algebra.Subquery{Kind: algebra.Exists, Input: r.Rel, T: schema.Type{Base: schema.Bool, NotNull: true}}, nil
}
