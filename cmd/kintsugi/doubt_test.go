package main

import (
	"fmt"
	"strings"
	"testing"

	"kintsugi/testenv"
)

// applicationShards makes the same tables on MySQL and on PostgreSQL, and gives each shard its own rows.
func applicationShards(t *testing.T, tables string, rows ...string) []*testenv.Database {
	shards := testenv.NewCluster(t, "mp", "").Shards
	for i, shard := range shards {
		shard.Exec(t, tables, rows[i])
	}
	return shards
}

const billingTables = `CREATE TABLE plans (code VARCHAR(9) PRIMARY KEY, price INT); INSERT INTO plans VALUES ('free', 0), ('team', 10);
CREATE TABLE bills (id INT PRIMARY KEY, plan VARCHAR(9)); CREATE TABLE items (bill_id INT, amount INT);`

var billingRows = []string{
	"INSERT INTO bills VALUES (1, 'free'), (2, 'team'); INSERT INTO items VALUES (1, 5), (2, 7)",
	"INSERT INTO bills VALUES (101, 'team'); INSERT INTO items VALUES (101, 20)",
}

const billedSum = "SELECT SUM(amount) FROM items i JOIN bills b ON b.id = i.bill_id"

func TestAGuessChangesNoAnswer(t *testing.T) {
	shards := applicationShards(t, billingTables+`CREATE TABLE later (id INT PRIMARY KEY); CREATE TABLE tags (name VARCHAR(9));
INSERT INTO tags VALUES ('new'); CREATE VIEW prices AS SELECT SUM(price) AS total FROM plans`, billingRows...)
	r := run(t, testenv.ClusterOf(t, []string{shards[0].URL, shards[1].URL}, `tables:
  plans: {replicated: true, guess: true}
  prices: {replicated: true, guess: true}
  tags: {replicated: true, guess: true}
  later: {scattered: true, guess: true}
  bills: {range: id, bounds: [100], guess: true, writable: true}
  items: {range: bill_id, bounds: [100], guess: true}`))
	r.gives(t, "SELECT COUNT(*), SUM(price) FROM plans", "2 10")
	r.gives(t, "SELECT COUNT(*) FROM later", "0")
	r.gives(t, "SELECT b.plan, SUM(amount) FROM bills b JOIN items i ON i.bill_id = b.id GROUP BY b.id ORDER BY 2", "free 5\nteam 7\nteam 20")
	r.refuses(t, "SELECT COUNT(*) FROM tags", "table tags: it has no key")
	r.refuses(t, "SELECT * FROM prices", "table plans: each shard computes view prices from its own copy")
	r.refuses(t, "INSERT INTO bills VALUES (3, NULL)", "table bills", "only a guess")

	shards[0].Exec(t, "INSERT INTO bills VALUES (150, 'free'); INSERT INTO items VALUES (101, 1); INSERT INTO later VALUES (1)")
	shards[1].Exec(t, "INSERT INTO items VALUES (150, 100); UPDATE plans SET code = 'FREE' WHERE price = 0; INSERT INTO later VALUES (1)")
	r.gives(t, "SELECT plan FROM bills WHERE id = 150", "free")
	r.gives(t, billedSum, "133")
	r.refuses(t, "SELECT COUNT(*) FROM plans", "table plans: its copies differ")
	r.refuses(t, "SELECT COUNT(*) FROM later", "table later: the same values of (id) lie on several shards")
	r.gives(t, "SELECT * FROM plans WHERE 1 <> 1", "")

	shards[0].Exec(t, "INSERT INTO bills VALUES (101, 'free')")
	r.refuses(t, billedSum, "table bills: the same values of (id) lie on several shards")
	fails(t, kintsugi(t, "check", "--confirm", "--topology", r.Path), "no guess was confirmed")
}

