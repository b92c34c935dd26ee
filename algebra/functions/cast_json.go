package functions

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

var documentType = schema.Type{Base: schema.JSON}

func init() {
	conversion := func(name string, eval func(*algebra.Call, []schema.Value) (schema.Value, error), mysql, others algebra.Form) *entry {
		return &entry{internal: true, Function: algebra.Function{Name: name, Strict: name != "json element", Eval: eval, Forms: forms(mysql, others, others)}}
	}
	define(
		conversion("parse json", evalParseJSON, template("CAST({0} AS JSON)"), nil),
		conversion("to json", evalToJSON, toJSONOnMySQL, integerAsJSON("%s")),
		conversion("json element", evalToJSON, jsonValuesOnMySQL("JSON_EXTRACT(JSON_ARRAY(%s), '$[0]')"), integerAsJSON("COALESCE(%s, 'null')")),
		conversion("json text", evalJSONText, func(p algebra.Printer, call *algebra.Call) string {
			return collatedSQL(p, p.Value(call.Args[0]), call.T.Collation)
		}, jsonTextForm),
		conversion("json held", evalHeldJSON, nil, template("{0}")),
		conversion("json number", evalJSONNumber, nil, nil),
		conversion("json integer", evalJSONNumber, nil, nil),
	)
}

// castJSON casts to JSON, or from JSON to a string or a number. A document becomes a number by way of text.
func castJSON(env *Env, e algebra.Expr, to schema.Type) (algebra.Expr, error) {
	from, text := e.Type(), nullLike(schema.Type{Base: schema.LongText, Collation: schema.JSONCollation}, e)
	name := "json number"
	switch {
	case to.Kind() == schema.KindJSON && from.Kind() == schema.KindText && from.Members == nil:
		return asDocument(env, e, "cast_as_json", 1)
	case to.Kind() == schema.KindJSON:
		return jsonScalar(e), nil
	case to.Kind() == schema.KindText || to.Kind() == schema.KindBytes:
		name = "json text"
	case to.Kind() == schema.KindInt || to.Kind() == schema.KindUint:
		name = "json integer"
	}
	if isInteger(to) && to.Base != schema.Year || isFloat(to) {
		// The document is checked, and so its text need not be.
		return castNumber(env.variant(name).call(text, e), to), nil
	}
	return Cast(env, env.variant(name).call(text, e), to)
}

// jsonScalar makes a JSON value of an SQL value. Text becomes a JSON string: it is not parsed.
func jsonScalar(e algebra.Expr) algebra.Expr {
	if e.Type().Kind() == schema.KindJSON {
		return e
	}
	return table["to json"].call(documentType, e)
}

// ToJSON is the JSON value that JSON_ARRAY would hold for an SQL value. NULL becomes JSON's null.
func ToJSON(e algebra.Expr) algebra.Expr {
	return table["json element"].call(nullLike(documentType), e)
}

var errJSONFromBinary = schema.ErrInvalidJSONCharset.Errorf("Cannot create a JSON value from a string with CHARACTER SET 'binary'.")

// asDocument reads an argument that must be JSON, or text that holds some.
func asDocument(_ *Env, e algebra.Expr, function string, position int) (algebra.Expr, error) {
	switch e.Type().Kind() {
	case schema.KindJSON:
		return e, nil
	case schema.KindNull:
		return algebra.NullConst(documentType), nil
	case schema.KindText:
		return table["parse json"].call(documentType, e, plainText(function), algebra.IntConst(int64(position))), nil
	case schema.KindBytes:
		if v, isConst := e.(*algebra.Const); isConst && v.Value.IsNull() {
			return algebra.NullConst(documentType), nil
		}
		return nil, errJSONFromBinary
	}
	return nil, schema.ErrInvalidTypeForJSON.Errorf(
		"Invalid data type for JSON data in argument %d to function %s; a JSON string or JSON type is required.", position, function)
}

func evalParseJSON(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	v, err := schema.ParseJSON(args[0].Text())
	return v, invalidJSON(err, args[1].Text(), args[2].Int())
}

// invalidJSON says where a syntax error was met, and passes on any other error.
func invalidJSON(err error, function string, position int64) error {
	var syntax *schema.JSONSyntaxError
	if errors.As(err, &syntax) {
		return schema.ErrInvalidJSONArgument.Errorf("Invalid JSON text in argument %d to function %s: %v.", position, function, syntax)
	}
	return err
}

func evalToJSON(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	d, err := documentOf(args[0], call.Args[0].Type())
	if err != nil {
		return schema.Value{}, err
	}
	return d.Value()
}

