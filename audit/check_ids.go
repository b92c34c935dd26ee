package audit

import (
	"context"
	"slices"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// checkIDs looks for ids that each shard counts by itself, and for columns that hold such ids, which the topology does not call local.
func (c *checker) checkIDs(ctx context.Context, tested []placed, tables []*schema.Table) {
	var ids []tableColumn
	byTable := map[*schema.Table]placed{}
	for _, t := range tested {
		if !t.Adopted || len(t.Shards) == 1 && t.Parts == nil {
			continue
		}
		byTable[t.Table] = t
		for _, ordinal := range t.LocalIDs {
			ids = append(ids, tableColumn{t.Table, ordinal})
		}
		id := tableColumn{t.Table, ownID(t.Table, tables)}
		if id.ordinal < 0 || t.isPlacedBy(id.ordinal) || t.Spread == shardmap.Replicated ||
			t.HasLocalID([]int{id.ordinal}) || c.deniesLocalIDs(t) {
			continue
		}
		switch values, err := tallyColumns(ctx, c.cluster, t.Shards, siteName, id); {
		case err != nil:
			c.report(Error, t.subject(), "%v", err)
			c.leaveUntested(t)
		case values.split > 0 && t.Parts != nil:
			c.noteRepeated(id)
			c.report(Error, t.subject(), "%d of %s in several parts, such as %s; if each part numbers its own rows, list each as a table "+
				"of its own, and if equal ids mean the same, add local: []", values.split, count(values.keys, "id"), values.splitExample)
		case values.split > 0:
			ids = append(ids, id)
			c.noteRepeated(id)
			c.report(Error, t.subject(), "%d of %s on several shards, such as %s; if each shard numbers its own rows, add local: [%s] to the placement",
				values.split, count(values.keys, "id"), values.splitExample, id.name())
		}
	}
	for _, r := range referencesTo(ids, tables) {
		t, ok := byTable[r.table]
		if !ok || r.ordinal == t.Key || c.deniesLocalIDs(t) {
			continue
		}
		// A name alone does not outweigh a list that the user has written.
		level := Warning
		if r.declared || len(t.LocalIDs) == 0 && t.Spread != shardmap.Replicated {
			level = Error
			c.noteRepeated(r.tableColumn)
		}
		c.report(level, t.subject(), "%s refers to %s, which each shard numbers by itself; list it under local", r.name(), r.to)
	}
}

// isPlacedBy reports whether the test of the placement shows that a column's equal values share a site.
func (t placed) isPlacedBy(ordinal int) bool {
	return ordinal == t.Key && (t.Parts == nil || t.Routes())
}

// deniesLocalIDs reports whether the placement says local: [], by which equal ids mean the same on all shards.
func (c *checker) deniesLocalIDs(t placed) bool {
	placement, _ := c.topology.Listed(t.QualifiedName())
	return placement.Local != nil && len(placement.Local) == 0
}

func (c *checker) noteRepeated(column tableColumn) {
	verdict := c.verdicts[column.table.QualifiedName()]
	if !slices.Contains(verdict.Repeated, column.name()) {
		verdict.Repeated = append(verdict.Repeated, column.name())
	}
	c.verdicts[column.table.QualifiedName()] = verdict
}
