package plan

import (
	"math"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
)

// rowsOf estimates the join of a set of leaves. It does not depend on their order.
func (g *graph) rowsOf(set leafSet) float64 {
	if set.count() == 1 {
		return g.leaves[set.first()].shape.rows
	}
	if rows, ok := g.rows[set]; ok {
		return rows
	}
	// Logarithms keep the product of many tables in range.
	log := 0.0
	for i, l := range g.leaves {
		if set.has(1 << i) {
			log += math.Log(g.growth(l)) + math.Log(g.compoundKey(i, set))
		}
	}
	for _, class := range g.classes {
		smallest, members, narrowedShare := math.Inf(1), 0, 1.0
		for _, column := range class {
			if c := g.all.columns[column]; set.has(g.owner[column]) {
				smallest = min(smallest, c.domain)
				members++
				log -= math.Log(c.domain)
				if c.narrowedShare > 0 {
					narrowedShare = c.narrowedShare
				}
			}
		}
		if members > 0 {
			log += math.Log(smallest)
		}
		if members > 1 {
			log -= math.Log(narrowedShare)
		}
	}
	for _, cond := range g.conds {
		if set.has(cond.needs) {
			log += math.Log(g.share(cond.expr))
		}
	}
	for _, c := range g.corrections {
		if set.has(c.set) {
			log += math.Log(c.factor)
		}
	}
	g.rows[set] = min(max(math.Exp(log), 1), 1e30)
	return g.rows[set]
}

// share is the selectivity of a join's condition. Each side has already been filtered by what an OR implies for it.
func (g *graph) share(cond algebra.Expr) float64 {
	if algebra.CallOf(cond, "or") != nil {
		return max(g.all.share(cond), guessedShare)
	}
	return g.all.share(cond)
}

// growth is the factor by which a leaf multiplies the rows, before the conditions of inner joins.
func (g *graph) growth(l *leaf) float64 {
	switch l.join.Kind {
	case algebra.Inner:
		return l.shape.rows
	case algebra.Left:
		if props.Unique(l.rel, props.FixedBy(l.join.On, l.rel, nil)) {
			return 1
		}
		partners := l.shape.rows
		for _, cond := range l.join.On {
			partners *= g.share(cond)
		}
		return max(partners, 1)
	case algebra.Semi:
		return g.matched(l)
	case algebra.Anti:
		return max(1-g.matched(l), 0.1)
	}
	return 1
}

// matched is the share of left rows that find a partner in a leaf.
func (g *graph) matched(l *leaf) float64 {
	share, own := 1.0, algebra.Outputs(l.rel)
	for _, cond := range l.join.On {
		if inner, outer, ok := props.EqualitySides(cond, own); ok {
			c := l.shape.of(inner)
			share = min(share, c.distinct/max(g.all.of(outer).domain, c.domain))
		} else {
			share *= 0.7
		}
	}
	return share
}

// compoundKey corrects for a leaf that joins another on a unique key of several columns. Those have
// only as many combinations as the leaf's table has rows, far fewer than the product of their domains.
func (g *graph) compoundKey(i int, set leafSet) float64 {
	l := g.leaves[i]
	for j := range g.leaves {
		if j == i || !set.has(1<<j) {
			continue
		}
		var key []*algebra.Column
		combinations := 1.0
		for _, class := range g.classes {
			if own, other := g.member(class, 1<<i), g.member(class, 1<<j); own != nil && other != nil {
				key = append(key, own)
				combinations = combinations * max(g.all.columns[own].domain, g.all.columns[other].domain)
			}
		}
		if len(key) > 1 && props.Unique(l.rel, algebra.SetOf(key...)) && (i < j || !g.uniqueOnClasses(j, key)) {
			return max(combinations/unfilteredRows(l), 1)
		}
	}
	return 1
}

func (g *graph) uniqueOnClasses(i int, key []*algebra.Column) bool {
	own := algebra.Map(key, func(c *algebra.Column) *algebra.Column { return g.member(g.class(c), 1<<i) })
	return props.Unique(g.leaves[i].rel, algebra.SetOf(own...))
}

func unfilteredRows(l *leaf) float64 {
	r := l.rel
	for len(algebra.Inputs(r)) == 1 {
		if _, groups := r.(*algebra.Aggregate); groups {
			break
		}
		r = algebra.Inputs(r)[0]
	}
	if scan, ok := r.(*algebra.Scan); ok {
		return scanProfile(scan).rows
	}
	rows := l.shape.rows
	for _, c := range l.shape.columns {
		if c.narrowedShare > 0 {
			rows = max(rows, l.shape.rows/c.narrowedShare)
		}
	}
	return rows
}

// column estimates a column's values in the join of a set of leaves.
func (g *graph) column(column *algebra.Column, set leafSet) columnProfile {
	c, ok := g.all.columns[column]
	if !ok {
		return columnProfile{distinct: 2, domain: 2, width: 1} // a mark
	}
	owner := g.leaves[g.owner[column].first()]
	c = c.afterSampling(owner.shape.rows, g.rowsOf(set)/owner.shape.rows)
	for _, member := range g.class(column) {
		if set.has(g.owner[member]) {
			other := g.all.columns[member]
			c.distinct = min(c.distinct, other.distinct)
			c.domain = min(c.domain, other.domain)
		}
	}
	for i, l := range g.leaves {
		if l.join.Kind != algebra.Semi || !set.has(1<<i) || set.count() == 1 {
			continue
		}
		for _, cond := range l.join.On {
			if a, b := props.EquatedColumns(cond); a == column || b == column {
				c.distinct = min(c.distinct, g.all.columns[a].distinct, g.all.columns[b].distinct)
			}
		}
	}
	return c
}

func (g *graph) profileOf(set leafSet, columns []*algebra.Column) *profile {
	shape := &profile{g.rowsOf(set), make(map[*algebra.Column]columnProfile, len(columns))}
	for _, column := range columns {
		shape.columns[column] = g.column(column, set)
	}
	return shape
}

func (g *graph) profile() *profile {
	var columns []*algebra.Column
	for column := range g.owner {
		columns = append(columns, column)
	}
	return g.profileOf(g.whole(), columns)
}
