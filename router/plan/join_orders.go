package plan

import (
	"cmp"
	"slices"

	"kintsugi/algebra"
)

// JoinOrders holds the join orders that were found for a query, so that one of the same shape can skip the search.
// The strategies are still chosen anew, and an order is dropped if its inputs have changed in size.
type JoinOrders struct {
	orders []joinOrder
}

// joinOrder is the joins that the best plans of one graph use.
type joinOrder struct {
	leafRows []float64
	pairs    [][2]leafSet
}

// Empty reports whether the query had no order to search for.
func (m *JoinOrders) Empty() bool { return m == nil || len(m.orders) == 0 }

// fewestCachedLeaves is the least number of leaves whose order is worth remembering.
const fewestCachedLeaves = 4

// useKnownOrder joins in a remembered order, if one fits.
func (s *search) useKnownOrder() bool {
	const mostDrift = 2
	at := len(s.foundOrders.orders)
	if s.KnownOrders.Empty() || len(s.leaves) < fewestCachedLeaves || at >= len(s.KnownOrders.orders) {
		return false
	}
	order := s.KnownOrders.orders[at]
	similar := func(rows float64, l *leaf) bool { return max(rows/l.shape.rows, l.shape.rows/rows) < mostDrift }
	if !slices.EqualFunc(order.leafRows, s.leaves, similar) ||
		!algebra.All(order.pairs, func(pair [2]leafSet) bool { return s.legal(pair[0], pair[1]) }) {
		return false
	}
	s.joinPairs(order.pairs)
	s.foundOrders.orders = append(s.foundOrders.orders, order)
	return true
}

func (s *search) recordOrder() {
	if len(s.leaves) < fewestCachedLeaves {
		return
	}
	var order joinOrder
	for _, l := range s.leaves {
		order.leafRows = append(order.leafRows, l.shape.rows)
	}
	var collect func(*path)
	collect = func(p *path) {
		if p.from != nil {
			order.pairs = append(order.pairs, [2]leafSet{p.from.step.left.set, p.from.step.right.set})
			collect(p.from.left)
			collect(p.from.right)
		}
	}
	for _, p := range s.sets[s.whole()].paths {
		collect(p)
	}
	slices.SortFunc(order.pairs, func(a, b [2]leafSet) int { return cmp.Or(cmp.Compare(a[0]|a[1], b[0]|b[1]), cmp.Compare(a[0], b[0])) })
	order.pairs = slices.Compact(order.pairs)
	s.foundOrders.orders = append(s.foundOrders.orders, order)
}
