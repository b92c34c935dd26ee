package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// findLocalIDs marks the ids that each shard counts by itself, and the columns that hold them.
func (p *proposer) findLocalIDs(ctx context.Context, tables []*schema.Table) error {
	var ids []tableColumn
	for _, table := range tables {
		id := tableColumn{table, ownID(table, p.tables)}
		if id.ordinal < 0 || p.byTable[table.Name].Placement.Spread == shardmap.Replicated {
			continue
		}
		values, err := tallyColumns(ctx, p.cluster, p.shards[table.Name], siteName, id)
		if err != nil {
			return fmt.Errorf("table %s: %w", table.Name, err)
		}
		if values.split > 0 {
			ids = append(ids, id)
			p.markLocal(id, fmt.Sprintf("Different rows have the same %s on several shards, such as %s.", id.name(), values.splitExample))
		}
	}
	for _, r := range referencesTo(ids, p.tables) {
		if slices.Contains(tables, r.table) {
			p.markLocal(r.tableColumn, fmt.Sprintf("%s refers to %s, which each shard numbers by itself.", r.name(), r.to))
			ids = append(ids, r.tableColumn)
		}
	}
	// A view has no keys, so a column is taken for that of the same name in a table behind it.
	for _, id := range ids {
		for _, view := range tables {
			isSource := func(name string) bool { return strings.EqualFold(name, id.table.Name) }
			reads := view.Definition != nil && slices.ContainsFunc(view.Definition.Reads, isSource)
			if column := (tableColumn{view, view.Ordinal(id.name())}); reads && column.ordinal >= 0 {
				p.markLocal(column, fmt.Sprintf("%s shows %s, which is local to each shard.", column.name(), id))
			}
		}
	}
	return nil
}

// markLocal also undoes a proposal of copies: equal ids on two shards stand for different rows.
func (p *proposer) markLocal(column tableColumn, reason string) {
	proposal := p.byTable[column.table.Name]
	if slices.Contains(proposal.Placement.Local, column.name()) {
		return
	}
	if proposal.Placement.Local == nil {
		proposal.Doubt = "Joins and groups match local ids only within a shard. Add any other column that holds one."
	}
	proposal.Placement.Spread = shardmap.Scattered
	proposal.Placement.Local = append(proposal.Placement.Local, column.name())
	proposal.localReasons = append(proposal.localReasons, reason)
	proposal.Reason = ""
}

// vetViews leaves out the views that the router would refuse, as their definitions do not bear out their placements.
func (p *proposer) vetViews(ctx context.Context) error {
	trial := map[string]shardmap.Placement{}
	for name, proposal := range p.byTable {
		if proposal.Placement != nil {
			trial[name] = *proposal.Placement
		}
	}
	catalog, err := p.readCatalog(ctx, trial)
	if err != nil {
		return err
	}
	faults := catalog.Faults()
	for _, table := range p.tables {
		if fault := faults[table.QualifiedName()]; table.View && fault != nil && p.byTable[table.Name].Placement != nil {
			*p.byTable[table.Name] = Proposal{Database: table.Database, Table: table.Name, Doubt: "Left out: " + fault.Error() + "."}
		}
	}
	return nil
}
