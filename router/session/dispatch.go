package session

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router"
	"kintsugi/router/bind"
)

// command is how a statement is run. It is chosen once, when the statement is read.
type command struct {
	run func(context.Context, *execution) (*router.Result, error)
	// describe gives the columns of the result without running the statement. It is nil where there are none.
	describe func(context.Context, *execution) ([]bind.Field, error)
	// routed marks a statement that is the router's, which does this operation.
	routed    bool
	operation router.Operation
	// executes is set, in place of run, for an EXECUTE.
	executes     *sqlparser.ExecuteStmt
	unpreparable bool
	// keepsConditions marks SHOW WARNINGS and SHOW ERRORS, which do not clear what they show.
	keepsConditions bool
}

// commandOf is the one dispatch of statements.
func commandOf(node sqlparser.Statement) command {
	if operation, routed := router.OperationOf(node); routed {
		return command{run: runRouted, describe: describeRouted, routed: true, operation: operation}
	}
	switch node := node.(type) {
	case *sqlparser.Show, *sqlparser.ExplainTab:
		return command{run: runShow, describe: describeShow, keepsConditions: showsConditions(node)}
	case *sqlparser.Set:
		return withoutRows(func(ctx context.Context, x *execution) error { return x.set(ctx, node) })
	case *sqlparser.Use:
		return unpreparable(func(ctx context.Context, x *execution) error { return x.use(ctx, node) })

	case *sqlparser.Begin:
		return withoutRows(func(ctx context.Context, x *execution) error { return x.transactions.begin(ctx, node.TxAccessModes) })
	case *sqlparser.Commit:
		return withoutRows(func(ctx context.Context, x *execution) error { return x.transactions.end(ctx, true) })
	case *sqlparser.Rollback:
		return withoutRows(func(ctx context.Context, x *execution) error { return x.transactions.end(ctx, false) })
	case *sqlparser.Savepoint:
		return withoutRows(func(_ context.Context, x *execution) error {
			x.transactions.setSavepoint(node.Name)
			return nil
		})
	case *sqlparser.SRollback:
		return withoutRows(func(_ context.Context, x *execution) error { return x.transactions.current.rollBackTo(node.Name) })
	case *sqlparser.Release:
		return withoutRows(func(_ context.Context, x *execution) error { return x.transactions.current.release(node.Name) })
	case *sqlparser.LockTables:
		return withoutRows(func(ctx context.Context, x *execution) error {
			return x.transactions.lockTables(ctx, &x.names, node.Tables)
		})
	case *sqlparser.UnlockTables:
		return withoutRows(func(ctx context.Context, x *execution) error { return x.transactions.unlockTables(ctx) })

	case *sqlparser.PrepareStmt:
		return unpreparable(func(ctx context.Context, x *execution) error { return x.prepareNamed(ctx, node) })
	case *sqlparser.ExecuteStmt:
		return command{executes: node, unpreparable: true}
	case *sqlparser.DeallocateStmt:
		return unpreparable(func(_ context.Context, x *execution) error { return x.deallocate(node.Name) })

	case *sqlparser.CreateProcedure:
		return unpreparable(func(ctx context.Context, x *execution) error { return x.storedProgram(ctx, x.statement.Program) })
	case *sqlparser.Flush:
		return withoutRows(func(ctx context.Context, x *execution) error { return x.flush(ctx, node) })

	case *sqlparser.Kill:
		return withoutRows(func(_ context.Context, x *execution) error { return x.kill(node) })
	case *sqlparser.CommentOnly:
		return withoutRows(func(context.Context, *execution) error { return nil })
	}
	return withoutRows(func(_ context.Context, x *execution) error { return refusal(x.statement.Text) })
}

func withoutRows(work func(context.Context, *execution) error) command {
	return command{run: func(ctx context.Context, x *execution) (*router.Result, error) { return &router.Result{}, work(ctx, x) }}
}

func unpreparable(work func(context.Context, *execution) error) command {
	c := withoutRows(work)
	c.unpreparable = true
	return c
}
