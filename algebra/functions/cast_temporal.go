package functions

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	cast := withArguments(1, func(p algebra.Printer, call *algebra.Call) string {
		if isFloat(call.Args[0].Type()) && call.T.Kind() == schema.KindTime {
			// MySQL makes midnight of a computed double that is NULL.
			return ""
		}
		column, bare := call.Args[0].(*algebra.Column)
		if bare && column.T.OddDates && column.T.Base == schema.Timestamp && call.T.Kind() != schema.KindTime {
			// The addition makes NULL of the zero TIMESTAMP, as MySQL's cast does by itself and MariaDB's does not.
			return mysqlTemporal("("+p.Value(column)+" + INTERVAL 0 DAY)", call.T)
		}
		return mysqlTemporal(p.Value(call.Args[0]), call.T)
	})
	define(
		temporalFunction("to date", toDateTime, cast, toDateTimeForm),
		temporalFunction("to datetime", toDateTime, cast, toDateTimeForm),
		temporalFunction("to whole date", toWholeDate, nil, toDateTimeForm),
		temporalFunction("to time", toTime, cast, toTimeForm),
		temporalFunction("to year", toYear, toYearOnMySQL, nil),
		temporalFunction("temporal text", temporalText, temporalTextOnMySQL, temporalTextForm),
		temporalFunction("temporal number", temporalNumber, temporalNumberOnMySQL, temporalNumberForm),
		temporalFunction("date", nil, nil, nil).boundBy(1, 1, func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
			return nullable(WrittenCast(env, args[0], dateType))
		}),
		temporalFunction("time", nil, nil, nil).boundBy(1, 1, func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
			return nullable(asTime(env, args[0]))
		}),
	)
}

// nullable marks a converted value as MySQL marks every cast to a temporal type.
func nullable(e algebra.Expr, err error) (algebra.Expr, error) {
	if call, ok := e.(*algebra.Call); ok {
		return &algebra.Call{Fn: call.Fn, Args: call.Args, T: call.T.Nullable()}, err
	}
	return e, err
}

// asDate reads an argument as a DATE. What is no date becomes NULL.
func asDate(env *Env, e algebra.Expr) (algebra.Expr, error) { return Cast(env, e, dateType) }

// asDateTime reads an argument as a DATETIME, with all the digits that it has.
func asDateTime(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if e.Type().Kind() == schema.KindDateTime {
		return e, nil
	}
	return Cast(env, e, dateTimeType(writtenScale(e, readDateTime)))
}

// asTime reads an argument as a TIME, with all the digits that it has.
func asTime(env *Env, e algebra.Expr) (algebra.Expr, error) {
	return Cast(env, e, timeType(writtenScale(e, readTime)))
}

// asMoment reads an argument as a DATETIME, unless it is a DATE.
func asMoment(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if e.Type().Kind() == schema.KindDate {
		return e, nil
	}
	return asDateTime(env, e)
}

// asWholeDate is asMoment for the functions that, in MySQL, also take a date such as 2024-00-00.
// NULL would be a wrong answer for those, so they are refused.
func asWholeDate(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if kind := e.Type().Kind(); kind.Temporal() || kind == schema.KindNull {
		return asMoment(env, e)
	}
	return env.variant("to whole date").call(dateTimeType(writtenScale(e, readDateTime)), withWrittenZone(env, e)...), nil
}

// partialDateOnMySQL prints an argument from asWholeDate as it was written, so that MySQL reads it in its own way.
func partialDateOnMySQL(p algebra.Printer, e algebra.Expr) string {
	if call := algebra.CallOf(e, "to whole date"); call != nil && len(call.Args) == 1 {
		e = call.Args[0]
	}
	return p.Value(e)
}

// castTemporal is Cast, to or from a temporal type or to YEAR.
func castTemporal(env *Env, e algebra.Expr, to schema.Type) (algebra.Expr, error) {
	from := e.Type()
	switch {
	case to.Base == schema.Year:
		return castToYear(env, e)
	case to.Kind() == schema.KindText:
		to.Length = printedLength(from)
		return table["temporal text"].call(nullLike(to, e), e), nil
	case !to.Kind().Temporal():
		return temporalToNumber(env, e, to)
	case from.Base == to.Base && from.Scale == to.Scale:
		return e, nil
	case to.Kind() == schema.KindTime:
		return env.variant("to time").call(to.Nullable(), withWrittenZone(env, e)...), nil
	case from.Base == schema.Timestamp && from.OddDates && env.AllowsZeroDate:
		return sameDate(env, e, to)
	case from.Kind() == schema.KindTime:
		today, err := env.today()
		if err != nil {
			return nil, err
		}
		return castTemporal(env, table["addtime"].call(dateTimeType(from.Scale), today, e), to)
	case to.Kind() == schema.KindDate:
		return env.variant("to date").call(to.Nullable(), withWrittenZone(env, e)...), nil
	}
	return env.variant("to datetime").call(to.Nullable(), withWrittenZone(env, e)...), nil
}

