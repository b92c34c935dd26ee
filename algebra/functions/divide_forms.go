package functions

import (
	"fmt"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// tenTo spells a power of ten as an exact literal.
func tenTo(exponent int) string {
	if exponent < 0 {
		return "0." + strings.Repeat("0", -exponent-1) + "1"
	}
	return "1" + strings.Repeat("0", exponent)
}

// divideOnMySQL casts a quotient, because servers before 9.6 carry more digits into what uses it.
func divideOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if isFloat(call.T) {
		return operatorOnMySQL(p, call)
	}
	return castSQL(operatorOnMySQL(p, call), decimalName(call.T.Length, call.T.Scale))
}

func divideForm(p algebra.Printer, call *algebra.Call) string {
	switch {
	case foldsEarly(p, call):
		return ""
	case isFloat(call.T):
		return floatForm(p, call)
	}
	return quotientForm(p, call, divisionRounding(call))
}

// quotientForm divides exactly. To round, it truncates one digit further and rounds that.
func quotientForm(p algebra.Printer, call *algebra.Call, mode rounding) string {
	a, b, scale := call.Args[0], call.Args[1], call.T.Scale
	if mode == halfAwayFromZero {
		scale++
	}
	switch p.Engine() {
	case schema.Postgres:
		sql := fmt.Sprintf("div(%s * %s.0, %s) * %s", p.Value(a), tenTo(scale), nonZero(p, b, p.Value(b)), tenTo(-scale))
		return fmt.Sprintf("round(%s, %d)", sql, call.T.Scale)
	case schema.DuckDB:
		return quotientOnDuckDB(p, call, scale)
	}
	name := decimalName(call.T.Length, call.T.Scale)
	if call.T.Scale == a.Type().Scale+extraQuotientDigits && mode == divisionRounding(call) {
		return expand(p, "CAST({0} / {1} AS "+name+")", a, b)
	}
	if scale+b.Type().Scale > schema.MaxScale {
		return ""
	}
	// Less its remainder, the dividend divides evenly, so the server's own rounding has no part.
	return expand(p, "CAST(({0} - {0} % ({1} * "+tenTo(-scale)+")) / {1} AS "+name+")", a, b)
}

// quotientOnDuckDB truncates a quotient to a scale, and casts that to the call's type.
func quotientOnDuckDB(p algebra.Printer, call *algebra.Call, scale int) string {
	shift := scale + call.Args[1].Type().Scale - call.Args[0].Type().Scale
	shifts := [2]int{max(shift, 0), max(-shift, 0)}
	room := make([]int, len(shifts))
	for i, e := range call.Args {
		room[i] = safeDigits - max(shifts[i], e.Type().Scale)
	}
	if call.Args[1].Type().Kind() == schema.KindInt && shifts[1] == 0 {
		room[1] = signedType.Digits()
	}
	return narrowFirst(
		func(p algebra.Printer, call *algebra.Call) string {
			return integerQuotient(p, call, scale, shifts, room)
		},
		func(*algebra.Call) []int { return room })(p, call)
}

