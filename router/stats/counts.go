package stats

import (
	"context"
	"slices"
	"sync"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Counts gives a table's rows on each of the cluster's shards: -1 for one that is not asked, or does not answer.
func (k *Keeper) Counts(ctx context.Context, table *schema.Table, asked []int) []int64 {
	counts := slices.Repeat([]int64{-1}, len(k.cluster.Shards()))
	var asking sync.WaitGroup
	for _, shard := range asked {
		if k.store.Down(shard) == nil {
			asking.Go(func() {
				if _, rows, err := k.count(ctx, table, &shardmap.Layout{Shards: []int{shard}}, cheapCount); err == nil {
					counts[shard] = rows
				}
			})
		}
	}
	asking.Wait()
	return counts
}
