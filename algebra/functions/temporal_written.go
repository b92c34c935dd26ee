package functions

import (
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// isWritten reports whether an expression is a string, which may spell a date with an offset.
func isWritten(e algebra.Expr) bool {
	kind := e.Type().Kind()
	return kind == schema.KindText || kind == schema.KindBytes || kind == schema.KindJSON
}

// writtenText is a string, or the text from which a JSON value gives a time, or else a date.
func writtenText(v schema.Value, asTime bool) string {
	switch {
	case v.Kind() != schema.KindJSON:
		return v.Text()
	case readsAsTemporal(v, asTime):
		return schema.UnquotedJSON(v.Text())
	}
	return ""
}

// readDateTime reads anything but a TIME as a datetime, or as NULL.
func readDateTime(v schema.Value, zone *time.Location) (schema.Value, schema.TemporalInfo) {
	switch {
	case v.Kind().Temporal():
		return schema.DateTimeValue(microsOf(v)), schema.TemporalInfo{HasDate: true, HasTime: v.Kind() != schema.KindDate}
	case v.Kind().Numeric():
		read, info, _ := schema.NumberDateTime(v)
		return read, info
	}
	read, info, ok := schema.ParseDateTime(writtenText(v, false))
	switch {
	case !ok, v.Kind() == schema.KindJSON && info.Leftover:
		return schema.Value{}, info
	case info.Zoned:
		read = temporalValue(schema.ToZone(read.Int(), zone), dateTimeType(0))
	}
	return read, info
}

// readTime reads anything as a TIME, or as NULL.
func readTime(v schema.Value, zone *time.Location) (schema.Value, schema.TemporalInfo) {
	switch {
	case v.Kind().Temporal():
		return schema.TimeValue(timeOfDay(v)), schema.TemporalInfo{}
	case v.Kind().Numeric():
		read, info, _ := schema.NumberTime(v)
		return read, info
	}
	read, info, ok := schema.ParseTime(writtenText(v, true))
	if v.Kind() == schema.KindJSON && (info.Leftover || info.Clamped) {
		return schema.Value{}, info
	}
	if ok && info.Zoned {
		if read, _ = readDateTime(v, zone); !read.IsNull() {
			read = schema.TimeValue(timeOfDay(read))
		}
	}
	return read, info
}

// readEither reads a value as what it looks like: a time, a date or a datetime. Text with colons
// that is a proper time is one; so is a number, unless dates are to come first.
func readEither(v schema.Value, zone *time.Location, numbersAreDates bool) (schema.Value, schema.TemporalInfo) {
	if v.Kind().Temporal() {
		return v, schema.TemporalInfo{}
	}
	clock, clockInfo := readTime(v, zone)
	proper := !clock.IsNull() && !clockInfo.HasDate && !clockInfo.Clamped && !clockInfo.Leftover
	if text := writtenText(v, true); proper && (v.Kind().Numeric() && !numbersAreDates || strings.Contains(text, ":") && !strings.HasSuffix(text, " ")) {
		return clock, clockInfo
	}
	read, info := readDateTime(v, zone)
	switch {
	case read.IsNull():
		return clock, info
	case !info.HasTime:
		return schema.DateValue(daysOf(read)), info
	}
	return read, info
}

// writtenScale is the digits after the seconds' point that an argument brings: for a string
// that is not a valid constant, all six.
func writtenScale(e algebra.Expr, read func(schema.Value, *time.Location) (schema.Value, schema.TemporalInfo)) int {
	if v, ok := constantValue(e); ok && isWritten(e) {
		if parsed, info := read(v, time.UTC); !parsed.IsNull() {
			return info.Scale
		}
	}
	return secondsScale(e.Type())
}

// looseText prints a computed date, datetime or time as MySQL does where the result is text:
// with six digits after the point, or none.
func looseText(v schema.Value) schema.Value {
	if v.IsNull() {
		return v
	}
	var t schema.Type
	if v.Kind() != schema.KindDate && v.Int()%schema.MicrosPerSecond != 0 {
		t.Scale = schema.MaxTemporalScale
	}
	return schema.TextValue(schema.Format(v, t))
}

func looseTextType(env *Env) schema.Type {
	t := temporalTextType(env, len("-YYYY-MM-DD HH:MM:SS.ffffff")+2)
	t.Base = schema.Char
	return t
}

// TemporalLiteral binds DATE '...', TIME '...' or TIMESTAMP '...'.
func TemporalLiteral(env *Env, base schema.Base, text string) (algebra.Expr, error) {
	zone, err := schema.ParseZone(env.zoneName())
	if err != nil {
		return nil, err
	}
	v, info := readDateTime(schema.TextValue(text), zone)
	t, exact := dateTimeType(info.Scale), info.HasTime
	switch base {
	case schema.Date:
		t, exact = dateType, !info.HasTime
	case schema.Time:
		v, info = readTime(schema.TextValue(text), zone)
		t, exact = timeType(info.Scale), !info.HasDate && !info.Clamped
	}
	if v.IsNull() || !exact || info.Leftover {
		return nil, schema.ErrWrongValue.Errorf("Incorrect %s value: '%.128s'", strings.ToUpper(t.Base.String()), text)
	}
	if base == schema.Date {
		v = schema.DateValue(daysOf(v))
	}
	return algebra.NewConst(v, t), nil
}
