package differential

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func init() {
	values("quantity", "INT", "0", "1", "-3", "7", "12", "50000")
	values("price", "DECIMAL(15,2)", "0.00", "0.05", "-2.50", "19.99", "104949.50")
	values("day", "DATETIME", "TIMESTAMP'2024-01-31 00:00:00'", "TIMESTAMP'1995-12-31 23:59:59'", "TIMESTAMP'2021-01-03 08:30:00'")
}

// grammar gives the ways to write an exact number (N), a double (F), a date (D) and a condition (C).
// The first few of each, as many as leaves says, have no parts.
var (
	grammar = map[string][]string{
		"N": {"$1", "$2", "$2", "3", "0.5", "100.00", "(<N> + <N>)", "(<N> - <N>)", "(<N> * <N>)", "(<N> / <N>)", "(<N> / <N>)", "(<N> % <N>)", "(<N> DIV <N>)", "(-<N>)",
			"ABS(<N>)", "SIGN(<N>)", "FLOOR(<N>)", "CEIL(<N>)", "ROUND(<N>)", "ROUND(<N>, 1)", "ROUND(<N>, -1)", "TRUNCATE(<N>, 1)", "GREATEST(<N>, <N>)", "LEAST(<N>, <N>)",
			"COALESCE(<N>, <N>)", "NULLIF(<N> + 0, <N>)", "IF(<C>, <N>, <N>)", "CASE WHEN <C> THEN <N> END", "(<C>)", "CAST(<N> AS SIGNED)", "CAST(<N> AS DECIMAL(12,3))",
			"MONTH(<D>)", "WEEK(<D>)", "HOUR(<D>)", "DATEDIFF(<D>, <D>)", "TIMESTAMPDIFF(MONTH, <D>, <D>)", "TO_DAYS(<D>)"},
		"F": {"2.5e0", "($2 * 1e0)", "(<F> + <N>)", "(<N> * <F>)", "(<F> / <N>)", "(<N> / <F>)", "SQRT(<N>)", "ROUND(<F>, 2)", "FLOOR(<F>)", "ABS(<F>)", "IF(<C>, <F>, <N>)", "CAST(<N> AS DOUBLE)"},
		"D": {"$3", "DATE($3)", "DATE'2020-02-29'", "(<D> + INTERVAL 1 MONTH)", "(<D> - INTERVAL $1 DAY)", "(<D> + INTERVAL 90 MINUTE)", "DATE(<D>)", "LAST_DAY(<D>)",
			"GREATEST(<D>, <D>)", "COALESCE(<D>, <D>)", "IF(<C>, <D>, <D>)", "CAST(DATE_FORMAT(<D>, '%Y-%m-01') AS DATE)"},
		"C": {"$1 > 1", "$2 IS NULL", "<N> = <N>", "<N> < <N>", "<N> <=> <N>", "<F> >= <N>", "<N> BETWEEN <N> AND <N>", "<N> IN (<N>, 1)", "<D> <= <D>", "<D> > '2021-01-03'",
			"YEAR(<D>) = 2024", "(<C> AND <C>)", "(<C> OR <C>)", "(NOT <C>)"},
	}
	leaves      = map[string]int{"N": 6, "F": 2, "D": 3, "C": 2}
	partPattern = regexp.MustCompile(`<[NFDC]>`)
)

func compose(random *rand.Rand, sort string, depth int) string {
	choices := grammar[sort]
	if depth == 0 {
		choices = choices[:leaves[sort]]
	}
	return partPattern.ReplaceAllStringFunc(choices[random.IntN(len(choices))], func(part string) string {
		return compose(random, part[1:2], max(random.IntN(depth), random.IntN(depth)))
	})
}

// An engine's own type for a form may be narrower or wider than MySQL's, which only the form above it would notice.
func TestComposedExpressions(t *testing.T) {
	count := 400
	if *exhaustive {
		count *= 25
	}
	r := &run{t: t, servers: startServers(t), group: of(""), faults: map[string]int{}}
	r.setZone(t, r.zone)
	random := rand.New(rand.NewPCG(1, 2))
	columns := []*pool{pools["quantity"], pools["price"], pools["day"]}
	var trials []*trial
	for len(trials) < count {
		if template := compose(random, string("NNNFDC"[random.IntN(6)]), 4); strings.Count(template, "(") > 1 {
			trials = append(trials, r.evaluate(shape{template, columns}.overColumns()))
		}
	}
	r.check(trials)
}
