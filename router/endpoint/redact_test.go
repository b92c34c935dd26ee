package endpoint

import (
	"fmt"
	"strings"
	"testing"

	"kintsugi/testenv"
)

func TestReaderSeesNoAddress(t *testing.T) {
	for _, server := range []*testenv.Server{testenv.MySQL(t), testenv.Postgres(t)} {
		database, proxy, closed := server.NewDatabase(t), testenv.NewProxy(t, server), testenv.FreePort(t)
		database.Exec(t, "CREATE TABLE far (n BIGINT)", "INSERT INTO far VALUES (9223372036854775807)")
		urls := []string{"embedded:", database.URLAt(proxy.Port), database.URLAt(closed)}
		s := serveCluster(t, testenv.ClusterOf(t, urls, testUsers+"tables: {far: {shard: s2}, gone: {shard: s3}}\nfaults: {shard_timeout: 300ms}"))
		admin, guest := s.admin.connect(t, ""), s.admin.as("guest", "look").connect(t, "")
		said := func(c client, statements ...string) (all string) {
			for _, statement := range statements {
				answer, err := c.ask(statement)
				warnings, _ := c.ask("SHOW WARNINGS")
				all += fmt.Sprintln(answer, err, warnings)
			}
			return all
		}
		await(t, "the shard's table", func() bool { return strings.Contains(said(guest, "SELECT n FROM far"), "807") })
		if got := said(guest, "SELECT n + 1 FROM far"); !strings.Contains(got, "out of range") {
			t.Errorf("an error about a value is not told: %s", got)
		}
		if got := said(admin, "CALL kintsugi_check()"); !strings.Contains(got, fmt.Sprint("127.0.0.1:", closed)) {
			t.Errorf("an admin sees no address: %s", got)
		}
		got := said(guest, "CALL kintsugi_check()", "SELECT * FROM gone", "SHOW TABLE STATUS")
		proxy.Pause(true)
		got += said(guest, "SELECT * FROM far", "EXPLAIN ANALYZE SELECT * FROM far", "SET @n = (SELECT n FROM far)",
			"START TRANSACTION WITH CONSISTENT SNAPSHOT", "SELECT * FROM far")
		proxy.Pause(false)
		if strings.Contains(got, "127.0.0.1") || strings.Contains(got, database.Name) || !strings.Contains(got, "1429") ||
			!strings.Contains(got, "(shard s2)") || !strings.Contains(got, "(shard s3)") {
			t.Errorf("a reader should see the shards' names, and nothing else of them:\n%s", got)
		}
	}
}

func TestCatalogNamesNoHiddenTable(t *testing.T) {
	admin := serveOn(t, "e", testUsers+"  - {name: bi, password: b, tables: [shown, fair, leaky]}").admin
	admin.connect(t, "").exec("CREATE TABLE secret (id INT PRIMARY KEY)", "CREATE TABLE shown (a INT, FOREIGN KEY (a) REFERENCES secret (id))",
		"CREATE VIEW fair AS WITH w AS (SELECT a FROM shown) SELECT a FROM w", "CREATE VIEW leaky AS SELECT (SELECT MAX(id) FROM secret) n")
	bi := admin.as("bi", "b").connect(t, "")
	statements := []string{"SHOW CREATE TABLE shown", "SHOW CREATE VIEW leaky", "SHOW CREATE TABLE leaky", "SELECT * FROM leaky"}
	for _, name := range describingTables {
		statements = append(statements, "SELECT * FROM information_schema."+name)
	}
	for _, statement := range statements {
		if answer, err := bi.ask(statement); strings.Contains(fmt.Sprint(answer, err), "secret") {
			t.Errorf("%s names the hidden table: %v", statement, err)
		}
	}
	bi.want("SELECT table_name t FROM information_schema.views WHERE view_definition <> ''", "t\nfair")
}
