package cdc

import (
	"context"
	"slices"
	"time"

	"kintsugi/config"
	"kintsugi/ingest/cdc/mapping"
)

// While a table that could be read is copied again, the session puts off its commits: the removal of the old rows, the chunks and
// the log all go into one batch. So readers keep every table as it was at one commit of the source, and then get all at a later one.
// The stored progress stands still meanwhile. Its lag limits those readers as it does any, and a failure just starts over.

// deferral is the commits that have been put off.
type deferral struct {
	batch *mapping.Batch
	// until is when to commit what there is, and withhold the tables that are unfinished. It is zero for no limit.
	until time.Time
}

// considerDeferring puts off the commits if that keeps a table for its readers, who have seen the pipeline so.
func (s *session) considerDeferring(seen *progress) {
	feeds := s.progress.Feeds
	losesReaders := func(f *feed) bool { return f.Phase != published && s.refusal(seen, config.TableOf(f.To)) == nil }
	// A look for colliding keys needs the copy's rows committed, and another pipeline's dimension would wait for the batch's locks.
	needsCommits := func(f *feed) bool {
		return f.Phase != published && f.mapping.MayCollide() || f.mapping.LooksUpBehind() != nil
	}
	helps := s.feeder == nil && slices.ContainsFunc(feeds, losesReaders) && !slices.ContainsFunc(feeds, needsCommits)
	switch {
	case s.altering != nil:
		s.deferred, s.altering = &deferral{batch: s.plan.BeginIn(s.altering)}, nil
	case helps:
		s.deferred = &deferral{batch: s.plan.Begin()}
	default:
		return
	}
	if !helps {
		s.deferred.until = time.Now()
	} else if s.MaxLag > 0 {
		// The other half of the limit is left for the commit, and for the other tables to catch up.
		s.deferred.until = time.UnixMicro(seen.AsOf).Add(s.MaxLag / 2)
	}
}

// defers reports whether a commit that is due now is to be put off.
func (s *session) defers() bool {
	d := s.deferred
	return d != nil && s.progress.isUnfinished() && (d.until.IsZero() || time.Now().Before(d.until))
}

// openBatch gives the batch for the next changes. It is ended by closeBatch.
func (s *session) openBatch() *mapping.Batch {
	if s.deferred != nil {
		return s.deferred.batch
	}
	return s.plan.Begin()
}

func (s *session) closeBatch(batch *mapping.Batch) {
	if s.deferred == nil {
		batch.Close()
	}
}

// endDeferral discards the deferred batch, unless it was committed.
func (s *session) endDeferral() {
	if s.altering != nil {
		s.altering.Close()
	}
	if s.deferred != nil {
		s.deferred.batch.Close()
		s.deferred = nil
	}
}

// commit stores the progress with a batch, and only then tells the source.
func (s *session) commit(ctx context.Context, batch *mapping.Batch, copied, changes int64) error {
	if s.deferred != nil {
		s.count(copied, changes)
		return s.publish(ctx)
	}
	s.feeder.depart()
	if err := batch.Commit(ctx, s.lease, s.progress.encode()); err != nil {
		return err
	}
	s.committed(copied, changes)
	return nil
}

// add hands ops to a batch, and notes in the progress what they set aside.
func (s *session) add(ctx context.Context, batch *mapping.Batch, ops []mapping.Op) error {
	if err := s.progress.noteRejects(ops); err != nil {
		return err
	}
	return batch.Add(ctx, ops...)
}
