package main

import (
	"database/sql"
	"flag"
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"kintsugi/testenv"
)

var (
	memoryBudget = flag.Int("budget", 128, "the memory budget, in MiB, that the test of spilling takes ten times")
	soakTime     = flag.Duration("soak", 10*time.Minute, "how long the soak benchmark's clients ask")
)

// wideRouter serves a view of ten times the budget, which the shards make up as it is read.
func wideRouter(t *testing.T, budget, padBytes int, limits string) (r *running, rows int) {
	rows = 10 * budget << 20 / padBytes
	c := testenv.NewCluster(t, "pp", fmt.Sprintf("tables: {wide: {scattered: true}}\nlimits: {memory: %dMiB%s}", budget, limits))
	for number, shard := range c.Shards {
		// The prime factor shuffles the numbers.
		shard.Exec(t, fmt.Sprintf(`CREATE VIEW wide AS SELECT id, (id + 1) %% %[2]d AS next,
decode(lpad(to_hex(id * 7919 %% %[2]d), 16, '0') || repeat(md5(id::text), %[3]d), 'hex') || int8send(id) || int8send(id) || int8send(id) AS pad
FROM generate_series(%[1]d::bigint, %[2]d - 1, 2) id`, number, rows, padBytes/16-2))
	}
	r = run(t, c)
	r.db.SetMaxOpenConns(1)
	r.exec(t, "SET kintsugi_pushdown = 'off'")
	return r, rows
}

func TestTenTimesTheMemoryBudget(t *testing.T) {
	const padBytes = 256
	var r *running
	var rows int
	patiently := func(t *testing.T, query string, visit func(*sql.Rows)) {
		result, err := r.db.QueryContext(t.Context(), query)
		sure(t, err)
		defer func() { _ = result.Close() }()
		for result.Next() {
			visit(result)
		}
		sure(t, result.Err())
		r.leavesNothing(t)
		t.Logf("the router's peak so far is %.0f MiB", peakMemory(t, r.cmd.Process.Pid)/(1<<20))
	}
	counts := func(t *testing.T, query string, want [2]int) {
		var got [2]int
		if patiently(t, query, func(result *sql.Rows) { sure(t, result.Scan(&got[0], &got[1])) }); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
	t.Run("join", func(t *testing.T) {
		if !testenv.Long() {
			t.Skip("set KINTSUGI_LONG=1 to run it")
		}
		// The join takes the longest, so it gets half the budget, and fewer and wider rows.
		r, rows = wideRouter(t, *memoryBudget/2, 4*padBytes, "")
		smaller := 0
		for id := range rows {
			if id*7919%rows < (id+1)%rows*7919%rows {
				smaller++
			}
		}
		counts(t, "SELECT COUNT(*), SUM(a.pad < b.pad) FROM wide a JOIN wide b ON b.id = a.next", [2]int{rows, smaller})
	})
	t.Run("grouping", func(t *testing.T) {
		r, rows = wideRouter(t, *memoryBudget/2, padBytes, "")
		counts(t, "SELECT COUNT(*), SUM(n * LENGTH(pad)) FROM (SELECT pad, COUNT(*) AS n FROM wide GROUP BY pad) g", [2]int{rows, rows * padBytes})
	})
	t.Run("sort", func(t *testing.T) {
		r, rows = wideRouter(t, *memoryBudget, padBytes, "")
		var place, id int
		var pad sql.RawBytes
		patiently(t, fmt.Sprintf("SELECT id, pad FROM wide ORDER BY id * 7919 %% %d", rows), func(result *sql.Rows) {
			if sure(t, result.Scan(&id, &pad)); id*7919%rows != place || len(pad) != padBytes {
				t.Fatalf("row %d has the id %d and %d bytes", place, id, len(pad))
			}
			place++
		})
		if place != rows {
			t.Errorf("%d rows of %d", place, rows)
		}
	})
}

func TestSpillingStopsAtItsCap(t *testing.T) {
	r, _ := wideRouter(t, 64, 1024, ", spill: 2MiB")
	r.refuses(t, "SELECT id, pad FROM wide ORDER BY pad", "1041", "limits: spill")
	r.leavesNothing(t)
	r.gives(t, "SELECT COUNT(*) FROM (SELECT 1 UNION SELECT 2) u", "2")

	_ = r.End(syscall.SIGKILL)
	terminate(t, serving(t, r.Cluster))
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(r.Path), "data", "spill-*")); len(left) > 0 {
		t.Errorf("left behind: %s", left)
	}
}

// BenchmarkSoak has 200 connections ask mixed queries, and then waits for the router to be as it was before.
func BenchmarkSoak(b *testing.B) {
	const clients, mebibyte = 200, 1 << 20
	r := run(b, testenv.NewCluster(b, "mpep", shopTables+uncached))
	questions := mixedQuestions(b, r)
	for _, q := range questions {
		r.gives(b, q.sql, q.answer)
	}
	levels := []struct {
		unit, metric string
		scale, slack float64
		idle         float64
	}{
		{unit: "goroutines", metric: "go_goroutines", scale: 1, slack: 8},
		{unit: "shard-connections", metric: "kintsugi_server_connections", scale: 1},
		{unit: "heap-MiB", metric: "go_memstats_heap_inuse_bytes", scale: mebibyte, slack: 32},
		{unit: "resident-MiB", metric: "process_resident_memory_bytes", scale: mebibyte, slack: 128},
	}
	for i, l := range levels {
		levels[i].idle = r.metric(b, l.metric) / l.scale
	}
	for b.Loop() {
		crowd := newCrowd(b, r, questions, clients)
		time.Sleep(*soakTime)
		crowd.stop()
		b.ReportMetric(float64(crowd.right.Load()), "right-answers")
		if refused := crowd.refused.Load(); refused > 0 {
			b.Errorf("%d errors", refused)
		}
	}
	b.ReportMetric(peakMemory(b, r.cmd.Process.Pid)/mebibyte, "peak-MiB")
	r.leavesNothing(b)
	for _, l := range levels {
		var now float64
		until(b, func() string {
			time.Sleep(time.Second)
			if now = r.metric(b, l.metric) / l.scale; now > l.idle+l.slack {
				return fmt.Sprintf("%.0f %s, and %.0f before", now, l.unit, l.idle)
			}
			return ""
		})
		b.ReportMetric(l.idle, l.unit+"-before")
		b.ReportMetric(now, l.unit+"-after")
	}
}
