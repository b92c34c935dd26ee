package bind

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// wideValue is an expression with the digits that MySQL computes and does not show. An average is
// cut after a whole number of nine-digit words, and arithmetic on it is rounded only at the end.
type wideValue struct {
	exact algebra.Expr
	// double is set for an average itself: it is what a floating-point context sees.
	double algebra.Expr
}

// quotientDigits is MySQL's div_precision_increment.
const quotientDigits = 4

func (a *aggregation) average(arg algebra.Expr) algebra.Expr {
	sum, count := a.sum(arg), a.count(arg)
	t := arg.Type()
	if t.Kind() == schema.KindFloat {
		return a.call("/", sum, count)
	}
	shown := schema.DecimalType(t.Digits()+quotientDigits, t.Scale+quotientDigits)
	// Where the shown digits fill their last word, none is left to round by.
	const word = 9
	average := retyped(a.keep(functions.Quotient(sum, count, shown.Scale, shown.Scale%word == 0)), shown)
	if !a.windowed {
		scale := min((shown.Scale+word-1)/word*word, schema.MaxScale)
		exact := a.keep(functions.Quotient(sum, count, scale, true))
		a.b.wide[average] = wideValue{
			exact:  retyped(exact, schema.DecimalType(t.Digits()-t.Scale+scale, scale)),
			double: a.call("/", a.cast(sum, doubleType), count),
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

// widened puts the hidden digits back into arguments. It reports false where none has any.
func (b *binder) widened(args []algebra.Expr, onlyAverages bool) ([]algebra.Expr, bool) {
	if len(b.wide) == 0 {
		return args, false
	}
	floating := slices.ContainsFunc(args, func(e algebra.Expr) bool { return e.Type().Kind() == schema.KindFloat })
	wide, found := slices.Clone(args), false
	for i, arg := range args {
		switch w := b.wide[arg]; {
		case w.exact == nil, onlyAverages && w.double == nil:
		case floating && w.double != nil:
			wide[i], found = w.double, true
		default:
			wide[i], found = w.exact, true
		}
	}
	return wide, found
}

// apply calls a function of the statement's text, with the hidden digits of averages where MySQL lets it see them.
func (b *binder) apply(name string, args ...algebra.Expr) (algebra.Expr, error) {
	shown, err := b.call(name, args...)
	if err != nil {
		return nil, err
	}
	arithmetic := slices.Contains([]string{"+", "-", "*", "/", "negate", "floor", "ceil", "ceiling", "truncate"}, name)
	comparison := slices.Contains([]string{"=", "<>", "<", "<=", ">", ">=", "<=>", "between", "in"}, name)
	wide, found := b.widened(args, comparison)
	t := shown.Type()
	switch {
	case !found:
		return shown, nil
	case t.Kind() == schema.KindFloat && !arithmetic:
		return b.call(name, algebra.Map(args, b.asDouble)...)
	case !arithmetic && !comparison:
		return shown, nil
	case name == "/" && t.Kind() == schema.KindDecimal:
		quotient, err := functions.Quotient(wide[0], wide[1], t.Scale, false)
		return retyped(quotient, t), err
	}
	exact, err := b.call(name, wide...)
	if err != nil || t.Kind() != schema.KindDecimal {
		return exact, err
	}
	rounded, err := functions.Cast(b.Env, exact, t)
	if err == nil && rounded != exact {
		b.wide[rounded] = wideValue{exact: exact}
	}
	return rounded, err
}

func (b *binder) asDouble(e algebra.Expr) algebra.Expr {
	if double := b.wide[e].double; double != nil {
		return double
	}
	return e
}
