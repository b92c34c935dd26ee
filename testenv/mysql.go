package testenv

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"

	"kintsugi/schema"
)

var mysqlProduct = &product{
	engine: schema.MySQL,
	programs: sync.OnceValues(requirement{
		title:    "MySQL 9.6",
		folder:   "mysql-9.6.0",
		server:   "mysqld",
		others:   []string{"mysql", "mysql_tzinfo_to_sql"},
		version:  regexp.MustCompile(`Ver 9\.6\.`),
		packages: []string{"mysql-server=9.6.0", "mysql-client=9.6.0"},
	}.find),
	account:    func() (*syscall.Credential, error) { return nil, nil },
	initialize: initializeMySQL,
	command: func(s *Server) *exec.Cmd {
		return mysqld(s, "--bind-address=127.0.0.1", fmt.Sprintf("--port=%d", s.Port), "--socket=mysql.sock", "--mysqlx=0")
	},
	kill: syscall.SIGKILL,
	open: func(port int, database string) (*sql.DB, error) {
		return openMySQL(port, database, "utf8mb4_0900_ai_ci")
	},
	dropSQL:  "SET lock_wait_timeout = 5; DROP DATABASE IF EXISTS %s",
	grantSQL: "GRANT SELECT ON * TO " + reader,
}

// olderMySQL is a version such as 8.0. It has no time-zone tables, as a shard needs none.
func olderMySQL(version string) *product {
	p := *mysqlProduct
	p.programs = sync.OnceValues(requirement{
		title:    "MySQL " + version,
		folder:   "mysql-" + version,
		server:   "mysqld",
		version:  regexp.MustCompile(`Ver ` + regexp.QuoteMeta(version+".")),
		packages: []string{"mysql-server=" + version},
	}.find)
	p.initialize = func(s *Server) error {
		if err := startNewMySQL(s); err != nil {
			return err
		}
		return s.process.End(syscall.SIGTERM)
	}
	return &p
}

// MySQLClient is the path of the stock mysql client. Its siblings, such as mysqldump, lie beside it.
func MySQLClient(t testing.TB) string {
	t.Helper()
	found, err := mysqlProduct.programs()
	check(t, err)
	return found.path("mysql")
}

func mysqld(s *Server, args ...string) *exec.Cmd {
	common := []string{
		"--no-defaults", "--datadir=" + s.dataDir(), "--tmpdir=" + s.dir,
		"--character-set-server=utf8mb4", "--collation-server=utf8mb4_0900_ai_ci", "--default-time-zone=+03:00",
		"--local-infile=1", "--max-connections=500", "--skip-name-resolve", "--skip-log-bin", "--performance-schema=0",
		"--innodb-buffer-pool-size=128M", "--innodb-redo-log-capacity=32M", "--innodb-use-native-aio=0",
		// The log is written at each commit and never synced: that survives a killed server, which is enough.
		"--innodb-flush-log-at-trx-commit=2", "--innodb-flush-method=nosync", "--innodb-doublewrite=0",
	}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	return s.command("mysqld", append(common, args...)...)
}

var createAccounts = fmt.Sprintf(`CREATE USER %[1]s IDENTIFIED BY '%[3]s', %[2]s IDENTIFIED BY '%[3]s';
GRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;
`, owner, reader, Password)

// startNewMySQL makes a data folder with the accounts, and leaves the server running.
func startNewMySQL(s *Server) error {
	if err := run(mysqld(s, "--initialize-insecure")); err != nil {
		return err
	}
	accounts := filepath.Join(s.dir, "accounts.sql")
	if err := os.WriteFile(accounts, []byte(createAccounts), 0o600); err != nil {
		return err
	}
	return s.startOnFreePort("--init-file=" + accounts)
}

func initializeMySQL(s *Server) error {
	zones, err := s.command("mysql_tzinfo_to_sql", "/usr/share/zoneinfo").Output()
	if err != nil {
		return fmt.Errorf("reading the time zones in /usr/share/zoneinfo (install tzdata): %w", err)
	}
	if err := startNewMySQL(s); err != nil {
		return err
	}
	if err := s.exec("USE mysql; " + string(zones)); err != nil {
		return fmt.Errorf("loading the time zones: %w", err)
	}
	return s.process.End(syscall.SIGTERM)
}

func openMySQL(port int, database, collation string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.User, config.Passwd = owner, Password
	config.Net, config.Addr, config.DBName = "tcp", loopback(port), database
	config.Collation = collation
	config.Params = map[string]string{"time_zone": "'+00:00'"}
	config.MultiStatements = true
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
