package parse

import (
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"kintsugi/schema"
)

// A statement with words left out, repeated or put in from elsewhere is read or refused, and no rule runs off its tokens.
func TestDamagedStatementsAreReadOrRefused(t *testing.T) {
	corpus, err := os.ReadFile("../endpoint/testdata/grammar.sql")
	if err != nil {
		t.Fatal(err)
	}
	places, err := os.ReadFile("../endpoint/testdata/names.sql")
	if err != nil {
		t.Fatal(err)
	}
	spaced := strings.NewReplacer("(", " ( ", ")", " ) ", ",", " , ", "§", "next").Replace(string(corpus) + string(places))
	lines, words := strings.Split(spaced, "\n"), strings.Fields(spaced)
	random := rand.New(rand.NewPCG(1, 2))
	for range 30000 {
		statement := strings.Fields(lines[random.IntN(len(lines))] + " ;")
		for range 1 + random.IntN(3) {
			switch at := random.IntN(len(statement)); random.IntN(4) {
			case 0:
				statement = statement[:at+1]
			case 1:
				statement[at] = ""
			default:
				statement[at] += " " + words[random.IntN(len(words))]
			}
		}
		sql := strings.Join(statement, " ")
		_, err := Statement(sql, Mode{pipesAsConcat: random.IntN(2) == 0})
		if _, hasCode := errors.AsType[*schema.Error](err); err != nil && !hasCode {
			t.Errorf("%s: %v has no number", sql, err)
		}
	}
}
