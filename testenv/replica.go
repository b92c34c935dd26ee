package testenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kintsugi/schema"
)

// Replicated starts a primary and a replica that follows it. The test may Stop and Start both, and they end with it.
func Replicated(t testing.TB, engine schema.Engine) (primary, replica *Server) {
	t.Helper()
	if engine == schema.MySQL {
		primary = SourceMySQL(t)
		follower := mysqlProduct.with("--server-id=2", "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--relay-log=relay", "--relay-log-recovery", "--super-read-only")
		// The copied folder holds the primary's identity.
		follower.adjust = func(s *Server) error { return os.Remove(filepath.Join(s.dataDir(), "auto.cnf")) }
		replica = privateServer(t, follower)
		check(t, replica.exec(fmt.Sprintf(`CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d, SOURCE_USER = '%s', SOURCE_PASSWORD = '%s',
SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 100000; START REPLICA`, primary.Port, owner, Password)))
		return primary, replica
	}
	// Both start from one copied folder, which therefore serves as the base backup.
	primary = privateServer(t, postgresProduct.with("--wal-keep-size=256MB"))
	follower := postgresProduct.with("--hot-standby-feedback=on", "--wal-retrieve-retry-interval=200ms",
		fmt.Sprintf("--primary-conninfo=host=127.0.0.1 port=%d user=%s password=%s", primary.Port, owner, Password))
	follower.adjust = func(s *Server) error {
		return errors.Join(os.WriteFile(filepath.Join(s.dataDir(), "standby.signal"), nil, 0o600), s.handOver())
	}
	return primary, privateServer(t, follower)
}

// Follow stops or resumes a replica's applying of its primary's changes.
func (s *Server) Follow(t testing.TB, follow bool) {
	t.Helper()
	check(t, s.exec(map[schema.Engine]map[bool]string{
		schema.MySQL:    {false: "STOP REPLICA SQL_THREAD", true: "START REPLICA SQL_THREAD"},
		schema.Postgres: {false: "SELECT pg_wal_replay_pause()", true: "SELECT pg_wal_replay_resume()"},
	}[s.Engine][follow]))
}

// URLAt is URL with another port: that of a replica, or of a proxy.
func (d *Database) URLAt(port int) string {
	return strings.Replace(d.URL, loopback(d.Server.Port), loopback(port), 1)
}
