// Package testenv starts real MySQL and PostgreSQL servers for tests, on free loopback ports.
//
// The servers' defaults are awkward on purpose: their time zones are not UTC, and PostgreSQL
// does not sort text by bytes. Code that forgets to fix a connection's settings fails here.
package testenv

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"testing"

	"kintsugi/schema"
)

// shared holds the one server of each product that a test binary's tests have in common.
var shared = struct {
	sync.Mutex
	servers  map[*product]*Server
	failures map[*product]error
}{servers: map[*product]*Server{}, failures: map[*product]error{}}

// Main runs a package's tests, stops the servers that they started, and exits. Call it from TestMain.
// The cleanups run first, while the servers are still up.
func Main(m *testing.M, cleanups ...func()) {
	code := m.Run()
	for _, cleanup := range cleanups {
		cleanup()
	}
	for _, server := range shared.servers {
		server.discard()
	}
	os.Exit(code)
}

// MySQL is the test binary's MySQL 9.6 server. It has time-zone tables, and serves as the reference too.
func MySQL(t testing.TB) *Server { t.Helper(); return sharedServer(t, mysqlProduct) }

// Postgres is the test binary's PostgreSQL server.
func Postgres(t testing.TB) *Server { t.Helper(); return sharedServer(t, postgresProduct) }

// PrivateMySQL starts a server that the test may Stop and Start. It ends with the test.
func PrivateMySQL(t testing.TB) *Server { t.Helper(); return privateServer(t, mysqlProduct) }

// PrivatePostgres starts a server that the test may Stop and Start. It ends with the test.
func PrivatePostgres(t testing.TB) *Server { t.Helper(); return privateServer(t, postgresProduct) }

// SourceMySQL is PrivateMySQL with a binary log and GTIDs, so that a pipeline can follow it.
func SourceMySQL(t testing.TB) *Server { t.Helper(); return privateServer(t, loggingMySQL) }

// SourcePostgres is PrivatePostgres with logical replication.
func SourcePostgres(t testing.TB) *Server { t.Helper(); return privateServer(t, loggingPostgres) }

// SourceMariaDB starts a private MariaDB server that a pipeline can follow.
func SourceMariaDB(t testing.TB) *Server {
	t.Helper()
	return privateServer(t, mariaDBProduct.with("--log-bin=binlog", "--server-id=1", "--binlog-format=ROW", "--binlog-row-metadata=FULL"))
}

// PrivateWith starts a private server with more options on its command line.
func PrivateWith(t testing.TB, engine schema.Engine, options ...string) *Server {
	t.Helper()
	return privateServer(t, map[schema.Engine]*product{schema.MySQL: mysqlProduct, schema.Postgres: postgresProduct}[engine].with(options...))
}

// SharedSource is the test binary's one server of an engine that a pipeline can follow.
func SharedSource(t testing.TB, engine schema.Engine) *Server {
	t.Helper()
	return sharedServer(t, map[schema.Engine]*product{schema.MySQL: loggingMySQL, schema.Postgres: loggingPostgres}[engine])
}

var (
	loggingMySQL    = mysqlProduct.with("--log-bin=binlog", "--sync-binlog=0", "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--binlog-row-metadata=FULL")
	loggingPostgres = postgresProduct.with("--wal-level=logical", "--max-replication-slots=100", "--max-wal-senders=40")
)

func sharedServer(t testing.TB, p *product) *Server {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.servers[p] == nil && shared.failures[p] == nil {
		if server, err := newServer(p); err != nil {
			shared.failures[p] = err
		} else {
			shared.servers[p] = server
		}
	}
	check(t, shared.failures[p])
	return shared.servers[p]
}

func privateServer(t testing.TB, p *product) *Server {
	t.Helper()
	server, err := newServer(p)
	check(t, err)
	t.Cleanup(server.discard)
	return server
}

// announced holds the reasons for skipping that were printed already.
var announced sync.Map

// check ends the test on an error. A missing program only skips it, except in CI.
func check(t testing.TB, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if !errors.Is(err, errNotInstalled) || os.Getenv("CI") != "" {
		t.Fatal(err)
	}
	if _, done := announced.LoadOrStore(err.Error(), true); !done {
		announce("SKIPPING TESTS: " + err.Error())
	}
	t.Skip(err)
}

// announce prefers the terminal, because go test hides what a passing package prints.
func announce(line string) {
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		_, _ = fmt.Fprintln(terminal, line)
		_ = terminal.Close()
		return
	}
	fmt.Fprintln(os.Stderr, line)
}

// FreePort is a loopback port on which nothing listens.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := freePort()
	check(t, err)
	return port
}

// givenPorts keeps a port that is not bound yet from being handed out twice.
var givenPorts sync.Map

func freePort() (int, error) {
	for {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return 0, err
		}
		port := listener.Addr().(*net.TCPAddr).Port
		if err := listener.Close(); err != nil {
			return 0, err
		}
		if _, given := givenPorts.LoadOrStore(port, true); !given {
			return port, nil
		}
	}
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
