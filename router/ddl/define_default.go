package ddl

import (
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/rewrite"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// defineDefault spells a column's default as SHOW CREATE TABLE does. A TIMESTAMP's is in UTC.
func defineDefault(column schema.Column, options *sqlparser.ColumnTypeOptions, storing schema.Storing) (string, error) {
	written, t := options.Default, column.Type
	invalid := schema.ErrInvalidDefault.Errorf("Invalid default value for '%s'", column.Name)
	_, isClock := written.(*sqlparser.CurTimeFuncExpr)
	switch {
	case written == nil, sqlparser.IsNull(written) && (!t.NotNull || column.AutoIncrement):
		return "", nil
	case column.AutoIncrement:
		return "", invalid
	case !options.DefaultLiteral:
		return "(" + sqlparser.String(written) + ")", checkDefaultExpression(column.Name, written)
	case isClock:
		if spelled := currentTimestamp(written, t); spelled != "" {
			return spelled, nil
		}
		return "", invalid
	case !sqlparser.IsNull(written) && (t.Base.ByteLimit() > 0 || t.Base == schema.JSON):
		return "", schema.ErrBlobDefault.Errorf("BLOB, TEXT, GEOMETRY or JSON column '%s' can't have a default value", column.Name)
	}
	v, ok := bind.PlainLiteral(written, &t)
	if literal, isLiteral := written.(*sqlparser.Literal); !ok && isLiteral && t.Kind().Temporal() {
		v, ok = schema.TextValue(literal.Val), true // DATE '...' and its like
	}
	if !ok {
		return "", refuse("column "+column.Name+": the default "+sqlparser.String(written),
			"write a plain literal, or an expression in parentheses")
	}
	stored, err := storing.Assign(v, schema.Type{}, t)
	if err != nil || (t.Base == schema.Enum || t.Base == schema.Set) && v.Kind().Numeric() {
		return "", invalid
	}
	return spellDefault(stored, t), nil
}

func spellDefault(v schema.Value, t schema.Type) string {
	text := schema.Format(v, t)
	switch {
	case t.Base == schema.Bit:
		return fmt.Sprintf("b'%b'", v.Uint())
	case t.Base == schema.Float && !t.Display.Fixed:
		text = strconv.FormatFloat(v.Float(), 'f', -1, 32) // MySQL's six digits would change the value
	case !utf8.ValidString(text):
		return fmt.Sprintf("0x%X", text)
	}
	quoted, _ := rewrite.MySQL.Literal(schema.TextValue(text), schema.TextType(0, schema.DefaultCollation))
	return quoted
}

// currentTimestamp spells CURRENT_TIMESTAMP or a synonym. It is "" for anything else, and where the type cannot take it.
func currentTimestamp(e sqlparser.Expr, t schema.Type) string {
	call, ok := e.(*sqlparser.CurTimeFuncExpr)
	switch {
	case !ok || t.Kind() != schema.KindDateTime || call.Fsp != t.Scale,
		!slices.Contains([]string{"current_timestamp", "now", "localtime", "localtimestamp"}, call.Name.Lowered()):
		return ""
	case t.Scale == 0:
		return "CURRENT_TIMESTAMP"
	}
	return fmt.Sprintf("CURRENT_TIMESTAMP(%d)", t.Scale)
}

func checkDefaultExpression(column string, e sqlparser.Expr) error {
	return sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		switch node.(type) {
		case *sqlparser.ColName, *sqlparser.Subquery, *sqlparser.Variable, *sqlparser.Argument:
			return false, refuse("column "+column+": a default that reads "+sqlparser.String(node), "use constants and functions only")
		}
		return true, nil
	}, e)
}
