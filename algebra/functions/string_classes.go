package functions

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kintsugi/schema"
)

// runeClass is a set of characters, as ascending ranges.
type runeClass [][2]rune

// collatedRunes yields all characters, as ranges. Collations treat alike those of the planes
// in which Unicode 9 assigns none, so each such plane is one range.
func collatedRunes(yield func(low, high rune) bool) {
	for low := rune(0); low <= unicode.MaxRune; {
		high := low
		if low >= 0x30000 && (low < 0xe0000 || low >= 0xe0200) {
			high = low | 0xffff
		}
		if utf8.ValidRune(low) && !yield(low, high) {
			return
		}
		low = high + 1
	}
}

// classWhere lists the characters that pass a test by a collation.
func classWhere(test func(rune) bool) (class runeClass) {
	for low, high := range collatedRunes {
		if test(high) {
			class = class.extended(low, high)
		}
	}
	return class
}

// extended appends a range that starts no earlier than the last one.
func (c runeClass) extended(low, high rune) runeClass {
	if last := len(c) - 1; last >= 0 && low <= c[last][1]+1 {
		c[last][1] = max(c[last][1], high)
		return c
	}
	return append(c, [2]rune{low, high})
}

func (c runeClass) has(r rune) bool {
	return slices.ContainsFunc(c, func(span [2]rune) bool { return span[0] <= r && r <= span[1] })
}

func (c runeClass) with(r rune) runeClass {
	spans := append(slices.Clone(c), [2]rune{r, r})
	slices.SortFunc(spans, func(a, b [2]rune) int { return int(a[0] - b[0]) })
	var merged runeClass
	for _, span := range spans {
		merged = merged.extended(span[0], span[1])
	}
	return merged
}

func (c runeClass) without(r rune) runeClass {
	var rest runeClass
	for _, span := range c {
		if span[0] < r {
			rest = append(rest, [2]rune{span[0], min(span[1], r-1)})
		}
		if span[1] > r {
			rest = append(rest, [2]rune{max(span[0], r+1), span[1]})
		}
	}
	return rest
}

// classBelow lists the characters that pass a test which treats alike all from a limit on.
func classBelow(limit rune, test func(rune) bool) (class runeClass) {
	for r := range limit {
		if utf8.ValidRune(r) && test(r) {
			class = class.extended(r, r)
		}
	}
	if limit <= unicode.MaxRune && test(limit) {
		class = class.extended(limit, unicode.MaxRune)
	}
	return class
}

// caseVariants is a character, with those that fold to the same where case is ignored.
func caseVariants(r rune, ignoreCase bool) runeClass {
	class := runeClass{{r, r}}
	for other := unicode.SimpleFold(r); ignoreCase && other != r; other = unicode.SimpleFold(other) {
		class = class.with(other)
	}
	return class
}

// spell writes the class as PostgreSQL and DuckDB both read it. It reports false where no text can hold a member.
func (c runeClass) spell(engine schema.Engine) (string, bool) {
	if engine == schema.Postgres {
		c = c.without(0)
	}
	var text strings.Builder
	quote := func(r rune) {
		switch {
		case r < ' ' || r >= 0x7f && r <= 0x9f:
			// PostgreSQL's \x would take the digits that follow too.
			fmt.Fprintf(&text, `\%03o`, r)
		case strings.ContainsRune(`\[]^-`, r):
			text.WriteString(`\` + string(r))
		default:
			text.WriteRune(r)
		}
	}
	for _, span := range c {
		if quote(span[0]); span[1] > span[0] {
			text.WriteByte('-')
			quote(span[1])
		}
	}
	return "[" + text.String() + "]", len(c) > 0
}
