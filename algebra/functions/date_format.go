package functions

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(
		temporalFunction("date_format", dateFormat, dateFormatOnMySQL, dateFormatForm).boundBy(2, 2, bindDateFormat),
		temporalFunction("time_format", timeFormat, withArguments(2, dateFormatOnMySQL), timeFormatForm).boundBy(2, 2, bindDateFormat),
		nameFunction("dayname", "%W", asMoment), nameFunction("monthname", "%M", asWholeDate),
		temporalFunction("get_format", getFormat, getFormatOnMySQL, nil).boundBy(2, 2, bindGetFormat),
	)
}

// layoutTokens splits a format into specifiers, such as %Y, and runs of plain text.
func layoutTokens(layout string) iter.Seq2[byte, string] {
	return func(yield func(spec byte, text string) bool) {
		for layout != "" {
			var spec byte
			end := strings.IndexByte(layout, '%')
			switch {
			case end < 0 || layout == "%":
				end = len(layout)
			case end == 0:
				spec, end = layout[1], 2
			}
			text := layout[:end]
			if layout = layout[end:]; spec != 0 || len(text) == 2 && text[0] == '%' {
				text = text[1:]
			}
			if !yield(spec, text) {
				return
			}
		}
	}
}

// specifier is what one letter after % prints. Any other letter prints itself.
type specifier struct {
	// length is what MySQL reserves for it.
	length int
	// digits is the width to which a number is padded, and 0 for anything else.
	digits int
	number func(v schema.Value) int
	text   func(v schema.Value) string
	// postgres and duckdb are the same in to_char and in strftime, where these have it.
	postgres, duckdb string
}

func ofDate(read func(time.Time) int) func(schema.Value) int {
	return func(v schema.Value) int {
		if v.Kind() == schema.KindTime {
			return 0
		}
		return read(v.Clock())
	}
}

func ofClock(unit string) func(schema.Value) int {
	u := unitParts[unit][0]
	return func(v schema.Value) int {
		micros := timeOfDay(v)
		return int(u.within(max(micros, -micros)))
	}
}

func ofWeek(mode weekMode, wantYear bool) func(schema.Value) int {
	return func(v schema.Value) int {
		year, week := mode.weekOf(daysOf(v))
		if wantYear {
			return int(uint32(year))
		}
		return week
	}
}

