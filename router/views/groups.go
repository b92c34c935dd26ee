package views

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// group is a row of a view's table. Nil stands for a group without rows.
type group []schema.Value

func (v *View) rowsIn(g group) int64 {
	if g == nil {
		return 0
	}
	return g[v.firstMeasure()].Int()
}

// united is one group over the rows of two.
func (v *View) united(a, b group) (group, error) {
	if a == nil {
		return b, nil
	}
	if b == nil {
		return a, nil
	}
	both := slices.Clone(a)
	for i, agg := range v.measures {
		at := v.firstMeasure() + i
		value, err := combine(agg, a[at], b[at])
		if err != nil {
			return nil, err
		}
		both[at] = value
	}
	return both, nil
}

// replaced is a stored group after it has lost some of its rows and gained others.
// It reports false where only the remaining rows can tell, as when the greatest value is among the lost.
func (v *View) replaced(stored, lost, gained group) (_ group, known bool, err error) {
	if v.rowsIn(stored) == v.rowsIn(lost) {
		return gained, true, nil
	}
	if v.rowsIn(stored) < v.rowsIn(lost) {
		return nil, false, nil // Someone has written to the shards directly.
	}
	rest := slices.Clone(stored)
	for i, agg := range v.measures {
		at := v.firstMeasure() + i
		if lost == nil || lost[at].IsNull() {
			continue
		}
		var incoming schema.Value
		if gained != nil {
			incoming = gained[at]
		}
		switch {
		case agg.Fn == aggregates.Count:
			rest[at] = schema.IntValue(stored[at].Int() - lost[at].Int())
		case agg.Fn != aggregates.Sum:
			if !outlasts(agg, stored[at], lost[at], incoming) {
				return nil, false, nil
			}
		case stored[v.firstMeasure()+v.termCounts[i]] == lost[v.firstMeasure()+v.termCounts[i]]:
			rest[at] = schema.Value{}
		case agg.Col.T.Kind() == schema.KindFloat:
			return nil, false, nil // A subtraction would leave the rounding errors behind.
		default:
			rest[at], err = combine(agg, stored[at], schema.DecimalValue(lost[at].Unscaled().Negate(), lost[at].Scale()))
			if err != nil {
				return nil, false, err
			}
		}
	}
	result, err := v.united(rest, gained)
	return result, true, err
}

// outlasts reports whether a stored extreme or sketch, combined with the incoming one, shows no trace of the lost one.
func outlasts(agg algebra.Agg, stored, lost, incoming schema.Value) bool {
	if covering, _ := combine(agg, lost, incoming); covering == incoming {
		return true
	}
	return agg.Fn != aggregates.DistinctSketch && schema.Compare(stored, lost, agg.Col.T.Collation) != 0
}

// combine gives a measure over the rows of two. Of equal extremes it takes the second, whose spelling is the newer.
func combine(agg algebra.Agg, a, b schema.Value) (schema.Value, error) {
	switch {
	case a.IsNull():
		return b, nil
	case b.IsNull():
		return a, nil
	case agg.Fn == aggregates.Count:
		return schema.IntValue(a.Int() + b.Int()), nil
	case agg.Fn == aggregates.DistinctSketch:
		return schema.TextValue(mergeSketches(a.Text(), b.Text())), nil
	case agg.Fn == aggregates.Sum && a.Kind() == schema.KindFloat:
		return schema.FloatValue(a.Float() + b.Float()), nil
	case agg.Fn == aggregates.Sum:
		sum := a.Unscaled().Add(b.Unscaled())
		if !sum.FitsInPrecision(schema.MaxDigits) {
			return schema.Value{}, schema.ErrTooManyDigits
		}
		return schema.DecimalValue(sum, a.Scale()), nil
	}
	order := schema.Compare(a, b, agg.Col.T.Collation)
	if agg.Fn == aggregates.Min && order < 0 || agg.Fn == aggregates.Max && order > 0 {
		return a, nil
	}
	return b, nil
}

// mergeSketches keeps the least of the cells of two sketches, which have them in order.
func mergeSketches(a, b string) string {
	const width = functions.CellDigits
	var merged strings.Builder
	for a != "" && b != "" {
		least := min(a[:width], b[:width])
		merged.WriteString(least)
		a, b = strings.TrimPrefix(a, least), strings.TrimPrefix(b, least)
	}
	all := merged.String() + a + b
	return all[:min(len(all), functions.MostCells*width)]
}
