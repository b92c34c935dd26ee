package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
)

func boundDates(r algebra.Rel) algebra.Rel {
	if !algebra.ContainsRel(r, hasTimeRanges) {
		return r
	}
	return boundEachFilter(r)
}

func hasTimeRanges(r algebra.Rel) bool {
	scan, ok := r.(*algebra.Scan)
	return ok && scan.Table.TimeColumn() >= 0
}

func boundEachFilter(r algebra.Rel) algebra.Rel {
	filter, ok := r.(*algebra.Filter)
	if !ok || !hasTimeRanges(filter.Input) {
		return algebra.MapInputs(r, boundEachFilter)
	}
	return algebra.Where(filter.Input, WithDateBounds(filter.Input.(*algebra.Scan), filter.Conds)...)
}

// WithDateBounds adds to the conditions on a table with time ranges the bounds on its date that an engine would not see in them.
func WithDateBounds(scan *algebra.Scan, conds []algebra.Expr) []algebra.Expr {
	date := scan.TimeColumn()
	if date == nil || !slices.ContainsFunc(conds, func(cond algebra.Expr) bool { return wraps(cond, date) }) {
		return conds
	}
	implied := props.DaysImplied(date, conds)
	if slices.Equal(implied, props.DaysPassing(date, conds)) {
		return conds
	}
	return slices.Concat(conds, algebra.Conjuncts(props.WithinDays(date, implied...)))
}

// wraps reports whether a condition does more with a column than compare it with constants.
func wraps(cond algebra.Expr, column *algebra.Column) bool {
	return props.RestrictedColumn(cond) == nil && slices.Contains(algebra.Reads(cond), column)
}
