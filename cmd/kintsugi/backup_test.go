package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kintsugi/testenv"
)

func stockClient(t *testing.T, program string, r *running, args ...string) *exec.Cmd {
	_, port, _ := strings.Cut(r.Listen, ":")
	return exec.Command(filepath.Join(filepath.Dir(testenv.MySQLClient(t)), program), append([]string{"--no-defaults", "-h", "127.0.0.1", "-P", port, "-u", "root"}, args...)...)
}

// The commands are those of docs/operations.md.
func TestADumpRestoresOntoOtherShards(t *testing.T) {
	source := run(t, testenv.NewCluster(t, "mpe", shopTables))
	questions := mixedQuestions(t, source)
	source.exec(t, "CREATE TABLE odd (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20), raw BLOB, doc JSON, at TIMESTAMP(3) NULL)",
		`INSERT INTO odd (name, raw, doc, at) VALUES ('Straße ''🙂\\', X'00FF27', '{"a": [1, null]}', '2024-02-29 12:00:00.125'), (NULL, NULL, NULL, NULL)`,
		"CREATE VIEW large AS SELECT id FROM orders WHERE total > 800")
	for _, query := range []string{"SELECT * FROM odd ORDER BY id", "SELECT COUNT(*), SUM(id) FROM large", "SHOW CREATE TABLE odd"} {
		answer, err := ask(source.db, query)
		sure(t, err)
		questions = append(questions, question{query, answer})
	}
	dump := succeeds(t, stockClient(t, "mysqldump", source, "--single-transaction", "--hex-blob", "--no-tablespaces", "--set-gtid-purged=OFF", "shop"))

	target := run(t, testenv.NewCluster(t, "pm", shopTables))
	restore := stockClient(t, "mysql", target, "shop")
	restore.Stdin = strings.NewReader(dump)
	succeeds(t, restore)
	for _, q := range questions {
		target.gives(t, q.sql, q.answer)
	}
	target.exec(t, "INSERT INTO odd (name) VALUES ('next')")
	target.gives(t, "SELECT MAX(id) > 2 FROM odd", "1")
}

func TestACopyOfAStoppedRoutersFolderServes(t *testing.T) {
	source := run(t, testenv.NewCluster(t, "eee", shopTables))
	source.exec(t, shopScript()...)
	terminate(t, source.Process)
	target := testenv.NewCluster(t, "eee", shopTables)
	sure(t, os.CopyFS(filepath.Join(filepath.Dir(target.Path), "data"), os.DirFS(filepath.Join(filepath.Dir(source.Path), "data"))))
	run(t, target).gives(t, "SELECT COUNT(*) FROM orders o JOIN customers c ON c.id = o.customer_id", "12000")
}

func TestADumpKeepsPlacements(t *testing.T) {
	const odd = "`a*/ ;'\"b`"
	placed := func(name, placement string) string {
		return "CREATE TABLE " + name + " (id INT, " + odd + " INT) /*!999999 PLACEMENT " + placement + " */"
	}
	lies := func(r *running, name, placement string) {
		t.Helper()
		definition, err := ask(r.db, "SHOW CREATE TABLE "+name)
		sure(t, err)
		contains(t, definition, "/*!999999 PLACEMENT "+placement+" */")
	}
	source := run(t, testenv.NewCluster(t, "eeee", "tables: {listed: {replicated: true}}"))
	kept := map[string]string{
		"bands": "{range: id, bounds: [-10, 20, 30]}", "far": "{shard: s4}", "pair": "{modulo: id, shards: [s3, s1]}",
		"quoted": `{hash: "a*\x2f ;'\"b"}`,
	}
	for name, placement := range kept {
		source.exec(t, placed(name, placement), "INSERT INTO "+name+" (id) VALUES (1), (25)")
		lies(source, name, placement)
	}
	source.gives(t, "SELECT _shard FROM bands ORDER BY id", "s2\ns3")
	contains(t, succeeds(t, query(t, source.Cluster, placed("listed", "{hash: id}")+"; SHOW WARNINGS")), "as the topology says")
	for placement, says := range map[string]string{
		"{hash: missing}": "does not exist", `{hash: "${HOME}"}`: "no variables", `{hash: "\x24{HOME}"}`: "no variables",
		"{hash: id, writable: true}": "unknown key", "id": "in braces", "{range: id, bounds: [1], shards: [s1]}": "needs 0",
	} {
		source.refuses(t, placed("bad", placement), says)
	}
	source.refuses(t, "ALTER TABLE far ADD n INT /*!999999 PLACEMENT {hash: id} */", "outside CREATE TABLE")
	dump := succeeds(t, stockClient(t, "mysqldump", source, "--single-transaction", "--no-tablespaces", "--set-gtid-purged=OFF", "shop"))

	// The first shard is not in this warehouse, and there is no fourth.
	target := run(t, testenv.NewCluster(t, "eee", "warehouse: [s2, s3]"))
	restore := stockClient(t, "mysql", target, "shop")
	restore.Stdin = strings.NewReader(dump)
	succeeds(t, restore)
	lies(target, "bands", "{range: id, bounds: [20]}")
	lies(target, "far", "{shard: s2}")
	lies(target, "pair", "{modulo: id}")
	lies(target, "quoted", kept["quoted"])
	lies(target, "listed", "{replicated: true}")
	target.gives(t, "SELECT _shard FROM bands ORDER BY id", "s2\ns3")

	plain := testenv.MySQL(t).NewDatabase(t)
	plain.Exec(t, placed("quoted", kept["quoted"]))
}
