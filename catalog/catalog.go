// Package catalog is an immutable picture of the databases, tables and views, and of where their rows lie. It does no I/O:
// package meta stores the Definitions, and package txn publishes a new Catalog whenever it learns of a change.
package catalog

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Catalog is the tables and views at one moment. It never changes.
type Catalog struct {
	version   uint64
	tables    map[schema.Name]*Table
	views     map[schema.Name]*schema.View
	databases map[string]*Database
	// defaultDatabase is the name by which clients know the default one.
	defaultDatabase string
	// viewTables lists those of the tables that hold materialized views.
	viewTables []*Table
	// unread is why nothing is known of what Kintsugi has made.
	unread error
}

// Table returns a nil table where none has the name.
func (c *Catalog) Table(name schema.Name) (*schema.Table, *shardmap.Layout, error) {
	switch t := c.tables[name]; {
	case t == nil && c.views[name] != nil:
		return nil, nil, nil
	case t == nil:
		return nil, nil, c.UnreadIn(name.Database())
	case t.Fault != nil:
		return nil, nil, t.Fault
	case t.Doubt != nil:
		return nil, nil, t.Doubt
	default:
		return t.Schema, t.trusted, nil
	}
}

// Tables lists the tables that can be served, in order of name.
func (c *Catalog) Tables() (tables []*schema.Table) {
	for _, name := range slices.Sorted(maps.Keys(c.tables)) {
		if t := c.tables[name]; !IsMirror(name) && t.Materializes() == nil && t.Fault == nil {
			tables = append(tables, t.Schema)
		}
	}
	return tables
}

// Faults gives, by name, why a table that exists cannot be served.
func (c *Catalog) Faults() map[schema.Name]error {
	faults := map[schema.Name]error{}
	for name := range c.tables {
		if _, _, err := c.Table(name); err != nil && !IsMirror(name) && !IsInFiles(err) {
			faults[name] = err
		}
	}
	return faults
}

// View returns nil where no view has the name.
func (c *Catalog) View(name schema.Name) *schema.View { return c.views[name] }

// Views lists the views in order of name.
func (c *Catalog) Views() []*schema.View {
	return slices.SortedFunc(maps.Values(c.views), func(a, b *schema.View) int {
		return cmp.Compare(a.QualifiedName(), b.QualifiedName())
	})
}

// Version grows with every change, of statistics too. It means nothing to another router.
func (c *Catalog) Version() uint64 { return c.version }

// Sources is what a Catalog is made from.
type Sources struct {
	Version uint64
	// New completes the Tables, so they must not be part of another Catalog.
	Tables map[schema.Name]*Table
	Views  map[schema.Name]*schema.View
	// DefaultDatabase is the topology's name for it. Declared has the topology's databases, and Databases the stored ones.
	DefaultDatabase     string
	Declared, Databases []Database
	// Unread is why nothing is known of what Kintsugi has made, or nil.
	Unread error
	// Breaches goes by each table's Identity, and Statistics by its key.
	Breaches   map[string]shardmap.Breach
	Statistics func(key string) *schema.Statistics
}

// New puts a Catalog together.
func New(from Sources) *Catalog {
	c := &Catalog{version: from.Version, tables: from.Tables, views: from.Views, unread: from.Unread}
	c.databases, c.defaultDatabase = databasesOf(from), from.DefaultDatabase
	c.viewTables = viewTablesOf(c.tables)
	c.setTrustedLayouts(from.Breaches)
	for _, t := range c.tables {
		if t.Fault != nil {
			continue
		}
		if known := from.Statistics(t.StorageKey()); known != nil && len(known.Columns) == len(t.Schema.Columns) {
			table := *t.Schema
			table.Stats, table.Rows = known, known.Rows
			t.Schema = &table
		}
	}
	return c
}

// Lookup gives all that is known of a table, even of one that cannot be served. It is nil where none has the name.
func (c *Catalog) Lookup(name schema.Name) *Table { return c.tables[name] }

// All visits every table by name, in no order.
func (c *Catalog) All() iter.Seq2[schema.Name, *Table] { return maps.All(c.tables) }

// Unread is why nothing is known of what Kintsugi has made, or nil.
func (c *Catalog) Unread() error { return c.unread }

// Listed gives every table that exists, in order of name, so that a dump fails on one that cannot be served and does not miss it.
// Such a table is described as its first shard has it, or without columns where that shard cannot describe it.
func (c *Catalog) Listed() ([]*schema.Table, error) {
	var tables []*schema.Table
	for _, name := range slices.Sorted(maps.Keys(c.tables)) {
		if IsMirror(name) || c.tables[name].Materializes() != nil {
			continue
		}
		table := c.tables[name].Schema
		if table.Fault != "" {
			table = &schema.Table{Database: table.Database, Name: table.Name, Adopted: true, Fault: table.Fault}
		}
		tables = append(tables, table)
	}
	return tables, c.unread
}

// Placement says how a table that the catalog has lies over the shards. It names them only if they are not all.
func (c *Catalog) Placement(name schema.Name) shardmap.Placement {
	t := c.tables[name]
	if t.Layout == nil {
		return t.Placement
	}
	return t.Placement.Abbreviated(t.Layout.ShardNames)
}
