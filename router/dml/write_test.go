package dml_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"kintsugi/router/dml"
)

const series = "WITH RECURSIVE s (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 300) "

// TestRandomChanges runs seeded statements on tables with one key, two keys and none.
func TestRandomChanges(t *testing.T) {
	p, random := newTwins(t, "pem"), rand.New(rand.NewPCG(1, 2))
	keys := map[string]string{"one": ", PRIMARY KEY (id)", "by_code": ", PRIMARY KEY (code, id)", "copies": ", PRIMARY KEY (id), UNIQUE (code)", "heap": ""}
	for name, key := range keys {
		p.agree("CREATE TABLE " + name + " (id INT NOT NULL, code VARCHAR(4) NOT NULL, n INT" + key + ")")
	}
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	number := func() string { return fmt.Sprint(random.IntN(12)) }
	code := func() string {
		return "'" + pick("a", "A", "á", "b", "ß", "ss", "", " ") + pick("", "", "x", "y") + "'"
	}
	rows := func() string {
		var tuples []string
		for range 1 + random.IntN(4) {
			tuples = append(tuples, "("+number()+", "+code()+", "+pick("NULL", number(), number())+")")
		}
		return strings.Join(tuples, ", ")
	}
	condition := func() string {
		return pick("id = "+number(), "code = "+code(), "n > "+number(), "n IS NULL", "id IN (SELECT n FROM (SELECT DISTINCT n FROM one) o)", "id % 3 = 1")
	}
	for range 250 {
		table := pick("one", "by_code", "copies", "heap")
		statement := pick(
			"INSERT INTO "+table+" VALUES "+rows(),
			"INSERT IGNORE INTO "+table+" VALUES "+rows(),
			"REPLACE INTO "+table+" VALUES "+rows(),
			"INSERT INTO "+table+" VALUES "+rows()+" ON DUPLICATE KEY UPDATE "+pick("n = n + VALUES(n)", "n = VALUES(id), code = VALUES(code)"),
			"UPDATE "+table+" SET "+pick("n = id + 1", "n = NULL", "n = n + 1, n = n * 2 % 9", "code = "+code(), "id = "+number())+" WHERE "+condition(),
			"DELETE FROM "+table+" WHERE "+condition()+" AND "+condition(),
		)
		if !p.agree(statement) || !p.agree("SELECT * FROM "+table) {
			t.Fatalf("after %s", statement)
		}
	}
}

func TestConflictsOfMoreRowsThanMemoryTakes(t *testing.T) {
	dml.ResolveAtMost(t, 16, 100)
	p := newTwins(t, "mpe")
	p.play("CREATE TABLE by_code (code VARCHAR(9) PRIMARY KEY, n INT)")
	p.play("CREATE TABLE copies (id INT PRIMARY KEY, n INT UNIQUE)")
	source := series + "SELECT CONCAT(ELT(i % 2 + 1, 'k', 'K'), i * 7 % 45), i FROM s"
	p.play("INSERT IGNORE INTO by_code " + source)
	p.play("INSERT INTO by_code " + source + " ON DUPLICATE KEY UPDATE n = (n * 3 + VALUES(n)) % 1000")
	p.play("REPLACE INTO by_code " + source)
	p.play("REPLACE INTO copies " + series + "SELECT i % 17, i % 13 FROM s WHERE i < 90")
	p.ours.want("REPLACE INTO copies "+series+"SELECT i, i FROM s", "more than 100 rows by several unique keys")
}

func TestPreparedWrites(t *testing.T) {
	p := newTwins(t, "mpe")
	p.agree("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(30), b BLOB, d DECIMAL(5,2))")
	p.agree("INSERT INTO t VALUES (?, ?, ?, ?), (? + 1, ?, NULL, DEFAULT)", 1, "'); DROP TABLE t; --\\", []byte{0, 255}, 1.005, 1, nil)
	p.agree("INSERT INTO t (id) VALUES (?) ON DUPLICATE KEY UPDATE d = ?", 2, "3.5")
	p.agree("UPDATE t SET s = CONCAT(s, ?), d = d + ? WHERE id < ? ORDER BY id LIMIT ?", "!", 2, 5, 1)
	p.agree("SELECT * FROM t")
	p.agree("DELETE FROM t WHERE s LIKE ?", "%--\\\\!")
	p.agree("SELECT * FROM t")
}

