package txn

import (
	"context"
	"slices"
	"sync"
	"time"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
)

// ErrChanged is the code of a statement that was prepared for a table that has changed since. It may be run again.
var ErrChanged = schema.ErrTableChanged

func tableChanged(table schema.Name) error {
	return ErrChanged.Errorf("Table definition has changed, please retry transaction: table %s", table)
}

// readers keeps DDL and this router's queries apart: no engine's snapshot survives the swapping or emptying of a table.
type readers struct {
	mu sync.Mutex
	// reading and excluding count, by table, the statements that read it and those that want it alone.
	reading, excluding map[schema.Name]int
	// open has the queries that have begun, and not ended.
	open map[*Reading]bool
	// doubted counts how often each table has fallen into doubt.
	doubted map[schema.Name]int
	// moved is closed when a count falls.
	moved chan struct{}
}

// await waits until no name has a count, then does the work under the mutex.
func (r *readers) await(ctx context.Context, counts *map[schema.Name]int, names []schema.Name, work func()) error {
	for limited := false; ; limited = true {
		r.mu.Lock()
		at := slices.IndexFunc(names, func(name schema.Name) bool { return (*counts)[name] > 0 })
		if at < 0 {
			work()
			r.mu.Unlock()
			return nil
		}
		if r.moved == nil {
			r.moved = make(chan struct{})
		}
		moved := r.moved
		r.mu.Unlock()
		if !limited {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, LockTimeout, meta.LockTimedOut(names[at]))
			defer cancel()
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func count(counts *map[schema.Name]int, names []schema.Name, step int) {
	if *counts == nil {
		*counts = map[schema.Name]int{}
	}
	for _, name := range names {
		(*counts)[name] += step
		if (*counts)[name] == 0 {
			delete(*counts, name)
		}
	}
}

func (r *readers) add(counts *map[schema.Name]int, names []schema.Name, step int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	count(counts, names, step)
	r.wake()
}

// begin counts a query. The caller holds the mutex.
func (r *readers) begin(reading *Reading) {
	if r.open == nil {
		r.open = map[*Reading]bool{}
	}
	r.open[reading] = true
	count(&r.reading, reading.names, 1)
}

func (r *readers) end(reading *Reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, reading)
	count(&r.reading, reading.names, -1)
	r.wake()
}

// openOn lists the queries that use any of some tables.
func (r *readers) openOn(names []schema.Name) (found []*Reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for reading := range r.open {
		if slices.ContainsFunc(reading.names, func(name schema.Name) bool { return slices.Contains(names, name) }) {
			found = append(found, reading)
		}
	}
	return found
}

func (r *readers) isOpen(reading *Reading) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.open[reading]
}

// wake tells those who wait that a count has changed. The caller holds the mutex.
func (r *readers) wake() {
	if r.moved != nil {
		close(r.moved)
		r.moved = nil
	}
}

// exclude waits for the tables' readers to finish, and keeps new ones waiting until admit is called.
func (r *readers) exclude(ctx context.Context, names []schema.Name) (admit func(), err error) {
	r.add(&r.excluding, names, 1)
	admit = func() { r.add(&r.excluding, names, -1) }
	if err := r.await(ctx, &r.reading, names, func() {}); err != nil {
		admit()
		return nil, err
	}
	return admit, nil
}

// excludeWithin is exclude for one who waits only so long.
func (r *readers) excludeWithin(ctx context.Context, names []schema.Name, patience time.Duration) (admit func(), err error) {
	if patience < LockTimeout {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, patience, meta.LockTimedOut(names[0]))
		defer cancel()
	}
	return r.exclude(ctx, names)
}

func (r *readers) doubts(names []schema.Name) (total int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		total += r.doubted[name]
	}
	return total
}

// Reading is a query's use of some tables. DDL on them waits for it.
type Reading struct {
	store *Store
	names []schema.Name
	// tables has the tables as the query knows them, and before has each shard's observation from before it began.
	tables map[schema.Name]*catalog.Table
	before []*observation
	doubts int
	done   sync.Once
}

// Read begins a query of tables that were taken from a Catalog. It fails with ErrChanged if one has been altered since.
func (s *Store) Read(ctx context.Context, tables []*schema.Table) (*Reading, error) {
	return s.read(ctx, tables, nil)
}

// read does not wait for the tables that the reader itself has locked.
func (s *Store) read(ctx context.Context, tables []*schema.Table, locked []schema.Name) (*Reading, error) {
	r := &Reading{store: s, tables: make(map[schema.Name]*catalog.Table, len(tables))}
	for _, table := range tables {
		if err := s.Withheld(ctx, table.QualifiedName()); err != nil {
			return nil, err
		}
		if !slices.Contains(locked, table.QualifiedName()) {
			r.names = append(r.names, table.QualifiedName())
		}
	}
	if err := s.readers.await(ctx, &s.readers.excluding, r.names, func() { s.readers.begin(r) }); err != nil {
		return nil, err
	}
	r.doubts = s.readers.doubts(r.names)
	s.awaitDDL(ctx, tables)
	r.before = algebra.Map(s.shards(), func(sh *shard) *observation { return sh.observation.Load() })
	current := s.Catalog()
	for _, table := range tables {
		now, _, err := current.Table(table.QualifiedName())
		r.tables[table.QualifiedName()] = current.Lookup(table.QualifiedName())
		if err == nil && (now == nil || !table.Adopted && (now.Epoch != table.Epoch || !catalog.SameShape(now, table))) {
			err = tableChanged(table.QualifiedName())
		}
		if err != nil {
			r.Done()
			return nil, err
		}
	}
	return r, nil
}

// Check is called once the query's snapshots are open. It fails if they may hold half of a write.
func (r *Reading) Check() error {
	if r.store.readers.doubts(r.names) != r.doubts {
		return ErrInDoubt.Errorf("a shard failed or stalled in the middle of a write to a table that this query reads; run the query again")
	}
	return r.store.Catalog().CheckPublished(r.names)
}

// Done ends the query. It may be called more than once.
func (r *Reading) Done() {
	r.done.Do(func() { r.store.readers.end(r) })
}

// gatePatience is how long a commit may keep the readers of other tables waiting.
const gatePatience = 2 * time.Second

// blockSnapshots keeps readers from opening snapshots until reopen is called. If that takes long it lets those
// of other tables through; one of these tables that got past Read before then fails its Check.
func (s *Store) blockSnapshots(tables []schema.Name) (reopen func()) {
	s.readers.add(&s.readers.excluding, tables, 1)
	s.cluster.Gate.Lock()
	unlock := sync.OnceFunc(s.cluster.Gate.Unlock)
	impatience := time.AfterFunc(gatePatience, func() {
		s.readers.add(&s.readers.doubted, tables, 1)
		unlock()
	})
	return func() {
		impatience.Stop()
		unlock()
		s.readers.add(&s.readers.excluding, tables, -1)
	}
}
