package txn

import (
	"slices"
	"sync"

	"kintsugi/schema"
)

// commitLog has the versions of an embedded shard's tables, which only this process can change.
// It also tells a transaction there whether its snapshot lacks a commit to a table.
type commitLog struct {
	mu    sync.Mutex
	count uint64
	last  map[schema.Name]uint64
	// committing counts, by table, the commits that may or may not show yet.
	committing map[schema.Name]int
}

// begin comes before a commit to some tables, and ended after it, whatever its outcome.
func (c *commitLog) begin(tables []schema.Name) (ended func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	count(&c.committing, tables, 1)
	return func() { c.end(tables) }
}

func (c *commitLog) end(tables []schema.Name) {
	c.mu.Lock()
	defer c.mu.Unlock()
	count(&c.committing, tables, -1)
	if c.last == nil {
		c.last = map[schema.Name]uint64{}
	}
	c.count++
	for _, table := range tables {
		c.last[table] = c.count
	}
}

// version numbers the last commit to any of some tables. It is not known while one is under way.
func (c *commitLog) version(tables []*schema.Table) (version uint64, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, table := range tables {
		if c.committing[table.QualifiedName()] > 0 {
			return 0, false
		}
		version = max(version, c.last[table.QualifiedName()])
	}
	return version, true
}

func (c *commitLog) latest() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.count
}

func (c *commitLog) since(count uint64, tables []schema.Name) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(tables, func(table schema.Name) bool { return c.last[table] > count })
}
