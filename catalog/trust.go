package catalog

import (
	"cmp"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// setTrustedLayouts settles how far each table's placement may be relied on.
func (c *Catalog) setTrustedLayouts(known map[string]shardmap.Breach) {
	for _, t := range c.tables {
		// A table has no layout while the store opens, before its shard has answered.
		if t.Fault != nil || t.Layout == nil {
			continue
		}
		t.breach = known[t.Identity()]
		t.trusted = t.Layout.Trusted(t.Schema, t.Placement, t.breach)
		if t.Kind() == Adopted || t.breach.Found() {
			t.Schema = t.trusted.Scoped(t.Schema)
		}
	}
	for _, t := range c.tables {
		if t.trusted != nil && t.Schema.View {
			c.checkView(t)
		}
	}
}

// checkView goes by each shard's own definition, as they may differ.
func (c *Catalog) checkView(view *Table) {
	layoutOf := func(name string) *shardmap.Layout {
		if t := c.tables[schema.Qualify(view.Schema.Database, name)]; t != nil {
			return t.trusted
		}
		for _, t := range c.tables {
			for _, found := range t.Copies {
				if found.Name == name && t.Schema.Database == view.Schema.Database {
					return t.trusted
				}
			}
		}
		return nil
	}
	for _, found := range view.Copies {
		view.Fault = cmp.Or(view.Fault, c.checkReadsNoPart(view.Schema, found.Definition))
		if found.View && len(view.Layout.ShardNames) > 1 {
			view.Fault = cmp.Or(view.Fault, view.Placement.CheckView(found, layoutOf))
			view.trusted = view.trusted.AwaitingCopies(found, layoutOf)
		}
	}
}

// checkReadsNoPart refuses a shard's view of a table that clients know as split. To the shard, that name means just one part.
func (c *Catalog) checkReadsNoPart(view *schema.Table, definition *schema.Definition) error {
	if definition == nil {
		return nil
	}
	for _, name := range definition.Reads {
		if t := c.tables[schema.Qualify(view.Database, name)]; t != nil && t.Placement.Parts != nil {
			return shardmap.ErrDoubt.Errorf("view %s reads only one part of table %s; query that table, or CREATE VIEW through the router",
				view.Name, name)
		}
	}
	return nil
}

// CheckRowsWritable stops a change of rows, which finds them by the placement, while that is not relied on.
func (t *Table) CheckRowsWritable() error {
	if t.trusted == nil || !t.trusted.InDoubt() || !t.Placement.Guess && !t.breach.Misplaced {
		return nil
	}
	return t.trusted.Refusal("a write must know on which shard each row lies")
}
