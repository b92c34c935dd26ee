package results

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/schema"
)

// rowsOf gives so many batches, each of one row of 10 KB.
func rowsOf(batches int) backends.Batches {
	var all []arrow.RecordBatch
	for range batches {
		builder := backends.NewBuilder([]schema.Type{{Base: schema.LongText, Collation: schema.DefaultCollation}})
		builder.AppendRow([]schema.Value{schema.TextValue(strings.Repeat("x", 10<<10))})
		all = append(all, builder.Flush())
	}
	return backends.BatchesOf(all...)
}

func wantRows(t *testing.T, rows backends.Batches, want int64) {
	t.Helper()
	defer rows.Close()
	var got int64
	err := backends.Each(rows, func(batch arrow.RecordBatch) error {
		got += batch.NumRows()
		return nil
	})
	if err != nil || got != want {
		t.Fatalf("%d rows, %v; want %d", got, err, want)
	}
}

func always(int) bool { return true }

func fill(t *testing.T, c *Cache[int, int], key, batches int, keeps bool) *Entry[int] {
	t.Helper()
	e, _ := c.Claim(key, 0, 0, always)
	rows, err := c.Fill(key, e, rowsOf(batches), func() bool { return keeps })
	if err != nil {
		t.Fatal(err)
	}
	wantRows(t, rows, int64(batches))
	return e
}

func TestTheLeastRecentlyUsedGoesFirst(t *testing.T) {
	const capacity, keys = 1 << 20, 200
	c := New[int, int](capacity)
	for key := range keys {
		fill(t, c, key, 2, true)
		rows, _, _ := c.Await(t.Context(), c.Get(0))
		wantRows(t, rows, 2)
		if bytes := c.Usage().Bytes; bytes > capacity {
			t.Fatalf("the cache holds %d bytes", bytes)
		}
	}
	if c.Get(1) != nil || c.Get(keys-1) == nil {
		t.Error("an old answer has stayed, or a new one is gone")
	}
}

func TestAnAnswerThatIsNotKeptArrivesWhole(t *testing.T) {
	c := New[int, int](1 << 20)
	if _, outcome, _ := c.Await(t.Context(), fill(t, c, 1, 100, true)); outcome != Unfit {
		t.Errorf("a large answer has the outcome %d", outcome)
	}
	if _, outcome, _ := c.Await(t.Context(), fill(t, c, 2, 1, false)); outcome != Abandoned || c.Get(2) != nil {
		t.Errorf("a refused answer has the outcome %d", outcome)
	}
	if bytes := c.Usage().Bytes; bytes != entryOverhead {
		t.Errorf("the cache counts %d bytes", bytes)
	}
}
