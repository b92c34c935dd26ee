package rewrite_test

import (
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"kintsugi/router/plan"
	"kintsugi/testenv/fake"
)

// TestSnapshots holds each query of testdata/*.txt to the SQL of its stages, in every dialect.
func TestSnapshots(t *testing.T) {
	catalog := fake.NewCatalog(t)
	fake.RunCases(t, func(t *testing.T, c *datadriven.TestData) string {
		return explain(t, catalog, fake.SessionOf(c), c.Input)
	})
}

func explain(t testing.TB, catalog *fake.Catalog, s fake.Session, sql string) string {
	stages := must(catalog.Plan(t.Context(), s, sql))(t)
	return strings.Join(plan.Describe(stages, catalog.ShardNames()).Lines(), "\n")
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
