package cdc

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"kintsugi/config"
	"kintsugi/ingest/cdc/binlog"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/ingest/cdc/pgoutput"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
	"kintsugi/txn"
)

// session is one try at a pipeline, from its stored progress to the next failure.
type session struct {
	*pipeline
	lease    *txn.Lease
	progress *progress
	source   source.Source
	tables   []*source.Table
	plan     *mapping.Plan
	// spec is the pipeline, with the mappings that its wildcards stand for. Expansion is nil where it has none.
	spec      *config.Pipeline
	expansion *expansion
	// altering is the write that alters the wildcards' tables, until a batch takes it over.
	altering *txn.Write
	// altersAtOnce says that the last session could not keep that write open.
	altersAtOnce bool
	// touched is set while the tables are being verified.
	touched *touched
	// beside runs the work that goes on beside the session's own. End ends the session with a cause.
	beside sync.WaitGroup
	end    context.CancelCauseFunc
	// taken is the orders as they were when the session began.
	taken *orders
	// deferred is set while commits are put off.
	deferred *deferral
	// advanced says that a batch was committed.
	advanced bool
	// wasInStep says that it has fed mirrors that could be read.
	wasInStep bool
	// storedPosition is that of the last batch, which was committed at storedAt.
	storedPosition string
	storedAt       time.Time
}

func (s *session) run(ctx context.Context) (err error) {
	if s.lease, err = s.store.Lease(ctx, s.leaseName()); schema.HasCode(err, schema.ErrLockTimeout) {
		return errHeld
	} else if err != nil {
		return err
	}
	defer s.lease.Release()
	defer s.letGo()
	err = s.feedAsOrdered(ctx)
	if lost, ok := errors.AsType[*mapping.Lost](err); ok {
		err = &gap{feed: *s.progress.feedOf(lost.Mapping.From.Name, lost.Mapping.To), cause: lost.Error()}
	}
	if missed, ok := errors.AsType[*gap](err); ok {
		return cmp.Or(s.amend(ctx, missed.note), err)
	}
	if lasts(err) {
		// Other routers learn of it in this way. Failing that, they go by the lag.
		_ = s.amend(ctx, func(p *progress) { p.Stopped = true })
	}
	return err
}

// amend edits the progress that is stored, since the session's own may be ahead of the tables.
func (s *session) amend(ctx context.Context, edit func(*progress)) error {
	stored, err := s.storedProgress(ctx)
	if err != nil {
		return err
	}
	if stored.Engine == "" {
		// Nothing is stored yet, so no table can be read.
		return nil
	}
	edit(stored)
	if err := s.storeProgress(ctx, stored); err != nil {
		return err
	}
	s.show(stored)
	return nil
}

func (s *session) storeProgress(ctx context.Context, p *progress) error {
	return s.store.StorePosition(ctx, s.lease, p.encode())
}

// feedAsOrdered reads the orders under the lease. So whoever has stored one, and then found the lease free, knows that it is heeded.
func (s *session) feedAsOrdered(ctx context.Context) (err error) {
	if s.taken, err = s.orders(ctx); err != nil {
		return err
	}
	if s.taken.Halt != "" || s.taken.Restoring {
		return errOrdered
	}
	ctx, s.end = context.WithCancelCause(ctx)
	defer s.beside.Wait()
	defer s.end(nil)
	s.beside.Go(func() { s.heedOrders(ctx) })
	err = s.feed(ctx)
	if lasts(err) && s.metDDL(ctx) {
		return source.ErrAltered
	}
	return cmp.Or(context.Cause(ctx), err)
}

// feed copies and follows until something fails.
func (s *session) feed(ctx context.Context) (err error) {
	if err := s.load(); err != nil {
		return err
	}
	if s.source, err = s.openSource(ctx, s.progress); err != nil {
		return err
	}
	defer s.source.Close()
	if s.feeder != nil {
		if err := s.prepareMirrors(ctx); err != nil {
			return err
		}
	}
	defer s.endDeferral()
	err = s.prepare(ctx)
	if err == nil {
		s.watchWildcards(ctx)
		s.beginVerification(ctx)
	}
	for err == nil {
		err = s.copyAll(ctx)
		if err == nil {
			err = s.follow(ctx)
		}
	}
	if lasts(err) && s.progress.Stopped {
		// The next try does the same, if this fails.
		_ = s.source.Relieve(ctx)
	}
	return err
}

