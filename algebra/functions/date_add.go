package functions

import (
	"fmt"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// The calls take a value, a whole count and a simple unit. Where the value is no temporal one,
// the result is text, whose shape follows the value's.
func init() {
	for name, short := range map[string]string{"date_add": "adddate", "date_sub": "subdate"} {
		define(
			temporalFunction(name, dateAdd, withArguments(3, dateAddOnMySQL), dateAddForm).boundBy(3, 3, bindDateAdd),
			temporalFunction(short, nil, nil, nil).boundBy(2, 3, func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
				if len(args) == 2 {
					return Call(env, name, args[0], args[1], keywordConst("DAY"))
				}
				return Call(env, name, args...)
			}),
		)
	}
	define(temporalFunction("timestampadd", nil, nil, nil).boundBy(3, 3, func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
		return Call(env, "date_add", args[2], args[1], args[0])
	}))
}

// monthsInRange counts the months of the years 0 to 9999.
const monthsInRange = 10_000 * 12

func bindDateAdd(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	in, err := bindInterval(env, args[1], args[2])
	if err != nil {
		return nil, err
	}
	e, from := args[0], args[0].Type()
	t := dateTimeType(max(from.Scale, in.scale))
	switch {
	case !from.Kind().Temporal():
		bound := withWrittenZone(env, e)
		text := self.call(looseTextType(env), append([]algebra.Expr{e, in.count, keywordConst(in.unit.name)}, bound[1:]...)...)
		return env.markDateText(text, digitsInFractions), nil
	case from.Kind() == schema.KindDate && !in.unit.hasTime():
		t = dateType
	case from.Kind() == schema.KindTime && !in.hasDays:
		t = timeType(t.Scale)
	case from.Kind() == schema.KindTime:
		if e, err = asDateTime(env, e); err != nil {
			return nil, err
		}
	}
	return self.call(t, e, in.count, keywordConst(in.unit.name)), nil
}

func directionOf(call *algebra.Call) int64 {
	if strings.Contains(call.Fn.Name, "sub") {
		return -1
	}
	return 1
}

// span is so many of the unit, in months or microseconds. It reports false for more than lies between any two dates.
func (u intervalUnit) span(count int64) (length int64, ok bool) {
	most := monthsInRange / max(u.months, 1)
	if u.months == 0 {
		most = (schema.MaxDateTime - schema.MinDateTime) / u.micros
	}
	return count * (u.months + u.micros), -most <= count && count <= most
}

func dateAdd(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	unit := unitParts[args[2].Text()][0]
	length, ok := unit.span(args[1].Int())
	length *= directionOf(call)
	switch {
	case !ok:
		return schema.Value{}, nil
	case call.T.Kind() == schema.KindTime && timeOrNull(length).IsNull():
		return schema.Value{}, nil
	case call.T.Kind() == schema.KindTime:
		return timeOrNull(args[0].Int() + length), nil
	case call.T.Kind() != schema.KindText:
		return shifted(args[0], unit, length, call.T)
	}
	v, info := readDateTime(args[0], zoneArgument(args, 3))
	if v.IsNull() {
		return v, nil
	}
	t := dateType
	if info.HasTime || unit.hasTime() {
		t = dateTimeType(0)
	}
	v, err := shifted(v, unit, length, t)
	return looseText(v), err
}

// shifted adds months or microseconds. A day that the new month lacks becomes its last.
func shifted(v schema.Value, unit intervalUnit, length int64, t schema.Type) (schema.Value, error) {
	micros := (dayNumber(daysOf(v))-dayNumberOfEpoch)*schema.MicrosPerDay + timeOfDay(v) + length
	if unit.months > 0 {
		year, month, day := v.Clock().Date()
		months := year*12 + int(month) - 1 + int(length)
		if months < 0 {
			return schema.Value{}, nil
		}
		day = min(day, schema.DaysInMonth(months/12, months%12+1))
		micros = daysFromCivil(months/12, months%12+1, day)*schema.MicrosPerDay + timeOfDay(v)
	}
	if micros >= schema.MinDateTime && micros < firstDay*schema.MicrosPerDay {
		return schema.Value{}, errZeroDate
	}
	return temporalValue(micros, t), nil
}

func dateAddOnMySQL(p algebra.Printer, call *algebra.Call) string {
	sql := strings.ToUpper(call.Fn.Name) + "(" + p.Value(call.Args[0]) + ", " + intervalOnMySQL(p, call.Args[1], call.Args[2]) + ")"
	if call.T.Kind() == schema.KindText {
		// MySQL would read the call as a date where it meets one, and not as its text.
		return collatedSQL(p, sql, call.T.Collation)
	}
	return sql
}

