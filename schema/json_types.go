package schema

import (
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

// MySQL keeps the SQL type of a value inside a document, and its printed text does not show it.
// So the text that a JSON value holds has type marks. Each is a spelling that MySQL never prints and that
// means the same to any other reader of JSON, so it stays with its value when an engine extracts that:
//
//	1.5E0, 7E00, 5000000000E000   a decimal, an unsigned and a signed integer, where the digits would imply another type
//	"\u0032024-03-01"             a date, a time, a datetime or bytes, by its shape: the first digit is escaped
//	"\u0032\u003024-03-01 …"      a timestamp: two digits are
const (
	numberMark  = "E0"
	digitEscape = `\u003`
)

// JSONExact is an integer or a decimal as a JSON number.
func JSONExact(digits string, subtype JSONSubtype) *Document {
	if impliedSubtype(digits) == subtype {
		subtype = 0
	}
	return &Document{Type: JSONNumber, Subtype: subtype, Text: digits}
}

// JSONBytes is a binary string as a JSON value. The number is the protocol's for its type.
func JSONBytes(typeNumber int, base64Text string) *Document {
	return &Document{Type: JSONOpaque, Text: fmt.Sprintf("base64:type%d:%s", typeNumber, base64Text)}
}

// Bytes takes a JSONOpaque apart.
func (d *Document) Bytes() (typeNumber int, raw []byte) {
	number, encoded, _ := strings.Cut(strings.TrimPrefix(d.Text, "base64:type"), ":")
	// Both parts come from JSONBytes or from MySQL, so they are well formed.
	typeNumber, _ = strconv.Atoi(number)
	raw, _ = base64.StdEncoding.DecodeString(encoded)
	return typeNumber, raw
}

// OpaqueTypeNumbers holds the protocol's numbers for the types that JSON shows in base 64.
var OpaqueTypeNumbers = map[Base]int{VarBinary: 15, Bit: 16, TinyBlob: 249, MediumBlob: 250, LongBlob: 251, Blob: 252, Binary: 254}

// impliedSubtype is the subtype of a number without a mark, or 0 for a DOUBLE.
// Digits that neither an integer nor a DOUBLE would print are a decimal's.
func impliedSubtype(number string) JSONSubtype {
	if strings.ContainsAny(number, ".e") {
		f, err := strconv.ParseFloat(number, 64)
		if strings.Contains(number, "e") || err == nil && JSONDouble(f).Text == number {
			return 0
		}
		return JSONDecimal
	}
	if n, err := strconv.ParseInt(number, 10, 64); err == nil && n <= math.MaxUint32 {
		return JSONSigned
	}
	if _, err := strconv.ParseUint(number, 10, 64); err == nil {
		return JSONUnsigned
	}
	return JSONDecimal
}

// NumberSubtype is the subtype of a JSONNumber, or 0 for a DOUBLE.
func (d *Document) NumberSubtype() JSONSubtype {
	if d.Subtype != 0 {
		return d.Subtype
	}
	return impliedSubtype(d.Text)
}

var (
	jsonTypeNames = [...]string{
		JSONNull: "NULL", JSONString: "STRING", JSONObject: "OBJECT", JSONArray: "ARRAY", JSONBoolean: "BOOLEAN",
		JSONDate: "DATE", JSONTime: "TIME", JSONDateTime: "DATETIME", JSONOpaque: "BLOB",
	}
	jsonSubtypeNames = [...]string{"DOUBLE", "DECIMAL", "UNSIGNED INTEGER", "INTEGER", "TIMESTAMP"}
)

// TypeName is what JSON_TYPE says of the value.
func (d *Document) TypeName() string {
	switch {
	case d.Type == JSONNumber:
		return jsonSubtypeNames[d.NumberSubtype()]
	case d.Subtype != 0:
		return jsonSubtypeNames[d.Subtype]
	case d.Type == JSONOpaque && strings.HasPrefix(d.Text, JSONBytes(OpaqueTypeNumbers[Bit], "").Text):
		return "BIT"
	}
	return jsonTypeNames[d.Type]
}

// SetTypeName gives a value that was read from its printed text the type that JSON_TYPE names.
// It reports false if no value of that type prints so.
func (d *Document) SetTypeName(name string) bool {
	subtype := JSONSubtype(max(slices.Index(jsonSubtypeNames[:], name), 0))
	switch {
	case d.Type == JSONNumber && subtype != JSONTimestamp:
		*d = *JSONExact(d.Text, subtype)
	case d.Type == JSONString && name != "STRING" && strings.ContainsAny(d.Text, decimalDigits):
		d.Type = typeByShape(d.Text)
		if subtype == JSONTimestamp && d.Type == JSONDateTime {
			d.Subtype = subtype
		}
	}
	return d.TypeName() == name || d.Type == JSONOpaque && name == "OPAQUE"
}

const decimalDigits = "0123456789"

func typeByShape(text string) JSONType {
	switch {
	case strings.HasPrefix(text, "base64:"):
		return JSONOpaque
	case strings.Contains(text, " "):
		return JSONDateTime
	case strings.Contains(text, ":"):
		return JSONTime
	}
	return JSONDate
}

func (d *Document) appendScalar(dst []byte) []byte {
	switch {
	case d.Type == JSONString:
		return AppendJSONString(dst, d.Text)
	case d.Type == JSONNumber && d.Subtype != 0:
		return appendZeros(append(append(dst, d.Text...), 'E'), int(d.Subtype))
	case d.Type <= JSONBoolean:
		return append(dst, d.Text...)
	}
	quoted := AppendJSONString(nil, d.Text)
	first := strings.IndexAny(d.Text, decimalDigits) + len(`"`)
	dst = append(append(dst, quoted[:first]...), digitEscape...)
	if d.Subtype == JSONTimestamp {
		dst, first = append(append(dst, quoted[first]), digitEscape...), first+1
	}
	return append(dst, quoted[first:]...)
}

func markedNumber(token string) *Document {
	digits, zeros, _ := strings.Cut(token, "E")
	return &Document{Type: JSONNumber, Subtype: JSONSubtype(min(len(zeros), int(JSONSigned))), Text: digits}
}

// hasMark reports whether a quoted string is a date, a time or bytes.
func hasMark(token string) bool {
	return strings.HasPrefix(strings.TrimPrefix(strings.TrimPrefix(token[1:], "-"), "base"), digitEscape)
}

func markedString(token, content string) *Document {
	if !hasMark(token) {
		return &Document{Type: JSONString, Text: content}
	}
	d := &Document{Type: typeByShape(content), Text: content}
	if strings.Count(token, digitEscape) > 1 {
		d.Subtype = JSONTimestamp
	}
	return d
}

// JSONStringEnd finds the end of the quoted string that starts at a position.
func JSONStringEnd(text string, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text)
}