func TestExplainChangesNothing(t *testing.T) {
	c, _ := serve(t, "mpe", "shop")
	c.run("CREATE TABLE theirs (id INT PRIMARY KEY, n INT)", "INSERT INTO theirs VALUES (1, 1), (2, 2)")
	for statement, want := range map[string]string{
		"UPDATE theirs SET n = n + 1 WHERE id = 1":    "stage 1  on s2 → update theirs",
		"DELETE FROM theirs WHERE n > 0":              "stage 2  on router → delete from theirs",
		"INSERT INTO theirs SELECT id, 0 FROM theirs": "stage 1  on all shards → insert into theirs",
	} {
		if got, err := c.ask("EXPLAIN " + statement); !strings.Contains(got, want) {
			t.Errorf("EXPLAIN %s gave %s (%v), want %s", statement, got, err, want)
		}
	}
	c.want("EXPLAIN ANALYZE DELETE FROM theirs", "leave out ANALYZE")
	c.want("SELECT SUM(n) n FROM theirs", "n\n\"3\"")
}

// In Berlin both instants show as 02:30.
func TestUpdateKeepsTimestampsOfTheRepeatedHour(t *testing.T) {
	c, _ := serve(t, "mpe", "shop")
	c.run("CREATE TABLE t (id INT PRIMARY KEY, a TIMESTAMP NULL, b TIMESTAMP NULL)",
		"INSERT INTO t (id, a) VALUES (1, '2023-10-29 00:30:00'), (2, '2023-10-29 01:30:00')",
		"SET time_zone = 'Europe/Berlin'", "UPDATE t SET id = id + 2, b = a", "SET time_zone = '+00:00'")
	c.want("SELECT id, HOUR(a) a, HOUR(b) b FROM t", "id a b\n\"3\" \"0\" \"0\"\n\"4\" \"1\" \"1\"")
}

// TestColocatedRowsStayOnTheShards has a PostgreSQL shard note the statements that fill its tables.
func TestColocatedRowsStayOnTheShards(t *testing.T) {
	p := newTwins(t, "mpe")
	p.play("CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(9), total DECIMAL(7,2))")
	p.play("CREATE TABLE lines_ (order_id INT, qty INT)")
	p.play("CREATE TABLE facts (id BIGINT PRIMARY KEY, status VARCHAR(12), qty DECIMAL(9,0), note VARCHAR(5) DEFAULT 'Né', KEY (status))")
	p.play("INSERT INTO orders " + series + "SELECT i, ELT(i % 3 + 1, 'new', 'Paid'), i * 1.5 FROM s")
	p.play("INSERT INTO lines_ " + series + "SELECT i DIV 2, i FROM s")
	shard := p.cluster.Shards[1]
	shard.Exec(t, "CREATE SCHEMA spy", "CREATE TABLE spy.seen (verb text)",
		"CREATE FUNCTION spy.note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO spy.seen VALUES (substring(current_query() FROM 'INSE|COPY')); RETURN NULL; END $$",
		"CREATE TRIGGER note AFTER INSERT ON facts EXECUTE FUNCTION spy.note()")
	for statement, want := range map[string]string{
		"INSERT INTO facts (id, status) SELECT id, status FROM orders WHERE total > 9":                                      "INSE",
		"INSERT INTO facts (id, qty) SELECT order_id, SUM(qty) FROM lines_ GROUP BY order_id":                               "INSE",
		"INSERT INTO facts (id, status) SELECT order_id, status FROM orders JOIN lines_ ON order_id = id WHERE qty % 2 = 0": "INSE",
		"INSERT INTO facts (id, status) SELECT id + 1, status FROM orders":                                                  "COPY",
		"INSERT INTO facts (id, qty) SELECT id, total FROM orders":                                                          "COPY",
		"INSERT INTO facts (id) SELECT id FROM orders ORDER BY id LIMIT 20":                                                 "COPY",
	} {
		p.play(statement)
		p.agree("SELECT id FROM facts WHERE id IN (7, 8, 9, 10) AND note = 'ne' AND status IN ('PAID', 'NEW')")
		var verb string
		check(t, shard.DB.QueryRow("DELETE FROM spy.seen RETURNING verb").Scan(&verb))
		if verb != want {
			t.Errorf("%s reached the shard by %s, want %s", statement, verb, want)
		}
		p.play(statement)
		p.play("DELETE FROM facts")
	}
}

