package reshard

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/txn"
)

const (
	// Writers queue behind a change of phase while it waits for open transactions. So it soon gives way, and only after
	// briefTries does its patience double each time.
	leastPatience = 400 * time.Millisecond
	mostPatience  = 8 * time.Second
	briefTries    = 8
	// shardsAtOnce bounds the shards that are worked on side by side, and so the rows in memory.
	shardsAtOnce = 4
)

// session is the work on one order, for as long as nothing fails.
type session struct {
	*Resharder
	mover    *txn.Mover
	taken    *orders
	limiter  *rate.Limiter
	progress *tracker
}

func (r *Resharder) newSession(mover *txn.Mover, o *orders) *session {
	return &session{Resharder: r, mover: mover, taken: o, limiter: newLimiter(o.Rate)}
}

// run returns nil once nothing is left to do.
func (s *session) run(ctx context.Context) (err error) {
	if s.progress, err = newTracker(s.mover); err != nil {
		return err
	}
	for {
		groups, err := movingGroups(s.store.Catalog())
		if err == nil && len(groups) == 0 && s.taken.Task == move {
			groups, err = s.Plan(ctx)
		}
		if err != nil || len(groups) == 0 {
			return err
		}
		if err := s.mover.Reach(ctx, groups[0].shards()); err != nil {
			return err
		}
		if s.taken.Error != "" {
			s.report(ctx, s.taken, s.taken.Task, "")
			s.taken.Error = ""
		}
		switch g := groups[0]; {
		case g.hasBegun():
			err = s.advance(ctx, g)
		case g[0].takesOver():
			err = s.takeOver(ctx, g[0])
		default:
			err = s.begin(ctx, g)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) begin(ctx context.Context, g Group) error {
	id := catalog.NewID()
	s.progress.begin(id, g)
	slog.Info("beginning to move rows", "tables", g.names(), "from", g[0].From, "to", g[0].To)
	return s.changePhase(ctx, g, nil, func(p *txn.PhaseChange) error {
		for i, t := range p.Tables {
			if !t.Placement.PlacesLike(g[i].From) || t.Schema.Epoch != g[i].Table.Schema.Epoch {
				return txn.ErrChanged.Errorf("table %s was altered while its move was planned", g[i].Name())
			}
			if err := p.Begin(ctx, t, g[i].To, id); err != nil {
				return err
			}
		}
		return nil
	})
}

// advance does the work of a group's phase, and takes the group to the next.
func (s *session) advance(ctx context.Context, g Group) error {
	s.progress.resume(g)
	phase, givesUp := g[0].move.Phase, s.taken.Task == cancel || !s.stillWanted(g)
	if phase != catalog.Creating {
		if err := s.mover.AwaitNotice(ctx); err != nil {
			return err
		}
	}
	// Old rows go only once this router's queries of the last phase have ended.
	if phase == catalog.Clearing || phase == catalog.Dropping {
		s.progress.enter(Clearing)
		if err := s.mover.AwaitReaders(ctx, g.names()); err != nil {
			return err
		}
	}
	switch {
	case phase == catalog.Creating && givesUp:
		return s.finishPhase(ctx, g, nil, catalog.Dropping)
	case phase == catalog.Creating:
		return s.finishPhase(ctx, g, s.createArrivals, catalog.Copying)
	case phase == catalog.Copying && givesUp:
		return s.finishPhase(ctx, g, nil, catalog.Clearing)
	case phase == catalog.Copying:
		return s.copyAndSwitch(ctx, g)
	case phase == catalog.Clearing:
		return s.finishPhase(ctx, g, s.clearStrays, catalog.Dropping)
	}
	return s.finishPhase(ctx, g, s.dropRemains, catalog.Ended)
}

// stillWanted reports whether the topology asks for the placements to which a group is moving.
func (s *session) stillWanted(g Group) bool {
	for _, c := range g {
		if wanted, err := s.store.Topology().Destination(c.Table.Schema, c.From); err != nil || !wanted.Allows(c.To) {
			return false
		}
	}
	return true
}

// finishPhase does some work, which may be nil, for each table, and then takes them all to a phase.
func (s *session) finishPhase(ctx context.Context, g Group, work func(context.Context, *Change) error, next catalog.Phase) error {
	for i := 0; work != nil && i < len(g); i++ {
		if err := work(ctx, g[i]); err != nil {
			return err
		}
	}
	return s.changePhase(ctx, g, nil, func(p *txn.PhaseChange) error {
		for _, t := range p.Tables {
			p.Set(t.Entry.InPhase(next))
		}
		return nil
	})
}

// changePhase edits a group's entries under its tables' locks, and tries until it gets those. Prepare, unless nil, runs before each try.
func (s *session) changePhase(ctx context.Context, g Group, prepare func() error, edit func(*txn.PhaseChange) error) error {
	isBusy := func(err error) bool { return schema.HasCode(err, schema.ErrLockTimeout, schema.ErrDeadlock) }
	try := func(patience time.Duration) (busy bool, err error) {
		p, err := s.mover.LockMoving(ctx, g.names(), g.shards(), patience)
		if err != nil {
			return isBusy(err), err
		}
		defer p.Close()
		if err := edit(p); err != nil {
			return false, err
		}
		err = p.Commit(ctx, s.progress.encode())
		return isBusy(err), err
	}
	for tries, patience := 1, leastPatience; ; tries++ {
		if prepare != nil {
			if err := prepare(); err != nil {
				return err
			}
		}
		if busy, err := try(patience); !busy || patience >= mostPatience {
			return err
		}
		if err := sleep(ctx, 2*patience); err != nil {
			return err
		}
		if tries >= briefTries {
			patience = min(2*patience, mostPatience)
		}
	}
}

// onEach does the work for some shards side by side. One's failure does not interrupt the others' statements,
// which would cost the mover its connections.
func onEach(shards []int, work func(shard int) error) error {
	var group errgroup.Group
	group.SetLimit(shardsAtOnce)
	for _, shard := range shards {
		group.Go(func() error { return work(shard) })
	}
	return group.Wait()
}

// startOver says why the copy of a table cannot be brought up to date.
type startOver struct {
	change *Change
	error
}

func (c *Change) mustStartOver(why string) error { return startOver{c, errors.New(why)} }
