package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/config"
	"kintsugi/router/session"
	"kintsugi/schema"
)

const (
	connectTimeout = 10 * time.Second
	// spareSockets is how many clients may be logging in while all connections are taken. One may be an admin.
	spareSockets = 32
	// watchDelay spares most short statements the cost of watching their socket.
	watchDelay = 50 * time.Millisecond
	// maxReadAhead bounds what a watch holds of the commands that a client sends early.
	maxReadAhead = 1 << 20
)

// socketListener hands out links, and knows which of their sockets are still served.
type socketListener struct {
	net.Listener
	tls    *tls.Config
	limits config.Clients
	served sync.WaitGroup
	mu     sync.Mutex
	open   map[*socket]struct{}
}

func newSocketListener(l net.Listener, secure *tls.Config, limits config.Clients) *socketListener {
	return &socketListener{Listener: l, tls: secure, limits: limits, open: map[*socket]struct{}{}}
}

// Accept fails only once the listener is closed, because its caller stops for good at the first error.
func (l *socketListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		if err != nil {
			slog.Warn("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		s := &socket{Conn: conn, origin: OriginOf(conn.RemoteAddr().String())}
		s.writeTimeout.Store(int64(connectTimeout))
		_ = s.SetReadDeadline(time.Now().Add(connectTimeout))
		if l.track(s) {
			return &link{Conn: s, socket: s, tls: l.tls, maxStatement: l.limits.MaxStatementMB << 20}, nil
		}
		// Before the greeting an error has no SQLSTATE.
		_, _ = s.Write(packet(0, strings.Replace(errorBody(wireError(session.ErrTooMany)), "#"+schema.ErrTooManyConnections.State, "", 1)))
		_ = s.Close()
	}
}

// track reports whether there is room for another socket.
func (l *socketListener) track(s *socket) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Past the usual room there is as much again for hosts with few logins under way, so that a stranger cannot take every socket.
	room := l.limits.MaxConnections + spareSockets
	if len(l.open) >= 2*room || len(l.open) >= room && l.loggingIn(s.origin) >= spareSockets {
		return false
	}
	l.served.Add(1)
	l.open[s] = struct{}{}
	return true
}

// loggingIn counts an origin's sockets that have yet to log in. The caller holds the mutex.
func (l *socketListener) loggingIn(from Origin) (count int) {
	for s := range l.open {
		if s.origin == from && !s.loggedIn.Load() {
			count++
		}
	}
	return count
}

func (l *socketListener) forget(s *socket) {
	l.mu.Lock()
	delete(l.open, s)
	l.mu.Unlock()
	l.served.Done()
}

// drain lets no socket read another command, closes those that outlast the grace, and waits for all.
func (l *socketListener) drain(grace time.Duration) {
	each := func(end func(*socket) error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for s := range l.open {
			_ = end(s) // It fails only where the socket has ended already.
		}
	}
	each(func(s *socket) error { return s.Conn.(*net.TCPConn).CloseRead() })
	defer time.AfterFunc(grace, func() { each((*socket).Close) }).Stop()
	l.served.Wait()
}

// socket is a client's TCP connection, below TLS.
type socket struct {
	net.Conn
	origin       Origin
	loggedIn     atomic.Bool
	writeTimeout atomic.Int64
	// ahead holds what a watch read, for the next Read.
	ahead []byte

	mu sync.Mutex
	// cancel is set while a statement runs.
	cancel context.CancelCauseFunc
	// due says that a timer will call readUntilClosed. Watching is closed when the one that is under way has ended.
	due      bool
	watching chan struct{}
}

func (s *socket) Read(p []byte) (int, error) {
	if len(s.ahead) > 0 {
		n := copy(p, s.ahead)
		s.ahead = s.ahead[n:]
		return n, nil
	}
	return s.Conn.Read(p)
}

// Write gives up on a client that has stopped reading, whose statement would hold its shards for ever.
func (s *socket) Write(p []byte) (int, error) {
	if err := s.SetWriteDeadline(time.Now().Add(time.Duration(s.writeTimeout.Load()))); err != nil {
		return 0, err
	}
	return s.Conn.Write(p)
}

// watch cancels a statement if the client hangs up before unwatch is called. Until then nothing else may read.
// A run of short statements shares one timer, since starting one can cost a system call.
func (s *socket) watch(cancel context.CancelCauseFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel = cancel
	if !s.due {
		s.due = true
		time.AfterFunc(watchDelay, s.readUntilClosed)
	}
}

// readUntilClosed is the watch itself. Bytes from the client mean nothing: it may be sending its next command early.
func (s *socket) readUntilClosed() {
	s.mu.Lock()
	cancel := s.cancel
	s.due = false
	if cancel == nil {
		s.mu.Unlock()
		return
	}
	s.watching = make(chan struct{})
	defer close(s.watching)
	_ = s.SetReadDeadline(time.Time{})
	s.mu.Unlock()
	buffer := make([]byte, 4096)
	for len(s.ahead) < maxReadAhead {
		n, err := s.Conn.Read(buffer)
		s.ahead = append(s.ahead, buffer[:n]...)
		if err != nil {
			if !errors.Is(err, os.ErrDeadlineExceeded) {
				cancel(session.ErrInterrupted)
			}
			return
		}
	}
}

// unwatch returns what watch was given. The next read must set its own deadline.
func (s *socket) unwatch() (cancel context.CancelCauseFunc) {
	s.mu.Lock()
	cancel, watching := s.cancel, s.watching
	s.cancel, s.watching = nil, nil
	s.mu.Unlock()
	if watching != nil {
		_ = s.SetReadDeadline(time.Unix(1, 0))
		<-watching
	}
	return cancel
}
