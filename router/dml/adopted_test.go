package dml_test

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"kintsugi/testenv"
)

// application is a router over a MySQL and two PostgreSQL shards, on which another program has made tables.
type application struct {
	client
	shards []*testenv.Database
}

func newApplication(t *testing.T, tables string, setup ...string) application {
	ours, cluster := serve(t, "mpp", "shop")
	for _, shard := range cluster.Shards {
		shard.Exec(t, setup...)
	}
	a := application{ours, cluster.Shards}
	a.eventually("SELECT COUNT(*) n FROM "+tables, "n\n\"0\"")
	return a
}

// eventually waits for the router to notice what was done on the shards.
func (a application) eventually(statement, want string) {
	a.t.Helper()
	for range 600 {
		if got, err := a.ask(statement); strings.Contains(fmt.Sprint(got, err), want) {
			return
		}
		pause()
	}
	a.want(statement, want)
}

// beside sends a statement to the router while a transaction on a shard has made its changes,
// and commits that once the router waits for it.
func (a application) beside(shard int, statement, want string, changes ...string) {
	a.t.Helper()
	db := a.shards[shard].DB
	tx, err := db.Begin()
	check(a.t, err)
	for _, change := range changes {
		_, err = tx.Exec(change)
		check(a.t, err)
	}
	waiting := "SELECT COUNT(*) FROM pg_locks WHERE NOT granted"
	if shard == 0 {
		waiting = "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE '%FOR UPDATE' OR info LIKE '%DELETE FROM%' AND id <> CONNECTION_ID()"
	}
	var router sync.WaitGroup
	router.Go(func() { a.want(statement, want) })
	for count, tries := 0, 0; count == 0 && tries < 600; tries++ {
		pause()
		check(a.t, db.QueryRow(waiting).Scan(&count))
	}
	check(a.t, tx.Commit())
	router.Wait()
}

func TestWritesKeepWhatTheApplicationWrote(t *testing.T) {
	a := newApplication(t, "theirs, payments, tariffs, notes",
		"CREATE TABLE theirs (id INT PRIMARY KEY, paid INT, n INT)",
		"CREATE TABLE payments (cart INT PRIMARY KEY, FOREIGN KEY (cart) REFERENCES theirs (id) ON DELETE CASCADE)",
		"CREATE TABLE tariffs (id INT PRIMARY KEY, n INT)", "CREATE TABLE notes (paid INT)")
	for shard := range 2 {
		id := 3 + shard
		pay, add := fmt.Sprint("UPDATE theirs SET paid = 1 WHERE id = ", id), fmt.Sprint("UPDATE theirs SET n = n + 50 WHERE id = ", id)
		for _, c := range []struct{ statement, answer, change, row string }{
			{"DELETE FROM theirs WHERE paid = 0", "2 rows", pay, "1 100"},
			{"DELETE FROM theirs WHERE paid = 0 ORDER BY id LIMIT 3", "2 rows", pay, "1 100"},
			{"UPDATE theirs SET n = 0 WHERE paid = 0", "2 rows", pay, "1 100"},
			{"UPDATE theirs SET n = n + 1", "3 rows", add, "0 151"},
			{"UPDATE theirs SET paid = 2", "3 rows", add, "2 150"},
			{"UPDATE theirs a JOIN (SELECT 1 one) b SET a.n = a.n + one", "3 rows", add, "0 151"},
			{"INSERT INTO theirs (id) VALUES (3), (4) ON DUPLICATE KEY UPDATE n = n * 2", "4 rows", add, "0 300"},
			{"DELETE FROM theirs WHERE id NOT IN (SELECT cart FROM payments)", "2 rows", fmt.Sprintf("INSERT INTO payments VALUES (%d)", id), "0 100"},
		} {
			for _, inTransaction := range []bool{false, true} {
				a.run("DELETE FROM theirs", "INSERT INTO theirs VALUES (3, 0, 100), (4, 0, 100), (5, 0, 100)")
				if inTransaction {
					a.run("BEGIN")
				}
				a.beside(shard, c.statement, c.answer+", id 0", c.change)
				a.run("COMMIT")
				a.want(fmt.Sprint("SELECT CONCAT(paid, ' ', n) r FROM theirs WHERE id = ", id), fmt.Sprintf("r\n%q", c.row))
			}
		}
		a.run("TRUNCATE notes")
		a.shards[shard].Exec(t, "INSERT INTO notes VALUES (0)")
		a.beside(shard, "DELETE FROM notes WHERE paid = 0", "0 rows, id 0", "UPDATE notes SET paid = 1")
		a.run("BEGIN")
		a.want("DELETE FROM notes WHERE paid = 1", "1 rows, id 0")
		a.shards[shard].Exec(t, "INSERT INTO notes VALUES (1)")
		a.run("COMMIT")
		a.want("SELECT COUNT(*) n FROM notes", "n\n\"1\"")
	}

	a.run("INSERT INTO tariffs VALUES (1, 1)")
	a.want("UPDATE tariffs SET n = n + 1", "1 rows, id 0")
	a.shards[2].Exec(t, "UPDATE tariffs SET n = 9")
	a.want("UPDATE tariffs SET n = n + 1", "copies of a replicated table differ")
}

