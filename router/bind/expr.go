package bind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
	"kintsugi/schema/fulltext"
)

func (b *binder) exprs(list []sqlparser.Expr, s *scope) ([]algebra.Expr, error) {
	return each(list, func(e sqlparser.Expr) (algebra.Expr, error) { return b.expr(e, s) })
}

func (b *binder) expr(e sqlparser.Expr, s *scope) (algebra.Expr, error) {
	defer func() { b.depth-- }()
	if err := b.descend(); err != nil {
		return nil, err
	}
	bound, err := b.node(e, s)
	if err != nil {
		return nil, err
	}
	grouped := s.block.regroup(bound)
	if b.fullScale[bound] {
		b.fullScale[grouped] = true
	}
	return grouped, nil
}

func (b *binder) condition(e sqlparser.Expr, s *scope) (algebra.Expr, error) {
	bound, err := b.expr(e, s)
	if err != nil {
		return nil, err
	}
	return functions.WithMatch(b.Env.Condition(bound)), nil
}

func (b *binder) conjuncts(e sqlparser.Expr, s *scope, in clause) ([]algebra.Expr, error) {
	s.block.clause = in
	if in != onClause {
		defer b.inFilter(true)()
	}
	cond, err := b.condition(e, s)
	if err != nil {
		return nil, err
	}
	cond = b.Env.Filter(cond, in == onClause || len(s.sources) > 1)
	if in == whereClause {
		cond = s.matchZeroDates(cond)
	}
	return algebra.Conjuncts(cond), nil
}

func (b *binder) node(e sqlparser.Expr, s *scope) (algebra.Expr, error) {
	if b.setList != nil {
		if value, err := b.inSetList(e); value != nil || err != nil {
			return value, err
		}
	}
	if name, operands := parse.Construct(e); name != "" {
		return b.construct(name, operands, s)
	}
	switch e := e.(type) {
	case *sqlparser.ColName:
		return b.column(e, s)
	case *sqlparser.Literal:
		return b.literal(e)
	case *sqlparser.NullVal:
		return algebra.NullConst(schema.Type{Coercibility: schema.Ignorable}), nil
	case sqlparser.BoolVal:
		return algebra.BoolConst(bool(e)), nil
	case *sqlparser.Argument:
		return b.parameter(e)
	case *sqlparser.Variable:
		return b.variable(e)
	case *sqlparser.IntroducerExpr:
		return b.introduced(e)
	case *sqlparser.AndExpr, *sqlparser.OrExpr:
		return b.logical(e, s)
	case *sqlparser.ComparisonExpr:
		return b.comparison(e, s)
	case *sqlparser.BetweenExpr:
		between, err := b.function("between", s, e.Left, e.From, e.To)
		return negated(!e.IsBetween, between, err)
	case *sqlparser.BinaryExpr:
		return b.function(binaryOperators[e.Operator], s, e.Left, e.Right)
	case *sqlparser.UnaryExpr:
		return b.unary(e, s)
	case *sqlparser.CaseExpr:
		return b.caseExpr(e, s)
	case *sqlparser.CastExpr:
		return b.cast(e.Expr, e.Type, s)
	case *sqlparser.ConvertExpr:
		return b.cast(e.Expr, e.Type, s)
	case *sqlparser.CollateExpr:
		return b.collate(e, s)
	case *sqlparser.MatchExpr:
		return b.match(e, s)
	case *sqlparser.NotExpr:
		if _, isMatch := e.Expr.(*sqlparser.MatchExpr); isMatch {
			// As a condition, it needs no score.
			found, err := b.condition(e.Expr, s)
			return negated(true, found, err)
		}
	case *sqlparser.ExistsExpr:
		return b.exists(e.Subquery, s)
	case *sqlparser.Subquery, sqlparser.ValTuple:
		row, err := b.row(e, s)
		if err == nil && len(row) != 1 {
			err = wrongWidth(1)
		}
		if err != nil {
			return nil, err
		}
		return row[0], nil
	case *sqlparser.AnyValue:
		return b.anyValue(e.Arg, s)
	case sqlparser.AggrFunc:
		return b.aggregateCall(e, s)
	case sqlparser.WindowFunc:
		return b.windowCall(e, s)
	case *sqlparser.FuncExpr:
		return b.namedFunction(e, s)
	}
	return b.specialSyntax(e, s)
}

var binaryOperators = map[sqlparser.BinaryExprOperator]string{
	sqlparser.PlusOp: "+", sqlparser.MinusOp: "-", sqlparser.MultOp: "*", sqlparser.DivOp: "/", sqlparser.IntDivOp: "div",
	sqlparser.ModOp: "%", sqlparser.BitAndOp: "&", sqlparser.BitOrOp: "|", sqlparser.BitXorOp: "^",
	sqlparser.ShiftLeftOp: "<<", sqlparser.ShiftRightOp: ">>",
}

// function binds arguments and calls a function on them.
func (b *binder) function(name string, s *scope, args ...sqlparser.Expr) (algebra.Expr, error) {
	bound, err := b.exprs(args, s)
	if err != nil {
		return nil, err
	}
	result, err := b.apply(name, bound...)
	if err != nil {
		return nil, err
	}
	return b.atFullScale(name, bound, result)
}

