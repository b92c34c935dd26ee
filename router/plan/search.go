package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
)

// search orders a graph's joins and picks a strategy for each. It is dynamic programming over sets
// of leaves, as in System R, with the place of the rows in the role of the interesting order.
// Past a size it joins greedily, cheapest first.
type search struct {
	*planner
	*graph
	output []*algebra.Column
	early  *earlyGrouping
	sets   map[leafSet]*joinSet
	// dialectsByCondition remembers which engines compute a condition.
	dialectsByCondition map[algebra.Expr]dialectSet
}

// The search is exhaustive up to this many leaves, and this many ways to join two sets of them.
const mostSearchedLeaves, mostSearchedPairs = 12, 2500

// joinSet is what is known about the join of one set of leaves.
type joinSet struct {
	set   leafSet
	paths []*path
	// neededAbove lists the columns that are read above, without and with an early grouping.
	neededAbove [2][]*algebra.Column
	width       [2]float64
	// pathsToMove is paths, and those of them that are worth grouping before their rows move.
	pathsToMove []*path
	// ended says that one of the paths reads a stage that has run.
	ended bool
}

// path is an option whose tree is only built if it is chosen.
type path struct {
	option
	build func() algebra.Rel
	// from is nil for a leaf.
	from *origin
	// grouping is the time of the path's last step, if that groups the rows. A reduction saves part of it.
	grouping float64
}

// joinedRows counts the rows of a join on the shards. Unlike a table's, no index can skip them: each must look for its next partner.
func (p *path) joinedRows() float64 {
	if p.from == nil || p.place.distribution == onRouter {
		return 0
	}
	return p.rows
}

// origin is the join that made a path.
type origin struct {
	step        *step
	left, right *path
}

func (p *planner) newSearch(r algebra.Rel, early *earlyGrouping) *search {
	s := &search{
		planner: p, graph: p.graphOf(r), output: r.Columns(),
		early: early, sets: map[leafSet]*joinSet{}, dialectsByCondition: map[algebra.Expr]dialectSet{},
	}
	for i, l := range s.leaves {
		j := s.joinSetOf(1 << i)
		for _, o := range p.options(l.rel) {
			o = p.fixRandomRows(o)
			o.rows *= l.shape.rows / p.estimate(l.rel).rows
			j.paths = append(j.paths, &path{option: o, build: func() algebra.Rel { return o.rel }})
		}
		s.offerEnded(j)
	}
	return s
}

func (s *search) joinSetOf(set leafSet) *joinSet {
	if s.sets[set] == nil {
		s.sets[set] = &joinSet{set: set}
	}
	return s.sets[set]
}

func (s *search) options() []option {
	if !s.useKnownOrder() {
		if !s.exhaustively() {
			s.greedily()
		}
		s.recordOrder()
	}
	whole := s.sets[s.whole()]
	return algebra.Map(whole.paths, func(p *path) option {
		o, columns := p.option, s.columnsNeededAbove(whole, p.grouped)
		o.rel = algebra.Only(p.build(), columns)
		keys, _ := algebra.Split(columns, func(c *algebra.Column) bool { return s.keyedBy(p.place, c) })
		o.place.keys = keys
		if keys == nil {
			o.place.layout = nil
		}
		return o
	})
}

func (s *search) keyedBy(at place, column *algebra.Column) bool {
	return slices.ContainsFunc(at.keys, func(key *algebra.Column) bool { return s.same(key, column) })
}

// legal reports whether two sets may be joined, in this order.
func (s *search) legal(left, right leafSet) bool {
	return !s.dependent(left) && (!s.dependent(right) || left.has(s.leaves[right.first()].needs))
}

// related reports whether two sets are linked by a condition, or one has a single row. Any other join is a cross product.
func (s *search) related(left, right leafSet) bool {
	single := func(set leafSet) bool { return set.count() == 1 && s.rowsOf(set) <= 1 }
	return s.dependent(right) || single(left) || single(right) ||
		slices.ContainsFunc(s.classes, func(class []*algebra.Column) bool {
			return s.member(class, left) != nil && s.member(class, right) != nil
		}) ||
		slices.ContainsFunc(s.conds, func(cond condition) bool { return cond.spans(left, right) })
}

func (c condition) spans(left, right leafSet) bool {
	return (left | right).has(c.needs) && !left.has(c.needs) && !right.has(c.needs)
}

