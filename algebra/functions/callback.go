package functions

import (
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Callbacks names the Go functions that DuckDB calls, by the kind of their result.
// A decimal comes back as text, as a registered function has only one scale.
var Callbacks = map[schema.Kind]string{
	schema.KindNull: "go_int", schema.KindInt: "go_int", schema.KindTime: "go_int", schema.KindUint: "go_uint",
	schema.KindFloat: "go_float", schema.KindBytes: "go_bytes", schema.KindDate: "go_date", schema.KindDateTime: "go_datetime",
	schema.KindText: "go_text", schema.KindJSON: "go_text", schema.KindDecimal: "go_text",
}

// Callback gives the DuckDB function that evaluates a call in Go, and the signature
// that it takes before the call's own arguments.
func Callback(call *algebra.Call) (name, signature string) {
	parts := []string{call.Fn.Name, typeSignature(call.T)}
	for _, arg := range call.Args {
		parts = append(parts, typeSignature(arg.Type()))
	}
	name = Callbacks[call.T.Kind()]
	if call.Fn.Volatile {
		name += "_volatile"
	}
	return name, strings.Join(parts, ";")
}

// Resolve rebuilds a call from its signature, with stand-ins for its arguments.
func Resolve(signature string) (*algebra.Call, error) {
	parts := strings.Split(signature, ";")
	e := table[parts[0]]
	if e == nil || len(parts) < 2 {
		return nil, fmt.Errorf("no function has the signature %q", signature)
	}
	call := &algebra.Call{Fn: &e.Function}
	for i, part := range parts[1:] {
		t, err := parseTypeSignature(part)
		if err != nil {
			return nil, fmt.Errorf("signature %q: %w", signature, err)
		}
		if i == 0 {
			call.T = t
		} else {
			call.Args = append(call.Args, &algebra.Column{T: t})
		}
	}
	return call, nil
}

// typeAttribute is a field of schema.Type, with its name in a signature.
type typeAttribute struct {
	key   string
	index []int
}

// shortKeys abbreviates the commonest attributes, and leaves out those with "":
// the base opens a signature, and only the binder reads NotNull and Coercibility.
var shortKeys = map[string]string{
	"Base": "", "NotNull": "", "Coercibility": "", "Unsigned": "u", "Length": "l", "Scale": "s", "Collation": "c", "Members": "m",
}

// typeAttributes comes from the struct itself, so that no field which Type gains can be overlooked.
var typeAttributes = attributesOf(reflect.TypeFor[schema.Type](), typeAttribute{})

func attributesOf(t reflect.Type, outer typeAttribute) (all []typeAttribute) {
	for field := range t.Fields() {
		attribute := typeAttribute{outer.key + field.Name + ":", slices.Concat(outer.index, field.Index)}
		switch key, short := shortKeys[outer.key+field.Name]; {
		case field.Type.Kind() == reflect.Struct:
			all = append(all, attributesOf(field.Type, attribute)...)
		case !short:
			all = append(all, attribute)
		case key != "":
			all = append(all, typeAttribute{key, attribute.index})
		}
	}
	return all
}

// typeSignature spells a type as its name and then its attributes, each after its key.
// DuckDB takes two calls with one signature for the same function, so it must hold all that an evaluation can read.
func typeSignature(t schema.Type) string {
	words := []string{t.Base.String()}
	for _, attribute := range typeAttributes {
		switch key, field := attribute.key, reflect.ValueOf(t).FieldByIndex(attribute.index); {
		case field.IsZero():
		case field.Kind() == reflect.Bool:
			words = append(words, key)
		case field.CanInt():
			words = append(words, key+strconv.FormatInt(field.Int(), 10))
		case field.CanUint():
			words = append(words, key+strconv.FormatUint(field.Uint(), 10))
		case field.Kind() == reflect.String:
			words = append(words, key+url.QueryEscape(field.String()))
		default:
			for _, text := range field.Interface().([]string) {
				words = append(words, key+url.QueryEscape(text))
			}
		}
	}
	return strings.Join(words, " ")
}

func parseTypeSignature(signature string) (t schema.Type, err error) {
	words := strings.Split(signature, " ")
	if err := t.Base.UnmarshalText([]byte(words[0])); err != nil {
		return t, err
	}
	for _, word := range words[1:] {
		i := slices.IndexFunc(typeAttributes, func(a typeAttribute) bool { return strings.HasPrefix(word, a.key) })
		if i < 0 {
			return t, fmt.Errorf("a type has no attribute %q", word)
		}
		field := reflect.ValueOf(&t).Elem().FieldByIndex(typeAttributes[i].index)
		if err := setAttribute(field, word[len(typeAttributes[i].key):]); err != nil {
			return t, err
		}
	}
	return t, nil
}

func setAttribute(field reflect.Value, spelled string) error {
	text, err := url.QueryUnescape(spelled)
	switch {
	case err != nil:
	case field.Kind() == reflect.Bool:
		field.SetBool(true)
	case field.Kind() == reflect.String:
		field.SetString(text)
	case field.Kind() == reflect.Slice:
		field.Set(reflect.Append(field, reflect.ValueOf(text)))
	default:
		_, err = fmt.Sscan(text, field.Addr().Interface())
	}
	return err
}
