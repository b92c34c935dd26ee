package txn

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
)

// cleanupTimeout bounds the work that goes on after a client has given up: committing, and clearing away.
const cleanupTimeout = time.Minute

// Commit makes the changes, and closes the write. If it fails, none was made, unless the error has the code ErrInDoubt:
// then a connection was lost at the moment of decision, and either all of the changes will appear or none.
func (w *Write) Commit(ctx context.Context) error {
	defer w.Close()
	if err := w.ready(); err != nil {
		return err
	}
	w.marks = nil
	err := w.commit.run(ctx)
	if failed := w.commit.failedView; failed != "" {
		w.Close()
		return cmp.Or(w.store.detachView(ctx, failed), err)
	}
	return err
}

// committer takes a write through the commit protocol.
type committer struct {
	write *Write
	// positions has the pipelines' positions that are stored with the decision.
	positions map[*Lease][]byte
	// onlyRouter is asked once, so that all shards count the commit alike.
	onlyRouter bool
	// notice says that giveNotice has run.
	notice bool
	// views has the tables of the materialized views that the write keeps current.
	views map[schema.Name]*catalog.Table
	// failedView names the table of one that is to be detached from its mirrors.
	failedView schema.Name
	// catalog is the version that the write makes, or nil if it edits none.
	catalog *catalog.Definitions
	// slot is the one of its tables' versions that the commit fills. Counted says that it has done so with its permits.
	slot    int
	counted bool
	// patience, where set, shortens the waits for those who read the tables that the write defines.
	patience time.Duration
}

func (c *committer) run(ctx context.Context) error {
	w := c.write
	if err := w.locks.lockChanges(ctx); err != nil {
		return err
	}
	if err := c.maintainViews(ctx); err != nil {
		return err
	}
	part := w.groupable()
	if part == nil {
		return c.commitAlone(ctx)
	}
	if err := w.saveCounters(ctx); err != nil {
		return err
	}
	return c.commitInGroup(ctx, part)
}

// commitAlone is the protocol itself.
func (c *committer) commitAlone(ctx context.Context) error {
	w := c.write
	if err := c.lockForCommit(ctx); err != nil {
		return err
	}
	parts := w.joined()
	if len(parts) == 0 {
		return nil
	}
	if slices.ContainsFunc(parts, func(part *participant) bool { return len(part.steps) > 0 }) {
		admit, err := w.store.readers.excludeWithin(ctx, w.ddl.defines, cmp.Or(c.patience, LockTimeout))
		if err != nil {
			return err
		}
		defer admit()
		if err := c.giveNotice(ctx, parts); err != nil {
			return err
		}
		if err := c.awaitIdleRanges(ctx, parts); err != nil {
			return err
		}
	}
	var err error
	if c.catalog, err = c.nextCatalog(ctx); err != nil {
		return err
	}
	c.onlyRouter, c.slot = w.store.onlyRouter(), w.store.slots.take()
	defer w.store.slots.free(c.slot)
	records := make([]*meta.Record, len(w.participants))
	err = inParallel(parts, func(part *participant) (err error) {
		records[part.Number], err = c.prepare(ctx, part)
		return err
	})
	// A table that has changed meanwhile explains a shard's failure better than the shard does.
	if err := w.checkTargets(); err != nil {
		return err
	}
	if err != nil {
		return w.ddl.nameShadowedTables(err)
	}
	if err := c.checkViews(); err != nil {
		return err
	}
	if err := c.checkNoDoubt(); err != nil {
		return err
	}
	if err := cmp.Or(c.awaitSwitchNoticed(ctx), context.Cause(ctx)); err != nil {
		return err
	}
	// In ascending order, since two commits to the same table both count in the same rows.
	for _, part := range parts {
		if c.counted {
			break
		}
		if err := part.conn().CountCommit(ctx, records[part.Number], c.slot); err != nil {
			return err
		}
	}
	return c.decide(context.WithoutCancel(ctx), parts, records)
}

func (c *committer) lockForCommit(ctx context.Context) error {
	w := c.write
	if len(w.ddl.edits)+len(c.positions) > 0 {
		w.participants[0].joined = true
	}
	if err := w.locks.lock(ctx, w.locks.exclusiveNames(), w.joined()); err != nil {
		return err
	}
	if err := w.saveCounters(ctx); err != nil {
		return err
	}
	for _, part := range w.joined() {
		if err := part.connect(ctx); err != nil {
			return err
		}
	}
	return nil
}

