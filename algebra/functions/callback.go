package functions

import (
	"fmt"
	"net/url"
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

// typeSignature spells a type as its name and then its attributes, each after a letter that says which.
func typeSignature(t schema.Type) string {
	words := []string{t.Base.String()}
	if t.Unsigned {
		words = append(words, "u")
	}
	for i, n := range []int{t.Length, t.Scale, int(t.Collation)} {
		if n != 0 {
			words = append(words, fmt.Sprintf("%c%d", "lsc"[i], n))
		}
	}
	for _, member := range t.Members {
		words = append(words, "m"+url.QueryEscape(member))
	}
	return strings.Join(words, " ")
}

func parseTypeSignature(signature string) (t schema.Type, err error) {
	words := strings.Split(signature, " ")
	if err := t.Base.UnmarshalText([]byte(words[0])); err != nil {
		return t, err
	}
	for _, word := range words[1:] {
		switch {
		case word == "u":
			t.Unsigned = true
		case strings.HasPrefix(word, "l"):
			_, err = fmt.Sscan(word[1:], &t.Length)
		case strings.HasPrefix(word, "s"):
			_, err = fmt.Sscan(word[1:], &t.Scale)
		case strings.HasPrefix(word, "c"):
			_, err = fmt.Sscan(word[1:], &t.Collation)
		default:
			var member string
			member, err = url.QueryUnescape(strings.TrimPrefix(word, "m"))
			t.Members = append(t.Members, member)
		}
		if err != nil {
			return t, err
		}
	}
	return t, nil
}
