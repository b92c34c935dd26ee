package props

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
)

// Definitions maps columns to the expressions that they stand for.
type Definitions map[*algebra.Column]algebra.Expr

// DefinitionsOf collects the items that do more than pass a column through.
func DefinitionsOf(items []algebra.Item) Definitions {
	defined := Definitions{}
	for _, item := range items {
		if !item.Passes() {
			defined[item.Col] = item.Expr
		}
	}
	return defined
}

// Inline replaces columns by their definitions, and folds what becomes constant.
func (d Definitions) Inline(e algebra.Expr) algebra.Expr {
	switch e := e.(type) {
	case *algebra.Column:
		if definition := d[e]; definition != nil {
			return definition
		}
	case *algebra.Call:
		if args := algebra.Map(e.Args, d.Inline); !slices.Equal(args, e.Args) {
			return functions.Rebuild(&algebra.Call{Fn: e.Fn, Args: args, T: e.T})
		}
	}
	return e
}

// CanInline reports whether inlining keeps the expressions' meaning and, roughly, their size.
func (d Definitions) CanInline(exprs ...algebra.Expr) bool {
	const largestCopy = 100
	uses := map[*algebra.Column]int{}
	for _, e := range exprs {
		algebra.Walk(e, func(part algebra.Expr) bool {
			if column, ok := part.(*algebra.Column); ok && d[column] != nil {
				uses[column]++
			}
			return true
		})
	}
	for column, count := range uses {
		if definition := d[column]; Immovable(definition) || count > 1 && LargerThan(definition, max(1, largestCopy/count)) {
			return false
		}
	}
	return true
}
