package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// measureCache times each of TPC-H's queries from the result cache, in turn with a point query through the same router.
func measureCache(ctx context.Context, l *lab) error {
	c, err := l.cluster(ctx, tpch)
	if err != nil {
		return err
	}
	if err := execAll(ctx, c.DB, "SET kintsugi_cache = 'on'"); err != nil {
		return err
	}
	var costs ratios
	l.heading("query", "rows", "cached µs", "point µs", "cached/point", "from the cache")
	for _, q := range l.datasets[tpch].queries {
		if err := l.timeCached(ctx, c, q.name, q.sql, &costs); err != nil {
			if err := l.failed(ctx, q.name, err); err != nil {
				return err
			}
		}
	}
	l.printf("\n%s\n", costs.summary(slices.Max))
	return execAll(ctx, c.DB, "SET kintsugi_cache = 'off'")
}

func (l *lab) timeCached(ctx context.Context, c *cluster, name, query string, costs *ratios) error {
	const point = "SELECT o_custkey, o_totalprice, o_orderdate, o_comment FROM orders WHERE o_orderkey = 1"
	const rounds = 50
	computed, err := fetch(ctx, c.DB, query)
	if err != nil {
		return err
	}
	before := c.router.Status().ResultCache.Hits
	var times [2][]time.Duration
	for range rounds * l.Runs {
		for i, sql := range []string{query, point} {
			took, err := l.timed(ctx, func(ctx context.Context) error {
				_, err := drain(ctx, c.DB, sql)
				return err
			})
			if err != nil {
				return err
			}
			times[i] = append(times[i], took)
		}
	}
	hits := c.router.Status().ResultCache.Hits - before
	kept, err := fetch(ctx, c.DB, query)
	if err != nil {
		return err
	}
	if v := compare(kept, computed, true); v.wrong {
		return errors.New(v.text)
	}
	cached, looked := median(times[0]), median(times[1])
	l.line(name, fmt.Sprint(len(kept)), fmt.Sprint(cached.Microseconds()), fmt.Sprint(looked.Microseconds()),
		costs.add(name, cached, looked), fmt.Sprintf("%d of %d", hits, len(times[0])))
	return nil
}
