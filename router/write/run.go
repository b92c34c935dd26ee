// Package write runs the statements that define tables and change rows, through package ingest.
package write

import (
	"cmp"
	"context"
	"io"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/router/bind"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Context is all that running one statement takes.
type Context struct {
	Store *txn.Store
	// Access is the Store, or the table locks that the client holds.
	Access    txn.Access
	Statement *bind.Statement
	// Evaluate computes a scalar expression of the statement, which may hold subqueries.
	Evaluate func(context.Context, sqlparser.Expr) (*algebra.Const, error)
	// Query runs a query of the statement, with no cap on its rows.
	Query func(context.Context, sqlparser.TableStatement) ([]bind.Field, backends.Batches, error)
	// Plan, where set, plans such a query.
	Plan func(context.Context, sqlparser.TableStatement) (*algebra.Plan, error)
	// Analyzed, where set, follows each engine's own ANALYZE.
	Analyzed func(context.Context, *schema.Table) error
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
	// Report, where set, has rows for the ReportColumns.
	Report [][]string
}

// ReportColumns names the columns of the result of ANALYZE TABLE.
var ReportColumns = []string{"Table", "Op", "Msg_type", "Msg_text"}

// Handles reports whether Run takes a statement.
func Handles(statement sqlparser.Statement) bool {
	switch statement.(type) {
	case *sqlparser.CreateTable, *sqlparser.AlterTable, *sqlparser.DropTable, *sqlparser.TruncateTable, *sqlparser.RenameTable,
		*sqlparser.CreateView, *sqlparser.AlterView, *sqlparser.DropView, *sqlparser.Analyze:
		return true
	}
	return ChangesRows(statement)
}

// ChangesRows reports whether a statement changes rows and nothing else.
func ChangesRows(statement sqlparser.Statement) bool {
	switch statement.(type) {
	case *sqlparser.Insert, *sqlparser.Update, *sqlparser.Delete, *sqlparser.Load:
		return true
	}
	return false
}

// job is a statement under way.
type job struct {
	*Context
	w       *txn.Write
	storing schema.Storing
	outcome Outcome
	// tally, where set, counts the rows that the shards insert or delete by themselves.
	tally *txn.Tally
	// mayMissRows says that conflicts were settled while another router could add rows.
	mayMissRows bool
	*attempts
}

func newJob(c *Context, w *txn.Write) (*job, error) {
	zone, err := schema.ParseZone(cmp.Or(c.Statement.Env.Zone, "+00:00"))
	return &job{Context: c, w: w, storing: schema.Storing{Zone: zone, Now: c.Statement.Env.Now}}, err
}

// Run runs a statement that Handles takes. One that fails changes nothing.
func Run(ctx context.Context, c *Context) (Outcome, error) {
	w, joins := c.Open, c.Open != nil && ChangesRows(c.Statement.Parsed.AST)
	if !joins {
		w = c.Access.Begin()
		defer w.Close()
	}
	j, err := attempt(ctx, c, w, canRepeat(c.Statement.Parsed.AST), func(j *job) error {
		if err := j.run(ctx); err != nil {
			return err
		}
		if joins {
			return w.Flush(ctx)
		}
		return w.Commit(ctx)
	})
	if err != nil {
		return Outcome{}, err
	}
	if j.tally != nil {
		j.outcome.Affected = uint64(j.tally.Load())
	}
	return j.outcome, nil
}

func (j *job) run(ctx context.Context) error {
	switch node := j.Statement.Parsed.AST.(type) {
	case *sqlparser.Insert:
		return j.insert(ctx, node)
	case *sqlparser.Update:
		return j.update(ctx, node)
	case *sqlparser.Delete:
		return j.delete(ctx, node)
	case *sqlparser.Load:
		if load := j.Statement.Parsed.Load; load != nil {
			return j.loadData(ctx, load)
		}
	case *sqlparser.CreateTable:
		return j.createTable(ctx, node)
	case *sqlparser.AlterTable:
		return j.alterTable(ctx, node)
	case *sqlparser.DropTable:
		return j.dropTables(ctx, node)
	case *sqlparser.TruncateTable:
		return j.truncate(ctx, node)
	case *sqlparser.RenameTable:
		return j.rename(ctx, node.TablePairs)
	case *sqlparser.CreateView:
		return j.defineView(ctx, node.ViewName, node.Columns, node.Select, !node.IsReplace, false)
	case *sqlparser.AlterView:
		return j.defineView(ctx, node.ViewName, node.Columns, node.Select, false, true)
	case *sqlparser.DropView:
		return j.dropViews(ctx, node)
	case *sqlparser.Analyze:
		return j.analyzeAll(ctx, append(sqlparser.TableNames{node.Table}, j.Statement.Parsed.MoreTables...))
	}
	return refuse("this statement", "docs/writing.md lists those that are")
}

// name checks that a table lies in the one database.
func (j *job) name(table sqlparser.TableName) (string, error) {
	switch database := cmp.Or(table.Qualifier.String(), j.Statement.Session.Database()); database {
	case "":
		return "", schema.ErrNoDatabase.Errorf("No database selected")
	case j.Statement.Database:
		return table.Name.String(), nil
	default:
		return "", errBadDatabase.Errorf("Unknown database '%s'; only '%s' can be written to", database, j.Statement.Database)
	}
}

// locked is name, for a table that nobody else may write to from now on.
func (j *job) locked(ctx context.Context, table sqlparser.TableName) (string, error) {
	name, err := j.name(table)
	if err != nil {
		return "", err
	}
	return name, j.w.Lock(ctx, name)
}

// table finds a table that may be written to. One that is not known may just have been made by someone else.
func (j *job) table(ctx context.Context, name string) (*schema.Table, error) {
	table, _, err := j.w.Table(name)
	if schema.HasCode(err, schema.ErrNoSuchTable) && j.Store.Refresh(ctx) == nil {
		table, _, err = j.w.Table(name)
	}
	if err != nil && j.Store.Catalog().View(name) != nil {
		return nil, errNotUpdatable.Errorf("The target table %s is a view, and is not updatable; write to the tables behind it", name)
	}
	return table, err
}

// refresh lets the statement bind against tables that others have just made.
func (j *job) refresh(ctx context.Context) error {
	err := j.Store.Refresh(ctx)
	j.Statement.Catalog = j.Store.Catalog()
	return err
}