// checkNoDoubt stands in, on an embedded shard, for the look that takePermits takes at a server's records.
func (c *committer) checkNoDoubt() error {
	w := c.write
	for name := range w.targets {
		if !w.locks.holdsExclusive(name) && w.store.doubtAbout(name) != nil {
			return beingRecovered(name)
		}
	}
	return nil
}

// nextCatalog applies the write's edits to the authority's catalog, which stays locked. It is nil without any.
func (c *committer) nextCatalog(ctx context.Context) (*catalog.Definitions, error) {
	w := c.write
	if len(w.ddl.edits) == 0 {
		return nil, nil
	}
	if err := w.store.checkNothingToMove(); err != nil {
		return nil, err
	}
	// The other shards' copies are locked too, as a stale one may be being renewed.
	for _, part := range w.joined() {
		if _, err := w.session.lock(ctx, part.shard, []schema.Name{catalogLock}, LockTimeout); err != nil {
			return nil, err
		}
	}
	conn := w.session.conns[0]
	held, err := conn.Catalog(ctx, w.store.knownDefinitions())
	if err != nil {
		return nil, err
	}
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.store.useDefinitions(held.Definitions)
	// An authority without any copy is a new shard, which gets all of the catalog with this edit.
	if held.Version > 0 && held.Version < w.store.definitions.Version {
		return nil, schema.ErrUnknown.Errorf("shard %s has an older catalog than another shard; "+
			"it is renewed within seconds, so try again", conn.Shard.Name)
	}
	if err := w.ddl.checkKeepsMoves(w.store.definitions); err != nil {
		return nil, err
	}
	next := w.store.definitions.Edit(w.store.shardNames(), w.ddl.edits)
	next.InWarehouse = w.store.Topology().Warehouse != nil
	if err := w.ddl.checkDatabases(next); err != nil {
		return nil, err
	}
	return next, nil
}

// prepare takes a shard to the point where only its COMMIT is left.
func (c *committer) prepare(ctx context.Context, part *participant) (*meta.Record, error) {
	w := c.write
	conn, r := part.conn(), part.record(meta.Ready)
	direct, logged := part.takeHeld()
	part.held = logged
	if err := part.makeRanges(ctx, conn, w.arrivals(direct, logged)); err != nil {
		return nil, err
	}
	if err := applyChanges(ctx, conn, direct); err != nil {
		return nil, err
	}
	for _, t := range w.targets {
		// An engine that takes a large new table for empty plans badly.
		if t.direct != nil && t.bytes > holdBytes/32 && !part.Dialect().Embedded && slices.Contains(t.Layout.Shards, part.Number) {
			if err := conn.Exec(ctx, part.Dialect().Analyze(t.direct)...); err != nil {
				return nil, err
			}
		}
	}
	if stepsFollowCommit(conn, r) {
		if err := tryPrivileges(ctx, conn, part.privilegeChecks); err != nil {
			return nil, err
		}
	}
	if part.Embedded() && (r.Parts > 0 || part.Number != r.Shards[0] || part.commits.since(part.beganAt, part.tables)) {
		part.abandonTransaction() // Its snapshot would lack the redo, or rows that are to be changed.
	}
	if len(r.Shards) > 1 || c.catalog != nil || stepsFollowCommit(conn, r) {
		if err := c.storeAhead(ctx, part, r); err != nil {
			return nil, err
		}
	}
	if err := c.applyAll(ctx, part, r); err != nil {
		return nil, err
	}
	if len(r.Shards) > 1 && len(logged)+int(r.Parts) > 0 {
		if err := conn.Exec(ctx, part.Dialect().CheckDeferred()...); err != nil {
			return nil, err
		}
	}
	if part.Number == 0 {
		if err := c.storePositions(ctx, conn); err != nil {
			return nil, err
		}
	}
	err := finishRecord(ctx, conn, r, c.catalog, part.recorded)
	for _, t := range w.targets {
		if t.direct != nil {
			err = nameDuplicate(ctx, conn, t.direct, err)
		}
	}
	return r, err
}

// applyAll makes the changes that a shard's transaction lacks, and then takes its permits.
func (c *committer) applyAll(ctx context.Context, part *participant, r *meta.Record) error {
	w := c.write
	if err := part.begin(ctx); err != nil {
		return err
	}
	err := part.applyUpTo(ctx, w.serial)
	if err == nil {
		return c.takePermits(ctx, part, r)
	}
	if len(part.sharedTables()) > 0 && !isTransient(err) {
		// Another router may have changed the table, which checkTargets then says.
		part.abandonTransaction()
		_ = w.store.readDigest(ctx, part.conn())
	}
	return err
}

