package txn

import (
	"context"
	"slices"
	"sync"
	"time"

	"kintsugi/meta"
	"kintsugi/schema"
)

// lockMode says who else may have a lock. Those who change single rows share the lock of their table.
type lockMode uint8

const (
	shared lockMode = iota + 1
	exclusive
)

// resource is a table or another name, or one row of a table.
type resource struct {
	name schema.Name
	// row is a hash of one of the row's unique keys, or 0 for the name itself.
	row uint64
}

// lockManager queues this router's writers, so that they wait without a connection, and finds their deadlocks at once.
// It is all that an embedded shard needs. On a server, the engine's locks keep other routers out too.
type lockManager struct {
	mu     sync.Mutex
	queues map[resource]*lockQueue
}

// lockOwner is one writer. The manager's mutex guards it.
type lockOwner struct {
	held    map[resource]lockMode
	waiting *lockRequest
	// yields says that the writer soon gives up any wait, so that nobody else need give way to it.
	yields bool
}

type lockQueue struct {
	holders []*lockOwner
	waiters []*lockRequest
}

type lockRequest struct {
	owner   *lockOwner
	of      resource
	mode    lockMode
	granted chan struct{}
}

// acquire waits at most so long for a lock, and reports whether the owner had it already.
func (m *lockManager) acquire(ctx context.Context, owner *lockOwner, of resource, mode lockMode, wait time.Duration) (had bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if owner.held[of] >= mode {
		return true, nil
	}
	request := m.enqueue(owner, of, mode)
	if owner.waiting == nil {
		return false, nil
	}
	if wait == 0 {
		m.withdraw(request)
		return false, meta.LockTimedOut(of.name)
	}
	if m.reaches(owner, owner, map[*lockOwner]bool{}) {
		m.withdraw(request)
		return false, deadlock("another transaction waits for this one, and holds a lock in table " + string(of.name))
	}
	request.granted = make(chan struct{})
	ctx, cancel := context.WithTimeoutCause(ctx, wait, meta.LockTimedOut(of.name))
	defer cancel()
	m.mu.Unlock()
	select {
	case <-request.granted:
	case <-ctx.Done():
	}
	m.mu.Lock()
	if owner.waiting == nil {
		return false, nil
	}
	m.withdraw(request)
	return false, context.Cause(ctx)
}

func deadlock(cause string) error {
	return schema.ErrDeadlock.Errorf("Deadlock found when trying to get lock; try restarting transaction: %s", cause)
}

// enqueue grants the request if it can. An owner that has the lock shared goes first, as the others may be waiting for it.
func (m *lockManager) enqueue(owner *lockOwner, of resource, mode lockMode) *lockRequest {
	if m.queues == nil {
		m.queues = map[resource]*lockQueue{}
	}
	queue := m.queues[of]
	if queue == nil {
		queue = &lockQueue{}
		m.queues[of] = queue
	}
	place := len(queue.waiters)
	if owner.held[of] == shared {
		place = 0
	}
	request := &lockRequest{owner: owner, of: of, mode: mode}
	owner.waiting, queue.waiters = request, slices.Insert(queue.waiters, place, request)
	m.grant(of)
	return request
}

func (m *lockManager) withdraw(request *lockRequest) {
	queue := m.queues[request.of]
	queue.waiters = slices.DeleteFunc(queue.waiters, func(other *lockRequest) bool { return other == request })
	request.owner.waiting = nil
	m.grant(request.of)
}

// grant serves a queue in order, as far as it can.
func (m *lockManager) grant(of resource) {
	queue := m.queues[of]
	for len(queue.waiters) > 0 && !slices.ContainsFunc(queue.holders, queue.waiters[0].conflicts) {
		request := queue.waiters[0]
		owner := request.owner
		if owner.held == nil {
			owner.held = map[resource]lockMode{}
		}
		if owner.held[of] == 0 {
			queue.holders = append(queue.holders, owner)
		}
		owner.held[of], owner.waiting, queue.waiters = request.mode, nil, queue.waiters[1:]
		if request.granted != nil {
			close(request.granted)
		}
	}
	if len(queue.holders) == 0 {
		delete(m.queues, of)
	}
}

func (r *lockRequest) conflicts(holder *lockOwner) bool {
	return holder != r.owner && (r.mode == exclusive || holder.held[r.of] == exclusive)
}

// reaches reports whether one owner waits for another, directly or through others.
func (m *lockManager) reaches(from, to *lockOwner, visited map[*lockOwner]bool) bool {
	request := from.waiting
	if request == nil || visited[from] || from.yields && from != to {
		return false
	}
	visited[from] = true
	leads := func(next *lockOwner) bool { return next == to || m.reaches(next, to, visited) }
	queue := m.queues[request.of]
	for _, holder := range queue.holders {
		if request.conflicts(holder) && leads(holder) {
			return true
		}
	}
	place := slices.Index(queue.waiters, request)
	return place > 0 && leads(queue.waiters[place-1].owner)
}

// release frees an owner's locks, but for those that are to be kept.
func (m *lockManager) release(owner *lockOwner, kept func(resource) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for of := range owner.held {
		if kept != nil && kept(of) {
			continue
		}
		queue := m.queues[of]
		queue.holders = slices.DeleteFunc(queue.holders, func(other *lockOwner) bool { return other == owner })
		delete(owner.held, of)
		m.grant(of)
	}
}

// mode is how an owner holds a name, or 0.
func (m *lockManager) mode(owner *lockOwner, name schema.Name) lockMode {
	m.mu.Lock()
	defer m.mu.Unlock()
	return owner.held[resource{name: name}]
}

func (m *lockManager) count(owner *lockOwner) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(owner.held)
}

// awaited reports whether anyone waits for one of an owner's locks.
func (m *lockManager) awaited(owner *lockOwner) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for of := range owner.held {
		if slices.ContainsFunc(m.queues[of].waiters, func(request *lockRequest) bool { return !request.owner.yields }) {
			return true
		}
	}
	return false
}
