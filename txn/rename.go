package txn

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/catalog"
	"kintsugi/schema"
)

// Rename gives tables and views new names, all at once, in any database. They keep their ids.
// A table whose new name is listed with another placement is moved.
func (d *DDL) Rename(ctx context.Context, newNames map[schema.Name]schema.Name) error {
	tables, views := map[schema.Name]*catalog.Table{}, map[schema.Name]*catalog.Entry{}
	for _, name := range slices.Sorted(maps.Keys(newNames)) {
		if err := d.lock(ctx, name); err != nil {
			return err
		}
		newName := newNames[name]
		if _, isRenamedToo := newNames[newName]; !isRenamedToo {
			if err := d.Vacant(ctx, newName); err != nil {
				return err
			}
		}
		d.edits[name] = nil
		if view := d.write.store.viewEntry(name); view != nil {
			if err := d.renameMaterialized(ctx, name, newName); err != nil {
				return err
			}
			views[newName] = view
			continue
		}
		old, err := d.lockOwnTable(ctx, name)
		if err != nil {
			return err
		}
		if err := d.checkNoViews(name, "rename"); err != nil {
			return err
		}
		tables[newName] = old
		d.defines = append(d.defines, name)
	}
	for newName, old := range views {
		e, view := *old, *old.View
		view.Database, view.Name = newName.Split()
		e.View = &view
		d.edits[newName] = &e
	}
	// Every table leaves its name on the shards before any takes a new one.
	hidden := map[*target]*schema.Table{}
	for _, old := range tables {
		t, err := d.registerRenamed(ctx, old, newNames)
		if err != nil {
			return err
		}
		hidden[t] = t.direct
		if t.direct == nil {
			hidden[t] = d.underHiddenName(old.Schema)
			d.renameAfterDecision(old.Layout.Shards, old.Schema, hidden[t])
		}
	}
	for t, from := range hidden {
		d.renameAfterDecision(t.Layout.Shards, from, t.Schema)
	}
	return d.redirectChildren(ctx, newNames)
}

// renamed is a table as it is after some renames: its foreign keys follow their parents, as in MySQL.
func renamed(old *schema.Table, newNames map[schema.Name]schema.Name) *schema.Table {
	table := *old
	table.Database, table.Name = cmp.Or(newNames[old.QualifiedName()], old.QualifiedName()).Split()
	table.ForeignKeys = nil
	for _, key := range old.ForeignKeys {
		parent := old.ParentOf(key)
		table.ForeignKeys = append(table.ForeignKeys, table.Referring(key, cmp.Or(newNames[parent], parent)))
	}
	return &table
}

// redirectChildren edits the other tables of Kintsugi's that refer to a renamed one. Their shards hold no foreign keys.
func (d *DDL) redirectChildren(ctx context.Context, newNames map[schema.Name]schema.Name) error {
	store := d.write.store
	isChild := func(e *catalog.Entry) bool {
		return e != nil && e.Kind == catalog.Own && newNames[e.Name()] == "" &&
			slices.ContainsFunc(e.Table.ForeignKeys, func(key schema.ForeignKey) bool { return newNames[e.Table.ParentOf(key)] != "" })
	}
	var children []schema.Name
	for name, e := range store.knownDefinitions().Entries {
		if isChild(e) {
			children = append(children, name)
		}
	}
	if err := d.write.Lock(ctx, children...); err != nil {
		return err
	}
	for _, name := range children {
		if e := store.knownDefinitions().Entries[name]; isChild(e) {
			edited := *e
			edited.Table = renamed(e.Table, newNames)
			d.edits[name] = &edited
		}
	}
	return nil
}

// registerRenamed makes a table part of the next catalog under a new name. If its rows must move, it copies them to a shadow.
func (d *DDL) registerRenamed(ctx context.Context, old *catalog.Table, newNames map[schema.Name]schema.Name) (*target, error) {
	table := renamed(old.Schema, newNames)
	placement, err := d.placementAfter(old, table)
	if err != nil {
		return nil, err
	}
	e := *old.Entry
	e.Table, e.Placement = table, placement
	if placement.PlacesLike(old.Placement) {
		return d.register(&e)
	}
	return d.rebuild(ctx, old, &e, func(rows arrow.RecordBatch) error { return d.write.Insert(ctx, table, rows) })
}
