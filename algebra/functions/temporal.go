package functions

import (
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Dates count days from 1970-01-01. MySQL's day numbers count them from the year 0.
const (
	dayNumberOfEpoch = 719_528
	// firstDay is 0001-01-01 and lastDay is 9999-12-31.
	firstDay = 366 - dayNumberOfEpoch
	lastDay  = schema.MaxDateTime / schema.MicrosPerDay
)

var dateType = schema.Type{Base: schema.Date}

func dateTimeType(scale int) schema.Type { return schema.Type{Base: schema.DateTime, Scale: scale} }

func timeType(scale int) schema.Type { return schema.Type{Base: schema.Time, Scale: scale} }

func countType(digits int) schema.Type { return schema.Type{Base: schema.BigInt, Length: digits} }

// temporalTextType is the type of the text that a date function makes.
func temporalTextType(env *Env, length int) schema.Type {
	t := stringOfLength(length, env.collation())
	t.Coercibility = schema.Coercible
	return t
}

const zeroDateMessage = "a date here is zero, has a zero month or day, or falls before the year 1, " +
	"and Kintsugi cannot compute this with such a date; filter out those rows, or guard the expression with CASE"

var errZeroDate = schema.ErrUnsupported.Errorf(zeroDateMessage)

// errNoOneReading refuses a mix of types that MySQL reads in a way that varies with the other operands.
func errNoOneReading(what string) error {
	return schema.ErrUnsupported.Errorf("%s has no one meaning; cast the operands to one type, such as DATE, DATETIME or TIME", what)
}

type (
	temporalEval       = func(call *algebra.Call, args []schema.Value) (schema.Value, error)
	temporalBind       = func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error)
	argumentConversion = func(env *Env, e algebra.Expr) (algebra.Expr, error)
)

// temporalFunction makes an internal entry that is NULL for a NULL argument.
func temporalFunction(name string, eval temporalEval, mysql algebra.Form, native calendarForm) *entry {
	return &entry{internal: true, Function: algebra.Function{
		Name: name, Strict: true, Eval: withOddDates(eval), Forms: forms(mysql, native.form(), besideZeroDates(native.form())),
	}}
}

// boundBy opens an entry to SQL text.
func (e *entry) boundBy(minArgs, maxArgs int, bind temporalBind) *entry {
	e.internal, e.minArgs, e.maxArgs, e.bind = false, minArgs, maxArgs, bind
	return e
}

// typed opens to SQL text an entry with a fixed result type and one conversion for each argument.
func (e *entry) typed(result schema.Type, takes ...argumentConversion) *entry {
	return e.boundBy(len(takes), len(takes), func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
		args, err := convertInTurn(env, args, takes...)
		if err != nil {
			return nil, err
		}
		return self.call(result, args...), nil
	})
}

func (e *entry) alias(names ...string) *entry {
	e.aliases = names
	return e
}

// convertInTurn converts each argument in its own way.
func convertInTurn(env *Env, args []algebra.Expr, takes ...argumentConversion) ([]algebra.Expr, error) {
	converted := make([]algebra.Expr, len(args))
	for i, arg := range args {
		var err error
		if converted[i], err = takes[i](env, arg); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// asWrappedInt reads a count as most date functions do: a BIGINT UNSIGNED wraps around.
func asWrappedInt(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if e.Type().Kind() == schema.KindInt {
		return e, nil
	}
	if isColumn(e) && isString(numberBehind(e).Type()) {
		return env.variant("column integer").call(nullLike(signedType, e), e), nil
	}
	return Cast(env, e, signedType)
}

// constantValue is the value of a constant that is not NULL.
func constantValue(e algebra.Expr) (schema.Value, bool) {
	if c, ok := e.(*algebra.Const); ok {
		return c.Value, !c.Value.IsNull()
	}
	return schema.Value{}, false
}

func keywordConst(word string) algebra.Expr { return algebra.TextConst(word, schema.DefaultCollation) }

// microsOf counts the microseconds of a date, a datetime or a time.
func microsOf(v schema.Value) int64 {
	if v.Kind() == schema.KindDate {
		return v.Int() * schema.MicrosPerDay
	}
	return v.Int()
}

// daysOf counts the days of a date or a datetime.
func daysOf(v schema.Value) int64 {
	days, _ := schema.SplitDateTime(microsOf(v))
	return days
}

// timeOfDay is a time itself, or the microseconds since midnight of a date or a datetime.
func timeOfDay(v schema.Value) int64 {
	if v.Kind() == schema.KindTime {
		return v.Int()
	}
	_, sinceMidnight := schema.SplitDateTime(microsOf(v))
	return sinceMidnight
}

// dayNumber is TO_DAYS. MySQL's year 0 has no leap day, so its first two months are a day later than Go's.
func dayNumber(days int64) int64 {
	n := days + dayNumberOfEpoch
	if n < 31+29 {
		n++
	}
	return n
}

func daysFromCivil(year, month, day int) int64 {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

const secondsPerDay = schema.MicrosPerDay / schema.MicrosPerSecond

// temporalValue makes a date or a datetime, as the type asks. Past the year 9999 it is NULL.
func temporalValue(micros int64, t schema.Type) schema.Value {
	switch {
	case micros < schema.MinDateTime || micros > schema.MaxDateTime:
		return schema.Value{}
	case t.Kind() == schema.KindDate:
		days, _ := schema.SplitDateTime(micros)
		return schema.DateValue(days)
	}
	return schema.DateTimeValue(micros)
}

func clampTime(micros int64) schema.Value {
	return schema.TimeValue(max(-schema.MaxTime, min(micros, schema.MaxTime)))
}

// timeOrNull is NULL for a span that no TIME holds.
func timeOrNull(micros int64) schema.Value {
	if max(micros, -micros) > schema.MaxTime {
		return schema.Value{}
	}
	return schema.TimeValue(micros)
}

// secondsScale is the digits that a number of seconds gives a result.
func secondsScale(t schema.Type) int {
	if kind := t.Kind(); kind == schema.KindNull || kind.Exact() || kind.Temporal() {
		return min(t.Scale, schema.MaxTemporalScale)
	}
	return schema.MaxTemporalScale
}

// asSeconds reads a number of seconds, which secondsOf then takes apart. Text stays text, to keep all its digits.
func asSeconds(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if e = numberBehind(e); isWritten(e) && e.Type().Kind() != schema.KindJSON {
		return e, nil
	}
	return asNumber(env, e)
}

// secondsOf gives a number of seconds in microseconds. One beyond any date's reach stays beyond it.
func secondsOf(v schema.Value, mode rounding) int64 {
	const reach = 1 << 61
	if v.Kind() == schema.KindInt {
		return max(-reach/schema.MicrosPerSecond, min(v.Int(), reach/schema.MicrosPerSecond)) * schema.MicrosPerSecond
	}
	micros := fractionOf(v).at(schema.MaxTemporalScale, mode)
	if micros.BitLen() > 61 {
		return int64(micros.Sign()) * reach
	}
	return micros.Int64()
}
