package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
)

// mirrored gives each strict comparison with its operands swapped.
var mirrored = map[string]string{"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// longestCompared bounds the lists of conditions that are searched for repeats, which takes quadratic time.
const longestCompared = 300

func among(conds []algebra.Expr) func(algebra.Expr) bool {
	return func(cond algebra.Expr) bool {
		return slices.ContainsFunc(conds[:min(len(conds), longestCompared)], func(other algebra.Expr) bool { return algebra.Equal(cond, other) })
	}
}

// tidy splits conditions at AND, takes out of each OR what all of its arms say, and drops repeats.
func tidy(conds []algebra.Expr) []algebra.Expr {
	var factors, equated, tidied []algebra.Expr
	for _, cond := range conds {
		for _, conjunct := range algebra.Conjuncts(cond) {
			factors = append(factors, factored(conjunct)...)
		}
	}
	for _, factor := range factors {
		if equal := algebra.CallOf(factor, "="); equal != nil {
			equated = append(equated, equal.Args...)
		}
	}
	for _, factor := range factors {
		// As a condition, <=> is = where one side is never NULL, or must also equal something. That can pair keys,
		// and MySQL would join NULL to NULL if it met both operators in one look-up.
		if same := algebra.CallOf(factor, "<=>"); same != nil && (slices.ContainsFunc(same.Args, neverNull) || slices.ContainsFunc(same.Args, among(equated))) {
			factor = functions.Must("=", same.Args...)
		}
		if !among(tidied)(factor) {
			tidied = append(tidied, factor)
		}
	}
	return tidied
}

func neverNull(e algebra.Expr) bool { return isColumn(e) && e.Type().NotNull }

// factored turns (a AND b) OR (a AND c) into a and (b OR c), which is the same with NULLs too.
func factored(cond algebra.Expr) []algebra.Expr {
	or := algebra.CallOf(cond, "or")
	if or == nil {
		return []algebra.Expr{cond}
	}
	common := algebra.Conjuncts(or.Args[0])
	for _, arm := range or.Args[1:] {
		if common, _ = split(common, among(algebra.Conjuncts(arm))); len(common) == 0 {
			return []algebra.Expr{cond}
		}
	}
	rest := functions.Or(algebra.Map(or.Args, func(arm algebra.Expr) algebra.Expr {
		_, own := split(algebra.Conjuncts(arm), among(common))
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
				own, _ := split(algebra.Conjuncts(arm), side.Covers)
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
		return becomesNull(cond, columns)
	}
	rejects := func(arg algebra.Expr) bool { return rejectsNulls(arg, columns) }
	switch call.Fn.Name {
	case "and":
		return slices.ContainsFunc(call.Args, rejects)
	case "or", "is true":
		return all(call.Args, rejects)
	case "is not null", "is false":
		return becomesNull(call.Args[0], columns)
	}
	return becomesNull(cond, columns)
}

func becomesNull(e algebra.Expr, columns algebra.ColumnSet) bool {
	switch e := e.(type) {
	case *algebra.Column:
		return columns[e]
	case *algebra.Call:
		if e.Fn.Name == "in" {
			return becomesNull(e.Args[0], columns)
		}
		return e.Fn.Strict && slices.ContainsFunc(e.Args, func(arg algebra.Expr) bool { return becomesNull(arg, columns) })
	}
	return false
}

// restriction is a comparison of a column, on the left, with constants.
type restriction struct {
	column   *algebra.Column
	operator string
	values   []algebra.Expr
}

// restrictionOf has no column for any other condition.
func restrictionOf(cond algebra.Expr) restriction {
	call, ok := cond.(*algebra.Call)
	if !ok || call.Fn.Name != "in" && mirrored[call.Fn.Name] == "" {
		return restriction{}
	}
	if column, ok := call.Args[0].(*algebra.Column); ok && all(call.Args[1:], isConst) {
		return restriction{column, call.Fn.Name, call.Args[1:]}
	}
	if column, ok := call.Args[1].(*algebra.Column); ok && call.Fn.Name != "in" && isConst(call.Args[0]) {
		return restriction{column, mirrored[call.Fn.Name], call.Args[:1]}
	}
	return restriction{}
}

func restricted(cond algebra.Expr) *algebra.Column { return restrictionOf(cond).column }

// keepsGroupsWhole reports whether a condition gives one answer for all rows with equal keys.
// A text may only be compared: other functions can tell its spellings apart.
func keepsGroupsWhole(e algebra.Expr, keys algebra.ColumnSet) bool {
	switch e := e.(type) {
	case *algebra.Column:
		return keys[e] && !spelled(e.T)
	case *algebra.Call:
		compares := mirrored[e.Fn.Name] != "" || slices.Contains([]string{"in", "<=>", "is null", "is not null", reductionName}, e.Fn.Name)
		return all(e.Args, func(arg algebra.Expr) bool {
			column, _ := arg.(*algebra.Column)
			return compares && keys[column] || keepsGroupsWhole(arg, keys)
		})
	}
	return true
}