// openSource names a mirrors' publication by the pipeline's id, since other warehouses may mirror the same database.
func (p *pipeline) openSource(ctx context.Context, stored *progress) (source.Source, error) {
	switch {
	case p.Engine == schema.MySQL:
		return binlog.Open(p.Source, p.Mirrors)
	case p.feeder != nil:
		return pgoutput.Open(ctx, p.Source, "mirror_"+stored.ID, "slot")
	}
	return pgoutput.Open(ctx, p.Source, p.Name, stored.ID)
}

// removalFromSource gives the statements that remove what a pipeline has made on its source, or "" if it makes nothing there.
func removalFromSource(name string, stored *progress) string {
	if stored.Engine != schema.Postgres.String() {
		return ""
	}
	return pgoutput.Removal(name, stored.ID)
}

func (s *session) load() (err error) {
	if s.progress, err = decodeProgress(s.lease.Position()); err != nil {
		return err
	}
	s.show(s.progress)
	switch p := s.progress; {
	case p.Generation > s.Generation:
		return source.Stopf("the topology gives it generation %d, and its tables were filled under %d; write generation: %[2]d", s.Generation, p.Generation)
	case p.Generation < s.Generation, s.taken.CopyAll > p.Served, s.feeder != nil && p.Engine != s.Engine.String():
		p.Generation, p.Engine = s.Generation, s.Engine.String()
		p.forgetLog()
	case p.Engine != s.Engine.String():
		return source.Stopf("its source was a %s database; name that one again, or %s", p.Engine, source.CopyAgain)
	}
	s.report(0, 0)
	return nil
}

// prepare binds the mappings, withholds the tables that are to be copied, and makes sure of the log.
func (s *session) prepare(ctx context.Context) error {
	if s.progress.Started {
		err := s.source.Check(ctx, s.progress.Position)
		// A mirror follows its shard, whatever has become of that.
		if errors.Is(err, source.ErrLogLost) || s.feeder != nil && lasts(err) {
			s.note(err)
			s.progress.forgetLog()
		} else if err != nil {
			return err
		}
		s.source.Acknowledge(s.progress.Position)
	}
	if err := s.expand(ctx); err != nil {
		return err
	}
	if err := s.compile(ctx); err != nil {
		return err
	}
	if err := s.enlist(ctx); err != nil {
		return err
	}
	if err := s.reconcile(ctx); err != nil {
		return err
	}
	for _, f := range s.progress.Feeds {
		// A table that cannot be emptied stops the pipeline before anything is changed.
		if _, err := f.mapping.Empty(f.mode()); err != nil && f.Phase == stale {
			return err
		}
	}
	seen, err := s.observe(ctx)
	if err != nil {
		return err
	}
	s.considerDeferring(&seen.progress)
	if err := s.publish(ctx); err != nil || s.progress.Started {
		return err
	}
	began := time.Now()
	position, err := s.source.Start(ctx)
	if err != nil {
		return err
	}
	s.progress.Started, s.progress.Position, s.progress.AsOf = true, position, began.UnixMicro()
	s.progress.beginCopies()
	return s.publish(ctx)
}

func (s *session) compile(ctx context.Context) (err error) {
	var names []string
	for _, m := range s.spec.Mappings {
		if !slices.Contains(names, m.From.Text) {
			names = append(names, m.From.Text)
		}
	}
	if s.tables, err = s.source.Describe(ctx, names); err != nil {
		return err
	}
	if s.expansion != nil && s.expansion.outdatedBy(s.tables) {
		return source.ErrAltered
	}
	s.plan, err = mapping.Compile(s.binding(s.spec), s.spec, s.tables)
	return err
}

func (s *session) binding(spec *config.Pipeline) mapping.Binding {
	return mapping.Binding{Bind: s.bind, Topology: s.feedsOf(spec), Store: s.store, Altering: s.altering}
}

func (s *session) enlist(ctx context.Context) error {
	missing := slices.DeleteFunc(slices.Clone(s.tables), func(t *source.Table) bool { return t.Identity != "" })
	if len(missing) == 0 {
		return nil
	}
	if err := s.source.Enlist(ctx, missing); err != nil {
		return err
	}
	return s.compile(ctx)
}

