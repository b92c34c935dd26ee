package ingest

import (
	"context"
	"time"

	"kintsugi/backends"
	"kintsugi/schema"
)

// SetStatistics keeps a table's statistics. They are stored only where the first shard has
// the meta tables already and may be written to, so that reading leaves nothing behind.
func (s *Store) SetStatistics(ctx context.Context, table string, statistics *schema.Statistics) error {
	s.mu.Lock()
	t := s.Catalog().tables[table]
	if t == nil || t.fault != nil {
		s.mu.Unlock()
		return s.noSuchTable(table)
	}
	key, authority := t.statisticsKey(), s.shards[0]
	version := max(time.Now().UnixMicro(), s.statistics[key].version+1)
	s.statistics[key] = datedStatistics{statistics, version}
	s.publish()
	storable := authority.down == nil && authority.hasMeta.Load()
	s.mu.Unlock()
	if !storable {
		return nil
	}
	err := authority.visit(ctx, func(l *link) error { return put(ctx, l, kindStatistics, key, version, statistics) })
	if backends.IsDenied(err) || schema.HasCode(err, backends.ErrDeadlock) {
		return nil // In the second case, another has just stored the same.
	}
	return err
}

// fetchStatistics reads those that are newer than the ones in memory.
func (s *Store) fetchStatistics(ctx context.Context, l *link, versions map[string]int64) error {
	for key, version := range versions {
		s.mu.Lock()
		known := s.statistics[key].version
		s.mu.Unlock()
		if known >= version {
			continue
		}
		fetched := &schema.Statistics{}
		version, err := get(ctx, l, kindStatistics, key, fetched)
		if err != nil {
			return err
		}
		s.mu.Lock()
		if version > s.statistics[key].version {
			s.statistics[key] = datedStatistics{fetched, version}
			s.publish()
		}
		s.mu.Unlock()
	}
	return nil
}

// Analyze has each engine renew its own statistics of a table. It leaves a table alone that is someone else's to write.
func (s *Store) Analyze(ctx context.Context, name string) error {
	t, err := s.served(name)
	if err != nil || t.entry == nil && (!t.placement.Writable || t.table.View) {
		return err
	}
	return together(t.layout.Shards, func(number int) error {
		sh := s.shards[number]
		return sh.visit(ctx, func(l *link) error { return l.exec(ctx, sh.Dialect().Analyze(t.table)...) })
	})
}

func (s *Store) served(name string) (*served, error) {
	c := s.Catalog()
	switch t := c.tables[name]; {
	case t != nil:
		return t, t.fault
	case c.unread != nil:
		return nil, c.unread
	}
	return nil, s.noSuchTable(name)
}

func (s *Store) noSuchTable(name string) error {
	return schema.ErrNoSuchTable.Errorf("Table '%s.%s' doesn't exist", s.topology.Database, name)
}
