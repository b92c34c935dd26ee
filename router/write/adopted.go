package write

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/backends"
	"kintsugi/ingest"
	"kintsugi/schema"
)

// An adopted table's application may change a row between the moment at which a statement reads it and the moment at which
// it changes it. So the statement locks the rows that it found, and starts over if one is no longer as it was read.
// The locks stay, which lets each attempt get further than the last.

// mostAttempts bounds the runs of one statement.
const mostAttempts = 10

var errReadStale = errors.New("rows were changed after they were read")

// untilCurrent runs an UPDATE or a DELETE until all that it read of the rows that it changes still holds.
func (j *job) untilCurrent(run func() error) error {
	for range mostAttempts {
		mark := j.w.Mark()
		if err := run(); !errors.Is(err, errReadStale) {
			return err
		}
		j.w.RollBackTo(mark)
		j.outcome, j.tally = Outcome{}, nil
	}
	return errKeepsChanging()
}

func errKeepsChanging() error {
	return backends.ErrDeadlock.Errorf("the application keeps changing the rows that this statement finds, or the copies of a replicated " +
		"table differ; try restarting transaction, or run kintsugi check")
}

// changeAdopted updates or deletes an adopted table's rows by their keys.
func (m *mutation) changeAdopted(ctx context.Context) error {
	change := func(old, _ arrow.RecordBatch) error { return m.w.Delete(ctx, m.table, old) }
	var fixed []int
	if m.list != nil {
		updates, err := m.newUpdater(assigned(m.table, m.list))
		if err != nil {
			return err
		}
		fixed = updates.fixed
		change = func(_, now arrow.RecordBatch) error { return m.w.Update(ctx, m.table, updates.set, now) }
	}
	m.read = m.columnsRead()
	current, readsOthers := true, m.readsOtherRows()
	// A pair is a row as it is stored, then as it is to be.
	pairs := newBatcher(slices.Concat(m.table.Types(), m.table.Types()), func(pairs arrow.RecordBatch) error {
		old, now := halves(m.table, pairs)
		unchanged, err := m.w.LockRows(ctx, m.table, ingest.Image{Key: m.key, Columns: m.read, Rows: old})
		current = current && unchanged
		if err != nil || !current {
			return err
		}
		return change(old, now)
	})
	err := m.each(ctx, func(old, now []schema.Value) error {
		if m.list != nil && slices.Equal(old, now) {
			return nil
		}
		// The row itself does not show whether the other rows have changed, so they must be read once it is locked.
		if readsOthers && !m.noteLocked(old) {
			current = false
		}
		if err := checkKeysKept(m.table, fixed, old, now); err != nil {
			return err
		}
		return pairs.add(slices.Concat(old, now))
	})
	if err == nil {
		err = pairs.flush()
	}
	if err == nil && !current {
		return errReadStale
	}
	return err
}

// halves parts a batch of pairs.
func halves(table *schema.Table, pairs arrow.RecordBatch) (first, second arrow.RecordBatch) {
	layout, width := backends.ArrowSchema(table.Types()), len(table.Columns)
	return array.NewRecordBatch(layout, pairs.Columns()[:width], pairs.NumRows()), array.NewRecordBatch(layout, pairs.Columns()[width:], pairs.NumRows())
}

// columnsRead lists the columns that the statement's effect on a row may depend on: the keys, and any that it names.
// The others stay unread, so a value that MySQL cannot hold does not keep its row from being mended or deleted.
func (m *mutation) columnsRead() []int {
	read := slices.Concat(m.key, assigned(m.table, m.list))
	if m.layout.Key >= 0 {
		read = append(read, m.layout.Key)
	}
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		switch node := node.(type) {
		case sqlparser.IdentifierCI:
			if ordinal := m.table.Ordinal(node.String()); ordinal >= 0 {
				read = append(read, ordinal)
			}
		case *sqlparser.JoinTableExpr:
			if node.Join == sqlparser.NaturalJoinType || node.Join == sqlparser.NaturalLeftJoinType || node.Join == sqlparser.NaturalRightJoinType {
				read = append(read, allColumns(m.table)...)
			}
		}
		return true, nil
	}, m.Statement.Parsed.AST)
	slices.Sort(read)
	return slices.Compact(read)
}

func (m *mutation) readsOtherRows() bool {
	return m.selection.joins() || has[*sqlparser.Subquery](m.Statement.Parsed.AST)
}

// lockedRow stands for a row of a table, by a hash of its key.
type lockedRow struct {
	table string
	key   uint64
}

var keySeed = maphash.MakeSeed()

// noteLocked reports whether an earlier attempt has locked a row, which this one is about to.
func (m *mutation) noteLocked(row []schema.Value) (already bool) {
	locked := lockedRow{m.table.Name, maphash.String(keySeed, ingest.EncodeKey(m.table, m.key, row))}
	already = m.lockedRows[locked]
	m.lockedRows[locked] = true
	return already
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
	fixed := slices.Clone(ingest.RowKey(f.table, layout))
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
	if m.Open == nil {
		m.tally = &ingest.Tally{}
		return m.w.DeleteWhere(m.table, conditions, m.tally)
	}
	deleted, err := m.w.DeleteLocked(ctx, m.table, conditions)
	m.outcome.Affected += uint64(deleted)
	return err
}
