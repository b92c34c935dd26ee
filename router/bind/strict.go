package bind

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
)

// Strictness says which warnings fail the statement: those that sql_mode names, if it changes data and does not say IGNORE.
func (s *Statement) Strictness() functions.Strictness {
	mode, err := s.Session.System("sql_mode", false)
	if err != nil || s.Parsed == nil || !s.failsOnWarnings(s.Parsed.AST) || !strings.Contains(mode.Value.Text(), "STRICT_") {
		return functions.Strictness{}
	}
	return functions.Strictness{Values: true, Division: strings.Contains(mode.Value.Text(), "ERROR_FOR_DIVISION_BY_ZERO")}
}

func (s *Statement) failsOnWarnings(statement sqlparser.Statement) bool {
	switch node := statement.(type) {
	case *sqlparser.Insert:
		return !bool(node.Ignore)
	case *sqlparser.Update:
		return !bool(node.Ignore)
	case *sqlparser.Delete:
		return !bool(node.Ignore)
	case *sqlparser.CreateTable:
		return node.Select != nil && node.IgnoreOrReplace != sqlparser.IgnoreType
	case *sqlparser.AlterTable, *sqlparser.CallProc:
		return true // They compute generated columns and checks, for copied or loaded rows.
	case *sqlparser.ExplainStmt:
		return s.failsOnWarnings(node.Statement)
	}
	return s.Parsed.Load != nil && !s.Parsed.Load.Ignore
}

// unchecked calls a function that the statement has not written, and which therefore raises no warning.
func (b *binder) unchecked(name string, args ...algebra.Expr) (algebra.Expr, error) {
	strict := b.Env.Strict
	b.Env.Strict = functions.Strictness{}
	defer func() { b.Env.Strict = strict }()
	return b.call(name, args...)
}

// divide is a division inside an aggregate, which is NULL for a divisor of zero in any mode.
func (f *exprBuilder) divide(dividend, divisor algebra.Expr) algebra.Expr {
	strict := f.b.Env.Strict
	f.b.Env.Strict.Division = false
	defer func() { f.b.Env.Strict = strict }()
	return f.call("/", dividend, divisor)
}
