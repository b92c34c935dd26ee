package functions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// textEqualityForm prints =, <> and IN between text that has no stored weight and constants.
func textEqualityForm(p algebra.Printer, call *algebra.Call) string {
	args := call.Args
	if _, constant := args[0].(*algebra.Const); constant && len(args) == 2 {
		args = []algebra.Expr{args[1], args[0]}
	}
	if !slices.Contains([]string{"=", "<>", "in"}, call.Fn.Name) || !lacksCheapKey(p, args[0]) {
		return ""
	}
	var texts []string
	for i := 1; i < len(args); i++ {
		v, known := knownValue(args, i)
		if texts = append(texts, v.Text()); !known {
			return ""
		}
	}
	sql := textAmong(p, args, texts)
	if sql != "" && call.Fn.Name == "<>" {
		return "(NOT " + sql + ")"
	}
	return sql
}

func lacksCheapKey(p algebra.Printer, e algebra.Expr) bool {
	t := e.Type()
	if p.Engine() == schema.MySQL || t.Kind() != schema.KindText || !weighsByCharacter(t.Collation) {
		return false
	}
	if _, stored := e.(*algebra.Column); stored {
		_, keyed := p.Key(e)
		return !keyed || p.InFiles(e) && t.Collation != schema.BytewiseText
	}
	_, _, changed := caseChange(uncollated(e))
	_, dated := alphabetOf(e)
	return !dated && (changed || t.Collation != schema.BytewiseText)
}

// textAmong prints `args[0] IN (texts)`.
//
// Two texts are equal where their weights are. So the form for PostgreSQL spells out the characters that weigh
// as several letters of a constant, drops those that weigh nothing, and matches the rest against one class for
// each letter. Cheaper tests come first, and decide nearly all rows that are ASCII.
func textAmong(p algebra.Printer, args []algebra.Expr, texts []string) string {
	const mostLetters = 400
	collation := args[0].Type().Collation
	change, subject, changed := caseChange(uncollated(args[0]))
	switch {
	case comparesBytes(collation) && !changed:
		trimmed := algebra.Map(texts, func(s string) string { return strings.TrimRight(s, " ") })
		return "(rtrim(" + p.Value(subject) + ", ' ') IN (" + textList(p, trimmed) + "))"
	case comparesBytes(collation):
		// No change of case gives a text that it would change again.
		if texts = slices.DeleteFunc(texts, func(s string) bool { return strings.Map(change.mapping(), s) != s }); len(texts) == 0 {
			return expand(p, "(length({0}) < 0)", subject)
		}
	}
	if utf8.RuneCountInString(strings.Join(texts, " ")) > mostLetters || !repeatable(subject) {
		return ""
	}
	// On DuckDB, Go weighs a text as fast as SQL tests it, unless the text is cut short or comes from Parquet:
	// there SQL runs once for each value of a dictionary, and Go for each row.
	mayBeLonger := slices.ContainsFunc(texts, func(s string) bool { return len(s) < lengthOf(subject) })
	if p.Engine() == schema.DuckDB && mayBeLonger && !p.InFiles(subject) {
		return ""
	}
	e := &equality{alphabet: alphabetFor(collation, change), expansions: map[rune]string{}}
	for _, text := range texts {
		if !e.add(text) {
			return ""
		}
	}
	x := expand(p, bytewiseSubject(p), subject)
	if p.Engine() == schema.DuckDB {
		inGo := p.Fallback(&algebra.Call{Fn: &table["in"].Function, Args: args, T: boolType})
		return "(" + e.shortCuts(p, x) + " ELSE " + inGo + " <> 0 END)"
	}
	return "(" + e.shortCuts(p, x) + e.exact(p, change.keptPart(p, x)) + " END)"
}

func uncollated(e algebra.Expr) algebra.Expr {
	for inner := algebra.CallOf(e, "collate"); inner != nil; inner = algebra.CallOf(e, "collate") {
		e = inner.Args[0]
	}
	return e
}

