package dml

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/ingest"
	"kintsugi/schema"
	"kintsugi/txn"
)

// slot follows one row through the statement. Stored is nil for a new row, and now for one that was replaced.
type slot struct {
	stored, now []schema.Value
	// foundBy is the key that found the stored row.
	foundBy int
}

// workingSet is the rows that some pending ones touch, by each key.
type workingSet struct {
	*resolver
	slots []*slot
	byKey []map[string]*slot
}

func (ws *workingSet) index(s *slot, as *slot) {
	for i, key := range ws.keys {
		if encoded := ws.keyOf(key, s.now); encoded != "" {
			ws.byKey[i][encoded] = as
		}
	}
}

func (ws *workingSet) place(s *slot) {
	ws.slots = append(ws.slots, s)
	ws.index(s, s)
}

// conflicting finds the first key by which a row meets another.
func (ws *workingSet) conflicting(row []schema.Value) (*slot, schema.Index) {
	for i, key := range ws.keys {
		if s := ws.byKey[i][ws.keyOf(key, row)]; s != nil {
			return s, key
		}
	}
	return nil, schema.Index{}
}

func (r *resolver) resolve(ctx context.Context) error {
	ws := &workingSet{resolver: r}
	if err := ws.fetch(ctx); err != nil {
		return err
	}
	next := r.Number
	for _, row := range r.pending {
		if err := ws.settle(row); err != nil {
			return err
		}
	}
	r.pending, r.Number = nil, next
	return ws.store(ctx)
}

func (ws *workingSet) fetch(ctx context.Context) error {
	for range ws.keys {
		ws.byKey = append(ws.byKey, map[string]*slot{})
	}
	wanted := ingest.NewBatcher(ws.Table.Types(), func(rows arrow.RecordBatch) error {
		for i, key := range ws.keys {
			found, err := ws.w.Find(ctx, ws.Table, key.Columns, rows)
			if err != nil {
				return err
			}
			for _, row := range found {
				if ws.byKey[i][ws.keyOf(key, row)] == nil {
					ws.place(&slot{stored: row, now: row, foundBy: i})
				}
			}
		}
		return nil
	})
	for _, row := range ws.pending {
		if err := wanted.Add(row[:len(ws.Row)]); err != nil {
			return err
		}
	}
	return wanted.Flush()
}

func (ws *workingSet) settle(pending []schema.Value) error {
	width, notes := len(ws.Row), len(pending)-2
	row := pending[:width]
	ws.Number = pending[notes+1].Int()
	other, _ := ws.conflicting(row)
	switch {
	case other == nil:
	case ws.conflict == algebra.SkipOnConflict:
		return nil
	case ws.conflict == algebra.UpdateOnConflict:
		return ws.update(other, pending[:notes])
	default:
		for ; other != nil; other, _ = ws.conflicting(row) {
			// With one key MySQL overwrites the row, and does not count that if nothing changes.
			if !slices.Equal(other.now, row) || len(catalog.UniqueKeys(ws.Table)) > 1 {
				ws.outcome.Affected++
			}
			ws.index(other, nil)
			other.now = nil
		}
	}
	ws.place(&slot{now: row})
	ws.noteID(row, pending[notes].Int() != 0)
	ws.outcome.Affected++
	return nil
}

// update applies ON DUPLICATE KEY UPDATE, which also reads the new row and the extra values.
func (ws *workingSet) update(other *slot, fresh []schema.Value) error {
	row := slices.Clone(other.now)
	for _, a := range ws.onDuplicate.Items {
		v, err := evaluate(ws.onDuplicate, a, row, fresh)
		if err != nil {
			return err
		}
		row[a.Ordinal], err = ws.Convert(a, v, a.Value.Type())
		if err != nil {
			return err
		}
	}
	if slices.Equal(row, other.now) {
		ws.outcome.Unchanged++
		return nil
	}
	if err := ws.finishUpdated(ws.Filler, ws.onDuplicate.Items, row); err != nil {
		return err
	}
	ws.index(other, nil)
	if third, key := ws.conflicting(row); third != nil {
		return backends.Duplicate(ws.Table, key, func(ordinal int) schema.Value { return row[ordinal] })
	}
	other.now = row
	ws.index(other, other)
	ws.noteID(row, false)
	ws.outcome.Affected += 2
	return nil
}

// store deletes before it inserts, so that a key may pass from one row to another.
func (ws *workingSet) store(ctx context.Context) error {
	changed := slices.DeleteFunc(ws.slots, func(s *slot) bool { return slices.Equal(s.stored, s.now) })
	if ws.Table.Adopted {
		if err := ws.lockStored(ctx, changed); err != nil {
			return err
		}
	}
	if ws.Table.Adopted && ws.conflict == algebra.UpdateOnConflict {
		if err := ws.updateInPlace(ctx, changed); err != nil {
			return err
		}
	}
	for i, key := range ws.keys {
		deletes := ws.newDeleter(ctx, ws.Table, key.Columns)
		if err := addSlots(deletes, changed, func(s *slot) []schema.Value { return when(s.foundBy == i, s.stored) }); err != nil {
			return err
		}
	}
	return addSlots(ws.batches, changed, func(s *slot) []schema.Value { return s.now })
}

// lockStored adds the other copies of a replicated row to the one that Find has locked, and tells recovery what to expect.
func (ws *workingSet) lockStored(ctx context.Context, slots []*slot) error {
	for i, key := range ws.keys {
		locks := ingest.NewBatcher(ws.Table.Types(), func(rows arrow.RecordBatch) error {
			unchanged, err := ws.w.LockRows(ctx, ws.Table, txn.Image{Key: key.Columns, Columns: ws.Table.Ordinals(), Rows: rows})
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
func (ws *workingSet) updateInPlace(ctx context.Context, slots []*slot) error {
	updates, err := ws.newUpdater(ctx, ws.Table, ws.onDuplicate.Items)
	if err != nil {
		return err
	}
	for _, s := range slots {
		if s.stored == nil {
			continue
		}
		if err := updates.add(s.stored, s.now); err != nil {
			return err
		}
		s.stored, s.now = nil, nil
	}
	return updates.Flush()
}

func when(condition bool, row []schema.Value) []schema.Value {
	if condition {
		return row
	}
	return nil
}

// addSlots adds the row that is picked from each slot, unless that is nil.
func addSlots(rows *ingest.Batcher, slots []*slot, pick func(*slot) []schema.Value) error {
	for _, s := range slots {
		if row := pick(s); row != nil {
			if err := rows.Add(row); err != nil {
				return err
			}
		}
	}
	return rows.Flush()
}
