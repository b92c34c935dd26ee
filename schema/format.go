package schema

import (
	"bytes"
	"strconv"
)

// Format is the text that MySQL sends a client for a value of type t, or "NULL".
func Format(v Value, t Type) string {
	if v.IsNull() {
		return "NULL"
	}
	return string(AppendFormat(nil, v, t))
}

// AppendFormat appends the text that MySQL sends a client for a value of type t. NULL appends nothing.
func AppendFormat(dst []byte, v Value, t Type) []byte {
	if t.Display != (Display{}) && v.kind.Numeric() {
		return appendDisplayed(dst, v, t)
	}
	switch v.kind {
	case KindInt:
		if t.Base == Year && !t.Numeral && v.Int() == 0 {
			return appendPadded(dst, v.Int(), 4)
		}
		return strconv.AppendInt(dst, v.Int(), 10)
	case KindUint:
		if t.Base != Bit {
			return strconv.AppendUint(dst, v.Uint(), 10)
		}
		for i := (t.Length+7)/8 - 1; i >= 0; i-- {
			dst = append(dst, byte(v.Uint()>>(8*i)))
		}
		return dst
	case KindDecimal:
		return appendDecimal(dst, v)
	case KindFloat:
		return appendFloat(dst, v.Float(), t.Base == Float)
	case KindDate:
		return appendDate(dst, v)
	case KindDateTime:
		sinceMidnight := (v.Int()%MicrosPerDay + MicrosPerDay) % MicrosPerDay
		return appendTime(append(appendDate(dst, v), ' '), sinceMidnight, t.Scale)
	case KindTime:
		return appendTime(dst, v.Int(), t.Scale)
	case KindJSON:
		return append(dst, UnmarkedJSON(v.text)...)
	}
	return append(dst, v.text...)
}

func appendDecimal(dst []byte, v Value) []byte {
	n := v.Unscaled()
	if n.Sign() < 0 {
		dst, n = append(dst, '-'), n.Negate()
	}
	var buffer [40]byte
	digits := strconv.AppendUint(buffer[:0], n.LowBits(), 10)
	if n.HighBits() != 0 {
		digits = n.BigInt().Append(nil, 10)
	}
	whole := max(len(digits)-v.Scale(), 0)
	if whole == 0 {
		dst = append(dst, '0')
	}
	dst = append(dst, digits[:whole]...)
	if v.scale == 0 {
		return dst
	}
	dst = appendZeros(append(dst, '.'), v.Scale()-len(digits))
	return append(dst, digits[whole:]...)
}

// appendFloat follows MySQL: the shortest digits that read back (six for a FLOAT),
// with an exponent only where the plain form would run to more than 15 places of padding.
func appendFloat(dst []byte, f float64, single bool) []byte {
	precision := -1
	if single {
		precision = 5
	}
	var buffer [32]byte
	mantissa, exponentText, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], f, 'e', precision, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(exponentText))
	if mantissa[0] == '-' {
		dst, mantissa = append(dst, '-'), mantissa[1:]
	}
	digits := mantissa[:1]
	if len(mantissa) > 2 {
		digits = append(digits, bytes.TrimRight(mantissa[2:], "0")...)
	}
	point := exponent + 1
	switch {
	case point < -14 || point > 15 && point >= len(digits):
		dst = append(dst, digits[0])
		if len(digits) > 1 {
			dst = append(append(dst, '.'), digits[1:]...)
		}
		return strconv.AppendInt(append(dst, 'e'), int64(exponent), 10)
	case point <= 0:
		return append(appendZeros(append(dst, "0."...), -point), digits...)
	case point >= len(digits):
		return appendZeros(append(dst, digits...), point-len(digits))
	}
	return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
}

func appendDate(dst []byte, v Value) []byte {
	year, month, day := v.DateParts()
	if year >= 1000 && year <= 9999 {
		dst = append(dst, '0'+byte(year/1000), '0'+byte(year/100%10), '0'+byte(year/10%10), '0'+byte(year%10))
	} else {
		dst = appendPadded(dst, int64(year), 4)
	}
	return append(dst, '-', '0'+byte(month/10), '0'+byte(month%10), '-', '0'+byte(day/10), '0'+byte(day%10))
}

func appendTime(dst []byte, micros int64, scale int) []byte {
	if micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	seconds := micros / 1e6
	dst = append(appendPadded(dst, seconds/3600, 2), ':')
	dst = append(appendPadded(dst, seconds/60%60, 2), ':')
	dst = appendPadded(dst, seconds%60, 2)
	if scale == 0 {
		return dst
	}
	dst = appendPadded(append(dst, '.'), micros%1e6, 6)
	return dst[:len(dst)-6+scale]
}

func appendPadded(dst []byte, n int64, width int) []byte {
	var buffer [20]byte
	digits := strconv.AppendInt(buffer[:0], n, 10)
	return append(appendZeros(dst, width-len(digits)), digits...)
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}
