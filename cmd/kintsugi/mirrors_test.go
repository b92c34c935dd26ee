package main

import (
	"fmt"
	"strings"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
)

// mirrorRig is a router over a MySQL shard, a PostgreSQL shard and an embedded warehouse.
type mirrorRig struct {
	*running
	mysql, postgres *testenv.Database
}

func newMirrorRig(t *testing.T) *mirrorRig {
	t.Parallel()
	return &mirrorRig{
		mysql:    testenv.SharedSource(t, schema.MySQL).NewDatabase(t),
		postgres: testenv.SharedSource(t, schema.Postgres).NewDatabase(t),
	}
}

func (m *mirrorRig) serve(t *testing.T, tables ...string) {
	rest := "warehouse: [s3]\ntables:\n"
	for _, table := range tables {
		rest += "  " + table + ": {modulo: id, shards: [s1, s2], mirror: true}\n"
	}
	rest += "  plain: {modulo: id, shards: [s1, s2]}\n  spread: {hash: id, shards: [s1, s2]}"
	m.running = run(t, testenv.ClusterOf(t, []string{m.mysql.URL, m.postgres.URL, "embedded:"}, rest))
}

func (m *mirrorRig) onBoth(t *testing.T, statement string) {
	m.mysql.Exec(t, statement)
	m.postgres.Exec(t, statement)
}

// under gives a SELECT a value of kintsugi_mirror, and keeps the result cache from answering it.
func (m *mirrorRig) under(setting, query string) string {
	hint := fmt.Sprintf("SELECT /*+ SET_VAR(kintsugi_mirror = '%s') SET_VAR(kintsugi_cache = 'off') */", setting)
	return strings.Replace(query, "SELECT", hint, 1)
}

func (m *mirrorRig) heals(t *testing.T, query, want string) {
	t.Helper()
	until(t, func() string {
		got, err := ask(m.db, m.under("only", query))
		if err != nil {
			return err.Error()
		}
		if got != want {
			t.Fatalf("%s\ngot %q\nwant %q", query, got, want)
		}
		return ""
	})
}

func TestMirrorsRefuseHealAndVanish(t *testing.T) {
	m := newMirrorRig(t)
	m.onBoth(t, "CREATE TABLE sales (id INT PRIMARY KEY, amount INT)")
	m.onBoth(t, "CREATE TABLE days (id INT PRIMARY KEY, day DATE)")
	m.onBoth(t, "CREATE TABLE plain (id INT PRIMARY KEY)")
	m.onBoth(t, "CREATE TABLE keyless (id INT)")
	m.mysql.Exec(t, "INSERT INTO sales VALUES (0, 1)", "INSERT INTO plain VALUES (0)",
		"SET sql_mode = ''; INSERT INTO days VALUES (0, '0000-00-00')")
	m.postgres.Exec(t, "INSERT INTO sales VALUES (1, 10)")
	m.serve(t, "sales", "days", "keyless")
	const total, days = "SELECT SUM(amount) FROM sales", "SELECT MAX(day) FROM days"

	// One mirror's fault leaves the others alone.
	m.heals(t, total, "11")
	m.refuses(t, m.under("only", "SELECT * FROM keyless"), "give it a primary key")
	m.refuses(t, m.under("only", days), "SHOW PIPELINES")
	m.gives(t, days, "0000-00-00")
	m.shows(t, "SHOW PIPELINES", "mirror of s1", "the mirror of days", "0000-00-00")
	m.mysql.Exec(t, "UPDATE days SET day = '2024-02-29'")
	m.heals(t, days, "2024-02-29")

	m.heals(t, "SELECT SUM(amount) FROM sales JOIN plain USING (id)", "1")
	m.shows(t, "EXPLAIN "+m.under("only", total), "mirror of sales")
	m.shows(t, "EXPLAIN SELECT * FROM sales WHERE id = 1", "on s2", "does not serve: the query reads few rows")
	m.gives(t, "SHOW TABLES", "days\nkeyless\nplain\nsales")
	m.refusesInTransactions(t, total)

	// PostgreSQL logs none of these.
	m.postgres.Exec(t, "ALTER TABLE sales ALTER amount TYPE INT USING amount * 2")
	m.heals(t, total, "21")
	m.postgres.Exec(t, "ALTER TABLE sales ENABLE ROW LEVEL SECURITY; ALTER TABLE sales FORCE ROW LEVEL SECURITY")
	if shown, err := ask(m.db, m.under("only", total)); err == nil {
		m.gives(t, m.under("off", total), shown)
	}
	m.postgres.Exec(t, "ALTER TABLE sales DISABLE ROW LEVEL SECURITY", "SET synchronous_commit = off; UPDATE sales SET amount = 30")
	m.heals(t, total, "31")

	terminate(t, m.Process)
	rewriteFile(t, m.Path, ", mirror: true", "")
	m.running = run(t, m.Cluster)
	until(t, func() string {
		left, err := ask(m.postgres.DB, "SELECT pubname FROM pg_publication UNION ALL "+
			"SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")
		sure(t, err)
		return left
	})
	m.gives(t, m.under("only", total), "31")
}

// viewServes waits until a view serves a query. Every answer on the way must be right.
func (m *mirrorRig) viewServes(t *testing.T, view, query, want string) {
	t.Helper()
	until(t, func() string {
		before := m.metric(t, "kintsugi_view_served_total", `"`+view+`"`)
		m.gives(t, m.under("auto", query), want)
		if m.metric(t, "kintsugi_view_served_total", `"`+view+`"`) > before {
			return ""
		}
		explained, err := ask(m.db, "EXPLAIN "+query)
		return fmt.Sprint(explained, err)
	})
}

