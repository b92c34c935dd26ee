package dml_test

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"

	"kintsugi/testenv"
)

// served checks that a view serves a query, and that the tables give the same.
func (c client) served(query string) {
	c.t.Helper()
	if explained, err := c.ask("EXPLAIN " + query); !strings.Contains(explained, " serves\"") {
		c.t.Errorf("no view serves %s\n%s (%v)", query, explained, err)
	}
	c.run("SET kintsugi_views = 'off'")
	want, err := c.ask(query)
	check(c.t, err)
	c.run("SET kintsugi_views = 'on'")
	c.want(query, want)
}

func (c client) passedOver(query, why string) {
	c.t.Helper()
	if explained, err := c.ask("EXPLAIN " + query); !strings.Contains(explained, "does not serve: "+why) {
		c.t.Errorf("%s\n got: %s (%v)\nwant: %s", query, explained, err, why)
	}
}

const (
	totalsQuery = "SELECT n % 3 r, COUNT(*) c, SUM(n) s, MIN(n) m FROM accounts GROUP BY r"
	totalsView  = "CREATE MATERIALIZED VIEW totals AS " + totalsQuery
)

func TestViewsFollowDDLAndTransactions(t *testing.T) {
	c, _ := serve(t, "mep", "shop")
	c.run(accounts, fillAccounts(20), totalsView, "CREATE MATERIALIZED VIEW IF NOT EXISTS totals AS SELECT COUNT(*) FROM accounts")
	c.want(totalsView, "error 1050")
	c.want("SHOW FULL TABLES", "Tables_in_shop Table_type\n\"accounts\" \"BASE TABLE\"\n\"totals\" \"VIEW\"")
	c.served("SELECT * FROM totals")
	c.want("DELETE FROM totals", "error 1288")

	for _, statement := range []string{
		"DROP TABLE accounts", "RENAME TABLE accounts TO other", "ALTER TABLE accounts DROP n",
		"ALTER TABLE accounts MODIFY n DOUBLE NOT NULL",
		"ALTER TABLE accounts ADD note INT, RENAME TO other", "ALTER TABLE accounts MODIFY n INT AS (id) STORED NOT NULL",
		"ALTER TABLE accounts ADD r INT", "ALTER TABLE accounts RENAME COLUMN n TO id, RENAME COLUMN id TO n",
	} {
		c.want(statement, "drop that view first")
	}
	c.want("CREATE OR REPLACE VIEW totals AS SELECT 1", "drop it, and make it again")
	for _, statement := range []string{
		"ALTER TABLE accounts ADD note TEXT FIRST", "ALTER TABLE accounts ADD INDEX (n)", "UPDATE accounts SET n = id",
		"ALTER TABLE accounts DROP note", "RENAME TABLE totals TO sums", "DELETE FROM accounts WHERE n < 4",
		"TRUNCATE accounts", fillAccounts(9),
		"LOCK TABLES accounts WRITE", "UPDATE accounts SET n = 5 WHERE id = 1", "UPDATE accounts SET n = 7 WHERE id = 2", "UNLOCK TABLES",
	} {
		c.run(statement)
		c.served(totalsQuery)
	}

	other := c.another("")
	other.run("CREATE TEMPORARY TABLE accounts (id INT, n INT)", "ALTER TABLE accounts DROP n")
	other.want("SELECT COUNT(*) c FROM accounts", "c\n\"0\"")
	other.run("DROP TEMPORARY TABLE accounts")
	c.run("BEGIN", "DELETE FROM accounts WHERE id > 1")
	c.passedOver(totalsQuery, "it gets this transaction's changes only at the commit")
	c.want("SELECT COUNT(*) c FROM accounts", "c\n\"2\"")
	other.served(totalsQuery)
	c.run("COMMIT")
	c.served(totalsQuery)

	c.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	other.run("DELETE FROM accounts WHERE id = 0", "CREATE MATERIALIZED VIEW highest AS SELECT MAX(id) FROM accounts")
	c.served(totalsQuery)
	c.want("SELECT COUNT(*) c FROM accounts", "c\n\"2\"")
	c.passedOver("SELECT MAX(id) FROM accounts", "it is newer than this transaction's snapshot")
	c.run("COMMIT", "DROP MATERIALIZED VIEW sums", "DROP VIEW highest", "DROP MATERIALIZED VIEW IF EXISTS sums", "DROP TABLE accounts")

	c.run("CREATE DATABASE mart", "USE mart", accounts, totalsView, fillAccounts(5))
	c.served(totalsQuery)
	c.run("DROP DATABASE mart")
}

