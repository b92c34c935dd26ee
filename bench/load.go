package bench

import (
	"context"
	"fmt"
	"time"

	"kintsugi/ingest/load"
)

// load is kintsugi load.
func (c *cluster) load(ctx context.Context, t table) error {
	_, err := load.Run(ctx, c.DB, load.Options{Table: t.name, Files: []string{t.file}, Note: func(string) {}})
	return err
}

// compareLoads fills each suite's fact table, with its primary key and no further index.
func compareLoads(ctx context.Context, l *lab) error {
	l.heading("table", "baseline rows/s", "router rows/s", "ratio")
	for _, s := range []*suite{tpch, star} {
		data, err := l.dataset(ctx, s)
		if err != nil {
			return err
		}
		facts := data.facts()
		facts.indexes = nil
		var alone, routed []time.Duration
		for range l.Runs {
			if err := l.briefly(func() error {
				one, many, err := l.timeLoads(ctx, facts)
				alone, routed = append(alone, one), append(routed, many)
				return err
			}); err != nil {
				return err
			}
		}
		l.rates(facts.name, float64(facts.rows)/median(alone).Seconds(), float64(facts.rows)/median(routed).Seconds())
	}
	return nil
}

func (l *lab) timeLoads(ctx context.Context, t table) (alone, routed time.Duration, err error) {
	one, err := l.newDatabase(ctx, []table{t})
	if err != nil {
		return 0, 0, err
	}
	many, err := l.newCluster(ctx, l.Shards, []table{t})
	if err != nil {
		return 0, 0, err
	}
	start := time.Now()
	if err := products[one.engine].load(ctx, one.DB, t.name, t.file); err != nil {
		return 0, 0, err
	}
	alone, start = time.Since(start), time.Now()
	if err := many.load(ctx, t); err != nil {
		return 0, 0, err
	}
	routed = time.Since(start)
	want, err := fetch(ctx, one.DB, "SELECT "+t.checksum+" FROM "+t.name)
	if err != nil {
		return 0, 0, err
	}
	got, err := fetch(ctx, many.DB, "SELECT "+t.checksum+" FROM "+t.name)
	if v := compare(got, want, false); err == nil && v.wrong {
		err = fmt.Errorf("the sums of table %s after the load: %s", t.name, v.text)
	}
	return alone, routed, err
}
