package txn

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
	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

const (
	// watchInterval is how often a shard's meta table is read, and listInterval how often its tables are.
	watchInterval = time.Second
	listInterval  = 5 * time.Second
	// refreshInterval is the least time between two listings.
	refreshInterval = 100 * time.Millisecond
	// listingPause keeps listing rare: the pause after one is this many times as long as it took.
	listingPause  = 20
	surveyTimeout = time.Minute
)

// Refresh reads the catalog and the adopted tables again, unless it has just done so. The store
// does the same by itself every few seconds, and only that way returns to a shard that is down.
func (s *Store) Refresh(ctx context.Context) error {
	_ = inParallel(s.shards(), func(sh *shard) error {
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

func (sh *shard) due(interval time.Duration, costFactor int) bool {
	return time.Since(sh.listedAt) >= max(interval, time.Duration(costFactor)*sh.listingCost)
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
		if s.isRemoved(sh) {
			return
		}
		if !s.needsNoSurvey(sh) && s.survey(ctx, sh, listInterval) == nil {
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
	list := interval == 0 || sh.down != nil || sh.due(interval, listingPause) && time.Since(sh.askedAt) >= interval
	s.mu.Unlock()
	limited, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	err := sh.WithConn(limited, func(conn *meta.Conn) error {
		position, unchanged := "", false
		if list && interval > 0 {
			position, unchanged = s.unchanged(limited, conn)
		}
		if err := s.inspect(limited, conn, list && !unchanged, position); err != nil {
			return err
		}
		return s.fetchBreaches(limited, conn)
	})
	if err != nil && ctx.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		wasUp := sh.down == nil
		sh.down = err
		if wasUp {
			s.publish()
		}
	}
	return err
}

// inspect lists before it reads the meta table, so that a table that Kintsugi is making is never taken for another's.
func (s *Store) inspect(ctx context.Context, conn *meta.Conn, list bool, position string) (err error) {
	sh, started := s.shards()[conn.Shard.Number], time.Now()
	var tables []*schema.Table
	if list {
		if tables, err = conn.ListTables(ctx, s.Topology().SchemasOn(s.Topology().Shards[sh.Number])); err != nil {
			return err
		}
	}
	s.mu.Lock()
	before := s.definitions
	s.mu.Unlock()
	d, err := conn.DigestWithStatistics(ctx)
	if err == nil {
		err = s.applyDigest(ctx, conn, d)
	}
	if err == nil {
		err = s.fetchStatistics(ctx, conn, d.Statistics)
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isRemoved(sh) {
		return nil
	}
	changed := !sh.surveyed || sh.down != nil
	sh.surveyed, sh.down, sh.records = true, nil, d.Records
	// DDL that ran meanwhile may have dropped a table that was listed.
	if list && (before == s.definitions && sh.listedAt.Before(started) || changed) {
		tables = s.othersTables(sh, tables)
		changed = changed || !reflect.DeepEqual(tables, sh.tables)
		sh.tables, sh.listedAt, sh.listingCost, sh.listedPosition = tables, time.Now(), time.Since(started), position
	}
	news := s.findMissingCatalogs()
	if news || changed {
		s.publish()
	}
	return nil
}

func (s *Store) othersTables(sh *shard, tables []*schema.Table) []*schema.Table {
	s.restoreCase(sh, tables)
	return slices.DeleteFunc(tables, func(t *schema.Table) bool {
		if strings.HasPrefix(t.Name, meta.ReservedPrefix) || sh.Dialect().IsStandIn(t.Name) {
			return true
		}
		e := s.definitions.Entries[t.QualifiedName()]
		isOwn := e != nil && shardmap.NumberOf(sh.Name, e.Holders()) >= 0
		isBeingMade := slices.ContainsFunc(sh.records, func(r *meta.Record) bool { return slices.Contains(r.Defines, t.QualifiedName()) })
		return t.Schema == "" && (isOwn || isBeingMade)
	})
}

// restoreCase gives the tables of a server that ignores letter case the spelling that the catalog or the topology has for them.
func (s *Store) restoreCase(sh *shard, tables []*schema.Table) {
	if len(tables) == 0 || !tables[0].AnyCaseName {
		return
	}
	var known []schema.Name
	for _, name := range slices.Sorted(maps.Keys(s.Topology().Tables)) {
		if slices.Contains(s.Topology().Tables[name].Over(s.Topology().ShardsOf(name.Database())).ShardList(), sh.Name) {
			known = append(known, schema.InDefault(name.Base()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.definitions.Entries)) {
		if e := s.definitions.Entries[name]; shardmap.NumberOf(sh.Name, e.Holders()) >= 0 {
			known = append(known, name)
		}
	}
	for _, r := range sh.records {
		known = append(known, r.Defines...)
	}
	spellings := map[string]string{}
	for _, qualified := range known {
		if database, name := qualified.Split(); database == "" {
			spellings[strings.ToLower(name)] = name
		}
	}
	respell := func(name string) string { return cmp.Or(spellings[strings.ToLower(name)], name) }
	for _, t := range tables {
		t.Name = respell(t.Name)
		for i, key := range t.ForeignKeys {
			t.ForeignKeys[i].Parent = respell(key.Parent)
		}
	}
}

// applyDigest takes in a shard's copy of the catalog, if that has changed.
func (s *Store) applyDigest(ctx context.Context, conn *meta.Conn, d meta.Digest) error {
	sh := s.shards()[conn.Shard.Number]
	s.mu.Lock()
	known := d.Catalog == sh.version && sh.mismatch == nil && sh.down == nil
	definitions := s.definitions
	s.mu.Unlock()
	if known && d.Mismatch == nil {
		sh.observed(d)
		return nil
	}
	held := meta.Copy{Definitions: &catalog.Definitions{}}
	var mismatch error
	if !known {
		held, mismatch = conn.Catalog(ctx, definitions)
		if isTransient(mismatch) {
			return mismatch
		}
	}
	if mismatch == nil && held.HasTables && !strings.EqualFold(held.Holder, sh.Name) {
		mismatch = sh.Swapped(held.Holder)
	}
	// While the store opens, a copy that is not the newest may be read first.
	if mismatch == nil && held.Version > definitions.Version && s.opened.Load() {
		mismatch = s.checkShardOrder(held.Definitions)
	}
	if mismatch == nil {
		mismatch = d.Mismatch
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if mismatch == nil && held.Cluster != "" && s.definitions.Cluster != "" && held.Cluster != s.definitions.Cluster {
		mismatch = errOtherCluster(sh)
	}
	if mismatch != nil {
		sh.mismatch = mismatch
		s.publish()
		return mismatch
	}
	if !known {
		sh.version = held.Version
		s.useDefinitions(held.Definitions)
	}
	sh.observed(d)
	return nil
}

func isTransient(err error) bool {
	return schema.HasCode(err, schema.ErrShardDown) || schema.HasCode(err, schema.ErrInterrupted)
}

// useDefinitions publishes definitions that are newer than the known ones. The caller holds s.mu.
func (s *Store) useDefinitions(d *catalog.Definitions) {
	if d.Version > s.definitions.Version {
		s.noteSwitches(d)
		s.definitions = d
		s.publish()
	}
}

// findMissingCatalogs finds the shards that should hold rows and have no catalog, and reports whether that is news.
// The caller holds s.mu.
func (s *Store) findMissingCatalogs() (changed bool) {
	for _, sh := range s.shards() {
		if !sh.surveyed || sh.down != nil {
			continue
		}
		var mismatch error
		if name := s.tableOn(sh); name != "" && sh.version == 0 && len(sh.records) == 0 && !sh.KnownToHaveMeta() {
			mismatch = fmt.Errorf("shard %s: its database should hold rows of table %s, and has no %s table that this account may read; "+
				"give the shard the URL that it had, or restore it from a backup", sh.Name, name, meta.TableName)
		}
		changed = changed || (mismatch == nil) != (sh.mismatch == nil)
		sh.mismatch = mismatch
	}
	return changed
}

// tableOn names a table of Kintsugi's that lies on the shard, if there is one.
func (s *Store) tableOn(sh *shard) schema.Name {
	for name, t := range s.Catalog().All() {
		if t.Kind() == catalog.Own && t.Layout != nil && slices.Contains(t.Layout.Shards, sh.Number) {
			return name
		}
	}
	return ""
}

// sendCatalog renews the copy on a shard that missed a change. It is tried again until it works.
func (s *Store) sendCatalog(ctx context.Context, sh *shard) {
	s.mu.Lock()
	d := s.definitions
	// A shard that is not in the warehouse is left alone, unless it holds rows of Kintsugi's.
	wanted := slices.Contains(s.Topology().WarehouseShards(), sh.Name) || s.tableOn(sh) != ""
	stale := wanted && sh.mismatch == nil && sh.KnownToHaveMeta() && sh.version < d.Version && len(sh.records) == 0
	s.mu.Unlock()
	if !stale || sh.readOnly.Load() {
		return
	}
	ws := s.newSession()
	defer ws.release()
	conn, err := ws.lock(ctx, sh, []schema.Name{catalogLock}, 0)
	if err != nil {
		return
	}
	err = conn.Transact(ctx, func() error { return conn.PutCatalog(ctx, d) })
	sh.readOnly.Store(backends.IsDenied(err))
}
