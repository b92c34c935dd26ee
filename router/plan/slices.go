package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
)

// DuckDB's own spilling fails on a join whose sides are both several times its memory. Such a join is cut
// by a hash of its key into slices, which run one after the other: rows of different slices cannot be partners.
// Picking a slice reads all rows, so each side is first cut into partitions, and each partition into as many slices.
const (
	joinPartitions = 8
	joinSlices     = joinPartitions * joinPartitions
)

// slicingKeys returns the two sides of an equality that a join's partners satisfy, or nil.
func slicingKeys(r algebra.Rel) []algebra.Expr {
	join, ok := r.(*algebra.Join)
	if !ok {
		return nil
	}
	for _, cond := range join.On {
		if !props.EquatesColumns(cond) && !props.EquatesExpression(cond) {
			continue
		}
		keys := algebra.CallOf(cond, "=").Args
		for _, keys := range [][]algebra.Expr{keys, {keys[1], keys[0]}} {
			if algebra.Outputs(join.Left).Covers(keys[0]) && algebra.Outputs(join.Right).Covers(keys[1]) {
				return keys
			}
		}
	}
	return nil
}

func maySlice(stage *algebra.Stage) bool {
	hasKeys := func(r algebra.Rel) bool { return slicingKeys(r) != nil }
	return len(stage.Shards) == 0 && stage.Loop == nil && algebra.ContainsRel(stage.Root, hasKeys)
}

// sliceJoins rewrites the stages at the router in place. They gain sources.
func sliceJoins(stages []*algebra.Stage) {
	for _, stage := range slices.DeleteFunc(slices.Clone(stages), func(s *algebra.Stage) bool { return !maySlice(s) }) {
		stage.Root = sliced(stage.Root)
	}
}

func sliced(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, sliced)
	keys := slicingKeys(r)
	if keys == nil {
		return r
	}
	left, right := slicer(algebra.Inputs(r)[0], keys[0]), slicer(algebra.Inputs(r)[1], keys[1])
	union := &algebra.Union{Cols: r.Columns()}
	for slice := range int64(joinSlices) {
		stage := &algebra.Stage{Root: algebra.WithInputs(r, left(slice), right(slice)), Exchange: gathered}
		branch := &algebra.Receive{From: stage, Cols: algebra.Twins(union.Cols)}
		union.Branches = append(union.Branches, branch)
		union.Sources = append(union.Sources, branch.Cols)
	}
	return union
}

// slicer has a tree's rows computed and numbered once, and gives those of each slice.
func slicer(r algebra.Rel, key algebra.Expr) func(slice int64) algebra.Rel {
	number := algebra.NewItem("slice", functions.Slice(key, joinSlices))
	numbered := receive(&algebra.Stage{Root: algebra.WithItems(r, number), Exchange: gathered})
	compare := func(operator string, slice int64) algebra.Expr {
		return functions.Must(operator, number.Col, algebra.IntConst(slice))
	}
	var partitions []algebra.Rel
	for first := int64(0); first < joinSlices; first += joinPartitions {
		partition := algebra.Where(numbered, compare(">=", first), compare("<", first+joinPartitions))
		partitions = append(partitions, receive(&algebra.Stage{Root: partition, Exchange: gathered}))
	}
	return func(slice int64) algebra.Rel {
		return algebra.Only(algebra.Where(partitions[slice/joinPartitions], compare("=", slice)), r.Columns())
	}
}
