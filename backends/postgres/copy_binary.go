package postgres

import (
	"encoding/binary"
	"math/bits"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

// binaryRows is COPY's binary format, which spares both sides the spelling of numbers and dates.
// It suits only the router's own tables, whose stored types are known exactly.
type binaryRows struct{}

func (binaryRows) option() string { return " (FORMAT binary)" }

// open writes the signature, no flags, and no extension of the header.
func (binaryRows) open(data []byte) []byte {
	return append(data, "PGCOPY\n\xff\r\n\x00"+"\x00\x00\x00\x00"+"\x00\x00\x00\x00"...)
}

func (binaryRows) close(data []byte) []byte { return append(data, 0xff, 0xff) }

func (binaryRows) startRow(data []byte, fields int) []byte {
	return binary.BigEndian.AppendUint16(data, uint16(fields))
}

func (binaryRows) endRow(data []byte) []byte { return data }

func (binaryRows) field(data []byte, v schema.Value, t *schema.Type) []byte {
	switch v.Kind() {
	case schema.KindNull:
		return append(data, 0xff, 0xff, 0xff, 0xff)
	case schema.KindInt:
		return appendInteger(data, v.Int(), rewrite.StoredIntegerBytes(t))
	case schema.KindUint, schema.KindDecimal:
		return appendBinaryNumeric(data, v)
	case schema.KindFloat, schema.KindTime:
		return appendInteger(data, v.Int(), 8)
	case schema.KindDate:
		return appendInteger(data, v.Int()-epochDays, 4)
	case schema.KindDateTime:
		return appendInteger(data, v.Int()-epochDays*schema.MicrosPerDay, 8)
	}
	return append(binary.BigEndian.AppendUint32(data, uint32(len(v.Text()))), v.Text()...)
}

func appendInteger(data []byte, n int64, width int) []byte {
	spare := 64 - 8*width
	if n<<spare>>spare != n {
		width, spare = 8, 0 // The server refuses this, and would take the low bytes alone.
	}
	data = binary.BigEndian.AppendUint32(data, uint32(width))
	return binary.BigEndian.AppendUint64(data, uint64(n<<spare))[:len(data)+width]
}

// appendBinaryNumeric writes the form that appendNumeric reads. The server drops the groups that are 0 at either end.
func appendBinaryNumeric(data []byte, v schema.Value) []byte {
	const base, negative = 10000, 0x4000
	n, sign := v.Unscaled(), uint16(0)
	if n.Sign() < 0 {
		n, sign = n.Negate(), negative
	}
	high, low := uint64(n.HighBits()), n.LowBits()
	take := func(divisor uint64) (rest uint64) {
		low, rest = bits.Div64(high%divisor, low, divisor)
		high /= divisor
		return rest
	}
	// The groups are aligned at the point, and gathered from the last.
	var room [schema.MaxDigits/4 + 2]uint16
	groups := room[:0]
	if odd := v.Scale() % 4; odd > 0 {
		unit := [...]uint64{1, 10, 100, 1000}[odd]
		groups = append(groups, uint16(take(unit)*(base/unit)))
	}
	for high > 0 {
		groups = append(groups, uint16(take(base)))
	}
	for ; low > 0; low /= base {
		groups = append(groups, uint16(low%base))
	}
	data = binary.BigEndian.AppendUint32(data, uint32(8+2*len(groups)))
	for _, word := range [...]uint16{uint16(len(groups)), uint16(len(groups) - 1 - (v.Scale()+3)/4), sign, uint16(v.Scale())} {
		data = binary.BigEndian.AppendUint16(data, word)
	}
	for i := len(groups) - 1; i >= 0; i-- {
		data = binary.BigEndian.AppendUint16(data, groups[i])
	}
	return data
}
