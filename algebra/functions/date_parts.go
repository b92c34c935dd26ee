package functions

import (
	"fmt"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	dayOfMonth := datePart("dayofmonth", "day", func(t time.Time) int { return t.Day() })
	define(
		datePart("year", "year", time.Time.Year).typed(schema.Type{Base: schema.Year, Unsigned: true, Numeral: true}, asWholeDate),
		datePart("quarter", "quarter", quarterOf).typed(countType(1), asWholeDate),
		datePart("month", "month", func(t time.Time) int { return int(t.Month()) }).typed(countType(2), asWholeDate),
		dayOfMonth.typed(countType(2), asWholeDate).alias("day"),
		datePart("dayofyear", "doy", dayOfYear).typed(countType(3), asMoment),
		weekdayFunction("dayofweek", false, 1), weekdayFunction("weekday", true, 0),
		clockPart("HOUR", 3), clockPart("MINUTE", 2), clockPart("SECOND", 2), clockPart("MICROSECOND", 6),
		temporalFunction("extract", extract, withArguments(2, extractOnMySQL), extractForm).boundBy(2, 2, bindExtract),
	)
}

// unpaddedYear types a call of YEAR as the plain integer whose text it has: only a YEAR column is padded with zeros.
func unpaddedYear(e algebra.Expr) algebra.Expr {
	call := algebra.CallOf(e, "year")
	if call == nil {
		return e
	}
	return &algebra.Call{Fn: call.Fn, Args: call.Args, T: schema.Type{Base: schema.SmallInt, Unsigned: true, Length: len("YYYY")}}
}

func quarterOf(t time.Time) int { return (int(t.Month()) + 2) / 3 }

func dayOfYear(t time.Time) int {
	return int(dayNumber(daysFromCivil(t.Year(), int(t.Month()), t.Day()))-dayNumber(daysFromCivil(t.Year(), 1, 1))) + 1
}

// datePart is a function that reads one field of a date.
func datePart(name, field string, read func(time.Time) int) *entry {
	return temporalFunction(name,
		func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			return schema.IntValue(int64(read(args[0].Clock()))), nil
		},
		temporalCall,
		func(c *calendar, call *algebra.Call) string { return c.field(field, c.moment(call.Args[0])) })
}

// weekdayOf counts the days since the last Monday or Sunday.
func weekdayOf(days int64, mondayFirst bool) int {
	n := dayNumber(days) + 6
	if mondayFirst {
		n--
	}
	return int(n % 7)
}

func (c *calendar) weekday(m moment, mondayFirst bool) string {
	if mondayFirst {
		return "(" + c.field("isodow", m) + " - 1)"
	}
	return c.field("dow", m)
}

func weekdayFunction(name string, mondayFirst bool, first int) *entry {
	return temporalFunction(name,
		func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			return schema.IntValue(int64(weekdayOf(daysOf(args[0]), mondayFirst) + first)), nil
		},
		temporalCall,
		func(c *calendar, call *algebra.Call) string {
			return plusSQL(c.weekday(c.moment(call.Args[0]), mondayFirst), int64(first))
		}).typed(countType(1), asMoment)
}

// plusSQL adds a constant.
func plusSQL(n string, addend int64) string {
	switch {
	case addend > 0:
		return fmt.Sprintf("(%s + %d)", n, addend)
	case addend < 0:
		return fmt.Sprintf("(%s - %d)", n, -addend)
	}
	return n
}

// asClock reads an argument as a TIME, unless it is a date or a datetime, whose time of day is meant.
func asClock(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if e.Type().Kind().Temporal() {
		return e, nil
	}
	return asTime(env, e)
}

// modulus is how many of a unit within the day make the next one. Hours have none: a TIME may hold 838.
func (u intervalUnit) modulus() int64 {
	return map[string]int64{"MINUTE": 60, "SECOND": 60, "MICROSECOND": schema.MicrosPerSecond}[u.name]
}

// within is the part of a time that a unit names, with the time's sign.
func (u intervalUnit) within(micros int64) int64 {
	switch u.micros {
	case schema.MicrosPerHour:
		return micros / u.micros
	case 1:
		return micros % schema.MicrosPerSecond
	}
	return micros / u.micros % 60
}

