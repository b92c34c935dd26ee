package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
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

// limitBelow puts the limit as deep as it can. That is worthwhile only below a join with a partitioned table.
func limitBelow(r algebra.Rel, limit *algebra.Sort, worthwhile bool) algebra.Rel {
	keys := algebra.Exprs(limit)
	switch r := r.(type) {
	case *algebra.Project:
		if defined := props.DefinitionsOf(r.Items); defined.CanInline(keys...) {
			return algebra.WithInputs(r, limitBelow(r.Input, algebra.MapExprs(limit, defined.Inline).(*algebra.Sort), worthwhile))
		}
	case *algebra.Join:
		if (r.Kind == algebra.Left || r.Kind == algebra.Mark) && algebra.All(keys, algebra.Outputs(r.Left).Covers) {
			worthwhile = worthwhile || algebra.ContainsRel(r.Right, props.IsPartitioned)
			return algebra.WithInputs(r, limitBelow(r.Left, limit, worthwhile), r.Right)
		}
	}
	if !worthwhile || slices.ContainsFunc(keys, props.Immovable) || props.Unique(r, nil) {
		return r
	}
	return algebra.WithInputs(limit, r)
}
