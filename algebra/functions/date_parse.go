package functions

import (
	"strconv"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(temporalFunction("str_to_date", strToDate, strToDateOnMySQL, strToDateForm).boundBy(2, 2, bindStrToDate))
}

func bindStrToDate(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	args, err := convertEach(env, args, asText)
	if err != nil {
		return nil, err
	}
	t := dateTimeType(schema.MaxTemporalScale)
	if layout, ok := constantValue(args[1]); ok {
		t = layoutType(layout.Text())
	}
	if env.AllowsZeroDate && hasDate(t) {
		self = env.variant("lenient str_to_date")
	}
	return self.call(t, args...), nil
}

// layoutType is what a format reads. As in MySQL, a day alone does not make a date of a time.
func layoutType(layout string) schema.Type {
	scale := 0
	if usesSpecifier(layout, "f") {
		scale = schema.MaxTemporalScale
	}
	switch {
	case !usesSpecifier(layout, "HISThiklrsf"):
		return dateType
	case usesSpecifier(layout, "MVUXYWabcjmvuxyw"):
		return dateTimeType(scale)
	}
	return timeType(scale)
}

// dateReader reads a text by a format.
type dateReader struct {
	text string
	schema.Civil
	dayOfYear int
	// weekday counts from Monday, which is 1. weekSpec and weekYearSpec are the specifiers that were read, or 0.
	weekday, week, weekYear int
	weekSpec, weekYearSpec  byte
}

func strToDate(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	r := &dateReader{text: args[0].Text()}
	if !r.read(args[1].Text()) || !r.settleDay() || !r.InRange() {
		return schema.Value{}, nil
	}
	if call.T.Kind() == schema.KindTime {
		if r.Day != 0 {
			return schema.Value{}, nil
		}
		r.Year, r.Month, r.Day = 1970, 1, 1
		return schema.TimeValue(r.Micros()), nil
	}
	if r.Year == 0 || r.Month == 0 || r.Day == 0 {
		if call.Fn.Name == "lenient str_to_date" {
			return schema.Value{}, errLenientDate
		}
		return schema.Value{}, nil
	}
	return temporalValue(r.Micros(), call.T), nil
}

// more skips spaces, and reports whether any text is left. The rest of a format is then ignored.
func (r *dateReader) more() bool {
	r.text = strings.TrimLeft(r.text, whitespace)
	return r.text != ""
}

func (r *dateReader) read(layout string) bool {
	halfDays, afternoon := false, false
	for spec, text := range layoutTokens(layout) {
		ok := true
		switch {
		case !r.more():
		case spec == 0:
			ok = r.expect(text)
		case spec == 'p':
			half := strings.ToUpper(r.text[:min(2, len(r.text))])
			ok, afternoon = halfDays && (half == "AM" || half == "PM"), afternoon || half == "PM"
			r.text = r.text[min(2, len(r.text)):]
		default:
			halfDays = halfDays || spec == 'h' || spec == 'I' || spec == 'l'
			ok = r.specifier(spec)
		}
		if !ok {
			return false
		}
	}
	if halfDays {
		if r.Hour < 1 || r.Hour > 12 {
			return false
		}
		if r.Hour %= 12; afternoon {
			r.Hour += 12
		}
	}
	return true
}

func (r *dateReader) expect(plain string) bool {
	for _, c := range []byte(plain) {
		if r.more() && strings.IndexByte(whitespace, c) < 0 {
			if r.text[0] != c {
				return false
			}
			r.text = r.text[1:]
		}
	}
	return true
}

// number reads up to so many characters, of which the first may be a plus sign.
func (r *dateReader) number(into *int, width int) (read int) {
	head := r.text[:min(width, len(r.text))]
	read = afterDigits(head, len(head)-len(strings.TrimPrefix(head, "+")))
	n, err := strconv.Atoi(head[:read])
	if err != nil {
		return 0
	}
	*into, r.text = n, r.text[read:]
	return read
}

func isASCIILetter(r rune) bool { return r|0x20 >= 'a' && r|0x20 <= 'z' }

// name reads a word that begins exactly one of so many names, cut to a length, and gives its place from 1.
func (r *dateReader) name(into *int, count, length int, nameOf func(int) string) bool {
	rest := strings.TrimLeftFunc(r.text, isASCIILetter)
	word, matches := r.text[:len(r.text)-len(rest)], 0
	for i := 1; i <= count; i++ {
		if name := nameOf(i); len(word) <= min(length, len(name)) && strings.EqualFold(name[:len(word)], word) {
			*into, matches = i, matches+1
		}
	}
	r.text = rest
	return matches == 1
}

