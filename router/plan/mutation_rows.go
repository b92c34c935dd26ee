package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// tableRows is the input of a mutation that reads only its table, with every expression in terms of the scan's columns.
type tableRows struct {
	mutation *algebra.Mutation
	scan     *algebra.Scan
	conds    []algebra.Expr
	limit    int64
	storing  schema.Storing
	// computed gives the value of each column that a projection defines.
	computed map[*algebra.Column]algebra.Expr
}

// tableRowsOf returns nil for any other input.
func tableRowsOf(m *algebra.Mutation, storing schema.Storing) *tableRows {
	rows := &tableRows{mutation: m, limit: algebra.NoLimit, storing: storing, computed: map[*algebra.Column]algebra.Expr{}}
	if m.ReadsOtherRows || !rows.take(m.Input) {
		return nil
	}
	return rows
}

func (t *tableRows) take(r algebra.Rel) bool {
	if inputs := algebra.Inputs(r); len(inputs) == 1 && !t.take(inputs[0]) {
		return false
	}
	switch r := r.(type) {
	case *algebra.Scan:
		t.scan = r
	case *algebra.Filter:
		t.conds = append(t.conds, algebra.Map(r.Conds, t.inline)...)
	case *algebra.Sort:
		t.limit = r.Limit
		return r.Offset == 0
	case *algebra.Project:
		for _, item := range r.Items {
			if item.Passes() {
				continue
			}
			t.computed[item.Col] = t.inline(item.Expr)
			if isLarge(t.computed[item.Col]) {
				return false
			}
		}
	default:
		return false
	}
	return true
}

func (t *tableRows) inline(e algebra.Expr) algebra.Expr {
	return algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
		column, _ := part.(*algebra.Column)
		return t.computed[column]
	})
}

// isLarge stops assignments that read each other from doubling an expression at every step.
func isLarge(e algebra.Expr) bool {
	const mostParts = 500
	parts := 0
	return algebra.Contains(e, func(algebra.Expr) bool {
		parts++
		return parts > mostParts
	})
}

// fixedValues is a row of the table, with the value that a condition demands of each column, or else NULL.
func (t *tableRows) fixedValues() []schema.Value {
	fixed := make([]schema.Value, len(t.mutation.Old))
	for _, cond := range t.conds {
		r := props.RestrictionOf(cond)
		ordinal := slices.Index(t.mutation.Old, r.Column)
		if ordinal < 0 || r.Operator != "=" || r.Values[0].Type().KeyFamily() != r.Column.T.KeyFamily() {
			continue
		}
		given := r.Values[0].(*algebra.Const)
		stored, err := schema.Assign(given.Value, given.T, r.Column.T)
		if err == nil && !stored.IsNull() && schema.Compare(stored, given.Value, r.Column.T.Collation) == 0 {
			fixed[ordinal] = stored
		}
	}
	return fixed
}

func (t *tableRows) asksOnlyForKey(fixed []schema.Value) bool {
	isFixed := func(ordinal int) bool { return !fixed[ordinal].IsNull() }
	return slices.ContainsFunc(t.mutation.Table.Indexes, func(key schema.Index) bool {
		return key.Unique && !key.Local && len(key.Columns) == len(t.conds) && algebra.All(key.Columns, isFixed)
	})
}

// shards lists those that may hold a row that is found, with every copy of a replicated table.
func (t *tableRows) shards() []int {
	if t.mutation.Layout.Spread == shardmap.Replicated {
		return t.mutation.Layout.Shards
	}
	shards := placeOf(t.scan).pruned(t.conds).shards
	if len(shards) == 0 {
		return t.mutation.Layout.Shards[:1] // Any shard finds that no row is meant.
	}
	return shards
}

func (t *tableRows) deletion() *algebra.Mutation {
	m := t.mutation.Over(algebra.Where(t.scan, t.conds...))
	m.Kind, m.Set = algebra.Delete, nil
	return m
}
