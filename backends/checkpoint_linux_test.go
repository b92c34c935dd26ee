package backends_test

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kintsugi/backends"
	"kintsugi/schema"
)

// withFullDisk lets no file of the process grow larger than a given one.
func withFullDisk(t *testing.T, path string, work func()) {
	info, err := os.Stat(path)
	must(t, err)
	signal.Ignore(syscall.SIGXFSZ)
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(info.Size()), Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }()
	work()
}

func TestEmbeddedShardOutlivesAFailedCheckpoint(t *testing.T) {
	// Ten thousand rows take 2 MB that do not compress. DuckDB starts a checkpoint when its log has 16 MB.
	random := func(rows int64) string {
		return fmt.Sprintf("SELECT %s FROM range(%d)", strings.Repeat("random(), ", 25), rows)
	}
	dir := t.TempDir()
	backend, err := newEngine(t, dir).Shard("s1")
	must(t, err)
	s := (&shard{t: t, engine: schema.DuckDB, backend: backend}).another()
	committed := int64(120_000)
	s.run("CREATE TABLE t AS "+random(committed), "CHECKPOINT")
	idle, reader := s.another(), s.another()
	idle.Release()
	must(t, reader.Begin(t.Context(), backends.Snapshot))

	withFullDisk(t, filepath.Join(dir, "s1.duckdb"), func() {
		for err == nil {
			must(t, s.Begin(t.Context(), backends.Write))
			s.run("INSERT INTO t " + random(10_000))
			err = s.Commit(t.Context())
			if err == nil {
				committed += 10_000
			}
		}
		wantError(t, err, schema.ErrShardDown.Number, "checkpoint")
		_, err = reader.query("SELECT count(*) FROM t", bigint)
		wantError(t, err, schema.ErrShardDown.Number, "checkpoint")
		s.Release()
		reader.Release()
		s = s.another()
		if got := s.integer("SELECT count(*) FROM t"); got != committed {
			t.Errorf("%d of %d rows while the disk is full", got, committed)
		}
	})

	s.run("INSERT INTO t "+random(1), "CHECKPOINT")
	if got := s.integer("SELECT count(*) FROM t"); got != committed+1 {
		t.Errorf("%d of %d rows once the disk has room", got, committed+1)
	}
}
