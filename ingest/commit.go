package ingest

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"kintsugi/schema"
)

// cleanupTimeout bounds the work that goes on after a client has given up: committing, and clearing away.
const cleanupTimeout = time.Minute

// Commit makes the changes, and closes the write. If it fails, none was made, unless the error has the code ErrInDoubt:
// then a connection was lost at the moment of decision, and either all of the changes will appear or none.
func (w *Write) Commit(ctx context.Context) error {
	defer w.Close()
	if err := cmp.Or(w.awaitSpill(), w.failure); err != nil {
		return err
	}
	w.marks = nil
	if err := w.lockForCommit(ctx); err != nil {
		return err
	}
	shares := w.joined()
	if len(shares) == 0 {
		return nil
	}
	if slices.ContainsFunc(shares, func(part *share) bool { return len(part.steps) > 0 }) {
		admit, err := w.store.readers.exclude(ctx, w.defines)
		if err != nil {
			return err
		}
		defer admit()
		if err := w.giveNotice(ctx, shares); err != nil {
			return err
		}
	}
	catalog, err := w.nextCatalog(ctx)
	if err != nil {
		return err
	}
	records := make([]*record, len(w.shares))
	err = together(shares, func(part *share) (err error) {
		records[part.number], err = w.prepare(ctx, part, catalog)
		return err
	})
	if err = cmp.Or(w.checkTargets(), w.unshadowed(err), w.checkNoDoubt(), context.Cause(ctx)); err != nil {
		return err
	}
	// In ascending order, since two commits to the same table both count in the same rows.
	for _, part := range shares {
		if err := w.hold.links[part.number].countCommit(ctx, records[part.number]); err != nil {
			return err
		}
	}
	return w.decide(context.WithoutCancel(ctx), shares, records)
}

