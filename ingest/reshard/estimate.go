package reshard

import (
	"slices"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

func rowCount(table *schema.Table) int64 {
	if table.Stats == nil {
		return table.Rows
	}
	return table.Stats.Rows
}

// estimate gives the rows that leave their shard or get a further one, and their size.
func (c *Change) estimate() (rows, bytes int64) {
	table := c.Table.Schema
	sent, width := float64(rowCount(table))*c.share(), 0.0
	if table.Stats != nil {
		for _, column := range table.Stats.Columns {
			width += column.Width
		}
	}
	return int64(sent), int64(sent * width)
}

func (c *Change) share() float64 {
	if c.move.Rebuilds {
		return 1
	}
	if share, known := c.flow.BucketShare(); known {
		return share
	}
	before, after := c.sampledShards(c.flow.From), c.sampledShards(c.flow.To)
	if len(before) > 0 && len(before) == len(after) {
		moved := 0
		for i := range before {
			if before[i] != after[i] {
				moved++
			}
		}
		return float64(moved) / float64(len(before))
	}
	// Without a sample, each source is taken to have as many rows, and to spread them evenly over its reach.
	share, sources := 0.0, c.sources()
	for _, source := range sources {
		reach, holders := c.flow.Reach(source), c.holders(source)
		others := slices.DeleteFunc(slices.Clone(reach), func(shard int) bool { return slices.Contains(holders, shard) })
		if c.flow.To.Spread == shardmap.Replicated {
			reach = others
		}
		share += float64(len(others)) / float64(max(len(reach), 1))
	}
	if c.flow.From.Spread == shardmap.Replicated {
		return share
	}
	return share / float64(len(c.flow.From.Shards))
}

// sampledShards gives the shard of each row in the table's sample, under a layout with a key.
func (c *Change) sampledShards(layout *shardmap.Layout) (shards []int) {
	stats := c.Table.Schema.Stats
	if stats == nil || layout.Key < 0 || len(stats.Columns) != len(c.Table.Schema.Columns) {
		return nil
	}
	for _, key := range stats.Columns[layout.Key].Sample {
		shards = append(shards, layout.Holding(key)[0])
	}
	return shards
}