func monthName(month int) string { return time.Month(month).String() }

func weekdayName(fromMonday int) string { return time.Weekday(fromMonday % 7).String() }

func (r *dateReader) specifier(spec byte) bool {
	const short, long = 3, 9
	switch spec {
	case 'Y', 'y':
		read := r.number(&r.Year, specifiers[spec].digits)
		if read <= 2 {
			r.Year = schema.FullYear(r.Year)
		}
		return read > 0
	case 'm', 'c':
		return r.number(&r.Month, 2) > 0
	case 'M':
		return r.name(&r.Month, 12, long, monthName)
	case 'b':
		return r.name(&r.Month, 12, short, monthName)
	case 'd', 'e':
		return r.number(&r.Day, 2) > 0
	case 'D':
		read := r.number(&r.Day, 2)
		r.text = r.text[min(len("th"), len(r.text)):]
		return read > 0
	case 'H', 'k', 'h', 'I', 'l':
		return r.number(&r.Hour, 2) > 0
	case 'i':
		return r.number(&r.Minute, 2) > 0
	case 's', 'S':
		return r.number(&r.Second, 2) > 0
	case 'f':
		read := r.number(&r.Micro, schema.MaxTemporalScale)
		r.Micro *= int(schema.ScaleUnit(read))
		return read > 0
	case 'W':
		return r.name(&r.weekday, 7, long, weekdayName)
	case 'a':
		return r.name(&r.weekday, 7, short, weekdayName)
	case 'w':
		ok := r.number(&r.weekday, 1) > 0 && r.weekday < 7
		r.weekday = (r.weekday+6)%7 + 1
		return ok
	case 'j':
		return r.number(&r.dayOfYear, 3) > 0
	case 'U', 'u', 'V', 'v':
		r.weekSpec = spec
		return r.number(&r.week, 2) > 0 && r.week <= 53 && (r.week > 0 || !weekSpecifierModes[spec].isWhole())
	case 'X', 'x':
		r.weekYearSpec = spec
		return r.number(&r.weekYear, 4) > 0
	case 'T', 'r':
		return r.read(compoundSpecifiers[spec])
	case '.':
		r.text = strings.TrimLeft(r.text, "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")
	case '@':
		r.text = strings.TrimLeftFunc(r.text, isASCIILetter)
	case '#':
		r.text = r.text[afterDigits(r.text, 0):]
	default:
		return false
	}
	return true
}

// settleDay turns a day of the year, or a week and a weekday, into a month and a day.
func (r *dateReader) settleDay() bool {
	if r.dayOfYear > 0 && !r.setDay(r.newYear(r.Year)+int64(r.dayOfYear)-1) {
		return false
	}
	if r.weekSpec == 0 || r.weekday == 0 {
		return true
	}
	mode, year := weekSpecifierModes[r.weekSpec], r.Year
	if mode.isWhole() {
		year = r.weekYear
	}
	if wanted := map[byte]byte{'V': 'X', 'v': 'x'}[r.weekSpec]; r.weekYearSpec != wanted {
		return false
	}
	// Week 1 holds the year's first anchor day.
	days := r.newYear(year) + int64(6-mode.anchor())
	days += int64((r.week-1)*7 + mode.daysInto(r.weekday) - weekdayOf(days, mode.mondayFirst()))
	return r.setDay(days)
}

// daysInto is how far into a week a day lies that is counted from Monday, which is 1.
func (mode weekMode) daysInto(weekday int) int {
	if mode.mondayFirst() {
		return weekday - 1
	}
	return weekday % 7
}

func (r *dateReader) newYear(year int) int64 {
	return dayNumber(daysFromCivil(year, 1, 1)) - dayNumberOfEpoch
}

func (r *dateReader) setDay(days int64) bool {
	year, month, day := schema.DateValue(days).Clock().Date()
	r.Year, r.Month, r.Day = year, int(month), day
	return days >= firstDay && days <= lastDay
}

// strToDateOnMySQL needs the format that settled the type: MySQL would settle it anew.
func strToDateOnMySQL(p algebra.Printer, call *algebra.Call) string {
	layout, ok := constantValue(call.Args[1])
	if !ok || layoutType(layout.Text()).Base != call.T.Base {
		return ""
	}
	return sameCall(p, call)
}

func strToDateForm(c *calendar, call *algebra.Call) string {
	layout, ok := constantValue(call.Args[1])
	if !ok || call.T.Kind() == schema.KindTime {
		return ""
	}
	return c.as(c.spelledBy(call, layout.Text()), call.T)
}
