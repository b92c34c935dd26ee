package advice

import (
	"hash/fnv"
	"math"
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// The planner's estimate of groups takes keys to be independent, and guesses at functions. That is too coarse to tell months
// from days, or to see that a brand has one maker. So keys are computed here on the sample that the statistics hold.

// sampledKey is a hash of an expression's value in each sampled row, or nil where it reads a column that is not sampled.
type sampledKey struct {
	expr   algebra.Expr
	hashes []uint64
}

// groups estimates the combinations that some keys have among so many rows. Different tables are taken to be independent.
func (t *tables) groups(keys []key, rows float64) float64 {
	var scans []*algebra.Scan
	byScan := map[*algebra.Scan][]algebra.Expr{}
	for _, k := range keys {
		parts := []algebra.Expr{k.value()}
		if len(t.readBy(k.expr)) > 1 {
			parts = algebra.AsExprs(algebra.Reads(k.expr))
		}
		for _, part := range parts {
			scan := t.readBy(part)[0]
			if byScan[scan] == nil {
				scans = append(scans, scan)
			}
			byScan[scan] = append(byScan[scan], part)
		}
	}
	combinations := 1.0
	for _, scan := range scans {
		combinations *= t.combinations(scan, byScan[scan])
	}
	if len(scans) > 1 {
		combinations *= -math.Expm1(-rows / combinations) // Not every combination is drawn.
	}
	return max(math.Round(min(combinations, rows)), 1)
}

// combinations estimates those of some expressions over one table.
func (t *tables) combinations(scan *algebra.Scan, exprs []algebra.Expr) float64 {
	least, most := 1.0, 1.0
	for _, e := range exprs {
		values := t.distinct(scan, e)
		least, most = max(least, values), most*values
	}
	return max(min(most, t.fromSample(scan, exprs), rowsOf(scan)), least)
}

func (t *tables) distinct(scan *algebra.Scan, e algebra.Expr) float64 {
	if column, ok := e.(*algebra.Column); ok {
		known := statisticsOf(scan, column)
		return max(known.Distinct+math.Ceil(known.NullShare), 1)
	}
	most := t.combinations(scan, algebra.AsExprs(algebra.Reads(e)))
	if e.Type().Base == schema.Bool {
		most = min(most, 3)
	}
	return min(most, t.fromSample(scan, []algebra.Expr{e}))
}

// fromSample is the estimator of Chao, "Nonparametric Estimation of the Number of Classes in a Population" (1984), corrected for bias.
// It is infinite where too few combinations repeat to tell.
func (t *tables) fromSample(scan *algebra.Scan, exprs []algebra.Expr) float64 {
	const fewestRepeats, oddMultiplier = 4, 0x9e3779b97f4a7c15
	var rows []uint64
	for _, e := range exprs {
		hashes := t.hashesOf(scan, e)
		if hashes == nil {
			return math.Inf(1)
		}
		if rows == nil {
			rows = make([]uint64, len(hashes))
		}
		for i := range rows {
			rows[i] = rows[i]*oddMultiplier + hashes[i]
		}
	}
	counts := map[uint64]int{}
	for _, row := range rows {
		counts[row]++
	}
	if len(rows)-len(counts) < fewestRepeats {
		return math.Inf(1)
	}
	seenTimes := map[int]float64{}
	for _, count := range counts {
		seenTimes[count]++
	}
	return float64(len(counts)) + seenTimes[1]*(seenTimes[1]-1)/(2*(seenTimes[2]+1))
}

func (t *tables) hashesOf(scan *algebra.Scan, e algebra.Expr) []uint64 {
	at := slices.IndexFunc(t.sampled[scan], func(known sampledKey) bool { return algebra.Equal(known.expr, e) })
	if at >= 0 {
		return t.sampled[scan][at].hashes
	}
	hashes := hashSample(scan, e)
	t.sampled[scan] = append(t.sampled[scan], sampledKey{e, hashes})
	return hashes
}

// hashSample also gives nil for an expression that fails on some row. A view with such a key could not be computed.
func hashSample(scan *algebra.Scan, e algebra.Expr) (hashes []uint64) {
	samples, size := map[*algebra.Column][]schema.Value{}, math.MaxInt
	for _, column := range algebra.Reads(e) {
		samples[column] = statisticsOf(scan, column).Sample
		size = min(size, len(samples[column]))
	}
	for row := range size {
		value, err := functions.EvalOn(e, func(column *algebra.Column) schema.Value { return samples[column][row] })
		if err != nil {
			return nil
		}
		hash := fnv.New64a()
		hash.Write(schema.AppendKey(nil, value, schema.BytewiseText))
		hashes = append(hashes, hash.Sum64())
	}
	return hashes
}

// statisticsOf takes all values to differ where nothing is known.
func statisticsOf(scan *algebra.Scan, column *algebra.Column) schema.ColumnStatistics {
	known := scan.Table.Stats
	if known == nil || len(known.Columns) != len(scan.Table.Columns) || column == scan.ShardColumn() {
		return schema.ColumnStatistics{Distinct: rowsOf(scan)}
	}
	return known.Columns[ordinalOf(scan, column)]
}
