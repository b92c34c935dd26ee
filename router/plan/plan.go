// Package plan turns a bound query into stages. It first normalizes the tree, with rules that are
// always right and nearly always good, and then searches by cost for the place of each operator.
package plan

import (
	"context"
	"errors"
	"slices"

	"kintsugi/algebra"
	"kintsugi/rewrite"
	"kintsugi/schema"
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
	// Engines gives the engine of each shard.
	Engines []schema.Engine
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
	// Recall is what an earlier query of this shape has learned, and Learn is filled in for a later one. Both may be nil.
	Recall, Learn *Memory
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
	rel, doubtedKeys, err := scopeIDs(inlineShared(rel))
	if err != nil {
		return nil, err
	}
	last := p.result(p.normalize(rel, result), result)
	proofs := p.proofs(last, doubtedKeys)
	if err := ctx.Err(); err != nil {
		return nil, context.Cause(ctx)
	}
	if p.refusal != nil {
		return nil, p.refusal
	}
	if options.Learn != nil {
		*options.Learn = p.learned
	}
	stages, err := p.finish(proofs, last)
	if err != nil {
		return nil, err
	}
	columns := last.Root.Columns()
	return &algebra.Plan{
		Stages: stages, Result: algebra.Map(result, func(c *algebra.Column) int { return slices.Index(columns, c) }),
		MaySlice: !options.InSlices && slices.ContainsFunc(stages, maySlice),
	}, nil
}

// normalize lists the rules, in the order in which they apply.
func (p *planner) normalize(rel algebra.Rel, needed []*algebra.Column) algebra.Rel {
	rel = expandRollups(rel)
	if !p.CountEachTime {
		rel = countOnce(rel)
	}
	if rel = unnest(rel); algebra.ContainsRel(rel, isOvergrown) {
		p.refusal = errOvergrown
		return &algebra.Values{Cols: needed}
	}
	rel = liftProjections(rel)
	rel = pushFilters(rel, nil)
	rel = simplify(rel)
	rel = p.narrowGroupings(rel)
	rel = pushLimits(rel)
	rel = p.computeKeys(rel)
	return prune(rel, algebra.SetOf(needed...))
}

type planner struct {
	Options
	ctx context.Context
	*estimator
	// every lists all shards.
	every     []int
	meanRates rates
	shared    map[*algebra.Shared]*algebra.Stage
	learned   Memory
	// looping is set inside the recursive part of a query, whose rows must stay at the router.
	looping bool
	// refusal is set where some part of the query is past a limit.
	refusal error
}

func newPlanner(ctx context.Context, options Options) *planner {
	p := &planner{Options: options, ctx: ctx, estimator: newEstimator(), shared: map[*algebra.Shared]*algebra.Stage{}}
	for shard := range options.Engines {
		p.every = append(p.every, shard)
	}
	p.meanRates = p.meanOf(p.every)
	return p
}
