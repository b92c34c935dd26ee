package cdc

import (
	"context"
	"slices"
	"time"

	"kintsugi/config"
)

// yieldToDimensions holds a transaction back until the pipelines that feed its dimensions have come as far.
// Otherwise a fact would keep the version before the right one.
func (a *applier) yieldToDimensions(ctx context.Context, next segment) error {
	if len(next.ops) == 0 && next.mark != nil || !a.mayCommit() {
		return nil
	}
	var dimensions []string
	for _, m := range a.plan.Mappings {
		dimensions = append(dimensions, m.LooksUpBehind()...)
	}
	committed := next.committed.UnixMicro()
	if a.dimensionsReach(ctx, dimensions, committed) {
		return nil
	}
	// No earlier change is left. Saying so lets the earlier of two pipelines that wait for each other go on.
	a.progress.AsOf = max(a.progress.AsOf, committed)
	if err := a.flush(ctx); err != nil {
		return err
	}
	return a.awaitDimensions(ctx, dimensions, committed)
}

func (p *pipeline) awaitDimensions(ctx context.Context, dimensions []string, instant int64) error {
	for !p.dimensionsReach(ctx, dimensions, instant) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
	return nil
}

// dimensionsReach reports whether the dimensions have their history up to an instant. One in its first copy has no history.
func (p *pipeline) dimensionsReach(ctx context.Context, dimensions []string, instant int64) bool {
	for _, table := range dimensions {
		for _, other := range p.siblings.lineup.Load().feeding[config.TableOf(table)] {
			seen, err := other.observe(ctx)
			if err != nil {
				return false
			}
			hasHistory := slices.ContainsFunc(seen.Feeds, func(f *feed) bool { return f.To == table && (f.Phase == published || !f.First) })
			if hasHistory && seen.AsOf < instant {
				return false
			}
		}
	}
	return true
}
