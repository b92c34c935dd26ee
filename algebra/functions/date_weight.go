package functions

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// alphabetOf lists the characters that the text of a date function may hold.
func alphabetOf(e algebra.Expr) (alphabet string, known bool) {
	const numbers, letters = "0123456789-:. ", "abcdefghijlmnoprstuvyADFJMNOPSTW"
	call, ok := e.(*algebra.Call)
	if !ok {
		return "", false
	}
	switch call.Fn.Name {
	case "collate":
		return alphabetOf(call.Args[0])
	case "temporal text", "date_add", "date_sub":
		return numbers, true
	case "dayname", "monthname":
		return letters, true
	case "date_format", "time_format":
		layout, constant := constantValue(call.Args[1])
		alphabet = numbers
		for spec, text := range simpleTokens(layout.Text()) {
			if spec == 0 {
				alphabet += text
			} else if specifiers[spec].text != nil {
				alphabet += letters
			}
		}
		return alphabet, constant
	}
	return "", false
}

// dateWeightOnPostgres weighs the text of a date function, so that filters and sorts on it run on
// the shard. Each of its few characters weighs one byte, which travels as a character of Latin-1.
func dateWeightOnPostgres(p algebra.Printer, call *algebra.Call) string {
	e := call.Args[0]
	alphabet, known := alphabetOf(e)
	if !known || e.Type().Collation != schema.DefaultCollation {
		return ""
	}
	characters := slices.Compact(slices.Sorted(slices.Values([]rune(alphabet))))
	var weights strings.Builder
	for _, character := range characters {
		weight := schema.DefaultCollation.AppendWeight(nil, string(character))
		if len(weight) != 1 || character > '~' {
			return ""
		}
		weights.WriteRune(rune(weight[0]))
	}
	return expand(p, "convert_to(translate({0}, {1}, {2}), 'LATIN1')", e, keywordConst(string(characters)), keywordConst(weights.String()))
}
