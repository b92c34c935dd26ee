package txn

import (
	"context"
	"time"

	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
)

// SetStatistics keeps a table's statistics.
func (s *Store) SetStatistics(ctx context.Context, table schema.Name, statistics *schema.Statistics) error {
	s.mu.Lock()
	t := s.Catalog().Lookup(table)
	if t == nil || t.Fault != nil {
		s.mu.Unlock()
		return s.Catalog().Missing(table)
	}
	key := t.StorageKey()
	version := max(time.Now().UnixMicro(), s.statistics[key].version+1)
	s.statistics[key] = datedStatistics{statistics, version}
	s.publish()
	s.mu.Unlock()
	err := s.remember(ctx, func(conn *meta.Conn) error { return conn.PutStatistics(ctx, key, version, statistics) })
	if schema.HasCode(err, schema.ErrDeadlock) {
		return nil // Another has just stored the same.
	}
	return err
}

// fetchStatistics reads those that are newer than the ones in memory.
func (s *Store) fetchStatistics(ctx context.Context, conn *meta.Conn, versions map[string]int64) error {
	for key, version := range versions {
		s.mu.Lock()
		known := s.statistics[key].version
		s.mu.Unlock()
		if known >= version {
			continue
		}
		fetched, version, err := conn.Statistics(ctx, key)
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
func (s *Store) Analyze(ctx context.Context, name schema.Name) error {
	t, err := s.lookup(name)
	if err != nil || t.Kind() == catalog.Adopted && (!t.Placement.Writable || t.Schema.View) {
		return err
	}
	return inParallel(t.Layout.Shards, func(number int) error {
		sh := s.shards()[number]
		return sh.WithConn(ctx, func(conn *meta.Conn) error { return conn.Exec(ctx, sh.Dialect().Analyze(t.Schema)...) })
	})
}

func (s *Store) lookup(name schema.Name) (*catalog.Table, error) {
	c := s.Catalog()
	if t := c.Lookup(name); t != nil {
		return t, t.Fault
	}
	return nil, c.Missing(name)
}
