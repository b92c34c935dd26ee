package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/shardmap"
)

// step is the join of two sets of leaves, in one order.
type step struct {
	*search
	left, right, result *joined
	kind                algebra.JoinKind
	mark                *algebra.Column
	// on holds the join's conditions but for those of classes. The conditions in after filter its rows.
	on, after []algebra.Expr
	pairs     []keyPair
}

// keyPair is two columns that a join equates, and whose equal values have equal keys.
type keyPair struct {
	left, right *algebra.Column
	ofClass     bool
	// shapes remembers their estimates.
	shapes *[2]columnProfile
}

// join offers every legal strategy for every two paths.
func (s *search) join(left, right, result *joined) {
	st := s.newStep(left, right, result)
	for _, l := range left.paths {
		for _, r := range right.paths {
			st.local(l, r)
		}
	}
	for _, r := range s.movable(right) {
		for _, l := range left.paths {
			st.broadcast(l, r)
			st.repartitionRight(l, r)
		}
		for _, l := range s.movable(left) {
			st.shuffle(l, r)
			st.atRouter(l, r)
		}
	}
	// An inner join is also tried with its sides swapped.
	if st.kind != algebra.Inner {
		for _, l := range s.movable(left) {
			for _, r := range right.paths {
				st.repartitionLeft(l, r)
			}
		}
	}
}

func (s *search) newStep(left, right, result *joined) *step {
	st := &step{search: s, left: left, right: right, result: result}
	for _, cond := range s.conds {
		if cond.spans(left.set, right.set) {
			st.on = append(st.on, cond.expr)
		}
	}
	if s.dependent(right.set) {
		join := s.leaves[right.set.first()].join
		st.kind, st.mark, st.on, st.after = join.Kind, join.Mark, join.On, st.on
	}
	for _, class := range s.classes {
		if l, r := s.member(class, left.set), s.member(class, right.set); l != nil && r != nil {
			st.pairs = append(st.pairs, keyPair{left: l, right: r, ofClass: true})
		}
	}
	for _, cond := range st.on {
		l, r := sameKeys(cond)
		if l != nil && !left.set.has(s.owner[l]) {
			l, r = r, l
		}
		if l != nil && left.set.has(s.owner[l]) && right.set.has(s.owner[r]) {
			st.pairs = append(st.pairs, keyPair{left: l, right: r})
		}
	}
	return st
}

func (st *step) tree(left, right algebra.Rel, on, after []algebra.Expr) algebra.Rel {
	join := &algebra.Join{Kind: st.kind, Left: left, Right: right, Mark: st.mark}
	for _, pair := range st.pairs {
		if pair.ofClass {
			join.On = append(join.On, functions.Must("=", pair.left, pair.right))
		}
	}
	join.On = append(join.On, on...)
	return algebra.Where(join, after...)
}

func (st *step) loadOf(j *joined, p *path) load {
	columns := st.laterColumns(j, p.grouped)
	width := &j.width[0]
	if p.grouped {
		width = &j.width[1]
	}
	if *width == 0 {
		*width = st.widthOf(columns)
	}
	return load{p.rows, float64(len(columns)), *width}
}

// outcome is the join of two paths at a place, for a cost on top of theirs. It reports false where both are grouped.
func (st *step) outcome(l, r *path, at place, extra cost) (option, bool) {
	rows := st.rowsOf(st.result.set) * l.rows / st.rowsOf(st.left.set)
	if !tests(st.kind) {
		rows *= r.rows / st.rowsOf(st.right.set)
	}
	extra.time += rows * st.ratesAt(at).join
	return option{place: at, cost: l.cost.plus(r.cost).plus(extra), rows: max(rows, 1), grouped: l.grouped || r.grouped}, !l.grouped || !r.grouped
}

func (st *step) offer(l, r *path, o option, build func() algebra.Rel) {
	paths := st.result.paths
	i := slices.IndexFunc(paths, func(p *path) bool { return p.grouped == o.grouped && st.samePlace(p.place, o.place) })
	switch {
	case i < 0 && len(paths) < mostOptions:
		st.result.paths = append(paths, &path{option: o, build: build, from: &origin{st, l, r}})
		return
	case i < 0:
		i = slices.Index(paths, cheapest(paths, func(p *path) cost { return cost{-p.cost.defied, -p.cost.time} }))
	}
	if o.cost.less(paths[i].cost) {
		paths[i] = &path{option: o, build: build, from: &origin{st, l, r}}
	}
}

func (st *step) samePlace(a, b place) bool {
	if a.layout != nil && b.layout != nil && st.keyedBy(a, b.keys[0]) {
		b.keys = a.keys
	}
	return a.equal(b)
}