func (s *search) exhaustively() bool {
	if len(s.leaves) > mostSearchedLeaves {
		return false
	}
	var pairs [][2]leafSet
	reached := make([]bool, s.whole()+1)
	for set := leafSet(1); set <= s.whole(); set++ {
		reached[set] = set.count() == 1
		for left := (set - 1) & set; left > 0; left = (left - 1) & set {
			if right := set &^ left; reached[left] && reached[right] && s.legal(left, right) && s.related(left, right) {
				reached[set] = true
				pairs = append(pairs, [2]leafSet{left, right})
			}
		}
		if len(pairs) > mostSearchedPairs {
			return false
		}
	}
	if reached[s.whole()] {
		s.joinPairs(pairs)
	}
	return reached[s.whole()]
}

// joinPairs takes the joins in an order in which each set is complete before it is used.
func (s *search) joinPairs(pairs [][2]leafSet) {
	for _, pair := range pairs {
		s.join(s.sets[pair[0]], s.sets[pair[1]], s.joinSetOf(pair[0]|pair[1]))
	}
}

func (s *search) greedily() {
	var pieces []*joinSet
	for i := range s.leaves {
		pieces = append(pieces, s.sets[1<<i])
	}
	tried := map[[2]leafSet]*joinSet{}
	for len(pieces) > 1 {
		candidates := s.nextJoins(pieces, tried, true)
		if len(candidates) == 0 {
			candidates = s.nextJoins(pieces, tried, false)
		}
		best := cheapest(candidates, func(j *joinSet) cost {
			c := j.least().plus(cost{time: s.rowsOf(j.set) * routerRates.SendCell})
			for _, piece := range pieces {
				if j.set.has(piece.set) {
					c = c.plus(cost{-piece.least().violations, -piece.least().time})
				}
			}
			return c
		})
		s.sets[best.set] = best
		pieces = append(slices.DeleteFunc(pieces, func(piece *joinSet) bool { return best.set.has(piece.set) }), best)
	}
}

func (j *joinSet) least() cost { return cheapest(j.paths, func(p *path) cost { return p.cost }).cost }

func (s *search) nextJoins(pieces []*joinSet, tried map[[2]leafSet]*joinSet, onlyRelated bool) (candidates []*joinSet) {
	for i, a := range pieces {
		for _, b := range pieces[i+1:] {
			j := tried[[2]leafSet{a.set, b.set}]
			if j == nil {
				j = &joinSet{set: a.set | b.set}
				tried[[2]leafSet{a.set, b.set}] = j
				for _, sides := range [][2]*joinSet{{a, b}, {b, a}} {
					if left, right := sides[0], sides[1]; s.legal(left.set, right.set) && s.related(left.set, right.set) {
						s.join(left, right, j)
					}
				}
			}
			if len(j.paths) == 0 && !onlyRelated && !s.dependent(a.set) && !s.dependent(b.set) {
				j = &joinSet{set: j.set}
				s.join(a, b, j)
				s.join(b, a, j)
			}
			if len(j.paths) > 0 {
				candidates = append(candidates, j)
			}
		}
	}
	return candidates
}

// columnsNeededAbove lists the columns of a set that the other joins and the output read.
func (s *search) columnsNeededAbove(j *joinSet, grouped bool) []*algebra.Column {
	slot, output := &j.neededAbove[0], s.output
	if grouped {
		slot = &j.neededAbove[1]
	}
	if *slot != nil {
		return *slot
	}
	if grouped {
		output, _ = algebra.Split(output, s.early.kept.Has)
	}
	read := algebra.AsExprs(output)
	for _, cond := range s.conds {
		if !j.set.has(cond.needs) {
			read = append(read, cond.expr)
		}
	}
	for i, l := range s.leaves {
		if !j.set.has(1<<i) || j.set.count() == 1 {
			read = append(read, l.join.On...)
		}
	}
	for _, class := range s.classes {
		if member := s.member(class, j.set); member != nil && !j.set.has(s.owners(class)) {
			read = append(read, member)
		}
	}
	*slot = []*algebra.Column{}
	for _, column := range algebra.Reads(read...) {
		if owner := s.owner[column]; j.set.has(owner) && (owner != j.set || column != s.leaves[owner.first()].join.Mark) {
			*slot = append(*slot, column)
		}
	}
	if grouped {
		*slot = append(*slot, s.early.columns()...)
	}
	return *slot
}

