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
	// prefetchBytes is how much of a result must exist before any is handed on. Until then a failed query can be tried again.
	prefetchBytes = 4 << 20
	// reopenTimeout bounds the wait for one new connection while the others are held, which breaks their
	// usual order and so could deadlock.
	reopenTimeout = time.Second
)

// backoff says how long to wait before each new attempt on one shard.
var backoff = [...]time.Duration{0, 0, 50 * time.Millisecond, 200 * time.Millisecond, 500 * time.Millisecond}

// retryState is what earlier attempts at a plan have found out about the shards.
type retryState struct {
	// losses counts, by shard, the connections that broke. down lists the shards that are given up on.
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
		settings.Offload = nil
		return runHedged(ctx, cluster, plan, settings)
	}
	retry := &retryState{}
	if settings.Snapshots != nil {
		var err error
		if retry.down, err = settings.Snapshots.lacking(plan); err != nil {
			return nil, err
		}
	}
	return runWithRetries(ctx, cluster, plan, settings, retry)
}

// runWithRetries runs a plan, and tries again after a lost connection or a table that was replaced under its snapshot.
func runWithRetries(ctx context.Context, cluster *backends.Cluster, plan *algebra.Plan, settings Settings, retry *retryState,
) (backends.Batches, error) {
	var r *run
	for {
		if r == nil {
			r = &run{Settings: settings, cluster: cluster, plan: plan, retry: retry, engine: &workspace{combiner: cluster.Combiner}}
			r.shards = assign(plan, retry.down)
			r.Report.begin(plan)
		}
		rows, err := r.start(ctx)
		if err == nil {
			return rows, nil
		}
		// A replica must not fail a query that its primary can answer: it may cancel one, or lack an unlogged table.
		if r.offloaded && ctx.Err() == nil {
			settings.Offload = nil
			r.release()
			r = nil
			settings.Report.retried()
			continue
		}
		if schema.HasCode(err, schema.ErrTableChanged) && !r.outdated && settings.Snapshots == nil && retry.replacements < mostReplacements {
			retry.replacements++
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
		pause, givenUp := retry.recordLoss(lost)
		if !givenUp && pause == 0 && r.reopenSnapshot(ctx, lost.shard) {
			r.Report.retried()
			continue
		}
		r.release()
		// A stage that any copy can run need not fail with one shard.
		r = nil
		if slices.ContainsFunc(plan.Stages, func(s *algebra.Stage) bool { return !canRunWithout(s, retry.down) }) {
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

func (s *retryState) recordLoss(lost *shardLost) (pause time.Duration, givenUp bool) {
	attempt := s.losses[lost.shard]
	if lost.unreached || attempt == len(backoff) {
		s.down = append(s.down, lost.shard)
		return 0, true
	}
	if s.losses == nil {
		s.losses = map[int]int{}
	}
	s.losses[lost.shard]++
	return backoff[attempt], false
}

// connectShard connects to a shard, or to a replica if the shard is down. After every second lost connection it tries a replica first.
func (r *run) connectShard(ctx context.Context, number int) (_ *shardConn, err error) {
	shard := r.cluster.Shards()[number]
	conn := newShardConn()
	mayUseReplica, losses := r.Replicas && shard.Replicas != nil, r.retry.losses[number]
	if mayUseReplica && (r.retry.hedge || losses > 0 && losses%2 == 0) {
		conn.Conn, err = shard.Replicas.Borrow(ctx)
		if err == nil {
			return r.onReplica(conn, number), nil
		}
	}
	conn.Conn, err = shard.Connect(ctx)
	if err == nil && mayUseReplica && losses == 0 && slices.Contains(r.Offload, number) {
		conn.offloadTo = shard.Replicas
	}
	if !mayUseReplica || !schema.HasCode(err, schema.ErrShardDown) {
		return conn, err
	}
	var other error
	conn.Conn, other = shard.Replicas.Borrow(ctx)
	switch {
	case other == nil:
		return r.onReplica(conn, number), nil
	case errors.Is(other, backends.ErrNoReplica):
		return nil, err
	}
	return nil, backends.Caused(schema.ErrShardDown, err.Error()+"; "+other.Error(), err)
}

func (r *run) onReplica(conn *shardConn, shard int) *shardConn {
	conn.replica = true
	r.Report.setServer(shard, StandIn)
	return conn
}

// reopenSnapshot replaces one shard's lost snapshot, and keeps the rows of the stages that did not depend on that shard.
// It reports false if that would be wrong: another snapshot is lost too, or a write to several shards has committed since.
func (r *run) reopenSnapshot(ctx context.Context, shard int) bool {
	stale := r.staleStages(shard)
	// Without a transaction on each, there are no snapshots to keep.
	if r.snapshots == nil || len(r.snapshots.conns) < 2 || len(stale) == len(r.plan.Stages) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, reopenTimeout)
	defer cancel()
	r.snapshots.conns[shard].Release()
	delete(r.snapshots.conns, shard)
	r.snapshots.dropTables()
	for _, conn := range r.snapshots.conns {
		if conn.Exec(ctx, "SELECT 1") != nil {
			return false
		}
	}
	r.Report.setServer(shard, Primary)
	conn, err := r.connectShard(ctx, shard)
	if err != nil {
		return false
	}
	r.snapshots.conns[shard] = conn
	if !r.beginUnlessWritten(ctx, conn) {
		return false
	}
	one, other, err := r.snapshots.disagreement(ctx, r.Witness)
	if err != nil || one != other || r.snapshots.confirm(ctx, r.Witness) != nil {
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
	r.retry.reportConns(r.snapshots)
	return true
}

// beginUnlessWritten opens a snapshot that agrees with the others. It reports false if a write has committed since they were opened.
func (r *run) beginUnlessWritten(ctx context.Context, conn *shardConn) bool {
	r.cluster.Gate.RLock()
	defer r.cluster.Gate.RUnlock()
	if r.cluster.Gate.Writes() != r.snapshots.writes {
		return false
	}
	return conn.Begin(ctx, r.snapshots.access) == nil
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
	s.release()
	if !s.loaded {
		return nil
	}
	if err := s.engine.lock(ctx); err != nil {
		return err
	}
	defer s.engine.mu.Unlock()
	return s.engine.open.Exec(ctx, "DROP TABLE IF EXISTS "+s.name)
}

// prefetch reads the first prefetchBytes of a stream ahead. If that fails, it closes the stream.
func prefetch(rows backends.Batches) (backends.Batches, error) {
	var held []arrow.RecordBatch
	for size := 0; size < prefetchBytes; {
		batch, err := rows.Next()
		if err == nil {
			held = append(held, batch)
			size += backends.SizeOf(batch)
			continue
		}
		rows.Close()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
			return backends.BatchesOf(held...), nil
		}
		backends.BatchesOf(held...).Close()
		return nil, err
	}
	return &prefetched{rows, backends.BatchesOf(held...)}, nil
}

type prefetched struct {
	backends.Batches
	held backends.Batches
}

func (r *prefetched) Next() (arrow.RecordBatch, error) {
	if batch, err := r.held.Next(); err == nil {
		return batch, nil
	}
	return r.Batches.Next()
}

func (r *prefetched) Close() {
	r.held.Close()
	r.Batches.Close()
}
