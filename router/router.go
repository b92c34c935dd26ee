// Package router is the life of a statement: it binds, plans and runs a query, and hands a write to package ddl or dml.
package router

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/backends/connect"
	"kintsugi/config"
	"kintsugi/ingest/cdc"
	"kintsugi/ingest/lake"
	"kintsugi/ingest/reshard"
	"kintsugi/router/activity"
	"kintsugi/router/admit"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/router/plan"
	"kintsugi/router/stats"
	"kintsugi/router/views"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Router answers statements over one topology. Any number of goroutines may use it.
type Router struct {
	// topology has the settings that were read at the start. The store has the latest shards and placements.
	topology     *config.Topology
	cluster      *backends.Cluster
	closeCluster func() error
	store        *txn.Store
	stats        *stats.Keeper
	cache        *planCache
	results      *resultCache
	rowCounts    *rowCounts
	queue        *admit.Queue
	journal      *activity.Journal
	pipelines    *cdc.Pipelines
	resharder    *reshard.Resharder
	maintainer   views.Maintainer
	holder       *views.Holder
	lake         *lake.Lake
	views        atomic.Pointer[boundViews]
	reloading    sync.Mutex
	// snapshots counts the transactions that hold one.
	snapshots   atomic.Int64
	mirrorUsage mirrorUsage
	viewUsage   viewUsage
}

// Open reaches the shards and reads the catalog.
func Open(ctx context.Context, topology *config.Topology) (*Router, error) {
	cluster, closeCluster, err := connect.Open(ctx, topology)
	if err != nil {
		return nil, err
	}
	files, err := lake.New(topology, cluster, defineColumns)
	if err != nil {
		return nil, errors.Join(err, closeCluster())
	}
	store, err := txn.Open(ctx, topology, cluster)
	if err != nil {
		files.Close()
		return nil, errors.Join(err, closeCluster())
	}
	r := &Router{topology: topology, cluster: cluster, closeCluster: closeCluster, store: store, stats: stats.Start(cluster, store)}
	r.queue, r.journal = newQueue(topology.Limits, cluster), activity.NewJournal(r.shardNames(), topology.Log.SlowQuery)
	r.pipelines = cdc.New(topology, store, bind.Expression, pipelineSQL{r})
	r.cache, r.results, r.rowCounts = newPlanCache(), newResultCache(&cluster.Budget), newRowCounts()
	r.resharder = reshard.New(store, r.stats.Refresh)
	r.maintainer = views.Maintainer{
		Store: store, Cluster: cluster, Database: topology.Database, MirrorFor: r.pipelines.Mirrors.TableFor,
	}
	store.MaintainViewsBy(r.maintainer.Maintain)
	r.holder, r.lake = views.StartHolder(store, cluster), files
	r.logMisplaced()
	return r, nil
}

// Close closes the shards. No statement may be running.
func (r *Router) Close() error {
	r.stats.Close()
	r.lake.Close()
	return errors.Join(r.holder.Close(), r.store.Close(), r.closeCluster())
}

// Database is the name of the default database.
func (r *Router) Database() string { return r.topology.Database }

// Tables lists the tables that can be served, in order of name.
func (r *Router) Tables() []*schema.Table { return r.store.Catalog().Tables() }

// StartPipelines runs the topology's pipelines, and the upkeep of time ranges, until stop is called, which must come before Close.
func (r *Router) StartPipelines(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopPipelines := r.pipelines.Start(ctx)
	var upkeep sync.WaitGroup
	upkeep.Go(func() { r.store.KeepRanges(ctx) })
	upkeep.Go(func() { r.Reshard(ctx) })
	if r.topology.HasMirrors() {
		upkeep.Go(func() { r.maintainer.KeepAttached(ctx) })
	}
	return func() {
		cancel()
		upkeep.Wait()
		stopPipelines()
	}
}

// Pipelines gives each pipeline's state, lag and last error.
func (r *Router) Pipelines() []cdc.Status { return r.pipelines.Status() }

// statement is one execution of a parsed statement.
type statement struct {
	*Router
	bind.Statement
	// operation is zero where only an expression of the statement is the router's.
	operation Operation
	// execution is nil for a statement that is only described, or an expression of one.
	execution *execution
	// lender is a view by whose rights the statement reads a table, or nil.
	lender *schema.View
	// cached is set for a query that goes by way of the result cache.
	cached *cachedQuery
	// temporary is set where the statement writes to temporary tables.
	temporary *txn.Temporary
	// fileTables has the tables in files that the statement has listed.
	fileTables map[schema.Name]*schema.Table
	// racesWriters says that a commit has come during a search, which is run again without an index that ignores the snapshot.
	racesWriters bool
	// locksOwnRows says that a locking read is served by row locks.
	locksOwnRows bool
	// mirrorUses says, of the latest plan, which mirrors serve and why the others do not.
	mirrorUses []plan.MirrorUse
	// verdicts says which materialized views the latest plan reads. WithoutViews keeps the next from reading any.
	verdicts     []views.Verdict
	withoutViews bool
	// heldViews lists those of them that it reads in the router's engine. WithoutHeldViews keeps the next plan from that.
	heldViews        []heldView
	withoutHeldViews bool
}

// newStatement takes nil params for a statement that is only to be described.
func (r *Router) newStatement(session bind.Session, parsed *parse.Parsed, params []*algebra.Const) (*statement, error) {
	env, err := bind.NewEnv(session, time.Now())
	client := clientOf(session)
	s := &statement{Router: r, Statement: bind.Statement{
		Parsed: parsed, Params: params, Session: session, Database: r.Database(), Catalog: r.store.Catalog(), Env: env,
		Admit: client.Admit,
	}}
	s.Account, s.Borrows, s.OpenFiles = client.Account, s.borrow, s.openFiles
	if client.Temporary.hasTables() {
		s.Temporary = client.Temporary.Table
	}
	s.operation, _ = OperationOf(parsed.AST)
	return s, err
}

func given(params []*algebra.Const) []*algebra.Const {
	if params == nil {
		return []*algebra.Const{}
	}
	return params
}

// Describe gives the columns of a statement's result, without a word to any shard if its tables are known.
func (r *Router) Describe(ctx context.Context, session bind.Session, parsed *parse.Parsed) ([]bind.Field, error) {
	s, err := r.newStatement(session, parsed, nil)
	if err != nil {
		return nil, err
	}
	return s.fields(ctx)
}

// Evaluate computes a scalar expression of a statement, which may hold subqueries.
func (r *Router) Evaluate(
	ctx context.Context, session bind.Session, parsed *parse.Parsed, e sqlparser.Expr, params []*algebra.Const,
) (*algebra.Const, error) {
	s, err := r.newStatement(session, parsed, given(params))
	if err != nil {
		return nil, err
	}
	return s.evaluate(ctx, e)
}

func (s *statement) evaluate(ctx context.Context, e sqlparser.Expr) (value *algebra.Const, err error) {
	result, err := s.run(ctx, func(ctx context.Context) (*bind.Query, error) { return s.Scalar(ctx, e) }, nil)
	if err != nil {
		return nil, err
	}
	defer result.Rows.Close()
	t := result.Fields[0].Type
	err = backends.Each(result.Rows, func(batch arrow.RecordBatch) error {
		value = algebra.NewConst(backends.Cell(batch.Column(0), 0, t.Kind()).Clone(), t)
		return nil
	})
	return value, err
}
