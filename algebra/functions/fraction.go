package functions

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// fraction is the decimal number digits / 10^scale, of any size.
type fraction struct {
	digits *big.Int
	scale  int
}

// fractionOf reads an exact number, the shortest digits of a float, or the number at the start of a string.
func fractionOf(v schema.Value) fraction {
	switch {
	case v.Kind().Exact():
		return fraction{v.Unscaled().BigInt(), v.Scale()}
	case v.Kind() == schema.KindFloat:
		return parseFraction(strconv.FormatFloat(v.Float(), 'e', -1, 64))
	}
	return parseFraction(numericPrefix(v.Text()))
}

// parseFraction reads what numericPrefix found. Digits far beyond the range of any DECIMAL are dropped.
func parseFraction(number string) fraction {
	const reach = 100
	mantissa, exponentText, _ := strings.Cut(strings.ToLower(number), "e")
	exponent, _ := strconv.ParseInt(exponentText, 10, 32)
	whole, part, _ := strings.Cut(strings.TrimLeft(mantissa, "+-"), ".")
	text, scale := strings.TrimLeft(whole+part, "0"), len(part)-int(exponent)
	if extra := len(text) - 2*reach; extra > 0 {
		text, scale = text[:2*reach], scale-extra
	}
	digits, ok := new(big.Int).SetString(text, 10)
	if !ok || scale-len(text) > reach {
		return fraction{new(big.Int), 0}
	}
	if mantissa[0] == '-' {
		digits.Neg(digits)
	}
	if scale < 0 {
		return fraction{digits.Mul(digits, power(min(-scale, reach))), 0}
	}
	return fraction{digits, scale}
}

func power(n int) *big.Int {
	if n <= 2*schema.MaxPrecision {
		return schema.Pow10(n)
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// rounding says what becomes of the digits that do not fit.
type rounding uint8

const (
	halfAwayFromZero rounding = iota
	towardZero
	downward
	upward
)

// divideRounded divides by a number that is not zero.
func divideRounded(dividend, divisor *big.Int, mode rounding) *big.Int {
	quotient, rest := new(big.Int).QuoRem(dividend, divisor, new(big.Int))
	sign := rest.Sign() * divisor.Sign()
	if mode == halfAwayFromZero && rest.Lsh(rest, 1).CmpAbs(divisor) >= 0 || mode == downward && sign < 0 || mode == upward && sign > 0 {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	return quotient
}

// at gives the number's digits at a scale, in memory of their own.
func (f fraction) at(scale int, mode rounding) *big.Int {
	if scale >= f.scale {
		return new(big.Int).Mul(f.digits, power(scale-f.scale))
	}
	return divideRounded(f.digits, power(f.scale-scale), mode)
}

// exactValue makes a value of an exact type from its digits at the type's scale.
func exactValue(digits *big.Int, t schema.Type) (schema.Value, error) {
	switch kind := t.Kind(); {
	case kind == schema.KindDecimal:
		return schema.BigDecimalValue(digits, t.Scale)
	case kind == schema.KindUint && digits.IsUint64():
		return schema.UintValue(digits.Uint64()), nil
	case kind == schema.KindInt && digits.IsInt64() && (!t.Unsigned || digits.Sign() >= 0):
		return schema.IntValue(digits.Int64()), nil
	case t.Unsigned:
		return schema.Value{}, schema.ErrOutOfRange.Errorf("BIGINT UNSIGNED value is out of range: %s; cast an operand to DECIMAL", digits)
	}
	return schema.Value{}, schema.ErrOutOfRange.Errorf("BIGINT value is out of range: %s; cast an operand to DECIMAL", digits)
}

// exactConst makes a constant of the narrowest exact type, where one holds the number.
func exactConst(f fraction) (*algebra.Const, bool) {
	for f.scale > 0 && new(big.Int).Rem(f.digits, power(1)).Sign() == 0 {
		f = fraction{f.at(f.scale-1, towardZero), f.scale - 1}
	}
	if f.scale == 0 && f.digits.IsInt64() {
		return algebra.IntConst(f.digits.Int64()), true
	}
	t := schema.DecimalType(len(new(big.Int).Abs(f.digits).String()), f.scale)
	if f.scale == 0 && f.digits.IsUint64() {
		t = unsignedType
	}
	v, err := exactValue(f.digits, t)
	return algebra.NewConst(v, t), err == nil && f.scale <= schema.MaxScale
}

const whitespace = " \t\n\v\f\r"

// numericPrefix is the part of a string that MySQL reads as a number, or "0".
func numericPrefix(s string) string {
	s = strings.TrimLeft(s, whitespace)
	start := afterSign(s, 0)
	end := afterDigits(s, start)
	digits := end - start
	if end < len(s) && s[end] == '.' {
		end = afterDigits(s, end+1)
		digits = end - start - 1
	}
	if digits == 0 {
		return "0"
	}
	if end < len(s) && (s[end] == 'e' || s[end] == 'E') {
		if start := afterSign(s, end+1); afterDigits(s, start) > start {
			end = afterDigits(s, start)
		}
	}
	return s[:end]
}

func afterSign(s string, i int) int {
	if i < len(s) && (s[i] == '-' || s[i] == '+') {
		return i + 1
	}
	return i
}

func afterDigits(s string, i int) int {
	for i < len(s) && '0' <= s[i] && s[i] <= '9' {
		i++
	}
	return i
}

// floatOf reads a number or a string as a DOUBLE.
func floatOf(v schema.Value) float64 {
	var text string
	switch v.Kind() {
	case schema.KindFloat:
		return v.Float()
	case schema.KindInt:
		return float64(v.Int())
	case schema.KindUint:
		return float64(v.Uint())
	case schema.KindDecimal:
		text = schema.Format(v, schema.Type{})
	default:
		text = numericPrefix(v.Text())
	}
	f, _ := strconv.ParseFloat(text, 64)
	return max(-math.MaxFloat64, min(f, math.MaxFloat64))
}