func TestAdoptedTables(t *testing.T) {
	p := newTwins(t, "mpp")
	setup := []string{
		"CREATE TABLE theirs (id INT PRIMARY KEY, name VARCHAR(9) DEFAULT 'none', paid BOOLEAN, at_ TIME(6))",
		"CREATE TABLE guarded (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES theirs (id) ON DELETE CASCADE)",
	}
	p.real.run(setup...)
	for _, shard := range p.cluster.Shards {
		shard.Exec(t, setup...)
	}
	for _, err := p.ours.ask("SELECT * FROM theirs, guarded"); err != nil; _, err = p.ours.ask("SELECT * FROM theirs, guarded") {
		pause()
	}
	p.play("INSERT INTO theirs (id, paid) VALUES (1, 0), (2, 1), (3, NULL), (4, 1)")
	p.cluster.Shards[1].Exec(t, "INSERT INTO guarded VALUES (1)")
	p.play("UPDATE theirs SET name = 'it''s', paid = NOT paid, at_ = '10:00:00.5' WHERE id < 4")
	p.play("INSERT INTO theirs (id) VALUES (1), (5) ON DUPLICATE KEY UPDATE name = 'again'")
	p.ours.want("SELECT * FROM guarded", "id\n\"1\"")
	p.play("DELETE FROM theirs WHERE id IN (2, 4)")
	p.ours.want("UPDATE theirs SET id = id + 10", "changing the key column 'id'")
	p.ours.want("ALTER TABLE theirs ADD n INT", "alter it on the shards")
	p.ours.run("CREATE INDEX by_name ON theirs (name)", "DROP INDEX by_name ON theirs")
	for _, statement := range []string{"INSERT INTO guarded VALUES (3)", "DELETE FROM guarded", "TRUNCATE guarded", "DROP TABLE guarded", "CREATE INDEX i ON guarded (id)"} {
		p.ours.want(statement, "Table 'guarded' is read only")
	}
	p.cluster.Shards[1].Exec(t, "CREATE TABLE rates (rate numeric, token text DEFAULT md5('x'))", "INSERT INTO rates VALUES (1.5)")
	for _, err := p.ours.ask("SELECT * FROM rates"); err != nil; _, err = p.ours.ask("SELECT * FROM rates") {
		pause()
	}
	p.ours.want("INSERT INTO rates VALUES (2.50, 'a')", "1 rows, id 0")
	p.ours.want("INSERT INTO rates VALUES (2.55, 'a')", "more digits after the point")
	p.ours.want("INSERT INTO rates (rate) VALUES (2)", "only PostgreSQL can compute")
	p.ours.want("TRUNCATE theirs", "error 1701")
	p.ours.want("DROP TABLE theirs", "error 3730")
	p.ours.want("SELECT * FROM guarded", "id\n\"1\"")
	for _, shard := range p.cluster.Shards {
		shard.Exec(t, "DROP TABLE guarded")
	}
	p.ours.run("TRUNCATE theirs")
	p.ours.want("SELECT * FROM theirs", "id name paid at_")
}

// TestReadersSeeWholeWrites moves money between shards, and swaps tables, under a reader.
func TestReadersSeeWholeWrites(t *testing.T) {
	writer, _ := serve(t, "mpe", "shop")
	writer.run("CREATE TABLE accounts (id INT PRIMARY KEY, balance INT)", "INSERT INTO accounts "+series+"SELECT i, 10 FROM s WHERE i <= 20")
	done := make(chan struct{})
	var readers sync.WaitGroup
	reader := writer.another("")
	readers.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				reader.want("SELECT COUNT(*) n, SUM(balance) total FROM accounts", "n total\n\"20\" \"200\"")
			}
		}
	})
	for round := range 30 {
		writer.run("UPDATE accounts SET balance = balance + IF(id % 2, id + 1, -id), id = id + 20")
		if round%10 == 0 {
			writer.run("CREATE TABLE next_ LIKE accounts", "INSERT INTO next_ SELECT * FROM accounts", "RENAME TABLE accounts TO old, next_ TO accounts", "DROP TABLE old")
		}
	}
	close(done)
	readers.Wait()
}

func pause() { time.Sleep(50 * time.Millisecond) }
