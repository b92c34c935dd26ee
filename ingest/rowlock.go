package ingest

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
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
func (w *Write) Owns(table *schema.Table) bool { return !table.Adopted && w.hasAlone(table.Name) }

func (w *Write) hasAlone(name string) bool { return slices.Contains(w.locked, name) }

// share keeps those who want a table alone off it, in this router.
func (w *Write) share(ctx context.Context, name string) error {
	if w.store.locks.mode(&w.hold.owner, name) != 0 {
		return nil
	}
	if r := w.store.doubtAbout(name); r != nil {
		if err := w.recoverFirst(ctx, r, name, w.HoldsNothing()); err != nil {
			return err
		}
	}
	if _, err := w.store.locks.acquire(ctx, &w.hold.owner, resource{name: name}, shared, LockTimeout); err != nil {
		return w.spoilOnDeadlock(err)
	}
	return w.checkTargets()
}

func (w *Write) spoilOnDeadlock(err error) error {
	if schema.HasCode(err, backends.ErrDeadlock) {
		w.failure = err
	}
	return err
}

// keyed is some rows, with the keys by which they are to be locked.
type keyed struct {
	keys [][]int
	rows arrow.RecordBatch
}

var rowSeed = maphash.MakeSeed()

// lockKeys takes the router's locks, and reports whether the write had all of them already.
func (w *Write) lockKeys(ctx context.Context, t *target, wanted ...keyed) (had bool, err error) {
	name, count := t.table.Name, w.store.locks.count(&w.hold.owner)
	for _, some := range wanted {
		count += int(some.rows.NumRows())
	}
	embedded := slices.ContainsFunc(t.layout.Shards, func(shard int) bool { return w.shares[shard].embedded() })
	switch {
	case w.hasAlone(name):
		return true, nil
	case count > mostRowLocks && embedded:
		return false, w.Lock(ctx, name)
	}
	if err := w.share(ctx, name); err != nil || count > mostRowLocks {
		return true, err
	}
	had = true
	for _, row := range hashKeys(t.table, wanted) {
		held, err := w.store.locks.acquire(ctx, &w.hold.owner, resource{name, row}, exclusive, LockTimeout)
		if err != nil {
			return false, w.spoilOnDeadlock(err)
		}
		had = had && held
	}
	return had, nil
}

// hashKeys is in order, so that two statements that want the same rows do not deadlock. A key with a NULL equals no other.
func hashKeys(table *schema.Table, wanted []keyed) (hashes []uint64) {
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
func (t *served) everyKey() [][]int {
	keys := algebra.Map(UniqueKeys(t.table), func(index schema.Index) []int { return index.Columns })
	own := RowKey(t.table, t.layout)
	if own != nil && !slices.ContainsFunc(keys, func(key []int) bool { return slices.Equal(key, own) }) {
		keys = append(keys, own)
	}
	return keys
}

// lockChanges locks the rows of the changes that were added since it last ran. It runs as late as it can,
// so that a large write takes its table alone at once, and not while it shares it with another that wants the same.
func (w *Write) lockChanges(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(w.targets)) {
		t := w.targets[name]
		unlocked := t.unlocked
		if t.unlocked = nil; len(unlocked) == 0 {
			continue
		}
		if slices.ContainsFunc(unlocked, func(some keyed) bool { return some.rows == nil }) {
			if err := w.Lock(ctx, name); err != nil {
				return err
			}
		} else if _, err := w.lockKeys(ctx, t, unlocked...); err != nil {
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
	if _, err := w.lockKeys(ctx, t, keyed{[][]int{read.Key}, read.Rows}); err != nil {
		return false, err
	}
	found, shards, err := w.readRows(ctx, t, read, holders(t.layout, read.Key), true)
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
		if table.Adopted && len(found[shard]) > 0 {
			rows := batchOf(table, found[shard])
			w.keep(t, shard, &change{Kind: expecting, Key: read.Key, Set: read.Columns, rows: rows}, backends.Size(rows))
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
	if _, err := w.lockKeys(ctx, t, keyed{[][]int{columns}, rows}); err != nil {
		return nil, err
	}
	for {
		byShard, _, err := w.readRows(ctx, t, Image{columns, everyColumn(table), rows}, oneHolder(t.layout, columns), !w.Owns(table))
		found := slices.Concat(byShard...)
		if err != nil || len(found) == 0 || w.hasAlone(table.Name) {
			return found, err
		}
		// Another writer may know the same rows by another key.
		had, err := w.lockKeys(ctx, t, keyed{t.everyKey(), batchOf(table, found)})
		if had || err != nil {
			return found, err
		}
	}
}

// readRows gives, by shard, the rows that have the keys of an image, and lists the shards that it asked. To lock them it asks
// in ascending order, as an application that locks rows on several is likely to.
func (w *Write) readRows(ctx context.Context, t *target, wanted Image, shardsOf shardPicker, lock bool) ([][][]schema.Value, []int, error) {
	batches, err := w.split(&t.served, wanted.Rows, shardsOf)
	if err != nil {
		return nil, nil, err
	}
	found, shards := make([][][]schema.Value, len(batches)), shardsWithRows(batches)
	read := func(l *link) (err error) {
		found[l.shard.number], err = l.readRows(ctx, t.table, Image{wanted.Key, wanted.Columns, batches[l.shard.number]}, lock)
		return err
	}
	if !lock && w.flushed == 0 {
		return found, shards, w.withoutTransaction(shards, read)
	}
	if !lock {
		return found, shards, w.onShards(ctx, shards, []string{t.table.Name}, read)
	}
	for _, shard := range shards {
		w.shares[shard].use(t.table.Name)
		if err := w.onShards(ctx, []int{shard}, nil, read); err != nil {
			return nil, nil, err
		}
	}
	return found, shards, nil
}

// withoutTransaction does work side by side on shards that the write has locked.
func (w *Write) withoutTransaction(shards []int, work func(*link) error) error {
	return together(shards, func(shard int) error {
		l, err := w.link(shard)
		if err != nil {
			return err
		}
		return work(l)
	})
}

// readRows reads the rows that have the keys of an image. Their other columns are NULL.
func (l *link) readRows(ctx context.Context, table *schema.Table, wanted Image, lock bool) (found [][]schema.Value, err error) {
	types := algebra.Map(wanted.Columns, func(ordinal int) schema.Type { return table.Columns[ordinal].Type })
	err = eachMatch(l.shard.Dialect(), table, wanted.Key, []arrow.RecordBatch{wanted.Rows}, func(condition string) error {
		rows, err := l.rows(ctx, l.shard.Dialect().SelectByKey(table, wanted.Columns, condition, lock), types...)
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
		case c.Kind == running && c.table.Adopted && !l.shard.Dialect().Embedded:
			return schema.ErrUnknown.Errorf("it deletes from table %s by a condition, which rows that the application has written since may meet too", c.table.Name)
		case c.Kind != expecting:
			continue
		}
		image := Image{Key: c.Key, Columns: c.Set, Rows: c.rows}
		now, err := l.readRows(ctx, c.table, image, true)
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
