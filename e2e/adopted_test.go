package e2e

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kintsugi/config"
	"kintsugi/router"
	"kintsugi/router/endpoint"
	"kintsugi/schema"
	"kintsugi/testenv"
)

func newDatabases(t *testing.T, engine schema.Engine, count int) (databases []*testenv.Database) {
	server := testenv.MySQL
	if engine == schema.Postgres {
		server = testenv.Postgres
	}
	for range count {
		databases = append(databases, server(t).NewDatabase(t))
	}
	return databases
}

// adopt serves databases that are already filled. The tables are given as lines of a topology file.
func adopt(t *testing.T, urls []string, tables ...string) client {
	t.Helper()
	cluster := testenv.ClusterOf(t, urls, "tables:\n  "+strings.Join(tables, "\n  "))
	topology := must(config.Load(cluster.Path))(t)
	topology.Clients.Uncached = true // A query that is repeated here is to run again.
	r := must(router.Open(context.Background(), topology))(t)
	t.Cleanup(func() { _ = r.Close() })
	server := must(endpoint.Start(context.Background(), topology, r))(t)
	t.Cleanup(func() { _ = server.Close() })
	return (&site{name: "router", DSN: fmt.Sprintf("root@tcp(%s)/%s%s", server.Addr(), topology.Database, dsnOptions)}).connect(t)
}

// adoptPair runs a script on each of two new databases, with its number in the place of #, and serves them.
func adoptPair(t *testing.T, engine schema.Engine, script string, tables ...string) (client, []*testenv.Database) {
	t.Helper()
	shards := newDatabases(t, engine, 2)
	for i, shard := range shards {
		shard.Exec(t, strings.ReplaceAll(script, "#", fmt.Sprint(i+1)))
	}
	return adopt(t, []string{shards[0].URL, shards[1].URL}, tables...), shards
}

// oneLine spells a result on one line.
func oneLine(db *sql.DB, query string) (string, error) {
	rows, err := db.Query(query)
	if err != nil {
		return "", err
	}
	defer func() { _ = rows.Close() }()
	names, _ := rows.Columns()
	cells, places := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		places[i] = &cells[i]
	}
	var lines []string
	for rows.Next() {
		if err := rows.Scan(places...); err != nil {
			return "", err
		}
		line := make([]string, len(cells))
		for i, cell := range cells {
			line[i] = "NULL"
			if cell.Valid {
				line[i] = cell.String
			}
		}
		lines = append(lines, strings.Join(line, " "))
	}
	return strings.Join(lines, ", "), rows.Err()
}

func (c client) gives(query, want string) {
	c.t.Helper()
	if got, err := oneLine(c.db, query); err != nil || got != want {
		c.t.Errorf("%s\n got: %.500s (%v)\nwant: %.500s", query, got, err, want)
	}
}

func (c client) refuses(words string, queries ...string) {
	c.t.Helper()
	for _, query := range queries {
		if got, err := oneLine(c.db, query); err == nil || !strings.Contains(err.Error(), words) {
			c.t.Errorf("%.500s\n got: %.500s (%v)\nwant an error with: %s", query, got, err, words)
		}
	}
}

func TestAdoptedInvisibleColumns(t *testing.T) {
	const script = `CREATE TABLE a (id INT PRIMARY KEY, h INT DEFAULT 3 INVISIBLE, n INT, twice INT AS (2 * id) NOT NULL INVISIBLE);
		CREATE TABLE b (id INT, h INT);
		INSERT INTO a (id, h, n) VALUES (#, 1#, 7); INSERT INTO b VALUES (#, 11)`
	c, shards := adoptPair(t, schema.MySQL, script, "a: {modulo: id, writable: true}", "b: {scattered: true}")
	whole := newDatabases(t, schema.MySQL, 1)[0]
	whole.Exec(t, strings.ReplaceAll(script, "#", "1"), "INSERT INTO a (id, h, n) VALUES (2, 12, 7); INSERT INTO b VALUES (2, 11)")
	shards[0].Exec(t, "UPDATE a SET id = 2, h = 12")
	shards[1].Exec(t, "UPDATE a SET id = 1, h = 11")
	for _, query := range []string{
		"SELECT * FROM a ORDER BY id", "SELECT a.*, h FROM a ORDER BY h DESC", "SELECT * FROM (SELECT id, h FROM a) d ORDER BY id",
		"SELECT * FROM a NATURAL JOIN b ORDER BY id", "SELECT * FROM a JOIN b USING (h) ORDER BY b.id",
		"SELECT id FROM b WHERE id IN (SELECT id FROM a WHERE h = 12)", "SHOW COLUMNS FROM a LIKE 'h'",
		"INSERT INTO a VALUES (3, 8)", "INSERT INTO a SELECT 4, 9", "UPDATE a SET h = h + n WHERE id = 1",
		"SELECT id, h, n, twice FROM a ORDER BY id",
	} {
		c.gives(query, must(oneLine(whole.DB, query))(t))
	}
	c.refuses("generated column 'twice'", "INSERT INTO a (id, twice) VALUES (9, 9)")
}

