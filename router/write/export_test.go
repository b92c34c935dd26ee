package write

import "testing"

// ResolveAtMost lowers the limits on the rows whose conflicts are settled together, for one test.
func ResolveAtMost(t *testing.T, rows, entangled int) {
	before, beforeEntangled := resolveRows, entangledRows
	resolveRows, entangledRows = rows, entangled
	t.Cleanup(func() { resolveRows, entangledRows = before, beforeEntangled })
}
