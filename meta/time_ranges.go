package meta

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// TimeRanges reads those that a table has on the shard. An embedded shard has none.
func (c *Conn) TimeRanges(ctx context.Context, table *schema.Table) (shardmap.Ranges, error) {
	ranges, dialect := shardmap.Ranges{Period: table.TimeRanges.Period}, c.Shard.Dialect()
	if !dialect.HasPartitions(table) {
		return ranges, nil
	}
	rows, err := c.Query(ctx, dialect.ListPartitions(table), TextType, TextType)
	if err != nil {
		return ranges, err
	}
	ranges.Partitions, err = dialect.ReadPartitions(rows)
	if err != nil {
		return ranges, fmt.Errorf("on shard %s, %w; undo that change, or restore the table", c.Shard.Name, err)
	}
	return ranges, nil
}

// DaysWithRows lists the days of some spans on which a table has rows.
func (c *Conn) DaysWithRows(ctx context.Context, table *schema.Table, spans []schema.DaySpan) ([]schema.Day, error) {
	if len(spans) == 0 {
		return nil, nil
	}
	rows, err := c.Query(ctx, c.Shard.Dialect().SelectDays(table, spans), schema.Type{Base: schema.Date})
	return algebra.Map(rows, func(row []schema.Value) schema.Day { return row[0].Day() }), err
}

// HasRowsWithin reports whether a table has a row in some spans.
func (c *Conn) HasRowsWithin(ctx context.Context, table *schema.Table, spans ...schema.DaySpan) (bool, error) {
	if len(spans) == 0 {
		return false, nil
	}
	rows, err := c.Query(ctx, c.Shard.Dialect().SelectAnyWithin(table, spans), NumberType)
	return len(rows) > 0, err
}

// WasWritten reports whether a table has rows on the shard, or may have had any since it got its storage key.
func (c *Conn) WasWritten(ctx context.Context, table *schema.Table, key string) (bool, error) {
	rows, err := c.Query(ctx, "SELECT 1 WHERE EXISTS (SELECT 1 FROM "+c.identifier(TableName)+" WHERE "+c.slotsOf([]string{key})+
		") OR EXISTS (SELECT 1 FROM "+c.Shard.Dialect().StoredTable(table)+")", NumberType)
	return len(rows) > 0, err
}

// ExecImpatiently runs DDL outside any transaction, and waits only so long for those who use its table.
func (c *Conn) ExecImpatiently(ctx context.Context, patience time.Duration, statements ...string) error {
	limit, restore := c.Shard.Dialect().LimitLockWait(patience)
	run := func() error { return c.Exec(ctx, append([]string{limit}, statements...)...) }
	if restore == "" {
		return c.Transact(ctx, run)
	}
	err := run()
	restoreErr := c.Exec(context.WithoutCancel(ctx), restore)
	return cmp.Or(err, restoreErr)
}
