package endpoint

import (
	"testing"

	"kintsugi/testenv"
)

func TestSafeUpdatesAreMySQLs(t *testing.T) {
	pair := newTwins(t, "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, name VARCHAR(9), KEY (name))", "CREATE TABLE u (n INT)",
		"INSERT INTO t WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 200) SELECT n, n, 0, n FROM r",
		"INSERT INTO u VALUES (7)")
	pair.agree(t, "SET sql_safe_updates = 1",
		"DELETE FROM t", "UPDATE t SET b = 1", "DELETE FROM t WHERE a = 1", "DELETE FROM t WHERE id = 1 OR a = 2", "DELETE FROM t WHERE id = a",
		"DELETE FROM t WHERE id + 0 = 1", "DELETE FROM t WHERE name LIKE '%1'", "DELETE FROM u WHERE TRUE",
		"UPDATE t JOIN u ON t.a = u.n SET b = 2", "DELETE u FROM t JOIN u ON t.id = u.n",
		"DELETE FROM t WHERE id = 1", "DELETE FROM t WHERE a = 2 AND 2 = id", "DELETE FROM t WHERE id IN (3, 4) OR id BETWEEN 10 AND 12",
		"UPDATE t SET b = 3 WHERE name LIKE '19%'", "UPDATE t SET b = 4 WHERE a = 50 LIMIT 1", "UPDATE t x JOIN u ON x.id = u.n SET x.b = 5",
		"SELECT COUNT(*), SUM(b) FROM t", "SET sql_safe_updates = 0", "DELETE FROM t", "SELECT COUNT(*) FROM t")
}

func TestNothingCascadesWithoutForeignKeyChecks(t *testing.T) {
	for _, layout := range []string{"m", "p"} {
		cluster := testenv.NewCluster(t, layout, testUsers+"tables: {parent: {shard: s1, writable: true}, child: {shard: s1}}")
		cluster.Shards[0].Exec(t, "CREATE TABLE parent (id INT PRIMARY KEY, n INT)", "INSERT INTO parent VALUES (1, 0)",
			"CREATE TABLE child (p INT, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE CASCADE)", "INSERT INTO child VALUES (1)")
		c := serveCluster(t, cluster).admin.connect(t, "")
		c.exec("SET foreign_key_checks = 0", "UPDATE parent SET n = 1")
		c.want("DELETE FROM parent WHERE id = 1", "error 1235 42000")
		c.want("SELECT p FROM child", "p\n1")
	}
}