// temporalToNumber reads a value's digits. For an integer the time is rounded, not the number.
func temporalToNumber(env *Env, e algebra.Expr, to schema.Type) (algebra.Expr, error) {
	from := e.Type()
	t := schema.DecimalType(temporalDigits(from)+from.Scale, from.Scale)
	if from.Scale == 0 || isInteger(to) {
		t = countType(temporalDigits(from))
	}
	return Cast(env, table["temporal number"].call(nullLike(t, e), e), to)
}

func castToYear(env *Env, e algebra.Expr) (_ algebra.Expr, err error) {
	switch t := e.Type(); {
	case t.Base == schema.Year && algebra.CallOf(e, "year") == nil:
		return e, nil
	case t.Kind() == schema.KindTime:
		e, err = asDate(env, e)
	case t.Kind() == schema.KindJSON:
		e, err = asInt(env, e)
	}
	if err != nil {
		return nil, err
	}
	return table["to year"].call(schema.Type{Base: schema.Year, Unsigned: true}, numberBehind(e)), nil
}

func toDateTime(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	v, _ := readDateTime(args[0], zoneArgument(args, 1))
	switch {
	case v.IsNull():
		return v, nil
	case call.T.Kind() == schema.KindDate:
		return temporalValue(v.Int(), call.T), nil
	}
	return temporalValue(schema.RoundMicros(v.Int(), call.T.Scale), call.T), nil
}

func toWholeDate(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	v, info := readDateTime(args[0], zoneArgument(args, 1))
	if info.ZeroPart && (!info.AllZero || args[0].Kind().Numeric()) {
		return v, errZeroDate
	}
	return v, nil
}

func toTime(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	v, _ := readTime(args[0], zoneArgument(args, 1))
	if v.IsNull() {
		return v, nil
	}
	return clampTime(schema.RoundTime(v.Int(), call.T.Scale)), nil
}

func toYear(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	const first, last = 1901, 2155
	v := args[0]
	var year int64
	switch {
	case v.Kind().Temporal():
		year = int64(v.Clock().Year())
	case v.Kind().Numeric():
		if v.Kind() == schema.KindFloat {
			v = schema.FloatValue(math.RoundToEven(v.Float()))
		}
		n := fractionOf(v).at(0, halfAwayFromZero)
		if year = -1; n.IsInt64() {
			year = n.Int64()
		}
		if year == 0 {
			return schema.IntValue(0), nil
		}
	default:
		text := strings.TrimLeft(v.Text(), whitespace)
		if start := afterSign(text, 0); afterDigits(text, start) == start {
			return schema.Value{}, nil
		}
		year = int64(leadingInteger(text))
	}
	if year >= 0 && year < 100 && !v.Kind().Temporal() {
		year = int64(schema.FullYear(int(year)))
	}
	if year < first || year > last {
		return schema.Value{}, nil
	}
	return schema.IntValue(year), nil
}

func toYearOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if isFloat(call.Args[0].Type()) {
		return ""
	}
	return expand(p, "(CAST({0} AS YEAR) + 0)", call.Args...)
}

func temporalText(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	return schema.TextValue(schema.Format(args[0], call.Args[0].Type())), nil
}

func temporalNumber(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	v, scale := args[0], call.T.Scale
	switch rounded := schema.RoundMicros(v.Int(), scale); {
	case v.Kind() == schema.KindTime:
		v = schema.TimeValue(schema.RoundTime(v.Int(), scale))
	case v.Kind() == schema.KindDateTime && rounded > schema.MaxDateTime:
		// MySQL cannot carry into the year 10000, and keeps the last day.
		v = schema.DateTimeValue(rounded - schema.MicrosPerDay)
	case v.Kind() == schema.KindDateTime:
		v = schema.DateTimeValue(rounded)
	}
	digits, _ := new(big.Int).SetString(temporalMarks.Replace(schema.Format(v, schema.Type{Scale: scale})), 10)
	if v.Kind() == schema.KindTime && v.Int() < 0 {
		digits.Neg(digits)
	}
	return exactValue(digits, call.T)
}

