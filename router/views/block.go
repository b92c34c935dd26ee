package views

import (
	"maps"
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
)

// block is filters, joins and projections in one normal form, however the query nested them:
// the product of the leaves, then the outer joins in order, then the conditions.
type block struct {
	leaves []algebra.Rel
	// outerJoins have no left side.
	outerJoins []*algebra.Join
	conds      []algebra.Expr
	// defined has the computed columns, in terms of the leaves and the outer joins.
	defined props.Definitions
}

// Past these, an operator stays a leaf. Inlining could otherwise double the size at each level.
const (
	mostInlinedQueries = 32
	largestDefinition  = 1000
)

type flattener struct{ inlinedQueries int }

func flatten(r algebra.Rel) *block { return (&flattener{}).block(r) }

func leafBlock(r algebra.Rel) *block {
	return &block{leaves: []algebra.Rel{r}, defined: props.Definitions{}}
}

func (f *flattener) block(r algebra.Rel) *block {
	switch r := r.(type) {
	case *algebra.Filter:
		b := f.block(r.Input)
		b.conds = append(b.conds, b.conjuncts(r.Conds)...)
		return b
	case *algebra.Project:
		return f.project(r)
	case *algebra.Join:
		return f.join(r)
	case *algebra.Sort:
		if !r.Cuts() {
			return f.block(r.Input)
		}
	case *algebra.Reuse:
		if r.Source.Step == nil && f.inlinedQueries < mostInlinedQueries && algebra.Repeatable(r.Source.Input) {
			f.inlinedQueries++
			return f.block(algebra.RenamedTo(r.Cols, algebra.Renaming{}.Copy(r.Source.Input)))
		}
	}
	return leafBlock(r)
}

func (f *flattener) project(project *algebra.Project) *block {
	if slices.ContainsFunc(algebra.Exprs(project), func(e algebra.Expr) bool { return props.Immovable(e) || hasSubquery(e) }) {
		return leafBlock(project)
	}
	b := f.block(project.Input)
	for _, item := range project.Items {
		if item.Passes() {
			continue
		}
		b.defined[item.Col] = b.defined.Inline(item.Expr)
		if props.LargerThan(b.defined[item.Col], largestDefinition) {
			return leafBlock(project)
		}
	}
	return b
}

func (f *flattener) join(join *algebra.Join) *block {
	if join.Kind != algebra.Inner && join.Kind != algebra.Left {
		return leafBlock(join)
	}
	b := f.block(join.Left)
	if join.Kind == algebra.Left {
		// Filters and inner joins of the kept side give the same rows after it as before.
		b.outerJoins = append(b.outerJoins, &algebra.Join{Kind: algebra.Left, Right: join.Right, On: b.conjuncts(join.On)})
		return b
	}
	right := f.block(join.Right)
	b.leaves = append(b.leaves, right.leaves...)
	b.outerJoins = append(b.outerJoins, right.outerJoins...)
	maps.Copy(b.defined, right.defined)
	b.conds = slices.Concat(b.conds, right.conds, b.conjuncts(join.On))
	return b
}

func (b *block) conjuncts(conds []algebra.Expr) (all []algebra.Expr) {
	for _, cond := range conds {
		all = append(all, algebra.Conjuncts(b.defined.Inline(cond))...)
	}
	return all
}

func hasSubquery(e algebra.Expr) bool {
	return algebra.Contains(e, func(part algebra.Expr) bool {
		_, ok := part.(*algebra.Subquery)
		return ok
	})
}
