package dml

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/ingest"
	"kintsugi/router/bind"
	"kintsugi/router/plan"
	"kintsugi/schema"
)

// rowVisitor takes a row as it is stored, and as it is to be.
type rowVisitor func(old, now []schema.Value) error

// bindRows binds the query that finds the rows.
func (c *changer) bindRows(ctx context.Context) (*bind.Query, error) {
	mutations, err := c.Statement.Mutations(ctx, c.statement)
	if err != nil {
		return nil, err
	}
	if c.position >= len(mutations) || !catalog.SameShape(mutations[c.position].Table, c.Table) {
		return nil, errTableChanged
	}
	rel, columns := plan.Rows(mutations[c.position], c.Read())
	return &bind.Query{Rel: rel, Columns: columns}, nil
}

// each visits the rows that are found, once each, and counts them.
func (c *changer) each(ctx context.Context, visit rowVisitor) error {
	var types []schema.Type
	rows, err := c.Query(ctx, func(ctx context.Context) (*bind.Query, error) {
		query, err := c.bindRows(ctx)
		if err == nil {
			types = algebra.TypesOf(query.Columns)
		}
		return query, err
	})
	if err != nil {
		return err
	}
	f, width := ingest.NewFiller(c.w, c.Table, nil, c.Settings), len(c.Table.Columns)
	step := func(found []schema.Value) (err error) {
		old, values := found[:width], found[width:]
		if c.Key != nil && old[c.Key[0]].IsNull() {
			return nil // An outer join found no row of this table.
		}
		copy(f.Row, old)
		for i, a := range c.Set {
			f.Row[a.Ordinal], err = f.Convert(a, values[i], types[width+i])
			if err != nil {
				return err
			}
		}
		if c.Kind == algebra.Update && slices.Equal(old, f.Row) {
			f.Number++
			c.outcome.Unchanged++
			return visit(old, old)
		}
		c.outcome.Affected++
		if c.Kind == algebra.Update {
			if err := c.finishUpdated(f, c.Set, f.Row); err != nil {
				return err
			}
		}
		f.Number++
		return visit(old, f.Row)
	}
	if !c.Joins {
		return eachRow(rows, types, step)
	}
	found := c.newSorter(types)
	defer found.close()
	err = eachRow(rows, types, func(row []schema.Value) error { return found.add(ctx, c.identity(row[:width]), row) })
	if err != nil {
		return err
	}
	return found.each(ctx, func(row []schema.Value, first bool) error {
		if !first {
			return nil // The join has found this row before.
		}
		return step(row)
	})
}

// finishUpdated applies ON UPDATE CURRENT_TIMESTAMP, and the table's rules, to a row that some assignments have changed.
func (j *job) finishUpdated(f *ingest.Filler, set []algebra.Assignment, row []schema.Value) error {
	table := f.Table
	for ordinal := range table.Columns {
		if column := &table.Columns[ordinal]; column.OnUpdate != "" && !algebra.Assigns(set, ordinal) {
			row[ordinal] = j.Settings.Storing.CurrentTimestamp(column.Type)
		}
	}
	return f.Revise(row)
}

// identity is the same for rows with the same key, or without a key, for rows that are alike byte for byte.
func (c *changer) identity(row []schema.Value) string {
	var encoded []byte
	for ordinal, v := range row {
		if c.Key != nil && !slices.Contains(c.Key, ordinal) {
			continue
		}
		if v.Kind() == schema.KindText {
			v = schema.BytesValue(v.Text())
		}
		encoded = schema.AppendKey(encoded, v, 0)
	}
	if c.Key != nil {
		return string(encoded)
	}
	digest := sha256.Sum256(encoded)
	return string(digest[:])
}

func (j *job) newDeleter(ctx context.Context, table *schema.Table, key []int) *ingest.Batcher {
	return ingest.NewBatcher(table.Types(), func(rows arrow.RecordBatch) error { return j.w.DeleteBy(ctx, table, key, rows) })
}

