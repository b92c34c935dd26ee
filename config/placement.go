package config

import (
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// OwnShards lists the shards of a table that Kintsugi creates in a database, if the file places it and gives it no list.
func (t *Topology) OwnShards(database string) []string {
	if shards := t.DatabaseNamed(database).Shards; shards != nil {
		return shards
	}
	return t.WarehouseShards()
}

// DefaultPlacement is that of a table that Kintsugi creates, if nobody places it.
func (t *Topology) DefaultPlacement(table *schema.Table) shardmap.Placement {
	warehouse := t.WarehouseShards()
	return shardmap.DefaultPlacement(table, warehouse[0]).Over(warehouse)
}

// PlacementFor places a table that Kintsugi creates, and names its shards. It refuses a placement under which those
// could not enforce the table's keys.
func (t *Topology) PlacementFor(table *schema.Table) (shardmap.Placement, error) {
	p, listed := t.Listed(table.QualifiedName())
	switch {
	case !listed:
		return t.DefaultPlacement(table), nil
	case len(p.Local) > 0:
		return p, p.Errorf(table.Name, "the ids of a table that Kintsugi creates hold over all shards; remove local")
	case p.Parts != nil:
		return p, p.Errorf(table.Name, "it is listed with parts, which only an application makes; choose another name")
	}
	p.Guess = false // Kintsugi itself places the rows of its own tables.
	return p.Over(t.OwnShards(table.Database)), p.CheckKeys(table)
}
