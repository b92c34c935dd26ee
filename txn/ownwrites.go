package txn

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
)

// A query sees its transaction's changes in one of two ways. It reads through the write's own connections, which show the latest
// commits at each statement. Or it reads ordinary snapshots, with the write's Delta laid over them.

// Changes reports whether the write has flushed changes to a table.
func (w *Write) Changes(name schema.Name) bool {
	t := w.targets[name]
	return t != nil && t.firstChange > 0 && t.firstChange <= w.flushed
}

// Lend gives the work the write's connections to some shards, for reading some tables. No stream may outlast the work.
func (w *Write) Lend(ctx context.Context, shards []int, tables []*schema.Table, work func(map[int]backends.Conn) error) error {
	mark := w.Mark()
	defer w.Forget(mark)
	names := algebra.Map(tables, (*schema.Table).QualifiedName)
	err := w.onShards(ctx, shards, names, func(*meta.Conn) error { return nil })
	if err == nil {
		conns := map[int]backends.Conn{}
		for _, shard := range shards {
			conns[shard] = w.session.conns[shard].Lend()
		}
		err = work(conns)
	}
	if err != nil {
		w.RollBackTo(mark)
	}
	return err
}

// MostDeltaRows bounds a Delta, whose keys go into the shards' SQL.
const MostDeltaRows = 10_000

// Delta is what a write has made of some rows of a table.
type Delta struct {
	// Key lists the columns that find a row, and Keys has their values for each row that was inserted, changed or deleted.
	Key  []int
	Keys [][]schema.Value
	// Rows has those of them that exist now, whole.
	Rows [][]schema.Value
}

// Delta describes the flushed changes to a table. It is nil if they are too many, or were not all made by key.
func (w *Write) Delta(ctx context.Context, name schema.Name) (*Delta, error) {
	t := w.targets[name]
	key := catalog.RowKey(t.Schema, t.Layout)
	if key == nil || t.spilled {
		return nil, nil
	}
	delta, seen, touched := &Delta{Key: key}, map[string]bool{}, backends.NewBuilder(t.Schema.Types())
	var row []schema.Value
	for _, batch := range w.flushedRows(t) {
		for i := range int(batch.NumRows()) {
			row = backends.Row(row, batch, i, t.Schema.Types())
			encoded := EncodeKey(t.Schema, key, row)
			if seen[encoded] {
				continue
			}
			seen[encoded] = true
			if len(seen) > MostDeltaRows {
				return nil, nil
			}
			delta.Keys = append(delta.Keys, keyOf(t.Schema, key, batch, i))
			touched.AppendRow(row)
		}
	}
	mark := w.Mark()
	defer w.Forget(mark)
	found, _, err := w.readRows(ctx, t, Image{key, t.Schema.Ordinals(), touched.Flush()}, oneHolder(t.Layout, key), false)
	if err != nil {
		w.RollBackTo(mark)
		return nil, err
	}
	delta.Rows = slices.Concat(found...)
	return delta, nil
}

func (w *Write) flushedRows(t *target) (batches []arrow.RecordBatch) {
	for _, part := range w.participants {
		for _, c := range part.held {
			if c.target == t && c.Serial <= w.flushed && c.Kind != expecting {
				batches = append(batches, c.rows)
			}
		}
	}
	return batches
}
