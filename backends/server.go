package backends

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/jackc/puddle/v2"
)

// idleInterval is how long a spare connection may lie unused. Each shard keeps one.
const idleInterval = 20 * time.Second

// Servers makes the pools of a cluster that have one address share one set of limits.
type Servers struct {
	// Silence bounds how long a server may give no answer, and Wait how long a statement may wait for a connection.
	Silence, Wait time.Duration

	quotas    quotas
	mu        sync.Mutex
	byAddress map[string]*server
}

// Add puts a pool, which has not been used yet, under the limits of its server.
func (all *Servers) Add(p *Pool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	address := p.source.Address
	if known := all.byAddress[address]; known != nil && known.join(p) {
		return
	}
	s := newServer(&all.quotas, p)
	s.wait = all.Wait
	s.monitor = newMonitor(address, all.Silence, s, p.source.Dial)
	if all.byAddress == nil {
		all.byAddress = map[string]*server{}
	}
	all.byAddress[address] = s
}

// server bounds the connections to one address: by its quotas those that are lent, and by its capacity those that are kept open.
type server struct {
	quotas *quotas
	// lent is guarded by the quotas' mutex.
	lent [purposes]quota
	wait time.Duration
	// monitor is nil for an embedded shard, and for a pool outside a cluster.
	monitor *monitor

	mu    sync.Mutex
	pools []*Pool
	// size is the largest pool_size of the pools.
	size int
	// open counts the sessions that exist or are being dialed.
	open     int
	trimming *time.Timer
}

func newServer(q *quotas, first *Pool) *server {
	s := &server{quotas: q}
	s.add(first)
	return s
}

// join reports false if the server has been closed with its last pool.
func (s *server) join(p *Pool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pools) == 0 {
		return false
	}
	s.add(p)
	return true
}

func (s *server) add(p *Pool) {
	p.server = s
	s.pools = append(s.pools, p)
	s.size = max(s.size, p.source.Size)

	s.quotas.mu.Lock()
	defer s.quotas.mu.Unlock()
	s.quotas.shared = s.quotas.shared || len(s.pools) > 1
	set := func(use purpose, first, further int) { s.lent[use].first, s.lent[use].further = first, further }
	set(forReading, s.size, s.size)
	set(forWriting, s.size, s.size)
	set(forBookkeeping, s.size/4+1, s.size/4+1)
	set(unlimited, math.MaxInt, math.MaxInt)
	if len(s.pools) > 1 {
		// Statements over many shards leave a fifth to lookups.
		set(forReading, s.size, s.size-s.size/5)
	}
	if len(s.pools) > 1 && len(s.pools) <= s.size {
		// A writer that has begun may hold locks for which the others wait, so it is spared the queue as long as possible.
		// With more shards, the one that overdraws takes as many as the server can be asked for.
		set(forWriting, s.size, 2*s.size)
	}
}

// leave closes the server with its last pool.
func (s *server) leave(p *Pool) {
	s.mu.Lock()
	s.pools = slices.DeleteFunc(s.pools, func(other *Pool) bool { return other == p })
	last := len(s.pools) == 0
	if last && s.trimming != nil {
		s.trimming.Stop()
	}
	s.mu.Unlock()
	if last {
		s.monitor.close()
	}
}

// capacity has room for a statement that reads every shard. The caller holds the mutex.
func (s *server) capacity() int {
	if len(s.pools) == 1 {
		return 2*s.size + s.size/4 + 1
	}
	return s.size + max(s.size, len(s.pools))
}

// makeRoom counts a session that is about to be dialed. At the capacity it gives up an idle one in exchange, if there
// is any, and rather one of the wanted kind. The caller uses that session or closes it.
func (s *server) makeRoom(wanted sessionKind) (spare Session, kind sessionKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trimming == nil && len(s.pools) > 0 {
		s.trimming = time.AfterFunc(idleInterval, s.trim)
	}
	if s.open >= s.capacity() {
		for _, kind := range []sessionKind{wanted, wanted.other()} {
			if spare := s.takeIdle(kind); spare != nil {
				return spare, kind
			}
		}
	}
	s.open++
	return nil, wanted
}

// takeIdle takes from the shard that has the most. The caller holds the mutex.
func (s *server) takeIdle(kind sessionKind) Session {
	for {
		var richest *puddle.Pool[*pooled]
		most := int32(0)
		for _, p := range s.pools {
			if idle := p.sessions[kind].Stat().IdleResources(); idle > most {
				richest, most = p.sessions[kind], idle
			}
		}
		if richest == nil {
			return nil
		}
		taken := false
		spare := removeIdle(richest, func(*puddle.Resource[*pooled], int) bool {
			first := !taken
			taken = true
			return first
		})
		if len(spare) > 0 { // Otherwise a statement was quicker.
			return spare[0]
		}
	}
}

// removeIdle takes the idle sessions that pass a test out of a pool. The test also learns how many others are left.
func removeIdle(from *puddle.Pool[*pooled], test func(r *puddle.Resource[*pooled], others int) bool) (removed []Session) {
	idle := from.AcquireAllIdle()
	for _, r := range slices.Backward(idle) {
		if test(r, len(idle)-len(removed)-1) {
			removed = append(removed, r.Value().Session)
			r.Hijack()
		} else {
			r.ReleaseUnused()
		}
	}
	return removed
}

// uncount notes that a session was closed, or that its dial has failed.
func (s *server) uncount() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open--
}

func (s *server) closeSessions(sessions ...Session) {
	for _, session := range sessions {
		session.Close()
		s.uncount()
	}
}

// trim closes the spare sessions that nobody has needed lately.
func (s *server) trim() {
	s.mu.Lock()
	var spare []Session
	for _, p := range s.pools {
		for _, sessions := range p.sessions {
			spare = append(spare, removeIdle(sessions, func(r *puddle.Resource[*pooled], others int) bool {
				return others > 0 && r.IdleDuration() >= idleInterval
			})...)
		}
	}
	if len(s.pools) > 0 {
		s.trimming.Reset(idleInterval)
	}
	s.mu.Unlock()
	s.closeSessions(spare...)
}
