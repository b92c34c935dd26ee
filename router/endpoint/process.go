package endpoint

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

// process is the part of a session that other connections may see and stop.
type process struct {
	id     uint32
	login  *account
	socket *socket
	// holds says that the last statement left a transaction open on the shards.
	holds atomic.Bool

	mu        sync.Mutex
	database  string
	statement string
	since     time.Time
	// cancel is nil between statements.
	cancel context.CancelCauseFunc
}

func (p *process) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *process) begin(cancel context.CancelCauseFunc) {
	p.update(func() { p.cancel, p.statement, p.since = cancel, "", time.Now() })
}

func (p *process) end() { p.begin(nil) }

// stop interrupts the running statement, if there is one.
func (p *process) stop(hangUp bool) {
	if hangUp {
		_ = p.socket.Close() // It fails only where the connection has ended already.
	}
	p.update(func() {
		if p.cancel != nil {
			p.cancel(errInterrupted)
		}
	})
}

// row is the process as information_schema.PROCESSLIST shows it.
func (p *process) row() row {
	p.mu.Lock()
	defer p.mu.Unlock()
	command, state := "Sleep", ""
	if p.cancel != nil {
		command, state = "Query", "executing"
	}
	from := p.socket.RemoteAddr()
	host := net.JoinHostPort(hostOf(from), strconv.Itoa(from.(*net.TCPAddr).Port))
	return row{
		number(p.id), text(p.login.Name), text(host), textOrNull(p.database), text(command),
		number(time.Since(p.since) / time.Second), text(state), textOrNull(clip(p.statement, maxVarChar)),
	}
}

type processList struct {
	mu    sync.Mutex
	byID  map[uint32]*process
	total int
}

// add returns nil if there are so many already.
func (l *processList) add(id uint32, login *account, socket *socket, most int) *process {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID == nil {
		l.byID = map[uint32]*process{}
	}
	if len(l.byID) >= most {
		return nil
	}
	l.total++
	l.byID[id] = &process{id: id, login: login, socket: socket, since: time.Now()}
	return l.byID[id]
}

func (l *processList) remove(id uint32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byID, id)
}

// list gives the open connections in order, and the count of all that there have been.
func (l *processList) list() (open []*process, total int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.byID), func(a, b *process) int { return cmp.Compare(a.id, b.id) }), l.total
}

func (s *session) owns(p *process) bool { return s.admin() || p.login.Name == s.account.Name }

func (s *session) processRows() (rows []row) {
	open, _ := s.server.processes.list()
	for _, p := range open {
		if s.owns(p) {
			rows = append(rows, p.row())
		}
	}
	return rows
}

func (s *session) kill(kill *sqlparser.Kill) error {
	open, _ := s.server.processes.list()
	at := slices.IndexFunc(open, func(p *process) bool { return uint64(p.id) == kill.ProcesslistID })
	if at < 0 {
		return schema.ErrNoSuchThread.Errorf("Unknown thread id: %d", kill.ProcesslistID)
	}
	target := open[at]
	if !s.owns(target) {
		return schema.ErrNotThreadOwner.Errorf("You are not owner of thread %d", target.id)
	}
	target.stop(kill.Type == sqlparser.ConnectionType)
	return when(target == s.process, errInterrupted)
}

// statusRows are the server's counters, as SHOW STATUS lists them.
func (s *session) statusRows() []row {
	open, total := s.server.processes.list()
	running := 0
	for _, p := range open {
		p.update(func() { running += when(p.cancel != nil, 1) })
	}
	count := func(n int) schema.Value { return text(strconv.Itoa(n)) }
	cipher, protocol := s.encryption()
	return []row{
		{text("Compression"), either(s.link.compression != nil, "ON", "OFF")},
		{text("Connections"), count(total)},
		{text("Queries"), count(int(s.server.questions.Load()))},
		{text("Ssl_cipher"), text(cipher)},
		{text("Ssl_version"), text(protocol)},
		{text("Threads_connected"), count(len(open))},
		{text("Threads_running"), count(running)},
		{text("Uptime"), count(int(time.Since(s.server.started) / time.Second))},
	}
}