var temporalMarks = strings.NewReplacer("-", "", ":", "", " ", "", ".", "")

// mysqlTemporal casts to a temporal type on MySQL.
func mysqlTemporal(operand string, t schema.Type) string {
	name := "DATETIME"
	switch t.Kind() {
	case schema.KindDate:
		return castSQL(operand, "DATE")
	case schema.KindTime:
		name = "TIME"
	}
	if t.Scale > 0 {
		name += fmt.Sprintf("(%d)", t.Scale)
	}
	return castSQL(operand, name)
}

// mysqlScaled prints a temporal value with exactly the digits of its type, which a form need not keep.
func mysqlScaled(p algebra.Printer, e algebra.Expr) string {
	if _, computed := e.(*algebra.Call); !computed && e.Type().Kind() == schema.KindDate {
		return p.Value(e)
	}
	return mysqlTemporal(p.Value(e), e.Type())
}

func temporalTextOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if t := call.Args[0].Type(); t.OddDates {
		// A cast could make NULL of the zero date.
		printed := expand(p, "DATE_FORMAT({0}, {1})", call.Args[0], keywordConst(temporalLayout(t)))
		return collatedSQL(p, fmt.Sprintf("LEFT(%s, %d)", printed, printedLength(t)), call.T.Collation)
	}
	return collatedSQL(p, mysqlScaled(p, call.Args[0]), call.T.Collation)
}

func temporalNumberOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if call.T.Scale == 0 {
		return castSQL(p.Value(call.Args[0]), "SIGNED")
	}
	return toDecimalOnMySQL(p, call)
}

func toDateTimeForm(c *calendar, call *algebra.Call) string {
	e := call.Args[0]
	var m moment
	if e.Type().Kind().Temporal() {
		m = c.moment(e)
	} else {
		m = c.spelledMoment(e)
	}
	if call.T.Kind() == schema.KindDate || m.t.Scale <= call.T.Scale {
		return c.as(m, call.T)
	}
	unit := schema.ScaleUnit(call.T.Scale)
	later := c.plusMicros(m, unit/2)
	switch call.T.Scale {
	case 0:
		return c.capped(c.truncated("second", later))
	case 3:
		return c.capped(c.truncated("milliseconds", later))
	}
	c.often(e)
	excess := fmt.Sprintf("(%s %% %d)", c.timeOfDay(later), unit)
	return c.capped(moment{"(" + later.sql + " - " + c.interval(excess, "microsecond") + ")", call.T})
}

func toTimeForm(c *calendar, call *algebra.Call) string {
	e, from := call.Args[0], call.Args[0].Type()
	unit := schema.ScaleUnit(call.T.Scale)
	switch {
	case !from.Kind().Temporal():
		return ""
	case from.Scale <= call.T.Scale:
		return c.timeOfDay(c.moment(e))
	}
	// Counting half units first rounds away from zero on either side of it.
	micros := c.timeOfDay(c.momentOften(e))
	return timesSQL("("+c.quotient(micros, unit/2)+" - "+c.quotient(micros, unit)+")", unit)
}

// temporalLayout is the DATE_FORMAT that prints a type, before the digits after the point are cut.
func temporalLayout(t schema.Type) string {
	layout := map[schema.Kind]string{schema.KindDate: "%Y-%m-%d", schema.KindDateTime: "%Y-%m-%d %H:%i:%s", schema.KindTime: "%H:%i:%s"}[t.Kind()]
	if t.Scale > 0 {
		layout += ".%f"
	}
	return layout
}

func temporalTextForm(c *calendar, call *algebra.Call) string {
	return c.cutToScale(call.Args[0], temporalLayout(call.Args[0].Type()))
}

// cutToScale formats a value, and drops the digits after the point that its type lacks.
func (c *calendar) cutToScale(e algebra.Expr, layout string) string {
	sql := c.formatted(e, layout)
	if scale := e.Type().Scale; scale > 0 && scale < schema.MaxTemporalScale {
		return fmt.Sprintf("left(%s, %d)", algebra.Bare(sql), scale-schema.MaxTemporalScale)
	}
	return sql
}

func temporalNumberForm(c *calendar, call *algebra.Call) string {
	e := call.Args[0]
	if e.Type().Scale != call.T.Scale {
		return ""
	}
	layout := strings.NewReplacer("-", "", ":", "", " ", "").Replace(temporalLayout(e.Type()))
	return castSQL(c.cutToScale(e, layout), c.TypeName(call.T))
}
