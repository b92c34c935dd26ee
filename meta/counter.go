package meta

import (
	"context"
	"math"
	"sync"
	"time"

	"kintsugi/backends"
	"kintsugi/schema"
)

// ErrNoMoreIDs says that AUTO_INCREMENT has reached the largest number.
var ErrNoMoreIDs = schema.ErrAutoIncrementFailed.Errorf("Failed to read auto-increment value from storage engine")

// counterTimeout bounds one update of a counter, which serves several clients.
const counterTimeout = time.Minute

// Allocator gives out a table's AUTO_INCREMENT values. The table's first shard stores the highest, and each router moves that
// by compare-and-set, outside any transaction. All requests that arrive during one such update share the next.
type Allocator struct {
	shard *Shard
	key   string

	mu      sync.Mutex
	waiting []*idRequest
	serving bool
	// stored is the shard's value as it was last seen.
	stored uint64
	// supplied is the highest value that a client is known to have chosen itself.
	supplied uint64
}

// NewAllocator serves the counter that a shard stores under a key.
func NewAllocator(sh *Shard, key string) *Allocator { return &Allocator{shard: sh, key: key} }

// idRequest asks for some values above a floor. With unused set, it gives back those above the floor up to that one.
type idRequest struct {
	floor, count, unused uint64
	first, last          uint64
	done                 chan error
}

// Reserve takes up to so many consecutive values above a floor. With a count of 0 it only sees to it that the floor is not given out.
func (a *Allocator) Reserve(ctx context.Context, floor, count uint64) (first, last uint64, err error) {
	a.mu.Lock()
	a.supplied = max(a.supplied, floor)
	covered := count == 0 && floor <= a.stored && !a.serving
	a.mu.Unlock()
	if covered {
		return 0, 0, nil
	}
	request := &idRequest{floor: floor, count: count}
	if err := a.submit(ctx, request); err != nil {
		return 0, 0, err
	}
	if count > 0 && request.first == 0 {
		return 0, 0, ErrNoMoreIDs
	}
	return request.first, request.last, nil
}

// GiveBack returns the end of a reservation, unless someone has reserved more since.
func (a *Allocator) GiveBack(ctx context.Context, used, last uint64) error {
	return a.submit(ctx, &idRequest{floor: used, unused: last})
}

func (a *Allocator) submit(ctx context.Context, request *idRequest) error {
	request.done = make(chan error, 1)
	a.mu.Lock()
	a.waiting = append(a.waiting, request)
	if !a.serving {
		a.serving = true
		go a.serve()
	}
	a.mu.Unlock()
	select {
	case err := <-request.done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (a *Allocator) serve() {
	for {
		a.mu.Lock()
		requests := a.waiting
		a.waiting, a.serving = nil, len(requests) > 0
		a.mu.Unlock()
		if len(requests) == 0 {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), counterTimeout)
		err := a.shard.WithSpareConn(ctx, func(c *Conn) error { return a.store(ctx, c, requests) })
		cancel()
		for _, request := range requests {
			request.done <- err
		}
	}
}

// store tries again for as long as another router gets in between.
func (a *Allocator) store(ctx context.Context, c *Conn, requests []*idRequest) error {
	a.mu.Lock()
	before, supplied := a.stored, a.supplied
	a.mu.Unlock()
	for {
		after := before
		for _, request := range requests {
			after = request.serve(after, supplied)
		}
		swapped, err := a.compareAndSet(ctx, c, before, after)
		if err != nil {
			return err
		}
		if swapped {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.stored = after
			return nil
		}
		version, err := get(ctx, c, kindCounter, a.key, &before)
		if err == nil && version == 0 {
			before = 0
			err = addIfAbsent(ctx, c, kindCounter, a.key, 1, before)
		}
		if err != nil {
			return err
		}
	}
}

// serve gives the counter's value after the request.
func (r *idRequest) serve(highest, supplied uint64) uint64 {
	if r.unused > 0 {
		if highest == r.unused {
			return min(highest, max(r.floor, supplied))
		}
		return highest
	}
	highest = max(highest, r.floor)
	r.first, r.last = highest+1, highest+min(r.count, math.MaxUint64-highest)
	return r.last
}

func (a *Allocator) compareAndSet(ctx context.Context, c *Conn, before, after uint64) (swapped bool, err error) {
	if before == after {
		return true, nil
	}
	from, err := encode(kindCounter, before)
	if err != nil {
		return false, err
	}
	to, err := encode(kindCounter, after)
	if err != nil {
		return false, err
	}
	err = c.Use(func(backend backends.Conn) error {
		err := backend.Exec(ctx, "UPDATE "+c.identifier(TableName)+" SET body = "+c.quote(to)+
			" WHERE kind = '"+kindCounter+"' AND name = "+c.quote(a.key)+" AND body = "+c.quote(from))
		swapped = err == nil && backend.Affected() == 1
		return err
	})
	return swapped, err
}

// Counter is the highest value that a table's AUTO_INCREMENT has reserved, or 0.
func (c *Conn) Counter(ctx context.Context, key string) (highest uint64, err error) {
	_, err = get(ctx, c, kindCounter, key, &highest)
	return highest, err
}

// RemoveCounter forgets a table's AUTO_INCREMENT.
func (c *Conn) RemoveCounter(ctx context.Context, key string) error {
	return c.remove(ctx, kindCounter, key)
}
