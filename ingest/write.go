package ingest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"kintsugi/backends"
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
	locked  []string
	// failure is what has spoiled the write, or says that it is over.
	failure error

	// serial numbers the changes, and undone lists the runs of them that were taken back.
	serial int64
	undone []span
	marked bool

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
	held      []*change
	// parts counts the rows of redo on the shard. Recorded says that a record is there too.
	parts    int64
	recorded bool
	// joined says that the shard takes part in the commit.
	joined      bool
	undo, steps []string
	// trials take the same privileges as the steps, and change nothing.
	trials []string
}

// target is a table that a write changes.
type target struct {
	served
	// direct, where set, is a table that nobody reads yet. Changes go straight to it, with no redo.
	direct *schema.Table
	bytes  int
	// firstChange is the serial number of the first change that stands, or 0.
	firstChange int64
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

// Changes reports whether the write has changes for a table.
func (w *Write) Changes(name string) bool {
	return w.targets[name] != nil && w.targets[name].firstChange > 0
}

// Lock keeps other writers, of any router, off the tables or views of these names until the write ends, and
// brings the catalog up to date. A shard that is down fails the write only if it turns out to be needed.
func (w *Write) Lock(ctx context.Context, names ...string) error {
	for _, name := range names {
		if !slices.Contains(w.locked, name) {
			w.locked = append(w.locked, name)
		}
	}
	return w.lock(ctx, names, w.shares)
}

func (w *Write) lock(ctx context.Context, names []string, shares []*share) error {
	for {
		fresh := len(w.hold.held) == 0
		left, err := w.lockEach(ctx, names, shares)
		if err != nil || left == nil {
			return cmp.Or(err, w.checkTargets())
		}
		// Recovery takes locks of its own, in order, so it cannot run under these.
		if !fresh {
			w.failure = backends.ErrDeadlock.Errorf("table %s is being recovered from a write that was cut off; try restarting transaction", left.Tables[0])
			return w.failure
		}
		w.hold.release()
		if _, err := w.store.recover(ctx, left, lockTimeout, nil); err != nil {
			return doubt{cause: err}.about(left.Tables[0])
		}
	}
}

// lockEach stops at the record of another write to these tables, whose writer must be gone.
func (w *Write) lockEach(ctx context.Context, names []string, shares []*share) (*record, error) {
	for _, part := range shares {
		if w.failure != nil {
			return nil, w.failure
		}
		if part.unreached != nil || len(w.hold.lacking(part.shard, names)) == 0 {
			continue
		}
		l, err := w.hold.lock(ctx, part.shard, names, lockTimeout)
		var d digest
		if err == nil {
			d, err = l.digest(ctx, kindCatalog, kindWrite)
		}
		if err == nil {
			err = w.store.learn(ctx, l, d)
		}
		if schema.HasCode(err, schema.ErrShardDown) {
			part.unreached = err
			continue
		}
		if err != nil {
			if l != nil && !schema.HasCode(err, ErrLockTimeout) {
				w.failure = err
			}
			return nil, err
		}
		for _, r := range d.records {
			if r.ID != w.id && slices.ContainsFunc(r.Tables, func(name string) bool { return slices.Contains(names, name) }) {
				return r, nil
			}
		}
	}
	return nil, nil
}

// checkTargets fails if a table was altered, or replaced, after the write took its description.
func (w *Write) checkTargets() error {
	for name, t := range w.targets {
		if w.tables[name] != nil {
			continue
		}
		now, err := w.store.served(name)
		if err == nil && (!sameShape(now.table, t.table) || !now.placement.PlacesLike(t.placement)) {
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

// names lists all that the write must have locked.
func (w *Write) names() []string {
	names := slices.Concat(w.defines, w.locked, slices.Collect(maps.Keys(w.targets)), slices.Collect(maps.Keys(w.views)))
	for lease := range w.positions {
		names = append(names, lease.lockName()+" position")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// link is the connection to a shard that the write has tried to lock.
func (w *Write) link(shard int) (*link, error) { return w.hold.links[shard], w.shares[shard].unreached }

// Mark is a point in a write to which it can go back.
type Mark int64

// span is the changes after one serial number, up to another.
type span struct {
	After int64 `json:"after"`
	Last  int64 `json:"last"`
}

// Mark notes the present point. A write that may go back uses no shadow table.
func (w *Write) Mark() Mark {
	w.marked = true
	return Mark(w.serial)
}

// RollBackTo takes back the changes to rows since a mark.
func (w *Write) RollBackTo(mark Mark) {
	if int64(mark) < w.serial {
		w.undone = append(w.undone, span{int64(mark), w.serial})
	}
	for _, t := range w.targets {
		if t.firstChange > int64(mark) {
			t.firstChange = 0
		}
	}
}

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
		w.hold.releaseAllBut(ctx, w.under.held)
	} else {
		w.hold.release()
	}
	w.failure, w.shares = errOver, nil
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	delete(w.store.running, w.id)
}

// Engines lists the engine of each shard that holds a table which Table finds.
func (w *Write) Engines(name string) (engines []schema.Engine) {
	if t, err := w.find(name); err == nil {
		for _, shard := range t.layout.Shards {
			engines = append(engines, w.shares[shard].engine)
		}
	}
	return engines
}
