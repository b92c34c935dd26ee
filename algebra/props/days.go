package props

import (
	"slices"
	"sort"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// mostSpans bounds the spans that describe a condition. More are replaced by one that covers them.
const mostSpans = 64

var everyDay = []schema.DaySpan{schema.AllDays}

// DaysPassing lists, in order, the days on which the date of a row may lie if it passes some conditions. Unless those are all days,
// no row passes whose date is NULL. It goes by comparisons of the date itself with constants, as an engine does.
func DaysPassing(date *algebra.Column, conds []algebra.Expr) []schema.DaySpan {
	return dayFinder{date: date}.passingAll(conds)
}

// DaysImplied is DaysPassing that also sees through functions which keep the order of dates, such as YEAR.
func DaysImplied(date *algebra.Column, conds []algebra.Expr) []schema.DaySpan {
	return dayFinder{date: date, seesThrough: true}.passingAll(conds)
}

// WithinDays is the condition that a date lies in one of some spans, none of which has all days.
func WithinDays(date *algebra.Column, spans ...schema.DaySpan) algebra.Expr {
	t := schema.Type{Base: schema.Date}
	if date.T.Kind() == schema.KindDateTime {
		t = schema.Type{Base: schema.DateTime, Scale: date.T.Scale}
	}
	return functions.Or(algebra.Map(spans, func(span schema.DaySpan) algebra.Expr {
		var bounds []algebra.Expr
		if span.From > schema.FirstDay {
			bounds = append(bounds, functions.Must(">=", date, algebra.NewConst(span.From.Start(t), t)))
		}
		if span.Until < schema.EndOfDays {
			bounds = append(bounds, functions.Must("<", date, algebra.NewConst(span.Until.Start(t), t)))
		}
		return functions.And(bounds...)
	})...)
}

type dayFinder struct {
	date        *algebra.Column
	seesThrough bool
}

func (f dayFinder) passingAll(conds []algebra.Expr) []schema.DaySpan {
	days := everyDay
	for _, cond := range conds {
		var shared []schema.DaySpan
		for _, a := range f.passing(cond) {
			for _, b := range days {
				shared = append(shared, schema.DaySpan{From: max(a.From, b.From), Until: min(a.Until, b.Until)})
			}
		}
		days = fewSpans(shared)
	}
	return days
}

func fewSpans(spans []schema.DaySpan) []schema.DaySpan {
	spans = schema.MergeSpans(spans)
	if len(spans) > mostSpans {
		return []schema.DaySpan{{From: spans[0].From, Until: spans[len(spans)-1].Until}}
	}
	return spans
}

func (f dayFinder) passing(cond algebra.Expr) []schema.DaySpan {
	call, ok := cond.(*algebra.Call)
	if !ok {
		return everyDay
	}
	switch name := call.Fn.Name; {
	case name == "or":
		var days []schema.DaySpan
		for _, arm := range call.Args {
			days = append(days, f.passingAll(algebra.Conjuncts(arm))...)
		}
		return fewSpans(days)
	case name == "in" && algebra.All(call.Args[1:], algebra.IsConst):
		return f.among(call.Args[0], call.Args[1:])
	case Mirrored[name] != "" && algebra.IsConst(call.Args[1]):
		return []schema.DaySpan{f.comparing(call.Args[0], name, call.Args[1])}
	case Mirrored[name] != "" && algebra.IsConst(call.Args[0]):
		return []schema.DaySpan{f.comparing(call.Args[1], Mirrored[name], call.Args[0])}
	}
	return everyDay
}

func (f dayFinder) among(e algebra.Expr, values []algebra.Expr) []schema.DaySpan {
	if rising, _ := f.risingWithDate(e); rising == nil || len(values) > 16*mostSpans {
		return everyDay
	}
	return fewSpans(algebra.Map(values, func(value algebra.Expr) schema.DaySpan { return f.comparing(e, "=", value) }))
}

// comparing finds the days by bisection, with the functions' own evaluation.
func (f dayFinder) comparing(e algebra.Expr, operator string, constant algebra.Expr) schema.DaySpan {
	rising, slack := f.risingWithDate(e)
	if rising == nil {
		return schema.AllDays
	}
	known := true
	// firstDay is the first on which a comparison holds for a certain moment of the day.
	firstDay := func(operator string, moment func(schema.Day, schema.Type) schema.Value) schema.Day {
		test := functions.Must(operator, rising, constant)
		return schema.FirstDay + schema.Day(sort.Search(int(schema.EndOfDays-schema.FirstDay), func(n int) bool {
			v, err := functions.EvalOn(test, func(*algebra.Column) schema.Value { return moment(schema.FirstDay+schema.Day(n), f.date.T) })
			known = known && err == nil && !v.IsNull()
			return v.Int() != 0
		}))
	}
	span := schema.AllDays
	switch operator {
	case ">", ">=":
		span.From = firstDay(operator, schema.Day.End)
	case "<":
		span.Until = firstDay(">=", schema.Day.Start)
	case "<=":
		span.Until = firstDay(">", schema.Day.Start)
	case "=":
		span = schema.DaySpan{From: firstDay(">=", schema.Day.End), Until: firstDay(">", schema.Day.Start)}
	}
	if !known {
		return schema.AllDays
	}
	return schema.DaySpan{From: max(span.From-slack, schema.FirstDay), Until: min(span.Until+slack, schema.EndOfDays)}
}

// risingWithDate is nil unless an expression never falls as the date rises. A time zone makes it fall where clocks go back,
// so the zone is left out, and the date may then be off by slack days.
func (f dayFinder) risingWithDate(e algebra.Expr) (rising algebra.Expr, slack schema.Day) {
	if e == algebra.Expr(f.date) {
		return e, 0
	}
	call, ok := e.(*algebra.Call)
	if !ok || !f.seesThrough {
		return nil, 0
	}
	if call.Fn.Name == "in zone" && call.Args[0] == algebra.Expr(f.date) {
		return f.date, 1
	}
	constants, varying := algebra.Split(call.Args, algebra.IsConst)
	if len(varying) != 1 || !keepsOrder(call.Fn.Name, varying[0].Type(), constants) {
		return nil, 0
	}
	inner, slack := f.risingWithDate(varying[0])
	if inner == nil {
		return nil, 0
	}
	outer := *call
	outer.Args = slices.Clone(call.Args)
	outer.Args[slices.Index(call.Args, varying[0])] = inner
	return &outer, slack
}

func keepsOrder(function string, argument schema.Type, constants []algebra.Expr) bool {
	if argument.Kind() != schema.KindDate && argument.Kind() != schema.KindDateTime {
		return false
	}
	switch function {
	case "year", "to date", "to datetime", "to_days", "date_trunc":
		return true
	case "extract":
		return len(constants) == 1 && slices.Contains([]string{"YEAR", "YEAR_MONTH"}, constants[0].(*algebra.Const).Value.Text())
	case "date_format":
		return len(constants) == 1 && slices.Contains([]string{"%Y", "%Y-%m", "%Y-%m-%d"}, constants[0].(*algebra.Const).Value.Text())
	}
	return false
}
