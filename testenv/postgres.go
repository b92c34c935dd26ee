package testenv

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"

	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver "pgx"

	"kintsugi/schema"
)

var postgresProduct = &product{
	engine: schema.Postgres,
	programs: sync.OnceValues(requirement{
		title:     "PostgreSQL 15 to 18",
		folder:    "postgresql",
		server:    "postgres",
		others:    []string{"initdb"},
		version:   regexp.MustCompile(`\(PostgreSQL\) 1[5-8]`),
		packages:  []string{"postgresql>=15,<19"},
		usualDirs: postgresDirs,
	}.find),
	account:    postgresAccount,
	initialize: initializePostgres,
	command: func(s *Server) *exec.Cmd {
		return s.command("postgres", "-D", s.dataDir(), "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port), "-k", "",
			"--fsync=off", "--full-page-writes=off", "--shared-buffers=64MB", "--max-connections=300",
			"--timezone=America/St_Johns")
	},
	kill:       syscall.SIGQUIT,
	open:       func(port int, database string) (*sql.DB, error) { return sql.Open("pgx", postgresURL(port, database)) },
	urlOptions: "?sslmode=disable",
	dropSQL:    "DROP DATABASE IF EXISTS %s WITH (FORCE)",
	grantSQL: fmt.Sprintf(`GRANT SELECT ON ALL TABLES IN SCHEMA public TO %[1]s;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO %[1]s;
DO $$BEGIN EXECUTE format('REVOKE TEMPORARY ON DATABASE %%I FROM PUBLIC', current_database()); END$$`, reader),
}

// postgresOf is a major version, such as 14.
func postgresOf(version string) *product {
	p := *postgresProduct
	p.programs = sync.OnceValues(requirement{
		title:     "PostgreSQL " + version,
		folder:    "postgres-" + version,
		server:    "postgres",
		others:    []string{"initdb"},
		version:   regexp.MustCompile(`\(PostgreSQL\) ` + version),
		packages:  []string{"postgresql=" + version},
		usualDirs: postgresDirs,
	}.find)
	return &p
}

func postgresURL(port int, database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable&timezone=UTC", owner, Password, loopback(port), cmp.Or(database, "postgres"))
}

func postgresDirs() []string {
	dirs, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if dir, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		return append([]string{strings.TrimSpace(string(dir))}, dirs...)
	}
	return dirs
}

// postgresAccount picks another user for root, as whom PostgreSQL refuses to run.
func postgresAccount() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		if account, err = user.Lookup("nobody"); err != nil {
			return nil, fmt.Errorf("PostgreSQL does not run as root; add a user named postgres: %w", err)
		}
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// Version 14 cannot have an ICU locale as its default, and conda-forge builds 16 without ICU.
var withoutICU = regexp.MustCompile(`\(PostgreSQL\) 1[46]`)

func initializePostgres(s *Server) error {
	passwordFile := filepath.Join(s.dir, "password")
	if err := errors.Join(os.WriteFile(passwordFile, []byte(Password), 0o600), s.handOver()); err != nil {
		return err
	}
	initdb := s.command("initdb", "-D", s.dataDir(), "--no-sync", "--username="+owner, "--pwfile="+passwordFile,
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C")
	if !withoutICU.MatchString(s.programs.version) {
		initdb.Args = append(initdb.Args, "--locale-provider=icu", "--icu-locale=en-US")
	}
	if err := run(initdb); err != nil {
		return err
	}
	if err := s.startOnFreePort(); err != nil {
		return err
	}
	if err := s.exec(fmt.Sprintf("CREATE USER %s PASSWORD '%s'", reader, Password)); err != nil {
		return err
	}
	return s.process.End(syscall.SIGINT)
}
