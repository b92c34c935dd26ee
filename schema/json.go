package schema

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// JSONType is the type of one value in a JSON document. The constants are in MySQL's sort order.
type JSONType uint8

// The types. Only SQL can put the last four into a document; they print as strings.
const (
	JSONNull JSONType = iota
	JSONNumber
	JSONString
	JSONObject
	JSONArray
	JSONBoolean
	JSONDate
	JSONTime
	JSONDateTime
	// JSONOpaque is a binary string or a BIT.
	JSONOpaque
)

// JSONSubtype tells apart values of one JSONType that print and compare alike.
type JSONSubtype uint8

// The subtypes. The zero value is the one that the value's spelling implies.
const (
	JSONDecimal JSONSubtype = iota + 1
	JSONUnsigned
	JSONSigned
	JSONTimestamp
)

// MaxJSONDepth is how deeply MySQL lets arrays and objects nest.
const MaxJSONDepth = 100

// ErrJSONTooDeep reports a document that nests past MaxJSONDepth.
var ErrJSONTooDeep = ErrJSONDocumentTooDeep.Errorf("The JSON document exceeds the maximum depth.")

// Document is a JSON value taken apart.
type Document struct {
	Type    JSONType
	Subtype JSONSubtype
	// Text is a scalar as ->> gives it.
	Text string
	// Keys names an object's items, in MySQL's order: see CompareJSONKeys.
	Keys []string
	// Items holds an array's elements or an object's values.
	Items []*Document
}

// ParseJSON validates JSON text and gives it the form in which MySQL prints it.
// Its error is a *JSONSyntaxError or ErrJSONTooDeep.
func ParseJSON(text string) (Value, error) {
	d, err := ParseDocument(text)
	if err != nil {
		return Value{}, err
	}
	return d.Value()
}

// ParseDocument reads JSON text as MySQL does.
func ParseDocument(text string) (*Document, error) { return (&jsonParser{text: text}).document() }

// Document takes a JSON value apart. Unlike ParseDocument, it keeps the SQL type of each part.
func (v Value) Document() (*Document, error) {
	return (&jsonParser{text: v.text, printed: true}).document()
}

// JSONDouble is a DOUBLE as a JSON number, which always shows that it is no integer.
func JSONDouble(f float64) *Document {
	text := string(appendFloat(nil, f, false))
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return &Document{Type: JSONNumber, Text: text}
}

// CompareJSONKeys orders the keys of an object: short ones first, then by their bytes.
func CompareJSONKeys(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// Member is an object's value for a key, or nil.
func (d *Document) Member(key string) *Document {
	if i, found := slices.BinarySearchFunc(d.Keys, key, CompareJSONKeys); found {
		return d.Items[i]
	}
	return nil
}

// SortMembers puts an object that was built by appending into order. Of equal keys, the last one stays.
func (d *Document) SortMembers() {
	sorted := true
	for i := 1; i < len(d.Keys) && sorted; i++ {
		sorted = CompareJSONKeys(d.Keys[i-1], d.Keys[i]) < 0
	}
	if sorted {
		return
	}
	members := make(map[string]*Document, len(d.Keys))
	for i, key := range d.Keys {
		members[key] = d.Items[i]
	}
	slices.SortFunc(d.Keys, CompareJSONKeys)
	d.Keys = slices.Compact(d.Keys)
	d.Items = d.Items[:len(d.Keys)]
	for i, key := range d.Keys {
		d.Items[i] = members[key]
	}
}

// Scalar reports whether the value is neither an array nor an object.
func (d *Document) Scalar() bool { return d.Type != JSONArray && d.Type != JSONObject }

// Value puts the document together. It fails on one that nests too deeply.
func (d *Document) Value() (Value, error) {
	if !d.fits(MaxJSONDepth) {
		return Value{}, ErrJSONTooDeep
	}
	return JSONValue(string(d.Append(nil))), nil
}

func (d *Document) fits(depth int) bool {
	return d.Scalar() || depth > 0 && !slices.ContainsFunc(d.Items, func(item *Document) bool { return !item.fits(depth - 1) })
}

// Append appends the text that a JSON value holds: the document as MySQL prints it, with type marks.
func (d *Document) Append(dst []byte) []byte {
	if d.Scalar() {
		return d.appendScalar(dst)
	}
	brackets := "[]"
	if d.Type == JSONObject {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, item := range d.Items {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		if d.Type == JSONObject {
			dst = append(AppendJSONString(dst, d.Keys[i]), ": "...)
		}
		dst = item.Append(dst)
	}
	return append(dst, brackets[1])
}

// The characters that have a short escape, and the letter of each.
const (
	jsonEscaped       = "\"\\\b\f\n\r\t/"
	jsonEscapeLetters = `"\bfnrt/`
)

// AppendJSONString appends text as a quoted JSON string.
func AppendJSONString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if at := strings.IndexByte(jsonEscaped, c); at >= 0 {
			dst = append(dst, '\\', jsonEscapeLetters[at])
		} else {
			dst = strconv.AppendUint(append(dst, '\\', 'u', '0', '0', '0'+c>>4), uint64(c&15), 16)
		}
	}
	return append(dst, '"')
}
