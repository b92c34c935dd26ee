// Package aggregates is the table of aggregate and window functions: for each, its partial and
// final forms, its value over no rows, and its SQL. MySQL's other aggregates are built from these.
package aggregates

import (
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// The aggregates. Each skips the rows in which an argument is NULL.
var (
	// Count counts rows.
	Count = &algebra.Aggregator{Name: "count", Counts: true, Form: countForm, Add: addToCount}
	// Sum adds exact numbers into a decimal, or doubles.
	Sum = &algebra.Aggregator{Name: "sum", Form: sumForm, Add: addToSum}
	// Min and Max go by the collation.
	Min = &algebra.Aggregator{Name: "min", Form: extremeForm("MIN"), Add: addToExtreme(-1)}
	Max = &algebra.Aggregator{Name: "max", Form: extremeForm("MAX"), Add: addToExtreme(1)}
	// Any picks one of the values.
	Any = &algebra.Aggregator{Name: "any", Form: anyForm, Add: addToAny}
	// BitAnd, BitOr and BitXor take unsigned integers. Over no rows MySQL gives their
	// identity and the others NULL, so the binder wraps them in a COALESCE.
	BitAnd = &algebra.Aggregator{Name: "bit_and", Form: bitForm("BIT_AND")}
	BitOr  = &algebra.Aggregator{Name: "bit_or", Form: bitForm("BIT_OR")}
	BitXor = &algebra.Aggregator{Name: "bit_xor", Form: bitForm("BIT_XOR")}
	// Variance is the population variance of doubles.
	Variance = &algebra.Aggregator{Name: "variance", Form: plainForm("VAR_POP")}
	// Concat joins its first argument, with the second, a constant, in between.
	// Any further arguments say which rows DISTINCT holds equal.
	Concat = &algebra.Aggregator{Name: "concat", Form: concatForm}

	total          = &algebra.Aggregator{Name: "total", Counts: true, Form: totalForm, Add: addToSum}
	mean           = &algebra.Aggregator{Name: "mean", Form: plainForm("AVG")}
	pooledVariance = &algebra.Aggregator{Name: "pooled variance", Form: pooledVarianceForm}
)

func init() {
	Count.Split, total.Split = finishedBy(total), finishedBy(total)
	for _, fn := range []*algebra.Aggregator{Sum, Min, Max, Any, BitAnd, BitOr, BitXor} {
		fn.Split = finishedBy(fn)
	}
	Variance.Split = splitVariance
}

// CountType is the type of a count.
var CountType = schema.Type{Base: schema.BigInt, NotNull: true}

// New makes a call that defines a new column.
func New(fn *algebra.Aggregator, t schema.Type, args ...algebra.Expr) algebra.Agg {
	return algebra.Agg{Col: &algebra.Column{Name: fn.Name, T: t}, Fn: fn, Args: args}
}

func finishedBy(final *algebra.Aggregator) func(algebra.Agg) ([]algebra.Agg, algebra.Agg) {
	return func(whole algebra.Agg) ([]algebra.Agg, algebra.Agg) {
		part := whole
		part.Col = &algebra.Column{Name: whole.Col.Name, T: whole.Col.T}
		if !whole.Fn.Counts {
			part.Col.T.NotNull = false
		}
		return []algebra.Agg{part}, algebra.Agg{Col: whole.Col, Fn: final, Args: []algebra.Expr{part.Col}}
	}
}

// splitVariance sends a count, a mean and a variance. A sum of squares would lose the digits of values far from zero.
func splitVariance(whole algebra.Agg) ([]algebra.Agg, algebra.Agg) {
	double := schema.Type{Base: schema.Double}
	parts := []algebra.Agg{New(Count, CountType, whole.Args...), New(mean, double, whole.Args...), New(Variance, double, whole.Args...)}
	return parts, algebra.Agg{Col: whole.Col, Fn: pooledVariance, Args: []algebra.Expr{parts[0].Col, parts[1].Col, parts[2].Col}}
}

func call(name string, distinct bool, args ...string) string {
	if distinct {
		return name + "(DISTINCT " + strings.Join(args, ", ") + ")"
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

func plainForm(name string) func(algebra.AggPrinter, algebra.Agg, string) string {
	return func(p algebra.AggPrinter, a algebra.Agg, over string) string {
		return call(name, false, algebra.Map(a.Args, func(e algebra.Expr) string { return algebra.Bare(p.Value(e)) })...) + over
	}
}

func countForm(p algebra.AggPrinter, a algebra.Agg, over string) string {
	if len(a.Args) == 0 {
		return "COUNT(*)" + over
	}
	if !a.Distinct {
		return plainForm("COUNT")(p, a, over)
	}
	keys := make([]string, len(a.Args))
	for i, arg := range a.Args {
		key, ok := p.Key(arg)
		if !ok {
			return ""
		}
		keys[i] = key
	}
	if len(keys) == 1 || p.Engine() == schema.MySQL {
		return call("COUNT", true, keys...)
	}
	return fmt.Sprintf("COUNT(DISTINCT (%s)) FILTER (WHERE %s IS NOT NULL)", strings.Join(keys, ", "), strings.Join(keys, " IS NOT NULL AND "))
}

func sumForm(p algebra.AggPrinter, a algebra.Agg, over string) string {
	sum := call("SUM", a.Distinct, algebra.Bare(p.Value(a.Args[0]))) + over
	// Both engines sum integers into an integer, which is not a decimal's working form.
	if kind := a.Args[0].Type().Kind(); p.Engine() != schema.MySQL && (kind == schema.KindInt || kind == schema.KindUint) {
		return "CAST(" + sum + " AS " + p.TypeName(a.Col.T) + ")"
	}
	return sum
}

func totalForm(p algebra.AggPrinter, a algebra.Agg, _ string) string {
	integer := "BIGINT"
	if p.Engine() == schema.MySQL {
		integer = "SIGNED"
	}
	return "CAST(COALESCE(SUM(" + p.Value(a.Args[0]) + "), 0) AS " + integer + ")"
}

func extremeForm(name string) func(algebra.AggPrinter, algebra.Agg, string) string {
	return func(p algebra.AggPrinter, a algebra.Agg, over string) string {
		t, value := a.Args[0].Type(), p.Value(a.Args[0])
		key, ok := p.Key(a.Args[0])
		postgres := p.Engine() == schema.Postgres
		switch {
		case !ok:
			return ""
		case postgres && t.Kind() == schema.KindBytes:
			return fmt.Sprintf(`decode(%s(encode(%s, 'hex') COLLATE "C")%s, 'hex')`, name, value, over)
		case p.Engine() == schema.MySQL && t.Kind() == schema.KindText && !p.Collates(t.Collation):
			// As on PostgreSQL, below.
			extreme := fmt.Sprintf("%s(CONCAT(HEX(%s), ' ', %s))%s", name, key, value, over)
			return fmt.Sprintf("SUBSTRING(%s, LOCATE(' ', %[1]s) + 1)", extreme)
		case p.Engine() == schema.MySQL && t.Kind() == schema.KindText && !p.IsName(a.Args[0]):
			// MySQL reads a group's first value in the character set of whatever operand last used its buffer,
			// such as a number's latin1. REPLACE computes its third operand in a buffer of its own.
			// With a subject of one letter, it would reckon the result one letter too short.
			x := p.Value(&algebra.Const{Value: schema.TextValue("xx"), T: t})
			return call(name, false, call("REPLACE", false, x, x, value)) + over
		case key == value || t.Collation == schema.BytewiseText:
			return call(name, false, algebra.Bare(key)) + over
		case postgres:
			// The text rides behind its weight. A space sorts below every hex digit, so a shorter weight still comes first.
			return fmt.Sprintf(`regexp_replace(%s(encode(%s, 'hex') || ' ' || %s COLLATE "C")%s, '^[0-9a-f]* ', '')`, name, key, value, over)
		}
		return call("ARG_"+name, false, value, key) + over
	}
}

// anyForm must skip NULL, as a shard with no rows sends one.
func anyForm(p algebra.AggPrinter, a algebra.Agg, over string) string {
	switch kind := a.Args[0].Type().Kind(); {
	case p.Engine() == schema.DuckDB:
		return plainForm("ANY_VALUE")(p, a, over)
	case p.Engine() == schema.Postgres && (kind == schema.KindText || kind == schema.KindJSON):
		return "MIN(" + p.Value(a.Args[0]) + ` COLLATE "C")` + over
	case kind == schema.KindText && !p.Collates(a.Args[0].Type().Collation):
		return plainForm("MIN")(p, a, over)
	}
	return Min.Form(p, a, over)
}

func bitForm(name string) func(algebra.AggPrinter, algebra.Agg, string) string {
	return func(p algebra.AggPrinter, a algebra.Agg, over string) string {
		if p.Engine() != schema.Postgres {
			return plainForm(name)(p, a, over)
		}
		// PostgreSQL has these for signed integers only, so the top bit goes through the sign.
		const half, whole = "9223372036854775808", "18446744073709551616"
		signed := "CAST(MOD(" + p.Value(a.Args[0]) + " + " + half + ", " + whole + ") - " + half + " AS BIGINT)"
		return "MOD(" + name + "(" + signed + ")" + over + " + " + whole + ", " + whole + ")"
	}
}

// pooledVarianceForm joins parts two at a time, by the formula of Chan, Golub and LeVeque.
func pooledVarianceForm(p algebra.AggPrinter, a algebra.Agg, _ string) string {
	if p.Engine() != schema.DuckDB {
		return ""
	}
	const pool = "[a[1] + b[1], a[2] + (b[2] - a[2]) * b[1] / (a[1] + b[1]), " +
		"(a[1] * a[3] + b[1] * b[3] + pow(b[2] - a[2], 2) * a[1] * b[1] / (a[1] + b[1])) / (a[1] + b[1])]"
	parts := algebra.Map(a.Args, p.Value)
	return fmt.Sprintf("list_reduce(list([%s]) FILTER (WHERE %s > 0), lambda a, b: %s)[3]", strings.Join(parts, ", "), parts[0], pool)
}

// concatForm is DuckDB's alone: a shard would cut the result at a length of its own.
func concatForm(p algebra.AggPrinter, a algebra.Agg, over string) string {
	if p.Engine() != schema.DuckDB || a.Distinct {
		return ""
	}
	args := algebra.Map(a.Args[:2], p.Value)
	order := ""
	if keys := p.OrderBy(a.Order); keys != "" {
		order = " ORDER BY " + keys
	}
	if a.Col.T.Kind() == schema.KindBytes {
		return fmt.Sprintf("unhex(string_agg(hex(%s), hex(%s)%s)%s)", args[0], args[1], order, over)
	}
	return fmt.Sprintf("string_agg(%s, %s%s)%s", args[0], args[1], order, over)
}

// The window functions that are not aggregates. All three engines spell them alike.
var windowFunctions = func() map[string]*algebra.Aggregator {
	all := map[string]*algebra.Aggregator{}
	for _, name := range []string{"row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead", "first_value", "last_value", "nth_value"} {
		all[name] = &algebra.Aggregator{Name: name, Form: func(p algebra.AggPrinter, a algebra.Agg, over string) string {
			// PostgreSQL wants a default of exactly the value's type, and a type for a quoted constant.
			quoted := slices.ContainsFunc(a.Args, func(e algebra.Expr) bool {
				_, constant := e.(*algebra.Const)
				return constant && e.Type().Kind() != schema.KindInt
			})
			if p.Engine() == schema.Postgres && (quoted || len(a.Args) == 3) {
				return ""
			}
			if p.Engine() == schema.DuckDB && len(a.Args) == 3 {
				// DuckDB casts the default to the value's type, which may be the narrower one.
				value := "CAST(" + p.Value(a.Args[0]) + " AS " + p.TypeName(a.Col.T) + ")"
				return call(strings.ToUpper(name), false, value, p.Value(a.Args[1]), p.Value(a.Args[2])) + over
			}
			sql := plainForm(strings.ToUpper(name))(p, a, over)
			if p.Engine() != schema.MySQL && a.Col.T.Kind() == schema.KindUint {
				return "CAST(" + sql + " AS " + p.TypeName(a.Col.T) + ")" // only MySQL's ranks are unsigned
			}
			return sql
		}}
	}
	return all
}()

// WindowFunction finds a function that needs an OVER clause, by its lower-case name.
func WindowFunction(name string) *algebra.Aggregator { return windowFunctions[name] }

// RowNumber numbers the rows of each partition from 1, in a new column.
func RowNumber(partition []algebra.Expr, order []algebra.SortKey) algebra.WindowCall {
	return algebra.WindowCall{Agg: New(WindowFunction("row_number"), CountType), Partition: partition, OrderBy: order}
}
