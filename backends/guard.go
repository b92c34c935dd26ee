package backends

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/schema"
)

// errRefused is the cause of a failed dial that the server itself answered, which shows that it lives.
var errRefused = errors.New("the server refused the connection")

// roundsPerTimeout is how often a guard looks, within the time that it allows a silence.
const roundsPerTimeout = 5

// guard tells a slow query from a server that has stopped answering. While any connection has been
// out for a whole round, it asks the server for a sign of life on a connection of its own. After
// a silence it cuts the connections, and refuses new ones until the server is heard again.
type guard struct {
	name          string
	timeout, wait time.Duration
	dial          func(context.Context) (Session, error)
	silent        atomic.Bool

	ctx      context.Context
	stop     context.CancelFunc
	watching sync.WaitGroup

	mu    sync.Mutex
	loans map[*conn]loan
	round int
	awake bool
}

// loan has no session while its first is being dialed.
type loan struct {
	session Session
	round   int
}

// Guard bounds how long the server may stay silent, and how long a statement may wait for a connection.
// It is called before the pool is used. The name is for the log.
func (p *Pool) Guard(name string, silence, wait time.Duration) {
	g := &guard{name: name, timeout: silence, wait: wait, dial: p.dial, loans: map[*conn]loan{}}
	g.ctx, g.stop = context.WithCancel(context.Background())
	p.guard, p.writers.guard, p.helpers.guard = g, g, g
}

// lend notes a connection's present session. It fails while the server is silent.
func (g *guard) lend(c *conn, session Session) error {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.silent.Load() {
		return g.silence()
	}
	if g.loans[c] = (loan{session, g.round}); !g.awake && g.ctx.Err() == nil {
		g.awake = true
		g.watching.Go(g.watch)
	}
	return nil
}

func (g *guard) forget(c *conn) {
	if g != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.loans, c)
	}
}

func (g *guard) silence() error {
	return schema.ErrShardDown.Errorf("the server has not answered for %s", g.timeout)
}

// explain gives the reason for a lost connection that the guard has cut.
func (g *guard) explain(err error) error {
	if g != nil && g.silent.Load() && schema.HasCode(err, schema.ErrShardDown) {
		return g.silence()
	}
	return err
}

func (g *guard) close() {
	if g != nil {
		g.mu.Lock()
		g.stop()
		g.mu.Unlock()
		g.watching.Wait()
	}
}

// nextRound reports whether there is anything to watch, and whether the server should be asked.
func (g *guard) nextRound() (awake, ask bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	ask = g.silent.Load()
	for _, l := range g.loans {
		ask = ask || l.round < g.round
	}
	g.round++
	g.awake = ask || len(g.loans) > 0
	return g.awake, ask
}

func (g *guard) watch() {
	var probe Session
	defer func() {
		if probe != nil {
			probe.Close()
		}
	}()
	for heard := time.Now(); ; {
		select {
		case <-g.ctx.Done():
			return
		case <-time.After(min(g.timeout/roundsPerTimeout, time.Second)):
		}
		switch awake, ask := g.nextRound(); {
		case !awake:
			return
		case !ask || g.ask(&probe):
			if heard = time.Now(); g.silent.Swap(false) {
				slog.Info("a server answers again", "server", g.name)
			}
		case time.Since(heard) >= g.timeout && g.ctx.Err() == nil:
			g.cut()
		}
	}
}

// ask reports whether the server gave any answer.
func (g *guard) ask(probe *Session) bool {
	ctx, cancel := context.WithTimeout(g.ctx, g.timeout)
	defer cancel()
	if *probe == nil {
		session, err := g.dial(ctx)
		if err == nil {
			*probe = session
		}
		return err == nil || errors.Is(err, errRefused)
	}
	session := *probe
	spare := context.AfterFunc(ctx, session.Sever)
	err := session.Exec("SELECT 1")
	if !spare() || err != nil {
		session.Close()
		*probe = nil
	}
	return err == nil
}

func (g *guard) cut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.silent.Swap(true) {
		return
	}
	slog.Warn("a server has stopped answering", "server", g.name, "timeout", g.timeout)
	for _, l := range g.loans {
		if l.session != nil {
			// Closing a TLS connection may wait for the server.
			g.watching.Go(l.session.Sever)
		}
	}
}

// Usage counts a pool's connections, for readers and writers together.
type Usage struct {
	// Size is the cap of each of the two.
	Size, Lent, Idle, Waiting int
	// Silent says that the server has stopped answering.
	Silent bool
}

// Usage says how the pool is used now.
func (p *Pool) Usage() Usage {
	u := Usage{Size: cap(p.lent), Silent: p.guard != nil && p.guard.silent.Load()}
	for _, pool := range []*Pool{p, p.writers, p.helpers} {
		pool.mu.Lock()
		u.Lent, u.Idle, u.Waiting = u.Lent+len(pool.lent), u.Idle+len(pool.idle), u.Waiting+int(pool.waiting.Load())
		pool.mu.Unlock()
	}
	return u
}

// await takes a place among the lent connections. Those who wait are served in order.
func (p *Pool) await(ctx context.Context) error {
	select {
	case p.lent <- struct{}{}:
		return nil
	default:
	}
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	var expired <-chan time.Time
	if p.guard != nil {
		expired = time.After(p.guard.wait)
	}
	select {
	case p.lent <- struct{}{}:
		return nil
	case <-expired:
		return schema.ErrBusy.Errorf("all %d connections have been in use for %s; try again, or raise the URL's pool_size",
			cap(p.lent), p.guard.wait)
	case <-ctx.Done():
		return interrupted(ctx)
	}
}
