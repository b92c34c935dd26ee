package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
	"kintsugi/shardmap"
)

// step is the join of two sets of leaves, in one order.
type step struct {
	*search
	left, right, result *joinSet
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
func (s *search) join(left, right, result *joinSet) {
	if len(result.paths) == 0 {
		s.offerEnded(result)
	}
	st := s.newStep(left, right, result)
	for _, l := range left.paths {
		for _, r := range right.paths {
			st.local(l, r)
		}
	}
	for _, r := range s.pathsToMove(right) {
		for _, l := range left.paths {
			st.broadcast(l, r)
			st.repartitionRight(l, r)
		}
		for _, l := range s.pathsToMove(left) {
			st.shuffle(l, r)
			st.atRouter(l, r)
		}
	}
	// An inner join is also tried with its sides swapped.
	if st.kind != algebra.Inner {
		for _, l := range s.pathsToMove(left) {
			for _, r := range right.paths {
				st.repartitionLeft(l, r)
			}
		}
	}
}

func (s *search) newStep(left, right, result *joinSet) *step {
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
		l, r := props.EquatedColumns(cond)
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

func (st *step) volumeOf(j *joinSet, p *path) volume {
	columns := st.columnsNeededAbove(j, p.grouped)
	width := &j.width[0]
	if p.grouped {
		width = &j.width[1]
	}
	if *width == 0 {
		*width = st.widthOf(columns)
	}
	return volume{p.rows, float64(len(columns)), *width}
}

// joinOption is the join of two paths at a place, for a cost on top of theirs. It reports false where both are grouped.
func (st *step) joinOption(l, r *path, at place, extra cost) (option, bool) {
	rows := st.rowsOf(st.result.set) * l.rows / st.rowsOf(st.left.set)
	if !st.kind.TestsExistence() {
		rows *= r.rows / st.rowsOf(st.right.set)
	}
	rates := st.ratesAt(at)
	extra.time += rows*rates.Join + (l.joinedRows()+r.joinedRows())*rates.Probe
	valid := !l.grouped || !r.grouped
	return option{place: at, cost: l.cost.plus(r.cost).plus(extra), rows: max(rows, 1), grouped: l.grouped || r.grouped}, valid
}

func (st *step) addPath(l, r *path, o option, build func() algebra.Rel) {
	paths := st.result.paths
	i := slices.IndexFunc(paths, func(p *path) bool { return p.grouped == o.grouped && st.samePlace(p.place, o.place) })
	switch {
	case i < 0 && len(paths) < mostOptions:
		st.result.paths = append(paths, &path{option: o, build: build, from: &origin{st, l, r}})
		return
	case i < 0:
		i = slices.Index(paths, cheapest(paths, func(p *path) cost { return cost{-p.cost.violations, -p.cost.time} }))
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

// onShards offers a join on shards. A condition that they cannot compute is left to the router,
// if it only filters the join's rows.
func (st *step) onShards(l, r *path, at place, extra cost, sides func() (left, right algebra.Rel)) {
	able, ok := st.limitedTo(at, st.dialectsForAll(st.on)&st.dialectsForAll(st.after))
	o, valid := st.joinOption(l, r, at, extra)
	o.place = able
	if ok && valid {
		st.addPath(l, r, o, func() algebra.Rel {
			left, right := sides()
			return st.tree(left, right, st.on, st.after)
		})
		return
	}
	dialects := st.dialectsOf(at.shards)
	printed := func(cond algebra.Expr) bool { return dialects&^st.dialectsForAll([]algebra.Expr{cond}) == 0 }
	on, late := algebra.Split(st.on, printed)
	if !valid || st.ScansOnly || len(late) > 0 && (st.kind != algebra.Inner || len(st.pairs) == 0) {
		return
	}
	late = append(late, st.after...)
	o.place = at
	for _, cond := range late {
		o.rows /= st.share(cond)
	}
	columns := algebra.Reads(append(algebra.AsExprs(st.columnsNeededAbove(st.result, o.grouped)), late...)...)
	result, _ := st.joinOption(l, r, place{}, extra.plus(st.gatherCost(volume{o.rows, float64(len(columns)), st.widthOf(columns)}, at)))
	st.addPath(l, r, result, func() algebra.Rel {
		left, right := sides()
		o.rel = algebra.Only(st.tree(left, right, on, nil), columns)
		return algebra.Where(receive(newStage(o, gathered)), late...)
	})
}

// local joins rows where they lie.
func (st *step) local(l, r *path) {
	at, other := l.place, r.place
	switch {
	case at.distribution == onRouter || other.distribution == onRouter:
		return
	case at.distribution == parts && other.replicatedOn(at.hosts):
	case st.colocated(at, other):
		if st.dropsUnmatchedLeft() {
			at.shards = intersectOrFirst(at.shards, other.shards)
		}
		if st.kind == algebra.Inner {
			at.keys = slices.Concat(at.keys, other.keys)
		}
		for _, name := range other.names {
			name.nullExtended = name.nullExtended || st.kind != algebra.Inner
			at.names = append(slices.Clip(at.names), name)
		}
	case at.onOneShard() && other.onOneShard() && len(intersect(at.shards, other.shards)) > 0:
		at = place{distribution: copies, shards: intersect(at.shards, other.shards), singleCopy: at.singleCopy || other.singleCopy}
	default:
		return
	}
	st.onShards(l, r, at, cost{}, func() (algebra.Rel, algebra.Rel) { return l.build(), r.build() })
}

func (st *step) dropsUnmatchedLeft() bool { return st.kind == algebra.Inner || st.kind == algebra.Semi }

func (st *step) colocated(left, right place) bool {
	equatesShards := func(pair keyPair) bool { return left.namedBy(pair.left) && right.namedBy(pair.right) }
	if left.distribution == parts && slices.Equal(left.hosts, right.hosts) && slices.ContainsFunc(st.pairs, equatesShards) {
		return true
	}
	return left.layout != nil && right.layout != nil && left.layout.Rule == right.layout.Rule &&
		slices.ContainsFunc(st.pairs, func(pair keyPair) bool { return st.keyedBy(left, pair.left) && st.keyedBy(right, pair.right) })
}

// strategyPenalty is the cost of using a strategy while a setting forces another.
func (st *step) strategyPenalty(strategy Strategy) cost {
	if st.Join != Auto && st.Join != strategy {
		return cost{violations: 1}
	}
	return cost{}
}

func (st *step) moveCost(j *joinSet, p *path, to place, receivers float64) cost {
	l := st.volumeOf(j, p)
	return st.sendCost(l, p.place).plus(st.receiveCost(l, to, receivers))
}

// send ends a path in an exchange, by a key if it has one.
func (st *step) send(j *joinSet, p *path, kind algebra.ExchangeKind, key *algebra.Column) *algebra.Stage {
	o := p.option
	o.rel = algebra.Only(p.build(), st.columnsNeededAbove(j, p.grouped))
	stage := newStage(o, algebra.Exchange{Kind: kind, Limit: algebra.NoLimit})
	stage.Exchange.Key = max(slices.Index(stage.Root.Columns(), key), 0)
	st.noteSide(stage, j, p)
	return stage
}

// broadcast copies the right side to each shard of the left.
func (st *step) broadcast(l, r *path) {
	if l.place.distribution == onRouter || !st.maySend() {
		return
	}
	at := l.place
	// Of several copies, only one gets the broadcast.
	at.singleCopy = at.distribution == copies
	extra := st.strategyPenalty(Broadcast).plus(st.moveCost(st.right, r, at, at.shardsRunning()))
	st.onShards(l, r, at, extra, func() (algebra.Rel, algebra.Rel) {
		return l.build(), receive(st.send(st.right, r, algebra.Broadcast, nil))
	})
}

// repartitionCost is the cost of sending rows to the shards on which their keys lie. A hot key overloads one shard.
func (st *step) repartitionCost(j *joinSet, p *path, key *algebra.Column, to place) cost {
	c := st.strategyPenalty(Shuffle).plus(st.moveCost(j, p, to, 1))
	if skew := st.graph.all.columns[key].hot * float64(len(to.hosts)); skew > 1 && !p.grouped && p.rows > fewestSkewedRows {
		c.time *= skew
		if st.Join == Shuffle {
			c.violations++
		}
	}
	return c
}

const fewestSkewedRows = 1000

func (st *step) repartition(j *joinSet, p *path, key *algebra.Column, layout *shardmap.Layout) algebra.Rel {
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
		st.onShards(l, r, at, st.repartitionCost(st.right, r, pair.right, at), func() (algebra.Rel, algebra.Rel) {
			return l.build(), st.repartition(st.right, r, pair.right, at.layout)
		})
	}
}

// repartitionLeft sends each left row to the one shard that could have a partner for it.
func (st *step) repartitionLeft(l, r *path) {
	if pair, ok := st.routable(r.place, func(pair keyPair) *algebra.Column { return pair.right }); ok {
		at := partsOn(r.place.hosts)
		at.layout, at.keys = r.place.layout, []*algebra.Column{pair.left}
		if st.dropsUnmatchedLeft() {
			at.shards = r.place.shards
		}
		st.onShards(l, r, at, st.repartitionCost(st.left, l, pair.left, at), func() (algebra.Rel, algebra.Rel) {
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
	at := st.shuffledFrom(l.place, r.place)
	extra := st.strategyPenalty(Shuffle).plus(st.moveCost(st.left, l, at, 1)).plus(st.moveCost(st.right, r, at, 1))
	// Only the left side's hot keys are spread over the shards, so the skewed side should be on the left.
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
	return st.RouterBytes > 0 && min(st.volumeOf(st.left, l).bytes(), st.volumeOf(st.right, r).bytes()) > st.RouterBytes
}

// atRouter gathers both sides. The keys of one side may first filter the other on its shards.
func (st *step) atRouter(l, r *path) {
	sides := [2]side{{st.left, l}, {st.right, r}}
	volumes := [2]volume{st.volumeOf(st.left, l), st.volumeOf(st.right, r)}
	extra := st.strategyPenalty(AtRouter)
	reduce := st.reduction(sides)
	if reduce != nil {
		volumes[reduce.reduced].rows *= reduce.kept
		extra.time += reduce.cost.time - sides[reduce.reduced].grouping*(1-reduce.kept)
	}
	extra = extra.plus(st.gatherCost(volumes[0], l.place)).plus(st.gatherCost(volumes[1], r.place))
	extra.time += (volumes[0].rows + volumes[1].rows) * routerRates.Join
	if st.tooLarge(l, r) {
		extra.time *= spillSlowdown
	}
	if slices.ContainsFunc(st.pairs, func(pair keyPair) bool { return props.HasSpellings(pair.left.T) }) {
		extra.time += (volumes[0].rows + volumes[1].rows) * weightTime
	}
	if o, ok := st.joinOption(l, r, place{}, extra); ok {
		st.addPath(l, r, o, func() algebra.Rel {
			var rels [2]algebra.Rel
			var stages [2]*algebra.Stage
			for i, s := range sides {
				if s.place.distribution == onRouter && reduce == nil {
					rels[i] = s.build()
				} else {
					stages[i] = st.send(s.joinSet, s.path, algebra.Gather, nil)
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
