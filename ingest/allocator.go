package ingest

import (
	"context"
	"math"
	"sync"

	"kintsugi/backends"
	"kintsugi/schema"
)

var errNoMoreIDs = schema.Code{Number: 1467, State: "HY000"}.Errorf("Failed to read auto-increment value from storage engine")

// allocator gives out a table's AUTO_INCREMENT values. The table's first shard stores the highest, and each router moves that
// by compare-and-set, outside any transaction. All requests that arrive during one such update share the next.
type allocator struct {
	shard *shard
	id    string

	mu      sync.Mutex
	waiting []*idRequest
	serving bool
	// stored is the shard's value as it was last seen.
	stored uint64
	// supplied is the highest value that a client is known to have chosen itself.
	supplied uint64
}

// idRequest asks for some values above a floor. With unused set, it gives back those above the floor up to that one.
type idRequest struct {
	floor, count, unused uint64
	first, last          uint64
	done                 chan error
}

func (s *Store) allocatorOf(t *served) *allocator {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.allocators[t.entry.ID] == nil {
		s.allocators[t.entry.ID] = &allocator{shard: s.shards[t.layout.Shards[0]], id: t.entry.ID}
	}
	return s.allocators[t.entry.ID]
}

// reserve takes up to so many consecutive values above a floor. With a count of 0 it only sees to it that the floor is not given out.
func (a *allocator) reserve(ctx context.Context, floor, count uint64) (first, last uint64, err error) {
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
		return 0, 0, errNoMoreIDs
	}
	return request.first, request.last, nil
}

// giveBack returns the end of a reservation, unless someone has reserved more since.
func (a *allocator) giveBack(ctx context.Context, used, last uint64) error {
	return a.submit(ctx, &idRequest{floor: used, unused: last})
}

func (a *allocator) submit(ctx context.Context, request *idRequest) error {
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

func (a *allocator) serve() {
	for {
		a.mu.Lock()
		requests := a.waiting
		a.waiting, a.serving = nil, len(requests) > 0
		a.mu.Unlock()
		if len(requests) == 0 {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
		err := a.shard.aside(ctx, func(l *link) error { return a.store(ctx, l, requests) })
		cancel()
		for _, request := range requests {
			request.done <- err
		}
	}
}

// store tries again for as long as another router gets in between.
func (a *allocator) store(ctx context.Context, l *link, requests []*idRequest) error {
	a.mu.Lock()
	before, supplied := a.stored, a.supplied
	a.mu.Unlock()
	for {
		after := before
		for _, request := range requests {
			after = request.serve(after, supplied)
		}
		swapped, err := a.compareAndSet(ctx, l, before, after)
		if err != nil {
			return err
		}
		if swapped {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.stored = after
			return nil
		}
		version, err := get(ctx, l, kindCounter, a.id, &before)
		if err == nil && version == 0 {
			before = 0
			err = addIfAbsent(ctx, l, kindCounter, a.id, 1, before)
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

func (a *allocator) compareAndSet(ctx context.Context, l *link, before, after uint64) (swapped bool, err error) {
	if before == after {
		return true, nil
	}
	from, err := encode(before)
	if err != nil {
		return false, err
	}
	to, err := encode(after)
	if err != nil {
		return false, err
	}
	err = l.use(func(conn backends.Conn) error {
		err := conn.Exec(ctx, "UPDATE "+l.name(metaName)+" SET body = "+l.quote(to)+
			" WHERE kind = '"+kindCounter+"' AND name = "+l.quote(a.id)+" AND body = "+l.quote(from))
		swapped = err == nil && conn.Affected() == 1
		return err
	})
	return swapped, err
}
