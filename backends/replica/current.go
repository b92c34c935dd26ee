package replica

import (
	"context"
	"slices"
	"time"

	"kintsugi/backends"
)

const (
	// currentPatience is how long a query waits for a replica. Commits to several shards wait with it, so it is short.
	currentPatience = 20 * time.Millisecond
	currentPoll     = 2 * time.Millisecond
	// behindPause is how long queries leave alone a replica that has kept one waiting in vain.
	behindPause = time.Second
)

// Current implements backends.Replicas.
func (s *Set) Current(ctx context.Context, primary backends.Conn) backends.Conn {
	r := s.nextInStep()
	if r == nil {
		return nil
	}
	end := position{at: time.Now()}
	var err error
	end.text, err = readText(ctx, primary, primary.Dialect().Queries.LogEnd)
	if err != nil || end.text == "" {
		return nil
	}
	conn := r.connectAt(ctx, end)
	if conn == nil && ctx.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		r.behindAt = time.Now()
	}
	return conn
}

// nextInStep picks the replicas in turn. Those that are trusted unchecked may have no position, and so take no load.
func (s *Set) nextInStep() *replica {
	usable, _ := s.usable()
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(usable, func(r *replica) bool { return time.Since(r.behindAt) > behindPause })
	if at < 0 || s.maxLag == 0 {
		return nil
	}
	return usable[at]
}

// connectAt returns nil unless the replica soon reaches a position.
func (r *replica) connectAt(ctx context.Context, p position) backends.Conn {
	// A check that is under way at the end of the wait may finish: interrupting it would take longer.
	const checkPatience = 10 * currentPatience
	deadline := time.Now().Add(currentPatience)
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	conn, err := r.named.Connect(ctx)
	if err != nil {
		return nil
	}
	for {
		applied, err := p.appliedOn(ctx, conn)
		if applied {
			return conn
		}
		if err != nil || time.Now().After(deadline) {
			conn.Release()
			return nil
		}
		time.Sleep(currentPoll)
	}
}
