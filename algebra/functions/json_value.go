package functions

import (
	"errors"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Response is an ON EMPTY or an ON ERROR clause. The zero value is NULL.
type Response struct {
	Fails   bool
	Default *algebra.Const
}

// arguments spells the clause as two arguments: whether it fails, and its value otherwise.
func (r Response) arguments(t schema.Type, convert func(*algebra.Const) (schema.Value, error)) ([]algebra.Expr, error) {
	var v schema.Value
	var err error
	if r.Default != nil {
		v, err = convert(r.Default)
	}
	return []algebra.Expr{algebra.BoolConst(r.Fails), algebra.NewConst(v, t)}, err
}

func responseArguments(t schema.Type, onEmpty, onError Response, convert func(*algebra.Const) (schema.Value, error)) ([]algebra.Expr, error) {
	empty, err := onEmpty.arguments(t, convert)
	if err != nil {
		return nil, err
	}
	failed, err := onError.arguments(t, convert)
	return append(empty, failed...), err
}

// respond follows a clause that Response.arguments spelled.
func respond(clause []schema.Value, fault error) (schema.Value, error) {
	if clause[0].Int() != 0 {
		return schema.Value{}, fault
	}
	return clause[1], nil
}

func init() {
	define(&entry{
		minArgs: 2, maxArgs: 2,
		bind: func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
			return JSONValue(env, args[0], args[1], schema.Type{}, Response{}, Response{})
		},
		Function: algebra.Function{Name: "json_value", Eval: evalJSONValue, Forms: forms(jsonValueOnMySQL, nil, nil)},
	})
}

const plainJSONValueLength = 512

// JSONValue is JSON_VALUE with its clauses. The zero type stands for no RETURNING.
func JSONValue(env *Env, document, path algebra.Expr, t schema.Type, onEmpty, onError Response) (algebra.Expr, error) {
	if t.Base == schema.Null {
		t = schema.TextType(plainJSONValueLength, 0)
	}
	if isString(t) {
		if t.Base == schema.VarChar && t.Collation == 0 {
			t.Collation = schema.BytewiseText
		}
		if t.Length == 0 {
			t.Length = 1<<32 - 1
		}
		t = stringOfLength(t.Length, t.Collation)
		t.Coercibility = schema.Coercible
	}
	var err error
	// Text is parsed by the function itself, as ON ERROR covers its faults.
	if document.Type().Kind() != schema.KindText {
		if document, err = asDocument(env, document, "json_value", 1); err != nil {
			return nil, err
		}
	}
	if path, err = asJSONText(env, path); err != nil {
		return nil, err
	}
	clauses, err := responseArguments(t, onEmpty, onError, func(c *algebra.Const) (schema.Value, error) {
		v, err := schema.Assign(c.Value, c.T, t)
		if err != nil && t.Kind() != schema.KindJSON {
			err = schema.ErrOutOfRange.Errorf("%s DEFAULT value is out of range in 'json_value'", returningName(t))
		}
		return v, err
	})
	if err != nil {
		return nil, err
	}
	return table["json_value"].call(t, append([]algebra.Expr{document, path}, clauses...)...), nil
}

func returningName(t schema.Type) string {
	switch {
	case t.Kind() == schema.KindInt && t.Base != schema.Year:
		return "SIGNED"
	case t.Kind() == schema.KindUint:
		return "UNSIGNED"
	case isString(t):
		return "STRING"
	}
	return strings.ToUpper(t.Base.String())
}

func jsonValueOnMySQL(p algebra.Printer, call *algebra.Call) string {
	_, constant := knownValue(call.Args, 1)
	plain := constant && call.T.Collation == schema.BytewiseText && call.T.Length == plainJSONValueLength
	for _, i := range []int{2, 4} {
		fails, _ := knownValue(call.Args, i)
		plain = plain && fails.Int() == 0 && isNullConst(call.Args[i+1])
	}
	if !plain {
		return ""
	}
	return expand(p, "JSON_VALUE({0}, {1})", call.Args...)
}

var (
	errNoJSONValue    = schema.ErrJSONValueMissing.Errorf("No value was found by 'json_value' on the specified path.")
	errManyJSONValues = schema.ErrJSONValueSeveral.Errorf("More than one value was found by 'json_value' on the specified path.")
)

