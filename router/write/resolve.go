package write

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Conflicts are settled in memory, resolveRows at a time. Rows that may conflict by
// several keys cannot be taken apart, and are settled together, up to entangledRows.
var resolveRows, entangledRows = 50_000, 1_000_000

// resolver gives INSERT IGNORE, REPLACE and ON DUPLICATE KEY UPDATE the effect that they have row by row.
// It locks the rows that it reads, so they stay as they are.
type resolver struct {
	*filler
	conflict Conflict
	updates  []assignment
	// keys lists the unique keys that a new row may break.
	keys []schema.Index
	// A pending row has the table's columns, the extra ones, whether its id was generated, and its number.
	pending [][]schema.Value
	types   []schema.Type
	// sorted takes the rows of a large statement, each followed by its key, so that they come back key by key.
	space  backends.Workspace
	sorted *batcher
}

func (f *filler) newResolver(conflict Conflict, updates []assignment, extra []schema.Type) (*resolver, error) {
	number := schema.Type{Base: schema.BigInt}
	r := &resolver{filler: f, conflict: conflict, updates: updates, types: slices.Concat(f.table.Types(), extra, []schema.Type{number, number})}
	_, layout, err := f.w.Table(f.table.Name)
	if err != nil {
		return nil, err
	}
	for _, key := range catalog.UniqueKeys(f.table) {
		switch {
		case slices.Contains(key.Columns, f.auto) && slices.Contains(f.omitted, f.auto):
			continue
		case !key.Local:
		case layout.Key < 0 || slices.Contains(key.Columns, layout.Key):
			return nil, refuse("settling conflicts on key "+key.Name+", which the shards of table "+f.table.Name+" do not enforce as one,", "use a plain INSERT")
		default:
			key.Columns = append(slices.Clone(key.Columns), layout.Key)
		}
		r.keys = append(r.keys, key)
	}
	f.mayMissRows = !f.w.Owns(f.table)
	return r, nil
}

// keyOf is "" where the key has a NULL, and so equals no other.
func (r *resolver) keyOf(key schema.Index, row []schema.Value) string {
	if slices.ContainsFunc(key.Columns, func(ordinal int) bool { return row[ordinal].IsNull() }) {
		return ""
	}
	return txn.EncodeKey(r.table, key.Columns, row)
}

func (r *resolver) add(ctx context.Context, extra []schema.Value) error {
	if err := r.complete(ctx); err != nil {
		return err
	}
	r.pending = append(r.pending, slices.Concat(r.row, extra, []schema.Value{schema.BoolValue(r.generated), schema.IntValue(r.number - 1)}))
	switch {
	case len(r.pending) < resolveRows:
		return nil
	case len(r.keys) == 0:
		return r.resolve(ctx)
	case len(r.keys) == 1 && !overlap(assigned(r.table, r.updates), r.keys[0].Columns):
		return r.setAside(ctx)
	case len(r.pending) > entangledRows:
		return refuse(fmt.Sprintf("settling the conflicts of more than %d rows by several unique keys, or by one that is assigned,", entangledRows), "split the statement")
	}
	return nil
}

func (r *resolver) sortedTypes() []schema.Type {
	return append(slices.Clone(r.types), schema.Type{Base: schema.LongBlob})
}

func (r *resolver) setAside(ctx context.Context) (err error) {
	if r.space == nil {
		if r.space, err = r.Store.Workspace(ctx); err != nil {
			return err
		}
		if r.sorted, err = spool(ctx, r.space, "pending", r.sortedTypes()); err != nil {
			return err
		}
	}
	for _, row := range r.pending {
		if err := r.sorted.add(append(row, schema.BytesValue(r.keyOf(r.keys[0], row)))); err != nil {
			return err
		}
	}
	r.pending = nil
	return r.sorted.flush()
}

func (r *resolver) finish(ctx context.Context) error {
	if r.space != nil {
		if err := r.setAside(ctx); err != nil {
			return err
		}
		width, last := len(r.types), ""
		err := eachSpooled(ctx, r.space, fmt.Sprintf("FROM pending ORDER BY c%d, c%d", width+1, width), r.sortedTypes(), func(row []schema.Value) (err error) {
			key := row[width].Text()
			if len(r.pending) >= resolveRows && (key != last || key == "") {
				err = r.resolve(ctx)
			}
			r.pending, last = append(r.pending, slices.Clone(row[:width])), key
			return err
		})
		if err != nil {
			return err
		}
	}
	return r.resolve(ctx)
}

func (r *resolver) close() {
	if r.space != nil {
		r.space.Release()
	}
}

// slot follows one row through the statement. Stored is nil for a new row, and now for one that was replaced.
type slot struct {
	stored, now []schema.Value
	// foundBy is the key that found the stored row.
	foundBy int
}

// board is the rows that some pending ones touch, by each key.
type board struct {
	*resolver
	slots []*slot
	byKey []map[string]*slot
}

func (b *board) index(s *slot, as *slot) {
	for i, key := range b.keys {
		if encoded := b.keyOf(key, s.now); encoded != "" {
			b.byKey[i][encoded] = as
		}
	}
}

func (b *board) place(s *slot) {
	b.slots = append(b.slots, s)
	b.index(s, s)
}

// clash finds the first key by which a row meets another.
func (b *board) clash(row []schema.Value) (*slot, schema.Index) {
	for i, key := range b.keys {
		if s := b.byKey[i][b.keyOf(key, row)]; s != nil {
			return s, key
		}
	}
	return nil, schema.Index{}
}

