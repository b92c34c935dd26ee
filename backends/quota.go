package backends

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/schema"
)

// purpose is what a connection is taken for. Each has its own limit on each server, so that a writer may wait for a reader.
type purpose uint8

const (
	forReading purpose = iota
	forWriting
	forBookkeeping
	// unlimited is for those whose number the router bounds: the snapshots that transactions hold, and the one mover of rows.
	unlimited
	purposes
)

// Borrower is a statement or a transaction that may hold several connections at once. The zero value holds none.
type Borrower struct {
	// held is atomic, since embedded shards and replicas have quotas, and so mutexes, of their own.
	held [purposes]atomic.Int32
}

type (
	borrowerKey  struct{}
	unlimitedKey struct{}
)

// WithBorrower counts the connections that are taken under the context as one borrower's.
// Whoever takes a connection while holding another of the same purpose must have one, or may wait for itself.
func WithBorrower(ctx context.Context, b *Borrower) context.Context {
	return context.WithValue(ctx, borrowerKey{}, b)
}

// Borrowing gives the context a borrower, unless it has one.
func Borrowing(ctx context.Context) context.Context {
	if ctx.Value(borrowerKey{}) != nil {
		return ctx
	}
	return WithBorrower(ctx, &Borrower{})
}

// BeyondLimits takes connections that count against no limit. That is for those which may be held for hours,
// and for which no statement must wait.
func BeyondLimits(ctx context.Context) context.Context {
	return context.WithValue(ctx, unlimitedKey{}, true)
}

// quota counts the connections that one server has lent for one purpose.
type quota struct {
	// first is the limit for a borrower that holds nothing yet, and further that for one that does.
	first, further int
	lent           int
}

// claim is a request for one connection, and later the right to it.
type claim struct {
	quota    *quota
	purpose  purpose
	borrower *Borrower
	// overdrawn marks a claim beyond the quota.
	overdrawn bool
	granted   chan struct{}
}

// quotas decides who gets the next connection, on all servers of a cluster.
//
// With a server for each shard, borrowers take shards in ascending order, and so never wait for each other in a circle.
// That fails where shards share a server: two borrowers may each hold half of its connections, or one may need more than all.
// So there, one borrower at a time may overdraw: it gets the further connections that it needs without waiting.
// It therefore ends, and the next in line takes its turn.
type quotas struct {
	mu sync.Mutex
	// shared says that some server has several shards.
	shared    bool
	waiting   [purposes][]*claim
	overdraft [purposes]overdraft
}

// overdraft has no borrower while it has no claims.
type overdraft struct {
	borrower *Borrower
	claims   int
}

// acquire waits until the claim is granted, at most for the limit unless that is 0. Those who wait are served in order.
func (q *quotas) acquire(ctx context.Context, c *claim, limit time.Duration) error {
	q.mu.Lock()
	if q.grant(c) {
		q.mu.Unlock()
		return nil
	}
	c.granted = make(chan struct{})
	q.waiting[c.purpose] = append(q.waiting[c.purpose], c)
	q.mu.Unlock()

	var expired <-chan time.Time
	if limit > 0 {
		timer := time.NewTimer(limit)
		defer timer.Stop()
		expired = timer.C
	}
	var err error
	select {
	case <-c.granted:
		return nil
	case <-expired:
		err = schema.ErrBusy.Errorf("the server's connections have all been in use for %s; try again, or raise the URL's pool_size", limit)
	case <-ctx.Done():
		err = interrupted(ctx)
	}
	if !q.withdraw(c) {
		q.release(c)
	}
	return err
}

// withdraw reports false if the claim has been granted meanwhile.
func (q *quotas) withdraw(c *claim) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.Index(q.waiting[c.purpose], c)
	if at < 0 {
		return false
	}
	q.waiting[c.purpose] = slices.Delete(q.waiting[c.purpose], at, at+1)
	return true
}

// grant books a claim if there is room for it. The caller holds the mutex.
func (q *quotas) grant(c *claim) bool {
	limit := c.quota.first
	mayOverdraw := q.shared && c.borrower != nil && c.borrower.held[c.purpose].Load() > 0
	if mayOverdraw {
		limit = c.quota.further
	}
	over := &q.overdraft[c.purpose]
	switch {
	case c.quota.lent < limit:
		c.quota.lent++
	case mayOverdraw && (over.borrower == nil || over.borrower == c.borrower):
		c.overdrawn = true
		over.borrower = c.borrower
		over.claims++
	default:
		return false
	}
	if c.borrower != nil {
		c.borrower.held[c.purpose].Add(1)
	}
	return true
}

// release gives up a granted claim, and serves those that this makes room for.
func (q *quotas) release(c *claim) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if c.borrower != nil {
		c.borrower.held[c.purpose].Add(-1)
	}
	if over := &q.overdraft[c.purpose]; c.overdrawn {
		over.claims--
		if over.claims == 0 {
			over.borrower = nil
		}
	} else {
		c.quota.lent--
	}
	q.waiting[c.purpose] = slices.DeleteFunc(q.waiting[c.purpose], func(next *claim) bool {
		if !q.grant(next) {
			return false
		}
		close(next.granted)
		return true
	})
}
