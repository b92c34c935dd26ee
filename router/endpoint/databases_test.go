package endpoint

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	wireclient "github.com/dolthub/vitess/go/mysql"

	"kintsugi/testenv"
)

func TestDatabasesDumpAndRestore(t *testing.T) {
	pair := newTwins(t)
	marts := pair.ours.database + "_marts"
	pair.ours.connect(t, sameSettings).exec(
		"CREATE TABLE parent (id INT PRIMARY KEY)", "INSERT INTO parent VALUES (1), (2)", "CREATE DATABASE "+marts+" CHARSET latin1",
		"CREATE TABLE "+marts+".parent (id INT PRIMARY KEY, s VARCHAR(3), FOREIGN KEY (id) REFERENCES "+pair.ours.database+".parent (id))",
		"INSERT INTO "+marts+".parent VALUES (2, 'é')", "CREATE VIEW "+marts+".v AS SELECT id FROM parent")
	dump := must(pair.ours.stock(t, "mysqldump", "", "--add-drop-database", "--databases", pair.ours.database, marts))(t)
	must(pair.judge.stock(t, "mysql", dump))(t)
	must(pair.ours.stock(t, "mysql", dump))(t)
	pair.ours.database, pair.judge.database = marts, marts
	pair.agree(t, "SELECT DATABASE(), id, s FROM parent", "SELECT * FROM v ORDER BY id", "SHOW CREATE TABLE parent",
		"SHOW CREATE DATABASE $db", "DROP DATABASE $db")
}

func TestRoutersShareDatabases(t *testing.T) {
	cluster := testenv.NewCluster(t, "mp", testUsers)
	one := serveCluster(t, cluster).admin.connect(t, "")
	second := serveCluster(t, testenv.ClusterOf(t, []string{cluster.Shards[0].URL, cluster.Shards[1].URL}, testUsers))
	two := second.admin.connect(t, "")
	one.exec("CREATE DATABASE marts", "CREATE TEMPORARY TABLE marts.mine (a INT)")
	two.want("CREATE DATABASE marts", "error 1007 HY000")
	two.want("SELECT * FROM marts.mine", "error 1146 42S02")
	// Whichever comes first, no table is left in a database that was dropped.
	for round := range 4 {
		var group sync.WaitGroup
		var dropErr error
		group.Go(func() { _, dropErr = one.ask("DROP DATABASE marts") })
		_, _ = two.ask(fmt.Sprintf("CREATE TABLE marts.t%d (a INT)", round))
		group.Wait()
		if dropErr != nil {
			one.exec("DROP DATABASE marts")
		}
		two.exec("CREATE DATABASE marts")
		two.want("SHOW TABLES FROM marts", "Tables_in_marts")
	}
}

// readOnlyShards serves an application's table from two shards whose accounts may only read.
func readOnlyShards(t *testing.T, rest string) served {
	cluster := testenv.NewCluster(t, "mp", "")
	var urls []string
	for i, shard := range cluster.Shards {
		shard.Exec(t, "CREATE TABLE sales (id INT PRIMARY KEY, n INT)", fmt.Sprintf("INSERT INTO sales VALUES (%d, 10), (%d, 20)", i, i+2))
		urls = append(urls, shard.ReadOnlyURL(t))
	}
	return serveCluster(t, testenv.ClusterOf(t, urls, "tables: {sales: {modulo: id}}\n"+rest))
}

func TestReadersHaveTemporaryTablesOverReadOnlyShards(t *testing.T) {
	admin := readOnlyShards(t, testUsers+"  - {name: narrow, password: x, role: reader, tables: [none]}").admin
	admin.connect(t, "").want("DROP DATABASE shop", "error 1044 42000")
	guest := admin.as("guest", "look").connect(t, "")
	guest.exec("CREATE TEMPORARY TABLE picked (id INT PRIMARY KEY)", "INSERT INTO picked SELECT id FROM sales WHERE id > 0",
		"BEGIN", "DELETE picked FROM picked JOIN sales USING (id) WHERE n = 20", "ROLLBACK")
	guest.want("UPDATE picked SET id = id + 10 WHERE id = ?", "", 3)
	for _, strategy := range []string{"auto", "broadcast", "shuffle"} {
		guest.exec("SET kintsugi_join = '" + strategy + "'")
		guest.want("SELECT SUM(n) n FROM sales JOIN picked USING (id) WHERE id > ?", "n\n30", 0)
	}
	for _, write := range []string{
		"UPDATE sales JOIN picked USING (id) SET n = 0", "DROP TABLE picked, sales", "CREATE TABLE kept SELECT * FROM picked",
		"INSERT INTO picked SELECT id FROM sales FOR UPDATE", "RENAME TABLE picked TO kept", "CREATE DATABASE mine",
	} {
		guest.want(write, "error 1142 42000")
	}
	narrow := admin.as("narrow", "x").connect(t, "")
	narrow.want("CREATE TEMPORARY TABLE t LIKE sales", "error 1142 42000")
	narrow.want("CREATE TEMPORARY TABLE t SELECT * FROM sales", "error 1142 42000")
	narrow.exec("CREATE TEMPORARY TABLE sales SELECT 1 a", "INSERT INTO sales VALUES (2)")
	narrow.want("SELECT SUM(a) a FROM sales", "a\n3")
	narrow.want("ALTER TABLE sales RENAME TO hidden.sales", "error 1044 42000")
	narrow.exec("CREATE TEMPORARY TABLE alike LIKE sales", "DROP TABLE sales")
	narrow.want("SELECT * FROM sales", "error 1142 42000")
}

func TestTemporaryTablesEndWithTheirSession(t *testing.T) {
	admin := serveOn(t, "e", "limits: {memory: 64MiB, spill: 1MiB}").admin
	other := admin.connect(t, "")
	fillNumbers(other)
	// Each of these takes more than half of the room that there is.
	const fill = "CREATE TEMPORARY TABLE big AS SELECT REPEAT('x', 3000 + a.n) s FROM numbers a, numbers b WHERE b.n < 9"
	for name, end := range map[string]func(*wire){
		"hang up": func(w *wire) { check(t, w.conn.Close()) },
		"reset": func(w *wire) {
			w.send(wireclient.ComResetConnection, "")
			w.read()
			_, answer := w.query("SELECT 1 FROM big")
			sameLines(t, "after a reset", answer, []string{"error 1146"})
		},
	} {
		w := admin.dial(t)
		_, made := w.query(fill)
		_, begun := w.query("BEGIN")
		_, changed := w.query("INSERT INTO big VALUES ('y')")
		sameLines(t, name, slices.Concat(made, begun, changed), []string{"", "", ""})
		other.want("SELECT 1 FROM big", "error 1146 42S02")
		other.want(fill, "error 1041 HY000")
		end(w)
		await(t, "the table's memory", func() bool {
			_, err := other.ask(fill)
			return err == nil
		})
		other.exec("DROP TEMPORARY TABLE big")
	}
}