func negated(negate bool, cond algebra.Expr, err error) (algebra.Expr, error) {
	if err != nil || !negate {
		return cond, err
	}
	return functions.Not(cond), nil
}

func (b *binder) namedFunction(call *sqlparser.FuncExpr, s *scope) (algebra.Expr, error) {
	name := call.Name.Lowered()
	if call.Qualifier.IsEmpty() {
		if name == "grouping" {
			return b.grouping(call.Exprs, s)
		}
		if functions.Public(name) || name == fulltext.TermsFunction && b.Session == Session(noSession{}) {
			return b.function(name, s, call.Exprs...)
		}
		if info := b.Session.Info(name); info != nil && len(call.Exprs) == 0 {
			if name == "found_rows" && info.Value.IsNull() {
				return nil, unsupported("FOUND_ROWS() after a query whose rows were all skipped, or not all read", "use SQL_CALC_FOUND_ROWS")
			}
			return info, nil
		}
	}
	return nil, schema.ErrDoesNotExist.Errorf("FUNCTION %s.%s does not exist",
		cmp.Or(b.Session.Database(), b.Database), call.Name.String())
}

// logical binds a whole chain of ANDs or of ORs at once, as tools write chains of thousands.
func (b *binder) logical(e sqlparser.Expr, s *scope) (algebra.Expr, error) {
	_, isAnd := e.(*sqlparser.AndExpr)
	var chain []sqlparser.Expr
	for {
		if and, ok := e.(*sqlparser.AndExpr); ok && isAnd {
			chain = append(chain, and.Right)
			e = and.Left
		} else if or, ok := e.(*sqlparser.OrExpr); ok && !isAnd {
			chain = append(chain, or.Right)
			e = or.Left
		} else {
			break
		}
	}
	chain = append(chain, e)
	slices.Reverse(chain)
	conds, err := each(chain, func(e sqlparser.Expr) (algebra.Expr, error) { return b.condition(e, s) })
	switch {
	case err != nil:
		return nil, err
	case isAnd:
		return b.Env.InOrder(functions.And(conds...)), nil
	}
	return b.Env.InOrder(functions.Or(conds...)), nil
}

func (b *binder) unary(e *sqlparser.UnaryExpr, s *scope) (algebra.Expr, error) {
	switch e.Operator {
	case sqlparser.UMinusOp:
		return b.function("negate", s, e.Expr)
	case sqlparser.TildaOp:
		return b.function("~", s, e.Expr)
	case sqlparser.BangOp:
		return b.function("not", s, e.Expr)
	case sqlparser.NStringOp:
		return b.introduced(&sqlparser.IntroducerExpr{CharacterSet: "_utf8mb3", Expr: e.Expr})
	}
	return b.expr(e.Expr, s)
}

func (b *binder) caseExpr(e *sqlparser.CaseExpr, s *scope) (algebra.Expr, error) {
	f := exprBuilder{b: b}
	var subject algebra.Expr
	if e.Expr != nil {
		subject = f.keep(b.expr(e.Expr, s))
		if algebra.Volatile(subject) {
			return nil, unsupported("CASE over a random value", "compute the value in a derived table")
		}
	}
	var args []algebra.Expr
	for _, when := range e.Whens {
		cond := f.keep(b.expr(when.Cond, s))
		if subject != nil {
			cond = f.call("=", functions.Plain(subject), functions.Plain(cond))
		}
		args = append(args, b.Env.Condition(cond), f.keep(b.expr(when.Val, s)))
	}
	otherwise := e.Else
	if otherwise == nil {
		otherwise = &sqlparser.NullVal{}
	}
	args = append(args, f.keep(b.expr(otherwise, s)))
	if f.err != nil {
		return nil, f.err
	}
	return b.apply("case", args...)
}

func (b *binder) collate(e *sqlparser.CollateExpr, s *scope) (algebra.Expr, error) {
	value, err := b.expr(e.Expr, s)
	if err != nil {
		return nil, err
	}
	name := strings.Trim(e.Collation, "'")
	if strings.EqualFold(name, "binary") {
		if value.Type().Kind() == schema.KindText {
			return nil, schema.ErrCollationCharsetMismatch.Errorf("COLLATION 'binary' is not valid for CHARACTER SET '%s'",
				value.Type().Collation.Charset())
		}
		return value, nil
	}
	collation, err := schema.CollationNamed(name)
	if err != nil {
		return nil, err
	}
	return functions.Collate(value, collation)
}

func (b *binder) parameter(e *sqlparser.Argument) (algebra.Expr, error) {
	if b.Params == nil {
		// The statement is only being described.
		return algebra.NullConst(schema.Type{Coercibility: schema.Ignorable}), nil
	}
	n, err := strconv.Atoi(strings.TrimPrefix(e.Name, "v"))
	if err != nil || n < 1 || n > len(b.Params) {
		return nil, schema.ErrArguments.Errorf("the statement has more parameters than the %d given", len(b.Params))
	}
	return b.given(b.Params[n-1]), nil
}
