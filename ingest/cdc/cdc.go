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

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/ingest"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
	"kintsugi/txn"
)

// State is what a pipeline is doing.
type State string

// The states. Under Standby another router holds the pipeline. Retrying waits for a fault to pass, and Stopped for a person.
const (
	Idle       State = "idle"
	Starting   State = "starting"
	Standby    State = "standby"
	Copying    State = "copying"
	CatchingUp State = "catching up"
	Streaming  State = "streaming"
	Retrying   State = "retrying"
	Stopped    State = "stopped"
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

// Pipelines is those of one topology.
type Pipelines struct {
	// Mirrors has pipelines of its own.
	Mirrors *Mirrors
	all     []*pipeline
	// feeding lists, by table, those that write to it.
	feeding map[schema.Name][]*pipeline
}

type pipeline struct {
	*config.Pipeline
	topology *config.Topology
	store    *txn.Store
	bind     ingest.Binder
	siblings *Pipelines
	// feeder is nil unless the pipeline feeds mirrors.
	feeder *feeder

	view      view
	startedAt atomic.Pointer[time.Time]

	mu     sync.Mutex
	status Status
}

// New has the store guard the pipelines' tables. It starts nothing.
func New(topology *config.Topology, store *txn.Store, bind ingest.Binder) *Pipelines {
	ps := &Pipelines{feeding: map[schema.Name][]*pipeline{}}
	newPipeline := func(spec *config.Pipeline) *pipeline {
		status := Status{Name: spec.Name, Engine: spec.Engine, State: Idle}
		return &pipeline{Pipeline: spec, topology: topology, store: store, bind: bind, siblings: ps, status: status}
	}
	ps.Mirrors = newMirrors(topology, store, newPipeline)
	for i, spec := range topology.Pipelines {
		p := newPipeline(&topology.Pipelines[i])
		ps.all = append(ps.all, p)
		for _, m := range spec.Mappings {
			if table := config.TableOf(m.To.Text); !slices.Contains(ps.feeding[table], p) {
				ps.feeding[table] = append(ps.feeding[table], p)
			}
		}
	}
	store.Guard(ps.guard)
	return ps
}

// Start runs the pipelines until stop is called, which waits for them.
func (ps *Pipelines) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, p := range ps.all {
		p.startedAt.Store(new(time.Now()))
		p.enter(Starting)
		running.Go(func() { p.run(ctx) })
	}
	ps.Mirrors.start(ctx, &running)
	return func() {
		cancel()
		running.Wait()
	}
}

// Status lists the pipelines in the topology's order, and then those that feed mirrors.
func (ps *Pipelines) Status() []Status {
	shown := slices.Clone(ps.all)
	for _, p := range ps.Mirrors.pipelines {
		if p != nil && p.feeder.isNeeded() {
			shown = append(shown, p)
		}
	}
	return algebra.Map(shown, func(p *pipeline) Status { return p.update(func(*Status) {}) })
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
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		if !p.awaitMappings(ctx) {
			return
		}
		s, began := &session{pipeline: p}, time.Now()
		err := s.run(ctx)
		if ctx.Err() != nil {
			return
		}
		// Mirrors' sessions end whenever one of their tables comes or goes.
		if s.advanced || s.wasInStep || p.feeder != nil && errors.Is(err, source.ErrAltered) {
			pause = shortestPause
		}
		wait, rest := pause, max(pause, min(time.Since(began), longestRest))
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
		case errors.Is(err, source.ErrAltered):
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
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// lasts also counts a server's refusal of a value, a key or a privilege, by the class of its SQLSTATE.
func lasts(err error) bool {
	_, stops := errors.AsType[*source.Stop](err)
	refusal, refused := errors.AsType[*schema.Error](err)
	return stops || refused && slices.ContainsFunc([]string{"22", "23", "42"}, func(class string) bool { return strings.HasPrefix(refusal.Code.State, class) })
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