// jsonTokens yields the position and the text of each string and each number.
func jsonTokens(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(text); {
			var end int
			switch c := text[at]; {
			case c == '"':
				end = JSONStringEnd(text, at)
			case c == '-' || '0' <= c && c <= '9':
				end = len(text) - len(strings.TrimLeft(text[at:], decimalDigits+"-+.eE"))
			default:
				at++
				continue
			}
			if !yield(at, text[at:end]) {
				return
			}
			at = end
		}
	}
}

// UnmarkedJSON is the text of a JSON value as MySQL prints it.
func UnmarkedJSON(held string) string {
	if !strings.Contains(held, numberMark) && !strings.Contains(held, digitEscape) {
		return held
	}
	var printed strings.Builder
	copied := 0
	for at, token := range jsonTokens(held) {
		plain := token
		if token[0] != '"' {
			plain, _, _ = strings.Cut(token, "E")
		} else if hasMark(token) {
			plain = strings.ReplaceAll(token, digitEscape, "")
		}
		printed.WriteString(held[copied:at])
		printed.WriteString(plain)
		copied = at + len(token)
	}
	printed.WriteString(held[copied:])
	return printed.String()
}

// UnquotedJSON is the content of a JSON string, and the printed text of any other value.
func UnquotedJSON(held string) string {
	switch {
	case held[0] != '"':
		return UnmarkedJSON(held)
	case !strings.Contains(held, `\`):
		return held[1 : len(held)-1]
	}
	d, err := JSONValue(held).Document()
	if err != nil {
		return held
	}
	return d.Text
}

// PlainJSON reports whether MySQL reads the text of a JSON value as that same value, with every type and digit.
func PlainJSON(held string) bool {
	for _, token := range jsonTokens(held) {
		if token[0] == '"' && hasMark(token) || token[0] != '"' && (strings.Contains(token, "E") || impliedSubtype(token) == JSONDecimal) {
			return false
		}
	}
	return true
}

var errJSONTypes = errors.New("a MySQL server sent a JSON document that is too long for its max_allowed_packet, or whose types do not match it")

// TypedJSON reads a document as a MySQL server sends it. Where the query asked for its types, a line break follows,
// and the JSON_TYPE of a scalar, or an array with that of each match of '$**.*' and then of '$**[*]'.
func TypedJSON(sent string) (Value, error) {
	printed, types, typed := strings.Cut(sent, "\n")
	if !typed {
		return JSONValue(printed), nil
	}
	d, err := JSONValue(printed).Document()
	if err != nil {
		return Value{}, errJSONTypes
	}
	parts := []*Document{d}
	if !d.Scalar() {
		parts = d.appendItems(d.appendItems(nil, JSONObject), JSONArray)
	}
	names := strings.FieldsFunc(types, func(r rune) bool { return r == '[' || r == ',' || r == ']' })
	if len(names) != len(parts) {
		return Value{}, errJSONTypes
	}
	for i, part := range parts {
		// JSON_TABLE turns a null into SQL's NULL, which has no type.
		if part.Type != JSONNull && !part.SetTypeName(strings.Trim(names[i], ` "`)) {
			return Value{}, errJSONTypes
		}
	}
	return d.Value()
}

// appendItems lists the items of all the objects, or of all the arrays, outer ones first.
func (d *Document) appendItems(found []*Document, container JSONType) []*Document {
	if d.Type == container {
		found = append(found, d.Items...)
	}
	for _, item := range d.Items {
		found = item.appendItems(found, container)
	}
	return found
}

// jsonNumberSource is the number or the text that a numeric column reads from a JSON value.
func jsonNumberSource(v Value, to Type) (Value, error) {
	d, err := v.Document()
	switch {
	case err != nil:
		return Value{}, err
	case d.Type == JSONBoolean:
		return BoolValue(d.Text == "true"), nil
	case d.Type != JSONNumber && d.Type != JSONString:
		return Value{}, misfitBecause(ErrInvalidJSONForCast, "Invalid JSON value for CAST to "+strings.ToUpper(to.Base.String()))
	case d.Type == JSONNumber && d.NumberSubtype() == 0 && to.Base != Decimal:
		f, err := strconv.ParseFloat(d.Text, 64)
		return FloatValue(f), err
	}
	return TextValue(d.Text), nil
}
