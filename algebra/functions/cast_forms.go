package functions

import (
	"fmt"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// exactDoubleDigits is how many decimal digits a DOUBLE holds, whatever they are.
const exactDoubleDigits = 15

func isInteger(t schema.Type) bool { return t.Kind() == schema.KindInt || t.Kind() == schema.KindUint }

func toIntegerOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if call.Args[0].Type().Base == schema.Float && call.Fn.Name == "to integer" {
		// A FLOAT column is read through a cast, which makes it a computed double.
		return ""
	}
	if call.T.Kind() == schema.KindUint {
		return castSQL(p.Value(call.Args[0]), "UNSIGNED")
	}
	return castSQL(p.Value(call.Args[0]), "SIGNED")
}

func toIntegerForm(p algebra.Printer, call *algebra.Call) string {
	e, from, name := call.Args[0], call.Args[0].Type(), p.TypeName(call.T)
	unsigned := call.T.Kind() == schema.KindUint
	switch {
	case from.Kind() == call.T.Kind():
		return p.Value(e)
	case from.Kind() == schema.KindInt && from.Unsigned, isInteger(from) && !unsigned && from.Digits() <= safeDigits:
		return castSQL(p.Value(e), name)
	case from.Kind() == schema.KindInt:
		return expand(p, "CAST(CASE WHEN {0} < 0 THEN {0} + 18446744073709551616 ELSE {0} END AS "+name+")", e)
	case from.Kind() == schema.KindUint:
		return expand(p, "CAST(CASE WHEN {0} > 9223372036854775807 THEN {0} - 18446744073709551616 ELSE {0} END AS BIGINT)", e)
	case unsigned, !from.Kind().Numeric():
		return ""
	case from.Kind() == schema.KindDecimal && wholeDigits(from) <= safeDigits:
		return castSQL(p.Value(e), name)
	case from.Kind() == schema.KindDecimal && p.Engine() == schema.DuckDB && from.Scale > safeDigits:
		return ""
	}
	beyond := "9223372036854775807"
	if from.Base == schema.Float {
		beyond = "-9223372036854775808"
	}
	// Both engines round as MySQL does: a decimal half away from zero, and a double half to even.
	return expand(p, "(CASE WHEN {0} >= 9223372036854775807 THEN "+beyond+
		" WHEN {0} <= -9223372036854775808 THEN -9223372036854775808 ELSE CAST({0} AS BIGINT) END)", e)
}

func toFittingIntegerForm(p algebra.Printer, call *algebra.Call) string {
	if call.T.Unsigned {
		return ""
	}
	return castSQL(p.Value(call.Args[0]), "BIGINT")
}

func decimalName(precision, scale int) string { return fmt.Sprintf("DECIMAL(%d,%d)", precision, scale) }

func toDecimalOnMySQL(p algebra.Printer, call *algebra.Call) string {
	return castSQL(p.Value(call.Args[0]), decimalName(call.T.Length, call.T.Scale))
}

func toDecimalForm(p algebra.Printer, call *algebra.Call) string {
	e, from, to := call.Args[0], call.Args[0].Type(), call.T
	if isFloat(from) {
		return floatToDecimalForm(p, call)
	} else if !from.Kind().Exact() {
		return ""
	}
	name, carry := p.TypeName(to), 0
	if from.Scale > to.Scale {
		carry = 1
		if p.Engine() == schema.Postgres {
			name = decimalName(to.Length, to.Scale)
		}
	}
	if wholeDigits(from)+carry <= wholeDigits(to) || to.Length > schema.MaxDigits {
		return castSQL(p.Value(e), name)
	}
	largest := "0" + strings.Repeat("9", wholeDigits(to)) + "." + strings.Repeat("9", to.Scale)
	largest = strings.TrimSuffix(largest[min(wholeDigits(to), 1):], ".")
	if p.Engine() == schema.DuckDB {
		return expand(p, "COALESCE(TRY_CAST({0} AS "+name+"), CAST(CASE WHEN {0} > 0 THEN '"+largest+"' WHEN {0} < 0 THEN '-"+largest+"' END AS "+name+"))", e)
	}
	return expand(p, "(CASE WHEN {0} > "+largest+" THEN "+largest+" WHEN {0} < -"+largest+" THEN -"+largest+" ELSE CAST({0} AS "+name+") END)", e)
}

