package txn

import (
	"fmt"
	"slices"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/schema"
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
		t.Layout, t.Fault = e.Placement.Resolve(e.Table, s.shardNames())
		if e.FollowsTopology() {
			t.Caveat = s.misplacement(e)
			t.Misplaced = t.Caveat != ""
		}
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
	unread := s.noneSurveyed(s.Topology().WarehouseShards())
	if unread != nil {
		clear(views) // The copy on a shard outside the warehouse may be far behind.
	}
	version := uint64(1)
	if previous := s.catalog.Load(); previous != nil {
		version = previous.Version() + 1
	}
	s.catalog.Store(catalog.New(catalog.Sources{
		Version: version, Tables: tables, Views: views, Unread: unread, Breaches: s.breaches.Tables,
		DefaultDatabase: s.Topology().Database, Declared: s.declaredDatabases(), Databases: databases,
		Statistics: func(key string) *schema.Statistics { return s.statistics[key].Statistics },
	}))
}

// addFileTables refuses a name that stands for something else too, as neither may hide the other.
func (s *Store) addFileTables(tables map[schema.Name]*catalog.Table, views map[schema.Name]*schema.View) {
	for _, files := range s.Topology().Files {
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
	warehouse := s.Topology().WarehouseShards()
	return algebra.Map(s.describedDatabases(), func(database config.Database) catalog.Database {
		inWarehouse := algebra.All(database.Shards, func(name string) bool { return slices.Contains(warehouse, name) })
		return catalog.Database{
			Name: database.Name, Adopted: !inWarehouse || database.Schema != "", Unread: s.noneSurveyed(s.Topology().ShardsOf(database.Name)),
		}
	})
}

func (s *Store) mismatchAmong(shards []int) error {
	for _, number := range shards {
		if err := s.shards()[number].mismatch; err != nil {
			return err
		}
	}
	return nil
}

// misplacement says how a table lies otherwise than the topology asks. It is "" if it does not.
func (s *Store) misplacement(e *catalog.Entry) string {
	wanted, err := s.Topology().Destination(e.Table, e.Placement)
	switch {
	case err != nil:
		return fmt.Sprintf("it is served as it lies, by %s, and cannot lie as the topology says: %v", e.Placement, err)
	case !wanted.Allows(e.Placement):
		return fmt.Sprintf("it is served as it lies, by %s, and the topology says %s; run kintsugi reshard to move its rows", e.Placement, wanted)
	}
	return ""
}
