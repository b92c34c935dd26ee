package main

import (
	"fmt"
	"strings"
	"syscall"

	"kintsugi/testenv"
)

func showsSkew(p page) {
	p.click("#to-cluster")
	p.shows("#shards", "s1MySQLup", "s2PostgreSQLup", "s3DuckDBup")
	p.shows("#tables", "orders {hash: id}12,000skew 1.0", "regions {replicated: true}8a copy on each")
	p.shows("#skew", "skew 1.0")
	p.click("#to-query")
	p.run("CREATE TABLE visits (id INT PRIMARY KEY, door INT); INSERT INTO visits SELECT id, id % 5 FROM orders", "12,000 rows changed")
	p.click("#to-cluster")
	p.shows("#tables", "visits {shard: s1}12,000all on s1")
	// s1 has about 16,200 of 24,600 rows.
	until(p.t, func() string {
		var skew float64
		if _, err := fmt.Sscanf(p.Texts("#skew")[0], "skew %f", &skew); err != nil || skew < 1.9 || skew > 2.1 {
			return fmt.Sprint("the skew is ", skew, err)
		}
		return ""
	})
	p.picture("cluster")
}

func keepsTheFocus(p page) {
	p.r.gives(p.t, "SELECT 'older' FROM regions LIMIT 1", "older")
	p.r.gives(p.t, "SELECT 'newer' FROM regions LIMIT 1", "newer")
	p.click("#to-statements")
	p.shows("#statements tbody tr:first-child", "'newer'")
	p.Press("#statements a.sql", testenv.Tab)
	p.shows("a.sql:focus", "'older'")
	// These push it out of the router's list.
	for range 101 {
		p.r.gives(p.t, "SELECT 'flood' FROM regions LIMIT 1", "flood")
	}
	p.r.gives(p.t, "SELECT 'newest' FROM regions LIMIT 1", "newest")
	p.shows("#statements tbody tr:first-child", "'newest'")
	p.shows("a.sql:focus", "'older'")

	p.click("#to-query")
	p.Press(`[data-table="regions"] .branch`, testenv.Tab)
	p.r.exec(p.t, "CREATE TABLE above (id INT)")
	p.shows("#tree", "above")
	p.lists("#tree a:focus", "regions")
}

func showsAReplicaFallBehind(p page) {
	p.click("#to-cluster")
	p.shows(".replica", "in step")
	p.replica.Follow(p.t, false)
	p.postgres.Exec(p.t, "INSERT INTO gate VALUES (3)")
	p.shows(".replica", "left out", "lags by more than 2s")
	p.shows("#health", "1 replica left out")
	p.picture("replica")
	p.replica.Follow(p.t, true)
	p.shows(".replica", "in step")
	p.shows("#health", "3 shards up")
}

func showsAShardGoDown(p page) {
	p.postgres.Server.Stop()
	p.run("UPDATE orders SET total = 0", "ERROR", "shard s2")
	p.click("#to-cluster")
	p.shows("#health", "1 shard down")
	p.shows("#shards", "s1MySQLup", "s2PostgreSQLon a replica")
	p.picture("shard-down")
	p.postgres.Server.Start(p.t)
	p.shows("#health", "3 shards up")
}

func controlsAPipeline(p page) {
	const feed = `#pipelines [data-name="feed"]`
	p.click("#to-operations")
	p.shows(feed+" .state", "streaming")
	p.click(`[aria-label="Pause feed"]`)
	p.shows(feed+" .state", "paused")
	p.source.Exec(p.t, "INSERT INTO leads VALUES (2, 'second')")
	p.lists(feed+` [data-heading="Changes"]`, "0")
	p.click(`[aria-label="Resume feed"][aria-disabled="false"]`)
	p.lists(feed+` [data-heading="Changes"]`, "1")
	p.r.gives(p.t, "SELECT COUNT(*) FROM leads", "2")

	p.source.Exec(p.t, "ALTER TABLE leads MODIFY name VARCHAR(40)", "INSERT INTO leads VALUES (3, 'too long a name for the target')")
	p.shows(feed+" .state", "stopped")
	p.shows(feed+" .error", "too long")
	p.shows("#health", "1 pipeline failing")
	p.picture("pipeline")
	p.r.exec(p.t, "ALTER TABLE leads MODIFY name VARCHAR(40)")
	p.shows(feed+" .state", "streaming")
	p.lacks(feed + " .error")
}

