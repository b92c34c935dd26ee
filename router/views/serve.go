package views

import (
	"cmp"
	"slices"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/schema"
)

// Verdict says that a view served a grouping, or why one over some of its tables did not.
type Verdict struct {
	View *View
	// Obstacle is empty for a view that served.
	Obstacle string
}

// Serve gives a query that has the same rows, and reads views in the place of their tables wherever it can.
// WhyNotCurrent is empty for a view that has the rows which the statement is to see.
func Serve(query algebra.Rel, views []*View, whyNotCurrent func(*View) string) (algebra.Rel, []Verdict) {
	s := &server{views: slices.Clone(views), whyNotCurrent: whyNotCurrent, shared: map[*algebra.Shared]*algebra.Shared{}}
	slices.SortStableFunc(s.views, byPromise)
	served := s.rel(query)
	if !slices.ContainsFunc(s.verdicts, func(v Verdict) bool { return v.Obstacle == "" }) {
		return query, s.verdicts
	}
	return served, s.verdicts
}

// byPromise puts first the views that save the most joins, and among those the smallest.
func byPromise(a, b *View) int {
	rows := 0
	if a.Table.Rows > 0 && b.Table.Rows > 0 {
		rows = cmp.Compare(a.Table.Rows, b.Table.Rows)
	}
	return cmp.Or(cmp.Compare(len(b.scans), len(a.scans)), rows, cmp.Compare(len(a.keys), len(b.keys)))
}

type server struct {
	views         []*View
	whyNotCurrent func(*View) string
	verdicts      []Verdict
	// shared has the rewritten form of each shared query.
	shared map[*algebra.Shared]*algebra.Shared
}

func (s *server) rel(r algebra.Rel) algebra.Rel {
	switch node := r.(type) {
	case *algebra.Aggregate:
		r = s.grouping(node)
	case *algebra.Reuse:
		return &algebra.Reuse{Source: s.sharedQuery(node.Source), Cols: node.Cols}
	}
	return algebra.MapExprs(algebra.MapInputs(r, s.rel), s.expr)
}

func (s *server) expr(e algebra.Expr) algebra.Expr {
	return algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
		subquery, ok := part.(*algebra.Subquery)
		if !ok {
			return nil
		}
		served := *subquery
		served.Input = s.rel(subquery.Input)
		return &served
	})
}

// sharedQuery rewrites a shared query once, so that its readers still share it.
func (s *server) sharedQuery(source *algebra.Shared) *algebra.Shared {
	if s.shared[source] != nil {
		return s.shared[source]
	}
	served := new(*source)
	s.shared[source] = served
	if source.Previous != nil {
		s.shared[source.Previous] = source.Previous
	}
	served.Input = s.rel(source.Input)
	if source.Step != nil {
		served.Step = s.rel(source.Step)
	}
	return served
}

func (s *server) grouping(group *algebra.Aggregate) *algebra.Aggregate {
	b := flatten(group.Input)
	var chosen *algebra.Aggregate
	for _, v := range s.views {
		served, obstacle := v.serve(group, b)
		if served != nil {
			obstacle = s.whyNotCurrent(v)
		} else if obstacle == "" {
			continue
		}
		switch {
		case obstacle != "":
		case chosen != nil:
			obstacle = "another view serves"
		default:
			chosen = served
		}
		if verdict := (Verdict{v, obstacle}); !slices.Contains(s.verdicts, verdict) {
			s.verdicts = append(s.verdicts, verdict)
		}
	}
	return cmp.Or(chosen, group)
}

// serve gives a grouping over the view, or the obstacle. It gives neither if the two have no table in common.
func (v *View) serve(group *algebra.Aggregate, b *block) (served *algebra.Aggregate, obstacle string) {
	candidates := algebra.Map(v.scans, b.scansLike)
	if !slices.ContainsFunc(candidates, func(scans []*algebra.Scan) bool { return scans != nil }) {
		return nil, ""
	}
	pairings := [][]*algebra.Scan{nil}
	for i, scans := range candidates {
		pairings = extended(pairings, scans)
		if len(pairings) == 0 {
			// Foreign keys are not enforced, so no join can be taken to keep every row.
			return nil, "its inner join with " + v.scans[i].Table.Name + " may drop or repeat rows"
		}
	}
	for _, paired := range pairings {
		m := newMatch(v, paired)
		if served = m.rewrite(group, b); m.obstacle == "" {
			return served, ""
		}
		obstacle = cmp.Or(obstacle, m.obstacle)
	}
	return nil, obstacle
}

// scansLike lists the leaves that read the same table as a scan.
func (b *block) scansLike(model *algebra.Scan) (scans []*algebra.Scan) {
	for _, leaf := range b.leaves {
		scan, ok := leaf.(*algebra.Scan)
		if ok && sameTable(scan.Table, model.Table) {
			scans = append(scans, scan)
		}
	}
	return scans
}

// sameTable compares the columns of an adopted table, which has no epoch.
func sameTable(a, b *schema.Table) bool {
	if a.QualifiedName() != b.QualifiedName() || a.Epoch != b.Epoch || a.AtRouter != b.AtRouter {
		return false
	}
	return !a.Adopted || a == b || catalog.SameColumns(a, b)
}

// mostPairings bounds the tries for a query that reads a table many times.
const mostPairings = 64

// extended gives each pairing with each further scan that it lacks.
func extended(pairings [][]*algebra.Scan, scans []*algebra.Scan) (longer [][]*algebra.Scan) {
	for _, pairing := range pairings {
		for _, scan := range scans {
			if !slices.Contains(pairing, scan) && len(longer) < mostPairings {
				longer = append(longer, append(slices.Clip(pairing), scan))
			}
		}
	}
	return longer
}
