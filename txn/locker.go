package txn

import (
	"context"
	"maps"
	"slices"
	"time"

	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/schema"
)

// locker takes a write's locks on tables and rows.
type locker struct {
	write *Write
	// locked lists the names that the write has alone.
	locked []schema.Name
}

// Lock keeps other writers, of any router, off the tables or views of these names until the write ends, and
// brings the catalog up to date. A shard that is down fails the write only if it turns out to be needed.
func (w *Write) Lock(ctx context.Context, names ...schema.Name) error {
	return w.locks.lockAtSites(ctx, names, false)
}

func (l *locker) lockAtSites(ctx context.Context, names []schema.Name, defining bool) error {
	for {
		parts := l.lockSites(names, defining)
		if err := l.lockAlone(ctx, names, parts); err != nil {
			return err
		}
		// The catalog that came with the locks may place a table elsewhere.
		if slices.Equal(parts, l.lockSites(names, defining)) {
			return nil
		}
	}
}

// lockSites lists the shards on which some names are locked: those of the tables, and the authority. All who want a table alone meet
// there, whatever they believe of its placement, so one server sees their deadlocks. A name that is being defined, or that
// no table has, is also locked wherever a table of that name would be made.
func (l *locker) lockSites(names []schema.Name, defining bool) []*participant {
	w, topology := l.write, l.write.store.Topology()
	current, needed := w.store.Catalog(), []int{0}
	for _, name := range names {
		t := current.Lookup(name)
		if t != nil && t.Layout != nil {
			needed = append(needed, t.Layout.Shards...)
			if !defining {
				continue
			}
		}
		needed = append(needed, topology.Numbers(topology.WarehouseShards())...)
		if p, listed := topology.Listed(name); listed {
			needed = append(needed, topology.Numbers(p.Over(topology.OwnShards(name.Database())).ShardList())...)
		}
	}
	w.enlistShards()
	return slices.DeleteFunc(slices.Clone(w.participants), func(part *participant) bool { return !slices.Contains(needed, part.Number) })
}

// lockAlone takes some names for the write alone, on some shards.
func (l *locker) lockAlone(ctx context.Context, names []schema.Name, parts []*participant) error {
	if len(names) == 0 {
		return nil
	}
	if err := l.lock(ctx, names, parts); err != nil {
		return err
	}
	for _, name := range names {
		if !l.holdsExclusive(name) {
			l.locked = append(l.locked, name)
		}
	}
	return nil
}

func (l *locker) lock(ctx context.Context, names []schema.Name, parts []*participant) error {
	w := l.write
	for {
		fresh := w.HoldsNothing()
		left, err := l.lockEach(ctx, names, parts, fresh)
		if err != nil {
			_ = w.checkTargets() // It fails the whole write if a table has changed.
			return err
		}
		if left == nil {
			return w.checkTargets()
		}
		if err := l.recoverFirst(ctx, left, left.Tables[0], fresh); err != nil {
			return err
		}
	}
}

// recoverFirst deals with a write to a table that was cut off. Recovery takes locks of its own, in order,
// so it cannot run under any that this write must keep.
func (l *locker) recoverFirst(ctx context.Context, left *meta.Record, table schema.Name, fresh bool) error {
	w := l.write
	if !fresh {
		w.failure = beingRecovered(table)
		return w.failure
	}
	w.session.release()
	if _, err := w.store.recover(ctx, left, LockTimeout, nil); err != nil {
		return doubt{cause: err}.about(table)
	}
	return nil
}

// lockEach stops at the record of another write to these tables, whose writer must be gone.
func (l *locker) lockEach(ctx context.Context, names []schema.Name, parts []*participant, fresh bool) (*meta.Record, error) {
	w := l.write
	if w.failure != nil {
		return nil, w.failure
	}
	if err := w.session.lockInRouter(ctx, names, LockTimeout); err != nil {
		return nil, l.failOnDeadlock(err)
	}
	wait := LockTimeout
	if w.impatient && !fresh {
		wait = backends.BriefLockWait
	}
	for _, part := range parts {
		if part.unreachable != nil || len(w.session.notHeld(part.shard, names)) == 0 {
			continue
		}
		records, err := part.lockOn(ctx, names, wait)
		part.blocked = schema.HasCode(err, schema.ErrLockTimeout)
		if schema.HasCode(err, schema.ErrShardDown) && part.applied == 0 {
			part.unreachable = err
			continue
		}
		if err != nil {
			if !part.blocked {
				w.failure = err
			}
			return nil, err
		}
		for _, r := range records {
			if _, concerned := r.FirstOf(names); concerned && r.ID != w.id && (fresh || !r.OnlyAwaitsRemoval()) {
				return r, nil
			}
		}
	}
	return nil, nil
}

func (part *participant) lockOn(ctx context.Context, names []schema.Name, wait time.Duration) ([]*meta.Record, error) {
	if conn := part.conn(); conn != nil && conn.InTransaction {
		if err := part.keepSavepoints(ctx); err != nil {
			return nil, err
		}
	}
	conn, err := part.write.session.lock(ctx, part.shard, names, wait)
	if err != nil {
		return nil, err
	}
	d, err := conn.Digest(ctx)
	if err != nil {
		return nil, err
	}
	return d.Records, part.write.store.applyDigest(ctx, conn, d)
}

// exclusiveNames lists those that it must have alone.
func (l *locker) exclusiveNames() []schema.Name {
	w := l.write
	names := slices.Concat(w.ddl.defines, l.locked, slices.Collect(maps.Keys(w.ddl.edits)))
	for lease := range w.commit.positions {
		names = append(names, leaseLock(lease.name)+" position")
	}
	return names
}

func (l *locker) holdsExclusive(name schema.Name) bool { return slices.Contains(l.locked, name) }

// lockShared keeps those who want a table alone off it, in this router.
func (l *locker) lockShared(ctx context.Context, name schema.Name) error {
	w := l.write
	if w.store.locks.mode(&w.session.owner, name) != 0 {
		return nil
	}
	if r := w.store.doubtAbout(name); r != nil {
		if err := l.recoverFirst(ctx, r, name, w.HoldsNothing()); err != nil {
			return err
		}
	}
	if _, err := w.store.locks.acquire(ctx, &w.session.owner, resource{name: name}, shared, LockTimeout); err != nil {
		return l.failOnDeadlock(err)
	}
	return w.checkTargets()
}

func (l *locker) failOnDeadlock(err error) error {
	if schema.HasCode(err, schema.ErrDeadlock) {
		l.write.failure = err
	}
	return err
}
