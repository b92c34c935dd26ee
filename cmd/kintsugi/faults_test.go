package main

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"kintsugi/testenv"
)

// TestReplicas shares four servers among its parts.
func TestReplicas(t *testing.T) {
	pairs := newPairs(t)
	t.Run("a replica hides no write", func(t *testing.T) { hidesNoWrite(t, pairs) })
	t.Run("a current replica takes load", func(t *testing.T) { takesLoad(t, pairs) })
	t.Run("hedging and reloading", func(t *testing.T) { hedges(t, pairs) })
	t.Run("chaos", func(t *testing.T) { chaos(t, pairs) })
}

const pinnedTables = "tables: {t1: {shard: s1}, t2: {shard: s2}}\n"

func fillPinned(t *testing.T, r *running) {
	r.exec(t, "CREATE TABLE t1 (n INT PRIMARY KEY)", "CREATE TABLE t2 (n INT PRIMARY KEY)", "INSERT INTO t1 VALUES (1)", "INSERT INTO t2 VALUES (1)")
}

func hidesNoWrite(t *testing.T, pairs [2]pair) {
	r := run(t, replicatedCluster(t, pairs, pinnedTables+"faults: {shard_timeout: 2s, max_replica_lag: 5s}"))
	fillPinned(t, r)
	r.awaitMetric(t, 5, "kintsugi_server_up")
	for i, p := range pairs {
		table, shard := fmt.Sprint("t", i+1), fmt.Sprint("s", i+1)
		p.servers[standby].Follow(t, false)
		r.exec(t, "INSERT INTO "+table+" VALUES (2)")
		p.proxies[primary].Pause(true)
		r.refuses(t, "SELECT SUM(n) FROM "+table, "1429", "replica", "shard "+shard)
		r.awaitMetric(t, 0, "kintsugi_server_up", `shard="`+shard)
		r.refuses(t, "SELECT SUM(n) FROM "+table, "lags by more than 5s")

		p.servers[standby].Follow(t, true)
		r.awaitMetric(t, 1, "kintsugi_server_up", `shard="`+shard)
		r.gives(t, "SELECT SUM(n) FROM "+table, "3")
		r.refuses(t, fmt.Sprintf("INSERT INTO t%d SELECT n + 10 FROM %s", 2-i, table), "1429", "shard "+shard)
		p.proxies[primary].Pause(false)
		r.awaitMetric(t, 5, "kintsugi_server_up")
	}
}

// The application writes straight to the primaries, so the router knows of its commits only by asking.
func takesLoad(t *testing.T, pairs [2]pair) {
	c := replicatedCluster(t, pairs, "tables: {events1: {shard: s1}, events2: {shard: s2}, unlogged: {shard: s2}}\n"+uncached)
	const rows = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 150) SELECT 1 AS n FROM r a, r b"
	databases := c.Shards
	databases[0].Exec(t, "CREATE TABLE events1 AS "+rows, "ANALYZE TABLE events1")
	databases[1].Exec(t, "CREATE TABLE events2 AS "+rows, "CREATE UNLOGGED TABLE unlogged AS "+rows, "ANALYZE")
	r := run(t, c)
	r.awaitMetric(t, 5, "kintsugi_server_up")
	for i, p := range pairs {
		table, shard := fmt.Sprint("events", i+1), fmt.Sprintf(`shard="s%d"`, i+1)
		onReplica := func() float64 { return r.metric(t, "kintsugi_shard_stages_total", shard, `server="replica"`) }
		awaitLoad := func(sum string) {
			before := onReplica()
			until(t, func() string {
				// PostgreSQL sends only the log that is on disk, and a commit puts it there.
				databases[i].Exec(t, "DROP TABLE IF EXISTS flushed", "CREATE TABLE flushed (n INT)")
				r.gives(t, "SELECT SUM(n) FROM "+table, sum)
				if onReplica() == before {
					return "the replica of " + shard + " takes no load"
				}
				return ""
			})
		}
		awaitLoad("22500")

		before := onReplica()
		r.gives(t, "SELECT /*+ SET_VAR(kintsugi_replicas = 'off') */ SUM(n) FROM "+table, "22500")
		r.gives(t, "SELECT n FROM "+table+" LIMIT 1", "1")
		p.servers[standby].Follow(t, false)
		databases[i].Exec(t, "INSERT INTO "+table+" VALUES (5)")
		r.gives(t, "SELECT SUM(n) FROM "+table, "22505")
		if onReplica() != before {
			t.Errorf("%s: a lookup, a query that asked for the primary, or one ahead of the replica has read the replica", shard)
		}
		p.servers[standby].Follow(t, true)
		awaitLoad("22505")
	}
	r.gives(t, "SELECT SUM(n) FROM unlogged", "22500")
	r.leavesNothing(t)
}

