package shardmap

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"kintsugi/schema"
)

// Version 1 takes XXH64, with seed 0, of schema.AppendKey, modulo the number of buckets.
const (
	bucketsVersion = 1
	bucketCount    = 1024
)

// Buckets says which shard holds each bucket of hashed keys. The catalog stores it as JSON.
// The zero value is version 1, with the buckets dealt out evenly, as by NewBuckets.
type Buckets struct {
	Version int `json:"version"`
	// Shards has, for each bucket, the position of its shard in the placement's list.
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

func (b Buckets) isZero() bool { return b.Version == 0 && b.Shards == nil }

// Equal reports whether two maps are the same.
func (b Buckets) Equal(other Buckets) bool {
	return b.Version == other.Version && slices.Equal(b.Shards, other.Shards)
}

func (b Buckets) check(shardCount int) error {
	if b.isZero() {
		return nil
	}
	if b.Version != bucketsVersion {
		return fmt.Errorf("the stored bucket map has version %d, and this Kintsugi reads version %d; upgrade Kintsugi",
			b.Version, bucketsVersion)
	}
	if len(b.Shards) == 0 {
		return fmt.Errorf("the stored bucket map is empty; restore the meta tables from a backup")
	}
	for _, shard := range b.Shards {
		if shard < 0 || shard >= shardCount {
			return fmt.Errorf("the stored bucket map names shard number %d of %d; restore the meta tables from a backup",
				shard+1, shardCount)
		}
	}
	return nil
}

// positionOf is the position of a key's shard in a list of so many.
func (b Buckets) positionOf(key schema.Value, collation schema.Collation, shardCount int) int {
	var buffer [64]byte
	hash := xxhash.Sum64(schema.AppendKey(buffer[:0], key, collation))
	if b.isZero() {
		return int(hash%bucketCount) % shardCount
	}
	return b.Shards[hash%uint64(len(b.Shards))]
}

func (b Buckets) digest() uint64 { return xxhash.Sum64String(fmt.Sprint(b.Version, b.Shards)) }
