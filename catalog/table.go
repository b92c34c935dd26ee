package catalog

import (
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Identity changes with a table's placement, and when Kintsugi empties or rebuilds the table. That ends a breach.
func (t *Table) Identity() string { return t.StorageKey() + " " + t.Placement.String() }

// Table is a table as the router knows it.
type Table struct {
	Schema    *schema.Table
	Layout    *shardmap.Layout
	Placement shardmap.Placement
	// trusted is as much of the layout as a query may rely on.
	trusted *shardmap.Layout
	// breach is what the last check found wrong with the placement.
	breach shardmap.Breach
	// Copies has each shard's description of an adopted table.
	Copies []*schema.Table
	// Entry is nil for an adopted table.
	Entry *Entry
	// Fault bars every use of the table, and doubt only reads.
	Fault, Doubt error
}

// StorageKey names a table's statistics and its counts of commits.
func (t *Table) StorageKey() string {
	if t.Entry != nil {
		return t.Entry.ID
	}
	return "adopted " + t.Schema.Name
}
