package functions

import (
	"fmt"
	"slices"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(
		temporalFunction("addtime", addTime, addTimeOnMySQL, addTimeForm).boundBy(2, 2, bindAddTime),
		temporalFunction("subtime", addTime, addTimeOnMySQL, addTimeForm).boundBy(2, 2, bindAddTime),
		temporalFunction("timestamp", nil, nil, nil).boundBy(1, 2, bindTimestamp),
		temporalFunction("timediff", timeDiff, timeDiffOnMySQL, timeDiffForm).boundBy(2, 2, bindTimeDiff),
		temporalFunction("time only", timeOnly, nil, nil),
		temporalFunction("maketime", makeTime, temporalCall, makeTimeForm).boundBy(3, 3, bindToTime(asInt, asInt, asSeconds)),
		temporalFunction("sec_to_time", secondsToTime, secondsToTimeOnMySQL, secondsToTimeForm).boundBy(1, 1, bindToTime(asSeconds)),
		temporalFunction("time_to_sec", timeToSeconds, temporalCall, timeToSecondsForm).typed(countType(7), asClock),
	)
}

func bindAddTime(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	span, err := asTime(env, args[1])
	if err != nil {
		return nil, err
	}
	from := args[0].Type()
	t := dateTimeType(max(from.Scale, span.Type().Scale))
	switch {
	case from.Kind() == schema.KindTime:
		t = timeType(t.Scale)
	case !from.Kind().Temporal():
		t = looseTextType(env)
	}
	return env.markDateText(self.call(t, withWrittenZone(env, args[0], span)...), digitsInFractions), nil
}

func bindTimestamp(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
	e := args[0]
	var err error
	if e.Type().Kind() != schema.KindDateTime {
		e, err = WrittenCast(env, e, dateTimeType(writtenScale(e, readDateTime)))
	}
	switch {
	case err != nil:
		return nil, err
	case len(args) == 1:
		return nullable(Cast(env, e, dateTimeType(e.Type().Scale)))
	}
	return Call(env, "addtime", e, args[1])
}

func addTime(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	v, info := readEither(args[0], zoneArgument(args, 2), false)
	span, loose := args[1].Int()*directionOf(call), call.T.Kind() == schema.KindText
	switch {
	case info.ZeroPart && !info.AllZero:
		return schema.Value{}, errZeroDate
	case v.IsNull():
		return v, nil
	case v.Kind() == schema.KindTime && loose:
		v = clampTime(v.Int() + span)
	case v.Kind() == schema.KindTime:
		v = timeOrNull(v.Int() + span)
	default:
		micros := microsSinceYearZero(v) - dayNumberOfEpoch*schema.MicrosPerDay + span
		if micros < firstDay*schema.MicrosPerDay {
			return schema.Value{}, nil
		}
		v = temporalValue(micros, dateTimeType(0))
	}
	if loose {
		v = looseText(v)
	}
	return v, nil
}

func addTimeOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if call.T.Kind() == schema.KindText {
		return ""
	}
	return sameCall(p, call)
}

func addTimeForm(c *calendar, call *algebra.Call) string {
	if call.T.Kind() == schema.KindText {
		return ""
	}
	m, span := c.momentOften(call.Args[0]), timesSQL(c.timeOfDay(c.momentOften(call.Args[1])), directionOf(call))
	if call.T.Kind() == schema.KindTime {
		sum := "(" + c.timeOfDay(m) + " + " + span + ")"
		return caseSQL(betweenSQL(sum, -schema.MaxTime, schema.MaxTime), sum)
	}
	sum := "(" + m.sql + " + " + c.interval(span, "microsecond") + ")"
	return caseSQL(sum+" BETWEEN "+c.literal(firstDay*schema.MicrosPerDay, call.T)+" AND "+c.literal(schema.MaxDateTime, call.T), sum)
}

// bindTimeDiff lets a TIME decide how the other argument is read, as MySQL does.
func bindTimeDiff(env *Env, self *entry, args []algebra.Expr) (_ algebra.Expr, err error) {
	args = slices.Clone(args)
	t := timeType(max(writtenScale(args[0], readTime), writtenScale(args[1], readTime)))
	first, second := args[0].Type().Kind(), args[1].Type().Kind()
	switch {
	case first.Numeric() && second != schema.KindNull, second.Numeric() && !first.Temporal() && first != schema.KindNull:
		return nil, errNoOneReading("TIMEDIFF of a number")
	case second == schema.KindTime && isWritten(args[0]):
		args[0] = table["time only"].call(args[0].Type(), args[0])
		args, err = convertEach(env, args, asTime)
	case first == schema.KindTime, second == schema.KindTime && !first.Temporal():
		args, err = convertEach(env, args, asTime)
	case first == schema.KindDateTime && second == schema.KindTime:
		args, err = convertEach(env, args, asDateTime)
	}
	if err != nil {
		return nil, err
	}
	return self.call(t, withWrittenZone(env, args...)...), nil
}

// timeOnly passes on text that can only be read as a time.
func timeOnly(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	if v, _ := readEither(args[0], time.UTC, false); v.Kind() != schema.KindTime {
		return schema.Value{}, errNoOneReading(fmt.Sprintf("TIMEDIFF of '%.40s' and a time", args[0].Text()))
	}
	return args[0], nil
}

