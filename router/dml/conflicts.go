package dml

import (
	"context"
	"fmt"
	"slices"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Conflicts are settled in memory, resolveRows at a time. Rows that may conflict by
// several keys cannot be taken apart, and are settled together, up to mostTogether.
var resolveRows, mostTogether = 50_000, 1_000_000

// resolver gives INSERT IGNORE, REPLACE and ON DUPLICATE KEY UPDATE the effect that they have row by row.
// It locks the rows that it reads, so they stay as they are.
type resolver struct {
	*inserter
	*job
	conflict    algebra.Conflict
	onDuplicate *algebra.SetList
	// keys lists the unique keys that a new row may break.
	keys []schema.Index
	// A pending row has the table's columns, the extra ones, whether its id was generated, and its number.
	pending [][]schema.Value
	// sorted takes the rows of a large statement, so that they come back key by key.
	sorted *sorter
}

func newResolver(in *inserter, conflict algebra.Conflict, onDuplicate *algebra.SetList) (*resolver, error) {
	j, table := in.job, in.Table
	types := table.Types()
	if onDuplicate == nil {
		onDuplicate = &algebra.SetList{}
	} else {
		types = algebra.TypesOf(onDuplicate.Reads[len(table.Columns):])
	}
	number := schema.Type{Base: schema.BigInt}
	r := &resolver{inserter: in, job: j, conflict: conflict, onDuplicate: onDuplicate, sorted: j.newSorter(append(types, number, number))}
	_, layout, err := j.w.Table(table.QualifiedName())
	if err != nil {
		return nil, err
	}
	for _, key := range catalog.UniqueKeys(table) {
		switch {
		case in.GeneratesAll(key.Columns):
			continue
		case !key.Local:
		case layout.Key < 0 || slices.Contains(key.Columns, layout.Key):
			return nil, refuse("settling conflicts on key "+key.Name+", which the shards of table "+table.Name+" do not enforce as one,",
				"use a plain INSERT")
		default:
			key.Columns = append(slices.Clone(key.Columns), layout.Key)
		}
		r.keys = append(r.keys, key)
	}
	j.mayMissRows = !j.w.Owns(table)
	return r, nil
}

// keyOf is "" where the key has a NULL, and so equals no other.
func (r *resolver) keyOf(key schema.Index, row []schema.Value) string {
	if slices.ContainsFunc(key.Columns, func(ordinal int) bool { return row[ordinal].IsNull() }) {
		return ""
	}
	return txn.EncodeKey(r.Table, key.Columns, row)
}

// queue takes the row that the filler has just completed.
func (r *resolver) queue(ctx context.Context, extra []schema.Value) error {
	notes := []schema.Value{schema.BoolValue(r.Generated), schema.IntValue(r.Number - 1)}
	r.pending = append(r.pending, slices.Concat(r.Row, extra, notes))
	switch {
	case len(r.pending) < resolveRows:
		return nil
	case len(r.keys) == 0:
		return r.resolve(ctx)
	case len(r.keys) == 1 && !overlap(algebra.ChangedBy(r.Table, r.onDuplicate.Items), r.keys[0].Columns):
		return r.setAside(ctx)
	case len(r.pending) > mostTogether:
		return refuse(fmt.Sprintf("settling the conflicts of more than %d rows by several unique keys, or by one that is assigned,",
			mostTogether), "split the statement")
	}
	return nil
}

func (r *resolver) setAside(ctx context.Context) error {
	for _, row := range r.pending {
		if err := r.sorted.add(ctx, r.keyOf(r.keys[0], row), row); err != nil {
			return err
		}
	}
	r.pending = nil
	return nil
}

func (r *resolver) resolveRest(ctx context.Context) error {
	if r.sorted.count > 0 {
		if err := r.setAside(ctx); err != nil {
			return err
		}
	}
	err := r.sorted.each(ctx, func(row []schema.Value, first bool) (err error) {
		if first && len(r.pending) >= resolveRows {
			err = r.resolve(ctx)
		}
		r.pending = append(r.pending, slices.Clone(row))
		return err
	})
	if err != nil {
		return err
	}
	return r.resolve(ctx)
}
