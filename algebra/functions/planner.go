package functions

import (
	"github.com/cespare/xxhash/v2"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Must binds an operator that the planner itself writes, over arguments whose types it has
// already matched. It panics on an error, as only a bug can cause one.
func Must(name string, args ...algebra.Expr) algebra.Expr {
	e, err := Call(&Env{Collation: schema.DefaultCollation, exactFloats: true}, name, args...)
	if err != nil {
		panic("functions: " + name + ": " + err.Error())
	}
	return e
}

// Store converts a value as storing it in the named column would, so that one that does not fit is an error.
func Store(e algebra.Expr, to schema.Type, column string) algebra.Expr {
	from := e.Type()
	to.NotNull = from.NotNull
	sameKind := from.Kind() == to.Kind() && from.Scale == to.Scale && from.Collation == to.Collation &&
		from.Display == to.Display
	if sameKind && (to.OddDates || !from.OddDates) && (to.Base == schema.BigInt || to.Base == from.Base && from.Length <= to.Length) {
		return e
	}
	return table["store"].call(to, e, algebra.TextConst(column, schema.DefaultCollation))
}

func init() {
	define(&entry{
		internal: true,
		Function: algebra.Function{Name: "store", Strict: true, Eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
			stored, err := schema.Assign(args[0], call.Args[0].Type(), call.T)
			return stored, schema.AtCell(err, "", args[1].Text(), 1)
		}},
	})
}

// Slice is a number below slices, which is the same for equal keys, and for all NULLs.
func Slice(key algebra.Expr, slices int64) algebra.Expr {
	return table["slice"].call(schema.Type{Base: schema.BigInt, NotNull: true}, key, algebra.IntConst(slices))
}

func init() {
	define(&entry{
		internal: true,
		Function: algebra.Function{Name: "slice", Eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
			var buffer [32]byte
			hash := xxhash.Sum64(schema.AppendKey(buffer[:0], args[0], call.Args[0].Type().Collation))
			// The low bits may have put the row on its shard.
			return schema.IntValue(int64(hash>>32) % args[1].Int()), nil
		}},
	})
}

// Unindexed is an integer, spelled so that PostgreSQL uses no index to find it.
func Unindexed(key algebra.Expr) algebra.Expr { return table["unindexed"].call(key.Type(), key) }

func init() {
	define(&entry{
		internal: true,
		Function: algebra.Function{
			Name: "unindexed", Strict: true, Forms: forms(template("{0}"), template("({0} + 0)"), template("{0}")),
			Eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) { return args[0], nil },
		},
	})
}

// Among is value IN (keys), for keys of a type that needs no conversion to be compared with it, none of them NULL.
func Among(value algebra.Expr, keys []schema.Value, t schema.Type) algebra.Expr {
	args, constants := make([]algebra.Expr, 1+len(keys)), make([]algebra.Const, len(keys))
	args[0], t.NotNull = value, true
	for i, key := range keys {
		constants[i] = algebra.Const{Value: key, T: t}
		args[1+i] = &constants[i]
	}
	return table["in"].call(nullLike(boolType, value), args...)
}
