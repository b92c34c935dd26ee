package txn

import (
	"context"
	"maps"
	"slices"
	"sort"

	"kintsugi/meta"
	"kintsugi/schema"
)

// A client's transaction is one Write. Each of its statements sets a Mark, gathers its changes, and calls Flush.
// The shards then hold the changes in open transactions, and the write keeps them too, as redo for its commit.

// Mark is a point in a write to which it can go back.
type Mark int64

// Mark notes the present point, until it is forgotten. A write that may go back uses no shadow table.
func (w *Write) Mark() Mark {
	w.serial++
	w.marked, w.marks = true, append(w.marks, Mark(w.serial))
	return Mark(w.serial)
}

// Forget says that the write will not go back to a mark.
func (w *Write) Forget(mark Mark) {
	w.marks = slices.DeleteFunc(w.marks, func(other Mark) bool { return other == mark })
}

// Flush has the shards make the changes so far, so that a broken key fails now and later reads see them.
// After a failure the caller goes back to a mark.
func (w *Write) Flush(ctx context.Context) error {
	if err := w.ready(); err != nil {
		return err
	}
	if err := w.locks.lockChanges(ctx); err != nil {
		return err
	}
	if err := w.saveCounters(ctx); err != nil {
		return err
	}
	var behind []int
	for _, part := range w.participants {
		if part.last > max(part.applied, w.flushed) {
			behind = append(behind, part.Number)
		}
	}
	w.flushed = w.serial
	return w.onShards(ctx, behind, nil, func(*meta.Conn) error { return nil })
}

// onShards does work side by side in transactions that have the flushed changes, and show the latest commits to some tables.
func (w *Write) onShards(ctx context.Context, shards []int, tables []schema.Name, work func(*meta.Conn) error) error {
	if err := w.ready(); err != nil {
		return err
	}
	w.enlistShards()
	for _, shard := range shards {
		if err := w.participants[shard].connect(ctx); err != nil {
			return err
		}
	}
	err := inParallel(shards, func(shard int) error {
		part := w.participants[shard]
		err := part.resume(ctx, tables)
		if err == nil {
			err = work(w.session.conns[shard])
		}
		part.blocked = schema.HasCode(err, schema.ErrLockTimeout)
		return err
	})
	if schema.HasCode(err, schema.ErrDeadlock) || schema.HasCode(err, schema.ErrShardDown) {
		w.failure = err
		return err
	}
	if err := w.checkTargets(); err != nil {
		return err
	}
	return err
}

// RollBackTo takes back the changes to rows since a mark, and forgets the later marks. The router's row locks stay, as in MySQL.
func (w *Write) RollBackTo(mark Mark) {
	if err := w.ready(); err != nil {
		return
	}
	w.dropChangesAfter(int64(mark))
	w.marks = slices.DeleteFunc(w.marks, func(other Mark) bool { return other > mark })
	w.flushed = min(w.flushed, int64(mark))
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	w.failure = inParallel(w.session.connected(), func(conn *meta.Conn) error {
		return w.participants[conn.Shard.Number].rewind(ctx, mark)
	})
}

// DropUnflushed takes back the changes that no shard has made yet. All locks stay.
func (w *Write) DropUnflushed() {
	if err := w.awaitSpill(); err == nil {
		w.dropChangesAfter(w.flushed)
	}
}

func (w *Write) dropChangesAfter(serial int64) {
	spilled := false
	for _, part := range w.participants {
		kept := sort.Search(len(part.held), func(i int) bool { return part.held[i].Serial > serial })
		for _, c := range part.held[kept:] {
			w.heldBytes -= c.size
		}
		part.held, part.last = part.held[:kept], min(part.last, serial)
		spilled = spilled || len(part.spills) > 0
		if part.first > serial {
			part.first, part.joined = 0, part.recorded
		}
	}
	if spilled {
		w.undone = append(w.undone, meta.Span{After: serial, Last: w.serial})
	}
	for _, t := range w.targets {
		t.unlocked, t.counter.next, t.counter.last = nil, 0, 0
		if t.firstChange > serial {
			t.firstChange = 0
		}
	}
	maps.DeleteFunc(w.targets, func(_ schema.Name, t *target) bool { return t.outdated && t.firstChange == 0 })
}

// Impatient has the write wait for an engine's lock only for backends.BriefLockWait. No router can see a deadlock that runs through
// several servers, so the caller asks MayWaitLonger whenever such a wait has failed, and then repeats its statement.
func (w *Write) Impatient() { w.impatient = true }

// MayWaitLonger gives a deadlock's error unless waiting again is safe. Every cycle of waits either lies within one engine, which
// finds it, or has a writer that waits for a lower shard than it holds, or that another writer of its router waits for.
func (w *Write) MayWaitLonger() error {
	lowest := slices.IndexFunc(w.participants, func(part *participant) bool { return part.blocked })
	if lowest < 0 {
		return nil
	}
	holdsHigher := slices.ContainsFunc(w.session.connected(), func(conn *meta.Conn) bool {
		return conn.Shard.Number > lowest && conn.InTransaction && !conn.Shard.Embedded()
	})
	for _, part := range w.participants {
		part.blocked = false
	}
	if holdsHigher || w.store.locks.awaited(&w.session.owner) {
		w.failure = deadlock("this transaction holds locks, and has waited for one of another router or application on shard " +
			w.participants[lowest].Name)
	}
	return w.failure
}

// HoldsNothing reports whether the write has neither locks nor changes.
func (w *Write) HoldsNothing() bool {
	return w.failure == nil && w.store.locks.count(&w.session.owner) == 0
}

// Restart discards all that the write has done and frees its locks. Its marks stay.
func (w *Write) Restart() {
	w.Close()
	fresh := w.store.Begin()
	if w.under != nil {
		fresh.Close()
		fresh = w.under.Begin()
	}
	fresh.serial, fresh.marks, fresh.marked, fresh.impatient = w.serial, w.marks, w.marked, w.impatient
	fresh.restarted = true
	*w = *fresh
	w.attachParts()
}
