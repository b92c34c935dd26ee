package cdc_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/ingest/cdc"
	"kintsugi/schema"
	"kintsugi/testenv"
)

const everything = `tables: "*"`

// lists waits until an action's answer has a line with all of some words.
func (w *world) lists(action string, words ...string) {
	w.Helper()
	w.eventually(func() string {
		lines := w.call(action)
		for _, line := range lines {
			if algebra.All(words, func(word string) bool { return strings.Contains(line, word) }) {
				return ""
			}
		}
		return fmt.Sprintf("no line has %q in %q", words, lines)
	})
}

func TestWildcardFollowsTablesAndColumns(t *testing.T) {
	onEachSource(t, func(w *world) {
		w.change("CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(5) NOT NULL, secret TEXT, bio TEXT)", "INSERT INTO users VALUES (1, 'ann', 'x', 'hi')",
			"CREATE TABLE audit_log (id INT PRIMARY KEY)", "CREATE TABLE heap (n INT NOT NULL)", "INSERT INTO heap VALUES (7)",
			"CREATE TABLE picked (id INT PRIMARY KEY)", "INSERT INTO picked VALUES (1), (2)", "CREATE VIEW names AS SELECT id FROM users")
		w.exec("CREATE TABLE few (id INT PRIMARY KEY)")
		const lines = "exclude: [Audit_*, '*.secret']\ntables: ['*', {from: picked, to: few, where: id > 1}]"
		w.run(lines)
		w.shows("SELECT * FROM users, few", "1 ann hi 2")
		w.is(w.lines(w.db, "SHOW TABLES"), "few", "users")
		w.lists("tables", "heap passed over", "primary key")

		w.change("ALTER TABLE heap ADD PRIMARY KEY (n)", "CREATE TABLE later (code VARCHAR(9) PRIMARY KEY, n INT)", "INSERT INTO later VALUES ('a', 1)")
		w.shows("SELECT * FROM heap, later", "7 a 1")
		w.change("ALTER TABLE users ADD COLUMN age INT NOT NULL DEFAULT 30", "ALTER TABLE users RENAME COLUMN bio TO about",
			"ALTER TABLE users "+w.either("MODIFY name VARCHAR(20)", "ALTER name TYPE VARCHAR(20)"), "INSERT INTO users VALUES (2, 'bartholomew', 'y', NULL, 40)")
		w.mirrors("SELECT id, name, about, age FROM users ORDER BY id")
		w.is(w.lines(w.db, "SELECT * FROM users WHERE id = 1"), "1 ann hi 30")

		// The old rows do not fit the new key, nor the narrower column.
		w.behindItsBack("UPDATE users SET name = 'b' WHERE id = 2", "ALTER TABLE users "+w.either("MODIFY name VARCHAR(3)", "ALTER name TYPE VARCHAR(3)"),
			"ALTER TABLE later "+w.either("DROP PRIMARY KEY", "DROP CONSTRAINT later_pkey")+", ADD PRIMARY KEY (n)", "INSERT INTO later VALUES ('a', 2)")
		w.mirrors("SELECT id, name FROM users ORDER BY id")
		w.mirrors("SELECT * FROM later ORDER BY n")

		w.change("DROP TABLE later", "INSERT INTO heap VALUES (8)")
		w.refuses("SELECT * FROM later", "no longer follows it")
		w.shows("SELECT SUM(n) FROM heap", "15")
		w.change("CREATE TABLE later (n INT PRIMARY KEY, day DATE)", "INSERT INTO later VALUES (5, '2024-02-29')")
		w.shows("SELECT * FROM later", "5 2024-02-29")

		w.exec("TRUNCATE heap; DROP TABLE later")
		w.shows("SELECT SUM(heap.n), COUNT(day) FROM heap, later", "15 2")
		w.edit(strings.Replace(lines, "Audit_*", "heap, users.about", 1))
		w.shows("SELECT * FROM users WHERE id = 1", "1 ann 30")
		w.shows("SELECT COUNT(*) FROM audit_log", "0")
		w.is(w.lines(w.db, "SELECT SUM(n) FROM heap"), "15")
	})
}

