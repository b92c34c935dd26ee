package functions

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(
		toPlaces("round", halfAwayFromZero, 1), toPlaces("truncate", towardZero, 2),
		toWhole("floor", downward, math.Floor), toWhole("ceil", upward, math.Ceil).alias("ceiling"),
		&entry{minArgs: 1, maxArgs: 1, bind: bindAbs,
			Function: algebra.Function{Name: "abs", Strict: true, Eval: evalAbs, Forms: forms(sameCall, absForm, absForm)}},
		&entry{minArgs: 1, maxArgs: 1, bind: bindSign,
			Function: algebra.Function{Name: "sign", Strict: true, Eval: evalSign, Forms: forms(sameCall, signForm, signForm)}},
	)
}

func bindAbs(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	e, err := plainNumber(env, args[0])
	if err != nil {
		return nil, err
	}
	t := withPlacesOf(sameSize(e.Type(), isUnsigned(e.Type())), 0, args...)
	return self.call(nullLike(t, e), e), nil
}

func evalAbs(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if isFloat(call.T) {
		return schema.FloatValue(math.Abs(args[0].Float())), nil
	}
	digits := fractionOf(args[0]).digits
	return exactValue(digits.Abs(digits), call.T)
}

func absForm(p algebra.Printer, call *algebra.Call) string {
	switch e := call.Args[0]; {
	case foldsEarly(p, call):
		return ""
	case call.T.Unsigned:
		return unchanged(p, call)
	case call.T.Kind() == schema.KindInt:
		return "abs(" + algebra.Bare(asBigInt(p, e)) + ")"
	}
	return expand(p, "abs({0})", call.Args...)
}

// unchanged prints a call that gives its first argument's value, though perhaps in another integer type.
func unchanged(p algebra.Printer, call *algebra.Call) string {
	if e := call.Args[0]; e.Type().Kind() != call.T.Kind() {
		return castSQL(p.Value(e), p.TypeName(call.T))
	}
	return p.Value(call.Args[0])
}

func bindSign(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	e, err := plainNumber(env, args[0])
	if err != nil {
		return nil, err
	}
	return self.call(nullLike(countType(1), e), e), nil
}

func evalSign(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	f := floatOf(args[0])
	return schema.IntValue(schema.BoolValue(f > 0).Int() - schema.BoolValue(f < 0).Int()), nil
}

var signForm = template("CAST(sign({0}) AS INTEGER)")

// toWhole is FLOOR or CEIL, which make a BIGINT of a decimal that is narrow enough.
func toWhole(name string, mode rounding, float func(float64) float64) *entry {
	native := func(p algebra.Printer, call *algebra.Call) string {
		from := call.Args[0].Type()
		switch {
		case from.Scale == 0 && !isFloat(from):
			return unchanged(p, call)
		case isInteger(call.T):
			return castSQL(sameCall(p, call), "BIGINT")
		}
		return sameCall(p, call)
	}
	return &entry{
		minArgs: 1, maxArgs: 1,
		bind: func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
			e, err := plainNumber(env, args[0])
			if err != nil {
				return nil, err
			}
			from := e.Type()
			t := sameSize(from, isUnsigned(from))
			if digits := wholeDigits(from) + min(from.Scale, 1); from.Kind() == schema.KindDecimal {
				if t = schema.DecimalType(digits, 0); digits <= safeDigits && !hasWideInteger(e) {
					t = countType(digits)
				}
			}
			return self.call(nullLike(t, e), e), nil
		},
		Function: algebra.Function{
			Name: name, Strict: true, Forms: forms(sameCall, orBucket(native), orBucket(narrowFirst(native, roomToRound))),
			Eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
				if isFloat(call.T) {
					return schema.FloatValue(float(args[0].Float())), nil
				}
				return exactValue(fractionOf(args[0]).at(0, mode), call.T)
			},
		},
	}
}

