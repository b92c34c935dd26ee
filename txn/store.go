package txn

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/meta"
	"kintsugi/schema"
)

// Down is why a shard could not be used when it was last looked at, or nil.
func (s *Store) Down(shard int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.shards()[shard].down, s.shards()[shard].mismatch)
}

// Store is the catalog and the way to write, over one cluster.
type Store struct {
	cluster *backends.Cluster
	// members is replaced under mu, by one who holds reloading.
	members   atomic.Pointer[membership]
	reloading sync.Mutex
	catalog   atomic.Pointer[catalog.Catalog]
	locks     lockManager
	readers   readers
	guard     ReadGuard
	maintain  Maintainer
	// opened says that the topology has been held against all copies of the catalog that could be read.
	opened atomic.Bool
	slots  slotPool
	// permanent is set in a store of temporary tables. It is the store that has the databases.
	permanent *Store
	// switchSeenAt is when the store last learned that a table had switched to new shards.
	switchSeenAt atomic.Pointer[time.Time]
	// scatteredRows counts the rows of scattered tables, which go to the shards in turn.
	scatteredRows atomic.Uint64

	// background is the context of the watchers.
	background context.Context
	stop       context.CancelFunc
	watchers   sync.WaitGroup

	mu          sync.Mutex
	definitions *catalog.Definitions
	statistics  map[string]datedStatistics
	breaches    meta.Breaches
	// doubts and running go by the ids of writes. Running lists this router's own.
	doubts  map[string]doubt
	running map[string]bool
	// allocators goes by the storage keys of tables.
	allocators map[string]*meta.Allocator
}

// shard is a backend, with what is known of it.
type shard struct {
	*meta.Shard

	// readOnly says that the shard has refused a copy of the catalog.
	readOnly atomic.Bool
	// writtenSinceSurvey says that a writer has let go of the shard.
	writtenSinceSurvey atomic.Bool
	// surveying is held by the one survey that runs.
	surveying chan struct{}
	// observing is held by the one who renews the observation.
	observing   chan struct{}
	observation atomic.Pointer[observation]
	commits     commitLog
	queue       commitQueue

	// The rest is guarded by Store.mu.
	surveyed bool
	// down is why the last survey failed. mismatch is why the database is not the one that was expected.
	down, mismatch error
	// version is that of the shard's copy of the catalog.
	version int64
	records []*meta.Record
	// tables lists those that Kintsugi did not make, as they were at listedAt. Listing took listingCost.
	tables      []*schema.Table
	listedAt    time.Time
	listingCost time.Duration
	// listedPosition is where the server's log stood before that listing. It was last asked for at askedAt.
	listedPosition string
	askedAt        time.Time
}

type datedStatistics struct {
	*schema.Statistics
	version int64
}

// Open reads the catalog and finishes the writes that were cut off. It refuses a topology that
// does not match where the rows lie, and moves the catalog to a new warehouse. A shard that is down is left for later.
func Open(ctx context.Context, topology *config.Topology, cluster *backends.Cluster) (*Store, error) {
	s := &Store{
		cluster: cluster, definitions: &catalog.Definitions{},
		statistics: map[string]datedStatistics{}, doubts: map[string]doubt{}, running: map[string]bool{},
		allocators: map[string]*meta.Allocator{},
	}
	var shards []*shard
	for number, backend := range cluster.Shards() {
		shards = append(shards, s.newShard(backend, number))
	}
	s.members.Store(newMembership(topology, shards))
	if err := s.loadBreaches(); err != nil {
		return nil, err
	}
	s.publish()
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	s.background, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, sh := range shards {
		s.watchers.Go(func() { s.watch(s.background, sh) })
	}
	return s, nil
}

func (s *Store) start(ctx context.Context) error {
	// The shards that are down are named by the statements that need them.
	_ = inParallel(s.shards(), func(sh *shard) error { return s.survey(ctx, sh, 0) })
	if err := errors.Join(ctx.Err(), s.firstMismatch()); err != nil {
		return err
	}
	for _, sh := range s.shards() {
		s.recoverOn(ctx, sh, 0)
	}
	if err := s.moveAuthority(ctx); err != nil {
		return err
	}
	s.opened.Store(true)
	return errors.Join(ctx.Err(), s.checkShardOrder(s.knownDefinitions()))
}

// firstMismatch finds the first way in which the topology contradicts what is stored.
func (s *Store) firstMismatch() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sh := range s.shards() {
		if sh.mismatch != nil {
			return sh.mismatch
		}
		if errors.Is(sh.down, backends.ErrUnsupportedServer) {
			return sh.down
		}
	}
	for _, t := range s.Catalog().All() {
		if t.Kind() == catalog.Own && t.Fault != nil {
			return t.Fault
		}
	}
	return nil
}

// Close stops the work in the background. It leaves the cluster open.
func (s *Store) Close() error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	s.stop()
	s.watchers.Wait()
	return nil
}

// Catalog is the latest that is known.
func (s *Store) Catalog() *catalog.Catalog { return s.catalog.Load() }

func (s *Store) knownDefinitions() *catalog.Definitions {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.definitions
}

// Workspace lends a connection to the router's own engine, for work on more rows than memory holds.
func (s *Store) Workspace(ctx context.Context) (backends.Workspace, error) {
	return s.cluster.Combiner.Workspace(ctx)
}

// inParallel does the work for each item side by side, and returns the first item's failure.
func inParallel[T any](items []T, work func(T) error) error {
	if len(items) == 1 {
		return work(items[0])
	}
	failures := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { failures[i] = work(item) })
	}
	group.Wait()
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return nil
}
