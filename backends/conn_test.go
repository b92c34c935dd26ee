package backends_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/backends/postgres"
	"kintsugi/schema"
	"kintsugi/testenv"
)

func TestSnapshotIsTakenWhenBeginReturns(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		table := keyed("t")
		s.create(table)
		must(t, s.fill(table, row(1)))
		reader := s.another()
		must(t, reader.Begin(t.Context(), backends.Snapshot))
		must(t, s.fill(table, row(2)))
		reader.wantRows(table, row(1))

		// The snapshot outlives a result that is dropped unread, which here could never be read to its end.
		endless, err := reader.Query(t.Context(), "SELECT n FROM "+series(s.engine, 12), []schema.Type{bigint})
		must(t, err)
		batch, err := endless.Next()
		must(t, err)
		batch.Release()
		endless.Close()
		reader.wantRows(table, row(1))

		_, err = reader.query("SELECT 1 FROM missing", bigint)
		wantError(t, err, 1146)
		reader.wantRows(table, row(1))
		must(t, reader.Commit(t.Context()))
		reader.wantRows(table, row(1), row(2))
	})
}

func TestWritesLastOnlyIfCommitted(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		table := keyed("t")
		s.create(table)
		write := func(id int) *shard {
			writer := s.another()
			must(t, writer.Begin(t.Context(), backends.Write))
			must(t, writer.fill(table, row(id)))
			return writer
		}
		write(1).Release()

		failed := write(2)
		wantError(t, failed.fill(table, row(2)), 1062)
		wantError(t, failed.Commit(t.Context()), 1062)

		committed := write(3)
		s.wantRows(table)
		must(t, committed.Commit(t.Context()))
		s.wantRows(table, row(3))
	})
}

// failing is a stream that breaks after its first batches.
type failing struct {
	backends.Batches
	err error
}

func (f failing) Next() (arrow.RecordBatch, error) {
	if batch, err := f.Batches.Next(); err == nil {
		return batch, nil
	}
	return nil, f.err
}

func TestFillFromABrokenStreamAddsNothing(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		table, broken := keyed("t"), errors.New("broken")
		s.create(table)
		if err := s.Fill(t.Context(), table, failing{batches(table.Types(), row(1)), broken}); !errors.Is(err, broken) {
			t.Errorf("got %v", err)
		}
		s.wantRows(table)
	})
}

func TestCancellationStopsTheEngine(t *testing.T) {
	running := map[schema.Engine]string{
		schema.MySQL:    "SELECT count(*) FROM performance_schema.processlist WHERE db = DATABASE() AND info LIKE 'SELECT max%'",
		schema.Postgres: "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND query LIKE 'SELECT max%'",
		schema.DuckDB:   "SELECT 0",
	}
	on(t, engines, func(t *testing.T, s *shard) {
		sql := "SELECT max(n % 7) FROM " + series(s.engine, 13)
		for _, work := range []func(context.Context) error{
			func(ctx context.Context) error { return s.Exec(ctx, sql) },
			func(ctx context.Context) error {
				_, err := collect([]schema.Type{bigint})(s.Query(ctx, sql, []schema.Type{bigint}))
				return err
			},
		} {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			err := work(ctx)
			cancel()
			wantError(t, err, 1317)
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%v hides its cause", err)
			}
			if n := s.integer(running[s.engine]); n != 0 {
				t.Errorf("%d statements still run", n)
			}
		}
	})
}

func TestCancellationInMidStreamIsNoEnd(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		result, err := s.Query(ctx, "SELECT n FROM "+series(s.engine, 12), []schema.Type{bigint})
		must(t, err)
		wantError(t, backends.Each(result, func(arrow.RecordBatch) error { cancel(); return nil }), 1317)
		_, err = result.Next()
		wantError(t, err, 1317)
		if s.integer("SELECT 7") != 7 {
			t.Error("the connection is out of step")
		}
	})
}

func TestFailureInMidStreamIsNoEnd(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		overflowing := "SELECT 9223372036853775809 + n FROM " + series(s.engine, 6)
		if s.engine == schema.DuckDB { // It computes ten megabytes ahead.
			overflowing = "SELECT 9223372036851775809 + n FROM " + series(s.engine, 7)
		}
		rows, err := s.query(overflowing, bigint)
		wantError(t, err, 1690)
		if len(rows) == 0 {
			t.Error("no rows came before the failure, so the result was not streamed")
		}
	})
}

