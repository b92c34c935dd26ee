package functions

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// maxClassSteps bounds the patterns that become regular expressions, whose classes are long.
const maxClassSteps = 128

func likeOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if len(call.Args) == 2 {
		return expand(p, "({0} LIKE {1})", call.Args...)
	}
	return expand(p, "({0} LIKE {1} ESCAPE {2})", call.Args...)
}

// likeForm prints a constant pattern as the engine's own LIKE where characters match only themselves,
// and otherwise as a regular expression with one class for each character.
func likeForm(p algebra.Printer, call *algebra.Call) string {
	source, known := knownValue(call.Args, 1)
	if !known {
		return ""
	}
	escape, _ := knownValue(call.Args, 2)
	pattern := compileLike(source.Text(), escapeOf(escape), call.Args[0].Type().Collation)
	change, subject, _ := caseChange(uncollated(call.Args[0]))
	switch {
	case pattern.collation == 0:
		return bytesLikeForm(p, subject, pattern.steps)
	case pattern.letters == nil && change.collation == 0:
		return expand(p, "("+plainLike(p, bytewiseSubject(p), pattern.steps)+")", subject, likeText(pattern.steps))
	case len(pattern.steps) > maxClassSteps:
		return ""
	}
	sql := classLikeForm(p, subject, change, pattern)
	if bounds := weightRange(p, call.Args[0], pattern.steps); bounds != "" && sql != "" {
		return "(" + bounds + " AND " + sql + ")"
	}
	return sql
}

func bytesLikeForm(p algebra.Printer, subject algebra.Expr, steps []rune) string {
	if p.Engine() != schema.Postgres {
		return ""
	}
	var raw []byte
	for _, r := range spellLike(steps) {
		raw = append(raw, byte(r))
	}
	return expand(p, "({0} LIKE {1})", subject, algebra.NewConst(schema.BytesValue(string(raw)), stringOfLength(len(raw), 0)))
}

// spellLike writes steps as a pattern whose escape character is the backslash.
func spellLike(steps []rune) []rune {
	var pattern []rune
	for _, step := range steps {
		switch step {
		case anyRun:
			step = '%'
		case anyCharacter:
			step = '_'
		case '%', '_', '\\':
			pattern = append(pattern, '\\')
		}
		pattern = append(pattern, step)
	}
	return pattern
}

func likeText(steps []rune) algebra.Expr { return plainText(string(spellLike(steps))) }

// plainLike is the template of the engine's LIKE. DuckDB is faster without an escape character.
func plainLike(p algebra.Printer, subject string, steps []rune) string {
	if p.Engine() == schema.DuckDB && len(spellLike(steps)) > len(steps) {
		return subject + ` LIKE {1} ESCAPE '\'`
	}
	return subject + " LIKE {1}"
}

// classes gives, for each literal step, the characters that match it once their case is changed.
func (p *likePattern) classes(change letterCase) []runeClass {
	classes := make([]runeClass, len(p.steps))
	for i, step := range p.steps {
		if step < 0 {
			continue
		}
		class := runeClass{{step, step}}
		if p.letters != nil {
			class = p.letters[i].class()
		}
		classes[i] = class
		for _, pair := range change.pairs() {
			if before, after := class.has(pair[0]), class.has(pair[1]); after && !before {
				classes[i] = classes[i].with(pair[0])
			} else if before && !after {
				classes[i] = classes[i].without(pair[0])
			}
		}
	}
	return classes
}

// pairs lists the characters that change, each with what it becomes.
func (c letterCase) pairs() [][2]rune {
	var pairs [][2]rune
	mapping := c.mapping()
	for _, span := range unicode.CaseRanges {
		for r := rune(span.Lo); r <= rune(span.Hi); r++ {
			if changed := mapping(r); changed != r {
				pairs = append(pairs, [2]rune{r, changed})
			}
		}
	}
	return pairs
}

