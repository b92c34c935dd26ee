package txn

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// Alteration is a new definition for a table.
type Alteration struct {
	// Table has the present name. NewName, where set, is the one that it gets, and by which Refill inserts.
	Table   *schema.Table
	NewName schema.Name
	// FirstID, unless it is 0, is the least value that AUTO_INCREMENT gives next.
	FirstID uint64
	// Refill is given the old rows if the table must be rebuilt, and passes them to Write.Insert in their new shape.
	Refill func(arrow.RecordBatch) error
	// Reshaped says that the table must be rebuilt even if its columns look the same.
	Reshaped bool
}

// Alter changes a table. Indexes and descriptions change in place; for anything else the rows are copied to a shadow table.
func (d *DDL) Alter(ctx context.Context, a Alteration) error {
	old, err := d.lockTable(ctx, a.Table.QualifiedName())
	if err != nil {
		return err
	}
	if a.NewName != "" {
		return d.alterAndRename(ctx, a)
	}
	added, dropped := indexesMissing(a.Table, old.Schema), indexesMissing(old.Schema, a.Table)
	// An index is made before the decision and dropped after it, so the two cannot share a name.
	keepsRows := !a.Reshaped && catalog.SameColumns(old.Schema, a.Table) && catalog.RulesImply(old.Schema, a.Table)
	inPlace := keepsRows && !slices.ContainsFunc(added, func(index schema.Index) bool {
		return slices.ContainsFunc(dropped, func(other schema.Index) bool { return strings.EqualFold(index.Name, other.Name) })
	})
	if old.Kind() == catalog.Adopted && inPlace && reflect.DeepEqual(old.Schema.Columns, a.Table.Columns) && len(added)+len(dropped) > 0 {
		return d.onAdopted(ctx, old, func(dialect *rewrite.Dialect) ([]string, error) {
			statements, err := createIndexes(dialect, a.Table, added)
			return append(statements, dropIndexes(dialect, old.Schema, dropped)...), err
		})
	}
	if _, err := d.lockOwnTable(ctx, a.Table.QualifiedName()); err != nil {
		return err
	}
	placement, err := d.placementAfter(old, a.Table)
	if err != nil {
		return err
	}
	table := *a.Table
	table.Physical = old.Schema.Physical
	e := new(*old.Entry)
	e.Table, e.Placement, e.FirstID = &table, placement, a.FirstID
	if !inPlace || !placement.PlacesLike(old.Placement) {
		t, err := d.rebuild(ctx, old, e, a.Refill)
		if err == nil {
			d.renameAfterDecision(t.Layout.Shards, t.direct, t.Schema)
		}
		return err
	}
	// An embedded shard builds no plain index. The order of its rows does that job.
	if slices.ContainsFunc(added, func(index schema.Index) bool { return !index.Unique }) {
		if err := d.sortOnShards(ctx, old, e.Table); err != nil {
			return err
		}
	}
	e.FirstID = max(e.FirstID, old.Entry.FirstID)
	if _, err := d.register(e); err != nil {
		return err
	}
	if len(dropped) > 0 {
		if _, err := d.checkUnreferenced(ctx, old, schema.ErrDropReferenced, "drop a key of"); err != nil {
			return err
		}
	}
	d.afterDecision(old.Layout.Shards, old.Schema, func(dialect *rewrite.Dialect, table *schema.Table) []string {
		return dropIndexes(dialect, table, dropped)
	})
	return d.runWithUndo(ctx, old.Layout.Shards, e.Table, func(dialect *rewrite.Dialect) (do, undo []string, err error) {
		do, err = createIndexes(dialect, e.Table, added)
		return do, dropIndexes(dialect, e.Table, added), err
	})
}

// alterAndRename copies the rows in any case.
func (d *DDL) alterAndRename(ctx context.Context, a Alteration) error {
	name := a.Table.QualifiedName()
	old, err := d.lockOwnTable(ctx, name)
	if err != nil {
		return err
	}
	if err := d.checkNoViews(name, "rename"); err != nil {
		return err
	}
	if err := d.Vacant(ctx, a.NewName); err != nil {
		return err
	}
	newNames := map[schema.Name]schema.Name{name: a.NewName}
	e := *old.Entry
	e.Table, e.FirstID = renamed(a.Table, newNames), a.FirstID
	e.Placement, err = d.placementAfter(old, e.Table)
	if err != nil {
		return err
	}
	d.edits[name] = nil
	t, err := d.rebuild(ctx, old, &e, a.Refill)
	if err != nil {
		return err
	}
	d.renameAfterDecision(t.Layout.Shards, t.direct, t.Schema)
	return d.redirectChildren(ctx, newNames)
}

// indexesMissing lists the indexes of one table that the other lacks.
func indexesMissing(has, lacks *schema.Table) []schema.Index {
	return slices.DeleteFunc(slices.Clone(has.Indexes), func(index schema.Index) bool {
		return slices.ContainsFunc(lacks.Indexes, func(other schema.Index) bool {
			return index.Name == other.Name && index.Unique == other.Unique && slices.Equal(index.Columns, other.Columns)
		})
	})
}

func createIndexes(dialect *rewrite.Dialect, table *schema.Table, indexes []schema.Index) (statements []string, err error) {
	for _, index := range indexes {
		create, err := dialect.CreateIndex(table, index)
		if err != nil {
			return nil, err
		}
		statements = append(statements, create...)
	}
	return statements, nil
}

func dropIndexes(dialect *rewrite.Dialect, table *schema.Table, indexes []schema.Index) (statements []string) {
	for _, index := range indexes {
		statements = append(statements, dialect.DropIndex(table, index)...)
	}
	return statements
}

// nameDuplicate finds the row that kept a unique key from being built, which only MySQL's own error shows.
func nameDuplicate(ctx context.Context, conn *meta.Conn, table *schema.Table, err error) error {
	if conn.Shard.Dialect().NamesDuplicates || !schema.HasCode(err, schema.ErrDuplicate) {
		return err
	}
	conn.RollBack()
	for _, index := range catalog.UniqueKeys(table) {
		if rows, _ := conn.Query(ctx, conn.Shard.Dialect().SelectDuplicate(table, index), table.Types()...); len(rows) > 0 {
			return backends.Duplicate(table, index, func(ordinal int) schema.Value { return rows[0][ordinal] })
		}
	}
	return err
}
