package txn

import (
	"context"
	"slices"
	"sort"
	"strconv"

	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/schema"
)

// savepoint is where a shard's transaction stood at one or more marks, of which the newest gives it its name.
type savepoint struct {
	mark    Mark
	applied int64
	// atStart says that no transaction was open, so that none is needed in the engine.
	atStart bool
}

func (s savepoint) name() string { return "mark_" + strconv.FormatInt(int64(s.mark), 10) }

// connect gives the write a connection to a shard. One that has others waits only briefly, as those who have these may wait for it.
func (part *participant) connect(ctx context.Context) error {
	w := part.write
	if part.unreachable != nil || part.conn() != nil {
		return part.unreachable
	}
	if w.impatient && len(w.session.connected()) > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, backends.BriefLockWait, meta.LockTimedOut("all connections to shard "+part.Name))
		defer cancel()
	}
	_, err := w.session.connect(ctx, part.shard)
	part.blocked = schema.HasCode(err, schema.ErrLockTimeout)
	return err
}

// resume brings a shard's transaction up to date.
func (part *participant) resume(ctx context.Context, tables []schema.Name) error {
	w := part.write
	if part.Embedded() {
		// Its transaction keeps the snapshot that it began with, and has no locks to lose.
		if part.commits.since(part.beganAt, slices.Concat(part.tables, tables)) {
			part.abandonTransaction()
		}
		if part.first == 0 || part.first > w.flushed {
			return nil
		}
	}
	if err := part.begin(ctx); err != nil {
		return err
	}
	// A lone statement can start over if it gets no permit at its commit. A client's transaction had better wait now.
	if w.marked && !slices.Equal(part.permits, part.sharedTables()) {
		if err := part.takePermits(ctx); err != nil {
			return err
		}
	}
	return part.applyUpTo(ctx, w.flushed)
}

// begin opens a shard's transaction unless it is open, and sees to it that it can go back to the newest mark.
func (part *participant) begin(ctx context.Context) error {
	w := part.write
	conn := part.conn()
	if conn.InTransaction {
		return part.keepSavepoints(ctx)
	}
	if len(w.marks) > 0 {
		part.savepoints = []savepoint{{mark: w.marks[len(w.marks)-1], atStart: true}}
	}
	part.beganAt = part.commits.latest()
	if w.impatient && len(w.locks.locked) == 0 {
		return conn.Begin(ctx, backends.ImpatientWrite)
	}
	return conn.Begin(ctx, backends.Write)
}

// keepSavepoints sets a savepoint for the newest mark, and releases those of forgotten marks: PostgreSQL's cost memory.
func (part *participant) keepSavepoints(ctx context.Context) error {
	w := part.write
	if len(w.marks) == 0 {
		return nil
	}
	conn, newest := part.conn(), w.marks[len(w.marks)-1]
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
		if !top.atStart && !part.Embedded() {
			if err := conn.Exec(ctx, "RELEASE SAVEPOINT "+top.name()); err != nil {
				return err
			}
		}
	}
	point := savepoint{mark: newest, applied: part.applied}
	part.savepoints = append(part.savepoints, point)
	if part.Embedded() {
		return nil
	}
	// An interrupt could leave it unknown whether the savepoint is there.
	return conn.Exec(context.WithoutCancel(ctx), "SAVEPOINT "+point.name())
}

// applyUpTo makes, in the open transaction, the changes up to a serial number that it lacks.
func (part *participant) applyUpTo(ctx context.Context, last int64) error {
	conn, after := part.conn(), part.applied
	if after >= min(last, part.last) {
		return nil
	}
	part.applied = min(last, part.last)
	apply := func(changes []*change) error {
		from := sort.Search(len(changes), func(i int) bool { return changes[i].Serial > after })
		to := sort.Search(len(changes), func(i int) bool { return changes[i].Serial > last })
		return applyChanges(ctx, conn, changes[from:to])
	}
	if at := slices.IndexFunc(part.spills, func(s spill) bool { return s.last > after }); at >= 0 {
		stored := &meta.Record{ID: part.write.id, Parts: part.parts, Undone: part.write.undone}
		if err := eachPart(ctx, conn, stored, part.spills[at].firstPart, apply); err != nil {
			return err
		}
	}
	return apply(part.held)
}

// abandonTransaction rolls back a shard's transaction. The next one makes the changes again.
func (part *participant) abandonTransaction() {
	if conn := part.conn(); conn != nil {
		conn.RollBack()
	}
	part.applied, part.savepoints, part.permits = 0, nil, nil
}

func (part *participant) rewind(ctx context.Context, mark Mark) error {
	at := slices.IndexFunc(part.savepoints, func(s savepoint) bool { return s.mark >= mark })
	if at < 0 {
		return nil
	}
	conn, point := part.conn(), part.savepoints[at]
	if point.atStart || part.Embedded() || mark == 0 {
		part.abandonTransaction()
		return nil
	}
	// PostgreSQL also frees the locks that were taken since.
	part.applied, part.savepoints, part.permits = point.applied, part.savepoints[:at+1], nil
	err := conn.Use(func(backend backends.Conn) error { return backend.RollbackTo(ctx, point.name()) })
	if err == nil && part.recorded {
		return conn.MarkAlive(ctx, part.write.id)
	}
	return err
}

// participant is one shard's part in a write.
type participant struct {
	*shard
	write *Write
	// unreachable is why the shard could not be locked.
	unreachable error
	// blocked says that the last wait for a lock or a connection there has run out.
	blocked bool
	// tables lists those whose rows the write has changed or locked there, and permits those whose permits it has.
	tables, permits []schema.Name
	// held has the changes that are in memory, and spills says where the earlier ones are in the redo.
	held   []*change
	spills []spill
	// first and last are the serial numbers of its changes. The open transaction has those up to applied.
	first, last, applied int64
	savepoints           []savepoint
	// beganAt is where the shard's commitLog stood when that transaction began.
	beganAt uint64
	// parts counts the rows of redo on the shard. Recorded says that a record is there too.
	parts    int64
	recorded bool
	// joined says that the shard takes part in the commit.
	joined      bool
	undo, steps []string
	// privilegeChecks take the same privileges as the steps, and change nothing.
	privilegeChecks []string
	// rangesRefused says that the write has failed to make a time range there, and does not try again.
	rangesRefused bool
}

// conn is nil until the write has connected to the shard.
func (part *participant) conn() *meta.Conn { return part.write.session.conns[part.Number] }

func (part *participant) use(table schema.Name) {
	if !slices.Contains(part.tables, table) {
		part.tables = append(part.tables, table)
	}
}
