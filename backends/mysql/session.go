// Package mysql reaches MySQL shards.
package mysql

import (
	"bufio"
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	mysqldriver "github.com/go-sql-driver/mysql"

	"kintsugi/backends"
	"kintsugi/schema"
)

// settings pins all that a server's configuration could change in an answer.
// ONLY_FULL_GROUP_BY is off because it fails to recognize some expressions of GROUP BY where they are repeated.
// The buffers grow on demand, and their default bounds send an analytic query to disk.
// The write time-out is long because a slow client slows the reading of a result.
const settings = `SET NAMES utf8mb4 COLLATE utf8mb4_0900_ai_ci, time_zone = '+00:00',
sql_mode = 'STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION',
autocommit = 1, completion_type = 'NO_CHAIN', SESSION transaction_isolation = 'REPEATABLE-READ',
div_precision_increment = 4, default_week_format = 0, lc_time_names = 'en_US', windowing_use_high_precision = 1,
group_concat_max_len = 1073741824, sql_select_limit = 18446744073709551615, sql_big_selects = 1,
sql_auto_is_null = 0, sql_safe_updates = 0, cte_max_recursion_depth = 1000,
max_sort_length = 1024, lc_messages = 'en_US', explicit_defaults_for_timestamp = 1, foreign_key_checks = 1, unique_checks = 1,
default_tmp_storage_engine = 'InnoDB', join_buffer_size = 33554432, tmp_table_size = 134217728,
sort_buffer_size = 8388608, range_optimizer_max_mem_size = 67108864,
information_schema_stats_expiry = 0, net_write_timeout = 86400`

type server struct {
	config  *mysqldriver.Config
	timeout time.Duration
}

// Open prepares a pool for a URL such as mysql://user:password@host:3306/database. It does not connect yet.
func Open(url string) (*backends.Pool, error) {
	address, options, err := backends.ParseURL(url)
	if err != nil {
		return nil, err
	}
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
	if err := config.Apply(mysqldriver.TinyInt1IsBool(false)); err != nil {
		return nil, err
	}
	s := &server{config, options.ConnectTimeout}
	return backends.NewPool(schema.MySQL, options.PoolSize, s.dial), nil
}

// link is what the driver's connections offer.
type link interface {
	driver.Conn
	driver.QueryerContext
	driver.ExecerContext
	driver.Validator
}

type session struct {
	server *server
	link   link
	socket net.Conn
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
	if ctx.Err() != nil {
		err = fmt.Errorf("no answer within %s", s.timeout)
	}
	return nil, backends.Unreached(fmt.Sprintf("cannot connect to MySQL at %s: %v", s.config.Addr, err), errors.As(err, new(*mysqldriver.MySQLError)))
}

func (s *session) prepare(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.Sever)()
	if err := s.Exec(settings); err != nil {
		return err
	}
	rows, err := backends.Texts(s, describeSession, 4)
	if err != nil {
		return err
	}
	s.id = rows[0][0]
	s.maxPacket, _ = strconv.Atoi(rows[0][1])
	s.maxWarnings, _ = strconv.Atoi(rows[0][2])
	if rows[0][3] != "STATEMENT" {
		return nil
	}
	// A log of statements takes no write at READ COMMITTED. An account that may not change that can still read.
	if err := s.Exec("SET binlog_format = 'ROW'"); !backends.IsDenied(err) {
		return err
	}
	return nil
}

const describeSession = `SELECT CAST(CONNECTION_ID() AS CHAR), CAST(@@max_allowed_packet AS CHAR), CAST(@@max_error_count AS CHAR),
IF(@@log_bin, @@binlog_format, '')`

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
	const shutdown, packetTooLarge, killed, idleTooLong = 1053, 1153, 3169, 4031
	if err == nil {
		return nil
	}
	var refusal *mysqldriver.MySQLError
	if errors.As(err, &refusal) {
		switch refusal.Number {
		case shutdown, killed, idleTooLong:
		default:
			s.lost = s.lost || refusal.Number == packetTooLarge
			return backends.EngineError(schema.Code{Number: refusal.Number, State: string(refusal.SQLState[:])}, refusal.Message)
		}
	}
	s.lost = true
	return schema.ErrShardDown.Errorf("lost the connection to MySQL at %s: %v", s.server.config.Addr, err)
}
