package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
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

// rates are an engine's times for one unit of work. Only their rough proportions matter.
type rates struct {
	roundTrip               float64
	sendRow, sendCell       float64
	receiveRow, receiveCell float64
	join, group             float64
}

var (
	engineRates = [...]rates{
		schema.MySQL:    {roundTrip: 300, sendRow: 0.3, sendCell: 0.2, receiveRow: 1.5, receiveCell: 1, join: 0.4, group: 0.5},
		schema.Postgres: {roundTrip: 300, sendRow: 0.25, sendCell: 0.17, receiveRow: 0.15, receiveCell: 0.3, join: 0.1, group: 0.15},
		schema.DuckDB:   {roundTrip: 700, sendRow: 0.02, sendCell: 0.09, receiveRow: 0.02, receiveCell: 0.06, join: 0.01, group: 0.02},
	}
	routerRates = engineRates[schema.DuckDB]
)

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
		r := &engineRates[p.Engines[shard]]
		mean = rates{
			mean.roundTrip + share*r.roundTrip, mean.sendRow + share*r.sendRow, mean.sendCell + share*r.sendCell,
			mean.receiveRow + share*r.receiveRow, mean.receiveCell + share*r.receiveCell,
			mean.join + share*r.join, mean.group + share*r.group,
		}
	}
	return mean
}

// volume is a number of rows, with the cells and the bytes of each.
type volume struct {
	rows, cells, width float64
}

func (l volume) bytes() float64 { return l.rows * l.width }

func (p *planner) volumeOf(o option) volume {
	columns := o.rel.Columns()
	return volume{o.rows, float64(len(columns)), p.widthOf(columns)}
}

// sendCost is the cost of getting rows from a place into the router.
func (p *planner) sendCost(l volume, from place) cost {
	r := p.ratesAt(from)
	return cost{time: r.roundTrip*max(from.runners(), 1) + l.rows*(r.sendRow+l.cells*r.sendCell) + l.bytes()*byteTime}
}

// receiveCost is the cost of giving each row to so many shards of a place, or to the router's engine.
func (p *planner) receiveCost(l volume, to place, receivers float64) cost {
	r := p.ratesAt(to)
	return cost{time: r.roundTrip + receivers*(l.rows*(r.receiveRow+l.cells*r.receiveCell)+l.bytes()*byteTime)}
}

// gatherCost is the cost of having rows at the router.
func (p *planner) gatherCost(l volume, from place) cost {
	if from.distribution == onRouter {
		return cost{}
	}
	return p.sendCost(l, from).plus(p.receiveCost(l, place{}, 1))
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
