package functions

import (
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(
		&entry{minArgs: 2, maxArgs: -1, bind: bindIn,
			Function: algebra.Function{Name: "in", Predicate: true, Eval: evalIn, Forms: everywhere(inForm)}},
		&entry{minArgs: 3, maxArgs: 3, bind: bindBetween,
			Function: algebra.Function{Name: "between", Predicate: true, Eval: evalBetween, Forms: everywhere(betweenForm)}},
		&entry{minArgs: 2, maxArgs: -1, bind: bindIntervalIndex,
			Function: algebra.Function{Name: "interval", Eval: evalInterval, Forms: forms(sameCall, nil, nil)}},
	)
}

// copyable refuses to bind an expression twice where nesting would make the statement explode.
func copyable(e algebra.Expr, operation string) error {
	const maxParts = 200_000
	parts := 0
	if algebra.Contains(e, func(algebra.Expr) bool { parts++; return parts > maxParts }) {
		return schema.ErrUnsupported.Errorf("%s is nested too deeply: its operand has more than %d parts; compute it in a derived table", operation, maxParts)
	}
	return nil
}

func allOf(args []algebra.Expr, test func(schema.Type) bool) bool {
	return !anyOf(args, func(t schema.Type) bool { return t.Kind() != schema.KindNull && !test(t) })
}

func anyOf(args []algebra.Expr, test func(schema.Type) bool) bool {
	return slices.ContainsFunc(args, func(e algebra.Expr) bool { return test(e.Type()) })
}

func isExact(t schema.Type) bool { return t.Kind().Exact() }

func isJSON(t schema.Type) bool { return t.Kind() == schema.KindJSON }

// bindIn compares x with each item as = would. Items that need different conversions of x go into separate lists.
func bindIn(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	if len(args) == 2 {
		return Call(env, "=", args...)
	}
	err := checkTimesListed("IN", args)
	if err != nil {
		return nil, err
	}
	args = sameBits(args)
	if allOf(args, isString) {
		if args, _, err = comparableText(env, " IN ", args...); err != nil {
			return nil, err
		}
	}
	items := args[1:]
	uniform := allOf(items, isString) || allOf(items, isExact) || args[0].Type().Kind().Temporal()
	c := comparison{env: env, operation: " IN ", listed: true, fitsColumn: uniform}
	var lists [][]algebra.Expr
	var conds []algebra.Expr
	for _, item := range items {
		x, item, err := c.operands(args[0], item)
		if err != nil {
			return nil, err
		}
		if isNullConst(x) || isNullConst(item) {
			conds = []algebra.Expr{algebra.NullConst(boolType)}
			continue
		}
		i := slices.IndexFunc(lists, func(list []algebra.Expr) bool { return algebra.Equal(list[0], x) })
		if i < 0 {
			i, lists = len(lists), append(lists, []algebra.Expr{x})
		}
		lists[i] = append(lists[i], item)
	}
	if len(lists) > 1 {
		if algebra.Volatile(args[0]) {
			return nil, schema.ErrUnsupported.Errorf("IN cannot compare a random value with items of several types; give the items one type")
		}
		if err := copyable(args[0], "IN"); err != nil {
			return nil, err
		}
	}
	for _, list := range lists {
		conds = append(conds, self.call(nullLike(boolType, list...), list...))
	}
	return Or(conds...), nil
}

// checkTimesListed refuses a time among other types, unless the list is all text, or all constants that fit a TIME column.
func checkTimesListed(operation string, args []algebra.Expr) error {
	if !anyOf(args, isTime) {
		return nil
	}
	fit := algebra.Map(args, func(e algebra.Expr) algebra.Expr { return fitted(e, args[0]) })
	hasNumber := anyOf(args, func(t schema.Type) bool { return t.Kind().Numeric() })
	partlyFits := operation == "BETWEEN" && !slices.Equal(fit, args)
	if anyOf(args, hasDate) || (hasNumber || partlyFits) && !allOf(fit, isTime) {
		return errNoOneReading(operation + " over a time and other types")
	}
	return nil
}

// sameBits follows an IN list of integers that are not all constants, in which MySQL holds -1 equal to 2^64 - 1.
func sameBits(args []algebra.Expr) []algebra.Expr {
	mayBeHuge := func(t schema.Type) bool { return t.Kind() == schema.KindUint }
	mayBeNegative := func(e algebra.Expr) bool { return isInteger(e.Type()) && !isUnsigned(e.Type()) && !nonNegative(e) }
	varies := slices.ContainsFunc(args[1:], func(e algebra.Expr) bool { return !isConst(e) })
	if !varies || !allOf(args, isInteger) || !anyOf(args, mayBeHuge) || !slices.ContainsFunc(args, mayBeNegative) {
		return args
	}
	return algebra.Map(args, func(e algebra.Expr) algebra.Expr {
		if mayBeHuge(e.Type()) {
			return castNumber(e, signedType)
		}
		return e
	})
}

func evalIn(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	result := schema.BoolValue(false)
	for _, item := range args[1:] {
		if args[0].IsNull() || item.IsNull() {
			result = schema.Value{}
		} else if order, err := compareValues(args[0], item, call.Args[0].Type()); order == 0 {
			return schema.BoolValue(true), err
		}
	}
	return result, nil
}

