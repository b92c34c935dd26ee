package functions

import (
	"fmt"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// calendar writes the date arithmetic of PostgreSQL and DuckDB. Both reach far past the years
// 1 to 9999, so a form must check its own range.
type calendar struct {
	algebra.Printer
	declined bool
}

// calendarForm is a form that is written with a calendar.
type calendarForm func(c *calendar, call *algebra.Call) string

func (f calendarForm) form() algebra.Form {
	if f == nil {
		return nil
	}
	return func(p algebra.Printer, call *algebra.Call) string {
		c := &calendar{Printer: p}
		if sql := f(c, call); !c.declined {
			return sql
		}
		return ""
	}
}

// moment is the SQL of a date or a datetime.
type moment struct {
	sql string
	t   schema.Type
}

func (m moment) isDate() bool { return m.t.Kind() == schema.KindDate }

func (c *calendar) decline() string {
	c.declined = true
	return ""
}

// often prints an operand that the form names more than once. Date buckets nest deeper than
// repeatable allows, so it is the length of the text that keeps nested forms from multiplying.
func (c *calendar) often(e algebra.Expr) string {
	const maxDepth, maxLength = 12, 32 << 10
	if c.declined || !shallowerThan(e, maxDepth) || algebra.Volatile(e) {
		return c.decline()
	}
	sql := c.Value(e)
	if len(sql) > maxLength {
		return c.decline()
	}
	return sql
}

func (c *calendar) moment(e algebra.Expr) moment { return moment{c.Value(e), e.Type()} }

func (c *calendar) momentOften(e algebra.Expr) moment { return moment{c.often(e), e.Type()} }

func (c *calendar) pick(postgres, duckdb string) string {
	if c.Engine() == schema.Postgres {
		return postgres
	}
	return duckdb
}

// quoted prints a text constant.
func (c *calendar) quoted(s string) string { return c.Value(keywordConst(s)) }

// quotient divides integers toward zero.
func (c *calendar) quotient(n string, by int64) string {
	if by == 1 {
		return n
	}
	return fmt.Sprintf("(%s %s %d)", n, c.pick("/", "//"), by)
}

func (c *calendar) double(n string) string { return castSQL(n, c.TypeName(doubleType)) }

func (c *calendar) date(m moment) string {
	if m.isDate() {
		return m.sql
	}
	return castSQL(m.sql, "DATE")
}

func (c *calendar) timestamp(m moment) string {
	if m.isDate() {
		return castSQL(m.sql, "TIMESTAMP")
	}
	return m.sql
}

// as converts between a date and a datetime.
func (c *calendar) as(m moment, t schema.Type) string {
	if t.Kind() == schema.KindDate {
		return c.date(m)
	}
	return c.timestamp(m)
}

// literal prints a date or a datetime, of any year from 1 on.
func (c *calendar) literal(micros int64, t schema.Type) string {
	if t.Kind() == schema.KindDate {
		return "DATE '" + schema.Format(schema.DateValue(daysOf(schema.DateTimeValue(micros))), t) + "'"
	}
	if t.Scale = 0; micros%schema.MicrosPerSecond != 0 {
		t.Scale = schema.MaxTemporalScale
	}
	return "TIMESTAMP '" + schema.Format(schema.DateTimeValue(micros), t) + "'"
}

// field reads a part that both engines know by one name: year, quarter, month, day, doy, dow, isodow, hour or minute.
func (c *calendar) field(name string, m moment) string {
	sql := "date_part('" + name + "', " + algebra.Bare(m.sql) + ")"
	return c.pick(castSQL(sql, "INTEGER"), sql)
}

// truncated is the start of a year, a month, a day, an hour, a minute or a second.
func (c *calendar) truncated(unit string, m moment) moment {
	sql := "date_trunc('" + unit + "', " + algebra.Bare(c.timestamp(m)) + ")"
	return moment{sql, dateTimeType(0)}
}

// days counts from 1970-01-01.
func (c *calendar) days(m moment) string { return "(" + c.date(m) + " - DATE '1970-01-01')" }

// months counts from January of the year 0.
func (c *calendar) months(m moment) string {
	return "(" + c.field("year", m) + " * 12 + " + c.field("month", m) + " - 1)"
}

// seconds counts whole seconds from 1970-01-01, as a BIGINT.
func (c *calendar) seconds(m moment) string {
	if m.t.Scale > 0 {
		m = c.truncated("second", m)
	}
	if c.Engine() == schema.Postgres {
		return castSQL("date_part('epoch', "+algebra.Bare(m.sql)+")", "BIGINT")
	}
	return c.quotient(c.epochMicros(m), schema.MicrosPerSecond)
}

// epochMicros counts microseconds from 1970-01-01, as a BIGINT.
func (c *calendar) epochMicros(m moment) string {
	switch {
	case c.Engine() == schema.DuckDB:
		return "epoch_us(" + algebra.Bare(c.timestamp(m)) + ")"
	case m.t.Scale == 0:
		return "(" + c.seconds(m) + " * 1000000)"
	}
	return "CAST(EXTRACT(EPOCH FROM " + m.sql + ") * 1000000 AS BIGINT)"
}

// timeOfDay is the microseconds of a time, or those since midnight, as a BIGINT.
func (c *calendar) timeOfDay(m moment) string {
	if m.t.Kind() == schema.KindTime {
		return castSQL(m.sql, "BIGINT")
	}
	clock := castSQL(c.timestamp(m), "TIME")
	return c.pick("CAST(date_part('epoch', "+clock+") * 1000000 AS BIGINT)", "epoch_us("+clock+")")
}

// interval is so many months, days, seconds or microseconds. PostgreSQL multiplies by a
// double, which is exact for any count of seconds in range, and for microseconds within a TIME.
func (c *calendar) interval(count, unit string) string {
	if _, err := strconv.ParseInt(count, 10, 64); err == nil {
		return "INTERVAL '" + count + " " + unit + "s'"
	}
	if c.Engine() == schema.Postgres {
		return "(" + count + " * INTERVAL '1 " + unit + "')"
	}
	switch unit {
	case "second":
		return "to_microseconds(" + castSQL(count, "BIGINT") + " * 1000000)"
	case "microsecond":
		return "to_microseconds(" + castSQL(count, "BIGINT") + ")"
	}
	return "to_" + unit + "s(" + castSQL(count, "INTEGER") + ")"
}

// plusMicros adds a constant to a datetime.
func (c *calendar) plusMicros(m moment, micros int64) moment {
	t := dateTimeType(schema.MaxTemporalScale)
	var parts []string
	for _, part := range [...]struct {
		count int64
		unit  string
	}{
		{micros / schema.MicrosPerDay, "days"},
		{micros % schema.MicrosPerDay / schema.MicrosPerSecond, "seconds"},
		{micros % schema.MicrosPerSecond, "microseconds"},
	} {
		if part.count != 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.count, part.unit))
		}
	}
	if parts == nil {
		return moment{c.timestamp(m), t}
	}
	return moment{"(" + m.sql + " + INTERVAL '" + strings.Join(parts, " ") + "')", t}
}