// integerQuotient divides the operands' digits as integers: of 64 bits where they are within their room, and else of 128.
// Where the types allow more digits than even those hold, only the rows that really have them go to Go.
func integerQuotient(p algebra.Printer, call *algebra.Call, scale int, shifts [2]int, room []int) string {
	a, b := call.Args[0], call.Args[1]
	if !repeatable(b) {
		return ""
	}
	var operands [2]string
	var guards []string
	integer := "BIGINT"
	for i, e := range call.Args {
		if e.Type().Digits() > room[i] {
			integer = "HUGEINT"
		}
	}
	for i, e := range call.Args {
		t := e.Type()
		if room := schema.MaxDigits - t.Scale - max(t.Scale, shifts[i]); wholeDigits(t) > room && room < schema.MaxDigits {
			if room < 1 || !repeatable(a) || !repeatable(b) {
				return ""
			}
			guards = append(guards, "abs("+algebra.Bare(p.Value(e))+") >= "+castSQL("'"+tenTo(room)+"'", p.TypeName(schema.DecimalType(room+1, 0))))
		}
		operands[i] = castSQL(unscaledOnDuckDB(p, e), integer)
		if shifts[i] > 0 {
			operands[i] = "(" + operands[i] + " * " + tenTo(shifts[i]) + ")"
		}
	}
	divisor := nonZero(p, b, operands[1])
	if divisor == "" {
		return ""
	}
	digits := decimalName(schema.MaxDigits, 0)
	if integer == "BIGINT" && scale < safeDigits {
		digits = decimalName(safeDigits, 0)
	}
	sql := castSQL(operands[0]+" // "+divisor, digits)
	if scale > 0 {
		sql += " * " + tenTo(-scale)
	}
	if sql = castSQL(sql, p.TypeName(call.T)); len(guards) == 0 {
		return sql
	}
	return "(CASE WHEN " + strings.Join(guards, " OR ") + " THEN " + p.Fallback(call) + " ELSE " + sql + " END)"
}

// unscaledOnDuckDB moves the point of an exact number behind its last digit.
func unscaledOnDuckDB(p algebra.Printer, e algebra.Expr) string {
	t := e.Type()
	if t.Scale == 0 {
		return p.Value(e)
	}
	factor := tenTo(t.Scale)
	if t.Length+t.Scale > safeDigits {
		factor = castSQL(factor, p.TypeName(schema.DecimalType(t.Length+t.Scale, 0)))
	}
	return "(" + p.Value(e) + " * " + factor + ")"
}

func divForm(p algebra.Printer, call *algebra.Call) string {
	a, b := call.Args[0], call.Args[1]
	divisor, symbol := nonZero(p, b, p.Value(b)), " / "
	if p.Engine() == schema.DuckDB {
		symbol = " // "
	}
	switch {
	case !allOf(call.Args, isExact) || divisor == "" || foldsEarly(p, call):
		return ""
	case call.T.Kind() == schema.KindInt && allOf(call.Args, isInteger):
		quotient := "(" + asBigInt(p, a) + symbol + divisor + ")"
		if v, constant := constantValue(b); a.Type().Digits() > safeDigits && (!constant || v.Int() == 1) {
			// The least BIGINT must fail, as it does when it is negated.
			return "(-(-" + quotient + "))"
		}
		return quotient
	case p.Engine() == schema.Postgres:
		return narrowed(p, "div("+p.Value(a)+", "+divisor+")", call.T)
	case allOf(call.Args, isInteger):
		return narrowed(p, castSQL(p.Value(a), "HUGEINT")+symbol+divisor, call.T)
	}
	return quotientOnDuckDB(p, call, 0)
}

func moduloForm(p algebra.Printer, call *algebra.Call) string {
	a, b := call.Args[0], call.Args[1]
	x, y, name := p.Value(a), p.Value(b), ""
	switch kind := call.T.Kind(); {
	case kind == schema.KindFloat && p.Engine() == schema.Postgres:
		return ""
	case kind == schema.KindFloat:
	case p.Engine() == schema.Postgres:
		if kind != schema.KindDecimal && (kind == schema.KindUint || b.Type().Kind() == schema.KindUint) {
			name = p.TypeName(call.T)
		}
	case kind == schema.KindDecimal && call.T.Length > schema.MaxDigits:
		return ""
	case kind == schema.KindDecimal:
		x, y = castSQL(x, p.TypeName(call.T)), castSQL(y, p.TypeName(call.T))
	case kind == schema.KindInt && b.Type().Kind() == schema.KindInt && (a.Type().Digits() <= safeDigits || nonNegative(b)):
		x = asBigInt(p, a)
	default:
		// In 64 bits, the least BIGINT overflows when it is divided by -1.
		x, name = castSQL(x, "HUGEINT"), p.TypeName(call.T)
	}
	if y = nonZero(p, b, y); y == "" {
		return ""
	}
	if name != "" {
		return castSQL(x+" % "+y, name)
	}
	return "(" + x + " % " + y + ")"
}