func TestBatchesAreBoundedInBytes(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		result, err := s.Query(t.Context(), "SELECT repeat('x', 100000) FROM "+series(s.engine, 2), []schema.Type{varchar})
		must(t, err)
		must(t, backends.Each(result, func(batch arrow.RecordBatch) error {
			if batch.NumRows() > 11 {
				return fmt.Errorf("a batch holds %d rows of 100 kB", batch.NumRows())
			}
			return nil
		}))
	})
}

func TestResultsAreFittedAndNeverRounded(t *testing.T) {
	unsigned, double, date := schema.Type{Base: schema.BigInt, Unsigned: true}, schema.Type{Base: schema.Double}, schema.Type{Base: schema.Date}
	others := []schema.Engine{schema.Postgres, schema.DuckDB}
	cases := []struct {
		engines []schema.Engine
		sql     string
		t       schema.Type
		want    string
		number  uint16
	}{
		{engines, "12", schema.DecimalType(10, 3), "12.000", 0},
		{engines, "-1.500", schema.DecimalType(10, 1), "-1.5", 0},
		{engines, "sum(7)", bigint, "7", 0},
		{engines, "7", unsigned, "7", 0},
		{engines, "0.25", double, "0.25", 0},
		{engines, "NULL", date, "NULL", 0},
		{engines, "DATE '1969-12-31'", schema.Type{Base: schema.DateTime}, "1969-12-31 00:00:00", 0},
		{engines, "1.25", schema.DecimalType(10, 1), "more digits", 1690},
		{engines, "-1", unsigned, "UNSIGNED", 1690},
		{engines, "9223372036854775808", bigint, "BIGINT", 1690},
		{engines, "CAST('" + strings.Repeat("9", 38) + "' AS DECIMAL(38,0)) * 10", schema.DecimalType(65, 0), "38 digits", 1690},
		{engines, "CAST('" + strings.Repeat("9", 38) + "' AS DECIMAL(38,0)) + 1", schema.DecimalType(65, 0), "38 digits", 1690},
		{engines, "sum(CAST('" + strings.Repeat("9", 38) + "' AS DECIMAL(38,0))) FROM (SELECT 1 UNION SELECT 2) x", schema.DecimalType(65, 0), "38 digits", 1690},
		{engines, "(SELECT 1 UNION SELECT 2)", bigint, "row", 1242},
		{engines, "'abc'", bigint, "an integer was expected", 1105},
		{others, "CAST('NaN' AS FLOAT8)", double, "NaN", 1690},
		{others, "CAST('infinity' AS FLOAT8)", double, "Inf", 1690},
		{others, "CAST('infinity' AS TIMESTAMP)", schema.Type{Base: schema.DateTime}, "9999", 1292},
		{others, "CAST('-infinity' AS TIMESTAMP)", schema.Type{Base: schema.DateTime}, "9999", 1292},
		{others, "DATE '10000-01-01'", date, "9999", 1292},
		{others[:1], "CAST('NaN' AS NUMERIC)", schema.DecimalType(10, 0), "NaN", 1690},
	}
	for _, engine := range engines {
		s := newShard(t, engine)
		for _, c := range cases {
			if engine < c.engines[0] || engine > c.engines[len(c.engines)-1] {
				continue
			}
			t.Run(engine.String()+" "+c.sql, func(t *testing.T) {
				rows, err := s.query("SELECT "+c.sql, c.t)
				if c.number != 0 {
					wantError(t, err, c.number, c.want)
				} else if got := show(rows, []schema.Type{c.t}); err != nil || got != c.want {
					t.Errorf("got %s, %v; want %s", got, err, c.want)
				}
			})
		}
	}
}

func withOption(url, option string) string {
	if strings.Contains(url, "?") {
		return url + "&" + option
	}
	return url + "?" + option
}

var connectionID = map[schema.Engine]string{schema.MySQL: "SELECT CONNECTION_ID()", schema.Postgres: "SELECT pg_backend_pid()"}

