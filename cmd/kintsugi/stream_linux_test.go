package main

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"kintsugi/client"
	"kintsugi/testenv"
)

const (
	streamedRows = 10_000_000
	memoryLimit  = 300e6
)

// BenchmarkSlowClient reports the router's peak resident memory while a slow client reads ten million rows.
func BenchmarkSlowClient(b *testing.B) {
	c := testenv.NewCluster(b, "mpmp", "tables:\n  events: {modulo: id}")
	for number, shard := range c.Shards {
		fillEvents(b, shard, number, len(c.Shards))
	}
	for _, q := range []struct{ name, sql string }{{"unordered", "SELECT * FROM events"}, {"ordered", "SELECT * FROM events ORDER BY id"}} {
		b.Run(q.name, func(b *testing.B) {
			cmd := kintsugi(b, "serve", "--topology", c.Path)
			healthy(b, cmd, c.HTTP)
			idle := peakMemory(b, cmd.Process.Pid)
			db, err := client.Connect(b.Context(), client.Login{Address: c.Listen, User: "root"})
			if err != nil {
				b.Fatal(err)
			}
			defer func() { _ = db.Close() }()
			for b.Loop() {
				readSlowly(b, db, q.sql)
			}
			peak := peakMemory(b, cmd.Process.Pid)
			b.ReportMetric(idle/1e6, "idle-MB")
			b.ReportMetric(peak/1e6, "peak-MB")
			if peak >= memoryLimit {
				b.Errorf("the router took %.0f MB, and may take %.0f", peak/1e6, memoryLimit/1e6)
			}
		})
	}
}

// fillEvents gives a shard its share of the rows, of about 100 bytes each.
func fillEvents(b *testing.B, shard *testenv.Database, number, shards int) {
	const side = 1000
	values := make([]string, side*10)
	for i := range values {
		values[i] = fmt.Sprintf("(%d)", i)
	}
	shard.Exec(b, "CREATE TABLE numbers (n INT PRIMARY KEY)", "INSERT INTO numbers VALUES "+strings.Join(values, ","),
		"CREATE TABLE events (id BIGINT PRIMARY KEY, day DATE, amount DECIMAL(10,2), note VARCHAR(100))")
	const step = 250
	for first := 0; first < streamedRows/shards/side; first += step {
		shard.Exec(b, fmt.Sprintf(`INSERT INTO events SELECT (a.n * %d + b.n) * %d + %d, DATE '2024-01-31', b.n / 4.0, CONCAT(REPEAT('note ', 14), a.n)
FROM numbers a, numbers b WHERE a.n >= %d AND a.n < %d AND b.n < %[1]d ORDER BY 1`, side, shards, number, first, first+step))
	}
}

// readSlowly stalls now and then for long enough that a router which did not wait would run far ahead.
func readSlowly(b *testing.B, db *sql.DB, query string) {
	rows, err := db.QueryContext(b.Context(), query)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = rows.Close() }()
	var count, sum, id int64
	var skipped sql.RawBytes
	for ; rows.Next(); count++ {
		if err := rows.Scan(&id, &skipped, &skipped, &skipped); err != nil {
			b.Fatal(err)
		}
		if sum += id; count%(streamedRows/4) == 0 {
			time.Sleep(10 * time.Second)
		}
	}
	if err := rows.Err(); err != nil || count != streamedRows || sum != streamedRows*(streamedRows-1)/2 {
		b.Fatalf("%d rows, whose ids add up to %d: %v", count, sum, err)
	}
}

// peakMemory is the most bytes that a process has had resident.
func peakMemory(b testing.TB, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		b.Fatal(err)
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	if _, err := fmt.Sscan(line, &kibibytes); err != nil {
		b.Fatal(err)
	}
	return kibibytes * 1024
}
