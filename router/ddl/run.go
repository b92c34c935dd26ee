// Package ddl runs the statements that define databases, tables and views. It checks them as MySQL does, and adds their changes to a txn.Write.
package ddl

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/ingest"
	"kintsugi/router/bind"
	"kintsugi/router/views"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Context is all that running one statement takes.
type Context struct {
	Store *txn.Store
	// Write takes the changes. The caller commits it.
	Write     *txn.Write
	Statement *bind.Statement
	Settings  ingest.Settings
	Views     views.Maintainer
	// Analyzed follows each engine's own ANALYZE.
	Analyzed func(context.Context, *schema.Table) error
}

// Outcome is what is left to do after a statement.
type Outcome struct {
	// Report, where set, has rows for the ReportColumns.
	Report [][]string
	// NeedsRows says that CREATE TABLE ... SELECT has made its table, which is yet to be filled.
	NeedsRows bool
	// Affected is the count that MySQL reports for the statement.
	Affected uint64
	Warnings []error
}

// ReportColumns names the columns of the result of ANALYZE TABLE.
var ReportColumns = []string{"Table", "Op", "Msg_type", "Msg_text"}

// job is a statement under way.
type job struct {
	*Context
	outcome Outcome
}

// Run runs a statement that Handles takes.
func Run(ctx context.Context, c *Context) (Outcome, error) {
	j := &job{Context: c}
	if c.Statement.Parsed.Partitions {
		j.outcome.Warnings = append(j.outcome.Warnings, errPartitions)
	}
	if _, creates := c.Statement.Parsed.AST.(*sqlparser.CreateTable); !creates && len(c.Statement.Parsed.Placements()) > 0 {
		return j.outcome, refuse("PLACEMENT outside CREATE TABLE", "create a table with it, and fill that by INSERT ... SELECT")
	}
	err := j.run(ctx)
	return j.outcome, err
}

func (j *job) run(ctx context.Context) error {
	switch node := j.Statement.Parsed.AST.(type) {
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
		return j.defineView(ctx, node, false)
	case *sqlparser.AlterView:
		return j.alterView(ctx, node)
	case *sqlparser.DropView:
		return j.dropViews(ctx, node)
	case *sqlparser.CreateDatabase:
		return j.createDatabase(ctx, node)
	case *sqlparser.AlterDatabase:
		return j.alterDatabase(ctx, node)
	case *sqlparser.DropDatabase:
		return j.dropDatabase(ctx, node)
	case *sqlparser.Analyze:
		return j.analyzeAll(ctx, append(sqlparser.TableNames{node.Table}, j.Statement.Parsed.MoreTables...))
	}
	return refuse("this statement", "docs/writing.md lists those that are")
}

// locked names a table that nobody else may write to from now on.
func (j *job) locked(ctx context.Context, table sqlparser.TableName) (schema.Name, error) {
	name, err := j.Statement.TableName(table)
	if err != nil {
		return "", err
	}
	return name, j.Write.Lock(ctx, name)
}

// refresh lets the statement bind against tables that others have just made.
func (j *job) refresh(ctx context.Context) error {
	err := j.Store.Refresh(ctx)
	j.Statement.Catalog = j.Store.Catalog()
	return err
}
