package functions

import (
	"errors"

	"kintsugi/algebra"
	"kintsugi/schema"
)

var (
	documentResult = typed(documentType)
	jsonCount      = typed(schema.Type{Base: schema.BigInt, Length: 20})
	jsonTruth      = typed(schema.Type{Base: schema.Bool})
)

func init() {
	defineStrings(
		stringFunction{name: "json_extract", params: "jp*p", result: documentResult, eval: evalJSONExtract, native: jsonExtractForm},
		stringFunction{name: "json_keys", params: "j?p", result: documentResult, eval: evalJSONKeys},
		stringFunction{name: "json_length", params: "j?p", result: jsonCount, eval: evalJSONLength},
		stringFunction{name: "json_depth", params: "j", result: jsonCount, eval: onDocument(func(d *schema.Document) schema.Value {
			return schema.IntValue(int64(jsonDepth(d)))
		})},
		stringFunction{name: "json_pretty", params: "j", result: jsonTextOf(fixedLength(packetLimit)), eval: onDocument(func(d *schema.Document) schema.Value {
			return schema.TextValue(schema.UnmarkedJSON(string(appendPretty(nil, d, "\n"))))
		})},
		stringFunction{name: "json_type", params: "j", result: jsonTextOf(fixedLength(17)), eval: evalJSONType},
		stringFunction{name: "json_valid", params: "v", seesNull: true, result: jsonTruth, eval: evalJSONValid},
		stringFunction{name: "json_unquote", params: "v", result: jsonTextOf(lengthOfFirst), eval: evalJSONUnquote, native: jsonUnquoteForm},
		stringFunction{name: "json_quote", params: "v", result: jsonTextOf(func(args []algebra.Expr) int { return 6*lengthOf(args[0]) + 2 }),
			eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
				return schema.TextValue(string(schema.AppendJSONString(nil, args[0].Text()))), mustBeText(call, args[0])
			}},
	)
	define(
		&entry{internal: true, Function: algebra.Function{Name: "json text at", Strict: true, Eval: evalJSONExtract}},
		&entry{internal: true, Function: algebra.Function{Name: "json joined", Strict: true, Eval: evalJoinedJSON}},
	)
}

func jsonTextOf(length func([]algebra.Expr) int) stringTyping {
	return generatedIn(schema.JSONCollation, length)
}

// asJSONText reads a path or a key, which may be anything but bytes.
func asJSONText(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if e.Type().Kind() == schema.KindBytes && !isNullConst(e) {
		return nil, errJSONFromBinary
	}
	return asPlainText(env, e)
}

func mustBeText(call *algebra.Call, v schema.Value) error {
	switch v.Kind() {
	case schema.KindText:
		return nil
	case schema.KindBytes:
		return errJSONFromBinary
	}
	return schema.ErrIncorrectType.Errorf("Incorrect type for argument 1 in function %s.", call.Fn.Name)
}

func onDocument(eval func(*schema.Document) schema.Value) func(*algebra.Call, []schema.Value) (schema.Value, error) {
	return func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
		d, err := args[0].Document()
		if err != nil {
			return schema.Value{}, err
		}
		return eval(d), nil
	}
}

// extracted is what JSON_EXTRACT gives, or "" for NULL.
func extracted(document schema.Value, paths []schema.Value) (string, error) {
	var all []string
	for _, text := range paths {
		path, err := parsePath(text.Text())
		if err != nil {
			return "", err
		}
		if len(paths) == 1 && !path.plural() {
			return path.pick(document.Text()), nil
		}
		matches, err := path.matches(document.Text())
		if err != nil {
			return "", err
		}
		all = append(all, matches...)
	}
	if all == nil {
		return "", nil
	}
	return printedArray(all), nil
}

func evalJSONExtract(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	printed, err := extracted(args[0], args[1:])
	if printed == "" {
		return schema.Value{}, err
	}
	if call.T.Kind() == schema.KindText {
		return schema.TextValue(schema.UnquotedJSON(printed)), nil
	}
	return schema.JSONValue(printed), nil
}

