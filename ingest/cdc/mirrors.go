package cdc

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Mirrors keeps the mirrors that a topology asks for, with one pipeline for each shard.
//
// Once their copies are done, those pipelines move in rounds. A round notes the end of every shard's log while no commit to
// several shards is under way, reads each log exactly that far, and commits all of the changes at once. So the mirrors go from
// one consistent Cut to the next. A query asks for a round, and then reads them like any table.
type Mirrors struct {
	topology    *config.Topology
	store       *txn.Store
	newPipeline func(*config.Pipeline) *pipeline
	// feeders has the pipelines by shard, and nil for an embedded one. Launch runs one, once the mirrors have been started.
	feeders atomic.Pointer[[]*pipeline]
	launch  atomic.Pointer[func(*pipeline)]
	// wake asks for a round.
	wake chan struct{}

	mu     sync.Mutex
	wanted *wanted
	// next is the round that has yet to begin.
	next *round
}

// Unusable says why a mirror cannot serve a query.
type Unusable struct {
	Why string
	// Lasts says that waiting is of no use.
	Lasts bool
}

func (u *Unusable) Error() string { return u.Why }

// wanted is the mirrors that one catalog should have. Both maps go by base table.
type wanted struct {
	catalog *catalog.Catalog
	mirrors map[schema.Name]*Mirror
	refused map[schema.Name]error
}

// mirrorChunkRows is the number of rows in one commit of a mirror's copy.
const mirrorChunkRows = 50_000

func newMirrors(topology *config.Topology, store *txn.Store, newPipeline func(*config.Pipeline) *pipeline) *Mirrors {
	ms := &Mirrors{topology: topology, store: store, newPipeline: newPipeline, wake: make(chan struct{}, 1), next: newRound()}
	ms.feeders.Store(&[]*pipeline{})
	ms.FollowShards()
	return ms
}

func (ms *Mirrors) pipelines() []*pipeline { return *ms.feeders.Load() }

// FollowShards gives every server of the store's topology a pipeline, since only the catalog tells which of them hold
// mirrored tables. Only one goroutine may call it.
func (ms *Mirrors) FollowShards() {
	shards, pipelines := ms.store.Topology().Shards, slices.Clone(ms.pipelines())
	for _, shard := range shards[len(pipelines):] {
		if shard.Embedded() || !shards[0].Embedded() {
			pipelines = append(pipelines, nil)
			continue
		}
		p := ms.newPipeline(&config.Pipeline{
			Name: "mirror of " + shard.Name, Source: shard.URL, Engine: shard.Engine,
			TimeZone: "+00:00", Generation: 1, ChunkRows: mirrorChunkRows, Mirrors: true,
		})
		p.feeder = &feeder{mirrors: ms, shard: len(pipelines), offers: make(chan *turn), faults: map[string]fault{}}
		pipelines = append(pipelines, p)
		if launch := ms.launch.Load(); launch != nil {
			(*launch)(p)
		}
	}
	ms.feeders.Store(&pipelines)
}

// start also runs without any mirror in the topology, to clear away those of earlier days.
func (ms *Mirrors) start(ctx context.Context, running *sync.WaitGroup) {
	if !ms.topology.Shards[0].Embedded() {
		return
	}
	running.Go(func() { ms.keepTables(ctx) })
	if ms.topology.HasMirrors() {
		running.Go(func() { ms.runRounds(ctx) })
	}
	launch := func(p *pipeline) {
		if ctx.Err() == nil {
			running.Go(func() { p.run(ctx) })
		}
	}
	ms.launch.Store(&launch)
	for _, p := range ms.pipelines() {
		if p != nil {
			launch(p)
		}
	}
}

// current goes by the latest catalog.
func (ms *Mirrors) current() *wanted {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	latest := ms.store.Catalog()
	if ms.wanted != nil && ms.wanted.catalog == latest {
		return ms.wanted
	}
	w := &wanted{catalog: latest, mirrors: map[schema.Name]*Mirror{}, refused: map[schema.Name]error{}}
	for name, base := range latest.All() {
		if !ms.topology.Mirrors(name) || base.Fault != nil || base.Layout == nil {
			continue
		}
		if m, err := defineMirror(ms.store.Topology(), base); err != nil {
			w.refused[name] = err
		} else {
			w.mirrors[name] = m
		}
	}
	ms.wanted = w
	return w
}

