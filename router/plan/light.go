package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
)

// fewRows is the most that a light plan reads of one table, or passes between two stages.
const fewRows = 10_000

// Light reports whether a plan is expected to touch few rows, as a lookup does. It goes by keys and estimates.
func Light(p *algebra.Plan) bool {
	if r, ok := p.Reviser.(*reviser); ok && len(r.previews) > 0 {
		return false // It may end with all rows.
	}
	return !slices.ContainsFunc(p.Stages, func(stage *algebra.Stage) bool {
		return stage.Loop != nil || stage.Rows > fewRows || !readsFew(stage.Root, true)
	})
}

// readsFew reports whether a tree reads few rows. With estimateHolds, no operator above drops many rows,
// so the stage's small estimate applies to this tree too.
func readsFew(r algebra.Rel, estimateHolds bool) bool {
	switch r := r.(type) {
	case *algebra.Scan:
		return r.Table.Rows > 0 && r.Table.Rows <= fewRows
	case *algebra.Filter:
		if slices.ContainsFunc(r.Conds, func(cond algebra.Expr) bool {
			if test := algebra.CallOf(cond, reductionName); test != nil {
				return indexed(r.Input, test.Args[0])
			}
			narrow := props.RestrictionOf(cond)
			return indexed(r.Input, narrow.Column) && (estimateHolds || narrow.Operator == "=" || narrow.Operator == "in")
		}) {
			return true
		}
	case *algebra.Sort:
		if r.Limit != algebra.NoLimit && len(r.Keys) == 0 && !algebra.ContainsRel(r.Input, doesMoreThanRead) {
			return r.Offset+r.Limit <= fewRows
		}
		estimateHolds = estimateHolds && r.Limit == algebra.NoLimit
	case *algebra.Aggregate:
		estimateHolds = false
	case *algebra.Join:
		left, right := readsFew(r.Left, estimateHolds), readsFew(r.Right, estimateHolds)
		return left && (right || probed(r.Right, r.On)) || right && r.Kind == algebra.Inner && probed(r.Left, r.On)
	}
	return algebra.All(algebra.Inputs(r), func(input algebra.Rel) bool { return readsFew(input, estimateHolds) })
}

func doesMoreThanRead(r algebra.Rel) bool {
	switch r.(type) {
	case *algebra.Scan, *algebra.Project:
		return false
	}
	return true
}

// probed reports whether a join can find a table's rows through an index.
func probed(r algebra.Rel, on []algebra.Expr) bool {
	return slices.ContainsFunc(on, func(cond algebra.Expr) bool {
		equal := algebra.CallOf(cond, "=")
		return equal != nil && (indexed(r, equal.Args[0]) || indexed(r, equal.Args[1]))
	})
}

// indexed reports whether a tree only reads a table, of which an expression is the first column of an index.
func indexed(r algebra.Rel, e algebra.Expr) bool {
	switch r := r.(type) {
	case *algebra.Filter:
		return indexed(r.Input, e)
	case *algebra.Project:
		return indexed(r.Input, e)
	case *algebra.Scan:
		column, _ := e.(*algebra.Column)
		at := slices.Index(r.Cols, column)
		for _, index := range r.Table.Indexes {
			if at >= 0 && index.Columns[0] == r.Ordinals[at] {
				return true
			}
		}
	}
	return false
}

// Calls reports whether any stage of a plan calls the named function.
func Calls(p *algebra.Plan, function string) bool {
	return slices.ContainsFunc(p.Stages, func(stage *algebra.Stage) bool { return stage.Root != nil && algebra.Calls(stage.Root, function) })
}
