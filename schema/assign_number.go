package schema

import (
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// numeral is a number as it was written.
type numeral struct {
	negative        bool
	whole, fraction string
	exponent        int
}

// scanNumeral reads the number at the start of a text. It reports false where there is none.
func scanNumeral(text string) (n numeral, rest string, ok bool) {
	n.negative, rest = splitSign(text)
	n.whole, rest = splitDigits(rest)
	if after, point := strings.CutPrefix(rest, "."); point {
		n.fraction, rest = splitDigits(after)
	}
	if rest != "" && rest[0]|0x20 == 'e' {
		negative, after := splitSign(rest[1:])
		if digits, after := splitDigits(after); digits != "" {
			exponent, _ := strconv.ParseInt(digits, 10, 31) // saturates
			n.exponent, rest = int(exponent), after
			if negative {
				n.exponent = -n.exponent
			}
		}
	}
	return n, rest, n.whole != "" || n.fraction != ""
}

func splitSign(text string) (negative bool, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func splitDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// digit is the i-th written digit, and 0 on either side of them.
func (n numeral) digit(i int) uint64 {
	switch {
	case i < 0 || i >= len(n.whole)+len(n.fraction):
		return 0
	case i < len(n.whole):
		return uint64(n.whole[i] - '0')
	}
	return uint64(n.fraction[i-len(n.whole)] - '0')
}

// firstDigit is the position of the first digit other than 0, or -1.
func (n numeral) firstDigit() int {
	for i := range len(n.whole) + len(n.fraction) {
		if n.digit(i) != 0 {
			return i
		}
	}
	return -1
}

// wholeDigits counts the significant digits before the point.
func (n numeral) wholeDigits() int {
	if first := n.firstDigit(); first >= 0 {
		return len(n.whole) + n.exponent - first
	}
	return 0
}

// rounded is the number times 10^scale, rounded half away from zero. It reports false past MaxDigits.
func (n numeral) rounded(scale int) (decimal128.Num, bool) {
	i, end := n.firstDigit(), len(n.whole)+n.exponent+scale
	if i < 0 || end-i > MaxDigits {
		return decimal128.Num{}, i < 0
	}
	const digitsInWord = 19
	var word uint64
	for stop := min(end, i+digitsInWord); i < stop; i++ {
		word = word*10 + n.digit(i)
	}
	result := decimal128.FromU64(word)
	for ; i < end; i++ {
		result = result.IncreaseScaleBy(1).Add(decimal128.FromU64(n.digit(i)))
	}
	if n.digit(end) >= 5 {
		result = result.Add(decimal128.FromU64(1))
	}
	if n.negative {
		result = result.Negate()
	}
	return result, true
}

// numeralOf writes out a value of a numeric kind.
func numeralOf(v Value) numeral {
	n, _, _ := scanNumeral(Format(v, Type{}))
	return n
}

func isString(v Value) bool { return v.kind == KindText || v.kind == KindBytes }

func assignNumber(v Value, from, to Type) (Value, error) {
	v, err := numberSource(v, from, to)
	switch {
	case err != nil:
		return Value{}, err
	case to.Kind() == KindDecimal:
		return assignDecimal(v, to)
	case to.Kind() == KindFloat:
		return assignFloat(v, to)
	}
	return assignInteger(v, to)
}

// numberSource turns what is neither a number nor plain text into one of the two.
func numberSource(v Value, from, to Type) (Value, error) {
	switch {
	case from.Base == Enum || from.Base == Set:
		return UintValue(memberNumber(v.text, from)), nil
	case v.kind.Temporal():
		if to.Base != Decimal && to.Kind() != KindFloat && v.kind != KindDate {
			v.low, from.Scale = uint64(roundToSecond(v)), 0
		}
		text := Format(v, from)
		return TextValue(text[:1] + temporalSeparators.Replace(text[1:])), nil
	case v.kind != KindJSON:
		return v, nil
	}
	return jsonNumberSource(v, to)
}

var temporalSeparators = strings.NewReplacer("-", "", ":", "", " ", "")

func assignInteger(v Value, to Type) (Value, error) {
	var n decimal128.Num
	fits, rest := true, ""
	switch v.kind {
	case KindInt, KindUint:
		n = v.Unscaled()
	case KindFloat:
		exact, _, _ := scanNumeral(strconv.FormatFloat(math.RoundToEven(v.Float()), 'f', 0, 64))
		n, fits = exact.rounded(0)
	case KindDecimal:
		n, fits = numeralOf(v).rounded(0)
		fits = fits && (!to.Unsigned || v.Unscaled().Sign() >= 0)
	default:
		written, after, ok := scanNumeral(strings.TrimLeft(v.text, " \t"))
		if !ok {
			return Value{}, errIncorrectValue("integer", v.text)
		}
		if after != "" && after[0]|0x20 == 'e' { // an exponent may lack its digits
			_, after = splitSign(after[1:])
		}
		n, fits = written.rounded(0)
		rest = strings.TrimLeft(after, asciiSpaces)
	}
	switch {
	case !fits || !integerFits(n, to):
		return Value{}, errValueOutOfRange
	case rest != "":
		return Value{}, errValueTruncated
	case to.Kind() == KindUint:
		return UintValue(n.LowBits()), nil
	}
	return IntValue(int64(n.LowBits())), nil
}

func integerFits(n decimal128.Num, t Type) bool {
	bits := 64
	if t.Base >= TinyInt && t.Base <= Int {
		bits = 8 * int(t.Base-TinyInt+1)
	}
	if t.Unsigned {
		return n.HighBits() == 0 && n.LowBits()>>bits == 0
	}
	return (n.HighBits() == 0 || n.HighBits() == -1) && int64(n.LowBits())>>(bits-1) == n.HighBits()
}

func assignDecimal(v Value, to Type) (Value, error) {
	n, negative, fits := v.Unscaled(), v.Unscaled().Sign() < 0, true
	if !v.kind.Exact() || v.Scale() != to.Scale {
		written, err := decimalNumeral(v)
		if err != nil {
			return Value{}, err
		}
		n, fits = written.rounded(to.Scale)
		negative = written.negative && written.firstDigit() >= 0
		if !fits && written.wholeDigits()+to.Scale <= to.Length {
			return Value{}, ErrTooManyDigits
		}
	}
	if !fits || negative && to.Unsigned || !n.FitsInPrecision(int32(min(to.Length, MaxDigits))) {
		return Value{}, errValueOutOfRange
	}
	return DecimalValue(n, to.Scale), nil
}

func decimalNumeral(v Value) (numeral, error) {
	const digitsInMySQL = 81
	if !isString(v) {
		return numeralOf(v), nil
	}
	written, rest, ok := scanNumeral(strings.Trim(v.text, asciiSpaces))
	if !ok || rest != "" || written.wholeDigits() > digitsInMySQL {
		return numeral{}, errIncorrectValue("decimal", v.text)
	}
	return written, nil
}

func assignFloat(v Value, to Type) (Value, error) {
	f := v.Float()
	if v.kind != KindFloat {
		text := strings.Trim(Format(v, Type{}), asciiSpaces)
		if _, rest, ok := scanNumeral(text); !ok || rest != "" {
			return Value{}, errIncorrectValue(strings.ToUpper(to.Base.String()), v.text)
		}
		f, _ = strconv.ParseFloat(text, 64) // infinite when out of range
	}
	if math.IsInf(f, 0) || math.IsNaN(f) || f < 0 && to.Unsigned || to.Base == Float && math.Abs(f) > math.MaxFloat32 {
		return Value{}, errValueOutOfRange
	}
	if to.Display.Fixed {
		// MySQL rounds the fraction apart from the whole, which can change the last bit.
		unit := math.Pow10(to.Display.Places)
		f = math.Floor(f) + math.RoundToEven((f-math.Floor(f))*unit)/unit
		if math.Abs(f) > math.Pow10(to.Display.Size()-to.Display.Places)-1/unit {
			return Value{}, errValueOutOfRange
		}
	}
	if to.Base == Float {
		f = float64(float32(f))
	}
	return FloatValue(f), nil
}

func (s Storing) assignYear(v Value, from Type) (Value, error) {
	const first, last = 1901, 2155
	switch v.kind {
	case KindTime:
		v = IntValue(int64(s.today().Clock().Year()))
	case KindDate, KindDateTime:
		year, _, _ := v.DateParts()
		v = IntValue(int64(year))
	case KindFloat:
		if v.Float() < 0 || v.Float() > last {
			return Value{}, errValueOutOfRange
		}
		v = IntValue(int64(v.Float()))
	}
	number, err := assignNumber(v, from, Type{Base: SmallInt, Unsigned: true})
	switch year := number.Int(); {
	case err != nil:
		return Value{}, err
	case year == 0 && (!isString(v) || len(v.text) == len("0000")), year >= first && year <= last:
		return number, nil
	case year < 100:
		return IntValue(int64(FullYear(int(year)))), nil
	}
	return Value{}, errValueOutOfRange
}

func assignBit(v Value, from, to Type) (Value, error) {
	var bits uint64
	switch v.kind {
	case KindInt, KindUint:
		bits = v.low
	case KindFloat:
		bits = uint64(truncateFloat(v.Float()))
	case KindDecimal:
		number, err := assignInteger(v, Type{Base: BigInt, Unsigned: true})
		if err != nil {
			return Value{}, err
		}
		bits = number.low
	default:
		raw := strings.TrimLeft(bytesOf(v, from), "\x00")
		if len(raw) > 8 {
			return Value{}, errValueTooLong
		}
		for _, b := range []byte(raw) {
			bits = bits<<8 | uint64(b)
		}
	}
	if bits>>to.Length != 0 {
		return Value{}, errValueTooLong
	}
	return UintValue(bits), nil
}

func truncateFloat(f float64) int64 {
	if f >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(max(f, math.MinInt64))
}
