package functions

import (
	"kintsugi/algebra"
	"kintsugi/schema"
)

// compared applies a comparison operator to converted operands. Where one is a constant and the other
// a column under YEAR, DATE or a time zone, it compares the column itself, so that an index, a zone map
// or the bounds of a range shard can answer it.
func compared(operator string, a, b algebra.Expr) algebra.Expr {
	if isConst(a) && !isConst(b) {
		if cond := onColumn(mirrored.Replace(operator), b, a); cond != nil {
			return cond
		}
	} else if cond := onColumn(operator, a, b); cond != nil {
		return cond
	}
	return table[operator].call(nullLike(boolType, a, b), a, b)
}

func onColumn(operator string, e, bound algebra.Expr) algebra.Expr {
	call, isCall := e.(*algebra.Call)
	v, constant := constantValue(bound)
	if !isCall || !constant || len(call.Args) == 0 || !isColumn(call.Args[0]) || !hasDate(call.Args[0].Type()) {
		return nil
	}
	column := call.Args[0]
	switch name := call.Fn.Name; {
	case name == "year" && v.Kind() == schema.KindInt && v.Int() >= 1 && v.Int() < 9999:
		return inDays(operator, column, daysFromCivil(int(v.Int()), 1, 1), daysFromCivil(int(v.Int())+1, 1, 1), true)
	case name == "same date" && v.Kind() == schema.KindDate && call.T.Kind() == schema.KindDate && v.Int() >= firstDay && v.Int() < lastDay:
		return inDays(operator, column, v.Int(), v.Int()+1, false)
	case name == "to date" && v.Kind() == schema.KindDate && v.Int() >= firstDay && v.Int() < lastDay:
		return unknownAtZero(inDays(operator, column, v.Int(), v.Int()+1, false), column)
	case name == "in zone":
		zoneName, _ := constantValue(call.Args[1])
		zone, _ := zoneNamed(zoneName)
		// Where the zone keeps one offset from a day before to a day after, clocks and instants are in the same order.
		clock := microsOf(v)
		east := func(later int64) int64 { return schema.ToZone(clock+later, zone) - clock - later }
		if offset := east(0); clock > schema.MicrosPerDay && clock < endOfInstants && east(-schema.MicrosPerDay) == offset && east(schema.MicrosPerDay) == offset {
			return compared(operator, column, dateConst(schema.DateTimeValue(clock-offset), column.Type()))
		}
	}
	return nil
}

// inDays compares a column with the span of days from first up to end, taken as one value.
func inDays(operator string, column algebra.Expr, first, end int64, wholeYear bool) algebra.Expr {
	with := func(operator string, day int64) algebra.Expr {
		if t := column.Type(); t.OddDates && t.Base != schema.Timestamp && (wholeYear || day == end) {
			// 2024-00-00 lies before the first day of its year, so the bound is the last moment of the day before.
			step := schema.ScaleUnit(t.Scale)
			if t.Kind() == schema.KindDate {
				step = schema.MicrosPerDay
			}
			last := dateConst(schema.DateTimeValue(day*schema.MicrosPerDay-step), t)
			return compared(map[string]string{">=": ">", "<": "<="}[operator], column, last)
		}
		return compared(operator, column, dateConst(schema.DateValue(day), column.Type()))
	}
	switch operator {
	case "=":
		return And(with(">=", first), with("<", end))
	case "<", ">=":
		return with(operator, first)
	case "<=":
		return with("<", end)
	case ">":
		return with(">=", end)
	}
	return nil
}