func TestWildcardLeavesUsersWorkAlone(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.change("CREATE TABLE own (id INT PRIMARY KEY); CREATE TABLE shaped (id INT PRIMARY KEY, n INT, m INT); CREATE TABLE viewed (id INT PRIMARY KEY)",
		"CREATE TABLE `a.``b; '` (`x``y` INT PRIMARY KEY, e ENUM('it''s', 'b\\\\'), h INT INVISIBLE); INSERT INTO `a.``b; '` VALUES (1, 2)",
		"INSERT INTO own VALUES (1); INSERT INTO shaped VALUES (1, 2, 3)")
	w.exec("CREATE TABLE own (id INT PRIMARY KEY); INSERT INTO own VALUES (9); CREATE VIEW viewed AS SELECT 1",
		"CREATE TABLE shaped (id INT PRIMARY KEY, n DECIMAL(5,1), note INT DEFAULT 4)")
	w.run(everything)
	w.shows("SELECT id, n, m, note FROM shaped", "1 2.0 3 4")
	w.mirrors("SELECT * FROM `a.``b; '`")
	w.lists("tables", "own passed over", "has rows that the pipeline did not put there")
	w.lists("tables", "viewed passed over", "a view")
	w.is(w.lines(w.db, "SELECT * FROM own"), "9")
	w.call("copy", "own")
	w.shows("SELECT * FROM own", "1")

	w.exec("CREATE MATERIALIZED VIEW total AS SELECT id, SUM(m) AS m FROM shaped GROUP BY id")
	w.behindItsBack("ALTER TABLE shaped ADD COLUMN more INT DEFAULT 5", "UPDATE shaped SET m = 6")
	w.shows("SELECT total.m, more FROM total, shaped", "6 5")
}

func TestWildcardOverPostgresSchemas(t *testing.T) {
	w := newWorld(t, schema.Postgres, "e", "")
	w.change(`CREATE TABLE "Tags" (name TEXT PRIMARY KEY, price NUMERIC, twice NUMERIC GENERATED ALWAYS AS (price * 2) STORED, id UUID, ok BOOL, list INT[])`,
		`INSERT INTO "Tags" (name, price, ok, list) VALUES ('a', 1.5, TRUE, '{1}'), ('A', 10, NULL, NULL)`,
		"CREATE TABLE events (id INT PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (9)",
		"CREATE SCHEMA sales; CREATE TABLE sales.events (id INT PRIMARY KEY); CREATE SCHEMA hidden; CREATE TABLE hidden.t (id INT PRIMARY KEY)",
		"INSERT INTO events VALUES (1); INSERT INTO sales.events VALUES (2), (3)")
	w.run(`tables: ["*", {from: "sales.*", to: "marts.*", soft_delete: gone}]`)
	w.shows("SELECT * FROM Tags ORDER BY price", "a 1.5000000000 NULL 1 {1}", "A 10.0000000000 NULL NULL NULL")
	w.is(w.lines(w.db, "SHOW TABLES"), "Tags", "events")
	w.change("DELETE FROM sales.events WHERE id = 3")
	w.shows("SELECT id, gone IS NULL FROM marts.events ORDER BY id", "2 1", "3 0")
	w.change("ALTER TABLE sales.events ADD COLUMN n INT DEFAULT 4")
	w.shows("SELECT id, n FROM marts.events ORDER BY id", "2 4", "3 NULL")

	// The log that follows the new column's copy leaves out a large value, which only the table has.
	w.change("ALTER TABLE events ADD COLUMN body TEXT, ALTER body SET STORAGE EXTERNAL; INSERT INTO events VALUES (2, REPEAT('x', 5000))")
	w.shows("SELECT id, LENGTH(body) FROM events ORDER BY id", "1 NULL", "2 5000")
	w.change("ALTER TABLE events ADD COLUMN n INT DEFAULT 0")
	w.eventually(func() string {
		w.change("UPDATE events SET n = n + 1")
		if got, err := testenv.Lines(w.Context(), w.db, "SELECT LENGTH(body) FROM events WHERE id = 2 AND n > 0"); !slices.Equal(got, []string{"5000"}) {
			return fmt.Sprint(got, err)
		}
		return ""
	})
	w.mirrors("SELECT * FROM events ORDER BY id")

	w.change(`UPDATE "Tags" SET price = 0.123456789012 WHERE name = 'a'`)
	w.reaches(cdc.Stopped, "would round 0.123456789012")
	w.exec("ALTER TABLE Tags MODIFY price DECIMAL(20,12)")
	w.shows("SELECT price FROM Tags WHERE name = 'a'", "0.123456789012")
}

