package catalog

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"kintsugi/schema"
	"kintsugi/schema/fulltext"
)

// HiddenColumn finds or adds the column for a key's expression. Its name follows from that, so ALTER TABLE finds the same column again.
func HiddenColumn(table *schema.Table, sql string, t schema.Type) int {
	digest := sha256.Sum256([]byte(sql))
	name := fmt.Sprintf("%skey_%x", ReservedPrefix, digest[:8])
	if table.Ordinal(name) < 0 {
		table.Columns = append(table.Columns, schema.Column{
			Name: name, Type: t, GeneratedAs: sql, Virtual: true, Invisible: true, Hidden: true,
		})
	}
	return table.Ordinal(name)
}

// HoldTerms gives each full-text key of an own table, if it can be searched, the hidden column that the shards index.
// The keys may be copies of an adopted table's.
func HoldTerms(table *schema.Table) {
	table.OtherKeys = slices.Clone(table.OtherKeys)
	for i := range table.OtherKeys {
		key := &table.OtherKeys[i]
		key.OnShards, key.Fault = false, ""
		if key.Kind != schema.FullText || fulltext.Fault(table, *key) != "" {
			continue
		}
		names := make([]string, len(key.Columns))
		for j, ordinal := range key.Columns {
			table.Columns[ordinal].Watched = true
			names[j] = "`" + strings.ReplaceAll(table.Columns[ordinal].Name, "`", "``") + "`"
		}
		terms := HiddenColumn(table, fulltext.TermsFunction+"("+strings.Join(names, ", ")+")", fulltext.TermsType)
		table.Columns[terms].TermsOf = key.Columns
	}
}
