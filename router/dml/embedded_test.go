package dml_test

import (
	"fmt"
	"strings"
	"sync"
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

func TestEmbeddedShardsAreReadTogether(t *testing.T) {
	c, _ := serve(t, "eee", "shop")
	c.run(accounts, fillAccounts(30), "SET kintsugi_cache = 'off'")
	const total, all = "SELECT SUM(n) s FROM accounts", "s\n\"3000\""
	for query, want := range map[string]bool{
		total: true, total + " WHERE id = 3": false, total + " FOR UPDATE": false,
		"SELECT /*+ SET_VAR(kintsugi_embedded = 'apart') */ SUM(n) FROM accounts": false,
	} {
		explained, err := c.ask("EXPLAIN " + query)
		if together := strings.Contains(explained, "on s1, for s1, s2, s3 together"); together != want || err != nil {
			t.Errorf("%s: %s (%v)", query, explained, err)
		}
	}

	// Each file's snapshot is taken at the same moment, although the query reads the files one after another.
	writer := c.another("")
	var moving sync.WaitGroup
	moving.Go(func() {
		for i := range 60 {
			writer.run(fmt.Sprintf("UPDATE accounts SET n = n + IF(id < 15, %d, -%[1]d)", i+1))
		}
	})
	for range 200 {
		c.want(total, all)
	}
	moving.Wait()

	c.run("SET transaction_isolation = 'REPEATABLE-READ'", "BEGIN")
	c.want(total, all)
	writer.run("UPDATE accounts SET n = 0")
	c.want(total, all)
	c.run("COMMIT")
	c.want(total, "s\n\"0\"")
}