// documentOf is an SQL value as a value inside a document.
func documentOf(v schema.Value, t schema.Type) (*schema.Document, error) {
	switch kind := v.Kind(); {
	case kind == schema.KindNull:
		return &schema.Document{Type: schema.JSONNull, Text: "null"}, nil
	case kind == schema.KindJSON:
		return v.Document()
	case t.Base == schema.Bool:
		return &schema.Document{Type: schema.JSONBoolean, Text: strconv.FormatBool(v.Int() != 0)}, nil
	case kind == schema.KindBytes || t.Base == schema.Bit:
		return schema.JSONBytes(schema.OpaqueTypeNumbers[t.Base], base64Lines(schema.Format(v, t))), nil
	case kind == schema.KindFloat:
		return schema.JSONDouble(v.Float()), nil
	case kind.Exact():
		return schema.JSONExact(schema.Format(v, signedType), exactSubtype(t)), nil
	case isWideText(t):
		return nil, errWideTextInJSON
	case kind == schema.KindText:
		return jsonString(v.Text()), nil
	}
	t.Scale = schema.MaxTemporalScale
	d := jsonString(schema.Format(v, t))
	d.SetTypeName(strings.ToUpper(t.Base.String()))
	return d, nil
}

// MySQL puts the bytes of such text into a document unconverted, which makes a string that is not valid.
var errWideTextInJSON = schema.ErrUnsupported.Errorf("ucs2, utf16 or utf32 text as a JSON value is not supported; use CONVERT(... USING utf8mb4)")

func isWideText(t schema.Type) bool { return t.Kind() == schema.KindText && t.Collation.MinWidth() > 1 }

func exactSubtype(t schema.Type) schema.JSONSubtype {
	switch {
	case t.Kind() == schema.KindDecimal:
		return schema.JSONDecimal
	case isUnsigned(t):
		return schema.JSONUnsigned
	}
	return schema.JSONSigned
}

func jsonString(s string) *schema.Document { return &schema.Document{Type: schema.JSONString, Text: s} }

func toJSONOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if isWideText(call.Args[0].Type()) {
		return ""
	}
	if call.Args[0].Type().Kind() == schema.KindText {
		return expand(p, "CAST(JSON_QUOTE({0}) AS JSON)", call.Args...)
	}
	return jsonValuesOnMySQL("CAST(%s AS JSON)")(p, call)
}

// jsonValuesOnMySQL prints arguments that go into a document, where a truth value must not look like an integer.
// It declines the types that a document records and that their working forms lose.
func jsonValuesOnMySQL(format string) algebra.Form {
	return func(p algebra.Printer, call *algebra.Call) string {
		printed := printEach(call.Args, p.Value)
		for i, arg := range call.Args {
			switch t := arg.Type(); {
			case t.Base == schema.Bit, t.Base == schema.Timestamp, t.Kind() == schema.KindBytes, isWideText(t):
				return ""
			case t.Base == schema.Bool:
				printed[i] = "(" + printed[i] + " <> 0)"
			case isInteger(t) && isUnsigned(t):
				printed[i] = castSQL(printed[i], "UNSIGNED")
			}
		}
		return fmt.Sprintf(format, strings.Join(printed, ", "))
	}
}

// integerAsJSON spells an integer, with its type mark where its digits would imply the other signedness.
func integerAsJSON(format string) algebra.Form {
	return func(p algebra.Printer, call *algebra.Call) string {
		t, sql := call.Args[0].Type(), "CAST({0} AS "+p.TypeName(call.T)+")"
		switch {
		case t.Kind() != schema.KindInt || t.Base == schema.Bool:
			return ""
		case isUnsigned(t):
			sql = "(" + sql + " || CASE WHEN {0} > 4294967295 THEN '' ELSE 'E00' END)"
		case t.Base == schema.BigInt:
			sql = "(" + sql + " || CASE WHEN {0} > 4294967295 THEN 'E000' ELSE '' END)"
		}
		return expand(p, fmt.Sprintf(format, sql), call.Args...)
	}
}

func evalJSONText(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	return schema.TextValue(schema.UnmarkedJSON(args[0].Text())), nil
}

func evalHeldJSON(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	return schema.TextValue(args[0].Text()), nil
}

// evalJSONNumber gives the text from which a cast reads a document's number. For an integer, a number is
// rounded first, while a string is cut at its point.
func evalJSONNumber(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	d, err := args[0].Document()
	switch {
	case err != nil:
		return schema.Value{}, err
	case d.Type == schema.JSONBoolean && d.Text == "true":
		return schema.TextValue("1"), nil
	case d.Type != schema.JSONString && d.Type != schema.JSONNumber:
		return schema.TextValue("0"), nil
	case d.Type == schema.JSONString || call.Fn.Name == "json number" || !strings.ContainsAny(d.Text, ".e"):
		return schema.TextValue(d.Text), nil
	}
	f, _ := strconv.ParseFloat(d.Text, 64) // Any printed number is in range.
	switch {
	case d.NumberSubtype() == schema.JSONDecimal:
		return schema.TextValue(parseFraction(d.Text).at(0, halfAwayFromZero).String()), nil
	case f >= math.MaxInt64:
		return schema.TextValue(strconv.Itoa(math.MaxInt64)), nil
	}
	return schema.TextValue(strconv.FormatFloat(math.RoundToEven(f), 'f', 0, 64)), nil
}
