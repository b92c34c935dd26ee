package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"kintsugi/schema"
)

const (
	varCharLength = 255
	// maxClockDigits is how many digits MySQL keeps after a second's point.
	maxClockDigits = 6
)

// sample is a value and its place.
type sample struct {
	cell
	part *part
	line int64
}

func (s sample) found() bool { return s.part != nil }

// keepFirst takes a value unless it has one.
func (s *sample) keepFirst(other sample) {
	if !s.found() {
		*s = other
		s.text = strings.Clone(s.text)
	}
}

// survey is what all values of one column have in common.
type survey struct {
	field
	values  int64
	longest int

	// Each of these starts true.
	truths, documents, dates, times, dayNumbers bool
	// clockDigits is -1 for dates alone, and otherwise the most digits after a second's point.
	clockDigits int
	// tooFine says that a time has more such digits than MySQL keeps, and shifted that one has an offset from UTC.
	tooFine, shifted bool
	// shortYear says that the values stopped being dates at one whose year has two digits.
	shortYear bool
	// numbers has the readings under each of decimalMarks.
	numbers [len(decimalMarks)]numberSurvey

	// plain counts the values that are plainly numbers or dates, and stray is the first of the others.
	plain int64
	stray sample
}

func newSurvey(f field) *survey {
	return &survey{field: f, truths: true, documents: true, dates: true, times: true, dayNumbers: true, clockDigits: -1}
}

func (s *survey) see(value sample, v *converter) {
	s.longest = max(s.longest, utf8.RuneCountInString(value.text))
	written := strings.TrimSpace(value.text)
	if _, fails := noValue[value.form]; fails || value.form == absent || value.form == null {
		return
	}
	// A format that has types has a null of its own, so its strings are what they say.
	if value.form == text && v.isNullWord(written) || value.form != text && v.standsForNull(written) {
		return
	}
	s.values++
	s.truths = s.truths && value.form != text && (strings.EqualFold(written, "true") || strings.EqualFold(written, "false"))
	s.documents = s.documents && value.form == document && fitsJSON(written)
	s.times = s.times && s.seeTime(written)
	s.dayNumbers = s.dayNumbers && isDayNumber(written)
	s.dates = s.dates && s.seeDate(written, v)
	for i, mark := range decimalMarks {
		s.numbers[i].see(value, written, mark)
	}
	if digits, points := countDigits(written); digits && points <= 1 && value.form != text || fits(written, "0000-00-00") {
		s.plain++
	} else {
		s.stray.keepFirst(value)
	}
}

var (
	// timeShape has the range of MySQL's TIME, but for its last hour.
	timeShape = regexp.MustCompile(`^-?(\d\d?|[1-7]\d\d|8[0-2]\d|83[0-7]):[0-5]\d:[0-5]\d(\.\d+)?$`)
	// dayShape is what people write for a day in numbers. Other signs between three numbers make a code.
	dayShape = regexp.MustCompile(`^(\d+-\d+-\d+|\d+/\d+/\d+|\d+\. ?\d+\. ?\d+)$|\pL`)
)

func (s *survey) seeTime(written string) bool {
	if !timeShape.MatchString(written) {
		return false
	}
	s.seeClock(written)
	return true
}

func (s *survey) seeClock(clock string) {
	fraction := secondsFraction(clock)
	s.clockDigits = max(s.clockDigits, len(fraction))
	s.tooFine = s.tooFine || len(strings.TrimRight(fraction, "0")) > maxClockDigits
}

func (s *survey) seeDate(written string, v *converter) bool {
	if fits(written, "0000-00-00") {
		return true
	}
	day, clock, zone := splitClock(written)
	if clock != "" {
		s.seeClock(clock)
		s.shifted = s.shifted || zone != "" && zone != "+00:00"
	}
	if fits(day, "0000-00-00") {
		return true
	}
	// No value settles the order of another here, so each gets a converter of its own.
	alone := converter{Options: Options{Dates: v.givenDates}, givenDates: v.givenDates}
	spelled, err := alone.day(day)
	open, inDoubt := errors.AsType[*doubt](err)
	s.shortYear = inDoubt && open.choice == nil && !strings.Contains(day, ".")
	if inDoubt && open.choice != nil {
		alone.Dates = dayFirst
		spelled, err = alone.day(day)
	}
	return err == nil && usualYear(spelled[:4]) && dayShape.MatchString(day)
}

