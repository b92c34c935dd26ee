package dml_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"kintsugi/testenv"
)

// totals takes two stages, so it is no lookup however small the table.
const totals = "SELECT COUNT(*) c, SUM(n) s FROM accounts"

func (c client) hits() int64 { return c.router.Status().ResultCache.Hits }

// wantCached asks twice, and checks both answers and whether the second came from the cache.
func (c client) wantCached(query, want string, cached bool) {
	c.t.Helper()
	c.want(query, want)
	before := c.hits()
	c.want(query, want)
	if hit := c.hits() > before; hit != cached {
		c.t.Errorf("%s: from the cache: %t", query, hit)
	}
}

func TestWhatIsCached(t *testing.T) {
	c, _ := serve(t, "eee", "shop")
	c.run(accounts, fillAccounts(12), "CREATE VIEW some_ AS SELECT id FROM accounts WHERE id < 3",
		"CREATE VIEW dated AS SELECT id FROM accounts WHERE CURDATE() > '2020-01-01'")
	const count, all = "SELECT COUNT(*) c FROM accounts ", "c\n\"12\""
	c.wantCached(count, all, true)
	for _, query := range []string{
		count + "WHERE NOW() > '2020-01-01'", count + "WHERE UNIX_TIMESTAMP() > n", count + "WHERE RAND() < 2", count + "WHERE UUID() <> ''",
		count + "WHERE CAST(TIME'10:00' AS DATETIME) > '2020-01-01'", count + "TABLESAMPLE BERNOULLI (100)", count + "FOR SHARE",
		count + "WHERE EXISTS (SELECT 1 FROM information_schema.tables)", "SELECT COUNT(*) c FROM dated",
		"SELECT /*+ SET_VAR(kintsugi_cache = 'off') */ COUNT(*) c FROM accounts",
	} {
		c.wantCached(query, all, false)
	}
	c.wantCached(count+"TABLESAMPLE BERNOULLI (100) REPEATABLE (1)", all, true)
	c.wantCached("SELECT n FROM accounts WHERE id = 1", "n\n\"100\"", false)

	c.wantCached("SELECT COUNT(*) c FROM some_", "c\n\"3\"", true)
	c.run("CREATE OR REPLACE VIEW some_ AS SELECT id FROM accounts WHERE id < 5")
	c.wantCached("SELECT COUNT(*) c FROM some_", "c\n\"5\"", true)

	c.wantCached("SELECT SQL_CALC_FOUND_ROWS id FROM accounts ORDER BY id LIMIT 1", "id\n\"0\"", true)
	c.want("SELECT FOUND_ROWS() f", "f\n\"12\"")
	for _, value := range []string{"1", "1.0", "'1'"} {
		c.run("SET @v = " + value)
		c.wantCached("SELECT CONCAT(@v) v, COUNT(*) c FROM accounts", fmt.Sprintf("v c\n%q \"12\"", strings.Trim(value, "'")), true)
	}
	for _, session := range []client{c, c.another("")} {
		id, _ := session.ask("SELECT CONNECTION_ID() c")
		session.wantCached("SELECT CONNECTION_ID() + 0 * COUNT(*) c FROM accounts", id, true)
	}

	before := c.hits()
	c.run("EXPLAIN ANALYZE "+count, "EXPLAIN ANALYZE "+count)
	if c.hits() != before {
		t.Error("EXPLAIN ANALYZE did not run")
	}

	reader := c.another("")
	reader.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
	reader.wantCached(count, all, true)
	reader.run("BEGIN")
	reader.wantCached(count, all, false)
	c.run("BEGIN", "DELETE FROM accounts WHERE id = 0")
	c.wantCached(count, "c\n\"11\"", false)
	c.run("COMMIT")
	c.wantCached(count, "c\n\"11\"", true)
	reader.wantCached(count, all, false)
	c.run("SET kintsugi_cache = 'off'")
	c.wantCached(count, "c\n\"11\"", false)
}

