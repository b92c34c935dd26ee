package functions

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// MySQL converts only the instants from 1970-01-01 00:00:01 to 3001-01-18 23:59:59.999999 UTC.
const (
	firstInstant  = schema.MicrosPerSecond
	endOfInstants = 32_536_771_200 * schema.MicrosPerSecond
)

func init() {
	anywhere := func(name string, eval temporalEval, form calendarForm) *entry {
		return temporalFunction(name, eval, form.form(), form)
	}
	define(
		anywhere("in zone", inZone, inZoneForm),
		anywhere("convert_tz", convertZone, convertZoneForm).boundBy(3, 3, bindConvertZone),
		anywhere("unix_timestamp", unixTimestamp, unixTimestampForm).boundBy(0, 1, bindUnixTimestamp),
		anywhere("from_unixtime", fromUnixTime, fromUnixTimeForm).boundBy(1, 2, bindFromUnixTime),
	)
}

func (env *Env) zoneName() string {
	if env == nil {
		return ""
	}
	return env.Zone
}

// withZone adds the session's zone as a last argument, unless it is UTC.
func withZone(env *Env, args ...algebra.Expr) []algebra.Expr {
	if zone, err := schema.ParseZone(env.zoneName()); err == nil && zone == time.UTC {
		return args
	}
	return append(slices.Clip(args), keywordConst(env.Zone))
}

// withWrittenZone is withZone for a function that needs the zone only to read a string with an offset.
func withWrittenZone(env *Env, args ...algebra.Expr) []algebra.Expr {
	mayHoldOffset := func(e algebra.Expr) bool {
		if v, ok := constantValue(e); ok && isWritten(e) {
			_, info := readDateTime(v, time.UTC)
			return info.Zoned
		}
		return isWritten(e)
	}
	if !slices.ContainsFunc(args, mayHoldOffset) {
		return args
	}
	return withZone(env, args...)
}

// zoneArgument is the zone that withZone added after so many arguments.
func zoneArgument(args []schema.Value, i int) *time.Location {
	if i < len(args) {
		if zone, ok := zoneNamed(args[i]); ok {
			return zone
		}
	}
	return time.UTC
}

func zoneNamed(name schema.Value) (*time.Location, bool) {
	zone, err := schema.ParseZone(name.Text())
	return zone, err == nil && name.Text() != ""
}

// InZone is a TIMESTAMP value, which is held in UTC, as the session sees it.
func InZone(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if zone, err := schema.ParseZone(env.zoneName()); err != nil || zone == time.UTC {
		return e, err
	}
	return table["in zone"].call(e.Type(), withZone(env, e)...), nil
}

func inZone(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	return schema.DateTimeValue(schema.ToZone(args[0].Int(), zoneArgument(args, 1))), nil
}

func bindConvertZone(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	args, err := convertInTurn(env, args, asDateTime, asText, asText)
	if err != nil {
		return nil, err
	}
	return self.call(dateTimeType(args[0].Type().Scale), args...), nil
}

func convertZone(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	from, knownFrom := zoneNamed(args[1])
	to, knownTo := zoneNamed(args[2])
	if !knownFrom || !knownTo {
		return schema.Value{}, nil
	}
	instant, _ := schema.FromZone(args[0].Int(), from)
	if instant < firstInstant || instant >= endOfInstants {
		return args[0], nil
	}
	return schema.DateTimeValue(schema.ToZone(instant, to)), nil
}

func bindUnixTimestamp(env *Env, self *entry, args []algebra.Expr) (_ algebra.Expr, err error) {
	if len(args) == 0 {
		return algebra.NewConst(schema.IntValue(env.now().Unix()), signedType), nil
	}
	e := args[0]
	t := nullLike(signedType, e)
	if scale := writtenScale(e, readDateTime); scale > 0 {
		t = nullLike(schema.DecimalType(len(strconv.Itoa(endOfInstants/schema.MicrosPerSecond))+1+scale, scale), e)
	}
	// A TIMESTAMP knows its instant, even in the hour that the session's clocks show twice.
	if shown := algebra.CallOf(e, "in zone"); shown != nil {
		return self.call(t, shown.Args[0]), nil
	}
	if e.Type().Kind() == schema.KindTime {
		if e, err = asDateTime(env, e); err != nil {
			return nil, err
		}
	}
	return self.call(t, withZone(env, e)...), nil
}

// unixTimestamp is 0 for what is no date, and for an instant out of range.
func unixTimestamp(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	zone := zoneArgument(args, 1)
	v, info := readDateTime(args[0], time.UTC)
	if info.Zoned && !v.IsNull() {
		v = schema.DateTimeValue(schema.ToZone(v.Int(), zone))
	}
	instant, _ := schema.FromZone(v.Int(), zone)
	if v.IsNull() || instant < firstInstant || instant >= endOfInstants {
		instant = 0
	}
	digits := schema.IntValue(instant / schema.ScaleUnit(call.T.Scale))
	if call.T.Scale == 0 {
		return digits, nil
	}
	return schema.DecimalValue(digits.Unscaled(), call.T.Scale), nil
}

