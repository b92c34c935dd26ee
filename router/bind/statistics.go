package bind

import (
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// statistic builds one of the aggregates that MySQL lacks.
func (a *aggregation) statistic(call *parse.Aggregate) algebra.Expr {
	name := strings.ToUpper(call.Name)
	if a.windowed && strings.HasPrefix(name, "APPROX_") {
		return a.keep(nil, unsupported(name+" as a window function", "group in a derived table, and join that"))
	}
	switch name {
	case "MEDIAN":
		return a.median(a.measure(name, a.args[0]))
	case "PERCENTILE_CONT":
		value := a.cast(a.measure(name, a.args[1]), doubleType)
		return a.percentile(aggregates.PercentileCont, value, a.fraction(name, a.args[0]), call.Desc)
	case "PERCENTILE_DISC":
		return a.percentile(aggregates.PercentileDisc, a.args[1], a.fraction(name, a.args[0]), call.Desc)
	case "APPROX_PERCENTILE":
		bucket := functions.Bucket(a.cast(a.measure(name, a.args[0]), doubleType))
		fraction := a.cast(a.fraction(name, a.args[1]), doubleType)
		return functions.PercentileEstimate(a.add(aggregates.Histogram, aggregates.SketchType, bucket), fraction)
	case "APPROX_COUNT_DISTINCT":
		a.distinct = true
		return functions.DistinctEstimate(a.add(aggregates.DistinctSketch, aggregates.SketchType, a.args[0]))
	}
	x, y := a.measure(name, a.args[0]), a.measure(name, a.args[1])
	x, y = a.beside(x, y), a.beside(y, x)
	covariance := a.add(aggregates.Covariance, doubleType, x, y)
	switch name {
	case "COVAR_SAMP":
		return a.ofSample(covariance, x)
	case "CORR":
		return a.correlation(covariance, x, y)
	}
	return covariance
}

// measure is an argument as a number. A date is refused, as its digits would be no use.
func (a *aggregation) measure(name string, arg algebra.Expr) algebra.Expr {
	if arg.Type().Kind().Temporal() {
		return a.keep(nil, unsupported(name+" of a date or a time", "use PERCENTILE_DISC, or make a number of it as TO_SECONDS does"))
	}
	return a.asNumber(arg)
}

// fractionType holds a fraction such as 0.9 exactly, which a double does not.
var fractionType = schema.DecimalType(16, 15)

// fraction checks that of a percentile. If it is NULL, so is the percentile.
func (a *aggregation) fraction(name string, arg algebra.Expr) algebra.Expr {
	value, _ := a.cast(arg, doubleType).(*algebra.Const)
	switch {
	case value != nil && value.Value.IsNull():
		a.filter = algebra.BoolConst(false)
		return a.cast(algebra.IntConst(0), fractionType)
	case !isBetween(value, 0, 1):
		return a.keep(nil, schema.ErrArguments.Errorf("Incorrect arguments to %s: the fraction must be a constant from 0 to 1", name))
	}
	return a.cast(arg, fractionType)
}

func (a *aggregation) percentile(fn *algebra.Aggregator, value, fraction algebra.Expr, desc bool) algebra.Expr {
	t := value.Type().Nullable().Computed()
	if t.Kind() == schema.KindNull {
		value = algebra.NullConst(doubleType)
		t = value.Type()
	}
	a.order = []algebra.SortKey{{Expr: functions.SortValue(value), Desc: desc}}
	return a.add(fn, t, value, fraction)
}

// median is exact for exact numbers: it is half the sum of the two middle values.
func (a *aggregation) median(value algebra.Expr) algebra.Expr {
	half := a.cast(algebra.NewConst(schema.FloatValue(0.5), doubleType), fractionType)
	t := value.Type()
	if !t.Kind().Exact() {
		return a.percentile(aggregates.PercentileCont, a.cast(value, doubleType), half, false)
	}
	lower := a.percentile(aggregates.PercentileDisc, value, half, false)
	upper := a.percentile(aggregates.PercentileDisc, value, half, true)
	sum := a.call("+", a.cast(lower, schema.DecimalType(t.Digits(), t.Scale)), upper)
	return a.keep(functions.Quotient(sum, algebra.IntConst(2), min(t.Scale+1, schema.MaxScale), false))
}

// beside is a value in the rows where another one is not NULL.
func (a *aggregation) beside(value, other algebra.Expr) algebra.Expr {
	if algebra.Volatile(other) && !other.Type().NotNull {
		return a.keep(nil, unsupported("a covariance of a random value that may be NULL", "compute the value in a derived table"))
	}
	if other.Type().NotNull {
		return value
	}
	return a.onlyWhere(a.call("is not null", other), value)
}

// correlation is NULL where either value is constant. Rounding may leave such a value a tiny variance, so its extremes decide.
func (a *aggregation) correlation(covariance, x, y algebra.Expr) algebra.Expr {
	var varies []algebra.Expr
	correlation := covariance
	for _, value := range []algebra.Expr{a.cast(x, doubleType), a.cast(y, doubleType)} {
		varies = append(varies, a.call("<", a.add(aggregates.Min, doubleType, value), a.add(aggregates.Max, doubleType, value)))
		correlation = a.divide(correlation, a.call("sqrt", a.add(aggregates.Variance, doubleType, value)))
	}
	bounded := a.call("greatest", a.call("least", correlation, algebra.IntConst(1)), algebra.IntConst(-1))
	return a.onlyWhere(functions.And(varies...), bounded)
}
