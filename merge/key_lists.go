package merge

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
)

// longList is the length from which a list of shard keys is split between the shards. A shard spends more on a key that it lacks
// than the router does on printing the stage for it.
const longList = 256

// isLongKeyList reports whether one of a filter's conditions lists many values of the shard key of the table below it.
// An adopted table is left out, as a row of it may lie on the wrong shard.
func isLongKeyList(filter *algebra.Filter, cond algebra.Expr) bool {
	scan, ok := filter.Input.(*algebra.Scan)
	list := algebra.CallOf(cond, "in")
	if !ok || list == nil || len(list.Args) <= longList || scan.Table.Adopted || scan.Layout.Key < 0 || !scan.Layout.Routes() {
		return false
	}
	r := props.RestrictionOf(cond)
	return r.Column != nil && slices.Contains(scan.ColumnsAt(scan.Layout.Key), r.Column) &&
		r.Values[0].Type().KeyFamily() == r.Column.T.KeyFamily()
}

func hasLongKeyList(r algebra.Rel) bool {
	filter, ok := r.(*algebra.Filter)
	if ok && slices.ContainsFunc(filter.Conds, func(cond algebra.Expr) bool { return isLongKeyList(filter, cond) }) {
		return true
	}
	return slices.ContainsFunc(algebra.Inputs(r), hasLongKeyList)
}

// withKeysOn leaves in each long list of shard keys those whose rows a shard may have.
func withKeysOn(shard int, r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, func(input algebra.Rel) algebra.Rel { return withKeysOn(shard, input) })
	filter, ok := r.(*algebra.Filter)
	if !ok {
		return r
	}
	narrowed := *filter
	narrowed.Conds = algebra.Map(filter.Conds, func(cond algebra.Expr) algebra.Expr {
		if !isLongKeyList(filter, cond) {
			return cond
		}
		layout, list := filter.Input.(*algebra.Scan).Layout, *cond.(*algebra.Call)
		// The first key always stays, as a list cannot be empty.
		held, _ := algebra.Split(list.Args[2:], func(key algebra.Expr) bool {
			return slices.Contains(layout.Holding(key.(*algebra.Const).Value), shard)
		})
		list.Args = slices.Concat(list.Args[:2], held)
		return &list
	})
	return &narrowed
}
