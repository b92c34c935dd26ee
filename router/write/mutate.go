package write

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// fewRows is the most that a DELETE removes by key when the shards could run its condition themselves.
// By key, only the shards that hold the rows take part.
const fewRows = 100

// mutation is an UPDATE or a DELETE of one table. The planner finds the rows, and the shards get deletes and inserts.
type mutation struct {
	*filler
	selection *selection
	alias     string
	layout    *shardmap.Layout
	key       []int
	// read lists the table's columns that are read. The others stay NULL.
	read []int
	// selected has the table's columns, then the values for the list. A DELETE has no list.
	selected []sqlparser.Expr
	list     []assignment
}

func (j *job) newMutation(s *selection, alias string, table *schema.Table) (*mutation, error) {
	_, layout, err := j.w.Table(table.Name)
	if err != nil {
		return nil, err
	}
	m := &mutation{filler: j.newFiller(table, nil), selection: s, alias: alias, layout: layout, read: allColumns(table), key: catalog.RowKey(table, layout)}
	for _, column := range table.Columns {
		m.selected = append(m.selected, qualified(alias, column.Name))
	}
	return m, nil
}

func (m *mutation) run(ctx context.Context) error {
	deleting := m.list == nil
	switch {
	case m.table.Adopted && deleting && m.key == nil:
		return m.deleteKeyless(ctx)
	case m.table.Adopted && !deleting:
		return m.updateAdopted(ctx)
	}
	if m.w.Owns(m.table) && (deleting || m.key == nil) {
		if conditions := m.pushedConditions(ctx); conditions != nil {
			if done, err := m.pushDown(ctx, conditions); done || err != nil {
				return err
			}
		}
	}
	if m.key == nil {
		return m.rewriteTable(ctx)
	}
	deletes := newBatcher(m.table.Types(), func(rows arrow.RecordBatch) error { return m.w.Delete(ctx, m.table, rows) })
	if deleting {
		// Otherwise whole rows are locked: asked only for its key, MySQL scans a small table, and waits for others' rows.
		if m.w.Owns(m.table) {
			m.read = m.key
		} else if m.table.Adopted {
			m.read = m.columnsRead()
		}
		return cmp.Or(m.eachLocked(ctx, func(old, _ []schema.Value) error { return deletes.add(old) }), deletes.flush())
	}
	return m.updateByKey(ctx, deletes)
}

// each visits the rows that are found, once each, as they are stored and as they are to be.
func (m *mutation) each(ctx context.Context, visit func(old, now []schema.Value) error) error {
	selected, width := slices.Clone(m.selected), len(m.table.Columns)
	for ordinal := range width {
		if !slices.Contains(m.read, ordinal) {
			selected[ordinal] = &sqlparser.NullVal{}
		}
	}
	fields, rows, err := m.Query(ctx, m.selection.of(selected))
	if err != nil {
		return err
	}
	types, old := typesOf(fields), make([]schema.Value, width)
	for i := range m.list {
		m.list[i].typ = types[m.list[i].selected]
	}
	step := func(values []schema.Value) (err error) {
		if m.key != nil && values[m.key[0]].IsNull() {
			return nil // An outer join found no row of this table.
		}
		if err := m.restore(values); err != nil {
			return err
		}
		copy(old, values)
		changed := true
		if m.list != nil {
			if changed, err = m.assign(m.list, old, values); err != nil {
				return err
			}
		}
		if m.number++; changed {
			m.outcome.Affected++
		} else {
			m.outcome.Unchanged++
		}
		return visit(old, values[:width])
	}
	if !m.selection.joins() {
		return eachRow(rows, types, step)
	}
	return m.eachDistinct(ctx, rows, types, step)
}

func (m *mutation) eachDistinct(ctx context.Context, rows backends.Batches, types []schema.Type, visit func([]schema.Value) error) error {
	space, err := m.Store.Workspace(ctx)
	if err != nil {
		rows.Close()
		return err
	}
	defer space.Release()
	if _, err := space.Spool(ctx, "found", types, rows); err != nil {
		return err
	}
	key := m.key
	if key == nil {
		key = allColumns(m.table)
	}
	return eachSpooled(ctx, space, "SELECT DISTINCT ON ("+spooledColumns("found", 0, key)+") * FROM found", types, visit)
}

// restore takes a row's TIMESTAMP values from the session's zone back to UTC.
func (m *mutation) restore(row []schema.Value) error {
	if m.storing.Zone == time.UTC {
		return nil
	}
	for ordinal := range m.table.Columns {
		column := &m.table.Columns[ordinal]
		if column.Type.Base != schema.Timestamp || row[ordinal].IsNull() {
			continue
		}
		clock := row[ordinal].Int()
		instant, _ := schema.FromZone(clock, m.storing.Zone)
		for _, shift := range []time.Duration{-2 * time.Hour, -time.Hour, -30 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour} {
			if schema.ToZone(instant+shift.Microseconds(), m.storing.Zone) == clock {
				return schema.ErrUnsupported.Errorf("column '%s' holds %s, a time that occurs twice in the session's zone; SET time_zone = '+00:00' for this statement",
					column.Name, schema.Format(row[ordinal], column.Type))
			}
		}
		row[ordinal] = schema.DateTimeValue(instant)
	}
	return nil
}

