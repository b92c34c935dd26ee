package functions

import (
	"fmt"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(
		temporalFunction("to_days", toDays, temporalCall, toDaysForm).typed(countType(7), asMoment),
		temporalFunction("to_seconds", toSeconds, temporalCall, toSecondsForm).typed(countType(12), asMoment),
		temporalFunction("from_days", fromDays, temporalCall, fromDaysForm).typed(dateType, asWrappedInt),
		temporalFunction("last_day", lastDayOfMonth, temporalCall, lastDayForm).typed(dateType, asWholeDate),
		temporalFunction("makedate", makeDate, temporalCall, makeDateForm).typed(dateType, asWrappedInt, asWrappedInt),
		temporalFunction("datediff", dateDiff, temporalCall, dateDiffForm).typed(countType(7), asMoment, asMoment),
		temporalFunction("timestampdiff", timestampDiff, timestampDiffOnMySQL, timestampDiffForm).boundBy(3, 3, bindTimestampDiff),
		periodFunction("period_add", periodAdd), periodFunction("period_diff", periodDiff),
	)
}

func toDays(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	return schema.IntValue(dayNumber(daysOf(args[0]))), nil
}

func toDaysForm(c *calendar, call *algebra.Call) string {
	return plusSQL(c.days(c.moment(call.Args[0])), dayNumberOfEpoch)
}

// microsSinceYearZero counts in MySQL's calendar.
func microsSinceYearZero(v schema.Value) int64 {
	return dayNumber(daysOf(v))*schema.MicrosPerDay + timeOfDay(v)
}

func toSeconds(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	return schema.IntValue(microsSinceYearZero(args[0]) / schema.MicrosPerSecond), nil
}

func toSecondsForm(c *calendar, call *algebra.Call) string {
	return plusSQL(c.seconds(c.moment(call.Args[0])), dayNumberOfEpoch*secondsPerDay)
}

// FROM_DAYS is NULL for a few days past the year 9999, and then a zero date, as before the year 1.
const (
	firstDayNumber    = firstDay + dayNumberOfEpoch
	lastDayNumber     = lastDay + dayNumberOfEpoch
	lastNullDayNumber = 3_652_499
)

func fromDays(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	n := args[0].Int()
	if n < firstDayNumber || n > lastNullDayNumber {
		return schema.Value{}, errZeroDate
	}
	return temporalValue((n-dayNumberOfEpoch)*schema.MicrosPerDay, call.T), nil
}

func fromDaysForm(c *calendar, call *algebra.Call) string {
	n := c.momentOften(call.Args[0])
	return caseSQL(
		betweenSQL(n.sql, firstDayNumber, lastDayNumber), "(DATE '1970-01-01' + "+plusSQL(castSQL(n.sql, "INTEGER"), -dayNumberOfEpoch)+")",
		"NOT "+betweenSQL(n.sql, firstDayNumber, lastNullDayNumber), c.zeroDate(n, dateType))
}

func lastDayOfMonth(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	year, month, _ := args[0].Clock().Date()
	return schema.DateValue(daysFromCivil(year, int(month), schema.DaysInMonth(year, int(month)))), nil
}

func lastDayForm(c *calendar, call *algebra.Call) string {
	m := c.moment(call.Args[0])
	return c.pick(castSQL(c.truncated("month", m).sql+" + INTERVAL '1 month -1 day'", "DATE"), "last_day("+algebra.Bare(m.sql)+")")
}

func makeDate(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	year, day := args[0].Int(), args[1].Int()
	if year < 0 || year > 9999 || day < 1 || day > lastDayNumber {
		return schema.Value{}, nil
	}
	if year < 100 {
		year = int64(schema.FullYear(int(year)))
	}
	return temporalValue(daysFromCivil(int(year), 1, int(day))*schema.MicrosPerDay, call.T), nil
}

// fullYearSQL reads a year below 100 as one from 1970 to 2069.
func fullYearSQL(year string) string {
	return caseSQL(year+" >= 100", year, "(("+year+" + 30) % 100 + 1970)")
}

