package main

import (
	"fmt"
	"testing"
	"time"

	"kintsugi/client"
	"kintsugi/testenv"
)

// BenchmarkLargeTransaction gives the router's peak memory while it applies one source transaction of two gigabytes.
func BenchmarkLargeTransaction(b *testing.B) {
	const rows, rowBytes = 250_000, 8000
	source := testenv.SourcePostgres(b).NewDatabase(b)
	source.Exec(b, "CREATE TABLE notes (id INT PRIMARY KEY, body TEXT); ALTER TABLE notes REPLICA IDENTITY FULL")
	c := testenv.NewCluster(b, "pp", fmt.Sprintf("pipelines: [{name: notes, source: %q, tables: [{from: notes}]}]", source.URL))
	cmd := kintsugi(b, "serve", "--topology", c.Path)
	router := healthy(b, cmd, c.HTTP)
	db, err := client.Connect(b.Context(), client.Login{Address: c.Listen, User: "root", Database: "shop"})
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	succeeds(b, query(b, c, "CREATE TABLE notes (id INT PRIMARY KEY, body TEXT)"))
	holds := func(want int) {
		for deadline := time.Now().Add(20 * time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Second) {
			if lines, err := testenv.Lines(b.Context(), db, "SELECT COUNT(*) FROM notes"); err == nil && lines[0] == fmt.Sprint(want) {
				return
			}
		}
		b.Fatal(router.Output())
	}
	source.Exec(b, "INSERT INTO notes VALUES (0, '')")
	holds(1)
	source.Exec(b, fmt.Sprintf("INSERT INTO notes SELECT n, repeat(md5(n::text), %d / 32) FROM generate_series(1, %d) n", rowBytes, rows))
	holds(rows + 1)
	b.ReportMetric(rows*rowBytes/1e6, "transaction-MB")
	b.ReportMetric(peakMemory(b, cmd.Process.Pid)/1e6, "router-MB")
}
