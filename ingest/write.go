package ingest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

var errNotWritable = schema.Code{Number: 1036, State: "HY000"}

// Write is a set of changes that take effect together. It is for one goroutine, and must be closed.
type Write struct {
	store *Store
	id    string
	hold  *hold
	// under, where set, lends the write its hold.
	under *TableLocks
	// shares has each shard's part of the work.
	shares  []*share
	targets map[string]*target
	// locked lists the names that the write has alone.
	locked []string
	// failure is what has spoiled the write, or says that it is over.
	failure error

	// serial numbers the changes, and undone lists the runs of them that were taken back.
	serial int64
	undone []span
	// flushed is the serial number up to which the shards' transactions are to have the changes.
	flushed int64
	// marks lists those that the write may go back to. Marked says that it has had one.
	marks  []Mark
	marked bool
	// impatient is set by Impatient, and notice by giveNotice.
	impatient, notice bool

	heldBytes int
	streams   bool
	// spilling is the move of changes to the shards that runs in the background, under the context life.
	spilling chan error
	life     context.Context
	end      context.CancelFunc

	// tables and views are the edits to the catalog; nil removes. Defines names the tables that DDL reaches.
	tables    map[string]*entry
	views     map[string]*schema.View
	defines   []string
	retired   []*served
	shadows   int
	positions map[*Lease][]byte
}

// share is one shard's part of a write.
type share struct {
	*shard
	// unreached is why the shard could not be locked.
	unreached error
	// blocked says that the last wait for a lock or a connection there has run out.
	blocked bool
	// tables lists those whose rows the write has changed or locked there, and permits those whose permits it has.
	tables, permits []string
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
	// trials take the same privileges as the steps, and change nothing.
	trials []string
}

func (part *share) use(table string) {
	if !slices.Contains(part.tables, table) {
		part.tables = append(part.tables, table)
	}
}

// target is a table that a write changes.
type target struct {
	served
	// direct, where set, is a table that nobody reads yet. Changes go straight to it, with no redo.
	direct *schema.Table
	bytes  int
	// firstChange is the serial number of the first change that stands, or 0.
	firstChange int64
	// unlocked has the rows of the changes that lockChanges has not seen. One without rows stands for the whole table.
	unlocked []keyed
	// deletable says that checkNoCascade has passed.
	deletable bool
	// spilled says that some of its changes have left memory.
	spilled bool
	counter counter
}