func TestCacheAndChangesOnTheShards(t *testing.T) {
	cluster := testenv.NewCluster(t, "mp", `database: shop
tables: {on_mysql: {shard: s1}, plain: {shard: s2}, unlogged_: {shard: s2}, viewed: {shard: s2}, far: {shard: s2}}`)
	cluster.Shards[0].Exec(t, "CREATE TABLE on_mysql (n INT)")
	postgres := cluster.Shards[1]
	postgres.Exec(t, "CREATE TABLE plain (n INT)", "CREATE UNLOGGED TABLE unlogged_ (n INT)", "CREATE VIEW viewed AS SELECT n FROM plain")
	c := serveCluster(t, cluster, "shop")
	count := func(table string) string { return "SELECT COUNT(*) c FROM " + table }
	for _, table := range []string{"on_mysql", "unlogged_", "viewed"} {
		c.wantCached(count(table), "c\n\"0\"", false)
	}
	// Any commit on the server costs an adopted table its answers, and the router makes some in the background.
	for rows := range 3 {
		for before, deadline := c.hits(), time.Now().Add(30*time.Second); c.hits() == before; {
			c.want(count("plain"), fmt.Sprintf("c\n\"%d\"", rows))
			if time.Now().After(deadline) {
				t.Fatal("no answer for an adopted table was kept")
			}
		}
		postgres.Exec(t, "INSERT INTO plain VALUES (1)")
	}

	c.run("CREATE TABLE far (n INT)")
	c.wantCached(count("far"), "c\n\"0\"", true)
	postgres.Exec(t, "INSERT INTO far VALUES (1)")
	c.run("CALL kintsugi_settle('far', 'discard')")
	c.wantCached(count("far"), "c\n\"1\"", true)
}

// A lock on the shard holds up the first query. The others wait for it, and when it is killed, one of them takes over.
func TestEqualQueriesRunOnce(t *testing.T) {
	c, cluster := serve(t, "ppp", "shop")
	c.run(accounts, fillAccounts(12), "ANALYZE TABLE accounts")
	holder, err := cluster.Shards[0].DB.BeginTx(t.Context(), nil)
	check(t, err)
	defer func() { _ = holder.Rollback() }()
	_, err = holder.Exec("LOCK TABLE accounts")
	check(t, err)
	awaitMisses := func(count int64) {
		for deadline := time.Now().Add(30 * time.Second); c.router.Status().ResultCache.Misses < count; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("query %d has not begun", count)
			}
		}
	}
	first := c.another("")
	var id int
	check(t, first.QueryRowContext(t.Context(), "SELECT CONNECTION_ID()").Scan(&id))
	var clients sync.WaitGroup
	clients.Go(func() { first.want(totals, "error 1317") })
	awaitMisses(1)
	const others = 5
	for range others {
		other := c.another("")
		clients.Go(func() { other.want(totals, "c s\n\"12\" \"1200\"") })
	}
	c.run(fmt.Sprint("KILL QUERY ", id))
	awaitMisses(2)
	check(t, holder.Rollback())
	clients.Wait()
	if usage := c.router.Status().ResultCache; usage.Misses != 2 || usage.Hits != others-1 {
		t.Errorf("%+v", usage)
	}
}

// Some equal query is nearly always running when the writer asks, and it has mostly begun before the write.
func TestNoSharedAnswerIsOlderThanItsQuery(t *testing.T) {
	routers := twoRouters(t, accounts, fillAccounts(12))
	during(routers[1].another(""), totals, func() {
		for sum := 1201; sum < 1240; sum++ {
			routers[0].run(fmt.Sprint("UPDATE accounts SET n = n + 1 WHERE id = ", sum%12))
			routers[1].want(totals, fmt.Sprintf("c s\n\"12\" \"%d\"", sum))
		}
	})
}

func TestSmallWriteGetsItsVersionWithItsPermit(t *testing.T) {
	for _, server := range []*testenv.Server{testenv.MySQL(t), testenv.Postgres(t)} {
		proxy := testenv.NewProxy(t, server)
		c := serveCluster(t, testenv.ClusterOf(t, []string{server.NewDatabase(t).URLAt(proxy.Port)}, "database: shop"), "shop")
		const update = "UPDATE accounts SET n = n + 1 WHERE id = 1"
		c.run(accounts, fillAccounts(2), update)
		sent := proxy.Record(func() { c.run(update) })
		if strings.Count(sent, "'permit'") != 1 || strings.Count(sent, "INSERT INTO") != 1 {
			t.Errorf("want one statement for both; the shard got\n%q", sent)
		}
	}
}