func (r *resolver) resolve(ctx context.Context) error {
	b := &board{resolver: r}
	if err := b.fetch(ctx); err != nil {
		return err
	}
	next := r.number
	for _, row := range r.pending {
		if err := b.settle(row); err != nil {
			return err
		}
	}
	r.pending, r.number = nil, next
	return b.store(ctx)
}

func (b *board) fetch(ctx context.Context) error {
	for range b.keys {
		b.byKey = append(b.byKey, map[string]*slot{})
	}
	wanted := newBatcher(b.table.Types(), func(rows arrow.RecordBatch) error {
		for i, key := range b.keys {
			found, err := b.w.Find(ctx, b.table, key.Columns, rows)
			if err != nil {
				return err
			}
			for _, row := range found {
				if b.byKey[i][b.keyOf(key, row)] == nil {
					b.place(&slot{stored: row, now: row, foundBy: i})
				}
			}
		}
		return nil
	})
	for _, row := range b.pending {
		if err := wanted.add(row[:len(b.row)]); err != nil {
			return err
		}
	}
	return wanted.flush()
}

func (b *board) settle(pending []schema.Value) error {
	width, notes := len(b.row), len(pending)-2
	row := pending[:width]
	b.number = pending[notes+1].Int()
	other, _ := b.clash(row)
	switch {
	case other == nil:
	case b.conflict == Ignore:
		return nil
	case b.conflict == merge:
		return b.merge(other, pending[:notes])
	default:
		for ; other != nil; other, _ = b.clash(row) {
			// With one key MySQL overwrites the row, and does not count that if nothing changes.
			if !slices.Equal(other.now, row) || len(catalog.UniqueKeys(b.table)) > 1 {
				b.outcome.Affected++
			}
			b.index(other, nil)
			other.now = nil
		}
	}
	b.place(&slot{now: row})
	b.noteID(row, pending[notes].Int() != 0)
	b.outcome.Affected++
	return nil
}

func (b *board) merge(other *slot, fresh []schema.Value) error {
	values := slices.Concat(other.now, fresh)
	changed, err := b.assign(b.updates, other.now, values)
	if err != nil || !changed {
		b.outcome.Unchanged++
		return err
	}
	row := values[:len(other.now)]
	b.index(other, nil)
	if third, key := b.clash(row); third != nil {
		return backends.Duplicate(b.table, key, func(ordinal int) schema.Value { return row[ordinal] })
	}
	other.now = row
	b.index(other, other)
	b.noteID(row, false)
	b.outcome.Affected += 2
	return nil
}

// store deletes before it inserts, so that a key may pass from one row to another.
func (b *board) store(ctx context.Context) error {
	changed := slices.DeleteFunc(b.slots, func(s *slot) bool { return slices.Equal(s.stored, s.now) })
	if b.table.Adopted {
		if err := b.lockStored(ctx, changed); err != nil {
			return err
		}
	}
	if b.table.Adopted && b.conflict == merge {
		if err := b.updateInPlace(ctx, changed); err != nil {
			return err
		}
	}
	for i, key := range b.keys {
		deletes := newBatcher(b.table.Types(), func(rows arrow.RecordBatch) error { return b.w.DeleteBy(ctx, b.table, key.Columns, rows) })
		if err := addSlots(deletes, changed, func(s *slot) []schema.Value { return when(s.foundBy == i, s.stored) }); err != nil {
			return err
		}
	}
	return addSlots(b.inserter(ctx, b.table), changed, func(s *slot) []schema.Value { return s.now })
}

// lockStored adds the other copies of a replicated row to the one that Find has locked, and tells recovery what to expect.
func (b *board) lockStored(ctx context.Context, slots []*slot) error {
	for i, key := range b.keys {
		locks := newBatcher(b.table.Types(), func(rows arrow.RecordBatch) error {
			unchanged, err := b.w.LockRows(ctx, b.table, txn.Image{Key: key.Columns, Columns: allColumns(b.table), Rows: rows})
			if err == nil && !unchanged {
				return errKeepsChanging
			}
			return err
		})
		if err := addSlots(locks, slots, func(s *slot) []schema.Value { return when(s.foundBy == i, s.stored) }); err != nil {
			return err
		}
	}
	return nil
}

// updateInPlace changes the stored rows, and empties their slots.
func (b *board) updateInPlace(ctx context.Context, slots []*slot) error {
	updater, err := b.newUpdater(assigned(b.table, b.updates))
	if err != nil {
		return err
	}
	updates := newBatcher(b.table.Types(), func(rows arrow.RecordBatch) error { return b.w.Update(ctx, b.table, updater.set, rows) })
	for _, s := range slots {
		if s.stored == nil {
			continue
		}
		if err := checkKeysKept(b.table, updater.fixed, s.stored, s.now); err != nil {
			return err
		}
		if err := updates.add(s.now); err != nil {
			return err
		}
		s.stored, s.now = nil, nil
	}
	return updates.flush()
}

func when(condition bool, row []schema.Value) []schema.Value {
	if condition {
		return row
	}
	return nil
}

// addSlots adds the row that is picked from each slot, unless that is nil.
func addSlots(rows *batcher, slots []*slot, pick func(*slot) []schema.Value) error {
	for _, s := range slots {
		if row := pick(s); row != nil {
			if err := rows.add(row); err != nil {
				return err
			}
		}
	}
	return rows.flush()
}
