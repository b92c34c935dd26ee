// Package cdc runs the topology's pipelines, each of which keeps tables in step with one MySQL or PostgreSQL database.
//
// A pipeline notes where the source's log stands, copies each table in chunks, and replays the log from that
// place. Every change replaces a whole row, so it does no harm that a chunk may be newer than the log. Once the
// log has passed the last chunk, the tables are as the source was at one commit, and they are published.
//
// Each batch, of a chunk or of whole source transactions, commits with the pipeline's progress. After any failure
// the pipeline forgets all else, and starts again from the progress that is stored. So no change counts twice,
// and none is skipped: where the log lacks one the table is copied again, and one that cannot be applied fails
// until its cause is gone. Meanwhile, and while the pipeline is far behind, its tables refuse reads.
package cdc

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/backends"
	"kintsugi/config"
	"kintsugi/ingest"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
	"kintsugi/txn"
)

// State is what a pipeline is doing.
type State string

// The states. Under Standby another router holds the pipeline. Retrying waits for a fault to pass, and Stopped for a person.
// Restoring waits for a client that restores a dump of its tables.
const (
	Idle       State = "idle"
	Starting   State = "starting"
	Standby    State = "standby"
	Copying    State = "copying"
	CatchingUp State = "catching up"
	Streaming  State = "streaming"
	Retrying   State = "retrying"
	Stopped    State = "stopped"
	Paused     State = "paused"
	Dropped    State = "dropped"
	Restoring  State = "restoring"
)

// Status is a pipeline as this router sees it.
type Status struct {
	Name   string
	Engine schema.Engine
	State  State
	// AsOf is a time up to which every change of the source has been applied. It is zero where none is known.
	AsOf     time.Time
	Position string
	// Copied and Changes count the source's rows and changes that this router has applied since it started.
	Copied, Changes int64
	// LastError stays after the pipeline has recovered.
	LastError   string
	LastErrorAt time.Time
}

// Lag is how far the tables may be behind the source.
func (s Status) Lag() (lag time.Duration, known bool) {
	return max(time.Since(s.AsOf), 0), !s.AsOf.IsZero()
}

// SQL runs statements as the router does for an admin whose session is in UTC, with the default database selected.
type SQL interface {
	// Define adds the changes of a DDL statement to a write.
	Define(ctx context.Context, w *txn.Write, statement string) error
	Query(ctx context.Context, query string) (backends.Batches, error)
}

type pipeline struct {
	*config.Pipeline
	store       *txn.Store
	bind        ingest.Binder
	sql         SQL
	restoration restoration
	siblings    *Pipelines
	// feeder is nil unless the pipeline feeds mirrors.
	feeder *feeder

	view      view
	startedAt atomic.Pointer[time.Time]
	// ordered tells of orders that this router has stored.
	ordered chan struct{}
	// stop ends a pipeline that was started, and waits for it.
	stop func()

	mu     sync.Mutex
	status Status
}

func (p *pipeline) update(edit func(*Status)) Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.status)
	return p.status
}

func (p *pipeline) enter(state State) {
	p.update(func(s *Status) {
		if s.State != state && state != Idle {
			slog.Info("pipeline", "name", p.Name, "state", state)
		}
		s.State = state
	})
}

func (p *pipeline) enterIfRunning(state State) {
	if p.update(func(*Status) {}).State != Idle {
		p.enter(state)
	}
}

// A pipeline that has stopped tries again too, so that a remedy on the source or in a table takes effect by itself.
const (
	shortestPause = 100 * time.Millisecond
	longestPause  = 5 * time.Second
	// A try that has failed is followed by a pause of at least its own length, up to this.
	longestRest = time.Minute
)

var errHeld = errors.New("another router holds the pipeline")

