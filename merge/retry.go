package merge

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

const (
	// heldResult is how much of a result must exist before any is handed on. Until then a failure can be mended.
	heldResult = 4 << 20
	// mendTimeout bounds the wait for one new connection while the others are held, which is out of their usual order.
	mendTimeout = time.Second
)

// pauses says how long to wait before each new attempt on one shard.
var pauses = [...]time.Duration{0, 0, 50 * time.Millisecond, 200 * time.Millisecond, 500 * time.Millisecond}

// history is what the attempts at one plan have learned of the shards.
type history struct {
	// losses counts, by shard, the connections that broke. Down lists the shards that are given up on.
	losses map[int]int
	down   []int
	// replacements counts the attempts that found a table newer than their snapshot.
	replacements int
	// hedge prefers every replica to its primary.
	hedge bool
	// watch, where set, is told of each attempt's connections, and of nil while it opens them.
	watch func(*Snapshots)
}

// Run starts a plan, and returns its rows once all of them have come, or some megabytes. The caller closes them.
func Run(ctx context.Context, cluster *backends.Cluster, plan *algebra.Plan, settings Settings) (backends.Batches, error) {
	if settings.HedgeAfter > 0 && settings.Replicas && settings.Snapshots == nil {
		return runHedged(ctx, cluster, plan, settings)
	}
	return persist(ctx, cluster, plan, settings, &history{})
}

