package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"kintsugi/backends"
	"kintsugi/schema"
)

var (
	errUnchecked = errors.New("it has not yet been compared with its primary")
	errUnnoted   = errors.New("the primary failed during a write, so it may lack that write")
)

// checkTimeout bounds one look at a server.
const checkTimeout = 30 * time.Second

type replica struct {
	set               *Set
	url               string
	address, database string
	pool              *backends.Pool
	// named is the pool, with the replica's name on its errors.
	named backends.Backend
	stop  func()

	// The rest is guarded by Set.mu.
	failure error
	// owed is the oldest position that the replica is known to lack.
	owed position
	// proven says that it has once applied a noted position. Until then it may lag by any amount.
	proven bool
	// behindAt is when a query last waited for it in vain.
	behindAt time.Time
	// served is what the log last said of it.
	served bool
}

func (s *Set) newReplica(url string) (_ *replica, err error) {
	r := &replica{set: s, url: url, failure: errUnchecked}
	r.address, r.database = locate(url)
	r.pool, err = s.open(url)
	if err != nil {
		return nil, fmt.Errorf("shard %s, replica %s: %w", s.name, r.address, err)
	}
	r.named = backends.NewReplica(s.name, r.address, r.pool)
	return r, nil
}

func (r *replica) lag() time.Duration {
	if r.owed.at.IsZero() {
		return 0
	}
	return time.Since(r.owed.at)
}

// leftOut says why the replica may not serve.
func (r *replica) leftOut() error {
	switch s := r.set; {
	case r.failure != nil || s.maxLag == 0:
		return r.failure
	case s.floor.at.Before(s.wrote) && s.unnoted != nil:
		return errUnnoted
	case !r.proven:
		return errors.New("it has not yet caught up with its primary")
	case r.lag() > s.maxLag:
		return fmt.Errorf("it lags by more than %s", s.maxLag)
	}
	return nil
}

// check finds how far the replica has come. It asks to run again soon while the answer is about to change.
func (r *replica) check(ctx context.Context) (soon bool) {
	limited, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	s := r.set
	s.mu.Lock()
	owed, latest, unnoted := r.owed, s.latest, s.unnoted
	s.mu.Unlock()
	var err error
	switch {
	case s.maxLag == 0:
		owed, err = r.firstLacked(limited)
	case r.database != s.database:
		err = errors.New("its URL names another database than the primary's")
	case latest.at.IsZero() && unnoted != nil:
		err = fmt.Errorf("its primary's position is unknown: %w", unnoted)
	case latest.at.IsZero():
		return true
	default:
		owed, err = r.firstLacked(limited, owed, latest)
	}
	if ctx.Err() != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.failure = err; err == nil {
		r.proven = r.proven || owed.at.IsZero() || !r.owed.at.IsZero() && owed != r.owed
		r.owed = owed
	}
	r.logChange()
	return !r.owed.at.IsZero() && r.lag() < time.Second
}

func (r *replica) logChange() {
	why := r.leftOut()
	switch was := r.served; {
	case was && why != nil:
		slog.Warn("a replica is left out", "shard", r.set.name, "replica", r.address, "reason", why)
	case !was && why == nil:
		slog.Info("a replica may serve", "shard", r.set.name, "replica", r.address)
	}
	r.served = why == nil
}

// firstLacked returns the first of some positions that the replica has not applied, or none.
func (r *replica) firstLacked(ctx context.Context, positions ...position) (position, error) {
	conn, err := r.pool.Connect(ctx)
	if err != nil {
		return position{}, err
	}
	defer conn.Release()
	if len(positions) == 0 {
		return position{}, conn.Exec(ctx, "SELECT 1")
	}
	for _, p := range positions {
		if applied, err := p.appliedOn(ctx, conn); !applied {
			return p, err
		}
	}
	return position{}, nil
}

// standIn is a connection to a replica.
type standIn struct {
	backends.Conn
	replica *replica
}

// Begin fails unless the replica has this router's writes. It runs under the cluster's gate, so no write to several shards is half done.
func (c standIn) Begin(ctx context.Context, access backends.Access) error {
	s := c.replica.set
	s.mu.Lock()
	floor, known := s.floor, !s.floor.at.Before(s.wrote)
	s.mu.Unlock()
	if s.maxLag > 0 {
		applied, err := floor.appliedOn(ctx, c.Conn)
		if err != nil {
			return err
		}
		if !applied || !known {
			return schema.ErrShardDown.Errorf("replica %s has yet to apply this router's last write (shard %s)", c.replica.address, s.name)
		}
	}
	return c.Conn.Begin(ctx, access)
}
