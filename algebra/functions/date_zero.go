package functions

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// This file computes with the zero date: see schema.OddDate. A MySQL shard does so by itself,
// PostgreSQL is never sent one, and DuckDB hands the rows that have one to Go.

// ZeroDateOnDuckDB is the SQL of the day that stands for the zero date.
var ZeroDateOnDuckDB = plusSQL("DATE '1970-01-01'", schema.ZeroDate(schema.KindDate).Int())

func init() {
	define(
		temporalFunction("same date", toDateTime, sameDateOnMySQL, toDateTimeForm),
		temporalFunction("framed date", toDateTime, template("{0}"), toDateTimeForm),
		temporalFunction("calendar date", toDateTime, template("({0} + INTERVAL 0 DAY)"), toDateTimeForm),
	)
}

// sameDate gives a date the type that it shares with others. Unlike a cast, it never makes NULL of the zero date.
func sameDate(env *Env, e algebra.Expr, to schema.Type) (algebra.Expr, error) {
	if from := e.Type(); !from.OddDates || from.Base == to.Base && from.Scale == to.Scale {
		return Cast(env, e, to)
	}
	return table["same date"].call(to.Nullable(), e), nil
}

// sameDateOnMySQL declines a TIMESTAMP and a computed date, whose zero MySQL's cast may not keep.
func sameDateOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if column, ok := call.Args[0].(*algebra.Column); ok && column.T.Base != schema.Timestamp {
		return mysqlTemporal(p.Value(column), call.T)
	}
	return ""
}

// comparedDate follows MySQL, in which a subquery's zero date is NULL where it is compared with a date.
func (env *Env) comparedDate(e algebra.Expr) algebra.Expr {
	if _, isSubquery := e.(*algebra.Subquery); !isSubquery || !e.Type().OddDates || env.AllowsZeroDate {
		return e
	}
	return table["calendar date"].call(e.Type(), e)
}

// FramedDate is the key of a window whose frame is an interval. No interval leads to or from the zero date, so that is refused.
func FramedDate(key algebra.Expr) algebra.Expr {
	if !key.Type().OddDates {
		return key
	}
	return table["framed date"].call(key.Type(), key)
}

// unknownAtZero makes a condition NULL for the zero TIMESTAMP, in a shape that an index can still answer.
func unknownAtZero(cond, stamp algebra.Expr) algebra.Expr {
	if shown := algebra.CallOf(stamp, "in zone"); shown != nil {
		stamp = shown.Args[0]
	}
	if cond == nil || !stamp.Type().OddDates || stamp.Type().Base != schema.Timestamp {
		return cond
	}
	zero, unknown := IsZeroDate(stamp), algebra.NullConst(boolType)
	return Or(And(cond, Or(Not(zero), unknown)), And(zero, unknown))
}

func hasOddDates(t schema.Type) bool { return t.OddDates }

func zeroDateConst(kind schema.Kind) *algebra.Const {
	t := dateTimeType(0)
	if kind == schema.KindDate {
		t = dateType
	}
	t.OddDates = true
	return algebra.NewConst(schema.ZeroDate(t.Kind()), t)
}

func isZeroDateConst(e algebra.Expr) bool {
	v, _ := constantValue(e)
	return v.IsZeroDate()
}

// IsZeroDate is the condition that a date is 0000-00-00.
func IsZeroDate(e algebra.Expr) algebra.Expr { return compared("=", e, zeroDateConst(e.Type().Kind())) }

