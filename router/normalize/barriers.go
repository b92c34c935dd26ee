package normalize

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/schema"
)

// A barrier stands over a view whose tables the account may not read. Without it, the planner and the engines may try the
// account's expressions on a row before the view's own conditions have dropped it, and whether one then fails tells of that row.
// As with PostgreSQL's security barriers, only leakproof expressions may cross: those that fail on no value.

// liftBarriers removes a tree's barriers if no expression that could cross one can fail.
func liftBarriers(root algebra.Rel) algebra.Rel {
	if !algebra.ContainsRel(root, algebra.IsBarrier) {
		return root
	}
	root = withoutBarriers(root, keepsEveryRow)
	if mayLeak(root) {
		return root
	}
	return withoutBarriers(root, func(algebra.Rel) bool { return true })
}

func withoutBarriers(root algebra.Rel, needless func(view algebra.Rel) bool) algebra.Rel {
	return rewriteAll(root, func(r algebra.Rel) algebra.Rel {
		if algebra.IsBarrier(r) && needless(algebra.Inputs(r)[0]) {
			return algebra.Inputs(r)[0]
		}
		return r
	})
}

// keepsEveryRow finds the views that only choose or compute columns.
func keepsEveryRow(view algebra.Rel) bool {
	return !algebra.ContainsRel(view, func(r algebra.Rel) bool {
		switch r.(type) {
		case *algebra.Scan, *algebra.Project, *algebra.Union:
			return hasSubquery(algebra.Exprs(r)...)
		}
		return true
	})
}

// mayLeak reports whether the tree, without its barriers, could compute an expression that can fail on a hidden row.
func mayLeak(root algebra.Rel) bool {
	fallible := fallibleColumns(root)
	// A condition may be tried on any row. Other expressions are computed early only around a join: a grouping may move below
	// one, and MySQL sorts its first table before it joins. That matters if the join hides the rows, or repeats a subquery for each.
	conditionsOnly := !algebra.ContainsRel(root, func(r algebra.Rel) bool {
		return algebra.IsBarrier(r) && algebra.ContainsRel(r, joinsRows) || isCorrelated(r)
	})
	checked := outsideViews(belowLastGrouping(root))
	if conditionsOnly {
		checked = nil
	}
	for _, r := range outsideViews(root) {
		switch r.(type) {
		case *algebra.Filter, *algebra.Join, *algebra.Expand:
			checked = append(checked, r)
		}
	}
	return slices.ContainsFunc(checked, func(r algebra.Rel) bool {
		_, expands := r.(*algebra.Expand)
		return expands || !algebra.All(algebra.Exprs(r), func(e algebra.Expr) bool { return isLeakproof(e, fallible) })
	})
}

// belowLastGrouping leaves out what is computed from the groups of the whole query, which comes after all of its joins.
func belowLastGrouping(root algebra.Rel) algebra.Rel {
	for r := root; !hasSubquery(algebra.Exprs(r)...) && !algebra.IsBarrier(r); r = algebra.Inputs(r)[0] {
		switch r.(type) {
		case *algebra.Aggregate:
			return r
		case *algebra.Sort, *algebra.Project, *algebra.Window, *algebra.Filter:
		default:
			return root
		}
	}
	return root
}

// outsideViews lists the operators of a tree and its subqueries, but for those of the innermost views.
// Those see all rows of their tables by right. A view around one may not.
func outsideViews(root algebra.Rel) (outside []algebra.Rel) {
	within := map[algebra.Rel]bool{}
	algebra.ContainsRel(root, func(r algebra.Rel) bool {
		switch {
		case within[r]:
		case algebra.IsBarrier(r) && !algebra.ContainsRel(algebra.Inputs(r)[0], algebra.IsBarrier):
			algebra.ContainsRel(r, func(inner algebra.Rel) bool {
				within[inner] = true
				return false
			})
		default:
			outside = append(outside, r)
		}
		return false
	})
	return outside
}

func joinsRows(r algebra.Rel) bool {
	_, joins := r.(*algebra.Join)
	return joins || isReuse(r) || hasSubquery(algebra.Exprs(r)...)
}

