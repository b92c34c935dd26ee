package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// A table with time ranges is one partitioned table on a server, so no other SQL needs to know of them.
//
// MySQL's partitions leave no gaps, so each gap between two ranges has a catch-all of its own, and NULLs lie below the first.
// PostgreSQL has one catch-all for every gap and the NULLs: the default partition. An embedded table has no partitions.

// farFuture bounds a catch-all on MySQL that is never split, so that rows with a date such as 9999-12-31 never move.
// It is 3000-01-01.
const farFuture schema.Day = 376_200

// yearOne is the first day that PostgreSQL can hold.
const yearOne = schema.FirstDay + 366

// HasPartitions reports whether the engine holds a table's time ranges as partitions.
func (d *Dialect) HasPartitions(t *schema.Table) bool { return !d.Embedded && t.TimeColumn() >= 0 }

// HeldType is the type that a column is declared with. MySQL cannot prune by a TIMESTAMP with fractions, so a time column
// is a DATETIME there. The two hold the same values, as the router's sessions are in UTC.
func (d *Dialect) HeldType(t *schema.Table, ordinal int) schema.Type {
	typ := t.Columns[ordinal].Type
	if d.Engine == schema.MySQL && typ.Base == schema.Timestamp && ordinal == t.TimeColumn() {
		typ.Base = schema.DateTime
	}
	return typ
}

func (d *Dialect) timeColumn(t *schema.Table) string {
	return d.Identifier(d.columnName(t, t.TimeColumn()))
}

// partitioned completes a CREATE TABLE with the table's catch-alls, if it has any.
func (d *Dialect) partitioned(create string, t *schema.Table) []string {
	switch {
	case !d.HasPartitions(t):
		return []string{create}
	case d.Engine == schema.Postgres:
		return []string{
			create + " PARTITION BY RANGE (" + d.timeColumn(t) + ")",
			"CREATE TABLE " + d.catchAll(t) + " PARTITION OF " + d.StoredTable(t) + " DEFAULT",
		}
	}
	bounds := []schema.Day{schema.FirstDay, farFuture, schema.EndOfDays}
	if t.Columns[t.TimeColumn()].Type.NotNull {
		bounds = bounds[1:]
	}
	return []string{create + " PARTITION BY RANGE COLUMNS (" + d.timeColumn(t) + ") " + mysqlPartitions(bounds)}
}

// mysqlPartitions declares a partition below each of some ascending bounds.
func mysqlPartitions(bounds []schema.Day) string {
	return "(" + strings.Join(algebra.Map(bounds, func(until schema.Day) string {
		switch until {
		case schema.FirstDay:
			return "PARTITION undated VALUES LESS THAN ('" + until.String() + "')"
		case schema.EndOfDays:
			return "PARTITION later VALUES LESS THAN (MAXVALUE)"
		}
		return fmt.Sprintf("PARTITION before_%s VALUES LESS THAN ('%s')", digitsOf(until), until)
	}), ", ") + ")"
}

func digitsOf(day schema.Day) string { return strings.ReplaceAll(day.String(), "-", "") }

// catchAll is the quoted name of a table's default partition on PostgreSQL.
func (d *Dialect) catchAll(t *schema.Table) string {
	table := cmp.Or(t.Physical, t.Name)
	return d.Identifier(standIn(table+"_rest", table+"\x00\x00rest"))
}

// renameCatchAll frees the name for the next table that is called as the old one was.
func (d *Dialect) renameCatchAll(from, to *schema.Table) []string {
	if !d.HasPartitions(from) {
		return nil
	}
	return []string{"ALTER TABLE " + d.catchAll(from) + " RENAME TO " + d.catchAll(to)}
}

func (d *Dialect) postgresPartitionsOf(t *schema.Table) string {
	return "pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = to_regclass(" + d.quoteText(d.StoredTable(t)) + ")"
}

// ListPartitions gives the name and the bounds of each of a table's partitions, as text for ReadPartitions.
func (d *Dialect) ListPartitions(t *schema.Table) string {
	if d.Engine == schema.Postgres {
		return "SELECT CAST(relname AS TEXT), pg_get_expr(relpartbound, oid) FROM " + d.postgresPartitionsOf(t)
	}
	return "SELECT partition_name, partition_description FROM information_schema.partitions WHERE table_schema = DATABASE() " +
		"AND table_name = " + d.quoteText(d.StoredName(t)) + " AND partition_method = 'RANGE COLUMNS' " +
		"AND LOWER(partition_expression) = LOWER(" + d.quoteText(d.timeColumn(t)) + ") ORDER BY partition_ordinal_position"
}

var midnightPattern = regexp.MustCompile(`'(\d{4}-\d\d-\d\d)(?: 00:00:00)?'`)

