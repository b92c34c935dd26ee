package txn

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// A row is locked twice. The router's lock orders its own writers and shows their deadlocks.
// The engine's, taken in the transaction that will commit, keeps out other routers and applications.

// mostRowLocks bounds the rows that the router locks for one write. Beyond it a server's own locks do, and
// a table with an embedded shard is locked whole.
const mostRowLocks = 20_000

// Image is the values that some rows had when they were read.
type Image struct {
	// Key lists the columns that find a row. Columns lists those whose values count, and includes the key.
	Key, Columns []int
	Rows         arrow.RecordBatch
}

// Owns reports whether nobody but the write can change a table, so that what it reads of it stays true.
func (w *Write) Owns(table *schema.Table) bool {
	return !table.Adopted && w.locks.holdsExclusive(table.QualifiedName())
}

// keyedRows is some rows, with the keys by which they are to be locked.
type keyedRows struct {
	keys [][]int
	rows arrow.RecordBatch
}

var rowSeed = maphash.MakeSeed()

// lockKeys takes the router's locks, and reports whether the write had all of them already.
func (l *locker) lockKeys(ctx context.Context, t *target, wanted ...keyedRows) (had bool, err error) {
	w := l.write
	name, count := t.Schema.QualifiedName(), w.store.locks.count(&w.session.owner)
	for _, some := range wanted {
		count += int(some.rows.NumRows())
	}
	embedded := slices.ContainsFunc(t.Layout.Shards, func(shard int) bool { return w.participants[shard].Embedded() })
	switch {
	case l.holdsExclusive(name):
		return true, nil
	case count > mostRowLocks && embedded:
		return false, w.Lock(ctx, name)
	}
	if err := l.lockShared(ctx, name); err != nil || count > mostRowLocks {
		return true, err
	}
	had = true
	for _, row := range hashKeys(t.Schema, wanted) {
		held, err := w.store.locks.acquire(ctx, &w.session.owner, resource{name, row}, exclusive, LockTimeout)
		if err != nil {
			return false, l.failOnDeadlock(err)
		}
		had = had && held
	}
	return had, nil
}

// hashKeys is in order, so that two statements that want the same rows do not deadlock. A key with a NULL equals no other.
func hashKeys(table *schema.Table, wanted []keyedRows) (hashes []uint64) {
	var encoded []byte
	for _, some := range wanted {
		for _, columns := range some.keys {
			for row := range int(some.rows.NumRows()) {
				key := keyOf(table, columns, some.rows, row)
				if slices.ContainsFunc(key, schema.Value.IsNull) {
					continue
				}
				encoded = encoded[:0]
				for i, ordinal := range columns {
					encoded = schema.AppendKey(append(encoded, byte(ordinal)), key[i], table.Columns[ordinal].Type.Collation)
				}
				hashes = append(hashes, maphash.Bytes(rowSeed, encoded)|1)
			}
		}
	}
	slices.Sort(hashes)
	return hashes
}

// everyKey lists the keys by which a new row can meet another.
func (t *target) everyKey() [][]int {
	keys := algebra.Map(catalog.UniqueKeys(t.Schema), func(index schema.Index) []int { return index.Columns })
	own := catalog.RowKey(t.Schema, t.Layout)
	if own != nil && !slices.ContainsFunc(keys, func(key []int) bool { return slices.Equal(key, own) }) {
		keys = append(keys, own)
	}
	return keys
}

// lockChanges locks the rows of the changes that were added since it last ran. It runs as late as it can,
// so that a large write takes its table alone at once, and not while it shares it with another that wants the same.
func (l *locker) lockChanges(ctx context.Context) error {
	w := l.write
	for _, name := range slices.Sorted(maps.Keys(w.targets)) {
		t := w.targets[name]
		unlocked := t.unlocked
		t.unlocked = nil
		if len(unlocked) == 0 {
			continue
		}
		if slices.ContainsFunc(unlocked, func(some keyedRows) bool { return some.rows == nil }) {
			if err := w.Lock(ctx, name); err != nil {
				return err
			}
		} else if _, err := l.lockKeys(ctx, t, unlocked...); err != nil {
			return err
		}
	}
	return nil
}

// LockRows keeps others off some rows until the write ends, and reports whether they are still as they were read.
// Call it before the changes that rest on them. For an adopted table, recovery makes the same test before it repeats those.
func (w *Write) LockRows(ctx context.Context, table *schema.Table, read Image) (unchanged bool, err error) {
	t, err := w.target(table)
	if err != nil || w.Owns(table) {
		return true, err
	}
	if _, err := w.locks.lockKeys(ctx, t, keyedRows{[][]int{read.Key}, read.Rows}); err != nil {
		return false, err
	}
	found, shards, err := w.readRows(ctx, t, read, holders(t.Layout, read.Key), true)
	if err != nil {
		return false, err
	}
	copies := [][][]schema.Value{slices.Concat(found...)}
	if t.Layout.Spread == shardmap.Replicated {
		copies = algebra.Map(shards, func(shard int) [][]schema.Value { return found[shard] })
	}
	for _, rows := range copies {
		if read.firstChanged(table, rows) != nil {
			return false, nil
		}
	}
	w.serial++
	for _, shard := range shards {
		if table.Adopted && len(found[shard]) > 0 {
			rows := batchOf(table, found[shard])
			w.addChange(t, shard, &change{Kind: expecting, Key: read.Key, Set: read.Columns, rows: rows}, backends.Size(rows))
		}
	}
	return true, nil
}

