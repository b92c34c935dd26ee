package merge

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"kintsugi/algebra"
	"kintsugi/backends"
)

// hedgedRun is one of the two runs of a hedged plan.
type hedgedRun struct {
	report *Report
	cancel context.CancelFunc
	rows   backends.Batches
	err    error
}

// runHedged starts a second run, on replicas, once the first has waited too long for a shard that has one.
// Each has its own snapshots, so no rows of the two are ever mixed. The first to have its result wins.
func runHedged(ctx context.Context, cluster *backends.Cluster, plan *algebra.Plan, settings Settings) (backends.Batches, error) {
	finished := make(chan *hedgedRun, 2)
	var runs []*hedgedRun
	startRun := func(report *Report, retry *retryState) {
		ctx, cancel := context.WithCancel(ctx)
		h, settings := &hedgedRun{report: report, cancel: cancel}, settings
		runs = append(runs, h)
		settings.Report = report
		cluster.Background.Go(func() {
			h.err = recoverPanic(func() (err error) {
				h.rows, err = runWithRetries(ctx, cluster, plan, settings, retry)
				return err
			})()
			finished <- h
		})
	}
	var firstRun progress
	startRun(&Report{}, &retryState{watch: firstRun.note})
	settings.Report.follow(runs[0].report, false)
	ticker := time.NewTicker(settings.HedgeAfter)
	defer ticker.Stop()
	for running := 1; ; {
		select {
		case <-ticker.C:
			if len(runs) == 1 && firstRun.awaitsReplicated(cluster, plan) {
				startRun(&Report{}, &retryState{hedge: true})
				settings.Report.follow(runs[0].report, true)
				running++
			}
			continue
		case h := <-finished:
			// If the second run fails, the first may still succeed. If the first fails, it has tried the replicas too.
			running--
			if h.err != nil && h != runs[0] {
				h.cancel()
				continue
			}
			settings.Report.follow(h.report, len(runs) > 1)
			return h.finish(cluster, runs, finished, running)
		}
	}
}

// finish cancels the other run and returns this one's result. It does not wait for the other, whose server may not be answering.
func (h *hedgedRun) finish(cluster *backends.Cluster, runs []*hedgedRun, finished <-chan *hedgedRun, running int,
) (backends.Batches, error) {
	for _, other := range runs {
		if other != h || h.err != nil {
			other.cancel()
		}
	}
	if running > 0 {
		cluster.Background.Go(func() {
			if loser := <-finished; loser.err == nil {
				loser.rows.Close()
			}
		})
	}
	if h.err != nil {
		return nil, h.err
	}
	return &closeHook{Batches: h.rows, after: h.cancel}, nil
}

// progress lets another goroutine see which shards a run waits for.
type progress struct {
	mu sync.Mutex
	// conns is nil while the connections are opened.
	conns map[int]*shardConn
}

func (s *retryState) reportConns(snapshots *Snapshots) {
	if s.watch != nil {
		s.watch(snapshots)
	}
}

func (p *progress) note(s *Snapshots) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns = nil
	if s != nil {
		p.conns = maps.Clone(s.conns)
	}
}

// awaitsReplicated reports whether the run waits for a primary that a replica could stand in for.
func (p *progress) awaitsReplicated(cluster *backends.Cluster, plan *algebra.Plan) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(plan.Stages, func(stage *algebra.Stage) bool {
		return slices.ContainsFunc(stage.Shards, func(shard int) bool {
			conn, replicas := p.conns[shard], cluster.Shards()[shard].Replicas
			awaited := p.conns == nil || conn != nil && !conn.replica && len(conn.inUse) > 0
			return awaited && replicas != nil && replicas.Usable()
		})
	})
}
