package write

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/txn"
)

// updateAdopted changes an adopted table's rows by their keys.
func (m *mutation) updateAdopted(ctx context.Context) error {
	columns, err := m.newUpdater(assigned(m.table, m.list))
	if err != nil {
		return err
	}
	m.read = m.columnsRead()
	updates := newBatcher(m.table.Types(), func(rows arrow.RecordBatch) error { return m.w.Update(ctx, m.table, columns.set, rows) })
	err = m.eachLocked(ctx, func(old, now []schema.Value) error {
		if slices.Equal(old, now) {
			return nil
		}
		if err := checkKeysKept(m.table, columns.fixed, old, now); err != nil {
			return err
		}
		return updates.add(now)
	})
	if err != nil {
		return err
	}
	return updates.flush()
}

// updater changes an adopted table's rows in place: deleting one could set off its application's cascades and triggers.
type updater struct {
	// fixed lists the columns that find a row and its shard, and set those that are written.
	fixed, set []int
}

func (f *filler) newUpdater(set []int) (updater, error) {
	_, layout, err := f.w.Table(f.table.Name)
	if err != nil {
		return updater{}, err
	}
	fixed := slices.Clone(catalog.RowKey(f.table, layout))
	if fixed == nil {
		return updater{}, refuse("updating the adopted table "+f.table.Name+", which has no key that holds over all shards,",
			"give it such a key, or update it on the shards")
	}
	if layout.Key >= 0 {
		fixed = append(fixed, layout.Key)
	}
	return updater{fixed: fixed, set: slices.DeleteFunc(set, func(ordinal int) bool { return slices.Contains(fixed, ordinal) })}, nil
}

func checkKeysKept(table *schema.Table, fixed []int, old, now []schema.Value) error {
	for _, ordinal := range fixed {
		if old[ordinal] != now[ordinal] {
			return refuse("changing the key column '"+table.Columns[ordinal].Name+"' of the adopted table "+table.Name, "delete the row and insert it again")
		}
	}
	return nil
}

// deleteKeyless has the shards run the condition, under their own row locks.
func (m *mutation) deleteKeyless(ctx context.Context) error {
	conditions := m.pushedConditions(ctx)
	if conditions == nil {
		return refuse("this statement on the adopted table "+m.table.Name+", which has no key that holds over all shards,",
			"use a plain WHERE, or give it such a key")
	}
	m.tally = &txn.Tally{}
	return m.w.DeleteWhere(m.table, conditions, m.tally)
}
