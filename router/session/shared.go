package session

import (
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"kintsugi/config"
	"kintsugi/router"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// Shared is what the sessions of one server have in common. Any number of goroutines may use it.
type Shared struct {
	router         *router.Router
	variables      map[string]variable
	findUser       func(name string) (config.User, bool)
	maxConnections int
	started        time.Time
	commands       atomic.Int64
	processes      processList
	// repeated has the queries that the result cache has answered.
	repeated *parse.Repeated
}

// NewShared takes the address on which the server listens, and a function that finds an account as it is now.
func NewShared(r *router.Router, topology *config.Topology, address *net.TCPAddr, findUser func(name string) (config.User, bool)) *Shared {
	return &Shared{
		router: r, variables: newVariables(topology.Database, address, topology.Clients), findUser: findUser,
		maxConnections: topology.Clients.MaxConnections, started: time.Now(),
		repeated: parse.NewRepeated(),
	}
}

// Count says how many sessions are open.
func (shared *Shared) Count() int {
	open, _ := shared.processes.list()
	return len(open)
}

// Busy reports whether any session runs a command, or has a transaction open on the shards.
func (shared *Shared) Busy() bool {
	open, _ := shared.processes.list()
	return slices.ContainsFunc(open, func(p *process) bool { return p.running() || p.holds.Load() })
}

// StateOf reports false if the connection has ended.
func (shared *Shared) StateOf(connection uint32) (state State, open bool) {
	p := shared.processes.find(connection)
	if p != nil {
		p.update(func() { state = p.left })
	}
	return state, p != nil
}

// Interrupt is KILL QUERY for the command that a connection was running at some moment. It spares a later one.
func (shared *Shared) Interrupt(connection uint32, runningAt time.Time) {
	if p := shared.processes.find(connection); p != nil {
		p.update(func() {
			if p.cancel != nil && !p.since.After(runningAt) {
				p.cancel(ErrInterrupted)
			}
		})
	}
}

// Disconnect ends the sessions whose account, as it was at their login, passes a test.
func (shared *Shared) Disconnect(test func(config.User) bool) {
	open, _ := shared.processes.list()
	for _, p := range open {
		if test(p.user) {
			p.stop(true)
		}
	}
}

// statusRows are the server's counters, as SHOW STATUS lists them.
func (shared *Shared) statusRows(transport Transport) []row {
	open, total := shared.processes.list()
	running := 0
	for _, p := range open {
		running += when(p.running(), 1)
	}
	count := func(n int) schema.Value { return text(strconv.Itoa(n)) }
	return []row{
		{text("Compression"), either(transport.Compressed, "ON", "OFF")},
		{text("Connections"), count(total)},
		{text("Queries"), count(int(shared.commands.Load()))},
		{text("Ssl_cipher"), text(transport.Cipher)},
		{text("Ssl_version"), text(transport.TLSVersion)},
		{text("Threads_connected"), count(len(open))},
		{text("Threads_running"), count(running)},
		{text("Uptime"), count(int(time.Since(shared.started) / time.Second))},
	}
}