// keepTables makes and drops the mirrors' tables as their base tables come, change and go.
func (ms *Mirrors) keepTables(ctx context.Context) {
	var done *wanted
	for pause := time.Duration(0); sleep(ctx, pause); {
		pause = pollInterval
		w := ms.current()
		if w == done {
			continue
		}
		if err := ms.makeTables(ctx, w); err != nil {
			if ctx.Err() == nil {
				slog.Warn("the mirrors' tables are not as the topology asks", "cause", err)
			}
			pause = longestPause
			continue
		}
		if !ms.topology.HasMirrors() {
			return
		}
		done = w
	}
}

// sleep reports false if the context has ended.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

func (ms *Mirrors) makeTables(ctx context.Context, w *wanted) error {
	define := func(change func(*txn.DDL) error) error {
		write := ms.store.Begin()
		defer write.Close()
		if err := change(write.DDL()); err != nil {
			return err
		}
		return write.Commit(ctx)
	}
	for base, m := range w.mirrors {
		if w.catalog.Lookup(m.Table.QualifiedName()) != nil {
			continue
		}
		if err := define(func(ddl *txn.DDL) error { return ddl.CreateMirror(ctx, m.Table, base) }); err != nil {
			return fmt.Errorf("making the mirror of %s: %w", base, err)
		}
	}
	for name, t := range w.catalog.All() {
		if !catalog.IsMirror(name) || t.Entry == nil || ms.keeps(w, t.Entry) {
			continue
		}
		if err := define(func(ddl *txn.DDL) error { return ddl.Drop(ctx, name) }); err != nil {
			return fmt.Errorf("dropping a mirror of %s: %w", t.Entry.Mirrors, err)
		}
	}
	return nil
}

// keeps spares the mirror of a table that is only out of reach.
func (ms *Mirrors) keeps(w *wanted, mirror *catalog.Entry) bool {
	base := mirror.Mirrors
	if m := w.mirrors[base]; m != nil {
		return m.Table.Name == mirror.Table.Name
	}
	_, _, err := w.catalog.Table(base)
	return ms.topology.Mirrors(base) && w.refused[base] == nil && err != nil
}

// define gives the mirror that a table is to have. It fails with Unusable.
func (ms *Mirrors) define(w *wanted, base *schema.Table) (*Mirror, error) {
	if !ms.topology.Mirrors(base.QualifiedName()) {
		return nil, &Unusable{Why: "the topology gives it none; list the table there with mirror: true, and restart the router", Lasts: true}
	}
	if err := w.refused[base.QualifiedName()]; err != nil {
		return nil, &Unusable{Why: err.Error(), Lasts: true}
	}
	defined := w.mirrors[base.QualifiedName()]
	if defined == nil || !catalog.SameColumns(defined.Base, base) {
		return nil, &Unusable{Why: "its table has just changed"}
	}
	return defined, nil
}

// TableFor names the table of the mirror that has some columns of a base table, or will have them. It fails with Unusable.
func (ms *Mirrors) TableFor(base *schema.Table, ordinals []int) (schema.Name, error) {
	m, err := ms.define(ms.current(), base)
	if err != nil {
		return "", err
	}
	for _, ordinal := range ordinals {
		if err := m.CheckColumn(ordinal); err != nil {
			return "", err
		}
	}
	return m.Table.QualifiedName(), nil
}

// Find gives the mirror of a table. It fails with Unusable if that cannot serve now.
func (ms *Mirrors) Find(base *schema.Table) (*Mirror, error) {
	w := ms.current()
	defined, err := ms.define(w, base)
	if err != nil {
		return nil, err
	}
	pipelines := ms.pipelines()
	for _, shard := range defined.Shards {
		if shard >= len(pipelines) {
			return nil, &Unusable{Why: "one of its shards has just been added"}
		}
		if err := pipelines[shard].checkFeeds(defined); err != nil {
			return nil, err
		}
	}
	m, name := *defined, defined.Table.QualifiedName()
	m.Table, m.Layout, err = w.catalog.Table(name)
	if err != nil || m.Table == nil {
		return nil, &Unusable{Why: "it is being copied"}
	}
	m.ID = w.catalog.ID(name)
	return &m, nil
}

// MirrorStatus says whether a table's mirror can serve.
type MirrorStatus struct {
	Table schema.Name
	// Unusable is nil if it can.
	Unusable error
}

// Status lists the mirrors of the tables that exist, in order of name.
func (ms *Mirrors) Status() (all []MirrorStatus) {
	w := ms.current()
	names := slices.AppendSeq(slices.Collect(maps.Keys(w.mirrors)), maps.Keys(w.refused))
	slices.Sort(names)
	for _, name := range names {
		_, err := ms.Find(w.catalog.Lookup(name).Schema)
		all = append(all, MirrorStatus{Table: name, Unusable: err})
	}
	return all
}