func (c *calendar) within(unit intervalUnit, m moment) string {
	if m.t.Kind() != schema.KindTime && unit.micros > schema.MicrosPerSecond {
		return c.field(strings.ToLower(unit.name), moment{c.timestamp(m), dateTimeType(0)})
	}
	sql := c.quotient(c.timeOfDay(m), unit.micros)
	if modulus := unit.modulus(); modulus > 0 {
		return fmt.Sprintf("(%s %% %d)", sql, modulus)
	}
	return sql
}

// clockPart is HOUR, MINUTE, SECOND or MICROSECOND, which drop a time's sign.
func clockPart(name string, digits int) *entry {
	unit := unitParts[name][0]
	return temporalFunction(strings.ToLower(name),
		func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			n := unit.within(timeOfDay(args[0]))
			return schema.IntValue(max(n, -n)), nil
		},
		temporalCall,
		func(c *calendar, call *algebra.Call) string {
			m := c.moment(call.Args[0])
			if m.t.Kind() == schema.KindTime {
				return "abs(" + algebra.Bare(c.within(unit, m)) + ")"
			}
			return c.within(unit, m)
		}).typed(countType(digits), asClock)
}

// digitsFactor makes room for a unit's digits at the end of a number.
func (u intervalUnit) digitsFactor() int64 {
	if u.micros == 1 {
		return schema.MicrosPerSecond
	}
	return 100
}

func bindExtract(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	name, parts, err := unitOf(args[0])
	if err != nil {
		return nil, err
	}
	e, last := args[1], parts[len(parts)-1]
	switch name {
	case "QUARTER", "MONTH", "WEEK", "DAY":
		return Call(env, strings.ToLower(name), e)
	}
	digits := 2*len(parts) + 2
	if last.micros == 1 {
		digits += 4
	}
	if !last.hasTime() {
		if e, err = asWholeDate(env, e); err != nil {
			return nil, err
		}
	}
	return self.call(countType(digits), append([]algebra.Expr{keywordConst(name)}, withWrittenZone(env, e)...)...), nil
}

// extract writes the parts side by side as one number, with a time's sign.
func extract(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	v, info := readEither(args[1], zoneArgument(args, 2), true)
	if v.IsNull() {
		return v, nil
	}
	// MySQL takes a date that is oddly written for a time, if the unit is one of the clock.
	if text := args[1].Text(); v.Kind() == schema.KindDate && (info.Leftover || strings.ContainsAny(text, "/.")) {
		return schema.Value{}, errNoOneReading(fmt.Sprintf("EXTRACT(%s FROM '%.40s')", args[0].Text(), text))
	}
	var n int64
	for _, unit := range unitParts[args[0].Text()] {
		n *= unit.digitsFactor()
		switch {
		case unit.hasTime():
			n += unit.within(timeOfDay(v))
		case unit.name == "YEAR":
			n += int64(v.Clock().Year())
		case unit.name == "MONTH":
			n += int64(v.Clock().Month())
		case v.Kind() != schema.KindTime:
			n += int64(v.Clock().Day())
		}
	}
	return schema.IntValue(n), nil
}

func extractOnMySQL(p algebra.Printer, call *algebra.Call) string {
	name, _ := constantValue(call.Args[0])
	return "EXTRACT(" + name.Text() + " FROM " + partialDateOnMySQL(p, call.Args[1]) + ")"
}

func extractForm(c *calendar, call *algebra.Call) string {
	name, _ := constantValue(call.Args[0])
	m, sql := c.momentOften(call.Args[1]), ""
	if !m.t.Kind().Temporal() {
		return ""
	}
	for _, unit := range unitParts[name.Text()] {
		var part string
		switch {
		case unit.hasTime():
			part = c.within(unit, m)
		case m.t.Kind() == schema.KindTime:
			continue
		default:
			part = c.field(strings.ToLower(unit.name), m)
		}
		if sql != "" {
			part = fmt.Sprintf("(%s * %d + %s)", castSQL(sql, "BIGINT"), unit.digitsFactor(), part)
		}
		sql = part
	}
	return sql
}