// ReadPartitions reads the rows of ListPartitions. It fails if someone has partitioned the table in another way.
func (d *Dialect) ReadPartitions(rows [][]schema.Value) (partitions []shardmap.Partition, err error) {
	hasCatchAll, from := false, schema.FirstDay
	for _, row := range rows {
		name, text := strings.Clone(row[0].Text()), row[1].Text()
		var bounds []schema.Day
		for _, match := range midnightPattern.FindAllStringSubmatch(text, -1) {
			if midnight, err := time.Parse(time.DateOnly, match[1]); err == nil {
				bounds = append(bounds, schema.DayOf(midnight))
			}
		}
		switch {
		case text == "DEFAULT", text == "MAXVALUE":
			hasCatchAll = true
			continue
		case d.Engine == schema.MySQL:
			bounds = slices.Insert(bounds, 0, from)
		}
		if len(bounds) != 2 {
			return nil, fmt.Errorf("its partition %s has the bounds %s, which Kintsugi did not give it", name, text)
		}
		from = bounds[1]
		if bounds[0] < bounds[1] {
			partitions = append(partitions, shardmap.Partition{Name: name, DaySpan: schema.DaySpan{From: bounds[0], Until: bounds[1]}})
		}
	}
	if !hasCatchAll {
		return nil, errors.New("it has lost its partition for the rows outside its time ranges")
	}
	slices.SortFunc(partitions, func(a, b shardmap.Partition) int { return cmp.Compare(a.From, b.From) })
	return partitions, nil
}

// within is the condition that a row's date lies in one of some spans. An engine reads only the partitions that it meets.
func (d *Dialect) within(t *schema.Table, spans ...schema.DaySpan) string {
	return strings.Join(algebra.Map(spans, func(span schema.DaySpan) string {
		// PostgreSQL has no year 0. On MySQL that bound leaves out the NULLs' partition.
		if span.From == schema.FirstDay && d.Engine != schema.MySQL {
			return fmt.Sprintf("%s < '%s'", d.timeColumn(t), span.Until)
		}
		return fmt.Sprintf("%s >= '%s' AND %[1]s < '%[3]s'", d.timeColumn(t), span.From, span.Until)
	}), " OR ")
}

// SelectDays gives each day of some spans that has rows.
func (d *Dialect) SelectDays(t *schema.Table, spans []schema.DaySpan) string {
	return fmt.Sprintf("SELECT DISTINCT CAST(%s AS DATE) FROM %s WHERE %s", d.timeColumn(t), d.StoredTable(t), d.within(t, spans...))
}

// SelectAnyWithin gives a row if some spans have any.
func (d *Dialect) SelectAnyWithin(t *schema.Table, spans []schema.DaySpan) string {
	return "SELECT 1 FROM " + d.StoredTable(t) + " WHERE " + d.within(t, spans...) + " LIMIT 1"
}

// DeleteWithin removes the rows of some spans.
func (d *Dialect) DeleteWithin(t *schema.Table, spans []schema.DaySpan) string {
	return "DELETE FROM " + d.StoredTable(t) + " WHERE " + d.within(t, spans...)
}

// DropRanges removes the ranges that end by a day, with their rows. It may remove the rows of the gaps among them too.
func (d *Dialect) DropRanges(t *schema.Table, ranges shardmap.Ranges, keptFrom schema.Day) (statements []string) {
	expired := ranges.Expired(keptFrom)
	if len(expired) == 0 {
		return nil
	}
	var names []string
	for _, partition := range ranges.Partitions {
		if partition.Until <= expired[len(expired)-1].Until {
			names = append(names, d.Identifier(partition.Name))
		}
	}
	if d.Engine == schema.Postgres {
		return []string{"DROP TABLE " + strings.Join(names, ", ")}
	}
	// The last stays as a catch-all, or else late rows would lie in the oldest range.
	alter, last := "ALTER TABLE "+d.StoredTable(t), len(names)-1
	if last > 0 {
		statements = append(statements, alter+" DROP PARTITION "+strings.Join(names[:last], ", "))
	}
	return append(statements, alter+" TRUNCATE PARTITION "+names[last])
}

// SplitsInPlace reports whether AddRanges moves the rows that a new range takes from a catch-all. Otherwise it fails on them.
func (d *Dialect) SplitsInPlace() bool { return d.Engine == schema.MySQL }