// Begin starts a write. It holds nothing until it is locked, grows large or commits.
func (s *Store) Begin() *Write {
	w := &Write{
		store: s, id: newID(), hold: s.newHold(), targets: map[string]*target{},
		tables: map[string]*entry{}, views: map[string]*schema.View{}, positions: map[*Lease][]byte{},
	}
	w.life, w.end = context.WithCancel(context.Background())
	for _, sh := range s.shards {
		w.shares = append(w.shares, &share{shard: sh})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[w.id] = true
	return w
}

// Table finds a table that may be written to.
func (w *Write) Table(name string) (*schema.Table, *shardmap.Layout, error) {
	t, err := w.find(name)
	if err != nil {
		return nil, nil, err
	}
	return t.table, t.layout, nil
}

func (w *Write) find(name string) (*served, error) {
	if t := w.targets[name]; t != nil {
		return &t.served, nil
	}
	t, err := w.store.served(name)
	switch {
	case err != nil:
		return nil, err
	case t.entry == nil && t.table.View:
		return nil, errNotWritable.Errorf("Table '%s' is read only: it is a view on the shards; write to the tables behind it", name)
	case t.table.Unwritable != "":
		return nil, errNotWritable.Errorf("Table '%s' is read only: %s", name, t.table.Unwritable)
	case t.layout.Key >= 0 && t.table.Columns[t.layout.Key].Generated:
		return nil, errNotWritable.Errorf("Table '%s' is read only: its shard key is generated, so the router cannot place a row", name)
	case t.entry == nil && !t.placement.Writable:
		return nil, errNotWritable.Errorf("Table '%s' is read only: it was adopted from the shards; to allow writes, list it in the topology with writable: true", name)
	}
	return t, nil
}

// target enlists a table that Table has returned.
func (w *Write) target(table *schema.Table) (*target, error) {
	if w.failure != nil {
		return nil, w.failure
	}
	found, err := w.find(table.Name)
	if err != nil {
		return nil, err
	}
	if !sameShape(found.table, table) {
		return nil, changed(table.Name)
	}
	if w.targets[table.Name] == nil {
		w.targets[table.Name] = &target{served: *found}
	}
	return w.targets[table.Name], nil
}

// Lock keeps other writers, of any router, off the tables or views of these names until the write ends, and
// brings the catalog up to date. A shard that is down fails the write only if it turns out to be needed.
func (w *Write) Lock(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	if err := w.lock(ctx, names, w.shares); err != nil {
		return err
	}
	for _, name := range names {
		if !w.hasAlone(name) {
			w.locked = append(w.locked, name)
		}
	}
	return nil
}

func (w *Write) lock(ctx context.Context, names []string, shares []*share) error {
	for {
		fresh := w.HoldsNothing()
		left, err := w.lockEach(ctx, names, shares, fresh)
		if err != nil || left == nil {
			return cmp.Or(err, w.checkTargets())
		}
		if err := w.recoverFirst(ctx, left, left.Tables[0], fresh); err != nil {
			return err
		}
	}
}

// recoverFirst deals with a write to a table that was cut off. Recovery takes locks of its own, in order,
// so it cannot run under any that this write must keep.
func (w *Write) recoverFirst(ctx context.Context, left *record, table string, fresh bool) error {
	if !fresh {
		w.failure = beingRecovered(table)
		return w.failure
	}
	w.hold.release()
	if _, err := w.store.recover(ctx, left, LockTimeout, nil); err != nil {
		return doubt{cause: err}.about(table)
	}
	return nil
}

// lockEach stops at the record of another write to these tables, whose writer must be gone.
func (w *Write) lockEach(ctx context.Context, names []string, shares []*share, fresh bool) (*record, error) {
	if w.failure != nil {
		return nil, w.failure
	}
	if err := w.hold.lockInRouter(ctx, names, LockTimeout); err != nil {
		return nil, w.spoilOnDeadlock(err)
	}
	wait := LockTimeout
	if w.impatient && !fresh {
		wait = backends.BriefLockWait
	}
	for _, part := range shares {
		if part.unreached != nil || len(w.hold.lacking(part.shard, names)) == 0 {
			continue
		}
		records, err := w.lockOn(ctx, part, names, wait)
		part.blocked = schema.HasCode(err, ErrLockTimeout)
		if schema.HasCode(err, schema.ErrShardDown) && part.applied == 0 {
			part.unreached = err
			continue
		}
		if err != nil {
			if !part.blocked {
				w.failure = err
			}
			return nil, err
		}
		for _, r := range records {
			if _, concerned := r.firstOf(names); concerned && r.ID != w.id && (fresh || !r.onlyAwaitsRemoval()) {
				return r, nil
			}
		}
	}
	return nil, nil
}

func (w *Write) lockOn(ctx context.Context, part *share, names []string, wait time.Duration) ([]*record, error) {
	if l := w.hold.links[part.number]; l != nil && l.open {
		if err := w.keepSavepoints(ctx, part); err != nil {
			return nil, err
		}
	}
	l, err := w.hold.lock(ctx, part.shard, names, wait)
	if err != nil {
		return nil, err
	}
	d, err := l.digest(ctx, kindCatalog, kindWrite)
	if err != nil {
		return nil, err
	}
	return d.records, w.store.learn(ctx, l, d)
}

// checkTargets fails if a table was altered, or replaced, after the write took its description.
func (w *Write) checkTargets() error {
	for name, t := range w.targets {
		if w.tables[name] != nil {
			continue
		}
		now, err := w.store.served(name)
		if err == nil && (!sameShape(now.table, t.table) || !now.placement.PlacesLike(t.placement) || t.lostCounter(now)) {
			err = changed(name)
		}
		if err != nil {
			w.failure = err
			return err
		}
		t.served = *now
	}
	return nil
}

// lostCounter reports whether the write's AUTO_INCREMENT values are from before the table was emptied or rebuilt.
func (t *target) lostCounter(now *served) bool {
	return t.counter.saved > 0 && now.entry.ID != t.entry.ID
}

// names lists all that the write must have locked.
func (w *Write) names() []string {
	names := slices.Concat(w.exclusiveNames(), slices.Collect(maps.Keys(w.targets)))
	slices.Sort(names)
	return slices.Compact(names)
}

// exclusiveNames lists those that it must have alone.
func (w *Write) exclusiveNames() []string {
	names := slices.Concat(w.defines, w.locked, slices.Collect(maps.Keys(w.views)))
	for lease := range w.positions {
		names = append(names, lease.lockName()+" position")
	}
	return names
}

// link is the connection to a shard that the write has tried to lock.
func (w *Write) link(shard int) (*link, error) { return w.hold.links[shard], w.shares[shard].unreached }

// Err is why the write can no longer commit, or nil.
func (w *Write) Err() error { return w.failure }

var errOver = errors.New("the write has ended")

// Close ends the write, and discards it unless it was committed. What cannot be cleared away now is left to recovery.
func (w *Write) Close() {
	if w.life.Err() != nil {
		return
	}
	w.end()
	_ = w.awaitSpill()
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	_ = together(w.hold.connected(), func(l *link) error {
		part := w.shares[l.shard.number]
		if l.rollBack(); !part.recorded {
			return nil
		}
		return l.discard(ctx, w.record(part, preparing))
	})
	if w.under != nil {
		w.hold.releaseAllBut(ctx, w.under.names)
	} else {
		w.hold.release()
	}
	w.failure, w.shares = errOver, nil
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	delete(w.store.running, w.id)
}

// Dialects lists the dialect of each shard that holds a table which Table finds.
func (w *Write) Dialects(name string) (dialects []*rewrite.Dialect) {
	if t, err := w.find(name); err == nil {
		for _, shard := range t.layout.Shards {
			dialects = append(dialects, w.shares[shard].Dialect())
		}
	}
	return dialects
}