// replaceByKey deletes each row that changes, and inserts it anew, which may be on another shard.
func (c *changer) replaceByKey(ctx context.Context) error {
	// Long runs of deletes and of inserts take the shards fewer statements.
	const longestRun = 16
	deletes, types := c.newDeleter(ctx, c.Table, c.Key), c.Table.Types()
	var waiting []arrow.RecordBatch
	send := func() error {
		if err := deletes.Flush(); err != nil {
			return err
		}
		for _, rows := range waiting {
			if err := c.w.Insert(ctx, c.Table, rows); err != nil {
				return err
			}
		}
		waiting = nil
		return nil
	}
	inserts := ingest.NewBatcher(types, func(rows arrow.RecordBatch) error {
		rows.Retain()
		waiting = append(waiting, rows)
		if len(waiting) < longestRun {
			return nil
		}
		return send()
	})
	// Where a key may pass from one row to another, no row is inserted before all are deleted.
	changed, held := algebra.ChangedBy(c.Table, c.Set), c.newSorter(types)
	defer held.close()
	holdsBack := slices.ContainsFunc(catalog.UniqueKeys(c.Table), func(key schema.Index) bool { return overlap(key.Columns, changed) })
	err := c.eachLocked(ctx, func(old, now []schema.Value) error {
		if slices.Equal(old, now) {
			return nil
		}
		if err := deletes.Add(old); err != nil {
			return err
		}
		if holdsBack {
			return held.add(ctx, "", now)
		}
		return inserts.Add(now)
	})
	if err != nil {
		return err
	}
	if err := held.each(ctx, func(row []schema.Value, _ bool) error { return inserts.Add(row) }); err != nil {
		return err
	}
	if err := inserts.Flush(); err != nil {
		return err
	}
	return send()
}

func overlap(a, b []int) bool {
	return slices.ContainsFunc(a, func(ordinal int) bool { return slices.Contains(b, ordinal) })
}

// rewriteTable serves a table whose rows no key tells apart. It replaces them all.
// Sorting brings rows that are alike together: first what those that were found become, and then the stored ones.
func (c *changer) rewriteTable(ctx context.Context) error {
	types, before := c.Table.Types(), c.outcome.Affected
	sorted := c.newSorter(append(c.Table.Types(), schema.Type{Base: schema.BigInt}))
	defer sorted.close()
	add := func(stored, row []schema.Value, isFound bool) error {
		return sorted.add(ctx, c.identity(stored), append(slices.Clip(row), schema.BoolValue(isFound)))
	}
	err := c.each(ctx, func(old, now []schema.Value) error {
		if c.Kind == algebra.Update && slices.Equal(old, now) {
			return nil
		}
		return add(old, now, true)
	})
	if err != nil || c.outcome.Affected == before {
		return err
	}
	err = c.w.Scan(ctx, c.Table, func(rows arrow.RecordBatch) error {
		return ingest.EachRow(rows, types, func(row []schema.Value) error { return add(row, row, false) })
	})
	if err != nil {
		return err
	}
	if err := c.w.Clear(c.Table); err != nil {
		return err
	}
	c.outcome.Affected = before
	return c.refill(ctx, sorted)
}

// refill inserts the rows that rewriteTable has sorted, but for the stored ones that were found.
func (c *changer) refill(ctx context.Context, sorted *sorter) error {
	inserts, width := ingest.NewInserter(ctx, c.w, c.Table), len(c.Table.Columns)
	replace := func(now []schema.Value) error {
		c.outcome.Affected++
		if c.Kind == algebra.Delete {
			return nil
		}
		return inserts.Add(now)
	}
	// A join finds rows that are alike once for all of them. Otherwise, each that was found stands for one stored row.
	var forAll []schema.Value
	replaced := 0
	err := sorted.each(ctx, func(row []schema.Value, first bool) error {
		if first {
			forAll, replaced = nil, 0
		}
		row, isFound := row[:width], row[width].Int() != 0
		switch {
		case isFound && c.Joins:
			forAll = algebra.Map(row, schema.Value.Clone)
		case isFound:
			replaced++
			return replace(row)
		case forAll != nil:
			return replace(forAll)
		case replaced > 0:
			replaced--
		default:
			return inserts.Add(row)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return inserts.Flush()
}
