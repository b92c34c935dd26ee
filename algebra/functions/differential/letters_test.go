package differential

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// TestCasePairs tries every letter that has another case in Go's Unicode, which is newer than any of MySQL's.
func TestCasePairs(t *testing.T) {
	s := startServers(t)
	var letters []string
	for _, span := range unicode.CaseRanges {
		for r := rune(span.Lo); r <= rune(span.Hi); r++ {
			letters = append(letters, string(r))
		}
	}
	for _, family := range []string{"0900_ai_ci", "0900_bin", "bin", "general_ci", "unicode_ci", "unicode_520_ci", "turkish_ci"} {
		collation, err := schema.CollationNamed("utf8mb4_" + family)
		must(t, err)
		want, _, err := s.askReference(t, fmt.Sprintf(`SELECT LOWER(c), UPPER(c) FROM JSON_TABLE('["%s"]', '$[*]' COLUMNS (c VARCHAR(1) COLLATE %s PATH '$')) AS t`,
			strings.Join(letters, `", "`), collation))
		must(t, err)
		for row, letter := range letters {
			for i, name := range []string{"lower", "upper"} {
				got, err := functions.Eval(functions.Must(name, algebra.TextConst(letter, collation)))
				if must(t, err); got.Text() != want[row][i].text {
					t.Errorf("%s of %+q in %s: got %+q, want %+q", name, letter, collation, got.Text(), want[row][i].text)
				}
			}
		}
	}
}

// Seeded texts and patterns over the characters that collations and engines most disagree on.
func init() {
	random := rand.New(rand.NewPCG(1, 2))
	words := func(count, longest int, parts ...string) (all []string) {
		for range count {
			var word strings.Builder
			for range 1 + random.IntN(longest) {
				word.WriteString(parts[random.IntN(len(parts))])
			}
			all = append(all, word.String())
		}
		return all
	}
	letters := []string{"s", "S", "t", "f", "i", "a", "e", "ß", "æ", "ﬁ", "ﬆ", "É", "ı", "İ", " ", "\u0301", "\x01", `\n`, `\r`}
	literals := algebra.Map(words(300, 3, letters...), func(word string) string { return "'" + word + "'" })
	for i, collation := range []string{"0900_ai_ci", "general_ci", "0900_as_ci", "0900_bin"} {
		values("jumble"+strconv.Itoa(i), "TEXT COLLATE utf8mb4_"+collation, literals...)
	}
	union("jumble", "jumble0", "jumble1", "jumble2", "jumble3")
	family("jumbles",
		of("=", spelled("$jumble = '…'", words(12, 2, letters...)...)...),
		of("=", spelled("UPPER(LEFT($jumble, 2)) = '…'", words(8, 2, letters...)...)...),
		of("like", spelled("$jumble LIKE '…'", words(12, 3, append(letters, "%", "%", "%", "%", "_", "_")...)...)...),
		of("locate", spelled("LOCATE('…', $jumble)", words(20, 2, letters...)...)...),
		of("locate", spelled("LOCATE('…', LOWER($jumble))", words(8, 2, letters...)...)...),
		of("regexp_like", spelled("$jumble0 REGEXP '…'", words(60, 4, "s", "s", "t", "f", "i", "s?", "(s|t)", "[^s]", ".", ".*", `\\s`, `\\W+`, "^", "$|a", "|", "i{1,2}")...)...),
	)
}
