package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"kintsugi/algebra"
	"kintsugi/router/normalize"
)

// A plan is made again when a stage ends far from its estimate, and other stages have yet to run on the shards. The search runs over
// the same normalized tree. Each side of a join that has ended gives it a true count, and a path whose rows are at the router for free.

const (
	// mostRevisions bounds the new plans of one run. The last one trusts no estimate, and joins at the router.
	mostRevisions = 3
	// A stage is misjudged if it is off by this factor, and the larger count has so many rows.
	misjudgedFactor, fewestMisjudged = 10, 20_000
)

// query is a normalized query, with what its plans so far have found.
type query struct {
	rel         algebra.Rel
	wanted      []*algebra.Column
	doubtedKeys []normalize.DoubtedKey
	// together is as in algebra.Plan.
	together []int
	// sharedTrees and earlyGroupings are made once, so that every plan has the same columns.
	sharedTrees    map[*algebra.Shared]algebra.Rel
	earlyGroupings map[*algebra.Aggregate]*earlyGrouping
	// shared has the stages of the shared queries.
	shared map[*algebra.Shared]*algebra.Stage
	// revisions says why each earlier plan was given up. Those have used so many names of exchanges.
	revisions     []string
	exchangeNames int
	shortPreviews int
}

func newQuery() query {
	return query{
		sharedTrees: map[*algebra.Shared]algebra.Rel{}, earlyGroupings: map[*algebra.Aggregate]*earlyGrouping{},
		shared: map[*algebra.Shared]*algebra.Stage{},
	}
}

// joinSide says which rows a stage brings to a join.
type joinSide struct {
	leaves []algebra.Rel
	// rows counts those of the leaves' join. With condensed, the stage groups them and so has fewer. Grouped is as in option.
	rows               float64
	condensed, grouped bool
}

// endedSide is a side of a join whose stage has run. The stage is nil once its rows are gone.
type endedSide struct {
	joinSide
	stage     *algebra.Stage
	stageRows float64
}

// reviser implements algebra.Reviser. It is not changed once its plan is made, as two runs may share that.
type reviser struct {
	query
	options      Options
	narrowedKeys algebra.ColumnSet
	ended        []endedSide
	stages       []*algebra.Stage
	sides        map[*algebra.Stage]joinSide
	// watched has the sides on which a stage on the shards depends.
	watched  map[*algebra.Stage]bool
	previews map[*algebra.Stage]preview
}

// mayRevise leaves alone a plan whose strategies are forced.
func (p *planner) mayRevise() bool { return p.maySend() && p.Join == Auto && !p.InSlices }

func (st *step) noteSide(stage *algebra.Stage, j *joinSet, p *path) {
	if !st.mayRevise() {
		return
	}
	side := joinSide{rows: st.rowsOf(j.set), condensed: p.grouped || p.grouping > 0, grouped: p.grouped}
	for i, l := range st.leaves {
		if j.set.has(1 << i) {
			side.leaves = append(side.leaves, l.rel)
		}
	}
	st.sides[stage] = side
}

// reviserOf returns nil where no count could change the plan.
func (p *planner) reviserOf(stages []*algebra.Stage) algebra.Reviser {
	if len(p.sides)+len(p.previews) == 0 {
		return nil
	}
	r := &reviser{
		query: p.query, options: p.Options, narrowedKeys: p.narrowedKeys, ended: p.ended, stages: stages,
		sides: map[*algebra.Stage]joinSide{}, watched: map[*algebra.Stage]bool{}, previews: map[*algebra.Stage]preview{},
	}
	feedsShards := map[*algebra.Stage]bool{}
	for _, stage := range slices.Backward(stages) {
		for _, source := range stage.Sources() {
			feedsShards[source] = feedsShards[source] || feedsShards[stage] || len(stage.Shards) > 0
		}
		// A reduced stage has only the rows that one other stage needs.
		if side, ok := p.sides[stage]; ok && len(stage.Reductions) == 0 {
			r.sides[stage] = side
			if feedsShards[stage] {
				r.watched[stage] = true
			}
		}
		if cut, ok := p.previews[stage]; ok {
			r.previews[stage] = cut
		}
	}
	if len(r.watched)+len(r.previews) == 0 {
		return nil
	}
	return r
}

// Misjudgment implements algebra.Reviser. Rows that were cheap enough to send to the shards are still so if they are fewer.
func (r *reviser) Misjudgment(stage *algebra.Stage, rowsOf func(*algebra.Stage) int64) string {
	rows := rowsOf(stage)
	if cut, ok := r.previews[stage]; ok && cut.fellShort(rows, rowsOf(cut.first)) {
		return fmt.Sprintf("the first %d rows of a table gave only %d of %d rows", cut.firstRows, rows, cut.limit)
	}
	farAbove := func(a, b float64) bool { return a >= fewestMisjudged && a > misjudgedFactor*b }
	seen := float64(rows)
	if r.watched[stage] && (farAbove(seen, stage.Rows) || farAbove(stage.Rows, seen) && stage.Exchange.Kind == algebra.Gather) {
		return fmt.Sprintf("%s has %d rows, where %.0f were estimated", stage.Exchange.Name, rows, stage.Rows)
	}
	return ""
}

