package endpoint

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// checkPrepared makes sure that a statement can be kept for later, and gives the columns of its result.
func (s *session) checkPrepared(ctx context.Context, st *statement) ([]bind.Field, error) {
	if len(s.conn.PrepareData)+len(s.namedStatements) > maxPrepared {
		return nil, schema.ErrTooManyPrepared.Errorf("Can't create more than %d prepared statements on one connection; close some",
			maxPrepared)
	}
	switch st.AST.(type) {
	case *sqlparser.PrepareStmt, *sqlparser.ExecuteStmt, *sqlparser.DeallocateStmt, *sqlparser.Use:
		return nil, schema.ErrNotPreparable.Errorf("This command is not supported in the prepared statement protocol yet")
	}
	fields, err := s.describe(ctx, st)
	return when(st.ShowsRows(), bind.Shown(fields)), err
}

// prepareNamed runs PREPARE. As in MySQL, an earlier statement of the name is gone even if this one fails.
func (s *session) prepareNamed(ctx context.Context, st *statement, prepare *sqlparser.PrepareStmt) error {
	name := prepare.Name.Lowered()
	delete(s.namedStatements, name)
	source, err := s.server.router.Evaluate(ctx, s, st.Parsed, prepare.Statement, nil)
	if err != nil {
		return err
	}
	sql := "NULL"
	if !source.Value.IsNull() {
		sql = schema.Format(source.Value, source.T)
	}
	prepared, err := s.parseUTF8(sql)
	if err != nil {
		return err
	}
	if _, err := s.checkPrepared(ctx, prepared); err != nil {
		return err
	}
	s.namedStatements[name] = prepared
	return nil
}

// executed gives the statement that an EXECUTE stands for, and its parameters.
func (s *session) executed(execute *sqlparser.ExecuteStmt) (*statement, []*algebra.Const, error) {
	st := s.namedStatements[execute.Name.Lowered()]
	if st == nil {
		return nil, nil, unknownStatement(execute.Name, "EXECUTE")
	}
	if len(execute.Arguments) != st.Params {
		return nil, nil, schema.ErrArguments.Errorf("Incorrect arguments to EXECUTE")
	}
	return st, algebra.Map(execute.Arguments, s.variableAsParameter), nil
}

// variableAsParameter gives a variable's value the type of a literal, whose collation yields to that of a column.
func (s *session) variableAsParameter(variable *sqlparser.Variable) *algebra.Const {
	c := s.User(variable.Name.Lowered())
	switch c.Value.Kind() {
	case schema.KindNull:
		return nullParameter()
	case schema.KindText:
		return algebra.TextConst(c.Value.Text(), s.connection)
	case schema.KindBytes:
		return bytesParameter(c.Value.Text())
	}
	return c
}

func (s *session) deallocate(name sqlparser.IdentifierCI) error {
	if s.namedStatements[name.Lowered()] == nil {
		return unknownStatement(name, "DEALLOCATE PREPARE")
	}
	delete(s.namedStatements, name.Lowered())
	return nil
}

func unknownStatement(name sqlparser.IdentifierCI, command string) error {
	return schema.ErrUnknownStatement.Errorf("Unknown prepared statement handler (%s) given to %s", name.String(), command)
}
