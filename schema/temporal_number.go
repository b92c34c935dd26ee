package schema

import (
	"math"
	"math/big"
)

// splitNumber gives a number's sign, its whole part (math.MaxInt64 where that is too large)
// and its fraction in microseconds, rounded.
func splitNumber(n Value) (negative bool, whole int64, micros int) {
	const nanosPerSecond = 1e9
	var nanos int
	switch {
	case n.kind == KindFloat:
		w, fraction := math.Modf(math.Abs(n.Float()))
		negative, whole, nanos = n.Float() < 0, int64(min(w, 1e18)), int(math.RoundToEven(fraction*nanosPerSecond))
	case n.kind == KindInt && n.Int() >= 0:
		whole = n.Int()
	default:
		unscaled := n.Unscaled().BigInt()
		w, fraction := new(big.Int).QuoRem(new(big.Int).Abs(unscaled), Pow10(n.Scale()), new(big.Int))
		negative, whole = unscaled.Sign() < 0, math.MaxInt64
		if w.IsInt64() {
			whole = w.Int64()
		}
		nanos = int(fraction.Quo(fraction.Mul(fraction, Pow10(9)), Pow10(n.Scale())).Int64())
	}
	return negative, whole, (nanos + 500) / 1000
}

// numberCivil reads YYMMDD, YYYYMMDD, YYMMDDhhmmss or YYYYMMDDhhmmss. Between the spans
// that these cover lie numbers that are none of them.
func numberCivil(n int64) (c Civil, hasTime, ok bool) {
	const shortYears = 1_00_00_00
	hasTime = n > 9999_12_31
	date, clock := n, int64(0)
	if hasTime {
		date, clock = n/shortYears, n%shortYears
	}
	c = Civil{int(date / 10000), int(date / 100 % 100), int(date % 100), int(clock / 10000), int(clock / 100 % 100), int(clock % 100), 0}
	switch {
	case n == 0:
	case date < 1_01, date > 69_12_31 && date < 70_01_01:
		return c, hasTime, false
	case date <= 99_12_31:
		c.Year = FullYear(c.Year)
	}
	return c, hasTime, c.InRange()
}

func numberInfo(n Value) TemporalInfo {
	if n.kind == KindFloat {
		return TemporalInfo{Scale: MaxTemporalScale}
	}
	return TemporalInfo{Scale: min(n.Scale(), MaxTemporalScale)}
}

// NumberDateTime reads a number of any kind, such as 20240301 or 240301102030.5, as a datetime.
func NumberDateTime(n Value) (v Value, info TemporalInfo, ok bool) {
	negative, whole, micros := splitNumber(n)
	c, hasTime, ok := numberCivil(whole)
	info = numberInfo(n)
	if negative || !ok {
		return Value{}, info, false
	}
	info.HasDate, info.HasTime, info.Leftover = true, hasTime, !hasTime && micros != 0
	if hasTime {
		c.Micro = micros
	}
	return c.dateTime(info, 0)
}

// NumberTime reads a number of any kind, such as -102030.5 or 20240301102030, as a TIME.
// One past 8385959 that is no datetime is refused, and Clamped says so.
func NumberTime(n Value) (v Value, info TemporalInfo, ok bool) {
	negative, whole, micros := splitNumber(n)
	info = numberInfo(n)
	c := Civil{Hour: int(whole / 10000), Minute: int(whole / 100 % 100), Second: int(whole % 100)}
	ok = c.Minute < 60 && c.Second < 60
	if whole > 838_59_59 {
		c, _, ok = numberCivil(whole)
		ok = ok && !negative && whole >= 1e10
		info.HasDate, info.Clamped = ok, !ok
	}
	if !ok {
		return Value{}, info, false
	}
	c.Micro = micros
	return clampedTime(negative, c.timeOfDay(), info)
}
