package cdc

import (
	"cmp"
	"context"
	"time"

	"kintsugi/catalog"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/ingest/cdc/source"
)

const (
	// A batch ends at the first commit of the source after batchBytes, or once it is batchWait old and the log is drained.
	batchBytes = 12 << 20
	batchWait  = 50 * time.Millisecond
	// idleInterval is how often a position is stored with no changes, so that the source may drop the log before it.
	idleInterval = 5 * time.Second
	// copyTurn is how long a copy may keep the published tables waiting.
	copyTurn = 20 * time.Second
	// pollInterval is how often a pipeline looks at the router's catalog, or at a pipeline that it waits for.
	pollInterval = 100 * time.Millisecond
)

// applier gathers segments into batches that end where the source committed.
type applier struct {
	*session
	reader *reader
	batch  *mapping.Batch
	// bytes and changes measure the batch, and due is when to commit it.
	bytes   int
	changes int64
	due     *time.Timer
	// within says that the batch ends inside a transaction.
	within bool
	// passed says that the log has passed all that was committed when the applier began.
	passed bool

	// The rest is for mirrors. Ahead is a transaction that lay past the last round's head.
	ahead *segment
	// behind is a head that a round gave up waiting for. ConfirmedAt is the last one at which the tables were as described.
	behind, confirmedAt string
}

// follow applies the log. It returns nil once it has reached the present for a feed that is to be copied.
func (s *session) follow(ctx context.Context) error {
	reading, stop := context.WithCancel(ctx)
	r := newReader(reading, s.progress.Feeds, s.touched)
	var failure error
	go func(position string) {
		defer close(r.queue)
		failure = s.source.Follow(reading, s.tables, position, r)
	}(s.progress.Position)
	a := &applier{session: s, reader: r, batch: s.openBatch(), due: time.NewTimer(s.interval(idleInterval))}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	defer func() {
		if s.feeder != nil {
			s.feeder.inStep.Store(false)
		}
		a.closeBatch(a.batch)
		for stop(); ; {
			if _, open := <-r.queue; !open {
				return
			}
		}
	}()
	var current *catalog.Catalog
	for overdue := false; ; {
		queue, offers := r.queue, a.offerTurn()
		var offered *turn
		if offers != nil {
			queue, offered = nil, &turn{applier: a, done: make(chan error, 1)}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case offers <- offered:
			if err := <-offered.done; err != nil {
				return err
			}
		case <-poll.C:
			latest := s.store.Catalog()
			if latest != current && s.plan.Outdated() || s.wantsOtherMappings() {
				return source.ErrAltered
			}
			current = latest
		case <-a.due.C:
			overdue = true
		case next, open := <-queue:
			if !open {
				// The transactions before the failure are whole, and count.
				return cmp.Or(a.flushWhole(ctx), failure)
			}
			r.room.Release(next.weight())
			if arrived, err := a.take(ctx, next); err != nil || arrived {
				return err
			}
		}
		if offers == nil && a.mayCommit() && (a.bytes >= batchBytes || overdue && (len(r.queue) == 0 || a.bytes == 0)) {
			if err := a.flush(ctx); err != nil {
				return err
			}
			overdue = false
		}
	}
}

// mayCommit keeps the log that overlaps a copy in one batch, where only its end shows whether two rows had one key.
func (a *applier) mayCommit() bool { return !a.within && !a.progress.checksKeys(catchingUp) }

func (a *applier) take(ctx context.Context, next segment) (arrived bool, err error) {
	if err := a.yieldToDimensions(ctx, next); err != nil {
		return false, err
	}
	if next.mark == nil {
		// A large transaction gets a batch of its own, so that the ones before it need not wait.
		if err := a.flushWhole(ctx); err != nil {
			return false, err
		}
	}
	if a.bytes == 0 && next.bytes > 0 {
		a.due.Reset(batchWait)
	}
	a.bytes, a.changes, a.within = a.bytes+next.bytes, a.changes+next.changes, next.mark == nil
	if err := a.add(ctx, a.batch, next.ops); err != nil || a.within {
		return false, err
	}
	return a.reach(ctx, *next.mark)
}

func (a *applier) reach(ctx context.Context, mark source.Mark) (arrived bool, err error) {
	p := a.progress
	a.passed = a.passed || mark.Passed
	if p.Position = mark.Position; !mark.AsOf.IsZero() {
		p.AsOf = max(p.AsOf, mark.AsOf.UnixMicro())
	}
	if mark.Passed && (p.Stopped || p.isUnfinished()) {
		if err := a.flush(ctx); err != nil {
			return false, err
		}
		p.endCopies()
		p.beginCopies()
		arrived = p.has(emptying, copying)
		// What stopped a copy may be met again.
		p.Stopped = p.Stopped && arrived
		if err := a.publish(ctx); err != nil || arrived {
			return arrived, err
		}
		if a.taken.awaitedVerification() != 0 && a.touched == nil {
			return false, errOrdered
		}
		a.beginBatch()
	}
	if a.bytes == 0 && mark.Passed {
		a.report(0, a.changes)
		a.changes = 0
		a.enter(Streaming)
	}
	return false, nil
}

func (a *applier) flushWhole(ctx context.Context) error {
	if !a.mayCommit() || a.bytes == 0 {
		return nil
	}
	return a.flush(ctx)
}

func (a *applier) flush(ctx context.Context) error {
	if err := a.commit(ctx, a.batch, 0, a.changes); err != nil {
		return err
	}
	a.beginBatch()
	return nil
}

// beginBatch follows a commit.
func (a *applier) beginBatch() {
	a.closeBatch(a.batch)
	if a.progress.isUnfinished() {
		a.enter(CatchingUp)
	} else if a.bytes > 0 {
		a.enter(Streaming)
	}
	a.batch, a.bytes, a.changes = a.openBatch(), 0, 0
	a.due.Reset(a.interval(idleInterval))
}
