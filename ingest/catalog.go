package ingest

import (
	"maps"
	"slices"
	"strings"

	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Catalog is the tables and views at one moment. It never changes.
type Catalog struct {
	version uint64
	tables  map[string]*served
	views   map[string]*schema.View
	// unread is why nothing is known of any table.
	unread error
}

// served is a table as the router knows it.
type served struct {
	table     *schema.Table
	layout    *shardmap.Layout
	placement shardmap.Placement
	// trusted is as much of the layout as a query may rely on.
	trusted *shardmap.Layout
	// breach is what the last check found wrong with the placement.
	breach shardmap.Breach
	// copies has each shard's description of an adopted table.
	copies []backends.Found
	// entry is nil for an adopted table.
	entry *entry
	// fault bars every use of the table, and doubt only reads.
	fault, doubt error
}

// Table returns a nil table where none has the name.
func (c *Catalog) Table(name string) (*schema.Table, *shardmap.Layout, error) {
	switch t := c.tables[name]; {
	case t == nil:
		return nil, nil, c.unread
	case t.fault != nil:
		return nil, nil, t.fault
	case t.doubt != nil:
		return nil, nil, t.doubt
	default:
		return t.table, t.trusted, nil
	}
}

// Tables lists the tables that can be served, in order of name.
func (c *Catalog) Tables() (tables []*schema.Table) {
	for _, name := range slices.Sorted(maps.Keys(c.tables)) {
		if t := c.tables[name]; t.fault == nil {
			tables = append(tables, t.table)
		}
	}
	return tables
}

// Faults gives, by name, why a table that exists cannot be served.
func (c *Catalog) Faults() map[string]error {
	faults := map[string]error{}
	for name := range c.tables {
		if _, _, err := c.Table(name); err != nil {
			faults[name] = err
		}
	}
	return faults
}

// View returns nil where no view has the name.
func (c *Catalog) View(name string) *schema.View { return c.views[name] }

// Views lists the views in order of name.
func (c *Catalog) Views() []*schema.View {
	return slices.SortedFunc(maps.Values(c.views), func(a, b *schema.View) int { return strings.Compare(a.Name, b.Name) })
}

// Version grows with every change, of statistics too. It means nothing to another router.
func (c *Catalog) Version() uint64 { return c.version }

// statisticsKey names a table's row of statistics.
func (t *served) statisticsKey() string {
	if t.entry != nil {
		return t.entry.ID
	}
	return "adopted " + t.table.Name
}

// publish builds the catalog from what is known. The caller holds s.mu.
func (s *Store) publish() {
	c := &Catalog{tables: s.adopt(), views: s.document.Views, unread: s.unread()}
	if previous := s.catalog.Load(); previous != nil {
		c.version = previous.version
	}
	c.version++
	for name, e := range s.document.Tables {
		t := &served{table: e.Table, placement: e.Placement, entry: e, doubt: e.unpublished()}
		if t.layout, t.fault = s.layoutOf(s.document, e); t.fault == nil {
			t.fault = s.misfitAmong(t.layout.Shards)
		}
		c.tables[name] = t
	}
	s.weighPlacements(c)
	for _, t := range c.tables {
		if t.fault != nil {
			continue
		}
		if known := s.statistics[t.statisticsKey()].Statistics; known != nil && len(known.Columns) == len(t.table.Columns) {
			table := *t.table
			table.Stats, table.Rows = known, known.Rows
			t.table = &table
		}
	}
	for _, doubt := range s.doubts {
		for _, name := range doubt.record.Tables {
			if t := c.tables[name]; t != nil {
				t.doubt = doubt.about(name)
			}
		}
	}
	s.catalog.Store(c)
}

func (s *Store) unread() error {
	if slices.ContainsFunc(s.shards, func(sh *shard) bool { return sh.surveyed }) {
		return nil
	}
	return s.shards[0].down
}

func (s *Store) misfitAmong(shards []int) error {
	for _, number := range shards {
		if err := s.shards[number].misfit; err != nil {
			return err
		}
	}
	return nil
}

// adopt describes the tables that others made on the shards.
func (s *Store) adopt() map[string]*served {
	found := map[string][]backends.Found{}
	for _, sh := range s.shards {
		for _, table := range sh.tables {
			found[table.Name] = append(found[table.Name], backends.Found{Shard: sh.Name, Dialect: sh.Dialect(), Table: table})
		}
	}
	// PostgreSQL, and MySQL under lower_case_table_names, fold to lower case a name that other servers keep as it was typed.
	for _, name := range slices.Sorted(maps.Keys(found)) {
		lower := strings.ToLower(name)
		shares := func(a backends.Found) bool {
			return slices.ContainsFunc(found[name], func(b backends.Found) bool { return a.Dialect.Engine == b.Dialect.Engine && !a.Table.AnyCaseName })
		}
		if lower != name && found[lower] != nil && !slices.ContainsFunc(found[lower], shares) {
			found[name] = append(found[name], found[lower]...)
			delete(found, lower)
		}
	}
	tables := map[string]*served{}
	for name, copies := range found {
		if s.document.Views[name] == nil {
			t := &served{table: copies[0].Table}
			t.fault = s.reconcile(t, copies)
			tables[name] = t
		}
	}
	return tables
}

func (s *Store) reconcile(t *served, copies []backends.Found) (err error) {
	name := t.table.Name
	if t.placement, err = s.topology.PlacementFor(t.table); err != nil {
		return err
	}
	var holders []backends.Found
	for _, sh := range s.shards {
		at := slices.IndexFunc(copies, func(f backends.Found) bool { return f.Shard == sh.Name })
		switch {
		case t.placement.Spread == shardmap.Pinned && !strings.EqualFold(t.placement.Shard, sh.Name):
			if t.placement.Guess && at >= 0 {
				return shardmap.ErrDoubt.Errorf("table %s: shard %s has it too, and its placement %s is only a guess; correct it in the topology",
					name, sh.Name, t.placement)
			}
		case at >= 0:
			holders = append(holders, copies[at])
		case sh.surveyed:
			return schema.ErrUnknown.Errorf("table %s is on shard %s and missing on shard %s; create it there, or place it by {shard: %[2]s}",
				name, copies[0].Shard, sh.Name)
		case t.placement.Spread == shardmap.Pinned:
			return sh.down
		}
	}
	table, err := backends.Reconcile(holders)
	if err != nil {
		return err
	}
	for column, scale := range t.placement.Scales {
		ordinal := table.Ordinal(column)
		if ordinal < 0 {
			return t.placement.Errorf(name, "it has no column %s to give a scale", column)
		}
		if table.Columns[ordinal].FreeScale {
			table.Columns[ordinal].Type.Scale = scale
		}
	}
	if t.layout, err = s.topology.Resolve(table, t.placement, s.document.bucketsFor(len(s.shards))); err != nil {
		return err
	}
	if t.placement.Spread == shardmap.Replicated {
		table.Rows /= int64(len(holders))
	}
	t.table, t.copies = table, holders
	return nil
}
