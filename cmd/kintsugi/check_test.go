package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"kintsugi/config"
	"kintsugi/testenv"
)

func TestInitThenServe(t *testing.T) {
	c := testenv.NewCluster(t, "mp", "")
	c.Path = filepath.Join(t.TempDir(), "written.yaml")
	args := []string{"init", "--output", c.Path, "--database", "shop"}
	for number, shard := range c.Shards {
		shard.Exec(t, "CREATE TABLE plans (id INT PRIMARY KEY); INSERT INTO plans VALUES (1); CREATE TABLE accounts (id INT PRIMARY KEY, plan_id INT)")
		for id := number; id < 40; id += 2 {
			shard.Exec(t, fmt.Sprintf("INSERT INTO accounts VALUES (%d, 1)", id))
		}
		args = append(args, shard.ReadOnlyURL(t))
	}
	contains(t, succeeds(t, kintsugi(t, args...)), "{modulo: id, guess: true}", "{replicated: true, guess: true}", "export S1_PASSWORD")
	fails(t, kintsugi(t, args...), "written.yaml exists")

	t.Setenv("S1_PASSWORD", testenv.Password)
	rewriteFile(t, c.Path, config.DefaultListen, c.Listen, config.DefaultHTTP, c.HTTP)
	contains(t, succeeds(t, kintsugi(t, "check", "--topology", c.Path)),
		"table accounts: 40 rows", "errors: 0, warnings: 0", "Guessed placements: 2")
	serving(t, c)
	answers(t, query(t, c, "SELECT COUNT(*) AS n FROM accounts a JOIN plans p ON p.id = a.plan_id"), "n\n40\n")
}

func TestCheckWithAndWithoutARouter(t *testing.T) {
	c := testenv.NewCluster(t, "mpe", ordersAt+"  tags: {replicated: true}\n")
	check := []string{"check", "--topology", c.Path}
	router := serving(t, c)
	succeeds(t, query(t, c, orders+`CREATE TABLE tags (name VARCHAR(9) PRIMARY KEY, n BIGINT UNSIGNED, at TIME(2), doc JSON, f FLOAT, b BIT(3),
y YEAR, e ENUM('a'), ts TIMESTAMP(3), raw VARBINARY(4), flag BOOLEAN, c CHAR(4));
INSERT INTO tags VALUES ('a', 1, '100:00:00', '{"a": 1.0}', 0.1, 5, 2024, 'a', '2024-01-01 00:00:00.5', X'00', TRUE, 'x');
CREATE TABLE `+"`Odd$Name`"+` (id INT PRIMARY KEY)`))
	// The router has the embedded shard's file open, so only it can have done this.
	running := succeeds(t, kintsugi(t, check...))
	contains(t, running, "table orders: 12 rows, placed by hash on id", "table tags: every shard has the same 1 row", "errors: 0, warnings: 0")

	other := testenv.NewCluster(t, "e", "")
	rewriteFile(t, other.Path, other.Listen, c.Listen)
	answers(t, kintsugi(t, "check", "--topology", other.Path), "ok       shard s1: duckdb, reachable\nerrors: 0, warnings: 0\n")

	terminate(t, router)
	answers(t, kintsugi(t, check...), running)

	c.Shards[0].Exec(t, "UPDATE orders SET id = id + 100; UPDATE tags SET name = 'A'")
	contains(t, fails(t, kintsugi(t, check...), "errors: 2"), "rows misplaced, such as id = 1", "table tags: its copies differ")
	c.Shards[0].Exec(t, "ALTER TABLE orders MODIFY total DECIMAL(8,1), DROP PRIMARY KEY; DROP TABLE tags")
	c.Shards[1].Exec(t, "ALTER TABLE orders DROP COLUMN total, ADD COLUMN extra INT")
	contains(t, fails(t, kintsugi(t, check...), "errors: 5"),
		"on shard s1, column total was made as decimal(8,2) and is now decimal(8,1)", "on shard s1, key PRIMARY is missing",
		"table tags: on shard s1, it is missing", "on shard s2, column total is missing", "on shard s2, column extra was added")

	rewriteFile(t, c.Path, "{hash: id}", "{modulo: id}")
	contains(t, fails(t, kintsugi(t, check...), "errors: 5, warnings: 1"), "it is served as it lies, by {hash: id,")
}
