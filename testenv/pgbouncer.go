package testenv

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"

	"kintsugi/schema"
)

// pgBouncerProduct is PgBouncer in transaction mode, with a PostgreSQL server of its own behind it.
var pgBouncerProduct = &product{
	engine: schema.Postgres,
	programs: sync.OnceValues(requirement{
		title:      "PgBouncer",
		folder:     PgBouncer,
		server:     "pgbouncer",
		version:    regexp.MustCompile(`PgBouncer 1\.`),
		packages:   []string{"pgbouncer", "libc-ares2", "libevent-2.1-7"},
		fromDebian: true,
	}.find),
	account:    postgresAccount,
	initialize: func(s *Server) error { return os.Mkdir(s.dataDir(), 0o700) },
	adjust: func(s *Server) (err error) {
		s.behind, err = newServer(postgresProduct)
		return err
	},
	configure: configurePgBouncer,
	command:   func(s *Server) *exec.Cmd { return s.command("pgbouncer", "pgbouncer.ini") },
	kill:      syscall.SIGKILL,
	open: func(port int, database string) (*sql.DB, error) {
		// A prepared statement would stay behind on one of the server's connections.
		return sql.Open("pgx", postgresURL(port, database)+"&default_query_exec_mode=simple_protocol")
	},
	urlOptions: postgresProduct.urlOptions,
	dropSQL:    postgresProduct.dropSQL,
	grantSQL:   postgresProduct.grantSQL,
}

// configurePgBouncer has it take its server's connections in turn, so that a client seldom gets the same one twice.
func configurePgBouncer(s *Server) error {
	settings := fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = accounts
pool_mode = transaction
server_round_robin = 1
ignore_startup_parameters = search_path
server_idle_timeout = 10
default_pool_size = 50
max_client_conn = 500
`, s.behind.Port, s.Port)
	accounts := fmt.Sprintf("%[1]q %[3]q\n%[2]q %[3]q\n", owner, reader, Password)
	return errors.Join(
		os.WriteFile(filepath.Join(s.dir, "pgbouncer.ini"), []byte(settings), 0o600),
		os.WriteFile(filepath.Join(s.dir, "accounts"), []byte(accounts), 0o600),
		s.handOver())
}
