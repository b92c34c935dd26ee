package advice

import (
	"fmt"
	"slices"
	"time"

	"kintsugi/algebra"
	"kintsugi/rewrite"
	"kintsugi/router/plan"
	"kintsugi/schema"
)

// roundTime is about what a query waits for its mirrors where the shards are quiet.
const roundTime = 10 * time.Millisecond

// mirrorSet is tables that queries join. They are proposed together, since a table without a mirror can spoil the others'.
type mirrorSet struct {
	scans []*algebra.Scan
	saved savings
}

func (a *advisor) proposeMirrors(queries []*query) []Proposal {
	var sets []mirrorSet
	for _, q := range queries {
		scans, _ := algebra.Split(q.scans, func(scan *algebra.Scan) bool { return a.CanMirror(nameOf(scan)) })
		saved := savedByMirrors(q, rowsOf(scans...))
		if rowsOf(scans...) <= fewRows || float64(saved) < leastShare*float64(q.meanTime()) {
			continue
		}
		set := mirrorSet{scans, savings{q: saved}}
		overlapping, rest := algebra.Split(sets, set.overlaps)
		for _, other := range overlapping {
			set.scans = append(set.scans, other.scans...)
			for q, saved := range other.saved {
				set.saved[q] = saved
			}
		}
		sets = append(rest, set)
	}
	proposals := algebra.Map(sets, a.describeMirrors)
	slices.SortFunc(proposals, byGain)
	return proposals
}

// savedByMirrors takes the embedded engine to join and group each of some rows once.
func savedByMirrors(q *query, rows float64) time.Duration {
	costs := rewrite.DuckDB.Costs
	embedded := time.Duration(rows * (costs.Join + costs.Group) * float64(time.Microsecond))
	return time.Duration(q.shareOf(rows)*float64(q.meanTime())) - embedded - roundTime
}

func (s mirrorSet) overlaps(other mirrorSet) bool {
	return slices.ContainsFunc(s.scans, func(scan *algebra.Scan) bool {
		return slices.Contains(algebra.Map(other.scans, nameOf), nameOf(scan))
	})
}

func (a *advisor) describeMirrors(set mirrorSet) Proposal {
	bytes, counted := 0.0, map[schema.Name]bool{}
	for _, scan := range set.scans {
		if !counted[nameOf(scan)] {
			counted[nameOf(scan)] = true
			bytes += float64(plan.SizeOf(scan.Table).Data)
		}
	}
	p := set.saved.proposal(Mirror, "scans read columns in the warehouse, and leave the shards alone")
	p.Subject = listTables(set.scans)
	p.Action = "set up their shards as sources, give each of these tables mirror: true in the topology, and restart the router"
	if !a.Options.Dialects[0].Embedded {
		p.Action = "make the first shard of the warehouse an embedded one, " + p.Action
	}
	p.Cost = fmt.Sprintf("writers do not wait; the router follows the shards' logs, and keeps a copy of up to %s MB", roughly(max(bytes/1e6, 1)))
	return p
}
