package functions

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// BI tools bucket dates by printing some of their parts and reading the text back. PostgreSQL and
// DuckDB cannot parse as MySQL does, but they need not: the text is taken apart into the pieces
// that it was made of, the format is matched against those, and the date is built from the parts.

// piece is a stretch of a text: plain text, or a number that is printed.
type piece struct {
	plain string
	// spec and of are a specifier of DATE_FORMAT and the value that it prints.
	spec byte
	of   algebra.Expr
	// number is an integer that is printed with no padding.
	number algebra.Expr
}

// piecesOf takes a text apart. It is NULL exactly where one of the pieces is.
func piecesOf(e algebra.Expr) (pieces []piece, ok bool) {
	if v, ok := constantValue(e); ok && v.Kind() == schema.KindText {
		return []piece{{plain: v.Text()}}, true
	}
	call, ok := e.(*algebra.Call)
	if !ok {
		return nil, false
	}
	switch call.Fn.Name {
	case "collate":
		return piecesOf(call.Args[0])
	case "to text":
		return []piece{{number: call.Args[0]}}, call.Args[0].Type().Kind() == schema.KindInt || call.Args[0].Type().Kind() == schema.KindUint
	case "temporal text":
		t := call.Args[0].Type()
		return layoutPieces(call.Args[0], temporalLayout(t)), t.Kind() != schema.KindTime && t.Scale == 0
	case "date_format":
		layout, _ := constantValue(call.Args[1])
		pieces = layoutPieces(call.Args[0], layout.Text())
		return pieces, slices.ContainsFunc(pieces, func(p piece) bool { return p.of != nil })
	case "concat":
		for _, arg := range call.Args {
			more, ok := piecesOf(arg)
			if !ok {
				return nil, false
			}
			pieces = append(pieces, more...)
		}
		return pieces, true
	}
	return nil, false
}

func layoutPieces(of algebra.Expr, layout string) (pieces []piece) {
	for spec, text := range simpleTokens(layout) {
		if spec == 0 {
			pieces = append(pieces, piece{plain: text})
		} else {
			pieces = append(pieces, piece{spec: spec, of: of})
		}
	}
	return pieces
}

// spelling is the pieces that are left to match, with no two plain ones side by side and none empty.
type spelling []piece

func spellingOf(e algebra.Expr) (s spelling, ok bool) {
	pieces, ok := piecesOf(e)
	for _, p := range pieces {
		switch {
		case p == piece{}:
		case p.plain != "" && len(s) > 0 && s[len(s)-1].plain != "":
			s[len(s)-1].plain += p.plain
		default:
			s = append(s, p)
		}
	}
	return s, ok && len(s) > 0
}

// skip drops plain text from the front, if it is there.
func (s *spelling) skip(plain string) bool {
	if len(*s) == 0 || !strings.HasPrefix((*s)[0].plain, plain) {
		return false
	}
	if rest := (*s)[0].plain[len(plain):]; rest != "" {
		*s = append(spelling{{plain: rest}}, (*s)[1:]...)
	} else {
		*s = (*s)[1:]
	}
	return true
}

// endsNumber reports whether no digit can come next.
func (s spelling) endsNumber() bool {
	return len(s) == 0 || s[0].plain != "" && afterDigits(s[0].plain, 0) == 0
}

// digits takes what a reader of up to so many digits would take, where that is a whole piece or plain digits.
func (s *spelling) digits(width int) (taken piece, ok bool) {
	if len(*s) == 0 {
		return taken, false
	}
	taken = (*s)[0]
	if taken.plain != "" {
		taken.plain = taken.plain[:min(afterDigits(taken.plain, 0), width)]
		return taken, taken.plain != "" && s.skip(taken.plain) && (len(taken.plain) == width || s.endsNumber())
	}
	*s = (*s)[1:]
	low, high, known := taken.bounds()
	padded := taken.spec != 0 && specifiers[taken.spec].digits == width
	return taken, known && low >= 0 && len(strconv.FormatInt(high, 10)) <= width && (padded || s.endsNumber())
}

// The specifiers of a datetime's parts, from the year down, and the least and the greatest of each.
const civilSpecifiers = "YmdHisf"

var (
	civilBounds = [...][2]int64{{1, 9999}, {1, 12}, {1, 31}, {0, 23}, {0, 59}, {0, 59}, {0, 999_999}}
	civilUnits  = [...]string{"year", "month", "day", "hour", "minute", "second"}
)

