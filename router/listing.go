package router

import (
	"context"

	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/router/parse"
	"kintsugi/router/plan"
	"kintsugi/schema"
)

// LatestCatalog is the latest that is known.
func (r *Router) LatestCatalog() *catalog.Catalog { return r.store.Catalog() }

// CheckDatabase fails unless a database exists. One that is not known may just have been made by someone else, so it looks again.
func (r *Router) CheckDatabase(ctx context.Context, name string) error {
	if r.LatestCatalog().Database(name) != nil {
		return nil
	}
	if err := r.store.Refresh(ctx); err != nil {
		return err
	}
	return r.LatestCatalog().CheckDatabase(name)
}

// Fault is why a table cannot be read, if that is so.
func (r *Router) Fault(name schema.Name) error {
	_, _, err := r.store.Catalog().Table(name)
	if catalog.IsInFiles(err) {
		_, err = r.lake.Describe(name)
	}
	return err
}

// LastID is the highest value that an own table's AUTO_INCREMENT has reached.
func (r *Router) LastID(ctx context.Context, name schema.Name) (uint64, error) {
	return r.store.LastID(ctx, name)
}

// Size estimates a table's size, without waiting for a shard. An own table's statistics are renewed for the next call.
// An adopted one is not sampled for a mere listing, since its shards' catalogs give its rows.
func (r *Router) Size(table *schema.Table) plan.Size {
	if !table.Adopted && r.Fault(table.QualifiedName()) == nil {
		r.stats.Use(table)
	}
	return plan.SizeOf(table)
}

// PlacementClause is what CREATE TABLE needs to place a table as it lies. It is "" for an adopted table, which that
// statement could not make again, for a temporary one, and for one that lies as it would without the clause.
func (r *Router) PlacementClause(table *schema.Table) string {
	entry, topology := r.store.Catalog().Entry(table.QualifiedName()), r.store.Topology()
	if entry.Table == nil || table.AtRouter != "" || topology.DefaultPlacement(entry.Table).Allows(entry.Placement) {
		return ""
	}
	return " " + parse.PlacementComment(config.SpellPlacement(entry.Placement.Abbreviated(topology.DefaultShards())))
}
