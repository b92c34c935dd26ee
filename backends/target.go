package backends

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"kintsugi/schema"
)

// MySQL's dates run from 0000-01-01 to 9999-12-31. These count days from 1970-01-01.
const (
	firstDay = -719528
	lastDay  = 2932896
)

// Target is the form in which a value is expected. An engine may send it in any working form.
type Target struct {
	Kind  schema.Kind
	Scale int
	// OddDates lets in the dates that are not in the calendar.
	OddDates bool
}

// TargetOf is the form of a type's values.
func TargetOf(t schema.Type) Target {
	if t.Kind() == schema.KindDecimal {
		return Target{Kind: schema.KindDecimal, Scale: t.Scale}
	}
	return Target{Kind: t.Kind(), OddDates: t.OddDates}
}

// Targets pairs a result's columns with the types that were expected of it.
func Targets(types []schema.Type, columns int) ([]Target, error) {
	if columns != len(types) {
		return nil, fmt.Errorf("the query has %d columns where %d were expected", columns, len(types))
	}
	targets := make([]Target, len(types))
	for i, t := range types {
		targets[i] = TargetOf(t)
	}
	return targets, nil
}

// Borrow views bytes as a string, which is valid only while they stay as they are.
func Borrow(raw []byte) string { return unsafe.String(unsafe.SliceData(raw), len(raw)) }

// Fit converts a value to the target. It fails where MySQL has no such value, and never rounds.
func (t Target) Fit(v schema.Value) (schema.Value, error) {
	switch from := v.Kind(); from {
	case schema.KindNull:
		return v, nil
	case schema.KindInt, schema.KindUint, schema.KindDecimal:
		if from == t.Kind && from != schema.KindDecimal {
			return v, nil
		}
		return t.fitExact(v)
	case schema.KindFloat:
		if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return v, schema.ErrOutOfRange.Errorf("DOUBLE value is out of range: MySQL has no %v", f)
		}
		if t.Kind == from {
			return v, nil
		}
		return t.Number(strconv.AppendFloat(nil, v.Float(), 'f', -1, 64))
	case schema.KindDate, schema.KindDateTime:
		return t.fitInstant(v)
	case schema.KindText, schema.KindBytes, schema.KindJSON:
		switch t.Kind {
		case schema.KindText:
			return schema.TextValue(v.Text()), nil
		case schema.KindBytes:
			return schema.BytesValue(v.Text()), nil
		case schema.KindJSON:
			return schema.JSONValue(v.Text()), nil
		}
	case t.Kind:
		return v, nil
	}
	return v, t.mismatch(v.Kind())
}

var kindNames = [...]string{
	schema.KindNull: "NULL", schema.KindInt: "an integer", schema.KindUint: "an unsigned integer", schema.KindDecimal: "a decimal",
	schema.KindFloat: "a double", schema.KindText: "text", schema.KindBytes: "a binary string", schema.KindDate: "a date",
	schema.KindDateTime: "a datetime", schema.KindTime: "a time", schema.KindJSON: "JSON",
}

func (t Target) mismatch(from schema.Kind) error {
	return schema.ErrUnknown.Errorf("the engine sent %s where %s was expected; has a table been altered?", kindNames[from], kindNames[t.Kind])
}

func (t Target) fitExact(v schema.Value) (schema.Value, error) {
	if v.Scale() != t.Scale || t.Kind == schema.KindFloat {
		var buffer [48]byte
		return t.Number(schema.AppendFormat(buffer[:0], v, schema.Type{}))
	}
	return t.fitUnscaled(v.Unscaled())
}

var tooLarge = decimal128.GetScaleMultiplier(schema.MaxDigits)

