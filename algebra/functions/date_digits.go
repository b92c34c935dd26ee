package functions

import (
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// dateText marks a function that gives a date or a time as text, such as GREATEST(day, '2024-03-01').
// Where a number is wanted MySQL reads all of its digits, as of a date, and not just the year.
type dateText int

const (
	digitsInFractions dateText = iota + 1
	digitsInAllNumbers
)

func init() {
	define(&entry{internal: true, Function: algebra.Function{Name: "date digits", Strict: true, Eval: dateDigits}})
}

var dateMarks = strings.NewReplacer("-", "", ":", "", " ", "")

// dateDigits keeps the sign of a negative time.
func dateDigits(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	digits := dateMarks.Replace(args[0].Text())
	if strings.HasPrefix(args[0].Text(), "-") {
		digits = "-" + digits
	}
	return schema.TextValue(digits), nil
}

// markDateText notes that a function's result, if it is text, spells a date. It returns the result.
func (env *Env) markDateText(result algebra.Expr, reading dateText) algebra.Expr {
	if env != nil && env.dateTexts != nil && result.Type().Kind() == schema.KindText {
		env.dateTexts[result] = reading
	}
	return result
}

func hasFraction(t schema.Type) bool { return isFloat(t) || t.Kind() == schema.KindDecimal }

func (env *Env) readsAsDigits(e algebra.Expr, to schema.Type) bool {
	if env == nil {
		return false
	}
	reading := env.dateTexts[e]
	return reading == digitsInAllNumbers || reading == digitsInFractions && hasFraction(to)
}

// digitsBehind is the text from which a number of some type is read. It leaves alone what is no dateText.
func (env *Env) digitsBehind(e algebra.Expr, to schema.Type) algebra.Expr {
	if !env.readsAsDigits(e, to) {
		return e
	}
	return table["date digits"].call(e.Type(), e)
}
