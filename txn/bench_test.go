package txn_test

import (
	"context"
	"runtime"
	"strings"
	"testing"

	"kintsugi/testenv"
	"kintsugi/txn"
)

// BenchmarkLargeWrite reports the most heap that one write of 400 MB takes, into an empty table and then into a full one.
func BenchmarkLargeWrite(b *testing.B) {
	const batches, batchRows = 400, 1000
	for b.Loop() {
		r := open(b, testenv.NewCluster(b, "pmp", "").Path)
		table, filler := r.create(define(b, "CREATE TABLE wide (id INT PRIMARY KEY, note TEXT)")), strings.Repeat("0123456789", 100)
		for i, name := range []string{"shadow", "redo"} {
			var memory runtime.MemStats
			check(b, r.write(func(ctx context.Context, w *txn.Write) error {
				for batch := i * batches; batch < (i+1)*batches; batch++ {
					check(b, w.Insert(ctx, table, rows(table, batch*batchRows+1, (batch+1)*batchRows, filler)))
				}
				return nil
			}))
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapSys>>20), "MB-heap-"+name)
		}
		r.stop()
	}
}
