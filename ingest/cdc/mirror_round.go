package cdc

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"kintsugi/ingest/cdc/mapping"
	"kintsugi/txn"
)

const (
	// While no query asks for one, a round follows one that had changes after busyInterval, and any other after quietInterval.
	busyInterval  = 250 * time.Millisecond
	quietInterval = time.Second
	// roundPatience is how long a round waits for one shard: for the end of its log, and again to read that far.
	roundPatience = time.Second
)

// round is one step of the mirrors' pipelines. Its cut is set when done is closed.
type round struct {
	done chan struct{}
	cut  *Cut
}

func newRound() *round { return &round{done: make(chan struct{})} }

// Cut is a place in each shard's log, up to which the mirrors have all changes. No commit lies across it.
type Cut struct {
	mirrors *Mirrors
	// shards lacks those that did not get there.
	shards map[int]shardCut
	// commits counts the router's commits to several shards before the cut.
	commits uint64
}

type shardCut struct {
	head       string
	departures uint64
	// fed has the ids of the mirrors' tables.
	fed []string
}

// Await has the mirrors apply every commit that was made before the call. It fails with Unusable if one of these cannot.
func (ms *Mirrors) Await(ctx context.Context, needed []*Mirror) (*Cut, error) {
	ms.mu.Lock()
	r := ms.next
	select {
	case ms.wake <- struct{}{}:
	default:
	}
	ms.mu.Unlock()
	select {
	case <-ctx.Done():
		return nil, &Unusable{Why: "it is behind its shards"}
	case <-r.done:
	}
	for _, m := range needed {
		for _, shard := range m.Shards {
			if !slices.Contains(r.cut.shards[shard].fed, m.ID) {
				return nil, &Unusable{Why: "it is behind shard " + ms.store.Topology().Shards[shard].Name}
			}
		}
	}
	return r.cut, nil
}

// Check is called once a query's snapshot of some mirrors is open. It fails with Unusable unless they are at this cut or a later one.
func (c *Cut) Check(needed []*Mirror) error {
	for _, m := range needed {
		for _, shard := range m.Shards {
			if c.mirrors.pipelines()[shard].feeder.departures.Load() != c.shards[shard].departures {
				return &Unusable{Why: "it is catching up with shard " + c.mirrors.store.Topology().Shards[shard].Name}
			}
		}
	}
	return nil
}

// Equals reports whether nothing was committed between two cuts on some shards, nor by this router to several shards.
func (c *Cut) Equals(other *Cut, shards []int) bool {
	differs := func(shard int) bool { return c.shards[shard].head != other.shards[shard].head }
	return c.commits == other.commits && !slices.ContainsFunc(shards, differs)
}

func (ms *Mirrors) runRounds(ctx context.Context) {
	for pause := quietInterval; ; {
		select {
		case <-ctx.Done():
			return
		case <-ms.wake:
		case <-time.After(pause):
		}
		ms.mu.Lock()
		r := ms.next
		ms.next = newRound()
		select {
		case <-ms.wake:
		default:
		}
		ms.mu.Unlock()
		var changed bool
		r.cut, changed = ms.runRound(ctx)
		close(r.done)
		pause = quietInterval
		if changed {
			pause = busyInterval
		}
	}
}

// turn lends a pipeline's applier to a round. The pipeline waits for its outcome on done.
type turn struct {
	*applier
	done chan error

	head string
	// atCut says that the applier has just the changes up to the head.
	atCut bool
	err   error
}

func (ms *Mirrors) runRound(ctx context.Context) (cut *Cut, changed bool) {
	turns := ms.gatherTurns(ctx)
	cut = &Cut{mirrors: ms, shards: map[int]shardCut{}, commits: ms.readHeads(ctx, turns)}
	eachTurn(turns, func(t *turn) error { return t.advance(ctx) })
	arrived := slices.DeleteFunc(slices.Clone(turns), func(t *turn) bool { return t.err != nil || !t.atCut })
	changed = slices.ContainsFunc(arrived, func(t *turn) bool { return t.bytes > 0 })
	for _, p := range ms.pipelines() {
		if changed && p != nil && !slices.ContainsFunc(arrived, func(t *turn) bool { return t.pipeline == p }) {
			p.feeder.depart()
		}
	}
	err := commitTurns(ctx, arrived)
	for _, t := range arrived {
		t.err = err
		if err == nil {
			cut.shards[t.feeder.shard] = t.shardCut()
		}
	}
	for _, t := range turns {
		t.done <- t.err
	}
	return cut, changed
}

// readHeads keeps commits to several shards waiting meanwhile, and returns how many there have been.
// It lets them go on after roundPatience even if a shard hangs, whose head then does not count.
func (ms *Mirrors) readHeads(ctx context.Context, turns []*turn) (commits uint64) {
	gate := ms.store.Gate()
	gate.RLock()
	commits = gate.Writes()
	limited, cancel := context.WithTimeout(ctx, roundPatience)
	defer cancel()
	context.AfterFunc(limited, gate.RUnlock)
	eachTurn(turns, func(t *turn) (err error) {
		t.head, err = t.source.Head(limited)
		if limited.Err() != nil {
			return fmt.Errorf("the shard did not say within %s where its log ends", roundPatience)
		}
		return err
	})
	return commits
}

