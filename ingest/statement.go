package ingest

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strconv"

	"kintsugi/backends"
	"kintsugi/schema"
)

// A client's transaction is one Write. Each of its statements sets a Mark, gathers its changes, and calls Flush.
// The shards then hold the changes in open transactions, and the write keeps them too, as redo for its commit.

// Mark is a point in a write to which it can go back.
type Mark int64

// span is the changes after one serial number, up to another.
type span struct {
	After int64 `json:"after"`
	Last  int64 `json:"last"`
}

// savepoint is where a shard's transaction stood at one or more marks, of which the newest gives it its name.
type savepoint struct {
	mark    Mark
	applied int64
	// atStart says that no transaction was open, so that none is needed in the engine.
	atStart bool
}

func (s savepoint) name() string { return "mark_" + strconv.FormatInt(int64(s.mark), 10) }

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
	if err := cmp.Or(w.awaitSpill(), w.failure); err != nil {
		return err
	}
	if err := w.lockChanges(ctx); err != nil {
		return err
	}
	if err := w.saveCounters(ctx); err != nil {
		return err
	}
	var behind []int
	for _, part := range w.shares {
		if part.last > max(part.applied, w.flushed) {
			behind = append(behind, part.number)
		}
	}
	w.flushed = w.serial
	return w.onShards(ctx, behind, nil, func(*link) error { return nil })
}

// onShards does work side by side in transactions that have the flushed changes, and show the latest commits to some tables.
func (w *Write) onShards(ctx context.Context, shards []int, tables []string, work func(*link) error) error {
	if err := cmp.Or(w.awaitSpill(), w.failure); err != nil {
		return err
	}
	for _, shard := range shards {
		if err := w.connect(ctx, w.shares[shard]); err != nil {
			return err
		}
	}
	err := together(shards, func(shard int) error {
		part := w.shares[shard]
		err := w.resume(ctx, part, tables)
		if err == nil {
			err = work(w.hold.links[shard])
		}
		part.blocked = schema.HasCode(err, ErrLockTimeout)
		return err
	})
	if schema.HasCode(err, backends.ErrDeadlock) || schema.HasCode(err, schema.ErrShardDown) {
		w.failure = err
		return err
	}
	return cmp.Or(w.checkTargets(), err)
}

// connect gives the write a connection to a shard. One that has others waits only briefly, as those who have these may wait for it.
func (w *Write) connect(ctx context.Context, part *share) error {
	if part.unreached != nil || w.hold.links[part.number] != nil {
		return part.unreached
	}
	if w.impatient && len(w.hold.connected()) > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, backends.BriefLockWait, busy("all connections to shard "+part.Name))
		defer cancel()
	}
	_, err := w.hold.connect(ctx, part.shard)
	part.blocked = schema.HasCode(err, ErrLockTimeout)
	return err
}

// resume brings a shard's transaction up to date.
func (w *Write) resume(ctx context.Context, part *share, tables []string) error {
	if part.embedded() {
		// Its transaction keeps the snapshot that it began with, and has no locks to lose.
		if part.commits.since(part.beganAt, slices.Concat(part.tables, tables)) {
			w.abandonTransaction(part)
		}
		if part.first == 0 || part.first > w.flushed {
			return nil
		}
	}
	if err := w.begin(ctx, part); err != nil {
		return err
	}
	// A lone statement can start over if it gets no permit at its commit. A client's transaction had better wait now.
	if w.marked && !slices.Equal(part.permits, w.sharedOn(part)) {
		if err := w.admit(ctx, part); err != nil {
			return err
		}
	}
	return w.applyUpTo(ctx, part, w.flushed)
}

// begin opens a shard's transaction unless it is open, and sees to it that it can go back to the newest mark.
func (w *Write) begin(ctx context.Context, part *share) error {
	l := w.hold.links[part.number]
	if l.open {
		return w.keepSavepoints(ctx, part)
	}
	if len(w.marks) > 0 {
		part.savepoints = []savepoint{{mark: w.marks[len(w.marks)-1], atStart: true}}
	}
	part.beganAt = part.commits.latest()
	if w.impatient && len(w.locked) == 0 {
		return l.begin(ctx, backends.ImpatientWrite)
	}
	return l.begin(ctx, backends.Write)
}

// keepSavepoints sets a savepoint for the newest mark, and releases those of forgotten marks: PostgreSQL's cost memory.
func (w *Write) keepSavepoints(ctx context.Context, part *share) error {
	if len(w.marks) == 0 {
		return nil
	}
	l, newest := w.hold.links[part.number], w.marks[len(w.marks)-1]
	for n := len(part.savepoints); n > 0; n-- {
		top, below := part.savepoints[n-1], Mark(0)
		if n > 1 {
			below = part.savepoints[n-2].mark
		}
		if slices.ContainsFunc(w.marks, func(mark Mark) bool { return mark > below && mark <= top.mark }) {
			if top.mark >= newest {
				return nil
			}
			break
		}
		part.savepoints = part.savepoints[:n-1]
		if !top.atStart && !part.embedded() {
			if err := l.exec(ctx, "RELEASE SAVEPOINT "+top.name()); err != nil {
				return err
			}
		}
	}
	point := savepoint{mark: newest, applied: part.applied}
	part.savepoints = append(part.savepoints, point)
	if part.embedded() {
		return nil
	}
	// An interrupt could leave it unknown whether the savepoint is there.
	return l.exec(context.WithoutCancel(ctx), "SAVEPOINT "+point.name())
}

