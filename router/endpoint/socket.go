package endpoint

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	connectTimeout = 10 * time.Second
	// watchDelay spares short statements the cost of watching their socket.
	watchDelay = 50 * time.Millisecond
	// maxReadAhead bounds what a watch holds of the commands that a client sends early.
	maxReadAhead = 1 << 20
)

// socketListener hands out links, and knows which of their sockets are still served.
type socketListener struct {
	net.Listener
	tls    *tls.Config
	served sync.WaitGroup
	mu     sync.Mutex
	open   map[*socket]struct{}
}

func newSocketListener(l net.Listener, config *tls.Config) *socketListener {
	return &socketListener{Listener: l, tls: config, open: map[*socket]struct{}{}}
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
		s := &socket{Conn: conn}
		s.writeTimeout.Store(int64(connectTimeout))
		_ = s.SetReadDeadline(time.Now().Add(connectTimeout))
		l.served.Add(1)
		l.mu.Lock()
		l.open[s] = struct{}{}
		l.mu.Unlock()
		return &link{Conn: s, socket: s, tls: l.tls, holding: true}, nil
	}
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
	writeTimeout atomic.Int64
	// ahead holds what a watch read, for the next Read.
	ahead []byte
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

// watch calls gone if the client hangs up before stop is called. Until then nothing else may read.
// Bytes from the client mean nothing: it may be sending its next command early.
func (s *socket) watch(gone func()) (stop func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(watchDelay, func() {
		defer close(done)
		buffer := make([]byte, 4096)
		for len(s.ahead) < maxReadAhead {
			n, err := s.Conn.Read(buffer)
			s.ahead = append(s.ahead, buffer[:n]...)
			if err != nil {
				if !errors.Is(err, os.ErrDeadlineExceeded) {
					gone()
				}
				return
			}
		}
	})
	stopped := false
	return func() {
		if !stopped && !timer.Stop() {
			_ = s.SetReadDeadline(time.Unix(1, 0))
			<-done
			_ = s.SetReadDeadline(time.Time{})
		}
		stopped = true
	}
}
