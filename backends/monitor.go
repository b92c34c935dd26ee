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

// roundsPerTimeout is how often a monitor looks, within the time that it allows a silence.
const roundsPerTimeout = 5

// monitor tells a slow query from a server that has stopped answering. While any connection has been
// out for a whole round, it asks the server for a sign of life on a connection of its own. After
// a silence it cuts the connections, and refuses new ones until the server is heard again. A nil monitor does nothing.
type monitor struct {
	address string
	timeout time.Duration
	server  *server
	dial    func(context.Context) (Session, error)
	silent  atomic.Bool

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

func newMonitor(address string, timeout time.Duration, s *server, dial func(context.Context) (Session, error)) *monitor {
	m := &monitor{address: address, timeout: timeout, server: s, dial: dial, loans: map[*conn]loan{}}
	m.ctx, m.stop = context.WithCancel(context.Background())
	return m
}

func (m *monitor) isSilent() bool { return m != nil && m.silent.Load() }

// track notes a connection's present session. It fails while the server is silent.
func (m *monitor) track(c *conn, session Session) error {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.silent.Load() {
		return m.silence()
	}
	m.loans[c] = loan{session, m.round}
	if !m.awake && m.ctx.Err() == nil {
		m.awake = true
		m.watching.Go(m.watch)
	}
	return nil
}

func (m *monitor) forget(c *conn) {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.loans, c)
	}
}

func (m *monitor) silence() error {
	return schema.ErrShardDown.Errorf("the server has not answered for %s", m.timeout)
}

// explain gives the reason for a lost connection that the monitor has cut.
func (m *monitor) explain(err error) error {
	if m.isSilent() && schema.HasCode(err, schema.ErrShardDown) {
		return m.silence()
	}
	return err
}

func (m *monitor) close() {
	if m != nil {
		m.mu.Lock()
		m.stop()
		m.mu.Unlock()
		m.watching.Wait()
	}
}

// nextRound reports whether there is anything to watch, and whether the server should be asked.
func (m *monitor) nextRound() (awake, ask bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ask = m.silent.Load()
	for _, l := range m.loans {
		ask = ask || l.round < m.round
	}
	m.round++
	m.awake = ask || len(m.loans) > 0
	return m.awake, ask
}

func (m *monitor) watch() {
	var probe Session
	closeProbe := func() {
		if probe != nil {
			m.server.closeSessions(probe)
			probe = nil
		}
	}
	defer closeProbe()
	heard := time.Now()
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-time.After(min(m.timeout/roundsPerTimeout, time.Second)):
		}
		awake, ask := m.nextRound()
		if !awake {
			return
		}
		answers := true
		switch {
		case ask && probe == nil:
			probe, answers = m.dialProbe()
		case ask:
			answers = m.ping(probe)
		}
		if !ask || !answers {
			closeProbe()
		}
		if answers {
			heard = time.Now()
			if m.silent.Swap(false) {
				slog.Info("a server answers again", "server", m.address)
			}
		} else if time.Since(heard) >= m.timeout && m.ctx.Err() == nil {
			m.cut()
		}
	}
}

// dialProbe takes a refusal for an answer too.
func (m *monitor) dialProbe() (probe Session, answers bool) {
	ctx, cancel := context.WithTimeout(m.ctx, m.timeout)
	defer cancel()
	if spare, _ := m.server.makeRoom(readerSession); spare != nil {
		// Closing a TLS connection may wait for the server.
		m.watching.Go(spare.Close)
	}
	probe, err := m.dial(ctx)
	if err != nil {
		m.server.uncount()
		return nil, errors.Is(err, errRefused)
	}
	return probe, true
}

func (m *monitor) ping(probe Session) bool {
	ctx, cancel := context.WithTimeout(m.ctx, m.timeout)
	defer cancel()
	defer context.AfterFunc(ctx, probe.Sever)()
	return probe.Exec("SELECT 1") == nil
}

func (m *monitor) cut() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.silent.Swap(true) {
		return
	}
	slog.Warn("a server has stopped answering", "server", m.address, "timeout", m.timeout)
	for _, l := range m.loans {
		if l.session != nil {
			// Closing a TLS connection may wait for the server.
			m.watching.Go(l.session.Sever)
		}
	}
}
