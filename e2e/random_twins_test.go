package e2e

import "strings"

// twinForm makes near-twins: expressions over one column that differ in a single word, such as a length or a precision.
// Whatever takes two of them for one gives a wrong answer.
type twinForm struct {
	of, gives sort
	// In form, %s is the column and … is one of the words.
	form  string
	words []string
}

var twinForms = []twinForm{
	{datetime, text, "CAST(%s AS CHAR(…))", []string{"4", "7", "10"}},
	{datetime, datetime, "CAST(%s AS DATETIME(…))", []string{"0", "1", "6"}},
	{date, text, "CAST(%s AS CHAR(…))", []string{"4", "7", "9"}},
	{date, text, "DATE_FORMAT(%s, '%…')", []string{"m", "M", "y", "Y"}},
	{integer, text, "CAST(%s AS CHAR(…))", []string{"1", "2", "9"}},
	{integer, decimal, "CAST(%s AS DECIMAL(…))", []string{"1", "2", "20"}},
	{decimal, decimal, "CAST(%s AS DECIMAL(…))", []string{"2,1", "3,1", "20,1", "20,2"}},
	{decimal, decimal, "(%s * …)", []string{"1", "1.0", "1.00"}},
	{text, text, "CAST(%s AS CHAR(…))", []string{"1", "2", "20"}},
	{text, blob, "CAST(%s AS BINARY(…))", []string{"1", "2", "20"}},
	{text, blob, "CAST(CONVERT(%s USING …) AS BINARY)", []string{"ascii", "latin1", "utf16", "utf8mb4"}},
}

// twins makes a pair over one of the columns, or nothing if none of them fits the form that it picks.
func (g *generator) twins(columns []column) []column {
	twin := pick(g.Rand, twinForms...)
	operand := g.column(&scope{columns: columns}, func(c column) bool { return c.sort == twin.of && c.spelled }, "")
	if operand == "" {
		return nil
	}
	var pair []column
	for _, i := range g.Perm(len(twin.words))[:2] {
		pair = append(pair, column{sql: strings.NewReplacer("%s", operand, "…", twin.words[i]).Replace(twin.form), sort: twin.gives})
	}
	return pair
}

// withTwins puts a pair of twins in place of … in a form, or gives "".
func (g *generator) withTwins(form string, s *scope) string {
	pair := g.twins(s.columns)
	if pair == nil {
		return ""
	}
	return strings.Replace(strings.Replace(form, "…", pair[0].sql, 1), "…", pair[1].sql, 1)
}

// The forms in which twins meet: among a block's aggregates, and among the conditions of a filter.
var (
	twinAggregates = []string{"(COUNT(DISTINCT …) - COUNT(DISTINCT …))", "(MAX(LENGTH(…)) - MAX(LENGTH(…)))"}
	twinConditions = []string{"(LENGTH(…) > 3 AND LENGTH(…) > 3)", "(LENGTH(…) < 5 OR LENGTH(…) < 5)"}
)
