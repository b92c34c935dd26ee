package txn

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"kintsugi/catalog"
	"kintsugi/schema"
)

const (
	// rangesInterval is how often a table's time ranges are looked at, unless a look takes long:
	// the next one comes no sooner than lookingPause times its duration.
	rangesInterval = 5 * time.Second
	lookingPause   = 100
	// New queries wait behind the upkeep while it waits for the running ones. So it gives up soon, is twice as patient
	// the next time, and in between pauses for waitingPause times its patience.
	leastPatience = time.Second
	mostPatience  = 8 * time.Second
	waitingPause  = 20
)

// upkeep is when a table's turn comes next, and how long it may then wait for the table.
type upkeep struct {
	next     time.Time
	patience time.Duration
}

// KeepRanges makes the time ranges that are due and drops those past their retention, until the context ends.
// Any number of routers may do so, as each looks again once it has the table's lock.
func (s *Store) KeepRanges(ctx context.Context) {
	turns := map[string]upkeep{}
	for sleep(ctx, rangesInterval) == nil {
		earlier := turns
		turns = map[string]upkeep{}
		for _, t := range s.Catalog().All() {
			if t.Fault != nil || t.Doubt != nil || t.Schema.TimeColumn() < 0 || t.IsMoving() {
				continue
			}
			turn := earlier[t.Entry.ID]
			isDown := func(shard int) bool { return s.Down(shard) != nil }
			if time.Now().After(turn.next) && !slices.ContainsFunc(t.Layout.Shards, isDown) {
				turn = s.takeTurn(ctx, t, max(turn.patience, leastPatience))
			}
			turns[t.Entry.ID] = turn
		}
	}
}

func (s *Store) takeTurn(ctx context.Context, t *catalog.Table, patience time.Duration) upkeep {
	name, began := t.Entry.Name(), time.Now()
	states, err := s.RangeStates(ctx, t)
	next := began.Add(lookingPause * min(time.Since(began), time.Second))
	// Dropping goes first and commits by itself, as it may free the space that adding needs.
	if err == nil && slices.ContainsFunc(states, isOverdue) {
		if err = s.commitRanges(ctx, name, patience, (*rangeJob).expire); err == nil {
			slog.Info("dropped the rows past their retention", "table", name, "before", s.calendarOf(t.Schema).expired.Until.String())
		}
	}
	if err == nil && slices.ContainsFunc(states, lacksRanges) {
		err = s.commitRanges(ctx, name, patience, (*rangeJob).addRanges)
	}
	// DDL that ran meanwhile explains a failure.
	if err == nil || ctx.Err() != nil || s.Catalog().Entry(name).Version != t.Entry.Version {
		return upkeep{next: next}
	}
	pause := waitingPause * patience
	slog.Warn("could not update the time ranges", "table", name, "cause", err, "retry_in", pause)
	return upkeep{next: time.Now().Add(pause), patience: min(2*patience, mostPatience)}
}

func (s *Store) commitRanges(ctx context.Context, name schema.Name, patience time.Duration, work func(*rangeJob, context.Context) error,
) error {
	w := s.Begin()
	defer w.Close()
	job, err := w.ddl.lockRanges(ctx, name, patience)
	if job == nil || err != nil {
		return err
	}
	if err := work(job, ctx); err != nil {
		return err
	}
	return w.Commit(ctx)
}
