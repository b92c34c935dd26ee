package ingest

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// The table locks of a Write keep out only other routers. An adopted table's application is kept out by
// the engine's own row locks, which the write takes in the transaction that it will commit.

// Image is the values that some rows of an adopted table had when they were read.
type Image struct {
	// Key lists the columns that find a row. Columns lists those whose values count, and includes the key.
	Key, Columns []int
	Rows         arrow.RecordBatch
}

// LockRows keeps an application off some rows of its table until the write ends, and reports whether they are still
// as they were read. Call it before the changes that rest on them. Recovery makes the same test before it repeats those.
func (w *Write) LockRows(ctx context.Context, table *schema.Table, read Image) (unchanged bool, err error) {
	t, err := w.readable(ctx, table)
	if err != nil {
		return false, err
	}
	batches, err := w.split(&t.served, read.Rows, holders(t.layout, read.Key))
	if err != nil {
		return false, err
	}
	shards := shardsWithRows(batches)
	found := make([][][]schema.Value, len(batches))
	err = w.takingRowLocks(ctx, table, shards, func(ctx context.Context, l *link) (err error) {
		found[l.shard.number], err = l.lockRows(ctx, table, Image{Key: read.Key, Columns: read.Columns, Rows: batches[l.shard.number]})
		return err
	})
	if err != nil {
		return false, err
	}
	copies := [][][]schema.Value{slices.Concat(found...)}
	if t.layout.Spread == shardmap.Replicated {
		copies = algebra.Map(shards, func(shard int) [][]schema.Value { return found[shard] })
	}
	for _, rows := range copies {
		if read.firstChanged(table, rows) != nil {
			return false, nil
		}
	}
	w.serial++
	for _, shard := range shards {
		if len(found[shard]) > 0 {
			rows := batchOf(table, found[shard])
			w.keep(t, shard, &change{Kind: expecting, Key: read.Key, Set: read.Columns, rows: rows}, backends.Size(rows))
		}
	}
	return true, nil
}

// DeleteLocked removes the rows of an adopted table that meet a condition in each shard's dialect, and counts them.
// It serves a transaction, in which the application may add such a row before COMMIT: that fails the commit.
func (w *Write) DeleteLocked(ctx context.Context, table *schema.Table, conditions map[schema.Engine]string) (int64, error) {
	t, err := w.readable(ctx, table)
	if err != nil {
		return 0, err
	}
	counts := make([]int64, len(w.shares))
	err = w.takingRowLocks(ctx, table, t.layout.Shards, func(ctx context.Context, l *link) error {
		rows, err := l.rows(ctx, rewrite.CountLocking(l.shard.engine, table, conditions[l.shard.engine]), numberType)
		if err == nil {
			counts[l.shard.number] = rows[0][0].Int()
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	w.serial++
	var total int64
	for _, shard := range t.layout.Shards {
		if counts[shard] == 0 {
			continue
		}
		engine := w.shares[shard].engine
		sql := "DELETE FROM " + rewrite.StoredTable(engine, table) + " WHERE " + conditions[engine]
		w.keep(t, shard, &change{Kind: running, SQL: sql, AtMost: counts[shard]}, len(sql))
		if t.counts(shard) {
			total += counts[shard]
		}
	}
	return total, nil
}

// takingRowLocks does the work on each shard, in its open transaction. The shards take turns in ascending order,
// as an application that locks rows on several is likely to. A failure ends the write, as it does the transaction.
func (w *Write) takingRowLocks(ctx context.Context, table *schema.Table, shards []int, work func(context.Context, *link) error) error {
	if err := w.awaitSpill(); err != nil {
		return err
	}
	for _, shard := range shards {
		l, err := w.link(shard)
		if err != nil {
			return err
		}
		limited, cancel := context.WithTimeoutCause(ctx, lockTimeout, busy(table.Name))
		err = l.beginForRowLocks(limited)
		if err == nil {
			err = work(limited, l)
		}
		cancel()
		if err != nil {
			w.failure = err
			return err
		}
	}
	return nil
}

// beginForRowLocks leaves an embedded shard alone. It has no application, and an open transaction would not see its redo.
func (l *link) beginForRowLocks(ctx context.Context) error {
	if l.shard.engine == schema.DuckDB {
		return nil
	}
	return l.begin(ctx)
}

// lockRows reads and locks the rows that have the keys of an image. Their other columns are NULL.
func (l *link) lockRows(ctx context.Context, table *schema.Table, wanted Image) (found [][]schema.Value, err error) {
	types := algebra.Map(wanted.Columns, func(ordinal int) schema.Type { return table.Columns[ordinal].Type })
	err = eachMatch(l.shard.engine, table, wanted.Key, []arrow.RecordBatch{wanted.Rows}, func(condition string) error {
		rows, err := l.rows(ctx, rewrite.SelectLocking(l.shard.engine, table, wanted.Columns, condition), types...)
		for _, values := range rows {
			row := make([]schema.Value, len(table.Columns))
			for i, ordinal := range wanted.Columns {
				row[ordinal] = values[i]
			}
			found = append(found, row)
		}
		return err
	})
	return found, err
}

// firstChanged finds a row of the image that is missing from some rows, or has other values there. It is nil if none is.
func (image Image) firstChanged(table *schema.Table, now [][]schema.Value) []schema.Value {
	byKey := map[string][][]schema.Value{}
	for _, row := range now {
		key := EncodeKey(table, image.Key, row)
		byKey[key] = append(byKey[key], row)
	}
	types := table.Types()
	for i := range int(image.Rows.NumRows()) {
		then := backends.Row(nil, image.Rows, i, types)
		same := func(row []schema.Value) bool {
			return !slices.ContainsFunc(image.Columns, func(ordinal int) bool { return row[ordinal] != then[ordinal] })
		}
		if !slices.ContainsFunc(byKey[EncodeKey(table, image.Key, then)], same) {
			return then
		}
	}
	return nil
}

// verify fails where repeating some changes could undo what an application has written since their row locks were lost.
func (l *link) verify(ctx context.Context, changes []*change) error {
	for _, c := range changes {
		switch {
		case c.Kind == running && c.table.Adopted && l.shard.engine != schema.DuckDB:
			return schema.ErrUnknown.Errorf("it deletes from table %s by a condition, which rows that the application has written since may meet too", c.table.Name)
		case c.Kind != expecting:
			continue
		}
		image := Image{Key: c.Key, Columns: c.Set, Rows: c.rows}
		now, err := l.lockRows(ctx, c.table, image)
		if err != nil {
			return err
		}
		if row := image.firstChanged(c.table, now); row != nil {
			return schema.ErrUnknown.Errorf("the application has since changed the row of table %s with %s", c.table.Name, spellRow(c.table, c.Key, row))
		}
	}
	return nil
}

func shardsWithRows(batches []arrow.RecordBatch) (shards []int) {
	for shard, batch := range batches {
		if batch != nil {
			shards = append(shards, shard)
		}
	}
	return shards
}

func batchOf(table *schema.Table, rows [][]schema.Value) arrow.RecordBatch {
	builder := backends.NewBuilder(table.Types())
	for _, row := range rows {
		builder.AppendRow(row)
	}
	return builder.Flush()
}
