package bind

import (
	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// matchZeroDates rewrites a WHERE condition as MySQL does. There, "d IS NULL" finds the zero date if d is a DATE or DATETIME
// column that is declared NOT NULL, and the test is one of the conditions that WHERE joins by AND.
func (s *scope) matchZeroDates(cond algebra.Expr) algebra.Expr {
	if negation := algebra.CallOf(cond, "not"); negation != nil {
		either := algebra.CallOf(negation.Args[0], "or")
		if either == nil {
			return cond
		}
		each := functions.And(algebra.Map(either.Args, functions.Not)...)
		if found := s.matchZeroDates(each); !algebra.Equal(found, each) && !algebra.Volatile(each) {
			return found
		}
		return cond
	}
	if all := algebra.CallOf(cond, "and"); all != nil {
		return functions.And(algebra.Map(all.Args, s.matchZeroDates)...)
	}
	test := algebra.CallOf(cond, "is null")
	if test == nil || !s.isRequiredDate(test.Args[0]) {
		return cond
	}
	return functions.Or(cond, functions.IsZeroDate(test.Args[0]))
}

func (s *scope) isRequiredDate(e algebra.Expr) bool {
	if t := e.Type(); !t.OddDates || t.Base == schema.Timestamp {
		return false
	}
	for level := s; level != nil; level = level.outer {
		for _, table := range level.sources {
			for _, column := range table.columns {
				if column.value == e {
					return column.required
				}
			}
		}
	}
	return false
}
