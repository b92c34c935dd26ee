package parse

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// repeatedBytes bounds the texts that Repeated keeps. Their trees and tokens take some tens of times as much.
const repeatedBytes = 256 << 10

// Repeated keeps queries that clients send again to the letter, since reading a long one costs more than its cached answer does.
// Any number of goroutines may use it, and they share the trees, which nothing changes once they are read.
type Repeated struct {
	mu      sync.Mutex
	queries *simplelru.LRU[repeatedKey, *Parsed]
	bytes   int
}

type repeatedKey struct {
	text string
	mode Mode
}

// NewRepeated makes an empty one.
func NewRepeated() *Repeated {
	r := &Repeated{}
	r.queries, _ = simplelru.NewLRU(math.MaxInt, func(key repeatedKey, _ *Parsed) { r.bytes -= len(key.text) }) // Its size is above 0.
	return r
}

// Find returns nil for a text that is not kept.
func (r *Repeated) Find(text string, mode Mode) *Parsed {
	r.mu.Lock()
	defer r.mu.Unlock()
	parsed, _ := r.queries.Get(repeatedKey{text, mode})
	return parsed
}

// Keep adds a query. The least recently used ones make room.
func (r *Repeated) Keep(query *Parsed) {
	key := repeatedKey{query.Text, query.Mode()}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(key.text) > repeatedBytes/8 || r.queries.Contains(key) {
		return
	}
	r.queries.Add(key, query)
	r.bytes += len(key.text)
	for r.bytes > repeatedBytes {
		r.queries.RemoveOldest()
	}
}
