package txn

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// publish builds the catalog from what is known. The caller holds s.mu.
func (s *Store) publish() {
	tables := s.adoptedTables()
	views := map[schema.Name]*schema.View{}
	var databases []catalog.Database
	for name, e := range s.definitions.Entries {
		if e.Kind == catalog.OfDatabase {
			databases = append(databases, *e.Database)
			continue
		}
		if e.Kind == catalog.View {
			views[name] = e.View
			continue
		}
		t := &catalog.Table{Schema: e.Table, Placement: e.Placement, Entry: e, Doubt: e.CheckPublished()}
		t.Layout, t.Fault = s.layoutOf(e)
		if t.Fault == nil {
			t.Fault = s.mismatchAmong(t.Layout.Shards)
		}
		tables[name] = t
	}
	s.addFileTables(tables, views)
	for _, doubt := range s.doubts {
		for _, name := range doubt.record.Tables {
			if t := tables[name]; t != nil {
				t.Doubt = doubt.about(name)
			}
		}
	}
	unread := s.noneSurveyed(s.topology.WarehouseShards())
	if unread != nil {
		clear(views) // The copy on a shard outside the warehouse may be far behind.
	}
	version := uint64(1)
	if previous := s.catalog.Load(); previous != nil {
		version = previous.Version() + 1
	}
	s.catalog.Store(catalog.New(catalog.Sources{
		Version: version, Tables: tables, Views: views, Unread: unread, Breaches: s.breaches.Tables,
		DefaultDatabase: s.topology.Database, Declared: s.declaredDatabases(), Databases: databases,
		Statistics: func(key string) *schema.Statistics { return s.statistics[key].Statistics },
	}))
}

// addFileTables refuses a name that stands for something else too, as neither may hide the other.
func (s *Store) addFileTables(tables map[schema.Name]*catalog.Table, views map[schema.Name]*schema.View) {
	for _, files := range s.topology.Files {
		taken := tables[files.Name] != nil || views[files.Name] != nil
		if tables[files.Name] == nil {
			tables[files.Name] = catalog.InFiles(files.Name)
		}
		if taken {
			tables[files.Name].Fault = files.At.Errorf("table %s: a table or a view on the shards has this name; give the files another", files.Name)
		}
	}
}

// declaredDatabases lists the databases of the topology.
func (s *Store) declaredDatabases() []catalog.Database {
	warehouse := s.topology.WarehouseShards()
	return algebra.Map(s.describedDatabases(), func(database config.Database) catalog.Database {
		inWarehouse := algebra.All(database.Shards, func(name string) bool { return slices.Contains(warehouse, name) })
		return catalog.Database{
			Name: database.Name, Adopted: !inWarehouse || database.Schema != "", Unread: s.noneSurveyed(s.topology.ShardsOf(database.Name)),
		}
	})
}

func (s *Store) mismatchAmong(shards []int) error {
	for _, number := range shards {
		if err := s.shards[number].mismatch; err != nil {
			return err
		}
	}
	return nil
}

// layoutOf refuses a table that the topology now places otherwise than its rows lie.
func (s *Store) layoutOf(e *catalog.Entry) (*shardmap.Layout, error) {
	if listed, ok := s.topology.Listed(e.Name()); ok && !listed.Allows(e.Placement) {
		return nil, listed.Errorf(e.Table.Name, "its rows were stored by %s, and the topology says %s; put that back. "+
			"To move the rows, list a new table with the new placement, and fill it by INSERT ... SELECT",
			e.Placement.Abbreviated(s.shardNames), listed)
	}
	return e.Placement.Resolve(e.Table, s.shardNames)
}
