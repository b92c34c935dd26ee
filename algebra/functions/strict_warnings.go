package functions

import (
	"math"
	"strconv"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// These are the warnings that MySQL's functions raise, with its numbers and words.
func init() {
	defineChecked(warning{raised: divisionWarning, ruledOut: dividesSafely, ofDivision: true},
		"/", "%", "div", "rounded quotient", "cut quotient")
	defineChecked(warning{raised: logarithmWarning}, "ln", "log", "log2", "log10")
	defineChecked(warning{raised: doubleWarning, ruledOut: takesNoString}, "to double", "to float")
	defineChecked(warning{raised: integerWarning, ruledOut: takesNoString}, "to integer", "column integer")
	defineChecked(warning{raised: decimalWarning, ruledOut: fitsDecimal}, "to decimal")
	defineChecked(warning{raised: jsonNumberWarning}, "json number", "json integer")
	defineChecked(warning{raised: resizeWarning, ruledOut: fitsLength}, "resize")
	defineChecked(warning{raised: dateWarning, ruledOut: takesTemporal}, "to date", "to datetime", "to whole date", "lenient date")
	defineChecked(warning{raised: timeWarning, ruledOut: takesTemporal}, "to time")
	defineChecked(warning{raised: dateAddWarning, ruledOut: staysInCalendar}, "date_add", "date_sub")
	defineChecked(warning{raised: strToDateWarning}, "str_to_date", "lenient str_to_date")
	defineChecked(warning{raised: secondsWarning, ruledOut: fitsTime}, "sec_to_time")
	defineChecked(warning{raised: unreadStringWarning}, "unhex", "inet_aton", "inet6_aton")
}

// offendingValue prints the value that a warning is about.
func offendingValue(call *algebra.Call, args []schema.Value) string {
	return schema.Format(args[0], call.Args[0].Type())
}

func errTruncated(kind, value string) error {
	return schema.ErrBadValue.Errorf("Truncated incorrect %s value: '%.128s'", kind, value)
}

func takesNoString(_ schema.Type, args []algebra.Expr) bool { return !anyOf(args, isString) }

func takesTemporal(_ schema.Type, args []algebra.Expr) bool { return args[0].Type().Kind().Temporal() }

func divisionWarning(call *algebra.Call, args []schema.Value, result schema.Value) error {
	// Only DIV takes strings as they are.
	for i, arg := range call.Args {
		if !isString(arg.Type()) {
			continue
		}
		if err := decimalTextWarning(args[i].Text()); err != nil {
			return err
		}
	}
	if result.IsNull() {
		return schema.ErrDivisionByZero.Errorf("Division by 0")
	}
	return nil
}

func dividesSafely(t schema.Type, args []algebra.Expr) bool {
	return takesNoString(t, args) && neverZero(args[1])
}

// neverZero knows constants, and NULLIF(x, 0) as it is bound.
func neverZero(e algebra.Expr) bool {
	if c, ok := e.(*algebra.Const); ok {
		return c.Value.IsNull() || floatOf(c.Value) != 0
	}
	if widened := algebra.CallOf(e, "to double"); widened != nil {
		return takesNoString(widened.T, widened.Args) && neverZero(widened.Args[0])
	}
	choice := algebra.CallOf(e, "case")
	if choice == nil || len(choice.Args) != 3 || !neverZero(choice.Args[1]) {
		return false
	}
	test := algebra.CallOf(choice.Args[0], "=")
	if test == nil || !algebra.Equal(test.Args[0], choice.Args[2]) {
		return false
	}
	v, constant := constantValue(test.Args[1])
	return constant && v.Kind().Numeric() && floatOf(v) == 0
}

func logarithmWarning(_ *algebra.Call, _ []schema.Value, result schema.Value) error {
	if result.IsNull() {
		return schema.ErrLogarithmArgument.Errorf("Invalid argument for logarithm")
	}
	return nil
}

// readsAsDouble reports whether a string is a number in range and nothing else. A blank one counts as 0.
func readsAsDouble(s string) bool {
	s = strings.Trim(s, whitespace)
	if s == "" {
		return true
	}
	_, err := strconv.ParseFloat(s, 64)
	return err == nil && numericPrefix(s) == s
}

func doubleWarning(_ *algebra.Call, args []schema.Value, _ schema.Value) error {
	if !readsAsDouble(args[0].Text()) {
		return errTruncated("DOUBLE", args[0].Text())
	}
	return nil
}

func integerWarning(_ *algebra.Call, args []schema.Value, _ schema.Value) error {
	s := strings.Trim(args[0].Text(), whitespace)
	_, asSigned := strconv.ParseInt(s, 10, 64)
	_, asUnsigned := strconv.ParseUint(strings.TrimPrefix(s, "+"), 10, 64)
	if asSigned != nil && asUnsigned != nil {
		return errTruncated("INTEGER", args[0].Text())
	}
	return nil
}

func decimalTextWarning(text string) error {
	s := strings.Trim(text, whitespace)
	switch number := numericPrefix(s); {
	case !strings.HasPrefix(s, number):
		return schema.ErrBadText.Errorf("Incorrect DECIMAL value: '%.128s'", text)
	case number != s:
		return errTruncated("DECIMAL", text)
	}
	return nil
}

func decimalWarning(call *algebra.Call, args []schema.Value, _ schema.Value) error {
	if isString(call.Args[0].Type()) {
		if err := decimalTextWarning(args[0].Text()); err != nil {
			return err
		}
	}
	digits := fractionOf(args[0]).at(call.T.Scale, halfAwayFromZero)
	if digits.CmpAbs(power(call.T.Length)) >= 0 {
		return schema.ErrValueOutOfRange.Errorf("Out of range value for DECIMAL(%d,%d): '%.128s'",
			call.T.Length, call.T.Scale, offendingValue(call, args))
	}
	return nil
}

func fitsDecimal(t schema.Type, args []algebra.Expr) bool {
	from := args[0].Type()
	if from.Scale > t.Scale {
		return isExact(from) && wholeDigits(from) < wholeDigits(t) // Rounding may carry.
	}
	return isExact(from) && wholeDigits(from) <= wholeDigits(t)
}

func jsonNumberWarning(call *algebra.Call, args []schema.Value, result schema.Value) error {
	d, err := args[0].Document()
	switch {
	case err != nil, d.Type == schema.JSONNumber, d.Type == schema.JSONBoolean:
		return err
	case d.Type != schema.JSONString:
	case call.Fn.Name == "json integer" && integerWarning(call, []schema.Value{result}, result) == nil:
		return nil
	case call.Fn.Name == "json number" && readsAsDouble(d.Text):
		return nil
	}
	return schema.ErrInvalidJSONForCast.Errorf("Invalid JSON value for CAST to a number: %.128s", offendingValue(call, args))
}

func resizeWarning(call *algebra.Call, args []schema.Value, result schema.Value) error {
	if len(result.Text()) >= len(args[0].Text()) {
		return nil
	}
	kind := "CHAR"
	if call.T.Kind() == schema.KindBytes {
		kind = "BINARY"
	}
	return errTruncated(kind+"("+strconv.Itoa(call.T.Length)+")", args[0].Text())
}

func fitsLength(t schema.Type, args []algebra.Expr) bool {
	return printedLength(args[0].Type()) <= t.Length
}

func dateWarning(call *algebra.Call, args []schema.Value, _ schema.Value) error {
	switch v, info := readDateTime(args[0], time.UTC); {
	case v.IsNull():
		return schema.ErrBadValue.Errorf("Incorrect datetime value: '%.128s'", offendingValue(call, args))
	case info.Leftover:
		return errTruncated("date", offendingValue(call, args))
	}
	return nil
}

func timeWarning(call *algebra.Call, args []schema.Value, _ schema.Value) error {
	v, info := readTime(args[0], zoneArgument(args, 1))
	if v.IsNull() || info.Leftover || info.Clamped {
		return errTruncated("time", offendingValue(call, args))
	}
	return nil
}

func dateAddWarning(call *algebra.Call, args []schema.Value, result schema.Value) error {
	if args[0].IsZeroDate() {
		return schema.ErrBadValue.Errorf("Incorrect datetime value: '%s'", offendingValue(call, args))
	}
	if err := dateWarning(call, args, result); !args[0].Kind().Temporal() && err != nil {
		return err
	}
	if result.IsNull() {
		return schema.ErrDateTimeFunctionOverflow.Errorf("Datetime function: datetime field overflow")
	}
	return nil
}

// staysInCalendar knows that a TIMESTAMP lies more than a thousand years from either end.
func staysInCalendar(_ schema.Type, args []algebra.Expr) bool {
	const years = 1000
	from := args[0].Type()
	count, constant := constantValue(args[1])
	if !constant || from.Base != schema.Timestamp || from.OddDates {
		return false
	}
	unit, size := boundUnit(args[2]), math.Abs(floatOf(count))
	return size*float64(unit.months) < years*12 && size*float64(unit.micros) < years*365*float64(schema.MicrosPerDay)
}

func strToDateWarning(_ *algebra.Call, args []schema.Value, result schema.Value) error {
	if result.IsNull() {
		return schema.ErrWrongValueForType.Errorf("Incorrect datetime value: '%.128s' for function str_to_date", args[0].Text())
	}
	r := &dateReader{text: args[0].Text()}
	if r.read(args[1].Text()) && r.more() {
		return errTruncated("date", args[0].Text())
	}
	return nil
}

func secondsWarning(call *algebra.Call, args []schema.Value, _ schema.Value) error {
	if math.Abs(floatOf(args[0])) > float64(schema.MaxTime/schema.MicrosPerSecond) {
		return errTruncated("time", offendingValue(call, args))
	}
	return nil
}

func fitsTime(_ schema.Type, args []algebra.Expr) bool {
	return isExact(args[0].Type()) && wholeDigits(args[0].Type()) < len("3020399")
}

func unreadStringWarning(call *algebra.Call, args []schema.Value, result schema.Value) error {
	if result.IsNull() {
		return schema.ErrWrongValueForType.Errorf("Incorrect string value: %.128q for function %s", args[0].Text(), call.Fn.Name)
	}
	return nil
}
