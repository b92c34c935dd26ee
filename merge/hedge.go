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

// racer is one of the two runs of a hedged plan.
type racer struct {
	report *Report
	cancel context.CancelFunc
	rows   backends.Batches
	err    error
}

// runHedged starts a second run, on replicas, once the first has waited too long for a shard that has one.
// Each has its own snapshots, so no rows of the two are ever mixed. The first to have its result wins.
func runHedged(ctx context.Context, cluster *backends.Cluster, plan *algebra.Plan, settings Settings) (backends.Batches, error) {
	finished := make(chan *racer, 2)
	var racers []*racer
	race := func(report *Report, past *history) {
		ctx, cancel := context.WithCancel(ctx)
		r, settings := &racer{report: report, cancel: cancel}, settings
		racers, settings.Report = append(racers, r), report
		cluster.Background.Go(func() {
			r.err = guarded(func() (err error) {
				r.rows, err = persist(ctx, cluster, plan, settings, past)
				return err
			})()
			finished <- r
		})
	}
	var first progress
	race(&Report{}, &history{watch: first.note})
	settings.Report.follow(racers[0].report, false)
	ticker := time.NewTicker(settings.HedgeAfter)
	defer ticker.Stop()
	for running := 1; ; {
		select {
		case <-ticker.C:
			if len(racers) == 1 && first.awaitsReplicated(cluster, plan) {
				race(&Report{}, &history{hedge: true})
				settings.Report.follow(racers[0].report, true)
				running++
			}
			continue
		case r := <-finished:
			// A replica's failure says nothing of the primary, and the first run has tried all there is.
			if running--; r.err != nil && r != racers[0] {
				r.cancel()
				continue
			}
			settings.Report.follow(r.report, len(racers) > 1)
			return r.win(cluster, racers, finished, running)
		}
	}
}

// win stops the other run, and does not wait for it: its server may not be answering.
func (r *racer) win(cluster *backends.Cluster, racers []*racer, finished <-chan *racer, running int) (backends.Batches, error) {
	for _, other := range racers {
		if other != r || r.err != nil {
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
	if r.err != nil {
		return nil, r.err
	}
	return &closing{Batches: r.rows, after: r.cancel}, nil
}

// progress lets another goroutine see which shards a run waits for.
type progress struct {
	mu sync.Mutex
	// links is nil while the connections are opened.
	links map[int]*link
}

func (h *history) announce(s *Snapshots) {
	if h.watch != nil {
		h.watch(s)
	}
}

func (p *progress) note(s *Snapshots) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links = nil; s != nil {
		p.links = maps.Clone(s.links)
	}
}

// awaitsReplicated reports whether the run waits for a primary that a replica could stand in for.
func (p *progress) awaitsReplicated(cluster *backends.Cluster, plan *algebra.Plan) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(plan.Stages, func(stage *algebra.Stage) bool {
		return slices.ContainsFunc(stage.Shards, func(shard int) bool {
			l, replicas := p.links[shard], cluster.Shards[shard].Replicas
			awaited := p.links == nil || l != nil && !l.replica && len(l.turn) > 0
			return awaited && replicas != nil && replicas.Usable()
		})
	})
}
