package functions

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// narrowFirst gives a strict function a quick path on DuckDB, where a division in 128 bits, and so
// any rounding of a wide decimal, takes some 25 times as long as in 64. Most values are far smaller
// than their types allow: the form is first tried on arguments cut to the digits that room gives
// for each, and only the rows where one does not fit take the wide path.
func narrowFirst(form algebra.Form, room func(*algebra.Call) []int) algebra.Form {
	return func(p algebra.Printer, call *algebra.Call) string {
		if p.Engine() != schema.DuckDB || !allOf(call.Args, isExact) || slices.ContainsFunc(call.Args, func(e algebra.Expr) bool { return !repeatable(e) }) {
			return form(p, call)
		}
		narrow := &algebra.Call{Fn: call.Fn, Args: slices.Clone(call.Args), T: call.T}
		for i, digits := range room(call) {
			switch e, t := call.Args[i], call.Args[i].Type(); {
			case t.Digits() <= digits:
			case digits <= t.Scale || isConst(e):
				return form(p, call)
			default:
				cut := schema.DecimalType(digits, t.Scale)
				narrow.Args[i] = printedAs("TRY_"+castSQL(p.Value(e), p.TypeName(cut)), cut)
			}
		}
		wide := form(p, call)
		if slices.Equal(narrow.Args, call.Args) {
			return wide
		}
		quick := form(p, narrow)
		if quick == "" {
			return wide
		} else if wide == "" {
			wide = p.Fallback(call)
		}
		return "COALESCE(" + algebra.Bare(quick) + ", " + algebra.Bare(wide) + ")"
	}
}

// roomToRound is the room of a function that drops digits from the end of its first argument. One digit is kept for a carry.
func roomToRound(call *algebra.Call) []int {
	if t := call.Args[0].Type(); t.Scale <= call.T.Scale || t.Digits() <= safeDigits {
		return nil
	}
	return []int{safeDigits - 1}
}
