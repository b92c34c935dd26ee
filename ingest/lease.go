package ingest

import (
	"context"
	"fmt"

	"kintsugi/schema"
)

// ErrLeaseLost is the code of a commit under a lease that another router has taken since.
var ErrLeaseLost = schema.Code{Number: 3101, State: "HY000"}

// Lease is one router's hold on a named position, which the first shard stores. It ends when its
// connection does, or has been silent for backends.WriterTimeout. Each new holder fences off the last.
type Lease struct {
	name     string
	hold     *hold
	epoch    int64
	position []byte
}

// Lease takes the lease of a name. While another holds it, it fails at once with the code ErrLockTimeout.
// It keeps one of the first shard's connections for writers until Release.
func (s *Store) Lease(ctx context.Context, name string) (*Lease, error) {
	lease := &Lease{name: name, hold: s.newHold()}
	l, err := lease.hold.lock(ctx, s.shards[0], []string{lease.lockName()}, 0)
	if err == nil {
		err = l.ensureMeta(ctx)
	}
	if err == nil {
		err = l.transact(ctx, func() (err error) {
			if lease.epoch, err = lockPosition(ctx, l, name, &lease.position); err != nil {
				return err
			}
			lease.epoch++
			return put(ctx, l, kindPosition, name, lease.epoch, lease.position)
		})
	}
	if err != nil {
		lease.Release()
		return nil, err
	}
	return lease, nil
}

func (lease *Lease) lockName() string { return ReservedPrefix + "lease " + lease.name }

// lockPosition reads a position's row once no other transaction has it, and keeps it until this one ends.
func lockPosition(ctx context.Context, l *link, name string, position *[]byte) (epoch int64, err error) {
	err = l.exec(ctx, fmt.Sprintf("UPDATE %s SET version = version WHERE kind = '%s' AND name = %s", l.name(metaName), kindPosition, l.quote(name)))
	if err != nil {
		return 0, err
	}
	return get(ctx, l, kindPosition, name, position)
}

// Position is what was stored when the lease was taken, or nil.
func (lease *Lease) Position() []byte { return lease.position }

// Position is what is stored under a lease's name, or nil. It does not take the lease.
func (s *Store) Position(ctx context.Context, name string) (position []byte, err error) {
	err = s.shards[0].visit(ctx, func(l *link) error {
		_, err := get(ctx, l, kindPosition, name, &position)
		return err
	})
	return position, err
}

// Release gives the lease up.
func (lease *Lease) Release() { lease.hold.release() }

// Advance stores a position as part of the write's decision. The commit fails if the lease has passed to another.
func (w *Write) Advance(lease *Lease, position []byte) { w.positions[lease] = position }

func (w *Write) storePositions(ctx context.Context, l *link) error {
	for lease, position := range w.positions {
		epoch, err := lockPosition(ctx, l, lease.name, new([]byte))
		if err != nil {
			return err
		}
		if epoch != lease.epoch {
			return ErrLeaseLost.Errorf("%s has been taken over by another router", lease.name)
		}
		if err := put(ctx, l, kindPosition, lease.name, epoch, position); err != nil {
			return err
		}
	}
	return nil
}