// onShards offers a join on shards. Conditions that those lack and that only filter its rows are left to the router.
func (st *step) onShards(l, r *path, at place, extra cost, sides func() (left, right algebra.Rel)) {
	able, ok := st.limitedTo(at, st.printersOfAll(st.on)&st.printersOfAll(st.after))
	o, valid := st.outcome(l, r, at, extra)
	if o.place = able; ok && valid {
		st.offer(l, r, o, func() algebra.Rel {
			left, right := sides()
			return st.tree(left, right, st.on, st.after)
		})
		return
	}
	engines := st.enginesOf(at.shards)
	printed := func(cond algebra.Expr) bool { return engines&^st.printersOfAll([]algebra.Expr{cond}) == 0 }
	on, late := split(st.on, printed)
	if !valid || st.ScansOnly || len(late) > 0 && (st.kind != algebra.Inner || len(st.pairs) == 0) {
		return
	}
	late, o.place = append(late, st.after...), at
	for _, cond := range late {
		o.rows /= st.share(cond)
	}
	columns := algebra.Reads(append(algebra.AsExprs(st.laterColumns(st.result, o.grouped)), late...)...)
	result, _ := st.outcome(l, r, place{}, extra.plus(st.gathering(load{o.rows, float64(len(columns)), st.widthOf(columns)}, at)))
	st.offer(l, r, result, func() algebra.Rel {
		left, right := sides()
		o.rel = only(st.tree(left, right, on, nil), columns)
		return algebra.Where(receive(newStage(o, gathered)), late...)
	})
}

// local joins rows where they lie.
func (st *step) local(l, r *path) {
	at, other := l.place, r.place
	switch {
	case at.spread == router || other.spread == router:
		return
	case at.spread == parts && st.everywhere(other):
	case st.colocated(at, other):
		if st.dropsLeft() {
			at.shards = narrowed(at.shards, other.shards)
		}
		if st.kind == algebra.Inner {
			at.keys = slices.Concat(at.keys, other.keys)
		}
		for _, name := range other.names {
			name.filled = name.filled || st.kind != algebra.Inner
			at.names = append(slices.Clip(at.names), name)
		}
	case at.together() && other.together() && len(common(at.shards, other.shards)) > 0:
		at = place{spread: copies, shards: common(at.shards, other.shards), once: at.once || other.once}
	default:
		return
	}
	st.onShards(l, r, at, cost{}, func() (algebra.Rel, algebra.Rel) { return l.build(), r.build() })
}

func (st *step) dropsLeft() bool { return st.kind == algebra.Inner || st.kind == algebra.Semi }

func (st *step) colocated(left, right place) bool {
	onOneShard := func(pair keyPair) bool { return left.namedBy(pair.left) && right.namedBy(pair.right) }
	if left.spread == parts && right.spread == parts && slices.ContainsFunc(st.pairs, onOneShard) {
		return true
	}
	return left.layout != nil && right.layout != nil && left.layout.Rule == right.layout.Rule &&
		slices.ContainsFunc(st.pairs, func(pair keyPair) bool { return st.keyedBy(left, pair.left) && st.keyedBy(right, pair.right) })
}

// following is the cost of using a strategy where another may be forced.
func (st *step) following(strategy Strategy) cost {
	if st.Join != Auto && st.Join != strategy {
		return cost{defied: 1}
	}
	return cost{}
}

func (st *step) moving(j *joined, p *path, to place, receivers float64) cost {
	l := st.loadOf(j, p)
	return st.sending(l, p.place).plus(st.taking(l, to, receivers))
}

// send ends a path in an exchange, by a key if it has one.
func (st *step) send(j *joined, p *path, kind algebra.ExchangeKind, key *algebra.Column) *algebra.Stage {
	o := p.option
	o.rel = only(p.build(), st.laterColumns(j, p.grouped))
	stage := newStage(o, algebra.Exchange{Kind: kind, Limit: algebra.NoLimit})
	stage.Exchange.Key = max(slices.Index(stage.Root.Columns(), key), 0)
	return stage
}

// broadcast copies the right side to each shard of the left.
func (st *step) broadcast(l, r *path) {
	if l.place.spread == router || !st.maySend() {
		return
	}
	at := l.place
	// A copy that has read a broadcast is not worth making again on every shard.
	at.once = at.spread == copies
	st.onShards(l, r, at, st.following(Broadcast).plus(st.moving(st.right, r, at, at.runners())), func() (algebra.Rel, algebra.Rel) {
		return l.build(), receive(st.send(st.right, r, algebra.Broadcast, nil))
	})
}

// repartitioning is the cost of sending rows to the shards on which their keys lie. A hot key piles up on one.
func (st *step) repartitioning(j *joined, p *path, key *algebra.Column, to place) cost {
	c := st.following(Shuffle).plus(st.moving(j, p, to, 1))
	if skew := st.graph.all.columns[key].hot * float64(len(st.every)); skew > 1 && !p.grouped && p.rows > manyToPileUp {
		c.time *= skew
		if st.Join == Shuffle {
			c.defied++
		}
	}
	return c
}

const manyToPileUp = 1000

func (st *step) repartition(j *joined, p *path, key *algebra.Column, layout *shardmap.Layout) algebra.Rel {
	stage := st.send(j, p, algebra.Repartition, key)
	stage.Exchange.Layout = layout
	return receive(stage)
}

