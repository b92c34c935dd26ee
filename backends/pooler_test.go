package backends_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"kintsugi/backends"
	"kintsugi/backends/postgres"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/testenv"
)

// pooledShard is an empty database behind PgBouncer, which has several idle connections to its server and lends them in turn.
func pooledShard(t *testing.T) *shard {
	database := testenv.Version(t, testenv.PgBouncer).NewDatabase(t)
	s := shard{t: t, engine: schema.Postgres, database: database}.at(database.URL)
	var open []*shard
	for range 4 {
		other := s.another()
		must(t, other.Begin(t.Context(), backends.Snapshot))
		open = append(open, other)
	}
	for _, other := range open {
		other.Release()
	}
	return s
}

// lockingWriter takes a connection for a writer, and with it the advisory lock 7.
func (s shard) lockingWriter() *shard {
	conn, err := s.backend.ConnectWriter(s.t.Context())
	must(s.t, err)
	s.t.Cleanup(conn.Release)
	s.Conn = conn
	s.BeforeRelease(rewrite.Postgres.Locks.FreeAll)
	s.integer("SELECT " + rewrite.Postgres.Locks.Await.On("7"))
	return &s
}

const advisoryLocks = `SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database
WHERE locktype = 'advisory' AND datname = current_database()`

func TestPoolersOtherClientsKeepTheirSettings(t *testing.T) {
	s := pooledShard(t)
	const changed = "SELECT count(*) FROM pg_settings WHERE source = 'session' AND name IN ('jit', 'idle_session_timeout')"
	for range 8 {
		writer := s.lockingWriter()
		if n := writer.integer(changed); n != 2 {
			t.Fatalf("a writer has %d of its 2 settings", n)
		}
		writer.Release()
		if n := s.integer(changed); n != 1 {
			t.Fatalf("a reader has %d of the settings, want only its own", n)
		}
		var n int
		must(t, s.database.DB.QueryRow(changed).Scan(&n))
		if n != 0 {
			t.Fatalf("the application sees %d of the router's settings", n)
		}
	}
}

func TestLocksBehindAPoolerLastUntilRelease(t *testing.T) {
	s := pooledShard(t)
	s.run("CREATE TABLE t (id INT UNIQUE DEFERRABLE INITIALLY DEFERRED)")
	writer := s.lockingWriter()
	transact := func(statement string, commit bool) error {
		must(t, writer.Begin(t.Context(), backends.Write))
		defer writer.Rollback()
		writer.run(statement)
		if commit {
			return writer.Commit(t.Context())
		}
		return nil
	}
	for _, step := range []struct {
		name  string
		do    func() error
		fails uint16
		rows  int64
	}{
		{"a statement", func() error { return writer.Exec(t.Context(), "INSERT INTO t VALUES (1)") }, 0, 1},
		{"a failing statement", func() error { return writer.Exec(t.Context(), "INSERT INTO absent VALUES (1)") }, 1146, 1},
		{"a commit", func() error { return transact("INSERT INTO t VALUES (2)", true) }, 0, 2},
		{"a rollback", func() error { return transact("INSERT INTO t VALUES (3)", false) }, 0, 2},
		{"a failing commit", func() error { return transact("INSERT INTO t VALUES (2)", true) }, 1062, 2},
		{"a cancelled statement", func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			return writer.Exec(ctx, "SELECT pg_sleep(60)")
		}, 1317, 2},
	} {
		if err := step.do(); step.fails == 0 {
			must(t, err)
		} else {
			wantError(t, err, step.fails)
		}
		if n := s.integer("SELECT count(*) FROM t"); n != step.rows {
			t.Errorf("after %s, others see %d rows, want %d", step.name, n, step.rows)
		}
		if writer.integer(advisoryLocks+" AND pid = pg_backend_pid()") != 1 {
			t.Fatalf("after %s, the writer has lost its lock", step.name)
		}
	}
	writer.Release()
	if n := s.integer(advisoryLocks); n != 0 {
		t.Errorf("%d locks outlast their writer", n)
	}
}

func TestLocksBehindAPoolerEndWithASilentWriter(t *testing.T) {
	s := pooledShard(t)
	writer := s.lockingWriter()
	must(t, writer.Begin(t.Context(), backends.Write))
	// This stands in for WriterTimeout, which the server counts in the same way.
	writer.run("SET LOCAL idle_in_transaction_session_timeout = 50")
	s.lockingWriter()
	wantError(t, writer.Commit(t.Context()), 1429, "lost the connection")
}

func TestPipelineIsRefusedBehindAPooler(t *testing.T) {
	_, err := postgres.Dial(t.Context(), pooledShard(t).database.URL, nil)
	if err == nil || !strings.Contains(err.Error(), "PgBouncer") {
		t.Errorf("got %v, want a refusal that names the pooler", err)
	}
}

// The test's PgBouncer drops search_path from a new connection, as many are set up to.
func TestSchemaThatAPoolerDropsIsRefused(t *testing.T) {
	backend, err := postgres.Open(withOption(pooledShard(t).database.URL, "search_path=other"))
	must(t, err)
	defer func() { must(t, backend.Close()) }()
	_, err = backend.Connect(t.Context())
	wantError(t, err, 1429, "search_path", "PgBouncer", "ALTER ROLE")
}
