package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/shardmap"
)

// Embedded shards are files of one engine, so a connection to any of them can read them all. A query that needs no other shard
// is given to the first as if that held every row: it is planned once and not once a shard, and no row passes the router.

// shardsReadTogether lists the shards of a normalized query that is to be run so. It is nil for any other.
func (p *planner) shardsReadTogether(rel algebra.Rel) []int {
	if p.Files == nil || p.Join != Auto || p.Reduce != algebra.ReduceAuto || p.ScansOnly {
		return nil
	}
	var all []int
	// able lists the shards that could each answer alone.
	able, possible := p.allShards, true
	note := func(scan *algebra.Scan, at place) *algebra.Scan {
		all = unite(all, scan.Layout.Shards)
		isPlain := !scan.Table.Adopted && scan.ShardColumn() == nil && len(scan.Layout.LocalIDs) == 0
		possible = possible && isPlain && at.distribution != onRouter
		able = intersect(able, at.shards)
		if !at.onOneShard() {
			able = nil
		}
		return scan
	}
	mapScans(rel, note)
	// A shared query is normalized only later, so its filters do not count here.
	seen := map[*algebra.Shared]bool{}
	algebra.ContainsRel(rel, func(part algebra.Rel) bool {
		if reuse, ok := part.(*algebra.Reuse); ok {
			algebra.EachScan(reuse, seen, func(scan *algebra.Scan) { note(scan, placeOf(scan)) })
		}
		return false
	})
	if !possible || len(able) > 0 || slices.ContainsFunc(all, func(shard int) bool { return p.Files[shard] == "" }) {
		return nil
	}
	return all
}

// readingTogether puts each table of a normalized tree on the first shard, as the union of the files that can hold a wanted row.
func (p *planner) readingTogether(rel algebra.Rel) algebra.Rel {
	if p.together == nil {
		return rel
	}
	first := &shardmap.Layout{Spread: shardmap.Pinned, Shards: p.together[:1], Key: -1}
	return mapScans(rel, func(scan *algebra.Scan, at place) *algebra.Scan {
		united := *scan
		united.Layout, united.Files = first, algebra.Pick(p.Files, at.shards)
		if at.distribution == copies {
			united.Files = united.Files[:1]
		}
		return &united
	})
}

// mapScans gives each scan with its place under the filter above it.
func mapScans(r algebra.Rel, replace func(*algebra.Scan, place) *algebra.Scan) algebra.Rel {
	switch r := r.(type) {
	case *algebra.Scan:
		return replace(r, placeOf(r))
	case *algebra.Filter:
		if scan, ok := r.Input.(*algebra.Scan); ok {
			return algebra.WithInputs(r, replace(scan, placeOf(scan).pruned(r.Conds)))
		}
	}
	if len(algebra.Inputs(r)) == 0 {
		return r
	}
	return algebra.MapInputs(r, func(input algebra.Rel) algebra.Rel { return mapScans(input, replace) })
}
