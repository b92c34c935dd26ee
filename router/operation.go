package router

import (
	"context"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/bind"
	"kintsugi/router/ddl"
)

// Operation is what the router does for one kind of statement.
type Operation struct {
	// IsQuery marks the statements that max_execution_time applies to.
	IsQuery bool
	// IsProcedure marks a CALL, which may tell of any table.
	IsProcedure bool
	// Writes says that it changes tables or rows, and ChangesRows that it can do so as part of a transaction.
	Writes, ChangesRows bool

	run func(*statement, context.Context) (*Result, error)
	// columns names those of a result that is all text. A query's are found by binding it.
	columns []string
}

// OperationOf reports false for a statement that is not the router's.
func OperationOf(node sqlparser.Statement) (Operation, bool) {
	switch node := node.(type) {
	case sqlparser.TableStatement:
		return Operation{IsQuery: true, run: (*statement).query}, true
	case *sqlparser.ExplainStmt:
		return Operation{run: strictly((*statement).explain), columns: []string{explainColumn}}, true
	case *sqlparser.Insert, *sqlparser.Update, *sqlparser.Delete, *sqlparser.Load:
		return Operation{Writes: true, ChangesRows: true, run: strictly((*statement).write)}, true
	case *sqlparser.CreateTable, *sqlparser.AlterTable, *sqlparser.DropTable, *sqlparser.TruncateTable, *sqlparser.RenameTable,
		*sqlparser.CreateView, *sqlparser.AlterView, *sqlparser.DropView,
		*sqlparser.CreateDatabase, *sqlparser.AlterDatabase, *sqlparser.DropDatabase:
		return Operation{Writes: true, run: strictly((*statement).define)}, true
	case *sqlparser.Analyze:
		return Operation{Writes: true, run: (*statement).define, columns: ddl.ReportColumns}, true
	case *sqlparser.CallProc:
		switch strings.ToLower(node.Name.Name.String()) {
		case checkProcedure:
			return Operation{IsProcedure: true, run: (*statement).check, columns: checkColumns}, true
		case adviseProcedure:
			return Operation{IsProcedure: true, run: (*statement).advise, columns: adviseColumns}, true
		case loadProcedure:
			return Operation{IsProcedure: true, Writes: true, run: strictly((*statement).load)}, true
		case pipelineProcedure:
			return Operation{IsProcedure: true, Writes: true, run: (*statement).controlPipeline, columns: pipelineColumns}, true
		case reshardProcedure:
			return Operation{IsProcedure: true, Writes: true, run: (*statement).reshard, columns: reshardColumns}, true
		case settleProcedure:
			return Operation{IsProcedure: true, Writes: true, run: (*statement).settle, columns: settleColumns}, true
		}
	}
	return Operation{}, false
}

// strictly runs a statement under the session's strict mode, which bears only on those that change data.
func strictly(run func(*statement, context.Context) (*Result, error)) func(*statement, context.Context) (*Result, error) {
	return func(s *statement, ctx context.Context) (*Result, error) {
		s.Env.Strict = s.Strictness()
		return run(s, ctx)
	}
}

func (s *statement) fields(ctx context.Context) ([]bind.Field, error) {
	if !s.operation.IsQuery {
		return textFields(s.operation.columns...), nil
	}
	query, err := s.bind(ctx, s.capped(s.Parsed.AST.(sqlparser.TableStatement)))
	if err != nil {
		return nil, err
	}
	return query.Fields, nil
}