var specifiers = func() (all [256]specifier) {
	hour, day, month := ofClock("HOUR"), ofDate(time.Time.Day), ofDate(func(t time.Time) int { return int(t.Month()) })
	hour12 := func(v schema.Value) int { return (hour(v)+11)%12 + 1 }
	weekday := func(v schema.Value) int { return weekdayOf(daysOf(v), false) }
	number := func(length, digits int, read func(schema.Value) int, postgres, duckdb string) specifier {
		return specifier{length: length, digits: digits, number: read, postgres: postgres, duckdb: duckdb}
	}
	text := func(length int, read func(schema.Value) string, postgres, duckdb string) specifier {
		return specifier{length: length, text: read, postgres: postgres, duckdb: duckdb}
	}
	all = [256]specifier{
		'Y': number(4, 4, ofDate(time.Time.Year), "YYYY", "%Y"),
		'y': number(2, 2, ofDate(func(t time.Time) int { return t.Year() % 100 }), "YY", "%y"),
		'm': number(2, 2, month, "MM", "%m"),
		'c': number(2, 1, month, "FMMM", "%-m"),
		'd': number(2, 2, day, "DD", "%d"),
		'e': number(2, 1, day, "FMDD", "%-d"),
		'j': number(3, 3, ofDate(dayOfYear), "DDD", "%j"),
		'w': number(1, 1, weekday, "", "%w"),
		'H': number(7, 2, hour, "HH24", "%H"),
		'k': number(7, 1, hour, "FMHH24", "%-H"),
		'h': number(2, 2, hour12, "HH12", "%I"),
		'l': number(2, 1, hour12, "FMHH12", "%-I"),
		'i': number(2, 2, ofClock("MINUTE"), "MI", "%M"),
		's': number(2, 2, ofClock("SECOND"), "SS", "%S"),
		'f': number(6, 6, ofClock("MICROSECOND"), "US", "%f"),
		'U': number(2, 2, ofWeek(0, false), "", ""),
		'u': number(2, 2, ofWeek(1, false), "", ""),
		'V': number(2, 2, ofWeek(sundayWeeks, false), "", ""),
		'v': number(2, 2, ofWeek(isoWeeks, false), "IW", ""),
		'X': number(4, 4, ofWeek(sundayWeeks, true), "", ""),
		'x': number(4, 4, ofWeek(isoWeeks, true), "IYYY", ""),
		'M': text(64, func(v schema.Value) string { return time.Month(month(v)).String() }, "FMMonth", "%B"),
		'b': text(32, func(v schema.Value) string { return time.Month(month(v)).String()[:3] }, "Mon", "%b"),
		'W': text(64, func(v schema.Value) string { return time.Weekday(weekday(v)).String() }, "FMDay", "%A"),
		'a': text(32, func(v schema.Value) string { return time.Weekday(weekday(v)).String()[:3] }, "Dy", "%a"),
		'D': text(4, func(v schema.Value) string { return ordinalDay(day(v)) }, "FMDDth", ""),
		'p': text(2, func(v schema.Value) string { return [...]string{"AM", "PM"}[hour(v)%24/12] }, "AM", "%p"),
	}
	all['I'], all['S'] = all['h'], all['s']
	all['T'].length, all['r'].length = len("HH:MM:SS"), len("HH:MM:SS AM")
	return all
}()

// compoundSpecifiers stand for several others.
var compoundSpecifiers = map[byte]string{'T': "%H:%i:%s", 'r': "%h:%i:%s %p"}

// simpleTokens is layoutTokens with no compound specifier, and with a letter that is no specifier as text.
func simpleTokens(layout string) iter.Seq2[byte, string] {
	return func(yield func(spec byte, text string) bool) {
		for spec, text := range layoutTokens(layout) {
			if spec == 'T' || spec == 'r' {
				for spec, text := range layoutTokens(compoundSpecifiers[spec]) {
					if !yield(spec, text) {
						return
					}
				}
				continue
			}
			if specifiers[spec].length == 0 {
				spec = 0
			}
			if !yield(spec, text) {
				return
			}
		}
	}
}

func ordinalDay(day int) string {
	suffix := "th"
	if day%10 >= 1 && day%10 <= 3 && day/10 != 1 {
		suffix = [...]string{1: "st", "nd", "rd"}[day%10]
	}
	return fmt.Sprint(day, suffix)
}

func formatTemporal(v schema.Value, layout string) schema.Value {
	if layout == "" {
		return schema.Value{}
	}
	out := make([]byte, 0, 2*len(layout))
	if v.Kind() == schema.KindTime && v.Int() < 0 {
		out = append(out, '-')
	}
	for spec, text := range simpleTokens(layout) {
		switch s := &specifiers[spec]; {
		case s.number != nil:
			out = fmt.Appendf(out, "%0*d", s.digits, s.number(v))
		case s.text != nil:
			out = append(out, s.text(v)...)
		default:
			out = append(out, text...)
		}
	}
	return schema.TextValue(string(out))
}

func usesSpecifier(layout, letters string) bool {
	for spec := range layoutTokens(layout) {
		if spec != 0 && strings.IndexByte(letters, spec) >= 0 {
			return true
		}
	}
	return false
}