func isCorrelated(r algebra.Rel) bool {
	if join, ok := r.(*algebra.Join); ok && len(algebra.Outer(join.Right)) > 0 {
		return true
	}
	return slices.ContainsFunc(algebra.Exprs(r), func(e algebra.Expr) bool {
		return algebra.Contains(e, func(part algebra.Expr) bool {
			subquery, ok := part.(*algebra.Subquery)
			return ok && len(algebra.Outer(subquery.Input)) > 0
		})
	})
}

// fallibleColumns lists the columns that stand for an expression which can fail. A condition on one takes that expression with it.
func fallibleColumns(root algebra.Rel) algebra.ColumnSet {
	var definitions []algebra.Item
	algebra.ContainsRel(root, func(r algebra.Rel) bool {
		switch r := r.(type) {
		case *algebra.Project:
			definitions = append(definitions, r.Items...)
		case *algebra.Aggregate:
			definitions = append(definitions, r.Groups...)
		case *algebra.Union:
			for _, sources := range r.Sources {
				for i, source := range sources {
					definitions = append(definitions, algebra.Item{Col: r.Cols[i], Expr: source})
				}
			}
		}
		return false
	})
	// The walk meets a definition before those that it reads, so the reverse order mostly settles all in one round.
	fallible := algebra.ColumnSet{}
	for grew := true; grew; {
		grew = false
		for _, item := range slices.Backward(definitions) {
			if !fallible[item.Col] && !isLeakproof(item.Expr, fallible) {
				fallible[item.Col], grew = true, true
			}
		}
	}
	return fallible
}

func isLeakproof(e algebra.Expr, fallible algebra.ColumnSet) bool {
	return !algebra.Contains(e, func(part algebra.Expr) bool {
		switch part := part.(type) {
		case *algebra.Column:
			return fallible[part]
		case *algebra.Call:
			return canFail(part)
		case *algebra.Subquery:
			if part.Kind == algebra.Scalar {
				return !props.ExactlyOneRow(part.Input) || slices.ContainsFunc(part.Input.Columns(), fallible.Has)
			}
			return part.Test != nil && !isLeakproof(part.Test, fallible)
		}
		return false
	})
}

var (
	infallibleFunctions = strings.Split("=,<>,<,<=,>,>=,<=>,in,between,and,or,not,xor,is null,is not null,"+
		"is true,is not true,is false,is not false,case,if,coalesce,collate,match", ",")
	// These are infallible only on a date or a time.
	infallibleOnDates = strings.Split("year,quarter,month,dayofmonth,dayofweek,weekday,hour,to date,to datetime,in zone", ",")
)

// canFail takes every function for fallible that is not known to be otherwise, on every engine.
func canFail(call *algebra.Call) bool {
	switch name := call.Fn.Name; {
	case overflowsDecimal(call):
		return true
	case slices.Contains(infallibleOnDates, name):
		return !call.Args[0].Type().Kind().Temporal()
	case name == "like":
		return !algebra.All(call.Args[1:], algebra.IsConst)
	case name == "to double":
		return !call.Args[0].Type().Kind().Numeric()
	case name == "to decimal":
		from := call.Args[0].Type()
		return !from.Kind().Exact() || call.T.Scale < from.Scale || wholeDigits(call.T) < wholeDigits(from)
	default:
		return !slices.Contains(infallibleFunctions, name)
	}
}

// overflowsDecimal reports whether a call's exact numbers have no common type, so that an engine fails on the larger values.
func overflowsDecimal(call *algebra.Call) bool {
	var whole, scale int
	for _, e := range append(slices.Clip(call.Args), call) {
		if t := e.Type(); t.Kind().Exact() {
			whole, scale = max(whole, wholeDigits(t)), max(scale, t.Scale)
		}
	}
	return whole+scale > schema.MaxDigits
}

func wholeDigits(t schema.Type) int { return t.Digits() - t.Scale }

// crossBarrier divides conditions into those that may be tried on a view's hidden rows, and the rest.
func crossBarrier(view algebra.Rel, conds []algebra.Expr) (below, above []algebra.Expr) {
	fallible := fallibleColumns(view)
	return algebra.Split(conds, func(cond algebra.Expr) bool { return isLeakproof(cond, fallible) })
}
