package ingest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"kintsugi/backends"
	"kintsugi/schema"
)

const (
	// watchInterval is how often a shard's meta table is read, and listInterval how often its tables are.
	watchInterval = time.Second
	listInterval  = 5 * time.Second
	// refreshInterval is the least time between two listings.
	refreshInterval = 100 * time.Millisecond
	// listingShare keeps listing under one part in this many of a shard's time.
	listingShare  = 20
	surveyTimeout = time.Minute
)

// Refresh reads the catalog and the adopted tables again, unless it has just done so. The store
// does the same by itself every few seconds, and only that way returns to a shard that is down.
func (s *Store) Refresh(ctx context.Context) error {
	_ = together(s.shards, func(sh *shard) error {
		s.mu.Lock()
		skip := sh.down != nil || !sh.due(refreshInterval, 1)
		s.mu.Unlock()
		if skip {
			return nil
		}
		return s.survey(ctx, sh, 0)
	})
	return context.Cause(ctx)
}

func (sh *shard) due(interval time.Duration, share int) bool {
	return time.Since(sh.listedAt) >= max(interval, time.Duration(share)*sh.listingCost)
}

func (s *Store) watch(ctx context.Context, sh *shard) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !s.settled(sh) && s.survey(ctx, sh, listInterval) == nil {
			s.recoverOn(ctx, sh, watchInterval/2)
			s.sendCatalog(ctx, sh)
		}
	}
}

// survey reads a shard's meta table, and lists its tables if they were not listed within the interval.
func (s *Store) survey(ctx context.Context, sh *shard, interval time.Duration) error {
	select {
	case sh.surveying <- struct{}{}:
		defer func() { <-sh.surveying }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mu.Lock()
	list := interval == 0 || sh.down != nil || sh.due(interval, listingShare) && time.Since(sh.askedAt) >= interval
	s.mu.Unlock()
	limited, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	err := sh.visit(limited, func(l *link) error {
		position, unchanged := "", false
		if list && interval > 0 {
			position, unchanged = s.unchanged(limited, l)
		}
		if err := s.inspect(limited, l, list && !unchanged, position); err != nil {
			return err
		}
		return s.fetchBreaches(limited, l)
	})
	if err != nil && ctx.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		wasUp := sh.down == nil
		if sh.down = err; wasUp {
			s.publish()
		}
	}
	return err
}