func makeDateForm(c *calendar, call *algebra.Call) string {
	year, day := c.often(call.Args[0]), c.often(call.Args[1])
	date := fmt.Sprintf("(make_date(%s, 1, 1) + (%s - 1))", fullYearSQL(castSQL(year, "INTEGER")), castSQL(day, "INTEGER"))
	return caseSQL(betweenSQL(year, 0, 9999)+" AND "+betweenSQL(day, 1, lastDayNumber), c.capped(moment{date, dateType}))
}

func dateDiff(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	return schema.IntValue(dayNumber(daysOf(args[0])) - dayNumber(daysOf(args[1]))), nil
}

func dateDiffForm(c *calendar, call *algebra.Call) string {
	return "(" + c.date(c.moment(call.Args[0])) + " - " + c.date(c.moment(call.Args[1])) + ")"
}

func bindTimestampDiff(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	name, parts, err := unitOf(args[0])
	if err != nil {
		return nil, err
	}
	if len(parts) > 1 {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to timestampdiff: %s is not a single unit", name)
	}
	moments, err := convertEach(env, args[1:], asMoment)
	if err != nil {
		return nil, err
	}
	return self.call(signedType, keywordConst(name), moments[0], moments[1]), nil
}

// evenMonth is longer than any month. If all months were so long, whole months between two
// datetimes would be a plain quotient, and that is how MySQL counts them.
const evenMonth = 32 * schema.MicrosPerDay

func timestampDiff(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	unit := unitParts[args[0].Text()][0]
	if unit.months == 0 {
		return schema.IntValue((microsSinceYearZero(args[2]) - microsSinceYearZero(args[1])) / unit.micros), nil
	}
	position := func(v schema.Value) int64 {
		year, month, day := v.Clock().Date()
		return int64(year*12+int(month))*evenMonth + int64(day)*schema.MicrosPerDay + timeOfDay(v)
	}
	return schema.IntValue((position(args[2]) - position(args[1])) / (evenMonth * unit.months)), nil
}

func timestampDiffOnMySQL(p algebra.Printer, call *algebra.Call) string {
	return expand(p, "TIMESTAMPDIFF("+boundUnit(call.Args[0]).name+", {1}, {2})", call.Args...)
}

func timestampDiffForm(c *calendar, call *algebra.Call) string {
	unit := boundUnit(call.Args[0])
	position := func(e algebra.Expr) string {
		if unit.months == 0 {
			return c.epochMicros(c.moment(e))
		}
		m := c.momentOften(e)
		sql := timesSQL("("+c.months(m)+" * 32 + "+c.field("day", m)+")", schema.MicrosPerDay)
		if m.isDate() {
			return sql
		}
		return "(" + sql + " + " + c.timeOfDay(m) + ")"
	}
	return c.quotient("("+position(call.Args[2])+" - "+position(call.Args[1])+")", unit.micros+evenMonth*unit.months)
}

// periodFunction is PERIOD_ADD or PERIOD_DIFF. They fail on what is not YYMM or YYYYMM, so only MySQL has a form.
func periodFunction(name string, eval temporalEval) *entry {
	return temporalFunction(name, eval, temporalCall, nil).boundBy(2, 2, func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
		args, err := convertEach(env, args, asWrappedInt)
		if err != nil {
			return nil, err
		}
		return self.call(nullLike(signedType, args...), args...), nil
	})
}

// periodMonths counts a period's months from January of the year 0.
func periodMonths(call *algebra.Call, period schema.Value) (uint64, error) {
	year, month := period.Int()/100, period.Int()%100
	if month < 1 || month > 12 {
		return 0, schema.ErrArguments.Errorf("Incorrect arguments to %s", call.Fn.Name)
	}
	if year < 100 {
		year = int64(schema.FullYear(int(year)))
	}
	return uint64(year*12 + month - 1), nil
}

func periodAdd(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	months, err := periodMonths(call, args[0])
	if months += args[1].Uint(); months == 0 {
		return schema.IntValue(0), err
	}
	year := months / 12
	if year < 100 {
		year = uint64(schema.FullYear(int(year)))
	}
	return schema.IntValue(int64(year*100 + months%12 + 1)), err
}

func periodDiff(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	later, err := periodMonths(call, args[0])
	if err != nil {
		return schema.Value{}, err
	}
	earlier, err := periodMonths(call, args[1])
	return schema.IntValue(int64(later - earlier)), err
}
