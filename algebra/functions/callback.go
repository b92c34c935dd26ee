package functions

import (
	"errors"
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

// deepestForDuckDB bounds the expressions that DuckDB gets as SQL. Its time to plan one grows with the cube of the depth,
// and it heeds no cancel meanwhile.
const deepestForDuckDB = 48

// TooDeepForDuckDB reports whether DuckDB is to hand a whole expression to Go, in one call.
func TooDeepForDuckDB(call *algebra.Call) bool { return !shallowerThan(call, deepestForDuckDB+1) }

// Callback gives the DuckDB function that evaluates a call in Go, and its arguments: a signature, and then the operands.
// The operands are the call's own arguments. With whole, the signature also spells the calls among those, in parentheses.
func Callback(call *algebra.Call, whole bool) (name, signature string, operands []algebra.Expr) {
	var parts []string
	volatile := false
	var spell func(*algebra.Call)
	spell = func(call *algebra.Call) {
		parts = append(parts, call.Fn.Name, typeSignature(call.T))
		volatile = volatile || call.Fn.Volatile
		for _, arg := range call.Args {
			if inner, isCall := arg.(*algebra.Call); whole && isCall && table[inner.Fn.Name] != nil {
				parts = append(parts, "(")
				spell(inner)
				parts = append(parts, ")")
				continue
			}
			parts = append(parts, typeSignature(arg.Type()))
			operands = append(operands, arg)
		}
	}
	spell(call)
	name = Callbacks[call.T.Kind()]
	if volatile {
		name += "_volatile"
	}
	return name, strings.Join(parts, ";"), operands
}

// Resolved is a call that was rebuilt from its signature, with a column standing in for each operand.
type Resolved struct {
	*algebra.Call
	Operands []*algebra.Column
	// positions numbers the operands. It is nil where they are the call's own arguments.
	positions map[*algebra.Column]int
}

// Resolve reads a signature.
func Resolve(signature string) (*Resolved, error) {
	r := &Resolved{}
	var err error
	r.Call, _, err = r.readCall(strings.Split(signature, ";"))
	if err != nil {
		return nil, fmt.Errorf("signature %.200q: %w", signature, err)
	}
	if !algebra.All(r.Args, algebra.IsColumn) {
		r.positions = make(map[*algebra.Column]int, len(r.Operands))
		for i, operand := range r.Operands {
			r.positions[operand] = i
		}
	}
	return r, nil
}

// readCall reads up to a closing parenthesis or the end, and returns the parts after that.
func (r *Resolved) readCall(parts []string) (call *algebra.Call, rest []string, err error) {
	if len(parts) < 2 || table[parts[0]] == nil {
		return nil, nil, errors.New("it names no function")
	}
	call = &algebra.Call{Fn: &table[parts[0]].Function}
	call.T, err = parseTypeSignature(parts[1])
	for rest = parts[2:]; len(rest) > 0 && err == nil; {
		part := rest[0]
		rest = rest[1:]
		switch part {
		case ")":
			return call, rest, nil
		case "(":
			var inner *algebra.Call
			inner, rest, err = r.readCall(rest)
			call.Args = append(call.Args, inner)
		default:
			operand := &algebra.Column{}
			operand.T, err = parseTypeSignature(part)
			call.Args, r.Operands = append(call.Args, operand), append(r.Operands, operand)
		}
	}
	return call, rest, err
}

// Apply computes the call from the values of its operands.
func (r *Resolved) Apply(operands []schema.Value) (schema.Value, error) {
	if r.positions == nil {
		return Apply(r.Call, operands)
	}
	return EvalOn(r.Call, func(operand *algebra.Column) schema.Value { return operands[r.positions[operand]] })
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