// applyUpTo makes, in the open transaction, the changes up to a serial number that it lacks.
func (w *Write) applyUpTo(ctx context.Context, part *share, last int64) error {
	l, after := w.hold.links[part.number], part.applied
	if after >= min(last, part.last) {
		return nil
	}
	part.applied = min(last, part.last)
	apply := func(changes []*change) error {
		from := sort.Search(len(changes), func(i int) bool { return changes[i].Serial > after })
		to := sort.Search(len(changes), func(i int) bool { return changes[i].Serial > last })
		return l.apply(ctx, changes[from:to])
	}
	if at := slices.IndexFunc(part.spills, func(s spill) bool { return s.last > after }); at >= 0 {
		stored := &record{ID: w.id, Parts: part.parts, Undone: w.undone}
		if err := l.eachPart(ctx, stored, part.spills[at].firstPart, apply); err != nil {
			return err
		}
	}
	return apply(part.held)
}

// abandonTransaction rolls back a shard's transaction. The next one makes the changes again.
func (w *Write) abandonTransaction(part *share) {
	if l := w.hold.links[part.number]; l != nil {
		l.rollBack()
	}
	part.applied, part.savepoints, part.permits = 0, nil, nil
}

// RollBackTo takes back the changes to rows since a mark, and forgets the later marks. The router's row locks stay, as in MySQL.
func (w *Write) RollBackTo(mark Mark) {
	if w.awaitSpill() != nil || w.failure != nil {
		return
	}
	w.dropChangesAfter(int64(mark))
	w.marks = slices.DeleteFunc(w.marks, func(other Mark) bool { return other > mark })
	w.flushed = min(w.flushed, int64(mark))
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	w.failure = together(w.hold.connected(), func(l *link) error { return w.rewind(ctx, w.shares[l.shard.number], mark) })
}

func (w *Write) rewind(ctx context.Context, part *share, mark Mark) error {
	at := slices.IndexFunc(part.savepoints, func(s savepoint) bool { return s.mark >= mark })
	if at < 0 {
		return nil
	}
	l, point := w.hold.links[part.number], part.savepoints[at]
	if point.atStart || part.embedded() || mark == 0 {
		w.abandonTransaction(part)
		return nil
	}
	// PostgreSQL also frees the locks that were taken since.
	part.applied, part.savepoints, part.permits = point.applied, part.savepoints[:at+1], nil
	err := l.use(func(conn backends.Conn) error { return conn.RollbackTo(ctx, point.name()) })
	if err == nil && part.recorded {
		return l.markAlive(ctx, w.id)
	}
	return err
}

// DropUnflushed takes back the changes that no shard has made yet. All locks stay.
func (w *Write) DropUnflushed() {
	if w.awaitSpill() == nil {
		w.dropChangesAfter(w.flushed)
	}
}

func (w *Write) dropChangesAfter(serial int64) {
	spilled := false
	for _, part := range w.shares {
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
		w.undone = append(w.undone, span{serial, w.serial})
	}
	for _, t := range w.targets {
		t.unlocked, t.counter.next, t.counter.last = nil, 0, 0
		if t.firstChange > serial {
			t.firstChange = 0
		}
	}
}

// Impatient has the write wait for an engine's lock only for backends.BriefLockWait. No router can see a deadlock that runs through
// several servers, so the caller asks MayWaitLonger whenever such a wait has failed, and then repeats its statement.
func (w *Write) Impatient() { w.impatient = true }

// MayWaitLonger gives a deadlock's error unless waiting again is safe. Every cycle of waits either lies within one engine, which
// finds it, or has a writer that waits for a lower shard than it holds, or that another writer of its router waits for.
func (w *Write) MayWaitLonger() error {
	lowest := slices.IndexFunc(w.shares, func(part *share) bool { return part.blocked })
	if lowest < 0 {
		return nil
	}
	holdsHigher := slices.ContainsFunc(w.hold.connected(), func(l *link) bool { return l.shard.number > lowest && l.open && !l.shard.embedded() })
	for _, part := range w.shares {
		part.blocked = false
	}
	if holdsHigher || w.store.locks.awaited(&w.hold.owner) {
		w.failure = deadlock("this transaction holds locks, and has waited for one of another router or application on shard " + w.shares[lowest].Name)
	}
	return w.failure
}

// HoldsNothing reports whether the write has neither locks nor changes.
func (w *Write) HoldsNothing() bool {
	return w.failure == nil && w.store.locks.count(&w.hold.owner) == 0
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
	*w = *fresh
}
