package txn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// adoptedTables describes the tables that others made on the shards. The caller holds s.mu.
func (s *Store) adoptedTables() map[schema.Name]*catalog.Table {
	tables, parts := s.splitTables()
	for _, database := range s.describedDatabases() {
		for base, copies := range s.copiesIn(database, parts) {
			name := schema.Qualify(database.Name, base)
			if split := tables[name]; split != nil {
				split.Fault = split.Placement.Errorf(base, "shard %s has a table of this very name, which is none of its parts; "+
					"add it to them, or list the parts under another name", copies[0].Shard)
				continue
			}
			first := *copies[0].Table
			first.Database = database.Name
			t := &catalog.Table{Schema: &first}
			t.Fault = s.adopt(t, copies)
			if _, t.Misplaced = s.Topology().TakesOver(name); t.Misplaced {
				t.Caveat = "it is still adopted; run kintsugi reshard to take it over"
			}
			tables[name] = t
		}
	}
	s.addUnreached(tables)
	maps.DeleteFunc(tables, func(name schema.Name, _ *catalog.Table) bool { return s.definitions.Entries[name] != nil })
	return tables
}

// describedDatabases lists the default database, and the others that the topology describes.
func (s *Store) describedDatabases() []config.Database {
	others, _ := algebra.Split(s.Topology().Databases, func(database config.Database) bool { return database.Name != "" })
	return append(others, s.Topology().DatabaseNamed(""))
}

// copiesIn gives, by name, each shard's description of the tables of a database. It leaves out the parts of split tables.
func (s *Store) copiesIn(database config.Database, parts map[*schema.Table]bool) map[string][]backends.Found {
	found := map[string][]backends.Found{}
	searched := s.Topology().SearchedShards(database.Name)
	// A table's own list may reach beyond its database's shards.
	placed := map[string][]string{}
	for name, p := range s.Topology().Tables {
		if name.Database() == database.Name {
			placed[strings.ToLower(name.Base())] = p.ShardList()
		}
	}
	for _, sh := range s.shards() {
		inSchema, isSearched := s.Topology().Shards[sh.Number].SchemaNamed(database.Schema), slices.Contains(searched, sh.Name)
		for _, table := range sh.tables {
			if table.Schema == inSchema && !parts[table] && (isSearched || slices.Contains(placed[strings.ToLower(table.Name)], sh.Name)) {
				found[table.Name] = append(found[table.Name], backends.Found{Shard: sh.Name, Dialect: sh.Dialect(), Table: table})
			}
		}
	}
	// PostgreSQL, and MySQL under lower_case_table_names, fold to lower case a name that other servers keep as it was typed.
	for _, name := range slices.Sorted(maps.Keys(found)) {
		lower := strings.ToLower(name)
		clashes := func(a backends.Found) bool {
			return slices.ContainsFunc(found[name], func(b backends.Found) bool {
				return a.Dialect.Engine == b.Dialect.Engine && !a.Table.AnyCaseName
			})
		}
		if lower != name && found[lower] != nil && !slices.ContainsFunc(found[lower], clashes) {
			found[name] = append(found[name], found[lower]...)
			delete(found, lower)
		}
	}
	return found
}

// addUnreached adds the listed tables none of whose shards has answered, so that they fail with the cause and do not seem absent.
func (s *Store) addUnreached(tables map[schema.Name]*catalog.Table) {
	for name, p := range s.Topology().Tables {
		if tables[name] != nil {
			continue
		}
		if err := s.noneSurveyed(p.Over(s.Topology().ShardsOf(name.Database())).ShardList()); err != nil {
			tables[name] = &catalog.Table{Schema: undescribed(name), Placement: p, Fault: err}
		}
	}
}

// undescribed is an adopted table of which only the name is known.
func undescribed(name schema.Name) *schema.Table {
	return &schema.Table{Database: name.Database(), Name: name.Base(), Adopted: true}
}

// adopt places a table that some shards have, and merges their descriptions.
func (s *Store) adopt(t *catalog.Table, copies []backends.Found) error {
	if err := s.placeAdopted(t, copies); err != nil {
		return err
	}
	placed, having := t.Placement.Over(s.shardNames()).ShardList(), shardsWith(copies)
	holders, others := algebra.Split(copies, func(f backends.Found) bool { return slices.Contains(placed, f.Shard) })
	if len(others) > 0 && t.Placement.Guess {
		return shardmap.ErrDoubt.Errorf("table %s: shard %s has it too, and its placement %s is only a guess; correct it in the topology",
			t.Schema.Name, others[0].Shard, t.Placement)
	}
	lacking, rest := algebra.Split(placed, func(name string) bool { return s.shardNamed(name).surveyed && !slices.Contains(having, name) })
	switch {
	case len(lacking) > 0 && len(holders) > 0 && t.Placement.Spread == shardmap.Replicated && !t.Placement.Writable:
		// Any copy has all of the rows.
		t.Placement.Shards = rest
		t.Caveat = "it is missing on " + strings.Join(lacking, ", ") + ", so only the other copies are read"
	case len(lacking) > 0:
		// A shorter list is no remedy: it would change what a range or a modulo means, and the account may just not see the table.
		return schema.ErrUnknown.Errorf("table %s is on shard %s and missing on shard %s; "+
			"grant that shard's account SELECT on it, or create it there if it does not exist", t.Schema.Name, having[0], lacking[0])
	case len(holders) == 0:
		return s.noneSurveyed(placed)
	}
	table, err := backends.Reconcile(holders)
	if err != nil {
		return err
	}
	table.Schema = s.Topology().DatabaseNamed(t.Schema.Database).Schema
	return s.layOut(t, table, holders)
}

