package plan

import (
	"slices"

	"kintsugi/algebra"
)

// mostPushedRows is the largest limit that is worth a step of its own below a join.
const mostPushedRows = 10_000

// pushLimits repeats a small limit below the joins that keep every left row, where the order reads
// only that side. Each left row gives at least one row, so the first of all come from the first of those.
func pushLimits(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, pushLimits)
	sort, ok := r.(*algebra.Sort)
	if !ok || sort.Limit == algebra.NoLimit || sort.Offset+sort.Limit > mostPushedRows {
		return r
	}
	return algebra.WithInputs(sort, limitBelow(sort.Input, &algebra.Sort{Keys: sort.Keys, Limit: sort.Offset + sort.Limit}, false))
}

// limitBelow applies the limit as deep as it can, if that is past a join with rows that lie elsewhere.
func limitBelow(r algebra.Rel, limit *algebra.Sort, pays bool) algebra.Rel {
	keys := algebra.Exprs(limit)
	switch r := r.(type) {
	case *algebra.Project:
		if defined := definitionsOf(r.Items); defined.inlinable(keys...) {
			return algebra.WithInputs(r, limitBelow(r.Input, algebra.MapExprs(limit, defined.inline).(*algebra.Sort), pays))
		}
	case *algebra.Join:
		if (r.Kind == algebra.Left || r.Kind == algebra.Mark) && all(keys, columnsOf(r.Left).Covers) {
			return algebra.WithInputs(r, limitBelow(r.Left, limit, pays || algebra.ContainsRel(r.Right, isSpread)), r.Right)
		}
	}
	if !pays || slices.ContainsFunc(keys, pinned) || unique(r, nil) {
		return r
	}
	return algebra.WithInputs(limit, r)
}

func isSpread(r algebra.Rel) bool {
	scan, ok := r.(*algebra.Scan)
	return ok && placeOf(scan).spread == parts
}
