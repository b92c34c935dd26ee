package txn

import (
	"context"
	"errors"
	"maps"
	"slices"

	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Write is a set of changes that take effect together. It is for one goroutine, and must be closed.
type Write struct {
	store   *Store
	id      string
	session *session
	// under, where set, lends the write its session.
	under *TableLocks
	// participants has each shard's part of the work.
	participants []*participant
	targets      map[schema.Name]*target
	// failure is what has spoiled the write, or says that it is over.
	failure error

	// serial numbers the changes, and undone lists the runs of them that were taken back.
	serial int64
	undone []meta.Span
	// flushed is the serial number up to which the shards' transactions are to have the changes.
	flushed int64
	// marks lists those that the write may go back to. Marked says that it has had one.
	marks  []Mark
	marked bool
	// impatient is set by Impatient.
	impatient bool
	// restarted says that the write has failed once, perhaps in a wait for a lock.
	restarted bool

	heldBytes int
	streams   bool
	// spilling is the move of changes to the shards that runs in the background, under the context background.
	spilling   chan error
	background context.Context
	cancel     context.CancelFunc

	locks  locker
	commit committer
	ddl    DDL
}

// target is a table that a write changes.
type target struct {
	catalog.Table
	// direct, where set, is a table that nobody reads yet. Changes go straight to it, with no redo.
	direct *schema.Table
	bytes  int
	// firstChange is the serial number of the first change that stands, or 0.
	firstChange int64
	// unlocked has the rows of the changes that lockChanges has not seen. One without rows stands for the whole table.
	unlocked []keyedRows
	// outdated says that the table has changed since the write took its description.
	outdated bool
	// deletable says that checkNoCascade has passed.
	deletable bool
	// spilled says that some of its changes have left memory.
	spilled bool
	// touched is kept for the table's materialized views. Copied says that its changes only move its rows to a shadow,
	// and outOfStep that its rows have changed without its views.
	touched           Touched
	copied, outOfStep bool
	counter           counter
}

// Begin starts a write. It holds nothing until it is locked, grows large or commits.
func (s *Store) Begin() *Write {
	w := &Write{
		store: s, id: catalog.NewID(), session: s.newSession(), targets: map[schema.Name]*target{},
		ddl:    DDL{edits: map[schema.Name]*catalog.Entry{}},
		commit: committer{positions: map[*Lease][]byte{}},
	}
	w.background, w.cancel = context.WithCancel(context.Background())
	w.attachParts()
	w.enlistShards()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[w.id] = true
	return w
}

// enlistShards gives the write a participant for each shard, also for one that was added after it began.
// It follows each look at the catalog.
func (w *Write) enlistShards() {
	if w.background.Err() != nil {
		return
	}
	for _, sh := range w.store.shards()[len(w.participants):] {
		w.participants = append(w.participants, &participant{shard: sh, write: w})
	}
	for len(w.session.conns) < len(w.participants) {
		w.session.conns = append(w.session.conns, nil)
	}
}

// attachParts points the write's parts back at it.
func (w *Write) attachParts() {
	w.locks.write, w.commit.write, w.ddl.write = w, w, w
	for _, part := range w.participants {
		part.write = w
	}
}

// Table finds a table that may be written to.
func (w *Write) Table(name schema.Name) (*schema.Table, *shardmap.Layout, error) {
	t, err := w.find(name)
	if err != nil {
		return nil, nil, err
	}
	return t.Schema, t.Layout, nil
}

// LatestTable is Table for a client's statement. A table that is not known may just have been made by someone else, so it looks again.
func (w *Write) LatestTable(ctx context.Context, name schema.Name) (*schema.Table, *shardmap.Layout, error) {
	table, layout, err := w.Table(name)
	if catalog.IsMissing(err) && w.store.Refresh(ctx) == nil {
		table, layout, err = w.Table(name)
	}
	if err != nil && w.store.Catalog().View(name) != nil {
		err = schema.ErrNonUpdatableTable.Errorf("The target table %s is a view, and is not updatable; write to the tables behind it", name)
	}
	return table, layout, err
}

func (w *Write) find(name schema.Name) (*catalog.Table, error) {
	if t := w.targets[name]; t != nil {
		return &t.Table, nil
	}
	t, err := w.store.lookup(name)
	w.enlistShards()
	switch {
	case err != nil:
		return nil, err
	case t.Materializes() != nil:
		return nil, w.store.Catalog().Missing(name)
	case t.Kind() == catalog.Adopted && t.Schema.View:
		return nil, schema.ErrReadOnlyTable.Errorf("Table '%s' is read only: it is a view on the shards; write to the tables behind it",
			name)
	case t.Schema.Unwritable != "":
		return nil, schema.ErrReadOnlyTable.Errorf("Table '%s' is read only: %s", name, t.Schema.Unwritable)
	case t.Layout.Key >= 0 && t.Schema.Columns[t.Layout.Key].Generated:
		return nil, schema.ErrReadOnlyTable.Errorf("Table '%s' is read only: its shard key is generated, so the router cannot place a row",
			name)
	case t.Kind() == catalog.Adopted && !t.Placement.Writable:
		return nil, schema.ErrReadOnlyTable.Errorf("Table '%s' is read only: it was adopted from the shards; "+
			"to allow writes, list it in the topology with writable: true", name)
	}
	return t, nil
}

// target enlists a table that Table has returned.
func (w *Write) target(table *schema.Table) (*target, error) {
	if w.failure != nil {
		return nil, w.failure
	}
	name := table.QualifiedName()
	found, err := w.find(name)
	if err != nil {
		return nil, err
	}
	if !found.Admits(table) {
		return nil, tableChanged(name)
	}
	if w.targets[name] == nil {
		w.targets[name] = &target{Table: *found}
	}
	return w.targets[name], nil
}

// checkTargets fails if a table was altered, moved or replaced after the write took its description.
func (w *Write) checkTargets() error {
	for name, t := range w.targets {
		if w.ddl.edits[name] != nil {
			continue
		}
		now, err := w.store.lookup(name)
		if err == nil && (!now.Admits(t.Schema) || t.lostCounter(now)) {
			err = tableChanged(name)
		}
		if err != nil {
			t.outdated = true
			if !schema.HasCode(err, ErrChanged) || !w.mayTakeBack(t) {
				w.failure = err
			}
			return err
		}
		t.Table = *now
	}
	return nil
}

// mayTakeBack reports whether going back to the newest mark leaves the write without a change to a table.
// The statement can then be planned again, and its transaction go on.
func (w *Write) mayTakeBack(t *target) bool {
	return len(w.marks) > 0 && (t.firstChange == 0 || t.firstChange > int64(w.marks[len(w.marks)-1]))
}

// lostCounter reports whether the write's AUTO_INCREMENT values are from before the table was emptied or rebuilt.
func (t *target) lostCounter(now *catalog.Table) bool {
	return t.counter.saved > 0 && now.Entry.Storage != t.Entry.Storage
}

// names lists all that the write must have locked.
func (w *Write) names() []schema.Name {
	names := slices.Concat(w.locks.exclusiveNames(), slices.Collect(maps.Keys(w.targets)))
	slices.Sort(names)
	return slices.Compact(names)
}

// conn is the connection to a shard that the write has tried to lock.
func (w *Write) conn(shard int) (*meta.Conn, error) {
	return w.session.conns[shard], w.participants[shard].unreachable
}

// Err is why the write can no longer commit, or nil.
func (w *Write) Err() error { return w.failure }

var errOver = errors.New("the write has ended")

// Close ends the write, and discards it unless it was committed. What cannot be cleared away now is left to recovery.
func (w *Write) Close() {
	if w.background.Err() != nil {
		return
	}
	w.cancel()
	_ = w.awaitSpill()
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	_ = inParallel(w.session.connected(), func(conn *meta.Conn) error {
		part := w.participants[conn.Shard.Number]
		conn.RollBack()
		if !part.recorded {
			return nil
		}
		return discardWrite(ctx, conn, part.record(meta.Preparing))
	})
	if w.under != nil {
		w.session.releaseAllBut(ctx, w.under.names)
	} else {
		w.session.release()
	}
	w.failure, w.participants = errOver, nil
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	delete(w.store.running, w.id)
}
