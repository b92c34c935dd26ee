// Package mysql reaches MySQL shards.
package mysql

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	mysqldriver "github.com/go-sql-driver/mysql"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

type server struct {
	config  *mysqldriver.Config
	timeout time.Duration
	// login is the URL without its database.
	login string
}

// Open prepares a pool for a URL such as mysql://user:password@host:3306/database. It does not connect yet.
func Open(url string) (*backends.Pool, error) {
	address, options, err := backends.ParseURL(url)
	if err != nil {
		return nil, err
	}
	config, err := driverConfig(address)
	if err != nil {
		return nil, err
	}
	address.Path, address.RawPath = "", ""
	s := &server{config: config, timeout: options.ConnectTimeout, login: address.String()}
	source := backends.Source{Dialect: rewrite.MySQL, Address: config.Addr, Size: options.PoolSize, Dial: s.dial, TakeOver: s.takeOver}
	return backends.NewPool(source), nil
}

// OpenDirect connects to a URL as an ordinary client does, in MySQL's default collation. It does not connect yet.
func OpenDirect(url string, multiStatements bool) (*sql.DB, error) {
	address, options, err := backends.ParseURL(url)
	if err != nil {
		return nil, err
	}
	if address.Scheme != "mysql" {
		return nil, errors.New("the URL must be of the form mysql://user:password@host:port/database")
	}
	config, err := driverConfig(address)
	if err != nil {
		return nil, err
	}
	config.Collation, config.Timeout, config.MultiStatements = schema.DefaultCollation.String(), options.ConnectTimeout, multiStatements
	connector, err := mysqldriver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// Reach makes the first connection of OpenDirect, and says what the URL lacks if that fails for TLS.
func Reach(ctx context.Context, db *sql.DB) error {
	return AdviseOnTLS(db.PingContext(ctx), urlOptions)
}

func driverConfig(address *url.URL) (*mysqldriver.Config, error) {
	config := mysqldriver.NewConfig()
	config.User = address.User.Username()
	config.Passwd, _ = address.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "3306"))
	config.DBName = strings.TrimPrefix(address.Path, "/")
	config.Logger = &mysqldriver.NopLogger{}
	config.MaxAllowedPacket = 1 << 30 // The server's own limit decides.
	for name := range address.Query() {
		if name != "tls" && name != "tls_ca" {
			return nil, fmt.Errorf("the URL has the unknown option %q; MySQL takes tls, tls_ca, connect_timeout and pool_size", name)
		}
	}
	encryption, err := TLSOf(address)
	if err != nil {
		return nil, err
	}
	encryption.Apply(config)
	return config, config.Apply(mysqldriver.TinyInt1IsBool(false))
}

// takeOver points another shard's session at this one's database, which costs far less than a new connection.
func (s *server) takeOver(idle backends.Session) bool {
	other, ok := idle.(*session)
	if !ok || other.server.login != s.login {
		return false
	}
	other.server = s
	return other.Exec("USE "+other.dialect.Identifier(s.config.DBName)) == nil
}

// link is what the driver's connections offer.
type link interface {
	driver.Conn
	driver.QueryerContext
	driver.ExecerContext
	driver.Validator
}

type session struct {
	server  *server
	dialect *rewrite.Dialect
	link    link
	socket  net.Conn
	// plain reads the socket, and is nil where the driver may have encrypted that.
	plain    *bufio.Reader
	id       string
	affected int64
	// lost marks a connection that the server has said it will close.
	lost bool
	// insertsOnly says that LOAD DATA has failed on rows which INSERT took.
	insertsOnly bool
	// lockWait is the session's innodb_lock_wait_timeout, once it has been set.
	lockWait time.Duration
	// maxPacket and maxWarnings are the server's max_allowed_packet and max_error_count.
	maxPacket, maxWarnings int
}

// bufferedSocket saves system calls: the driver reads only four kilobytes at a time.
type bufferedSocket struct {
	net.Conn
	reader *bufio.Reader
}

