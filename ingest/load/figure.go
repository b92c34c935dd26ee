package load

import (
	"strconv"
	"strings"
)

// doubleDigits is how many digits a double always keeps.
const doubleDigits = 15

// figure is a number's size, whatever its spelling: 0.digits times ten to the power of point.
type figure struct {
	// digits has no zero at either end.
	digits string
	point  int
}

// figureOf takes a number as plainNumber spells it.
func figureOf(plain string) figure {
	mantissa, power := strings.TrimLeft(plain, "+-"), int64(0)
	if at := strings.IndexAny(mantissa, "eE"); at >= 0 {
		// A power out of this range gives its nearest bound, which no type holds either.
		power, _ = strconv.ParseInt(mantissa[at+1:], 10, 32)
		mantissa = mantissa[:at]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return figure{}
	}
	return figure{strings.TrimRight(digits, "0"), len(digits) - len(fraction) + int(power)}
}

// scale counts the digits after the point that the number needs.
func (f figure) scale() int { return max(0, len(f.digits)-f.point) }

// fitsDouble reports that a DOUBLE would give the same number back.
func fitsDouble(plain string) bool {
	if len(plain) <= doubleDigits && !strings.ContainsAny(plain, "eE") {
		return true
	}
	double, err := strconv.ParseFloat(plain, 64)
	return err == nil && figureOf(strconv.FormatFloat(double, 'e', -1, 64)) == figureOf(plain)
}

// fitsWord reports an integer of 64 bits.
func fitsWord(plain string) bool {
	_, signedErr := strconv.ParseInt(plain, 10, 64)
	_, unsignedErr := strconv.ParseUint(plain, 10, 64)
	return signedErr == nil || unsignedErr == nil
}

// withoutNoise turns 0.30000000000000004 into 0.3: a double's last digits after a run of zeros or nines are the error of its arithmetic.
func withoutNoise(plain string) string {
	const shortestRun = 4
	double, _ := strconv.ParseFloat(plain, 64)
	rounded := strconv.FormatFloat(double, 'e', doubleDigits-1, 64)
	if fitsDouble(plain) && len(figureOf(rounded).digits) <= doubleDigits-shortestRun {
		return rounded
	}
	return plain
}