// capped makes NULL of what lies past the year 9999. LEAST skips a NULL, so that too ends as NULL.
func (c *calendar) capped(m moment) string {
	limit := c.literal(schema.MaxDateTime+1, m.t)
	return "NULLIF(LEAST(" + algebra.Bare(m.sql) + ", " + limit + "), " + limit + ")"
}

// refusal fails on PostgreSQL, for the rows that reach it, with an error that holds a message.
// The culprit, an operand, keeps the planner from evaluating it beforehand.
func (c *calendar) refusal(message, culprit string, t schema.Type) string {
	return castSQL(c.quoted(message+": ")+" || "+castSQL(culprit, "TEXT"), c.TypeName(t))
}

// zeroDate fails for the rows that reach it, as errZeroDate does.
func (c *calendar) zeroDate(culprit moment, t schema.Type) string {
	if c.Engine() == schema.Postgres {
		return c.refusal(zeroDateMessage, culprit.sql, t)
	}
	return c.Fallback(&algebra.Call{Fn: &table["zero date"].Function, Args: []algebra.Expr{printedAs(culprit.sql, culprit.t)}, T: t})
}

func init() {
	define(temporalFunction("zero date", func(*algebra.Call, []schema.Value) (schema.Value, error) {
		return schema.Value{}, errZeroDate
	}, nil, nil))
}

// caseSQL is a searched CASE of conditions and values in turn, and perhaps a last value for ELSE.
func caseSQL(arms ...string) string {
	sql := "(CASE"
	for ; len(arms) > 1; arms = arms[2:] {
		sql += " WHEN " + arms[0] + " THEN " + algebra.Bare(arms[1])
	}
	if len(arms) == 1 {
		sql += " ELSE " + algebra.Bare(arms[0])
	}
	return sql + " END)"
}

func betweenSQL(n string, low, high int64) string {
	return fmt.Sprintf("%s BETWEEN %d AND %d", n, low, high)
}

// timesSQL multiplies by a constant.
func timesSQL(n string, factor int64) string {
	if factor == 1 {
		return n
	}
	return fmt.Sprintf("(%s * %d)", n, factor)
}

// temporalCall is the MySQL form NAME(arguments) of a date function.
func temporalCall(p algebra.Printer, call *algebra.Call) string {
	args := printEach(call.Args, func(e algebra.Expr) string { return partialDateOnMySQL(p, e) })
	return connectionText(p, strings.ToUpper(call.Fn.Name)+"("+strings.Join(args, ", ")+")", call.T)
}

// connectionText moves what MySQL makes in the connection's collation into that of its type.
func connectionText(p algebra.Printer, sql string, t schema.Type) string {
	if t.Kind() != schema.KindText || t.Collation == schema.DefaultCollation {
		return sql
	}
	return collatedSQL(p, sql, t.Collation)
}

// withArguments declines a call of more arguments, which are then the session's zone: a shard runs in UTC.
func withArguments(n int, form algebra.Form) algebra.Form {
	return func(p algebra.Printer, call *algebra.Call) string {
		if len(call.Args) > n {
			return ""
		}
		return form(p, call)
	}
}
