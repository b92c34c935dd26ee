package merge

import (
	"context"

	"github.com/cespare/xxhash/v2"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// everyShard is where the right side's rows with a hot key go, since their partners are spread over all shards.
const everyShard = -1

// route picks the shard for each row of a repartition or a shuffle.
type route struct {
	column    int
	collation schema.Collation
	layout    *shardmap.Layout
	// shards lists those that receive a shuffle.
	shards []int
	// hot holds the hashes of a shuffled join's hot keys. spreadsHotKeys is set for the join's left side,
	// whose rows with such a key go to each shard in turn.
	hot            map[uint64]bool
	spreadsHotKeys bool
}

func (r *run) newRoute(ctx context.Context, from, to *algebra.Stage) (_ *route, err error) {
	exchange := from.Exchange
	rt := &route{
		column: exchange.Key, collation: from.Types()[exchange.Key].Collation,
		layout: exchange.Layout, shards: to.Shards, spreadsHotKeys: exchange.Probe == from,
	}
	if exchange.Probe != nil {
		rt.hot, err = hotKeys(ctx, r.spools[exchange.Probe], exchange.Probe.Exchange.Key, len(rt.shards))
	}
	return rt, err
}

// newPass returns a function that gives the shard of each key in turn. Every pass over the same rows gives the same shards.
func (rt *route) newPass() func(schema.Value) (int, error) {
	if rt.layout != nil {
		return rt.layout.ShardOf
	}
	var key []byte
	spreadRows := 0
	return func(v schema.Value) (int, error) {
		key = schema.AppendKey(key[:0], v, rt.collation)
		switch hash := xxhash.Sum64(key); {
		case !rt.hot[hash]:
			return rt.shards[hash%uint64(len(rt.shards))], nil
		case rt.spreadsHotKeys:
			spreadRows++
			return rt.shards[spreadRows%len(rt.shards)], nil
		}
		return everyShard, nil
	}
}

// hotKeys finds the keys that would each give one shard a good part more than its share.
// It counts evenly spaced rows, and so finds the same keys every time.
func hotKeys(ctx context.Context, rows *spool, column, shards int) (map[uint64]bool, error) {
	const sampled, fewest, partOfShare = 20_000, 16, 8
	counts, stride := map[uint64]int64{}, rows.rows/sampled+1
	var key []byte
	var row int64
	err := rows.eachValue(ctx, column, func(v schema.Value) error {
		row++
		if row%stride == 0 {
			key = schema.AppendKey(key[:0], v, rows.types[column].Collation)
			counts[xxhash.Sum64(key)]++
		}
		return nil
	})
	hot := map[uint64]bool{}
	for hash, count := range counts {
		if count >= fewest && count*stride*partOfShare*int64(shards) > rows.rows {
			hot[hash] = true
		}
	}
	return hot, err
}
