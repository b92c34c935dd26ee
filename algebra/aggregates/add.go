package aggregates

import (
	"kintsugi/algebra"
	"kintsugi/schema"
)

func addToCount(_ algebra.Agg, soFar schema.Value, _ []schema.Value) (schema.Value, bool) {
	return schema.IntValue(soFar.Int() + 1), true
}

// addToSum cannot wrap around unnoticed: two numbers of 38 digits that overflow 128 bits give one of 39.
func addToSum(_ algebra.Agg, soFar schema.Value, args []schema.Value) (schema.Value, bool) {
	switch v := args[0]; {
	case soFar.IsNull():
		return v, true
	case v.Kind() == schema.KindFloat:
		return schema.FloatValue(soFar.Float() + v.Float()), soFar.Kind() == schema.KindFloat
	default:
		return schema.DecimalValue(soFar.Unscaled().Add(v.Unscaled()), v.Scale()), soFar.Kind().Exact() && soFar.Scale() == v.Scale()
	}
}

// addToExtreme keeps the least value for a sign of -1, and the greatest for 1. JSON documents have an order of their own.
func addToExtreme(sign int) func(algebra.Agg, schema.Value, []schema.Value) (schema.Value, bool) {
	return func(call algebra.Agg, soFar schema.Value, args []schema.Value) (schema.Value, bool) {
		t := call.Args[0].Type()
		if soFar.IsNull() || sign*schema.Compare(args[0], soFar, t.Collation) > 0 {
			soFar = args[0]
		}
		return soFar, t.Kind() != schema.KindJSON
	}
}

func addToAny(_ algebra.Agg, soFar schema.Value, args []schema.Value) (schema.Value, bool) {
	if soFar.IsNull() {
		return args[0], true
	}
	return soFar, true
}
