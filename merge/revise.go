package merge

import (
	"context"
	"fmt"
	"slices"

	"kintsugi/algebra"
)

// runAndRevise runs all stages but the last. While one ends far from what was planned for, it has the rest planned again.
func (r *run) runAndRevise(ctx context.Context) error {
	for {
		if err := r.runEarlierStages(ctx); err != nil {
			return err
		}
		at := slices.IndexFunc(r.plan.Stages, func(stage *algebra.Stage) bool { return r.misjudgment(stage) != "" })
		if at < 0 {
			return nil
		}
		if err := r.revise(ctx, r.misjudgment(r.plan.Stages[at])); err != nil {
			return err
		}
	}
}

// misjudgment is empty unless a stage has ended, and its count calls for a new plan.
func (r *run) misjudgment(stage *algebra.Stage) string {
	if r.plan.Reviser == nil || !r.spools[stage].ended() {
		return ""
	}
	return r.plan.Reviser.Misjudgment(stage, func(stage *algebra.Stage) int64 { return r.spools[stage].rows })
}

// revise goes on with a new plan, in the same snapshots. The stages that it has taken over keep their rows.
func (r *run) revise(ctx context.Context, why string) error {
	counts := map[*algebra.Stage]int64{}
	for stage, spool := range r.spools {
		if spool.ended() {
			counts[stage] = spool.rows
		}
	}
	plan, err := r.plan.Reviser.Revise(ctx, why, counts)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w: %s, and a new plan failed: %w", ErrCannotSend, why, err)
	}
	unread := r.shardsWithoutSnapshot()
	if !algebra.All(plan.Stages, func(stage *algebra.Stage) bool { return canRunWithout(stage, unread) }) {
		return fmt.Errorf("%w: %s, and a new plan needs a shard that has no snapshot", ErrCannotSend, why)
	}
	shards := assign(plan, unread)
	for stage, spool := range r.spools {
		if slices.Contains(plan.Stages, stage) {
			shards[stage] = r.shards[stage]
			continue
		}
		delete(r.spools, stage)
		if err := spool.discard(ctx); err != nil {
			return err
		}
	}
	r.plan, r.shards = plan, shards
	r.Report.revise(plan)
	return nil
}

// shardsWithoutSnapshot includes the shard of a lone query, on which a second one would see another moment.
func (r *run) shardsWithoutSnapshot() (shards []int) {
	for shard := range r.cluster.Shards() {
		if r.snapshots.conns[shard] == nil || r.Snapshots == nil && !r.snapshots.begun {
			shards = append(shards, shard)
		}
	}
	return shards
}
