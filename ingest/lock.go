package ingest

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

const (
	// LockTimeout is how long a statement waits for a lock: MySQL's own innodb_lock_wait_timeout.
	LockTimeout = 50 * time.Second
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

// hold is one writer's connections and locks.
type hold struct {
	store *Store
	owner lockOwner
	// links has a connection, or nil, for each shard.
	links []*link
	// held has the names that are locked on the shards, for as long as the connections last.
	held  map[lockKey]bool
	beats []func()
}

func (s *Store) newHold() *hold {
	return &hold{store: s, links: make([]*link, len(s.shards)), held: map[lockKey]bool{}}
}

// connect takes a writer's connection to a shard, unless the hold has one.
func (h *hold) connect(ctx context.Context, sh *shard) (*link, error) {
	if h.links[sh.number] == nil {
		conn, err := sh.Reserve(ctx)
		if err != nil {
			return nil, err
		}
		h.links[sh.number] = &link{shard: sh, conn: conn}
		h.beats = append(h.beats, h.links[sh.number].keepAlive())
	}
	return h.links[sh.number], nil
}

// lockInRouter keeps this router's other writers off some names.
func (h *hold) lockInRouter(ctx context.Context, names []string, wait time.Duration) error {
	for _, name := range slices.Sorted(slices.Values(names)) {
		if _, err := h.store.locks.acquire(ctx, &h.owner, resource{name: name}, exclusive, wait); err != nil {
			return err
		}
	}
	return nil
}

// lock keeps every other writer off some names on one shard, waiting at most so long.
// Callers go through the shards in ascending order.
func (h *hold) lock(ctx context.Context, sh *shard, names []string, wait time.Duration) (*link, error) {
	names = h.lacking(sh, names)
	if len(names) == 0 {
		return h.links[sh.number], nil
	}
	if err := h.lockInRouter(ctx, names, wait); err != nil {
		return nil, err
	}
	l, err := h.connect(ctx, sh)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, max(wait, backends.BriefLockWait), busy(names[0]))
	defer cancel()
	for _, name := range names {
		if err := l.lock(ctx, name, wait > 0); err != nil {
			return l, err
		}
	}
	if err := l.withdrawPermits(ctx, names); err != nil {
		return l, err
	}
	for _, name := range names {
		h.held[lockKey{sh.number, name}] = true
	}
	return l, nil
}

// lacking lists, in order, the names that are not yet held on a shard.
func (h *hold) lacking(sh *shard, names []string) []string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return h.held[lockKey{sh.number, name}] })
	slices.Sort(names)
	return slices.Compact(names)
}

// lockNumber stands for a name among a server's advisory locks. It is above 1.
func lockNumber(name string) int64 {
	sum := sha256.Sum256([]byte(ReservedPrefix + name))
	return int64(binary.BigEndian.Uint64(sum[:])>>1) | 2
}

func (l *link) lock(ctx context.Context, name string, wait bool) error {
	locks := l.shard.Dialect().Locks
	if wait {
		return l.takeLock(ctx, locks.Await, name)
	}
	return l.takeLock(ctx, locks.Try, name)
}

// takeLock runs a lock's statement, and sees to it that the connection's locks end when it is released.
func (l *link) takeLock(ctx context.Context, statement rewrite.LockCall, name string) error {
	if statement.OutlastsTransaction {
		l.conn.BeforeRelease(l.shard.Dialect().Locks.FreeAll)
	}
	done, err := l.callLock(ctx, statement, name)
	if err == nil && !done {
		return errors.Join(context.Cause(ctx), busy(strings.TrimPrefix(name, ReservedPrefix)))
	}
	return err
}

// callLock reports whether the call has succeeded. One that the engine has no need of always does.
func (l *link) callLock(ctx context.Context, call rewrite.LockCall, name string) (bool, error) {
	if call.SQL == "" {
		return true, nil
	}
	rows, err := l.rows(ctx, "SELECT "+call.On(strconv.FormatInt(lockNumber(name), 10)), numberType)
	return err == nil && rows[0][0].Int() == 1, err
}

// keepAlive tells the server that the writer lives, until stop is called. A failure shows at the connection's next use.
func (l *link) keepAlive() (stop func()) {
	const interval = backends.WriterTimeout / 4
	var timer atomic.Pointer[time.Timer]
	timer.Store(time.AfterFunc(interval, func() {
		ctx, cancel := context.WithTimeout(context.Background(), backends.WriterTimeout)
		defer cancel()
		if l.mu.TryLock() {
			_ = l.conn.Exec(ctx, "SELECT 1")
			l.mu.Unlock()
		}
		if running := timer.Load(); running != nil {
			running.Reset(interval)
		}
	}))
	return func() { timer.Swap(nil).Stop() }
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
	h.store.locks.release(&h.owner, nil)
	h.beats = nil
	clear(h.links)
	clear(h.held)
}

// releaseAllBut frees the locks on all but some names. If it cannot, it frees all.
func (h *hold) releaseAllBut(ctx context.Context, kept []string) {
	for key := range h.held {
		if slices.Contains(kept, key.name) {
			continue
		}
		l := h.links[key.shard]
		if _, err := l.callLock(ctx, l.shard.Dialect().Locks.Free, key.name); err != nil {
			h.release()
			return
		}
		delete(h.held, key)
	}
	for _, l := range h.connected() {
		l.shard.stirred.Store(true)
	}
	h.store.locks.release(&h.owner, func(of resource) bool { return of.row == 0 && slices.Contains(kept, of.name) })
}
