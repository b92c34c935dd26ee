package functions

import (
	"fmt"
	"math"
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// mysqlOperand prints a number with the sign that its type has here. MySQL takes the type of
// a result from its operands, and a folded constant or an exchanged column may have lost it.
func mysqlOperand(p algebra.Printer, e algebra.Expr) string {
	if t := e.Type(); t.Kind() == schema.KindInt && isUnsigned(t) {
		return castSQL(p.Value(e), "UNSIGNED")
	}
	return p.Value(e)
}

func operatorOnMySQL(p algebra.Printer, call *algebra.Call) string {
	show := p.Value
	if call.T.Unsigned {
		show = func(e algebra.Expr) string { return mysqlOperand(p, e) }
	}
	sql := "(" + show(call.Args[0]) + " " + call.Fn.Name + " " + show(call.Args[1]) + ")"
	if productIsRounded(call) {
		return castSQL(sql, decimalName(schema.MaxPrecision, call.T.Scale))
	}
	return sql
}

func productIsRounded(call *algebra.Call) bool {
	return call.Fn.Name == "*" && call.Args[0].Type().Scale+call.Args[1].Type().Scale > schema.MaxScale
}

// foldsEarly reports whether PostgreSQL would raise a call's error while planning, even in an arm that no row takes.
func foldsEarly(p algebra.Printer, call *algebra.Call) bool {
	return p.Engine() == schema.Postgres && !slices.ContainsFunc(call.Args, func(e algebra.Expr) bool { return !isConst(e) })
}

func operatorForm(p algebra.Printer, call *algebra.Call) string {
	a, b, symbol := call.Args[0], call.Args[1], " "+call.Fn.Name+" "
	switch {
	case foldsEarly(p, call):
		return ""
	case isFloat(call.T):
		return floatForm(p, call)
	case call.T.Kind() == schema.KindInt:
		if isComputedBigInt(b) {
			return "(" + p.Value(a) + symbol + p.Value(b) + ")"
		}
		return "(" + asBigInt(p, a) + symbol + p.Value(b) + ")"
	case call.T.Kind() == schema.KindUint:
		return unsignedForm(p, call)
	case p.Engine() == schema.Postgres && productIsRounded(call):
		return fmt.Sprintf("round(%s * %s, %d)", p.Value(a), p.Value(b), call.T.Scale)
	case productIsRounded(call):
		return ""
	case p.Engine() == schema.Postgres:
		return "(" + p.Value(a) + symbol + p.Value(b) + ")"
	}
	x, y := duckDecimal(p, a, 0), duckDecimal(p, b, 0)
	// DuckDB computes in 64 bits unless an operand is wider, and fails if the result is.
	if call.T.Length > safeDigits && !isComputedWide(a) && !isComputedWide(b) {
		if isConst(b) {
			y = duckDecimal(p, b, safeDigits+1)
		} else {
			x = duckDecimal(p, a, safeDigits+1)
		}
	}
	return "(" + x + symbol + y + ")"
}

func isOperator(e algebra.Expr) bool {
	call, ok := e.(*algebra.Call)
	return ok && (call.Fn.Name == "+" || call.Fn.Name == "-" || call.Fn.Name == "*")
}

func isComputedBigInt(e algebra.Expr) bool { return isOperator(e) && e.Type().Kind() == schema.KindInt }

func isComputedWide(e algebra.Expr) bool {
	return isOperator(e) && e.Type().Kind() == schema.KindDecimal && e.Type().Length > safeDigits
}

// asBigInt prints an Int, which may be of any width on the shard, in 64 bits.
func asBigInt(p algebra.Printer, e algebra.Expr) string {
	if isComputedBigInt(e) {
		return p.Value(e)
	}
	return castSQL(p.Value(e), "BIGINT")
}

// duckDecimal prints an exact number as a DECIMAL of at least so many digits.
func duckDecimal(p algebra.Printer, e algebra.Expr, digits int) string {
	t := e.Type()
	if t.Kind() == schema.KindDecimal && digits == 0 {
		return p.Value(e)
	}
	return castSQL(p.Value(e), p.TypeName(schema.DecimalType(max(t.Digits(), digits), t.Scale)))
}

// wideInteger names a type that holds signed and unsigned BIGINTs alike.
func wideInteger(p algebra.Printer) string {
	if p.Engine() == schema.Postgres {
		return "NUMERIC"
	}
	return "HUGEINT"
}

func nonNegative(e algebra.Expr) bool {
	c, ok := e.(*algebra.Const)
	return isUnsigned(e.Type()) || e.Type().Base == schema.Bool || ok && c.T.Kind().Exact() && c.Value.Unscaled().Sign() >= 0
}

func unsignedForm(p algebra.Printer, call *algebra.Call) string {
	a, b := call.Args[0], call.Args[1]
	sql := "(" + castSQL(p.Value(a), wideInteger(p)) + " " + call.Fn.Name + " " + p.Value(b) + ")"
	if p.Engine() == schema.Postgres && call.Fn.Name != "-" && call.T.Digits() < unsignedType.Digits() && nonNegative(a) && nonNegative(b) {
		return sql
	}
	return narrowed(p, sql, call.T)
}

// narrowed converts a wide integer to a BIGINT type, and fails where it is out of range.
func narrowed(p algebra.Printer, sql string, t schema.Type) string {
	if t.Kind() == schema.KindUint && p.Engine() == schema.Postgres {
		return "(CAST(" + sql + " - 9223372036854775808 AS BIGINT) + 9223372036854775808)"
	}
	return castSQL(sql, p.TypeName(t))
}

func negateOnMySQL(p algebra.Printer, call *algebra.Call) string {
	return "(-" + p.Value(call.Args[0]) + ")"
}

func negateForm(p algebra.Printer, call *algebra.Call) string {
	switch e := call.Args[0]; {
	case foldsEarly(p, call):
		return ""
	case e.Type().Kind() == schema.KindInt:
		return "(-" + asBigInt(p, e) + ")"
	case e.Type().Kind() == schema.KindUint:
		return castSQL("-"+castSQL(p.Value(e), wideInteger(p)), "BIGINT")
	}
	return negateOnMySQL(p, call)
}

// magnitudes bounds the absolute values of a float, zero aside.
func magnitudes(e algebra.Expr) (least, most float64) {
	least, most = math.SmallestNonzeroFloat64, math.MaxFloat64
	switch e := e.(type) {
	case *algebra.Const:
		if f := math.Abs(e.Value.Float()); f != 0 {
			return f, f
		}
		return 1, 1
	case *algebra.Column:
		if e.T.Base == schema.Float {
			return math.SmallestNonzeroFloat32, math.MaxFloat32
		}
	case *algebra.Call:
		if isFloatArithmetic(e) {
			low, high := resultMagnitudes(e)
			return max(low, least), min(high, most)
		}
		if e.Fn.Name == "to double" && isExact(e.Args[0].Type()) {
			return math.Pow10(-e.Args[0].Type().Scale), math.Pow10(wholeDigits(e.Args[0].Type()))
		}
	}
	return least, most
}

func isFloatArithmetic(e algebra.Expr) bool {
	return isFloat(e.Type()) && (isOperator(e) || algebra.CallOf(e, "/") != nil)
}

// resultMagnitudes bounds the result of float arithmetic: 0 means it may underflow, and infinity that it may overflow.
func resultMagnitudes(call *algebra.Call) (least, most float64) {
	leastA, mostA := magnitudes(call.Args[0])
	leastB, mostB := magnitudes(call.Args[1])
	switch call.Fn.Name {
	case "*":
		return leastA * leastB, mostA * mostB
	case "/":
		return leastA / mostB, mostA / leastB
	}
	const cancellation = 0x1p-53
	return max(min(leastA, leastB)*cancellation, math.SmallestNonzeroFloat64), mostA + mostB
}

// floatForm prints + - * / on doubles. MySQL fails on overflow and not on underflow; PostgreSQL fails on both, DuckDB on neither.
func floatForm(p algebra.Printer, call *algebra.Call) string {
	least, most := resultMagnitudes(call)
	if p.Engine() == schema.DuckDB {
		if !math.IsInf(most, 0) {
			return floatArithmetic(p, call, p.Value)
		}
		if algebra.Volatile(call) {
			return ""
		}
		return finiteOnDuckDB(p, call)
	}
	if least > 0 {
		return floatArithmetic(p, call, p.Value)
	}
	// The result vanishes at 2^-1075. The tests scale the operands so that they cannot fail themselves.
	const scaled = "LEAST(abs({0}), 1) * 4.4989137945431964e161"
	if call.Fn.Name == "*" {
		return expand(p, "(CASE WHEN "+scaled+" <= 1.1113793747425387e-162 / GREATEST(LEAST(abs({1}), 1), 5e-324) THEN {0} * 0 * {1} ELSE {0} * {1} END)", call.Args...)
	}
	return expand(p, "(CASE WHEN "+scaled+" <= GREATEST(abs({1}), 1) * 1.1113793747425387e-162 THEN {0} * 0 ELSE {0} END / NULLIF({1}, 0))", call.Args...)
}

func floatArithmetic(p algebra.Printer, call *algebra.Call, show func(algebra.Expr) string) string {
	if call.Fn.Name != "/" {
		return "(" + show(call.Args[0]) + " " + call.Fn.Name + " " + show(call.Args[1]) + ")"
	}
	divisor := nonZero(p, call.Args[1], p.Value(call.Args[1]))
	if divisor == "" {
		return ""
	}
	return "(" + show(call.Args[0]) + " / " + divisor + ")"
}

// finiteOnDuckDB tests a whole tree of arithmetic once, as an overflow anywhere in it reaches the top.
func finiteOnDuckDB(p algebra.Printer, call *algebra.Call) string {
	simple := true
	var unchecked func(e algebra.Expr) string
	unchecked = func(e algebra.Expr) string {
		if !isFloatArithmetic(e) {
			simple = simple && repeatable(e)
			return p.Value(e)
		}
		call := e.(*algebra.Call)
		if simple = simple && (call.Fn.Name != "/" || repeatable(call.Args[1])); !simple {
			return ""
		}
		return floatArithmetic(p, call, unchecked)
	}
	if sql := unchecked(call); simple {
		return failUnlessFinite(sql)
	}
	return ""
}

func failUnlessFinite(sql string) string {
	return "(CASE WHEN NOT isfinite(" + algebra.Bare(sql) + ") THEN error('DOUBLE value is out of range') ELSE " + algebra.Bare(sql) + " END)"
}

// nonZero makes a printed divisor NULL where it is zero. It returns "" where DuckDB, whose NULLIF repeats its argument, must not.
func nonZero(p algebra.Printer, divisor algebra.Expr, sql string) string {
	if c, ok := divisor.(*algebra.Const); ok && !c.Value.IsNull() && floatOf(c.Value) != 0 {
		return sql
	}
	if p.Engine() == schema.DuckDB && !repeatable(divisor) {
		return ""
	}
	return "NULLIF(" + algebra.Bare(sql) + ", 0)"
}
