package txn

import (
	"context"
	"slices"
	"time"

	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/schema"
)

const (
	// LockTimeout is how long a statement waits for a lock: MySQL's own innodb_lock_wait_timeout.
	LockTimeout = 50 * time.Second
	// catalogLock is the name under which the catalog itself is locked. No table can have it.
	catalogLock = meta.ReservedPrefix + "catalog"
)

type lockKey struct {
	shard int
	name  schema.Name
}

// session is one writer's connections and locks.
type session struct {
	store    *Store
	owner    lockOwner
	borrower backends.Borrower
	// conns has a connection, or nil, for each shard.
	conns []*meta.Conn
	// held has the names that are locked on the shards, for as long as the connections last.
	held       map[lockKey]bool
	heartbeats []func()
}

func (s *Store) newSession() *session {
	return &session{store: s, conns: make([]*meta.Conn, len(s.shards())), held: map[lockKey]bool{}}
}

// connect takes a writer's connection to a shard, unless the session has one.
func (ws *session) connect(ctx context.Context, sh *shard) (*meta.Conn, error) {
	if ws.conns[sh.Number] == nil {
		backend, err := sh.ConnectWriter(backends.WithBorrower(ctx, &ws.borrower))
		if err != nil {
			return nil, err
		}
		ws.conns[sh.Number] = sh.Wrap(backend)
		ws.heartbeats = append(ws.heartbeats, ws.conns[sh.Number].KeepAlive())
	}
	return ws.conns[sh.Number], nil
}

// lockInRouter keeps this router's other writers off some names.
func (ws *session) lockInRouter(ctx context.Context, names []schema.Name, wait time.Duration) error {
	for _, name := range slices.Sorted(slices.Values(names)) {
		if _, err := ws.store.locks.acquire(ctx, &ws.owner, resource{name: name}, exclusive, wait); err != nil {
			return err
		}
	}
	return nil
}

// lock keeps every other writer off some names on one shard, waiting at most so long.
// Callers go through the shards in ascending order.
func (ws *session) lock(ctx context.Context, sh *shard, names []schema.Name, wait time.Duration) (*meta.Conn, error) {
	names = ws.notHeld(sh, names)
	if len(names) == 0 {
		return ws.conns[sh.Number], nil
	}
	if err := ws.lockInRouter(ctx, names, wait); err != nil {
		return nil, err
	}
	conn, err := ws.connect(ctx, sh)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, max(wait, backends.BriefLockWait), meta.LockTimedOut(names[0]))
	defer cancel()
	for _, name := range names {
		if err := conn.Lock(ctx, name, wait > 0); err != nil {
			return conn, err
		}
	}
	if err := conn.WithdrawPermits(ctx, names); err != nil {
		return conn, err
	}
	for _, name := range names {
		ws.held[lockKey{sh.Number, name}] = true
	}
	return conn, nil
}

// notHeld lists, in order, the names that are not yet held on a shard.
func (ws *session) notHeld(sh *shard, names []schema.Name) []schema.Name {
	names = slices.DeleteFunc(slices.Clone(names), func(name schema.Name) bool { return ws.held[lockKey{sh.Number, name}] })
	slices.Sort(names)
	return slices.Compact(names)
}

// connected lists the connections in ascending order of shard.
func (ws *session) connected() []*meta.Conn {
	return slices.DeleteFunc(slices.Clone(ws.conns), func(conn *meta.Conn) bool { return conn == nil })
}

// release rolls back what is open, and frees every lock. The session may be used again.
func (ws *session) release() {
	for _, stop := range ws.heartbeats {
		stop()
	}
	_ = inParallel(ws.connected(), func(conn *meta.Conn) error {
		conn.Release()
		ws.store.shards()[conn.Shard.Number].writtenSinceSurvey.Store(true)
		return nil
	})
	ws.store.locks.release(&ws.owner, nil)
	ws.heartbeats = nil
	clear(ws.conns)
	clear(ws.held)
}

// releaseAllBut frees the locks on all but some names. If it cannot, it frees all.
func (ws *session) releaseAllBut(ctx context.Context, kept []schema.Name) {
	for key := range ws.held {
		if slices.Contains(kept, key.name) {
			continue
		}
		conn := ws.conns[key.shard]
		if _, err := conn.CallLock(ctx, conn.Shard.Dialect().Locks.Free, key.name); err != nil {
			ws.release()
			return
		}
		delete(ws.held, key)
	}
	for _, conn := range ws.connected() {
		ws.store.shards()[conn.Shard.Number].writtenSinceSurvey.Store(true)
	}
	ws.store.locks.release(&ws.owner, func(of resource) bool { return of.row == 0 && slices.Contains(kept, of.name) })
}
