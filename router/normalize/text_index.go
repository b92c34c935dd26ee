package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
)

// useTextIndexes gives each filter that searches a table the conditions by which the shards find the candidates.
func (n *normalizer) useTextIndexes(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, n.useTextIndexes)
	filter, ok := r.(*algebra.Filter)
	if !ok || !isScan(filter.Input) || !slices.ContainsFunc(filter.Conds, hasMatch) {
		return r
	}
	scan := *filter.Input.(*algebra.Scan)
	search := textSearch{scan: &scan, usesIndex: n.TextIndexMisleads == nil || !n.TextIndexMisleads(&scan)}
	var conds, checks []algebra.Expr
	for _, cond := range filter.Conds {
		implied, suffices := search.implied(cond)
		conds = append(conds, algebra.Conjuncts(implied)...)
		if !suffices {
			checks = append(checks, cond)
		}
	}
	// The hidden columns are dropped before the checks, which may run at the router.
	return algebra.Where(algebra.Only(algebra.Where(&scan, conds...), filter.Columns()), checks...)
}

func hasMatch(cond algebra.Expr) bool {
	return algebra.Contains(cond, func(e algebra.Expr) bool { return algebra.CallOf(e, functions.MatchFunction) != nil })
}

// textSearch rewrites the conditions on one scan, which gains the hidden columns that they then read.
type textSearch struct {
	scan      *algebra.Scan
	usesIndex bool
}

// implied gives a condition without a match that is true wherever another is, and reports whether the two are the same.
func (t textSearch) implied(cond algebra.Expr) (implied algebra.Expr, same bool) {
	if !hasMatch(cond) {
		return cond, true
	}
	call := cond.(*algebra.Call)
	if call.Fn.Name == functions.MatchFunction {
		return t.candidates(call)
	}
	same = true
	parts := algebra.Map(call.Args, func(arg algebra.Expr) algebra.Expr {
		part, partIsSame := t.implied(arg)
		same = same && partIsSame
		return part
	})
	switch {
	case algebra.Volatile(cond):
	case call.Fn.Name == "and":
		return functions.And(parts...), same
	case call.Fn.Name == "or":
		return functions.Or(parts...), same
	case same:
		return &algebra.Call{Fn: call.Fn, Args: parts, T: call.T}, true
	}
	return algebra.BoolConst(true), false
}

func (t textSearch) candidates(match *algebra.Call) (candidates algebra.Expr, exact bool) {
	search, texts := functions.SearchOf(match)
	ordinals := make([]int, len(texts))
	for i, text := range texts {
		column, _ := text.(*algebra.Column)
		at := slices.Index(t.scan.Cols, column)
		if at < 0 {
			return algebra.BoolConst(true), false
		}
		ordinals[i] = t.scan.Ordinals[at]
	}
	table, required := t.scan.Table, search.Requirement()
	if ordinal := table.TermsColumn(ordinals); ordinal >= 0 {
		terms := t.column(ordinal)
		candidates = functions.HasTerms(terms, required.Terms())
		if t.usesIndex {
			candidates = functions.And(functions.InTextIndex([]algebra.Expr{terms}, required.Terms()), candidates)
		}
		return candidates, required.Suffices
	}
	if key := table.FullTextKey(ordinals); key != nil && key.OnShards && t.usesIndex {
		return functions.InTextIndex(texts, required.Words()), false
	}
	return algebra.BoolConst(true), false
}

func (t textSearch) column(ordinal int) *algebra.Column {
	if t.scan.ColumnsAt(ordinal) == nil {
		stored := t.scan.Table.Columns[ordinal]
		t.scan.Cols = append(slices.Clip(t.scan.Cols), &algebra.Column{Name: stored.Name, T: stored.Type})
		t.scan.Ordinals = append(slices.Clip(t.scan.Ordinals), ordinal)
	}
	return t.scan.ColumnsAt(ordinal)[0]
}