func TestAHeldViewEndsWithAnotherRoutersCommit(t *testing.T) {
	routers := twoRouters(t, accounts, fillAccounts(3000), "CREATE TABLE labels (id INT PRIMARY KEY)", "INSERT INTO labels VALUES (1), (2)",
		"CREATE MATERIALIZED VIEW by_id AS SELECT id, SUM(n) FROM accounts GROUP BY id")
	const total, joined = "SELECT SUM(n) s FROM accounts", "SELECT SUM(n) s FROM accounts JOIN labels USING (id)"
	isHeld := func(c client) bool {
		explained, err := c.ask("EXPLAIN " + total)
		check(t, err)
		return strings.Contains(explained, "stage 1  on router")
	}
	for _, c := range routers {
		for tries := 0; !isHeld(c); tries++ {
			if tries == 1000 {
				t.Fatal("the view is not held")
			}
			pause()
		}
		c.wantCached(total, "s\n\"300000\"", true)
		c.want(joined, "s\n\"200\"")
	}
	routers[0].run("BEGIN", "UPDATE accounts SET n = 107 WHERE id = 3", "INSERT INTO labels VALUES (3)")
	routers[0].want(joined, "s\n\"307\"")
	routers[1].want(total+" WHERE id >= 0", "s\n\"300000\"")
	routers[0].run("COMMIT")
	routers[0].want(joined, "s\n\"307\"")
	routers[1].want(total, "s\n\"300007\"")
	routers[1].wantCached(total, "s\n\"300007\"", true)
}

func TestViewsKeepSketchesAndLoads(t *testing.T) {
	c, _ := serve(t, "pme", "shop")
	const sketches = "SELECT APPROX_COUNT_DISTINCT(n) d, APPROX_PERCENTILE(id, 0.5) p FROM accounts"
	c.run(accounts, totalsView, "CREATE MATERIALIZED VIEW sketches AS "+sketches)
	// The first load fills a shadow table, and the second has more keys than a list takes.
	for _, first := range []int{0, 60_000} {
		var file strings.Builder
		for id := first; id < first+60_000; id++ {
			fmt.Fprintf(&file, "%d\t%d\n", id, id%1000)
		}
		mysql.RegisterReaderHandler("views", func() io.Reader { return strings.NewReader(file.String()) })
		c.run("LOAD DATA LOCAL INFILE 'Reader::views' INTO TABLE accounts")
		c.served(totalsQuery)
		c.served(sketches)
	}
	for _, statement := range []string{"INSERT INTO accounts VALUES (-1, 5000)", "DELETE FROM accounts WHERE n IN (0, 7)"} {
		c.run(statement)
		c.served(totalsQuery)
		c.served(sketches)
	}
}

// The upkeep of a view finds the touched rows by such a list.
func TestLongListOfKeysIsSplitBetweenShards(t *testing.T) {
	server := testenv.MySQL(t)
	proxy := testenv.NewProxy(t, server)
	urls := []string{server.NewDatabase(t).URLAt(proxy.Port), testenv.Postgres(t).NewDatabase(t).URL, "embedded:"}
	c := serveCluster(t, testenv.ClusterOf(t, urls, "database: shop\ntables: {accounts: {modulo: id}}"), "shop")
	c.run(accounts, fillAccounts(1000), "INSERT INTO accounts (id, n) VALUES (777000, 0), (777001, 0)")
	keys := []string{"NULL", "777000", "777001"}
	for id := 0; id < 1000; id += 2 {
		keys = append(keys, fmt.Sprint(id))
	}
	list := " (" + strings.Join(keys[1:], ", ") + ")"
	const count = "SELECT COUNT(*) c FROM accounts WHERE id "
	sent := proxy.Record(func() { c.want(count+"IN"+list, "c\n\"502\"") })
	if !strings.Contains(sent, "777000") || strings.Contains(sent, "777001") {
		t.Errorf("the first shard should get only its own keys:\n%q", sent)
	}
	c.want(count+"NOT IN"+list, "c\n\"500\"")
	c.want(count+"IN ("+strings.Join(keys, ", ")+")", "c\n\"502\"")
}

