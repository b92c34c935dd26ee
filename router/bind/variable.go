package bind

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

func (b *binder) variable(e *sqlparser.Variable) (algebra.Expr, error) {
	if e.Scope != sqlparser.VariableScope {
		return b.Session.System(e.Name.Lowered(), e.Scope == sqlparser.GlobalScope)
	}
	return b.given(b.Session.User(e.Name.Lowered())), nil
}

// given is the value of a user variable or a parameter.
func (b *binder) given(value *algebra.Const) algebra.Expr {
	if value.T.Kind() == schema.KindDecimal {
		b.fullScale[value] = true
	}
	return value
}

// atFullScale marks a result that is computed from a decimal user variable or parameter. MySQL gives those 30 digits
// after the point. Of our 38 digits that would leave too few before it, so the result keeps a smaller scale, and is
// padded with zeros when it is shown. Only a quotient really has more digits, and is computed with them.
func (b *binder) atFullScale(name string, args []algebra.Expr, result algebra.Expr) (algebra.Expr, error) {
	isFull := func(e algebra.Expr) bool { return b.fullScale[e] }
	if result.Type().Kind() != schema.KindDecimal || !slices.ContainsFunc(args, isFull) {
		return result, nil
	}
	switch {
	case name == "/" && isFull(args[0]):
		args, _ = b.withHiddenDigits(args, false)
		const word = 9 // MySQL cuts a quotient after a whole number of such words.
		words := func(digits int) int { return (digits + word - 1) / word }
		dividend, divisor := args[0].Type().Scale, args[1].Type().Scale
		scale := word * max(words(dividend)+words(divisor), words(dividend+divisor+quotientDigits))
		quotient, err := functions.Quotient(args[0], args[1], min(scale, schema.MaxScale), true)
		if err != nil {
			return nil, err
		}
		result = b.Env.Checked(quotient)
	case !slices.Contains(keepScale, name):
		return result, nil
	case b.unrounded[result].exact != nil:
		result = b.unrounded[result].exact // An average's hidden digits all fit.
	}
	b.fullScale[result] = true
	return result, nil
}

// keepScale lists the functions whose result has the largest scale of their arguments.
var keepScale = []string{"+", "-", "*", "%", "negate", "abs", "coalesce", "ifnull", "greatest", "least", "sum", "avg", "min", "max"}

// paddedText is the text of a select item that is computed from such a decimal, or nil for any other.
func (b *binder) paddedText(item *selectItem, blk *block) algebra.Expr {
	_, isVariable := item.ast.(*sqlparser.Variable)
	_, isParameter := item.ast.(*sqlparser.Argument)
	isFull := b.fullScale[item.value] || len(b.fullScale) > 0 && b.fullScale[blk.ungroup(item.value)]
	if !isFull || isVariable || isParameter || !b.ForClient || b.depth > 1 || algebra.Volatile(item.value) {
		return nil
	}
	scale := item.value.Type().Scale
	padding := strings.Repeat("0", schema.MaxScale-scale)
	if scale == 0 {
		padding = "." + padding
	}
	text, err := b.call("concat", item.value, algebra.TextConst(padding, b.Env.Collation))
	if err != nil {
		return nil
	}
	return text
}
