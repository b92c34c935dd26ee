package schema

import (
	"math"
	"strings"
)

const (
	asciiSpaces = " \t\n\v\f\r"
	asciiMarks  = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
)

// temporalText is what is left to read of a date or a time.
type temporalText string

func (t temporalText) digitAt(i int) bool { return i < len(t) && t[i] >= '0' && t[i] <= '9' }

func (t temporalText) startsWithAny(set string) bool {
	return t != "" && strings.IndexByte(set, t[0]) >= 0
}

func (t *temporalText) skip(set string) string {
	whole := string(*t)
	*t = temporalText(strings.TrimLeft(whole, set))
	return whole[:len(whole)-len(*t)]
}

func (t *temporalText) take(c byte) bool {
	if *t == "" || (*t)[0] != c {
		return false
	}
	*t = (*t)[1:]
	return true
}

// number reads at most width digits. A number too large for any part stays too large.
func (t *temporalText) number(width int) (n, digits int) {
	for ; digits < width && t.digitAt(digits); digits++ {
		n = min(n*10+int((*t)[digits]-'0'), math.MaxUint32+1)
	}
	*t = (*t)[digits:]
	return n, digits
}

// fraction reads the digits after a point as microseconds, and returns those past the sixth.
func (t *temporalText) fraction() (micros, scale int, extra string) {
	micros, scale = t.number(MaxTemporalScale)
	return micros * int(ScaleUnit(scale)), scale, t.skip("0123456789")
}

// writtenDateTime is a date or a datetime as it was written, before its parts are checked.
type writtenDateTime struct {
	Civil
	info TemporalInfo
	// east is the written offset, in seconds.
	east int
	// spaceless says that there were delimiters and no space among them, as in a time.
	spaceless bool
	// incomplete says that the month or the day is missing.
	incomplete bool
}

// ParseDateTime reads a date or a datetime in any of MySQL's spellings: 2024-03-01 10:20:30.5,
// 24/3/1, 20240301T102030, 2024-03-01 10:20:30+02:00. The value is always a datetime.
func ParseDateTime(s string) (v Value, info TemporalInfo, ok bool) {
	w, ok := scanDateTime(temporalText(s))
	if !ok || w.incomplete {
		return Value{}, w.info, false
	}
	return w.dateTime(w.info, w.east)
}

func scanDateTime(t temporalText) (w writtenDateTime, ok bool) {
	const day, second = 2, 5
	t.skip(asciiSpaces)
	width, nextWidth := math.MaxInt, math.MaxInt
	rest := t
	if run := len(rest.skip("0123456789T")); rest == "" || rest[0] == '.' {
		// With no delimiter the parts have fixed widths, and the length tells the year's.
		width, nextWidth = 2, 2
		if run == 4 || run == 8 || run >= 14 {
			width = 4
		}
	}
	var count, yearDigits int
	var delimiters string
	for _, part := range [...]*int{&w.Year, &w.Month, &w.Day, &w.Hour, &w.Minute, &w.Second} {
		if !t.digitAt(0) {
			break
		}
		var digits int
		if *part, digits = t.number(width); *part > 999_999 {
			return w, false
		}
		if count == 0 {
			yearDigits = digits
		}
		if count != second && (count != day || !t.take('T')) {
			delimiter := t.skip(asciiMarks + asciiSpaces)
			if count != day && strings.ContainsAny(delimiter, asciiSpaces) {
				return w, false
			}
			delimiters += delimiter
		}
		count, width = count+1, nextWidth
	}
	if yearDigits == 2 && w.Civil != (Civil{}) {
		w.Year = FullYear(w.Year)
	}
	if count > second && t.take('.') {
		var extra string
		if w.Micro, w.info.Scale, extra = t.fraction(); extra >= "5" {
			w.Micro++
		}
		if w.info.Scale > 0 && extra == "" && !t.startsWithAny("+-") {
			delimiters += t.skip(asciiMarks + asciiSpaces)
		}
	}
	if count > second && t.startsWithAny("+-") {
		if w.east, ok = writtenOffset(strings.TrimRight(string(t), asciiSpaces)); !ok {
			return w, false
		}
		t, w.info.Zoned = "", true
	}
	t.skip(asciiSpaces)
	w.spaceless = delimiters != "" && !strings.ContainsAny(delimiters, asciiSpaces)
	w.info.HasDate, w.info.HasTime, w.info.Leftover = true, count > day+1, t != ""
	w.incomplete = count <= day
	return w, count > 0
}

// writtenOffset reads the offset that may end a datetime, which is stricter than a zone's.
func writtenOffset(s string) (east int, ok bool) {
	if len(s) != len("+00:00") || s[3] != ':' || s == "-00:00" {
		return 0, false
	}
	east, ok = parseOffset(s)
	return east, ok && max(east, -east) <= maxOffset
}

// ParseTime reads a TIME in any of MySQL's spellings: -10:20:30.5, 2 10:20, 102030, or a whole
// datetime, of which it takes the time of day.
func ParseTime(s string) (v Value, info TemporalInfo, ok bool) {
	t := temporalText(s)
	t.skip(asciiSpaces)
	negative := t.take('-')
	if len(t) >= len("YYMMDDhhmmss") {
		if w, ok := scanDateTime(t); ok && !w.spaceless {
			if w.incomplete || !w.InRange() {
				return Value{}, w.info, false
			}
			_, micros := SplitDateTime(w.timeOfDay() - int64(w.east)*MicrosPerSecond)
			return TimeValue(micros), w.info, true
		}
	}
	whole := t
	c, ok := t.clockParts()
	if t == "." {
		t = ""
	} else if t.digitAt(1) && t.take('.') {
		var extra string
		// MySQL rounds a time by its last digit, not by its seventh.
		if c.Micro, info.Scale, extra = t.fraction(); extra != "" && extra[len(extra)-1] >= '5' {
			c.Micro++
		}
	}
	exponent := t.startsWithAny("eE") && (t.digitAt(1) || t[1:].startsWithAny("+-") && t.digitAt(2))
	if !ok || exponent || t == whole {
		return Value{}, info, false
	}
	t.skip(asciiSpaces)
	info.Leftover = t != ""
	return clampedTime(negative, c.timeOfDay(), info)
}

// clockParts reads "D hh:mm:ss" or "hh:mm:ss", of which the last parts may be missing, or "hhmmss".
func (t *temporalText) clockParts() (c Civil, ok bool) {
	first, _ := t.number(math.MaxInt)
	spaced := t.skip(asciiSpaces) != ""
	colon := func() bool { return t.digitAt(1) && t.take(':') }
	switch {
	case spaced && len(*t) > 1 && t.digitAt(0):
		c.Hour, _ = t.number(math.MaxInt)
		c.Day = first
	case t.startsWithAny(":") && t.digitAt(1):
		c.Hour = first
	default:
		c = Civil{Hour: first / 10000, Minute: first / 100 % 100, Second: first % 100}
	}
	if colon() {
		if c.Minute, _ = t.number(math.MaxInt); colon() {
			c.Second, _ = t.number(math.MaxInt)
		}
	}
	ok = max(first, c.Hour) <= math.MaxUint32 && c.Minute < 60 && c.Second < 60
	c.Hour = min(c.Day*24+c.Hour, MaxTime/MicrosPerHour+1)
	return c, ok
}