// JoinedJSON reads text that was joined from parts of HeldJSON. Unlike a cast, it keeps their types.
func JoinedJSON(text algebra.Expr) algebra.Expr { return table["json joined"].call(documentType, text) }

func evalJoinedJSON(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	d, err := schema.JSONValue(args[0].Text()).Document()
	if err != nil {
		return schema.Value{}, err
	}
	return d.Value()
}

func evalJSONLength(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	printed, err := args[0].Text(), error(nil)
	if len(args) == 2 {
		printed, err = extracted(args[0], args[1:])
	}
	if printed == "" {
		return schema.Value{}, err
	}
	return countResult(printedLengthOf(printed))
}

func evalJSONKeys(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	d, err := partAt(args[0], args[1:], false)
	if d == nil || d.Type != schema.JSONObject {
		return schema.Value{}, err
	}
	return jsonArray(algebra.Map(d.Keys, jsonString)...).Value()
}

// partAt takes apart the value at an optional path, which may not be plural. It is nil where there is none.
func partAt(document schema.Value, optionalPath []schema.Value, wrap bool) (*schema.Document, error) {
	d, err := document.Document()
	if err != nil || len(optionalPath) == 0 {
		return d, err
	}
	path, err := parseSinglePath(optionalPath[0].Text())
	if found := path.walk(d, wrap); err == nil && found != nil {
		return found[0], nil
	}
	return nil, err
}

func jsonArray(items ...*schema.Document) *schema.Document {
	return &schema.Document{Type: schema.JSONArray, Items: items}
}

func jsonDepth(d *schema.Document) int {
	deepest := 0
	for _, item := range d.Items {
		deepest = max(deepest, jsonDepth(item))
	}
	return deepest + 1
}

func appendPretty(dst []byte, d *schema.Document, newline string) []byte {
	if len(d.Items) == 0 {
		return d.Append(dst)
	}
	brackets, inner := "[]", newline+"  "
	if d.Type == schema.JSONObject {
		brackets = "{}"
	}
	before := brackets[0]
	for i, item := range d.Items {
		if dst = append(append(dst, before), inner...); d.Type == schema.JSONObject {
			dst = append(schema.AppendJSONString(dst, d.Keys[i]), ": "...)
		}
		dst, before = appendPretty(dst, item, inner), ','
	}
	return append(append(dst, newline...), brackets[1])
}

func evalJSONValid(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	switch t := call.Args[0].Type(); {
	case args[0].IsNull() && (isString(t) || t.Kind() == schema.KindJSON || t.Kind() == schema.KindNull):
		return schema.Value{}, nil
	case t.Kind() != schema.KindText:
		return schema.BoolValue(t.Kind() == schema.KindJSON), nil
	}
	_, err := schema.ParseDocument(args[0].Text())
	if errors.Is(err, schema.ErrJSONTooDeep) {
		return schema.Value{}, err
	}
	return schema.BoolValue(err == nil), nil
}

func evalJSONType(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	switch args[0].Text()[0] {
	case '{':
		return schema.TextValue("OBJECT"), nil
	case '[':
		return schema.TextValue("ARRAY"), nil
	}
	d, err := args[0].Document()
	if err != nil {
		return schema.Value{}, err
	}
	return schema.TextValue(d.TypeName()), nil
}

func evalJSONUnquote(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	text := args[0].Text()
	if args[0].Kind() == schema.KindJSON {
		return schema.TextValue(schema.UnquotedJSON(text)), nil
	}
	if len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"' || args[0].Kind() != schema.KindText {
		return args[0], mustBeText(call, args[0])
	}
	d, err := schema.ParseDocument(text)
	if err != nil {
		return schema.Value{}, invalidJSON(err, "json_unquote", 1)
	}
	return schema.TextValue(d.Text), nil
}
