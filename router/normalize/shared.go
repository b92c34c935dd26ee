package normalize

import "kintsugi/algebra"

// rewriteAll rewrites every operator from the leaves up, those in subqueries too.
func rewriteAll(r algebra.Rel, rule func(algebra.Rel) algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, func(input algebra.Rel) algebra.Rel { return rewriteAll(input, rule) })
	if !hasSubquery(algebra.Exprs(r)...) {
		return rule(r)
	}
	done := map[algebra.Expr]algebra.Expr{}
	var within func(algebra.Expr) algebra.Expr
	within = func(e algebra.Expr) algebra.Expr {
		return algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
			if s, ok := part.(*algebra.Subquery); ok && done[s] == nil {
				done[s] = &algebra.Subquery{Kind: s.Kind, Input: rewriteAll(s.Input, rule), Test: within(s.Test), T: s.T}
			}
			return done[part]
		})
	}
	return rule(algebra.MapExprs(r, within))
}

// inlineShared puts a common table expression in the place of each reference, where filters and
// joins can reach it. It stays shared if two runs could differ, or if the copies could multiply.
func inlineShared(root algebra.Rel) algebra.Rel {
	readers := map[*algebra.Shared]int{}
	var count func(algebra.Rel) bool
	count = func(r algebra.Rel) bool {
		if reuse, ok := r.(*algebra.Reuse); ok {
			readers[reuse.Source]++
			if readers[reuse.Source] == 1 {
				for _, part := range []algebra.Rel{reuse.Source.Input, reuse.Source.Step} {
					if part != nil {
						algebra.ContainsRel(part, count)
					}
				}
			}
		}
		return false
	}
	algebra.ContainsRel(root, count)
	if len(readers) == 0 {
		return root
	}
	kept := map[*algebra.Shared]*algebra.Shared{}
	var inline func(algebra.Rel) algebra.Rel
	inline = func(r algebra.Rel) algebra.Rel {
		reuse, ok := r.(*algebra.Reuse)
		if !ok || reuse.Source.Input == nil {
			return r
		}
		source := reuse.Source
		if source.Step == nil && (readers[source] == 1 || algebra.Repeatable(source.Input) && !algebra.ContainsRel(source.Input, isReuse)) {
			return algebra.RenamedTo(reuse.Cols, algebra.Renaming{}.Copy(rewriteAll(source.Input, inline)))
		}
		if kept[source] == nil {
			shared := *source
			shared.Input = rewriteAll(source.Input, inline)
			if source.Step != nil {
				shared.Step = rewriteAll(source.Step, inline)
			}
			kept[source] = &shared
		}
		return &algebra.Reuse{Source: kept[source], Cols: reuse.Cols}
	}
	return rewriteAll(root, inline)
}

func isReuse(r algebra.Rel) bool {
	_, ok := r.(*algebra.Reuse)
	return ok
}

// share lets a relation be read many times, through copies, and be computed once.
// One that reads an outer query's columns cannot be, and is returned as it is.
func share(r algebra.Rel) algebra.Rel {
	if isReuse(r) || len(algebra.Outer(r)) > 0 || algebra.ContainsRel(r, readsLastRun) {
		return r
	}
	return &algebra.Reuse{Source: &algebra.Shared{Input: algebra.Renaming{}.Copy(r)}, Cols: r.Columns()}
}

func readsLastRun(r algebra.Rel) bool {
	reuse, ok := r.(*algebra.Reuse)
	return ok && reuse.Source.Input == nil
}
