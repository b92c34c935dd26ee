package functions

import (
	"math"
	"math/rand/v2"

	"kintsugi/algebra"
	"kintsugi/algebra/functions/libm"
	"kintsugi/schema"
)

func init() {
	const positive, unit = "{0} > 0", "abs({0}) <= 1"
	within := func(domain, sql string) algebra.Form { return template(caseSQL(domain, sql)) }
	// GREATEST skips a NULL, which then ends as NULL too. The operand is named once, however deep it is.
	logarithm := func(name string) algebra.Form { return template(name + "(NULLIF(GREATEST({0}, 0), 0))") }
	onDuckDB := func(name string) algebra.Form { return within(positive, name+"({0})") }
	define(
		partial("sqrt", math.Sqrt, within("{0} >= 0", "sqrt({0})"), within("{0} >= 0", "sqrt({0})")),
		partial("ln", libm.Unary["log"], logarithm("ln"), onDuckDB("ln")),
		partial("log10", libm.Unary["log10"], logarithm("log10"), onDuckDB("log10")),
		partial("log2", libm.Unary["log2"], nil, onDuckDB("log2")),
		partial("asin", libm.Unary["asin"], within(unit, "asin({0})"), within(unit, "asin({0})")),
		partial("acos", libm.Unary["acos"], within(unit, "acos({0})"), within(unit, "acos({0})")),
		partial("sin", libm.Unary["sin"], sameCall, sameCall),
		partial("cos", libm.Unary["cos"], sameCall, sameCall),
		partial("tan", libm.Unary["tan"], sameCall, sameCall),
		partial("atan", libm.Unary["atan"], sameCall, sameCall).orWith("atan2"),
		floatFunction("atan2", 2, sameCall, sameCall, func(x []schema.Value) (schema.Value, error) {
			return schema.FloatValue(libm.Atan2(x[0].Float(), x[1].Float())), nil
		}).orWith("atan"),
		floatFunction("log", 2, logToBase, logToBase, evalLogToBase).orWith("ln"),
		floatFunction("exp", 1, expOnPostgres, checkedOnDuckDB("exp({0})"), func(x []schema.Value) (schema.Value, error) {
			return finite(libm.Unary["exp"](x[0].Float()), "exp")
		}),
		floatFunction("pow", 2, powerOnPostgres, checkedOnDuckDB("pow({0}, {1})"), func(x []schema.Value) (schema.Value, error) {
			return finite(libm.Pow(x[0].Float(), x[1].Float()), "pow")
		}).alias("power"),
		floatFunction("cot", 1, nil, nil, func(x []schema.Value) (schema.Value, error) {
			return finite(1/libm.Unary["tan"](x[0].Float()), "cot")
		}),
		multiple("degrees", 180/float64(math.Pi)), multiple("radians", float64(math.Pi)/180),
		&entry{Function: algebra.Function{Name: "pi"}, bind: bindPi},
		&entry{maxArgs: 1, bind: bindRand, Function: algebra.Function{
			Name: "rand", Volatile: true, Forms: forms(sameCall, template("random()"), template("random()")),
			Eval: func(*algebra.Call, []schema.Value) (schema.Value, error) {
				return schema.FloatValue(rand.Float64()), nil
			}}},
		&entry{internal: true, Function: algebra.Function{Name: "seeded rand", Eval: evalSeededRand}},
	)
}

// bindPi gives all of a double's digits, of which MySQL shows six.
func bindPi(*Env, *entry, []algebra.Expr) (algebra.Expr, error) {
	t := schema.Type{Base: schema.Double, Display: schema.Display{Fixed: true, Places: 6}}
	return algebra.NewConst(schema.FloatValue(math.Pi), t), nil
}

// floatFunction is a function from doubles to a double.
func floatFunction(name string, arity int, postgres, duckdb algebra.Form, eval func([]schema.Value) (schema.Value, error)) *entry {
	return &entry{
		minArgs: arity, maxArgs: arity,
		bind: func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
			args, err := convertEach(env, args, asDouble)
			if err != nil {
				return nil, err
			}
			return self.call(doubleType, args...), nil
		},
		Function: algebra.Function{
			Name: name, Strict: true, Forms: forms(sameCall, postgres, duckdb),
			Eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) { return eval(args) },
		},
	}
}

