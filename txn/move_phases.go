package txn

import (
	"context"
	"slices"
	"time"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// A move goes from phase to phase by an edit of the catalog, under its tables' locks on the old shards and the new.
// So no write spans two phases, and a router learns of each before it next writes. Readers do not wait: see ConfirmSnapshots.

// PhaseChange is an edit of the entries of some tables that move together. It must be closed.
type PhaseChange struct {
	mover *Mover
	write *Write
	// Tables has them as they are under the locks.
	Tables []*catalog.Table
}

// LockMoving keeps writers off some tables, on some shards. Writers queue behind it, so it waits only as long as its patience,
// and then fails with the code ErrLockTimeout.
func (m *Mover) LockMoving(ctx context.Context, names []schema.Name, shards []int, patience time.Duration) (*PhaseChange, error) {
	p := &PhaseChange{mover: m, write: m.store.Begin()}
	p.write.session.owner.yields, p.write.commit.patience = true, patience
	limited, cancel := context.WithTimeoutCause(backends.BeyondLimits(ctx), patience, errWritersBusy)
	defer cancel()
	if err := p.lock(limited, names, shards); err != nil {
		p.Close()
		if limited.Err() != nil {
			return nil, context.Cause(limited)
		}
		return nil, err
	}
	return p, nil
}

var errWritersBusy = schema.ErrLockTimeout.Errorf("the move waits for open transactions on its tables to end")

func (p *PhaseChange) lock(ctx context.Context, names []schema.Name, shards []int) error {
	w := p.write
	parts := slices.DeleteFunc(slices.Clone(w.participants), func(part *participant) bool {
		return part.Number > 0 && !slices.Contains(shards, part.Number)
	})
	if err := w.locks.lockAlone(ctx, names, parts); err != nil {
		return err
	}
	for _, part := range parts {
		if part.unreachable != nil {
			return part.unreachable
		}
		part.joined = true
	}
	for _, name := range names {
		t, err := w.store.lookup(name)
		if err != nil {
			return err
		}
		p.Tables = append(p.Tables, t)
		w.targets[name] = &target{Table: *t}
	}
	// Whoever keeps a view current counts on its sources to stand still.
	w.ddl.defines, w.ddl.movesRows = slices.Clone(names), true
	_, err := w.lockViews(ctx)
	return err
}

// Close frees the locks.
func (p *PhaseChange) Close() { p.write.Close() }

// Begin starts the move of one of the tables.
func (p *PhaseChange) Begin(ctx context.Context, t *catalog.Table, to shardmap.Placement, group string) error {
	if err := t.CheckRowsWritable(); err != nil {
		return err
	}
	dependents, err := p.write.ddl.dependents(ctx, t)
	if err != nil {
		return err
	}
	if len(dependents) > 0 {
		d := dependents[0]
		return schema.ErrUnsupported.Errorf("table %s cannot move while shard %s has the %s %s of table %s, which would not move along; "+
			"drop that first", t.Schema.Name, d.shard, d.kind, d.name, d.table)
	}
	begun, err := t.MovingTo(to, group)
	if err != nil {
		return err
	}
	flow, err := begun.Flow()
	if err != nil {
		return err
	}
	for _, shard := range flow.Newcomers() {
		conn := p.write.session.conns[shard]
		found, err := conn.TableExists(ctx, conn.Shard.Dialect().StoredName(t.Schema))
		if err != nil {
			return err
		}
		if found {
			return schema.ErrTableExists.Errorf("table %s cannot move to shard %s, which has a table of that name; drop or rename it there",
				t.Schema.Name, conn.Shard.Name)
		}
	}
	p.Set(begun.Entry)
	return nil
}

// Set gives one of the tables a new entry.
func (p *PhaseChange) Set(e *catalog.Entry) { p.write.ddl.edits[e.Name()] = e }

// Switch has one of the tables served from its new shards. The caller has brought those up to date under the locks.
func (p *PhaseChange) Switch(ctx context.Context, t *catalog.Table) error {
	d := &p.write.ddl
	last, err := d.lastID(ctx, t)
	if err != nil {
		return err
	}
	e := t.Entry.Switched(last)
	p.Set(e)
	d.retired = append(d.retired, t)
	if !e.Move.Rebuilds {
		return nil
	}
	flow, err := t.Flow()
	if err != nil {
		return err
	}
	d.afterDecision(flow.From.Shards, t.Schema, (*rewrite.Dialect).DropTable)
	d.renameAfterDecision(flow.To.Shards, t.Entry.Receiver(), e.Table)
	return nil
}

// Commit makes the edit, unless another mover has taken over, and stores the mover's progress with it.
func (p *PhaseChange) Commit(ctx context.Context, progress []byte) error {
	w := p.write
	w.Advance(p.mover.lease, progress)
	if err := w.Commit(ctx); err != nil {
		return err
	}
	for _, old := range w.ddl.retired {
		if old.Schema.Stats != nil {
			_ = w.store.SetStatistics(ctx, old.Entry.Name(), old.Schema.Stats) // Without them, the table is sampled again.
		}
	}
	return nil
}

// checkNotMoving refuses DDL on a table whose rows are on their way.
func checkNotMoving(e *catalog.Entry) error {
	if e == nil || e.Move == nil {
		return nil
	}
	return schema.ErrLockTimeout.Errorf("table %s cannot be altered, emptied or dropped while its rows move between shards; "+
		"try again once kintsugi reshard has ended, or end that with kintsugi reshard --cancel", e.Name())
}

// checkKeepsMoves lets only a mover end or redefine a moving table.
func (d *DDL) checkKeepsMoves(current *catalog.Definitions) error {
	for name, e := range d.edits {
		if d.movesRows || e != nil && e.Move != nil {
			continue
		}
		if err := checkNotMoving(current.Entries[name]); err != nil {
			return err
		}
	}
	return nil
}

// noteSwitches keeps the time at which the store learns of each switch. The caller holds s.mu.
func (s *Store) noteSwitches(next *catalog.Definitions) {
	for name, e := range next.Entries {
		if known := s.definitions.Entries[name]; e.Move != nil && e.Move.Switched && (known == nil || known.Storage != e.Storage) {
			s.switchSeenAt.Store(new(time.Now()))
		}
	}
}

// awaitSwitchNoticed keeps a commit to a table's new shards until no other router opens a snapshot of the old ones.
func (c *committer) awaitSwitchNoticed(ctx context.Context) error {
	w := c.write
	seenAt := w.store.switchSeenAt.Load()
	if seenAt == nil || time.Since(*seenAt) >= noticeWait || w.store.onlyRouter() {
		return nil
	}
	for _, t := range w.targets {
		if t.IsMoving() {
			return sleep(ctx, noticeWait-time.Since(*seenAt))
		}
	}
	return nil
}

// withSharedBuckets gives a new hashed table the buckets of those that it is to be joined with on their shards.
func (s *Store) withSharedBuckets(table *schema.Table, p shardmap.Placement) shardmap.Placement {
	key := table.Ordinal(p.Key)
	if p.Spread != shardmap.Hash || key < 0 {
		return p
	}
	var first *catalog.Entry
	for _, e := range s.knownDefinitions().Entries {
		if e.Kind != catalog.Own || e.Placement.Spread != shardmap.Hash || first != nil && first.Name() < e.Name() {
			continue
		}
		family := e.Table.Columns[e.Table.Ordinal(e.Placement.Key)].Type.KeyFamily()
		if family == table.Columns[key].Type.KeyFamily() && e.Placement.HasShards(p.Shards) {
			first, p.Buckets = e, e.Placement.Buckets
		}
	}
	return p
}
