package functions

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// In MySQL's strict mode, a warning from an expression fails a statement that changes data. So each function that can
// warn has a checked variant, which such a statement binds in its place. A variant has no forms: only Go computes it.

// Strictness says which of MySQL's warnings are errors. The zero value is for a query, where none is.
type Strictness struct {
	// Values covers all warnings but that of a division by zero, which has a mode of its own.
	Values, Division bool
}

// warning is how one function can warn.
type warning struct {
	// raised gives the warning for a call, or nil. No argument is NULL.
	raised func(call *algebra.Call, args []schema.Value, result schema.Value) error
	// ruledOut, where set, reports whether no row can make a call warn. Such a call keeps its forms.
	ruledOut func(t schema.Type, args []algebra.Expr) bool
	// ofDivision says that Strictness.Division decides.
	ofDivision bool
}

const checkedPrefix = "checked "

// defineChecked adds the variants of some functions, which may themselves be defined later.
func defineChecked(w warning, names ...string) {
	for _, name := range names {
		eval := func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
			plain := &algebra.Call{Fn: &table[name].Function, Args: call.Args, T: call.T}
			result, err := plain.Fn.Eval(plain, args)
			if err != nil {
				return result, err
			}
			return result, w.raised(plain, args, result)
		}
		define(&entry{internal: true, warning: &w, Function: algebra.Function{Name: checkedPrefix + name, Strict: true, Eval: eval}})
	}
}

// variant is the entry that the statement binds for a function: the checked one, if its warning would be an error.
func (env *Env) variant(name string) *entry {
	if env == nil || !env.Strict.Values {
		return table[name]
	}
	checked := table[checkedPrefix+name]
	if checked == nil || checked.warning == nil || checked.warning.ofDivision && !env.Strict.Division {
		return table[name]
	}
	return checked
}

// plainEntry is the function that a checked variant stands for.
func plainEntry(fn *algebra.Function) *entry {
	return table[strings.TrimPrefix(fn.Name, checkedPrefix)]
}

// Checked gives a call that was bound without an Env the variant that the statement needs.
func (env *Env) Checked(e algebra.Expr) algebra.Expr {
	call, ok := e.(*algebra.Call)
	if !ok || !env.Strict.Values {
		return e
	}
	return env.variant(call.Fn.Name).call(call.T, call.Args...)
}

// Condition is the truth value of an expression, for which the statement may have to check a string.
func (env *Env) Condition(e algebra.Expr) algebra.Expr {
	if env == nil || !env.Strict.Values || !isString(e.Type()) {
		return Condition(e)
	}
	// Every type converts to a number, so binding cannot fail.
	number, _ := asNumber(env, e)
	return Condition(number)
}

// checkedOperand converts a string constant that meets a number and is none, before a comparison could fold it.
func (env *Env) checkedOperand(e, other algebra.Expr) algebra.Expr {
	v, constant := constantValue(e)
	if env == nil || !env.Strict.Values || !constant || !isString(e.Type()) || isHexLiteral(e) {
		return e
	}
	if t := other.Type(); !t.Kind().Numeric() || t.Base == schema.Bit || readsAsDouble(v.Text()) {
		return e
	}
	return env.castNumber(e, doubleType)
}

func isChecked(e algebra.Expr) bool {
	call, ok := e.(*algebra.Call)
	return ok && strings.HasPrefix(call.Fn.Name, checkedPrefix)
}

func hasCheck(e algebra.Expr) bool { return algebra.Contains(e, isChecked) }

// withoutChecks is the same value, computed as a query would.
func withoutChecks(e algebra.Expr) algebra.Expr {
	return algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
		if !isChecked(part) {
			return nil
		}
		call := part.(*algebra.Call)
		return plainEntry(call.Fn).call(call.T, algebra.Map(call.Args, withoutChecks)...)
	})
}

// The planner and DuckDB take the parts of an AND or an OR in any order, and MySQL from left to right, up to the one that decides.
// A part may thus guard a later one's check. The checked AND and OR keep that order.
func init() {
	for name, decisive := range map[string]bool{"and": false, "or": true} {
		inOrder := connective(name, decisive)
		inOrder.Name, inOrder.internal = checkedPrefix+name, true
		inOrder.Forms = forms(nil, nil, func(p algebra.Printer, call *algebra.Call) string {
			sql := "(CASE"
			for _, cond := range call.Args {
				if decisive {
					sql += " WHEN " + p.Condition(cond) + " THEN TRUE"
				} else {
					sql += " WHEN NOT " + p.Condition(cond) + " THEN FALSE"
				}
			}
			return sql + " ELSE " + p.Condition(withoutChecks(call)) + " END)"
		})
		define(inOrder)
	}
}

// InOrder makes an AND or an OR stop at the part that decides it, if a later part has a check.
func (env *Env) InOrder(e algebra.Expr) algebra.Expr {
	call, ok := e.(*algebra.Call)
	if !ok || !env.Strict.Values || call.Fn.Name != "and" && call.Fn.Name != "or" {
		return e
	}
	// The form names each part twice, which a random one does not allow.
	if !slices.ContainsFunc(call.Args[1:], hasCheck) || algebra.Volatile(e) {
		return e
	}
	return table[checkedPrefix+call.Fn.Name].call(call.T, call.Args...)
}

// Filter arranges a filter's condition so that its checks see only the rows that pass its other parts.
// Those parts also stay apart, to prune shards and to be pushed down. So does an equality that may be the key of a join.
func (env *Env) Filter(cond algebra.Expr, joins bool) algebra.Expr {
	if !env.Strict.Values || !hasCheck(cond) {
		return cond
	}
	var apart, guards, checked []algebra.Expr
	for _, part := range writtenConjuncts(cond) {
		switch {
		case algebra.Volatile(part), joins && equatesColumns(part):
			apart = append(apart, part)
		case hasCheck(part):
			checked = append(checked, part)
		case algebra.Contains(part, isSubquery):
			apart = append(apart, part)
		default:
			apart, guards = append(apart, part), append(guards, part)
		}
	}
	if len(checked) == 0 || len(guards)+len(checked) == 1 {
		return And(slices.Concat(apart, checked)...)
	}
	// In a filter, NULL decides as FALSE does.
	tests := algebra.Map(slices.Concat(guards, checked), func(part algebra.Expr) algebra.Expr {
		return table["is true"].call(nullLike(boolType), part)
	})
	return And(append(apart, env.InOrder(And(tests...)))...)
}

func writtenConjuncts(cond algebra.Expr) (parts []algebra.Expr) {
	call, ok := cond.(*algebra.Call)
	if !ok || plainEntry(call.Fn) != table["and"] {
		return []algebra.Expr{cond}
	}
	for _, arg := range call.Args {
		parts = append(parts, writtenConjuncts(arg)...)
	}
	return parts
}

func equatesColumns(cond algebra.Expr) bool {
	equal := algebra.CallOf(cond, "=")
	return equal != nil && len(algebra.Reads(equal.Args[0])) > 0 && len(algebra.Reads(equal.Args[1])) > 0
}

func isSubquery(e algebra.Expr) bool {
	_, ok := e.(*algebra.Subquery)
	return ok
}