// partial is a function of one double that is NULL outside its domain.
func partial(name string, compute func(float64) float64, postgres, duckdb algebra.Form) *entry {
	return floatFunction(name, 1, postgres, duckdb, func(args []schema.Value) (schema.Value, error) {
		if f := compute(args[0].Float()); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return schema.FloatValue(f), nil
		}
		return schema.Value{}, nil
	})
}

// orWith lets a function of one or two arguments stand for another, when it is given the other number of them.
func (e *entry) orWith(other string) *entry {
	arity, own := e.minArgs, e.bind
	return e.boundBy(1, 2, func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
		if len(args) != arity {
			return Call(env, other, args...)
		}
		return own(env, self, args)
	})
}

// multiple is a function that multiplies by a constant.
func multiple(name string, factor float64) *entry {
	return &entry{minArgs: 1, maxArgs: 1, Function: algebra.Function{Name: name},
		bind: func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
			e, err := asDouble(env, args[0])
			if err != nil {
				return nil, err
			}
			if e, err = Call(env, "*", e, doubleConst(factor)); err != nil {
				return nil, err
			}
			// MySQL adds an offset of zero, which takes the sign from a negative zero.
			return Call(env, "+", e, doubleConst(0))
		}}
}

var logToBase = template(caseSQL("{0} > 0 AND {0} <> 1 AND {1} > 0", "ln(NULLIF(GREATEST({1}, 0), 0)) / NULLIF(ln(NULLIF(GREATEST({0}, 0), 0)), 0)"))

func evalLogToBase(args []schema.Value) (schema.Value, error) {
	base, x, log := args[0].Float(), args[1].Float(), libm.Unary["log"]
	if base <= 0 || base == 1 || x <= 0 {
		return schema.Value{}, nil
	}
	return schema.FloatValue(log(x) / log(base)), nil
}

// checkedOnDuckDB fails where the result is infinite or no number, which DuckDB would let pass.
func checkedOnDuckDB(sql string) algebra.Form { return template(failUnlessFinite(sql)) }

// expOnPostgres keeps clear of the error that PostgreSQL raises where the result vanishes.
func expOnPostgres(p algebra.Printer, call *algebra.Call) string {
	if foldsEarly(p, call) {
		return ""
	}
	return expand(p, caseSQL("{0} < -745.1332191019411", "0", "exp({0})"), call.Args...)
}

// powerOnPostgres takes a constant whole exponent under which the result cannot vanish.
func powerOnPostgres(p algebra.Printer, call *algebra.Call) string {
	v, constant := constantValue(call.Args[1])
	least, _ := magnitudes(call.Args[0])
	if n := v.Float(); !constant || foldsEarly(p, call) || n < 0 || n != math.Trunc(n) || libm.Pow(least, n) == 0 {
		return ""
	}
	return sameCall(p, call)
}

func bindRand(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	t := nullLike(doubleType)
	if len(args) == 0 {
		return self.call(t), nil
	}
	seed, err := asWrappedInt(env, args[0])
	switch {
	case err != nil:
		return nil, err
	case isConst(seed):
		return nil, schema.ErrUnsupported.Errorf(
			"RAND with a constant seed gives a sequence in the order in which one server reads its rows; for a repeatable value, seed it with a column, as in RAND(id)")
	}
	return table["seeded rand"].call(t, seed), nil
}

// evalSeededRand is the first number of MySQL's generator. A NULL seed is 0.
func evalSeededRand(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	const modulus = 0x3FFFFFFF
	seed := uint32(args[0].Int())
	first, second := uint64(seed*0x10001+55555555)%modulus, uint64(seed*0x10000001)%modulus
	return schema.FloatValue(float64((first*3+second)%modulus) / modulus), nil
}
