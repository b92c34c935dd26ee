package plan

import (
	"cmp"
	"slices"

	"kintsugi/algebra"
)

// A LIMIT without an order may return any rows of its joins. More rows in a table that is joined by an inner join, or kept by another,
// only add to the result. So it is enough to join the first rows of one such table, if those fill the limit.
// If they do not, the query is planned again with more of them, and then with all.

const (
	mostPreviewed = 10_000
	// mostFirstRows bounds the rows that are taken from the table. They are so many times what the estimates ask for.
	mostFirstRows, previewMargin = 100_000, 3
	// previewGrowth multiplies them for the second try, which is the last.
	previewGrowth, mostPreviews = 30, 2
	// mostPreviewLeaves is how many of the largest tables are tried.
	mostPreviewLeaves = 3
)

// preview describes a stage that is to have limit rows, and has joined only those of the stage first.
type preview struct {
	first            *algebra.Stage
	firstRows, limit int64
}

// fellShort reports whether the table's other rows are needed. It has none if it did not fill the first stage.
func (v preview) fellShort(rows, firstRows int64) bool {
	return rows < v.limit && firstRows >= v.firstRows
}

// previewed reports false unless a preview moves far fewer rows than the best of the usual ways to cut the joins.
func (p *planner) previewed(sort *algebra.Sort, usual []option) (option, bool) {
	joins := sort.Input
	if project, ok := joins.(*algebra.Project); ok {
		joins = project.Input
	}
	isSmallCut := len(sort.Keys) == 0 && sort.Limit > 0 && sort.Offset+sort.Limit <= mostPreviewed
	if !isSmallCut || !startsJoins(joins) || !p.mayRevise() || p.noPreviews || p.shortPreviews >= mostPreviews {
		return option{}, false
	}
	fewest := movedRows(newStage(p.cheapestToGather(usual), gathered)) / 2
	if fewest < fewestReduced {
		return option{}, false
	}
	// Previews inside these would multiply the time to plan.
	p.noPreviews = true
	defer func() { p.noPreviews = false }()
	var best option
	g := p.graphOf(joins)
	for _, l := range g.largestInnerLeaves(mostPreviewLeaves) {
		rows := p.firstRowsFor(sort, l.shape.rows/g.rowsOf(g.whole()))
		if rows > min(mostFirstRows, l.shape.rows/2) {
			continue
		}
		if stage, o := p.previewFrom(sort, l.rel, int64(rows)); movedRows(stage) < fewest {
			best, fewest = o, movedRows(stage)
		}
	}
	return best, best.rel != nil
}

func (g *graph) largestInnerLeaves(most int) []*leaf {
	leaves, _ := algebra.Split(g.leaves, func(l *leaf) bool { return l.join.Kind == algebra.Inner })
	slices.SortStableFunc(leaves, func(a, b *leaf) int { return cmp.Compare(b.shape.rows, a.shape.rows) })
	return leaves[:min(len(leaves), most)]
}

// firstRowsFor is how many rows to take from a table, of which so many are expected to give one row of the joins.
func (p *planner) firstRowsFor(sort *algebra.Sort, perResult float64) float64 {
	// A few rows may all lack partners by chance.
	const spare = 10
	rows := previewMargin * float64(sort.Offset+sort.Limit+spare) * max(perResult, 1)
	if p.shortPreviews > 0 {
		rows *= previewGrowth
	}
	return rows
}

// previewFrom plans the cut over the first rows of one leaf. The result is a stage of its own, which is counted before a row is used.
func (p *planner) previewFrom(sort *algebra.Sort, leaf algebra.Rel, rows int64) (*algebra.Stage, option) {
	cut := &algebra.Sort{Input: leaf, Limit: rows}
	taken := p.cheapestToGather(p.sortedOptions(cut))
	first := newStage(taken, gathered)
	first.Rows = float64(rows)
	firstRows := algebra.Only(reread(first), leaf.Columns())
	p.profiles[firstRows] = p.estimate(cut)

	var swap func(algebra.Rel) algebra.Rel
	swap = func(r algebra.Rel) algebra.Rel {
		switch {
		case r == leaf:
			return firstRows
		case r == sort.Input || startsJoins(r):
			return algebra.MapInputs(r, swap)
		}
		return r
	}
	joined := p.cheapestToGather(p.sortedOptions(algebra.MapInputs(sort, swap).(*algebra.Sort)))
	stage := newStage(joined, gathered)
	p.previews[stage] = preview{first, rows, sort.Limit}
	return stage, option{rel: reread(stage), cost: taken.cost.plus(joined.cost), rows: joined.rows}
}

// movedRows estimates how many rows have yet to leave the shards, up to the end of a stage.
func movedRows(last *algebra.Stage) (rows float64) {
	for _, stage := range inOrder(last) {
		if len(stage.Shards) > 0 && !isKept(stage) {
			rows += stage.Rows
		}
	}
	return rows
}