func TestReadersKeepATableWhileItGainsAColumn(t *testing.T) {
	w := newWorld(t, schema.MySQL, "mpe", "")
	w.change("CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE u (id INT PRIMARY KEY)", "INSERT INTO t SELECT n, 1 FROM "+w.numbers(30))
	const lines, row = "chunk_rows: 7\n" + everything, "SELECT * FROM t WHERE id = 1"
	w.run(lines)
	w.shows(row, "1 1")
	w.call("pause")
	w.change("ALTER TABLE t ADD COLUMN m INT DEFAULT 5", "UPDATE t SET n = 2", "DELETE FROM t WHERE id > 20")
	w.call("copy", "u")
	release := w.block("u")
	w.call("resume")
	w.awaitBlockedRead()
	w.is(w.lines(w.db, row), "1 1")
	release()
	// No read fails, not even at the commit.
	for got := []string{"1 1"}; got[0] != "1 2 5"; got = w.lines(w.db, row) {
		w.is(got, "1 1")
	}
	w.change("DELETE FROM t WHERE id > 10")
	w.mirrors("SELECT * FROM t ORDER BY id")
}

func TestWildcardGoesOnWhileItsTablesMoveToANewShard(t *testing.T) {
	w := newWorld(t, schema.MySQL, "ep", "")
	w.change("CREATE TABLE t (id INT PRIMARY KEY, n INT, m INT); CREATE TABLE u LIKE t",
		"INSERT INTO t SELECT n, 1, 1 FROM "+w.numbers(600), "INSERT INTO u SELECT * FROM t")
	w.run(everything)
	w.reaches(cdc.Streaming)
	w.head = strings.Replace(w.head, "database:", "  - {name: s3, url: 'embedded:'}\ndatabase:", 1)
	grown, err := config.Parse("topology.yaml", []byte(w.head), ".")
	w.must(err)
	w.must(w.router.ReloadShards(w.Context(), grown))
	w.exec("CALL kintsugi_reshard('start', 1)")
	w.eventually(func() string {
		if status := w.lines(w.db, "CALL kintsugi_reshard('status')"); len(status) != 1 || !strings.Contains(status[0], "copying") {
			return fmt.Sprint(status)
		}
		return ""
	})
	w.refuses("TRUNCATE t", "move between shards")

	w.change("ALTER TABLE t ADD COLUMN added INT DEFAULT 7", "ALTER TABLE u DROP COLUMN m", "UPDATE t SET n = 2; UPDATE u SET n = 2")
	w.shows("SELECT COUNT(*), SUM(n) FROM t", "600 1200")
	w.refuses("SELECT * FROM u", "no longer follows it")
	w.unlogged("DELETE FROM t WHERE id % 3 = 0")
	w.lists("repair", "t repaired", "missing: 0; extra: 200; changed: 0")

	w.exec("CALL kintsugi_reshard('start', 0)")
	w.mirrors("SELECT * FROM t ORDER BY id")
	w.mirrors("SELECT * FROM u ORDER BY id")
	w.shows("SELECT COUNT(DISTINCT _shard) FROM t", "3")
}
