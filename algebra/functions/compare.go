package functions

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	nullSafe := comparisonEntry("<=>", func(order int) bool { return order == 0 })
	nullSafe.Strict = false
	define(
		comparisonEntry("=", func(order int) bool { return order == 0 }),
		comparisonEntry("<>", func(order int) bool { return order != 0 }),
		comparisonEntry("<", func(order int) bool { return order < 0 }),
		comparisonEntry("<=", func(order int) bool { return order <= 0 }),
		comparisonEntry(">", func(order int) bool { return order > 0 }),
		comparisonEntry(">=", func(order int) bool { return order >= 0 }),
		nullSafe,
	)
}

func comparisonEntry(name string, accepts func(order int) bool) *entry {
	return &entry{
		minArgs: 2, maxArgs: 2,
		bind: func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
			return comparison{env: env, operation: name, fitsColumn: true}.bind(name, args[0], args[1])
		},
		Function: algebra.Function{
			Name: name, Strict: true, Predicate: true, Forms: everywhere(comparisonForm),
			Eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
				order, err := compareValues(args[0], args[1], call.Args[0].Type())
				return schema.BoolValue(accepts(order)), err
			},
		},
	}
}

func (c comparison) bind(operator string, a, b algebra.Expr) (algebra.Expr, error) {
	a, b, tolerance := c.fixedOperands(a, b)
	a, b, err := c.operands(a, b)
	switch {
	case err != nil:
		return nil, err
	case operator != "<=>" && (isNullConst(a) || isNullConst(b)):
		return algebra.NullConst(boolType), nil
	case tolerance > 0 && !isNullConst(a) && !isNullConst(b):
		return comparedWithin(operator, a, b, tolerance), nil
	case operator != "<=>":
		return compared(operator, a, b), nil
	case isNullConst(a):
		return Call(c.env, "is null", b)
	case isNullConst(b):
		return Call(c.env, "is null", a)
	}
	return table[operator].call(nullLike(boolType), a, b), nil
}

// compareValues is schema.Compare with JSON in its own order.
func compareValues(a, b schema.Value, t schema.Type) (order int, err error) {
	if a.Kind() == schema.KindJSON && b.Kind() == schema.KindJSON {
		if a, err = Eval(Weight(algebra.NewConst(a, t))); err != nil {
			return 0, err
		}
		if b, err = Eval(Weight(algebra.NewConst(b, t))); err != nil {
			return 0, err
		}
	}
	return schema.Compare(a, b, t.Collation), nil
}

func comparisonForm(p algebra.Printer, call *algebra.Call) string {
	operator := call.Fn.Name
	if operator == "<=>" && p.Engine() != schema.MySQL {
		operator = "IS NOT DISTINCT FROM"
	}
	if p.Engine() == schema.DuckDB && tooWideToMeet(call.Args) {
		return wideComparison(p, operator, call.Args[0], call.Args[1])
	}
	if sql := textEqualityForm(p, call); sql != "" {
		return sql
	}
	keys := comparisonKeys(p, call.Args, call.Fn.Name == "=" || call.Fn.Name == "<>" || call.Fn.Name == "<=>")
	if keys == nil {
		return ""
	}
	return "(" + keys[0] + " " + operator + " " + keys[1] + ")"
}

// comparisonKeys prints operands that the engine compares as MySQL does, or returns nil.
func comparisonKeys(p algebra.Printer, args []algebra.Expr, equalityOnly bool) []string {
	t := args[0].Type()
	// Without a COLLATE clause, an index in the database's own locale still serves.
	plain := t.Kind() == schema.KindText && t.Collation == schema.BytewiseText && equalityOnly
	if plain || t.Kind() == schema.KindJSON && p.Engine() == schema.MySQL {
		return printEach(args, p.Value)
	}
	if p.Engine() == schema.MySQL && hasDate(t) && slices.ContainsFunc(args, mayBeZeroInZone) {
		return printEach(args, func(e algebra.Expr) string { return dateDigitsOnMySQL(p, e) })
	}
	keys := make([]string, len(args))
	for i, arg := range args {
		if keys[i] = zeroDateKey(p, arg); keys[i] != "" {
			continue
		}
		var ok bool
		if keys[i], ok = p.Key(arg); !ok {
			return nil
		}
	}
	return keys
}

// commonDigits gives the digits before and after the point of a decimal type that holds all the exact numbers.
func commonDigits(args []algebra.Expr) (whole, scale int) {
	for _, arg := range args {
		t := arg.Type()
		whole, scale = max(whole, min(t.Digits(), schema.MaxDigits)-t.Scale), max(scale, t.Scale)
	}
	return whole, scale
}

// tooWideToMeet reports whether DuckDB's cast of exact numbers to one type could overflow.
func tooWideToMeet(args []algebra.Expr) bool {
	whole, scale := commonDigits(args)
	return args[0].Type().Kind().Exact() && whole+scale > schema.MaxDigits
}

var mirrored = strings.NewReplacer("<>", "<>", "<", ">", ">", "<")

// wideComparison lets the sign of the coarser number decide where it does not fit the finer one's type.
func wideComparison(p algebra.Printer, operator string, coarse, fine algebra.Expr) string {
	if coarse.Type().Scale > fine.Type().Scale {
		coarse, fine, operator = fine, coarse, mirrored.Replace(operator)
	}
	fitted := "TRY_CAST({0} AS " + decimalName(schema.MaxDigits, fine.Type().Scale) + ")"
	tooLarge := fitted + " IS NULL AND {0} IS NOT NULL"
	switch operator {
	case "=":
		// An equality at the top still makes a hash join.
		return expand(p, "("+fitted+" = {1} AND NOT ("+tooLarge+" AND {1} IS NOT NULL))", coarse, fine)
	case "IS NOT DISTINCT FROM":
		return expand(p, "("+fitted+" IS NOT DISTINCT FROM {1} AND NOT ("+tooLarge+"))", coarse, fine)
	}
	return expand(p, "COALESCE("+fitted+" "+operator+" {1}, CASE WHEN {1} IS NOT NULL THEN {0} "+operator+" 0 END)", coarse, fine)
}
