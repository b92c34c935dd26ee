package txn

import (
	"context"
	"slices"

	"kintsugi/meta"
	"kintsugi/schema"
)

// takePermits takes the permits of the tables that the write shares on a shard, in its open transaction. It fails if a write that was
// cut off has yet to be repeated there. That can be ruled out only for rows that are locked already, so a commit calls it last.
func (part *participant) takePermits(ctx context.Context) error {
	w := part.write
	conn, names := part.conn(), part.sharedTables()
	if len(names) == 0 || part.Embedded() {
		return nil
	}
	if found, err := conn.HasMeta(ctx); !found {
		return err // Nobody has yet made a write there that would need the table alone.
	}
	for {
		p, err := conn.LockPermits(ctx, names)
		if err != nil {
			return err
		}
		missing := slices.DeleteFunc(slices.Clone(names), func(name schema.Name) bool { return slices.Contains(p.Names, name) })
		if len(missing) > 0 {
			if err := w.locks.issuePermit(ctx, conn, missing[0]); err != nil {
				return err
			}
			continue
		}
		if p.Abandoned || p.Catalog > w.store.catalogOn(part.shard) {
			if _, err := w.locks.checkRecovered(ctx, conn, names); err != nil {
				return err
			}
		}
		part.permits = names
		return nil
	}
}

// takePermits is a commit's last step on a shard before it is counted. For a write to one shard, one statement mostly does both.
func (c *committer) takePermits(ctx context.Context, part *participant, r *meta.Record) (err error) {
	names := part.sharedTables()
	if len(r.Shards) == 1 && len(r.Changed) > 0 && len(names) > 0 && len(r.Steps) == 0 && r.Catalog == nil {
		c.counted, err = part.conn().CountUnderPermits(ctx, r, c.slot, names, c.write.store.catalogOn(part.shard))
		if c.counted || err != nil {
			return err
		}
	}
	return part.takePermits(ctx)
}

// sharedTables lists the tables that the write uses on a shard, and does not have alone.
func (part *participant) sharedTables() []schema.Name {
	return part.write.session.notHeld(part.shard, part.tables)
}

func (s *Store) catalogOn(sh *shard) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sh.version
}

func (l *locker) issuePermit(ctx context.Context, conn *meta.Conn, name schema.Name) error {
	locks := conn.Shard.Dialect().Locks
	if err := conn.TakeLock(ctx, locks.Pass, name); err != nil {
		return err
	}
	version, err := l.checkRecovered(ctx, conn, []schema.Name{name})
	if err == nil {
		err = conn.Autocommit(ctx, func(conn *meta.Conn) error { return conn.AddPermit(ctx, name, version) })
	}
	_, unlockErr := conn.CallLock(ctx, locks.EndPass, name)
	if err != nil {
		return err
	}
	return unlockErr
}

// checkRecovered takes in a shard's catalog and gives its version. It fails if recovery has work to do on one of some tables.
func (l *locker) checkRecovered(ctx context.Context, conn *meta.Conn, names []schema.Name) (version int64, err error) {
	w := l.write
	d, err := conn.Digest(ctx)
	if err == nil {
		err = w.store.applyDigest(ctx, conn, d)
	}
	if err != nil {
		return 0, err
	}
	for _, r := range d.Records {
		table, concerned := r.FirstOf(names)
		if !concerned || r.ID == w.id || r.State != meta.Ready && len(r.Defines) == 0 {
			continue
		}
		abandoned, err := conn.IsAbandoned(ctx, r)
		if err != nil {
			return 0, err
		}
		if abandoned {
			w.store.setDoubt(r, schema.ErrUnknown.Errorf("its writer is gone"))
			return 0, beingRecovered(table)
		}
	}
	return d.Catalog, nil
}

func beingRecovered(table schema.Name) error {
	return deadlock("table " + string(table) + " is being recovered from a write that was cut off")
}