func TestAdoptedColumnsThatCannotBeRead(t *testing.T) {
	shards := newDatabases(t, schema.MySQL, 2)
	for i, shard := range shards {
		shard.Exec(t, fmt.Sprintf(`CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (%[1]d, 10);
			CREATE TABLE old (id INT, name VARCHAR(5) CHARACTER SET gbk, added INT); INSERT INTO old VALUES (%[1]d, 'a', 5)`, i))
	}
	shards[0].Exec(t, "ALTER TABLE t ADD added INT DEFAULT 5 FIRST, ADD KEY (added, n)")
	c := adopt(t, []string{shards[0].URL, shards[1].URL}, "t: {modulo: id, writable: true}", "old: {scattered: true}")
	c.gives("SELECT * FROM t ORDER BY id", "0 10, 1 10")
	c.gives("SELECT n FROM t WHERE id = 1", "10")
	c.gives("SELECT SUM(added) FROM old", "10")
	c.refuses("missing on s2", "SELECT added FROM t", "SELECT id FROM old WHERE id IN (SELECT id FROM t WHERE added = 5)",
		"UPDATE t SET id = 3 WHERE id = 0")
	c.refuses("column name of table old", "SELECT name FROM old", "SELECT * FROM old")
}

func TestAdoptedLabelsThatTheCatalogMisspells(t *testing.T) {
	c, _ := adoptPair(t, schema.MySQL, `CREATE TABLE t (mood ENUM('z😀', 'a😁'), asks ENUM('why?', 'how?')); INSERT INTO t VALUES (#, #)`,
		"t: {scattered: true}")
	c.gives("SELECT mood, asks + 0 FROM t ORDER BY asks", "z😀 1, a😁 2")
	c.gives("SELECT asks FROM t WHERE mood = 'a😁'", "how?")
	c.refuses("does not show the position", "SELECT mood FROM t ORDER BY mood", "SELECT SUM(mood) FROM t")
}

func TestAdoptedTablesWithoutTransactionsTakeNoWrite(t *testing.T) {
	c, _ := adoptPair(t, schema.MySQL, "CREATE TABLE t (id INT PRIMARY KEY) ENGINE = MyISAM; INSERT INTO t VALUES (#)",
		"t: {scattered: true, writable: true}")
	c.refuses("MyISAM has no transactions", "INSERT INTO t VALUES (3)", "DELETE FROM t", "TRUNCATE t")
	c.gives("SELECT SUM(id) FROM t", "3")

	c, _ = adoptPair(t, schema.Postgres, `CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
		CREATE TABLE t (id int NOT NULL) PARTITION BY LIST (id);
		CREATE FOREIGN TABLE far PARTITION OF t DEFAULT SERVER files OPTIONS (filename '/dev/null')`, "t: {scattered: true, writable: true}")
	c.refuses("foreign table", "INSERT INTO t VALUES (3)")
	c.gives("SELECT COUNT(*) FROM t", "0")
}

