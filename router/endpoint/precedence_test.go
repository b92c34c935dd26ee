package endpoint

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"
)

var operatorRuns = flag.Int("operators", 1500, "how many random chains of operators to hold against MySQL")

var (
	operands = []string{"0", "1", "2", "3", "NULL", "(1)", "CASE 1 WHEN 1 THEN 2 END"}
	prefixes = []string{"", "", "", "", "", "", "NOT ", "! ", "- ", "+ "}
	suffixes = []string{
		"", "", "", "", "", "", "", "", " IS NULL", " IS NOT NULL", " IS TRUE", " IS NOT FALSE", " IS UNKNOWN",
		" IN (1, 2)", " NOT IN (0)", " MEMBER OF ('[1]')", " = ANY (SELECT 1)", " > ALL (SELECT 1)",
	}
	infixes = []string{
		"OR", "||", "XOR", "AND", "&&", "=", "<=>", "<", ">=", "<>", "|", "&", ">>", "+", "*", "DIV", "%", "^",
		"LIKE", "NOT LIKE", "REGEXP", "SOUNDS LIKE", "BETWEEN 1 AND", "NOT BETWEEN 0 AND",
	}
)

// Operators without parentheses bind as in MySQL. What its grammar refuses, ours may take.
func TestOperatorsBindAsInMySQL(t *testing.T) {
	pair := newTwins(t)
	ours, judge := pair.ours.connect(t, sameSettings), pair.judge.connect(t, sameSettings)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(list []string) string { return list[random.IntN(len(list))] }
	compared := 0
	for range *operatorRuns {
		var chain []string
		for range 2 + random.IntN(3) {
			chain = append(chain, pick(infixes), pick(prefixes)+pick(operands)+pick(suffixes))
		}
		query := "SELECT " + strings.Join(chain[1:], " ") + " AS v"
		want, err := judge.ask(query)
		if err != nil {
			continue
		}
		compared++
		if got, err := ours.ask(query); got != want {
			t.Errorf("%s\n got: %q (%v)\nwant: %q", query, got, err, want)
		}
	}
	if compared < *operatorRuns/3 {
		t.Errorf("MySQL took only %d of %d chains", compared, *operatorRuns)
	}
}