// floatToDecimalForm goes by a double's shortest digits, as MySQL does. PostgreSQL's own cast keeps
// only 15.
func floatToDecimalForm(p algebra.Printer, call *algebra.Call) string {
	e := call.Args[0]
	if p.Engine() != schema.Postgres || !repeatable(e) || wholeDigits(call.T) >= schema.MaxPrecision-schema.MaxScale || call.T.Length > schema.MaxDigits || call.T.Scale == schema.MaxScale {
		return ""
	}
	digits := printedAs(castSQL(castSQL(p.Value(e), "TEXT"), "NUMERIC"), schema.DecimalType(schema.MaxPrecision, schema.MaxScale))
	return toDecimalForm(p, &algebra.Call{Fn: call.Fn, Args: []algebra.Expr{digits}, T: call.T})
}

func roomInDouble(call *algebra.Call) []int {
	if call.Args[0].Type().Kind() != schema.KindDecimal {
		return nil
	}
	return []int{exactDoubleDigits}
}

func toDoubleForm(p algebra.Printer, call *algebra.Call) string {
	e, from := call.Args[0], call.Args[0].Type()
	switch {
	case from.Kind() == schema.KindFloat:
		return p.Value(e)
	case !from.Kind().Exact():
		return ""
	case p.Engine() == schema.DuckDB && from.Kind() == schema.KindDecimal && from.Length > exactDoubleDigits:
		// DuckDB's own cast of a wide decimal rounds twice.
		return castSQL(castSQL(p.Value(e), "VARCHAR"), "DOUBLE")
	}
	return castSQL(p.Value(e), p.TypeName(call.T))
}

// printsAsOnMySQL reports whether the working form of a value gives its text on MySQL.
func printsAsOnMySQL(t schema.Type) bool {
	return t.Base != schema.Float && t.Base != schema.Bit && t.Base != schema.Year
}

func toTextOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if !printsAsOnMySQL(call.Args[0].Type()) {
		return ""
	}
	return collatedSQL(p, p.Value(call.Args[0]), call.T.Collation)
}

func toTextForm(p algebra.Printer, call *algebra.Call) string {
	e, from := call.Args[0], call.Args[0].Type()
	switch {
	case !from.Kind().Exact() || from.Base == schema.Bit:
		return ""
	case from.Base == schema.Year:
		return "lpad(" + castSQL(p.Value(e), p.TypeName(call.T)) + ", 4, '0')"
	case from.Kind() == schema.KindDecimal && p.Engine() == schema.Postgres:
		return fmt.Sprintf("CAST(round(%s, %d) AS TEXT)", algebra.Bare(p.Value(e)), from.Scale)
	case from.Scale >= schema.MaxDigits:
		return ""
	case from.Scale > 0:
		// DuckDB prints no zero before the point unless the type has room for one.
		return castSQL(castSQL(p.Value(e), p.TypeName(schema.DecimalType(from.Length+1, from.Scale))), "VARCHAR")
	}
	return castSQL(p.Value(e), p.TypeName(call.T))
}

func toBytesOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if !printsAsOnMySQL(call.Args[0].Type()) {
		return ""
	}
	return castSQL(p.Value(call.Args[0]), "BINARY")
}

func toBytesForm(p algebra.Printer, call *algebra.Call) string {
	text, from := call.Args[0], call.Args[0].Type()
	if from.Kind().Exact() {
		t := schema.TextType(printedLength(from), schema.DefaultCollation)
		digits := toTextForm(p, &algebra.Call{Args: call.Args, T: t})
		if digits == "" {
			return ""
		}
		text = printedAs(digits, t)
	} else if from.Kind() != schema.KindText || !from.Collation.StoresUTF8() {
		return ""
	}
	return expand(p, byEngine(p, "convert_to({0}, 'UTF8')", "encode({0})"), text)
}

func resizeOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if call.T.Kind() == schema.KindBytes {
		return castSQL(p.Value(call.Args[0]), fmt.Sprintf("BINARY(%d)", call.T.Length))
	}
	return resizeForm(p, call)
}

func resizeForm(p algebra.Printer, call *algebra.Call) string {
	if call.T.Kind() == schema.KindBytes {
		return ""
	}
	return fmt.Sprintf("LEFT(%s, %d)", algebra.Bare(p.Value(call.Args[0])), min(call.T.Length, 1<<31-1))
}