func textList(p algebra.Printer, texts []string) string {
	return strings.Join(printEach(algebra.Map(texts, plainText), p.Value), ", ")
}

// weighsByCharacter reports whether a collation has no contractions and one level of weights.
func weighsByCharacter(c schema.Collation) bool {
	_, family, _ := strings.Cut(c.String(), "_")
	return comparesBytes(c) || c == latin1 || slices.Contains([]string{"0900_ai_ci", "general_ci", "unicode_ci", "unicode_520_ci"}, family)
}

// equality is the constants of one comparison, each as the classes of its letters.
type equality struct {
	*alphabet
	words [][]runeClass
	// expansions spells out the characters that weigh as several letters of a word.
	expansions map[rune]string
}

// add reports false for a text with a weight that no single character has.
func (e *equality) add(text string) bool {
	const longestExpansion = 18
	letters, ok := e.lettersOf(text)
	if !ok {
		return false
	}
	word := algebra.Map(letters, e.weighing)
	e.words = append(e.words, word)
	for i := range letters {
		weight, spelling := letters[i], string(word[i][0][0])
		for j := i + 1; j < min(len(letters), i+longestExpansion); j++ {
			weight, spelling = weight+letters[j], spelling+string(word[j][0][0])
			for _, span := range e.weighing(weight) {
				for r := span[0]; r <= span[1]; r++ {
					e.expansions[r] = spelling
				}
			}
		}
	}
	return true
}

func (e *equality) exact(p algebra.Printer, x string) string {
	literal := func(s string) string { return p.Value(plainText(s)) }
	for _, r := range slices.Sorted(maps.Keys(e.expansions)) {
		x = fmt.Sprintf("replace(%s, %s, %s)", x, literal(string(r)), literal(e.expansions[r]))
	}
	if ignored, some := e.weighing("").spell(schema.Postgres); some {
		x = fmt.Sprintf("regexp_replace(%s, %s, '', 'g')", x, literal(ignored))
	}
	spell := func(class runeClass) string {
		spelled, _ := class.spell(schema.Postgres)
		return spelled
	}
	words := algebra.Map(e.words, func(word []runeClass) string { return strings.Join(algebra.Map(word, spell), "") })
	padding := ""
	if e.collation.Pads() {
		padding = spell(e.weighing(e.space)) + "*"
	}
	return " ELSE " + x + " ~ " + literal("^(?:"+strings.Join(words, "|")+")"+padding+"$")
}

// shortCuts opens a CASE with the tests that need no classes.
func (e *equality) shortCuts(p algebra.Printer, x string) string {
	var lowered []string
	var firsts []runeClass
	shortest := len(e.words[0])
	for _, word := range e.words {
		steps, ok := lowerCaseSteps(make([]rune, len(word)), word)
		if !ok {
			return "CASE WHEN " + x + " IS NULL THEN NULL"
		}
		lowered, shortest = append(lowered, string(steps)), min(shortest, len(word))
		firsts = append(firsts, word[:min(len(word), 1)]...)
	}
	folded := x
	if strings.ContainsFunc(strings.Join(lowered, ""), func(r rune) bool { return 'A' <= r && r <= 'z' }) {
		folded = "lower(" + x + ")"
	}
	if e.collation.Pads() {
		folded = "rtrim(" + folded + ", ' ')"
	}
	onASCII := folded + " IN (" + textList(p, lowered) + ")"
	sql := "CASE"
	// A text with no more bytes than a word has letters cannot match by any character of several bytes.
	if !e.hasDenseCharacter() {
		sql += fmt.Sprintf(" WHEN %s(%s) <= %d THEN %s", byEngine(p, "octet_length", "strlen"), x, shortest, onASCII)
	}
	if sql += " WHEN " + startsWithOther(x, firsts) + " THEN FALSE"; p.Engine() == schema.DuckDB {
		return sql
	}
	return sql + fmt.Sprintf(" WHEN %s THEN TRUE WHEN %s !~ '[^ -~]' THEN FALSE", onASCII, x)
}

