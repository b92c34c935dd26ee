package aggregates

import (
	"fmt"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// The exact statistics that MySQL lacks.
var (
	// Covariance is the population covariance of two numbers, which must be NULL in the same rows.
	Covariance = &algebra.Aggregator{Name: "covariance", Form: covarianceForm}
	// PercentileDisc picks the first value in its Order, of one key, that has a fraction of all values at or before it.
	// Its arguments are the value and the fraction, a constant decimal.
	PercentileDisc = &algebra.Aggregator{Name: "percentile_disc", Form: percentileForm("quantile_disc")}
	// PercentileCont takes the same arguments, and interpolates between two doubles.
	PercentileCont = &algebra.Aggregator{Name: "percentile_cont", Form: percentileForm("quantile_cont")}

	pooledCovariance = &algebra.Aggregator{Name: "pooled covariance", Form: pooledCovarianceForm}
	// doubleMean is mean for numbers of any type.
	doubleMean = &algebra.Aggregator{Name: "double mean", Form: doubleMeanForm}
)

var doubleType = schema.Type{Base: schema.Double}

func init() { Covariance.Split = splitCovariance }

// splitCovariance is as splitVariance.
func splitCovariance(whole algebra.Agg) ([]algebra.Agg, algebra.Agg) {
	x, y := whole.Args[0], whole.Args[1]
	parts := []algebra.Agg{
		New(Count, CountType, x), New(doubleMean, doubleType, x), New(doubleMean, doubleType, y), New(Covariance, doubleType, x, y),
	}
	columns := (&algebra.Aggregate{Aggs: parts}).Columns()
	return parts, algebra.Agg{Col: whole.Col, Fn: pooledCovariance, Args: algebra.AsExprs(columns)}
}

func asDouble(p algebra.Printer, e algebra.Expr) string {
	if p.Engine() == schema.MySQL {
		return "CAST(" + p.Value(e) + " AS DOUBLE)"
	}
	return "CAST(" + p.Value(e) + " AS " + p.TypeName(doubleType) + ")"
}

func doubleMeanForm(p algebra.AggPrinter, a algebra.Agg, _ string) string {
	return call("AVG", false, asDouble(p, a.Args[0]))
}

// covarianceForm uses exact sums on MySQL, which has no such aggregate. Sums of doubles would lose the digits of values far from zero.
func covarianceForm(p algebra.AggPrinter, a algebra.Agg, over string) string {
	x, y := a.Args[0], a.Args[1]
	if p.Engine() != schema.MySQL {
		return call("COVAR_POP", false, asDouble(p, x), asDouble(p, y)) + over
	}
	// MySQL's 65 digits then leave room for the square of ten billion rows.
	const mostDigits = 65 - 2*10
	s, t := x.Type(), y.Type()
	if over != "" || !s.Kind().Exact() || !t.Kind().Exact() || s.Digits()+t.Digits() > mostDigits || s.Scale+t.Scale > schema.MaxScale {
		return ""
	}
	const covariance = "(CAST(COUNT(%[1]s) * SUM(CAST(%[1]s AS DECIMAL(65, %[3]d)) * %[2]s) - SUM(%[1]s) * SUM(%[2]s) AS DOUBLE) " +
		"/ NULLIF(POW(COUNT(%[1]s), 2), 0))"
	return fmt.Sprintf(covariance, p.Value(x), p.Value(y), s.Scale)
}

// pooledCovarianceForm joins parts two at a time, as pooledVarianceForm does.
func pooledCovarianceForm(p algebra.AggPrinter, a algebra.Agg, _ string) string {
	if p.Engine() != schema.DuckDB {
		return ""
	}
	const pool = "[a[1] + b[1], a[2] + (b[2] - a[2]) * b[1] / (a[1] + b[1]), a[3] + (b[3] - a[3]) * b[1] / (a[1] + b[1]), " +
		"(a[1] * a[4] + b[1] * b[4] + (b[2] - a[2]) * (b[3] - a[3]) * a[1] * b[1] / (a[1] + b[1])) / (a[1] + b[1])]"
	parts := algebra.Map(a.Args, p.Value)
	return fmt.Sprintf("list_reduce(list([%s]) FILTER (WHERE %s > 0), lambda a, b: %s)[4]", strings.Join(parts, ", "), parts[0], pool)
}

// percentileForm is DuckDB's alone. There a negative fraction counts from the greatest value.
func percentileForm(name string) func(algebra.AggPrinter, algebra.Agg, string) string {
	return func(p algebra.AggPrinter, a algebra.Agg, over string) string {
		if p.Engine() != schema.DuckDB {
			return ""
		}
		value, fraction, order := p.Value(a.Args[0]), p.Value(a.Args[1]), a.Order[0]
		switch {
		case order.Desc && a.Args[1].(*algebra.Const).Value.Unscaled().Sign() == 0:
			fraction = "1"
		case order.Desc:
			fraction = "-" + fraction
		}
		if kind := a.Args[0].Type().Kind(); kind != schema.KindText && kind != schema.KindJSON {
			return call(name, false, value, fraction) + over
		}
		key, ok := p.Key(order.Expr)
		if !ok {
			return ""
		}
		// The text rides behind its key.
		return fmt.Sprintf("(%s({'k': %s, 'v': %s}, %s) FILTER (WHERE %[3]s IS NOT NULL)%[5]s)['v']", name, key, value, fraction, over)
	}
}
