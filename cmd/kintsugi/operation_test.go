package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"kintsugi/testenv"
)

// blockable serves two adopted tables. A query of t1 waits from block until the function that it returns is called.
func blockable(t *testing.T, rest string) (r *running, block func() (unblock func())) {
	c := testenv.NewCluster(t, "p", rest)
	c.Shards[0].Exec(t, "CREATE TABLE t1 (n INT); CREATE TABLE t2 (n INT PRIMARY KEY); INSERT INTO t1 VALUES (1); INSERT INTO t2 VALUES (2)")
	return run(t, c), func() func() {
		lock, err := c.Shards[0].DB.BeginTx(t.Context(), nil)
		sure(t, err)
		_, err = lock.Exec("LOCK TABLE t1")
		sure(t, err)
		return func() { sure(t, lock.Rollback()) }
	}
}

// begin starts a query, whose answer or error comes down the channel.
func (r *running) begin(query string) <-chan string {
	reply := make(chan string, 1)
	go func() {
		answer, err := ask(r.db, query)
		reply <- fmt.Sprint(answer, " ", err)
	}()
	return reply
}

func TestLookupsPassAFullQueue(t *testing.T) {
	r, block := blockable(t, uncached+"limits: {running: 1, queued: 1}")
	unblock := block()
	first := r.begin("SELECT SUM(n) FROM t1")
	r.awaitMetric(t, 1, "kintsugi_heavy_running")
	second := r.begin("SELECT SUM(n) FROM t1")
	r.awaitMetric(t, 1, "kintsugi_heavy_waiting")
	r.refuses(t, "SELECT SUM(n) FROM t1", "1637", "the router is busy", "limits: queued")
	r.gives(t, "SELECT n FROM t2 WHERE n = 2", "2")
	r.gives(t, "SELECT 1", "1")
	unblock()
	contains(t, <-first, "1 <nil>")
	contains(t, <-second, "1 <nil>")
	r.awaitMetric(t, 1, "kintsugi_statements_total", `outcome="busy"`)
	r.leavesNothing(t)
}

func TestAStatementTimesOutOnTheShardToo(t *testing.T) {
	r, block := blockable(t, "limits: {statement_timeout: 1s}")
	defer block()()
	r.refuses(t, "SELECT n FROM t1", "3024", "statement_timeout is 1s")
	until(t, func() string {
		waiting, err := ask(r.Shards[0].DB, "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND query LIKE '/* kintsugi %' AND state = 'active'")
		sure(t, err)
		return waiting
	})
	r.leavesNothing(t)
}

func TestOneConnectionAShardIsEnough(t *testing.T) {
	urls := []string{testenv.MySQL(t).NewDatabase(t).URL + "?pool_size=1", testenv.Postgres(t).NewDatabase(t).URL + "&pool_size=1"}
	r := run(t, testenv.ClusterOf(t, urls, shopTables+uncached+"limits: {running: 8}"))
	crowd := newCrowd(t, r, mixedQuestions(t, r), 8)
	r.exec(t, "CREATE TABLE copies AS SELECT o.id, c.credit FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id < 500",
		"UPDATE copies SET credit = (SELECT MAX(id) FROM customers) WHERE id < 100")
	crowd.proceeds(t, 200)
	if crowd.stop(); crowd.refused.Load() > 0 {
		t.Errorf("%d errors", crowd.refused.Load())
	}
}

func TestTheSlowLogAndTheShardShareAnID(t *testing.T) {
	r, proxies := proxiedRouter(t, "log: {format: json, slow_query: 1ms}")
	const query = "SELECT COUNT(*) FROM t1, t2 WHERE 'a\nb' <> 'mysql://app:hunter2@host/db'"
	sent := proxies[1].Record(func() { r.gives(t, query, "1") })
	terminate(t, r.Process)
	found := false
	for line := range strings.Lines(r.Output()) {
		var event struct{ Msg, ID, User, SQL string }
		sure(t, json.Unmarshal([]byte(line), &event))
		if event.SQL == strings.Replace(query, "hunter2", "***", 1) {
			found = event.Msg == "slow statement" && event.User == "root"
			contains(t, sent, "/* kintsugi "+event.ID+" */ SELECT")
		}
	}
	if !found {
		t.Error("the statement is not in the log")
	}
}

func TestADrainLetsStatementsAndTransactionsEnd(t *testing.T) {
	r, block := blockable(t, "tables: {}\nlimits: {drain_timeout: 2m}")
	r.exec(t, "CREATE TABLE own (n INT)")
	idle, err := r.db.Conn(t.Context())
	sure(t, err)
	open, err := r.db.BeginTx(t.Context(), nil)
	sure(t, err)
	_, err = open.Exec("INSERT INTO own VALUES (1)")
	sure(t, err)
	unblock := block()
	reply := r.begin("SELECT SUM(n) FROM t1")
	r.awaitMetric(t, 1, "kintsugi_heavy_running")

	sure(t, r.cmd.Process.Signal(syscall.SIGTERM))
	until(t, func() string {
		if status, body := r.get(t, "/readyz"); status != http.StatusServiceUnavailable || body != "draining\n" {
			return body
		}
		return ""
	})
	_, err = idle.ExecContext(t.Context(), "SELECT 1")
	contains(t, fmt.Sprint(err), "1053")
	unblock()
	contains(t, <-reply, "1 <nil>")
	_, err = open.Exec("INSERT INTO own VALUES (2)")
	sure(t, err)
	sure(t, open.Commit())
	sure(t, r.End(0))
	run(t, r.Cluster).gives(t, "SELECT SUM(n) FROM own", "3")
}

func TestADrainEndsAtItsTimeout(t *testing.T) {
	r, block := blockable(t, "limits: {drain_timeout: 200ms}")
	defer block()()
	reply := r.begin("SELECT SUM(n) FROM t1")
	r.awaitMetric(t, 1, "kintsugi_heavy_running")
	terminate(t, r.Process)
	contains(t, <-reply, "1053")
}
