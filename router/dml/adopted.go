package dml

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/ingest"
	"kintsugi/schema"
)

// updater changes an adopted table's rows in place: deleting one could set off its application's cascades and triggers.
type updater struct {
	*ingest.Batcher
	table *schema.Table
	// fixed lists the columns that find a row and its shard.
	fixed []int
}

func (j *job) newUpdater(ctx context.Context, table *schema.Table, set []algebra.Assignment) (*updater, error) {
	_, layout, err := j.w.Table(table.QualifiedName())
	if err != nil {
		return nil, err
	}
	fixed := slices.Clone(catalog.RowKey(table, layout))
	if fixed == nil {
		return nil, refuse("updating the adopted table "+table.Name+", which has no key that holds over all shards,",
			"give it such a key, or update it on the shards")
	}
	if layout.Key >= 0 {
		fixed = append(fixed, layout.Key)
	}
	written := slices.DeleteFunc(algebra.ChangedBy(table, set), func(ordinal int) bool { return slices.Contains(fixed, ordinal) })
	rows := ingest.NewBatcher(table.Types(), func(rows arrow.RecordBatch) error { return j.w.Update(ctx, table, written, rows) })
	return &updater{Batcher: rows, table: table, fixed: fixed}, nil
}

func (u *updater) add(old, now []schema.Value) error {
	if slices.Equal(old, now) {
		return nil
	}
	for _, ordinal := range u.fixed {
		if old[ordinal] != now[ordinal] {
			return refuse("changing the key column '"+u.table.Columns[ordinal].Name+"' of the adopted table "+u.table.Name,
				"delete the row and insert it again")
		}
	}
	return u.Add(now)
}