// routable finds a pair by which rows can be sent to their partners at a place.
func (st *step) routable(at place, side func(keyPair) *algebra.Column) (keyPair, bool) {
	if at.layout != nil && at.layout.Routes() && st.maySend() {
		for _, pair := range st.pairs {
			if st.keyedBy(at, side(pair)) {
				return pair, true
			}
		}
	}
	return keyPair{}, false
}

// repartitionRight sends each right row to the shard of its partners.
func (st *step) repartitionRight(l, r *path) {
	if pair, ok := st.routable(l.place, func(pair keyPair) *algebra.Column { return pair.left }); ok {
		at := l.place
		if st.kind == algebra.Inner && !pair.ofClass {
			at.keys = append(slices.Clip(at.keys), pair.right)
		}
		st.onShards(l, r, at, st.repartitioning(st.right, r, pair.right, at), func() (algebra.Rel, algebra.Rel) {
			return l.build(), st.repartition(st.right, r, pair.right, at.layout)
		})
	}
}

// repartitionLeft sends each left row to the one shard that could have a partner for it.
func (st *step) repartitionLeft(l, r *path) {
	if pair, ok := st.routable(r.place, func(pair keyPair) *algebra.Column { return pair.right }); ok {
		at := place{spread: parts, shards: st.every, layout: r.place.layout, keys: []*algebra.Column{pair.left}}
		if st.dropsLeft() {
			at.shards = r.place.shards
		}
		st.onShards(l, r, at, st.repartitioning(st.left, l, pair.left, at), func() (algebra.Rel, algebra.Rel) {
			return st.repartition(st.left, l, pair.left, at.layout), r.build()
		})
	}
}

// shuffle sends both sides away by a hash of the key. Since the rows pass through the
// router anyway, that only pays where the router could not hold them.
func (st *step) shuffle(l, r *path) {
	if len(st.pairs) == 0 || !st.maySend() || st.Join != Shuffle && !st.tooLarge(l, r) {
		return
	}
	pair := cheapest(st.pairs, func(pair keyPair) cost { return cost{time: -st.graph.all.columns[pair.left].distinct} })
	at := place{spread: parts, shards: st.every}
	extra := st.following(Shuffle).plus(st.moving(st.left, l, at, 1)).plus(st.moving(st.right, r, at, 1))
	// It is the left side's hot keys that are dealt out, so that should be the side that has them.
	if st.kind == algebra.Inner && st.graph.all.columns[pair.right].hot > st.graph.all.columns[pair.left].hot {
		extra.time *= 2
	}
	st.onShards(l, r, at, extra, func() (algebra.Rel, algebra.Rel) {
		probe, other := st.send(st.left, l, algebra.Shuffle, pair.left), st.send(st.right, r, algebra.Shuffle, pair.right)
		probe.Exchange.Probe, other.Exchange.Probe = probe, probe
		return receive(probe), receive(other)
	})
}

func (st *step) tooLarge(l, r *path) bool {
	return st.RouterBytes > 0 && min(st.loadOf(st.left, l).bytes(), st.loadOf(st.right, r).bytes()) > st.RouterBytes
}

// atRouter gathers both sides. The keys of one may spare the other the rows that would find no partner.
func (st *step) atRouter(l, r *path) {
	sides := [2]side{{st.left, l}, {st.right, r}}
	loads := [2]load{st.loadOf(st.left, l), st.loadOf(st.right, r)}
	extra := st.following(AtRouter)
	reduce := st.reduction(sides)
	if reduce != nil {
		loads[reduce.reduced].rows *= reduce.kept
		extra.time += reduce.cost.time - sides[reduce.reduced].grouping*(1-reduce.kept)
	}
	extra = extra.plus(st.gathering(loads[0], l.place)).plus(st.gathering(loads[1], r.place))
	if extra.time += (loads[0].rows + loads[1].rows) * routerRates.join; st.tooLarge(l, r) {
		extra.time *= spillSlowdown
	}
	if slices.ContainsFunc(st.pairs, func(pair keyPair) bool { return spelled(pair.left.T) }) {
		extra.time += (loads[0].rows + loads[1].rows) * weightTime
	}
	if o, ok := st.outcome(l, r, place{}, extra); ok {
		st.offer(l, r, o, func() algebra.Rel {
			var rels [2]algebra.Rel
			var stages [2]*algebra.Stage
			for i, s := range sides {
				if s.place.spread == router && (reduce == nil || i == reduce.reduced) {
					rels[i] = s.build()
				} else {
					stages[i] = st.send(s.joined, s.path, algebra.Gather, nil)
					rels[i] = receive(stages[i])
				}
			}
			if reduce != nil {
				st.applyReduction(reduce, stages[1-reduce.reduced], stages[reduce.reduced])
			}
			return st.tree(rels[0], rels[1], st.on, st.after)
		})
	}
}

// spillSlowdown is how much longer the router takes over rows that do not fit its memory.
const spillSlowdown = 10
