package txn

import (
	"context"

	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
)

// Sort has the embedded shards keep a table's rows, and those of its mirror, in the order that lets filters skip the most.
func (d *DDL) Sort(ctx context.Context, name schema.Name) error {
	names := []schema.Name{name}
	for other, t := range d.write.store.Catalog().All() {
		if t.Entry != nil && t.Entry.Mirrors == name {
			names = append(names, other)
		}
	}
	for _, name := range names {
		if t := d.write.store.Catalog().Lookup(name); t == nil || t.Kind() == catalog.Adopted {
			continue
		}
		t, err := d.lockTable(ctx, name)
		if err != nil {
			return err
		}
		if err := d.sortOnShards(ctx, t, t.Schema); err != nil {
			return err
		}
	}
	return nil
}

// sortOnShards sorts a locked table as suits a definition with the same columns. No row changes, so each shard commits by itself.
// They take turns, as they share the engine's memory.
func (d *DDL) sortOnShards(ctx context.Context, t *catalog.Table, definition *schema.Table) error {
	for _, shard := range t.Layout.Shards {
		dialect := d.write.store.shards()[shard].Dialect()
		column := dialect.SortColumn(definition)
		if column < 0 || t.Schema.AtRouter != "" {
			continue
		}
		statements, err := dialect.Sort(t.Schema, stored(dialect, d.underHiddenName(t.Schema)), column)
		if err != nil {
			return err
		}
		err = d.write.store.shards()[shard].WithConn(ctx, func(conn *meta.Conn) error {
			unsorted, err := conn.Query(ctx, dialect.SelectUnsorted(t.Schema, column), meta.NumberType)
			if len(unsorted) == 0 {
				return err
			}
			return conn.Transact(ctx, func() error { return conn.Exec(ctx, statements...) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}
