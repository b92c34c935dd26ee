package differential

import (
	"slices"
	"testing"
)

func init() {
	old := func(name, columnType string, literals ...string) {
		values(name, columnType, append(literals, "'0000-00-00'")...)
		pools[name].old = true
	}
	old("olddate", "DATE", "'2024-02-29'")
	old("oldtime", "DATETIME(3)", "'2023-12-31 23:59:59.5'")
	old("oldstamp", "TIMESTAMP", "'2024-02-29 23:30:00'")
	union("old", "olddate", "oldtime", "oldstamp")
}

var zeroDateCases = [][]string{
	spelled("…($old)", "YEAR", "QUARTER", "MONTH", "DAY", "DAYOFYEAR", "DAYOFWEEK", "WEEKDAY", "WEEK", "YEARWEEK", "DAYNAME", "MONTHNAME", "HOUR",
		"MINUTE", "SECOND", "MICROSECOND", "DATE", "TIME", "TIMESTAMP", "LAST_DAY", "TO_DAYS", "TO_SECONDS", "TIME_TO_SEC", "UNIX_TIMESTAMP",
		"CONCAT", "JSON_ARRAY", "ISNULL", "NOT "),
	spelled("CAST($old AS …)", "DATE", "DATETIME", "DATETIME(6)", "TIME", "SIGNED", "DECIMAL(20,1)", "DOUBLE", "CHAR", "YEAR"),
	spelled("EXTRACT(… FROM $old)", "YEAR", "YEAR_MONTH", "DAY_SECOND"),
	spelled("DATE_FORMAT($old, '…')", "%Y-%m-%d %T.%f", "%y %c %e %r", "%M", "%a", "%w"),
	spelled("…($old, $old)", "DATEDIFF", "COALESCE", "GREATEST", "LEAST", "NULLIF"),
	spelled("$old …", "+ 0", "+ INTERVAL 1 DAY", "- INTERVAL 1 MONTH", "= 0", "> 0", "= $old", "< $old", "< '2024-01-01'", "= $datetext", "LIKE '0000%'",
		"IN ('0000-00-00', '2024-02-29')", "BETWEEN '0000-00-00' AND '2024-01-01'"),
	spelled("…(COALESCE($old, $old))", "CONCAT", "YEAR", "UNIX_TIMESTAMP", "0 + "),
	spelled("…(DATE($old))", "CONCAT", "YEAR", "TIMESTAMP", "UNIX_TIMESTAMP", "0 + "),
	{"YEAR($old) = 0", "YEAR($old) < 2024", "YEAR($old) = 2023", "DATE($old) <= '2023-12-31'", "TIMESTAMPDIFF(DAY, $old, '2025-01-01')",
		"ADDTIME($old, '1:00:00')", "CONVERT_TZ($old, '+00:00', '+01:00')", "TIME_FORMAT($old, '%H %Y')", "IF($tiny, $old, $old)",
		"GREATEST($old, '2024-01-01')", "LEAST($old, '2024-01-01')", "CAST(DATE_FORMAT($old, '%Y-%m-01') AS DATE)",
		"STR_TO_DATE(CONCAT(YEARWEEK($old), ' Sunday'), '%X%V %W')", "DATE(DATE_SUB($old, INTERVAL WEEKDAY($1) DAY))"},
}

func TestZeroDates(t *testing.T) { tryZeroDates(t, startServers(t)) }

func tryZeroDates(t *testing.T, s *servers) {
	templates := slices.Concat(zeroDateCases...)
	(&run{t: t, servers: s, group: of("", templates...), faults: map[string]int{}}).all("")
	zoned := of("", "$oldstamp", "CONCAT($oldstamp)", "DATE($oldstamp)", "YEAR($oldstamp)", "UNIX_TIMESTAMP($old)", "UNIX_TIMESTAMP(DATE($old))",
		"$oldstamp < $old", "$oldstamp = 0", "DATE($oldstamp) <= '2023-12-31'", "$oldstamp IS NULL").in("Europe/Paris")
	(&run{t: t, servers: s, group: zoned, faults: map[string]int{}}).all("")
}