// placeAdopted gives a table its listed placement, or the only one that it can have.
func (s *Store) placeAdopted(t *catalog.Table, copies []backends.Found) error {
	table, having := t.Schema, shardsWith(copies)
	searched, usual := s.Topology().SearchedShards(table.Database), s.Topology().ShardsOf(table.Database)
	p, listed := s.Topology().Listed(table.QualifiedName())
	t.Placement = p.Over(usual).Abbreviated(s.shardNames())
	if len(p.ShardList()) > 0 {
		return nil
	}
	// A server in the warehouse may also be one of the application's. Nobody else makes tables on an embedded shard.
	warehouse, _ := algebra.Split(searched, func(name string) bool {
		return !slices.Contains(usual, name) && !s.shardNamed(name).Embedded()
	})
	if err := s.anyUnsurveyed(warehouse); err != nil {
		return err
	}
	beyond := slices.IndexFunc(having, func(name string) bool { return !slices.Contains(usual, name) })
	switch {
	case listed && beyond >= 0:
		return p.Errorf(table.Name, "shard %s of the warehouse has it, which a placement without a list does not count; "+
			"give it all of its shards, in the application's order, as shards: [...]", having[beyond])
	case listed:
		return nil
	case len(having) == 1 && (len(usual) == 1 || !table.View):
		t.Placement = shardmap.Placement{Spread: shardmap.Pinned, Shard: having[0]}
		if len(usual) > 1 {
			t.Caveat = fmt.Sprintf("it is not listed, and is read from %s alone, as no other shard's account sees such a table", having[0])
		}
		return s.anyUnsurveyed(usual)
	case table.View:
		return p.Errorf(table.Name, "it is a view that each shard computes from its own rows, and the topology does not list it; %s",
			shardmap.ViewRemedy)
	}
	return p.Errorf(table.Name, "it exists on the shards %s, but the topology does not say how its rows lie; "+
		"list it under tables with {scattered: true, guess: true}, which reads them all, or have kintsugi init propose a placement",
		strings.Join(having, ", "))
}

// layOut completes an adopted table from the merged description of those that hold its rows.
func (s *Store) layOut(t *catalog.Table, table *schema.Table, holders []backends.Found) (err error) {
	table.Database = t.Schema.Database
	for column, scale := range t.Placement.Scales {
		ordinal := table.Ordinal(column)
		if ordinal < 0 {
			return t.Placement.Errorf(table.Name, "it has no column %s to give a scale", column)
		}
		if table.Columns[ordinal].FreeScale {
			table.Columns[ordinal].Type.Scale = scale
		}
	}
	if t.Layout, err = t.Placement.Resolve(table, s.shardNames()); err != nil {
		return err
	}
	if t.Placement.Spread == shardmap.Replicated {
		table.Rows /= int64(len(holders))
	}
	t.Schema = table
	t.Copies = algebra.Map(holders, func(f backends.Found) *schema.Table { return f.Table })
	return nil
}

func shardsWith(copies []backends.Found) []string {
	return algebra.Map(copies, func(f backends.Found) string { return f.Shard })
}

// shardNamed takes a name that the topology has.
func (s *Store) shardNamed(name string) *shard {
	return s.shards()[shardmap.NumberOf(name, s.shardNames())]
}

// anyUnsurveyed is why one of some shards has not answered since the start, or nil. The caller holds s.mu.
func (s *Store) anyUnsurveyed(shards []string) error {
	for _, name := range shards {
		if sh := s.shardNamed(name); !sh.surveyed {
			return cmp.Or[error](sh.down, schema.ErrShardDown.Errorf("shard %s has not answered yet", name))
		}
	}
	return nil
}

// noneSurveyed is anyUnsurveyed if that goes for all of the shards.
func (s *Store) noneSurveyed(shards []string) error {
	if slices.ContainsFunc(shards, func(name string) bool { return s.shardNamed(name).surveyed }) {
		return nil
	}
	return s.anyUnsurveyed(shards)
}
