package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"kintsugi/backends"
	"kintsugi/shardmap"
)

const (
	kindBreaches   = "breaches"
	breachesFile   = "breaches.json"
	breachesFormat = 1
)

// breaches is what checks have found wrong with declared placements. One in use is never changed.
// It is kept in data_dir, since the shards may be read only, and in the first shard's meta table for other routers.
type breaches struct {
	Format int `json:"format"`
	// Version is the time of the last change. Of two copies, the later holds.
	Version int64 `json:"version"`
	// Tables goes by each table's identity.
	Tables map[string]shardmap.Breach `json:"tables"`
}

// identity changes with a table's placement, and when Kintsugi empties or rebuilds the table. That ends a breach.
func (t *served) identity() string { return t.statisticsKey() + " " + t.placement.String() }

// RecordBreaches takes a check's verdicts on some tables of a catalog. They apply at once, even if they cannot be stored.
func (s *Store) RecordBreaches(ctx context.Context, checked *Catalog, verdicts map[string]shardmap.Breach) error {
	s.mu.Lock()
	tables := map[string]shardmap.Breach{}
	maps.Copy(tables, s.breaches.Tables)
	for name, verdict := range verdicts {
		t := checked.tables[name]
		delete(tables, t.identity())
		if verdict.Found() && !t.placement.Guess {
			tables[t.identity()] = verdict
		}
	}
	if len(tables)+len(s.breaches.Tables) == 0 {
		s.mu.Unlock()
		return nil
	}
	latest := breaches{breachesFormat, max(time.Now().UnixMicro(), s.breaches.Version+1), tables}
	s.breaches = latest
	s.publish()
	saveErr := s.saveBreaches()
	authority := s.shards[0]
	shareable := authority.down == nil && authority.hasMeta.Load()
	s.mu.Unlock()
	if !shareable {
		return saveErr
	}
	err := authority.visit(ctx, func(l *link) error { return put(ctx, l, kindBreaches, "", latest.Version, latest) })
	if backends.IsDenied(err) {
		return saveErr
	}
	return errors.Join(saveErr, err)
}

func (s *Store) breachesPath() string { return filepath.Join(s.topology.DataDir, breachesFile) }

// saveBreaches replaces the file in one step. The caller holds s.mu.
func (s *Store) saveBreaches() error {
	text, err := json.Marshal(s.breaches)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.topology.DataDir, 0o700); err != nil {
		return err
	}
	path := s.breachesPath()
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// loadBreaches takes in the file, which a check that runs beside the router may have written.
func (s *Store) loadBreaches() error {
	path := s.breachesPath()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var stored breaches
	if err := json.Unmarshal(text, &stored); err != nil {
		return fmt.Errorf("%s is damaged (%w); remove it, and run kintsugi check", path, err)
	}
	if stored.Format != breachesFormat {
		return fmt.Errorf("%s has format %d, and this Kintsugi reads format %d; upgrade Kintsugi", path, stored.Format, breachesFormat)
	}
	s.learnBreaches(stored)
	return nil
}

// fetchBreaches takes in what another process's check has found.
func (s *Store) fetchBreaches(ctx context.Context, l *link) error {
	if l.shard.number > 0 {
		return nil
	}
	_ = s.loadBreaches() // A file that was damaged since the start is no fault of the shard. What was read before stands.
	if !l.shard.hasMeta.Load() {
		return nil
	}
	var stored breaches
	if _, err := get(ctx, l, kindBreaches, "", &stored); err != nil {
		return err
	}
	s.learnBreaches(stored)
	return nil
}

func (s *Store) learnBreaches(stored breaches) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stored.Version > s.breaches.Version {
		s.breaches = stored
		s.publish()
	}
}
