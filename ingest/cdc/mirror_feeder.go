package cdc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// feeder is what the pipeline of one shard's mirrors has beyond any other.
type feeder struct {
	mirrors *Mirrors
	shard   int
	// inStep says that the pipeline offers its turns to the rounds, and commits nothing outside them.
	inStep atomic.Bool
	offers chan *turn
	// departures grows before the pipeline's rows leave the cut that they share with those of the others.
	departures atomic.Uint64

	mu sync.Mutex
	// faults goes by the names of the mirrors' tables. A fault stays until its mirror is in step again.
	faults map[string]fault
}

// fault keeps one mirror out of a pipeline for a while, so that the shard's other mirrors go on.
type fault struct {
	pause time.Duration
	until time.Time
}

// A mirror at fault is tried again after a pause that doubles between these bounds, as each try may copy its table.
const (
	shortestFaultPause = 2 * time.Second
	longestFaultPause  = 10 * time.Minute
)

// mappingError is the failure of one mapping, which the others need not share.
type mappingError struct {
	to string
	error
}

func (e *mappingError) Unwrap() error { return e.error }

// inMapping returns nil for nil.
func inMapping(to string, err error) error {
	if err == nil {
		return nil
	}
	return &mappingError{to, err}
}

// errNoMirrors ends the session of a pipeline that has nothing to feed.
var errNoMirrors = errors.New("the shard has no mirrored table")

// depart may be called on nil, as for an ordinary pipeline.
func (f *feeder) depart() {
	if f != nil {
		f.departures.Add(1)
	}
}

// mappings fills the mirrors of the shard's tables that have been made, and are not set aside.
func (f *feeder) mappings() (all []config.Mapping) {
	w := f.mirrors.current()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, base := range slices.Sorted(maps.Keys(w.mirrors)) {
		m := w.mirrors[base]
		made := w.catalog.Lookup(m.Table.QualifiedName()) != nil
		if made && slices.Contains(m.Shards, f.shard) && time.Now().After(f.faults[m.Table.Name].until) {
			all = append(all, m.mappingFrom(f.mirrors.store.Topology().Shards[f.shard]))
		}
	}
	return all
}

// isNeeded reports whether the shard has a table with a mirror.
func (f *feeder) isNeeded() bool {
	for _, m := range f.mirrors.current().mirrors {
		if slices.Contains(m.Shards, f.shard) {
			return true
		}
	}
	return false
}

// wantsOtherMappings is false for an ordinary pipeline.
func (p *pipeline) wantsOtherMappings() bool {
	return p.feeder != nil && !slices.EqualFunc(p.feeder.mappings(), p.Mappings, func(a, b config.Mapping) bool { return a.To == b.To })
}

// setAside leaves out the mirror whose failure this is, if it is that of just one. It reports whether it did.
func (p *pipeline) setAside(err error) bool {
	failed, ok := errors.AsType[*mappingError](err)
	if p.feeder == nil || !ok || !lasts(err) {
		return false
	}
	f := p.feeder
	base := p.store.Catalog().Entry(schema.InDefault(failed.to)).Mirrors
	if base == "" {
		return true // It has been dropped meanwhile.
	}
	p.note(fmt.Errorf("the mirror of %s is passed over: %w", base, err))
	f.mu.Lock()
	defer f.mu.Unlock()
	pause := min(max(2*f.faults[failed.to].pause, shortestFaultPause), longestFaultPause)
	f.faults[failed.to] = fault{pause: pause, until: time.Now().Add(pause)}
	return true
}

// clearFaults is for mirrors that are in step.
func (f *feeder) clearFaults(feeds []*feed) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, fed := range feeds {
		delete(f.faults, fed.To)
	}
}

