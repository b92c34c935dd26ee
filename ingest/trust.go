package ingest

import (
	"cmp"

	"kintsugi/shardmap"
)

// weighPlacements settles how far each table's placement may be relied on. The caller holds s.mu.
func (s *Store) weighPlacements(c *Catalog) {
	for _, t := range c.tables {
		// A table has no layout while the store opens, before its shard has answered.
		if t.fault != nil || t.layout == nil {
			continue
		}
		t.breach = s.breaches.Tables[t.identity()]
		t.trusted = t.layout.Trusted(t.table, t.placement, t.breach)
		if t.entry == nil || t.breach.Found() {
			t.table = t.trusted.Scoped(t.table)
		}
	}
	for _, t := range c.tables {
		if t.trusted != nil && t.table.View {
			c.weighView(t)
		}
	}
}

// weighView goes by each shard's own definition, as they may differ.
func (c *Catalog) weighView(view *served) {
	layoutOf := func(name string) *shardmap.Layout {
		if t := c.tables[name]; t != nil {
			return t.trusted
		}
		for _, t := range c.tables {
			for _, found := range t.copies {
				if found.Table.Name == name {
					return t.trusted
				}
			}
		}
		return nil
	}
	for _, found := range view.copies {
		if found.Table.View && len(view.layout.ShardNames) > 1 {
			view.fault = cmp.Or(view.fault, view.placement.CheckView(found.Table, layoutOf))
			view.trusted = view.trusted.AwaitingCopies(found.Table, layoutOf)
		}
	}
}

// refuseRows stops a change of rows, which finds them by the placement, while that is not relied on.
func (t *served) refuseRows() error {
	if t.trusted == nil || !t.trusted.InDoubt() || !t.placement.Guess && !t.breach.Misplaced {
		return nil
	}
	return t.trusted.Refusal("a write must know on which shard each row lies")
}
