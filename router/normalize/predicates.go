package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
)

// longestCompared bounds the lists of conditions that are searched for repeats, which takes quadratic time.
const longestCompared = 300

func equalsAny(conds []algebra.Expr) func(algebra.Expr) bool {
	return func(cond algebra.Expr) bool {
		compared := conds[:min(len(conds), longestCompared)]
		return slices.ContainsFunc(compared, func(other algebra.Expr) bool { return algebra.Equal(cond, other) })
	}
}

// simplifyConditions splits conditions at AND, takes out of each OR what all of its arms share, and drops repeats.
func simplifyConditions(conds []algebra.Expr) []algebra.Expr {
	var factors, equalOperands, simplified []algebra.Expr
	for _, cond := range conds {
		for _, conjunct := range algebra.Conjuncts(cond) {
			factors = append(factors, factorOr(conjunct)...)
		}
	}
	for _, factor := range factors {
		if equal := algebra.CallOf(factor, "="); equal != nil {
			equalOperands = append(equalOperands, equal.Args...)
		}
	}
	for _, factor := range factors {
		// As a condition, <=> means = if one side cannot be NULL, or if another condition equates it with something.
		// Only = makes a join key. Also, MySQL joins NULL to NULL if one index look-up serves both operators.
		same := algebra.CallOf(factor, "<=>")
		if same != nil && (slices.ContainsFunc(same.Args, neverNull) || slices.ContainsFunc(same.Args, equalsAny(equalOperands))) {
			factor = functions.Must("=", same.Args...)
		}
		if !equalsAny(simplified)(factor) {
			simplified = append(simplified, factor)
		}
	}
	return simplified
}

func neverNull(e algebra.Expr) bool { return algebra.IsColumn(e) && e.Type().NotNull }

// factorOr turns (a AND b) OR (a AND c) into a and (b OR c), which is the same with NULLs too.
func factorOr(cond algebra.Expr) []algebra.Expr {
	or := algebra.CallOf(cond, "or")
	if or == nil {
		return []algebra.Expr{cond}
	}
	common := algebra.Conjuncts(or.Args[0])
	for _, arm := range or.Args[1:] {
		common, _ = algebra.Split(common, equalsAny(algebra.Conjuncts(arm)))
		if len(common) == 0 {
			return []algebra.Expr{cond}
		}
	}
	rest := functions.Or(algebra.Map(or.Args, func(arm algebra.Expr) algebra.Expr {
		_, own := algebra.Split(algebra.Conjuncts(arm), equalsAny(common))
		return functions.And(own...)
	})...)
	return append(common, algebra.Conjuncts(rest)...)
}

// impliedOn lists what the ORs among some conditions imply for one side of a join.
func impliedOn(side algebra.ColumnSet, conds []algebra.Expr) []algebra.Expr {
	var implied []algebra.Expr
	for _, cond := range conds {
		if or := algebra.CallOf(cond, "or"); or != nil && !side.Covers(cond) {
			implied = append(implied, functions.Or(algebra.Map(or.Args, func(arm algebra.Expr) algebra.Expr {
				own, _ := algebra.Split(algebra.Conjuncts(arm), side.Covers)
				return functions.And(own...)
			})...))
		}
	}
	return implied
}

// rejectsNulls reports whether a condition is sure not to hold where all of these columns are NULL.
func rejectsNulls(cond algebra.Expr, columns algebra.ColumnSet) bool {
	call, ok := cond.(*algebra.Call)
	if !ok {
		return props.BecomesNull(cond, columns)
	}
	rejects := func(arg algebra.Expr) bool { return rejectsNulls(arg, columns) }
	switch call.Fn.Name {
	case "and":
		return slices.ContainsFunc(call.Args, rejects)
	case "or", "is true":
		return algebra.All(call.Args, rejects)
	case "is not null", "is false":
		return props.BecomesNull(call.Args[0], columns)
	}
	return props.BecomesNull(cond, columns)
}

// keepsGroupsWhole reports whether a condition gives one answer for all rows with equal keys.
// A text key may only be compared, as other functions can tell 'a' from 'A'.
func keepsGroupsWhole(e algebra.Expr, keys algebra.ColumnSet) bool {
	switch e := e.(type) {
	case *algebra.Column:
		return keys[e] && !props.HasSpellings(e.T)
	case *algebra.Call:
		compares := props.Mirrored[e.Fn.Name] != "" || slices.Contains([]string{"in", "<=>", "is null", "is not null"}, e.Fn.Name)
		return algebra.All(e.Args, func(arg algebra.Expr) bool {
			column, _ := arg.(*algebra.Column)
			return compares && keys[column] || keepsGroupsWhole(arg, keys)
		})
	}
	return true
}
