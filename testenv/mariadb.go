package testenv

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"

	"kintsugi/schema"
)

var mariaDBProduct = &product{
	engine: schema.MySQL,
	programs: sync.OnceValues(requirement{
		title:      "MariaDB 10.11",
		folder:     MariaDB,
		server:     "mariadbd",
		version:    regexp.MustCompile(`Ver 10\.11\.`),
		packages:   []string{"mariadb-server-core", "libaio1", "liburing2", "libnuma1"},
		fromDebian: true,
	}.find),
	account:    mysqlProduct.account,
	initialize: initializeMariaDB,
	command: func(s *Server) *exec.Cmd {
		return mariadbd(s, "--bind-address=127.0.0.1", fmt.Sprintf("--port=%d", s.Port), "--socket=mysql.sock")
	},
	kill: syscall.SIGKILL,
	open: func(port int, database string) (*sql.DB, error) {
		return openMySQL(port, database, "utf8mb4_general_ci")
	},
	dropSQL:  mysqlProduct.dropSQL,
	grantSQL: mysqlProduct.grantSQL,
}

func mariadbd(s *Server, args ...string) *exec.Cmd {
	common := []string{
		"--no-defaults", "--basedir=" + s.programs.path(".."), "--datadir=" + s.dataDir(), "--tmpdir=" + s.dir,
		"--character-set-server=utf8mb4", "--default-time-zone=+03:00", "--max-connections=500", "--skip-name-resolve",
		"--innodb-log-file-size=32M", "--innodb-use-native-aio=0", "--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0",
	}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	return s.command("mariadbd", append(common, args...)...)
}

// initializeMariaDB feeds the server the scripts for its system tables, as its own installer needs the client's package.
func initializeMariaDB(s *Server) error {
	script := bytes.NewBufferString("CREATE DATABASE mysql;\nUSE mysql;\n")
	tables, err := os.ReadFile(s.programs.path("../share/mysql/mysql_system_tables.sql"))
	if err != nil {
		return err
	}
	script.Write(tables)
	script.WriteString("FLUSH PRIVILEGES;\n" + createAccounts)
	if err := os.MkdirAll(s.dataDir(), 0o700); err != nil {
		return err
	}
	bootstrap := mariadbd(s, "--bootstrap")
	bootstrap.Stdin = script
	return run(bootstrap)
}
