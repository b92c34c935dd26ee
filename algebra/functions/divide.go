package functions

import (
	"math"
	"math/big"
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// extraQuotientDigits is MySQL's default div_precision_increment.
const extraQuotientDigits = 4

func init() {
	quotient := func(name string, mode rounding) *entry {
		return &entry{internal: true, Function: algebra.Function{
			Name: name, Strict: true,
			Eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
				return exactQuotient(args, call.T, mode)
			},
			Forms: everywhere(func(p algebra.Printer, call *algebra.Call) string { return quotientForm(p, call, mode) }),
		}}
	}
	define(
		quotient("rounded quotient", halfAwayFromZero), quotient("cut quotient", towardZero),
		&entry{minArgs: 2, maxArgs: 2, bind: bindDivide,
			Function: algebra.Function{Name: "/", Strict: true, Eval: evalDivide, Forms: forms(divideOnMySQL, divideForm, divideForm)}},
		&entry{minArgs: 2, maxArgs: 2, bind: bindDiv,
			Function: algebra.Function{Name: "div", Strict: true, Eval: evalDiv, Forms: forms(operatorOnMySQL, divForm, divForm)}},
		&entry{aliases: []string{"mod"}, minArgs: 2, maxArgs: 2, bind: bindModulo,
			Function: algebra.Function{Name: "%", Strict: true, Eval: evalModulo, Forms: forms(operatorOnMySQL, moduloForm, moduloForm)}},
	)
}

// Quotient divides exact numbers to a scale, rounding half away from zero or truncating. It is NULL for a divisor of zero.
func Quotient(dividend, divisor algebra.Expr, scale int, truncate bool) (algebra.Expr, error) {
	a, b := dividend.Type(), divisor.Type()
	if !isExact(a) || !isExact(b) || scale < 0 || scale > schema.MaxScale {
		return nil, schema.ErrUnsupported.Errorf("no exact quotient of %s and %s has %d digits after the point", a, b, scale)
	}
	name, whole := "rounded quotient", wholeDigits(a)+b.Scale
	if truncate {
		name = "cut quotient"
	} else if scale < a.Scale {
		whole++
	}
	return table[name].call(schema.DecimalType(whole+scale, scale), dividend, divisor), nil
}

func exactQuotient(args []schema.Value, t schema.Type, mode rounding) (schema.Value, error) {
	a, b := fractionOf(args[0]), fractionOf(args[1])
	if b.digits.Sign() == 0 {
		return schema.Value{}, nil
	}
	return exactValue(divideRounded(a.digits.Mul(a.digits, power(t.Scale+b.scale)), b.digits.Mul(b.digits, power(a.scale)), mode), t)
}

func bindDivide(env *Env, self *entry, written []algebra.Expr) (algebra.Expr, error) {
	args, err := numbers(env, written)
	if err != nil {
		return nil, err
	}
	a, b, t := args[0].Type(), args[1].Type(), withPlacesOf(doubleType, extraQuotientDigits, written...)
	if isExact(a) {
		t = schema.DecimalType(a.Digits()+b.Scale+extraQuotientDigits, a.Scale+extraQuotientDigits)
		if cutsByArm(env, written, t) {
			return env.byArm(written[0], t, func(dividend algebra.Expr) algebra.Expr {
				return env.byArm(written[1], t, func(divisor algebra.Expr) algebra.Expr { return env.quotientOfArms(dividend, divisor, t) })
			}), nil
		}
	}
	return self.call(t, args...), nil
}

// computedPlaces is how many places of a quotient MySQL computes, in words of nine digits, before it rounds.
func computedPlaces(dividend, divisor algebra.Expr) int {
	words := func(digits int) int { return (digits + 8) / 9 }
	a, b := dividend.Type().Scale, divisor.Type().Scale
	return 9 * max(words(a)+words(b), words(a+b+extraQuotientDigits))
}

// cutsByArm reports whether an operand is a choice with an arm whose fewer places leave the quotient fewer to round by.
func cutsByArm(env *Env, operands []algebra.Expr, t schema.Type) bool {
	dividends, divisors := env.armsOf(operands[0]), env.armsOf(operands[1])
	if !allOf(dividends, isExact) || !allOf(divisors, isExact) || slices.ContainsFunc(operands, algebra.Volatile) {
		return false
	}
	byType := min(computedPlaces(operands[0], operands[1]), t.Scale+1)
	for _, dividend := range dividends {
		if slices.ContainsFunc(divisors, func(divisor algebra.Expr) bool { return computedPlaces(dividend, divisor) < byType }) {
			return true
		}
	}
	return false
}

func (env *Env) quotientOfArms(dividend, divisor algebra.Expr, t schema.Type) algebra.Expr {
	places := computedPlaces(dividend, divisor)
	if places > t.Scale {
		return env.variant("rounded quotient").call(t, dividend, divisor)
	}
	return castNumber(env.variant("cut quotient").call(schema.DecimalType(wholeDigits(t)+places, places), dividend, divisor), t)
}

// divisionRounding cuts a quotient whose computed places end at the result's last digit, as nothing is left to round by.
func divisionRounding(call *algebra.Call) rounding {
	if computedPlaces(call.Args[0], call.Args[1]) == call.T.Scale {
		return towardZero
	}
	return halfAwayFromZero
}

func evalDivide(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	switch {
	case !isFloat(call.T):
		return exactQuotient(args, call.T, divisionRounding(call))
	case args[1].Float() == 0:
		return schema.Value{}, nil
	}
	return finite(args[0].Float()/args[1].Float(), "/")
}

// bindDiv leaves floats and strings as they are, as DIV reads their digits as decimals.
func bindDiv(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	args, err := convertEach(env, args, func(env *Env, e algebra.Expr) (algebra.Expr, error) {
		if e = numberBehind(env.digitsBehind(e, doubleType)); isString(e.Type()) {
			return e, nil
		}
		return asNumber(env, e)
	})
	if err != nil {
		return nil, err
	}
	digits := math.MaxInt
	if allOf(args, isExact) {
		digits = wholeDigits(args[0].Type()) + args[1].Type().Scale
	}
	return self.call(integerType(digits, anyOf(args, isUnsigned)), args...), nil
}

// evalDiv follows MySQL, which divides integers without their signs, and so cannot give the least BIGINT.
func evalDiv(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	quotient, err := exactQuotient(args, call.T, towardZero)
	if allOf(call.Args, isInteger) && quotient == schema.IntValue(math.MinInt64) {
		return schema.Value{}, schema.ErrOutOfRange.Errorf("BIGINT value is out of range in '%d DIV 1'", args[0].Int())
	}
	return quotient, err
}

func bindModulo(env *Env, self *entry, written []algebra.Expr) (algebra.Expr, error) {
	args, err := numbers(env, written)
	if err != nil {
		return nil, err
	}
	a, b, t := args[0].Type(), args[1].Type(), withPlacesOf(doubleType, 0, written...)
	if whole, scale := max(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale); allOf(args, isInteger) {
		t = integerType(whole, isUnsigned(a))
	} else if isExact(a) {
		t = schema.DecimalType(whole+scale, scale)
	}
	return self.call(t, args...), nil
}

func evalModulo(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	switch {
	case floatOf(args[1]) == 0:
		return schema.Value{}, nil
	case isFloat(call.T):
		return schema.FloatValue(math.Mod(args[0].Float(), args[1].Float())), nil
	}
	a, b := fractionOf(args[0]).at(call.T.Scale, towardZero), fractionOf(args[1]).at(call.T.Scale, towardZero)
	return exactValue(new(big.Int).Rem(a, b), call.T)
}
