package router

import (
	"context"

	"kintsugi/router/plan"
	"kintsugi/schema"
)

// Listed gives every table that exists, also those that cannot be read. It fails while no shard has been reached.
func (r *Router) Listed() ([]*schema.Table, error) { return r.store.Catalog().Listed() }

// Fault is why a table cannot be read, if that is so.
func (r *Router) Fault(name string) error {
	_, _, err := r.store.Catalog().Table(schema.InDefault(name))
	return err
}

// LastID is the highest value that an own table's AUTO_INCREMENT has reached.
func (r *Router) LastID(ctx context.Context, name string) (uint64, error) {
	return r.store.LastID(ctx, schema.InDefault(name))
}

// Size estimates a table's size, without waiting for a shard. An own table's statistics are renewed for the next call.
// An adopted one is not sampled for a mere listing, since its shards' catalogs give its rows.
func (r *Router) Size(table *schema.Table) plan.Size {
	if !table.Adopted && r.Fault(table.Name) == nil {
		r.stats.Use(table)
	}
	return plan.SizeOf(table)
}