// hasWideInteger reports whether a number takes its digits from a function to which MySQL allows all of a BIGINT's.
func hasWideInteger(e algebra.Expr) bool {
	call, ok := e.(*algebra.Call)
	if !ok {
		return false
	}
	switch call.Fn.Name {
	case "sign", "floor", "ceil", "round", "truncate", "to integer":
		return isInteger(call.T) || hasWideInteger(call.Args[0])
	case "/", "div", "negate", "abs":
		return hasWideInteger(call.Args[0])
	case "+", "-", "*", "%", "case", "coalesce", "greatest", "least":
		return slices.ContainsFunc(call.Args, hasWideInteger)
	case "to decimal":
		// An arm is converted to the type of its choice, which has room for it.
		return wholeDigits(call.T) >= wholeDigits(call.Args[0].Type()) && hasWideInteger(call.Args[0])
	}
	return false
}

func orBucket(form algebra.Form) algebra.Form {
	return func(p algebra.Printer, call *algebra.Call) string {
		if sql := bucketForm(p, call); sql != "" {
			return sql
		}
		return form(p, call)
	}
}

// bucketForm computes FLOOR(integer / constant), which is how tools make buckets, in integers.
func bucketForm(p algebra.Printer, floor *algebra.Call) string {
	quotient := algebra.CallOf(floor.Args[0], "/")
	if floor.Fn.Name != "floor" || quotient == nil || quotient.Args[0].Type().Kind() != schema.KindInt {
		return ""
	}
	n, divide := quotient.Args[0], byEngine(p, " / ", " // ")
	width, constant := constantValue(quotient.Args[1])
	if !constant || width.Kind() != schema.KindInt || width.Int() < 1 {
		return ""
	}
	// The quotient is rounded to four places first, so the last 20,000th of a bucket falls into the next.
	early, sql := width.Int()/20_000, ""
	switch {
	case algebra.CallOf(n, "unix_timestamp") != nil:
		sql = plusSQL(asBigInt(p, n), early) + divide + p.Value(quotient.Args[1])
	case early == 0:
		sql = expand(p, "{0}"+divide+"{1} - CAST({0} % {1} < 0 AS INTEGER)", quotient.Args...)
	}
	if sql == "" {
		return ""
	}
	return castSQL(sql, p.TypeName(floor.T))
}

// toPlaces is ROUND or TRUNCATE. A decimal loses digits from its type only where the places are constant, and never gains any.
func toPlaces(name string, mode rounding, minArgs int) *entry {
	native := func(p algebra.Printer, call *algebra.Call) string { return placesForm(p, call, mode) }
	return &entry{
		minArgs: minArgs, maxArgs: 2,
		bind: func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
			if len(args) == 1 {
				args = []algebra.Expr{args[0], algebra.IntConst(0)}
			}
			args, err := convertInTurn(env, args, plainNumber, asInt)
			if err != nil {
				return nil, err
			}
			return self.call(nullLike(roundedType(args[0].Type(), args[1], mode), args...), args...), nil
		},
		Function: algebra.Function{
			Name: name, Strict: true, Forms: forms(placesOnMySQL, native, narrowFirst(native, roomToRound)),
			Eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
				if isFloat(call.T) {
					return finite(roundFloat(args[0].Float(), args[1].Int(), mode), name)
				}
				places := int(max(-schema.MaxPrecision, min(args[1].Int(), int64(call.T.Scale))))
				return exactValue(fraction{fractionOf(args[0]).at(places, mode), places}.at(call.T.Scale, mode), call.T)
			},
		},
	}
}

func roundedType(from schema.Type, places algebra.Expr, mode rounding) schema.Type {
	if isFloat(from) {
		return doubleType
	}
	scale, carry := from.Scale, 1
	if c, ok := places.(*algebra.Const); ok {
		scale = int(max(0, min(c.Value.Int(), int64(scale))))
		if c.Value.Int() >= int64(from.Scale) {
			carry = 0
		}
	}
	if mode == towardZero {
		carry = 0
	}
	if isInteger(from) {
		return integerType(from.Digits()+carry, isUnsigned(from))
	}
	return schema.DecimalType(max(wholeDigits(from)+carry+scale, 1), scale)
}