func TestIncrementsOfTheRouterAndTheApplicationAllCount(t *testing.T) {
	a := newApplication(t, "theirs", "CREATE TABLE theirs (id INT PRIMARY KEY, n INT)")
	a.run("INSERT INTO theirs VALUES (0, 0), (1, 0)")
	var writers sync.WaitGroup
	for _, shard := range a.shards[:2] {
		writers.Go(func() {
			for range 300 {
				shard.Exec(t, "UPDATE theirs SET n = n + 1")
			}
		})
	}
	for range 20 {
		a.run("UPDATE theirs SET n = n + 1000")
	}
	writers.Wait()
	a.want("SELECT MIN(n) a, MAX(n) b FROM theirs", "a b\n\"20300\" \"20300\"")
}

func TestWhatCanFailFailsBeforeTheDecision(t *testing.T) {
	a := newApplication(t, "theirs, notes", "CREATE TABLE theirs (id INT PRIMARY KEY, parent INT)", "CREATE TABLE notes (id INT)")
	a.shards[2].Exec(t, "ALTER TABLE theirs ADD CONSTRAINT late FOREIGN KEY (parent) REFERENCES theirs DEFERRABLE INITIALLY DEFERRED")
	a.want("INSERT INTO theirs VALUES (0, NULL), (1, NULL), (2, 99)", `"late"`)
	a.want("INSERT INTO theirs VALUES (0, NULL), (2, 5), (5, NULL)", "3 rows, id 0")
	a.shards[0].Exec(t, "CREATE TRIGGER sweep AFTER DELETE ON theirs FOR EACH ROW DELETE FROM notes")
	a.want("TRUNCATE theirs", "would set off its trigger sweep on shard s1")

	a.run("CREATE TABLE own (id INT PRIMARY KEY, n INT)", "INSERT INTO own VALUES (1, 1), (2, 2), (3, 3), (4, 4)")
	a.shards[0].Exec(t, "CREATE TABLE remarks (id INT, FOREIGN KEY (id) REFERENCES own (id) ON DELETE CASCADE)")
	a.eventually("SELECT COUNT(*) n FROM remarks", "n\n\"0\"")
	for statement, want := range map[string]string{
		"TRUNCATE own": "error 1701", "DROP TABLE own": "error 3730", "ALTER TABLE own ADD m INT": "error 3730", "UPDATE own SET n = 0": "ON DELETE CASCADE",
	} {
		a.want(statement, want)
	}
	a.want("SELECT SUM(n) n FROM own", "n\n\"10\"")
}

func TestDDLWithoutThePrivilegeFailsBeforeTheDecision(t *testing.T) {
	database := testenv.MySQL(t).NewDatabase(t)
	database.Exec(t, "CREATE USER nodrop IDENTIFIED BY 'secret'", "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE ON "+database.Name+".* TO nodrop")
	address, err := url.Parse(database.URL)
	check(t, err)
	address.User = url.UserPassword("nodrop", "secret")
	ours := serveCluster(t, testenv.ClusterOf(t, []string{"embedded:", address.String()}, "database: shop"), "shop")
	ours.run("CREATE TABLE t (id INT PRIMARY KEY, KEY twin (id))", "INSERT INTO t VALUES (1), (2), (3), (4)")
	for _, statement := range []string{"TRUNCATE t", "DROP TABLE t", "RENAME TABLE t TO u", "DROP INDEX twin ON t"} {
		ours.want(statement, "denied")
		ours.want("SELECT COUNT(*) n FROM t", "n\n\"4\"")
	}
}