func showsViewsMirrorsAndAdvice(p page) {
	const served = ` [data-heading="Queries served"]`
	const panel = "SELECT door, COUNT(*) FROM visits GROUP BY door"
	p.click("#to-operations")
	p.shows(`#mirrors [data-name="stock"]`, "usable", "lag ")
	p.r.gives(p.t, "SELECT /*+ SET_VAR(kintsugi_mirror = 'only') */ SUM(amount) FROM stock", "12")
	p.lists("#mirrors"+served, "1")

	p.r.exec(p.t, "CREATE MATERIALIZED VIEW credits AS SELECT region_id, SUM(credit) AS credit FROM customers GROUP BY region_id")
	p.shows(`#views [data-name="credits"]`, "customers", "usable", "changes with each commit")
	p.r.exec(p.t, "SELECT region_id, SUM(credit) FROM customers GROUP BY region_id")
	p.lists("#views"+served, "1")

	p.r.exec(p.t, panel, panel, panel)
	p.click("#advise")
	const proposal = `#advice [data-name^="shop.advised_visits"]`
	p.shows(proposal, "CREATE MATERIALIZED VIEW", "3 runs", "12,000 rows become 5")
	p.picture("operations")
	p.click(proposal + " button.primary")
	p.shows("#views", "advised_visits")
}

func followsAndStopsStatements(p page) {
	const held = "SELECT MAX(id) FROM visits UNION SELECT MAX(id) FROM gate"
	p.run(held, "2 rows")
	p.run("SET kintsugi_replicas = 'off'; BEGIN; INSERT INTO regions VALUES (50, 'kept')")
	lock, err := p.postgres.DB.BeginTx(p.t.Context(), nil)
	sure(p.t, err)
	defer func() { _ = lock.Rollback() }()
	_, err = lock.Exec("LOCK TABLE gate")
	sure(p.t, err)

	result := p.start(held)
	p.shows(`.node[data-state="done"]`, "on s1", "1 row")
	p.shows(`.node[data-state="running"]`, "s2running")
	p.shows(`.node[data-state="waiting"]`, "on router")
	p.shows(".about", "so far")
	p.picture("running")
	p.click("#stop")
	p.shows(result, "ERROR 1317", "The transaction is still open")
	p.run("COMMIT", "Done")
	p.r.gives(p.t, "SELECT name FROM regions WHERE id = 50", "kept")

	failure := make(chan error, 1)
	go func() {
		_, err := ask(p.r.db, strings.Replace(held, "SELECT", "SELECT /*+ SET_VAR(kintsugi_replicas = 'off') */", 1))
		failure <- err
	}()
	p.click("#to-statements")
	p.shows("#statements tbody tr:first-child", "running", "SET_VAR")
	p.click("#statements a.sql")
	p.shows(`#statement .node[data-state="running"]`, "s2")
	p.picture("statements")
	p.click("#statements .stop")
	contains(p.t, fmt.Sprint(<-failure), "1317")
	p.shows(`#statement .node[data-state="stopped"]`, "s2")
	p.shows(`#statement .node[data-state="not run"]`, "on router")
}

func followsAMove(p page) {
	const visits, idle = `#moves [data-name="visits"]`, `[aria-disabled="false"]`
	p.click("#to-operations")
	p.shows("#moves", "Every table lies as the topology said")
	rewriteFile(p.t, p.r.Path, "visits: {shard: s1}", "visits: {shard: s2}")
	p.click("#plan-move")
	p.shows(visits, "{shard: s1} to {shard: s2}", "planned", "about 12,000 rows")

	rewriteFile(p.t, p.r.Path, "visits: {shard: s2}", "visits: {hash: id}")
	p.click("#start-move")
	p.shows("#moves .error", "The topology has changed")
	p.shows(visits, "{shard: s1} to {hash: id", "planned")

	p.Fill("#rate", "200")
	p.click("#start-move" + idle)
	p.shows(visits, "copying", " of ")
	p.shows(visits+` [data-heading="Time left"]`, "about ")
	p.shows("#health", "moving rows")
	p.picture("move")
	p.click("#pause-move")
	p.shows(visits, "paused")
	p.Resize(390, 844)
	p.fits("move", visits)
	p.Resize(1440, 900)
	p.click("#cancel-move")
	p.Confirm()
	p.shows(visits, "planned")

	p.Fill("#rate", "0")
	p.click("#start-move" + idle)
	p.shows("#moves", "Every table lies as the topology said")
	p.click("#to-cluster")
	p.shows(`#tables [data-name="visits"]`, "{hash: id", "12,000skew 1.0")
}

func saysThatTheRouterIsGone(p page) {
	p.Fill(editor, "SELECT 'a draft'")
	p.click("#to-cluster")
	sure(p.t, p.r.Signal(syscall.SIGSTOP))
	p.shows("#offline", "The router does not answer")
	sure(p.t, p.r.Signal(syscall.SIGCONT))
	p.lacks("#offline")

	terminate(p.t, p.r.Process)
	p.shows("#offline", "The router does not answer", "What you see is from")
	p.shows("#health", "no answer")
	p.lists("#shards .state", "unknown", "unknown", "unknown", "unknown")
	p.picture("offline")

	serving(p.t, p.r.Cluster)
	p.shows("#sign-in", "The session has ended")
	p.signIn("root", "")
	p.click("#to-query")
	p.lists(editor, "SELECT 'a draft'")
	p.Complaints() // The browser logs each request that failed.
}
