package stats

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"kintsugi/schema"
)

const (
	// keptRows is the size of the sample that the planner tries conditions on.
	keptRows = 1000
	mostHot  = 10
	// unknownWidth is the guess for the values that are too long to sample.
	unknownWidth = 100
)

// Summarize describes a table of so many rows from a sample of the columns with these ordinals.
func Summarize(table *schema.Table, total int64, ordinals []int, rows [][]schema.Value) *schema.Statistics {
	stats := &schema.Statistics{Rows: total, Columns: make([]schema.ColumnStatistics, len(table.Columns))}
	for i := range stats.Columns {
		stats.Columns[i] = schema.ColumnStatistics{Distinct: float64(total), Width: unknownWidth}
	}
	if len(rows) == 0 {
		return stats
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] }) //nolint:gosec // It must repeat.
	for i, ordinal := range ordinals {
		values := make([]schema.Value, len(rows))
		for j, row := range rows {
			values[j] = row[i]
		}
		stats.Columns[ordinal] = summarizeColumn(values, table.Columns[ordinal].Type, float64(total))
	}
	for _, index := range table.Indexes {
		if column := &stats.Columns[index.Columns[0]]; index.Unique && len(index.Columns) == 1 {
			column.Distinct = float64(total) * (1 - column.NullShare)
		}
	}
	return stats
}

func summarizeColumn(values []schema.Value, t schema.Type, total float64) schema.ColumnStatistics {
	column := schema.ColumnStatistics{Sample: slices.Clone(values[:min(len(values), keptRows)]), Width: 8}
	var distinct []schema.HotValue
	positions := map[string]int{}
	var key []byte
	present, bytes := 0.0, 0
	for _, v := range values {
		if v.IsNull() {
			continue
		}
		key = schema.AppendKey(key[:0], v, t.Collation)
		if _, seen := positions[string(key)]; !seen {
			positions[string(key)], distinct = len(distinct), append(distinct, schema.HotValue{Value: v})
		}
		distinct[positions[string(key)]].Share++
		present, bytes = present+1, bytes+len(v.Text())
	}
	drawn := float64(len(values))
	if column.NullShare = 1 - present/drawn; present == 0 {
		return column
	}
	if bytes > 0 {
		column.Width = 4 + float64(bytes)/drawn
	}
	const fewest, timesTheMean = 20, 10
	once, found := 0.0, float64(len(distinct))
	slices.SortStableFunc(distinct, func(a, b schema.HotValue) int { return cmp.Compare(b.Share, a.Share) })
	for i, d := range distinct {
		if d.Share == 1 {
			once++
		} else if i < mostHot && d.Share >= fewest && d.Share > min(timesTheMean*present/found, drawn/4) {
			column.Hot = append(column.Hot, schema.HotValue{Value: d.Value, Share: d.Share / drawn})
		}
	}
	// This is the estimator Duj1 of Haas and Stokes, "Estimating the Number of Classes in a Finite Population" (1998).
	column.Distinct = present * found / (present - once + once*min(drawn/total, 1))
	return column
}
