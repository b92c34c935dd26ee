package load

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"kintsugi/schema"
)

// columnIndex finds a column whatever the case, accents, spaces and signs of its name.
type columnIndex struct {
	table *schema.Table
	// loose has -1 for a name that two columns share.
	loose map[string]int
}

func indexColumns(table *schema.Table) columnIndex {
	index := columnIndex{table, map[string]int{}}
	for ordinal, column := range table.Columns {
		name := loosely(column.Name)
		if _, taken := index.loose[name]; taken || name == "" {
			ordinal = -1
		}
		index.loose[name] = ordinal
	}
	return index
}

func loosely(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(name))
}

func (c columnIndex) find(name string) int {
	// A line that another delimiter would part is no name.
	if ordinal, found := c.loose[loosely(name)]; found && ordinal >= 0 && !strings.ContainsAny(name, ",;|\t") {
		return ordinal
	}
	return c.table.Ordinal(strings.TrimSpace(name))
}

func columnNames(table *schema.Table) string {
	names := make([]string, len(table.DeclaredColumns()))
	for i, column := range table.DeclaredColumns() {
		names[i] = column.Name
	}
	return strings.Join(names, ", ")
}