// timeDiff is NULL unless both values are of one kind.
func timeDiff(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	zone := zoneArgument(args, 2)
	later, laterInfo := readEither(args[0], zone, false)
	earlier, earlierInfo := readEither(args[1], zone, false)
	if args[0].Kind() == schema.KindDate || args[0].Kind() == schema.KindDateTime {
		if earlier, earlierInfo = readDateTime(args[1], zone); !earlier.IsNull() && !earlierInfo.HasTime {
			earlier = schema.DateValue(daysOf(earlier))
		}
	}
	second, _ := readEither(args[1], zone, false)
	if isWritten(call.Args[0]) && second.Kind() == schema.KindTime && later.Kind() != schema.KindTime {
		return timeOnly(call, args)
	}
	if later.Kind() == schema.KindTime {
		earlier, earlierInfo = readTime(args[1], zone)
	}
	switch {
	case laterInfo.ZeroPart && !laterInfo.AllZero, earlierInfo.ZeroPart && !earlierInfo.AllZero:
		return schema.Value{}, errZeroDate
	case later.IsNull() || later.Kind() != earlier.Kind() || args[0].Kind() == schema.KindDate && args[1].Kind() == schema.KindTime:
		return schema.Value{}, nil
	}
	return clampTime(microsOf(later) - microsOf(earlier)), nil
}

func sameTemporalKind(call *algebra.Call) bool {
	kind := call.Args[0].Type().Kind()
	return kind.Temporal() && kind == call.Args[1].Type().Kind()
}

func timeDiffOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if !sameTemporalKind(call) {
		return ""
	}
	return sameCall(p, call)
}

// clampedSQL is clampTime.
func clampedSQL(micros string) string {
	return caseSQL(fmt.Sprintf("%s > %d", micros, schema.MaxTime), fmt.Sprint(schema.MaxTime),
		fmt.Sprintf("%s < %d", micros, -schema.MaxTime), fmt.Sprint(-schema.MaxTime), micros)
}

func timeDiffForm(c *calendar, call *algebra.Call) string {
	if !sameTemporalKind(call) {
		return ""
	}
	position := c.epochMicros
	if call.Args[0].Type().Kind() == schema.KindTime {
		position = c.timeOfDay
	}
	return clampedSQL("(" + position(c.momentOften(call.Args[0])) + " - " + position(c.momentOften(call.Args[1])) + ")")
}

// bindToTime binds a function whose last argument is the seconds of its result.
func bindToTime(takes ...argumentConversion) temporalBind {
	return func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
		t := timeType(secondsScale(args[len(args)-1].Type()))
		args, err := convertInTurn(env, args, takes...)
		if err != nil {
			return nil, err
		}
		return self.call(t, args...), nil
	}
}

const hoursPastTime = schema.MaxTime/schema.MicrosPerHour + 1

func makeTime(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	hours, minutes := max(-hoursPastTime, min(args[0].Int(), hoursPastTime)), args[1].Int()
	if minutes < 0 || minutes > 59 || secondsOf(args[2], downward) < 0 || secondsOf(args[2], downward) >= schema.MicrosPerMinute {
		return schema.Value{}, nil
	}
	rest := minutes*schema.MicrosPerMinute + secondsOf(args[2], halfAwayFromZero)
	if hours < 0 {
		rest = -rest
	}
	return clampTime(hours*schema.MicrosPerHour + rest), nil
}

func makeTimeForm(c *calendar, call *algebra.Call) string {
	if call.Args[2].Type().Kind() != schema.KindInt {
		return ""
	}
	hours, minutes, seconds := c.often(call.Args[0]), c.often(call.Args[1]), c.often(call.Args[2])
	length := fmt.Sprintf("CAST(LEAST(abs(%s) * 3600 + %s * 60 + %s, %d) AS BIGINT)",
		c.double(hours), c.double(minutes), c.double(seconds), schema.MaxTime/schema.MicrosPerSecond)
	return caseSQL(betweenSQL(minutes, 0, 59)+" AND "+betweenSQL(seconds, 0, 59),
		length+" * "+caseSQL(hours+" < 0", "-1000000", hours+" >= 0", "1000000"))
}

func secondsToTime(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	return clampTime(secondsOf(args[0], halfAwayFromZero)), nil
}

// secondsToTimeOnMySQL clamps, as MySQL may keep a fraction past 838:59:59.
func secondsToTimeOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if call.T.Scale == 0 {
		return sameCall(p, call)
	}
	return "LEAST(GREATEST(" + sameCall(p, call) + ", TIME '-838:59:59'), TIME '838:59:59')"
}

func secondsToTimeForm(c *calendar, call *algebra.Call) string {
	const most = schema.MaxTime / schema.MicrosPerSecond
	if t := call.Args[0].Type(); !t.Kind().Exact() || t.Scale > schema.MaxTemporalScale {
		return ""
	}
	seconds := c.often(call.Args[0])
	return caseSQL(fmt.Sprintf("%s > %d", seconds, most), fmt.Sprint(schema.MaxTime), fmt.Sprintf("%s < %d", seconds, -most), fmt.Sprint(-schema.MaxTime),
		castSQL(c.double(seconds)+" * 1000000", "BIGINT"))
}

func timeToSeconds(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	return schema.IntValue(timeOfDay(args[0]) / schema.MicrosPerSecond), nil
}

func timeToSecondsForm(c *calendar, call *algebra.Call) string {
	return c.quotient(c.timeOfDay(c.moment(call.Args[0])), schema.MicrosPerSecond)
}
