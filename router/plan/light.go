package plan

import (
	"slices"

	"kintsugi/algebra"
)

// fewRows is the most that a light plan reads of one table, or passes between two stages.
const fewRows = 10_000

// Light reports whether a plan is expected to touch few rows, as a lookup does. It goes by keys and estimates.
func Light(p *algebra.Plan) bool {
	return !slices.ContainsFunc(p.Stages, func(stage *algebra.Stage) bool {
		return stage.Loop != nil || stage.Rows > fewRows || !readsFew(stage.Root, true)
	})
}

// readsFew takes passedOn to say that no operator above drops many rows, so that the stage's estimate holds here too.
func readsFew(r algebra.Rel, passedOn bool) bool {
	switch r := r.(type) {
	case *algebra.Scan:
		return r.Table.Rows > 0 && r.Table.Rows <= fewRows
	case *algebra.Filter:
		if slices.ContainsFunc(r.Conds, func(cond algebra.Expr) bool {
			if test := algebra.CallOf(cond, reductionName); test != nil {
				return indexed(r.Input, test.Args[0])
			}
			narrow := restrictionOf(cond)
			return indexed(r.Input, narrow.column) && (passedOn || narrow.operator == "=" || narrow.operator == "in")
		}) {
			return true
		}
	case *algebra.Sort:
		if r.Limit != algebra.NoLimit && len(r.Keys) == 0 && !algebra.ContainsRel(r.Input, doesMoreThanRead) {
			return r.Offset+r.Limit <= fewRows
		}
		passedOn = passedOn && r.Limit == algebra.NoLimit
	case *algebra.Aggregate:
		passedOn = false
	case *algebra.Join:
		left, right := readsFew(r.Left, passedOn), readsFew(r.Right, passedOn)
		return left && (right || probed(r.Right, r.On)) || right && r.Kind == algebra.Inner && probed(r.Left, r.On)
	}
	return all(algebra.Inputs(r), func(input algebra.Rel) bool { return readsFew(input, passedOn) })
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
