package schema

import "time"

// Units and limits of temporal values, in microseconds.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	// MinDateTime is 0000-01-01 00:00:00, and MaxDateTime is 9999-12-31 23:59:59.999999.
	MinDateTime = -719_528 * MicrosPerDay
	MaxDateTime = 2_932_897*MicrosPerDay - 1
	// MaxTime is 838:59:59. The least TIME is its negative.
	MaxTime = 839*MicrosPerHour - MicrosPerSecond
)

// MaxTemporalScale is the most digits that the seconds of a temporal type have after the point.
const MaxTemporalScale = 6

// TemporalInfo tells what a text or a number held besides its value.
type TemporalInfo struct {
	// Scale counts the digits after the seconds' point, up to six.
	Scale int
	// HasDate and HasTime say which parts were written.
	HasDate, HasTime bool
	// Leftover says that something followed the value and was ignored.
	Leftover bool
	// Clamped says that a TIME lay past 838:59:59 and became that.
	Clamped bool
	// Zoned says that an offset such as +02:00 followed. The value is then in UTC: see ToZone.
	Zoned bool
	// ZeroPart says that a date was refused only because its month or its day is zero.
	ZeroPart bool
	// AllZero says that it was 0000-00-00.
	AllZero bool
}

// Civil is a date and a time of day, part by part. It need not be valid.
type Civil struct {
	Year, Month, Day, Hour, Minute, Second, Micro int
}

// DaysInMonth follows MySQL's calendar, in which the year 0 has no leap day.
func DaysInMonth(year, month int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0 && year != 0) {
		return 29
	}
	return [...]int{31, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month]
}

// InRange reports whether the parts are valid, but for a month or a day that may be zero.
func (c Civil) InRange() bool {
	return c.Year <= 9999 && c.Month <= 12 && c.Day <= DaysInMonth(c.Year, c.Month) && c.Hour < 24 && c.Minute < 60 && c.Second < 60
}

// Micros counts from 1970-01-01 00:00:00.
func (c Civil) Micros() int64 {
	return time.Date(c.Year, time.Month(c.Month), c.Day, c.Hour, c.Minute, c.Second, 0, time.UTC).UnixMicro() + int64(c.Micro)
}

func (c Civil) timeOfDay() int64 {
	return int64(c.Hour)*MicrosPerHour + int64(c.Minute)*MicrosPerMinute + int64(c.Second)*MicrosPerSecond + int64(c.Micro)
}

// dateTime checks the parts, and moves them from a zone that lies east of UTC by some seconds.
func (c Civil) dateTime(info TemporalInfo, east int) (Value, TemporalInfo, bool) {
	if !c.InRange() {
		return Value{}, info, false
	}
	if c.Month == 0 || c.Day == 0 {
		info.ZeroPart, info.AllZero = true, c == Civil{}
		return Value{}, info, false
	}
	micros := c.Micros() - int64(east)*MicrosPerSecond
	if micros < MinDateTime || micros > MaxDateTime {
		return Value{}, info, false
	}
	return DateTimeValue(micros), info, true
}

// FullYear reads a two-digit year as one from 1970 to 2069.
func FullYear(year int) int {
	if year < 70 {
		return year + 2000
	}
	return year + 1900
}

// ScaleUnit is the microseconds that the last of so many digits after the point stands for.
func ScaleUnit(scale int) int64 { return [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}[scale] }

// RoundMicros rounds a datetime to so many digits, a half upward. The result may pass MaxDateTime.
// For a TIME, use RoundTime.
func RoundMicros(micros int64, scale int) int64 {
	unit := ScaleUnit(scale)
	micros += unit / 2
	return micros - (micros%unit+unit)%unit
}

// RoundTime rounds a TIME to so many digits, a half away from zero.
func RoundTime(micros int64, scale int) int64 {
	if micros < 0 {
		return -RoundMicros(-micros, scale)
	}
	return RoundMicros(micros, scale)
}

// SplitDateTime gives a datetime's days since 1970-01-01 and its microseconds since midnight.
func SplitDateTime(micros int64) (days, sinceMidnight int64) {
	sinceMidnight = (micros%MicrosPerDay + MicrosPerDay) % MicrosPerDay
	return (micros - sinceMidnight) / MicrosPerDay, sinceMidnight
}

// clampedTime makes a TIME of a sign and a length.
func clampedTime(negative bool, micros int64, info TemporalInfo) (Value, TemporalInfo, bool) {
	if micros > MaxTime {
		micros, info.Clamped = MaxTime, true
	}
	if negative {
		micros = -micros
	}
	info.HasTime = true
	return TimeValue(micros), info, true
}

// The days from 1970-01-01 to 0001-01-01 and to 9999-12-31.
const firstUsualDay, lastUsualDay = -719162, 2932896

// DayIfUsual is a date in the years 1 to 9999, and otherwise NULL.
func DayIfUsual(days int64) Value {
	if days < firstUsualDay || days > lastUsualDay {
		return Value{}
	}
	return DateValue(days)
}

// InstantIfUsual is DayIfUsual for a datetime that counts ticks of so many microseconds.
func InstantIfUsual(ticks, micros int64) Value {
	if perDay := MicrosPerDay / micros; ticks < firstUsualDay*perDay || ticks >= (lastUsualDay+1)*perDay {
		return Value{}
	}
	return DateTimeValue(ticks * micros)
}
