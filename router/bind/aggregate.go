package bind

import (
	"math"
	"slices"
	"strconv"

	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

var (
	errInvalidAggregate = schema.ErrInvalidGroupFunctionUse.Errorf("Invalid use of group function")
	doubleType          = schema.Type{Base: schema.Double}
	unsignedType        = schema.Type{Base: schema.BigInt, Unsigned: true}
)

// aggregation builds an aggregate out of those in the table.
type aggregation struct {
	exprBuilder
	args []algebra.Expr
	// filter is the condition of a FILTER clause, or nil.
	filter   algebra.Expr
	order    []algebra.SortKey
	distinct bool
	windowed bool
	// grouped says that the query has a GROUP BY.
	grouped bool
	// emit adds a call to the query, as an aggregate or over a window, and returns its column.
	emit func(algebra.Agg) *algebra.Column
}

func (b *binder) aggregateCall(node sqlparser.AggrFunc, s *scope) (algebra.Expr, error) {
	call, err := parse.AggregateOf(node)
	if err != nil {
		return nil, err
	}
	a := &aggregation{exprBuilder: exprBuilder{b: b}, distinct: call.Distinct}
	bindArguments := a.overGroup
	if call.Over != nil {
		bindArguments = a.overWindow
	}
	if err := bindArguments(call, s); err != nil {
		return nil, err
	}
	result := a.build(call)
	if a.err != nil {
		return nil, a.err
	}
	return b.atFullScale(call.Name, a.args, result)
}

// operandsOf lists all that a call reads from each row: its arguments, and the condition of its FILTER.
func operandsOf(call *parse.Aggregate) []sqlparser.Expr {
	if call.Filter == nil {
		return call.Args
	}
	return append(slices.Clip(call.Args), call.Filter)
}

// take keeps the bound operands of a call.
func (a *aggregation) take(call *parse.Aggregate, operands []algebra.Expr) {
	a.args = operands[:len(call.Args)]
	if call.Filter != nil {
		a.filter = functions.Condition(operands[len(call.Args)])
	}
}

// overGroup binds the arguments, and gives the call to the innermost query whose columns they read.
func (a *aggregation) overGroup(call *parse.Aggregate, s *scope) error {
	nested := s.block.inAggregate
	s.block.inAggregate = true
	operands, err := a.b.exprs(operandsOf(call), s)
	if err == nil {
		a.take(call, operands)
		a.order, err = a.concatOrder(call.Builtin, s)
	}
	s.block.inAggregate = nested
	if err != nil {
		return err
	}
	owner := s.block
	for level := s; level != nil; level = level.outer {
		if level.block != nil && level.block.from.Touches(operands...) {
			if level.block.afterGrouping() {
				owner = level.block
			}
			break
		}
	}
	if !owner.afterGrouping() || owner.forbidsAggregates {
		return errInvalidAggregate
	}
	a.take(call, algebra.Map(operands, owner.ungroup))
	a.grouped = len(owner.groups) > 0
	a.emit = func(agg algebra.Agg) *algebra.Column {
		for _, known := range owner.aggs {
			if known.Equal(agg) {
				return known.Col
			}
		}
		owner.aggs = append(owner.aggs, agg)
		return agg.Col
	}
	return nil
}

func (a *aggregation) concatOrder(call sqlparser.AggrFunc, s *scope) ([]algebra.SortKey, error) {
	concat, ok := call.(*sqlparser.GroupConcatExpr)
	if !ok {
		return nil, nil
	}
	keys, err := each(parse.SortKeys(concat.OrderBy), func(key parse.SortKey) ([]algebra.SortKey, error) {
		e, err := a.b.expr(key.Expr, s)
		if literal, ok := key.Expr.(*sqlparser.Literal); ok && literal.Type == sqlparser.IntVal {
			n, _ := strconv.Atoi(literal.Val)
			if n < 1 || n > len(a.args) {
				return nil, unknownColumn(literal.Val, orderClause)
			}
			e = a.args[n-1]
		}
		if err != nil {
			return nil, err
		}
		value := functions.SortValue(e)
		// A row with a NULL argument is left out anyway.
		isArgument := slices.ContainsFunc(a.args, func(arg algebra.Expr) bool { return algebra.Equal(arg, e) })
		if !isArgument && !key.NullsFirst && !key.NullsLast {
			value = a.nullAsZero(value)
		}
		return sortKeys(key, value)
	})
	return slices.Concat(keys...), err
}

// nullAsZero sorts NULL as zero or the empty text. MySQL's GROUP_CONCAT does, as it compares its keys without their NULL flags.
func (a *aggregation) nullAsZero(key algebra.Expr) algebra.Expr {
	t := key.Type()
	switch kind := t.Kind(); {
	case t.NotNull, kind == schema.KindNull, kind == schema.KindDate, kind == schema.KindDateTime, kind == schema.KindJSON:
		return key
	case kind == schema.KindText, kind == schema.KindBytes:
		return a.call("coalesce", key, a.cast(algebra.TextConst("", schema.DefaultCollation), t))
	}
	return a.call("coalesce", key, a.cast(algebra.IntConst(0), t))
}

func (a *aggregation) add(fn *algebra.Aggregator, t schema.Type, args ...algebra.Expr) algebra.Expr {
	agg := aggregates.New(fn, t, a.filtered(fn, args)...)
	agg.Distinct = a.distinct && fn != aggregates.Min && fn != aggregates.Max
	if fn == aggregates.Concat || fn == aggregates.PercentileDisc || fn == aggregates.PercentileCont {
		agg.Order = a.order
	}
	return a.emit(agg)
}

// filtered makes the arguments NULL in the rows that the FILTER drops, as every aggregate skips those.
func (a *aggregation) filtered(fn *algebra.Aggregator, args []algebra.Expr) []algebra.Expr {
	if a.filter == nil {
		return args
	}
	if algebra.Volatile(a.filter) {
		a.keep(nil, unsupported("a random value in a FILTER", "compute the value in a derived table"))
	}
	if len(args) == 0 {
		args = []algebra.Expr{algebra.IntConst(1)}
	}
	args = slices.Clone(args)
	for i, arg := range args {
		// A separator or a fraction must stay a constant.
		isSetting := i == 1 && algebra.IsConst(arg) && fn != aggregates.Covariance
		if !isSetting {
			args[i] = a.onlyWhere(a.filter, arg)
		}
	}
	return args
}

// onlyWhere is a value where a condition holds, and NULL elsewhere.
func (a *aggregation) onlyWhere(condition, value algebra.Expr) algebra.Expr {
	return a.call("case", functions.Condition(condition), value, algebra.NullConst(value.Type()))
}

func (a *aggregation) build(written *parse.Aggregate) algebra.Expr {
	switch call := written.Builtin.(type) {
	case nil:
		return a.statistic(written)
	case *sqlparser.CountStar, *sqlparser.Count:
		return a.count(a.args...)
	case *sqlparser.Sum:
		return a.sum(a.number())
	case *sqlparser.Avg:
		return a.average(a.number())
	case *sqlparser.Min:
		return a.extreme(aggregates.Min)
	case *sqlparser.Max:
		return a.extreme(aggregates.Max)
	case *sqlparser.BitAnd:
		return a.bits(aggregates.BitAnd, math.MaxUint64)
	case *sqlparser.BitOr:
		return a.bits(aggregates.BitOr, 0)
	case *sqlparser.BitXor:
		return a.bits(aggregates.BitXor, 0)
	case *sqlparser.VarPop, *sqlparser.Variance:
		return a.variance(false)
	case *sqlparser.VarSamp:
		return a.variance(true)
	case *sqlparser.Std, *sqlparser.StdDev, *sqlparser.StdPop:
		return a.call("sqrt", a.variance(false))
	case *sqlparser.StdSamp:
		return a.call("sqrt", a.variance(true))
	case *sqlparser.GroupConcatExpr:
		return a.groupConcat(call)
	case *sqlparser.JSONArrayAgg:
		return a.document("[", functions.HeldJSON(functions.ToJSON(a.args[0])), "]")
	case *sqlparser.JSONObjectAgg:
		pair := functions.HeldJSON(a.call("json_object", a.args...))
		inner := a.call("substring", pair, algebra.IntConst(2), a.call("-", a.call("char_length", pair), algebra.IntConst(2)))
		return a.document("{", inner, "}")
	}
	return a.keep(nil, unsupported(written.Name, "docs/sql.md lists the aggregates"))
}

// number is the argument in a numeric context.
func (a *aggregation) number() algebra.Expr { return a.asNumber(a.args[0]) }

func (a *aggregation) asNumber(arg algebra.Expr) algebra.Expr {
	switch kind := arg.Type().Kind(); {
	case kind.Numeric():
		return arg
	case kind == schema.KindNull:
		return algebra.NullConst(doubleType)
	}
	return a.call("+", arg, algebra.IntConst(0))
}

func (a *aggregation) count(args ...algebra.Expr) algebra.Expr {
	if !a.distinct && len(args) == 1 && args[0].Type().NotNull {
		args = nil
	}
	return a.add(aggregates.Count, aggregates.CountType, args...)
}

func (a *aggregation) sum(arg algebra.Expr) algebra.Expr {
	const addedDigits = 22 // the digits that MySQL adds for a sum
	t := arg.Type()
	if t.Kind() == schema.KindFloat {
		return a.add(aggregates.Sum, schema.Type{Base: schema.Double, Display: t.Computed().Display}, arg)
	}
	return a.add(aggregates.Sum, schema.DecimalType(t.Digits()+addedDigits, t.Scale), arg)
}

func (a *aggregation) extreme(fn *algebra.Aggregator) algebra.Expr {
	t := a.args[0].Type().Nullable()
	// MySQL keeps the groups in a temporary table, whose column is padded as the stored one is.
	if !a.grouped || !t.Display.ZeroFill {
		t = t.Computed()
	}
	if t.Members != nil {
		// MIN and MAX of an ENUM or a SET compare the labels, and return plain text.
		t = a.call("concat", a.args[0]).Type().Nullable()
	}
	return a.add(fn, t, a.args[0])
}

func (a *aggregation) bits(fn *algebra.Aggregator, identity uint64) algebra.Expr {
	if t := a.args[0].Type(); t.Kind() == schema.KindBytes && !t.Flag {
		return a.keep(nil, unsupported(fn.Name+" of binary strings", "cast them to UNSIGNED"))
	}
	bits := a.add(fn, unsignedType, a.call("|", a.args[0], algebra.IntConst(0)))
	return a.call("coalesce", bits, algebra.NewConst(schema.UintValue(identity), unsignedType))
}

func (a *aggregation) variance(sample bool) algebra.Expr {
	arg := a.cast(a.number(), doubleType)
	variance := a.add(aggregates.Variance, doubleType, arg)
	if !sample {
		return variance
	}
	return a.ofSample(variance, arg)
}

// ofSample turns the variance or the covariance of a population into that of a sample.
func (a *aggregation) ofSample(variance, arg algebra.Expr) algebra.Expr {
	n := a.count(arg)
	return a.divide(a.call("*", variance, n), a.call("-", n, algebra.IntConst(1)))
}

func (a *aggregation) groupConcat(call *sqlparser.GroupConcatExpr) algebra.Expr {
	limit, err := a.b.Session.System("group_concat_max_len", false)
	if err != nil {
		return a.keep(nil, err)
	}
	if call.Limit != nil {
		return a.keep(nil, unsupported("LIMIT in GROUP_CONCAT", "cut the result with SUBSTRING_INDEX"))
	}
	separator := ","
	if call.Separator != "" {
		separator, err = sqltypes.DecodeStringSQL(call.Separator)
		if err != nil {
			return a.keep(nil, err)
		}
	}
	if a.distinct && len(a.order) == 0 {
		// MySQL finds the distinct values in a tree, and so returns them in order.
		a.order = algebra.Map(a.args, func(e algebra.Expr) algebra.SortKey { return algebra.SortKey{Expr: functions.SortValue(e)} })
	}
	text := a.call("concat", algebra.Map(a.args, functions.Stored)...)
	return functions.CutBytes(a.concat(text, separator), int64(min(limit.Value.Uint(), maxRowCount)))
}

func (a *aggregation) concat(text algebra.Expr, separator string) algebra.Expr {
	t := schema.Type{Base: schema.LongText, Collation: text.Type().Collation}
	between := algebra.NewConst(schema.TextValue(separator), t)
	if text.Type().Kind() == schema.KindBytes {
		t = schema.Type{Base: schema.LongBlob}
		between = algebra.NewConst(schema.BytesValue(separator), t)
	}
	args := []algebra.Expr{text, between}
	if a.distinct {
		args = append(args, a.args...)
	}
	return a.add(aggregates.Concat, t, args...)
}

// document joins the texts of members into a JSON array or object.
func (a *aggregation) document(opening string, member algebra.Expr, closing string) algebra.Expr {
	members := a.concat(member, ",")
	text := a.call("concat", algebra.TextConst(opening, schema.JSONCollation), members, algebra.TextConst(closing, schema.JSONCollation))
	return functions.JoinedJSON(text)
}