// Revise implements algebra.Reviser.
func (r *reviser) Revise(ctx context.Context, why string, counts map[*algebra.Stage]int64) (*algebra.Plan, error) {
	options := r.options
	options.KnownOrders, options.FoundOrders = nil, nil
	options.KeepAtRouter = len(r.revisions)+1 == mostRevisions
	p := newPlanner(ctx, options)
	p.query = r.query
	p.revisions = append(slices.Clip(r.revisions), why)
	p.exchangeNames += len(r.stages)
	p.sharedTrees, p.earlyGroupings, p.narrowedKeys = maps.Clone(r.sharedTrees), maps.Clone(r.earlyGroupings), maps.Clone(r.narrowedKeys)
	p.shared = maps.Clone(r.shared)
	maps.DeleteFunc(p.shared, func(_ *algebra.Shared, stage *algebra.Stage) bool { return !r.mayKeep(stage, counts) })
	for _, side := range r.ended {
		if !r.mayKeep(side.stage, counts) {
			side.stage = nil
		}
		p.ended = append(p.ended, side)
	}
	for _, stage := range r.stages {
		if side, ok := r.sides[stage]; ok && r.mayKeep(stage, counts) {
			p.ended = append(p.ended, side.endedWith(stage, float64(counts[stage])))
		}
		rows, ran := counts[stage]
		if cut, ok := r.previews[stage]; ok && ran && cut.fellShort(rows, counts[cut.first]) {
			p.shortPreviews++
		}
	}
	slices.SortStableFunc(p.ended, func(a, b endedSide) int { return len(a.leaves) - len(b.leaves) })
	return p.plan()
}

// mayKeep leaves out what rests on a preview. If a lost shard made that run again, only this plan would check its count.
func (r *reviser) mayKeep(stage *algebra.Stage, counts map[*algebra.Stage]int64) bool {
	_, ran := counts[stage]
	return ran && !slices.ContainsFunc(inOrder(stage), func(source *algebra.Stage) bool { return r.previews[source].first != nil })
}

func (side joinSide) endedWith(stage *algebra.Stage, rows float64) endedSide {
	rows = max(rows, 1)
	if !side.condensed || rows > side.rows {
		side.rows = rows
	}
	return endedSide{side, stage, rows}
}

// setOf finds a side among a graph's leaves. It is 0 unless all of it is there.
func (g *graph) setOf(side joinSide) (set leafSet) {
	for _, rel := range side.leaves {
		i := slices.IndexFunc(g.leaves, func(l *leaf) bool { return l.rel == rel })
		if i < 0 {
			return 0
		}
		set |= 1 << i
	}
	return set
}

// correct replaces a graph's estimates by the counts of the sides that have ended, the smaller sets first.
func (g *graph) correct(ended []endedSide) {
	for _, side := range ended {
		switch set := g.setOf(side.joinSide); set.count() {
		case 0:
		case 1:
			l := g.leaves[set.first()]
			l.shape = l.shape.withRows(side.rows)
			maps.Copy(g.all.columns, l.shape.columns)
		default:
			g.corrections = append(g.corrections, correction{set, side.rows / g.rowsOf(set)})
		}
		clear(g.rows)
	}
}

// withRows is a profile whose rows have turned out to be so many.
func (shape *profile) withRows(rows float64) *profile {
	corrected := &profile{rows, make(map[*algebra.Column]columnProfile, len(shape.columns))}
	for column, c := range shape.columns {
		if rows > shape.rows {
			c.distinct, c.table = max(c.distinct, distinctAmong(c.domain, rows)), nil
		}
		c.distinct = min(c.distinct, rows)
		corrected.columns[column] = c
	}
	return corrected
}

// offerEnded adds the path that reads a set's rows from a stage that has run, if there is one.
func (s *search) offerEnded(j *joinSet) {
	for _, side := range s.ended {
		if side.stage != nil && s.setOf(side.joinSide) == j.set {
			rel := reread(side.stage)
			o := option{rows: side.stageRows, grouped: side.grouped}
			j.paths, j.ended = append(j.paths, &path{option: o, build: func() algebra.Rel { return rel }}), true
			return
		}
	}
}

// reread reads a stage in such a way that it stays as it is. Under its own columns, newStage would copy it to give it another exchange.
func reread(stage *algebra.Stage) algebra.Rel {
	columns := stage.Root.Columns()
	return algebra.RenamedTo(columns, &algebra.Receive{From: stage, Cols: algebra.Twins(columns)})
}

// isKept reports whether a stage comes from an earlier plan. A new one has no name until the plan is finished.
func isKept(stage *algebra.Stage) bool { return stage.Exchange.Name != "" }
