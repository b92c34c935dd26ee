package dml_test

import (
	"testing"

	"kintsugi/testenv"
)

// An embedded shard gives rows in the order in which they lie.
func TestEmbeddedRowsAreSortedByTheirIndexOrDate(t *testing.T) {
	c := serveCluster(t, testenv.NewCluster(t, "e", ""), "shop")
	const first = "SELECT id FROM events LIMIT 1"
	c.run("CREATE TABLE events (id INT PRIMARY KEY, kind INT NOT NULL, day DATE, note VARCHAR(9))",
		"INSERT INTO events WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 609) "+
			"SELECT a.n * 1000 + b.n, IF(a.n = 9 AND b.n = 9, -1, b.n), DATE '2020-01-02' + INTERVAL IF(a.n = 7 AND b.n = 7, -1, b.n) DAY, 'É' "+
			"FROM r a, r b ORDER BY 1")
	reader := c.another("")
	reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	c.want(first, "id\n\"0\"")
	c.run("OPTIMIZE TABLE events")
	c.want(first, "id\n\"7007\"")
	for _, session := range []client{c, reader} {
		session.want("SELECT COUNT(*) c FROM events WHERE note = 'e'", "c\n\"372100\"")
	}
	reader.run("COMMIT")
	c.want("INSERT INTO events VALUES (7007, 0, NULL, NULL)", "error 1062")

	c.run("CREATE TABLE kinds (id INT NOT NULL, kind INT NOT NULL)", "INSERT INTO kinds SELECT id, kind FROM events ORDER BY id",
		"CREATE INDEX by_kind ON kinds (kind)")
	c.want("SELECT id FROM kinds LIMIT 1", "id\n\"9009\"")
}
