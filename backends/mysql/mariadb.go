package mysql

import (
	"regexp"
	"strings"

	"kintsugi/schema"
)

// This file reads what only MariaDB's catalog says. MySQL has none of these names.

// textualTypes gives the length of the types that any client gets as text.
var textualTypes = map[string]int{"uuid": 36, "inet4": 15, "inet6": 39}

var uca1400Pattern = regexp.MustCompile(`^utf8mb[34]_uca1400_(?:nopad_)?(ai_ci|as_ci|as_cs)$`)

// collationNamed finds a column's collation, or else MySQL's nearest. That is not exact, and the shard must not compare by its own.
func collationNamed(name string) (c schema.Collation, exact bool, err error) {
	nearest := name
	switch match := uca1400Pattern.FindStringSubmatch(name); {
	case name == "utf8mb4_nopad_bin":
		return schema.BytewiseText, true, nil
	case match != nil:
		nearest = "utf8mb4_0900_" + match[1]
	case strings.Contains(name, "_nopad_"):
		nearest = strings.Replace(name, "_nopad_", "_", 1)
	}
	c, err = schema.CollationNamed(nearest)
	return c, nearest == name, err
}

// defaultFromSQL respells a default that the catalog gives as SQL, into the fields in which MySQL's gives it.
func defaultFromSQL(sql string) (hasDefault bool, byDefault string, computed bool) {
	if precision, found := strings.CutPrefix(sql, "current_timestamp"); found && !strings.Contains(precision, " ") {
		return true, "CURRENT_TIMESTAMP" + strings.TrimSuffix(precision, "()"), true
	}
	if match := labelPattern.FindStringSubmatch(sql); match != nil && match[0] == sql {
		return true, labelUnescaper.Replace(match[1]), false
	}
	return sql != "" && sql != "NULL", sql, !constantPattern.MatchString(sql)
}

var constantPattern = regexp.MustCompile(`^(-?[\d.]+(e-?\d+)?|b'[01]*')$`)
