package plan

import (
	"fmt"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/schema"
)

// describeRanges names, for each scan of a table with time ranges, the periods that its filter leaves the shards to read.
func describeRanges(r algebra.Rel) (lines []string) {
	var conds []algebra.Expr
	if filter, ok := r.(*algebra.Filter); ok {
		r, conds = filter.Input, filter.Conds
	}
	scan, ok := r.(*algebra.Scan)
	if !ok {
		for _, input := range algebra.Inputs(r) {
			lines = append(lines, describeRanges(input)...)
		}
		return lines
	}
	if scan.Table.TimeColumn() < 0 {
		return nil
	}
	period, days := scan.Table.TimeRanges.Period, []schema.DaySpan{schema.AllDays}
	if date := scan.TimeColumn(); date != nil {
		days = props.DaysPassing(date, conds)
	}
	return []string{fmt.Sprintf("%s by %s: %s", scan.Table.Name, period, describePeriods(period, days))}
}

func describePeriods(period schema.Period, days []schema.DaySpan) string {
	if len(days) == 0 {
		return "none"
	}
	whole := schema.MergeSpans(algebra.Map(days, func(span schema.DaySpan) schema.DaySpan {
		return schema.DaySpan{From: period.Around(span.From).From, Until: period.Around(span.Until - 1).Until}
	}))
	return strings.Join(algebra.Map(whole, func(span schema.DaySpan) string {
		first, last := period.Label(span.From), period.Label(span.Until-1)
		switch {
		case span.From <= schema.FirstDay && span.Until >= schema.EndOfDays:
			return "all"
		case span.From <= schema.FirstDay:
			return "up to " + last
		case span.Until >= schema.EndOfDays:
			return "from " + first
		case first == last:
			return first
		}
		return first + " to " + last
	}), ", ")
}