// storeAhead stores what recovery would need to do a shard's part. The decider needs nothing: its commit is the decision.
func (c *committer) storeAhead(ctx context.Context, part *participant, r *meta.Record) error {
	conn := part.conn()
	if !part.KnownToHaveMeta() {
		if err := conn.Autocommit(ctx, func(conn *meta.Conn) error { return conn.EnsureMeta(ctx) }); err != nil {
			return err
		}
	}
	if part.Number == r.Shards[0] {
		return nil
	}
	if err := part.markAlive(ctx, r); err != nil {
		return err
	}
	part.recorded = true
	return conn.Autocommit(ctx, func(conn *meta.Conn) error {
		return conn.Transact(ctx, func() (err error) {
			if r.Parts, err = storeRedo(ctx, conn, r.ID, r.Parts, part.held); err != nil {
				return err
			}
			return conn.PutRecord(ctx, r)
		})
	})
}

// decide commits the prepared shards. From its start on, only the decider knows whether to discard the write.
func (c *committer) decide(ctx context.Context, parts []*participant, records []*meta.Record) error {
	w := c.write
	decider, r := w.session.conns[parts[0].Number], records[parts[0].Number]
	for _, part := range parts {
		part.recorded = false
	}
	committed, err := c.commitEach(ctx, parts, r)
	if committed {
		w.store.useCommitted(c.catalog, r.Shards)
	}
	if err == nil {
		err = inParallel(parts, func(part *participant) error {
			conn := part.conn()
			return takeSteps(ctx, conn, *appliedRecord(conn, records[part.Number]), false)
		})
	}
	if err == nil {
		c.cleanUp(ctx, decider, r)
		return nil
	}
	if !committed && len(parts) == 1 && !isTransient(err) && len(parts[0].undo) == 0 && r.Parts == 0 {
		return err
	}
	if len(parts) > 1 || len(r.Steps) > 0 {
		w.store.setDoubt(r, err)
	}
	w.session.release()
	limited, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	recovered, failure := w.store.recover(limited, r, recoveryWait, nil)
	switch {
	case committed && failure != nil:
		slog.Warn("a committed write waits for a shard", "tables", r.Tables, "cause", failure)
	case !committed && !recovered:
		return ErrInDoubt.Errorf("the commit was cut off (%v); either all of the write will appear or none of it, "+
			"so check before you repeat it", err)
	}
	return nil
}

// commitEach reports whether the decider has committed. Readers wait meanwhile, and find the tables in doubt if a shard fails.
func (c *committer) commitEach(ctx context.Context, parts []*participant, r *meta.Record) (committed bool, err error) {
	w := c.write
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	commit := func(part *participant) error {
		if part.Embedded() {
			defer part.commits.begin(r.Tables)()
		}
		return part.conn().Commit(ctx)
	}
	if len(parts) == 1 {
		err = commit(parts[0])
		return err == nil, err
	}
	defer w.store.blockSnapshots(r.Tables)()
	err = commit(parts[0])
	if err == nil {
		committed, err = true, inParallel(parts[1:], commit)
	}
	if err != nil {
		w.store.setDoubt(r, err)
	}
	return committed, err
}

// cleanUp removes what a finished write leaves behind. Recovery sees to a record that stays.
func (c *committer) cleanUp(ctx context.Context, decider *meta.Conn, r *meta.Record) {
	w := c.write
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	if r.DecidesForOthers() {
		_ = decider.RemoveRecord(ctx, r.ID)
	}
	for _, t := range w.ddl.retired {
		_ = decider.RemoveStatistics(ctx, t.Entry.Storage)
		_ = w.session.conns[t.Layout.First()].RemoveCounter(ctx, t.Entry.Storage)
		w.store.mu.Lock()
		delete(w.store.statistics, t.Entry.Storage)
		delete(w.store.allocators, t.Entry.Storage)
		w.store.mu.Unlock()
	}
	if r.Catalog == nil {
		return
	}
	_ = inParallel(w.joined(), func(part *participant) error {
		if part.Embedded() {
			return nil
		}
		conn := part.conn()
		for _, t := range w.ddl.retired {
			_ = conn.RemoveVersions(ctx, t.Entry.Storage)
		}
		return w.store.readDigest(ctx, conn) // It spares the next query a second run.
	})
}

// useCommitted serves a catalog that has been decided. It does nothing for nil.
func (s *Store) useCommitted(d *catalog.Definitions, holders []int) {
	if d == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sh := range s.shards() {
		if slices.Contains(holders, sh.Number) {
			sh.version = max(sh.version, d.Version)
		}
	}
	s.useDefinitions(d)
}
