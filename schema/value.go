package schema

import (
	"cmp"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Value is one cell. The zero Value is NULL.
type Value struct {
	kind  Kind
	scale uint8
	low   uint64
	high  int64
	text  string
}

// MicrosPerDay converts between the units of dates and of datetimes.
const MicrosPerDay = 86_400_000_000

// IntValue holds a signed integer.
func IntValue(n int64) Value { return Value{kind: KindInt, low: uint64(n)} }

// BoolValue holds 1 or 0.
func BoolValue(b bool) Value {
	if b {
		return IntValue(1)
	}
	return IntValue(0)
}

// UintValue holds a BIGINT UNSIGNED or a BIT.
func UintValue(n uint64) Value { return Value{kind: KindUint, low: n} }

// FloatValue holds a DOUBLE, or a FLOAT widened to one.
func FloatValue(f float64) Value { return Value{kind: KindFloat, low: math.Float64bits(f)} }

// TextValue holds text as UTF-8, whatever its character set.
func TextValue(s string) Value { return Value{kind: KindText, text: s} }

// BytesValue holds a binary string.
func BytesValue(s string) Value { return Value{kind: KindBytes, text: s} }

// JSONValue holds a document as Document.Append spells it. Format gives it without its type marks.
func JSONValue(s string) Value { return Value{kind: KindJSON, text: s} }

// DateValue holds days since 1970-01-01.
func DateValue(days int64) Value { return Value{kind: KindDate, low: uint64(days)} }

// DateTimeValue holds microseconds since 1970-01-01 00:00:00, in no time zone.
func DateTimeValue(micros int64) Value { return Value{kind: KindDateTime, low: uint64(micros)} }

// TimeValue holds a signed span in microseconds.
func TimeValue(micros int64) Value { return Value{kind: KindTime, low: uint64(micros)} }

// DecimalValue holds unscaled / 10^scale.
func DecimalValue(unscaled decimal128.Num, scale int) Value {
	return Value{kind: KindDecimal, scale: uint8(scale), low: unscaled.LowBits(), high: unscaled.HighBits()}
}

// BigDecimalValue is DecimalValue for a number that may not fit.
func BigDecimalValue(unscaled *big.Int, scale int) (Value, error) {
	if unscaled.CmpAbs(Pow10(MaxDigits)) >= 0 {
		return Value{}, ErrTooManyDigits
	}
	return DecimalValue(decimal128.FromBigInt(unscaled), scale), nil
}

// ErrTooManyDigits reports a decimal that MySQL could hold and the router cannot.
var ErrTooManyDigits = ErrOutOfRange.Errorf(
	"DECIMAL value is out of range: Kintsugi holds at most %d digits; round the operands, or cast one to DOUBLE", MaxDigits)

var powersOfTen = func() (powers [2*MaxPrecision + 1]*big.Int) {
	powers[0] = big.NewInt(1)
	for i := 1; i < len(powers); i++ {
		powers[i] = new(big.Int).Mul(powers[i-1], big.NewInt(10))
	}
	return powers
}()

// Pow10 is 10^n for n up to twice MaxPrecision. The result is shared: do not change it.
func Pow10(n int) *big.Int { return powersOfTen[n] }

// Clone is the value with its own copy of any text, which may have pointed into a batch.
func (v Value) Clone() Value {
	v.text = strings.Clone(v.text)
	return v
}

// Kind is KindNull for NULL, and otherwise the kind of the value's type.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether the value is NULL.
func (v Value) IsNull() bool { return v.kind == KindNull }

// Int is an integer, a date's days, or the microseconds of a datetime or a time.
func (v Value) Int() int64 { return int64(v.low) }

// Uint is an unsigned integer.
func (v Value) Uint() uint64 { return v.low }

// Float is a floating-point number.
func (v Value) Float() float64 { return math.Float64frombits(v.low) }

// Text is the bytes of a text, a binary string or a JSON document.
func (v Value) Text() string { return v.text }

// Scale counts a decimal's digits after the point. It is 0 for integers.
func (v Value) Scale() int { return int(v.scale) }

// Unscaled is an exact number times 10^Scale.
func (v Value) Unscaled() decimal128.Num {
	if v.kind == KindInt {
		return decimal128.FromI64(v.Int())
	}
	return decimal128.New(v.high, v.low)
}

// Clock is a date or a datetime as a time in UTC. It has no meaning for an odd date.
func (v Value) Clock() time.Time { return time.UnixMicro(v.micros()).UTC() }

func (v Value) micros() int64 {
	if v.kind == KindDate {
		return v.Int() * MicrosPerDay
	}
	return v.Int()
}

// Compare orders two values as ORDER BY does, NULL first. Exact numbers of any kind may
// meet, and so may dates and datetimes; otherwise the kinds must match. JSON has its own
// order, which is not this one.
func Compare(a, b Value, collation Collation) int {
	switch {
	case a.IsNull() || b.IsNull():
		return cmp.Compare(a.kind, b.kind)
	case a.kind == KindInt && b.kind == KindInt:
		return cmp.Compare(a.Int(), b.Int())
	case a.kind.Exact() && a.scale == b.scale:
		return a.Unscaled().Cmp(b.Unscaled())
	case a.kind.Exact():
		x, y := a.Unscaled().BigInt(), b.Unscaled().BigInt()
		return x.Mul(x, Pow10(b.Scale())).Cmp(y.Mul(y, Pow10(a.Scale())))
	case a.kind == KindFloat:
		return cmp.Compare(a.Float(), b.Float())
	case a.IsOddDate() || b.IsOddDate():
		return cmp.Compare(a.DateRank(), b.DateRank())
	case a.kind.Temporal():
		return cmp.Compare(a.micros(), b.micros())
	case a.kind == KindText:
		return collation.Compare(a.text, b.text)
	}
	return strings.Compare(a.text, b.text)
}
