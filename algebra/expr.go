// Package algebra is the typed tree that the binder builds, the planner cuts into stages
// and the printer turns back into SQL. Trees are never changed in place, so they may share parts.
package algebra

import (
	"slices"

	"kintsugi/schema"
)

// Expr is a scalar expression. Its values are NULL or of its type's kind; a decimal has its type's scale.
type Expr interface {
	Type() schema.Type
}

// Column is a value that a relational operator produces. It is known by its address:
// it has no position, and its name serves only to make printed SQL readable.
type Column struct {
	Name string
	T    schema.Type
}

// Const is a value known before the statement runs.
type Const struct {
	Value schema.Value
	T     schema.Type
}

// Call applies a function or an operator. Its arguments are already converted to the types that it takes.
type Call struct {
	Fn   *Function
	Args []Expr
	T    schema.Type
}

// Type implements Expr.
func (c *Column) Type() schema.Type { return c.T }

// Type implements Expr.
func (c *Const) Type() schema.Type { return c.T }

// Type implements Expr.
func (c *Call) Type() schema.Type { return c.T }

// NewConst makes a constant, NOT NULL unless the value is NULL.
func NewConst(v schema.Value, t schema.Type) *Const {
	t.NotNull = !v.IsNull()
	return &Const{Value: v, T: t}
}

// IntConst makes a BIGINT constant.
func IntConst(n int64) *Const {
	digits := 1
	for rest := n / 10; rest != 0; rest /= 10 {
		digits++
	}
	return NewConst(schema.IntValue(n), schema.Type{Base: schema.BigInt, Length: digits})
}

// BoolConst makes TRUE or FALSE.
func BoolConst(b bool) *Const { return NewConst(schema.BoolValue(b), schema.Type{Base: schema.Bool}) }

// TextConst makes a string literal.
func TextConst(s string, collation schema.Collation) *Const {
	t := schema.TextType(len([]rune(s)), collation)
	t.Coercibility = schema.Coercible
	return NewConst(schema.TextValue(s), t)
}

// NullConst makes a NULL of a type.
func NullConst(t schema.Type) *Const { return NewConst(schema.Value{}, t) }

// CallOf returns the expression as a call of the named function, or nil.
func CallOf(e Expr, name string) *Call {
	if call, ok := e.(*Call); ok && call.Fn.Name == name {
		return call
	}
	return nil
}

// Walk visits an expression and, while visit returns true, its arguments.
func Walk(e Expr, visit func(Expr) bool) {
	if !visit(e) {
		return
	}
	if call, ok := e.(*Call); ok {
		for _, arg := range call.Args {
			Walk(arg, visit)
		}
	}
}

// Contains reports whether any part of an expression passes the test.
func Contains(e Expr, test func(Expr) bool) bool {
	found := false
	Walk(e, func(part Expr) bool {
		found = found || test(part)
		return !found
	})
	return found
}

// Volatile reports whether two evaluations on one row may differ.
func Volatile(e Expr) bool {
	return Contains(e, func(part Expr) bool {
		call, ok := part.(*Call)
		return ok && call.Fn.Volatile
	})
}

// Replace rewrites an expression from the top. Where swap returns nil, it goes on into the arguments.
func Replace(e Expr, swap func(Expr) Expr) Expr {
	if other := swap(e); other != nil {
		return other
	}
	call, ok := e.(*Call)
	if !ok {
		return e
	}
	var args []Expr
	for i, arg := range call.Args {
		if other := Replace(arg, swap); other != arg {
			if args == nil {
				args = slices.Clone(call.Args)
			}
			args[i] = other
		}
	}
	if args == nil {
		return e
	}
	return &Call{Fn: call.Fn, Args: args, T: call.T}
}
