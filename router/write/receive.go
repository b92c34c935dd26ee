package write

import (
	"cmp"
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/ingest/transfer"
	"kintsugi/rewrite"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// Transfer is a load whose rows the client sends in the form of package transfer.
type Transfer struct {
	Table string
	// File is the name by which to ask the client for the rows.
	File     string
	Conflict Conflict
	// Columns, where set, is the part within the brackets of a CREATE TABLE that commits with the rows.
	Columns string
}

// Target describes a table that may be loaded.
func Target(ctx context.Context, c *Context, name string) (*schema.Table, error) {
	w := c.Store.Begin()
	defer w.Close()
	return (&job{Context: c, w: w}).table(ctx, name)
}

// Receive stores all rows of a transfer, or none. Its datetimes are in UTC, whatever the session's zone.
func Receive(ctx context.Context, c *Context, t Transfer) (Outcome, error) {
	if c.File == nil {
		return Outcome{}, errLocalDisabled.Errorf("Loading local data is disabled; use kintsugi load")
	}
	j := &job{Context: c, w: c.Access.Begin(), storing: schema.Storing{Now: c.Statement.Env.Now}}
	defer j.w.Close()
	j.w.Stream()
	table, err := j.transferTarget(ctx, t)
	if err != nil {
		return Outcome{}, err
	}
	f := j.newFiller(table, allColumns(table))
	rows, err := f.sink(ctx, t.Conflict, nil, nil)
	if err != nil {
		return Outcome{}, err
	}
	defer rows.close()
	file, err := c.File(t.File)
	if err != nil {
		return Outcome{}, err
	}
	err = transfer.Receive(file, table, func(batch transfer.Batch) error {
		if t.Conflict == Fail && f.auto < 0 {
			if ready, ok := batch.Ready(); ok {
				defer ready.Release()
				j.outcome.Affected += uint64(ready.NumRows())
				return j.w.Insert(ctx, table, ready)
			}
		}
		return batch.Each(func(row transfer.Row) error {
			if err := f.setReceived(row); err != nil {
				return err
			}
			return rows.add(ctx, nil)
		})
	})
	if err := cmp.Or(err, file.Close()); err != nil {
		return Outcome{}, err
	}
	if err := rows.finish(ctx); err != nil {
		return Outcome{}, err
	}
	err = j.w.Commit(ctx)
	return j.outcome, err
}

func (j *job) transferTarget(ctx context.Context, t Transfer) (_ *schema.Table, err error) {
	if t.Columns != "" {
		err = j.createFromColumns(ctx, t.Table, t.Columns)
	} else if t.Conflict != Fail {
		err = j.w.Lock(ctx, t.Table)
	}
	if err != nil {
		return nil, err
	}
	return j.table(ctx, t.Table)
}

func (j *job) createFromColumns(ctx context.Context, name, columns string) error {
	parsed, err := parse.Statement("CREATE TABLE "+rewrite.MySQL.Identifier(name)+" ("+columns+")", parse.Mode{})
	if err != nil {
		return err
	}
	node, ok := parsed.AST.(*sqlparser.CreateTable)
	if !ok || node.Select != nil {
		return schema.ErrArguments.Errorf("a table that a load creates is given by a list of columns")
	}
	return j.createTable(ctx, node)
}

func (f *filler) setReceived(row transfer.Row) (err error) {
	for ordinal, v := range row.Values {
		if row.TakesDefault(ordinal) {
			err = f.setDefault(ordinal)
		} else {
			err = f.set(ordinal, v, schema.Type{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
