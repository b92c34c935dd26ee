package backends

import "sync/atomic"

// Budget is the router's memory, and the disk that it spills to, in bytes. The zero value sets no bounds.
type Budget struct {
	Memory, Spill int64
	held          atomic.Int64
}

// Engine is the share of DuckDB. Of the rest, half is for rows that are held between stages, and half for rows on their way.
func (b *Budget) Engine() int64 { return b.Memory / 4 * 3 }

// Results is the share of the result cache, which comes out of that of the rows on their way.
func (b *Budget) Results() int64 {
	const withoutBudget = 64 << 20
	if b.Memory == 0 {
		return withoutBudget
	}
	return b.Memory / 16
}

// Hold counts bytes that a statement keeps in Go's memory, or gives back. It reports whether all statements' still fit.
func (b *Budget) Hold(bytes int) bool {
	return b.held.Add(int64(bytes)) <= b.Memory/8 || b.Memory == 0
}

// Held is the sum of all that Hold was given.
func (b *Budget) Held() int64 { return b.held.Load() }
