package txn

import (
	"context"
	"testing"

	"kintsugi/schema"
)

// HoldAtMost makes writes spill early, for one test.
func HoldAtMost(t *testing.T, bytes int) {
	before := holdBytes
	holdBytes = bytes
	t.Cleanup(func() { holdBytes = before })
}

// Tick does at once what the store does every few seconds.
func (s *Store) Tick(ctx context.Context) {
	for _, sh := range s.shards() {
		if s.survey(ctx, sh, 0) == nil {
			s.recoverOn(ctx, sh, 0)
			s.sendCatalog(ctx, sh)
		}
	}
}

// Sever frees a lease's lock without its holder knowing, as a server does after a silence.
func (lease *Lease) Sever() { lease.session.release() }

// CreateListed makes a table where the topology places it.
func (d *DDL) CreateListed(ctx context.Context, table *schema.Table) error {
	if err := d.Vacant(ctx, table.QualifiedName()); err != nil {
		return err
	}
	placement, err := d.write.store.Topology().PlacementFor(table)
	if err != nil {
		return err
	}
	return d.Create(ctx, table, placement, 0)
}
