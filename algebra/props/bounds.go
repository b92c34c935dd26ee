package props

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// Bounds is what is known of a column's values in some rows. The zero value knows nothing.
type Bounds struct {
	// No value lies below Min or above Max. Each is NULL where it is not known. Text has neither, unless it is Constant.
	Min, Max schema.Value
	// AboveMin and BelowMax say that no value equals that bound.
	AboveMin, BelowMax bool
	NoNulls            bool
	// Constant says that every row has just the value Min, which may be NULL.
	Constant bool
}

// ConstantBounds describes rows that all have one value.
func ConstantBounds(v schema.Value) Bounds {
	return Bounds{Min: v, Max: v, NoNulls: !v.IsNull(), Constant: true}
}

// MayHold is false only if no row within some bounds can pass all of the conditions.
func MayHold(conds []algebra.Expr, boundsOf func(*algebra.Column) Bounds) bool {
	return algebra.All(conds, func(cond algebra.Expr) bool { return mayHold(cond, boundsOf) })
}

func mayHold(cond algebra.Expr, boundsOf func(*algebra.Column) Bounds) bool {
	if and := algebra.CallOf(cond, "and"); and != nil {
		return MayHold(and.Args, boundsOf)
	}
	if or := algebra.CallOf(cond, "or"); or != nil {
		return slices.ContainsFunc(or.Args, func(arm algebra.Expr) bool { return mayHold(arm, boundsOf) })
	}
	if null := algebra.CallOf(cond, "is null"); null != nil && algebra.IsColumn(null.Args[0]) {
		return !boundsOf(null.Args[0].(*algebra.Column)).NoNulls
	}
	if r := RestrictionOf(cond); r.Column != nil && hasOrder(r.Column.T) {
		b := boundsOf(r.Column)
		return slices.ContainsFunc(r.Values, func(e algebra.Expr) bool {
			return e.Type().KeyFamily() != r.Column.T.KeyFamily() || b.mayCompare(r.Operator, e.(*algebra.Const).Value)
		})
	}
	isConstant := func(column *algebra.Column) bool { return boundsOf(column).Constant }
	if Immovable(cond) || !algebra.All(algebra.Reads(cond), isConstant) {
		return true
	}
	// What fails here is left to fail, or not, on the rows.
	verdict, err := functions.EvalOn(cond, func(column *algebra.Column) schema.Value { return boundsOf(column).Min })
	return err != nil || IsTrue(verdict)
}

func hasOrder(t schema.Type) bool { return t.Kind().Numeric() || t.Kind().Temporal() }

func (b Bounds) mayCompare(operator string, v schema.Value) bool {
	if v.IsNull() || b.Constant && b.Min.IsNull() {
		return false
	}
	fromMin, toMax := 1, 1
	if !b.Min.IsNull() {
		fromMin = schema.Compare(v, b.Min, 0)
	}
	if !b.Max.IsNull() {
		toMax = schema.Compare(b.Max, v, 0)
	}
	atMost, atLeast := fromMin > 0 || fromMin == 0 && !b.AboveMin, toMax > 0 || toMax == 0 && !b.BelowMax
	switch operator {
	case "<":
		return fromMin > 0
	case "<=":
		return atMost
	case ">":
		return toMax > 0
	case ">=":
		return atLeast
	case "<>":
		return fromMin != 0 || toMax != 0
	}
	return atMost && atLeast
}

// Contradict reports that no row can pass all of some conditions, as one of them bounds a date or an exact number against another.
func Contradict(conds []algebra.Expr) bool {
	var known map[*algebra.Column]Bounds
	for _, cond := range conds {
		r := RestrictionOf(cond)
		if !IsInequality(r.Operator) || r.Column.T.KeyFamily() != r.Values[0].Type().KeyFamily() {
			continue
		}
		if kind := r.Column.T.Kind(); !kind.Exact() && !kind.Temporal() {
			continue
		}
		if known == nil {
			known = map[*algebra.Column]Bounds{}
		}
		known[r.Column] = known[r.Column].narrowed(r.Operator, r.Values[0].(*algebra.Const).Value)
	}
	return known != nil && !MayHold(conds, func(column *algebra.Column) Bounds { return known[column] })
}

// narrowed adds what an inequality says.
func (b Bounds) narrowed(operator string, v schema.Value) Bounds {
	switch isLower := operator == ">" || operator == ">="; {
	case v.IsNull():
	case isLower && (b.Min.IsNull() || schema.Compare(v, b.Min, 0) > 0):
		b.Min, b.AboveMin = v, operator == ">"
	case !isLower && (b.Max.IsNull() || schema.Compare(v, b.Max, 0) < 0):
		b.Max, b.BelowMax = v, operator == "<"
	}
	return b
}
