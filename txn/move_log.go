package txn

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/schema"
)

// heedMove readies some joined changes to a moving table, whose rows are given. It notes them in the move's log, if there is one.
// It returns the key and the rows by which to make them, which find no stray.
func (c *change) heedMove(ctx context.Context, conn *meta.Conn, batches []arrow.RecordBatch) ([]int, []arrow.RecordBatch, error) {
	moving, key := c.table.Moving, c.Key
	if c.Kind == deleting && moving.Key != nil && !slices.Equal(key, moving.Key) {
		var found [][]schema.Value
		for _, batch := range batches {
			rows, err := readRowsOn(ctx, conn, c.table, Image{key, slices.Concat(moving.Key, key), batch}, true)
			if err != nil {
				return nil, nil, err
			}
			found = append(found, rows...)
		}
		key, batches = moving.Key, []arrow.RecordBatch{batchOf(c.table, found)}
	}
	if moving.Log == "" {
		return key, batches, nil
	}
	if c.rows == nil || moving.Key == nil && c.Kind != inserting {
		return key, batches, conn.AppendToLog(ctx, moving.Log, nil)
	}
	var logged [][]schema.Value
	for _, batch := range batches {
		for i := range int(batch.NumRows()) {
			if moving.Key == nil {
				logged = append(logged, backends.Row(nil, batch, i, c.table.Types()))
			} else {
				logged = append(logged, keyOf(c.table, moving.Key, batch, i))
			}
		}
	}
	if len(logged) == 0 {
		return key, batches, nil
	}
	return key, batches, conn.AppendToLog(ctx, moving.Log, logged)
}

// ReadByKey reads the rows of a table that have the key of one in a batch. It locks none.
func ReadByKey(ctx context.Context, conn *meta.Conn, table *schema.Table, key []int, rows arrow.RecordBatch) (arrow.RecordBatch, error) {
	found, err := readRowsOn(ctx, conn, table, Image{key, table.Ordinals(), rows}, false)
	return batchOf(table, found), err
}

// Transfer is changes to rows that no query sees: copies, strays, and the lists of those.
type Transfer struct {
	// Unread says that no query reads its tables on that shard yet.
	Unread  bool
	changes []*change
}

// Insert adds rows to a table.
func (t *Transfer) Insert(table *schema.Table, rows arrow.RecordBatch) {
	t.changes = append(t.changes, &change{Kind: inserting, table: table, rows: rows})
}

// Delete removes the rows that agree with one of the batch's in some columns.
func (t *Transfer) Delete(table *schema.Table, columns []int, rows arrow.RecordBatch) {
	t.changes = append(t.changes, &change{Kind: deleting, Key: columns, table: table, rows: rows})
}

// Apply makes a transfer's changes on a shard, all or none.
func (m *Mover) Apply(ctx context.Context, shard int, t *Transfer) error {
	if len(t.changes) == 0 {
		return nil
	}
	return m.Use(shard, func(conn *meta.Conn) error {
		if err := m.makeRanges(ctx, conn, t); isTransient(err) {
			return err
		}
		return conn.Transact(ctx, func() error { return applyChanges(ctx, conn, t.changes) })
	})
}

// makeRanges gives a new table the time ranges for a transfer's rows. Where it fails, the catch-all takes them.
func (m *Mover) makeRanges(ctx context.Context, conn *meta.Conn, t *Transfer) error {
	a := arrival{days: map[schema.Day]bool{}}
	for _, c := range t.changes {
		if t.Unread && c.Kind == inserting && conn.Shard.Dialect().HasPartitions(c.table) {
			a.table, a.now = c.table, m.store.calendarOf(c.table)
			a.add(c.rows)
		}
	}
	if a.table == nil {
		return nil
	}
	return a.makeRanges(ctx, m.store, conn)
}
