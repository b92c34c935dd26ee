package bench

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"kintsugi/schema"
)

// pointQueries is the number of keys that one run looks up.
const pointQueries = 200

// compareWire measures what the router adds to a query that needs no merging.
func compareWire(ctx context.Context, l *lab) error {
	c, err := l.cluster(ctx, tpch)
	if err != nil {
		return err
	}
	direct, err := l.direct(ctx, c)
	if err != nil {
		return err
	}
	// The hidden columns of a shard's table are left out by naming the others.
	const (
		point = "SELECT o_custkey, o_totalprice, o_orderdate, o_comment FROM orders WHERE o_orderkey = "
		large = "SELECT l_orderkey, l_partkey, l_quantity, l_extendedprice, l_shipdate, l_shipmode, l_comment FROM lineitem"
	)
	keys, err := fetch(ctx, direct, fmt.Sprintf("SELECT o_orderkey FROM orders ORDER BY o_custkey, o_orderkey LIMIT %d", pointQueries))
	if err != nil {
		return err
	}
	var directTimes, routerTimes []time.Duration
	for _, key := range keys {
		seen, err := l.contest(ctx, point+key[0].String, contender{name: "direct", db: direct}, contender{name: "router", db: c.DB})
		if err != nil {
			return err
		}
		if v := compare(seen[1].answer, seen[0].answer, false); v.wrong {
			return fmt.Errorf("order %s: %s", key[0].String, v.text)
		}
		directTimes, routerTimes = append(directTimes, seen[0].time), append(routerTimes, seen[1].time)
	}
	l.heading("measure", "direct", "router", "router/direct")
	alone, routed := median(directTimes), median(routerTimes)
	l.line("point µs", fmt.Sprint(alone.Microseconds()), fmt.Sprint(routed.Microseconds()), fmt.Sprintf("%.2f", routed.Seconds()/alone.Seconds()))
	return l.compareScans(ctx, large, direct, c.DB)
}

// direct connects to a cluster's first shard. An embedded one admits only its router, so the baseline stands in.
func (l *lab) direct(ctx context.Context, c *cluster) (*sql.DB, error) {
	if first := c.topology.Shards[0]; first.Engine != schema.DuckDB {
		return l.connect(first.Engine, first.URL)
	}
	l.printf("An embedded shard takes no connection: \"direct\" is one DuckDB in this process, with no protocol between.\n\n")
	one, err := l.baseline(ctx, tpch)
	if err != nil {
		return nil, err
	}
	return one.DB, nil
}

// compareScans compares rates, since the shard holds only some of the rows that the router sends.
func (l *lab) compareScans(ctx context.Context, query string, direct, router *sql.DB) error {
	var counts [2]int
	var times [2][]time.Duration
	for range 1 + l.Runs {
		for i, db := range []*sql.DB{direct, router} {
			took, err := l.timed(ctx, func(ctx context.Context) (err error) {
				counts[i], err = drain(ctx, db, query)
				return err
			})
			if err != nil {
				return err
			}
			times[i] = append(times[i], took)
		}
	}
	if int64(counts[1]) != l.datasets[tpch].facts().rows {
		return errors.New("the scan through the router gave another number of rows than were loaded")
	}
	l.rates("scan rows/s", float64(counts[0])/median(times[0][1:]).Seconds(), float64(counts[1])/median(times[1][1:]).Seconds())
	return nil
}

func (l *lab) rates(name string, baseline, router float64) {
	l.line(name, fmt.Sprintf("%.0f", baseline), fmt.Sprintf("%.0f", router), fmt.Sprintf("%.2f", router/baseline))
}