// dialectsOverLeaves finds the engines that compute an operator over the leaves that it reads.
// The leaves matter only for text, as a stored or received text comes with its collation weight.
func (s *search) dialectsOverLeaves(r algebra.Rel) dialectSet {
	reads := algebra.Reads(algebra.Exprs(r)...)
	input := algebra.OneRow()
	for i, l := range s.leaves {
		own, _ := algebra.Split(reads, func(c *algebra.Column) bool { return s.owner[c] == 1<<i })
		if len(own) == 0 {
			continue
		}
		var side algebra.Rel = &algebra.Receive{From: &algebra.Stage{}, Cols: own}
		if first := slices.IndexFunc(s.sets[1<<i].paths, func(p *path) bool { return p.place.distribution != onRouter }); first >= 0 &&
			slices.ContainsFunc(own, func(c *algebra.Column) bool { return props.HasSpellings(c.T) }) {
			side = &algebra.Join{Kind: algebra.Mark, Left: s.sets[1<<i].paths[first].rel, Right: algebra.OneRow(), Mark: l.join.Mark}
			if l.join.Mark == nil {
				side = algebra.Inputs(side)[0]
			}
		}
		input = &algebra.Join{Left: input, Right: side}
	}
	return s.dialectsThatCompute(algebra.WithInputs(r, input), s.dialectsOf(s.allShards))
}

func (s *search) dialectsForAll(conds []algebra.Expr) dialectSet {
	dialects := anyDialect
	if s.ScansOnly {
		return 0
	}
	for _, cond := range conds {
		if _, known := s.dialectsByCondition[cond]; !known {
			s.dialectsByCondition[cond] = s.dialectsOverLeaves(&algebra.Filter{Conds: []algebra.Expr{cond}})
		}
		dialects &= s.dialectsByCondition[cond]
	}
	return dialects
}

// pathsToMove lists the paths by which a set's rows may leave their shards: each path as it is,
// and also with its rows grouped first where that leaves far fewer.
func (s *search) pathsToMove(j *joinSet) []*path {
	if j.pathsToMove != nil {
		return j.pathsToMove
	}
	j.pathsToMove = slices.Clip(j.paths)
	partial, grouped := s.grouping(j)
	if partial == nil || j.ended {
		return j.pathsToMove
	}
	keys := algebra.ColumnsOf(partial.Groups)
	groups := s.profileOf(j.set, keys).groups(algebra.AsExprs(keys))
	for _, p := range j.paths {
		if p.grouped || p.place.distribution == onRouter {
			continue
		}
		shardsRunning, perShard := p.place.shardsRunning(), groups
		if slices.ContainsFunc(keys, func(key *algebra.Column) bool { return s.keyedBy(p.place, key) }) {
			perShard /= shardsRunning
		}
		rows := shardsRunning * distinctAmong(perShard, p.rows/shardsRunning)
		if rows > p.rows*0.6 {
			continue
		}
		exact := &algebra.Aggregate{Groups: s.exactKeys(keys, p.place), Aggs: partial.Aggs, Partial: true}
		if at, ok := s.limitedTo(p.place, s.dialectsOverLeaves(exact)); ok {
			time := p.rows * s.ratesAt(at).Group
			o := option{place: at, cost: p.cost.plus(cost{time: time}), rows: rows, grouped: grouped}
			build := func() algebra.Rel { return algebra.WithInputs(exact, p.build()) }
			j.pathsToMove = append(j.pathsToMove, &path{o, build, p.from, time})
		}
	}
	return j.pathsToMove
}

// grouping says how a set's rows may be grouped before the next join, if at all, and whether that begins the aggregation above.
func (s *search) grouping(j *joinSet) (partial *algebra.Aggregate, begins bool) {
	var l *leaf
	if s.dependent(j.set) {
		l = s.leaves[j.set.first()]
	}
	if l != nil && l.join.Kind.TestsExistence() {
		partial = &algebra.Aggregate{Groups: algebra.Passing(s.columnsNeededAbove(j, false))}
	} else if s.early != nil && s.mayGroupEarly(j.set, l) {
		later := s.columnsNeededAbove(j, true)
		partial = &algebra.Aggregate{Groups: algebra.Passing(later[:len(later)-len(s.early.partial)]), Aggs: s.early.partial}
		begins = true
	}
	if partial == nil || len(partial.Groups) == 0 {
		return nil, false
	}
	return partial, begins
}

// mayGroupEarly reports whether a set holds all that the aggregates read. Where it is the side
// that an outer join fills with NULLs, the aggregates must also skip such rows.
func (s *search) mayGroupEarly(set leafSet, nullExtended *leaf) bool {
	random := func(l *leaf) bool { return slices.ContainsFunc(l.join.On, props.Immovable) }
	if slices.ContainsFunc(s.leaves, random) || slices.ContainsFunc(s.conds, func(c condition) bool { return props.Immovable(c.expr) }) {
		return false
	}
	return algebra.All(s.early.partial, func(agg algebra.Agg) bool {
		skipsUnmatched := nullExtended == nil || len(agg.Args) == 1 && props.BecomesNull(agg.Args[0], algebra.Outputs(nullExtended.rel))
		return skipsUnmatched && set.has(s.owners(algebra.Reads(agg.Args...)))
	})
}
