package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// cost is the work of a plan, in microseconds summed over all machines. Scans are left out:
// every plan reads the same tables, and a shard's own optimizer decides how.
type cost struct {
	// defied counts the joins that do not follow a forced strategy. It outweighs any time.
	defied int
	time   float64
}

func (c cost) plus(other cost) cost { return cost{c.defied + other.defied, c.time + other.time} }

func (c cost) less(other cost) bool {
	return c.defied < other.defied || c.defied == other.defied && c.time < other.time
}

// rates are an engine's times for one unit of work. Only their rough proportions matter.
type rates struct {
	trip              float64
	sendRow, sendCell float64
	takeRow, takeCell float64
	join, group       float64
}

var (
	engineRates = [...]rates{
		schema.MySQL:    {trip: 300, sendRow: 0.3, sendCell: 0.2, takeRow: 1.5, takeCell: 1, join: 0.4, group: 0.5},
		schema.Postgres: {trip: 300, sendRow: 0.25, sendCell: 0.17, takeRow: 0.15, takeCell: 0.3, join: 0.1, group: 0.15},
		schema.DuckDB:   {trip: 700, sendRow: 0.02, sendCell: 0.09, takeRow: 0.02, takeCell: 0.06, join: 0.01, group: 0.02},
	}
	routerRates = engineRates[schema.DuckDB]
)

const (
	byteTime = 0.005
	// weightTime is what the router takes to weigh one text.
	weightTime = 0.7
)

func (p *planner) ratesAt(at place) *rates {
	switch {
	case at.spread == router:
		return &routerRates
	case len(at.shards) == len(p.every):
		return &p.meanRates
	}
	return new(p.meanOf(at.shards))
}

func (p *planner) meanOf(shards []int) (mean rates) {
	share := 1 / float64(len(shards))
	for _, shard := range shards {
		r := &engineRates[p.Engines[shard]]
		mean = rates{
			mean.trip + share*r.trip, mean.sendRow + share*r.sendRow, mean.sendCell + share*r.sendCell,
			mean.takeRow + share*r.takeRow, mean.takeCell + share*r.takeCell, mean.join + share*r.join, mean.group + share*r.group,
		}
	}
	return mean
}

// load is an amount of rows.
type load struct {
	rows, cells, width float64
}

func (l load) bytes() float64 { return l.rows * l.width }

func (p *planner) loadOf(o option) load {
	columns := o.rel.Columns()
	return load{o.rows, float64(len(columns)), p.widthOf(columns)}
}

// sending is the cost of getting rows from a place into the router.
func (p *planner) sending(l load, from place) cost {
	r := p.ratesAt(from)
	return cost{time: r.trip*max(from.runners(), 1) + l.rows*(r.sendRow+l.cells*r.sendCell) + l.bytes()*byteTime}
}

// taking is the cost of giving each row to so many shards of a place, or to the router's engine.
func (p *planner) taking(l load, to place, receivers float64) cost {
	r := p.ratesAt(to)
	return cost{time: r.trip + receivers*(l.rows*(r.takeRow+l.cells*r.takeCell)+l.bytes()*byteTime)}
}

// gathering is the cost of having rows at the router.
func (p *planner) gathering(l load, from place) cost {
	if from.spread == router {
		return cost{}
	}
	return p.sending(l, from).plus(p.taking(l, place{}, 1))
}

// option is one way to compute a tree.
type option struct {
	rel   algebra.Rel
	place place
	cost  cost
	rows  float64
	// grouped says that the aggregation above has been begun.
	grouped bool
}

// mostOptions bounds the ways that are kept for one tree.
const mostOptions = 8

// offer keeps the cheapest option for each place.
func offer(options []option, o option) []option {
	i := slices.IndexFunc(options, func(known option) bool { return known.grouped == o.grouped && known.place.equal(o.place) })
	switch {
	case i < 0 && len(options) < mostOptions:
		return append(options, o)
	case i < 0:
		i = slices.IndexFunc(options, func(worst option) bool {
			return all(options, func(other option) bool { return !worst.cost.less(other.cost) })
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