func TestAdoptedPostgresValuesThatMySQLLacks(t *testing.T) {
	c, shards := adoptPair(t, schema.Postgres, `CREATE TABLE t (id int PRIMARY KEY, took interval, ip inet,
		f float8, n numeric(8,2), free numeric, d date);
		INSERT INTO t VALUES (#, '#00 minutes', '10.0.0.#', #, #, #.5, '2024-01-0#'), (1#, NULL, NULL, 'NaN', 'NaN', 'Infinity', 'infinity');
		CREATE TABLE late (at timestamptz); INSERT INTO late VALUES ('2100-01-01 00:00+00')`,
		"t: {together: id, group: ids, writable: true}", "late: {scattered: true}")
	c.refuses("t.took has PostgreSQL's type interval", "SELECT SUM(took) FROM t", "SELECT AVG(COALESCE(took, '0')) FROM t",
		"SELECT id FROM t WHERE took > '01:00:00'", "SELECT id FROM t WHERE took", "SELECT TIME_TO_SEC(took) FROM t",
		"SELECT HOUR(took) FROM t",
		"SELECT ROUND(took) FROM t", "SELECT CAST(took AS SIGNED) FROM t", "SELECT d + INTERVAL took SECOND FROM t",
		"SELECT DISTINCT took FROM t",
		"WITH w AS (SELECT took x FROM t UNION ALL SELECT '1') SELECT MAX(a.x) FROM w a, w b", "SELECT 1 + (SELECT took FROM t WHERE id = 1)",
		"SELECT RANK() OVER (ORDER BY took) FROM t", "SELECT id FROM t WHERE took IN (SELECT took FROM t)",
		"SELECT GREATEST(took, '1') FROM t",
		"UPDATE t SET f = took + 0 WHERE id = 1", "DELETE FROM t WHERE took < '1'")
	c.refuses("cannot be ordered", "SELECT id FROM t ORDER BY ip", "SELECT id FROM t WHERE ip BETWEEN '10.0.0.1' AND '10.0.0.9'")
	c.gives("SELECT MAX(CONCAT(took)), MIN(CAST(took AS CHAR)), COUNT(took), SUM(took LIKE '01:%'), MAX(LENGTH(took)) FROM t",
		"03:20:00 01:40:00 2 1 8")
	c.gives("SELECT ip, INET_ATON(ip) FROM t WHERE ip = '10.0.0.2'", "10.0.0.2 167772162")

	c.refuses("is out of range: MySQL has no NaN", "SELECT SUM(CAST(f AS SIGNED)) FROM t", "SELECT CAST(MAX(n) AS SIGNED) FROM t",
		"SELECT SUM(SIGN(free)) FROM t", "SELECT COUNT(DISTINCT YEAR(d)) FROM t",
		"SELECT COUNT(*) FROM t GROUP BY id HAVING SIGN(SUM(f)) = 1",
		"SELECT SUM(LENGTH(f)) FROM t", "SELECT d FROM t")
	c.gives("SELECT COUNT(f), COUNT(n), COUNT(free), COUNT(d), SUM(d IS NULL), SUM(d > '2024-01-01') FROM t", "4 4 4 4 0 3")
	c.gives("SELECT SUM(f), SUM(n), SUM(free), MAX(d) FROM t WHERE d < '9999-01-01'", "3 3.00 4.0 2024-01-02")
	c.gives("SELECT d, MIN(f) FROM t WHERE id < 10 GROUP BY d ORDER BY d DESC", "2024-01-02 2, 2024-01-01 1")
	shards[0].Exec(t, "UPDATE t SET free = 2.25 WHERE id = 1")
	c.gives("SELECT id FROM t WHERE free = 2.25", "1")
	c.gives("ANALYZE TABLE t", "shop.t analyze status OK")

	c.exec("SET time_zone = '+02:00'")
	c.gives("SELECT MAX(at), MAX(HOUR(at)) FROM late", "2100-01-01 02:00:00.000000 2")
}

func TestAdoptedNotNullCountsOnlyWhereEnforced(t *testing.T) {
	file := filepath.Join(must(os.MkdirTemp("", "kintsugi-rows"))(t), "rows")
	t.Cleanup(func() { _ = os.RemoveAll(filepath.Dir(file)) })
	check(t, os.Chmod(filepath.Dir(file), 0o755)) // The server may run as another user.
	check(t, os.WriteFile(file, []byte("1\n\\N\n"), 0o644))
	c, _ := adoptPair(t, schema.Postgres, `CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
		CREATE FOREIGN TABLE far (n int NOT NULL) SERVER files OPTIONS (filename '`+file+`');
		CREATE TABLE parent (n int NOT NULL); CREATE FOREIGN TABLE child () INHERITS (parent) SERVER files OPTIONS (filename '`+file+`')`,
		"far: {scattered: true}", "parent: {scattered: true}")
	c.gives("SELECT COUNT(n), SUM(n IS NULL) FROM far", "2 2")
	c.gives("SELECT COUNT(n), SUM(n IS NULL) FROM parent", "2 2")
}

func TestAdoptedRowSecurityHidesNothingUnasked(t *testing.T) {
	shard := newDatabases(t, schema.Postgres, 1)[0]
	shard.Exec(t, `CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2);
		ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON t USING (id < 2)`)
	url := shard.ReadOnlyURL(t)
	adopt(t, []string{url}, "t: {shard: s1}").refuses("BYPASSRLS", "SELECT COUNT(*) FROM t")
	adopt(t, []string{url + "&row_security=on"}, "t: {shard: s1}").gives("SELECT COUNT(*) FROM t", "1")
}

