// Package advice proposes materialized views, mirrors and placements for the queries that a router has seen.
//
// Views come first. Each grouping gets the candidate that would serve it whatever the values in its filters, and candidates over
// the same joins are merged while their groups stay few (Agrawal, Chaudhuri and Narasayya, "Automated Selection of Materialized
// Views and Indexes for SQL Databases", 2000). A proposal is bound from its own SQL and tried with the matcher of package views.
// Mirrors and placements are for the queries that no view serves.
package advice

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"kintsugi/catalog"
	"kintsugi/router/activity"
	"kintsugi/router/bind"
	"kintsugi/router/plan"
	"kintsugi/router/views"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Estate is the tables and their copies as they are now.
type Estate struct {
	Catalog bind.ViewCatalog
	// Database names the default one.
	Database string
	Views    []*views.View
	Options  plan.Options
	// TryView binds a view, and fails if it could not be made.
	TryView func(context.Context, catalog.Materialization) (*views.View, error)
	// Placement says how a table lies.
	Placement func(schema.Name) shardmap.Placement
	// CanMirror reports whether a table has no mirror, and could have one.
	CanMirror func(schema.Name) bool
}

// Kind is what a proposal would add or change.
type Kind string

// The kinds of proposal.
const (
	View      Kind = "view"
	Mirror    Kind = "mirror"
	Placement Kind = "placement"
)

// Proposal is one piece of advice.
type Proposal struct {
	Kind Kind
	// Subject names the view or the tables. Action is a view's statement, and otherwise says what to do.
	Subject, Action string
	// HasLiterals says that a view's definition holds a value from a query.
	HasLiterals bool
	// Queries counts the shapes that gain. Their Runs took Time, and would have taken about Expected.
	Queries        int
	Runs           int64
	Time, Expected time.Duration
	// Gain and Cost are for people to read.
	Gain, Cost string
}

// Propose gives the views, then the mirrors, then the placements. Within a kind, the greatest gain comes first.
func Propose(ctx context.Context, shapes []activity.Shape, estate Estate) ([]Proposal, error) {
	a := &advisor{Estate: estate, tables: newTables()}
	queries := bindShapes(ctx, estate.Catalog, estate.Database, shapes)
	proposals := a.proposeViews(ctx, queries)
	unserved := slices.DeleteFunc(queries, (*query).servedByViews)
	proposals = slices.Concat(proposals, a.proposeMirrors(unserved), a.proposePlacements(ctx, unserved))
	return proposals, context.Cause(ctx)
}

type advisor struct {
	Estate
	tables *tables
}

// fewRows is the size up to which a table is read about as fast as any copy of it.
const fewRows = 10_000

// savings has, for each query that gains, the time that one run would save.
type savings map[*query]time.Duration

// proposal adds up the savings. The reason says where they come from.
func (s savings) proposal(kind Kind, reason string) Proposal {
	p := Proposal{Kind: kind}
	shapes := map[*activity.Shape]bool{}
	for q, saved := range s {
		shapes[q.shape] = true
		p.Expected -= saved * time.Duration(q.shape.Runs) / time.Duration(q.examples)
	}
	for shape := range shapes {
		p.Runs += shape.Runs
		p.Time += shape.Time
	}
	p.Queries, p.Expected = len(shapes), p.Time+p.Expected
	p.Gain = fmt.Sprintf("about %s times as fast: %s", roughly(float64(p.Time)/float64(max(p.Expected, 1))), reason)
	return p
}

func byGain(a, b Proposal) int {
	return cmp.Or(cmp.Compare(b.Time-b.Expected, a.Time-a.Expected), cmp.Compare(a.Subject, b.Subject))
}

// roughly prints an estimate to two digits.
func roughly(estimate float64) string {
	if estimate < 10 {
		return strconv.FormatFloat(math.Round(estimate*10)/10, 'f', -1, 64)
	}
	unit := math.Pow(10, math.Floor(math.Log10(estimate))-1)
	digits := strconv.FormatFloat(math.Round(estimate/unit)*unit, 'f', 0, 64)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