// persist runs a plan again for as long as it fails only by losing connections, or by snapshots that came too early.
func persist(ctx context.Context, cluster *backends.Cluster, plan *algebra.Plan, settings Settings, past *history) (backends.Batches, error) {
	for r := (*run)(nil); ; {
		if r == nil {
			r = &run{Settings: settings, cluster: cluster, plan: plan, past: past, engine: &workspace{combiner: cluster.Combiner}}
			r.shards = assign(plan, past.down)
			r.Report.begin(plan)
		}
		rows, err := r.start(ctx)
		if err == nil {
			return rows, nil
		}
		if schema.HasCode(err, backends.ErrReplaced) && !r.outdated && settings.Snapshots == nil && past.replacements < mostReplacements {
			past.replacements++
			r.release()
			r = nil
			settings.Report.retried()
			continue
		}
		lost, ok := errors.AsType[*shardLost](err)
		if !ok || settings.Snapshots != nil || ctx.Err() != nil {
			r.release()
			return nil, err
		}
		pause, givenUp := past.lose(lost)
		if !givenUp && pause == 0 && r.mend(ctx, lost.shard) {
			r.Report.retried()
			continue
		}
		r.release()
		// A stage that any copy can run need not fail with one shard.
		if r = nil; slices.ContainsFunc(plan.Stages, func(s *algebra.Stage) bool { return !survives(s, past.down) }) {
			return nil, err
		}
		settings.Report.retried()
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (h *history) lose(lost *shardLost) (pause time.Duration, givenUp bool) {
	attempt := h.losses[lost.shard]
	if lost.unreached || attempt == len(pauses) {
		h.down = append(h.down, lost.shard)
		return 0, true
	}
	if h.losses == nil {
		h.losses = map[int]int{}
	}
	h.losses[lost.shard]++
	return pauses[attempt], false
}

// reach connects to a shard or to one of its replicas. A primary that has broken twice goes second, every other time.
func (r *run) reach(ctx context.Context, number int) (_ *link, err error) {
	shard := r.cluster.Shards[number]
	l := newLink(shard)
	mayStandIn, losses := r.Replicas && shard.Replicas != nil, r.past.losses[number]
	if mayStandIn && (r.past.hedge || losses > 0 && losses%2 == 0) {
		if l.Conn, err = shard.Replicas.Borrow(ctx); err == nil {
			return r.onReplica(l, number), nil
		}
	}
	if l.Conn, err = shard.Connect(ctx); !mayStandIn || !schema.HasCode(err, schema.ErrShardDown) {
		return l, err
	}
	var other error
	switch l.Conn, other = shard.Replicas.Borrow(ctx); {
	case other == nil:
		return r.onReplica(l, number), nil
	case errors.Is(other, backends.ErrNoReplica):
		return nil, err
	}
	return nil, backends.Caused(schema.ErrShardDown, err.Error()+"; "+other.Error(), err)
}

func (r *run) onReplica(l *link, shard int) *link {
	l.replica = true
	r.Report.stoodIn(shard, true)
	return l
}

// mend replaces one lost snapshot, and keeps the rows of the stages that owe it nothing. That is
// right only while the other snapshots live, and no write to several shards has come between.
func (r *run) mend(ctx context.Context, shard int) bool {
	stale := r.staleStages(shard)
	// Without a transaction on each, there are no snapshots to keep.
	if r.links == nil || len(r.links.links) < 2 || len(stale) == len(r.plan.Stages) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, mendTimeout)
	defer cancel()
	r.links.links[shard].Release()
	delete(r.links.links, shard)
	r.links.dropTables()
	for _, l := range r.links.links {
		if l.Exec(ctx, "SELECT 1") != nil {
			return false
		}
	}
	r.Report.stoodIn(shard, false)
	l, err := r.reach(ctx, shard)
	if err != nil {
		return false
	}
	r.links.links[shard] = l
	if r.cluster.Gate.RLock(); r.cluster.Gate.Writes() != r.links.writes {
		r.cluster.Gate.RUnlock()
		return false
	}
	err = l.Begin(ctx, r.links.access)
	if r.cluster.Gate.RUnlock(); err != nil {
		return false
	}
	if one, other, err := r.links.disagreement(ctx, r.Witness); err != nil || one != other {
		return false
	}
	for _, stage := range stale {
		if spool := r.spools[stage]; spool != nil {
			if spool.discard(ctx) != nil {
				return false
			}
			delete(r.spools, stage)
		}
		r.Report.forget(stage)
	}
	r.past.announce(r.links)
	return true
}

// staleStages lists the stages that have not ended, that read a shard, or that read such a stage.
func (r *run) staleStages(shard int) (stale []*algebra.Stage) {
	isStale := func(stage *algebra.Stage) bool { return slices.Contains(stale, stage) }
	for _, stage := range r.plan.Stages {
		if !r.spools[stage].ended() || slices.Contains(r.shards[stage], shard) || slices.ContainsFunc(stage.Sources(), isStale) {
			stale = append(stale, stage)
		}
	}
	return stale
}

func (s *spool) ended() bool {
	if s == nil {
		return false
	}
	select {
	case <-s.full:
		return true
	default:
		return false
	}
}

// discard makes room for the stage to run again.
func (s *spool) discard(ctx context.Context) error {
	if s.release(); !s.loaded {
		return nil
	}
	if err := s.engine.lock(ctx); err != nil {
		return err
	}
	defer s.engine.mu.Unlock()
	return s.engine.open.Exec(ctx, "DROP TABLE IF EXISTS "+s.name)
}

// holdBack reads the start of a stream. If that fails, it closes the stream.
func holdBack(rows backends.Batches) (backends.Batches, error) {
	var held []arrow.RecordBatch
	for size := 0; size < heldResult; {
		batch, err := rows.Next()
		if err == nil {
			held, size = append(held, batch), size+sizeOf(batch)
			continue
		}
		if rows.Close(); err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
			return backends.BatchesOf(held...), nil
		}
		backends.BatchesOf(held...).Close()
		return nil, err
	}
	return &resumed{rows, backends.BatchesOf(held...)}, nil
}

type resumed struct {
	backends.Batches
	held backends.Batches
}

func (r *resumed) Next() (arrow.RecordBatch, error) {
	if batch, err := r.held.Next(); err == nil {
		return batch, nil
	}
	return r.Batches.Next()
}

func (r *resumed) Close() {
	r.held.Close()
	r.Batches.Close()
}
