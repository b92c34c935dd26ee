// Package merge runs a plan: it sends each stage to its shards, holds the rows between
// stages, and merges those of the last one into a single stream.
package merge

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

// ErrCannotSend says that a plan failed only because rows could not go to a shard. One that keeps them at the router will do.
var ErrCannotSend = errors.New("the rows cannot be sent to the shard")

// Settings is what one run needs besides its plan.
type Settings struct {
	// Snapshots, where set, is read in place of new ones.
	Snapshots *Snapshots
	// Witness, where set, guards against what other routers do.
	Witness Witness
	// ForceEngine has the router's engine compute its stages, however few their rows.
	ForceEngine bool
	// Report, where set, is filled in as the stages run.
	Report *Report
	// Replicas lets a replica stand in for a shard. HedgeAfter, where set, is the wait for a shard before a replica is tried too.
	Replicas   bool
	HedgeAfter time.Duration
	// Offload lists the shards that are read on a replica if one is current. A run that is hedged keeps its replicas for that.
	Offload []int
}

// run is one attempt at a plan.
type run struct {
	Settings
	cluster *backends.Cluster
	plan    *algebra.Plan
	// shards gives the shards that run each stage.
	shards map[*algebra.Stage][]int
	// snapshots is those of the settings, or else the run's own.
	snapshots *Snapshots
	spools    map[*algebra.Stage]*spool
	engine    *workspace
	retry     *retryState
	// offloaded says that some shard is read on a current replica.
	offloaded bool
	// outdated says that the plan itself is of no more use.
	outdated bool
	// statement ends only when the client gives up, and not when some rows are no longer wanted.
	statement context.Context
}

// start runs the stages that have not ended yet.
func (r *run) start(ctx context.Context) (_ backends.Batches, err error) {
	r.statement = ctx
	if r.Snapshots != nil {
		r.snapshots = r.Snapshots
	}
	if r.snapshots == nil {
		r.retry.reportConns(nil)
		r.snapshots, err = r.connect(ctx)
		if err != nil {
			return nil, err
		}
		r.retry.reportConns(r.snapshots)
	}
	if err := r.runAndRevise(ctx); err != nil {
		return nil, err
	}
	last := r.plan.Stages[len(r.plan.Stages)-1]
	rows, err := r.stream(ctx, last)
	if err == nil {
		rows, err = prefetch(rows)
	}
	if err != nil {
		return nil, err
	}
	if err := r.confirm(ctx); err != nil {
		rows.Close()
		r.outdated = true
		return nil, err
	}
	return newResult(rows, last.Types(), r.plan.Result, r.release)
}

func (r *run) release() {
	for _, spool := range r.spools {
		spool.release()
	}
	r.engine.release()
	if r.snapshots != nil {
		r.snapshots.dropTables()
	}
	if r.snapshots != nil && r.Snapshots == nil {
		r.snapshots.Release()
	}
}

// runEarlierStages runs each stage but the last as soon as those that it reads have ended. It leaves out what reads a misjudged one.
func (r *run) runEarlierStages(ctx context.Context) error {
	earlier := r.plan.Stages[:len(r.plan.Stages)-1]
	if len(earlier) == 0 {
		return nil
	}
	if r.spools == nil {
		r.spools = make(map[*algebra.Stage]*spool, len(earlier))
	}
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(stage *algebra.Stage) bool { return r.spools[stage].ended() })
	// Each channel is closed once its stage has ended, has failed or is left out.
	settled := make(map[*algebra.Stage]chan struct{}, len(earlier))
	for _, stage := range earlier {
		r.spools[stage] = newSpool(stage, r.engine, &r.cluster.Budget)
		settled[stage] = make(chan struct{})
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, stage := range earlier {
		group.Go(recoverPanic(func() error {
			defer close(settled[stage])
			for _, source := range stage.Sources() {
				if running := settled[source]; running != nil {
					<-running
				}
				if !r.spools[source].ended() || r.misjudgment(source) != "" {
					return nil
				}
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := r.fill(ctx, stage); err != nil {
				return err
			}
			if stage.Refusal != nil && r.spools[stage].rows > 0 {
				return stage.Refusal
			}
			close(r.spools[stage].full)
			r.Report.ended(stage)
			return nil
		}))
	}
	return group.Wait()
}

// fill runs a stage into its spool.
func (r *run) fill(ctx context.Context, stage *algebra.Stage) error {
	spool := r.spools[stage]
	rows := r.interpret(stage)
	if rows == nil && len(stage.Shards) == 0 {
		return r.materialize(ctx, stage)
	}
	if rows == nil {
		var err error
		rows, err = r.queryShards(ctx, stage)
		if err != nil {
			return err
		}
	}
	defer rows.Close()
	return spool.fill(ctx, rows, func() error { return r.checkMemory(spool) })
}

// checkMemory fails a plan early if two of its stages are each too large for the router to join.
// The client has no row yet, so the query can be planned again in slices.
func (r *run) checkMemory(growing *spool) error {
	limit := 2 * r.cluster.Budget.Engine()
	if !r.plan.MaySlice || limit == 0 || growing.received.Load() <= limit {
		return nil
	}
	for _, other := range r.spools {
		if other != growing && other.received.Load() > limit {
			return schema.ErrOutOfMemory.Errorf("a join outgrows the router's memory")
		}
	}
	return nil
}

// stream starts a stage whose sources have ended.
func (r *run) stream(ctx context.Context, stage *algebra.Stage) (backends.Batches, error) {
	if rows := r.interpret(stage); rows != nil {
		return rows, nil
	}
	if len(stage.Shards) == 0 {
		return r.queryRouter(ctx, stage)
	}
	return r.queryShards(ctx, stage)
}

func (r *run) queryShards(ctx context.Context, stage *algebra.Stage) (backends.Batches, error) {
	tasks, err := r.tasks(ctx, stage)
	if err != nil {
		return nil, err
	}
	failsLate := slices.ContainsFunc(r.shards[stage], func(shard int) bool { return r.snapshots.conns[shard].FailsLate() })
	var rows backends.Batches
	switch exchange := stage.Exchange; {
	case len(tasks) == 1:
		rows, err = tasks[0](ctx)
		if err != nil {
			return nil, err
		}
	case len(exchange.Order) > 0:
		rows = newOrdered(ctx, tasks, stage.Types(), exchange.Order, stage.Exchange.Name != "")
	default:
		rows = newConcatenation(ctx, tasks)
	}
	// Interrupting a shard may end its transaction, which later stages or statements still read.
	drains := stage.Exchange.Name != "" || r.Snapshots != nil || failsLate
	return applyLimit(rows, stage.Exchange.Offset, stage.Exchange.Limit, drains), nil
}

// recoverPanic turns a panic into an error, so that a bug ends one statement and not the process.
func recoverPanic(work func() error) func() error {
	return func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				message := fmt.Sprintf("internal error: %v; please report it with the statement", cause)
				err = backends.Caused(schema.ErrUnknown, message, errors.New(string(debug.Stack())))
			}
		}()
		return work()
	}
}

// closeHook is a stream that does something once, after it is closed.
type closeHook struct {
	backends.Batches
	once  sync.Once
	after func()
}

func (c *closeHook) Close() {
	c.once.Do(func() {
		c.Batches.Close()
		c.after()
	})
}
