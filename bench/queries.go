package bench

import (
	"context"
	"slices"

	"kintsugi/schema"
)

// race times a suite's queries through the router and on the baseline.
func (l *lab) race(ctx context.Context, s *suite) error {
	if s.note != "" {
		l.printf("%s\n\n", s.note)
	}
	one, err := l.baseline(ctx, s)
	if err != nil {
		return err
	}
	many, err := l.cluster(ctx, s)
	if err != nil {
		return err
	}
	var speedUps ratios
	l.heading("query", "baseline ms", "router ms", "speed-up", "answer")
	for _, q := range l.datasets[s].queries {
		seen, err := l.contest(ctx, q.sql, contender{name: "baseline", db: one.DB}, contender{name: "router", db: many.DB})
		if err != nil {
			if err := l.failed(ctx, q.name, err); err != nil {
				return err
			}
			continue
		}
		baseline, router := seen[0], seen[1]
		l.line(q.name, milliseconds(baseline.time), milliseconds(router.time), speedUps.add(q.name, baseline.time, router.time),
			l.judge(compare(router.answer, baseline.answer, one.engine == schema.MySQL)))
	}
	l.printf("\n%s\n", speedUps.summary(slices.Min))
	return nil
}

// compareJoins shows what the planner's own choice costs beside the best forced one.
func compareJoins(ctx context.Context, l *lab) error {
	c, err := l.cluster(ctx, tpch)
	if err != nil {
		return err
	}
	var contenders []contender
	heading := []string{"query"}
	for _, strategy := range []string{"auto", "broadcast", "shuffle", "router"} {
		contenders = append(contenders, contender{strategy, c.DB, "SET kintsugi_join = " + quote(strategy)})
		heading = append(heading, strategy+" ms")
	}
	var regrets ratios
	l.heading(append(heading, "auto / best", "answers")...)
	for _, q := range l.datasets[tpch].queries {
		seen, err := l.contest(ctx, q.sql, contenders...)
		if err != nil {
			if err := l.failed(ctx, q.name, err); err != nil {
				return err
			}
			continue
		}
		auto, best := seen[0], seen[1].time
		cells, worst := []string{q.name, milliseconds(auto.time)}, verdict{text: "same"}
		for _, forced := range seen[1:] {
			cells, best = append(cells, milliseconds(forced.time)), min(best, forced.time)
			if v := compare(forced.answer, auto.answer, true); v.wrong {
				worst = v
			}
		}
		l.line(append(cells, regrets.add(q.name, auto.time, best), l.judge(worst))...)
	}
	l.printf("\n%s\n", regrets.summary(slices.Max))
	return execAll(ctx, c.DB, contenders[0].setting)
}