// atZeroDate gives a function's result where an argument is the zero date.
func atZeroDate(call *algebra.Call, args []schema.Value, eval temporalEval) (schema.Value, error) {
	switch call.Fn.Name {
	case "dayofyear", "dayofweek", "weekday", "week", "yearweek", "to_days", "to_seconds", "last_day", "monthname", "dayname",
		"date_add", "date_sub", "addtime", "subtime", "datediff", "timestampdiff", "convert_tz", "calendar date", "date_trunc":
		return schema.Value{}, nil
	case "year", "quarter", "month", "dayofmonth", "extract", "to year":
		return schema.IntValue(0), nil
	case "to date", "to datetime":
		if call.Args[0].Type().Base == schema.Timestamp {
			return schema.Value{}, nil
		}
		return schema.ZeroDate(call.T.Kind()), nil
	case "same date", "in zone":
		return schema.ZeroDate(call.T.Kind()), nil
	case "hour", "minute", "second", "microsecond", "time_to_sec", "to time", "unix_timestamp", "temporal text", "temporal number":
		return eval(call, args)
	case "date_format", "time_format":
		return formatZeroDate(args[1].Text())
	}
	return schema.Value{}, errZeroDate
}

// formatZeroDate has no names for the zero date. MySQL's numbers for its week are overflows, and are refused.
func formatZeroDate(layout string) (schema.Value, error) {
	switch {
	case usesSpecifier(layout, "MbWaw"):
		return schema.Value{}, nil
	case usesSpecifier(layout, "DjUuVvXx"):
		return schema.Value{}, errZeroDate
	}
	// A time has zeros for all parts of a date.
	return formatTemporal(schema.TimeValue(0), layout), nil
}

// withOddDates keeps the dates that are not in the calendar from an evaluation.
func withOddDates(eval temporalEval) temporalEval {
	if eval == nil {
		return nil
	}
	return func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
		if !slices.ContainsFunc(args, schema.Value.IsOddDate) {
			return eval(call, args)
		}
		if i := slices.IndexFunc(args, schema.Value.IsPartialDate); i >= 0 {
			return schema.Value{}, schema.ErrPartialDate(args[i])
		}
		return atZeroDate(call, args, eval)
	}
}

// besideZeroDates keeps a DuckDB form for the rows in which no column is the zero date. It tests
// the columns and not the arguments, because a form may look through the calls below it.
func besideZeroDates(form algebra.Form) algebra.Form {
	if form == nil {
		return nil
	}
	return func(p algebra.Printer, call *algebra.Call) string {
		if algebra.Contains(call, isZeroDateConst) {
			return ""
		}
		var tests []string
		inCalendar := algebra.Replace(call, func(e algebra.Expr) algebra.Expr {
			column, ok := e.(*algebra.Column)
			if !ok || !column.T.OddDates {
				return nil
			}
			if test := p.Condition(IsZeroDate(column)); !slices.Contains(tests, test) {
				tests = append(tests, test)
			}
			return printedAs(p.Value(column), column.T)
		})
		sql := form(p, inCalendar.(*algebra.Call))
		if sql == "" || tests == nil {
			return sql
		}
		return caseSQL(strings.Join(tests, " OR "), p.Fallback(call), sql)
	}
}

// zeroDateKey is what a server compares with in place of the zero date, or "" for any other operand.
// MySQL refuses the date as a literal, and on PostgreSQL any day before all others will do.
func zeroDateKey(p algebra.Printer, e algebra.Expr) string {
	if !isZeroDateConst(e) {
		return ""
	}
	return [...]string{schema.MySQL: "0", schema.Postgres: "DATE '-infinity'", schema.DuckDB: ""}[p.Engine()]
}

// mayBeZeroInZone finds a TIMESTAMP in the session's zone. MySQL would compare its zero as NULL, being no bare column.
func mayBeZeroInZone(e algebra.Expr) bool {
	return e.Type().OddDates && algebra.CallOf(e, "in zone") != nil
}

// dateDigitsOnMySQL is text that sorts as a date does.
func dateDigitsOnMySQL(p algebra.Printer, e algebra.Expr) string {
	if isZeroDateConst(e) {
		return "'" + strings.Repeat("0", len("YYYYMMDDhhmmssffffff")) + "'"
	}
	return "DATE_FORMAT(" + p.Value(e) + ", '%Y%m%d%H%i%s%f')"
}

// inCalendarOnMySQL is the condition that a date is not an odd one.
func inCalendarOnMySQL(m moment) string { return "TO_DAYS(" + algebra.Bare(m.sql) + ") IS NOT NULL" }
