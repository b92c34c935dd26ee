package router

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/merge"
	"kintsugi/router/bind"
	"kintsugi/router/plan"
	"kintsugi/schema"
	"kintsugi/txn"
)

// binding binds a query against the statement's catalog as it is then.
type binding func(context.Context) (*bind.Query, error)

// capped binds a client's query, which sql_select_limit applies to.
func (s *statement) capped(query sqlparser.TableStatement) binding {
	return func(ctx context.Context) (*bind.Query, error) {
		limit, err := s.Session.System("sql_select_limit", false)
		if err != nil {
			return nil, err
		}
		if rows := limit.Value.Uint(); rows < math.MaxInt64/4 {
			return s.Select(ctx, query, int64(rows))
		}
		return s.Select(ctx, query, algebra.NoLimit)
	}
}

// outdated reports whether a failure may only mean that someone else has changed a table.
func outdated(err error) bool {
	return catalog.IsMissing(err) || schema.HasCode(err, schema.ErrBadField, txn.ErrChanged)
}

// refreshed reads the catalog again, and reports whether it has changed.
func (s *statement) refreshed(ctx context.Context) bool {
	if s.store.Refresh(ctx) != nil || s.Catalog == bind.Catalog(s.store.Catalog()) {
		return false
	}
	s.Catalog = s.store.Catalog()
	return true
}

func (s *statement) bind(ctx context.Context, bound binding) (*bind.Query, error) {
	query, err := bound(ctx)
	if outdated(err) && s.refreshed(ctx) {
		return bound(ctx)
	}
	return query, err
}

func (s *statement) planOptions() (options plan.Options, err error) {
	setting := func(name string) schema.Value {
		value, failure := s.Session.System(name, false)
		if failure != nil {
			err = failure
			return schema.Value{}
		}
		return value.Value
	}
	choice := func(name string, values ...string) int {
		return max(slices.Index(values, strings.ToLower(setting(name).Text())), 0)
	}
	options = plan.Options{
		Warehouse: s.store.Warehouse(),
		Dialects:  s.cluster.Dialects(), ForClient: s.ForClient, RouterBytes: float64(s.cluster.Budget.Engine() / 2),
		ScansOnly:    choice("kintsugi_pushdown", "on", "off") == 1,
		Join:         plan.Strategy(choice("kintsugi_join", "auto", "broadcast", "shuffle", "router", "sliced")),
		Reduce:       algebra.ReductionMethod(choice("kintsugi_reduce", "auto", "keys", "bloom", "off")),
		MaxRecursion: setting("cte_max_recursion_depth").Int(),
	}
	if s.operation.Writes || clientOf(s.Session).Holds() {
		options.TextIndexMisleads = s.textIndexMisleads
	}
	// A snapshot, a lock or a change that a client holds belongs to each shard's own connection.
	readsLatest := !s.operation.Writes && !s.Parsed.Locks && !clientOf(s.Session).Holds()
	if readsLatest && choice("kintsugi_embedded", "together", "apart") == 0 {
		options.Files = s.cluster.Files()
	}
	return options, err
}

// withNewShards follows a look at the catalog, which may place a table on a shard that was added after the options were taken.
func (s *statement) withNewShards(options plan.Options) plan.Options {
	if len(options.Dialects) < len(s.cluster.Shards()) {
		options.Dialects, options.Files = s.cluster.Dialects(), nil
	}
	return options
}

// errNeedsOwnConnections says that a query's transaction keeps a snapshot or takes locks on each shard.
var errNeedsOwnConnections = errors.New("the embedded shards must be read apart")

// mayWorkApart reports whether embedded shards that failed together may do better one by one, or else name the one at fault.
func mayWorkApart(err error) bool {
	return errors.Is(err, errNeedsOwnConnections) || outdated(err) || schema.HasCode(err, schema.ErrOutOfMemory, schema.ErrShardDown)
}

// mostRefreshes bounds the new plans for a query whose tables keep being replaced or moved.
const mostRefreshes = 10

// run starts a query. It plans again if rows cannot be sent to a shard, if a join outgrows the memory, or if a table has changed meanwhile.
func (s *statement) run(ctx context.Context, bound binding, report *merge.Report) (*Result, error) {
	options, err := s.planOptions()
	if err != nil {
		return nil, err
	}
	for refreshes := 0; ; {
		stages, fields, err := s.plan(ctx, bound, options)
		if err != nil {
			return nil, err
		}
		options = s.withNewShards(options)
		if s.cached != nil {
			if result, err := s.cached.findPlanned(ctx, stages, fields); result != nil || err != nil {
				return result, s.conceal(err)
			}
		}
		if err := s.admit(ctx, stages); err != nil {
			return nil, err
		}
		if s.learnRowCounts(ctx, stages, options) {
			continue
		}
		if len(stages.Stages) > 1 {
			for _, table := range stages.Tables() {
				s.stats.Use(table)
			}
		}
		rows, err := s.startSearch(ctx, stages, func() (backends.Batches, error) {
			return s.startFastest(ctx, bound, stages, options, s.settings(stages, options, report))
		})
		switch {
		case err == nil:
			return &Result{Fields: fields, Rows: s.concealing(rows)}, nil
		case stages.Together != nil && mayWorkApart(err):
			options.Files = nil
		case errors.Is(err, merge.ErrCannotSend) && !options.KeepAtRouter:
			options.KeepAtRouter = true
		case schema.HasCode(err, schema.ErrPacketTooLarge) && (!options.ScansOnly || options.Reduce != algebra.ReduceOff):
			// A shard's max_allowed_packet bounds what it is sent and what it computes, but not its scans.
			options.ScansOnly, options.KeepAtRouter, options.Reduce = true, true, algebra.ReduceOff
		case schema.HasCode(err, schema.ErrOutOfMemory) && stages.MaySlice:
			options.InSlices = true
		case schema.HasCode(err, schema.ErrSubqueryRows) && !options.CountEachTime:
			options.CountEachTime = true
		case errors.Is(err, errRacesWriters):
			s.racesWriters, options.TextIndexMisleads = true, s.textIndexMisleads
		case errors.Is(err, errOverlaid):
		case refreshes < mostRefreshes && schema.HasCode(err, txn.ErrChanged):
			s.Catalog = s.store.Catalog()
			refreshes++
		case refreshes == 0 && (outdated(err) && s.refreshed(ctx) || schema.HasCode(err, txn.ErrInDoubt)):
			refreshes++
		default:
			return nil, s.conceal(err)
		}
	}
}
