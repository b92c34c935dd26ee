package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/schema"
)

// Random values are drawn at the router, but for the two ways to take a sample: WHERE RAND() < p, and ORDER BY RAND() LIMIT n.
// Those run on the shards, in places where every engine draws exactly once for each row.

// onlyDraws reports whether an expression calls RAND() without a seed, and is otherwise free to move.
func onlyDraws(e algebra.Expr) bool {
	withoutDraws := algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
		if algebra.CallOf(part, "rand") != nil {
			return algebra.NullConst(part.Type())
		}
		return nil
	})
	return withoutDraws != e && !props.Immovable(withoutDraws)
}

// drawOnShards applies an operator with random values where its input is. Of several copies, only one may then be used.
func (p *planner) drawOnShards(r algebra.Rel, input option, rows float64) (option, bool) {
	if input.place.distribution == onRouter {
		return option{}, false
	}
	o := applyTo(r, input, rows)
	at, ok := p.limitedTo(input.place, p.dialectsThatPrint(o.rel, p.dialectsOf(input.place.shards)))
	at.singleCopy = at.distribution == copies
	o.place = at
	return o, ok
}

// filterByChance has the shards sample their rows. An engine may move a condition below a grouping, or to the one side
// of a join that it reads, and would then keep or drop several rows by one draw.
func (p *planner) filterByChance(filter *algebra.Filter, input option, rows float64) (option, bool) {
	if !algebra.All(filter.Conds, onlyDraws) {
		return option{}, false
	}
	readsColumns := len(algebra.Reads(filter.Conds...)) > 0
	mayMoveBelow := func(r algebra.Rel) bool {
		switch r := r.(type) {
		case *algebra.Scan, *algebra.Receive, *algebra.Filter, *algebra.Project:
			return false
		case *algebra.Join:
			return readsColumns || r.Kind.TestsExistence()
		}
		return true
	}
	if algebra.ContainsRel(input.rel, mayMoveBelow) {
		return option{}, false
	}
	return p.drawOnShards(filter, input, rows)
}

// drawSortKeys has the shards compute the random numbers that a sort reads. It returns the rest of the projection, and its new input.
// The rows must leave the shards right after the sort: an engine may draw again wherever the SQL names such a column.
func (p *planner) drawSortKeys(sort *algebra.Sort, project *algebra.Project, input option) (*algebra.Project, option) {
	rest := &algebra.Project{Items: slices.Clone(project.Items)}
	var draws []algebra.Item
	for i, item := range project.Items {
		isKey := slices.ContainsFunc(sort.Keys, func(key algebra.SortKey) bool { return key.Expr == algebra.Expr(item.Col) })
		if isKey && item.Col.T.Kind() == schema.KindFloat && onlyDraws(item.Expr) {
			draws = append(draws, item)
			rest.Items[i].Expr = item.Col
		}
	}
	if len(draws) == 0 {
		return project, input
	}
	drawn, ok := p.drawOnShards(algebra.WithItems(input.rel, draws...), input, input.rows)
	if !ok {
		return project, input
	}
	return rest, drawn
}

// fixRandomRows brings a sample to the router before it is joined. A shard could draw it anew for each partner.
func (p *planner) fixRandomRows(o option) option {
	draws := func(r algebra.Rel) bool { return slices.ContainsFunc(algebra.Exprs(r), algebra.Volatile) }
	if o.place.distribution != onRouter && algebra.ContainsRel(o.rel, draws) {
		return p.gather(o)
	}
	return o
}

// chanceOf is the share of rows that pass a comparison of RAND() with a constant.
func chanceOf(cond *algebra.Call) (float64, bool) {
	if !props.IsInequality(cond.Fn.Name) {
		return 0, false
	}
	for i, arg := range cond.Args {
		bound, known := cond.Args[1-i].(*algebra.Const)
		if algebra.CallOf(arg, "rand") == nil || !known || bound.Value.Kind() != schema.KindFloat {
			continue
		}
		below := min(max(bound.Value.Float(), 1e-9), 1-1e-9)
		if isLess := cond.Fn.Name[0] == '<'; isLess == (i == 0) {
			return below, true
		}
		return 1 - below, true
	}
	return 0, false
}
