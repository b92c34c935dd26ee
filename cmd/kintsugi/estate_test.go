package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kintsugi/config"
	"kintsugi/testenv"
)

// initialized has init write a topology, on ports of the test's own.
func initialized(t *testing.T, args ...string) (c *testenv.Cluster, text string) {
	t.Helper()
	c = testenv.ClusterOf(t, nil, "")
	c.Path = filepath.Join(t.TempDir(), "topology.yaml")
	succeeds(t, kintsugi(t, append([]string{"init", "--output", c.Path}, args...)...))
	t.Setenv("S1_PASSWORD", testenv.Password)
	rewriteFile(t, c.Path, config.DefaultListen, c.Listen, config.DefaultHTTP, c.HTTP)
	written, err := os.ReadFile(c.Path)
	sure(t, err)
	return c, string(written)
}

// TestReadmeReachesAMart takes its SQL from the README.
func TestReadmeReachesAMart(t *testing.T) {
	var urls []string
	for number := range 2 {
		shard := testenv.MySQL(t).NamedDatabase(t, fmt.Sprint("shop_", number+1))
		shard.Exec(t, "CREATE TABLE orders (id INT PRIMARY KEY, account_id INT, total DECIMAL(8,2))")
		for id := number; id < 40; id += 2 {
			shard.Exec(t, fmt.Sprintf("INSERT INTO orders VALUES (%d, %d, 1.5)", id, id%4))
		}
		urls = append(urls, shard.ReadOnlyURL(t))
	}
	crm := testenv.Postgres(t).NamedDatabase(t, "crm")
	crm.Exec(t, `CREATE TABLE accounts (id int PRIMARY KEY, region text);
INSERT INTO accounts VALUES (0, 'north'), (1, 'south'), (2, 'south'), (3, 'south');
CREATE SCHEMA billing; CREATE TABLE billing.accounts (id int PRIMARY KEY, due numeric); INSERT INTO billing.accounts VALUES (1, 2.5)`)
	urls = append(urls, crm.ReadOnlyURL(t))
	crm.Exec(t, "GRANT USAGE ON SCHEMA billing TO reader; GRANT SELECT ON billing.accounts TO reader")

	c, text := initialized(t, urls...)
	contains(t, text, "database: shop\n", "warehouse: [w1]", "orders: {modulo: id, guess: true}",
		"  crm:\n    shards: [s3]", "schema: billing")
	contains(t, succeeds(t, kintsugi(t, "check", "--confirm", "--topology", c.Path)), "table billing.accounts", "errors: 0, warnings: 0")
	router := serving(t, c)
	sql := regexp.MustCompile(`(?s)kintsugi query "(CREATE DATABASE marts.*?)"`).FindStringSubmatch(repositoryFile(t, "README.md"))
	if sql == nil {
		t.Fatal("the README makes no mart")
	}
	succeeds(t, query(t, c, sql[1]))
	terminate(t, router)
	r := run(t, c)
	r.gives(t, "SELECT * FROM marts.revenue ORDER BY 1", "north 15.00\nsouth 45.00")
	r.gives(t, "SELECT region, due FROM billing.accounts JOIN crm.accounts USING (id)", "south 2.5")
}

// fillParts gives a part of eight its orders, and their items.
func fillParts(t *testing.T, db *testenv.Database, suffix string, part int) {
	t.Helper()
	var orders, items []string
	for id := part; id < 80; id += 8 {
		orders = append(orders, fmt.Sprintf("(%d, '%s', '2024-01-%02d')", id, []string{"new", "paid", "lost"}[id%3], 1+id%28))
		items = append(items, fmt.Sprintf("(%d, %d), (%[1]d, 1)", id, id))
	}
	db.Exec(t, fmt.Sprintf(`CREATE TABLE orders%[1]s (id INT PRIMARY KEY, status VARCHAR(9), day DATE); INSERT INTO orders%[1]s VALUES %[2]s;
CREATE TABLE items%[1]s (order_id INT NOT NULL, amount INT); INSERT INTO items%[1]s VALUES %[3]s`,
		suffix, strings.Join(orders, ", "), strings.Join(items, ", ")))
}

// readsAsOne holds the split tables against one MySQL that has all of their rows.
func readsAsOne(t *testing.T, r *running) {
	t.Helper()
	whole := testenv.MySQL(t).NewDatabase(t)
	whole.Exec(t, "CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(9), day DATE); CREATE TABLE items (order_id INT, amount INT)")
	for part := range 8 {
		fillParts(t, whole, "_part", part)
		whole.Exec(t, "INSERT INTO orders TABLE orders_part; INSERT INTO items TABLE items_part; DROP TABLE orders_part, items_part")
	}
	for _, question := range []string{
		"SELECT COUNT(*) FROM orders",
		"SELECT * FROM orders WHERE id = 13",
		"SELECT * FROM orders WHERE id = 14",
		"SELECT id FROM orders WHERE id IN (1, 14, 99) OR id BETWEEN 30 AND 32 ORDER BY id",
		"SELECT status, COUNT(DISTINCT id), MAX(day) FROM orders GROUP BY status ORDER BY status",
		"SELECT o.id, SUM(amount) FROM orders o JOIN items ON order_id = o.id GROUP BY o.id ORDER BY 2 DESC LIMIT 5",
		"SELECT o.id, amount FROM orders o LEFT JOIN items ON order_id = o.id AND order_id = 3 WHERE o.id < 7 ORDER BY 1, 2",
		"SELECT COUNT(*) FROM orders o JOIN items ON amount = o.id WHERE status = 'paid'",
		"SELECT id FROM orders WHERE id = 1 UNION ALL SELECT order_id FROM items WHERE order_id = 6 ORDER BY 1",
	} {
		want, err := ask(whole.DB, question)
		sure(t, err)
		r.gives(t, question, want)
	}
}

