package shardmap_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Shards come and go at random. Each time the buckets end up even, and no shard both gains and loses any.
func TestRebalancingMovesTheFewestBuckets(t *testing.T) {
	var all []string
	for n := range 12 {
		all = append(all, fmt.Sprint("s", n))
	}
	table := &schema.Table{Name: "t", Columns: []schema.Column{{Name: "id", Type: schema.Type{Base: schema.Int}}}}
	resolve := func(p shardmap.Placement) *shardmap.Layout {
		layout, err := p.Resolve(table, all)
		if err != nil {
			t.Fatal(err)
		}
		return layout
	}
	random, before := rand.New(rand.NewPCG(1, 1)), shardmap.Placement{Spread: shardmap.Hash, Key: "id", Shards: all[:4]}
	for range 200 {
		after := shardmap.Placement{Spread: shardmap.Hash, Key: "id"}
		for _, shard := range random.Perm(len(all))[:1+random.IntN(len(all))] {
			after.Shards = append(after.Shards, all[shard])
		}
		after.Buckets = before.Rebalanced(after.Shards)
		flow := shardmap.Flow{From: resolve(before), To: resolve(after)}
		staying := len(after.Shards) - len(flow.Newcomers())
		least := 1 - float64(staying)/float64(max(len(before.Shards), len(after.Shards)))
		if share, _ := flow.BucketShare(); math.Abs(share-least) > float64(len(all))/1024 {
			t.Fatalf("from %s to %s: %.3f of the buckets move, and %.3f would do", before, after, share, least)
		}
		if slices.ContainsFunc(flow.To.Shards, func(shard int) bool { return flow.Gains(shard) && flow.Loses(shard) }) {
			t.Fatalf("from %s to %s: a shard gains and loses", before, after)
		}
		if !after.Rebalanced(after.Shards).Equal(after.Buckets) {
			t.Fatalf("%s is not even", after)
		}
		before = after
	}
}
