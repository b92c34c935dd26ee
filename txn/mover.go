package txn

import (
	"context"
	"sync"
	"time"

	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// moveLease names the lease of the one who moves rows. Its position is that one's progress.
const moveLease = meta.ReservedPrefix + "move"

// Mover is the right to move rows between shards, which one router has at a time. Package reshard decides what to move.
//
// It changes each shard through one connection, which holds a lock there. So whatever a former mover still had under way
// is over before the next begins. Any number of goroutines may use it.
type Mover struct {
	store *Store
	lease *Lease
	// turns has a mutex for each shard's connection.
	turns []sync.Mutex
}

// Mover takes the right to move rows. While another has it, it fails at once with the code ErrLockTimeout.
func (s *Store) Mover(ctx context.Context) (*Mover, error) {
	lease, err := s.Lease(backends.BeyondLimits(ctx), moveLease)
	if err != nil {
		return nil, err
	}
	// A former mover can decide nothing any more, so this catalog has the last phase that it reached.
	if err := s.readDigest(ctx, lease.session.conns[0]); err != nil {
		lease.Release()
		return nil, err
	}
	return &Mover{store: s, lease: lease, turns: make([]sync.Mutex, len(lease.session.conns))}, nil
}

// Release gives the right up.
func (m *Mover) Release() { m.lease.Release() }

// MoveProgress is what a mover has last stored, or nil.
func (s *Store) MoveProgress(ctx context.Context) ([]byte, error) { return s.Position(ctx, moveLease) }

// Progress is what was stored when the right was taken, or nil.
func (m *Mover) Progress() []byte { return m.lease.Position() }

// SaveProgress stores something for whoever goes on with the move.
func (m *Mover) SaveProgress(ctx context.Context, progress []byte) error {
	return m.Use(0, func(conn *meta.Conn) error { return conn.PutPosition(ctx, moveLease, m.lease.epoch, progress) })
}

// Reach readies the mover to change some shards. Nothing else may use the mover meanwhile.
func (m *Mover) Reach(ctx context.Context, shards []int) error {
	for _, number := range shards {
		if number >= len(m.turns) {
			return ErrChanged.Errorf("shard %s was added after the move began", m.store.shardNames()[number])
		}
		if _, err := m.lease.session.lock(backends.BeyondLimits(ctx), m.store.shards()[number], []schema.Name{moveLease}, LockTimeout); err != nil {
			return err
		}
	}
	// If the lease's connection still lives, nobody has had the right in between.
	return m.store.readDigest(ctx, m.lease.session.conns[0])
}

// Use gives the work the mover's connection to a shard that it has reached.
func (m *Mover) Use(shard int, work func(*meta.Conn) error) error {
	m.turns[shard].Lock()
	defer m.turns[shard].Unlock()
	return work(m.lease.session.conns[shard])
}

// Read lends the work another connection to a shard, on which each query sees the latest commits.
func (m *Mover) Read(ctx context.Context, shard int, work func(*meta.Conn) error) error {
	return m.store.shards()[shard].WithConn(ctx, work)
}

// ReadSnapshot is Read, with all queries seeing one moment.
func (m *Mover) ReadSnapshot(ctx context.Context, shard int, work func(*meta.Conn) error) error {
	return m.Read(ctx, shard, func(conn *meta.Conn) error {
		if err := conn.Begin(ctx, backends.Snapshot); err != nil {
			return err
		}
		return work(conn)
	})
}

// Dialect is that of a shard.
func (m *Mover) Dialect(shard int) *rewrite.Dialect { return m.store.shards()[shard].Dialect() }

// AwaitNotice returns once no router opens a snapshot for a table as it was before the call.
func (m *Mover) AwaitNotice(ctx context.Context) error {
	if m.store.onlyRouter() {
		return nil
	}
	return sleep(ctx, noticeWait)
}

// AwaitReaders returns once this router's queries and snapshots that use some tables now have ended. It keeps no new one waiting.
func (m *Mover) AwaitReaders(ctx context.Context, names []schema.Name) error {
	const pause = 20 * time.Millisecond
	for _, reading := range m.store.readers.openOn(names) {
		for m.store.readers.isOpen(reading) {
			if err := sleep(ctx, pause); err != nil {
				return err
			}
		}
	}
	return nil
}

// Create makes a table on a shard, whole, in the place of whatever a move that was cut off has made of it.
func (m *Mover) Create(ctx context.Context, shard int, table *schema.Table) error {
	dialect := m.Dialect(shard)
	create, err := dialect.CreateTable(stored(dialect, table))
	if err != nil {
		return err
	}
	return m.Use(shard, func(conn *meta.Conn) error { return conn.Exec(ctx, append(dialect.DropTable(table), create...)...) })
}