// kill ends a connection from the server's side.
func (s *shard) kill(id int64) {
	sql := map[schema.Engine]string{schema.MySQL: "KILL %d", schema.Postgres: "SELECT pg_terminate_backend(%d, 1000)"}[s.engine]
	s.database.Exec(s.t, fmt.Sprintf(sql, id))
}

func TestPoolIsBoundedAndReplacesTheDead(t *testing.T) {
	on(t, servers, func(t *testing.T, s *shard) {
		s = s.at(withOption(s.database.URL, "pool_size=1"))
		id := s.integer(connectionID[s.engine])
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		_, err := s.backend.Connect(ctx)
		wantError(t, err, 1317)

		s.Release()
		if s = s.another(); s.integer(connectionID[s.engine]) != id {
			t.Error("the idle connection was not reused")
		}
		for _, firstUse := range []func(){
			func() { s.integer("SELECT 1") },
			func() { s.run("CREATE TABLE t (id INT)") },
			func() { must(t, s.Begin(t.Context(), backends.Snapshot)) },
		} {
			id = s.integer(connectionID[s.engine])
			s.Release()
			s.kill(id)
			s = s.another()
			firstUse()
		}
		// A new connection would not have the snapshot.
		s.kill(s.integer(connectionID[s.engine]))
		_, err = s.query("SELECT 1", bigint)
		wantError(t, err, 1429, "127.0.0.1")
	})
}

func TestLostConnectionIsNoEnd(t *testing.T) {
	on(t, servers, func(t *testing.T, s *shard) {
		id := s.integer(connectionID[s.engine])
		result, err := s.Query(t.Context(), "SELECT n FROM "+series(s.engine, 12), []schema.Type{bigint})
		must(t, err)
		s.kill(id)
		err = backends.Each(result, func(arrow.RecordBatch) error { return nil })
		wantError(t, err, 1429, "lost the connection")
	})
}

func TestUnreachableShardIsNamed(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, silent.Close()) }()
	on(t, servers, func(t *testing.T, s *shard) {
		address := fmt.Sprint("127.0.0.1:", s.database.Server.Port)
		for want, url := range map[string]string{
			"refused":   strings.Replace(s.database.URL, address, fmt.Sprint("127.0.0.1:", testenv.FreePort(t)), 1),
			"no answer": withOption(strings.Replace(s.database.URL, address, silent.Addr().String(), 1), "connect_timeout=1"),
			"password":  strings.Replace(s.database.URL, testenv.Password, testenv.Password+"x", 1),
		} {
			backend, err := openServer(s.engine, url)
			must(t, err)
			_, err = backends.NewShard("s7", backend).Connect(t.Context())
			wantError(t, err, 1429, want, "127.0.0.1:", "shard s7")
		}
		for _, bad := range []string{"pool_size=0", "tls=maybe&sslmode=maybe", "x=\x7f"} {
			if _, err := openServer(s.engine, withOption(s.database.URL, bad)); err == nil || strings.Contains(err.Error(), testenv.Password) {
				t.Errorf("%s: got %v", bad, err)
			}
		}
	})
}

func TestPostgresShardsShareOutTheDefaultWorkers(t *testing.T) {
	url := testenv.Postgres(t).NewDatabase(t).URL
	elsewhere := fmt.Sprintf("postgres://app@127.0.0.1:%d/shop", testenv.FreePort(t))
	chosen := withOption(url, "max_parallel_workers_per_gather=5&random_page_cost=3")
	for _, c := range []struct {
		name, url     string
		others        []string
		workers, cost int64
	}{
		{"alone on its server", url, []string{elsewhere}, 2, 11},
		{"one of two", url, []string{url}, 0, 11},
		{"with settings that someone chose", chosen, []string{url}, 5, 30},
	} {
		backend, err := postgres.Open(c.url, c.others...)
		must(t, err)
		t.Cleanup(func() { must(t, backend.Close()) })
		s := shard{t: t, backend: backend}.another()
		workers := s.integer("SELECT CAST(current_setting('max_parallel_workers_per_gather') AS BIGINT)")
		cost := s.integer("SELECT CAST(10 * CAST(current_setting('random_page_cost') AS NUMERIC) AS BIGINT)")
		if workers != c.workers || cost != c.cost {
			t.Errorf("%s: %d workers and a page cost of %d tenths, want %d and %d", c.name, workers, cost, c.workers, c.cost)
		}
	}
}
