package endpoint

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dolthub/vitess/go/mysql"

	"kintsugi/algebra"
	"kintsugi/router/session"
	"kintsugi/schema"
)

// statusNoBackslashEscapes tells a driver how to quote the strings that it puts into statements.
const statusNoBackslashEscapes = 0x0200

// connection is a client as the protocol sees it. It implements session.Peer.
type connection struct {
	server *Server
	conn   *mysql.Conn
	link   *link
	// account is set once the client has proved its password, and session once it has been let in.
	account *account
	session *session.Session

	prepared map[uint32]*session.Statement
	// sendsFiles says that the running command may ask the client for a file.
	sendsFiles bool
	// cursorReads says that an open cursor still has rows to take from the shards.
	cursorReads atomic.Bool
}

func (c *connection) Address() *net.TCPAddr { return c.link.socket.RemoteAddr().(*net.TCPAddr) }

func (c *connection) HangUp() { _ = c.link.socket.Close() } // It fails only where the connection has ended already.

func (c *connection) SendsFiles() bool { return c.sendsFiles }

func (c *connection) Prepared() int { return len(c.conn.PrepareData) }

func (c *connection) Transport() session.Transport {
	transport := session.Transport{Compressed: c.link.compression != nil}
	if conn, ok := c.link.Conn.(*tls.Conn); ok {
		state := conn.ConnectionState()
		transport.Cipher = tls.CipherSuiteName(state.CipherSuite)
		transport.TLSVersion = strings.Replace(tls.VersionName(state.Version), " ", "v", 1)
	}
	return transport
}

// open starts the session of a client that has logged in.
func (c *connection) open() (err error) {
	c.session, err = c.server.sessions.Open(c, session.Login{
		ID: c.conn.ConnectionID, User: c.account.User, Collation: c.conn.CharacterSet,
		CountsMatchedRows: c.conn.Capabilities&mysql.CapabilityClientFoundRows != 0,
	})
	if err != nil {
		return err
	}
	c.link.idleTimeout = c.idleTimeout
	c.followSession()
	return nil
}

// idleTimeout is how long the client may now stay silent.
func (c *connection) idleTimeout() time.Duration {
	idle := c.session.Options().IdleTimeout
	if c.session.Holds() || c.cursorReads.Load() {
		return min(idle, c.server.limits.TransactionTimeout)
	}
	return idle
}

// followSession sets the socket's timeout, and the flags that end each reply. Some drivers send no COMMIT unless these show a transaction.
func (c *connection) followSession() {
	options := c.session.Options()
	c.link.socket.writeTimeout.Store(int64(options.WriteTimeout))
	c.conn.StatusFlags = when[uint16](options.Autocommit, mysql.ServerStatusAutocommit) |
		when[uint16](options.NoBackslashEscapes, statusNoBackslashEscapes) |
		when[uint16](c.session.InTransaction(), mysql.ServerInTransaction)
}

// run does one command's work under a context that KILL, a closed socket and Close all end.
func (c *connection) run(out *reply, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(c.server.ctx)
	defer cancel(nil)
	c.session.BeginCommand(cancel)
	c.link.socket.watch(cancel)

	err := c.renewAccount()
	if c.server.Draining() && !c.session.Holds() {
		err = errShutdown
	}
	if err == nil {
		account := c.account // Behind a cursor, the connection's may be renewed before the work ends.
		err = recoverPanic(ctx, work)
		err = account.redact(session.CauseOf(ctx, err), c.conn.ConnectionID)
	}
	if !out.detached() {
		c.endCommand(err)
	}
	return err
}

// endCommand makes the connection ready for the next.
func (c *connection) endCommand(failure error) {
	c.link.socket.unwatch()
	c.session.EndCommand(failure)
	c.followSession()
}

// renewAccount gives a statement the rights that its account has now.
func (c *connection) renewAccount() error {
	now := c.server.access.Load().current(c.account.User)
	if now == nil {
		return schema.ErrAccessDenied.Errorf("Access denied for user '%s'@'%s': the account has changed; connect again",
			c.account.Name, session.HostOf(c.Address()))
	}
	c.account = now
	c.session.Renew(now.User)
	return nil
}

// execute runs a statement and sends its answer.
func (c *connection) execute(ctx context.Context, st *session.Statement, params []*algebra.Const, out *reply) error {
	if c.session.HasSnapshot() && c.cursorReads.Load() {
		return errCursorOpen
	}
	return c.session.Execute(ctx, st, params, out.sendAnswer)
}

// when is the value if the condition holds, and otherwise the zero value.
func when[T any](condition bool, value T) (zero T) {
	if condition {
		return value
	}
	return zero
}
