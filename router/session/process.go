package session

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

	"kintsugi/config"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// process is the part of a session that other connections may see and stop.
type process struct {
	id   uint32
	user config.User
	peer Peer
	// holds says that the last statement left a transaction open on the shards.
	holds atomic.Bool

	mu        sync.Mutex
	database  string
	statement string
	since     time.Time
	// cancel is nil between statements.
	cancel context.CancelCauseFunc
	left   State
}

// State is what a session's last command has left. Asking for it by SQL would change the count and the warnings.
type State struct {
	Database      string
	Mode          parse.Mode
	InTransaction bool
	// RowCount is that of ROW_COUNT().
	RowCount   int64
	conditions []condition
}

// Warnings gives the messages that SHOW WARNINGS would, without any error.
func (s State) Warnings() (messages []string) {
	for _, c := range s.conditions {
		if c.level != "Error" {
			messages = append(messages, c.cause.Message)
		}
	}
	return messages
}

func (p *process) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

// setRunning takes nil when a command has ended.
func (p *process) setRunning(cancel context.CancelCauseFunc) {
	p.update(func() { p.cancel, p.statement, p.since = cancel, "", time.Now() })
}

func (p *process) running() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cancel != nil
}

// stop interrupts the running statement, if there is one.
func (p *process) stop(hangUp bool) {
	if hangUp {
		p.peer.HangUp()
	}
	p.update(func() {
		if p.cancel != nil {
			p.cancel(ErrInterrupted)
		}
	})
}

func (p *process) visibleTo(a *account) bool { return a.admin() || p.user.Name == a.Name }

// row is the process as information_schema.PROCESSLIST shows it.
func (p *process) row() row {
	p.mu.Lock()
	defer p.mu.Unlock()
	command, state := "Sleep", ""
	if p.cancel != nil {
		command, state = "Query", "executing"
	}
	from := p.peer.Address()
	host := net.JoinHostPort(HostOf(from), strconv.Itoa(from.Port))
	return row{
		number(p.id), text(p.user.Name), text(host), textOrNull(p.database), text(command),
		number(time.Since(p.since) / time.Second), text(state), textOrNull(clip(p.statement, maxVarChar)),
	}
}

type processList struct {
	mu    sync.Mutex
	byID  map[uint32]*process
	total int
}

// add reports false if there are so many already.
func (l *processList) add(p *process, most int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID == nil {
		l.byID = map[uint32]*process{}
	}
	if len(l.byID) >= most {
		return false
	}
	l.total++
	l.byID[p.id] = p
	return true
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

// find returns nil where no open connection has the id.
func (l *processList) find(id uint32) *process {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byID[id]
}

func (l *processList) rowsFor(viewer *account) (rows []row) {
	open, _ := l.list()
	for _, p := range open {
		if p.visibleTo(viewer) {
			rows = append(rows, p.row())
		}
	}
	return rows
}

// kill stops a process's statement, or its connection too.
func (l *processList) kill(by *account, id uint64, hangUp bool) error {
	open, _ := l.list()
	at := slices.IndexFunc(open, func(p *process) bool { return uint64(p.id) == id })
	if at < 0 {
		return schema.ErrNoSuchThread.Errorf("Unknown thread id: %d", id)
	}
	if !open[at].visibleTo(by) {
		return schema.ErrNotThreadOwner.Errorf("You are not owner of thread %d", id)
	}
	open[at].stop(hangUp)
	return nil
}