// updateByKey holds the new rows back where a key may pass from one row to another.
func (m *mutation) updateByKey(ctx context.Context, deletes *batcher) error {
	types, set := m.table.Types(), assigned(m.table, m.list)
	// Long runs of deletes and of inserts take the shards fewer statements.
	const run = 16
	var waiting []arrow.RecordBatch
	send := func() error {
		err := deletes.flush()
		for _, rows := range waiting {
			err = cmp.Or(err, m.w.Insert(ctx, m.table, rows))
		}
		waiting = nil
		return err
	}
	inserts := newBatcher(types, func(rows arrow.RecordBatch) error {
		rows.Retain()
		if waiting = append(waiting, rows); len(waiting) < run {
			return nil
		}
		return send()
	})
	replace := func(rows *batcher) error {
		err := m.eachLocked(ctx, func(old, now []schema.Value) error {
			if slices.Equal(old, now) {
				return nil
			}
			return cmp.Or(deletes.add(old), rows.add(now))
		})
		if err != nil {
			return err
		}
		return rows.flush()
	}
	if !slices.ContainsFunc(catalog.UniqueKeys(m.table), func(key schema.Index) bool { return overlap(key.Columns, set) }) {
		return cmp.Or(replace(inserts), send())
	}
	space, err := m.Store.Workspace(ctx)
	if err != nil {
		return err
	}
	defer space.Release()
	held, err := spool(ctx, space, "held", types)
	if err == nil {
		err = replace(held)
	}
	if err == nil {
		err = eachSpooled(ctx, space, "FROM held", types, inserts.add)
	}
	return cmp.Or(err, inserts.flush(), send())
}

// pushedConditions is the WHERE clause in the dialect of each engine that holds the table, or nil if one has no exact form for it.
func (m *mutation) pushedConditions(ctx context.Context) map[*rewrite.Dialect]string {
	s, row := m.selection, &frame{job: m.job}
	if s.joins() || s.Limit != nil || s.Where != nil && has[*sqlparser.Subquery](s.Where) {
		return nil
	}
	var condition algebra.Expr = algebra.BoolConst(true)
	_, err := row.add(m.alias, m.table, false)
	if err == nil && s.Where != nil {
		condition, err = m.Statement.Over(ctx, s.Where.Expr, row.rows...)
	}
	if err != nil || algebra.Volatile(condition) {
		return nil
	}
	conditions := map[*rewrite.Dialect]string{}
	for _, dialect := range m.w.Dialects(m.table.Name) {
		if conditions[dialect], err = dialect.StoredCondition(m.table, row.columns, functions.Condition(condition)); err != nil {
			return nil
		}
	}
	return conditions
}

// pushDown has the shards delete by the condition. An UPDATE then inserts all that it found.
func (m *mutation) pushDown(ctx context.Context, conditions map[*rewrite.Dialect]string) (done bool, err error) {
	remove := func() error { return m.w.DeleteWhere(m.table, conditions, nil) }
	if m.list != nil {
		inserts, begun := m.inserter(ctx, m.table), false
		err := m.each(ctx, func(_, now []schema.Value) (err error) {
			if !begun {
				begun, err = true, remove()
			}
			return cmp.Or(err, inserts.add(now))
		})
		return true, cmp.Or(err, inserts.flush())
	}
	query := m.selection.of([]sqlparser.Expr{&sqlparser.CountStar{}})
	query.OrderBy = nil
	count, err := m.Evaluate(ctx, &sqlparser.Subquery{Select: query})
	switch {
	case err != nil || count.Value.Int() == 0:
		return true, err
	case m.key != nil && count.Value.Int() <= fewRows:
		return false, nil
	}
	m.outcome.Affected += count.Value.Uint()
	return true, remove()
}

// rewriteTable serves a table whose rows no key tells apart. It replaces them all.
func (m *mutation) rewriteTable(ctx context.Context) error {
	space, err := m.Store.Workspace(ctx)
	if err != nil {
		return err
	}
	defer space.Release()
	types, before := m.table.Types(), m.outcome
	pairs, err := spool(ctx, space, "pairs", slices.Concat(types, types))
	if err != nil {
		return err
	}
	err = m.each(ctx, func(old, now []schema.Value) error {
		if m.list != nil && slices.Equal(old, now) {
			return nil
		}
		return pairs.add(slices.Concat(old, now))
	})
	if err = cmp.Or(err, pairs.flush()); err != nil || m.outcome.Affected == before.Affected {
		return err
	}
	stored, err := spool(ctx, space, "stored", types)
	if err == nil {
		err = m.w.Scan(ctx, m.table, stored.send)
	}
	if err != nil {
		return err
	}
	columns := allColumns(m.table)
	old := spooledColumns("pairs", 0, columns)
	if m.selection.joins() {
		// Rows that are alike were found once for all of them.
		count, err := space.Materialize(ctx, "pairs",
			fmt.Sprintf("SELECT pairs.* FROM stored JOIN pairs ON row(%s) IS NOT DISTINCT FROM row(%s)", spooledColumns("stored", 0, columns), old))
		if m.outcome.Affected = before.Affected + uint64(count); err != nil {
			return err
		}
	}
	kept := "(FROM stored EXCEPT ALL SELECT " + old + " FROM pairs)"
	if m.list != nil {
		kept += " UNION ALL SELECT " + spooledColumns("pairs", len(columns), columns) + " FROM pairs"
	}
	inserts := m.inserter(ctx, m.table)
	return cmp.Or(m.w.Clear(m.table), eachSpooled(ctx, space, kept, types, inserts.add), inserts.flush())
}
