// Package results holds the rows of recent queries within a bound on memory, and lets equal queries that overlap run once.
// The caller decides when two queries are equal.
package results

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"kintsugi/backends"
)

const (
	// mostAnswerBytes bounds one answer. That much of any result is read ahead of its client anyway.
	mostAnswerBytes = 4 << 20
	// entryOverhead and columnOverhead stand for the structures around an entry's rows.
	entryOverhead  = 2 << 10
	columnOverhead = 512
)

// Cache has one entry for each key. The least recently used goes first. Basis describes what an answer was computed from.
type Cache[Key comparable, Basis any] struct {
	capacity     int
	hits, misses atomic.Int64

	mu      sync.Mutex
	entries *simplelru.LRU[Key, *Entry[Basis]]
	bytes   int
}

// Entry is an answer, or the promise of one by a query that is running.
type Entry[Basis any] struct {
	Basis Basis
	// done is closed when the query has ended. From then on, outcome and rows do not change.
	done    chan struct{}
	outcome Outcome
	rows    []arrow.RecordBatch
	// bytes is what the cache counts for the entry. The cache's mutex guards it.
	bytes int
}

// Outcome is how the query of an entry has ended.
type Outcome uint8

// The outcomes.
const (
	// Abandoned says that the query left no answer, though another run might.
	Abandoned Outcome = iota
	// Kept says that the entry has the rows.
	Kept
	// Unfit says that no run on this basis gives an answer that can be kept.
	Unfit
)

// New makes a cache of so many bytes.
func New[Key comparable, Basis any](capacity int) *Cache[Key, Basis] {
	c := &Cache[Key, Basis]{capacity: capacity}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ Key, e *Entry[Basis]) { c.bytes -= e.bytes }) // It fails only on a size below 1.
	return c
}

// Usage says what a cache holds, and how often it has served.
type Usage struct {
	Bytes, Hits, Misses int64
}

// Usage counts an answer as a hit, and a query that had to run as a miss.
func (c *Cache[Key, Basis]) Usage() Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Usage{Bytes: int64(c.bytes), Hits: c.hits.Load(), Misses: c.misses.Load()}
}

// Get returns nil where a key has no entry.
func (c *Cache[Key, Basis]) Get(key Key) *Entry[Basis] {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, _ := c.entries.Get(key)
	return e
}

// Claim finds the key's entry if its basis serves. Otherwise it puts a new one in its place, and the caller must Fill or Close that.
// Bytes is the size of the key and the basis.
func (c *Cache[Key, Basis]) Claim(key Key, basis Basis, bytes int, serves func(Basis) bool) (e *Entry[Basis], claimed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, found := c.entries.Get(key); found && serves(e.Basis) {
		return e, false
	}
	c.misses.Add(1)
	e = &Entry[Basis]{Basis: basis, done: make(chan struct{})}
	c.entries.Remove(key)
	c.entries.Add(key, e)
	c.grow(e, entryOverhead+bytes)
	return e, true
}

// grow counts more bytes for an entry that the cache has, and makes room. The caller holds the mutex.
func (c *Cache[Key, Basis]) grow(e *Entry[Basis], bytes int) {
	e.bytes += bytes
	c.bytes += bytes
	for c.bytes > c.capacity {
		c.entries.RemoveOldest()
	}
}

// Await waits until an entry's query has ended. It gives the rows if they were kept.
func (c *Cache[Key, Basis]) Await(ctx context.Context, e *Entry[Basis]) (backends.Batches, Outcome, error) {
	select {
	case <-e.done:
	case <-ctx.Done():
		return nil, Abandoned, context.Cause(ctx)
	}
	switch e.outcome {
	case Kept:
		c.hits.Add(1)
		return shared(e.rows), Kept, nil
	case Unfit:
		c.misses.Add(1)
	}
	return nil, e.outcome, nil
}

// shared gives a reader references of its own. The cache never releases its ones, so the collector frees the rows.
func shared(rows []arrow.RecordBatch) backends.Batches {
	for _, batch := range rows {
		batch.Retain()
	}
	return backends.BatchesOf(slices.Clone(rows)...)
}

// Fill reads a query's rows into its entry at once, so that no other query waits for this one's client, and gives them back.
// It closes the entry, unless it fails. Keeps is asked after the last row whether the answer may be kept.
func (c *Cache[Key, Basis]) Fill(key Key, e *Entry[Basis], rows backends.Batches, keeps func() bool) (backends.Batches, error) {
	var read []arrow.RecordBatch
	for bytes := 0; bytes <= min(mostAnswerBytes, c.capacity/4); {
		batch, err := rows.Next()
		if err == nil {
			read = append(read, batch)
			bytes += backends.Size(batch) + int(batch.NumCols())*columnOverhead
			continue
		}
		rows.Close()
		if err != io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
			return nil, err
		}
		if keeps() {
			c.keep(key, e, read, bytes)
		}
		c.Close(key, e, Abandoned)
		return shared(read), nil
	}
	c.Close(key, e, Unfit)
	return &resumed{backends.BatchesOf(read...), rows}, nil
}

func (c *Cache[Key, Basis]) keep(key Key, e *Entry[Basis], rows []arrow.RecordBatch, bytes int) {
	for _, batch := range rows {
		for _, column := range batch.Columns() {
			column.NullN() // Arrow stores this count when it is first asked for, which readers must not do side by side.
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e.rows, e.outcome = rows, Kept
	close(e.done)
	if current, _ := c.entries.Peek(key); current == e {
		c.grow(e, bytes)
	}
}

// Close ends a claimed entry without rows, unless it has ended. An abandoned one leaves the cache, for another query to claim the key.
func (c *Cache[Key, Basis]) Close(key Key, e *Entry[Basis], outcome Outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-e.done:
		return
	default:
	}
	e.outcome = outcome
	close(e.done)
	if current, _ := c.entries.Peek(key); current == e && outcome == Abandoned {
		c.entries.Remove(key)
	}
}

// resumed is a stream whose first rows were read ahead.
type resumed struct {
	first, rest backends.Batches
}

func (r *resumed) Next() (arrow.RecordBatch, error) {
	batch, err := r.first.Next()
	if errors.Is(err, io.EOF) {
		return r.rest.Next()
	}
	return batch, err
}

func (r *resumed) Close() {
	r.first.Close()
	r.rest.Close()
}
