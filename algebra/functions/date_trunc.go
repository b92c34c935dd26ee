package functions

import (
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// MySQL has no DATE_TRUNC, so the entry stays internal, and the front end marks its calls.
func init() {
	e := temporalFunction("date_trunc", dateTrunc, dateTruncOnMySQL, dateTruncForm)
	e.minArgs, e.maxArgs, e.bind = 2, 2, bindDateTrunc
	define(e)
}

// sinceStartOnMySQL has, for each unit, the interval from the midnight of a moment {1} to the start of its unit.
var sinceStartOnMySQL = map[string]string{
	"YEAR":    "+ INTERVAL (1 - DAYOFYEAR({1})) DAY",
	"QUARTER": "+ INTERVAL (1 - DAYOFMONTH({1})) DAY - INTERVAL ((MONTH({1}) - 1) % 3) MONTH",
	"MONTH":   "+ INTERVAL (1 - DAYOFMONTH({1})) DAY",
	"WEEK":    "- INTERVAL WEEKDAY({1}) DAY",
	"DAY":     "+ INTERVAL 0 DAY",
	"HOUR":    "+ INTERVAL HOUR({1}) HOUR",
	"MINUTE":  "+ INTERVAL (HOUR({1}) * 60 + MINUTE({1})) MINUTE",
	"SECOND":  "+ INTERVAL (HOUR({1}) * 3600 + MINUTE({1}) * 60 + SECOND({1})) SECOND",
}

// bindDateTrunc gives a date for a date, and a datetime for anything else.
func bindDateTrunc(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	if args[1].Type().Kind() == schema.KindTime {
		return nil, errNoOneReading("DATE_TRUNC of a TIME")
	}
	moment, err := asMoment(env, args[1])
	if err != nil {
		return nil, err
	}
	t := dateTimeType(0)
	if moment.Type().Kind() == schema.KindDate {
		t = dateType
	}
	if isNullConst(args[0]) {
		return algebra.NullConst(t), nil
	}
	var unit string
	if v, ok := constantValue(args[0]); ok && isString(args[0].Type()) {
		unit = strings.ToUpper(v.Text())
	}
	if sinceStartOnMySQL[unit] == "" {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to DATE_TRUNC: the first must be a constant, " +
			"one of 'year', 'quarter', 'month', 'week', 'day', 'hour', 'minute' and 'second'")
	}
	return self.call(t, keywordConst(unit), moment), nil
}

func dateTrunc(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	unit, days := unitParts[args[0].Text()][0], daysOf(args[1])
	var sinceMidnight int64
	switch clock := args[1].Clock(); {
	case unit.months > 0:
		month := int(clock.Month())
		days = daysFromCivil(clock.Year(), month-(month-1)%int(unit.months), 1)
	case unit.name == "WEEK":
		days -= int64(clock.Weekday()-time.Monday+7) % 7
	default:
		sinceMidnight = timeOfDay(args[1]) / unit.micros * unit.micros
	}
	return temporalValue(days*schema.MicrosPerDay+sinceMidnight, call.T), nil
}

func dateTruncOnMySQL(p algebra.Printer, call *algebra.Call) string {
	start := expand(p, "DATE({1}) "+sinceStartOnMySQL[boundUnit(call.Args[0]).name], call.Args...)
	switch {
	case start == "":
		return ""
	case call.T.Kind() == schema.KindDate:
		return castSQL(start, "DATE")
	}
	return castSQL(start, "DATETIME")
}

func dateTruncForm(c *calendar, call *algebra.Call) string {
	unit := strings.ToLower(boundUnit(call.Args[0]).name)
	return c.as(c.truncated(unit, c.moment(call.Args[1])), call.T)
}
