package functions

import (
	"math"
	"math/big"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	sum := func(apply func(z, x, y *big.Int) *big.Int) func(a, b fraction) fraction {
		return func(a, b fraction) fraction {
			scale := max(a.scale, b.scale)
			return fraction{apply(new(big.Int), a.at(scale, towardZero), b.at(scale, towardZero)), scale}
		}
	}
	product := func(a, b fraction) fraction { return fraction{new(big.Int).Mul(a.digits, b.digits), a.scale + b.scale} }
	define(
		operator("+", sumDigits, sum((*big.Int).Add), func(a, b float64) float64 { return a + b }),
		operator("-", sumDigits, sum((*big.Int).Sub), func(a, b float64) float64 { return a - b }),
		operator("*", productDigits, product, func(a, b float64) float64 { return a * b }),
		&entry{minArgs: 1, maxArgs: 1, bind: bindNegate,
			Function: algebra.Function{Name: "negate", Strict: true, Eval: evalNegate, Forms: forms(negateOnMySQL, negateForm, negateForm)}},
	)
}

func sumDigits(a, b schema.Type) (whole, scale int) {
	return max(wholeDigits(a), wholeDigits(b)) + 1, max(a.Scale, b.Scale)
}

func productDigits(a, b schema.Type) (whole, scale int) {
	return wholeDigits(a) + wholeDigits(b), a.Scale + b.Scale
}

func isFloat(t schema.Type) bool { return t.Kind() == schema.KindFloat }

// numbers converts the operands of arithmetic: all become floats, or all are exact.
func numbers(env *Env, args []algebra.Expr) ([]algebra.Expr, error) {
	args, err := convertEach(env, args, asNumber)
	if err != nil || !anyOf(args, isFloat) {
		return args, err
	}
	for i, arg := range args {
		if !isFloat(arg.Type()) {
			args[i] = castNumber(arg, doubleType)
		}
	}
	return args, nil
}

// integerType is a BIGINT of at most so many digits.
func integerType(digits int, unsigned bool) schema.Type {
	t := schema.Type{Base: schema.BigInt, Unsigned: unsigned}
	t.Length = max(min(digits, t.Digits()), 1)
	return t
}

// operator is +, - or *.
func operator(name string, digits func(a, b schema.Type) (whole, scale int), exact func(a, b fraction) fraction, float func(a, b float64) float64) *entry {
	return &entry{
		minArgs: 2, maxArgs: 2,
		bind: func(env *Env, self *entry, written []algebra.Expr) (algebra.Expr, error) {
			args, err := numbers(env, written)
			if err != nil {
				return nil, err
			}
			whole, scale := digits(args[0].Type(), args[1].Type())
			t := withPlacesOf(doubleType, 0, written...)
			if allOf(args, isInteger) {
				t = integerType(whole, anyOf(args, isUnsigned))
			} else if allOf(args, isExact) {
				t = schema.DecimalType(whole+scale, scale)
			}
			return self.call(nullLike(t, args...), args...), nil
		},
		Function: algebra.Function{
			Name: name, Strict: true, Forms: forms(operatorOnMySQL, operatorForm, operatorForm),
			Eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
				if isFloat(call.T) {
					return finite(float(args[0].Float(), args[1].Float()), name)
				}
				return exactValue(exact(fractionOf(args[0]), fractionOf(args[1])).at(call.T.Scale, halfAwayFromZero), call.T)
			},
		},
	}
}

func finite(f float64, operation string) (schema.Value, error) {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return schema.Value{}, schema.ErrOutOfRange.Errorf("DOUBLE value is out of range in '%s'", operation)
	}
	return schema.FloatValue(f), nil
}

// plainNumber is asNumber for functions that read a temporal value as a DOUBLE.
func plainNumber(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if e.Type().Kind().Numeric() {
		return e, nil
	}
	return asDouble(env, e)
}

// sameSize is the type of a number whose sign may have changed.
func sameSize(t schema.Type, unsigned bool) schema.Type {
	switch {
	case isFloat(t):
		return doubleType
	case isInteger(t):
		return integerType(t.Digits(), unsigned)
	}
	return schema.DecimalType(t.Length, t.Scale)
}

func bindNegate(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	e, err := plainNumber(env, args[0])
	if err != nil {
		return nil, err
	}
	t := withPlacesOf(sameSize(e.Type(), false), 0, args...)
	// The negation of a constant whose top bit is set is a DECIMAL, except for the literal of the least BIGINT.
	if c, ok := e.(*algebra.Const); ok && isInteger(c.T) && c.Value.Int() < 0 && c.Value != schema.UintValue(1<<63) {
		t = schema.DecimalType(c.T.Digits(), 0)
	}
	return self.call(nullLike(t, e), e), nil
}

func evalNegate(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if isFloat(call.T) {
		return schema.FloatValue(-args[0].Float()), nil
	}
	digits := fractionOf(args[0]).digits
	return exactValue(digits.Neg(digits), call.T)
}
