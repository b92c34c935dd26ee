package dml

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/ingest"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Isolation is a transaction's level.
type Isolation uint8

// The levels.
const (
	ReadCommitted Isolation = iota
	RepeatableRead
	Serializable
)

// mostLockedRows is how many rows of one of Kintsugi's tables a statement locks one by one. More are cheaper to lock as a table.
const mostLockedRows = 5000

// FindsRows reports whether a statement's query only finds rows that it then locks and checks.
func FindsRows(statement sqlparser.Statement) bool {
	switch statement.(type) {
	case *sqlparser.Update, *sqlparser.Delete:
		return true
	}
	return false
}

// eachLocked is each, for rows that are locked and still as they were read.
func (c *changer) eachLocked(ctx context.Context, visit rowVisitor) error {
	if c.w.Owns(c.Table) {
		return c.each(ctx, visit)
	}
	current, found, width, read := true, 0, len(c.Table.Columns), c.Read()
	// A pair is a row as it is stored, then as it is to be.
	types := slices.Concat(c.Table.Types(), c.Table.Types())
	pairs := ingest.NewBatcher(types, func(pairs arrow.RecordBatch) error {
		old := array.NewRecordBatch(backends.ArrowSchema(types[:width]), pairs.Columns()[:width], pairs.NumRows())
		unchanged, err := c.w.LockRows(ctx, c.Table, txn.Image{Key: c.Key, Columns: read, Rows: old})
		current = current && unchanged
		if err != nil || !current {
			return err
		}
		return ingest.EachRow(pairs, types, func(pair []schema.Value) error { return visit(pair[:width], pair[width:]) })
	})
	err := c.each(ctx, func(old, now []schema.Value) error {
		found++
		if found > mostLockedRows && !c.Table.Adopted {
			return errWantsTable
		}
		// The row itself does not show whether the other rows have changed, so they must be read once it is locked.
		if c.ReadsOtherRows {
			wasLocked := c.noteLocked(old)
			current = current && wasLocked
		}
		return pairs.Add(slices.Concat(old, now))
	})
	if err == nil {
		err = pairs.Flush()
	}
	switch {
	case err != nil:
		return err
	case !current:
		return errReadStale
	case found == 0 && c.Isolation == RepeatableRead && !c.Table.Adopted:
		return errWantsTable // There is no row whose lock would keep that key out.
	}
	return nil
}

// lockedRow stands for a row of a table, by a hash of its key.
type lockedRow struct {
	table schema.Name
	key   uint64
}

var keySeed = maphash.MakeSeed()

// noteLocked reports whether an earlier attempt has locked a row, which this one is about to.
func (c *changer) noteLocked(row []schema.Value) (already bool) {
	if c.lockedRows == nil {
		c.lockedRows = map[lockedRow]bool{}
	}
	locked := lockedRow{c.Table.QualifiedName(), maphash.String(keySeed, txn.EncodeKey(c.Table, c.Key, row))}
	already = c.lockedRows[locked]
	c.lockedRows[locked] = true
	return already
}

// Locked is the rows that a locking read has locked.
type Locked struct {
	Table schema.Name
	Rows  [][]schema.Value
	// Alone says that no other row can come to meet the query's conditions.
	Alone bool
}

// LockSelected locks the rows that a SELECT with FOR UPDATE or FOR SHARE reads from its one table.
// It gives nil where the query's tables must be locked whole.
func LockSelected(ctx context.Context, c *Context, query *sqlparser.Select) (locked *Locked, err error) {
	_, err = attempt(ctx, c, c.Open, true, func(j *job) (err error) {
		locked, err = j.lockSelected(ctx, query)
		return err
	})
	return locked, err
}

func (j *job) lockSelected(ctx context.Context, query *sqlparser.Select) (*Locked, error) {
	changers, err := j.planChanges(ctx, query)
	if len(changers) == 0 || changers[0].LocksTable || changers[0].Key == nil {
		return nil, err
	}
	c := changers[0]
	locked := &Locked{Table: c.Table.QualifiedName()}
	err = c.eachLocked(ctx, func(row, _ []schema.Value) error {
		locked.Rows = append(locked.Rows, algebra.Map(row, schema.Value.Clone))
		return nil
	})
	if err != nil {
		return nil, err
	}
	locked.Alone = len(locked.Rows) == 1 && c.OneRow
	return locked, j.w.Flush(ctx)
}
