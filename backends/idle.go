package backends

import (
	"slices"
	"time"
)

// idleInterval is how long a spare connection may lie unused. One always stays.
const idleInterval = 20 * time.Second

// watchIdle notes how few connections are idle, and sees to it that spare ones are closed. The caller holds the mutex.
func (p *Pool) watchIdle() {
	if p.unused = min(p.unused, len(p.idle)); len(p.idle) > 1 && p.trimming == nil {
		p.unused, p.trimming = len(p.idle), time.AfterFunc(idleInterval, p.trim)
	}
}

// trim closes the connections that nobody has needed since the timer was set. They lie at the bottom.
func (p *Pool) trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	spare := max(min(p.unused, len(p.idle)-1), 0)
	for _, session := range p.idle[:spare] {
		p.closing.Go(session.Close)
	}
	p.idle, p.trimming = slices.Delete(p.idle, 0, spare), nil
	p.watchIdle()
}
