package functions

import (
	"fmt"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// A key's bit is ((key mod p) + p) * factor mod p mod size. No step leaves 63 bits, and all engines' remainders agree.
const (
	bloomPrime = 1<<31 - 1
	bitsPerKey = 16
)

var bloomFactors = [...]int64{1_103_515_245, 742_938_285}

// Bloom is a condition that holds for each of the keys, which are integers or dates, and for about one other value in seventy.
func Bloom(value algebra.Expr, keys []schema.Value) algebra.Expr {
	bits := make([]byte, max(len(keys)*bitsPerKey/8, 8)|1)
	for _, key := range keys {
		for _, factor := range bloomFactors {
			bit := bloomBit(key.Int(), factor, len(bits))
			bits[bit/8] |= 1 << (bit % 8)
		}
	}
	return table["bloom"].call(nullLike(boolType, value), value, algebra.NewConst(schema.BytesValue(string(bits)), schema.Type{Base: schema.LongBlob}))
}

func bloomBit(key, factor int64, bytes int) int64 {
	return (key%bloomPrime + bloomPrime) * factor % bloomPrime % int64(8*bytes)
}

func init() {
	define(&entry{internal: true, Function: algebra.Function{
		Name: "bloom", Strict: true, Predicate: true, Forms: everywhere(bloomForm),
		Eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			bits, found := args[1].Text(), true
			for _, factor := range bloomFactors {
				bit := bloomBit(args[0].Int(), factor, len(bits))
				found = found && bits[bit/8]&(1<<(bit%8)) != 0
			}
			return schema.BoolValue(found), nil
		},
	}})
}

func bloomForm(p algebra.Printer, call *algebra.Call) string {
	key, bits := p.Value(call.Args[0]), p.Value(call.Args[1])
	switch dated := call.Args[0].Type().Kind() == schema.KindDate; {
	case dated && p.Engine() == schema.MySQL:
		key = "DATEDIFF(" + key + ", DATE '1970-01-01')"
	case dated:
		key = "CAST(" + key + " - DATE '1970-01-01' AS BIGINT)"
	case p.Engine() != schema.MySQL:
		key = "CAST(" + key + " AS BIGINT)"
	}
	var tests [len(bloomFactors)]string
	for i, factor := range bloomFactors {
		bit := fmt.Sprintf("((%s %% %d + %[2]d) * %d %% %[2]d %% %[4]d)", key, bloomPrime, factor, 8*len(call.Args[1].(*algebra.Const).Value.Text()))
		tests[i] = fmt.Sprintf([...]string{
			schema.MySQL:    "ASCII(SUBSTRING(%s, %s DIV 8 + 1, 1)) & (1 << (%[2]s %% 8)) <> 0",
			schema.Postgres: "get_bit(%s, %s) = 1",
			// DuckDB counts a byte's bits from the top.
			schema.DuckDB: "get_bit(CAST(%s AS BIT), CAST(xor(%s, 7) AS INTEGER)) = 1",
		}[p.Engine()], bits, bit)
	}
	return "(" + tests[0] + " AND " + tests[1] + ")"
}