func dateAddForm(c *calendar, call *algebra.Call) string {
	switch call.T.Kind() {
	case schema.KindTime:
		return c.shiftedTime(call)
	case schema.KindText:
		m := c.shiftedText(call)
		if m.t.Scale > 0 {
			return ""
		}
		return c.formattedMoment(m, temporalLayout(m.t))
	}
	return c.shifted(c.momentOften(call.Args[0]), call, call.T)
}

// shiftedText is the date that date arithmetic on text goes on to print.
func (c *calendar) shiftedText(call *algebra.Call) moment {
	m, unit := c.spelledMoment(call.Args[0]), boundUnit(call.Args[2])
	t := m.t
	switch {
	case unit.micros == 1:
		t = dateTimeType(schema.MaxTemporalScale)
	case unit.hasTime():
		t = dateTimeType(t.Scale)
	}
	return moment{c.shifted(m, call, t), t}
}

func (c *calendar) shiftedTime(call *algebra.Call) string {
	micros, count := c.timeOfDay(c.momentOften(call.Args[0])), c.often(call.Args[1])
	step := boundUnit(call.Args[2]).micros * directionOf(call)
	most := schema.MaxTime / max(step, -step)
	// The engine may compute with a constant count before it looks at the condition.
	sum := "(" + micros + " + " + timesSQL(fmt.Sprintf("CAST(LEAST(GREATEST(%s, %d), %d) AS BIGINT)", count, -most, most), step) + ")"
	return caseSQL(betweenSQL(count, -most, most)+" AND "+betweenSQL(sum, -schema.MaxTime, schema.MaxTime), sum)
}

// shifted adds a call's interval to a value.
func (c *calendar) shifted(m moment, call *algebra.Call, t schema.Type) string {
	unit, direction := boundUnit(call.Args[2]), directionOf(call)
	if count, ok := constantValue(call.Args[1]); ok {
		if length, inReach := unit.span(count.Int()); inReach {
			return c.shiftedByConstant(m, unit, length*direction, t)
		}
		return castSQL("NULL", c.TypeName(t))
	}
	// The position of the result is first found as a double, which no count can overflow.
	var position, step string
	var factor, zero, first, last int64
	switch {
	case unit.months > 0:
		position, step, factor, zero, first, last = c.months(m), "month", unit.months, 0, 12, monthsInRange-1
	case !unit.hasTime():
		position, step, factor, zero, first, last = c.days(m), "day", unit.micros/schema.MicrosPerDay, -dayNumberOfEpoch, firstDay, lastDay
	case unit.micros > 1:
		position, step, factor = c.seconds(m), "second", unit.micros/schema.MicrosPerSecond
		zero, first, last = -dayNumberOfEpoch*secondsPerDay, firstDay*secondsPerDay, (lastDay+1)*secondsPerDay-1
	default:
		return c.decline()
	}
	count := c.often(call.Args[1])
	position = "(" + position + " + " + timesSQL(c.double(count), factor*direction) + ")"
	steps := timesSQL(castSQL(count, "BIGINT"), factor*direction)
	result := moment{"(" + m.sql + " + " + c.interval(steps, step) + ")", dateTimeType(0)}
	if step == "day" && m.isDate() {
		result = moment{"(" + m.sql + " + " + castSQL(steps, "INTEGER") + ")", dateType}
	}
	return caseSQL(betweenSQL(position, first, last), c.as(result, t), betweenSQL(position, zero, first), c.zeroDate(m, t))
}

// shiftedByConstant checks the range on the value itself, which costs one comparison.
func (c *calendar) shiftedByConstant(m moment, unit intervalUnit, length int64, t schema.Type) string {
	if length == 0 {
		return c.as(m, t)
	}
	// reaches is the condition that the result falls in a year or later.
	reaches := func(year int) string {
		from := daysFromCivil(year, 1, 1)*schema.MicrosPerDay - length
		if unit.months > 0 {
			from = daysFromCivil(year, 1-int(length), 1) * schema.MicrosPerDay
		}
		bound := m.t
		if from%schema.MicrosPerDay != 0 {
			bound = dateTimeType(0)
		}
		return m.sql + " >= " + c.literal(max(from, firstDay*schema.MicrosPerDay), bound)
	}
	result := c.plusMicros(m, length)
	switch {
	case unit.months > 0:
		result.sql = "(" + m.sql + " + " + c.interval(strconv.FormatInt(length, 10), "month") + ")"
	case t.Kind() == schema.KindDate:
		result = moment{fmt.Sprintf("(%s + %d)", m.sql, length/schema.MicrosPerDay), dateType}
	}
	if length > 0 {
		return c.capped(moment{c.as(result, t), t})
	}
	return caseSQL(reaches(1), c.as(result, t), reaches(0), c.zeroDate(m, t))
}
