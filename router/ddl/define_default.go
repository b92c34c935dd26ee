package ddl

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra/functions"
	"kintsugi/ingest"
	"kintsugi/rewrite"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// defineDefault spells a column's default as SHOW CREATE TABLE does. A TIMESTAMP's is in UTC.
func defineDefault(column schema.Column, options *sqlparser.ColumnTypeOptions, settings ingest.Settings) (string, error) {
	written, t := options.Default, column.Type
	invalid := schema.ErrInvalidDefault.Errorf("Invalid default value for '%s'", column.Name)
	_, isClock := written.(*sqlparser.CurTimeFuncExpr)
	switch {
	case written == nil, sqlparser.IsNull(written) && (!t.NotNull || column.AutoIncrement):
		return "", nil
	case column.GeneratedAs != "":
		return "", schema.ErrWrongUsage.Errorf("Incorrect usage of DEFAULT and generated column")
	case column.AutoIncrement:
		return "", invalid
	case !options.DefaultLiteral:
		return "(" + sqlparser.String(written) + ")", nil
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
		var err error
		v, err = constantOf(written)
		if err != nil {
			return "", invalid
		}
	}
	if t.Kind().Temporal() && t.Base != schema.Time && settings.Env.AllowsZeroDate && zeroDate.MatchString(schema.Format(v, schema.Type{})) {
		// Old applications declare it, so their dumps do. A row that would take it is refused.
		return "'" + "0000-00-00 00:00:00.000000"[:t.DisplayLength()] + "'", nil
	}
	stored, err := settings.Storing.Assign(v, schema.Type{}, t)
	if err != nil || (t.Base == schema.Enum || t.Base == schema.Set) && v.Kind().Numeric() {
		return "", invalid
	}
	return spellDefault(stored, t), nil
}

var zeroDate = regexp.MustCompile(`^(0|0000-00-00( 00:00:00(\.0*)?)?)$`)

// constantOf reads a literal that takes the binder, such as one with a character set.
func constantOf(literal sqlparser.Expr) (schema.Value, error) {
	bound, err := bind.Expression(ruleEnv(), sqlparser.String(literal), nil)
	if err != nil {
		return schema.Value{}, err
	}
	return functions.Eval(bound)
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
