package schema

import (
	"cmp"
	"slices"
	"time"
)

// TimeRanges divides a table's rows on each shard by the period in which a date lies. The zero value divides nothing.
type TimeRanges struct {
	Period Period `json:"period"`
	Column string `json:"column"`
}

// TimeColumn is the ordinal of the column by which the table is divided into time ranges, or -1.
func (t *Table) TimeColumn() int {
	if t.TimeRanges.Column == "" {
		return -1
	}
	return t.Ordinal(t.TimeRanges.Column)
}

// Day counts from 1970-01-01.
type Day int64

// Every date lies from FirstDay on, and before EndOfDays.
const (
	FirstDay  Day = MinDateTime / MicrosPerDay
	EndOfDays Day = MaxDateTime/MicrosPerDay + 1
)

// DayOf is the day of a moment, in UTC.
func DayOf(moment time.Time) Day { return DateTimeValue(moment.UnixMicro()).Day() }

// Day is that of a date or a datetime.
func (v Value) Day() Day {
	if v.Kind() == KindDate {
		return Day(v.Int())
	}
	days, _ := SplitDateTime(v.Int())
	return Day(days)
}

func (d Day) midnight() time.Time { return DateValue(int64(d)).Clock() }

func (d Day) String() string { return d.midnight().Format(time.DateOnly) }

// Start is the day's first value in a type of dates or datetimes.
func (d Day) Start(t Type) Value {
	if t.Kind() == KindDate {
		return DateValue(int64(d))
	}
	return DateTimeValue(int64(d) * MicrosPerDay)
}

// End is the day's last value in such a type.
func (d Day) End(t Type) Value {
	if t.Kind() == KindDate {
		return DateValue(int64(d))
	}
	return DateTimeValue(int64(d+1)*MicrosPerDay - ScaleUnit(t.Scale))
}

// DaySpan is the days from one, and before another.
type DaySpan struct{ From, Until Day }

// AllDays has every date.
var AllDays = DaySpan{From: FirstDay, Until: EndOfDays}

// MergeSpans gives the same days as spans that are in order, and neither empty nor adjacent.
func MergeSpans(spans []DaySpan) (merged []DaySpan) {
	for _, span := range slices.SortedFunc(slices.Values(spans), func(a, b DaySpan) int { return cmp.Compare(a.From, b.From) }) {
		switch last := len(merged) - 1; {
		case span.From >= span.Until:
		case last >= 0 && span.From <= merged[last].Until:
			merged[last].Until = max(merged[last].Until, span.Until)
		default:
			merged = append(merged, span)
		}
	}
	return merged
}

// Contains reports whether a day lies in the span.
func (s DaySpan) Contains(d Day) bool { return s.From <= d && d < s.Until }

// Period is a unit of the calendar. A week starts on Monday.
type Period string

// The periods.
const (
	PeriodDay   Period = "day"
	PeriodWeek  Period = "week"
	PeriodMonth Period = "month"
	PeriodYear  Period = "year"
)

// Periods lists them from the shortest.
var Periods = []Period{PeriodDay, PeriodWeek, PeriodMonth, PeriodYear}

// Around is the period in which a day lies.
func (p Period) Around(d Day) DaySpan {
	midnight := d.midnight()
	switch p {
	case PeriodWeek:
		d -= Day(midnight.Weekday()+6) % 7
	case PeriodMonth:
		d -= Day(midnight.Day() - 1)
	case PeriodYear:
		d -= Day(midnight.YearDay() - 1)
	}
	return DaySpan{From: d, Until: p.Add(d, 1)}
}

// Add moves a day by some periods. As in DATE_ADD, a day that the new month lacks becomes its last.
func (p Period) Add(d Day, periods int) Day {
	months := periods
	switch p {
	case PeriodDay:
		return d + Day(periods)
	case PeriodWeek:
		return d + 7*Day(periods)
	case PeriodYear:
		months *= 12
	}
	year, month, day := d.midnight().Date()
	first := time.Date(year, month+time.Month(months), 1, 0, 0, 0, 0, time.UTC)
	return DayOf(first) + Day(min(day, DaysInMonth(first.Year(), int(first.Month())))-1)
}

// Label names the period in which a day lies: 2024 or 2024-03, or else its first day.
func (p Period) Label(d Day) string {
	switch p {
	case PeriodYear:
		return d.midnight().Format("2006")
	case PeriodMonth:
		return d.midnight().Format("2006-01")
	}
	return p.Around(d).From.String()
}
