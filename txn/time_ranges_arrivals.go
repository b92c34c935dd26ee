package txn

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
)

// A write that fills a table from nothing makes the time ranges for its rows before it stores them, so that they need not move later.
// That takes no commit, as no snapshot can have rows there.

// arrival is the days of the rows that are about to reach one table on one shard.
type arrival struct {
	// table takes the rows. It is the target, or its shadow.
	table *schema.Table
	days  map[schema.Day]bool
	now   calendar
	// storage is the key of a table that others can read. It is empty for a shadow or a new table.
	storage string
}

// arrivals looks at the changes to new tables, and to those that the write has alone and fills with more than it holds in memory.
func (w *Write) arrivals(direct, logged []*change) (found []arrival) {
	for _, changes := range [][]*change{direct, logged} {
		for _, c := range changes {
			t := c.target
			if c.table.TimeColumn() < 0 || c.Kind != inserting || t.direct == nil && (!t.spilled || !w.locks.holdsExclusive(t.Entry.Name())) {
				continue
			}
			at := slices.IndexFunc(found, func(a arrival) bool { return a.table == c.table })
			if at < 0 {
				at = len(found)
				found = append(found, arrival{table: c.table, days: map[schema.Day]bool{}, now: w.store.calendarOf(t.Schema)})
				if t.direct == nil {
					found[at].storage = t.StorageKey()
				}
			}
			found[at].add(c.rows)
		}
	}
	return found
}

func (a arrival) add(rows arrow.RecordBatch) {
	ordinal := a.table.TimeColumn()
	dates, kind := rows.Column(ordinal), a.table.Columns[ordinal].Type.Kind()
	for row := range dates.Len() {
		if date := backends.Cell(dates, row, kind); !date.IsNull() {
			a.days[date.Day()] = true
		}
	}
}

// makeRanges fails only if the shard is lost. Where it gives up, the catch-all takes the rows until KeepRanges moves them.
func (part *participant) makeRanges(ctx context.Context, conn *meta.Conn, arrivals []arrival) error {
	for _, a := range arrivals {
		// On MySQL, DDL would commit an open transaction.
		if part.rangesRefused || conn.InTransaction || !part.Dialect().HasPartitions(a.table) {
			continue
		}
		err := a.makeRanges(ctx, part.write.store, conn)
		if isTransient(err) {
			return err
		}
		part.rangesRefused = err != nil
	}
	return nil
}

func (a arrival) makeRanges(ctx context.Context, store *Store, conn *meta.Conn) error {
	if a.storage != "" {
		if written, err := conn.WasWritten(ctx, a.table, a.storage); written || err != nil {
			return err
		}
	}
	ranges, err := conn.TimeRanges(ctx, a.table)
	if err != nil {
		return err
	}
	due := ranges.Missing(slices.Collect(maps.Keys(a.days)), a.now.today, a.now.expired.Until)
	if !conn.Shard.Dialect().SplitsInPlace() {
		occupied, err := conn.DaysWithRows(ctx, a.table, schema.MergeSpans(due))
		if err != nil {
			return err
		}
		due = slices.DeleteFunc(due, func(span schema.DaySpan) bool { return slices.ContainsFunc(occupied, span.Contains) })
	}
	if len(due) == 0 {
		return nil
	}
	if a.storage != "" {
		// MariaDB would fail this router's open snapshots of the table.
		admit, err := store.readers.excludeWithin(ctx, []schema.Name{a.table.QualifiedName()}, leastPatience)
		if err != nil {
			return err
		}
		admit()
	}
	return conn.ExecImpatiently(ctx, leastPatience, conn.Shard.Dialect().AddRanges(a.table, ranges, due, catalog.NewID())...)
}