// The second router writes to both sides of a join while the first makes views over it, and writes too.
func TestViewsMissNoConcurrentWrite(t *testing.T) {
	first, cluster := serve(t, "mpm", "shop")
	first.run(accounts, fillAccounts(8), "CREATE TABLE moves (id INT PRIMARY KEY, account INT NOT NULL)")
	second := secondRouter(t, cluster, "shop")
	const joined = "SELECT n, COUNT(*) c, MAX(m.id) m FROM moves m JOIN accounts a ON a.id = m.account GROUP BY n"
	var writers sync.WaitGroup
	for number, c := range []client{first.another(""), second.another(""), second.another("")} {
		writers.Go(func() {
			for i := range 15 {
				for _, statement := range []string{
					fmt.Sprintf("INSERT INTO moves VALUES (%d, %d)", 100*number+i, i%8),
					fmt.Sprintf("UPDATE accounts SET n = %d WHERE id = %d", i%4, (i+number)%8),
				} {
					if _, err := c.ask(statement); err != nil {
						t.Errorf("%s: %v", statement, err)
					}
				}
			}
		})
	}
	first.run("CREATE MATERIALIZED VIEW joined AS "+joined, totalsView)
	writers.Wait()
	for _, c := range []client{first, second} {
		c.served(joined)
		c.served(totalsQuery)
	}
	cluster.Shards[1].Exec(t, "UPDATE accounts SET n = 9")
	first.run("CALL kintsugi_settle('accounts', 'discard')")
	second.served(joined)
	first.run("DROP MATERIALIZED VIEW totals", "DELETE FROM accounts WHERE id > 0")
	want, _ := first.ask(totalsQuery)
	second.want(totalsQuery, want)
}

func TestViewsShowNothingThatRightsHide(t *testing.T) {
	const users = `
users:
  - {name: root, password: "", role: admin}
  - {name: tables_only, password: "", role: reader, tables: [accounts]}
  - {name: view_only, password: "", role: reader, tables: [totals, few]}
  - {name: modeller, password: "", role: reader, tables: [accounts], writes: [mart]}
`
	c := serveCluster(t, testenv.NewCluster(t, "eee", "database: shop"+users), "shop")
	c.run(accounts, fillAccounts(4), totalsView, "CREATE VIEW few AS SELECT n FROM accounts WHERE id = 1")
	explained, _ := c.ask("EXPLAIN " + totalsQuery)
	stored := regexp.MustCompile(`kintsugi\$view_\w+`).FindString(explained)
	for _, statement := range []string{"SELECT * FROM `%s`", "DELETE FROM `%s`", "TRUNCATE `%s`", "INSERT INTO `%s` (id) VALUES ('')"} {
		c.want(fmt.Sprintf(statement, stored), "error 1146")
	}

	c.user = "view_only"
	limited := c.another("")
	limited.want("SELECT c FROM totals", "c\n\"4\"")
	limited.want("SELECT COUNT(*) c FROM few", "c\n\"1\"")
	limited.want(totalsQuery, "error 1142")
	c.user = "modeller"
	modeller := c.another("")
	modeller.run("CREATE DATABASE mart")
	modeller.want("CREATE MATERIALIZED VIEW mart.v AS "+totalsQuery, "error 1142")
	c.user = "tables_only"
	reader := c.another("")
	reader.want("SELECT COUNT(*) c FROM accounts", "c\n\"4\"")
	if explained, _ := reader.ask("EXPLAIN " + totalsQuery); strings.Contains(explained, "totals") || !strings.Contains(explained, stored) {
		t.Errorf("the view should serve without being named:\n%s", explained)
	}
}
