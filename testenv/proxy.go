package testenv

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// Proxy stands on a loopback port before a server, and makes the faults of a network.
type Proxy struct {
	Port int

	mu sync.Mutex
	// moved wakes the connections when a pause ends.
	moved  sync.Cond
	paused bool
	links  map[*proxied]bool
	trap   *trap
	// heard has what clients have sent, while that is recorded.
	heard *bytes.Buffer
}

type proxied struct {
	client, server net.Conn
	// trap is set once the connection has sent the trap's text.
	trap *trap
}

type trap struct {
	text   []byte
	left   int
	sprung chan struct{}
}

// NewProxy starts a proxy that ends with the test.
func NewProxy(t testing.TB, server *Server) *Proxy {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	p := &Proxy{Port: listener.Addr().(*net.TCPAddr).Port, links: map[*proxied]bool{}}
	p.moved.L = &p.mu
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client, loopback(server.Port))
		}
	}()
	t.Cleanup(func() {
		_ = listener.Close()
		p.Pause(false)
		p.CutAll()
	})
	return p
}

func (p *Proxy) serve(client net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &proxied{client: client, server: server}
	p.update(func() { p.links[l] = true })
	go p.carry(l, client, server, p.request)
	p.carry(l, server, client, p.answer)
	p.update(func() { delete(p.links, l) })
}

// carry passes on as much of each piece as inspect allows, and cuts the connection where that is not all.
func (p *Proxy) carry(l *proxied, from, to net.Conn, inspect func(*proxied, []byte) int) {
	defer l.cut()
	buffer := make([]byte, 32<<10)
	for {
		size, readErr := from.Read(buffer)
		allowed := 0
		p.update(func() {
			for p.paused {
				p.moved.Wait()
			}
			allowed = inspect(l, buffer[:size])
		})
		if _, err := to.Write(buffer[:allowed]); err != nil || readErr != nil || allowed < size {
			return
		}
	}
}

func (p *Proxy) request(l *proxied, piece []byte) int {
	if p.heard != nil {
		p.heard.Write(piece)
	}
	if p.trap != nil && bytes.Contains(piece, p.trap.text) {
		l.trap, p.trap = p.trap, nil
	}
	return len(piece)
}

func (*Proxy) answer(l *proxied, piece []byte) int {
	trap := l.trap
	if trap == nil {
		return len(piece)
	}
	allowed := min(trap.left, len(piece))
	if trap.left -= allowed; allowed < len(piece) {
		close(trap.sprung)
		l.trap = nil
	}
	return allowed
}

func (l *proxied) cut() {
	_ = l.client.Close()
	_ = l.server.Close()
}

func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

// Pause holds up every byte, on new connections too, or lets them pass again.
func (p *Proxy) Pause(paused bool) {
	p.update(func() { p.paused = paused })
	p.moved.Broadcast()
}

// CutAll closes the connections that are open now.
func (p *Proxy) CutAll() {
	p.update(func() {
		for l := range p.links {
			l.cut()
		}
	})
}

// CutAnswerTo cuts the next connection that sends a text, once so many bytes have come back on it. Then the channel is closed.
func (p *Proxy) CutAnswerTo(text string, after int) <-chan struct{} {
	trap := &trap{[]byte(text), after, make(chan struct{})}
	p.update(func() { p.trap = trap })
	return trap.sprung
}

// Record returns all that clients send while some work runs.
func (p *Proxy) Record(work func()) (sent string) {
	p.update(func() { p.heard = &bytes.Buffer{} })
	work()
	p.update(func() { sent, p.heard = p.heard.String(), nil })
	return sent
}