func classLikeForm(p algebra.Printer, subject algebra.Expr, change letterCase, pattern *likePattern) string {
	const never = "length({0}) < 0"
	steps, classes := pattern.steps, pattern.classes(change)
	expression, possible := likeExpression(p.Engine(), steps, classes)
	if !possible {
		return expand(p, "("+never+")", subject)
	}
	match := regexpMatch(p, change.keptPart(p, bytewiseSubject(p)), "{2}")
	lowered, ok := lowerCaseSteps(steps, classes)
	if ok && repeatable(subject) {
		onASCII := plainLike(p, "lower("+bytewiseSubject(p)+")", lowered)
		match = "CASE" + likeRejections(p, lowered, classes) + " WHEN " + asciiSubject(p) + " THEN " + onASCII + " ELSE " + match + " END"
	}
	return expand(p, "("+match+")", subject, likeText(lowered), plainText(expression))
}

// likeRejections is the template of an arm of a CASE that turns most rows down before their case is changed:
// by their first character or, on DuckDB, for lacking the pattern's rarest letter.
func likeRejections(p algebra.Printer, lowered []rune, classes []runeClass) string {
	const rareLetters = "zqxjkvbywgpf"
	if len(lowered) > 0 && lowered[0] >= 0 {
		return " WHEN " + startsWithOther("{0}", classes[:1]) + " THEN FALSE"
	}
	for _, letter := range rareLetters {
		if p.Engine() == schema.DuckDB && slices.Contains(lowered, letter) {
			return fmt.Sprintf(" WHEN NOT contains({0}, '%c') AND NOT contains({0}, '%c') AND %s THEN FALSE", letter, unicode.ToUpper(letter), asciiSubject(p))
		}
	}
	return ""
}

// weightRange bounds the stored weights of the texts that match a prefix. PostgreSQL can
// estimate how many rows such a range holds, and read them from an index.
func weightRange(p algebra.Printer, subject algebra.Expr, steps []rune) string {
	if _, stored := subject.(*algebra.Column); !stored || p.Engine() != schema.Postgres || subject.Type().Collation != schema.DefaultCollation {
		return ""
	}
	prefix := steps[:slices.IndexFunc(append(slices.Clip(steps), anyRun), func(step rune) bool { return step < 0 || step >= utf8.RuneSelf })]
	low := schema.DefaultCollation.AppendWeight(nil, string(prefix))
	if len(low) == 0 {
		return ""
	}
	key, keyed := p.Key(subject)
	if !keyed {
		return ""
	}
	bound := func(weight []byte) string {
		return p.Value(algebra.NewConst(schema.BytesValue(string(weight)), stringOfLength(len(weight), 0)))
	}
	high := slices.Clone(low)
	high[len(high)-1]++
	return key + " >= " + bound(low) + " AND " + key + " < " + bound(high)
}

// lowerCaseSteps gives a pattern that ASCII text in lower case matches exactly where the text matches
// the classes. There is one where the ASCII part of each class is the two cases of one character.
func lowerCaseSteps(steps []rune, classes []runeClass) ([]rune, bool) {
	lowered := slices.Clone(steps)
	for i, class := range classes {
		if steps[i] < 0 {
			continue
		}
		var members []rune
		for r := range rune(utf8.RuneSelf) {
			if class.has(r) {
				members = append(members, r)
			}
		}
		if members == nil {
			lowered[i] = 'A' // nothing in lower case matches it
			continue
		}
		lowered[i] = unicode.ToLower(members[0])
		if !slices.Equal(members, slices.Compact([]rune{unicode.ToUpper(members[0]), lowered[i]})) {
			return nil, false
		}
	}
	return lowered, true
}

// likeExpression spells a regular expression that PostgreSQL and DuckDB read alike, where the dot
// matches newlines. It reports false where no text can match.
func likeExpression(engine schema.Engine, steps []rune, classes []runeClass) (string, bool) {
	var text strings.Builder
	if len(steps) == 0 || steps[0] != anyRun {
		text.WriteByte('^')
	}
	for i, step := range steps {
		switch {
		case step == anyRun && i > 0 && i < len(steps)-1:
			text.WriteString(".*")
		case step == anyCharacter:
			text.WriteByte('.')
		case step >= 0:
			spelled, possible := classes[i].spell(engine)
			if !possible {
				return "", false
			}
			text.WriteString(spelled)
		}
	}
	if len(steps) == 0 || steps[len(steps)-1] != anyRun {
		text.WriteByte('$')
	}
	return text.String(), true
}
