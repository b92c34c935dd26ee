package ingest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Store is the catalog and the way to write, over one cluster.
type Store struct {
	topology *shardmap.Topology
	cluster  *backends.Cluster
	shards   []*shard
	catalog  atomic.Pointer[Catalog]
	locks    lockManager
	readers  readers
	guard    ReadGuard
	// dealt counts the rows of scattered tables, which go to the shards in turn.
	dealt atomic.Uint64

	stop     context.CancelFunc
	watchers sync.WaitGroup

	mu         sync.Mutex
	document   *document
	statistics map[string]datedStatistics
	breaches   breaches
	// doubts and running go by the ids of writes. Running lists this router's own.
	doubts  map[string]doubt
	running map[string]bool
	// allocators goes by the ids of tables.
	allocators map[string]*allocator
}

// shard is a backend, with what is known of it.
type shard struct {
	backends.Shard
	number int

	hasMeta, readOnly atomic.Bool
	// stirred says that a writer has let go of the shard.
	stirred  atomic.Bool
	founding sync.Mutex
	// surveying is held by the one survey that runs.
	surveying chan struct{}
	// observing is held by the one who renews the observation.
	observing   chan struct{}
	observation atomic.Pointer[observation]
	commits     commitLog

	// The rest is guarded by Store.mu.
	surveyed bool
	// down is why the last survey failed. Misfit is why the database is not the one that was expected.
	down, misfit error
	// version is that of the shard's copy of the catalog.
	version int64
	records []*record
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
// does not match where the rows lie. A shard that is down is left for later.
func Open(ctx context.Context, topology *shardmap.Topology, cluster *backends.Cluster) (*Store, error) {
	s := &Store{
		topology: topology, cluster: cluster, document: &document{},
		statistics: map[string]datedStatistics{}, doubts: map[string]doubt{}, running: map[string]bool{},
		allocators: map[string]*allocator{},
	}
	for number, backend := range cluster.Shards {
		s.shards = append(s.shards, &shard{Shard: backend, number: number, surveying: make(chan struct{}, 1),
			observing: make(chan struct{}, 1)})
	}
	if err := s.loadBreaches(); err != nil {
		return nil, err
	}
	s.publish()
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop = stop
	for _, sh := range s.shards {
		s.watchers.Go(func() { s.watch(background, sh) })
	}
	return s, nil
}

func (s *Store) start(ctx context.Context) error {
	// The shards that are down are named by the statements that need them.
	_ = together(s.shards, func(sh *shard) error { return s.survey(ctx, sh, 0) })
	if err := errors.Join(ctx.Err(), s.mismatch()); err != nil {
		return err
	}
	for _, sh := range s.shards {
		s.recoverOn(ctx, sh, 0)
	}
	return ctx.Err()
}

// mismatch finds the first way in which the topology contradicts what is stored.
func (s *Store) mismatch() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sh := range s.shards {
		if sh.misfit != nil {
			return sh.misfit
		}
		if errors.Is(sh.down, backends.ErrUnsupportedServer) {
			return sh.down
		}
	}
	for _, t := range s.Catalog().tables {
		if t.entry != nil && t.fault != nil {
			return t.fault
		}
	}
	return nil
}

// Close stops the work in the background. It leaves the cluster open.
func (s *Store) Close() error {
	s.stop()
	s.watchers.Wait()
	return nil
}

// Catalog is the latest that is known.
func (s *Store) Catalog() *Catalog { return s.catalog.Load() }

// Workspace lends a connection to the router's own engine, for work on more rows than memory holds.
func (s *Store) Workspace(ctx context.Context) (backends.Workspace, error) {
	return s.cluster.Combiner.Workspace(ctx)
}

func (s *Store) shardNames() []string {
	names := make([]string, len(s.shards))
	for i, sh := range s.shards {
		names[i] = sh.Name
	}
	return names
}

// together does the work for each item side by side, and returns the first item's failure.
func together[T any](items []T, work func(T) error) error {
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

func (sh *shard) embedded() bool { return sh.Dialect().Embedded }

// aside lends the work a connection that no client can hold. The work must not wait for one either.
func (sh *shard) aside(ctx context.Context, work func(*link) error) error {
	conn, err := sh.Aside(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	return work(&link{shard: sh, conn: conn})
}

// visit lends the work a reader's connection.
func (sh *shard) visit(ctx context.Context, work func(*link) error) error {
	conn, err := sh.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	return work(&link{shard: sh, conn: conn})
}
