package large_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv/fake"
	"kintsugi/testenv/large"
)

func mustPlan(t testing.TB, c *fake.Catalog, sql string) {
	t.Helper()
	if _, err := c.Plan(t.Context(), nil, sql); err != nil {
		t.Fatal(err)
	}
}

// planningWork is the bytes that planning allocates, which follow its time and need no clock.
func planningWork(t *testing.T, c *fake.Catalog, sql string) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	mustPlan(t, c, sql)
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestPlanningGrowsGently(t *testing.T) {
	// Twice the size may take eight times as much: each of n nested queries is printed with those inside it.
	const mostGrowth, mostBytes = 8, 1 << 30
	c := fake.NewCatalog(t)
	for _, shape := range large.Shapes {
		t.Run(shape.Name, func(t *testing.T) {
			// Starting small lets a runaway fail before it takes the machine's memory.
			last := planningWork(t, c, shape.Query(shape.Size/32))
			for part := 16; part >= 1; part /= 2 {
				work := planningWork(t, c, shape.Query(shape.Size/part))
				if work > mostBytes || work > mostGrowth*last && work > mostBytes/16 {
					t.Fatalf("size %d takes %.0f MB, and half of it %.0f MB", shape.Size/part, work/1e6, last/1e6)
				}
				last = work
			}
			t.Logf("%.0f MB", last/1e6)
		})
	}
}

func TestQueriesPastALimitAreRefused(t *testing.T) {
	c := fake.NewCatalog(t)
	for sql, number := range large.PastLimits {
		_, err := c.Plan(t.Context(), nil, sql)
		if refusal, ok := errors.AsType[*schema.Error](err); !ok || refusal.Code.Number != number {
			t.Errorf("%.100s...: got %v, want error %d", sql, err, number)
		}
	}
}

func BenchmarkLargeQueries(b *testing.B) {
	c := fake.NewCatalog(b)
	for _, shape := range large.Shapes {
		for _, size := range []int{shape.Size / 2, shape.Size} {
			b.Run(fmt.Sprintf("%s/%d", shape.Name, size), func(b *testing.B) {
				sql := shape.Query(size)
				for b.Loop() {
					mustPlan(b, c, sql)
				}
			})
		}
	}
}