// checkFeeds fails with Unusable unless the pipeline keeps a mirror in step. A cause is left to SHOW PIPELINES,
// as it may name the server or hold its values.
func (p *pipeline) checkFeeds(m *Mirror) error {
	f := p.feeder
	f.mu.Lock()
	_, broken := f.faults[m.Table.Name]
	f.mu.Unlock()
	shard, state := f.mirrors.store.Topology().Shards[f.shard].Name, p.update(func(*Status) {}).State
	switch {
	case broken, state == Stopped:
		return &Unusable{Why: "it cannot follow the log of shard " + shard + "; SHOW PIPELINES gives the cause and the remedy", Lasts: true}
	case f.inStep.Load():
		return nil
	case state == Retrying:
		return &Unusable{Why: "it has lost the log of shard " + shard + "; SHOW PIPELINES gives the cause"}
	case state == Streaming, state == CatchingUp:
		return &Unusable{Why: "it is behind shard " + shard}
	}
	return &Unusable{Why: "it is being copied from shard " + shard}
}

// awaitMappings gives a mirrors' pipeline its mappings for the next session. It waits while there is nothing to feed,
// and no slot to give up. It reports false if the pipeline is to end.
func (p *pipeline) awaitMappings(ctx context.Context) bool {
	if p.feeder == nil {
		return true
	}
	stored, err := p.storedProgress(ctx)
	leftOver := err != nil || stored.Enlisted
	if len(p.Mappings) > 0 {
		// The last session may have ended on DDL that the router has not seen yet.
		_ = p.store.Refresh(ctx)
	}
	for {
		p.Mappings = p.feeder.mappings()
		if len(p.Mappings) > 0 || leftOver {
			return true
		}
		if !p.feeder.mirrors.topology.HasMirrors() || !sleep(ctx, pollInterval) {
			return false
		}
	}
}

// prepareMirrors comes before prepare. It finds a mirror that cannot be fed, and gives up the log that no mirror needs.
func (s *session) prepareMirrors(ctx context.Context) error {
	if len(s.Mappings) == 0 {
		if err := s.source.Retain(ctx, nil); err != nil {
			return err
		}
		s.progress.forgetLog()
		s.progress.Enlisted, s.progress.Stopped, s.progress.Feeds = false, false, nil
		if err := s.storeProgress(ctx, s.progress); err != nil {
			return err
		}
		return errNoMirrors
	}
	if !s.progress.Enlisted {
		// The id is stored before anything is named after it.
		s.progress.Enlisted = true
		if err := s.storeProgress(ctx, s.progress); err != nil {
			return err
		}
	}
	err := s.tryMappings(ctx, s.Mappings)
	if !lasts(err) {
		if err != nil {
			return err
		}
		return s.source.Retain(ctx, s.tables)
	}
	anySetAside := false
	for _, m := range s.Mappings {
		if s.setAside(inMapping(m.To.Text, s.tryMappings(ctx, []config.Mapping{m}))) {
			anySetAside = true
		}
	}
	if anySetAside {
		return source.ErrAltered
	}
	return err
}

// tryMappings fails as a session with just these mappings would.
func (s *session) tryMappings(ctx context.Context, mappings []config.Mapping) (err error) {
	s.tables, err = s.source.Describe(ctx, algebra.Map(mappings, func(m config.Mapping) string { return m.From.Text }))
	if err != nil {
		return err
	}
	spec := *s.Pipeline
	spec.Mappings = mappings
	if _, err := mapping.Compile(s.binding(&spec), &spec, s.tables); err != nil {
		return err
	}
	if err := s.source.Confirm(ctx, s.tables); err != nil {
		return err
	}
	missing, _ := algebra.Split(s.tables, func(t *source.Table) bool { return t.Identity == "" })
	if len(missing) == 0 {
		return nil
	}
	return s.source.Enlist(ctx, missing)
}

// feedsOf is the topology in which a pipeline looks for other mappings into its tables. A mirror's need none,
// as the shard's name in the key keeps their rows apart.
func (p *pipeline) feedsOf(spec *config.Pipeline) *config.Topology {
	known := &config.Topology{Pipelines: []config.Pipeline{*spec}}
	if p.feeder != nil {
		return known
	}
	for _, other := range p.siblings.lineup.Load().topology.Pipelines {
		if other.Name != spec.Name {
			known.Pipelines = append(known.Pipelines, other)
		}
	}
	return known
}