func bindFromUnixTime(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	seconds, err := asSeconds(env, args[0])
	if err != nil {
		return nil, err
	}
	e := self.call(dateTimeType(secondsScale(args[0].Type())), withZone(env, seconds)...)
	if len(args) == 1 {
		return e, nil
	}
	return Call(env, "date_format", e, args[1])
}

func fromUnixTime(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	instant := secondsOf(args[0], halfAwayFromZero)
	if instant < 0 || instant >= endOfInstants || instant == 0 && floatOf(args[0]) <= -1e-9 {
		return schema.Value{}, nil
	}
	return schema.DateTimeValue(schema.ToZone(instant, zoneArgument(args, 1))), nil
}

// zone is the constant zone of an argument that withZone may have left out.
func (c *calendar) zone(call *algebra.Call, i int) *time.Location {
	if i >= len(call.Args) {
		return time.UTC
	}
	name, _ := constantValue(call.Args[i])
	zone, known := zoneNamed(name)
	if !known {
		c.decline()
		return time.UTC
	}
	return zone
}

// plusSeconds adds to a datetime, on MySQL too.
func (c *calendar) plusSeconds(m moment, seconds string) moment {
	switch {
	case seconds == "0":
		return m
	case c.Engine() == schema.MySQL:
		return moment{"(" + m.sql + " + INTERVAL " + seconds + " SECOND)", dateTimeType(m.t.Scale)}
	}
	return moment{"(" + m.sql + " + " + c.interval(seconds, "second") + ")", dateTimeType(m.t.Scale)}
}

// epochSeconds is seconds, on MySQL too.
func (c *calendar) epochSeconds(m moment) string {
	if c.Engine() == schema.MySQL {
		return fmt.Sprintf("(TO_SECONDS(%s) - %d)", algebra.Bare(m.sql), dayNumberOfEpoch*secondsPerDay)
	}
	return c.seconds(m)
}

// stepSQL is values[i], where i of the rising bounds are at most the key. Shards have no time-zone
// tables, so a zone travels as such steps.
func (c *calendar) stepSQL(key string, bounds, values []int64) string {
	list := func(numbers []int64) string {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
	}
	switch {
	case len(bounds) == 0:
		return list(values)
	case c.Engine() == schema.MySQL:
		return fmt.Sprintf("CAST(ELT(INTERVAL(%s, %s) + 1, %s) AS SIGNED)", key, list(bounds), list(values))
	case c.Engine() == schema.Postgres:
		return fmt.Sprintf("((CAST('{%s}' AS BIGINT[]))[width_bucket(%s, CAST('{%s}' AS BIGINT[])) + 1])", list(values), key, list(bounds))
	}
	// DuckDB has no search in a list. Stretches so short that none holds two bounds are found by division.
	const mostStretches = 1000
	first, last, width := bounds[0], bounds[len(bounds)-1], int64(math.MaxInt32)
	for i, bound := range bounds[1:] {
		width = min(width, bound-bounds[i])
	}
	if width < 1 || (last-first)/width > mostStretches {
		return c.decline()
	}
	var nextBounds, atStart []int64
	for start := first; start <= last; start += width {
		i, _ := slices.BinarySearch(bounds, start)
		nextBounds, atStart = append(nextBounds, bounds[i]), append(atStart, values[i])
	}
	stretch := fmt.Sprintf("LEAST(GREATEST((%s - %d) // %d, 0), %d) + 1", key, first, width, len(atStart)-1)
	return fmt.Sprintf("([%s][%s + CAST(%s >= [%s][%[2]s] AS INTEGER)])", list(append(atStart, values[len(bounds)])), stretch, key, list(nextBounds))
}

// toZone is schema.ToZone.
func (c *calendar) toZone(m moment, zone *time.Location) moment {
	var starts, offsets []int64
	for _, period := range schema.ZonePeriods(zone) {
		starts, offsets = append(starts, period.Start), append(offsets, period.East)
	}
	return c.plusSeconds(m, c.stepSQL(c.epochSeconds(m), starts[1:], offsets))
}

