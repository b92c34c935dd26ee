package router

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"strings"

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
)

var errAbandoned = errors.New("the statement ended by an internal error")

// newQueue by default leaves half of every shard's connections to lookups.
func newQueue(limits config.Limits, cluster *backends.Cluster) *admit.Queue {
	places := max(8, 2*runtime.GOMAXPROCS(0))
	for _, shard := range cluster.Shards {
		places = min(places, max(shard.Usage().Size/2, 1))
	}
	return admit.New(cmp.Or(limits.Running, places), limits.Queued, limits.QueueTimeout)
}

// oversight is what a client's statement holds from its start until its rows are closed.
type oversight struct {
	queue   *admit.Queue
	user    string
	entry   *activity.Statement
	report  *merge.Report
	cancel  context.CancelFunc
	entered bool
	ended   bool
}

// Execute runs a statement that the router Takes.
func (r *Router) Execute(ctx context.Context, session bind.Session, parsed *parse.Parsed, params []*algebra.Const) (result *Result, err error) {
	s, err := r.newStatement(session, parsed, given(params))
	if err != nil {
		return nil, err
	}
	origin := activity.Origin{Text: parsed.Text, Writes: Writes(parsed)}
	if user, connection := session.Info("current_user"), session.Info("connection_id"); user != nil && connection != nil {
		origin.User, origin.Connection = strings.TrimSuffix(user.Value.Text(), "@%"), connection.Value.Uint()
	}
	o := &oversight{queue: r.queue, user: origin.User, report: &merge.Report{}, cancel: func() {}}
	var id string
	o.entry, id = r.journal.Begin(origin, o.report)
	ctx, s.oversight = backends.Labelled(ctx, id), o
	if limit := r.topology.Limits.StatementTimeout; limit > 0 {
		ctx, o.cancel = context.WithTimeoutCause(ctx, limit, activity.ErrTimeout.Errorf(
			"Query execution was interrupted, maximum statement execution time exceeded: the topology's statement_timeout is %s", limit))
	}
	defer func() {
		if result == nil {
			o.end(0, cmp.Or(err, errAbandoned))
		}
	}()
	switch result, err = s.execute(ctx); {
	case err != nil:
		return nil, err
	case result.Rows == nil:
		o.end(int64(result.Affected), nil)
	default:
		result.Rows = &overseenRows{Batches: result.Rows, oversight: o, ctx: ctx}
	}
	return result, nil
}

// admit lets a heavy plan wait its turn. A statement enters once, so that it never waits for itself,
// and a transaction that holds something not at all, since those that run may be waiting for it.
func (s *statement) admit(ctx context.Context, stages *algebra.Plan) error {
	o := s.oversight
	if o == nil || o.entered || clientOf(s.Session).Holds() || plan.Light(stages) {
		return nil
	}
	err := o.entry.Wait(func() error { return o.queue.Enter(ctx, o.user) })
	o.entered = err == nil
	return err
}

// settings lets only a query read a replica: a write must see the latest rows.
func (s *statement) settings(options plan.Options, report *merge.Report) merge.Settings {
	return merge.Settings{ForceBroadcast: options.Join == plan.Broadcast, Report: report, Replicas: !Writes(s.Parsed), HedgeAfter: s.topology.Faults.HedgeAfter}
}

func (o *oversight) end(rows int64, failure error) {
	if o.ended {
		return
	}
	if o.ended = true; o.entered {
		o.queue.Leave()
	}
	o.cancel()
	o.entry.End(rows, failure)
}

type overseenRows struct {
	backends.Batches
	*oversight
	ctx     context.Context
	rows    int64
	failure error
}

// Next lets go of the shards as soon as the last row is read, however long the client then takes.
func (r *overseenRows) Next() (arrow.RecordBatch, error) {
	if r.failure != nil {
		return nil, r.failure
	}
	batch, err := r.Batches.Next()
	if r.failure = err; err != nil {
		r.Close()
		return nil, err
	}
	r.rows += batch.NumRows()
	return batch, nil
}

func (r *overseenRows) Close() {
	if r.ended {
		return
	}
	failure := cmp.Or(r.failure, context.Cause(r.ctx))
	if failure == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
		failure = nil
	}
	defer r.end(r.rows, failure)
	r.Batches.Close()
}