func (w *Write) lockForCommit(ctx context.Context) error {
	if err := w.lockChanges(ctx); err != nil {
		return err
	}
	if len(w.tables)+len(w.views)+len(w.positions) > 0 {
		w.shares[0].joined = true
	}
	if err := w.lock(ctx, w.exclusiveNames(), w.joined()); err != nil {
		return err
	}
	if err := w.saveCounters(ctx); err != nil {
		return err
	}
	for _, part := range w.joined() {
		if err := w.connect(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

// checkNoDoubt stands in, on an embedded shard, for the look that admit takes at a server's records.
func (w *Write) checkNoDoubt() error {
	for name := range w.targets {
		if !w.hasAlone(name) && w.store.doubtAbout(name) != nil {
			return beingRecovered(name)
		}
	}
	return nil
}

// nextCatalog applies the write's edits to the authority's catalog, which stays locked. It is nil without any.
func (w *Write) nextCatalog(ctx context.Context) (*document, error) {
	if len(w.tables)+len(w.views) == 0 {
		return nil, nil
	}
	// The other shards' copies are locked too, as a stale one may be being renewed.
	for _, part := range w.joined() {
		if _, err := w.hold.lock(ctx, part.shard, []string{catalogLock}, LockTimeout); err != nil {
			return nil, err
		}
	}
	l := w.hold.links[0]
	current := &document{}
	if _, err := get(ctx, l, kindCatalog, "", current); err != nil {
		return nil, err
	}
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	if current.Version < w.store.document.Version {
		return nil, schema.ErrUnknown.Errorf("shard %s has an older catalog than another shard; it is renewed within seconds, so try again", l.shard.Name)
	}
	return current.edited(w.store.shardNames(), w.tables, w.views), nil
}

// prepare takes a shard to the point where only its COMMIT is left.
func (w *Write) prepare(ctx context.Context, part *share, catalog *document) (*record, error) {
	l, r := w.hold.links[part.number], w.record(part, ready)
	r.Catalog = catalog
	direct, logged := part.takeHeld()
	part.held = logged
	if err := l.apply(ctx, direct); err != nil {
		return nil, err
	}
	for _, t := range w.targets {
		// An engine that takes a large new table for empty plans badly.
		if t.direct != nil && t.bytes > holdBytes/32 && !part.Dialect().Embedded && slices.Contains(t.layout.Shards, part.number) {
			if err := l.exec(ctx, part.Dialect().Analyze(t.direct)...); err != nil {
				return nil, err
			}
		}
	}
	if l.stepsFollow(r) {
		if err := l.tryPrivileges(ctx, part.trials); err != nil {
			return nil, err
		}
	}
	if part.embedded() && (r.Parts > 0 || part.number != r.Shards[0] || part.commits.since(part.beganAt, part.tables)) {
		w.abandonTransaction(part) // Its snapshot would lack the redo, or rows that are to be changed.
	}
	if len(r.Shards) > 1 || catalog != nil || l.stepsFollow(r) {
		if err := w.storeAhead(ctx, part, r); err != nil {
			return nil, err
		}
	}
	if err := w.applyAll(ctx, part); err != nil {
		return nil, err
	}
	if len(r.Shards) > 1 && len(logged)+int(r.Parts) > 0 {
		if err := l.exec(ctx, part.Dialect().CheckDeferred()...); err != nil {
			return nil, err
		}
	}
	if part.number == 0 {
		if err := w.storePositions(ctx, l); err != nil {
			return nil, err
		}
	}
	err := l.conclude(ctx, r, part.recorded)
	for _, t := range w.targets {
		if t.direct != nil {
			err = l.nameDuplicate(ctx, t.direct, err)
		}
	}
	return r, err
}

// applyAll makes the changes that a shard's transaction lacks, and then takes its permits.
func (w *Write) applyAll(ctx context.Context, part *share) error {
	if err := w.begin(ctx, part); err != nil {
		return err
	}
	err := w.applyUpTo(ctx, part, w.serial)
	if err == nil {
		return w.admit(ctx, part)
	}
	if len(w.sharedOn(part)) > 0 && !isTransient(err) {
		// Another router may have changed the table, which checkTargets then says.
		w.abandonTransaction(part)
		_ = w.store.look(ctx, w.hold.links[part.number])
	}
	return err
}

// storeAhead stores what recovery would need to do a shard's part. The decider needs nothing: its commit is the decision.
func (w *Write) storeAhead(ctx context.Context, part *share, r *record) error {
	l := w.hold.links[part.number]
	if !part.hasMeta.Load() {
		if err := l.apart(ctx, func(l *link) error { return l.ensureMeta(ctx) }); err != nil {
			return err
		}
	}
	if part.number == r.Shards[0] {
		return nil
	}
	if err := w.markAlive(ctx, part, r); err != nil {
		return err
	}
	part.recorded = true
	return l.apart(ctx, func(l *link) error {
		return l.transact(ctx, func() (err error) {
			if r.Parts, err = l.storeRedo(ctx, r.ID, r.Parts, part.held); err != nil {
				return err
			}
			return l.putRecord(ctx, r)
		})
	})
}

// decide commits the prepared shards. From its start on, only the decider knows whether to discard the write.
func (w *Write) decide(ctx context.Context, shares []*share, records []*record) error {
	decider, r := w.hold.links[shares[0].number], records[shares[0].number]
	for _, part := range shares {
		part.recorded = false
	}
	stands, err := w.commitEach(ctx, shares, r)
	if stands {
		w.store.adoptCatalog(r.Catalog, r.Shards)
	}
	if err == nil {
		err = together(shares, func(part *share) error {
			l := w.hold.links[part.number]
			return l.takeSteps(ctx, *l.applied(records[part.number]), false)
		})
	}
	if err == nil {
		w.tidy(ctx, decider, r)
		return nil
	}
	if !stands && len(shares) == 1 && !isTransient(err) && len(shares[0].undo) == 0 && r.Parts == 0 {
		return err
	}
	if len(shares) > 1 || len(r.Steps) > 0 {
		w.store.setDoubt(r, err)
	}
	w.hold.release()
	limited, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	recovered, failure := w.store.recover(limited, r, recoveryWait, nil)
	switch {
	case stands && failure != nil:
		slog.Warn("a committed write waits for a shard", "tables", r.Tables, "cause", failure)
	case !stands && !recovered:
		return ErrInDoubt.Errorf("the commit was cut off (%v); either all of the write will appear or none of it, so check before you repeat it", err)
	}
	return nil
}

// commitEach reports whether the decider has committed. Readers wait meanwhile, and find the tables in doubt if a shard fails.
func (w *Write) commitEach(ctx context.Context, shares []*share, r *record) (stands bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	commit := func(part *share) error {
		if part.embedded() {
			defer part.commits.add(r.Tables)
		}
		return w.hold.links[part.number].commit(ctx)
	}
	if len(shares) == 1 {
		err = commit(shares[0])
		return err == nil, err
	}
	defer w.store.shutGate(r.Tables)()
	if err = commit(shares[0]); err == nil {
		stands, err = true, together(shares[1:], commit)
	}
	if err != nil {
		w.store.setDoubt(r, err)
	}
	return stands, err
}

// tidy removes what a finished write leaves behind. Recovery sees to a record that stays.
func (w *Write) tidy(ctx context.Context, decider *link, r *record) {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	if r.decidesForOthers() {
		_ = decider.remove(ctx, kindWrite, r.ID)
	}
	for _, t := range w.retired {
		_ = decider.remove(ctx, kindStatistics, t.entry.ID)
		_ = w.hold.links[t.layout.Shards[0]].remove(ctx, kindCounter, t.entry.ID)
		w.store.mu.Lock()
		delete(w.store.statistics, t.entry.ID)
		delete(w.store.allocators, t.entry.ID)
		w.store.mu.Unlock()
	}
	if r.Catalog == nil || w.store.onlyRouter() {
		return
	}
	_ = together(w.joined(), func(part *share) error {
		l := w.hold.links[part.number]
		for _, t := range w.retired {
			_ = l.removeVersions(ctx, t.entry.ID, len(w.shares))
		}
		return w.store.look(ctx, l) // It spares the next query a second run.
	})
}

// adoptCatalog serves a catalog that has been decided. It does nothing for nil.
func (s *Store) adoptCatalog(d *document, holders []int) {
	if d == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sh := range s.shards {
		if slices.Contains(holders, sh.number) {
			sh.version = max(sh.version, d.Version)
		}
	}
	s.accept(d)
}
