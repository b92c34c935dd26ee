package functions

import (
	"encoding/binary"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(&entry{internal: true, Function: algebra.Function{Name: "json weight", Strict: true,
		Eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			d, err := args[0].Document()
			if err != nil {
				return schema.Value{}, err
			}
			return schema.BytesValue(jsonWeight(d)), nil
		}}})
}

// jsonWeight gives bytes that order and equate documents as MySQL's comparison does.
func jsonWeight(d *schema.Document) string { return string(appendJSONWeight(nil, d)) }

// appendJSONWeight orders by type first. Arrays go element by element; objects by their size, and
// then member by member. No weight is a prefix of another.
func appendJSONWeight(dst []byte, d *schema.Document) []byte {
	dst = append(dst, byte(d.Type)+1)
	switch {
	case d.Type == schema.JSONNumber:
		return appendNumberWeight(dst, d.Text)
	case d.Type == schema.JSONTime:
		span, _, _ := schema.ParseTime(d.Text)
		return schema.AppendKey(dst, span, 0)
	case d.Type == schema.JSONOpaque:
		typeNumber, raw := d.Bytes()
		return schema.AppendKey(append(dst, byte(typeNumber)), schema.BytesValue(string(raw)), 0)
	case d.Scalar():
		return schema.AppendKey(dst, schema.BytesValue(d.Text), 0)
	case d.Type == schema.JSONObject:
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(d.Keys)))
	}
	for i, item := range d.Items {
		if d.Type == schema.JSONObject {
			dst = schema.AppendKey(dst, schema.BytesValue(d.Keys[i]), 0)
		}
		dst = appendJSONWeight(dst, item)
	}
	return append(dst, 0)
}

// appendNumberWeight goes by a number's printed digits, as MySQL does where a double meets an exact number.
func appendNumberWeight(dst []byte, number string) []byte {
	const negative, zero, positive = 0, 1, 2
	number, minus := strings.CutPrefix(number, "-")
	mantissa, exponentText, _ := strings.Cut(number, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.Atoi(exponentText)
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return append(dst, zero)
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint16(append(dst, positive), uint16(1<<15+exponent+len(digits)-len(fraction)))
	dst = append(append(dst, strings.TrimRight(digits, "0")...), 0)
	if minus {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		dst[start] = negative
	}
	return dst
}