// civilIndex finds the part of a datetime that a specifier stands for, or gives -1.
func civilIndex(spec byte) int {
	if other := strings.IndexByte("cekS", spec); other >= 0 {
		spec = "mdHs"[other]
	}
	return strings.IndexByte(civilSpecifiers, spec)
}

func (p piece) bounds() (low, high int64, known bool) {
	switch {
	case p.number != nil:
		return integerBounds(p.number)
	case p.spec == 0:
		n, err := strconv.ParseInt(p.plain, 10, 64)
		return n, n, err == nil
	case civilIndex(p.spec) < 0:
		return 0, 0, false
	}
	bounds := civilBounds[civilIndex(p.spec)]
	return bounds[0], bounds[1], true
}

var partBounds = map[string][2]int64{
	"year": {1, 9999}, "quarter": {1, 4}, "month": {1, 12}, "dayofmonth": {1, 31}, "minute": {0, 59}, "second": {0, 59},
}

// integerBounds bounds small sums and products of date parts and constants.
func integerBounds(e algebra.Expr) (low, high int64, known bool) {
	const reach = 1 << 30
	if v, ok := constantValue(e); ok {
		return v.Int(), v.Int(), v.Kind() == schema.KindInt && v.Int() > -reach && v.Int() < reach
	}
	call, ok := e.(*algebra.Call)
	if !ok {
		return 0, 0, false
	}
	if bounds, ok := partBounds[call.Fn.Name]; ok {
		return bounds[0], bounds[1], true
	}
	if call.Fn.Name == "hour" && call.Args[0].Type().Kind() != schema.KindTime {
		return 0, 23, true
	}
	if len(call.Args) != 2 {
		return 0, 0, false
	}
	a, b, knownLeft := integerBounds(call.Args[0])
	c, d, knownRight := integerBounds(call.Args[1])
	switch name := call.Fn.Name; {
	case name == "+":
		low, high = a+c, b+d
	case name == "-":
		low, high = a-d, b-c
	case name == "*":
		low, high = min(a*c, a*d, b*c, b*d), max(a*c, a*d, b*c, b*d)
	case name == "div" && a >= 0 && c > 0:
		low, high = a/d, b/c
	default:
		return 0, 0, false
	}
	return low, high, knownLeft && knownRight && low > -reach && high < reach
}

// civilPieces holds the piece that each part of a datetime is read from. One that is not read is empty.
type civilPieces [len(civilSpecifiers)]piece

// match reads the pieces as STR_TO_DATE reads text. It gives up wherever the outcome could depend on the values.
func (s spelling) match(layout string) (parts civilPieces, ok bool) {
	for spec, text := range simpleTokens(layout) {
		if len(s) == 0 {
			break
		}
		if spec == 0 {
			if !s.skip(text) {
				return parts, false
			}
			continue
		}
		i := civilIndex(spec)
		if i < 0 || parts[i] != (piece{}) {
			return parts, false
		}
		if parts[i], ok = s.digits(max(specifiers[spec].digits, 2)); !ok {
			return parts, false
		}
	}
	return parts, len(s) == 0
}

// spelledMoment is the date or the datetime that MySQL reads from a text with no format.
func (c *calendar) spelledMoment(e algebra.Expr) moment {
	for _, name := range []string{"date_add", "date_sub"} {
		if call := algebra.CallOf(e, name); call != nil {
			return c.shiftedText(call)
		}
	}
	s, ok := spellingOf(e)
	for _, layout := range []string{"%Y-%m-%d %H:%i:%s.%f", "%Y/%m/%d %H:%i:%s.%f"} {
		if parts, matches := s.match(layout); ok && matches && parts[0].number == nil {
			return c.civil(parts)
		}
	}
	return moment{c.decline(), dateType}
}

// spelledBy is what a call of STR_TO_DATE reads.
func (c *calendar) spelledBy(call *algebra.Call, layout string) moment {
	s, ok := spellingOf(call.Args[0])
	// A letter that is no specifier is an error to STR_TO_DATE, and not plain text.
	for spec := range layoutTokens(layout) {
		ok = ok && (spec == 0 || specifiers[spec].length > 0)
	}
	if !ok {
		return moment{c.decline(), dateType}
	}
	if parts, ok := s.match(layout); ok {
		return c.civil(parts)
	}
	return c.spelledWeekday(call, s, layout)
}