// fromZone is schema.FromZone: a clock time is never earlier than the start of its period.
func (c *calendar) fromZone(m moment, zone *time.Location) moment {
	periods := schema.ZonePeriods(zone)
	starts, back := []int64{schema.MinDateTime/schema.MicrosPerSecond - secondsPerDay}, []int64{-periods[0].East}
	var ends []int64
	for i, period := range periods[1:] {
		starts, back, ends = append(starts, period.Start), append(back, -period.East), append(ends, period.Start+periods[i].East)
	}
	clock := c.epochSeconds(m)
	shift := c.stepSQL(clock, ends, back)
	if ends != nil {
		shift = "GREATEST(" + shift + ", " + c.stepSQL(clock, ends, starts) + " - " + clock + ")"
	}
	return c.plusSeconds(m, shift)
}

// convertible is the condition that a zone's clock time is an instant in MySQL's range.
func (c *calendar) convertible(m moment, zone *time.Location) string {
	first, end := schema.ToZone(firstInstant, zone), schema.ToZone(endOfInstants, zone)
	inRange := m.sql + " BETWEEN " + c.literal(first, dateTimeType(0)) + " AND " + c.literal(end-1, dateTimeType(0))
	if c.meetsOddDates(m) {
		return inRange + " AND " + inCalendarOnMySQL(m)
	}
	return inRange
}

func (c *calendar) meetsOddDates(m moment) bool { return c.Engine() == schema.MySQL && m.t.OddDates }

func inZoneForm(c *calendar, call *algebra.Call) string {
	m := c.momentOften(call.Args[0])
	local := c.toZone(m, c.zone(call, 1)).sql
	if c.meetsOddDates(m) {
		return "COALESCE(" + local + ", " + m.sql + ")"
	}
	return local
}

func convertZoneForm(c *calendar, call *algebra.Call) string {
	m, from, to := c.momentOften(call.Args[0]), c.zone(call, 1), c.zone(call, 2)
	converted := c.toZone(c.fromZone(m, from), to).sql
	if c.meetsOddDates(m) {
		return caseSQL(c.convertible(m, from), converted, inCalendarOnMySQL(m), m.sql)
	}
	return caseSQL(c.convertible(m, from), converted, m.sql)
}

func unixTimestampForm(c *calendar, call *algebra.Call) string {
	e, zone := call.Args[0], c.zone(call, 1)
	if !e.Type().Kind().Temporal() {
		return ""
	}
	if c.Engine() == schema.MySQL && zone == time.UTC && e.Type().OddDates {
		return "UNIX_TIMESTAMP(" + algebra.Bare(c.Value(e)) + ")"
	}
	if c.Engine() == schema.MySQL && zone == time.UTC {
		return "UNIX_TIMESTAMP(" + mysqlScaled(c, e) + ")"
	}
	m := c.momentOften(e)
	instant := c.fromZone(m, zone)
	var seconds string
	switch {
	case c.Engine() == schema.MySQL:
		seconds = "UNIX_TIMESTAMP(" + mysqlTemporal(instant.sql, dateTimeType(m.t.Scale)) + ")"
	case call.T.Scale == 0:
		seconds = c.seconds(instant)
	case c.Engine() == schema.Postgres:
		seconds = fmt.Sprintf("round(CAST(EXTRACT(EPOCH FROM %s) AS NUMERIC), %d)", instant.sql, call.T.Scale)
	default:
		seconds = castSQL(castSQL(c.epochMicros(instant), "DECIMAL(18,0)")+" * 0.000001", c.TypeName(call.T))
	}
	zero := "0"
	if c.Engine() != schema.MySQL {
		zero = castSQL(zero, c.TypeName(call.T))
	}
	present := m.sql + " IS NOT NULL"
	if c.meetsOddDates(m) {
		present = "YEAR(" + m.sql + ") IS NOT NULL" // MySQL holds that DATE() of the zero date IS NULL.
	}
	return caseSQL(c.convertible(m, zone), seconds, present, zero)
}

func fromUnixTimeForm(c *calendar, call *algebra.Call) string {
	e, zone := call.Args[0], c.zone(call, 1)
	t, seconds := e.Type(), c.often(e)
	if c.Engine() == schema.MySQL {
		return c.toZone(moment{"FROM_UNIXTIME(" + algebra.Bare(seconds) + ")", call.T}, zone).sql
	}
	if !t.Kind().Exact() || t.Scale > schema.MaxTemporalScale {
		return ""
	}
	m := moment{c.literal(0, call.T), call.T}
	if t.Scale == 0 {
		m = c.plusSeconds(m, castSQL(seconds, "BIGINT"))
	} else {
		m = c.plusSeconds(m, castSQL("floor("+algebra.Bare(seconds)+")", "BIGINT"))
		m.sql = "(" + m.sql + " + " + c.interval(castSQL(castSQL(seconds+" % 1", "DECIMAL(7,6)")+" * 1000000", "BIGINT"), "microsecond") + ")"
	}
	return caseSQL(fmt.Sprintf("%s >= 0 AND %[1]s < %d", seconds, endOfInstants/schema.MicrosPerSecond), c.toZone(m, zone).sql)
}
