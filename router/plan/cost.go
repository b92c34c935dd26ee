package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/rewrite"
)

// cost is the work of a plan, in microseconds summed over all machines. Scans are left out:
// every plan reads the same tables, and a shard's own optimizer decides how.
type cost struct {
	// violations counts the joins that do not follow a forced strategy. It outweighs any time.
	violations int
	time       float64
}

func (c cost) plus(other cost) cost {
	return cost{c.violations + other.violations, c.time + other.time}
}

func (c cost) less(other cost) bool {
	return c.violations < other.violations || c.violations == other.violations && c.time < other.time
}

// rates are the times for one unit of work at a place.
type rates = rewrite.Costs

var routerRates = rewrite.DuckDB.Costs

const (
	byteTime = 0.005
	// weightTime is what the router takes to compute the collation weight of one text.
	weightTime = 0.7
)

func (p *planner) ratesAt(at place) *rates {
	switch {
	case at.distribution == onRouter:
		return &routerRates
	case len(at.shards) == len(p.allShards):
		return &p.meanRates
	}
	return new(p.meanOf(at.shards))
}

func (p *planner) meanOf(shards []int) (mean rates) {
	share := 1 / float64(len(shards))
	for _, shard := range shards {
		r := &p.Dialects[shard].Costs
		mean.RoundTrip += share * r.RoundTrip
		mean.SendRow += share * r.SendRow
		mean.SendCell += share * r.SendCell
		mean.ReceiveRow += share * r.ReceiveRow
		mean.ReceiveCell += share * r.ReceiveCell
		mean.Join += share * r.Join
		mean.Probe += share * r.Probe
		mean.Group += share * r.Group
	}
	return mean
}

// volume is a number of rows, with the cells and the bytes of each.
type volume struct {
	rows, cells, width float64
}

func (v volume) bytes() float64 { return v.rows * v.width }

func (p *planner) volumeOf(o option) volume {
	columns := o.rel.Columns()
	return volume{o.rows, float64(len(columns)), p.widthOf(columns)}
}

// sendCost is the cost of getting rows from a place into the router.
func (p *planner) sendCost(v volume, from place) cost {
	r := p.ratesAt(from)
	return cost{time: r.RoundTrip*max(from.shardsRunning(), 1) + v.rows*(r.SendRow+v.cells*r.SendCell) + v.bytes()*byteTime}
}

// receiveCost is the cost of giving each row to a number of a place's shards, or to the router's engine.
func (p *planner) receiveCost(v volume, to place, receivers float64) cost {
	r := p.ratesAt(to)
	return cost{time: r.RoundTrip + receivers*(v.rows*(r.ReceiveRow+v.cells*r.ReceiveCell)+v.bytes()*byteTime)}
}

// gatherCost is the cost of having rows at the router.
func (p *planner) gatherCost(v volume, from place) cost {
	if from.distribution == onRouter {
		return cost{}
	}
	return p.sendCost(v, from).plus(p.receiveCost(v, place{}, 1))
}

// option is one way to compute a tree.
type option struct {
	rel   algebra.Rel
	place place
	cost  cost
	rows  float64
	// grouped says that the partial step of the aggregation above is done.
	grouped bool
}

// mostOptions bounds the ways that are kept for one tree.
const mostOptions = 8

// keepCheapest adds an option to a list that holds the cheapest one for each place. A full list drops its costliest.
func keepCheapest(options []option, o option) []option {
	i := slices.IndexFunc(options, func(known option) bool { return known.grouped == o.grouped && known.place.equal(o.place) })
	switch {
	case i < 0 && len(options) < mostOptions:
		return append(options, o)
	case i < 0:
		i = slices.IndexFunc(options, func(worst option) bool {
			return algebra.All(options, func(other option) bool { return !worst.cost.less(other.cost) })
		})
	}
	if o.cost.less(options[i].cost) {
		options[i] = o
	}
	return options
}

func cheapest[T any](candidates []T, costOf func(T) cost) T {
	best, least := candidates[0], costOf(candidates[0])
	for _, candidate := range candidates[1:] {
		if c := costOf(candidate); c.less(least) {
			best, least = candidate, c
		}
	}
	return best
}
