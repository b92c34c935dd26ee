package advice

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/catalog"
	"kintsugi/router/views"
	"kintsugi/schema"
)

const (
	// leastRowsPerGroup keeps out a view that is nearly as large as its tables.
	leastRowsPerGroup = 5
	// leastShare is how much of a query's work a view must save.
	leastShare = 0.25
	// mostPartners bounds the rows that a view's join may find for each row, with room for the error of an estimate.
	mostPartners = 2
	// tinyTable is the size up to which a table is cheap to join to a view when that is read.
	tinyTable = 1000
	// mostColumns bounds the keys and measures of merged candidates, and mostViews the proposals: writers pay for each.
	mostColumns = 40
	mostViews   = 20
	// leastTime is about what a query takes that reads next to nothing.
	leastTime = 2 * time.Millisecond
)

// use is a grouping that wants a view, with the candidate that was made for it alone.
type use struct {
	query *query
	group *algebra.Aggregate
	own   *candidate
}

// design is a candidate and the groupings that it is to serve.
type design struct {
	*candidate
	uses []use
}

func (a *advisor) proposeViews(ctx context.Context, queries []*query) []Proposal {
	var uses []use
	for _, q := range queries {
		uses = append(uses, a.usesIn(ctx, q)...)
	}
	var proposals []Proposal
	designOf := map[string]design{}
	for _, d := range a.checked(ctx, merge(ctx, uses)) {
		p := a.describeView(ctx, d)
		proposals, designOf[p.Subject] = append(proposals, p), d
	}
	slices.SortFunc(proposals, byGain)
	proposals = proposals[:min(len(proposals), mostViews)]
	for _, p := range proposals {
		d := designOf[p.Subject]
		for _, u := range d.uses {
			u.query.spared += d.spares()
		}
	}
	return proposals
}

// spares counts the rows that a grouping need not read.
func (c *candidate) spares() float64 { return rowsOf(c.scans...) - c.groups() }

// usesIn lists a query's groupings that no view serves, and that one could.
func (a *advisor) usesIn(ctx context.Context, q *query) (uses []use) {
	for _, operator := range q.operators {
		group, ok := operator.(*algebra.Aggregate)
		if !ok || ctx.Err() != nil {
			continue
		}
		needs := a.tables.common(views.NeedsOf(group))
		if slices.ContainsFunc(a.Views, func(v *views.View) bool { return v.Serves(group) }) {
			q.spared += rowsOf(needs.Scans...)
			continue
		}
		for _, c := range a.candidatesFor(needs, q.shape.Zone) {
			pays := c.groups()*leastRowsPerGroup <= c.rows() && q.shareOf(c.spares()) >= leastShare
			if pays && serves(a.define(ctx, c), group) {
				uses = append(uses, use{q, group, c})
				break
			}
		}
	}
	return uses
}

// candidatesFor gives the best first. The other has only the largest table, for when some table cannot be in a view.
func (a *advisor) candidatesFor(needs views.Needs, zone string) []*candidate {
	if len(needs.Scans) == 0 || rowsOf(needs.Scans[0]) <= fewRows {
		return nil
	}
	best := newCandidate(a.tables, needs, a.joined(needs.Scans, needs.Conds), zone)
	// A view without a tiny table serves more queries, and costs that table's writers nothing.
	for _, scan := range slices.Backward(best.scans) {
		rest := slices.DeleteFunc(slices.Clone(best.scans), func(other *algebra.Scan) bool { return other == scan })
		if rowsOf(scan) > tinyTable || len(a.joined(rest, needs.Conds)) < len(rest) {
			continue
		}
		without := newCandidate(a.tables, needs, rest, zone)
		if without.groups() <= max(best.groups(), without.mostGroups()/10) {
			best = without
		}
	}
	candidates := []*candidate{best}
	if len(best.scans) > 1 {
		candidates = append(candidates, newCandidate(a.tables, needs, needs.Scans[:1], zone))
	}
	for _, c := range candidates {
		c.refine()
	}
	return candidates
}

// joined lists those of some scans that equalities connect with the first, in their order. It takes no join that multiplies
// the rows: the query may filter those first, and the view could not.
func (a *advisor) joined(scans []*algebra.Scan, conds []algebra.Expr) []*algebra.Scan {
	joins, _ := algebra.Split(conds, a.tables.isJoin)
	reached := map[*algebra.Scan]bool{scans[0]: true}
	for range scans {
		for _, scan := range scans {
			reached[scan] = reached[scan] || a.partners(scan, reached, joins) <= mostPartners
		}
	}
	connected, _ := algebra.Split(scans, func(scan *algebra.Scan) bool { return reached[scan] })
	return connected
}

// partners estimates how many of a table's rows join one row of some others. It is infinite without an equality between them.
func (a *advisor) partners(scan *algebra.Scan, others map[*algebra.Scan]bool, joins []algebra.Expr) float64 {
	var own []algebra.Expr
	theirValues := 1.0
	for _, join := range joins {
		sides := join.(*algebra.Call).Args
		for i, side := range sides {
			if other := a.tables.readBy(sides[1-i])[0]; a.tables.readBy(side)[0] == scan && others[other] {
				own = append(own, side)
				theirValues = max(theirValues, a.tables.distinct(other, sides[1-i]))
			}
		}
	}
	if own == nil {
		return math.Inf(1)
	}
	return rowsOf(scan) / max(a.tables.combinations(scan, own), theirValues)
}

