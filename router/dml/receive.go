package dml

import (
	"cmp"
	"context"

	"kintsugi/algebra"
	"kintsugi/ingest/transfer"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Transfer is a load whose rows the client sends in the form of package transfer.
type Transfer struct {
	Table schema.Name
	// File is the name by which to ask the client for the rows.
	File     string
	Conflict algebra.Conflict
}

// Receive adds all rows of a transfer to a write, and commits it.
func Receive(ctx context.Context, c *Context, w *txn.Write, t Transfer) (Outcome, error) {
	j := &job{Context: c, attempts: &attempts{}, w: w}
	if err := j.receive(ctx, t); err != nil {
		return Outcome{}, err
	}
	err := j.finish(ctx)
	return j.outcome, err
}

func (j *job) receive(ctx context.Context, t Transfer) error {
	if j.File == nil {
		return schema.ErrLocalFilesDisabled.Errorf("Loading local data is disabled; use kintsugi load")
	}
	j.w.Stream()
	if t.Conflict != algebra.FailOnConflict {
		if err := j.w.Lock(ctx, t.Table); err != nil {
			return err
		}
	}
	table, _, err := j.w.LatestTable(ctx, t.Table)
	if err != nil {
		return err
	}
	rows, err := j.newInserter(ctx, table, table.Ordinals(), t.Conflict, nil)
	if err != nil {
		return err
	}
	defer rows.close()
	file, err := j.File(t.File)
	if err != nil {
		return err
	}
	readErr := transfer.Receive(file, table, func(batch transfer.Batch) error { return rows.addReceived(ctx, batch) })
	closeErr := file.Close()
	if err := cmp.Or(readErr, closeErr); err != nil {
		return err
	}
	return rows.finish(ctx)
}

// addReceived passes a batch on whole where its rows need nothing added, converted or settled.
func (in *inserter) addReceived(ctx context.Context, batch transfer.Batch) error {
	if in.resolver == nil && in.auto < 0 && !in.Table.HasRowRules() {
		if ready, ok := batch.Ready(); ok {
			defer ready.Release()
			in.job.outcome.Affected += uint64(ready.NumRows())
			return in.job.w.Insert(ctx, in.Table, ready)
		}
	}
	return batch.Each(func(row transfer.Row) (err error) {
		for ordinal, v := range row.Values {
			if row.TakesDefault(ordinal) {
				err = in.SetDefault(ordinal)
			} else {
				err = in.Set(ordinal, v, schema.Type{})
			}
			if err != nil {
				return err
			}
		}
		return in.add(ctx, nil)
	})
}
