package functions

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"vitess.io/vitess/go/mysql/icuregex"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// regexpLikeForm translates a constant pattern that is a plain regular language. Whether a text is
// in one does not depend on how an engine searches, once each class is spelled out.
func regexpLikeForm(p algebra.Printer, call *algebra.Call) string {
	const longestPattern = 200
	source, known := knownValue(call.Args, 1)
	matchType, typed := knownValue(call.Args, 2)
	if !known || source.Kind() != schema.KindText || len(source.Text()) > longestPattern || len(call.Args) == 3 && !typed {
		return ""
	}
	flags, valid := regexpFlags(call.Args[0].Type().Collation, matchType.Text())
	if _, err := compileRegexp(source.Text(), flags); !valid || err != nil || flags&^icuregex.CaseInsensitive != 0 {
		return ""
	}
	translated, ok := (&regexpTranslator{engine: p.Engine(), flags: flags}).translate(source.Text())
	if !ok {
		return ""
	}
	return expand(p, "("+regexpMatch(p, bytewiseSubject(p), "{1}")+")", call.Args[0], plainText(translated))
}

// regexpMatch is the template of a search by the engine's own regular expressions.
func regexpMatch(p algebra.Printer, subject, pattern string) string {
	return byEngine(p, subject+" ~ "+pattern, "regexp_matches("+subject+", "+pattern+", 's')")
}

// regexpToken matches one part of a pattern. Its groups are a set of characters, a literal, and a repetition.
var regexpToken = regexp.MustCompile(`^(?:` +
	`(\.|\\[dDsSwW]|\[\^?(?:[^\[\]\\{}]|\\[[:punct:]dDsSwWtnr]|\[:[a-z]+:\])+\])` +
	`|(\\[[:punct:]tnr]|[^\\\[\]{}()|*+?^$])` +
	`|([*+?]|\{(\d\d?)(?:,(\d\d?)?)?\})\??` +
	`|\(\?:|[()|^$])`)

type regexpTranslator struct {
	engine schema.Engine
	flags  icuregex.RegexpFlag
	text   strings.Builder
	// run holds the literals that are not written yet.
	run []string
	// hasReturn says that some class holds a carriage return.
	hasReturn, failed bool
}

func (t *regexpTranslator) translate(pattern string) (string, bool) {
	// ICU's $ also matches before a last line break, but not inside one.
	const end, mostRepeats = "(?:\r\n|[\n-\r\u0085\u2028\u2029])?$", 200
	repeats, repeatable, anchored := 1, false, false
	// groups holds where each open group starts in the pattern, and closed is the group that the last token ended.
	var groups []int
	closed := ""
	for rest := pattern; rest != ""; {
		token := regexpToken.FindStringSubmatch(rest)
		if token == nil {
			return "", false
		}
		rest = rest[len(token[0]):]
		set, literal, repetition := token[1], token[2], token[3]
		if literal != "" && (rest == "" || !strings.Contains("*+?{", rest[:1])) {
			t.run, repeatable = append(t.run, literal), false
			continue
		}
		t.flush()
		switch {
		case set != "":
			t.class(set)
		case literal != "":
			t.run = []string{literal}
			t.flush()
		case repetition != "":
			low, _ := strconv.Atoi(token[4])
			high, _ := strconv.Atoi(token[5])
			repeats *= max(low, high, 1)
			t.failed = t.failed || !repeatable || repeats > mostRepeats || mayBacktrackWithoutEnd(closed, repetition)
			t.text.WriteString(repetition)
		case token[0][0] == '(':
			groups = append(groups, len(pattern)-len(rest))
			t.text.WriteString("(?:")
		case token[0] == "$":
			anchored, t.failed = true, t.failed || len(groups) > 0 || rest != "" && rest[0] != '|'
			t.text.WriteString(end)
		default:
			t.text.WriteString(token[0])
		}
		closed = ""
		if last := len(groups) - 1; token[0] == ")" && last >= 0 {
			closed, groups = pattern[groups[last]:len(pattern)-len(rest)], groups[:last]
		}
		repeatable = set != "" || literal != "" || token[0] == ")"
	}
	t.flush()
	return t.text.String(), !t.failed && (!anchored || !t.hasReturn)
}

// mayBacktrackWithoutEnd recognizes a repeated group with a choice inside. MySQL may need exponential time for one and
// give up, so it is left to Go, which counts its steps in the same way.
func mayBacktrackWithoutEnd(group, repetition string) bool {
	return repetition != "?" && strings.ContainsAny(group, "*+?{|")
}

// ligatures lists the characters that ICU folds to two ASCII letters.
var ligatures = map[string]string{"ss": "ßẞ", "st": "ﬅﬆ", "ff": "ﬀ", "fi": "ﬁ", "fl": "ﬂ"}

// flush writes a run of literals. Without regard to case, ICU compares a run by its full case folding.
func (t *regexpTranslator) flush() {
	blind := t.flags&icuregex.CaseInsensitive != 0
	ligature := func(i int) string {
		if !blind || i+1 >= len(t.run) {
			return ""
		}
		return ligatures[strings.ToLower(t.run[i]+t.run[i+1])]
	}
	for i := 0; i < len(t.run); i++ {
		t.failed = t.failed || blind && t.run[i][0] >= utf8.RuneSelf
		joined := ligature(i)
		if joined == "" {
			t.class(t.run[i])
			continue
		}
		t.text.WriteString("(?:[" + joined + "]|")
		t.class(t.run[i])
		i++
		t.class(t.run[i])
		t.text.WriteString(")")
		t.failed = t.failed || ligature(i) != ""
	}
	t.run = nil
}

var (
	regexpClasses memo[regexpSource, runeClass]
	// asciiRanges matches a set that names only ASCII characters, and no property.
	asciiRanges = regexp.MustCompile(`^(?:[ -9;-\[\]-~]|\\[[:punct:]])*$`)
)

// class writes the characters that one part of a pattern matches, by trying each of them.
func (t *regexpTranslator) class(part string) {
	class, err := regexpClasses.get(regexpSource{part, t.flags}, len(part), func() (runeClass, error) {
		if r, width := utf8.DecodeRuneInString(part); width == len(part) && r != '.' {
			return caseVariants(r, t.flags&icuregex.CaseInsensitive != 0), nil
		}
		pattern, err := icuregex.CompileString(part, t.flags)
		if err != nil {
			return nil, err
		}
		matcher, text := icuregex.NewMatcher(pattern), make([]rune, 1)
		limit := unicode.MaxRune + 1
		if asciiRanges.MatchString(part) {
			limit = 0x2200 // past line separators and the Kelvin sign
		}
		return classBelow(limit, func(r rune) bool {
			text[0] = r
			matcher.Reset(text)
			matches, _ := matcher.Matches()
			return matches
		}), nil
	})
	spelled, possible := class.spell(t.engine)
	t.text.WriteString(spelled)
	t.hasReturn, t.failed = t.hasReturn || class.has('\r'), t.failed || err != nil || !possible
}
