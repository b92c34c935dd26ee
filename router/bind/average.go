package bind

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// unroundedValue is an expression with the digits that MySQL computes and does not show. MySQL stores a decimal in
// words of nine digits. It computes an average to the end of a word, and rounds arithmetic on it only at the end.
type unroundedValue struct {
	exact algebra.Expr
	// double is set only for an average itself. It is the value that a floating-point context reads.
	double algebra.Expr
}

// quotientDigits is MySQL's div_precision_increment.
const quotientDigits = 4

func (a *aggregation) average(arg algebra.Expr) algebra.Expr {
	sum, count := a.sum(arg), a.count(arg)
	t := arg.Type()
	if t.Kind() == schema.KindFloat {
		return a.divide(sum, count)
	}
	shown := schema.DecimalType(t.Digits()+quotientDigits, t.Scale+quotientDigits)
	// If the shown digits fill their last word, MySQL has no further digit to round by, and truncates.
	const word = 9
	average := retyped(a.keep(functions.Quotient(sum, count, shown.Scale, shown.Scale%word == 0)), shown)
	if !a.windowed {
		scale := min((shown.Scale+word-1)/word*word, schema.MaxScale)
		exact := a.keep(functions.Quotient(sum, count, scale, true))
		a.b.unrounded[average] = unroundedValue{
			exact:  retyped(exact, schema.DecimalType(t.Digits()-t.Scale+scale, scale)),
			double: a.divide(a.cast(sum, doubleType), count),
		}
	}
	return average
}

// retyped gives a call a type that is known to hold its values.
func retyped(e algebra.Expr, t schema.Type) algebra.Expr {
	if call, ok := e.(*algebra.Call); ok {
		return &algebra.Call{Fn: call.Fn, Args: call.Args, T: t}
	}
	return e
}

// withHiddenDigits puts the hidden digits of averages back into arguments. It reports false where none has any.
func (b *binder) withHiddenDigits(args []algebra.Expr, onlyAverages bool) ([]algebra.Expr, bool) {
	if len(b.unrounded) == 0 {
		return args, false
	}
	floating := slices.ContainsFunc(args, func(e algebra.Expr) bool { return e.Type().Kind() == schema.KindFloat })
	unrounded, found := slices.Clone(args), false
	for i, arg := range args {
		switch w := b.unrounded[arg]; {
		case w.exact == nil, onlyAverages && w.double == nil:
		case floating && w.double != nil:
			unrounded[i], found = w.double, true
		default:
			unrounded[i], found = w.exact, true
		}
	}
	return unrounded, found
}

// apply calls a function that the statement names. Arithmetic and comparisons read the hidden digits of averages, as in MySQL.
func (b *binder) apply(name string, args ...algebra.Expr) (algebra.Expr, error) {
	shown, err := b.call(name, args...)
	if err != nil {
		return nil, err
	}
	arithmetic := slices.Contains([]string{"+", "-", "*", "/", "negate", "floor", "ceil", "ceiling", "truncate"}, name)
	comparison := slices.Contains([]string{"=", "<>", "<", "<=", ">", ">=", "<=>", "between", "in"}, name)
	unrounded, found := b.withHiddenDigits(args, comparison)
	t := shown.Type()
	switch {
	case !found:
		return shown, nil
	case t.Kind() == schema.KindFloat && !arithmetic:
		return b.call(name, algebra.Map(args, b.asDouble)...)
	case !arithmetic && !comparison:
		return shown, nil
	case name == "/" && t.Kind() == schema.KindDecimal:
		quotient, err := functions.Quotient(unrounded[0], unrounded[1], t.Scale, false)
		return b.Env.Checked(retyped(quotient, t)), err
	}
	exact, err := b.call(name, unrounded...)
	if err != nil || t.Kind() != schema.KindDecimal {
		return exact, err
	}
	rounded, err := functions.Cast(b.Env, exact, t)
	if err == nil && rounded != exact {
		b.unrounded[rounded] = unroundedValue{exact: exact}
	}
	return rounded, err
}

func (b *binder) asDouble(e algebra.Expr) algebra.Expr {
	if double := b.unrounded[e].double; double != nil {
		return double
	}
	return e
}
