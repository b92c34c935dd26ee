package txn

import (
	"fmt"
	"slices"
	"strings"

	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// publish builds the catalog from what is known. The caller holds s.mu.
func (s *Store) publish() {
	tables := s.adoptedTables()
	for name, e := range s.definitions.Tables {
		t := &catalog.Table{Schema: e.Table, Placement: e.Placement, Entry: e, Doubt: e.CheckPublished()}
		t.Layout, t.Fault = s.layoutOf(s.definitions, e)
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
		Version: version, Tables: tables, Views: s.definitions.Views, Unread: s.unread(), Breaches: s.breaches.Tables,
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

// checkShards refuses a catalog copy, or a record, that was stored under another list of shards.
func (s *Store) checkShards(holder *shard, names []string, place int) error {
	if !slices.EqualFunc(names, s.shardNames(), strings.EqualFold) {
		return fmt.Errorf("the topology lists the shards %s, and the rows were stored on %s; list those again, in that order",
			strings.Join(s.shardNames(), ", "), strings.Join(names, ", "))
	}
	if place != holder.Number && place < len(names) {
		return fmt.Errorf("shard %s: its database holds the rows of shard %s; give each shard the URL that it had",
			holder.Name, names[place])
	}
	return nil
}

// layoutOf refuses a table that the topology now places otherwise than its rows lie.
func (s *Store) layoutOf(d *catalog.Definitions, e *catalog.Entry) (*shardmap.Layout, error) {
	if listed, ok := s.topology.Listed(e.Table.Name); ok && !listed.PlacesLike(e.Placement) {
		return nil, listed.Errorf(e.Table.Name, "its rows were stored by %s, and the topology says %s; put that back. "+
			"To move the rows, list a new table with the new placement, and fill it by INSERT ... SELECT", e.Placement, listed)
	}
	return e.Placement.Resolve(e.Table, s.shardNames(), d.BucketsFor(len(s.shards)))
}
