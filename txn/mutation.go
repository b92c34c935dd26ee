package txn

import (
	"cmp"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Tally counts the rows that a statement has changed. It is complete after Flush or Commit.
type Tally struct{ changes []*change }

// Rows is the count over all shards. Of a replicated table's copies only one counts.
func (t *Tally) Rows() (rows uint64) {
	for _, c := range t.changes {
		rows += uint64(*c.affected)
	}
	return rows
}

// Run has the shards of a stage run its Mutation, as one statement each. That must do the same whenever it runs, so it may read
// only tables that the write has locked. With a keyRow, it touches only the row of that RowKey, and the write locks no other.
func (w *Write) Run(stage *algebra.Stage, keyRow []schema.Value) (*Tally, error) {
	m := stage.Root.(*algebra.Mutation)
	t, err := w.target(m.Table)
	if err != nil {
		return nil, err
	}
	if m.Kind == algebra.Delete {
		err = w.checkDeletable(t)
	}
	if err == nil && keyRow != nil {
		err = t.CheckRowsWritable()
	}
	if err != nil {
		return nil, err
	}
	return w.runStatement(t, stage.Shards, keyRow, func(dialect *rewrite.Dialect, stored *schema.Table) (string, error) {
		if fragment, printed := stage.Fragments[dialect.Name]; printed && t.direct == nil {
			return fragment.SQL, nil
		}
		redirected := *m
		redirected.Table = stored
		fragment, err := dialect.OnShard(&redirected, false)
		return fragment.SQL, err
	})
}

// Retract forgets the last statement, which was flushed and has changed no row. Were it run again, it might find one.
func (w *Write) Retract(t *Tally) {
	for _, part := range w.participants {
		for _, c := range t.changes {
			if last := len(part.held) - 1; last >= 0 && part.held[last] == c {
				part.held, w.heldBytes = part.held[:last], w.heldBytes-c.size
			}
		}
	}
}

// Clear removes all of a table's rows.
func (w *Write) Clear(table *schema.Table) error {
	t, err := w.target(table)
	if err != nil {
		return err
	}
	all := &algebra.Mutation{Kind: algebra.Delete, Table: table, Layout: t.Layout, Input: &algebra.Scan{Table: table, Layout: t.Layout}}
	_, err = w.Run(&algebra.Stage{Root: all, Shards: t.Layout.Shards}, nil)
	return err
}

// statementPrinter prints a statement for the table that takes a target's changes: the target itself, or its shadow.
type statementPrinter func(dialect *rewrite.Dialect, stored *schema.Table) (string, error)

func (w *Write) runStatement(t *target, shards []int, keyRow []schema.Value, statement statementPrinter) (*Tally, error) {
	model := change{Kind: running}
	if keyRow != nil {
		model.Key, model.rows = catalog.RowKey(t.Schema, t.Layout), batchOf(t.Schema, [][]schema.Value{keyRow})
	} else {
		t.spilled = true // From here on, no shadow may take the table's place, and no Delta describes it.
	}
	w.locks.lockLater(t, [][]int{model.Key}, model.rows)
	w.serial++
	tally := &Tally{}
	for _, shard := range shards {
		sql, err := statement(w.participants[shard].Dialect(), cmp.Or(t.direct, t.Schema))
		if err != nil {
			return nil, err
		}
		c := model
		c.SQL = sql
		if t.Layout.Spread != shardmap.Replicated || shard == t.Layout.Shards[0] {
			c.affected = new(int64)
			tally.changes = append(tally.changes, &c)
		}
		w.addChange(t, shard, &c, len(sql))
	}
	return tally, nil
}
