// Package shardmap reads the topology file, and knows which shard holds which rows.
package shardmap

import "kintsugi/schema"

// Spread is the way in which a table's rows lie over the shards.
type Spread uint8

// The placements of the topology file.
const (
	Hash Spread = iota
	Range
	Modulo
	Together
	Scattered
	Replicated
	Pinned
)

// Layout is a placement resolved against a table's columns. Shards are numbered from 0, in the topology's order.
type Layout struct {
	Spread Spread
	// Shards lists, in ascending order, the shards that hold the table.
	Shards []int
	// Key is the ordinal of the shard key, or -1 where equal values need not share a shard.
	Key int
	// Rule is the same for two tables exactly when their equal keys share a shard. It is "" without a Key.
	Rule string
}

// Bound is one end of a range of keys. A NULL value leaves that end open.
type Bound struct {
	Value     schema.Value
	Inclusive bool
}

// Holding lists, in ascending order, the shards that may hold a row whose key equals the value.
// The value is of the key's family (see schema.Type.KeyFamily); NULL asks for rows with a NULL key.
func (l *Layout) Holding(_ schema.Value) []int { return l.Shards }

// Between lists, in ascending order, the shards that may hold a row whose key lies in the range.
func (l *Layout) Between(_, _ Bound) []int { return l.Shards }
