package endpoint

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	wireclient "github.com/dolthub/vitess/go/mysql"
	"github.com/go-sql-driver/mysql"
)

const (
	ledger = "CREATE TABLE ledger (id INT AUTO_INCREMENT PRIMARY KEY, amount INT)"
	funds  = "INSERT INTO ledger VALUES (1, 10), (2, 10), (3, 10), (4, 10), (5, 10), (6, 10), (7, 10), (8, 10)"
	total  = "SELECT COUNT(*) n, SUM(amount) s FROM ledger"
)

func TestTransactionsEndAsMySQLs(t *testing.T) {
	pair := newTwins(t, ledger, funds, "CREATE TABLE log (a INT)")
	const all = "SELECT * FROM ledger UNION ALL SELECT 0, a FROM log ORDER BY 1, 2"
	pair.agree(t,
		"BEGIN", "UPDATE ledger SET amount = amount + id", "INSERT INTO log VALUES (1)", "ROLLBACK", all,
		"BEGIN", "DELETE FROM ledger WHERE id > 6", "INSERT INTO log VALUES (2)", "INSERT INTO log VALUES (3), ('x')", "COMMIT", all,
		"SET autocommit = 0", "SAVEPOINT none", "INSERT INTO log VALUES (4)", "SAVEPOINT one", "INSERT INTO log VALUES (5)", "SAVEPOINT two",
		"ROLLBACK TO one", "ROLLBACK TO two", "INSERT INTO log VALUES (6)", "ROLLBACK TO one", "INSERT INTO log VALUES (7)", "COMMIT", all, "COMMIT",
		"SAVEPOINT none", "INSERT INTO log VALUES (8)", "ROLLBACK TO none", "INSERT INTO log VALUES (9)", "SET autocommit = 1", "ROLLBACK", all,
		"BEGIN", "INSERT INTO log VALUES (10)", "BEGIN", "INSERT INTO log VALUES (11)", "SET TRANSACTION READ ONLY", "CREATE TABLE u (a INT)", "ROLLBACK", all,
		"BEGIN", "INSERT INTO log VALUES (12)", "LOCK TABLES log READ", "COMMIT", "INSERT INTO log VALUES (13)", "UNLOCK TABLES", all,
		"LOCK TABLES log WRITE", "INSERT INTO log VALUES (14)", "UNLOCK TABLES", all,
	)
}

func TestCountsAndIdsAreMySQLs(t *testing.T) {
	for _, options := range []string{"clientFoundRows=false", "clientFoundRows=true"} {
		pair := newTwins(t, ledger)
		counts := func(c client) (all []string) {
			for _, statement := range []string{
				"INSERT INTO ledger (amount) VALUES (1), (2), (3)", "INSERT INTO ledger VALUES (50, 4)", "INSERT INTO ledger VALUES (NULL, 5)",
				"UPDATE ledger SET amount = 2 WHERE id < 3", "INSERT INTO ledger VALUES (3, 0) ON DUPLICATE KEY UPDATE amount = 3",
				"REPLACE INTO ledger VALUES (1, 7)", "INSERT IGNORE INTO ledger VALUES (1, 8), (60, 8)", "DELETE FROM ledger WHERE id = 2", "SET @a = 1",
			} {
				affected, _ := must(c.ExecContext(t.Context(), statement))(t).RowsAffected()
				all = append(all, fmt.Sprint(statement, ": ", affected, " ", c.value("SELECT CONCAT(ROW_COUNT(), ' ', LAST_INSERT_ID())")))
			}
			return all
		}
		sameLines(t, options, counts(pair.ours.connect(t, options)), counts(pair.judge.connect(t, options)))
	}
}

func TestWritesOfATransactionAppearTogether(t *testing.T) {
	admin := serveOn(t, "mpe", "").admin
	writer, other := admin.connect(t, ""), admin.connect(t, "")
	writer.exec(ledger, funds, "CREATE TABLE log (a INT)", "BEGIN", "UPDATE ledger SET amount = 11", "INSERT INTO log VALUES (1)")
	writer.want(total, "n|s\n8|88")
	other.want(total, "n|s\n8|80")
	writer.exec("COMMIT")
	other.want(total, "n|s\n8|88")

	writer.exec("BEGIN", "INSERT INTO log VALUES (2)")
	writer.want("INSERT INTO ledger VALUES (9, 1), (1, 1)", "error 1062 23000")
	writer.exec("COMMIT")
	writer.want("SELECT (SELECT COUNT(*) FROM log) a, COUNT(*) b FROM ledger", "a|b\n2|8")
}

func TestWriteLockKeepsOthersOut(t *testing.T) {
	admin := serveOn(t, "mpe", "").admin
	owner := admin.connect(t, "")
	owner.exec(ledger, funds, "CREATE TABLE log (a INT)")
	owner.want("LOCK TABLES nowhere WRITE", "error 1146 42S02")
	var clients sync.WaitGroup
	for range 3 {
		c := admin.connect(t, "")
		clients.Go(func() {
			for range 5 {
				c.exec("LOCK TABLES ledger WRITE, log READ", "SET @n = (SELECT amount FROM ledger WHERE id = 1)", "DELETE FROM ledger WHERE id = 1",
					"ALTER TABLE ledger COMMENT 'kept through DDL'", "COMMIT", "INSERT INTO ledger VALUES (1, @n + 1)", "UNLOCK TABLES")
				c.want("SELECT COUNT(*) n FROM ledger", "n\n8")
			}
		})
	}
	clients.Wait()
	owner.exec("LOCK TABLES ledger WRITE", "BEGIN")
	w := admin.dial(t)
	w.query("LOCK TABLES ledger WRITE")
	check(t, w.conn.Close())
	owner.want(total, "n|s\n8|95")
}

