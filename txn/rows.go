package txn

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Insert adds rows. One that breaks a unique key fails the write, at its Commit or before. The caller keeps the batch.
func (w *Write) Insert(ctx context.Context, table *schema.Table, rows arrow.RecordBatch) error {
	t, err := w.target(table)
	if err != nil {
		return err
	}
	if err := t.CheckRowsWritable(); err != nil {
		return err
	}
	if t.Kind() == catalog.Adopted && t.Layout.Spread == shardmap.Hash {
		return schema.ErrUnsupported.Errorf("table %s was filled by another program's hash, "+
			"so Kintsugi cannot tell which shard a row belongs on; "+
			"write to the shards directly, or place it by range or modulo", table.Name)
	}
	t.counter.observe(table, rows)
	w.locks.lockLater(t, t.everyKey(), rows)
	layout, dealt := t.Layout, int(w.store.scatteredRows.Add(uint64(rows.NumRows()))%(1<<31))
	return w.route(ctx, t, change{Kind: inserting}, rows, func(key schema.Value) ([]int, error) {
		var at int
		switch layout.Spread {
		case shardmap.Replicated, shardmap.Pinned:
			return layout.Shards, nil
		case shardmap.Scattered:
			dealt++
			at = dealt % len(layout.Shards)
		default:
			shard, err := layout.ShardOf(key)
			if err != nil {
				return nil, err
			}
			at, _ = slices.BinarySearch(layout.Shards, shard)
		}
		return layout.Shards[at : at+1], nil
	})
}

// Delete removes the rows that have the RowKey of one in the batch, whose other columns may be NULL.
func (w *Write) Delete(ctx context.Context, table *schema.Table, rows arrow.RecordBatch) error {
	return w.byKey(ctx, table, change{Kind: deleting}, rows)
}

// DeleteBy removes the rows that agree with one of the batch's in some columns, which an index should cover.
func (w *Write) DeleteBy(ctx context.Context, table *schema.Table, columns []int, rows arrow.RecordBatch) error {
	return w.byKey(ctx, table, change{Kind: deleting, Key: columns}, rows)
}

// Update gives some columns of an adopted table's rows, found by RowKey, the values that they have in the batch.
// Unlike Delete and Insert, it sets off no cascade on the shard. The columns include neither the RowKey nor the shard key.
func (w *Write) Update(ctx context.Context, table *schema.Table, columns []int, rows arrow.RecordBatch) error {
	return w.byKey(ctx, table, change{Kind: updating, Set: columns}, rows)
}

// Upsert adds rows in the place of any with the same RowKey. Of several such rows in the batch, the last counts.
func (w *Write) Upsert(ctx context.Context, table *schema.Table, rows arrow.RecordBatch) error {
	if err := w.Delete(ctx, table, rows); err != nil {
		return err
	}
	key, types := catalog.RowKey(table, w.targets[table.QualifiedName()].Layout), table.Types()
	seen, kept := map[string]bool{}, backends.NewBuilder(types)
	var row []schema.Value
	for i := int(rows.NumRows()) - 1; i >= 0; i-- {
		row = backends.Row(row, rows, i, types)
		if encoded := EncodeKey(table, key, row); !seen[encoded] {
			seen[encoded] = true
			kept.AppendRow(row)
		}
	}
	return w.Insert(ctx, table, kept.Flush())
}

// EncodeKey gives equal text for rows that a key on the columns holds equal.
func EncodeKey(table *schema.Table, columns []int, row []schema.Value) string {
	var encoded []byte
	for _, ordinal := range columns {
		encoded = schema.AppendKey(encoded, row[ordinal], table.Columns[ordinal].Type.Collation)
	}
	return string(encoded)
}

func (w *Write) checkDeletable(t *target) error {
	if t.Kind() == catalog.Adopted || t.deletable {
		return nil
	}
	err := w.store.checkNoCascade(&t.Table)
	t.deletable = err == nil
	return err
}

func (w *Write) byKey(ctx context.Context, table *schema.Table, c change, rows arrow.RecordBatch) error {
	t, err := w.target(table)
	if err != nil {
		return err
	}
	if err := t.CheckRowsWritable(); err != nil {
		return err
	}
	if c.Key == nil {
		c.Key = catalog.RowKey(table, t.Layout)
	}
	if c.Key == nil {
		return schema.ErrUnsupported.Errorf("table %s has no key that tells its rows apart over all shards; "+
			"give it a primary key that contains the shard key", table.Name)
	}
	if c.Kind == deleting {
		if err := w.checkDeletable(t); err != nil {
			return err
		}
		columns, kept := slices.Clone(rows.Columns()), slices.Concat(c.Key, catalog.RowKey(table, t.Layout))
		for ordinal, column := range columns {
			if !slices.Contains(kept, ordinal) {
				columns[ordinal] = array.MakeArrayOfNull(memory.DefaultAllocator, column.DataType(), column.Len())
			}
		}
		rows = array.NewRecordBatch(rows.Schema(), columns, rows.NumRows())
	}
	w.locks.lockLater(t, [][]int{c.Key}, rows)
	return w.route(ctx, t, c, rows, holders(t.Layout, c.Key))
}

