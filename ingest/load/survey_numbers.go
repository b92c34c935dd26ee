package load

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"kintsugi/schema"
)

const (
	// wordDigits is what a BIGINT always holds, and the least precision that a DECIMAL gets.
	wordDigits = 18
	// maxSpellings bounds the numbers of a column whose spellings are compared.
	maxSpellings = 1000
)

// numberSurvey is a column's values as numbers with one decimal mark.
type numberSurvey struct {
	// failed says that a value is no such number.
	failed bool
	// whole and scale are the most digits before and after the point.
	whole, scale int
	// hasExponent says that a value has one, and inexact that a DOUBLE would change a value.
	hasExponent, inexact bool
	// measured says that a value has a fraction or a signed exponent, which codes such as 12E3 lack.
	measured bool
	// addresses counts the values that are IPv4 addresses too, and count all values.
	addresses, count int64

	// marked is a value that has the decimal mark, grouped one with groups of thousands, and spaced one with other signs between them.
	marked, grouped, spaced sample
	// complete says that a value has both the mark and groups, as only a number does.
	complete bool
	// shortGroup says that a value's first group is shorter than its others, which is rare in a list.
	shortGroup bool

	// padded is a value whose fraction ends in a needless zero, and shortest the fewest digits in any fraction.
	padded                sample
	paddedScale, shortest int
	// spellings has the length of each number's fraction. twin is a value that equals an earlier one, as 1.10 does 1.1.
	spellings map[figure]int
	twin      sample
}

func (s *survey) under(mark string) *numberSurvey {
	return &s.numbers[slices.Index(decimalMarks[:], mark)]
}

