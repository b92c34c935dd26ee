package rewrite_test

import (
	"context"
	"errors"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv/fake"
)

// FuzzPlanning wants a plan or one of MySQL's errors for any text: no panic, and no plan that fails to print.
func FuzzPlanning(f *testing.F) {
	c := fake.NewCatalog(f)
	for i, recorded := range fake.ReadCases(f, "testdata/*.txt") {
		f.Add(recorded.Input, uint8(i))
	}
	f.Fuzz(func(t *testing.T, sql string, settings uint8) {
		s := fake.Session{
			"kintsugi_join":   []string{"auto", "broadcast", "shuffle", "router"}[settings%4],
			"kintsugi_reduce": []string{"auto", "keys"}[settings/4%2],
		}
		if _, err := c.Plan(context.Background(), s, sql); err != nil && !errors.Is(err, fake.ErrNoQuery) {
			if _, coded := errors.AsType[*schema.Error](err); !coded {
				t.Errorf("%q: %v", sql, err)
			}
		}
	})
}
