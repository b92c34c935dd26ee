// Package session is what a client's connection remembers between statements, and the statements that concern only that:
// settings, transactions, prepared statements, SHOW and information_schema. It hands queries and writes to the router,
// and knows nothing of the protocol. dispatch.go says who runs each kind of statement.
package session

import (
	"context"
	"io"
	"net"
	"time"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/router"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// Version is the server's. Drivers choose their statements by it, and all of them know 8.x.
const Version = parse.Version + "-kintsugi"

// Peer is the client's connection.
type Peer interface {
	// Address and HangUp may be called by any goroutine.
	Address() *net.TCPAddr
	HangUp()
	Transport() Transport
	// SendsFiles reports whether the running command may call RequestFile, for a LOAD DATA LOCAL.
	SendsFiles() bool
	RequestFile(name string) (io.ReadCloser, error)
	// Prepared counts the statements that the client has prepared through the protocol.
	Prepared() int
}

// Transport is how a connection's bytes travel.
type Transport struct {
	Cipher, TLSVersion string
	Compressed         bool
}

// Login is what a client has proved and asked for on connecting.
type Login struct {
	ID        uint32
	User      config.User
	Collation uint8
	// CountsMatchedRows has a write count the rows that it has left as they were.
	CountsMatchedRows bool
}

// Session is the state of one connection. Its methods are for one goroutine at a time. It implements bind.Session.
type Session struct {
	shared  *Shared
	peer    Peer
	login   Login
	process *process

	account       account
	names         namespace
	settings      settings
	userVariables map[string]*algebra.Const
	transactions  transactions
	// prepared has the statements of PREPARE, by their names in lower case.
	prepared map[string]*Statement
	last     diagnostics
	recent   parse.Recent
	restore  router.Restore
	// hooks has the functions of a router.Client, which are made only once.
	hooks router.Client
}

// Open starts a session, which must be closed.
func (shared *Shared) Open(peer Peer, login Login) (*Session, error) {
	s := &Session{shared: shared, peer: peer, login: login, account: account{login.User, HostOf(peer.Address()), shared.findUser}}
	s.names = namespace{router: shared.router, account: &s.account, temporary: &router.Temporary{}}
	s.transactions = transactions{router: shared.router, account: &s.account, settings: &s.settings}
	s.hooks = router.Client{Join: s.transactions.joinToRead, Admit: s.account.admit, File: peer.RequestFile}
	s.hooks.Account, s.hooks.Temporary = &s.account, s.names.temporary
	if err := s.Reset(); err != nil {
		return nil, err
	}
	s.process = &process{id: login.ID, user: login.User, peer: peer, since: time.Now()}
	// As in MySQL, one more admin gets in, to see what is wrong.
	if !shared.processes.add(s.process, shared.maxConnections+when(s.account.admin(), 1)) {
		return nil, ErrTooMany
	}
	return s, nil
}

// Reset leaves only the account and the default database as they were.
func (s *Session) Reset() error {
	fresh := newSettings(s.shared.variables)
	if err := fresh.setHandshakeCollation(s.login.Collation); err != nil {
		return err
	}
	fresh.derive()
	s.names.temporary.DropAll()
	s.transactions.abandon()
	s.restore.End()
	s.settings = fresh
	s.userVariables, s.prepared = map[string]*algebra.Const{}, map[string]*Statement{}
	s.last.reset()
	return nil
}

// Close gives up all that the session holds.
func (s *Session) Close() {
	defer s.shared.processes.remove(s.login.ID)
	s.names.temporary.DropAll()
	s.transactions.abandon()
	s.restore.End()
}

// Renew gives the session the rights that its account has now.
func (s *Session) Renew(user config.User) { s.account.User = user }

// Use selects a database.
func (s *Session) Use(ctx context.Context, name string) error {
	database, err := s.names.resolveDatabase(name)
	if schema.HasCode(err, schema.ErrUnknownDatabase) && s.names.router.CheckDatabase(ctx, s.names.stored(name)) == nil {
		database, err = s.names.resolveDatabase(name)
	}
	if err != nil {
		return err
	}
	s.selectDatabase(database)
	return nil
}

func (s *Session) selectDatabase(database string) {
	s.names.current = database
	s.process.update(func() { s.process.database = database })
}

// BeginCommand lets KILL stop the command that starts now.
func (s *Session) BeginCommand(cancel context.CancelCauseFunc) {
	s.shared.commands.Add(1)
	s.process.setRunning(cancel)
	s.last.warnings.Store(0)
}

// EndCommand shows the session as idle. The failure, if there is one, is kept for SHOW ERRORS.
func (s *Session) EndCommand(failure error) {
	s.process.holds.Store(s.transactions.holds())
	s.process.setRunning(nil)
	if failure != nil {
		s.last.conditions, s.last.rowCount = []condition{{"Error", Reported(failure)}}, -1
	}
	left := State{s.names.current, s.settings.mode, s.InTransaction(), s.last.rowCount, s.last.conditions}
	s.process.update(func() { s.process.left = left })
}

// Warnings counts those of the last command. Any goroutine may call it.
func (s *Session) Warnings() int { return int(s.last.warnings.Load()) }

// Options gives the settings that the protocol follows.
func (s *Session) Options() Options { return s.settings.Options }

// InTransaction reports whether a COMMIT or a ROLLBACK is due.
func (s *Session) InTransaction() bool { return s.transactions.current.open() }

// Holds reports whether the session may have locks or connections on the shards.
func (s *Session) Holds() bool { return s.transactions.holds() }

// HasSnapshot reports whether the session's queries share their connections, and so cannot overlap.
func (s *Session) HasSnapshot() bool { return s.transactions.current.work.HasSnapshot() }

// DatabaseOf names the database of a table that a result's column comes from.
func (s *Session) DatabaseOf(table *schema.Table) string { return s.names.databaseOf(table) }

// Client tells the router what the connection adds to a statement.
func (s *Session) Client() router.Client {
	client := s.hooks
	client.User, client.Connection, client.Reader = s.account.Name, uint64(s.login.ID), !s.account.admin()
	client.CachesResults, client.Settings = s.settings.cachesResults, s.settings.spelled
	client.Transaction, client.Locks = s.transactions.current.work, s.transactions.tableLocks
	if s.settings.restores {
		client.Restore = &s.restore
	}
	if !s.account.Limited {
		client.Admit = nil
	}
	if !s.peer.SendsFiles() {
		client.File = nil
	}
	return client
}
