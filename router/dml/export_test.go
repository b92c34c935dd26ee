package dml

import "testing"

// ResolveAtMost lowers the limits on the rows whose conflicts are settled together, for one test.
func ResolveAtMost(t *testing.T, rows, together int) {
	before, beforeTogether := resolveRows, mostTogether
	resolveRows, mostTogether = rows, together
	t.Cleanup(func() { resolveRows, mostTogether = before, beforeTogether })
}
