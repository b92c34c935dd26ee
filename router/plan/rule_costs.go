package plan

import (
	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/router/normalize"
)

// ruleCosts implements normalize.Costs.
type ruleCosts struct{ *planner }

// BestKeySource picks the source with the fewest keys, if it drops most groups and is cheap to read a second time.
func (p ruleCosts) BestKeySource(input algebra.Rel, key *algebra.Column, sources []normalize.KeySource) (normalize.KeySource, bool) {
	const mostKept, leastRowsPerKey = 0.25, 10
	keysIn := func(s normalize.KeySource) float64 { return p.estimate(s.Filter).columns[s.Column].distinct }
	best := cheapest(sources, func(s normalize.KeySource) cost { return cost{time: keysIn(s)} })
	source, grouped := p.estimate(best.Filter), p.estimate(input)
	dropsMost := keysIn(best) <= mostKept*grouped.columns[key].domain
	isSmall := source.rows*leastRowsPerKey <= grouped.rows
	return best, dropsMost && isSmall && p.estimate(best.Filter.Input).rows <= p.scanned(input)
}

func (p ruleCosts) NoteNarrowed(key *algebra.Column) { p.narrowedKeys[key] = true }

func (p ruleCosts) CostlyToMove(r algebra.Rel) bool {
	forced := p.Join == Shuffle || p.Reduce != algebra.ReduceAuto
	return algebra.ContainsRel(r, props.IsPartitioned) && (forced || p.scanned(r) >= fewestReduced)
}

func (p ruleCosts) ShardsCompute(r algebra.Rel) bool {
	dialects := p.dialectsOf(p.allShards)
	return p.dialectsThatCompute(r, dialects) == dialects
}

// scanned counts the rows of the tables that a tree reads.
func (p *planner) scanned(r algebra.Rel) (rows float64) {
	if _, ok := r.(*algebra.Scan); ok {
		return p.estimate(r).rows
	}
	for _, input := range algebra.Inputs(r) {
		rows += p.scanned(input)
	}
	return rows
}
