package shardmap

import (
	"cmp"
	"fmt"
	"slices"

	"kintsugi/schema"
)

// Within a server, a table with schema.TimeRanges has a partition for each period that holds rows: a range. Any other
// row lies in a gap between the ranges, which a catch-all partition takes. So no write depends on a range being there.

const (
	// MostRanges bounds the ranges of a table on one shard, as each costs every query some planning and a lock.
	MostRanges = 1000
	// MostPastRanges is the count from which no period before the present gets a range. It leaves room for those to come.
	MostPastRanges = 500
	// Dates before 1900, and those more than a year ahead, may be mistyped or stand for "never", and get no range.
	firstRangedDay schema.Day = -25_567
)

// checkTimeColumn fails unless a table has the date by which the placement divides it.
func (p Placement) checkTimeColumn(table *schema.Table) error {
	if p.By.Column == "" {
		return nil
	}
	if table.Adopted {
		return p.Errorf(table.Name, "it is adopted, so its partitions and its old rows are its application's; remove by")
	}
	column, err := p.ordinal(table, "by", p.By.Column)
	if err != nil {
		return err
	}
	if t := table.Columns[column].Type; t.Kind() != schema.KindDate && t.Kind() != schema.KindDateTime {
		return p.Errorf(table.Name, "ranges by %s need a DATE, a DATETIME or a TIMESTAMP, and column %s is %s", p.By.Period, p.By.Column, t)
	}
	return nil
}

// checkTimeKeys fails if a unique key lacks the date. The engines enforce a key only within one range.
func (p Placement) checkTimeKeys(table *schema.Table) error {
	if err := p.checkTimeColumn(table); err != nil || p.By.Column == "" {
		return err
	}
	index := keyWithout(table, table.Ordinal(p.By.Column))
	if index == nil {
		return nil
	}
	return schema.ErrKeyLacksPartitionColumn.Errorf("%v", p.Errorf(table.Name,
		"%s does not contain %s, by which the table is divided into %ss, so no shard could enforce it; add %[2]s to the key, or remove by",
		describeKey(index), p.By.Column, p.By.Period))
}

// Retention is how long a table keeps its rows. The zero value keeps them for ever.
type Retention struct {
	Count  int
	Period schema.Period
}

func (r Retention) String() string {
	if r.Count == 1 {
		return fmt.Sprintf("1 %s", r.Period)
	}
	return fmt.Sprintf("%d %ss", r.Count, r.Period)
}

// KeptFrom is the first day of the oldest range that may hold a row within the retention.
func (r Retention) KeptFrom(today schema.Day, ranges schema.Period) schema.Day {
	if r.Count == 0 {
		return schema.FirstDay
	}
	return ranges.Around(r.Period.Add(today, -r.Count)).From
}

// Fits reports whether all periods of the retention can have ranges.
func (r Retention) Fits(ranges schema.Period) bool {
	return r.Count <= 366*MostPastRanges && r.Period.Add(0, r.Count) <= ranges.Add(0, MostPastRanges)
}

// Partition is a piece of a table on one shard, which holds the rows of some days.
type Partition struct {
	// Name is the engine's own, unquoted.
	Name string
	schema.DaySpan
}

// Ranges is a table's time ranges on one shard.
type Ranges struct {
	Period schema.Period
	// Partitions is in order. On an engine whose partitions leave no gaps, it has the catch-alls too.
	Partitions []Partition
}

// Spans lists the periods that have a range, in order.
func (r Ranges) Spans() (spans []schema.DaySpan) {
	for _, partition := range r.Partitions {
		if r.Period.Around(partition.From) == partition.DaySpan {
			spans = append(spans, partition.DaySpan)
		}
	}
	return spans
}

// Has reports whether a day lies in a range.
func (r Ranges) Has(day schema.Day) bool {
	return slices.ContainsFunc(r.Partitions, func(partition Partition) bool { return partition.DaySpan == r.Period.Around(day) })
}

// Expired lists the ranges that end by a day.
func (r Ranges) Expired(keptFrom schema.Day) []schema.DaySpan {
	return slices.DeleteFunc(r.Spans(), func(span schema.DaySpan) bool { return span.Until > keptFrom })
}

// Gaps lists the parts of a span that lie in no range.
func (r Ranges) Gaps(within schema.DaySpan) (gaps []schema.DaySpan) {
	from := within.From
	for _, span := range append(r.Spans(), schema.DaySpan{From: within.Until, Until: within.Until}) {
		if until := min(span.From, within.Until); from < until {
			gaps = append(gaps, schema.DaySpan{From: from, Until: until})
		}
		from = max(from, span.Until)
	}
	return gaps
}

// Eligible is the days that may still get a range.
func (r Ranges) Eligible(today, keptFrom schema.Day) schema.DaySpan {
	present := r.Period.Around(today)
	eligible := schema.DaySpan{From: max(firstRangedDay, keptFrom), Until: r.Period.Around(schema.PeriodYear.Add(today, 1)).Until}
	switch count := len(r.Spans()); {
	case count >= MostRanges:
		eligible.From = eligible.Until
	case count >= MostPastRanges:
		eligible.From = present.From
	}
	return eligible
}

// Missing lists, in order, the ranges to make for the rows of some days. Where there is no room for all, the latest come first.
// Rows of the present period also get the next one made, so that its rows never have to move.
func (r Ranges) Missing(days []schema.Day, today, keptFrom schema.Day) (missing []schema.DaySpan) {
	present, eligible := r.Period.Around(today), r.Eligible(today, keptFrom)
	var wanted []schema.DaySpan
	for _, day := range days {
		if eligible.Contains(day) {
			wanted = append(wanted, r.Period.Around(day))
		}
	}
	if slices.Contains(wanted, present) {
		wanted = append(wanted, r.Period.Around(present.Until))
	}
	slices.SortFunc(wanted, func(a, b schema.DaySpan) int { return cmp.Compare(b.From, a.From) })
	existing := r.Spans()
	for _, span := range slices.Compact(wanted) {
		room := MostRanges
		if span.From < present.From {
			room = MostPastRanges
		}
		if len(existing)+len(missing) < room && !slices.Contains(existing, span) {
			missing = append(missing, span)
		}
	}
	slices.Reverse(missing)
	return missing
}
