package txn

import (
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/meta"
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
	for _, doubt := range s.doubts {
		for _, name := range doubt.record.Tables {
			if t := tables[name]; t != nil {
				t.Doubt = doubt.about(name)
			}
		}
	}
	version := uint64(1)
	if previous := s.catalog.Load(); previous != nil {
		version = previous.Version() + 1
	}
	s.catalog.Store(catalog.New(catalog.Sources{
		Version: version, Tables: tables, Views: views, Unread: s.unread(), Breaches: s.breaches.Tables,
		DefaultDatabase: s.topology.Database, Databases: databases,
		Statistics: func(key string) *schema.Statistics { return s.statistics[key].Statistics },
	}))
}

func (s *Store) unread() error {
	if slices.ContainsFunc(s.shards, func(sh *shard) bool { return sh.surveyed }) {
		return nil
	}
	return s.shards[0].down
}

func (s *Store) mismatchAmong(shards []int) error {
	for _, number := range shards {
		if err := s.shards[number].mismatch; err != nil {
			return err
		}
	}
	return nil
}

// checkCopy refuses a shard's copy of the catalog that was stored under a topology which this one cannot follow.
// Shards may come, and those without tables may go. But the first is the authority, and all routers must lock the rest in one order.
func (s *Store) checkCopy(holder *shard, held meta.Copy) error {
	numbers := algebra.Map(held.Shards, func(name string) int { return shardmap.NumberOf(name, s.shardNames) })
	sameAuthority := len(numbers) > 0 && numbers[0] == 0
	remaining := slices.DeleteFunc(numbers, func(number int) bool { return number < 0 })
	if !sameAuthority || !slices.IsSorted(remaining) {
		return fmt.Errorf("the topology lists the shards %s, and the rows were stored on %s; "+
			"list those in that order again, and any new shard after the first",
			strings.Join(s.shardNames, ", "), strings.Join(held.Shards, ", "))
	}
	if !strings.EqualFold(held.Holder, holder.Name) {
		return holder.Swapped(held.Holder)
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
