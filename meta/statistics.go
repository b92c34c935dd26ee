package meta

import (
	"context"

	"kintsugi/schema"
)

// Statistics reads a table's statistics. The version is 0 where there are none.
func (c *Conn) Statistics(ctx context.Context, key string) (statistics *schema.Statistics, version int64, err error) {
	statistics = &schema.Statistics{}
	version, err = get(ctx, c, kindStatistics, key, statistics)
	return statistics, version, err
}

// PutStatistics replaces a table's statistics.
func (c *Conn) PutStatistics(ctx context.Context, key string, version int64, statistics *schema.Statistics) error {
	return put(ctx, c, kindStatistics, key, version, statistics)
}

// RemoveStatistics forgets a table's statistics.
func (c *Conn) RemoveStatistics(ctx context.Context, key string) error {
	return c.remove(ctx, kindStatistics, key)
}
