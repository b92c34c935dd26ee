// Package dml runs the statements that change rows, and locking reads. Packages bind and plan make a mutation of each;
// this one takes its locks, has the shards run it or handles its rows, and starts over when another writer gets in the way.
package dml

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/ingest"
	"kintsugi/router/bind"
	"kintsugi/router/plan"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Context is all that running one statement takes.
type Context struct {
	Store *txn.Store
	// Access is the Store, the table locks that the client holds, or its temporary tables.
	Access    txn.Access
	Statement *bind.Statement
	Settings  ingest.Settings
	Options   plan.Options
	// Query runs a query. It binds it again whenever the catalog, or what the transaction has changed, calls for that.
	Query func(context.Context, func(context.Context) (*bind.Query, error)) (backends.Batches, error)
	// Open, where set, is the client's transaction. Changes to rows join it, and do not commit.
	Open *txn.Write
	// Isolation is the level of that transaction.
	Isolation Isolation
	// File, where set, asks the client for the file of a LOAD DATA LOCAL.
	File func(name string) (io.ReadCloser, error)
}

// Outcome is what a statement reports to its client.
type Outcome struct {
	Affected, InsertID uint64
	// Unchanged counts the rows that a statement found and left as they were.
	Unchanged uint64
	// Generated says that AUTO_INCREMENT gave out InsertID, so that LAST_INSERT_ID() takes it on.
	Generated bool
}

// job is one attempt at a statement.
type job struct {
	*Context
	*attempts
	w       *txn.Write
	outcome Outcome
	// tally is set once the shards are to run the mutation by themselves. Found counts its rows, where that is known.
	tally *txn.Tally
	found uint64
	// triedOnShards says that an UPDATE or a DELETE was left to the shards, although the router could handle its rows.
	triedOnShards bool
	// mustChange says that the outcome is known only if the shards change a row.
	mustChange bool
	// mayMissRows says that conflicts were settled while another router could add rows.
	mayMissRows bool
}

// Run runs a statement that Handles takes. One that fails changes nothing.
func Run(ctx context.Context, c *Context) (Outcome, error) {
	w := c.Open
	if w == nil {
		w = c.Access.Begin()
		defer w.Close()
	}
	// A client sends its file only once.
	_, readsFile := c.Statement.Parsed.AST.(*sqlparser.Load)
	return attempt(ctx, c, w, !readsFile, func(j *job) error {
		if err := j.run(ctx); err != nil {
			return err
		}
		return j.finish(ctx)
	})
}

func (j *job) run(ctx context.Context) error {
	switch node := j.Statement.Parsed.AST.(type) {
	case *sqlparser.Insert:
		return j.insert(ctx, node)
	case *sqlparser.Update, *sqlparser.Delete:
		return j.change(ctx, node)
	}
	if load := j.Statement.Parsed.Load; load != nil {
		return j.loadData(ctx, load)
	}
	return refuse("this statement", "docs/writing.md lists those that are")
}

func (j *job) inTransaction() bool { return j.w == j.Open }

// finish has the shards make the statement's changes, and completes its outcome.
func (j *job) finish(ctx context.Context) error {
	send := j.w.Commit
	if j.inTransaction() {
		send = j.w.Flush
	}
	if err := send(ctx); err != nil || j.tally == nil {
		return err
	}
	changed := j.tally.Rows()
	if changed == 0 && j.mustChange {
		return errNothingChanged
	}
	j.outcome.Affected, j.outcome.Unchanged = changed, max(j.found, changed)-changed
	return nil
}

// writer tells the planner what the plan for a table depends on.
func (j *job) writer(table *schema.Table) plan.Writer {
	return plan.Writer{
		Storing: j.Settings.Storing, InTransaction: j.inTransaction(), LocksTable: j.wholeTables || j.w.Owns(table),
		KeepsOutNewRows: j.Isolation == RepeatableRead, RowByRow: j.rowByRow || j.w.FeedsViews(table),
	}
}

// bindLatest binds once more if a failure may only mean that someone else has just made or changed a table.
func bindLatest[T any](ctx context.Context, c *Context, bound func() (T, error)) (T, error) {
	result, err := bound()
	if !catalog.IsMissing(err) && !schema.HasCode(err, schema.ErrBadField) {
		return result, err
	}
	if c.Store.Refresh(ctx) != nil {
		return result, err
	}
	c.Statement.Catalog = c.Store.Catalog()
	return bound()
}

// Explain plans an INSERT, an UPDATE or a DELETE as Run would, and changes nothing.
func Explain(ctx context.Context, c *Context, statement sqlparser.Statement, inTransaction bool) (*algebra.Plan, error) {
	j := &job{Context: c, w: c.Access.Begin()}
	defer j.w.Close()
	var mutations []*algebra.Mutation
	var err error
	if node, inserts := statement.(*sqlparser.Insert); inserts {
		mutations = make([]*algebra.Mutation, 1)
		mutations[0], err = j.bindInsert(ctx, node)
	} else {
		mutations, err = j.bindChanges(ctx, statement)
	}
	if err != nil {
		return nil, err
	}
	return plan.Explain(ctx, mutations, c.Options, plan.Writer{
		Storing: c.Settings.Storing, InTransaction: inTransaction, LocksTable: c.Isolation == Serializable,
		KeepsOutNewRows: c.Isolation == RepeatableRead,
		RowByRow:        slices.ContainsFunc(mutations, func(m *algebra.Mutation) bool { return j.w.FeedsViews(m.Table) }),
	})
}

// eachRow visits the rows of a stream, and closes it. The visitor copies a row that it keeps.
func eachRow(rows backends.Batches, types []schema.Type, visit func([]schema.Value) error) error {
	defer rows.Close()
	return backends.Each(rows, func(batch arrow.RecordBatch) error { return ingest.EachRow(batch, types, visit) })
}

// refuse names what MySQL does and Kintsugi does not, with the way out.
func refuse(what, remedy string) error {
	return schema.ErrUnsupported.Errorf("%s is not supported; %s", what, remedy)
}
