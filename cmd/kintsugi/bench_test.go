package main

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
)

// BenchmarkProgram is make bench: it runs kintsugi bench on each engine, with servers of its own.
func BenchmarkProgram(b *testing.B) {
	for _, engine := range strings.Fields(cmp.Or(os.Getenv("ENGINES"), "embedded mysql postgres")) {
		b.Run(engine, func(b *testing.B) {
			args := append([]string{"bench"}, strings.Fields(os.Getenv("BENCHFLAGS"))...)
			switch engine {
			case "mysql":
				db := testenv.PrivateMySQL(b).NewDatabase(b)
				// The tests' sizes would have the baseline and the shards push each other out of memory.
				db.Exec(b, "SET GLOBAL innodb_buffer_pool_size = 2147483648, GLOBAL innodb_redo_log_capacity = 1073741824")
				args = append(args, "--server", db.URL)
			case "postgres":
				args = append(args, "--server", testenv.PrivatePostgres(b).NewDatabase(b).URL)
			case "embedded":
			default:
				b.Fatal("ENGINES takes embedded, mysql and postgres")
			}
			cmd := kintsugi(b, append(args, sourceFlags(b)...)...)
			cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
			if err := cmd.Run(); err != nil {
				b.Fatal(err)
			}
		})
	}
}

func sourceFlags(t testing.TB) []string {
	return []string{"--source", testenv.SourceMySQL(t).NewDatabase(t).URL, "--source", testenv.SourcePostgres(t).NewDatabase(t).URL}
}

func TestBenchFollowsEachSource(t *testing.T) {
	output := succeeds(t, kintsugi(t, append([]string{"bench", "cdc", "--scale", "0.001", "--shards", "2"}, sourceFlags(t)...)...))
	contains(t, output, " MySQL 9.6", " PostgreSQL 1", " 4000 |")
	contains(t, succeeds(t, kintsugi(t, "bench", "cdc")), "give --source")
}

func TestBenchCopiesAWholeDatabase(t *testing.T) {
	t.Parallel()
	source := testenv.SharedSource(t, schema.Postgres).NewDatabase(t).URL
	contains(t, succeeds(t, kintsugi(t, "bench", "wildcard", "--scale", "0.001", "--shards", "1", "--source", source)), " PostgreSQL 1", " 10000 |")
}

func TestBenchWaitsForMirrors(t *testing.T) {
	t.Parallel()
	source := testenv.SharedSource(t, schema.MySQL).NewDatabase(t)
	output := succeeds(t, kintsugi(t, "bench", "mirror", "--scale", "0.001", "--shards", "2", "--source", source.URL))
	contains(t, output, " MySQL 9.6", "median wait ms")
}

func TestBenchComparesAnswersAndLeavesNothing(t *testing.T) {
	mysql, postgres := testenv.PrivateMySQL(t).NewDatabase(t), testenv.PrivatePostgres(t).NewDatabase(t)
	output := succeeds(t, kintsugi(t, "bench", "star", "--scale", "0.001", "--runs", "1", "--shards", "2", "--server", mysql.URL, "--server", postgres.URL))
	contains(t, output, "the baseline is one MySQL 9.6", "Geometric mean of 10 queries")
	for db, query := range map[*testenv.Database]string{
		mysql:    "SELECT COUNT(*) FROM information_schema.schemata WHERE schema_name LIKE 'kintsugi%'",
		postgres: "SELECT COUNT(*) FROM pg_database WHERE datname LIKE 'kintsugi%'",
	} {
		var left int
		if err := db.DB.QueryRow(query).Scan(&left); err != nil || left > 0 {
			t.Errorf("%s: %d databases are left (%v)", db.Server.Engine, left, err)
		}
	}
	fails(t, kintsugi(t, "bench", "--server", strings.Replace(mysql.URL, "app:", "nobody:", 1)), "cannot reach server 1", "Access denied")
}

func TestBenchRunsTPCHOnEmbeddedShards(t *testing.T) {
	contains(t, succeeds(t, kintsugi(t, "bench", "tpch", "--scale", "0.002", "--runs", "1")),
		"not comparable with published TPC-H results", "Geometric mean of 22 queries")
	fails(t, kintsugi(t, "bench", "--scale", "0"), "give one from 0.001 to 100")
}
