package testenv

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"kintsugi/schema"
)

func TestMain(m *testing.M) { Main(m) }

func expect(t *testing.T, db *sql.DB, query, want string) {
	t.Helper()
	var got string
	if err := db.QueryRow(query).Scan(&got); err != nil || got != want {
		t.Errorf("%s: got %q, %v; want %q", query, got, err, want)
	}
}

func TestServersHaveAwkwardDefaultsAndConnectionsDoNot(t *testing.T) {
	shards := NewCluster(t, "mpe", "").Shards
	my, pg := shards[0].DB, shards[1].DB
	expect(t, my, "SELECT CONCAT_WS(' ', @@global.time_zone, @@time_zone, @@collation_connection, @@collation_database)",
		"+03:00 +00:00 utf8mb4_0900_ai_ci utf8mb4_0900_ai_ci")
	expect(t, my, "SELECT CONVERT_TZ('2024-07-01 12:00', 'UTC', 'Europe/Paris')", "2024-07-01 14:00:00")
	expect(t, pg, "SHOW timezone", "UTC")
	expect(t, pg, "SELECT 'a' < 'B'", "true")
}

func TestReadOnlyAccountsOnlyRead(t *testing.T) {
	for _, d := range NewCluster(t, "mp", "").Shards {
		driver, source := "pgx", d.ReadOnlyURL(t)
		if d.Server.Engine == schema.MySQL {
			driver, source = "mysql", fmt.Sprintf("%s:%s@tcp(%s)/%s", reader, Password, loopback(d.Server.Port), d.Name)
		}
		d.Exec(t, "CREATE TABLE t (n INT); INSERT INTO t VALUES (7)")
		db, err := sql.Open(driver, source)
		check(t, err)
		expect(t, db, "SELECT n FROM t", "7")
		for _, write := range []string{"DELETE FROM t", "CREATE TABLE u (n INT)", "CREATE TEMPORARY TABLE u (n INT)"} {
			if _, err := db.Exec(write); err == nil {
				t.Errorf("%s: the reader may %s", d.Server.Engine, write)
			}
		}
		check(t, db.Close())
	}
}

func TestPrivateServersKeepCommitsOverARestart(t *testing.T) {
	for _, server := range []*Server{PrivateMySQL(t), PrivatePostgres(t)} {
		d := server.NewDatabase(t)
		d.DB.SetMaxIdleConns(0)
		d.Exec(t, "CREATE TABLE t (n INT)", "INSERT INTO t VALUES (7)")
		server.Stop()
		if d.DB.Ping() == nil {
			t.Errorf("%s answers after Stop", server.Engine)
		}
		server.Start(t)
		expect(t, d.DB, "SELECT n FROM t", "7")
	}
}

func TestAMissingProgramSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("KINTSUGI_TEST_CACHE", t.TempDir())
	_, err := requirement{title: "MySQL 9.6", folder: "mysql", server: "mysqld", packages: []string{"mysql-server"}}.find()
	if !errors.Is(err, errNotInstalled) || !strings.Contains(err.Error(), "micromamba") {
		t.Errorf("got %v", err)
	}
}