// inspect lists before it reads the meta table, so that a table that Kintsugi is making is never taken for another's.
func (s *Store) inspect(ctx context.Context, l *link, list bool, position string) (err error) {
	sh, started := l.shard, time.Now()
	var tables []*schema.Table
	if list {
		if tables, err = l.conn.Tables(ctx); err != nil {
			return err
		}
	}
	s.mu.Lock()
	before := s.document
	s.mu.Unlock()
	d, err := l.digest(ctx, kindCatalog, kindWrite, kindStatistics)
	if err == nil {
		err = s.learn(ctx, l, d)
	}
	if err == nil {
		err = s.fetchStatistics(ctx, l, d.statistics)
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := !sh.surveyed || sh.down != nil
	sh.surveyed, sh.down, sh.records = true, nil, d.records
	// DDL that ran meanwhile may have dropped a table that was listed.
	if list && (before == s.document && sh.listedAt.Before(started) || changed) {
		tables = s.othersTables(sh, tables)
		changed = changed || !reflect.DeepEqual(tables, sh.tables)
		sh.tables, sh.listedAt, sh.listingCost, sh.listedPosition = tables, time.Now(), time.Since(started), position
	}
	if s.judgeShards() || changed {
		s.publish()
	}
	return nil
}

func (s *Store) othersTables(sh *shard, tables []*schema.Table) []*schema.Table {
	s.restoreCase(sh, tables)
	return slices.DeleteFunc(tables, func(t *schema.Table) bool {
		return strings.HasPrefix(t.Name, ReservedPrefix) || sh.Dialect().IsStandIn(t.Name) ||
			s.document.Tables[t.Name] != nil ||
			slices.ContainsFunc(sh.records, func(r *record) bool { return slices.Contains(r.Defines, t.Name) })
	})
}

// restoreCase gives the tables of a server that ignores letter case the spelling that the catalog or the topology has for them.
func (s *Store) restoreCase(sh *shard, tables []*schema.Table) {
	if len(tables) == 0 || !tables[0].AnyCaseName {
		return
	}
	known := slices.Concat(slices.Sorted(maps.Keys(s.topology.Tables)), slices.Sorted(maps.Keys(s.document.Tables)))
	for _, r := range sh.records {
		known = append(known, r.Defines...)
	}
	spellings := map[string]string{}
	for _, name := range known {
		spellings[strings.ToLower(name)] = name
	}
	respell := func(name string) string { return cmp.Or(spellings[strings.ToLower(name)], name) }
	for _, t := range tables {
		t.Name = respell(t.Name)
		for i, key := range t.ForeignKeys {
			t.ForeignKeys[i].Parent = respell(key.Parent)
		}
	}
}

// learn takes in a shard's copy of the catalog, if that has changed.
func (s *Store) learn(ctx context.Context, l *link, d digest) error {
	sh := l.shard
	s.mu.Lock()
	known := d.catalog == sh.version && sh.misfit == nil && sh.down == nil
	s.mu.Unlock()
	if known && len(d.records) == 0 {
		sh.observed(d)
		return nil
	}
	held := &document{}
	var misfit error
	if !known {
		if _, misfit = get(ctx, l, kindCatalog, "", held); isTransient(misfit) {
			return misfit
		}
	}
	if misfit == nil && len(held.Tables) > 0 {
		misfit = s.checkShards(sh, held.Shards, held.Place)
	}
	for _, r := range d.records {
		if misfit == nil {
			misfit = s.checkShards(sh, r.Names, r.Place)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if misfit == nil && held.Cluster != "" && s.document.Cluster != "" && held.Cluster != s.document.Cluster {
		misfit = fmt.Errorf("shard %s: its database and another shard's hold the catalogs of different clusters; give each shard the URL that it had", sh.Name)
	}
	if misfit != nil {
		sh.misfit = misfit
		s.publish()
		return misfit
	}
	if !known {
		sh.version = held.Version
		s.accept(held)
	}
	sh.observed(d)
	return nil
}

func isTransient(err error) bool {
	return schema.HasCode(err, schema.ErrShardDown) || schema.HasCode(err, schema.ErrInterrupted)
}

// accept makes a newer document the catalog. The caller holds s.mu.
func (s *Store) accept(d *document) {
	if d.Version > s.document.Version {
		s.document = d
		s.publish()
	}
}

// judgeShards finds the shards that should hold rows and have no catalog, and reports whether that is news.
// The caller holds s.mu.
func (s *Store) judgeShards() (changed bool) {
	for _, sh := range s.shards {
		if !sh.surveyed || sh.down != nil {
			continue
		}
		var misfit error
		if name := s.tableOn(sh); name != "" && sh.version == 0 && len(sh.records) == 0 && !sh.hasMeta.Load() {
			misfit = fmt.Errorf("shard %s: its database should hold rows of table %s, and has no %s table that this account may read; "+
				"give the shard the URL that it had, or restore it from a backup", sh.Name, name, metaName)
		}
		changed = changed || (misfit == nil) != (sh.misfit == nil)
		sh.misfit = misfit
	}
	return changed
}

// tableOn names a table of Kintsugi's that lies on the shard, if there is one.
func (s *Store) tableOn(sh *shard) string {
	for name, t := range s.Catalog().tables {
		if t.entry != nil && t.layout != nil && slices.Contains(t.layout.Shards, sh.number) {
			return name
		}
	}
	return ""
}

// sendCatalog renews the copy on a shard that missed a change. It is tried again until it works.
func (s *Store) sendCatalog(ctx context.Context, sh *shard) {
	s.mu.Lock()
	d := s.document
	stale := sh.misfit == nil && sh.hasMeta.Load() && sh.version < d.Version && len(sh.records) == 0
	s.mu.Unlock()
	if !stale || sh.readOnly.Load() {
		return
	}
	h := s.newHold()
	defer h.release()
	if l, err := h.lock(ctx, sh, []string{catalogLock}, 0); err == nil {
		sh.readOnly.Store(backends.IsDenied(l.putCatalog(ctx, d)))
	}
}
