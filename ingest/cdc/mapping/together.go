package mapping

import (
	"context"

	"kintsugi/algebra"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Shareable reports whether a batch of plain copies can commit together with others: all its ops are still in memory,
// and none needs a look at its table.
func (b *Batch) Shareable() bool { return !b.locked && len(b.occupancies) == 0 }

// CommitTogether makes the changes of some shareable batches and stores their positions, or does none of that.
// Where several feed one table, constants must keep their keys apart.
func CommitTogether(ctx context.Context, batches []*Batch, positions map[*txn.Lease][]byte) error {
	var targets []*target
	ops := map[schema.Name][]Op{}
	nameOf := func(t *target) schema.Name { return t.table.QualifiedName() }
	for _, b := range batches {
		for t, q := range b.pending {
			if ops[nameOf(t)] == nil {
				targets = append(targets, t)
			}
			ops[nameOf(t)] = append(ops[nameOf(t)], q.ops...)
		}
	}
	first := batches[0]
	if err := first.write.Lock(ctx, algebra.Map(targets, nameOf)...); err != nil {
		return err
	}
	for _, b := range batches {
		if b.plan.Outdated() {
			return source.ErrAltered
		}
	}
	for _, t := range targets {
		if err := first.replace(ctx, t, ops[nameOf(t)]); err != nil {
			return err
		}
	}
	for lease, position := range positions {
		first.write.Advance(lease, position)
	}
	return first.write.Commit(ctx)
}
