package schema

// An old MySQL table may hold dates that are not in the calendar: the zero date 0000-00-00, and
// partial dates such as 2024-02-00. They are held as days long before any that an engine stores,
// numbered by their parts. The zero date is the least of them, so it sorts rightly wherever it goes.
// A partial date does not: it may only be printed, compared in Go, or left on its shard.
const (
	zeroDay       = -7_000_000
	monthsPerYear = 13
	daysPerMonth  = 32
	endOfOddDays  = zeroDay + 10_000*monthsPerYear*daysPerMonth
)

// ErrPartialDate refuses to compute with a date such as 2024-02-00.
func ErrPartialDate(v Value) error {
	return ErrUnsupported.Errorf("the date %s is not in the calendar, and only its own shard can compute with it; "+
		"select its YEAR() or its text instead, or leave such rows out with WHERE TO_DAYS(column) IS NOT NULL", Format(v, Type{}))
}

// ZeroDate is 0000-00-00, as a date or as a datetime.
func ZeroDate(kind Kind) Value { return OddDate(kind, Civil{}) }

// OddDate holds a date that is not in the calendar. Its month is at most 12, and its day at most 31.
func OddDate(kind Kind, c Civil) Value {
	day := zeroDay + c.dayIndex()
	if kind == KindDate {
		return DateValue(day)
	}
	return DateTimeValue(day*MicrosPerDay + c.timeOfDay())
}

func (c Civil) dayIndex() int64 { return int64((c.Year*monthsPerYear+c.Month)*daysPerMonth + c.Day) }

// IsOddDate reports whether a value is the zero date or a partial one.
func (v Value) IsOddDate() bool {
	switch v.kind {
	case KindDate:
		return v.Int() >= zeroDay && v.Int() < endOfOddDays
	case KindDateTime:
		return v.Int() >= zeroDay*MicrosPerDay && v.Int() < endOfOddDays*MicrosPerDay
	}
	return false
}

// IsZeroDate reports whether a value is 0000-00-00, with no time of day.
func (v Value) IsZeroDate() bool { return v.IsOddDate() && v.micros() == zeroDay*MicrosPerDay }

// IsPartialDate reports whether a value is an odd date other than the zero date.
func (v Value) IsPartialDate() bool { return v.IsOddDate() && !v.IsZeroDate() }

// DateParts splits a date or a datetime, which may be an odd one.
func (v Value) DateParts() (year, month, day int) {
	if v.IsOddDate() {
		days, _ := SplitDateTime(v.micros())
		index := int(days - zeroDay)
		return index / daysPerMonth / monthsPerYear, index / daysPerMonth % monthsPerYear, index % daysPerMonth
	}
	year, named, day := v.Clock().Date()
	return year, int(named), day
}

// DateRank is a number that sorts as a date or a datetime does in MySQL, even a partial one.
func (v Value) DateRank() int64 {
	year, month, day := v.DateParts()
	_, sinceMidnight := SplitDateTime(v.micros())
	return Civil{Year: year, Month: month, Day: day}.dayIndex()*MicrosPerDay + sinceMidnight
}