// AddRanges makes ranges for some spans, in order, that lie in gaps. The id is one that no other partition has.
func (d *Dialect) AddRanges(t *schema.Table, ranges shardmap.Ranges, spans []schema.DaySpan, id string) (statements []string) {
	if d.Engine == schema.Postgres {
		return algebra.Map(spans, func(span schema.DaySpan) string {
			// The check spares ATTACH PARTITION a scan.
			return fmt.Sprintf("CREATE TABLE %s PARTITION OF %s (CHECK (%s IS NOT NULL AND %s)) %s",
				d.rangeName(span, id), d.StoredTable(t), d.timeColumn(t), d.within(t, span), postgresBounds(span))
		})
	}
	for _, partition := range ranges.Partitions {
		var bounds []schema.Day
		for _, span := range spans {
			if partition.Contains(span.From) {
				bounds = append(bounds, span.From, span.Until)
			}
		}
		bounds = slices.DeleteFunc(slices.Compact(bounds), func(bound schema.Day) bool {
			return bound <= partition.From || bound >= partition.Until
		})
		if len(bounds) > 0 {
			statements = append(statements, "ALTER TABLE "+d.StoredTable(t)+" REORGANIZE PARTITION "+d.Identifier(partition.Name)+
				" INTO "+mysqlPartitions(append(bounds, partition.Until)))
		}
	}
	return statements
}

func (d *Dialect) rangeName(span schema.DaySpan, id string) string {
	return d.Identifier("kintsugi$range_" + digitsOf(span.From) + "_" + id)
}

func postgresBounds(span schema.DaySpan) string {
	return fmt.Sprintf("FOR VALUES FROM ('%s') TO ('%s')", span.From, span.Until)
}

// SplitByShadow is AddRanges for an engine that does not split in place. Fill makes a shadow with the new ranges, and copies
// the catch-all's rows to it, less those before a day. Swap then puts the shadow's partitions in the catch-all's place at once.
func (d *Dialect) SplitByShadow(t, shadow *schema.Table, spans []schema.DaySpan, keptFrom schema.Day, id string,
) (fill, swap []string, err error) {
	create, err := d.CreateTable(shadow)
	fields := d.FieldList(t)
	copyRows := "INSERT INTO " + d.StoredTable(shadow) + " " + fields + " SELECT " + fields[1:len(fields)-1] + " FROM " + d.catchAll(t)
	if keptFrom > schema.FirstDay {
		copyRows += fmt.Sprintf(" WHERE %s >= '%s' OR %[1]s IS NULL", d.timeColumn(t), keptFrom)
	}
	fill = slices.Concat(create, d.AddRanges(shadow, shardmap.Ranges{}, spans, id), []string{copyRows}, d.Analyze(shadow))
	return fill, d.takePartitions(t, shadow, spans, id), err
}

// takePartitions gives a PostgreSQL table the ranges of a shadow, and its catch-all in the place of the table's own.
func (d *Dialect) takePartitions(t, shadow *schema.Table, spans []schema.DaySpan, id string) []string {
	statements := []string{"DROP TABLE " + d.catchAll(t)}
	move := func(partition, bounds string) {
		statements = append(statements,
			"ALTER TABLE "+d.StoredTable(shadow)+" DETACH PARTITION "+partition,
			"ALTER TABLE "+d.StoredTable(t)+" ATTACH PARTITION "+partition+" "+bounds)
	}
	for _, span := range spans {
		move(d.rangeName(span, id), postgresBounds(span))
	}
	move(d.catchAll(shadow), "DEFAULT")
	return slices.Concat(statements, d.renameCatchAll(shadow, t), d.DropTable(shadow))
}

// LimitLockWait bounds how long DDL waits for those who use its table, as all who come later wait behind it.
// The limit holds until restore has run, or where that is empty, until the transaction ends.
func (d *Dialect) LimitLockWait(wait time.Duration) (limit, restore string) {
	if d.Engine == schema.Postgres {
		return fmt.Sprintf("SET LOCAL lock_timeout = %d", wait.Milliseconds()), ""
	}
	return fmt.Sprintf("SET lock_wait_timeout = %.0f", wait.Seconds()), "SET lock_wait_timeout = DEFAULT"
}

// boundDates adds to a condition from MatchKeys the dates between which its keys lie. No engine prunes by a list of rows.
func (d *Dialect) boundDates(condition string, t *schema.Table, columns []int, keys [][]schema.Value) string {
	at := slices.Index(columns, t.TimeColumn())
	if at < 0 || len(columns) == 1 || len(keys) == 1 {
		return condition
	}
	span := schema.DaySpan{From: schema.EndOfDays, Until: schema.FirstDay}
	for _, key := range keys {
		if !key[at].IsNull() {
			span = schema.DaySpan{From: min(span.From, key[at].Day()), Until: max(span.Until, key[at].Day()+1)}
		}
	}
	if span.From < yearOne || span.Until == schema.EndOfDays {
		return condition
	}
	return "(" + condition + " AND " + d.within(t, span) + ")"
}

// AwaitIdle changes nothing, and ends once no other transaction has used a table.
func (d *Dialect) AwaitIdle(t *schema.Table) string {
	if d.Engine == schema.Postgres {
		return "LOCK TABLE " + d.StoredTable(t)
	}
	// Unlike LOCK TABLES, this takes no further privilege. A table's comment stays in the catalog.
	return "ALTER TABLE " + d.StoredTable(t) + " COMMENT ''"
}
