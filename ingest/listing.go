package ingest

import (
	"context"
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

// LastID is the highest value that an own table's AUTO_INCREMENT has reached. It is 0 for any other table.
func (s *Store) LastID(ctx context.Context, name string) (uint64, error) {
	t := s.Catalog().tables[name]
	if t == nil || t.entry == nil || AutoColumn(t.table) < 0 {
		return 0, nil
	}
	if t.fault != nil {
		return 0, t.fault
	}
	var stored uint64
	err := s.shards[t.layout.Shards[0]].visit(ctx, func(l *link) error {
		_, err := get(ctx, l, kindCounter, t.entry.ID, &stored)
		return err
	})
	return max(stored, max(t.entry.FirstID, 1)-1), err
}
