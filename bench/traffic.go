package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"kintsugi/router/plan"
)

var shardCounts = []int{1, 2, 4, 8, 16}

// traffic is what passes through the router for some queries.
type traffic struct{ rowsIn, bytesIn, rowsOut int64 }

func countTraffic(ctx context.Context, l *lab) error {
	l.printf("Sums over each suite's queries. Rows and bytes in come from the shards; rows out go on to shards, to be joined there.\n\n")
	l.heading("suite", "shards", "rows in", "bytes in", "rows out", "most rows in")
	for _, s := range []*suite{tpch, star} {
		data, err := l.dataset(ctx, s)
		if err != nil {
			return err
		}
		for _, shards := range shardCounts {
			if err := l.briefly(func() error { return l.sumTraffic(ctx, s, data, shards) }); err != nil {
				return fmt.Errorf("%s on %d shards: %w", s.name, shards, err)
			}
		}
	}
	return nil
}

func (l *lab) sumTraffic(ctx context.Context, s *suite, data *dataset, shards int) (err error) {
	c := l.clusters[s]
	if c == nil || shards != l.Shards {
		if c, err = l.filledCluster(ctx, shards, data); err != nil {
			return err
		}
	}
	// Embedded shards stand in for servers here, so each gets its own stages.
	if err := execAll(ctx, c.DB, "SET kintsugi_embedded = 'apart'"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, execAll(ctx, c.DB, "SET kintsugi_embedded = 'together'")) }()
	var sum, most traffic
	var heaviest string
	for _, q := range data.queries {
		var one traffic
		if _, err := l.timed(ctx, func(ctx context.Context) (err error) {
			one, err = c.trafficOf(ctx, q.sql)
			return err
		}); err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
		sum = traffic{sum.rowsIn + one.rowsIn, sum.bytesIn + one.bytesIn, sum.rowsOut + one.rowsOut}
		if one.rowsIn > most.rowsIn {
			most, heaviest = one, q.name
		}
	}
	l.line(s.name, fmt.Sprint(shards), fmt.Sprint(sum.rowsIn), fmt.Sprint(sum.bytesIn), fmt.Sprint(sum.rowsOut), fmt.Sprintf("%d (%s)", most.rowsIn, heaviest))
	return nil
}

func (c *cluster) trafficOf(ctx context.Context, query string) (t traffic, err error) {
	var document []byte
	if err := c.QueryRowContext(ctx, "EXPLAIN ANALYZE FORMAT=JSON "+query).Scan(&document); err != nil {
		return t, err
	}
	var described plan.Description
	if err := json.Unmarshal(document, &described); err != nil {
		return t, err
	}
	for _, stage := range described.Stages {
		t.rowsOut += stage.Seen.Sent
		for _, work := range stage.Seen.Work {
			if work.Place != plan.RouterName {
				t.rowsIn, t.bytesIn = t.rowsIn+work.Rows, t.bytesIn+work.Bytes
			}
		}
	}
	return t, nil
}