// merge takes the largest candidates first, and adds each to the design with which it has the fewest groups.
func merge(ctx context.Context, uses []use) (designs []design) {
	sizes := map[*candidate]float64{}
	for _, u := range uses {
		sizes[u.own] = u.own.groups()
	}
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(sizes[b.own], sizes[a.own]) })
	for _, u := range uses {
		at, best := len(designs), u.own
		// No query is to read far more groups than it needs, unless those are few.
		limit := max(u.own.mostGroups(), min(2*sizes[u.own], u.own.rows()/leastRowsPerGroup))
		for i, d := range designs {
			both := d.merged(u.own)
			if both == nil || ctx.Err() != nil || len(both.keys)+len(both.measures) > mostColumns || d.hasLiterals() != u.own.hasLiterals() {
				continue
			}
			if groups := both.groups(); groups <= limit {
				at, best, limit = i, both, groups-1
			}
		}
		if at == len(designs) {
			designs = append(designs, design{})
		}
		designs[at] = design{best, append(designs[at].uses, u)}
	}
	return designs
}

func (c *candidate) hasLiterals() bool { return slices.ContainsFunc(c.exprs(), hasLiterals) }

// checked tries merged designs with the matcher. A grouping that one fails to serve gets its own candidate back.
func (a *advisor) checked(ctx context.Context, designs []design) (checked []design) {
	positions := map[string]int{}
	add := func(c *candidate, u use) {
		sql := a.selectOf(c, true)
		if _, known := positions[sql]; !known {
			positions[sql], checked = len(checked), append(checked, design{candidate: c})
		}
		d := &checked[positions[sql]]
		d.uses = append(d.uses, u)
	}
	for _, d := range designs {
		view := a.define(ctx, d.candidate)
		for _, u := range d.uses {
			if serves(view, u.group) {
				add(d.candidate, u)
			} else {
				add(u.own, u)
			}
		}
	}
	return checked
}

// define binds a candidate from its SQL, as CREATE MATERIALIZED VIEW would. It is nil for one that would be refused.
func (a *advisor) define(ctx context.Context, c *candidate) *views.View {
	view, err := a.TryView(ctx, catalog.Materialization{
		View: a.viewName(c), Select: a.selectOf(c, false), Zone: c.zone, Collation: schema.DefaultCollation,
	})
	if err != nil {
		return nil
	}
	view.Table = view.NewTable()
	return view
}

func serves(view *views.View, group *algebra.Aggregate) bool {
	return view != nil && view.Serves(group)
}

// dependsOnZone reports whether a candidate would be another view if it were made in another time zone.
func (a *advisor) dependsOnZone(ctx context.Context, c *candidate) bool {
	const oddZone = "-11:59"
	moved := *c
	moved.zone = oddZone
	here, there := a.define(ctx, c), a.define(ctx, &moved)
	return c.zone == oddZone || here == nil || there == nil || !here.Equal(there)
}

func (a *advisor) describeView(ctx context.Context, d design) Proposal {
	spared := map[*query]float64{}
	for _, u := range d.uses {
		spared[u.query] += d.spares()
	}
	saved := savings{}
	for q, rows := range spared {
		saved[q] = time.Duration(q.shareOf(rows) * float64(max(q.meanTime()-leastTime, 0)))
	}
	p := saved.proposal(View, fmt.Sprintf("about %s rows become %s", roughly(d.rows()), roughly(d.groups())))
	p.Subject, p.Action = a.viewName(d.candidate).In(a.Database), a.createView(d.candidate, a.dependsOnZone(ctx, d.candidate))
	p.HasLiterals, p.Cost = d.hasLiterals(), a.costToWriters(d.candidate)
	return p
}

// costToWriters follows what package views does to keep a view current.
func (a *advisor) costToWriters(c *candidate) string {
	if slices.ContainsFunc(c.scans, func(scan *algebra.Scan) bool { return scan.Table.Adopted }) {
		return "it changes with the mirrors of its tables, so the application's writers pay nothing"
	}
	costs := []string{fmt.Sprintf("commits to %s take turns, and each groups its rows once more", listTables(c.scans))}
	for _, join := range c.joins {
		for _, column := range algebra.Reads(join) {
			scan := a.tables.scanOf[column]
			leads := func(index schema.Index) bool { return index.Columns[0] == ordinalOf(scan, column) }
			if rowsOf(scan) > fewRows && !slices.ContainsFunc(scan.Table.Indexes, leads) {
				costs = append(costs, fmt.Sprintf("a change to its partners scans %s, which has no index on %s", nameOf(scan), column.Name))
			}
		}
	}
	if slices.ContainsFunc(c.storedMeasures(), measure.isRecomputed) {
		costs = append(costs, fmt.Sprintf("a delete or an update may read its group again, of about %s rows", roughly(c.rows()/c.groups())))
	}
	return strings.Join(costs, "; ")
}

// isRecomputed reports whether a value cannot just be taken out of the measure.
func (m measure) isRecomputed() bool {
	sumsFloats := m.fn == aggregates.Sum && m.arg.Type().Kind() == schema.KindFloat
	return sumsFloats || m.fn == aggregates.Min || m.fn == aggregates.Max || m.fn == aggregates.DistinctSketch
}

func listTables(scans []*algebra.Scan) string {
	names := algebra.Map(scans, func(scan *algebra.Scan) string { return string(nameOf(scan)) })
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
