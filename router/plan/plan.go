// Package plan turns a bound query into stages. It has the tree normalized, and then searches by cost
// for the place of each operator and the order of the joins.
package plan

import (
	"context"
	"errors"
	"slices"

	"kintsugi/algebra"
	"kintsugi/rewrite"
	"kintsugi/router/normalize"
)

// Strategy is a way to join rows that do not lie together.
type Strategy uint8

// The strategies. Auto chooses by cost.
const (
	Auto Strategy = iota
	Broadcast
	Shuffle
	AtRouter
	// Sliced is AtRouter with InSlices.
	Sliced
)

// Options is all that a plan depends on besides its query. No setting changes the rows.
type Options struct {
	// Dialects gives the dialect of each shard.
	Dialects []*rewrite.Dialect
	// Files, where set, lets one embedded shard read the others. It has their names in the router's engine, and "" for each server.
	Files []string
	// Warehouse lists the shards that take rows which lie on none. By default all do.
	Warehouse []int
	// ForClient says that the result's rows are only to be shown.
	ForClient bool
	// ScansOnly leaves the shards nothing to do but read their tables.
	ScansOnly bool
	Join      Strategy
	Reduce    algebra.ReductionMethod
	// KeepAtRouter forbids sending rows to the shards.
	KeepAtRouter bool
	// InSlices runs the router's joins a part at a time. It is slower, and needs less memory.
	InSlices bool
	// CountEachTime fails on a subquery of several rows only where a row reads it. It is slower.
	CountEachTime bool
	// RouterBytes is the size past which a grouping or a window is better done on the shards. 0 is no bound.
	RouterBytes float64
	// MaxRecursion bounds the runs of a recursive query.
	MaxRecursion int64
	// KnownOrders has the join orders of an earlier query of this shape, and FoundOrders is filled in for a later one.
	// Both may be nil.
	KnownOrders, FoundOrders *JoinOrders
	// TextIndexMisleads and Trace are as in normalize.Options.
	TextIndexMisleads func(*algebra.Scan) bool
	Trace             func(rule string, before, after algebra.Rel)
}

// Build plans a query whose result is the given columns.
func Build(ctx context.Context, rel algebra.Rel, result []*algebra.Column, options Options) (*algebra.Plan, error) {
	if options.Join == Sliced {
		options.Join, options.InSlices = AtRouter, true
	}
	plan, err := build(ctx, rel, result, options)
	if _, declined := errors.AsType[*rewrite.Declined](err); declined && !options.ScansOnly {
		// A shard may take each operator and still refuse the whole, as MySQL does past 61 tables.
		options.ScansOnly = true
		return build(ctx, rel, result, options)
	}
	return plan, err
}

func build(ctx context.Context, rel algebra.Rel, result []*algebra.Column, options Options) (*algebra.Plan, error) {
	p := newPlanner(ctx, options)
	rel, doubtedKeys, err := normalize.Query(rel, result, p.ruleOptions())
	if err != nil {
		return nil, err
	}
	p.together = p.shardsReadTogether(rel)
	if p.together != nil {
		p.Warehouse, p.RouterBytes = p.together[:1], 0
	}
	if readsOnlyFiles(rel) {
		p.RouterBytes = 0
	}
	p.rel, p.wanted, p.doubtedKeys = p.readingTogether(rel), result, doubtedKeys
	return p.plan()
}

// plan finds the stages of the normalized query.
func (p *planner) plan() (*algebra.Plan, error) {
	last := p.result(p.rel, p.wanted)
	p.noPreviews = true // A check is expected to find no row.
	checks := p.placementChecks(last, p.doubtedKeys)
	if p.ctx.Err() != nil {
		return nil, context.Cause(p.ctx)
	}
	if p.refusal != nil {
		return nil, p.refusal
	}
	if p.FoundOrders != nil {
		*p.FoundOrders = p.foundOrders
	}
	stages, err := p.finish(checks, last)
	if err != nil {
		return nil, err
	}
	columns := last.Root.Columns()
	return &algebra.Plan{
		Stages: stages, Result: algebra.Map(p.wanted, func(c *algebra.Column) int { return slices.Index(columns, c) }),
		MaySlice: !p.InSlices && slices.ContainsFunc(stages, maySlice),
		Reviser:  p.reviserOf(stages), Revisions: p.revisions, Together: p.together,
	}, nil
}

func (p *planner) ruleOptions() normalize.Options {
	return normalize.Options{
		TextIndexMisleads: p.TextIndexMisleads,
		Costs:             ruleCosts{p}, CountEachTime: p.CountEachTime, MayNarrow: p.Reduce != algebra.ReduceOff && !p.ScansOnly, Trace: p.Trace,
	}
}

// normalize prepares a part of the query that is planned by itself. After a refusal, planning goes on with no rows.
func (p *planner) normalize(rel algebra.Rel, needed []*algebra.Column) algebra.Rel {
	rel, err := normalize.Part(rel, needed, p.ruleOptions())
	if err != nil {
		p.refusal = err
		return &algebra.Values{Cols: needed}
	}
	return p.readingTogether(rel)
}

type planner struct {
	Options
	ctx context.Context
	*estimator
	query
	// allShards lists all shards.
	allShards   []int
	meanRates   rates
	foundOrders JoinOrders
	// sides and previews describe stages for a later plan. They include those of options that were not chosen.
	sides      map[*algebra.Stage]joinSide
	previews   map[*algebra.Stage]preview
	noPreviews bool
	// looping is set inside the recursive part of a query, whose rows must stay at the router.
	looping bool
	// refusal is set where some part of the query is past a limit.
	refusal error
}

func newPlanner(ctx context.Context, options Options) *planner {
	p := &planner{
		Options: options, ctx: ctx, estimator: newEstimator(), query: newQuery(),
		sides: map[*algebra.Stage]joinSide{}, previews: map[*algebra.Stage]preview{},
	}
	for shard := range options.Dialects {
		p.allShards = append(p.allShards, shard)
	}
	if p.Warehouse == nil {
		p.Warehouse = p.allShards
	}
	p.meanRates = p.meanOf(p.allShards)
	return p
}