// startsWithOther tests that a text starts with a visible ASCII character that is in none of the classes.
func startsWithOther(x string, classes []runeClass) string {
	sql := "ascii(" + x + ") BETWEEN 33 AND 126"
	var codes []string
	for r := '!'; r <= '~'; r++ {
		if slices.ContainsFunc(classes, func(class runeClass) bool { return class.has(r) }) {
			codes = append(codes, strconv.Itoa(int(r)))
		}
	}
	if codes == nil {
		return sql
	}
	return sql + " AND ascii(" + x + ") NOT IN (" + strings.Join(codes, ", ") + ")"
}

// hasDenseCharacter reports whether an expansion has at least as many letters as its character has bytes.
func (e *equality) hasDenseCharacter() bool {
	for r, spelling := range e.expansions {
		if utf8.RuneCountInString(spelling) >= utf8.RuneLen(r) {
			return true
		}
	}
	return false
}

// alphabet lists all characters by their weight under a collation, once their case is changed.
type alphabet struct {
	collation schema.Collation
	space     string
	entries   []weighted
}

type weighted struct {
	weight    string
	low, high rune
}

type alphabetSource struct {
	collation schema.Collation
	change    letterCase
}

var alphabets memo[alphabetSource, *alphabet]

func alphabetFor(collation schema.Collation, change letterCase) *alphabet {
	const kept = 6 // each takes a few megabytes
	a, _ := alphabets.get(alphabetSource{collation, change}, memoCapacity/(kept+1), func() (*alphabet, error) {
		a, mapping, tables := &alphabet{collation: collation}, change.mapping(), collation.Tables()
		var encoded [utf8.UTFMax]byte
		var buffer []byte
		weigh := func(r rune) (weight string, held bool) {
			n := tables.Charset().EncodeRune(encoded[:], mapping(r))
			buffer = tables.WeightString(buffer[:0], encoded[:max(n, 0)], 0)
			return string(buffer), n > 0
		}
		for low, high := range collatedRunes {
			// An unassigned character with a weight of its own is left out.
			weight, held := weigh(low)
			if last, _ := weigh(high); held && last == weight {
				a.entries = append(a.entries, weighted{weight, low, high})
			}
		}
		slices.SortFunc(a.entries, func(x, y weighted) int { return cmp.Or(strings.Compare(x.weight, y.weight), int(x.low-y.low)) })
		a.space, _ = weigh(' ')
		return a, nil
	})
	return a
}

// search finds the first entry that weighs at least so much.
func (a *alphabet) search(weight string) int {
	at, _ := slices.BinarySearchFunc(a.entries, weight, func(e weighted, weight string) int { return strings.Compare(e.weight, weight) })
	return at
}

// weighing lists the characters that have exactly this weight.
func (a *alphabet) weighing(weight string) (class runeClass) {
	for at := a.search(weight); at < len(a.entries) && a.entries[at].weight == weight; at++ {
		class = class.extended(a.entries[at].low, a.entries[at].high)
	}
	return class.without(0)
}

// lettersOf cuts a text's weight into the smallest parts that some character has.
func (a *alphabet) lettersOf(text string) (letters []string, ok bool) {
	// An ideograph weighs two units, of which the first starts with this byte.
	const ideograph = 0xfb
	encoded, _ := a.collation.Encode(text)
	for rest := string(a.collation.Tables().WeightString(nil, encoded, 0)); rest != ""; {
		width := len(a.space)
		if a.collation == schema.BytewiseText {
			_, width = utf8.DecodeRuneInString(rest)
		} else if rest[0] == ideograph && a.weighing(rest[:width]) == nil {
			width = min(2*width, len(rest))
		}
		if a.weighing(rest[:width]) == nil {
			return nil, false
		}
		letters, rest = append(letters, rest[:width]), rest[width:]
	}
	for a.collation.Pads() && len(letters) > 0 && letters[len(letters)-1] == a.space {
		letters = letters[:len(letters)-1]
	}
	return letters, true
}
