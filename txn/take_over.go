package txn

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// TakeOver is a write that replaces an adopted table by one of Kintsugi's own. Readers keep the adopted one until the commit,
// which puts that aside under another name. It must be closed.
type TakeOver struct {
	write   *Write
	adopted *catalog.Table
	own     *target
}

// BeginTakeOver locks an adopted table, as it was described, and makes its successor.
func (s *Store) BeginTakeOver(ctx context.Context, described *catalog.Table, placement shardmap.Placement) (*TakeOver, error) {
	o := &TakeOver{write: s.Begin()}
	if err := o.begin(ctx, described, placement); err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

func (o *TakeOver) begin(ctx context.Context, described *catalog.Table, placement shardmap.Placement) (err error) {
	w, name := o.write, described.Schema.QualifiedName()
	if err := w.ddl.lock(ctx, name); err != nil {
		return err
	}
	if o.adopted, err = w.store.lookup(name); err != nil {
		return err
	}
	if o.adopted.Kind() != catalog.Adopted || !o.adopted.Admits(described.Schema) {
		return tableChanged(name)
	}
	table, err := o.adopted.AsOwn()
	if err != nil {
		return err
	}
	if err := o.checkNothingDepends(ctx); err != nil {
		return err
	}
	if o.own, err = w.ddl.register(catalog.NewTable(table, placement)); err != nil {
		return err
	}
	// A record that defined the name would hide the adopted table while it is copied.
	o.own.direct, o.own.copied, w.ddl.defines = o.own.Schema, true, nil
	return w.ddl.createOnShards(ctx, o.own)
}

// checkNothingDepends refuses a table whose triggers, constraints or views would stay with the rows that are put aside.
func (o *TakeOver) checkNothingDepends(ctx context.Context) error {
	d, table := &o.write.ddl, o.adopted.Schema
	if err := d.checkNoViews(table.QualifiedName(), "take over"); err != nil {
		return err
	}
	dependents, err := d.dependents(ctx, o.adopted)
	if err != nil {
		return err
	}
	if len(dependents) > 0 {
		first := dependents[0]
		return schema.ErrUnsupported.Errorf("table %s cannot be taken over while shard %s has the %s %s of table %s; drop that first",
			table.Name, first.shard, first.kind, first.name, first.table)
	}
	for name, t := range o.write.store.Catalog().All() {
		for _, view := range t.Copies {
			reads := func(read string) bool { return strings.EqualFold(read, table.Name) }
			if name.Database() == table.Database && view.Definition != nil && slices.ContainsFunc(view.Definition.Reads, reads) {
				return schema.ErrUnsupported.Errorf("table %s cannot be taken over while the shards' view %s reads it; "+
					"drop that there, and create it on the router", table.Name, name)
			}
		}
	}
	return nil
}

// ScanAdopted visits the rows that the adopted table has now.
func (o *TakeOver) ScanAdopted(ctx context.Context, visit func(arrow.RecordBatch) error) error {
	return o.write.scan(ctx, o.adopted, visit)
}

// Successor describes the new table. It has the adopted one's columns, and then the hidden ones of its full-text keys.
func (o *TakeOver) Successor() *schema.Table { return o.own.Schema }

// Insert adds rows to the successor.
func (o *TakeOver) Insert(ctx context.Context, rows arrow.RecordBatch) error {
	return o.write.Insert(ctx, o.own.Schema, rows)
}

// ScanOwn stores the rows that are still in memory, and visits all as the successor's shards have them.
func (o *TakeOver) ScanOwn(ctx context.Context, visit func(arrow.RecordBatch) error) error {
	w := o.write
	if err := w.spill(ctx); err != nil {
		return err
	}
	if err := w.awaitSpill(); err != nil {
		return err
	}
	return w.scan(ctx, &o.own.Table, visit)
}

// Commit has the successor served.
func (o *TakeOver) Commit(ctx context.Context) error {
	d, old := &o.write.ddl, *o.adopted.Schema
	old.Indexes = nil // They keep their names.
	d.defines = []schema.Name{old.QualifiedName()}
	d.renameAfterDecision(o.adopted.Layout.Shards, &old, &schema.Table{Name: keptName(old.Name), Adopted: true})
	return o.write.Commit(ctx)
}

// keptName is that of a table which was taken over. No client of a router sees it.
func keptName(table string) string {
	const longest = 32
	return meta.ReservedPrefix + "old_" + strings.ToValidUTF8(table[:min(len(table), longest)], "") + "_" + catalog.NewID()[:8]
}

// Close discards the successor, unless it was committed.
func (o *TakeOver) Close() { o.write.Close() }