// floatPowerOfTen is the nearest double, which math.Pow10 is not always.
func floatPowerOfTen(n int64) float64 {
	f, _ := strconv.ParseFloat("1e"+strconv.FormatInt(n, 10), 64)
	return f
}

// roundFloat scales, rounds half to even, and scales back.
func roundFloat(f float64, places int64, mode rounding) float64 {
	whole := math.RoundToEven
	if mode == towardZero {
		whole = math.Trunc
	}
	const beyondAnyDouble = 309
	if places <= -beyondAnyDouble {
		return 0
	}
	unit := floatPowerOfTen(max(places, -places))
	switch {
	case places < 0:
		return whole(f/unit) * unit
	case places >= beyondAnyDouble || math.IsInf(f*unit, 0):
		return f
	}
	return whole(f*unit) / unit
}

func placesOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if call.T.Unsigned {
		return call.Fn.Name + "(" + mysqlOperand(p, call.Args[0]) + ", " + p.Value(call.Args[1]) + ")"
	}
	return sameCall(p, call)
}

func placesForm(p algebra.Printer, call *algebra.Call, mode rounding) string {
	e, from := call.Args[0], call.Args[0].Type()
	v, constant := constantValue(call.Args[1])
	places, name := v.Int(), "round"
	if mode == towardZero {
		name = "trunc"
	}
	switch {
	case !constant || foldsEarly(p, call) || places < -safeDigits:
		return ""
	case isFloat(from):
		return floatPlacesForm(p, e, places, mode)
	case places >= int64(from.Scale):
		return unchanged(p, call)
	case p.Engine() == schema.Postgres && isInteger(from):
		return narrowed(p, fmt.Sprintf("%s(%s, %d)", name, castSQL(p.Value(e), "NUMERIC"), places), call.T)
	case p.Engine() == schema.Postgres:
		return fmt.Sprintf("%s(%s, %d)", name, algebra.Bare(p.Value(e)), places)
	case places >= 0 && mode == halfAwayFromZero:
		return castSQL(p.Value(e), p.TypeName(call.T))
	case from.Digits() >= schema.MaxDigits && mode == halfAwayFromZero:
		return ""
	}
	// DuckDB keeps the digits of the operand's type, so they must have room for a carry and for the place itself.
	operand := duckDecimal(p, e, max(from.Digits()+1, from.Scale-int(places)+1))
	return castSQL(fmt.Sprintf("%s(%s, %d)", name, operand, places), p.TypeName(call.T))
}

func floatPlacesForm(p algebra.Printer, e algebra.Expr, places int64, mode rounding) string {
	if places < 0 || places > schema.MaxScale {
		return ""
	}
	unit, scaled := floatPowerOfTen(places), "{0}"
	if places > 0 {
		scaled = "{0} * {1}"
	}
	sql := "round(" + scaled + ")"
	if mode == towardZero {
		sql = "trunc(" + scaled + ")"
	} else if p.Engine() == schema.DuckDB {
		// DuckDB rounds a half away from zero.
		sql = caseSQL("abs("+scaled+" - trunc("+scaled+")) = 0.5", "2 * round("+scaled+" / 2)", sql)
	}
	if places > 0 {
		sql = "(" + sql + " / {1})"
	}
	largest := math.MaxFloat64 / unit
	if math.IsInf(largest*unit, 0) {
		largest = math.Nextafter(largest, 0)
	}
	if _, most := magnitudes(e); most > largest {
		sql = caseSQL("abs({0}) > {2}", "{0}", sql)
	}
	return expand(p, sql, e, doubleConst(unit), doubleConst(largest))
}

func doubleConst(f float64) algebra.Expr { return algebra.NewConst(schema.FloatValue(f), doubleType) }
