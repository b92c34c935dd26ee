package functions

import (
	"sync"
	"sync/atomic"
)

// memo remembers what is costly to work out for every row, such as a compiled pattern.
// It is safe for concurrent use, and starts afresh when it is full.
type memo[K comparable, V any] struct {
	values sync.Map
	used   atomic.Int64
}

// A memo holds about a thousand entries, and fewer where they were built from long texts.
const (
	memoCapacity  = 1 << 18
	memoEntryCost = 256
)

// get gives the value for a key whose text has the given size. It remembers no failure.
func (m *memo[K, V]) get(key K, size int, build func() (V, error)) (V, error) {
	if stored, found := m.values.Load(key); found {
		return stored.(V), nil
	}
	v, err := build()
	cost := int64(size + memoEntryCost)
	if err != nil || cost > memoCapacity {
		return v, err
	}
	if m.used.Add(cost) > memoCapacity {
		m.values.Clear()
		m.used.Store(cost)
	}
	m.values.Store(key, v)
	return v, nil
}
