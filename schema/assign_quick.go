package schema

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// The two shortcuts here spare a bulk load most calls of Assign. Where one says no, Assign decides.

// Holds reports that Assign would leave a value as it is.
func (t *Type) Holds(v Value) bool {
	switch v.kind {
	case KindNull:
		return !t.NotNull
	case KindInt:
		return t.Base >= TinyInt && t.Base <= BigInt && !t.Unsigned && v.Int()>>integerSign(t.Base) == v.Int()>>63 ||
			t.Base >= TinyInt && t.Base < BigInt && t.Unsigned && v.low>>(integerSign(t.Base)+1) == 0
	case KindDecimal:
		return t.Base == Decimal && v.Scale() == t.Scale && !t.Unsigned && v.Unscaled().FitsInPrecision(int32(min(t.Length, MaxDigits)))
	case KindFloat:
		return t.Base == Double && !t.Unsigned && !t.Display.Fixed && math.Abs(v.Float()) <= math.MaxFloat64
	case KindDate:
		return t.Base == Date && v.Int() >= 0 && v.Int() <= MaxDateTime/MicrosPerDay
	case KindDateTime:
		return t.Base == DateTime && v.Int() >= 0 && v.Int() <= MaxDateTime && v.Int()%ScaleUnit(t.Scale) == 0
	case KindText:
		if t.Base >= TinyText && t.Base <= LongText {
			return int64(len(v.text)) <= t.Base.ByteLimit() && onlyASCII(v.text)
		}
		return (t.Base == VarChar || t.Base == Char && !strings.HasSuffix(v.text, " ")) && len(v.text) <= t.Length && onlyASCII(v.text)
	}
	return false
}

// integerSign is the number of an integer type's highest bit.
func integerSign(b Base) uint {
	if b == BigInt {
		return 63
	}
	return 8*uint(b-TinyInt+1) - 1
}

func onlyASCII(text string) bool {
	var all byte
	for i := range len(text) {
		all |= text[i]
	}
	return all < utf8.RuneSelf
}

// ReadPlain is Assign for the commonest spellings: -12, 12.5, 2024-12-31 and ASCII text.
func (t *Type) ReadPlain(text string) (v Value, ok bool) {
	switch t.Base {
	case TinyInt, SmallInt, MediumInt, Int, BigInt:
		n, read := plainDigits(text, 0)
		v, ok = IntValue(n), read
	case Decimal:
		n, read := plainDigits(text, t.Scale)
		v, ok = DecimalValue(decimal128.FromI64(n), t.Scale), read
	case Date:
		v, ok = plainDate(text)
	default:
		v, ok = TextValue(text), true
	}
	return v, ok && t.Holds(v)
}

// plainDigits gives a number times 10^scale, if that is whole and short.
func plainDigits(text string, scale int) (n int64, ok bool) {
	const digitsInWord = 18
	negative, rest := splitSign(text)
	whole, rest := splitDigits(rest)
	var fraction string
	if rest != "" && rest[0] == '.' {
		fraction, rest = splitDigits(rest[1:])
	}
	if whole == "" || rest != "" || len(fraction) > scale || len(whole)+scale > digitsInWord {
		return 0, false
	}
	for i := range len(whole) {
		n = n*10 + int64(whole[i]-'0')
	}
	for i := range scale {
		if n *= 10; i < len(fraction) {
			n += int64(fraction[i] - '0')
		}
	}
	if negative {
		n = -n
	}
	return n, true
}

func plainDate(text string) (Value, bool) {
	if len(text) != len("2024-12-31") || text[4] != '-' || text[7] != '-' {
		return Value{}, false
	}
	var parts [3]int
	for i, part := range [...]string{text[:4], text[5:7], text[8:]} {
		for j := range len(part) {
			if part[j]-'0' > 9 {
				return Value{}, false
			}
			parts[i] = parts[i]*10 + int(part[j]-'0')
		}
	}
	c := Civil{Year: parts[0], Month: parts[1], Day: parts[2]}
	return DateValue(c.Micros() / MicrosPerDay), c.Month > 0 && c.Day > 0 && c.InRange()
}
