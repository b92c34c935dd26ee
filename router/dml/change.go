package dml

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/ingest"
	"kintsugi/router/bind"
	"kintsugi/router/plan"
	"kintsugi/schema"
	"kintsugi/txn"
)

// fewRows is the most that the router changes by key when the shards could run the statement themselves.
// By key, only the shards that hold the rows take part.
const fewRows = 100

// changer runs an UPDATE, a DELETE or a locking read, for one of its tables.
type changer struct {
	*job
	*plan.Change
	// statement is bound again for the query that finds the rows. This table's mutation is at a position among its others.
	statement sqlparser.Statement
	position  int
}

// bindChanges binds an UPDATE, a DELETE or a locking read, whose tables must be writable.
func (j *job) bindChanges(ctx context.Context, statement sqlparser.Statement) ([]*algebra.Mutation, error) {
	mutations, err := bindLatest(ctx, j.Context, func() ([]*algebra.Mutation, error) { return j.Statement.Mutations(ctx, statement) })
	if err != nil {
		return nil, err
	}
	for _, m := range mutations {
		if _, _, err := j.w.Table(m.Table.QualifiedName()); err != nil {
			return nil, err
		}
	}
	return mutations, nil
}

func (j *job) planChanges(ctx context.Context, statement sqlparser.Statement) (changers []*changer, err error) {
	mutations, err := j.bindChanges(ctx, statement)
	j.Options.Dialects = j.Store.Dialects() // The tables may lie on a shard that has just been added.
	for i, m := range mutations {
		changers = append(changers, &changer{j, plan.Mutate(m, j.Options, j.writer(m.Table)), statement, i})
	}
	return changers, err
}

func (j *job) change(ctx context.Context, statement sqlparser.Statement) error {
	changers, err := j.planChanges(ctx, statement)
	if err != nil {
		return err
	}
	var whole []schema.Name
	for _, c := range changers {
		if c.LocksTable {
			whole = append(whole, c.Table.QualifiedName())
		}
	}
	if err := j.w.Lock(ctx, whole...); err != nil {
		return err
	}
	if len(whole) > 0 {
		// The lock may have waited for DDL.
		j.Statement.Catalog = j.Store.Catalog()
		changers, err = j.planChanges(ctx, statement)
		if err != nil {
			return err
		}
	}
	for _, c := range changers {
		if err := c.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *changer) run(ctx context.Context) (err error) {
	switch {
	case c.KeyRow != nil:
		return c.runByKey(ctx)
	case c.Count != nil:
		return c.runCounted(ctx)
	case c.OnShards != nil:
		c.tally, err = c.w.Run(c.OnShards, nil)
		return err
	}
	return c.runRowByRow(ctx)
}

// runByKey reads nothing first. If no row changes, the row may be missing, the same as before, or unable to take its new values.
func (c *changer) runByKey(ctx context.Context) (err error) {
	c.tally, err = c.w.Run(c.OnShards, c.KeyRow)
	if err != nil {
		return err
	}
	c.triedOnShards, c.mustChange = true, c.Kind == algebra.Update
	if !c.inTransaction() && !c.Table.Adopted {
		return nil // The statement goes to the shard with its commit.
	}
	if err := c.w.Flush(ctx); err != nil || c.tally.Rows() > 0 {
		return err
	}
	if c.Table.Adopted {
		return errNothingChanged // Starting over also takes back what a trigger has done.
	}
	c.w.Retract(c.tally)
	c.tally, c.triedOnShards = nil, false
	return c.runRowByRow(ctx)
}

// runCounted leaves many rows to the shards, provided that all of their new values fit. The write has the table alone.
func (c *changer) runCounted(ctx context.Context) error {
	columns := c.Count.Columns()
	rows, err := c.Query(ctx, func(context.Context) (*bind.Query, error) { return &bind.Query{Rel: c.Count, Columns: columns}, nil })
	if err != nil {
		return err
	}
	var found, fitting uint64
	err = eachRow(rows, algebra.TypesOf(columns), func(row []schema.Value) error {
		found, fitting = row[0].Uint(), row[1].Uint()
		return nil
	})
	if err != nil || found == 0 {
		return err
	}
	few := uint64(fewRows)
	if c.inTransaction() {
		few = txn.MostDeltaRows // Its later queries can lay changes by key over their snapshots.
	}
	if fitting < found || c.Key != nil && found <= few {
		return c.runRowByRow(ctx)
	}
	c.triedOnShards, c.found = true, found
	c.tally, err = c.w.Run(c.OnShards, nil)
	return err
}

// runRowByRow has a query find the rows, and sends each one's change to its shard.
func (c *changer) runRowByRow(ctx context.Context) error {
	switch {
	case c.Key == nil && c.Table.Adopted && c.Kind == algebra.Delete:
		return refuse("this statement on the adopted table "+c.Table.Name+", which has no key that holds over all shards,",
			"use a plain WHERE, or give it such a key")
	case c.Table.Adopted && c.Kind == algebra.Update:
		return c.updateInPlace(ctx)
	case c.Removal != nil:
		return c.removeAndInsert(ctx)
	case c.Key == nil:
		return c.rewriteTable(ctx)
	case c.Kind == algebra.Update:
		return c.replaceByKey(ctx)
	}
	deletes := c.newDeleter(ctx, c.Table, c.Key)
	err := c.eachLocked(ctx, func(old, _ []schema.Value) error { return deletes.Add(old) })
	if err != nil {
		return err
	}
	return deletes.Flush()
}

func (c *changer) updateInPlace(ctx context.Context) error {
	updates, err := c.newUpdater(ctx, c.Table, c.Set)
	if err != nil {
		return err
	}
	if err := c.eachLocked(ctx, updates.add); err != nil {
		return err
	}
	return updates.Flush()
}

// removeAndInsert updates a table without a key. The shards delete by the condition, and then get all the rows that were found.
func (c *changer) removeAndInsert(ctx context.Context) error {
	inserts, removed := ingest.NewInserter(ctx, c.w, c.Table), false
	err := c.each(ctx, func(_, now []schema.Value) error {
		if !removed {
			if _, err := c.w.Run(c.Removal, nil); err != nil {
				return err
			}
			removed = true
		}
		return inserts.Add(now)
	})
	if err != nil {
		return err
	}
	return inserts.Flush()
}