func (p *pipeline) run(ctx context.Context) {
	defer p.enter(Idle)
	p.revive(ctx)
	altersAtOnce := false
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		if !p.awaitMappings(ctx) {
			return
		}
		serial := p.awaitResumption(ctx)
		s, began := &session{pipeline: p, spec: p.Pipeline, altersAtOnce: altersAtOnce}, time.Now()
		err := s.run(ctx)
		if ctx.Err() != nil {
			return
		}
		// Mirrors' sessions end whenever one of their tables comes or goes.
		if s.advanced || s.wasInStep || p.feeder != nil && errors.Is(err, source.ErrAltered) {
			pause = shortestPause
		}
		wait, rest := pause, max(pause, min(time.Since(began), longestRest))
		altersAtOnce = errors.Is(err, mapping.ErrAltering)
		missed, isGap := errors.AsType[*gap](err)
		switch {
		case isGap:
			p.note(missed)
			p.enter(CatchingUp)
			// A cause that keeps coming back must not keep the source busy with copies.
			if missed.feed.Phase != published {
				wait = rest
			}
		case errors.Is(err, errHeld):
			p.update(func(s *Status) { s.AsOf, s.Position = time.Time{}, "" })
			p.enter(Standby)
			wait = time.Second
		case errors.Is(err, errOrdered), altersAtOnce:
			pause, wait = shortestPause, 0
		case errors.Is(err, source.ErrAltered), schema.HasCode(err, txn.ErrChanged):
		case errors.Is(err, errNoMirrors):
			p.enter(Idle)
			pause, wait = shortestPause, 0
		case p.setAside(err):
		case !lasts(err), s.wasInStep:
			// The next session finds out whether the fault is that of just one mirror.
			p.fail(Retrying, err)
		default:
			if p.fail(Stopped, err); !s.advanced {
				wait = rest
			}
		}
		p.rest(ctx, wait, serial)
	}
}

// revive has a pipeline start afresh that was dropped, then left the topology, and is now listed again.
func (p *pipeline) revive(ctx context.Context) {
	if o, err := p.orders(ctx); err != nil || !o.Removed {
		return
	}
	if err := p.resume(ctx); err != nil {
		p.note(err)
	}
}

// awaitResumption waits while the pipeline is not to run, and gives the serial number of its orders.
// The session that follows reads them again, and reports a failure to do so.
func (p *pipeline) awaitResumption(ctx context.Context) (serial int64) {
	for halted := false; ; halted = true {
		o, err := p.orders(ctx)
		switch {
		case err != nil:
			return 0
		case o.Halt == "" && o.Restoring:
			p.enter(Restoring)
			p.rest(ctx, ordersInterval, o.Serial)
			p.endRestoreIfOver(ctx)
			continue
		case o.Halt == "" && halted:
			p.enter(Starting)
			return o.Serial
		case o.Halt == "":
			return o.Serial
		}
		p.enter(o.Halt)
		ordered := p.rest(ctx, relieveInterval, o.Serial)
		if !ordered && o.Halt == Paused {
			p.relieve(ctx)
		}
	}
}

// lasts also counts a server's refusal of a value, a key or a privilege, by the class of its SQLSTATE.
func lasts(err error) bool {
	_, stops := errors.AsType[*source.Stop](err)
	return stops || hasStateClass(err, "22", "23", "42")
}

func hasStateClass(err error, classes ...string) bool {
	refusal, refused := errors.AsType[*schema.Error](err)
	return refused && slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(refusal.Code.State, class) })
}

// note tells of a fault that the pipeline makes up for by itself.
func (p *pipeline) note(err error) {
	slog.Warn("pipeline", "name", p.Name, "cause", err)
	p.update(func(s *Status) { s.LastError, s.LastErrorAt = err.Error(), time.Now() })
}

func (p *pipeline) fail(state State, err error) {
	p.update(func(s *Status) {
		if s.State != state || s.LastError != err.Error() {
			slog.Warn("pipeline", "name", p.Name, "state", state, "cause", err)
		}
		s.State, s.LastError, s.LastErrorAt = state, err.Error(), time.Now()
	})
}