func bindDateFormat(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	value := asWholeDate
	if self.Name == "time_format" {
		value = func(_ *Env, e algebra.Expr) (algebra.Expr, error) { return e, nil }
	}
	args, err := convertInTurn(env, args, value, asText)
	if err != nil {
		return nil, err
	}
	length := 10 * printedLength(args[1].Type())
	if layout, ok := constantValue(args[1]); ok {
		length = 0
		for spec, text := range layoutTokens(layout.Text()) {
			length += max(specifiers[spec].length, len(text))
		}
	}
	return self.call(temporalTextType(env, length), append(args, withWrittenZone(env, args[0])[1:]...)...), nil
}

func dateFormat(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	return formatTemporal(args[0], args[1].Text()), nil
}

// timeFormat is NULL for a specifier that needs a calendar.
func timeFormat(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	v, info := readEither(args[0], zoneArgument(args, 2), false)
	layout := args[1].Text()
	switch {
	case info.ZeroPart && !info.AllZero:
		return schema.Value{}, errZeroDate
	case v.IsNull(), usesSpecifier(layout, calendarSpecifiers), v.Kind() == schema.KindTime && usesSpecifier(layout, "Mb"):
		return schema.Value{}, nil
	}
	return formatTemporal(v, layout), nil
}

const calendarSpecifiers = "WaDjUuVvXxw"

func dateFormatOnMySQL(p algebra.Printer, call *algebra.Call) string {
	// MySQL copies the format's bytes into text of the connection's character set.
	if !call.Args[1].Type().Collation.StoresUTF8() {
		return ""
	}
	return temporalCall(p, call)
}

func dateFormatForm(c *calendar, call *algebra.Call) string {
	layout, _ := constantValue(call.Args[1])
	if layout.Text() == "" {
		return ""
	}
	return c.formatted(call.Args[0], layout.Text())
}

func timeFormatForm(c *calendar, call *algebra.Call) string {
	layout, _ := constantValue(call.Args[1])
	if !call.Args[0].Type().Kind().Temporal() || usesSpecifier(layout.Text(), calendarSpecifiers) {
		return ""
	}
	return dateFormatForm(c, call)
}

func (c *calendar) formatted(e algebra.Expr, layout string) string {
	switch {
	case e.Type().Kind() == schema.KindTime:
		return c.formattedTime(c.timeOfDay(c.momentOften(e)), layout)
	case usesSpecifier(layout, "UuVvXxw"):
		return c.formattedMoment(c.momentOften(e), layout)
	}
	return c.formattedMoment(c.moment(e), layout)
}

// formattedTime prints a TIME as an interval, which only PostgreSQL can format.
func (c *calendar) formattedTime(micros, layout string) string {
	if c.Engine() != schema.Postgres || usesSpecifier(layout, calendarSpecifiers+"YymcdeMbhIlpr") {
		return c.decline()
	}
	length := moment{c.interval("abs("+micros+")", "microsecond"), dateTimeType(0)}
	return "(" + caseSQL(micros+" < 0", "'-'", "''") + " || " + c.formattedMoment(length, layout) + ")"
}

var (
	toCharEscaper   = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
	strftimeEscaper = strings.NewReplacer("%", "%%")
)

// formattedMoment joins calls of the engine's own formatter with the numbers that it lacks.
func (c *calendar) formattedMoment(m moment, layout string) string {
	if !c.declined && strings.Contains(layout, "\x00") {
		return c.decline()
	}
	var pieces []string
	pattern := ""
	flush := func() {
		if pattern != "" {
			pieces = append(pieces, c.pick("to_char(", "strftime(")+algebra.Bare(c.timestamp(m))+", "+c.quoted(pattern)+")")
		}
		pattern = ""
	}
	afterSpecifier := false
	for spec, text := range simpleTokens(layout) {
		s := &specifiers[spec]
		switch native := c.pick(s.postgres, s.duckdb); {
		case spec == 0 && strings.Trim(text, "-/: ") == "":
			pattern += text
		case spec == 0:
			pattern += c.pick(`"`+toCharEscaper.Replace(text)+`"`, strftimeEscaper.Replace(text))
		case native != "" && afterSpecifier:
			// Side by side, two patterns of to_char could read as a third.
			pattern += c.pick(`""`, "") + native
		case native != "":
			pattern += native
		default:
			flush()
			pieces = append(pieces, fmt.Sprintf("lpad(%s, %d, '0')", castSQL(c.weekSpecifier(spec, m), "TEXT"), s.digits))
		}
		afterSpecifier = spec != 0
	}
	if flush(); len(pieces) == 1 {
		return pieces[0]
	}
	return "(" + strings.Join(pieces, " || ") + ")"
}

