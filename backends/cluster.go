package backends

import (
	"slices"
	"sync"
	"sync/atomic"

	"kintsugi/config"
	"kintsugi/rewrite"
)

// Gate is a lock that counts its writers.
type Gate struct {
	sync.RWMutex
	writes uint64
}

// Lock takes the gate alone.
func (g *Gate) Lock() {
	g.RWMutex.Lock()
	g.writes++
}

// Writes says how often the gate was taken alone. The caller holds it.
func (g *Gate) Writes() uint64 { return g.writes }

// Cluster is every shard, in the topology's order, and the router's engine.
type Cluster struct {
	Combiner Combiner
	// OpenShard prepares a further shard of a topology, for Add.
	OpenShard func(config.Shard, *config.Topology) (Shard, error)
	// Gate keeps a reader from seeing half of a write. A statement holds it shared while it opens
	// its snapshots; a write to several shards holds it alone while it commits. Both take their
	// connections first, in ascending order of shard, so that neither waits for a pool inside it.
	Gate   Gate
	Budget Budget
	// Background counts the work that a statement left to end by itself. Closing waits for it.
	Background sync.WaitGroup

	list atomic.Pointer[shardList]
}

// shardList is never changed once it is in use.
type shardList struct {
	shards []Shard
	// files is nil unless several shards are embedded.
	files []string
}

// Shards only ever grows, so a shard keeps its number for as long as the router runs.
func (c *Cluster) Shards() []Shard {
	if list := c.list.Load(); list != nil {
		return list.shards
	}
	return nil
}

// Add gives further shards the next numbers. Only one goroutine may call it.
func (c *Cluster) Add(shards ...Shard) {
	list, embedded := &shardList{shards: slices.Concat(c.Shards(), shards)}, 0
	for _, shard := range list.shards {
		list.files = append(list.files, shard.File)
		if shard.File != "" {
			embedded++
		}
	}
	if embedded < 2 {
		list.files = nil
	}
	c.list.Store(list)
}

// Files gives the File of each shard. It is nil unless there are several embedded shards, which can be read together.
func (c *Cluster) Files() []string { return c.list.Load().files }

// Dialects gives the dialect of each shard, as far as it is known now.
func (c *Cluster) Dialects() []*rewrite.Dialect {
	shards := c.Shards()
	dialects := make([]*rewrite.Dialect, len(shards))
	for i, shard := range shards {
		dialects[i] = shard.Dialect()
	}
	return dialects
}
