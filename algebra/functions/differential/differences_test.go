package differential

import (
	"regexp"
	"slices"
)

// difference is a corner in which the answer is knowingly not MySQL's. docs/functions.md lists each.
type difference struct {
	// cases matches a case as a fault would show it.
	cases                  *regexp.Regexp
	example, onMySQL, here string
}

var differences []difference

func differs(cases, example, onMySQL, here string) {
	differences = append(differences, difference{regexp.MustCompile(cases), example, onMySQL, here})
}

func isKnownDifference(described string) bool {
	return slices.ContainsFunc(differences, func(d difference) bool { return d.cases.MatchString(described) })
}

func init() {
	differs(`^PI\(\)$`, "`PI()`, or a sum with it, read through a derived table or a UNION", "shown with 6 places", "shown with all of a double's")
	differs(`^CONCAT\(IF\(`, "`IF(c, 1, 2.50)`, or such a CASE, in a derived table or a function of text other than CONCAT", "`1`, or `1.00` where its plan stores the value", "`1.00`")
	differs(`/ COALESCE\(\$quantity\S*, 0\.5\)`, "a quotient of 9, 18 or 27 places, whose operand is such an IF, CASE or COALESCE",
		"cut or rounded, by the places of the arm that is taken", "by the places of the type")
	differs(`^[^[]*(FLOOR|CEIL)\([^[]*\$(quantity|price|day)[^[]*$`, "`FLOOR` or `CEIL` of a decimal that is computed from a function with an integer result",
		"often a DECIMAL with no places", "a BIGINT, where the digits fit")
	differs(` [=<>]+ '2024-02-29 00:00:00\+01:00'`, "a date compared with text that has an offset, outside WHERE", "ignores the offset", "applies it, as both do in WHERE")
	differs(`-9223372036854775808.* DIV (\$\w+\[)?1\b`, "`-9223372036854775808 DIV 1`", "an error", "the dividend")
	differs(`^(CAST\()?\(-1e300\) (AS (UN)?SIGNED|AS YEAR|[&|^])`, "`CAST(-1e300 AS SIGNED)`", "an error", "the least BIGINT")
	differs(`^CAST\(\$float\[3e38\] AS (UN)?SIGNED`, "a FLOAT column past 2^63, cast to an integer", "the least BIGINT", "the greatest")
	differs(`18446744073709551615\]? AS TIME|^(\$\w+\[|\()?(-1|18446744073709551615)\W? IN \(\$(ubig|int)`, "2^64 - 1 cast to TIME, or as a column in an IN list", "read as -1", "read as it is")
	differs(`^CAST\(\$bits\S* AS (DATE|TIME)|^(COALESCE|GREATEST|LEAST)\((\$bits\S*|NULL), (\$bits|NULL)`, "a BIT column cast to a date or a time, or with another in COALESCE, GREATEST or LEAST",
		"its bytes in the first case, its number in the second", "the reverse")
	differs(`^NULLIF\((\$year|[^$]*, \$(date|instant|time|ubig)\b)`, "`NULLIF(year_column, 1)`, or NULLIF of a constant and a column of another type", "text, or the column's type", "the first argument's type")
	differs(`^EXTRACT\(\w*(HOUR|MINUTE|SECOND) .*'(99/12/31|2024-02-29x)'`, "`EXTRACT(HOUR FROM '99/12/31')`, or from a date with text after it", "reads a time", "reads a date")
	differs(`^(20230131235959|20230230) . \$(date|instant)|^\$year\S* < '12abc'|^\$ubig\S* BETWEEN 1e19 `,
		"a DATE, DATETIME, YEAR or BIGINT UNSIGNED column against a constant that it cannot store as written, such as `20230230`", "may cut the constant to fit", "compares it as written")
	differs(`^TIME'[\d:]+' IN \(|^TIMEDIFF\((\$datenumber\[|\(?-?\d)`, "a constant time against a date or a number in IN; TIMEDIFF from a number",
		"read in a way that varies with the other operands", "read as `=` reads it; often NULL in TIMEDIFF")
	differs(`^STR_TO_DATE\(CONCAT\(YEARWEEK.*'1000-01-01`, "`STR_TO_DATE(CONCAT(YEARWEEK(d), ' Sunday'), '%X%V %W')` before the year 1000", "a date in another year", "an error on PostgreSQL")
	differs(`^\$time\S* (NOT )?BETWEEN|^\$time\S* IN \((\$|DATE|TIMESTAMP)|IN \(\$time|^\$year\S* . TIME'|^TIMEDIFF\((\$datetext\[)?'(\d+[-/]|\d{8}|abc|')[^,]*, (TIME'|\$time|\$span|(\$datetext\[)?'12:05:09'|\$datenumber|\(?-?\d)`,
		"a time that meets a number or a date in BETWEEN, IN or TIMEDIFF, or that meets a YEAR", "read in a way that varies with the other operands", "read as `=` reads it")
}