func evalJSONValue(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	document, onEmpty, onError := args[0], args[2:4], args[4:6]
	path, err := parsePath(args[1].Text())
	if err != nil || document.IsNull() {
		return schema.Value{}, err
	}
	if document.Kind() == schema.KindText {
		if document, err = schema.ParseJSON(document.Text()); errors.Is(err, schema.ErrJSONTooDeep) {
			return schema.Value{}, err
		} else if err != nil {
			return respond(onError, invalidJSON(err, "json_value", 1))
		}
	}
	switch matches, err := path.matches(document.Text()); {
	case err != nil:
		return schema.Value{}, err
	case len(matches) == 0:
		return respond(onEmpty, errNoJSONValue)
	case len(matches) > 1:
		return respond(onError, errManyJSONValues)
	default:
		if v, fits := returned(matches[0], call.T); fits {
			return v, nil
		}
	}
	return respond(onError, schema.ErrOutOfRange.Errorf("%s value is out of range in 'json_value'", returningName(call.T)))
}

// returned converts a match to the type of RETURNING. That is stricter than storing it.
func returned(printed string, t schema.Type) (v schema.Value, fits bool) {
	text := schema.UnquotedJSON(printed)
	switch {
	case printed == "null":
		return schema.Value{}, true
	case t.Kind() == schema.KindText && t.Length < len(text) && t.Length < characters(schema.TextValue(text)):
		return schema.Value{}, false
	case t.Kind().Temporal() && !readsAsTemporal(schema.JSONValue(printed), t.Kind() == schema.KindTime):
		return schema.Value{}, false
	case t.Kind().Temporal() && isTypedInJSON(printed):
		// These are cut to the type's digits, where a string is rounded.
		whole, fraction, _ := strings.Cut(text, ".")
		cut := strings.TrimSuffix(whole+"."+fraction[:min(t.Scale, len(fraction))], ".")
		v, err := schema.Assign(schema.TextValue(cut), schema.TextType(0, schema.JSONCollation), t)
		return v, err == nil
	case t.Kind().Temporal() && (printed[0] != '"' || text == ""), t.Kind() == schema.KindTime && !strings.Contains(text, ":"):
		return schema.Value{}, false
	case t.Kind() == schema.KindDateTime && !strings.ContainsAny(text, " T") && len(text) < len("YYMMDDHHMMSS"):
		return schema.Value{}, false
	}
	v, err := storedFromJSON(printed, t)
	return v, err == nil
}

// isTypedInJSON reports whether a JSON value is a date, a time or bytes.
func isTypedInJSON(printed string) bool {
	d, err := schema.JSONValue(printed).Document()
	return err == nil && d.Type > schema.JSONBoolean
}

// readsAsTemporal reports whether MySQL tries to read a time, or else a date, from a JSON value. It makes neither from the other.
func readsAsTemporal(v schema.Value, asTime bool) bool {
	d, err := v.Document()
	if err != nil || d.Type == schema.JSONString {
		return err == nil
	}
	if asTime {
		return d.Type == schema.JSONTime
	}
	return d.Type == schema.JSONDate || d.Type == schema.JSONDateTime
}

var errNotAnInteger = errors.New("the string is not an integer")

// storedFromJSON converts a JSON value as a column of JSON_TABLE does.
func storedFromJSON(printed string, t schema.Type) (schema.Value, error) {
	v, from := schema.JSONValue(printed), documentType
	switch text := schema.UnquotedJSON(printed); {
	case t.Kind() == schema.KindJSON:
	case !t.Kind().Numeric():
		v, from = schema.TextValue(text), schema.TextType(0, schema.JSONCollation)
	case printed[0] != '"' || isTypedInJSON(printed):
	case isInteger(t):
		if _, err := strconv.ParseInt(strings.TrimLeft(text, " \t"), 10, 64); errors.Is(err, strconv.ErrSyntax) {
			return schema.Value{}, errNotAnInteger
		}
	case t.Kind() == schema.KindFloat && text == "":
		return schema.FloatValue(0), nil
	}
	return schema.Assign(v, from, t)
}