func (t *turn) shardCut() shardCut {
	reached := shardCut{head: t.head, departures: t.feeder.departures.Load()}
	for _, f := range t.progress.Feeds {
		reached.fed = append(reached.fed, f.Shape.Target)
	}
	return reached
}

// gatherTurns takes the offer of each pipeline that is in step.
func (ms *Mirrors) gatherTurns(ctx context.Context) (turns []*turn) {
	for _, p := range ms.pipelines() {
		for waiting := p != nil; waiting && ctx.Err() == nil && p.feeder.inStep.Load(); {
			select {
			case t := <-p.feeder.offers:
				turns, waiting = append(turns, t), false
			case <-time.After(time.Millisecond):
			}
		}
	}
	return turns
}

// eachTurn does the work side by side for the turns that have not failed.
func eachTurn(turns []*turn, work func(*turn) error) {
	var group sync.WaitGroup
	for _, t := range turns {
		if t.err == nil {
			group.Go(func() { t.err = work(t) })
		}
	}
	group.Wait()
}

// advance takes the log up to the head, and no further. A pipeline that takes too long goes on by itself, out of step.
func (t *turn) advance(ctx context.Context) error {
	// DDL moves the head too.
	if t.head != t.confirmedAt {
		limited, cancel := context.WithTimeout(ctx, longestPause)
		defer cancel()
		if err := t.source.Confirm(limited, t.tables); err != nil {
			return err
		}
		t.confirmedAt = t.head
	}
	impatience := time.NewTimer(roundPatience)
	defer impatience.Stop()
	t.atCut = true
	for t.within || t.source.Order(t.progress.Position, t.head) < 0 {
		next, ok := t.nextSegment(ctx, impatience.C)
		if !ok {
			t.atCut, t.behind = false, t.head
			return nil
		}
		if next.mark != nil && t.source.Order(next.mark.Position, t.head) > 0 {
			if !t.within && len(next.ops) > 0 {
				t.ahead = &next
				break
			}
			// A large transaction shows only at its end that it lies past the head.
			t.atCut = !t.within
		}
		if _, err := t.take(ctx, next); err != nil {
			return err
		}
	}
	if err := t.takeIdleMarks(ctx); err != nil || t.batch.Shareable() {
		return err
	}
	return t.flush(ctx)
}

// takeIdleMarks goes on past the head while that changes no row, so that an idle source's marks do not pile up.
func (t *turn) takeIdleMarks(ctx context.Context) error {
	for left := len(t.reader.queue) + 1; left > 0 && t.ahead == nil; left-- {
		select {
		case next, open := <-t.reader.queue:
			if !open {
				t.passed = false // The pipeline's own loop reports why the log has ended.
				return nil
			}
			t.reader.room.Release(next.weight())
			if next.mark == nil || len(next.ops) > 0 {
				t.ahead = &next
			} else if _, err := t.take(ctx, next); err != nil {
				return err
			}
		default:
			return nil
		}
	}
	return nil
}

// nextSegment reports false if the batch is full, or if none comes in time. The pipeline's own loop then takes over.
func (t *turn) nextSegment(ctx context.Context, impatience <-chan time.Time) (next segment, ok bool) {
	if t.ahead != nil {
		next, t.ahead = *t.ahead, nil
		return next, true
	}
	if t.bytes >= batchBytes {
		return next, false
	}
	select {
	case <-ctx.Done():
	case <-impatience:
	case next, ok = <-t.reader.queue:
	}
	if ok {
		t.reader.room.Release(next.weight())
	}
	return next, ok
}

// commitTurns makes one commit of the turns that have changes, or whose position is due to be stored.
func commitTurns(ctx context.Context, turns []*turn) error {
	var due []*turn
	var batches []*mapping.Batch
	positions := map[*txn.Lease][]byte{}
	for _, t := range turns {
		if t.bytes > 0 || t.progress.Position != t.storedPosition && time.Since(t.storedAt) > idleInterval {
			due, batches = append(due, t), append(batches, t.batch)
			positions[t.lease] = t.progress.encode()
		}
	}
	if len(due) == 0 {
		return nil
	}
	if err := mapping.CommitTogether(ctx, batches, positions); err != nil {
		return err
	}
	for _, t := range due {
		t.committed(0, t.changes)
		t.beginBatch()
	}
	return nil
}

// offerTurn gives the channel on which a mirrors' pipeline offers its turn while it is in step. Otherwise it gives nil.
func (a *applier) offerTurn() chan<- *turn {
	if a.feeder == nil {
		return nil
	}
	if a.behind != "" && a.source.Order(a.progress.Position, a.behind) >= 0 {
		a.behind = ""
	}
	inStep := a.passed && a.behind == "" && !a.within && !a.progress.isUnfinished() && !a.progress.Stopped && a.batch.Shareable()
	if inStep && !a.feeder.inStep.Load() {
		a.wasInStep = true
		a.feeder.clearFaults(a.progress.Feeds)
		a.enter(Streaming)
	}
	a.feeder.inStep.Store(inStep)
	if !inStep {
		return nil
	}
	return a.feeder.offers
}
