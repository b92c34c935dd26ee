package views

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// ignoresRepeats lists the aggregates that give the same however often a value comes.
var ignoresRepeats = []*algebra.Aggregator{aggregates.Min, aggregates.Max, aggregates.Any, aggregates.BitAnd, aggregates.BitOr}

// aggregate computes one of the query's aggregates from the view's rows, as the final step of a grouping on shards does.
func (m *match) aggregate(agg algebra.Agg) algebra.Agg {
	isExtreme := agg.Fn == aggregates.Min || agg.Fn == aggregates.Max
	if agg.Distinct || slices.Contains(ignoresRepeats, agg.Fn) {
		hasMeasure := isExtreme || agg.Fn == aggregates.DistinctSketch
		if !hasMeasure || m.allDerive(agg.Args) {
			over := algebra.MapExprs(&algebra.Aggregate{Aggs: []algebra.Agg{agg}}, m.overKeys)
			return over.(*algebra.Aggregate).Aggs[0]
		}
	}
	if agg.Fn.Split == nil {
		m.fail("%s needs every row", agg.Fn.Name)
		return agg
	}
	parts, final := agg.Fn.Split(agg)
	final.Args = algebra.Map(final.Args, func(arg algebra.Expr) algebra.Expr {
		at := slices.IndexFunc(parts, func(part algebra.Agg) bool { return arg == algebra.Expr(part.Col) })
		if at < 0 {
			return m.overKeys(arg)
		}
		value := m.perGroup(parts[at])
		if value == nil {
			m.fail("it keeps no such %s of %s", agg.Fn.Name, namesOf(algebra.Reads(agg.Args...)))
			return arg
		}
		return value
	})
	return final
}

func (m *match) allDerive(exprs []algebra.Expr) bool {
	return algebra.All(exprs, func(e algebra.Expr) bool {
		_, lacking := m.derive(e)
		return lacking == ""
	})
}

// perGroup is the value of an aggregate over the rows of one stored group, or nil where the view does not tell it.
func (m *match) perGroup(agg algebra.Agg) algebra.Expr {
	for _, measure := range m.measures {
		if measure.Fn == agg.Fn && measure.Distinct == agg.Distinct && slices.EqualFunc(measure.Args, agg.Args, m.twins.same) {
			return measure.Col
		}
	}
	if len(agg.Args) != 1 || agg.Distinct {
		return nil
	}
	arg, rows := agg.Args[0], m.measures[0].Col
	if value, lacking := m.derive(arg); lacking == "" {
		return repeated(agg, value, rows)
	}
	if choice := algebra.CallOf(arg, "case"); choice != nil {
		return m.perArm(agg, choice)
	}
	if agg.Fn == aggregates.Count && m.neverNull(arg) && !readsChance(arg) && m.replaced.Covers(arg) {
		return rows
	}
	if narrow := Unwidened(arg); narrow != arg {
		agg.Args = []algebra.Expr{narrow}
		return m.perGroup(agg)
	}
	return nil
}

// neverNull also asks a column's table. Without ONLY_FULL_GROUP_BY, a query that has no GROUP BY takes all its columns to be nullable.
func (m *match) neverNull(e algebra.Expr) bool {
	column, _ := e.(*algebra.Column)
	return e.Type().NotNull || slices.ContainsFunc(m.paired, func(scan *algebra.Scan) bool {
		at := slices.Index(scan.Cols, column)
		return at >= 0 && column != scan.ShardColumn() && scan.Table.Columns[scan.Ordinals[at]].Type.NotNull
	})
}

// holdsAll reports whether a decimal type has room for every value of an exact one, at the same scale or a greater.
func holdsAll(wide, narrow schema.Type) bool {
	return narrow.Kind().Exact() && wide.Scale >= narrow.Scale && wide.Digits()-wide.Scale >= narrow.Digits()-narrow.Scale
}

// repeated is an aggregate over some rows that all have one value.
func repeated(agg algebra.Agg, value, rows algebra.Expr) algebra.Expr {
	switch agg.Fn {
	case aggregates.Min, aggregates.Max:
		return value
	case aggregates.Count:
		return functions.Must("case", functions.Must("is null", value), algebra.IntConst(0), rows)
	case aggregates.Sum:
		if t := value.Type(); t.Kind().Exact() {
			// A product of integers could overflow where their sum does not.
			value = convert(value, schema.DecimalType(t.Digits(), t.Scale))
		}
		return convert(functions.Must("*", value, rows), agg.Col.T)
	}
	return nil
}

// perArm moves an aggregate into the arms of a CASE, if all rows of a group take the same arm.
func (m *match) perArm(agg algebra.Agg, choice *algebra.Call) algebra.Expr {
	if !agg.Col.T.Kind().Numeric() {
		return nil
	}
	args := make([]algebra.Expr, len(choice.Args))
	for i, arg := range choice.Args {
		if isCondition := i%2 == 0 && i < len(args)-1; isCondition {
			cond, lacking := m.derive(arg)
			if lacking != "" {
				return nil
			}
			args[i] = cond
			continue
		}
		agg.Args = []algebra.Expr{arg}
		value := m.perGroup(agg)
		if value == nil {
			return nil
		}
		args[i] = convert(value, agg.Col.T)
	}
	return functions.Rebuild(&algebra.Call{Fn: choice.Fn, Args: args, T: agg.Col.T.Nullable()})
}

// convert gives a number a type that holds it.
func convert(number algebra.Expr, t schema.Type) algebra.Expr {
	converted, _ := functions.Cast(&functions.Env{Collation: schema.DefaultCollation}, number, t) // No cast between numbers fails.
	return converted
}