func (m *mirrorRig) explains(t *testing.T, query, why string) {
	t.Helper()
	until(t, func() string {
		if explained, err := ask(m.db, "EXPLAIN "+query); !strings.Contains(explained, why) {
			return fmt.Sprint(explained, err)
		}
		return ""
	})
}

func TestViewsFollowMirrors(t *testing.T) {
	m := newMirrorRig(t)
	m.onBoth(t, "CREATE TABLE sales (id INT PRIMARY KEY, amount BIGINT, day DATE)")
	m.onBoth(t, "CREATE TABLE tags (id INT NOT NULL, name VARCHAR(8) PRIMARY KEY)")
	m.onBoth(t, "CREATE TABLE plain (id INT PRIMARY KEY)")
	m.onBoth(t, "CREATE TABLE keyless (id INT)")
	m.mysql.Exec(t, "INSERT INTO sales VALUES (0, 1, '2024-02-29')")
	m.postgres.Exec(t, "INSERT INTO sales VALUES (1, 10, '2024-02-29')")
	m.serve(t, "sales", "tags", "keyless")
	const create, total, stored = "CREATE MATERIALIZED VIEW ", "SELECT SUM(amount) FROM sales", "SELECT total FROM daily"
	m.exec(t, create+"daily AS SELECT day, SUM(amount) total, SUM(IF(id = 4, amount * 2, 0)) doubled FROM sales GROUP BY day",
		create+"tagged AS SELECT COUNT(*), SUM(id) FROM tags", "CREATE TABLE spread (id INT PRIMARY KEY)")
	m.refuses(t, create+"v AS SELECT COUNT(*) FROM plain", "plain", "mirror: true")
	m.refuses(t, create+"v AS SELECT COUNT(*) FROM sales JOIN spread USING (id)", "spread", "mirror: true")
	m.refuses(t, create+"v AS SELECT COUNT(*) FROM keyless", "give it a primary key")
	m.viewServes(t, "daily", total, "11")
	m.viewServes(t, "daily", stored, "11")
	m.shows(t, "EXPLAIN "+m.under("off", total), "view daily does not serve", "kintsugi_mirror is off")
	m.refusesInTransactions(t, total)

	m.mysql.Exec(t, "INSERT INTO tags VALUES (0, 'a'), (2, 'b')", "UPDATE tags SET name = 'A' WHERE id = 0")
	m.postgres.Exec(t, "INSERT INTO tags VALUES (1, 'a'), (3, 'A')")
	m.viewServes(t, "tagged", "SELECT SUM(id) FROM tags", "6")
	m.postgres.Exec(t, "DELETE FROM tags WHERE name = 'A'")
	m.viewServes(t, "tagged", "SELECT SUM(id) FROM tags", "3")

	// An overflow in the view leaves the mirror alone.
	m.mysql.Exec(t, "INSERT INTO sales VALUES (4, 9000000000000000000, '2024-02-29')")
	m.gives(t, total, "9000000000000000011")
	m.heals(t, total, "9000000000000000011")
	m.explains(t, total, "view daily does not serve: it has yet to be computed")
	m.mysql.Exec(t, "DELETE FROM sales WHERE id = 4")
	m.viewServes(t, "daily", total, "11")

	// The mirror breaks, and then the table gets another one.
	m.mysql.Exec(t, "SET sql_mode = ''; INSERT INTO sales VALUES (2, 100, '0000-00-00')")
	m.gives(t, stored+" ORDER BY 1", "11\n100")
	m.explains(t, total, "view daily does not serve: the mirror of sales cannot serve")
	m.mysql.Exec(t, "UPDATE sales SET day = '2024-02-29'", "ALTER TABLE sales MODIFY amount DECIMAL(9,0)")
	m.postgres.Exec(t, "ALTER TABLE sales ALTER amount TYPE DECIMAL(9,0)")
	m.viewServes(t, "daily", stored, "111")

	// The mirror is removed, misses a write, and comes back under its old name.
	const mirrored, unmirrored = "sales: {modulo: id, shards: [s1, s2], mirror: true}", "sales: {modulo: id, shards: [s1, s2]}"
	terminate(t, m.Process)
	rewriteFile(t, m.Path, mirrored, unmirrored)
	m.running = run(t, m.Cluster)
	m.viewServes(t, "tagged", "SELECT SUM(id) FROM tags", "3")
	m.postgres.Exec(t, "UPDATE sales SET amount = 20")
	m.gives(t, stored, "121")
	m.shows(t, "EXPLAIN "+stored, "view daily does not serve", "mirror: true")
	terminate(t, m.Process)
	rewriteFile(t, m.Path, unmirrored, mirrored)
	m.running = run(t, m.Cluster)
	m.exec(t, "RENAME TABLE daily TO renamed")
	m.viewServes(t, "renamed", total, "121")
	m.exec(t, "DROP MATERIALIZED VIEW renamed")
	m.heals(t, total, "121")
}

func (m *mirrorRig) shows(t *testing.T, statement string, texts ...string) {
	t.Helper()
	shown, err := ask(m.db, statement)
	sure(t, err)
	contains(t, shown, texts...)
}

func (m *mirrorRig) refusesInTransactions(t *testing.T, query string) {
	t.Helper()
	session := *m.running
	session.db = m.connect(t)
	session.db.SetMaxOpenConns(1)
	session.exec(t, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "BEGIN")
	session.refuses(t, m.under("only", query), "snapshot")
	session.exec(t, "ROLLBACK", "CREATE TABLE notes (id INT)", "BEGIN", "INSERT INTO notes VALUES (1)")
	session.refuses(t, m.under("only", query), "changes")
	session.exec(t, "ROLLBACK")
}
