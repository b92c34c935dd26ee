package schema

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ByteLimit bounds the bytes of a TEXT or BLOB type. It is 0 for any other.
func (b Base) ByteLimit() int64 {
	switch b {
	case TinyText, TinyBlob:
		return 1<<8 - 1
	case Text, Blob:
		return 1<<16 - 1
	case MediumText, MediumBlob:
		return 1<<24 - 1
	case LongText, LongBlob:
		return 1<<32 - 1
	}
	return 0
}

// bytesOf spells a value as a binary string: text is in its own character set.
func bytesOf(v Value, from Type) string {
	switch {
	case v.kind == KindText && from.Collation != 0 && !from.Collation.StoresUTF8():
		encoded, _ := from.Collation.Encode(v.text)
		return string(encoded)
	case isString(v):
		return v.text
	}
	return Format(v, from)
}

// floatInWidth gives up digits after the point, as MySQL does for a column too narrow for them all.
func floatInWidth(v Value, from, to Type) string {
	text, f := Format(v, from), v.Float()
	if to.Base.ByteLimit() > 0 || len(text) <= to.Length || math.Abs(f) < 0.1 || strings.Contains(text, "e") {
		return text
	}
	whole, _, _ := strings.Cut(text, ".")
	places := to.Length - len(whole) - 1
	if places < 1 && math.Abs(f) < 1 {
		return text
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'f', max(places, 0), 64), 64)
	return Format(FloatValue(rounded), from)
}

func assignBytes(v Value, from, to Type) (Value, error) {
	raw, limit := bytesOf(v, from), to.Base.ByteLimit()
	if v.kind == KindFloat {
		raw = floatInWidth(v, from, to)
	}
	if limit == 0 {
		limit = int64(to.Length)
	}
	if int64(len(raw)) > limit {
		return Value{}, errValueTooLong
	}
	if to.Base == Binary {
		raw += strings.Repeat("\x00", to.Length-len(raw))
	}
	return BytesValue(raw), nil
}

// textOf spells a value as UTF-8. Bytes are taken to be in the column's character set.
func textOf(v Value, from, to Type) (string, error) {
	if v.kind == KindText {
		return v.text, nil
	}
	raw := Format(v, from)
	if v.kind != KindBytes && from.Base != Bit || to.Collation.StoresUTF8() {
		return raw, nil
	}
	text, valid := to.Collation.Decode(raw)
	if !valid {
		return "", errIncorrectValue("string", printableBytes(raw))
	}
	return text, nil
}

func assignText(v Value, from, to Type) (Value, error) {
	text, err := textOf(v, from, to)
	if err != nil {
		return Value{}, err
	}
	if v.kind == KindFloat {
		text = floatInWidth(v, from, to)
	}
	kept, err := fittingPrefix(text, to)
	if err != nil {
		return Value{}, err
	}
	if strings.TrimLeft(text[kept:], asciiSpaces) != "" {
		return Value{}, errValueTooLong
	}
	if to.Base == Char {
		return TextValue(strings.TrimRight(text[:kept], " ")), nil
	}
	return TextValue(text[:kept]), nil
}

// fittingPrefix counts the bytes of UTF-8 that the column has room for, and checks their characters.
func fittingPrefix(text string, to Type) (int, error) {
	room, countsBytes := to.Base.ByteLimit(), true
	if room == 0 {
		room, countsBytes = int64(to.Length), false
	}
	at, narrowASCII := 0, !countsBytes || to.Collation == 0 || to.Collation.StoresUTF8()
	for at < len(text) && room > 0 {
		if text[at] < utf8.RuneSelf && narrowASCII {
			at, room = at+1, room-1
			continue
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		width := to.Collation.EncodedWidth(r)
		if r == utf8.RuneError && size == 1 || width == 0 {
			return 0, errIncorrectValue("string", printableBytes(text[at:]))
		}
		if !countsBytes {
			width = 1
		}
		if room -= int64(width); room < 0 {
			break
		}
		at += size
	}
	return at, nil
}

func printableBytes(raw string) string {
	const shown = 6
	var out []byte
	for _, b := range []byte(raw[:min(len(raw), shown)]) {
		if b >= ' ' && b <= '~' {
			out = append(out, b)
		} else {
			out = fmt.Appendf(out, `\x%02X`, b)
		}
	}
	if len(raw) > shown {
		out = append(out, "..."...)
	}
	return string(out)
}

// memberIndex finds a label under the type's collation, or gives -1.
func memberIndex(label string, t Type) int {
	if i := slices.Index(t.Members, label); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.Members, func(member string) bool { return t.Collation.Compare(member, label) == 0 })
}

// memberNumber is an ENUM's index, from 1, or a SET's mask.
func memberNumber(text string, t Type) uint64 {
	if t.Base == Enum {
		return uint64(memberIndex(text, t) + 1)
	}
	mask, _ := memberMask(text, t)
	return mask
}

func memberMask(text string, t Type) (mask uint64, known bool) {
	if text == "" {
		return 0, true
	}
	for label := range strings.SplitSeq(text, ",") {
		i := memberIndex(label, t)
		if i < 0 {
			return 0, false
		}
		mask |= 1 << i
	}
	return mask, true
}

// writtenMember reads a number, or text that names no label, as an ENUM's index or a SET's mask.
func writtenMember(v Value, text string) (uint64, bool) {
	switch v.kind {
	case KindInt, KindUint:
		return v.low, true
	case KindFloat, KindDecimal:
		f, _ := strconv.ParseFloat(Format(v, Type{}), 64)
		return uint64(truncateFloat(f)), true
	}
	number, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimLeft(text, asciiSpaces), "+"), 10, 64)
	return number, err == nil
}

func assignEnum(v Value, from, to Type) (Value, error) {
	text, err := textOf(v, from, to)
	if err != nil {
		return Value{}, err
	}
	text = strings.TrimRight(text, " ")
	if i := memberIndex(text, to); i >= 0 && !v.kind.Numeric() {
		return TextValue(to.Members[i]), nil
	}
	number, ok := writtenMember(v, text)
	if !ok || number == 0 || number > uint64(len(to.Members)) {
		return Value{}, errValueTruncated
	}
	return TextValue(to.Members[number-1]), nil
}

func assignSet(v Value, from, to Type) (Value, error) {
	text, err := textOf(v, from, to)
	if err != nil {
		return Value{}, err
	}
	mask, ok := memberMask(strings.TrimRight(text, " "), to)
	if !ok || v.kind.Numeric() {
		mask, ok = writtenMember(v, text)
	}
	if !ok || mask>>len(to.Members) != 0 {
		return Value{}, errValueTruncated
	}
	var labels []string
	for i, member := range to.Members {
		if mask&(1<<i) != 0 {
			labels = append(labels, member)
		}
	}
	return TextValue(strings.Join(labels, ",")), nil
}
