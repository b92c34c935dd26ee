package dml

import (
	"context"
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/ingest"
	"kintsugi/router/bind"
	"kintsugi/router/plan"
	"kintsugi/schema"
	"kintsugi/txn"
)

func (j *job) targetName(node *sqlparser.Insert) (schema.Name, error) {
	written, _ := node.Table.Expr.(sqlparser.TableName)
	return j.Statement.TableName(written)
}

func (j *job) bindInsert(ctx context.Context, node *sqlparser.Insert) (*algebra.Mutation, error) {
	name, err := j.targetName(node)
	if err != nil {
		return nil, err
	}
	return bindLatest(ctx, j.Context, func() (*algebra.Mutation, error) {
		table, layout, err := j.w.LatestTable(ctx, name)
		if err != nil {
			return nil, err
		}
		return j.Statement.Insert(ctx, node, table, layout)
	})
}

func (j *job) insert(ctx context.Context, node *sqlparser.Insert) error {
	tuples, isList := node.Rows.(sqlparser.Values)
	settlesMany := bind.ConflictOf(node) != algebra.FailOnConflict && (!isList || len(tuples) > mostLockedRows)
	if j.wholeTables || settlesMany {
		name, err := j.targetName(node)
		if err != nil {
			return err
		}
		if err := j.w.Lock(ctx, name); err != nil {
			return err
		}
	}
	m, err := j.bindInsert(ctx, node)
	if err != nil {
		return err
	}
	onDuplicate, err := j.Statement.OnDuplicate(ctx, node, m)
	if err != nil {
		return err
	}
	if isList {
		return j.insertValues(ctx, m, tuples, onDuplicate)
	}
	return j.insertQuery(ctx, m, onDuplicate, func(ctx context.Context) (*algebra.Mutation, error) {
		return j.Statement.Insert(ctx, node, m.Table, m.Layout)
	})
}

func (j *job) insertValues(ctx context.Context, m *algebra.Mutation, tuples sqlparser.Values, onDuplicate *algebra.SetList) error {
	rows, err := j.newInserter(ctx, m.Table, m.Named, m.Conflict, onDuplicate)
	if err != nil {
		return err
	}
	defer rows.close()
	rows.Expected = int64(len(tuples))
	for _, tuple := range tuples {
		if err := bind.CheckTuple(m, tuple, rows.Number); err != nil {
			return err
		}
		for i, e := range tuple {
			if err := j.setValue(ctx, rows.Filler, m, i, e); err != nil {
				return err
			}
		}
		if err := rows.add(ctx, nil); err != nil {
			return err
		}
	}
	return rows.finish(ctx)
}

// setValue takes the value at one place in a row of VALUES.
func (j *job) setValue(ctx context.Context, f *ingest.Filler, m *algebra.Mutation, at int, e sqlparser.Expr) error {
	ordinal := m.Named[at]
	if v, plain := bind.PlainLiteral(e, &m.Table.Columns[ordinal].Type); plain {
		return f.Set(ordinal, v, schema.Type{})
	}
	if bind.IsDefault(e) {
		return f.SetDefault(ordinal)
	}
	set, err := j.Statement.Value(ctx, m, at, e)
	if err != nil {
		return err
	}
	return applySet(f, set, nil)
}

// insertQuery stores the rows of a mutation's query, which rebind binds anew.
func (j *job) insertQuery(
	ctx context.Context, m *algebra.Mutation, onDuplicate *algebra.SetList, rebind func(context.Context) (*algebra.Mutation, error),
) error {
	j.Options.Dialects = j.Store.Dialects() // The tables may lie on a shard that has just been added.
	stage, err := plan.InsertOnShards(ctx, m, j.Options, j.writer(m.Table))
	if err != nil {
		return err
	}
	if stage != nil {
		return j.insertOnShards(ctx, m.Table, stage)
	}
	var types []schema.Type
	found, err := j.Query(ctx, func(ctx context.Context) (*bind.Query, error) {
		latest, err := rebind(ctx)
		if err != nil {
			return nil, err
		}
		if len(latest.Named) != len(m.Named) || !sameTypes(latest.Extra, m.Extra) {
			return nil, errTableChanged
		}
		types = algebra.TypesOf(latest.Selected())
		return &bind.Query{Rel: latest.Input, Columns: latest.Selected()}, nil
	})
	if err != nil {
		return err
	}
	rows, err := j.newInserter(ctx, m.Table, m.Named, m.Conflict, onDuplicate)
	if err != nil {
		found.Close()
		return err
	}
	defer rows.close()
	err = eachRow(found, types, func(row []schema.Value) error {
		for i, ordinal := range m.Named {
			if err := rows.Set(ordinal, row[i], types[i]); err != nil {
				return err
			}
		}
		return rows.add(ctx, row[len(m.Named):])
	})
	if err != nil {
		return err
	}
	return rows.finish(ctx)
}

func sameTypes(a, b []*algebra.Column) bool {
	return slices.EqualFunc(a, b, func(x, y *algebra.Column) bool { return x.T.String() == y.T.String() })
}

func (j *job) insertOnShards(ctx context.Context, table *schema.Table, stage *algebra.Stage) error {
	// Recovery runs the statement again, so what it reads must stay as it is until then.
	sources := (&algebra.Plan{Stages: []*algebra.Stage{stage}}).Tables()
	names := algebra.Map(sources, (*schema.Table).QualifiedName)
	if err := j.w.Lock(ctx, append(names, table.QualifiedName())...); err != nil {
		return err
	}
	// The lock may have waited for DDL, in which case this fails.
	reading, err := j.Access.Read(ctx, sources)
	if err != nil {
		return err
	}
	reading.Done()
	j.tally, err = j.w.Run(stage, nil)
	return err
}

// FillCreated stores the rows of a CREATE TABLE ... SELECT in the table that a write has just created, and commits.
func FillCreated(ctx context.Context, c *Context, w *txn.Write, node *sqlparser.CreateTable) (Outcome, error) {
	name, err := c.Statement.TableName(node.Table)
	if err != nil {
		return Outcome{}, err
	}
	table, layout, err := w.Table(name)
	if err != nil {
		return Outcome{}, err
	}
	bound := func(ctx context.Context) (*algebra.Mutation, error) {
		return c.Statement.Fill(ctx, node, table, layout)
	}
	m, err := bound(ctx)
	if err != nil {
		return Outcome{}, err
	}
	j := &job{Context: c, attempts: &attempts{}, w: w}
	if err := j.insertQuery(ctx, m, nil, bound); err != nil {
		return Outcome{}, err
	}
	err = j.finish(ctx)
	return j.outcome, err
}
