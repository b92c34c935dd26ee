// Package replica lets a shard's replicas stand in for it, where that hides no write of this router,
// and take its heavy queries, where that hides no write at all.
//
// The measure is the primary's log: its WAL position, or its set of GTIDs. It is noted after each
// commit, and once a second. A replica serves a statement only if it has applied the position of
// the last commit. Its lag is the age of the oldest noted position that it has yet to apply.
package replica

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"sync"
	"time"

	"kintsugi/backends"
	"kintsugi/schema"
)

// Set is a shard's primary, which it stands for as a Backend, with its replicas.
type Set struct {
	*backends.Pool
	name     string
	database string
	open     func(url string) (*backends.Pool, error)
	// maxLag is 0 where the replicas are trusted unchecked.
	maxLag time.Duration

	mu       sync.Mutex
	replicas []*replica
	turn     int
	// wrote is when the last commit ended. Floor is the first position noted since, and latest the newest of all.
	wrote         time.Time
	floor, latest position
	// unnoted is why the last attempt to note a position failed.
	unnoted    error
	stopNoting func()
}

// NewSet wraps a primary, which has no replicas yet.
func NewSet(name, primaryURL string, primary *backends.Pool, maxLag time.Duration, open func(url string) (*backends.Pool, error)) *Set {
	_, database := locate(primaryURL)
	return &Set{Pool: primary, name: name, database: database, open: open, maxLag: maxLag}
}

// locate takes a URL that the topology has checked.
func locate(text string) (host, database string) {
	u, err := url.Parse(text)
	if err != nil {
		return "", ""
	}
	return u.Host, u.Path
}

// Replace implements backends.Replicas. A replica that stays keeps its connections.
func (s *Set) Replace(urls []string) error {
	s.mu.Lock()
	before := s.replicas
	s.mu.Unlock()
	var after, added []*replica
	for _, text := range urls {
		if at := slices.IndexFunc(before, func(r *replica) bool { return r.url == text }); at >= 0 {
			after = append(after, before[at])
			continue
		}
		r, err := s.newReplica(text)
		if err != nil {
			return errors.Join(err, retire(added))
		}
		after, added = append(after, r), append(added, r)
	}
	for _, r := range added {
		r.stop = repeat(r.check)
	}
	s.mu.Lock()
	s.replicas = after
	s.mu.Unlock()
	switch needed := len(after) > 0 && s.maxLag > 0; {
	case needed && s.stopNoting == nil:
		s.stopNoting = repeat(s.noteInBackground)
	case !needed && s.stopNoting != nil:
		s.stopNoting()
		s.stopNoting = nil
	}
	return retire(slices.DeleteFunc(slices.Clone(before), func(r *replica) bool { return slices.Contains(after, r) }))
}

func retire(replicas []*replica) (err error) {
	for _, r := range replicas {
		if r.stop != nil {
			r.stop()
		}
		err = errors.Join(err, r.pool.Close())
	}
	return err
}

// Close implements backends.Backend.
func (s *Set) Close() error { return errors.Join(s.Replace(nil), s.Pool.Close()) }

// repeat does work now and then once a second, or sooner where the work asks for it.
func repeat(work func(context.Context) (soon bool)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			pause := time.Second
			if work(ctx) {
				pause /= 10
			}
			select {
			case <-ctx.Done():
			case <-time.After(pause):
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// Status implements backends.Replicas.
func (s *Set) Status() (status []backends.ReplicaStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.replicas {
		status = append(status, backends.ReplicaStatus{Address: r.address, Lag: r.lag(), LeftOut: r.leftOut(), Usage: r.pool.Usage()})
	}
	return status
}

// usable lists the replicas that may serve, starting with another each time, and why one of the others may not.
func (s *Set) usable() (usable []*replica, why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn++
	for i := range s.replicas {
		r := s.replicas[(s.turn+i)%len(s.replicas)]
		if err := r.leftOut(); err != nil {
			why = schema.ErrShardDown.Errorf("replica %s is left out: %v", r.address, err)
		} else {
			usable = append(usable, r)
		}
	}
	return usable, why
}

// Usable implements backends.Replicas.
func (s *Set) Usable() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.replicas, func(r *replica) bool { return r.leftOut() == nil })
}

// Borrow implements backends.Replicas.
func (s *Set) Borrow(ctx context.Context) (backends.Conn, error) {
	usable, why := s.usable()
	for _, r := range usable {
		conn, err := r.named.Connect(ctx)
		if err == nil {
			return standIn{conn, r}, nil
		}
		why = err
	}
	return nil, cmp.Or(why, backends.ErrNoReplica)
}
