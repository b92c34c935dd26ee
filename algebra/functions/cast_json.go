package functions

import (
	"errors"
	"fmt"
	"math"
	"slices"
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
			return collatedSQL(p.Value(call.Args[0]), call.T.Collation)
		}, template("{0}")),
		conversion("json number", evalJSONNumber, nil, nil),
		conversion("json integer", evalJSONNumber, nil, nil),
		conversion("json string", evalJSONString, nil, nil),
	)
}

// castJSON is any cast to or from JSON. A document becomes a number or a date by way of text.
func castJSON(env *Env, e algebra.Expr, to schema.Type) (algebra.Expr, error) {
	from, text := e.Type(), nullLike(schema.Type{Base: schema.LongText, Collation: schema.JSONCollation}, e)
	name := "json number"
	switch {
	case to.Kind() == schema.KindJSON && from.Kind() == schema.KindText:
		return asDocument(env, e, "cast_as_json", 1)
	case to.Kind() == schema.KindJSON:
		return jsonScalar(e), nil
	case to.Kind() == schema.KindText || to.Kind() == schema.KindBytes:
		name = "json text"
	case to.Kind().Temporal():
		name, text = "json string", text.Nullable()
	case to.Kind() == schema.KindInt || to.Kind() == schema.KindUint:
		name = "json integer"
	}
	return Cast(env, table[name].call(text, e), to)
}

// asJSON reads the other side of a comparison with JSON. Text becomes a JSON string: it is not parsed.
func asJSON(_ *Env, e algebra.Expr) (algebra.Expr, error) {
	if t := e.Type(); t.Kind().Temporal() || t.Kind() == schema.KindBytes {
		return nil, schema.ErrUnsupported.Errorf("comparing JSON with a value of type %s is not supported; use ->> or JSON_UNQUOTE on the JSON", t)
	}
	return jsonScalar(e), nil
}

func jsonScalar(e algebra.Expr) algebra.Expr {
	if e.Type().Kind() == schema.KindJSON {
		return e
	}
	return foldUnlessOpaque(&algebra.Call{Fn: &table["to json"].Function, Args: []algebra.Expr{e}, T: documentType})
}

// ToJSON is the JSON value that JSON_ARRAY would hold for an SQL value. NULL becomes JSON's null.
func ToJSON(_ *Env, e algebra.Expr) (algebra.Expr, error) {
	return foldUnlessOpaque(&algebra.Call{Fn: &table["json element"].Function, Args: []algebra.Expr{e}, T: nullLike(documentType)}), nil
}

// opaqueInJSON reports whether MySQL keeps a value's SQL type inside a document, which its text does not show.
func opaqueInJSON(e algebra.Expr) bool {
	kind := e.Type().Kind()
	return kind == schema.KindDecimal || kind == schema.KindBytes || kind.Temporal() || e.Type().Base == schema.Bit
}

// makesOpaque reports whether a call puts such a value into a document.
func makesOpaque(e algebra.Expr) bool {
	call, ok := e.(*algebra.Call)
	return ok && call.T.Kind() == schema.KindJSON && slices.ContainsFunc(call.Args, opaqueInJSON)
}

// foldUnlessOpaque leaves a call as it is where a JSON constant would lose a type.
func foldUnlessOpaque(call *algebra.Call) algebra.Expr {
	if makesOpaque(call) {
		return call
	}
	return Fold(call)
}

var errJSONFromBinary = schema.Code{Number: 3144, State: "22032"}.Errorf("Cannot create a JSON value from a string with CHARACTER SET 'binary'.")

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
	return nil, schema.Code{Number: 3146, State: "22032"}.Errorf(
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
		return schema.Code{Number: 3141, State: "22032"}.Errorf("Invalid JSON text in argument %d to function %s: %v.", position, function, syntax)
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

// opaqueTypeNumbers holds the protocol's numbers for the types that JSON shows in base 64.
var opaqueTypeNumbers = map[schema.Base]int{
	schema.VarBinary: 15, schema.Bit: 16, schema.TinyBlob: 249, schema.MediumBlob: 250, schema.LongBlob: 251, schema.Blob: 252, schema.Binary: 254,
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
		return jsonString(fmt.Sprintf("base64:type%d:%s", opaqueTypeNumbers[t.Base], base64Lines(schema.Format(v, t)))), nil
	case kind == schema.KindFloat:
		return schema.JSONDouble(v.Float()), nil
	case kind.Exact():
		return &schema.Document{Type: schema.JSONNumber, Text: schema.Format(v, signedType)}, nil
	}
	t.Scale = 6
	return jsonString(schema.Format(v, t)), nil
}

func jsonString(s string) *schema.Document { return &schema.Document{Type: schema.JSONString, Text: s} }

func toJSONOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if call.Args[0].Type().Kind() == schema.KindText {
		return expand(p, "CAST(JSON_QUOTE({0}) AS JSON)", call.Args...)
	}
	return jsonValuesOnMySQL("CAST(%s AS JSON)")(p, call)
}

// jsonValuesOnMySQL prints arguments that go into a document, where a truth value must not look like an integer.
// It declines a BIT, whose working form is a number.
func jsonValuesOnMySQL(format string) algebra.Form {
	return func(p algebra.Printer, call *algebra.Call) string {
		printed := printEach(call.Args, p.Value)
		for i, arg := range call.Args {
			switch arg.Type().Base {
			case schema.Bit:
				return ""
			case schema.Bool:
				printed[i] = "(" + printed[i] + " <> 0)"
			}
		}
		return fmt.Sprintf(format, strings.Join(printed, ", "))
	}
}

func integerAsJSON(format string) algebra.Form {
	return func(p algebra.Printer, call *algebra.Call) string {
		if t := call.Args[0].Type(); t.Kind() != schema.KindInt || t.Base == schema.Bool {
			return ""
		}
		return fmt.Sprintf(format, castSQL(p.Value(call.Args[0]), p.TypeName(call.T)))
	}
}

func evalJSONText(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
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
	f, isDouble := jsonDouble(d)
	switch {
	case !isDouble:
		return schema.TextValue(parseFraction(d.Text).at(0, halfAwayFromZero).String()), nil
	case f >= math.MaxInt64:
		return schema.TextValue(strconv.Itoa(math.MaxInt64)), nil
	}
	return schema.TextValue(strconv.FormatFloat(math.RoundToEven(f), 'f', 0, 64)), nil
}

// jsonDouble reads a number, and reports whether it is spelled as a DOUBLE would be.
func jsonDouble(d *schema.Document) (float64, bool) {
	f, err := strconv.ParseFloat(d.Text, 64)
	return f, err == nil && schema.JSONDouble(f).Text == d.Text
}

// evalJSONString gives the content of a JSON string, and NULL for any other value.
func evalJSONString(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	d, err := args[0].Document()
	if err != nil || d.Type != schema.JSONString {
		return schema.Value{}, err
	}
	return schema.TextValue(d.Text), nil
}