func (n *numberSurvey) see(value sample, written, mark string) {
	if n.failed {
		return
	}
	if value.form == literal {
		mark = decimalPoint
	}
	plain := plainNumber(written, mark)
	mantissa, exponent, hasExponent := strings.Cut(strings.ToLower(strings.TrimPrefix(plain, "-")), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	// A leading zero or plus makes a code or a telephone's number, and a mark at the end an ordinal.
	if plain == "" || value.form == text || plain[0] == '+' || len(whole) > 1 && whole[0] == '0' || written[len(written)-1]-'0' > 9 {
		n.failed = true
		return
	}
	number := figureOf(plain)
	n.count++
	n.whole, n.scale = max(n.whole, number.point), max(n.scale, number.scale())
	if !hasExponent {
		n.scale = max(n.scale, len(fraction))
	}
	n.hasExponent = n.hasExponent || hasExponent
	n.inexact = n.inexact || !fitsDouble(plain)
	n.measured = n.measured || value.form == literal || fraction != "" || strings.ContainsAny(exponent, "+-")
	if value.form == literal {
		return
	}
	if fraction != "" {
		n.marked.keepFirst(value)
	}
	if fraction != "" && !hasExponent {
		n.seeFraction(value, number, fraction)
	}
	if unsigned := strings.TrimLeft(written, "-−"); !strings.HasPrefix(unsigned, whole) {
		n.seeGroups(value, unsigned, fraction != "")
	}
}

func (n *numberSurvey) seeGroups(value sample, written string, hasFraction bool) {
	n.grouped.keepFirst(value)
	n.complete = n.complete || hasFraction
	afterFirst := strings.TrimLeft(written, "0123456789")
	n.shortGroup = n.shortGroup || len(written)-len(afterFirst) < 3
	if afterFirst[0] != '.' && afterFirst[0] != ',' {
		n.spaced.keepFirst(value)
	}
	if _, err := netip.ParseAddr(written); err == nil {
		n.addresses++
	}
}

func (n *numberSurvey) seeFraction(value sample, number figure, fraction string) {
	if n.shortest == 0 || len(fraction) < n.shortest {
		n.shortest = len(fraction)
	}
	if strings.HasSuffix(fraction, "0") && number.scale() > 0 && len(fraction) > n.paddedScale {
		n.padded, n.paddedScale = sample{}, len(fraction)
		n.padded.keepFirst(value)
	}
	if n.spellings == nil {
		n.spellings = map[figure]int{}
	}
	if len(n.spellings) == maxSpellings || number.scale() == 0 {
		return
	}
	if earlier, seen := n.spellings[number]; seen && earlier != len(fraction) {
		n.twin.keepFirst(value)
	}
	number.digits = strings.Clone(number.digits)
	n.spellings[number] = len(fraction)
}

// uneven reports 3.10 beside 1.2. A program pads all of its fractions or none, so these may be versions or lists.
func (n *numberSurvey) uneven() bool { return n.paddedScale > n.shortest }

// holds reports that the values are numbers, and not codes that look like them.
func (n *numberSurvey) holds() bool {
	return !n.failed && n.count > n.addresses && (n.measured || !n.hasExponent)
}

func (n *numberSurvey) typ() (typ schema.Type, found bool) {
	fitsDecimal := n.scale <= schema.MaxScale && n.whole+n.scale <= schema.MaxDigits
	switch {
	case !n.holds():
		return typ, false
	case !n.inexact && (n.hasExponent || !fitsDecimal && n.scale > 0):
		return declaredTypes["DOUBLE"], true
	case !fitsDecimal:
		return typ, false
	case n.scale == 0 && n.whole <= wordDigits:
		return declaredTypes["BIGINT"], true
	case n.whole+n.scale <= wordDigits:
		return schema.DecimalType(wordDigits, n.scale), true
	}
	return schema.DecimalType(schema.MaxDigits, n.scale), true
}

// numberStyle is how the files write numbers, and how sure that is.
type numberStyle struct {
	mark string
	// given says that the user named the mark, and proven that the files leave no doubt of the mark or of their groups.
	given, proven bool
	// pointShown says that some value can only have a decimal point, and commas that those part the fields, or that the files are JSON.
	pointShown, commas bool
}

func (in *inference) numberStyle() numberStyle {
	if in.Decimal != "" {
		return numberStyle{mark: in.Decimal, given: true}
	}
	// needed has the marks without which some column would be no numbers.
	needed, complete := map[string]bool{}, map[string]bool{}
	evenCommas, pointShown := false, false
	for _, s := range in.surveys {
		for i, mark := range decimalMarks {
			n, other := &s.numbers[i], &s.numbers[1-i]
			if s.declared.Base != schema.Null || !n.holds() || !other.failed {
				continue
			}
			needed[mark], complete[mark] = true, complete[mark] || n.complete
			evenCommas = evenCommas || mark == decimalComma && n.marked.found() && !n.uneven()
			pointShown = pointShown || mark == decimalPoint && n.marked.found()
		}
	}
	all := func(delimiter rune) bool {
		return !slices.ContainsFunc(in.delimiters, func(other rune) bool { return other != delimiter })
	}
	// Spreadsheets write semicolons where the comma is the decimal mark.
	semicolons := in.delimiters != nil && all(';')
	if needed[decimalComma] && (!needed[decimalPoint] || semicolons || complete[decimalComma]) {
		return numberStyle{mark: decimalComma, proven: !needed[decimalPoint] && (complete[decimalComma] || semicolons && evenCommas)}
	}
	return numberStyle{mark: decimalPoint, proven: complete[decimalPoint], pointShown: pointShown, commas: all(',')}
}

var versionName = regexp.MustCompile(`(?i)version|release|section|chapter|^ver$`)

// check fails for a column of numbers that could as well be other numbers, or text.
func (style numberStyle) check(s *survey) error {
	if style.given || s.declared.Base != schema.Null {
		return nil
	}
	n := s.under(style.mark)
	var value sample
	switch {
	case n.twin.found() && !n.complete:
		value = n.twin
	case n.uneven() && (versionName.MatchString(s.name) || style.mark == decimalComma && !style.proven):
		value = n.padded
	case n.spaced.found() && !n.complete:
		value = n.spaced
	case style.proven:
	case n.grouped.found() && (!n.shortGroup || !style.pointShown):
		value = n.grouped
	case !style.pointShown && !style.commas:
		value = n.marked
	}
	if !value.found() {
		return nil
	}
	var flags []string
	for _, mark := range decimalMarks {
		if s.under(mark).holds() {
			flags = append(flags, fmt.Sprintf("--decimal %s to read %s", mark, plainNumber(strings.TrimSpace(value.text), mark)))
		}
	}
	reason := fmt.Sprintf("this may be a number, or a list or a code; give %s, or --text %q to keep it", strings.Join(flags, ", "), s.name)
	return &badRow{part: value.part, Line: value.line, Column: s.name, Value: &value.text, Reason: reason}
}