func TestSnapshotStandsStill(t *testing.T) {
	admin := serveOn(t, "mpe", "").admin
	reader, other := admin.connect(t, ""), admin.connect(t, "")
	other.exec(ledger)
	for open, end := range map[string]string{"START TRANSACTION WITH CONSISTENT SNAPSHOT": "COMMIT", "LOCK TABLES ledger READ LOCAL": "UNLOCK TABLES"} {
		other.exec("TRUNCATE ledger", funds)
		reader.exec(open, "SET kintsugi_join = 'shuffle'")
		other.exec("UPDATE ledger SET amount = 1", "DELETE FROM ledger WHERE id = 1", "CREATE TABLE later (a INT)")
		reader.want("SELECT * FROM later", "error 1412 HY000")
		reader.want("SELECT (SELECT id FROM ledger)", "error 1242 21000")
		for range 2 {
			reader.want(total, "n|s\n8|80")
			reader.want("SELECT COUNT(*) n FROM ledger a JOIN ledger b ON a.amount = b.amount", "n\n64")
			reader.want("SELECT amount FROM ledger WHERE id = 1", "amount\n10")
		}
		reader.exec(end)
		reader.want(total, "n|s\n7|7")
		other.exec("DROP TABLE later")
	}

	// A write builds on the latest rows, not on the snapshot's.
	reader.exec("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	other.exec("UPDATE ledger SET amount = 2")
	reader.exec("UPDATE ledger SET amount = amount + 1", "COMMIT")
	other.want(total, "n|s\n7|21")
}

func TestTransactionOutlivesNeitherItsConnectionNorItsTime(t *testing.T) {
	admin := serveOn(t, "mpe", "clients: {transaction_timeout: 1s, max_snapshots: 1}").admin
	other := admin.connect(t, "")
	other.exec(ledger, funds)
	for name, abandon := range map[string]func(*wire){
		"hang up": func(w *wire) { check(t, w.conn.Close()) },
		"reset":   func(w *wire) { w.send(wireclient.ComResetConnection, "") },
		"idle":    func(w *wire) { sameLines(t, "idle", []string{errorNumber(w.read())}, []string{"error 4031"}) },
	} {
		w := admin.dial(t)
		_, begun := w.query("START TRANSACTION WITH CONSISTENT SNAPSHOT")
		_, changed := w.query("UPDATE ledger SET amount = 0")
		sameLines(t, name, append(begun, changed...), []string{"", ""})
		other.want("START TRANSACTION WITH CONSISTENT SNAPSHOT", "error 1226 42000")
		abandon(w)
		// Each waits for something that the transaction held.
		other.exec("UPDATE ledger SET amount = amount", "ALTER TABLE ledger ADD extra INT", "ALTER TABLE ledger DROP extra")
		other.want(total, "n|s\n8|80")
	}
	time.Sleep(1100 * time.Millisecond)
	other.want("SELECT 'holds nothing' h", "h\nholds nothing")
}

func TestCursorOverASnapshot(t *testing.T) {
	_, admin := serve(t, "shop")
	fillNumbers(admin.connect(t, ""))
	w := admin.dial(t)
	small, _ := w.prepare("SELECT n FROM numbers")
	large, _ := w.prepare("SELECT a.n, b.n FROM numbers a, numbers b")
	for id, want := range map[string]string{small: "", large: "error 1235"} {
		w.query("START TRANSACTION WITH CONSISTENT SNAPSHOT")
		w.execute(id, readOnlyCursor, "")
		_, beside := w.query("COMMIT")
		w.send(wireclient.ComStmtClose, id)
		_, after := w.query("COMMIT")
		sameLines(t, "beside a cursor, and after it", append(beside, after...), []string{want, ""})
	}
}

func TestLoadTakesTheClientsFile(t *testing.T) {
	_, admin := serve(t, "shop")
	// Past 256 packets, their numbers wrap around.
	lines := strings.Repeat("\\N\t1\t"+strings.Repeat("x", 1000)+"\n", 5000)
	for name, text := range map[string]string{"good": lines, "bad": "1\tno\tx\n" + lines, "empty": ""} {
		mysql.RegisterReaderHandler(name, func() io.Reader { return strings.NewReader(text) })
	}
	load := func(name string) string {
		return "LOAD DATA LOCAL INFILE 'Reader::" + name + "' INTO TABLE ledger (id, amount, @rest)"
	}
	for _, options := range []string{"tls=false", "tls=skip-verify"} {
		c := admin.connect(t, options+"&multiStatements=true")
		c.exec("DROP TABLE IF EXISTS ledger", ledger, load("empty"), "BEGIN", load("good"), "ROLLBACK", "SET @a = 1; "+load("good")+"; SET @a = 2")
		c.want("LOAD DATA INFILE 'topology.yaml' INTO TABLE ledger", "error 1235 42000")
		c.want(total, "n|s\n5000|5000")
		c.want(load("bad"), "error 1366 HY000")
	}

	// The driver hangs up after a load that failed, but the stock client goes on.
	file := t.TempDir() + "/bad.tsv"
	check(t, os.WriteFile(file, []byte("1\tno\tx\n"+lines), 0o600))
	script := strings.Replace(load(""), "Reader::", file, 1) + ";\nDELETE FROM ledger ORDER BY id LIMIT 4998;"
	if _, err := admin.stock(t, "mysql", script, "--local-infile", "--force", "shop"); !strings.Contains(fmt.Sprint(err), "ERROR 1366") {
		t.Errorf("a bad file: %v", err)
	}
	admin.connect(t, "").want(total, "n|s\n2|2")
}
