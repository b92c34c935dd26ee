package merge

import (
	"context"

	"github.com/cespare/xxhash/v2"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// everyShard is where a row goes whose partners were dealt out.
const everyShard = -1

// route picks the shard for each row of a repartition or a shuffle.
type route struct {
	column    int
	collation schema.Collation
	layout    *shardmap.Layout
	shards    int
	// hot holds the hashes of a shuffled join's hot keys. With deals, these rows are its left side.
	hot   map[uint64]bool
	deals bool
}

func (r *run) route(ctx context.Context, from *algebra.Stage) (_ *route, err error) {
	exchange := from.Exchange
	rt := &route{
		column: exchange.Key, collation: from.Types()[exchange.Key].Collation,
		layout: exchange.Layout, shards: len(r.cluster.Shards), deals: exchange.Probe == from,
	}
	if exchange.Probe != nil {
		rt.hot, err = hotKeys(ctx, r.spools[exchange.Probe], exchange.Probe.Exchange.Key, rt.shards)
	}
	return rt, err
}

// pass returns a function to call on each key in turn. Every pass gives the same shards.
func (rt *route) pass() func(schema.Value) (int, error) {
	if rt.layout != nil {
		return rt.layout.ShardOf
	}
	var key []byte
	dealt := 0
	return func(v schema.Value) (int, error) {
		key = schema.AppendKey(key[:0], v, rt.collation)
		switch hash := xxhash.Sum64(key); {
		case !rt.hot[hash]:
			return int(hash % uint64(rt.shards)), nil
		case rt.deals:
			dealt++
			return dealt % rt.shards, nil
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
		if row++; row%stride == 0 {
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