func (b bufferedSocket) Read(p []byte) (int, error) { return b.reader.Read(p) }

// connect opens a connection with the server's own settings.
func (s *server) connect(ctx context.Context) (*session, error) {
	opened := &session{server: s}
	config := s.config.Clone()
	config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		if opened.socket, err = new(net.Dialer).DialContext(ctx, network, address); err != nil {
			return nil, err
		}
		reader := bufio.NewReaderSize(opened.socket, 64<<10)
		if config.TLS == nil {
			opened.plain = reader
		}
		return bufferedSocket{opened.socket, reader}, nil
	}
	connector, err := mysqldriver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, AdviseOnTLS(err, urlOptions)
	}
	opened.link = conn.(link)
	return opened, nil
}

func (s *server) dial(ctx context.Context) (backends.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	opened, err := s.connect(ctx)
	if err == nil {
		if err = opened.prepare(ctx); err == nil {
			return opened, nil
		}
		opened.Close()
	}
	if errors.Is(err, backends.ErrUnsupportedServer) {
		return nil, err
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("no answer within %s", s.timeout)
	}
	return nil, backends.Unreached(fmt.Sprintf("cannot connect to MySQL at %s: %v", s.config.Addr, err), errors.As(err, new(*mysqldriver.MySQLError)))
}

func (s *session) Exec(sql string) error {
	if err := s.checkLength(sql); err != nil {
		return err
	}
	result, err := s.link.ExecContext(context.Background(), sql, nil)
	if err == nil {
		s.affected, err = result.RowsAffected()
	}
	return s.translate(err)
}

func (s *session) Affected() int64 { return s.affected }

func (s *session) Begin(access backends.Access) error {
	switch access {
	case backends.Snapshot:
		return s.Exec("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
	case backends.Scratch:
		return s.Exec("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	}
	wait := 50 * time.Second
	if access == backends.ImpatientWrite {
		wait = backends.BriefLockWait
	}
	if wait != s.lockWait {
		if err := s.Exec(fmt.Sprintf("SET innodb_lock_wait_timeout = %.0f", wait.Seconds())); err != nil {
			return err
		}
		s.lockWait = wait
	}
	return s.Exec("START TRANSACTION")
}

func (s *session) End(commit bool) error {
	if commit {
		return s.Exec("COMMIT")
	}
	return s.Exec("ROLLBACK")
}

func (s *session) Dialect() *rewrite.Dialect { return s.dialect }

// Resume has nothing to do: a failed read leaves MySQL's transaction as it was.
func (s *session) Resume() error { return nil }

func (s *session) Broken() bool { return s.lost || !s.link.IsValid() }

func (s *session) Close() { _ = s.link.Close() }

func (s *session) Sever() { _ = s.socket.Close() }

// Interrupt uses a connection of its own, as the pool may be spent. Should it fail, Sever follows.
func (s *session) Interrupt() {
	ctx, cancel := context.WithTimeout(context.Background(), s.server.timeout)
	defer cancel()
	if killer, err := s.server.connect(ctx); err == nil {
		_, _ = killer.link.ExecContext(ctx, "KILL QUERY "+s.id, nil)
		killer.Close()
	}
}

func (s *session) translate(err error) error {
	if err == nil {
		return nil
	}
	var refusal *mysqldriver.MySQLError
	if errors.As(err, &refusal) {
		switch refusal.Number {
		case schema.ErrServerShutdown.Number, schema.ErrSessionWasKilled.Number, schema.ErrIdleTimeout.Number:
		default:
			s.lost = s.lost || refusal.Number == schema.ErrPacketTooLarge.Number
			return backends.EngineError(schema.Code{Number: refusal.Number, State: string(refusal.SQLState[:])}, refusal.Message)
		}
	}
	s.lost = true
	return schema.ErrShardDown.Errorf("lost the connection to MySQL at %s: %v", s.server.config.Addr, err)
}
