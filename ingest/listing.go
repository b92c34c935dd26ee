package ingest

import (
	"maps"
	"slices"

	"kintsugi/schema"
)

// Listed gives every table that exists, in order of name, so that a dump fails on one that cannot be served and does not miss it.
// Such a table is described as its first shard has it, or without columns where that shard cannot describe it.
func (c *Catalog) Listed() ([]*schema.Table, error) {
	var tables []*schema.Table
	for _, name := range slices.Sorted(maps.Keys(c.tables)) {
		table := c.tables[name].table
		if table.Fault != "" {
			table = &schema.Table{Name: name, Adopted: true, Fault: table.Fault}
		}
		tables = append(tables, table)
	}
	return tables, c.unread
}
