package schema

import (
	"encoding/binary"
	"math"
	"strconv"
)

// AppendKey appends the key encoding of a value. Values that Compare holds equal give equal
// bytes, whatever their integer width, scale, letter case or accents; the bytes sort as the
// values do; and no key is a prefix of another, so keys may be joined end to end.
// Rows are placed by these bytes, so they must never change.
func AppendKey(dst []byte, v Value, collation Collation) []byte {
	const signBit = 1 << 63
	if v.IsNull() {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	switch {
	case v.kind.Exact():
		return appendExactKey(dst, v)
	case v.kind == KindFloat:
		bits := math.Float64bits(v.Float() + 0) // the addition turns -0 into 0
		if bits&signBit != 0 {
			return binary.BigEndian.AppendUint64(dst, ^bits)
		}
		return binary.BigEndian.AppendUint64(dst, bits|signBit)
	case v.kind.Temporal():
		return binary.BigEndian.AppendUint64(dst, uint64(v.micros())^signBit)
	case v.kind == KindText:
		var buffer [64]byte
		return appendTerminated(dst, collation.AppendWeight(buffer[:0], v.text))
	}
	return appendTerminated(dst, []byte(v.text))
}

// AppendSortKey is AppendKey for ORDER BY, which also puts the dates that are not in the calendar in their place.
func (t Type) AppendSortKey(dst []byte, v Value, desc bool) []byte {
	if t.OddDates && !v.IsNull() {
		v = TimeValue(v.DateRank())
	}
	start := len(dst)
	dst = AppendKey(dst, v, t.Collation)
	for i := start; desc && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}

// appendExactKey writes a sign, the place of the first digit, and the digits without trailing zeros.
func appendExactKey(dst []byte, v Value) []byte {
	n := v.Unscaled()
	sign := n.Sign()
	dst = append(dst, byte(sign+1))
	if sign == 0 {
		return dst
	}
	n = n.Abs()
	start := len(dst)
	dst = append(dst, 0)
	if n.HighBits() == 0 {
		dst = strconv.AppendUint(dst, n.LowBits(), 10)
	} else {
		dst = n.BigInt().Append(dst, 10)
	}
	dst[start] = byte(128 + len(dst) - start - 1 - v.Scale())
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	dst = append(dst, 0)
	if sign < 0 {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

func appendTerminated(dst, raw []byte) []byte {
	for _, b := range raw {
		dst = append(dst, b)
		if b == 0 {
			dst = append(dst, 0xff)
		}
	}
	return append(dst, 0, 0)
}

// KeyFamily names the set of types whose equal values have equal keys.
func (t Type) KeyFamily() string {
	switch kind := t.Kind(); {
	case kind.Exact():
		return "exact"
	case kind == KindFloat:
		return "float"
	case kind == KindDate || kind == KindDateTime:
		return "datetime"
	case kind == KindText:
		return "text " + t.Collation.String()
	case kind == KindBytes:
		return "bytes"
	}
	return t.Base.String()
}
