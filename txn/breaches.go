package txn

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

	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

const (
	breachesFile   = "breaches.json"
	breachesFormat = 1
)

// RecordBreaches takes a check's verdicts on some tables of a catalog. They apply at once, even if they cannot be stored.
func (s *Store) RecordBreaches(ctx context.Context, checked *catalog.Catalog, verdicts map[schema.Name]shardmap.Breach) error {
	s.mu.Lock()
	tables := map[string]shardmap.Breach{}
	maps.Copy(tables, s.breaches.Tables)
	for name, verdict := range verdicts {
		t := checked.Lookup(name)
		delete(tables, t.Identity())
		if verdict.Found() && !t.Placement.Guess {
			tables[t.Identity()] = verdict
		}
	}
	if len(tables)+len(s.breaches.Tables) == 0 {
		s.mu.Unlock()
		return nil
	}
	latest := meta.Breaches{Format: breachesFormat, Version: max(time.Now().UnixMicro(), s.breaches.Version+1), Tables: tables}
	s.breaches = latest
	s.publish()
	saveErr := s.saveBreaches()
	s.mu.Unlock()
	return errors.Join(saveErr, s.remember(ctx, func(conn *meta.Conn) error { return conn.PutBreaches(ctx, latest) }))
}

func (s *Store) breachesPath() string { return filepath.Join(s.Topology().DataDir, breachesFile) }

// saveBreaches replaces the file in one step. The caller holds s.mu.
func (s *Store) saveBreaches() error {
	text, err := json.Marshal(s.breaches)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.Topology().DataDir, 0o700); err != nil {
		return err
	}
	path := s.breachesPath()
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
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
	var stored meta.Breaches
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
func (s *Store) fetchBreaches(ctx context.Context, conn *meta.Conn) error {
	if conn.Shard.Number > 0 {
		return nil
	}
	_ = s.loadBreaches() // A file that was damaged since the start is no fault of the shard. What was read before stands.
	if !conn.Shard.KnownToHaveMeta() {
		return nil
	}
	stored, err := conn.Breaches(ctx)
	if err != nil {
		return err
	}
	s.learnBreaches(stored)
	return nil
}

func (s *Store) learnBreaches(stored meta.Breaches) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stored.Version > s.breaches.Version {
		s.breaches = stored
		s.publish()
	}
}