// usualYear tells a year of four digits from a code.
func usualYear(year string) bool { return year >= "1700" && year < "2200" }

// fitsJSON reports that a JSON column keeps all of a document. It holds most numbers as doubles, and a key only once.
func fitsJSON(written string) bool {
	parsed, err := schema.ParseDocument(written)
	if err != nil {
		return false
	}
	decoder := json.NewDecoder(strings.NewReader(written))
	decoder.UseNumber()
	tokens := 0
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		tokens++
		if number, ok := token.(json.Number); ok && !fitsWord(string(number)) && !fitsDouble(string(number)) {
			return false
		}
	}
	return tokens == countTokens(parsed)
}

func countTokens(d *schema.Document) int {
	if d.Scalar() {
		return 1
	}
	const brackets = 2
	tokens := brackets + len(d.Keys)
	for _, item := range d.Items {
		tokens += countTokens(item)
	}
	return tokens
}

// typ finds none for a column that only text can hold.
func (s *survey) typ(mark string, mayRound bool) (typ schema.Type, found bool) {
	keepsClock := !s.tooFine || mayRound
	switch kind := s.declared.Kind(); {
	case s.declared.Base == schema.Null:
	case kind == schema.KindText:
		return typ, false
	case kind == schema.KindJSON:
		return s.declared, s.documents
	default:
		return s.declared, keepsClock
	}
	switch {
	case s.values == 0:
		return typ, false
	case s.truths:
		return declaredTypes["BOOLEAN"], true
	case s.documents:
		return declaredTypes["JSON"], true
	case s.dates && s.clockDigits < 0:
		return declaredTypes["DATE"], true
	case s.dates:
		return schema.Type{Base: schema.DateTime, Scale: min(s.clockDigits, maxClockDigits)}, keepsClock
	case s.times:
		return schema.Type{Base: schema.Time, Scale: min(s.clockDigits, maxClockDigits)}, keepsClock
	}
	return s.under(mark).typ()
}

func (s *survey) textType(mayBeShort bool) schema.Type {
	if mayBeShort && s.longest <= varCharLength {
		return schema.TextType(varCharLength, schema.DefaultCollation)
	}
	return longText
}

var dateName = regexp.MustCompile(`(?i)date|datum|day|time|(^|[ _])(at|on)$`)

// note explains a type that may surprise.
func (s *survey) note(typ schema.Type, zone *time.Location) string {
	isText := typ.Kind() == schema.KindText && s.declared.Kind() != schema.KindText
	switch {
	case typ.Base == schema.DateTime && s.shifted:
		return fmt.Sprintf("column %s has times with offsets, and stores the same moments in the zone %s (see --time-zone)", s.name, zone)
	case typ.Kind().Numeric() && s.values > 0 && s.dayNumbers && dateName.MatchString(s.name):
		return fmt.Sprintf("column %s has numbers, which may be a spreadsheet's day numbers; if so, %s", s.name, formatAsDates)
	case isText && s.tooFine && (s.dates || s.times):
		return fmt.Sprintf("column %s is text, since its times are finer than a microsecond; --round makes them times", s.name)
	case isText && s.shortYear:
		return fmt.Sprintf("column %s is text; if it has dates with years of two digits, give --dates dmy, mdy or ymd", s.name)
	case isText && s.stray.found() && 2*s.plain >= s.values:
		return fmt.Sprintf("%s: column %s is text, since %.100q is no number or date like its others; "+
			"if that stands for no value, give it to --null", s.stray.part.place(s.stray.line), s.name, s.stray.text)
	}
	return ""
}
