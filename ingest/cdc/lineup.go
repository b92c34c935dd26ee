package cdc

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/ingest"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Pipelines is those of one router.
type Pipelines struct {
	// Mirrors has pipelines of its own.
	Mirrors *Mirrors
	store   *txn.Store
	bind    ingest.Binder
	sql     SQL
	lineup  atomic.Pointer[lineup]

	// mu is held to start or stop pipelines. Life is the context in which they run, or nil.
	mu   sync.Mutex
	life context.Context
}

// lineup is the pipelines of one reading of the topology. It is never changed.
type lineup struct {
	topology *config.Topology
	all      []*pipeline
	// feeding lists, by table, those that have a mapping into it. Wildcards are not counted.
	feeding map[schema.Name][]*pipeline
	// retired has, by name, those that a reload has removed.
	retired map[string]*config.Pipeline
}

// named is nil where there is none.
func (l *lineup) named(name string) *pipeline {
	at := slices.IndexFunc(l.all, func(p *pipeline) bool { return p.Name == name })
	if at < 0 {
		return nil
	}
	return l.all[at]
}

func (l *lineup) add(p *pipeline) {
	l.all = append(l.all, p)
	delete(l.retired, p.Name)
	for _, m := range p.Mappings {
		if table := config.TableOf(m.To.Text); !slices.Contains(l.feeding[table], p) {
			l.feeding[table] = append(l.feeding[table], p)
		}
	}
}

// New has the store guard the pipelines' tables. It starts nothing.
func New(topology *config.Topology, store *txn.Store, bind ingest.Binder, sql SQL) *Pipelines {
	ps := &Pipelines{store: store, bind: bind, sql: sql}
	ps.Mirrors = newMirrors(topology, store, ps.newPipeline)
	l := &lineup{topology: topology, feeding: map[schema.Name][]*pipeline{}}
	for i := range topology.Pipelines {
		l.add(ps.newPipeline(&topology.Pipelines[i]))
	}
	ps.lineup.Store(l)
	store.Guard(ps.guard)
	return ps
}

func (ps *Pipelines) newPipeline(spec *config.Pipeline) *pipeline {
	status := Status{Name: spec.Name, Engine: spec.Engine, State: Idle}
	return &pipeline{Pipeline: spec, store: ps.store, bind: ps.bind, sql: ps.sql, siblings: ps, status: status, ordered: make(chan struct{}, 1)}
}

// Start runs the pipelines until stop is called, which waits for them.
func (ps *Pipelines) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.life = ctx
	for _, p := range ps.lineup.Load().all {
		p.start(ctx)
	}
	var running sync.WaitGroup
	running.Go(func() { ps.markRemoved(ctx) })
	ps.Mirrors.start(ctx, &running)
	return func() {
		cancel()
		ps.mu.Lock()
		defer ps.mu.Unlock()
		ps.life = nil
		for _, p := range ps.lineup.Load().all {
			p.stop()
		}
		running.Wait()
	}
}

func (p *pipeline) start(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	p.startedAt.Store(new(time.Now()))
	p.enter(Starting)
	var running sync.WaitGroup
	running.Go(func() { p.run(ctx) })
	p.stop = func() {
		cancel()
		running.Wait()
	}
}

// Reload takes the pipelines of a topology, or else changes nothing. One that the edit does not bear on is not interrupted.
func (ps *Pipelines) Reload(topology *config.Topology) error {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	old := ps.lineup.Load()
	if topology.Database != old.topology.Database {
		return fmt.Errorf("the default database is no longer %s, which takes a restart", old.topology.Database)
	}
	next := &lineup{topology: topology, feeding: map[schema.Name][]*pipeline{}, retired: map[string]*config.Pipeline{}}
	maps.Copy(next.retired, old.retired)
	for _, p := range old.all {
		next.retired[p.Name] = p.Pipeline
	}
	for i := range topology.Pipelines {
		next.add(ps.successor(old, topology, &topology.Pipelines[i]))
	}
	for _, p := range old.all {
		if ps.life != nil && next.named(p.Name) != p {
			p.stop()
		}
	}
	ps.lineup.Store(next)
	if ps.life == nil {
		return nil
	}
	for _, p := range next.all {
		if old.named(p.Name) != p {
			p.start(ps.life)
		}
	}
	ps.markRemoved(ps.life)
	return nil
}

// successor is the pipeline that runs a spec after a reload. A stopped one is replaced too, as its error gives a line of the file.
func (ps *Pipelines) successor(old *lineup, topology *config.Topology, spec *config.Pipeline) *pipeline {
	next, earlier := ps.newPipeline(spec), old.named(spec.Name)
	if earlier == nil {
		return next
	}
	status := earlier.update(func(*Status) {})
	if status.State != Stopped && bearingOn(old.topology, earlier.Pipeline) == bearingOn(topology, spec) {
		return earlier
	}
	next.status.Copied, next.status.Changes = status.Copied, status.Changes
	return next
}

// bearingOn spells all that a topology says of a pipeline and of the tables that it uses, without places in the file.
func bearingOn(topology *config.Topology, spec *config.Pipeline) string {
	var bearing struct {
		Spec  *config.Pipeline
		Feeds [][]*config.Mapping
		// Taken names the tables that its wildcards must leave alone.
		Taken []string
	}
	for _, other := range topology.Pipelines {
		if len(spec.Wildcards) > 0 {
			bearing.Taken = append(bearing.Taken, other.UsedTables()...)
		}
	}
	bearing.Spec, bearing.Feeds = spec, algebra.Map(spec.UsedTables(), topology.Feeds)
	text, _ := json.Marshal(bearing) // A topology always encodes.
	return string(text)
}

// markRemoved notes which dropped pipelines have left the topology. Failing that, one that comes back needs to be resumed.
func (ps *Pipelines) markRemoved(ctx context.Context) {
	stored, _ := ps.store.PositionNames(ctx)
	for _, key := range stored {
		name, isOrders := strings.CutPrefix(key, ordersPrefix)
		if !isOrders || ps.lineup.Load().named(name) != nil {
			continue
		}
		o, err := readOrders(ctx, ps.store, name)
		if err == nil && o.Halt == Dropped && !o.Removed {
			err = editOrders(ctx, ps.store, name, func(o *orders) { o.Removed = o.Halt == Dropped })
		}
		if err != nil && ctx.Err() == nil {
			slog.Warn("pipeline", "name", name, "cause", err)
		}
	}
}

// Status lists the pipelines in the topology's order, and then those that feed mirrors.
func (ps *Pipelines) Status() []Status {
	shown := slices.Clone(ps.lineup.Load().all)
	for _, p := range ps.Mirrors.pipelines() {
		if p != nil && p.feeder.isNeeded() {
			shown = append(shown, p)
		}
	}
	return algebra.Map(shown, func(p *pipeline) Status { return p.update(func(*Status) {}) })
}
