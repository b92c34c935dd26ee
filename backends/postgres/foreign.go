package postgres

import (
	"regexp"
	"slices"
	"strings"

	"kintsugi/schema"
)

var (
	// sortingTypes print each value in one way, and in the order of the values.
	sortingTypes = []string{"char", "macaddr", "macaddr8", "bit", "varbit"}
	// equatingTypes print each value in one way, under the session's settings. Some are here as the elements of arrays.
	equatingTypes = []string{
		"inet", "cidr", "timetz", "ltree", "tsvector", "pg_lsn", "xid8", "tid",
		"int4range", "int8range", "daterange", "tsrange", "tstzrange",
		"int4multirange", "int8multirange", "datemultirange", "tsmultirange", "tstzmultirange",
		"bool", "int2", "int4", "int8", "oid", "text", "varchar", "name", "uuid", "bytea", "date", "time", "timestamp", "timestamptz", "enum",
	}
)

// fidelityOf takes a type's name in pg_type. That of an array is its element's, after an underscore.
func fidelityOf(name string) schema.TextFidelity {
	element := strings.TrimPrefix(name, "_")
	switch {
	case slices.Contains(sortingTypes, name):
		return schema.TextSorts
	case slices.Contains(sortingTypes, element), slices.Contains(equatingTypes, element):
		return schema.TextEquates
	}
	return schema.TextShows
}

// anyCase is utf8mb4_0900_as_ci, which ignores letter case and nothing else.
const anyCase schema.Collation = 305

// strengthPattern matches the ICU locales that differ from Unicode's default order, which MySQL follows, in strength alone.
var strengthPattern = regexp.MustCompile(`(?i)^(?:und|root|en(?:[-_][a-z]{2})?)?(?:-u-ks-level([12])|@colStrength=(primary|secondary))$`)

// looseCollation finds MySQL's match for the locale of a nondeterministic collation, if it has one.
func looseCollation(locale string) (_ schema.Collation, found bool) {
	match := strengthPattern.FindStringSubmatch(locale)
	switch {
	case match == nil:
		return schema.BytewiseText, false
	case match[1] == "1", strings.EqualFold(match[2], "primary"):
		return schema.DefaultCollation, true
	}
	return anyCase, true
}
