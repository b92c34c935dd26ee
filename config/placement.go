package config

import (
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// PlacementFor is a table's listed placement, or else the default one. It refuses a placement under
// which the shards could not enforce the keys of a table that Kintsugi creates. An adopted table
// has no default: only its owner knows whether its shards hold copies or parts.
func (t *Topology) PlacementFor(table *schema.Table) (shardmap.Placement, error) {
	p, listed := t.Listed(table.QualifiedName())
	switch {
	case listed && !table.Adopted && len(p.Local) > 0:
		return p, p.Errorf(table.Name, "the ids of a table that Kintsugi creates hold over all shards; remove local")
	case listed:
		p.Guess = p.Guess && table.Adopted // Kintsugi itself places the rows of its own tables.
		return p, p.CheckKeys(table)
	case !table.Adopted:
		return shardmap.DefaultPlacement(table, t.Shards[0].Name), nil
	case len(t.Shards) == 1:
		return shardmap.Placement{Spread: shardmap.Pinned, Shard: t.Shards[0].Name}, nil
	case table.View:
		return p, p.Errorf(table.Name, "it is a view that each shard computes from its own rows, and the topology does not list it; %s",
			shardmap.ViewRemedy)
	}
	return p, p.Errorf(table.Name, "it exists on the shards, but the topology does not say how its rows lie; "+
		"list it under tables, with {replicated: true} if each shard has a copy, or {scattered: true} if each has a part")
}