// The shards' time-out is so long that only a hedge can answer.
func hedges(t *testing.T, pairs [2]pair) {
	c := replicatedCluster(t, pairs, pinnedTables+"faults: {shard_timeout: 1h, hedge_after: 100ms}")
	whole, err := os.ReadFile(c.Path)
	sure(t, err)
	sure(t, os.WriteFile(c.Path, regexp.MustCompile(`, replicas: \[.*\]`).ReplaceAll(whole, nil), 0o600))
	r := run(t, c)
	fillPinned(t, r)
	r.awaitMetric(t, 3, "kintsugi_server_up")
	sure(t, os.WriteFile(c.Path, whole, 0o600))
	sure(t, r.cmd.Process.Signal(syscall.SIGHUP))
	r.awaitMetric(t, 5, "kintsugi_server_up")
	for _, p := range pairs {
		before := r.metric(t, "kintsugi_hedges_total")
		p.proxies[primary].Pause(true)
		r.gives(t, "SELECT t1.n + t2.n FROM t1, t2", "2")
		p.proxies[primary].Pause(false)
		r.awaitMetric(t, before+1, "kintsugi_hedges_total")
	}
	r.leavesNothing(t)
	terminate(t, r.Process)
}

// proxiedRouter has a MySQL s1 and a PostgreSQL s2, with no replicas.
func proxiedRouter(t *testing.T, rest string) (*running, []*testenv.Proxy) {
	var proxies []*testenv.Proxy
	var urls []string
	for _, server := range []*testenv.Server{testenv.MySQL(t), testenv.Postgres(t)} {
		proxy := testenv.NewProxy(t, server)
		proxies, urls = append(proxies, proxy), append(urls, server.NewDatabase(t).URLAt(proxy.Port))
	}
	r := run(t, testenv.ClusterOf(t, urls, pinnedTables+uncached+rest))
	fillPinned(t, r)
	return r, proxies
}

func TestASilentShardFailsOnlyItsOwnQueries(t *testing.T) {
	r, proxies := proxiedRouter(t, "faults: {shard_timeout: 2s}")
	for i, proxy := range proxies {
		own, shard := fmt.Sprint("SELECT n FROM t", i+1), fmt.Sprint("s", i+1)
		proxy.Pause(true)
		r.refuses(t, own, "1429", "has not answered for 2s (shard "+shard+")")
		r.gives(t, fmt.Sprint("SELECT n FROM t", 2-i), "1")
		if status, body := r.get(t, "/readyz"); status != http.StatusOK || body != "ready, without "+shard+"\n" {
			t.Errorf("/readyz: %d %s", status, body)
		}
		proxy.Pause(false)
		r.awaitMetric(t, 2, "kintsugi_server_up")
		r.gives(t, own, "1")
	}
	r.leavesNothing(t)
}

func TestARetryKeepsTheStagesOfOtherShards(t *testing.T) {
	r, proxies := proxiedRouter(t, "")
	r.exec(t, "INSERT INTO t1 VALUES (2), (3)",
		"INSERT INTO t2 WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 100) SELECT a.n * 100 + b.n FROM r a, r b",
		"ANALYZE TABLE t1", "ANALYZE TABLE t2")
	const marker = "7654321"
	sent := proxies[0].Record(func() {
		cut := proxies[1].CutAnswerTo(marker, 10)
		r.gives(t, "SELECT COUNT(*) FROM t1 JOIN t2 ON t1.n = t2.n WHERE t1.n <> 1234567 AND t2.n <> "+marker+" AND t2.n + 1 <> "+marker, "1")
		<-cut
	})
	if runs := len(regexp.MustCompile("/\\* kintsugi [^*]*\\*/ SELECT[^*]*`t1`").FindAllString(sent, -1)); runs != 1 || r.metric(t, "kintsugi_retries_total") != 1 {
		t.Errorf("want one retry, and one run of the first stage; s1 got\n%q", sent)
	}
}

func TestALossAfterRowsHaveGoneIsAnError(t *testing.T) {
	r, proxies := proxiedRouter(t, "")
	r.exec(t, "CREATE TABLE wide (n INT, pad TEXT)",
		"INSERT INTO wide WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 500) SELECT n, REPEAT('x', 60000) FROM r")
	for _, proxy := range proxies {
		cut := proxy.CutAnswerTo("pad", 500_000)
		if got, err := ask(r.db, "SELECT pad FROM wide"); err != nil || strings.Count(got, "\n") != 499 {
			t.Errorf("an early loss: %d bytes, %v", len(got), err)
		}
		<-cut
		proxy.CutAnswerTo("pad", 12_000_000)
		r.refuses(t, "SELECT pad FROM wide", "1429", "lost the connection")
	}
	r.leavesNothing(t)
}
