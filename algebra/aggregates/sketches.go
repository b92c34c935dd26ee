package aggregates

import (
	"fmt"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// The sketches: short texts from which a number is estimated. Package functions describes them, and reads them.
// Those of several parts merge into the very sketch of the whole, so an estimate does not depend on where the rows lie.
var (
	// DistinctSketch sketches the distinct values of its arguments. A call of it is always DISTINCT.
	DistinctSketch = &algebra.Aggregator{Name: "distinct sketch", Form: distinctSketchForm}
	// Histogram counts the rows of each value of its argument, a functions.Bucket.
	Histogram = &algebra.Aggregator{Name: "histogram", Form: histogramForm}

	mergedSketch = &algebra.Aggregator{Name: "merged sketch", Form: mergedSketchForm}
	// sketchOfValues is a DistinctSketch for which the shards send their distinct values.
	sketchOfValues = &algebra.Aggregator{Name: "sketch of values", Form: distinctSketchForm}
	// mergedHistogram takes buckets and their counts.
	mergedHistogram = &algebra.Aggregator{Name: "merged histogram", Form: mergedHistogramForm}
)

// SketchType is the type of a sketch.
var SketchType = schema.Type{Base: schema.LongText, Collation: schema.BytewiseText}

func init() {
	DistinctSketch.Split, mergedSketch.Split = finishedBy(mergedSketch), finishedBy(mergedSketch)
	Histogram.Split = splitHistogram
}

// splitHistogram sends a row for each bucket, as MySQL and PostgreSQL have no aggregate that counts by value.
func splitHistogram(whole algebra.Agg) ([]algebra.Agg, algebra.Agg) {
	count := New(Count, CountType)
	return []algebra.Agg{count}, algebra.Agg{Col: whole.Col, Fn: mergedHistogram, Args: []algebra.Expr{whole.Args[0], count.Col}}
}

// SketchedLast has the final phase compute the sketches of distinct values, for shards that cannot hash those.
// It reports false where the aggregation has none.
func SketchedLast(group *algebra.Aggregate) (*algebra.Aggregate, bool) {
	other, found := *group, false
	other.Aggs = algebra.Map(group.Aggs, func(agg algebra.Agg) algebra.Agg {
		if agg.Fn == DistinctSketch {
			agg.Fn, found = sketchOfValues, true
		}
		return agg
	})
	return &other, found
}

func distinctSketchForm(p algebra.AggPrinter, a algebra.Agg, _ string) string {
	digests := algebra.Map(a.Args, func(e algebra.Expr) string { return p.Value(functions.Digest(e)) })
	digest := digests[0]
	if len(digests) > 1 {
		digest = fmt.Sprintf("(%s) %% %d", strings.Join(digests, " + "), 1<<functions.DigestBits)
	}
	cell := fmt.Sprintf("%d + FLOOR(%d * LN(%s + 1))", functions.FirstCell, functions.CellsPerLn, digest)
	switch p.Engine() {
	case schema.MySQL:
		const sketch = "LEFT(GROUP_CONCAT(DISTINCT CAST(%s AS SIGNED) ORDER BY 1 SEPARATOR ''), %d)"
		return fmt.Sprintf(sketch, cell, functions.MostCells*functions.CellDigits)
	case schema.Postgres:
		const sketch = "array_to_string((array_agg(DISTINCT CAST(%s AS INTEGER) ORDER BY CAST(%[1]s AS INTEGER)))[1:%d], '')"
		return fmt.Sprintf(sketch, cell, functions.MostCells)
	}
	return leastCells("list(DISTINCT CAST(" + cell + " AS INTEGER))")
}

// leastCells makes a sketch of a list of different cells, on DuckDB.
func leastCells(list string) string {
	return fmt.Sprintf("array_to_string(list_sort(%s, 'ASC', 'NULLS LAST')[1:%d], '')", list, functions.MostCells)
}

func mergedSketchForm(p algebra.AggPrinter, a algebra.Agg, _ string) string {
	if p.Engine() != schema.DuckDB {
		return ""
	}
	cells := fmt.Sprintf("regexp_extract_all(string_agg(%s, ''), '.{%d}')", p.Value(a.Args[0]), functions.CellDigits)
	return leastCells("list_distinct(" + cells + ")")
}

func histogramForm(p algebra.AggPrinter, a algebra.Agg, _ string) string {
	if p.Engine() != schema.DuckDB {
		return ""
	}
	return "NULLIF(trim(CAST(histogram(" + p.Value(a.Args[0]) + ") AS VARCHAR), '{}'), '')"
}

func mergedHistogramForm(p algebra.AggPrinter, a algebra.Agg, _ string) string {
	if p.Engine() != schema.DuckDB {
		return ""
	}
	return fmt.Sprintf("string_agg(CAST(%s AS VARCHAR) || '=' || CAST(%s AS VARCHAR), ', ')", p.Value(a.Args[0]), p.Value(a.Args[1]))
}
