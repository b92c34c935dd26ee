package ddl

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// place gives a new table the placement that the topology lists, or else the statement's, or else the default one.
func (j *job) place(table *schema.Table) (shardmap.Placement, error) {
	if j.Statement.ChangesTemporary {
		return shardmap.Placement{}, nil // It lies on no shard, whatever the topology says of its name.
	}
	topology, comments := j.Store.Topology(), j.Statement.Parsed.Placements()
	if len(comments) == 0 {
		return topology.PlacementFor(table)
	}
	if len(comments) > 1 {
		return shardmap.Placement{}, schema.ErrArguments.Errorf("table %s has two placements; keep one", table.Name)
	}
	asked, err := config.ParsePlacement(table.Name, comments[0])
	if err != nil {
		return asked, schema.ErrArguments.Errorf("%v", err)
	}
	if _, listed := topology.Listed(table.QualifiedName()); listed {
		placement, err := topology.PlacementFor(table)
		if !asked.Allows(placement) {
			j.warnOfPlacement(table, placement, "as the topology says")
		}
		return placement, err
	}
	warehouse := topology.DefaultShards()
	placement := fitted(asked, warehouse)
	if !asked.Allows(placement) {
		j.warnOfPlacement(table, placement, "to fit the warehouse, which is "+strings.Join(warehouse, ", "))
	}
	return placement, placement.CheckKeys(table)
}

func (j *job) warnOfPlacement(table *schema.Table, placement shardmap.Placement, reason string) {
	j.outcome.Warnings = append(j.outcome.Warnings, schema.ErrArguments.Errorf("table %s is placed by %s, %s", table.Name, placement, reason))
}

// fitted puts a placement on the warehouse. It may come from the dump of a router with other shards, or with a different number.
func fitted(p shardmap.Placement, warehouse []string) shardmap.Placement {
	shards := warehouse
	numbers := algebra.Map(p.ShardList(), func(name string) int { return shardmap.NumberOf(name, warehouse) })
	if len(numbers) > 0 && !slices.Contains(numbers, -1) {
		shards = algebra.Pick(warehouse, numbers)
		p.KeepsShards = p.Spread != shardmap.Pinned
	}
	if p.Spread == shardmap.Pinned {
		p.Shard = shards[0]
		return p
	}
	p.Shards = shards
	if p.Spread != shardmap.Range {
		return p
	}
	// Each shard takes about as many of the ranges as any other.
	ranges := len(p.Bounds) + 1
	p.Shards = shards[:min(ranges, len(shards))]
	var kept []int
	for i := 1; i < len(p.Shards); i++ {
		kept = append(kept, i*ranges/len(p.Shards)-1)
	}
	p.Bounds, p.BoundsAt = algebra.Pick(p.Bounds, kept), algebra.Pick(p.BoundsAt, kept)
	return p
}
