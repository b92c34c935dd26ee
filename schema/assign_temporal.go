package schema

import (
	"fmt"
	"math"
	"strings"
	"time"
)

var errDateTimeOverflow = ErrDateTimeFunctionOverflow.Errorf("Datetime function: datetime field overflow")

func (s Storing) zone() *time.Location {
	if s.Zone == nil {
		return time.UTC
	}
	return s.Zone
}

func (s Storing) today() Value {
	now := s.Now
	if now.IsZero() {
		now = time.Now()
	}
	days, _ := SplitDateTime(ToZone(now.UnixMicro(), s.zone()))
	return DateValue(days)
}

func errIncorrectTemporal(v Value, from, to Type) error {
	kind := strings.Replace(to.Base.String(), "timestamp", "datetime", 1)
	return misfitBecause(ErrBadValue, fmt.Sprintf("Incorrect %s value: '%.128s'", kind, Format(v, from)))
}

func (s Storing) assignTemporal(v Value, from, to Type) (Value, error) {
	if v.kind == KindJSON {
		v = TextValue(UnquotedJSON(v.text))
	}
	if to.Base == Time {
		micros, ok := s.readTime(v)
		if !ok {
			return Value{}, errIncorrectTemporal(v, from, to)
		}
		return TimeValue(RoundTime(micros, to.Scale)), nil
	}
	clock, zoned, ok := s.readDateTime(v)
	if !ok {
		return Value{}, errIncorrectTemporal(v, from, to)
	}
	if clock = RoundMicros(clock, to.Scale); clock > MaxDateTime {
		return Value{}, errDateTimeOverflow
	}
	if to.Base == Timestamp {
		if !zoned {
			clock, ok = FromZone(clock, s.zone())
		}
		if !ok || clock < MicrosPerSecond || clock/MicrosPerSecond > math.MaxInt32 {
			return Value{}, errIncorrectTemporal(v, from, to)
		}
	} else if zoned {
		clock = ToZone(clock, s.zone())
	}
	if to.Base == Date {
		days, _ := SplitDateTime(clock)
		return DateValue(days), nil
	}
	return DateTimeValue(clock), nil
}

// readDateTime gives a clock's reading, or an instant in UTC where the value was written with an offset.
func (s Storing) readDateTime(v Value) (micros int64, zoned, ok bool) {
	var info TemporalInfo
	switch {
	case v.kind == KindTime:
		return s.today().micros() + v.Int(), false, true
	case v.kind.Temporal():
		return v.micros(), false, !v.IsOddDate()
	case v.kind.Numeric():
		v, info, ok = NumberDateTime(v)
	default:
		v, info, ok = ParseDateTime(v.text)
	}
	return v.Int(), info.Zoned, ok && !info.Leftover
}

func (s Storing) readTime(v Value) (micros int64, ok bool) {
	var info TemporalInfo
	switch {
	case v.kind == KindTime:
		return v.Int(), true
	case v.kind.Temporal():
		_, micros = SplitDateTime(v.micros())
		return micros, true
	case v.kind.Numeric():
		v, info, ok = NumberTime(v)
	case strings.Trim(v.text, asciiSpaces) == "":
		return 0, true
	default:
		written := v
		if v, info, ok = ParseTime(v.text); ok && info.Zoned {
			instant, _, _ := s.readDateTime(written)
			return s.readTime(DateTimeValue(ToZone(instant, s.zone())))
		}
	}
	return v.Int(), ok && !info.Leftover && !info.Clamped
}

func roundToSecond(v Value) int64 {
	if v.kind == KindTime {
		return RoundTime(v.Int(), 0)
	}
	return RoundMicros(v.Int(), 0)
}