func TestTablesSplitByName(t *testing.T) {
	shards := testenv.NewCluster(t, "mp", "").Shards
	for part := range 8 {
		fillParts(t, shards[part/4], fmt.Sprintf("_%02d", part), part)
	}
	shards[0].Exec(t, "CREATE TABLE backup_1 AS TABLE orders_00; CREATE TABLE backup_2 AS TABLE orders_00")
	c, text := initialized(t, "--database=shop", shards[0].ReadOnlyURL(t), shards[1].ReadOnlyURL(t))
	contains(t, text, `orders: {modulo: id, parts: ["s1:orders_{00..03}", "s2:orders_{04..07}"], guess: true}`,
		"items: {modulo: order_id, parts:", "backup_1: {shard: s1")
	r := run(t, c)
	shards[0].Exec(t, "INSERT INTO orders_01 VALUES (802, 'astray', NULL)")
	r.gives(t, "SELECT status FROM orders WHERE id = 802", "astray")
	contains(t, fails(t, kintsugi(t, "check", "--topology", c.Path)), "id = 802 on s1:orders_01, which belongs on s1:orders_02")
	shards[0].Exec(t, "DELETE FROM orders_01 WHERE id = 802")
	readsAsOne(t, r)

	r = run(t, testenv.ClusterOf(t, []string{shards[0].URL, shards[1].URL}, `tables:
  orders: {modulo: id, parts: "orders_{00..07}"}
  items: {modulo: order_id, parts: "items_{00..07}"}
  copies: {parts: "backup_{1..2}", guess: true}
  absent: {parts: "absent_{1..2}"}`))
	readsAsOne(t, r)
	r.gives(t, "SHOW TABLES", "absent\ncopies\nitems\norders")
	r.refuses(t, "SELECT COUNT(*) FROM copies", "lie in several parts")
	r.refuses(t, "SELECT COUNT(*) FROM absent", "its part absent_1 is missing")
	r.refuses(t, "DELETE FROM orders", "read only")
	plan, err := ask(r.connect(t), "EXPLAIN SELECT * FROM orders o JOIN items ON order_id = o.id WHERE o.id = 13")
	sure(t, err)
	if !strings.Contains(plan, "orders_05") || strings.Contains(plan, "UNION") || strings.Contains(plan, "stage 2") {
		t.Errorf("a lookup reads more than its parts:\n%s", plan)
	}
	plan, err = ask(r.connect(t), "EXPLAIN SELECT day, amount FROM orders o JOIN items ON order_id = o.id")
	sure(t, err)
	if strings.Contains(plan, "stage 2") {
		t.Errorf("a join by the key leaves the shards:\n%s", plan)
	}
}

func TestTablesSplitOverTheDatabasesOfAServer(t *testing.T) {
	var first *testenv.Database
	for number := range 4 {
		db := testenv.MySQL(t).NamedDatabase(t, fmt.Sprint("app_", number))
		db.Exec(t, "CREATE TABLE plans (id INT PRIMARY KEY); INSERT INTO plans VALUES (1)", "SET sql_mode = ''; "+
			"CREATE TABLE odd (day DATE, e ENUM('b', 'a'), b BIT(9), y YEAR, f FLOAT, n INT(3) ZEROFILL);"+
			fmt.Sprintf("INSERT INTO odd VALUES ('0000-00-00', 'a', 257, 2024, 0.1, %d)", number))
		fillParts(t, db, "_0", 2*number)
		fillParts(t, db, "_1", 2*number+1)
		if number == 0 {
			first = db
		}
	}
	c, text := initialized(t, "--database=shop", strings.Replace(first.URL, "/app_0", "/app_{0..3}", 1))
	contains(t, text, `orders: {modulo: id, parts: "s1:app_{0..3}.orders_{0..1}"`, "plans: {shard: s1}")
	succeeds(t, kintsugi(t, "check", "--confirm", "--topology", c.Path))
	r := run(t, c)
	readsAsOne(t, r)
	r.gives(t, "SELECT day, e, b + 0, y, f, n FROM odd WHERE n > 1 ORDER BY n", "0000-00-00 a 257 2024 0.1 2\n0000-00-00 a 257 2024 0.1 3")
}

func TestSnapshotDoesWithoutAShardThatIsDown(t *testing.T) {
	away := fmt.Sprintf("mysql://app@127.0.0.1:%d/crm", testenv.FreePort(t))
	r := run(t, testenv.ClusterOf(t, []string{"embedded:", away}, "databases: {crm: {shards: [s2]}}"))
	r.exec(t, "CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	answers(t, query(t, r.Cluster, "START TRANSACTION WITH CONSISTENT SNAPSHOT; SELECT id FROM t"), "id\n1\n")
	r.refuses(t, "SELECT * FROM crm.accounts", "shard s2")
	r.refuses(t, "SHOW TABLES FROM crm", "shard s2")
}