var weekSpecifierModes = map[byte]weekMode{'U': 0, 'u': 1, 'V': sundayWeeks, 'v': isoWeeks, 'X': sundayWeeks, 'x': isoWeeks}

func (c *calendar) weekSpecifier(spec byte, m moment) string {
	switch spec {
	case 'w':
		return c.weekday(m, false)
	case 'X', 'x':
		return c.weekYear(weekSpecifierModes[spec], m)
	case 'U', 'u', 'V', 'v':
		return c.week(weekSpecifierModes[spec], m)
	}
	return c.decline()
}

// nameFunction is DAYNAME or MONTHNAME.
func nameFunction(name, layout string, take argumentConversion) *entry {
	return temporalFunction(name,
		func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			return formatTemporal(args[0], layout), nil
		},
		func(p algebra.Printer, call *algebra.Call) string {
			// Bare, DAYNAME would be a number wherever MySQL wants one.
			return collatedSQL(p, temporalCall(p, call), call.T.Collation)
		},
		func(c *calendar, call *algebra.Call) string { return c.formatted(call.Args[0], layout) },
	).boundBy(1, 1, func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
		e, err := take(env, args[0])
		if err != nil {
			return nil, err
		}
		return self.call(temporalTextType(env, len("Wednesday")), e), nil
	})
}

// standardLayouts holds the formats of DATE, TIME and DATETIME by the name of a convention.
var standardLayouts = map[string]map[string]string{
	"USA":      {"DATE": "%m.%d.%Y", "TIME": "%h:%i:%s %p", "DATETIME": "%Y-%m-%d %H.%i.%s"},
	"JIS":      {"DATE": "%Y-%m-%d", "TIME": "%H:%i:%s", "DATETIME": "%Y-%m-%d %H:%i:%s"},
	"ISO":      {"DATE": "%Y-%m-%d", "TIME": "%H:%i:%s", "DATETIME": "%Y-%m-%d %H:%i:%s"},
	"EUR":      {"DATE": "%d.%m.%Y", "TIME": "%H.%i.%s", "DATETIME": "%Y-%m-%d %H.%i.%s"},
	"INTERNAL": {"DATE": "%Y%m%d", "TIME": "%H%i%s", "DATETIME": "%Y%m%d%H%i%s"},
}

// bindGetFormat takes the type as a text constant: 'DATE', 'TIME', 'DATETIME' or 'TIMESTAMP'.
func bindGetFormat(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	word, _ := constantValue(args[0])
	kind := strings.Replace(strings.ToUpper(word.Text()), "TIMESTAMP", "DATETIME", 1)
	if standardLayouts["ISO"][kind] == "" {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to get_format: the first must be DATE, TIME, DATETIME or TIMESTAMP")
	}
	convention, err := asText(env, args[1])
	if err != nil {
		return nil, err
	}
	return self.call(temporalTextType(env, len(standardLayouts["ISO"]["DATETIME"])), keywordConst(kind), convention), nil
}

func getFormat(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	if layouts, ok := standardLayouts[strings.ToUpper(args[1].Text())]; ok {
		return schema.TextValue(layouts[args[0].Text()]), nil
	}
	return schema.Value{}, nil
}

func getFormatOnMySQL(p algebra.Printer, call *algebra.Call) string {
	kind, _ := constantValue(call.Args[0])
	return connectionText(p, expand(p, "GET_FORMAT("+kind.Text()+", {1})", call.Args...), call.T)
}
