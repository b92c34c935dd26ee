package ingest

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"kintsugi/backends"
	"kintsugi/schema"
)

const (
	// lockTimeout is MySQL's own innodb_lock_wait_timeout.
	lockTimeout = 50 * time.Second
	// catalogLock is the name under which the catalog itself is locked. No table can have it.
	catalogLock = ReservedPrefix + "catalog"
)

// ErrLockTimeout is the code of a wait for another writer that took too long.
var ErrLockTimeout = schema.Code{Number: 1205, State: "HY000"}

func busy(name string) error {
	return ErrLockTimeout.Errorf("Lock wait timeout exceeded; try restarting transaction: another connection is using %s", name)
}

type lockKey struct {
	shard int
	name  string
}

// localLocks queues this router's writers, so that they wait without a connection. It is all that an embedded shard needs.
type localLocks struct {
	mu     sync.Mutex
	queues map[lockKey]*lockQueue
}

type lockQueue struct {
	turn  chan struct{}
	users int
}

func (l *localLocks) take(ctx context.Context, key lockKey, wait bool) error {
	l.mu.Lock()
	if l.queues == nil {
		l.queues = map[lockKey]*lockQueue{}
	}
	queue := l.queues[key]
	if queue == nil {
		queue = &lockQueue{turn: make(chan struct{}, 1)}
		l.queues[key] = queue
	} else if !wait {
		l.mu.Unlock()
		return busy(key.name)
	}
	queue.users++
	l.mu.Unlock()
	select {
	case queue.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		l.leave(key, false)
		return context.Cause(ctx)
	}
}

func (l *localLocks) leave(key lockKey, holding bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.queues[key]
	if holding {
		<-queue.turn
	}
	if queue.users--; queue.users == 0 {
		delete(l.queues, key)
	}
}

// hold is one writer's connections, with the locks on them.
type hold struct {
	store *Store
	// links has a connection, or nil, for each shard.
	links []*link
	held  map[lockKey]bool
	beats []func()
}

func (s *Store) newHold() *hold {
	return &hold{store: s, links: make([]*link, len(s.shards)), held: map[lockKey]bool{}}
}

// lock takes the names on one shard, waiting at most so long. Callers go through the shards in ascending order.
func (h *hold) lock(ctx context.Context, sh *shard, names []string, wait time.Duration) (*link, error) {
	names = h.lacking(sh, names)
	if len(names) == 0 {
		return h.links[sh.number], nil
	}
	if wait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, wait, busy(names[0]))
		defer cancel()
	}
	taken, err := h.takeLocally(ctx, sh, names, wait > 0)
	if err == nil {
		err = h.takeOnShard(ctx, sh, names, wait > 0)
	}
	for _, key := range taken {
		if err == nil {
			h.held[key] = true
		} else {
			h.store.locks.leave(key, true)
		}
	}
	return h.links[sh.number], err
}

// lacking lists, in order, the names that are not yet held on a shard.
func (h *hold) lacking(sh *shard, names []string) []string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return h.held[lockKey{sh.number, name}] })
	slices.Sort(names)
	return slices.Compact(names)
}

func (h *hold) takeLocally(ctx context.Context, sh *shard, names []string, wait bool) (taken []lockKey, err error) {
	for _, name := range names {
		key := lockKey{sh.number, name}
		if err := h.store.locks.take(ctx, key, wait); err != nil {
			return taken, err
		}
		taken = append(taken, key)
	}
	return taken, nil
}

func (h *hold) takeOnShard(ctx context.Context, sh *shard, names []string, wait bool) error {
	if h.links[sh.number] == nil {
		conn, err := sh.Reserve(ctx)
		if err != nil {
			return err
		}
		h.links[sh.number] = &link{shard: sh, conn: conn}
		h.beats = append(h.beats, h.links[sh.number].keepAlive())
	}
	for _, name := range names {
		if err := h.links[sh.number].lock(ctx, name, wait); err != nil {
			return err
		}
	}
	return nil
}

// lockStatements are an engine's ways with a lock that lasts as long as the connection. Each takes the lock's number,
// and gives 1 for success. An embedded shard needs none.
var lockStatements = map[schema.Engine]struct{ await, try, free string }{
	schema.MySQL: {
		await: "SELECT GET_LOCK(" + mysqlLockName + ", -1)",
		try:   "SELECT GET_LOCK(" + mysqlLockName + ", 0)",
		free:  "SELECT RELEASE_LOCK(" + mysqlLockName + ")",
	},
	schema.Postgres: {
		await: "SELECT 1 FROM pg_advisory_lock(%d)",
		try:   "SELECT CAST(pg_try_advisory_lock(%d) AS INTEGER)",
		free:  "SELECT CAST(pg_advisory_unlock(%d) AS INTEGER)",
	},
}

// mysqlLockName has the database in it, since all databases of a server share its locks.
const mysqlLockName = "CONCAT_WS(' ', 'kintsugi', LEFT(SHA2(DATABASE(), 256), 32), %d)"

func (l *link) lock(ctx context.Context, name string, wait bool) error {
	if wait {
		return l.onLock(ctx, lockStatements[l.shard.engine].await, name)
	}
	return l.onLock(ctx, lockStatements[l.shard.engine].try, name)
}

func (l *link) onLock(ctx context.Context, statement, name string) error {
	if statement == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(ReservedPrefix + name))
	rows, err := l.rows(ctx, fmt.Sprintf(statement, binary.BigEndian.Uint64(sum[:])>>1), numberType)
	if err == nil && rows[0][0].Int() != 1 {
		return errors.Join(context.Cause(ctx), busy(name))
	}
	return err
}

// keepAlive tells the server that the writer lives, until stop is called. A failure shows at the connection's next use.
func (l *link) keepAlive() (stop func()) {
	const interval = backends.WriterTimeout / 4
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
			patient, done := context.WithTimeout(context.Background(), backends.WriterTimeout)
			if l.mu.TryLock() {
				_ = l.conn.Exec(patient, "SELECT 1")
				l.mu.Unlock()
			}
			done()
		}
	}()
	return cancel
}

// connected lists the links in ascending order of shard.
func (h *hold) connected() []*link {
	return slices.DeleteFunc(slices.Clone(h.links), func(l *link) bool { return l == nil })
}

// release rolls back what is open, and frees every lock. The hold may be used again.
func (h *hold) release() {
	for _, stop := range h.beats {
		stop()
	}
	_ = together(h.connected(), func(l *link) error {
		l.release()
		l.shard.stirred.Store(true)
		return nil
	})
	for key := range h.held {
		h.store.locks.leave(key, true)
	}
	h.beats = nil
	clear(h.links)
	clear(h.held)
}

// releaseAllBut frees the locks that are not to be kept. If it cannot, it frees all.
func (h *hold) releaseAllBut(ctx context.Context, kept map[lockKey]bool) {
	for key := range h.held {
		l := h.links[key.shard]
		l.shard.stirred.Store(true)
		if kept[key] {
			continue
		}
		if l.onLock(ctx, lockStatements[l.shard.engine].free, key.name) != nil {
			h.release()
			return
		}
		h.store.locks.leave(key, true)
		delete(h.held, key)
	}
}
