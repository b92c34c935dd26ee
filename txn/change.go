package txn

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

type changeKind string

const (
	inserting changeKind = "insert"
	deleting  changeKind = "delete"
	updating  changeKind = "update"
	running   changeKind = "run"
	// expecting changes nothing. It has the rows of an adopted table as they were when the write locked them.
	expecting changeKind = "expect"
)

// change is one thing that a shard does to one table.
type change struct {
	Serial int64      `json:"serial"`
	Kind   changeKind `json:"kind"`
	// Key lists the columns that find a row, and Set those that an update assigns or that are expected.
	Key []int  `json:"key,omitempty"`
	Set []int  `json:"set,omitempty"`
	SQL string `json:"sql,omitempty"`
	// In stored redo, Table names one of the part's tables, and Bytes measures the rows.
	Table schema.Name `json:"table"`
	Bytes int         `json:"bytes,omitempty"`

	rows arrow.RecordBatch
	size int
	// affected, where set, counts the rows that the statement changed when it last ran. It may run again, after a rollback.
	affected *int64
	// table is where the change goes: the target, or its shadow.
	target *target
	table  *schema.Table
}

// withoutUndone leaves out the changes that were taken back.
func withoutUndone(changes []*change, undone []meta.Span) []*change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *change) bool {
		return slices.ContainsFunc(undone, func(s meta.Span) bool { return c.Serial > s.After && c.Serial <= s.Last })
	})
}

// applyChanges makes changes in order.
func applyChanges(ctx context.Context, conn *meta.Conn, changes []*change) error {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return c.Kind == expecting })
	for len(changes) > 0 {
		first, run := changes[0], 1
		for run < len(changes) && first.joins(changes[run]) {
			run++
		}
		if err := applyJoined(ctx, conn, changes[:run]); err != nil {
			return replaceInError(err, first.table.Physical, first.table.Name)
		}
		changes = changes[run:]
	}
	return nil
}

// joins reports whether two changes can be made as one.
func (c *change) joins(next *change) bool {
	return (c.Kind == inserting || c.Kind == deleting) && c.Kind == next.Kind &&
		c.table.QualifiedName() == next.table.QualifiedName() && slices.Equal(c.Key, next.Key)
}

// applyJoined makes changes that join.
func applyJoined(ctx context.Context, conn *meta.Conn, changes []*change) error {
	c, dialect := changes[0], conn.Shard.Dialect()
	batches := make([]arrow.RecordBatch, len(changes))
	for i, c := range changes {
		batches[i] = c.rows
	}
	key := c.Key
	if c.table.Moving != nil {
		var err error
		if key, batches, err = c.heedMove(ctx, conn, batches); err != nil {
			return err
		}
	}
	switch c.Kind {
	case inserting:
		for _, batch := range batches {
			batch.Retain()
		}
		return conn.Use(func(backend backends.Conn) error { return backend.Fill(ctx, c.table, backends.BatchesOf(batches...)) })
	case deleting:
		return eachMatch(dialect, c.table, key, batches, func(condition string) error {
			return conn.Exec(ctx, dialect.DeleteByKey(c.table, condition))
		})
	case updating:
		types := c.table.Types()
		for i := range int(c.rows.NumRows()) {
			row := backends.Row(nil, c.rows, i, types)
			condition := dialect.MatchKeys(c.table, c.Key, [][]schema.Value{keyOf(c.table, c.Key, c.rows, i)})
			if err := conn.Exec(ctx, dialect.UpdateByKey(c.table, c.Set, row, condition)); err != nil {
				return err
			}
		}
		return nil
	}
	return conn.Use(func(backend backends.Conn) error {
		if err := backend.Exec(ctx, c.SQL); err != nil {
			return err
		}
		if c.affected != nil {
			*c.affected = backend.Affected()
		}
		return nil
	})
}

func keyOf(table *schema.Table, columns []int, rows arrow.RecordBatch, row int) []schema.Value {
	key := make([]schema.Value, len(columns))
	for i, ordinal := range columns {
		key[i] = backends.Cell(rows.Column(ordinal), row, table.Columns[ordinal].Type.Kind())
	}
	return key
}

// eachMatch visits conditions that together find the rows with the batches' values in some columns.
func eachMatch(dialect *rewrite.Dialect, table *schema.Table, columns []int, batches []arrow.RecordBatch,
	visit func(condition string) error) error {
	// With more, MySQL would pass its range_optimizer_max_mem_size and scan the table. DuckDB scans the key for each statement.
	keysAtOnce := 2048
	if dialect.Embedded {
		keysAtOnce = 100_000
	}
	var keys [][]schema.Value
	for i, rows := range batches {
		for row := range int(rows.NumRows()) {
			keys = append(keys, keyOf(table, columns, rows, row))
			if len(keys) < keysAtOnce && (i < len(batches)-1 || row < int(rows.NumRows())-1) {
				continue
			}
			if err := visit(dialect.MatchKeys(table, columns, keys)); err != nil {
				return err
			}
			keys = keys[:0]
		}
	}
	return nil
}
