package duck

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// checkpointFailed finds the errors of a file whose checkpoint has failed, for lack of memory or of disk.
// DuckDB then refuses all use of it until it is attached again.
var checkpointFailed = regexp.MustCompile(`^[\w ]+: (Failed to commit: )?(Checkpoint failed for database|` +
	`Database \S+ has been invalidated|Transaction COMMIT succeeded and is durable, but the autocheckpoint failed)`)

var catalogName = regexp.MustCompile(`shard\$\d+`)

// shardFile is an embedded shard's file, attached to the engine under the name of a catalog.
type shardFile struct {
	engine        *Engine
	path, catalog string
	// failures counts the failed checkpoints. A session that is older than the last is broken.
	failures atomic.Int64

	mu sync.Mutex
	// attachedAt is what failures was when the file was last attached.
	attachedAt int64
}

// dial first attaches the file again, if a checkpoint has failed. That replays its log, which has every commit.
func (f *shardFile) dial(context.Context) (backends.Session, error) {
	s, err := f.engine.connect()
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	failures := f.failures.Load()
	if failures != f.attachedAt {
		f.detach(s)
		err = f.attach(s)
	}
	if err == nil {
		f.attachedAt, s.file, s.failuresBefore = failures, f, failures
		err = s.use(f.catalog)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// detach ignores its failure, as DuckDB reports a failed checkpoint and detaches all the same.
func (f *shardFile) detach(s *session) {
	_ = s.Exec(`USE memory; DETACH DATABASE IF EXISTS "` + f.catalog + `"`)
}

func (f *shardFile) attach(s *session) error {
	if err := f.attachAndCheck(s); err != nil {
		f.detach(s)
		return schema.ErrShardDown.Errorf("cannot open %s: %v", f.path, err)
	}
	return nil
}

func (s *session) use(catalog string) error {
	s.catalog = catalog
	return s.Exec(`USE "` + catalog + `"`)
}

func (f *shardFile) attachAndCheck(s *session) error {
	if err := s.Exec("ATTACH " + quote(f.path) + ` AS "` + f.catalog + `" (TYPE duckdb)`); err != nil {
		return err
	}
	if err := s.use(f.catalog); err != nil {
		return err
	}
	version := strconv.Itoa(rewrite.StoredVersion)
	if err := s.Exec(`CREATE TABLE IF NOT EXISTS "` + rewrite.FormatTable + `" AS SELECT ` + version + " AS version"); err != nil {
		return err
	}
	rows, err := backends.Texts(s, `SELECT CAST(max(version) AS VARCHAR) FROM "`+rewrite.FormatTable+`"`, 1)
	if err == nil && rows[0][0] != version {
		return fmt.Errorf("its format is version %s, and this Kintsugi reads version %s; use the release that wrote it",
			rows[0][0], version)
	}
	return err
}

// failure reports a failed checkpoint as a server's lost connection would be: a commit may or may not have taken effect.
func (s *session) failure(message string) error {
	if s.file != nil && checkpointFailed.MatchString(message) {
		if named := catalogName.FindString(message); named != "" && named != s.file.catalog {
			return schema.ErrShardDown.Errorf("a checkpoint of another embedded shard has failed: %v", translate(message))
		}
		isNew := s.file.failures.CompareAndSwap(s.failuresBefore, s.failuresBefore+1)
		if isNew {
			slog.Warn("an embedded shard's checkpoint failed, so its file will be opened again", "file", s.file.path, "error", message)
		}
	}
	if s.Broken() {
		return schema.ErrShardDown.Errorf("a checkpoint of %s has failed; check its disk and limits: memory, and try again: %v",
			s.file.path, translate(message))
	}
	return translate(message)
}

func (s *session) Broken() bool { return s.file != nil && s.file.failures.Load() != s.failuresBefore }
