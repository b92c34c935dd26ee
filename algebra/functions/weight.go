package functions

import (
	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(&entry{
		internal: true,
		Function: algebra.Function{Name: "weight", Strict: true, Eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
			return schema.BytesValue(string(call.Args[0].Type().Collation.AppendWeight(nil, args[0].Text()))), nil
		}, Forms: forms(nil, dateWeightOnPostgres, nil)},
	})
}

// Weight is a binary string that compares as the text or the JSON document does in MySQL.
func Weight(e algebra.Expr) algebra.Expr {
	name := "weight"
	if e.Type().Kind() == schema.KindJSON {
		name = "json weight"
	}
	return table[name].call(schema.Type{Base: schema.LongBlob, NotNull: e.Type().NotNull}, e)
}
