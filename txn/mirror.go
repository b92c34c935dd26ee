package txn

import (
	"context"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// CreateMirror makes the table for a base table's mirror, on the authority. It does nothing if that exists.
func (d *DDL) CreateMirror(ctx context.Context, table *schema.Table, base schema.Name) error {
	store := d.write.store
	if err := d.lock(ctx, table.QualifiedName()); err != nil {
		return err
	}
	if store.Catalog().Lookup(table.QualifiedName()) != nil {
		return nil
	}
	e := catalog.NewTable(table, shardmap.Placement{Spread: shardmap.Pinned, Shard: store.shardNames()[0]})
	e.Mirrors = base
	t, err := d.register(e)
	if err != nil {
		return err
	}
	t.direct = t.Schema
	return d.createOnShards(ctx, t)
}

// Gate is held alone by each commit to several shards.
func (s *Store) Gate() *backends.Gate { return &s.cluster.Gate }
