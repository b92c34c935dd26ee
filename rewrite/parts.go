package rewrite

import (
	"cmp"
	"strings"

	"kintsugi/algebra"
)

// source is what a scan reads: its table, or the union of a split table's parts. The union has the columns as they are stored,
// so it is read like one table, and the servers move conditions into its branches.
//
// Until the stage is printed again for each shard, it names the parts of all shards. That only shows in EXPLAIN.
func (q *queryPrinter) source(scan *algebra.Scan) string {
	d := q.dialect
	if scan.Table.Files != nil {
		return cmp.Or(scan.Query, "<files of "+scan.Table.Name+">")
	}
	if scan.Files != nil {
		inFile := func(file string) string { return d.fromOwnRows(scan.Table, d.Identifier(file)+".main.") }
		return "(" + q.unionAll(d.withoutSignatures(scan, algebra.Map(scan.Files, inFile))) + ")"
	}
	if hasStrays(scan.Table) {
		return "(SELECT * " + d.fromOwnRows(scan.Table, "") + ")"
	}
	if scan.Table.Parts == nil {
		return d.StoredTable(scan.Table)
	}
	var tables []string
	named := map[string]bool{}
	for _, part := range scan.PartsRead() {
		table := d.StoredTable(scan.Table.OfPart(part))
		if !named[table] {
			tables = append(tables, table)
		}
		named[table] = true
	}
	if len(tables) == 1 {
		return tables[0]
	}
	columns := algebra.Map(scan.Ordinals, func(ordinal int) string { return d.Identifier(d.columnName(scan.Table, ordinal)) })
	if len(columns) == 0 {
		columns = []string{"1"}
	}
	selected := "SELECT " + strings.Join(columns, ", ") + " FROM "
	return "(" + q.unionAll(algebra.Map(tables, func(table string) string { return selected + table })) + ")"
}
