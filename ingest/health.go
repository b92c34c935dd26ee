package ingest

import (
	"cmp"

	"kintsugi/shardmap"
)

// Down is why a shard could not be used when it was last looked at, or nil.
func (s *Store) Down(shard int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.shards[shard].down, s.shards[shard].misfit)
}

// Placement says how a table that the catalog has lies over the shards.
func (c *Catalog) Placement(name string) shardmap.Placement { return c.tables[name].placement }
