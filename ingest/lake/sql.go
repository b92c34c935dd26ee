package lake

import (
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

func literal(v schema.Value, t schema.Type) string {
	sql, _ := rewrite.DuckDB.Literal(v, t) // It declines only partial dates, which no file gives.
	return sql
}

func quote(text string) string { return literal(schema.TextValue(text), schema.Type{}) }

func readParquet(paths ...string) string {
	return "read_parquet([" + strings.Join(algebra.Map(paths, quote), ", ") + "], hive_partitioning = false)"
}

// copyTo writes a table, or a query in brackets.
func copyTo(source, path string) string {
	return "COPY " + source + " TO " + quote(path) + " (FORMAT parquet, USE_TMP_FILE false)"
}

// aliasOf names a column within a scan's query.
func aliasOf(ordinal int) string {
	if ordinal == rowNumber {
		return "n"
	}
	return "o" + strconv.Itoa(ordinal)
}

// selectFrom spells a SELECT, which needs an item even if no column is wanted.
func selectFrom(items []string, from string) string {
	if len(items) == 0 {
		items = []string{"1 AS unread"}
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM " + from
}

// unite is a query for some pieces' rows. Those that are read alike share one scan, however many they are.
func (l *listing) unite(pieces []*piece, ordinals []int) string {
	var groups [][]*piece
	numbers := map[string]int{}
	for _, p := range pieces {
		key := p.shape + "\x00" + strings.Join(p.values, "\x00")
		if _, known := numbers[key]; !known {
			numbers[key], groups = len(groups), append(groups, nil)
		}
		groups[numbers[key]] = append(groups[numbers[key]], p)
	}
	return unionAll(algebra.Map(groups, func(alike []*piece) string {
		items := make([]string, len(ordinals))
		for i, ordinal := range ordinals {
			if items[i] = alike[0].values[i]; items[i] == "" {
				items[i] = l.givenValue(alike, ordinal)
			}
			items[i] += " AS " + aliasOf(ordinal)
		}
		return selectFrom(items, readParquet(algebra.Map(alike, func(p *piece) string { return p.path })...))
	}))
}

// unionAll is balanced, as the engine bounds the depth of a query.
func unionAll(queries []string) string {
	if half := len(queries) / 2; half > 0 {
		return "(" + unionAll(queries[:half]) + ") UNION ALL (" + unionAll(queries[half:]) + ")"
	}
	return queries[0]
}

// givenValue spells a column that has one value in each file.
func (l *listing) givenValue(pieces []*piece, ordinal int) string {
	t := l.columns.Columns[ordinal].Type
	values := algebra.Map(pieces, func(p *piece) string { return literal(p.given[ordinal], t) })
	if !slices.ContainsFunc(values, func(value string) bool { return value != values[0] }) {
		return "CAST(" + values[0] + " AS " + rewrite.DuckDB.WorkingType(t) + ")"
	}
	list := "CAST([" + strings.Join(values, ", ") + "] AS " + rewrite.DuckDB.WorkingType(t) + "[])"
	return "list_extract(" + list + ", CAST(" + fileIndex + " AS BIGINT) + 1)"
}

// noRows is a query with the columns of unite.
func (l *listing) noRows(ordinals []int) string {
	return selectFrom(algebra.Map(ordinals, func(ordinal int) string {
		return literal(schema.Value{}, l.columns.Columns[ordinal].Type) + " AS " + aliasOf(ordinal)
	}), "range(0)")
}
