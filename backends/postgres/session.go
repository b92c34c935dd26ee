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

// settings pins all that a server's configuration could change in an answer.
// Compiling the long expressions that exactness takes would cost more than running them.
const settings = `SET client_encoding = 'UTF8'; SET TimeZone = 'UTC'; SET standard_conforming_strings = on;
SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 1; SET bytea_output = 'hex';
SET transform_null_equals = off; SET default_transaction_isolation = 'read committed'; SET jit = off;
SET array_nulls = on; SET gin_fuzzy_search_limit = 0; SET quote_all_identifiers = off`

// allRows makes a query fail where a policy would hide rows from it. A URL that sets row_security decides for itself.
const allRows = "SET row_security = off"

// tuning changes two of PostgreSQL's defaults, and nothing that someone has chosen. The shards of one
// server already work side by side, so they share out its workers; and the default cost is of spinning disks.
const tuning = `SELECT set_config(name, CASE name WHEN 'random_page_cost' THEN '1.1' ELSE CAST(GREATEST((CAST(setting AS INTEGER) + 1) / %d - 1, 0) AS TEXT) END, false)
FROM pg_settings WHERE name IN ('random_page_cost', 'max_parallel_workers_per_gather') AND source = 'default'`

type server struct {
	// shards counts those of the topology that are on this server.
	shards  int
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
	return backends.NewPool(schema.Postgres, options.PoolSize, s.dial), nil
}

// Dial opens one bare connection with a shard's settings, and with more parameters for its start.
func Dial(ctx context.Context, url string, parameters map[string]string) (*pgconn.PgConn, error) {
	s, _, err := newServer(url)
	if err != nil {
		return nil, err
	}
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
	affected int64
}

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

func (s *session) prepare(ctx context.Context) error {
	// In another encoding, text would be counted and ordered otherwise.
	if encoding := s.link.ParameterStatus("server_encoding"); encoding != "UTF8" {
		return fmt.Errorf("the database's encoding is %s; use one created with ENCODING 'UTF8'", encoding)
	}
	sql := settings + "; " + fmt.Sprintf(tuning, s.server.shards)
	if s.server.config.RuntimeParams["row_security"] == "" {
		sql += "; " + allRows
	}
	return s.link.Exec(ctx, sql).Close()
}

func (s *session) Exec(sql string) error {
	results := s.link.Exec(context.Background(), sql)
	for results.NextResult() {
		tag, _ := results.ResultReader().Close() // Closing the results repeats the error.
		s.affected = tag.RowsAffected()
	}
	return s.translate(results.Close())
}

func (s *session) Affected() int64 { return s.affected }

// Begin runs a query because only that takes the snapshot. The savepoint is for Resume.
func (s *session) Begin(access backends.Access) error {
	switch access {
	case backends.Snapshot:
		return s.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SELECT 1; SAVEPOINT reading")
	case backends.Scratch:
		return s.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; SAVEPOINT reading")
	case backends.ImpatientWrite:
		return s.Exec(fmt.Sprintf("BEGIN; SET LOCAL lock_timeout = %d", backends.BriefLockWait.Milliseconds()))
	}
	return s.Exec("BEGIN; SET LOCAL lock_timeout = '50s'")
}

func (s *session) Resume() error {
	if s.link.TxStatus() != 'E' {
		return nil
	}
	return s.Exec("ROLLBACK TO SAVEPOINT reading")
}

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
	"21000": backends.ErrSubqueryRows,
	"22003": schema.ErrOutOfRange,
	"22007": backends.ErrBadValue,
	"22008": backends.ErrBadValue,
	"22021": backends.ErrBadText,
	"23502": backends.ErrNotNull,
	"23505": schema.ErrDuplicate,
	"25006": backends.ErrReadOnly,
	"40001": backends.ErrDeadlock,
	"40P01": backends.ErrDeadlock,
	"42501": backends.ErrDenied,
	"42703": schema.ErrBadField,
	"42P01": schema.ErrNoSuchTable,
	"42P07": backends.ErrTableExists,
	"53200": backends.ErrOutOfMemory,
	"55P03": {Number: 1205, State: "HY000"},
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
		return backends.ErrDenied.Errorf("%s; give the account BYPASSRLS, or add row_security=on to the URL "+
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