func inForm(p algebra.Printer, call *algebra.Call) string {
	// On MySQL, IN does not compare these as = does.
	listsDiffer := isJSON(call.Args[0].Type()) || call.Args[0].Type().Kind() == schema.KindTime ||
		slices.ContainsFunc(call.Args[1:], func(e algebra.Expr) bool { return !isConst(e) && e.Type().Kind() == schema.KindUint })
	if p.Engine() == schema.DuckDB && tooWideToMeet(call.Args) || p.Engine() == schema.MySQL && listsDiffer {
		if !repeatable(call.Args[0]) {
			return ""
		}
		equalities := make([]algebra.Expr, len(call.Args)-1)
		for i, item := range call.Args[1:] {
			equalities[i] = table["="].call(boolType, call.Args[0], item)
		}
		return p.Condition(Or(equalities...))
	}
	if sql := textEqualityForm(p, call); sql != "" {
		return sql
	}
	if p.Engine() == schema.DuckDB && isLongIntegerList(call) {
		digits := algebra.Map(call.Args[1:], func(e algebra.Expr) string { return strconv.FormatInt(e.(*algebra.Const).Value.Int(), 10) })
		return "(" + p.Value(call.Args[0]) + " IN CAST('[" + strings.Join(digits, ",") + "]' AS BIGINT[]))"
	}
	keys := comparisonKeys(p, call.Args, true)
	if keys == nil {
		return ""
	}
	return "(" + keys[0] + " IN (" + strings.Join(keys[1:], ", ") + "))"
}

// isLongIntegerList finds a list that DuckDB had better get as one text: its parser takes 10 µs for each constant.
func isLongIntegerList(call *algebra.Call) bool {
	const long = 20
	return len(call.Args) > long && call.Args[0].Type().Kind() == schema.KindInt && algebra.All(call.Args[1:], func(e algebra.Expr) bool {
		v, constant := constantValue(e)
		return constant && v.Kind() == schema.KindInt
	})
}

// betweenOperands applies the one type in which BETWEEN compares all three values.
func betweenOperands(env *Env, args []algebra.Expr) ([]algebra.Expr, error) {
	x := args[0]
	if err := checkTimesListed("BETWEEN", args); err != nil {
		return nil, err
	}
	for _, bound := range args[1:] {
		if v, _ := constantValue(bound); isColumn(x) && x.Type().Kind() == schema.KindUint && v.Kind() == schema.KindFloat && v.Float() >= 1<<63 {
			return nil, schema.ErrUnsupported.Errorf(
				"BETWEEN of a BIGINT UNSIGNED and a float past 2^63 has no one meaning; write the bound in digits")
		}
	}
	args = []algebra.Expr{x, fitted(env.checkedOperand(args[1], x), x), fitted(env.checkedOperand(args[2], x), x)}
	numeric := anyOf(args, func(t schema.Type) bool { return t.Kind().Numeric() })
	switch {
	case !numeric && (anyOf(args, hasDate) && !anyOf(args, isJSON) || allOf(args, func(t schema.Type) bool { return t.Kind() == schema.KindTime })):
		return args, nil
	case !numeric:
		converted, _, err := comparableText(env, "between", args...)
		return converted, err
	}
	for i, arg := range args {
		if isHexLiteral(arg) {
			args[i] = numberBehind(arg)
		}
	}
	if allOf(args, isExact) {
		return args, nil
	}
	bounds, err := convertEach(env, args[1:], asDouble)
	if err == nil && isJSON(x.Type()) {
		args[0], err = asDouble(env, x)
	}
	return append(args[:1], bounds...), err
}

func bindBetween(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	if err := copyable(args[0], "BETWEEN"); err != nil {
		return nil, err
	}
	if isSingleFixedPoint(args) {
		return Call(env, "=", args[:2]...)
	}
	args, err := betweenOperands(env, args)
	if err != nil {
		return nil, err
	}
	if algebra.Volatile(args[0]) {
		if args, _, err = Unify(env, args); err != nil {
			return nil, err
		}
		return self.call(nullLike(boolType, args...), args...), nil
	}
	c := comparison{env: env, operation: "between", listed: true}
	if anyOf(args, hasDate) && allOf(args, func(t schema.Type) bool { return !t.Kind().Numeric() }) && !hasDate(args[0].Type()) {
		if args[0], err = c.dateOperand(args[0], schema.Type{Base: schema.DateTime}); err != nil {
			return nil, err
		}
	}
	above, err := c.bind(">=", args[0], args[1])
	if err != nil {
		return nil, err
	}
	below, err := c.bind("<=", args[0], args[2])
	if err != nil {
		return nil, err
	}
	return And(above, below), nil
}

func evalBetween(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	result, collation := schema.BoolValue(true), call.Args[0].Type().Collation
	for _, pair := range [][2]schema.Value{{args[1], args[0]}, {args[0], args[2]}} {
		if pair[0].IsNull() || pair[1].IsNull() {
			result = schema.Value{}
		} else if schema.Compare(pair[0], pair[1], collation) > 0 {
			return schema.BoolValue(false), nil
		}
	}
	return result, nil
}

// betweenForm is for a volatile operand, which PostgreSQL and DuckDB would evaluate twice.
func betweenForm(p algebra.Printer, call *algebra.Call) string {
	if p.Engine() != schema.MySQL {
		return ""
	}
	return expand(p, "({0} BETWEEN {1} AND {2})", call.Args...)
}

func bindIntervalIndex(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	if !allOf(args, isExact) {
		var err error
		if args, err = convertEach(env, args, asDouble); err != nil {
			return nil, err
		}
	}
	return self.call(schema.Type{Base: schema.BigInt, Length: 10, NotNull: true}, args...), nil
}

func evalInterval(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].IsNull() {
		return schema.IntValue(-1), nil
	}
	bounds := args[1:]
	i := slices.IndexFunc(bounds, func(bound schema.Value) bool { return schema.Compare(bound, args[0], 0) > 0 })
	if i < 0 {
		i = len(bounds)
	}
	return schema.IntValue(int64(i)), nil
}
