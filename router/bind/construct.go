package bind

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// construct binds an expression that Vitess's grammar lacks. Package parse has rewritten it into a marked call.
func (b *binder) construct(name string, operands []sqlparser.Expr, s *scope) (algebra.Expr, error) {
	switch name {
	case parse.SoundsLike:
		f := exprBuilder{b: b}
		same := f.call("=", f.keep(b.function("soundex", s, operands[0])), f.keep(b.function("soundex", s, operands[1])))
		return same, f.err
	case parse.AtTimeZone:
		return b.atTimeZone(operands[0], operands[1], operands[2] == sqlparser.BoolVal(true), s)
	case parse.DefaultOf:
		return b.defaultOf(operands[0], s)
	}
	return b.function(name, s, operands...)
}

// atTimeZone gives a TIMESTAMP in UTC, the only zone that MySQL takes there.
func (b *binder) atTimeZone(operand, zone sqlparser.Expr, isInterval bool, s *scope) (algebra.Expr, error) {
	const utc = "+00:00"
	var name string
	if literal, ok := zone.(*sqlparser.Literal); ok {
		name = literal.Val
	}
	if name != utc && (name != "UTC" || isInterval) {
		return nil, schema.ErrUnknownZone.Errorf("Unknown or incorrect time zone: '%s'", name)
	}
	local, err := b.expr(operand, s)
	if err != nil || local.Type().Kind() == schema.KindNull {
		return local, err
	}
	if local.Type().Base != schema.Timestamp {
		return nil, schema.ErrCastToTimestamp.Errorf("Cannot cast value to TIMESTAMP WITH TIME ZONE.")
	}
	f := exprBuilder{b: b}
	whole := local
	if local.Type().Scale > 0 { // MySQL drops the fraction of a second.
		whole = f.call("date_sub", local, f.call("microsecond", local), unitConst(sqlparser.IntervalMicrosecond))
	}
	shifted := f.keep(functions.InZone(b.Env, local))
	if f.err != nil || shifted == local {
		return whole, f.err
	}
	// The value is in the session's zone by now, and where clocks go back one local time stands for two moments.
	if !strings.HasPrefix(b.Env.Zone, "+") && !strings.HasPrefix(b.Env.Zone, "-") {
		return nil, unsupported("AT TIME ZONE under a named time_zone", "SET time_zone = '+00:00' first")
	}
	return b.call("convert_tz", whole, algebra.TextConst(b.Env.Zone, b.Env.Collation), algebra.TextConst(utc, b.Env.Collation))
}

// defaultOf binds DEFAULT(column).
func (b *binder) defaultOf(operand sqlparser.Expr, s *scope) (algebra.Expr, error) {
	ref, ok := operand.(*sqlparser.ColName)
	if !ok {
		return nil, schema.ErrSyntax.Errorf("You have an error in your SQL syntax: DEFAULT() takes the name of a column")
	}
	if _, isInsert := b.Parsed.AST.(*sqlparser.Insert); isInsert && s.block.input == nil {
		return nil, unsupported("DEFAULT(column) in an INSERT", "write DEFAULT alone")
	}
	for level := s; level != nil; level = level.outer {
		switch found, err := level.find(ref, s.block.clause); {
		case err != nil:
			return nil, err
		case found == nil:
		case found.Table == nil:
			return nil, unsupported("DEFAULT() of a computed column", "name a column of a table")
		default:
			return b.columnDefault(&found.Table.Columns[found.Ordinal])
		}
	}
	return nil, unknownColumn(qualifiedName(ref), s.block.clause)
}

func (b *binder) columnDefault(column *schema.Column) (algebra.Expr, error) {
	isClock := strings.HasPrefix(strings.ToUpper(column.Default), "CURRENT_TIMESTAMP")
	switch {
	case column.NativeDefault, strings.HasPrefix(column.Default, "("):
		return nil, schema.ErrDefaultIsExpression.Errorf("DEFAULT function cannot be used with default value expressions")
	case column.AutoIncrement:
		return functions.Cast(b.Env, algebra.IntConst(0), column.Type)
	case (column.Default == "" || isClock) && !column.Type.NotNull:
		return algebra.NullConst(column.Type), nil
	case isClock:
		return nil, unsupported("DEFAULT() of a column that defaults to the current time", "use NOW()")
	case column.Default == "":
		return nil, schema.ErrNoDefaultForField.Errorf("Field '%s' doesn't have a default value", column.Name)
	}
	written, err := Expression(b.Env, column.Default, nil)
	if err != nil {
		return nil, err
	}
	value, err := functions.Eval(written)
	if err != nil {
		return nil, err
	}
	value, err = schema.Assign(value, written.Type(), column.Type)
	if err != nil {
		return nil, err
	}
	stored := algebra.NewConst(value, column.Type)
	if column.Type.Base == schema.Timestamp {
		return functions.InZone(b.Env, stored)
	}
	return stored, nil
}