// Find reads and locks the rows that agree with one of the batch's in the columns of a unique key. It sees the flushed changes.
// Unless the write owns the table, another router may still add a row with such a key: the shard then refuses the second.
func (w *Write) Find(ctx context.Context, table *schema.Table, columns []int, rows arrow.RecordBatch) ([][]schema.Value, error) {
	t, err := w.target(table)
	if err != nil {
		return nil, err
	}
	if _, err := w.locks.lockKeys(ctx, t, keyedRows{[][]int{columns}, rows}); err != nil {
		return nil, err
	}
	for {
		byShard, _, err := w.readRows(ctx, t, Image{columns, table.Ordinals(), rows}, oneHolder(t.Layout, columns), !w.Owns(table))
		found := slices.Concat(byShard...)
		if err != nil || len(found) == 0 || w.locks.holdsExclusive(table.QualifiedName()) {
			return found, err
		}
		// Another writer may know the same rows by another key.
		had, err := w.locks.lockKeys(ctx, t, keyedRows{t.everyKey(), batchOf(table, found)})
		if had || err != nil {
			return found, err
		}
	}
}

// readRows gives, by shard, the rows that have the keys of an image, and lists the shards that it asked. To lock them it asks
// in ascending order, as an application that locks rows on several is likely to.
func (w *Write) readRows(ctx context.Context, t *target, wanted Image, shardsOf shardPicker, lock bool) ([][][]schema.Value, []int, error) {
	batches, err := w.split(&t.Table, wanted.Rows, shardsOf)
	if err != nil {
		return nil, nil, err
	}
	found, shards := make([][][]schema.Value, len(batches)), shardsWithRows(batches)
	read := func(conn *meta.Conn) (err error) {
		found[conn.Shard.Number], err = readRowsOn(ctx, conn, t.Schema, Image{wanted.Key, wanted.Columns, batches[conn.Shard.Number]}, lock)
		return err
	}
	if !lock && w.flushed == 0 {
		return found, shards, w.withoutTransaction(shards, read)
	}
	if !lock {
		return found, shards, w.onShards(ctx, shards, []schema.Name{t.Schema.QualifiedName()}, read)
	}
	for _, shard := range shards {
		w.participants[shard].use(t.Schema.QualifiedName())
		if err := w.onShards(ctx, []int{shard}, nil, read); err != nil {
			return nil, nil, err
		}
	}
	return found, shards, nil
}

// withoutTransaction does work side by side on shards that the write has locked.
func (w *Write) withoutTransaction(shards []int, work func(*meta.Conn) error) error {
	return inParallel(shards, func(shard int) error {
		conn, err := w.conn(shard)
		if err != nil {
			return err
		}
		return work(conn)
	})
}

// readRowsOn reads the rows that have the keys of an image. Their other columns are NULL.
func readRowsOn(ctx context.Context, conn *meta.Conn, table *schema.Table, wanted Image, lock bool) (found [][]schema.Value, err error) {
	types := algebra.Map(wanted.Columns, func(ordinal int) schema.Type { return table.Columns[ordinal].Type })
	err = eachMatch(conn.Shard.Dialect(), table, wanted.Key, []arrow.RecordBatch{wanted.Rows}, func(condition string) error {
		rows, err := conn.Query(ctx, conn.Shard.Dialect().SelectByKey(table, wanted.Columns, condition, lock), types...)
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

// changedRow finds a row that is not as a change expects it, or gives nil. It fails for a change of which that cannot be told.
func (c *change) changedRow(ctx context.Context, conn *meta.Conn) ([]schema.Value, error) {
	switch {
	case c.Kind == running && c.table.Adopted && !conn.Shard.Dialect().Embedded:
		return nil, schema.ErrUnknown.Errorf("it deletes from table %s by a condition, "+
			"which rows that the application has written since may meet too", c.table.Name)
	case c.Kind != expecting:
		return nil, nil
	}
	image := Image{Key: c.Key, Columns: c.Set, Rows: c.rows}
	now, err := readRowsOn(ctx, conn, c.table, image, true)
	if err != nil {
		return nil, err
	}
	return image.firstChanged(c.table, now), nil
}

// verifyUnchanged fails where going on could undo what an application has written since the row locks were lost.
func (c *change) verifyUnchanged(ctx context.Context, conn *meta.Conn) error {
	row, err := c.changedRow(ctx, conn)
	if row == nil {
		return err
	}
	return schema.ErrUnknown.Errorf("the application has since changed the row of table %s with %s",
		c.table.Name, formatRow(c.table, c.Key, row))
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
