package txn

import (
	"context"
	"time"

	"kintsugi/meta"
	"kintsugi/schema"
)

// ErrLeaseLost is the code of a commit under a lease that another router has taken since.
var ErrLeaseLost = schema.ErrRolledBackInCommit

// Lease is one router's right to a named position, which the authority stores. It ends when its
// connection does, or has been silent for backends.WriterTimeout. Each new holder fences off the last.
type Lease struct {
	name     string
	session  *session
	epoch    int64
	position []byte
}

// Lease takes the lease of a name. While another holds it, it fails at once with the code ErrLockTimeout.
// It keeps one of the authority's connections for writers until Release.
func (s *Store) Lease(ctx context.Context, name string) (*Lease, error) {
	if err := s.checkNothingToMove(); err != nil {
		return nil, err
	}
	lease := &Lease{name: name, session: s.newSession()}
	conn, err := lease.session.lock(ctx, s.shards()[0], []schema.Name{leaseLock(name)}, 0)
	if err == nil {
		err = conn.EnsureMeta(ctx)
	}
	if err == nil {
		err = conn.Transact(ctx, func() (err error) {
			lease.position, lease.epoch, err = conn.LockPosition(ctx, name)
			if err != nil {
				return err
			}
			lease.epoch++
			return conn.PutPosition(ctx, name, lease.epoch, lease.position)
		})
	}
	if err != nil {
		lease.Release()
		return nil, err
	}
	return lease, nil
}

func leaseLock(name string) schema.Name { return schema.Name(meta.ReservedPrefix + "lease " + name) }

// AwaitLease waits for a lease as long as a statement does for a lock.
func (s *Store) AwaitLease(ctx context.Context, name string) (*Lease, error) {
	const pause = 20 * time.Millisecond
	for deadline := time.Now().Add(LockTimeout); ; {
		lease, err := s.Lease(ctx, name)
		switch {
		case !schema.HasCode(err, schema.ErrLockTimeout):
			return lease, err
		case time.Now().After(deadline):
			return nil, schema.ErrLockTimeout.Errorf("another router still holds %s; try again", name)
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// StorePosition is Advance, in a write that changes nothing else.
func (s *Store) StorePosition(ctx context.Context, lease *Lease, position []byte) error {
	w := s.Begin()
	w.Advance(lease, position)
	return w.Commit(ctx)
}

// EditPosition replaces what is stored under a name, which may be nil. It holds the lease only meanwhile.
func (s *Store) EditPosition(ctx context.Context, name string, edit func(stored []byte) ([]byte, error)) error {
	lease, err := s.AwaitLease(ctx, name)
	if err != nil {
		return err
	}
	defer lease.Release()
	edited, err := edit(lease.Position())
	if err != nil {
		return err
	}
	return s.StorePosition(ctx, lease, edited)
}

// Position is what was stored when the lease was taken, or nil.
func (lease *Lease) Position() []byte { return lease.position }

// Position is what is stored under a lease's name, or nil. It does not take the lease.
func (s *Store) Position(ctx context.Context, name string) (position []byte, err error) {
	err = s.shards()[0].WithConn(ctx, func(conn *meta.Conn) error {
		position, _, err = conn.Position(ctx, name)
		return err
	})
	return position, err
}

// PositionNames lists the names under which positions are stored.
func (s *Store) PositionNames(ctx context.Context) (names []string, err error) {
	err = s.shards()[0].WithConn(ctx, func(conn *meta.Conn) error {
		names, err = conn.PositionNames(ctx)
		return err
	})
	return names, err
}

// Release gives the lease up.
func (lease *Lease) Release() { lease.session.release() }

// Advance stores a position as part of the write's decision. The commit fails if the lease has passed to another.
func (w *Write) Advance(lease *Lease, position []byte) { w.commit.positions[lease] = position }

func (c *committer) storePositions(ctx context.Context, conn *meta.Conn) error {
	for lease, position := range c.positions {
		_, epoch, err := conn.LockPosition(ctx, lease.name)
		if err != nil {
			return err
		}
		if epoch != lease.epoch {
			return ErrLeaseLost.Errorf("%s has been taken over by another router", lease.name)
		}
		if err := conn.PutPosition(ctx, lease.name, epoch, position); err != nil {
			return err
		}
	}
	return nil
}