// publish stores the progress, claims the feeds' rows, and has just those tables withheld that it has not finished.
func (s *session) publish(ctx context.Context) error {
	if s.defers() {
		return nil
	}
	batch := s.openBatch()
	defer batch.Close()
	w, err := batch.LockAll(ctx)
	if err != nil {
		return err
	}
	unfinished := map[schema.Name]bool{}
	for _, f := range s.progress.Feeds {
		table := config.TableOf(f.To)
		unfinished[table] = unfinished[table] || f.Phase != published
	}
	for table, withheld := range unfinished {
		if err := s.claim(ctx, w, table); err != nil {
			return err
		}
		if withheld == s.store.Catalog().Withholds(table, s.Name) {
			continue
		}
		if err := w.DDL().Withhold(ctx, table, s.Name, withheld); err != nil {
			return err
		}
	}
	if err := batch.Commit(ctx, s.lease, s.progress.encode()); err != nil {
		return err
	}
	if s.deferred != nil {
		s.deferred, s.advanced = nil, true
		s.committed(0, 0)
	}
	s.show(s.progress)
	return nil
}

func (s *session) claim(ctx context.Context, w *txn.Write, table schema.Name) error {
	claims := s.store.Catalog().Claims(table)
	for _, f := range s.progress.Feeds {
		// The earlier claims are needed until their rows are gone.
		if config.TableOf(f.To) == table && f.Phase != stale && f.Phase != emptying {
			claims = f.mapping.Claim(claims)
		}
	}
	if reflect.DeepEqual(claims, s.store.Catalog().Claims(table)) {
		return nil
	}
	return w.DDL().SetClaims(ctx, table, claims)
}

func (s *session) committed(copied, changes int64) {
	s.storedPosition, s.storedAt = s.progress.Position, time.Now()
	s.show(s.progress)
	s.source.Acknowledge(s.progress.Position)
	s.advanced = s.advanced || copied+changes > 0
	s.report(copied, changes)
}

func (s *session) count(copied, changes int64) {
	s.update(func(status *Status) { status.Copied, status.Changes = status.Copied+copied, status.Changes+changes })
}

func (s *session) report(copied, changes int64) {
	s.count(copied, changes)
	s.update(func(status *Status) {
		status.Position = s.progress.Position
		if asOf := time.UnixMicro(s.progress.AsOf); s.progress.AsOf != 0 && asOf.After(status.AsOf) {
			status.AsOf = asOf
		}
	})
}

// copyAll makes way for the log now and then, so that the tables which are published do not fall far behind.
func (s *session) copyAll(ctx context.Context) error {
	// A chunk that met rows from the log could not tell them from another source's.
	takesTurns := s.progress.has(published) && !s.progress.checksKeys(emptying, copying)
	turnEnds := time.Now().Add(s.interval(copyTurn))
	for _, f := range s.progress.Feeds {
		for f.Phase == emptying || f.Phase == copying {
			if err := s.awaitDimensions(ctx, f.mapping.LooksUpBehind(), s.progress.AsOf); err != nil {
				return err
			}
			if err := s.copyChunk(ctx, f); err != nil {
				return inMapping(f.To, err)
			}
			s.enter(Copying)
			if takesTurns && s.deferred == nil && time.Now().After(turnEnds) {
				return nil
			}
		}
	}
	return nil
}

func (s *session) copyChunk(ctx context.Context, f *feed) (err error) {
	batch, m, mode := s.openBatch(), f.mapping, f.mode()
	defer s.closeBatch(batch)
	if f.Phase == emptying {
		ops, err := m.Discard(mode)
		if err == nil {
			err = s.add(ctx, batch, ops)
		}
		if err != nil {
			return err
		}
		f.Phase = copying
		return s.commit(ctx, batch, 0, 0)
	}
	var ops []mapping.Op
	var copied int64
	f.Cursor, err = s.source.Copy(ctx, m.From, m.Order, f.Cursor, s.ChunkRows, func(row source.Row) (err error) {
		if ops, err = m.Copied(ops[:0], row, mode); err != nil {
			return err
		}
		copied++
		return s.add(ctx, batch, ops)
	})
	if err != nil {
		return err
	}
	if f.Cursor == nil {
		f.Phase = catchingUp
	}
	return s.commit(ctx, batch, copied, 0)
}
