package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// definitions maps columns to the expressions that they stand for.
type definitions map[*algebra.Column]algebra.Expr

func definitionsOf(items []algebra.Item) definitions {
	defined := definitions{}
	for _, item := range items {
		if !item.Passes() {
			defined[item.Col] = item.Expr
		}
	}
	return defined
}

// inline replaces columns by their definitions, and folds what becomes constant.
func (d definitions) inline(e algebra.Expr) algebra.Expr {
	switch e := e.(type) {
	case *algebra.Column:
		if definition := d[e]; definition != nil {
			return definition
		}
	case *algebra.Call:
		if args := algebra.Map(e.Args, d.inline); !slices.Equal(args, e.Args) {
			return functions.Rebuild(&algebra.Call{Fn: e.Fn, Args: args, T: e.T})
		}
	}
	return e
}

// inlinable reports whether inlining keeps the expressions' meaning and, roughly, their size.
func (d definitions) inlinable(exprs ...algebra.Expr) bool {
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
		if definition := d[column]; pinned(definition) || count > 1 && largerThan(definition, max(1, largestCopy/count)) {
			return false
		}
	}
	return true
}

func largerThan(e algebra.Expr, parts int) bool {
	return algebra.Contains(e, func(algebra.Expr) bool { parts--; return parts < 0 })
}

// pinned reports whether an expression must be computed on exactly the rows that it was written for:
// it is random, or it fails on a row for which a subquery has several.
func pinned(e algebra.Expr) bool {
	return algebra.Contains(e, func(part algebra.Expr) bool {
		call, ok := part.(*algebra.Call)
		return ok && (call.Fn.Volatile || call.Fn.Name == "single row")
	})
}

// split parts a list into the elements that pass a test and the rest.
func split[T any](list []T, test func(T) bool) (passed, rest []T) {
	for _, element := range list {
		if test(element) {
			passed = append(passed, element)
		} else {
			rest = append(rest, element)
		}
	}
	return passed, rest
}

func all[T any](list []T, test func(T) bool) bool {
	return !slices.ContainsFunc(list, func(element T) bool { return !test(element) })
}

func columnsOf(r algebra.Rel) algebra.ColumnSet { return algebra.SetOf(r.Columns()...) }

// withItems adds computed columns to a relation.
func withItems(r algebra.Rel, items ...algebra.Item) algebra.Rel {
	if len(items) == 0 {
		return r
	}
	return &algebra.Project{Input: r, Items: append(algebra.Passing(r.Columns()), items...)}
}

// only drops all but these columns, and puts them in this order.
func only(r algebra.Rel, columns []*algebra.Column) algebra.Rel {
	if slices.Equal(r.Columns(), columns) {
		return r
	}
	if project, ok := r.(*algebra.Project); ok {
		defined := definitionsOf(project.Items)
		return &algebra.Project{Input: project.Input, Items: algebra.Map(columns, func(c *algebra.Column) algebra.Item {
			return algebra.Item{Col: c, Expr: defined.inline(c)}
		})}
	}
	return &algebra.Project{Input: r, Items: algebra.Passing(columns)}
}

func newItem(name string, e algebra.Expr) algebra.Item {
	return algebra.Item{Col: &algebra.Column{Name: name, T: e.Type()}, Expr: e}
}

// equated finds the two sides of an equality: one that reads only the first columns, and one that reads none of them.
func equated(cond algebra.Expr, first algebra.ColumnSet) (a, b algebra.Expr, ok bool) {
	equality := algebra.CallOf(cond, "=")
	if equality == nil {
		return nil, nil, false
	}
	for i, a := range equality.Args {
		if b := equality.Args[1-i]; first.Touches(a) && first.Covers(a) && !first.Touches(b) {
			return a, b, true
		}
	}
	return nil, nil, false
}

// sameKeys returns the columns of an equality whose equal values have equal keys, or nil.
func sameKeys(cond algebra.Expr) (a, b *algebra.Column) {
	if equality := algebra.CallOf(cond, "="); equality != nil {
		a, _ = equality.Args[0].(*algebra.Column)
		b, _ = equality.Args[1].(*algebra.Column)
	}
	if a == nil || b == nil || a == b || a.T.KeyFamily() != b.T.KeyFamily() || a.T.Kind() == schema.KindJSON {
		return nil, nil
	}
	return a, b
}

// spelled reports whether equal values of a type may still be told apart, as 'a' and 'A' can.
func spelled(t schema.Type) bool {
	return t.Kind() == schema.KindJSON || t.Kind() == schema.KindText && t.Collation != schema.BytewiseText
}

// spelling is a value that is equal for two texts only if nothing can tell them apart.
func spelling(e algebra.Expr) algebra.Expr {
	// Every text converts to its bytes, so this cannot fail.
	bytes, _ := functions.Cast(&functions.Env{Collation: schema.DefaultCollation}, e, schema.Type{Base: schema.VarBinary})
	return bytes
}

// evaluate computes an expression on one row.
func evaluate(e algebra.Expr, cell func(*algebra.Column) schema.Value) (schema.Value, error) {
	switch e := e.(type) {
	case *algebra.Column:
		return cell(e), nil
	case *algebra.Call:
		args := make([]schema.Value, len(e.Args))
		for i, arg := range e.Args {
			var err error
			if args[i], err = evaluate(arg, cell); err != nil {
				return schema.Value{}, err
			}
		}
		return functions.Apply(e, args)
	}
	return functions.Eval(e)
}

func isTrue(v schema.Value) bool { return !v.IsNull() && v.Int() != 0 }
