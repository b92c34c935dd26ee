package algebra

import (
	"reflect"
	"slices"

	"kintsugi/schema"
)

// These conversions stop compiling when a node gains a field, so that the functions below cannot overlook it.
var (
	_ = struct {
		Value schema.Value
		T     schema.Type
	}(Const{})
	_ = struct {
		Fn   *Function
		Args []Expr
		T    schema.Type
	}(Call{})
	_ = struct {
		Col      *Column
		Fn       *Aggregator
		Args     []Expr
		Distinct bool
		Order    []SortKey
	}(Agg{})
	_ = struct {
		Expr Expr
		Desc bool
	}(SortKey{})
)

// Equal reports whether one expression may stand for the other. A column or a subquery equals only itself,
// and so does a volatile call.
func Equal(a, b Expr) bool {
	if a == b {
		return true
	}
	switch x := a.(type) {
	case *Const:
		y, ok := b.(*Const)
		return ok && x.Value == y.Value && sameType(x.T, y.T)
	case *Call:
		y, ok := b.(*Call)
		return ok && x.Fn == y.Fn && !x.Fn.Volatile && equalArgs(x.Args, y.Args) && sameType(x.T, y.T)
	}
	return false
}

// Equal reports whether two calls compute the same value over the same rows.
func (a Agg) Equal(b Agg) bool {
	sameKey := func(x, y SortKey) bool { return x.Desc == y.Desc && Equal(x.Expr, y.Expr) }
	return a.Fn == b.Fn && a.Distinct == b.Distinct && equalArgs(a.Args, b.Args) &&
		slices.EqualFunc(a.Order, b.Order, sameKey) && sameType(a.Col.T, b.Col.T)
}

// equalArgs starts at the end: chains of operators nest to the left, and mostly differ at the right.
func equalArgs(a, b []Expr) bool {
	if len(a) != len(b) {
		return false
	}
	for i, arg := range slices.Backward(a) {
		if !Equal(arg, b[i]) {
			return false
		}
	}
	return true
}

// sameType compares every field but NotNull, which changes no value, and which AllowNull may withdraw between two bindings.
func sameType(a, b schema.Type) bool { return reflect.DeepEqual(a.Nullable(), b.Nullable()) }