// lockLater leaves some rows, or with none the whole table, to lockChanges.
func (l *locker) lockLater(t *target, keys [][]int, rows arrow.RecordBatch) {
	if l.holdsExclusive(t.Schema.QualifiedName()) {
		return
	}
	if rows != nil {
		rows.Retain()
	}
	t.unlocked = append(t.unlocked, keyedRows{keys, rows})
}

// shardPicker gives the shards for a value of the shard key.
type shardPicker func(schema.Value) ([]int, error)

// oneHolder is holders, with only one of the copies of a replicated table.
func oneHolder(layout *shardmap.Layout, columns []int) shardPicker {
	if layout.Spread == shardmap.Replicated {
		return func(schema.Value) ([]int, error) { return layout.Shards[:1], nil }
	}
	return holders(layout, columns)
}

// holders tells which shards may have the rows with some values in these columns.
func holders(layout *shardmap.Layout, columns []int) shardPicker {
	if !slices.Contains(columns, layout.Key) {
		return func(schema.Value) ([]int, error) { return layout.Shards, nil }
	}
	return func(key schema.Value) ([]int, error) { return layout.Holding(key), nil }
}

// split deals a batch's rows out by their shard keys. A shard with no rows gets nil.
func (w *Write) split(t *catalog.Table, rows arrow.RecordBatch, shardsOf shardPicker) ([]arrow.RecordBatch, error) {
	types, picked := t.Schema.Types(), make([][]int, len(w.participants))
	for row := range int(rows.NumRows()) {
		var key schema.Value
		if ordinal := t.Layout.Key; ordinal >= 0 {
			key = backends.Cell(rows.Column(ordinal), row, types[ordinal].Kind())
		}
		shards, err := shardsOf(key)
		if err != nil {
			return nil, err
		}
		for _, shard := range shards {
			picked[shard] = append(picked[shard], row)
		}
	}
	batches := make([]arrow.RecordBatch, len(picked))
	for shard, some := range picked {
		switch len(some) {
		case 0:
		case int(rows.NumRows()):
			rows.Retain()
			batches[shard] = rows
		default:
			batches[shard] = backends.Take(rows, types, some)
		}
	}
	return batches, nil
}

func (w *Write) route(ctx context.Context, t *target, c change, rows arrow.RecordBatch, shardsOf shardPicker) error {
	batches, err := w.split(&t.Table, rows, shardsOf)
	if err != nil {
		return err
	}
	w.serial++
	for shard, batch := range batches {
		if batch != nil {
			own := c
			own.rows = batch
			w.addChange(t, shard, &own, backends.Size(batch))
		}
	}
	if w.heldBytes < w.holdLimit() {
		return nil
	}
	if err := w.spill(ctx); err != nil {
		w.failure = err
	}
	return w.failure
}

func (w *Write) addChange(t *target, shard int, c *change, size int) {
	const overhead = 512
	c.Serial, c.target, c.table, c.size = w.serial, t, t.Schema, size+overhead
	part := w.participants[shard]
	part.held, part.joined = append(part.held, c), true
	part.first, part.last = cmp.Or(part.first, c.Serial), c.Serial
	part.use(t.Schema.QualifiedName())
	t.firstChange = cmp.Or(t.firstChange, c.Serial)
	t.bytes += c.size
	w.heldBytes += c.size
}

// Scan locks a table, and visits its rows as they are stored. Unless the write has flushed changes to it, the visitor may add some.
func (w *Write) Scan(ctx context.Context, table *schema.Table, visit func(arrow.RecordBatch) error) error {
	t, err := w.readable(ctx, table)
	if err != nil {
		return err
	}
	return w.scan(ctx, &t.Table, visit)
}

func (w *Write) scan(ctx context.Context, t *catalog.Table, visit func(arrow.RecordBatch) error) error {
	shards := t.Layout.Shards
	if t.Layout.Spread == shardmap.Replicated {
		shards = shards[:1]
	}
	for _, shard := range shards {
		if _, err := w.conn(shard); err != nil {
			return err
		}
		read := func(conn *meta.Conn) error {
			return conn.Each(ctx, conn.Shard.Dialect().SelectStored(t.Schema), t.Schema.Types(), visit)
		}
		var err error
		if w.Changes(t.Schema.QualifiedName()) {
			err = w.onShards(ctx, []int{shard}, []schema.Name{t.Schema.QualifiedName()}, read)
		} else {
			err = w.participants[shard].WithConn(ctx, read)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Write) readable(ctx context.Context, table *schema.Table) (*target, error) {
	t, err := w.target(table)
	if err != nil {
		return nil, err
	}
	return t, w.Lock(ctx, table.QualifiedName())
}
