package shardmap

import (
	"fmt"

	"github.com/cespare/xxhash/v2"

	"kintsugi/schema"
)

// Version 1 takes XXH64, with seed 0, of schema.AppendKey, modulo the number of buckets.
const (
	bucketsVersion = 1
	bucketCount    = 1024
)

// Buckets says which shard holds each bucket of hashed keys. The catalog stores it as JSON.
type Buckets struct {
	Version int `json:"version"`
	// Shards has the number of each bucket's shard.
	Shards []int `json:"shards"`
}

// NewBuckets deals the buckets out evenly.
func NewBuckets(shardCount int) Buckets {
	b := Buckets{Version: bucketsVersion, Shards: make([]int, bucketCount)}
	for bucket := range b.Shards {
		b.Shards[bucket] = bucket % shardCount
	}
	return b
}

func (b Buckets) check(shardCount int) error {
	if b.Version != bucketsVersion {
		return fmt.Errorf("the stored bucket map has version %d, and this Kintsugi reads version %d; upgrade Kintsugi",
			b.Version, bucketsVersion)
	}
	if len(b.Shards) == 0 {
		return fmt.Errorf("the stored bucket map is empty; restore the first shard's meta tables")
	}
	for _, shard := range b.Shards {
		if shard < 0 || shard >= shardCount {
			return fmt.Errorf("rows are stored on shard number %d, and the topology lists %d shards; put the missing ones back",
				shard+1, shardCount)
		}
	}
	return nil
}

func (b Buckets) shardOf(key schema.Value, collation schema.Collation) int {
	var buffer [64]byte
	return b.Shards[xxhash.Sum64(schema.AppendKey(buffer[:0], key, collation))%uint64(len(b.Shards))]
}

func (b Buckets) digest() uint64 { return xxhash.Sum64String(fmt.Sprint(b.Version, b.Shards)) }