// civil builds a datetime from parts that are sure to make a valid one.
func (c *calendar) civil(parts civilPieces) moment {
	const day, hour, micro = 2, 3, 6
	t := dateType
	if slices.ContainsFunc(parts[hour:], func(p piece) bool { return p != piece{} }) {
		t = dateTimeType(0)
	}
	// own counts the parts, from the year down, that are those of one value; rest says that all others are their least.
	own, rest := 0, true
	var numbers []string
	for i, p := range parts {
		if i >= hour && p == (piece{}) {
			p.plain = "0"
		}
		low, high, known := p.bounds()
		isOwn := own == i && p.spec != 0 && civilIndex(p.spec) == i && algebra.Equal(p.of, parts[0].of)
		if isOwn {
			own++
		} else {
			rest = rest && p.plain != "" && low == civilBounds[i][0]
		}
		if !known || low < civilBounds[i][0] || high > civilBounds[i][1] || !isOwn && (i == day && high > 28 || i == micro && high > 0) ||
			i == 0 && p.number == nil && p.spec != 'Y' && len(p.plain) != 4 {
			return moment{c.decline(), t}
		}
		numbers = append(numbers, c.pieceNumber(p))
	}
	switch {
	case own == len(parts):
		return c.momentOften(parts[0].of)
	case own > 0 && rest:
		return moment{c.as(c.truncated(civilUnits[own-1], c.momentOften(parts[0].of)), t), t}
	case parts[0].number != nil:
		numbers[0] = fullYearSQL(numbers[0])
	}
	if t.Kind() == schema.KindDate {
		return moment{"make_date(" + strings.Join(numbers[:hour], ", ") + ")", t}
	}
	return moment{"make_timestamp(" + strings.Join(numbers[:micro], ", ") + ")", t}
}

func (c *calendar) pieceNumber(p piece) string {
	switch {
	case p.number != nil:
		return castSQL(c.often(p.number), "INTEGER")
	case p.spec == 0:
		n, _, _ := p.bounds()
		return strconv.FormatInt(n, 10)
	}
	m, i := c.momentOften(p.of), civilIndex(p.spec)
	if unit := simpleUnits[i]; unit.hasTime() {
		return castSQL(c.within(unit, m), "INTEGER")
	}
	return c.field(civilUnits[i], m)
}

// spelledWeekday reads a date's year and week followed by a constant weekday: that day of the date's week.
func (c *calendar) spelledWeekday(call *algebra.Call, s spelling, layout string) moment {
	for _, mode := range []weekMode{sundayWeeks, isoWeeks} {
		weekLayout := map[weekMode]string{sundayWeeks: "%X%V", isoWeeks: "%x%v"}[mode]
		dayLayout, found := strings.CutPrefix(layout, weekLayout)
		of, rest := s.yearWeek(mode, weekLayout)
		if !found || of == nil || len(rest) != 1 || !rest.endsNumber() || usesSpecifier(dayLayout, civilSpecifiers+"ycekSDMbjUuVvXxhIlpTr") {
			continue
		}
		r := &dateReader{text: rest[0].plain}
		if !r.read(dayLayout) || r.weekday == 0 {
			continue
		}
		// A year of fewer digits may be printed unpadded, and then reads as another, or as none.
		const firstWholeYear, lastUnreadableYear = 1000, 99
		m := c.momentOften(of)
		from := func(year, day int) string {
			return m.sql + " >= " + c.literal(daysFromCivil(year, 1, day)*schema.MicrosPerDay, m.t)
		}
		early := c.Fallback(call)
		if c.Engine() == schema.Postgres {
			early = c.refusal("PostgreSQL cannot read back a week before the year 1000; SET kintsugi_pushdown = 'off'", m.sql, dateType)
		}
		isEarly := m.sql + " IS NOT NULL"
		if s[0].number != nil {
			isEarly = from(lastUnreadableYear+1, -7)
		}
		day := c.capped(c.weekStart(mode, m, int64(mode.daysInto(r.weekday))))
		return moment{caseSQL(from(firstWholeYear, 8), day, isEarly, early), dateType}
	}
	return moment{c.decline(), dateType}
}

// yearWeek takes from the front the year and the week of one date, as YEARWEEK or DATE_FORMAT prints them.
func (s spelling) yearWeek(mode weekMode, layout string) (of algebra.Expr, rest spelling) {
	if call := algebra.CallOf(s[0].number, "yearweek"); call != nil {
		if given, ok := constantValue(call.Args[1]); ok && weekMode(given.Int()).whole()&7 == mode {
			return call.Args[0], s[1:]
		}
	}
	if len(s) > 1 && fmt.Sprintf("%%%c%%%c", s[0].spec, s[1].spec) == layout && algebra.Equal(s[0].of, s[1].of) {
		return s[0].of, s[2:]
	}
	return nil, nil
}
