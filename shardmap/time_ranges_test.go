package shardmap_test

import (
	"fmt"
	"testing"
	"time"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

func day(text string) schema.Day {
	midnight, _ := time.Parse(time.DateOnly, text)
	return schema.DayOf(midnight)
}

func TestRetentionKeepsWholeRanges(t *testing.T) {
	for _, c := range []struct {
		retention   shardmap.Retention
		by          schema.Period
		today, want string
	}{
		{shardmap.Retention{Count: 13, Period: schema.PeriodMonth}, schema.PeriodMonth, "2025-03-31", "2024-02-01"},
		{shardmap.Retention{Count: 13, Period: schema.PeriodMonth}, schema.PeriodMonth, "2025-04-01", "2024-03-01"},
		{shardmap.Retention{Count: 1, Period: schema.PeriodMonth}, schema.PeriodDay, "2024-03-31", "2024-02-29"},
		{shardmap.Retention{Count: 7, Period: schema.PeriodDay}, schema.PeriodWeek, "2025-01-05", "2024-12-23"},
		{shardmap.Retention{Count: 1, Period: schema.PeriodDay}, schema.PeriodYear, "2025-01-01", "2024-01-01"},
		{shardmap.Retention{}, schema.PeriodYear, "2025-01-01", "0000-01-01"},
	} {
		if got := c.retention.KeptFrom(day(c.today), c.by).String(); got != c.want {
			t.Errorf("%s by %s on %s keeps from %s, want %s", c.retention, c.by, c.today, got, c.want)
		}
	}
}

func TestWhichRangesAreMade(t *testing.T) {
	today := day("2025-03-15")
	ranges := shardmap.Ranges{Period: schema.PeriodMonth, Partitions: []shardmap.Partition{
		{DaySpan: schema.DaySpan{From: schema.FirstDay, Until: day("2025-01-01")}},
		{DaySpan: schema.PeriodMonth.Around(day("2025-01-01"))},
	}}
	days := []schema.Day{today, day("2025-01-31"), day("1969-12-31"), day("1899-12-31"), day("2026-03-31"), day("2026-04-01")}
	const recent = "{2025-03-01 2025-04-01} {2025-04-01 2025-05-01} {2026-03-01 2026-04-01}]"
	for keptFrom, want := range map[schema.Day]string{schema.FirstDay: "[{1969-12-01 1970-01-01} " + recent, 0: "[" + recent} {
		if got := fmt.Sprint(ranges.Missing(days, today, keptFrom)); got != want {
			t.Errorf("from %s on: got %s, want %s", keptFrom, got, want)
		}
	}

	// A long past leaves room for the present.
	days = nil
	for age := range schema.Day(3000) {
		days = append(days, today-age)
	}
	missing := shardmap.Ranges{Period: schema.PeriodDay}.Missing(days, today, schema.FirstDay)
	if len(missing) != shardmap.MostPastRanges || missing[len(missing)-1].From != today+1 {
		t.Errorf("got %d ranges, up to %s", len(missing), missing[len(missing)-1])
	}
}
