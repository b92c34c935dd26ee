package plan

import (
	"maps"
	"math/bits"
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/schema"
)

// leafSet is a set of a graph's leaves.
type leafSet uint64

const mostLeaves = 64

func (t leafSet) has(other leafSet) bool { return t&other == other }
func (t leafSet) count() int             { return bits.OnesCount64(uint64(t)) }
func (t leafSet) first() int             { return bits.TrailingZeros64(uint64(t)) }

// graph is a run of joins, taken apart so that they can be put in any order.
type graph struct {
	leaves []*leaf
	conds  []condition
	// classes holds columns that inner joins make equal, at most one from each leaf.
	classes [][]*algebra.Column
	classOf map[*algebra.Column]int
	owner   map[*algebra.Column]leafSet
	// all has the columns of all leaves.
	all  *profile
	rows map[leafSet]float64
	// corrections come from the true counts of joins.
	corrections []correction
}

// correction multiplies the estimate of every set that holds some leaves.
type correction struct {
	set    leafSet
	factor float64
}

// leaf is an input of the joins. Unless its kind is Inner, it is the right side of an outer, semi, anti or mark join.
// Such a leaf is always joined alone, on its own conditions, to a set that holds the leaves that it needs.
type leaf struct {
	rel   algebra.Rel
	shape *profile
	join  algebra.Join
	needs leafSet
}

// condition applies as soon as the leaves that it needs are joined.
type condition struct {
	expr  algebra.Expr
	needs leafSet
}

// startsJoins reports whether a tree is a join, under nothing that stops the search for an order.
func startsJoins(r algebra.Rel) bool {
	switch r := r.(type) {
	case *algebra.Join:
		return true
	case *algebra.Project:
		return algebra.All(r.Items, algebra.Item.Passes) && startsJoins(r.Input)
	case *algebra.Filter:
		return !slices.ContainsFunc(r.Conds, props.Immovable) && startsJoins(r.Input)
	}
	return false
}

func (e *estimator) graphOf(r algebra.Rel) *graph {
	if g := e.graphs[r]; g != nil {
		return g
	}
	g := &graph{
		classOf: map[*algebra.Column]int{}, owner: map[*algebra.Column]leafSet{}, rows: map[leafSet]float64{},
		all: &profile{1e30, map[*algebra.Column]columnProfile{}},
	}
	g.add(r, mostLeaves)
	for _, l := range g.leaves {
		l.shape = e.estimate(l.rel)
		maps.Copy(g.all.columns, l.shape.columns)
	}
	for _, l := range g.leaves {
		for _, cond := range l.join.On {
			if a, b := props.EquatedColumns(cond); e.narrowedKeys[b] {
				c := g.all.columns[a]
				c.narrowedShare = g.matched(l)
				g.all.columns[a] = c
			}
		}
	}
	g.correct(e.ended)
	e.graphs[r] = g
	return g
}

// add takes a tree apart into leaves, of which there may be at most room.
func (g *graph) add(r algebra.Rel, room int) (added leafSet) {
	if room == 1 || !startsJoins(r) {
		return g.addLeaf(&leaf{rel: r})
	}
	join, ok := r.(*algebra.Join)
	if !ok {
		added = g.add(algebra.Inputs(r)[0], room)
		if filter, ok := r.(*algebra.Filter); ok {
			g.addConditions(filter.Conds, added)
		}
		return added
	}
	added = g.add(join.Left, room-1)
	if join.Kind == algebra.Inner {
		added |= g.add(join.Right, room-added.count())
		g.addConditions(join.On, added)
		return added
	}
	l := &leaf{rel: join.Right, join: algebra.Join{Kind: join.Kind, On: join.On, Mark: join.Mark}, needs: g.needs(join.On...)}
	if slices.ContainsFunc(join.On, props.Immovable) {
		l.needs = added
	}
	return added | g.addLeaf(l)
}

func (g *graph) addLeaf(l *leaf) leafSet {
	self := leafSet(1) << len(g.leaves)
	g.leaves = append(g.leaves, l)
	for _, column := range l.rel.Columns() {
		g.owner[column] = self
	}
	if l.join.Mark != nil {
		g.owner[l.join.Mark] = self
	}
	return self
}

// needs finds the leaves that expressions read, and those that these need in turn.
func (g *graph) needs(exprs ...algebra.Expr) (needed leafSet) {
	for _, column := range algebra.Reads(exprs...) {
		if owner := g.owner[column]; owner != 0 {
			needed |= owner | g.leaves[owner.first()].needs
		}
	}
	return needed
}

func (g *graph) addConditions(conds []algebra.Expr, within leafSet) {
	for _, cond := range conds {
		if a, b := props.EquatedColumns(cond); a != nil && g.equate(a, b) {
			continue
		}
		needs := g.needs(cond)
		if needs.count() < 2 || props.Immovable(cond) {
			needs = within
		}
		g.conds = append(g.conds, condition{cond, needs})
	}
}

// equate puts two columns in one class. It refuses text, which not every dialect can compare,
// and the columns of a leaf that is not joined by an inner join.
func (g *graph) equate(a, b *algebra.Column) bool {
	if kind := a.T.Kind(); kind == schema.KindText || g.dependent(g.owner[a]) || g.dependent(g.owner[b]) {
		return false
	}
	if g.same(a, b) {
		return true
	}
	ours, theirs := g.class(a), g.class(b)
	if g.owners(ours)&g.owners(theirs) != 0 {
		return false
	}
	if old := g.classOf[b]; old > 0 {
		g.classes[old-1] = nil
	}
	if g.classOf[a] == 0 {
		g.classes = append(g.classes, nil)
		g.classOf[a] = len(g.classes)
	}
	g.classes[g.classOf[a]-1] = append(ours, theirs...)
	for _, member := range theirs {
		g.classOf[member] = g.classOf[a]
	}
	return true
}

func (g *graph) class(c *algebra.Column) []*algebra.Column {
	if i := g.classOf[c]; i > 0 {
		return g.classes[i-1]
	}
	return []*algebra.Column{c}
}

func (g *graph) owners(columns []*algebra.Column) (owners leafSet) {
	for _, column := range columns {
		owners |= g.owner[column]
	}
	return owners
}

// same reports whether two columns are equal in any rows that hold both.
func (g *graph) same(a, b *algebra.Column) bool {
	return a == b || g.classOf[a] > 0 && g.classOf[a] == g.classOf[b]
}

// member is the column that stands for a class in a set of leaves, or nil.
func (g *graph) member(class []*algebra.Column, set leafSet) *algebra.Column {
	for _, column := range class {
		if set.has(g.owner[column]) {
			return column
		}
	}
	return nil
}

// dependent reports whether a set is just the right side of a join other than an inner one.
func (g *graph) dependent(set leafSet) bool {
	return set.count() == 1 && g.leaves[set.first()].join.Kind != algebra.Inner
}

func (g *graph) whole() leafSet { return ^leafSet(0) >> (mostLeaves - len(g.leaves)) }