func TestAdoptedTablesReloadedUnderASnapshot(t *testing.T) {
	c, shards := adoptPair(t, schema.Postgres, `CREATE TABLE plain (n int); CREATE VIEW seen AS SELECT n FROM plain;
		CREATE TABLE parted (n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF parted DEFAULT;
		CREATE TABLE parent (n int); CREATE TABLE child () INHERITS (parent);
		INSERT INTO plain VALUES (1); INSERT INTO part VALUES (1); INSERT INTO child VALUES (1)`,
		"plain: {scattered: true}", "seen: {scattered: true}", "parted: {scattered: true}", "parent: {scattered: true}")
	const waiting = "SELECT COUNT(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
	for _, reload := range []struct{ table, job string }{
		{"plain", "TRUNCATE plain; INSERT INTO plain VALUES (1)"},
		{"plain", "ALTER TABLE plain ADD other float8 DEFAULT random()"},
		{"seen", "TRUNCATE plain; INSERT INTO plain VALUES (1)"},
		{"parted", "TRUNCATE part; INSERT INTO part VALUES (1)"},
		{"parted", "ALTER TABLE parted DETACH PARTITION part; CREATE TABLE fresh PARTITION OF parted DEFAULT; INSERT INTO fresh VALUES (1)"},
		{"parent", "TRUNCATE child; INSERT INTO child VALUES (1)"},
		{"plain", "ALTER TABLE plain RENAME TO former; CREATE TABLE plain AS SELECT 1 AS n"},
	} {
		job := must(shards[1].DB.Begin())(t)
		must(job.Exec(reload.job))(t)
		answered := make(chan struct{})
		go func() {
			defer close(answered)
			c.gives("SELECT SUM(n) FROM "+reload.table, "2")
		}()
		for blocked := false; !blocked && !t.Failed(); {
			check(t, shards[1].DB.QueryRow(waiting).Scan(&blocked))
		}
		check(t, job.Commit())
		<-answered
	}

	c.exec("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	shards[1].Exec(t, "TRUNCATE plain; INSERT INTO plain VALUES (1)")
	c.refuses("plain was truncated", "SELECT SUM(n) FROM plain")
	c.gives("SELECT SUM(n) FROM parted", "2")
}

func TestAdoptedServerSettingsChangeNoAnswer(t *testing.T) {
	odd := testenv.PrivateWith(t, schema.MySQL, "--max-allowed-packet=1M", "--max-sort-length=16", "--sql-require-primary-key=ON",
		"--log-bin=binlog", "--binlog-format=STATEMENT", "--explicit-defaults-for-timestamp=OFF", "--default-tmp-storage-engine=MEMORY")
	shards := append(newDatabases(t, schema.MySQL, 1), odd.NewDatabase(t))
	for i, shard := range shards {
		shard.Exec(t, fmt.Sprintf(`CREATE TABLE pages (id INT PRIMARY KEY, body MEDIUMTEXT);
			INSERT INTO pages VALUES (%[1]d, REPEAT('x', 600000));
			CREATE TABLE files (id INT PRIMARY KEY, path VARCHAR(200) COLLATE utf8mb4_general_ci); SET cte_max_recursion_depth = 20000;
			INSERT INTO files WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 9999)
			SELECT 2 * i + %[1]d, CONCAT('reports/quarterly/finance/', 90000 - 2 * i - %[1]d, SHA2(i, 512)) FROM n`, i))
	}
	c := adopt(t, []string{shards[0].URL, shards[1].URL}, "pages: {modulo: id}", "files: {modulo: id}")
	c.gives("SELECT id FROM files ORDER BY path LIMIT 3", "19999, 19998, 19997")
	c.gives("SELECT LENGTH(CONCAT(body, body)) FROM pages ORDER BY id", "1200000, 1200000")
	shards[1].Exec(t, "INSERT INTO pages SELECT id, REPEAT('y', 524000) FROM files WHERE id IN (3, 5)")
	// The limit is reached long before that shard's rows end.
	c.gives("SELECT CONCAT(body, body) FROM pages ORDER BY id LIMIT 2", strings.Repeat("x", 1200000)+", "+strings.Repeat("x", 1200000))
	c.exec("SET kintsugi_join = 'broadcast'")
	c.gives("SELECT COUNT(*) FROM files a JOIN files b ON a.path = b.path", "20000")
	c.exec("CREATE TABLE copies (id INT PRIMARY KEY, path VARCHAR(200), at TIMESTAMP NOT NULL)",
		"INSERT INTO copies SELECT id, SHA2(path, 512), '2024-01-01' FROM files", "ALTER TABLE copies ADD stars INT",
		"UPDATE copies SET stars = 1 WHERE id < 10")
	c.gives("SELECT COUNT(*), SUM(stars), MAX(at) FROM copies", "20000 10 2024-01-01 00:00:00")
}
