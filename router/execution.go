package router

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/config"
	"kintsugi/merge"
	"kintsugi/router/activity"
	"kintsugi/router/admit"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/router/plan"
	"kintsugi/schema"
)

var (
	errAbandoned = errors.New("the statement ended by an internal error")
	errStalled   = schema.ErrInterrupted.Errorf("Query execution was interrupted: the client had stopped reading its rows, " +
		"and other statements were waiting; read without long pauses, or raise limits: running in the topology")
)

// newQueue by default leaves half of every server's connections to lookups.
func newQueue(limits config.Limits, cluster *backends.Cluster) *admit.Queue {
	places := max(8, 2*runtime.GOMAXPROCS(0))
	for _, shard := range cluster.Shards() {
		usage := shard.Usage()
		places = min(places, max(usage.Size/2/usage.Shards, min(usage.Size/2, 2), 1))
	}
	return admit.New(cmp.Or(limits.Running, places), limits.Queued, limits.QueueTimeout)
}

// execution is what a client's statement holds from its start until its rows are closed.
type execution struct {
	user   string
	entry  *activity.Statement
	report *merge.Report
	cancel context.CancelFunc
	// ticket is nil until the queue has admitted the statement.
	ticket *admit.Ticket
	ended  bool
}

// Execute runs a statement for which there is an Operation.
func (r *Router) Execute(
	ctx context.Context, session bind.Session, parsed *parse.Parsed, params []*algebra.Const,
) (result *Result, err error) {
	s, err := r.newStatement(session, parsed, given(params))
	if err != nil {
		return nil, err
	}
	client := clientOf(session)
	origin := activity.Origin{User: client.User, Connection: client.Connection, Text: parsed.Text, Writes: s.operation.Writes}
	e := &execution{user: origin.User, report: &merge.Report{}, cancel: func() {}}
	var id string
	e.entry, id = r.journal.Begin(origin, e.report)
	ctx, s.execution = backends.Labelled(ctx, id), e
	if origin.Writes {
		ctx = backends.Borrowing(ctx) // A write may read rows while it streams others.
	}
	if limit := r.topology.Limits.StatementTimeout; limit > 0 {
		ctx, e.cancel = context.WithTimeoutCause(ctx, limit, schema.ErrQueryTimeout.Errorf(
			"Query execution was interrupted, maximum statement execution time exceeded: the topology's statement_timeout is %s", limit))
	}
	defer func() {
		if result == nil {
			e.end(0, cmp.Or(err, errAbandoned))
		}
	}()
	if s.operation.Writes {
		result, err = s.change(ctx)
	} else {
		result, err = s.operation.run(s, ctx)
	}
	switch {
	case err != nil:
		return nil, err
	case result.Rows == nil:
		e.end(int64(result.Affected), nil)
	default:
		result.Rows = &clientRows{source: result.Rows, execution: e, ctx: ctx}
	}
	return result, nil
}

// admit lets a heavy plan wait its turn. A statement enters once, so that it never waits for itself,
// and a transaction that holds something not at all, since those that run may be waiting for it.
func (s *statement) admit(ctx context.Context, stages *algebra.Plan) error {
	e := s.execution
	if e == nil || e.ticket != nil || clientOf(s.Session).Holds() || plan.Light(stages) {
		return nil
	}
	return e.entry.Wait(func() (err error) {
		e.ticket, err = s.queue.Enter(ctx, e.user)
		return err
	})
}

// settings lets only a query read a replica: a write must see the latest rows.
func (s *statement) settings(stages *algebra.Plan, options plan.Options, report *merge.Report) merge.Settings {
	return merge.Settings{
		ForceEngine: options.Join == plan.AtRouter || options.Join == plan.Sliced,
		Report:      report, Replicas: !s.operation.Writes, HedgeAfter: s.topology.Faults.HedgeAfter, Offload: s.offloaded(stages),
	}
}

// offloaded lists the shards on which a query prefers a current replica. Making sure of one would cost a lookup more than its rows do.
func (s *statement) offloaded(stages *algebra.Plan) (shards []int) {
	if plan.Light(stages) {
		return nil
	}
	setting, err := s.Session.System("kintsugi_replicas", false)
	if err != nil || strings.EqualFold(setting.Value.Text(), "off") {
		return nil
	}
	willBeCached := s.cached != nil && s.cached.claim != nil
	for number, shard := range s.cluster.Shards() {
		if shard.Replicas != nil && shard.Replicas.Usable() && (!willBeCached || !s.showsCommitsEarly(number)) {
			shards = append(shards, number)
		}
	}
	return shards
}

func (e *execution) end(rows int64, failure error) {
	if e.ended {
		return
	}
	e.ended = true
	if e.ticket != nil {
		e.ticket.Leave()
	}
	e.cancel()
	e.entry.End(rows, failure)
}

// clientRows are the rows of an execution, which ends with them.
type clientRows struct {
	// mu lets the queue close the rows of a client that has stopped reading.
	mu        sync.Mutex
	source    backends.Batches
	execution *execution
	ctx       context.Context
	count     int64
	failure   error
}

// Next lets go of the shards as soon as the last row is read, however long the client then takes.
func (r *clientRows) Next() (arrow.RecordBatch, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return nil, r.failure
	}
	ticket := r.execution.ticket
	if ticket != nil {
		ticket.Resume()
	}
	batch, err := r.source.Next()
	if err != nil {
		r.end(err)
		return nil, err
	}
	r.count += batch.NumRows()
	if ticket != nil {
		ticket.Stall(func() { r.closeWith(errStalled) })
	}
	return batch, nil
}

func (r *clientRows) Close() { r.closeWith(nil) }

func (r *clientRows) closeWith(failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end(failure)
}

// end closes the source, unless that is done. The caller holds the mutex.
func (r *clientRows) end(failure error) {
	if r.execution.ended {
		return
	}
	r.failure = failure
	if failure == nil {
		failure = context.Cause(r.ctx)
	}
	if failure == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
		failure = nil
	}
	defer r.execution.end(r.count, failure)
	r.source.Close()
}
