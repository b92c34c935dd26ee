// Package postgres reaches PostgreSQL shards.
package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

type server struct {
	// shards counts those of the topology that are on this server.
	shards int
	// bare says that the connections are a pipeline's, and not a shard's.
	bare    bool
	config  *pgconn.Config
	address string
	timeout time.Duration
	// scales keeps what each query for the scales of bare numerics found, since tables are listed again and again.
	scales sync.Map
}

// Open prepares a pool for a URL such as postgres://user:password@host:5432/database. It does not connect yet.
// Others lists the URLs of the other PostgreSQL shards.
func Open(url string, others ...string) (*backends.Pool, error) {
	s, options, err := newServer(url)
	if err != nil {
		return nil, err
	}
	for _, url := range others {
		if other, _, err := newServer(url); err == nil && other.address == s.address {
			s.shards++
		}
	}
	return backends.NewPool(backends.Source{Dialect: rewrite.Postgres, Address: s.address, Size: options.PoolSize, Dial: s.dial}), nil
}

// Dial opens one bare connection with a shard's settings, and with more parameters for its start.
func Dial(ctx context.Context, url string, parameters map[string]string) (*pgconn.PgConn, error) {
	s, _, err := newServer(url)
	if err != nil {
		return nil, err
	}
	s.bare = true
	maps.Copy(s.config.RuntimeParams, parameters)
	opened, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	return opened.(*session).link, nil
}

func newServer(url string) (*server, backends.Options, error) {
	address, options, err := backends.ParseURL(url)
	if err != nil {
		return nil, options, err
	}
	config, err := ConfigOf(address)
	if err != nil {
		return nil, options, err
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "kintsugi"
	}
	s := &server{shards: 1, config: config, address: net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))), timeout: options.ConnectTimeout}
	return s, options, nil
}

type session struct {
	server   *server
	link     *pgconn.PgConn
	dialect  *rewrite.Dialect
	affected int64

	// pooled says that a pooler stands before the server. Each transaction then begins with localSettings.
	pooled        bool
	localSettings string
	// pinned says that a pooled session must stay on one of the server's connections.
	pinned bool
	// inTransaction says that Begin was called, and End not yet.
	inTransaction bool
}

func (s *session) Dialect() *rewrite.Dialect { return s.dialect }

func (s *server) dial(ctx context.Context) (backends.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	link, err := pgconn.ConnectConfig(ctx, s.config)
	if err == nil {
		opened := &session{server: s, link: link}
		if err = opened.prepare(ctx); err == nil {
			return opened, nil
		}
		opened.Close()
	}
	var refusal *pgconn.PgError
	var unverified *tls.CertificateVerificationError
	var network *net.OpError
	switch {
	case errors.Is(err, backends.ErrUnsupportedServer):
		return nil, err
	case ctx.Err() != nil:
		err = fmt.Errorf("no answer within %s", s.timeout)
	case errors.As(err, &refusal):
		err = refusal
	case errors.As(err, &unverified):
		err = urlOptions.Untrusted(unverified)
	case offersNoTLS(err):
		err = urlOptions.NotOffered()
	case errors.As(err, &network):
		err = network
	}
	return nil, backends.Unreached(fmt.Sprintf("cannot connect to PostgreSQL at %s: %v", s.address, err), refusal != nil)
}

func (s *session) Exec(sql string) error {
	if err := s.enter(); err != nil {
		return err
	}
	return s.leave(s.exec(sql))
}

func (s *session) exec(sql string) error {
	results := s.link.Exec(context.Background(), sql)
	for results.NextResult() {
		tag, _ := results.ResultReader().Close() // Closing the results repeats the error.
		s.affected = tag.RowsAffected()
	}
	return s.translate(results.Close())
}

func (s *session) Affected() int64 { return s.affected }

func (s *session) Broken() bool { return s.link.IsClosed() }

func (s *session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), s.server.timeout)
	defer cancel()
	_ = s.link.Close(ctx)
}

func (s *session) Sever() { _ = s.link.Conn().Close() }

// Interrupt ignores its own failure, after which Sever follows.
func (s *session) Interrupt() {
	ctx, cancel := context.WithTimeout(context.Background(), s.server.timeout)
	defer cancel()
	_ = s.link.CancelRequest(ctx)
}

// codes gives MySQL's number for a SQLSTATE.
var codes = map[string]schema.Code{
	"21000": schema.ErrSubqueryRows,
	"22003": schema.ErrOutOfRange,
	"22007": schema.ErrBadValue,
	"22008": schema.ErrBadValue,
	"22021": schema.ErrBadText,
	"23502": schema.ErrNotNull,
	"23505": schema.ErrDuplicate,
	"25006": schema.ErrReadOnlyServer,
	"40001": schema.ErrDeadlock,
	"40P01": schema.ErrDeadlock,
	"42501": schema.ErrDenied,
	"42703": schema.ErrBadField,
	"42P01": schema.ErrNoSuchTable,
	"42P07": schema.ErrTableExists,
	"53200": schema.ErrOutOfMemory,
	"55P03": schema.ErrLockTimeout,
	"57014": schema.ErrInterrupted,
}

func (s *session) translate(err error) error {
	if err == nil {
		return nil
	}
	var refusal *pgconn.PgError
	if !errors.As(err, &refusal) || s.Broken() {
		s.Close()
		return schema.ErrShardDown.Errorf("lost the connection to PostgreSQL at %s: %v", s.server.address, err)
	}
	if _, number, found := strings.Cut(refusal.Message, rewrite.ScaleMarker); found {
		return backends.ExcessScale(strings.TrimSuffix(number, `"`))
	}
	if _, value, found := strings.Cut(refusal.Message, rewrite.UnfitMarker); found {
		return schema.ErrOutOfRange.Errorf("%.200s is out of range: MySQL has no NaN, no infinity and no year before 1 or after 9999; "+
			"filter such rows out", strings.TrimSuffix(value, `"`))
	}
	// The routine, unlike the message, is the same in every language.
	if refusal.Routine == "check_enable_rls" {
		return schema.ErrDenied.Errorf("%s; give the account BYPASSRLS, or add row_security=on to the URL "+
			"to serve only the rows that the policies allow it", refusal.Message)
	}
	code, known := codes[refusal.Code]
	if !known {
		code = schema.ErrUnknown
	}
	if refusal.Detail != "" {
		return backends.EngineError(code, refusal.Message+": "+refusal.Detail)
	}
	return backends.EngineError(code, refusal.Message)
}
