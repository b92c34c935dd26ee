package config

import (
	"slices"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Drains reports whether a shard is to hold no table of Kintsugi's.
func (t *Topology) Drains(shard string) bool {
	number := t.shardNamed(shard)
	return number >= 0 && t.Shards[number].Drain
}

// undrained leaves out the shards that are being drained, unless all are.
func (t *Topology) undrained(shards []string) []string {
	return withoutUnlessAll(shards, slices.DeleteFunc(slices.Clone(shards), func(name string) bool { return !t.Drains(name) }))
}

// DefaultShards lists the shards of a table that Kintsugi creates, if the file does not place it.
func (t *Topology) DefaultShards() []string { return t.undrained(t.WarehouseShards()) }

// OwnShards lists the shards of a table that Kintsugi creates in a database, if the file places it and gives it no list.
func (t *Topology) OwnShards(database string) []string {
	if shards := t.DatabaseNamed(database).Shards; shards != nil {
		return t.undrained(shards)
	}
	return t.DefaultShards()
}

// DefaultPlacement is that of a table that Kintsugi creates, if nobody places it.
func (t *Topology) DefaultPlacement(table *schema.Table) shardmap.Placement {
	shards := t.DefaultShards()
	return shardmap.DefaultPlacement(table, shards[0]).Over(shards)
}

// PlacementFor places a table that Kintsugi creates, and names its shards. It refuses a placement under which those
// could not enforce the table's keys.
func (t *Topology) PlacementFor(table *schema.Table) (shardmap.Placement, error) {
	p, listed := t.Listed(table.QualifiedName())
	if own, takesOver := t.TakesOver(table.QualifiedName()); takesOver {
		p = own
	}
	switch {
	case !listed:
		return t.DefaultPlacement(table), nil
	case len(p.Local) > 0:
		return p, p.Errorf(table.Name, "the ids of a table that Kintsugi creates hold over all shards; remove local")
	case p.Parts != nil:
		return p, p.Errorf(table.Name, "it is listed with parts, which only an application makes; choose another name")
	}
	p.Guess = false // Kintsugi itself places the rows of its own tables.
	p = p.Over(t.OwnShards(table.Database))
	if p.Spread != shardmap.Range {
		p.Shards = t.undrained(p.Shards)
	}
	if at := slices.IndexFunc(p.ShardList(), t.Drains); at >= 0 {
		return p, p.Errorf(table.Name, "it is placed on shard %s, which is being drained; place it elsewhere", p.ShardList()[at])
	}
	return p, p.CheckKeys(table)
}

// Destination is where an own table that lies by some placement should lie. It says nothing of buckets.
// A table that is not listed keeps its rule, and follows the warehouse unless its statement has named its shards.
func (t *Topology) Destination(table *schema.Table, stored shardmap.Placement) (shardmap.Placement, error) {
	if _, listed := t.Listed(table.QualifiedName()); listed {
		return t.PlacementFor(table)
	}
	p := stored
	p.Buckets = shardmap.Buckets{}
	drained := slices.IndexFunc(p.ShardList(), t.Drains)
	switch {
	case p.Spread == shardmap.Pinned && drained >= 0:
		p.Shard = t.DefaultShards()[0]
	case p.Spread == shardmap.Range && drained >= 0:
		return p, p.Errorf(table.Name, "one of its ranges lies on shard %s, which is being drained; "+
			"list the table in the topology, with its new bounds", p.Shards[drained])
	case p.Spread == shardmap.Pinned, p.Spread == shardmap.Range:
	case p.KeepsShards && !t.Drains(t.undrained(p.Shards)[0]):
		p.Shards = t.undrained(p.Shards)
	default:
		p.Shards = t.DefaultShards()
	}
	return p, nil
}
