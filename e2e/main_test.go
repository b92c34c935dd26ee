// Package e2e holds the router's answers against those of a real MySQL server with the same rows.
package e2e

import (
	"os"
	"slices"
	"testing"

	"kintsugi/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, endLasting) }

// lasting is a test whose databases and folders outlive it, for the tests that follow to share.
type lasting struct{ testing.TB }

var lastingCleanups []func()

func (lasting) Cleanup(cleanup func()) { lastingCleanups = append(lastingCleanups, cleanup) }

func (l lasting) TempDir() string {
	dir := must(os.MkdirTemp("", "kintsugi-e2e"))(l)
	l.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func endLasting() {
	for _, cleanup := range slices.Backward(lastingCleanups) {
		cleanup()
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
