package functions

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

var boolType = schema.Type{Base: schema.Bool}

func init() {
	define(
		connective("and", false), connective("or", true),
		truthTest("is true", true, false), truthTest("is not true", true, true),
		truthTest("is false", false, false), truthTest("is not false", false, true),
		nullTest("is null", true, "isnull"), nullTest("is not null", false),
		&entry{
			minArgs: 1, maxArgs: 1,
			bind: func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
				return Not(env.Condition(args[0])), nil
			},
			Function: algebra.Function{Name: "not", Strict: true, Predicate: true, Forms: everywhere(template("(NOT {?0})")),
				Eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
					return schema.BoolValue(args[0].Int() == 0), nil
				}},
		},
		&entry{
			minArgs: 2, maxArgs: 2,
			bind: func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
				a, b := env.Condition(args[0]), env.Condition(args[1])
				return self.call(nullLike(boolType, a, b), a, b), nil
			},
			Function: algebra.Function{Name: "xor", Strict: true, Predicate: true, Forms: everywhere(template("({?0} <> {?1})")),
				Eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
					return schema.BoolValue(args[0].Int() != args[1].Int()), nil
				}},
		},
	)
}

// Condition is the truth value of an expression: whether it is not zero, read as a number.
func Condition(e algebra.Expr) algebra.Expr {
	if e.Type().Base == schema.Bool {
		return e
	}
	// Every type converts to a number, so binding cannot fail.
	number, _ := asNumber(nil, e)
	zero := castNumber(algebra.IntConst(0), signedType)
	if number.Type().Kind() == schema.KindFloat {
		zero = castNumber(zero, doubleType)
	}
	return table["<>"].call(nullLike(boolType, number), number, zero)
}

// And joins conditions. With none it is TRUE.
func And(conds ...algebra.Expr) algebra.Expr { return connect("and", false, conds) }

// Or joins conditions. With none it is FALSE.
func Or(conds ...algebra.Expr) algebra.Expr { return connect("or", true, conds) }

// connect flattens AND or OR. One condition with the decisive truth value settles the whole.
func connect(name string, decisive bool, conds []algebra.Expr) algebra.Expr {
	var kept []algebra.Expr
	for _, cond := range conds {
		if nested := algebra.CallOf(cond, name); nested != nil {
			kept = append(kept, nested.Args...)
		} else if isTruth(cond, decisive) {
			return algebra.BoolConst(decisive)
		} else if !isTruth(cond, !decisive) {
			kept = append(kept, cond)
		}
	}
	switch len(kept) {
	case 0:
		return algebra.BoolConst(!decisive)
	case 1:
		return kept[0]
	}
	return table[name].call(nullLike(boolType, kept...), kept...)
}

func holds(v schema.Value, truth bool) bool { return !v.IsNull() && (v.Int() != 0) == truth }

func isTruth(e algebra.Expr, truth bool) bool {
	c, ok := e.(*algebra.Const)
	return ok && holds(c.Value, truth)
}

func isNullConst(e algebra.Expr) bool {
	c, ok := e.(*algebra.Const)
	return ok && c.Value.IsNull()
}

func isConst(e algebra.Expr) bool {
	_, ok := e.(*algebra.Const)
	return ok
}

var opposites = map[string]string{
	"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">",
	"is null": "is not null", "is not null": "is null",
	"is true": "is not true", "is not true": "is true", "is false": "is not false", "is not false": "is false",
}

// Not negates a condition.
func Not(cond algebra.Expr) algebra.Expr {
	if call, ok := cond.(*algebra.Call); ok {
		if call.Fn.Name == "not" {
			return call.Args[0]
		}
		if opposite, ok := opposites[call.Fn.Name]; ok {
			return table[opposite].call(call.T, call.Args...)
		}
	}
	return table["not"].call(nullLike(boolType, cond), cond)
}

func connective(name string, decisive bool) *entry {
	return &entry{
		minArgs: 1, maxArgs: -1,
		bind: func(_ *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
			conds := make([]algebra.Expr, len(args))
			for i, arg := range args {
				conds[i] = Condition(arg)
			}
			return connect(name, decisive, conds), nil
		},
		Function: algebra.Function{
			Name: name, Predicate: true,
			Eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
				if slices.ContainsFunc(args, func(v schema.Value) bool { return holds(v, decisive) }) {
					return schema.BoolValue(decisive), nil
				}
				if slices.ContainsFunc(args, schema.Value.IsNull) {
					return schema.Value{}, nil
				}
				return schema.BoolValue(!decisive), nil
			},
			Forms: everywhere(func(p algebra.Printer, call *algebra.Call) string {
				return "(" + strings.Join(printEach(call.Args, p.Condition), " "+strings.ToUpper(name)+" ") + ")"
			}),
		},
	}
}

func truthTest(name string, truth, negated bool) *entry {
	return &entry{
		minArgs: 1, maxArgs: 1,
		bind: func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
			return self.call(nullLike(boolType), env.Condition(args[0])), nil
		},
		Function: algebra.Function{
			Name: name, Predicate: true, Forms: everywhere(template("({?0} " + strings.ToUpper(name) + ")")),
			Eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
				return schema.BoolValue(holds(args[0], truth) != negated), nil
			},
		},
	}
}

// nullTest does not fold on a NOT NULL type: the planner may yet put the column under an outer join or a ROLLUP.
func nullTest(name string, null bool, aliases ...string) *entry {
	return &entry{
		aliases: aliases, minArgs: 1, maxArgs: 1,
		bind: func(_ *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
			return self.call(nullLike(boolType), args...), nil
		},
		Function: algebra.Function{
			Name: name, Predicate: true, Forms: everywhere(nullTestForm),
			Eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
				return schema.BoolValue(args[0].IsNull() == null), nil
			},
		},
	}
}

func nullTestForm(p algebra.Printer, call *algebra.Call) string {
	// In some places MySQL's IS NULL also finds the zero date. The binder has said where it should.
	if p.Engine() == schema.MySQL && call.Fn.Name == "is null" && call.Args[0].Type().OddDates {
		return expand(p, "({0} <=> NULL)", call.Args...)
	}
	return expand(p, "({0} "+strings.ToUpper(call.Fn.Name)+")", call.Args...)
}