func TestABrokenPlacementIsNotReliedOn(t *testing.T) {
	shards := applicationShards(t, billingTables+`CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(9)); CREATE TABLE logins (user_id INT)`,
		billingRows[0]+"; INSERT INTO users VALUES (1, 'a'); INSERT INTO logins VALUES (1)", billingRows[1])
	c := testenv.ClusterOf(t, []string{shards[0].ReadOnlyURL(t), shards[1].ReadOnlyURL(t)}, `tables:
  plans: {replicated: true}
  bills: {range: id, bounds: [100]}
  items: {range: bill_id, bounds: [100]}
  users: {scattered: true}
  logins: {scattered: true}`)
	const lookup, logins = "SELECT plan FROM bills WHERE id = 150", "SELECT COUNT(*) FROM users u JOIN logins l ON l.user_id = u.id"
	check := []string{"check", "--topology", c.Path}
	r := run(t, c)
	r.gives(t, lookup, "")
	r.gives(t, "SELECT price FROM plans WHERE code = 'team'", "10")
	shards[0].Exec(t, "INSERT INTO bills VALUES (150, 'free'); UPDATE plans SET price = 11 WHERE price = 10")
	shards[1].Exec(t, "INSERT INTO items VALUES (150, 100); INSERT INTO users VALUES (1, 'b')")
	contains(t, fails(t, kintsugi(t, check...), "errors: 4"), "add local: [id]", "user_id refers to users.id")
	for restarts := range 2 {
		if restarts > 0 {
			terminate(t, r.Process)
			r = run(t, c)
		}
		r.gives(t, lookup, "free")
		r.gives(t, billedSum, "132")
		r.refuses(t, "SELECT price FROM plans WHERE code = 'team'", "table plans: its copies differ")
		r.refuses(t, logins, "whose values repeat from shard to shard")
		r.gives(t, logins+" AND l._shard = u._shard", "1")
	}

	shards[0].Exec(t, "DELETE FROM bills WHERE id = 150; UPDATE plans SET price = 10 WHERE price = 11")
	shards[1].Exec(t, "DELETE FROM users")
	succeeds(t, kintsugi(t, check...))
	r.gives(t, logins, "1")
	plan, err := ask(r.db, "EXPLAIN "+lookup)
	sure(t, err)
	contains(t, plan, "stage 1  on s2")
}

func TestViewsThatAreNotTheirShardsRowsTogether(t *testing.T) {
	views := []struct{ query, placement, gives string }{
		{"SELECT id FROM bills WHERE plan = 'team'", "scattered: true, guess: true", "2"},
		{"SELECT b.id, p.price FROM bills b JOIN plans p ON p.code = b.plan", "scattered: true, guess: true", "3"},
		{"SELECT MAX(price) AS price FROM plans", "replicated: true", "1"},
		{"SELECT bill_id, SUM(amount) AS amount FROM items GROUP BY bill_id", "together: bill_id", "3"},
		{"SELECT b.id FROM bills b JOIN items i ON i.bill_id = b.id", "scattered: true", "3"},
		{"SELECT plan, COUNT(*) AS n FROM bills GROUP BY plan", "scattered: true", "aggregates"},
		{"SELECT DISTINCT plan FROM bills", "scattered: true, guess: true", "de-duplicates bills"},
		{"SELECT plan FROM bills UNION SELECT code FROM plans", "scattered: true", "de-duplicates"},
		{"SELECT id FROM bills WHERE id > (SELECT AVG(id) FROM bills)", "scattered: true", "aggregates"},
		{"SELECT n FROM v5", "scattered: true", "aggregates"},
		{"SELECT id FROM bills ORDER BY id LIMIT 1", "range: id, bounds: [100]", "limits"},
		{"SELECT id, RANK() OVER (ORDER BY id) AS place FROM bills", "range: id, bounds: [100]", "ranks"},
		{"SELECT COUNT(*) AS n FROM bills", "replicated: true", "none has all of bills"},
		{"SELECT p.code FROM plans p LEFT JOIN bills b ON b.plan = p.code", "scattered: true, guess: true", "outer join"},
		{"SELECT p.code FROM plans p LEFT JOIN bills b ON b.plan = p.code", "scattered: true", "outer join"},
		{"SELECT p.code FROM bills b RIGHT JOIN plans p ON b.plan = p.code", "scattered: true", "rows of plans on each"},
		{"SELECT plan FROM bills UNION ALL SELECT code FROM plans", "scattered: true", "rows of plans on each"},
		{"SELECT p.code FROM bills b LEFT JOIN plans p ON b.plan = p.code", "scattered: true", "3"},
	}
	for _, layout := range []string{"mm", "pp"} {
		tables := "tables:\n  plans: {replicated: true}\n  bills: {range: id, bounds: [100]}\n  items: {range: bill_id, bounds: [100]}\n"
		script := billingTables
		for i, view := range views {
			tables += fmt.Sprintf("  v%d: {%s}\n", i, view.placement)
			script += fmt.Sprintf("CREATE VIEW v%d AS %s;", i, view.query)
		}
		c := testenv.NewCluster(t, layout, tables)
		for i, shard := range c.Shards {
			shard.Exec(t, script+billingRows[i])
		}
		r := run(t, c)
		for i, view := range views {
			got, err := ask(r.db, fmt.Sprintf("SELECT COUNT(*) FROM v%d", i))
			if got != view.gives && (err == nil || len(view.gives) == 1 || !strings.Contains(err.Error(), view.gives)) {
				t.Errorf("%s: %s as {%s}: got %q, %v; want %s", layout, view.query, view.placement, got, err, view.gives)
			}
		}
	}
}
