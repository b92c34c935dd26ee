package session

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// maxPrepared bounds the prepared statements of one connection.
const maxPrepared = 16382

// Prepare makes sure that a statement can be kept for later, and gives the columns of its result.
func (s *Session) Prepare(ctx context.Context, st *Statement) ([]bind.Field, error) {
	switch {
	case s.peer.Prepared()+len(s.prepared) > maxPrepared:
		return nil, schema.ErrTooManyPrepared.Errorf("Can't create more than %d prepared statements on one connection; close some",
			maxPrepared)
	case st.command.unpreparable:
		return nil, schema.ErrNotPreparable.Errorf("This command is not supported in the prepared statement protocol yet")
	case st.command.describe == nil:
		return nil, nil
	}
	fields, err := st.command.describe(ctx, &execution{Session: s, statement: st})
	return when(st.ShowsRows(), bind.Shown(fields)), err
}

// prepareNamed runs PREPARE. As in MySQL, an earlier statement of the name is gone even if this one fails.
func (x *execution) prepareNamed(ctx context.Context, prepare *sqlparser.PrepareStmt) error {
	name := prepare.Name.Lowered()
	delete(x.prepared, name)
	source, err := x.evaluate(ctx, prepare.Statement)
	if err != nil {
		return err
	}
	sql := "NULL"
	if !source.Value.IsNull() {
		sql = schema.Format(source.Value, source.T)
	}
	prepared, err := x.parseUTF8(sql)
	if err != nil {
		return err
	}
	if _, err := x.Prepare(ctx, prepared); err != nil {
		return err
	}
	x.prepared[name] = prepared
	return nil
}

// substitute puts the statement that an EXECUTE names, and its parameters, in the place of the EXECUTE.
func (x *execution) substitute(execute *sqlparser.ExecuteStmt) error {
	st := x.prepared[execute.Name.Lowered()]
	if st == nil {
		return unknownStatement(execute.Name, "EXECUTE")
	}
	if len(execute.Arguments) != st.Params {
		return schema.ErrArguments.Errorf("Incorrect arguments to EXECUTE")
	}
	x.statement, x.params = st, algebra.Map(execute.Arguments, x.variableAsParameter)
	return nil
}

// variableAsParameter gives a variable's value the type of a literal, whose collation yields to that of a column.
func (x *execution) variableAsParameter(variable *sqlparser.Variable) *algebra.Const {
	c := x.User(variable.Name.Lowered())
	switch c.Value.Kind() {
	case schema.KindNull:
		return NullParameter()
	case schema.KindText:
		return algebra.TextConst(c.Value.Text(), x.settings.Collation)
	case schema.KindBytes:
		return BytesParameter(c.Value.Text())
	}
	return c
}

// NullParameter is a parameter that is NULL.
func NullParameter() *algebra.Const {
	return algebra.NullConst(schema.Type{Coercibility: schema.Ignorable})
}

// BytesParameter is a parameter that is a binary string.
func BytesParameter(value string) *algebra.Const {
	return algebra.NewConst(schema.BytesValue(value),
		schema.Type{Base: schema.VarBinary, Length: len(value), Coercibility: schema.Coercible})
}

func (x *execution) deallocate(name sqlparser.IdentifierCI) error {
	if x.prepared[name.Lowered()] == nil {
		return unknownStatement(name, "DEALLOCATE PREPARE")
	}
	delete(x.prepared, name.Lowered())
	return nil
}

func unknownStatement(name sqlparser.IdentifierCI, command string) error {
	return schema.ErrUnknownStatement.Errorf("Unknown prepared statement handler (%s) given to %s", name.String(), command)
}