func (t Target) fitUnscaled(n decimal128.Num) (schema.Value, error) {
	small := n.HighBits() == int64(n.LowBits())>>63
	switch t.Kind {
	case schema.KindDecimal:
		if !small && (!n.Less(tooLarge) || !tooLarge.Negate().Less(n)) {
			return schema.Value{}, schema.ErrTooManyDigits
		}
		return schema.DecimalValue(n, t.Scale), nil
	case schema.KindUint:
		if n.HighBits() != 0 {
			return schema.Value{}, schema.ErrOutOfRange.Errorf("BIGINT UNSIGNED value is out of range in '%s'", n.BigInt())
		}
		return schema.UintValue(n.LowBits()), nil
	case schema.KindInt, schema.KindTime:
		if !small {
			return schema.Value{}, schema.ErrOutOfRange.Errorf("BIGINT value is out of range in '%s'", n.BigInt())
		}
		if t.Kind == schema.KindTime {
			return schema.TimeValue(int64(n.LowBits())), nil
		}
		return schema.IntValue(int64(n.LowBits())), nil
	}
	return schema.Value{}, t.mismatch(schema.KindDecimal)
}

func (t Target) fitInstant(v schema.Value) (schema.Value, error) {
	day, rest := v.Int(), int64(0)
	if v.Kind() == schema.KindDateTime {
		if day, rest = v.Int()/schema.MicrosPerDay, v.Int()%schema.MicrosPerDay; rest < 0 {
			day--
		}
	}
	switch {
	case v.IsOddDate() && !t.OddDates:
		return v, schema.ErrBadValue.Errorf(
			"the date '%s' is not in the calendar, and only the column of an adopted MySQL table may hold such a date; "+
				"filter out those rows, or guard the expression with CASE", schema.Format(v, schema.Type{}))
	case !v.IsOddDate() && (day < firstDay || day > lastDay):
		return v, schema.ErrBadValue.Errorf("a date lies outside the years 0000 to 9999, which MySQL cannot hold; filter such rows out")
	case v.Kind() == t.Kind:
		return v, nil
	case t.Kind == schema.KindDateTime:
		return schema.DateTimeValue(day * schema.MicrosPerDay), nil
	case t.Kind == schema.KindDate && rest == 0:
		return schema.DateValue(day), nil
	}
	return v, t.mismatch(v.Kind())
}

// Number is Fit for a number that is spelled in digits, with an optional sign and point.
func (t Target) Number(text []byte) (schema.Value, error) {
	if t.Kind == schema.KindFloat {
		f, err := strconv.ParseFloat(Borrow(text), 64)
		if err != nil {
			return schema.Value{}, schema.ErrOutOfRange.Errorf("DOUBLE value is out of range in '%.80s'", string(text))
		}
		return t.Fit(schema.FloatValue(f))
	}
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(digits, []byte("."))
	if len(fraction) > t.Scale {
		if len(bytes.TrimRight(fraction[t.Scale:], "0")) > 0 {
			return schema.Value{}, ExcessScale(string(text))
		}
		fraction = fraction[:t.Scale]
	}
	if whole = bytes.TrimLeft(whole, "0"); len(whole)+t.Scale > schema.MaxDigits {
		if n, ok := new(big.Int).SetString(string(whole), 10); ok && t.Kind != schema.KindDecimal {
			return schema.Value{}, schema.ErrOutOfRange.Errorf("BIGINT value is out of range in '%.80s'", n.String())
		}
		return schema.Value{}, schema.ErrTooManyDigits
	}
	var high, low uint64
	for i := range len(whole) + t.Scale {
		digit := byte(0)
		if i < len(whole) {
			digit = whole[i] - '0'
		} else if i-len(whole) < len(fraction) {
			digit = fraction[i-len(whole)] - '0'
		}
		if digit > 9 {
			return schema.Value{}, t.mismatch(schema.KindText)
		}
		over, shifted := bits.Mul64(low, 10)
		var carry uint64
		low, carry = bits.Add64(shifted, uint64(digit), 0)
		high = high*10 + over + carry
	}
	n := decimal128.New(int64(high), low)
	if negative {
		n = n.Negate()
	}
	return t.fitUnscaled(n)
}

// ExcessScale reports a number that its type could hold only by rounding.
func ExcessScale(number string) error {
	return schema.ErrOutOfRange.Errorf("%.200s has more digits after the point than its type; "+
		"if it comes from a bare numeric column, give that a larger scale in the topology", number)
}
