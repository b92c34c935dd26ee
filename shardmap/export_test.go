package shardmap

import "kintsugi/schema"

// ShardOf shows the hash to the test that freezes it.
func (b Buckets) ShardOf(key schema.Value, collation schema.Collation) int {
	return b.positionOf(key, collation, 0)
}
