package config

import (
	"fmt"
	"slices"
	"strings"
)

// Reloaded is the topology by which a running router goes once it has read its file again. Every shard keeps its number:
// new ones come last, and one that is no longer listed stays as Removed. It refuses a change that takes a restart.
func (t *Topology) Reloaded(file *Topology) (*Topology, error) {
	switch {
	case file.Database != t.Database || file.DataDir != t.DataDir:
		return nil, fmt.Errorf("database or data_dir has changed; put it back, or restart the router")
	case file.Shards[0].Name != t.Shards[0].Name:
		return nil, fmt.Errorf("the catalog lies on shard %s, and the topology now has it on %s; list %[1]s first again. "+
			"To move the catalog, name %[2]s first under warehouse, and restart all routers", t.Shards[0].Name, file.Shards[0].Name)
	}
	next := *file
	next.fileOrder, next.Shards = file.ShardsInFile(), slices.Clone(t.Shards)
	for i := range next.Shards {
		next.Shards[i].Removed, next.Shards[i].Replicas = true, nil
	}
	previous := 0
	for _, shard := range file.Shards {
		number := next.shardNamed(shard.Name)
		switch {
		case number < 0:
			number, next.Shards = len(next.Shards), append(next.Shards, shard)
		case t.Shards[number].Removed:
			return nil, fmt.Errorf("shard %s was removed while this router ran; restart the router to add it again", shard.Name)
		case t.Shards[number].Name != shard.Name || t.addressOf(t.Shards[number]) != t.addressOf(shard):
			return nil, fmt.Errorf("shard %s has another URL or spelling than it had; put that back, or restart the router", shard.Name)
		case number < previous:
			return nil, fmt.Errorf("the shards were %s; keep them in that order, and list new ones last", strings.Join(t.ShardsInFile(), ", "))
		}
		next.Shards[number], previous = shard, number
	}
	return &next, nil
}
