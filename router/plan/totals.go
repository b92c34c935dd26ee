package plan

import (
	"math"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/schema"
)

// normalDistribution is the spread of a count or a sum over the groups, taken as a normal distribution.
type normalDistribution struct {
	mean, deviation float64
}

// totalsOf treats each group as a Poisson number of independent terms. It returns nil for other aggregates.
func totalsOf(agg algebra.Agg, input *profile, groups float64) *normalDistribution {
	terms := input.rows / groups
	if agg.Fn == aggregates.Count && !agg.Distinct {
		return &normalDistribution{terms, math.Sqrt(terms)}
	}
	if agg.Fn != aggregates.Sum || agg.Distinct {
		return nil
	}
	sample := input.of(agg.Args[0]).sample
	if len(sample) == 0 {
		return nil
	}
	var sum, squares float64
	for _, v := range sample {
		sum += number(v)
		squares = squares + number(v)*number(v)
	}
	return &normalDistribution{terms * sum / float64(len(sample)), math.Sqrt(terms * squares / float64(len(sample)))}
}

func number(v schema.Value) float64 {
	if v.Kind() == schema.KindFloat {
		return v.Float()
	}
	return v.Unscaled().ToFloat64(int32(v.Scale()))
}

// share is how many groups pass a comparison with a bound. Real data has longer tails than a normal
// distribution, so the share is never tiny.
func (b *normalDistribution) share(operator string, bound schema.Value) float64 {
	const least = 0.002
	above := math.Erfc((number(bound)-b.mean)/max(b.deviation, 1e-9)/math.Sqrt2) / 2
	if operator[0] == '<' {
		above = 1 - above
	}
	return max(above, least)
}
