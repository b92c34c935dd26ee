package functions

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// locateForm prints LOCATE without a start, which is how BI tools ask whether a text contains another.
func locateForm(p algebra.Printer, call *algebra.Call) string {
	const longestNeedle, longestExpression = 40, 100_000
	collation := call.Args[1].Type().Collation
	change, subject, changed := caseChange(uncollated(call.Args[1]))
	needle, _ := knownValue(call.Args, 0)
	switch {
	case len(call.Args) == 3:
		return ""
	case comparesBytes(collation) && (!changed || p.Engine() == schema.DuckDB):
		return expand(p, "strpos("+bytewiseSubject(p)+", {1})", call.Args[1], call.Args[0])
	case collation != schema.DefaultCollation && !comparesBytes(collation), len(needle.Text()) > longestNeedle:
		return ""
	}
	a := alphabetFor(collation, change)
	// The end of the needle is no padding.
	letters, ok := a.lettersOf(needle.Text() + "0")
	if !ok || len(letters) < 2 {
		return ""
	}
	letters = letters[:len(letters)-1]
	lowered, ok := lowerCaseSteps(make([]rune, len(letters)), algebra.Map(letters, a.weighing))
	x := bytewiseSubject(p)
	sql := expand(p, "(CASE WHEN NOT "+regexpMatch(p, x, "'[^ -~]'")+" THEN strpos(lower("+x+"), {1}) ELSE ", subject, plainText(string(lowered)))
	if !ok || sql == "" {
		return ""
	}
	if p.Engine() == schema.DuckDB {
		return sql + p.Fallback(call) + " END)"
	}
	expression := a.beginning(letters, longestExpression)
	if expression == "" {
		return ""
	}
	kept := change.keptPart(p, x)
	// Where nothing matches, nothing is cut off, and the remainder is 0.
	return sql + expand(p, "(length(regexp_replace("+kept+", {1}, '')) + 1) % (length("+kept+") + 1) END)", subject, plainText(expression+".*"))
}

// beginning spells a regular expression for the texts whose weights begin with the letters, or "" past a limit of size.
func (a *alphabet) beginning(letters []string, limit int) string {
	gap := ""
	if ignored, some := a.weighing("").spell(schema.Postgres); some {
		gap = ignored + "*"
	}
	// steps[i][j] is the characters that lead from letter i to letter j. The last one may weigh more than is left.
	steps := make([][]runeClass, len(letters))
	for i := range letters {
		steps[i] = make([]runeClass, len(letters)+1)
		for j := i + 1; j < len(letters); j++ {
			steps[i][j] = a.weighing(strings.Join(letters[i:j], ""))
		}
		steps[i][len(letters)] = a.weighingFrom(strings.Join(letters[i:], ""))
	}
	var text strings.Builder
	var write func(from, to int)
	write = func(from, to int) {
		text.WriteString(gap + "(?:")
		separator := ""
		for next := from + 1; next <= to && text.Len() <= limit; next++ {
			if spelled, some := steps[from][next].spell(schema.Postgres); some {
				text.WriteString(separator + spelled)
				if separator = "|"; next < to {
					write(next, to)
				}
			}
		}
		text.WriteString(")")
	}
	// Where no character spans a gap between letters, the parts on either side are spelled apart.
	start, reach := 0, 0
	for i := range letters {
		for j, class := range steps[i] {
			if class != nil {
				reach = max(reach, j)
			}
		}
		if reach == i+1 {
			write(start, reach)
			start = reach
		}
	}
	if text.Len() > limit {
		return ""
	}
	return text.String()
}

// weighingFrom lists the characters whose weight begins with this one.
func (a *alphabet) weighingFrom(weight string) (class runeClass) {
	var found []weighted
	for at := a.search(weight); at < len(a.entries) && strings.HasPrefix(a.entries[at].weight, weight); at++ {
		found = append(found, a.entries[at])
	}
	slices.SortFunc(found, func(x, y weighted) int { return int(x.low - y.low) })
	for _, e := range found {
		class = class.extended(e.low, e.high)
	}
	return class.without(0)
}
