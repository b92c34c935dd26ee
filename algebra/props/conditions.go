package props

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Mirrored maps each comparison but <=> to the one that means the same with its operands swapped.
var Mirrored = map[string]string{"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// IsInequality reports whether an operator is <, <=, > or >=.
func IsInequality(operator string) bool {
	return Mirrored[operator] != "" && Mirrored[operator] != operator
}

// EqualitySides finds the two sides of an equality: one that reads only the first columns, and one that reads none of them.
func EqualitySides(cond algebra.Expr, first algebra.ColumnSet) (a, b algebra.Expr, ok bool) {
	equality := algebra.CallOf(cond, "=")
	if equality == nil {
		return nil, nil, false
	}
	for i, a := range equality.Args {
		if b := equality.Args[1-i]; first.Touches(a) && first.Covers(a) && !first.Touches(b) {
			return a, b, true
		}
	}
	return nil, nil, false
}

// EquatedColumns returns the two columns of an equality that can serve as a join key, or nil.
// Their equal values must have the same key encoding, so that they hash and sort alike.
func EquatedColumns(cond algebra.Expr) (a, b *algebra.Column) {
	if equality := algebra.CallOf(cond, "="); equality != nil {
		a, _ = equality.Args[0].(*algebra.Column)
		b, _ = equality.Args[1].(*algebra.Column)
	}
	if a == nil || b == nil || a == b || a.T.KeyFamily() != b.T.KeyFamily() || a.T.Kind() == schema.KindJSON {
		return nil, nil
	}
	return a, b
}

// EquatesColumns reports whether EquatedColumns finds any.
func EquatesColumns(cond algebra.Expr) bool {
	key, _ := EquatedColumns(cond)
	return key != nil
}

// EquatesExpression reports whether an equality could serve as a join key once its sides are computed.
func EquatesExpression(cond algebra.Expr) bool {
	equality := algebra.CallOf(cond, "=")
	if equality == nil || Immovable(cond) || algebra.All(equality.Args, algebra.IsColumn) {
		return false
	}
	a, b := equality.Args[0].Type(), equality.Args[1].Type()
	return a.KeyFamily() == b.KeyFamily() && a.Kind() != schema.KindJSON
}

// Restriction is a comparison of a column, on the left, with constants.
type Restriction struct {
	Column   *algebra.Column
	Operator string
	Values   []algebra.Expr
}

// RestrictionOf reads a condition as a restriction. For any other condition, the result has no column.
func RestrictionOf(cond algebra.Expr) Restriction {
	call, ok := cond.(*algebra.Call)
	if !ok || call.Fn.Name != "in" && Mirrored[call.Fn.Name] == "" {
		return Restriction{}
	}
	if column, ok := call.Args[0].(*algebra.Column); ok && algebra.All(call.Args[1:], algebra.IsConst) {
		return Restriction{column, call.Fn.Name, call.Args[1:]}
	}
	if column, ok := call.Args[1].(*algebra.Column); ok && call.Fn.Name != "in" && algebra.IsConst(call.Args[0]) {
		return Restriction{column, Mirrored[call.Fn.Name], call.Args[:1]}
	}
	return Restriction{}
}

// RestrictedColumn is the column that a condition compares with constants, or nil.
func RestrictedColumn(cond algebra.Expr) *algebra.Column { return RestrictionOf(cond).Column }

// BecomesNull reports whether an expression is sure to be NULL where all of these columns are.
func BecomesNull(e algebra.Expr, columns algebra.ColumnSet) bool {
	switch e := e.(type) {
	case *algebra.Column:
		return columns[e]
	case *algebra.Call:
		if e.Fn.Name == "in" {
			return BecomesNull(e.Args[0], columns)
		}
		return e.Fn.Strict && slices.ContainsFunc(e.Args, func(arg algebra.Expr) bool { return BecomesNull(arg, columns) })
	}
	return false
}
