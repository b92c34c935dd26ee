package session

import (
	"strings"
	"unicode/utf8"

	"kintsugi/algebra"
	"kintsugi/schema"
)

type row = []schema.Value

var null schema.Value

func text(s string) schema.Value { return schema.TextValue(s) }

func textOrNull(s string) schema.Value { return when(s != "", text(s)) }

func number[N ~int | ~int64 | ~uint32](n N) schema.Value { return schema.IntValue(int64(n)) }

func either(condition bool, yes, no string) schema.Value {
	if condition {
		return text(yes)
	}
	return text(no)
}

// clip cuts a text to at most limit bytes, between characters.
func clip(s string, limit int) string {
	if len(s) <= limit && utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s[:min(len(s), limit)], "")
}

// when is the value if the condition holds, and otherwise the zero value.
func when[T any](condition bool, value T) (zero T) {
	if condition {
		return value
	}
	return zero
}

func unsignedConst(n uint64) *algebra.Const {
	return algebra.NewConst(schema.UintValue(n), schema.Type{Base: schema.BigInt, Unsigned: true})
}

// systemConst types text, or NULL, as MySQL types what the server says of itself.
func systemConst(v schema.Value) *algebra.Const {
	t := schema.TextType(max(len(v.Text()), nameLength), schema.SystemCollation)
	t.Coercibility = schema.SystemConstant
	return algebra.NewConst(v, t)
}
