package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"
)

// BenchmarkReshard loads RESHARD_ROWS rows into four shards of an engine, and grows to six beside a writer and a reader.
func BenchmarkReshard(b *testing.B) {
	rows, err := strconv.Atoi(cmp.Or(os.Getenv("RESHARD_ROWS"), "6000000"))
	sure(b, err)
	file := salesFile(b, rows)
	for _, layout := range []string{"mmmmmm", "pppppp", "eeeeee"} {
		b.Run(layout, func(b *testing.B) { benchmarkReshard(b, layout, file, rows) })
	}
}

func salesFile(b *testing.B, rows int) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "sales.csv"))
	sure(b, err)
	out := bufio.NewWriter(file)
	_, _ = out.WriteString("id,day,amount,note\n") // A failure shows at the flush.
	for id := range rows {
		_, _ = fmt.Fprintf(out, "%d,2024-01-%02d,%d.50,note %055d\n", id, 1+id%28, id%1000, id)
	}
	sure(b, cmp.Or(out.Flush(), file.Close()))
	return file.Name()
}

// slowest runs a statement on a random row every 20 ms until the context ends, and gives the longest time that one took.
func slowest(ctx context.Context, b *testing.B, r *running, form string, rows int) (longest time.Duration) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		began := time.Now()
		if _, err := ask(r.db, fmt.Sprintf(form, rand.IntN(rows))); err != nil {
			b.Error(err)
		}
		longest = max(longest, time.Since(began))
	}
	return longest
}

func benchmarkReshard(b *testing.B, layout, file string, rows int) {
	const tables = uncached + "tables: {sales: {hash: id}}"
	f := newFleet(b, layout, 1)
	f.list(b, "1 2 3 4", tables)
	r := run(b, f.routers[0])
	r.exec(b, "CREATE TABLE sales (id BIGINT PRIMARY KEY, day DATE, amount DECIMAL(10,2), note VARCHAR(80))")
	began := time.Now()
	succeeds(b, loading(b, r.Cluster, "sales", file))
	loadRate := float64(rows) / time.Since(began).Seconds()
	r.exec(b, "ANALYZE TABLE sales")
	terminate(b, r.Process) // A new process has no peak of memory yet.
	r = run(b, r.Cluster)

	moving, moved := context.WithCancel(b.Context())
	var clients sync.WaitGroup
	var write, read time.Duration
	clients.Go(func() { write = slowest(moving, b, r, "UPDATE sales SET amount = amount + 1 WHERE id = %d", rows) })
	clients.Go(func() { read = slowest(moving, b, r, "SELECT * FROM sales WHERE id = %d", rows) })
	f.list(b, "1 2 3 4 5 6", tables)
	began = time.Now()
	reshards(b, r.Cluster)
	elapsed := time.Since(began)
	moved()
	clients.Wait()
	b.ReportMetric(peakMemory(b, r.cmd.Process.Pid)/1e6, "peak-MB")

	r.gives(b, "SELECT COUNT(*) FROM sales", strconv.Itoa(rows))
	var sent float64
	sure(b, r.db.QueryRow("SELECT COUNT(*) FROM sales WHERE _shard IN ('s5', 's6')").Scan(&sent))
	rateUntil := func(event string) float64 {
		at, err := time.Parse(time.RFC3339, regexp.MustCompile(`time=(\S+) .*` + event).FindStringSubmatch(r.Output())[1])
		sure(b, err)
		return sent / at.Sub(began).Seconds() / loadRate
	}
	locked, err := time.ParseDuration(regexp.MustCompile(`writers_waited=(\S+)`).FindStringSubmatch(r.Output())[1])
	sure(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(loadRate, "load-rows/s")
	b.ReportMetric(rateUntil("state=checking"), "of-load-copying")
	b.ReportMetric(rateUntil("switched"), "of-load-to-switch")
	b.ReportMetric(sent/elapsed.Seconds()/loadRate, "of-load-to-end")
	b.ReportMetric(elapsed.Seconds(), "s")
	b.ReportMetric(float64(locked.Milliseconds()), "switch-ms")
	b.ReportMetric(float64(write.Milliseconds()), "slowest-write-ms")
	b.ReportMetric(float64(read.Milliseconds()), "slowest-read-ms")
}
