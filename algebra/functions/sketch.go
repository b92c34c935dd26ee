package functions

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// A sketch of distinct values is a KMV sketch (Beyer and others, "On Synopses for Distinct-Value Estimation Under Multiset
// Operations", 2007) whose hashes are rounded on a logarithmic scale. A value falls in the cell
//
//	FirstCell + floor(CellsPerLn * ln(digest + 1))
//
// and the sketch is the text of the least MostCells different cells, in order. The rounding bounds the cells that a shard
// has to tell apart, however many values it has. The standard error is about 1 / sqrt(MostCells).
const (
	CellsPerLn = 29_000
	FirstCell  = 100_000
	CellDigits = 6
	MostCells  = 20_000
)

// A histogram is a DDSketch (Masson, Rim and Lee, 2019): the text "bucket=count, bucket=count", in any order.
// A positive number falls in the bucket bucketOfOne + ceil(bucketsPerLn * ln(x)), a negative one in the negative
// of that, and zero in 0. One number is then within 1% of all in a bucket.
const (
	bucketsPerLn = 50
	bucketOfOne  = 40_000
)

// DistinctEstimate reads a sketch of distinct values. It is 0 for NULL.
func DistinctEstimate(sketch algebra.Expr) algebra.Expr {
	return table["distinct estimate"].call(schema.Type{Base: schema.BigInt, NotNull: true}, sketch)
}

// Bucket is the bucket of a double in a histogram.
func Bucket(x algebra.Expr) algebra.Expr { return table["bucket"].call(nullLike(signedType, x), x) }

// PercentileEstimate reads from a histogram the least value that has a fraction, a double, of all values at or below it.
func PercentileEstimate(histogram, fraction algebra.Expr) algebra.Expr {
	return table["percentile estimate"].call(doubleType.Nullable(), histogram, fraction)
}

func init() {
	define(
		&entry{internal: true, Function: algebra.Function{Name: "distinct estimate", Eval: evalDistinctEstimate}},
		&entry{internal: true, Function: algebra.Function{Name: "bucket", Strict: true, Eval: evalBucket,
			Forms: everywhere(histogramBucketForm)}},
		&entry{internal: true, Function: algebra.Function{Name: "percentile estimate", Strict: true, Eval: evalPercentileEstimate}},
	)
}

// evalDistinctEstimate finds the number of values that is expected to fill so many cells. If those cover a share s of all
// digests, n values fill CellsPerLn * Ein(n * s / CellsPerLn) of them, where Ein is the integral of (1 - exp(-u)) / u.
func evalDistinctEstimate(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].IsNull() || args[0].Text() == "" {
		return schema.IntValue(0), nil
	}
	sketch, share := args[0].Text(), 1.0
	cells := len(sketch) / CellDigits
	if cells >= MostCells {
		last, err := strconv.Atoi(sketch[len(sketch)-CellDigits:])
		if err != nil {
			return schema.Value{}, fmt.Errorf("reading a sketch of distinct values: %w", err)
		}
		share = min(math.Exp(float64(last+1-FirstCell)/CellsPerLn)/(1<<DigestBits), 1)
	}
	return schema.IntValue(int64(math.Round(CellsPerLn * inverseEin(float64(cells)/CellsPerLn) / share))), nil
}

// inverseEin solves Ein(z) = y by Newton's method, for y between 0 and 1.
func inverseEin(y float64) float64 {
	const steps, terms = 4, 12
	z := y
	for range steps {
		ein, term := 0.0, -1.0
		for k := 1.0; k <= terms; k++ {
			term *= -z / k
			ein += term / k
		}
		z += (ein - y) * z / math.Expm1(-z)
	}
	return z
}

func evalBucket(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	x := args[0].Float()
	if x == 0 {
		return schema.IntValue(0), nil
	}
	return schema.IntValue(int64(math.Copysign(bucketOfOne+math.Ceil(bucketsPerLn*math.Log(math.Abs(x))), x))), nil
}

// histogramBucketForm may differ between engines for a number at the very edge of a bucket. Either bucket is then near enough.
func histogramBucketForm(p algebra.Printer, call *algebra.Call) string {
	if algebra.Volatile(call) {
		return ""
	}
	bucket := fmt.Sprintf("CASE WHEN %[1]s = 0 THEN 0 ELSE SIGN(%[1]s) * (%d + CEIL(%d * LN(ABS(%[1]s)))) END",
		p.Value(call.Args[0]), bucketOfOne, bucketsPerLn)
	if p.Engine() == schema.MySQL {
		return castSQL(bucket, "SIGNED")
	}
	return castSQL(bucket, "BIGINT")
}

func evalPercentileEstimate(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	type entry struct{ bucket, count int64 }
	var entries []entry
	var total, seen int64
	for item := range strings.SplitSeq(args[0].Text(), ", ") {
		bucketText, countText, _ := strings.Cut(item, "=")
		bucket, err := strconv.ParseInt(bucketText, 10, 64)
		if err != nil {
			return schema.Value{}, fmt.Errorf("reading a histogram: %w", err)
		}
		count, err := strconv.ParseInt(countText, 10, 64)
		if err != nil {
			return schema.Value{}, fmt.Errorf("reading a histogram: %w", err)
		}
		entries = append(entries, entry{bucket, count})
		total += count
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.bucket, b.bucket) })
	for _, e := range entries {
		seen += e.count
		if float64(seen)/float64(total) >= args[1].Float() {
			return schema.FloatValue(middleOf(e.bucket)), nil
		}
	}
	return schema.Value{}, nil
}

// middleOf is the number whose relative distance from the two ends of a bucket is the same.
func middleOf(bucket int64) float64 {
	if bucket == 0 {
		return 0
	}
	const halfWidth = 0.5 / bucketsPerLn
	upper := (math.Abs(float64(bucket)) - bucketOfOne) / bucketsPerLn
	middle := math.Exp(upper-halfWidth) / math.Cosh(halfWidth)
	return math.Copysign(min(middle, math.MaxFloat64), float64(bucket))
}
