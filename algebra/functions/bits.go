package functions

import (
	"fmt"
	"math/big"
	"math/bits"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// The bit operators take signed BIGINTs, which all engines have, or binary strings.
func init() {
	define(
		bitOperator("&", func(a, b uint64) uint64 { return a & b }, "({0} & {1})", "({0} & {1})"),
		bitOperator("|", func(a, b uint64) uint64 { return a | b }, "({0} | {1})", "({0} | {1})"),
		bitOperator("^", func(a, b uint64) uint64 { return a ^ b }, "({0} # {1})", "xor({0}, {1})"),
		shiftOperator("<<", func(n, by uint64) uint64 { return n << by }, (*big.Int).Lsh),
		shiftOperator(">>", func(n, by uint64) uint64 { return n >> by }, (*big.Int).Rsh),
		&entry{minArgs: 1, maxArgs: 1, bind: bindBits(unsignedType), Function: algebra.Function{
			Name: "~", Strict: true, Eval: evalComplement, Forms: forms(template("(~{0})"), bitsForm("(~{0})"), bitsForm("(~{0})"))}},
		&entry{minArgs: 1, maxArgs: 1, bind: bindBits(signedType), Function: algebra.Function{
			Name: "bit_count", Strict: true, Eval: evalBitCount, Forms: forms(sameCall,
				onIntegers(template("bit_count(CAST(CAST({0} AS BIGINT) AS BIT(64)))")), onIntegers(template("bit_count(CAST({0} AS BIGINT))")))}},
	)
}

// bindBits works on binary strings where the operands all are such, and one is more than a hexadecimal literal.
func bindBits(result schema.Type) temporalBind {
	return func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
		operands, length, binary := args, 0, false
		if isShift(self.Name) {
			operands = args[:1]
		}
		for _, e := range operands {
			length, binary = max(length, stringLength(e.Type())), binary || e.Type().Kind() == schema.KindBytes && !isHexLiteral(e)
		}
		binary = binary && allOf(operands, func(t schema.Type) bool { return t.Kind() == schema.KindBytes })
		converted, err := convertEach(env, args, asWrappedInt)
		if err != nil {
			return nil, err
		}
		t := result
		if binary {
			if copy(converted, operands); t.Unsigned {
				t = stringOfLength(length, 0)
			}
		}
		return self.call(nullLike(t, converted...), converted...), nil
	}
}

func isShift(name string) bool { return name == "<<" || name == ">>" }

func onIntegers(form algebra.Form) algebra.Form {
	return func(p algebra.Printer, call *algebra.Call) string {
		if !isInteger(call.Args[0].Type()) {
			return ""
		}
		return form(p, call)
	}
}

// bitsForm computes in signed BIGINTs, and reads the 64 bits of the result as unsigned.
func bitsForm(text string) algebra.Form {
	return onIntegers(func(p algebra.Printer, call *algebra.Call) string {
		operands := algebra.Map(call.Args, func(e algebra.Expr) algebra.Expr { return printedAs(asBigInt(p, e), signedType) })
		sql := expand(p, text, operands...)
		switch {
		case call.Fn.Name == "&" && (hasClearTopBit(call.Args[0]) || hasClearTopBit(call.Args[1])):
			return castSQL(sql, p.TypeName(call.T))
		case p.Engine() == schema.Postgres:
			return "(" + castSQL(sql+" # (-9223372036854775807 - 1)", "NUMERIC") + " + 9223372036854775808)"
		}
		return castSQL(castSQL(sql, "HUGEINT")+" & 18446744073709551615", "UBIGINT")
	})
}

func hasClearTopBit(e algebra.Expr) bool { return e.Type().Kind() == schema.KindInt && nonNegative(e) }

func bitOperator(name string, apply func(a, b uint64) uint64, postgres, duckdb string) *entry {
	return &entry{minArgs: 2, maxArgs: 2, bind: bindBits(unsignedType), Function: algebra.Function{
		Name: name, Strict: true, Forms: forms(template("({0} "+name+" {1})"), bitsForm(postgres), bitsForm(duckdb)),
		Eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
			if isInteger(call.T) {
				return schema.UintValue(apply(args[0].Uint(), args[1].Uint())), nil
			}
			result, other := []byte(args[0].Text()), args[1].Text()
			if len(result) != len(other) {
				return schema.Value{}, schema.ErrBitOperandSizes.Errorf("Binary operands of bitwise operators must be of equal length")
			}
			for i := range result {
				result[i] = byte(apply(uint64(result[i]), uint64(other[i])))
			}
			return schema.BytesValue(string(result)), nil
		},
	}}
}

func shiftOperator(name string, apply func(n, by uint64) uint64, applyWide func(z, x *big.Int, by uint) *big.Int) *entry {
	// A constant shift is a product or a quotient. The engines' own shifts keep the sign, or fail on overflow.
	native := onIntegers(func(p algebra.Printer, call *algebra.Call) string {
		v, constant := constantValue(call.Args[1])
		switch by := v.Uint(); {
		case !constant || by < 1 || by > 63:
			return ""
		case name == ">>":
			return castSQL(fmt.Sprintf("(%s >> %d) & %d", asBigInt(p, call.Args[0]), by, uint64(1)<<(64-by)-1), p.TypeName(call.T))
		default:
			kept := fmt.Sprintf("%s & %d", asBigInt(p, call.Args[0]), uint64(1)<<(64-by)-1)
			return fmt.Sprintf("(%s * %s)", castSQL(kept, p.TypeName(call.T)), p.Value(algebra.NewConst(schema.UintValue(1<<by), call.T)))
		}
	})
	return &entry{minArgs: 2, maxArgs: 2, bind: bindBits(unsignedType), Function: algebra.Function{
		Name: name, Strict: true, Forms: forms(template("({0} "+name+" {1})"), native, native),
		Eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
			if isInteger(call.T) {
				return schema.UintValue(apply(args[0].Uint(), args[1].Uint())), nil
			}
			size := len(args[0].Text())
			n := new(big.Int).SetBytes([]byte(args[0].Text()))
			doubled := applyWide(n, n, uint(min(args[1].Uint(), uint64(8*size)))).FillBytes(make([]byte, 2*size))
			return schema.BytesValue(string(doubled[size:])), nil
		},
	}}
}

func evalComplement(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if isInteger(call.T) {
		return schema.UintValue(^args[0].Uint()), nil
	}
	result := []byte(args[0].Text())
	for i := range result {
		result[i] = ^result[i]
	}
	return schema.BytesValue(string(result)), nil
}

func evalBitCount(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].Kind() != schema.KindBytes {
		return schema.IntValue(int64(bits.OnesCount64(args[0].Uint()))), nil
	}
	count := 0
	for _, b := range []byte(args[0].Text()) {
		count += bits.OnesCount8(b)
	}
	return schema.IntValue(int64(count)), nil
}
