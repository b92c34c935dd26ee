package views

import (
	"reflect"
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
	"kintsugi/schema"
)

// classes groups the columns that some conditions hold equal.
type classes map[*algebra.Column]*algebra.Column

// classesOf takes the equalities of those columns that pass a test.
func classesOf(conds []algebra.Expr, admits func(a, b *algebra.Column) bool) classes {
	c := classes{}
	for _, cond := range conds {
		if a, b := props.EquatedColumns(cond); a != nil && admits(a, b) && c.root(a) != c.root(b) {
			c[c.root(a)] = c.root(b)
		}
	}
	return c
}

func (c classes) root(column *algebra.Column) *algebra.Column {
	for c[column] != nil {
		column = c[column]
	}
	return column
}

// equates reports whether a condition is an equality within one class.
func (c classes) equates(cond algebra.Expr) bool {
	a, b := props.EquatedColumns(cond)
	return a != nil && c.root(a) == c.root(b)
}

// transitive leaves out floats, which may be compared to their displayed digits.
func transitive(a, _ *algebra.Column) bool { return a.T.Kind() != schema.KindFloat }

// interchangeable reports whether two columns have the very same value wherever they are equal.
func interchangeable(a, b *algebra.Column) bool {
	return transitive(a, b) && !props.HasSpellings(a.T) && sameType(a.T, b.T)
}

func sameType(a, b schema.Type) bool { return reflect.DeepEqual(a.Nullable(), b.Nullable()) }

// commutative lists the operators whose operands may swap, besides the comparisons.
var commutative = []string{"+", "*", "and", "or", "<=>"}

// same is algebra.Equal in any order of operands, and with any column of a class.
func (c classes) same(a, b algebra.Expr) bool {
	switch x := a.(type) {
	case *algebra.Column:
		y, ok := b.(*algebra.Column)
		return ok && c.root(x) == c.root(y)
	case *algebra.Call:
		y, ok := b.(*algebra.Call)
		if !ok || x.Fn.Volatile || len(x.Args) != len(y.Args) {
			return false
		}
		if x.Fn == y.Fn && slices.EqualFunc(x.Args, y.Args, c.same) {
			return sameType(x.T, y.T)
		}
		swaps := props.Mirrored[x.Fn.Name] == y.Fn.Name || x.Fn == y.Fn && slices.Contains(commutative, x.Fn.Name)
		return swaps && len(x.Args) == 2 && c.same(x.Args[0], y.Args[1]) && c.same(x.Args[1], y.Args[0]) && sameType(x.T, y.T)
	}
	return algebra.Equal(a, b)
}

// bound is an inequality of an expression, on the left, with a constant.
type bound struct {
	of       algebra.Expr
	operator string
	value    *algebra.Const
}

// boundsOf reads an inequality or a BETWEEN. It returns nil for any other expression.
func boundsOf(cond algebra.Expr) []bound {
	call, ok := cond.(*algebra.Call)
	if !ok {
		return nil
	}
	constants := algebra.Map(call.Args, func(arg algebra.Expr) *algebra.Const {
		constant, _ := arg.(*algebra.Const)
		return constant
	})
	switch name := call.Fn.Name; {
	case name == "between" && constants[1] != nil && constants[2] != nil:
		return []bound{{call.Args[0], ">=", constants[1]}, {call.Args[0], "<=", constants[2]}}
	case props.IsInequality(name) && constants[1] != nil:
		return []bound{{call.Args[0], name, constants[1]}}
	case props.IsInequality(name) && constants[0] != nil:
		return []bound{{call.Args[1], props.Mirrored[name], constants[0]}}
	}
	return nil
}

// implies reports whether a row that passes some conditions is sure to pass another.
func (c classes) implies(conds []algebra.Expr, wanted algebra.Expr) bool {
	if slices.ContainsFunc(conds, func(cond algebra.Expr) bool { return c.same(cond, wanted) || c.allValuesPass(cond, wanted) }) {
		return true
	}
	var known []bound
	for _, cond := range conds {
		known = append(known, boundsOf(cond)...)
	}
	needed := boundsOf(wanted)
	return needed != nil && algebra.All(needed, func(loose bound) bool {
		return slices.ContainsFunc(known, func(tight bound) bool { return c.same(tight.of, loose.of) && tight.within(loose) })
	})
}

// allValuesPass reports whether a condition lists a column's values, and each of those passes another comparison with constants.
func (c classes) allValuesPass(cond, wanted algebra.Expr) bool {
	listed, test := props.RestrictionOf(cond), props.RestrictionOf(wanted)
	if listed.Operator != "=" && listed.Operator != "in" || test.Column == nil || !c.same(listed.Column, test.Column) {
		return false
	}
	t := test.Column.T
	comparesPlainly := func(e algebra.Expr) bool { return e.Type().Kind() == t.Kind() && e.Type().Collation == t.Collation }
	if t.Kind() == schema.KindFloat || !algebra.All(slices.Concat(listed.Values, test.Values), comparesPlainly) {
		return false
	}
	return algebra.All(listed.Values, func(e algebra.Expr) bool {
		passes, err := functions.EvalOn(wanted, func(*algebra.Column) schema.Value { return e.(*algebra.Const).Value })
		return err == nil && props.IsTrue(passes)
	})
}

// within reports whether a bound on a number or a date admits only values that another does.
func (b bound) within(loose bound) bool {
	x, y := b.value.Value, loose.value.Value
	ordered := x.Kind().Exact() && y.Kind().Exact() || hasDate(b.value.T) && hasDate(loose.value.T) && !x.IsNull() && !y.IsNull()
	if !ordered || b.operator[0] != loose.operator[0] {
		return false
	}
	order := schema.Compare(x, y, 0)
	if order == 0 {
		return b.operator == loose.operator || len(b.operator) == 1
	}
	return order > 0 == (b.operator[0] == '>')
}
