package cdc

import (
	"context"
	"maps"
	"slices"
	"time"

	"kintsugi/ingest"
	"kintsugi/ingest/cdc/binlog"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/ingest/cdc/pgoutput"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// session is one try at a pipeline, from its stored progress to the next failure.
type session struct {
	*pipeline
	lease    *ingest.Lease
	progress *progress
	source   source.Source
	tables   []*source.Table
	plan     *mapping.Plan
	// advanced says that a batch was committed.
	advanced bool
}

func (s *session) run(ctx context.Context) (err error) {
	if s.lease, err = s.store.Lease(ctx, "pipeline "+s.Name); schema.HasCode(err, ingest.ErrLockTimeout) {
		return errHeld
	} else if err != nil {
		return err
	}
	defer s.lease.Release()
	if err := s.load(); err != nil {
		return err
	}
	if s.Engine == schema.MySQL {
		s.source, err = binlog.Open(s.Source)
	} else {
		s.source, err = pgoutput.Open(ctx, s.Source, s.Name, s.progress.ID)
	}
	if err != nil {
		return err
	}
	defer s.source.Close()
	if err := s.prepare(ctx); err != nil {
		return err
	}
	for err == nil {
		if !s.progress.has(waiting) {
			err = s.copyAll(ctx)
		}
		if err == nil {
			err = s.follow(ctx)
		}
	}
	return err
}

func (s *session) load() (err error) {
	if s.progress, err = decodeProgress(s.lease.Position()); err != nil {
		return err
	}
	switch p := s.progress; {
	case p.Generation > s.Generation:
		return source.Stopf("the topology gives it generation %d, and its tables were filled under %d; write generation: %[2]d", s.Generation, p.Generation)
	case p.Generation < s.Generation:
		p.Generation, p.Engine, p.Started, p.Position, p.AsOf = s.Generation, s.Engine.String(), false, "", 0
	case p.Engine != s.Engine.String():
		return source.Stopf("its source was a %s database; name that one again, or %s", p.Engine, source.CopyAgain)
	}
	s.report(0, 0)
	return nil
}

// prepare binds the mappings, withholds the tables that are to be copied, and makes sure of the log.
func (s *session) prepare(ctx context.Context) error {
	if s.progress.Started {
		if err := s.source.Check(ctx, s.progress.Position); err != nil {
			return err
		}
		s.source.Acknowledge(s.progress.Position)
	}
	if err := s.compile(ctx); err != nil {
		return err
	}
	if err := s.enlist(ctx); err != nil {
		return err
	}
	before := s.progress.Feeds
	if err := s.progress.reconcile(s.plan.Mappings); err != nil {
		return err
	}
	for _, f := range s.progress.Feeds {
		// A table that cannot be emptied should at least stay readable.
		if _, err := f.mapping.Empty(f.mode()); err != nil && f.Phase == emptying {
			return err
		}
	}
	if err := s.publish(ctx, before...); err != nil || s.progress.Started {
		return err
	}
	position, err := s.source.Start(ctx)
	if err != nil {
		return err
	}
	s.progress.Started, s.progress.Position = true, position
	s.progress.move(waiting, copying)
	return s.publish(ctx)
}

func (s *session) compile(ctx context.Context) (err error) {
	var names []string
	for _, m := range s.Mappings {
		if !slices.Contains(names, m.From.Text) {
			names = append(names, m.From.Text)
		}
	}
	if s.tables, err = s.source.Describe(ctx, names); err != nil {
		return err
	}
	s.plan, err = mapping.Compile(s.bind, s.topology, s.Pipeline, s.store, s.tables)
	return err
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

// publish stores the progress, and has just those tables withheld that it has not finished. Former feeds' tables are freed too.
func (s *session) publish(ctx context.Context, former ...*feed) error {
	w := s.store.Begin()
	defer w.Close()
	changes := map[string]bool{}
	for _, f := range slices.Concat(former, s.progress.Feeds) {
		unfinished := slices.ContainsFunc(s.progress.Feeds, func(other *feed) bool { return other.To == f.To && other.Phase != published })
		if unfinished != s.store.Catalog().Withholds(f.To, s.Name) {
			changes[f.To] = unfinished
		}
	}
	if err := w.Lock(ctx, slices.Collect(maps.Keys(changes))...); err != nil {
		return err
	}
	if s.plan.Outdated() {
		return source.ErrAltered
	}
	for table, withheld := range changes {
		if err := w.Withhold(ctx, table, s.Name, withheld); err != nil {
			return err
		}
	}
	w.Advance(s.lease, s.progress.encode())
	return w.Commit(ctx)
}

// commit stores the progress with a batch, and only then tells the source.
func (s *session) commit(ctx context.Context, batch *mapping.Batch, copied, changes int64) error {
	if err := batch.Commit(ctx, s.lease, s.progress.encode()); err != nil {
		return err
	}
	s.source.Acknowledge(s.progress.Position)
	s.advanced = s.advanced || copied+changes > 0
	s.report(copied, changes)
	return nil
}

func (s *session) report(copied, changes int64) {
	s.update(func(status *Status) {
		status.Position, status.Copied, status.Changes = s.progress.Position, status.Copied+copied, status.Changes+changes
		if asOf := time.UnixMicro(s.progress.AsOf); s.progress.AsOf != 0 && asOf.After(status.AsOf) {
			status.AsOf = asOf
		}
	})
}

func (s *session) copyAll(ctx context.Context) error {
	for _, f := range s.progress.Feeds {
		for f.Phase == emptying || f.Phase == copying {
			if err := s.copyChunk(ctx, f); err != nil {
				return err
			}
			s.enter(Copying)
		}
	}
	return nil
}

func (s *session) copyChunk(ctx context.Context, f *feed) (err error) {
	batch, m, mode := s.plan.Begin(), f.mapping, f.mode()
	defer batch.Close()
	if f.Phase == emptying {
		op, err := m.Empty(mode)
		if err == nil {
			err = batch.Add(ctx, op)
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
		return batch.Add(ctx, ops...)
	})
	if err != nil {
		return err
	}
	if f.Cursor == nil {
		f.Phase = catchingUp
	}
	return s.commit(ctx, batch, copied, 0)
}
