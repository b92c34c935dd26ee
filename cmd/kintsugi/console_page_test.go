package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
)

var screenshots = flag.String("screenshots", "", "the folder in which the console's test leaves its pictures")

const (
	markup = `<img src=x onerror=alert(1)><b>bold</b>`
	editor = "#sql .cm-content"

	consoleTopology = `warehouse: [s3, s1, s2]
tables:
  orders: {hash: id}
  customers: {hash: id}
  regions: {replicated: true}
  visits: {shard: s1}
  gate: {shard: s2}
  stock: {shard: s1, mirror: true}
  clicks: {files: clicks.csv}
  lost: {files: lost.csv}
faults: {max_replica_lag: 2s}
pipelines:
- {name: feed, source: %q, tables: [{from: leads}]}
`
)

// page is the console in a browser. Its router has a MySQL shard, a PostgreSQL shard with a replica, and an embedded one.
type page struct {
	*testenv.Browser
	t *testing.T
	r *running
	// postgres is the shard s2, and source that of the pipeline.
	postgres, source *testenv.Database
	replica          *testenv.Server
}

func TestConsoleInABrowser(t *testing.T) {
	t.Parallel() // It mostly waits for the page's next poll.
	p := newPage(t)
	p.step("lists tables", listsTables)
	p.step("completes and marks errors", completesAndMarksErrors)
	p.step("keeps a transaction", keepsATransaction)
	p.step("reports a lost connection", reportsALostConnection)
	p.step("runs a script", runsAScript)
	p.step("counts changed rows", countsChangedRows)
	p.step("draws only its own stages", drawsOnlyItsOwnStages)
	p.step("sorts", sorts)
	p.step("charts", charts)
	p.step("downloads", downloads)
	p.step("shows a long text", showsALongText)
	p.step("keeps text as text", keepsTextAsText)
	p.step("remembers its place", remembersItsPlace)
	p.step("shows skew", showsSkew)
	p.step("keeps the focus", keepsTheFocus)
	p.step("shows a replica fall behind", showsAReplicaFallBehind)
	p.step("controls a pipeline", controlsAPipeline)
	p.step("shows views, mirrors and advice", showsViewsMirrorsAndAdvice)
	p.step("follows and stops statements", followsAndStopsStatements)
	p.step("follows a move", followsAMove)
	p.step("fits a phone", fitsAPhone)
	p.step("keeps a reader to its tables", keepsAReaderToItsTables)
	p.step("shows a shard go down", showsAShardGoDown)
	p.step("says that the router is gone", saysThatTheRouterIsGone)
}

func newPage(t *testing.T) page {
	p := page{Browser: testenv.NewBrowser(t), t: t}
	var primary *testenv.Server
	primary, p.replica = testenv.Replicated(t, schema.Postgres)
	p.postgres = primary.NewDatabase(t)
	p.postgres.Exec(t, "CREATE TABLE gate (id INT PRIMARY KEY)", "INSERT INTO gate VALUES (1), (2)")
	mysql := testenv.SharedSource(t, schema.MySQL).NewDatabase(t)
	mysql.Exec(t, "CREATE TABLE stock (id INT PRIMARY KEY, amount INT)", "INSERT INTO stock VALUES (1, 5), (2, 7)")
	p.source = testenv.SharedSource(t, schema.MySQL).NewDatabase(t)
	p.source.Exec(t, "CREATE TABLE leads (id INT PRIMARY KEY, name VARCHAR(20))", "INSERT INTO leads VALUES (1, 'first')")

	c := testenv.ClusterOf(t, []string{mysql.URL, p.postgres.URL, "embedded:"}, fmt.Sprintf(consoleTopology, p.source.URL)+consoleUsers+uncached)
	rewriteFile(t, c.Path, fmt.Sprintf("%q}", p.postgres.URL), fmt.Sprintf("%q, replicas: [%q]}", p.postgres.URL, p.postgres.URLAt(p.replica.Port)))
	sure(t, os.WriteFile(filepath.Join(filepath.Dir(c.Path), "clicks.csv"), []byte("page,hits\nhome,3\n"), 0o600))
	p.r = run(t, c)
	p.r.exec(t, shopScript()...)
	p.r.exec(t, "CREATE TABLE leads (id INT PRIMARY KEY, name VARCHAR(20))", "CREATE VIEW large_orders AS SELECT id, total FROM orders WHERE total > 800")
	p.Resize(1440, 900)
	p.Open("http://" + p.r.HTTP)
	p.shows("#sign-in", "Sign in")
	p.picture("sign-in")
	p.signIn("root", "")
	return p
}

// step starts on the page for queries. It fails if the browser has logged an error, or refused a request to another site.
func (p page) step(name string, test func(page)) {
	p.t.Run(name, func(t *testing.T) {
		p.t, p.Browser = t, p.In(t)
		defer func() {
			if t.Failed() {
				p.picture("failed " + name)
			}
		}()
		p.Open("http://" + p.r.HTTP + "/#query")
		p.shows(editor)
		test(p)
		if complaints := p.Complaints(); len(complaints) > 0 {
			t.Errorf("the page logged %q", complaints)
		}
	})
}

// shows waits until some element matches, and those that do have all the texts.
func (p page) shows(selector string, texts ...string) {
	p.t.Helper()
	until(p.t, func() string {
		found := p.Texts(selector)
		all := strings.Join(found, "\n")
		if len(found) == 0 || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) }) {
			return fmt.Sprintf("%s lacks some of %q in %.2000q", selector, texts, found)
		}
		return ""
	})
}

// lists waits until the elements that match have exactly these texts, in order.
func (p page) lists(selector string, texts ...string) {
	p.t.Helper()
	until(p.t, func() string {
		if found := p.Texts(selector); !slices.Equal(found, texts) {
			return fmt.Sprintf("%s has %.2000q, not %q", selector, found, texts)
		}
		return ""
	})
}

func (p page) lacks(selector string) { p.t.Helper(); p.lists(selector) }

// evaluates waits until a JavaScript expression has a value.
func (p page) evaluates(expression, want string) {
	p.t.Helper()
	until(p.t, func() string {
		if got := p.Evaluate(expression); got != want {
			return fmt.Sprintf("%s is %q, not %q", expression, got, want)
		}
		return ""
	})
}

func (p page) click(selector string) {
	p.t.Helper()
	p.shows(selector)
	p.Click(selector)
}

// start presses Run, and returns a selector for the panel of that run's result.
func (p page) start(sql string) string {
	p.t.Helper()
	p.Fill(editor, sql)
	return p.startBy(func() { p.Click("#run") })
}

func (p page) startBy(press func()) string {
	p.t.Helper()
	last, err := strconv.Atoi(p.Evaluate("document.querySelector('#result').dataset.run"))
	sure(p.t, err)
	press()
	return fmt.Sprintf(`#result[data-run="%d"]`, last+1)
}

// run waits for the end, and then for some texts in the result.
func (p page) run(sql string, texts ...string) {
	p.t.Helper()
	p.shows(p.start(sql)+`[aria-busy="false"]`, texts...)
}

func (p page) signIn(user, password string) {
	p.t.Helper()
	p.shows("#sign-in")
	p.Fill("#user", user)
	p.Fill("#password", password)
	p.Click("#sign-in button")
}

// fits waits for an element, and for the page to be no wider than a phone's window.
func (p page) fits(name, selector string) {
	p.t.Helper()
	p.shows(selector)
	p.evaluates("document.documentElement.scrollWidth <= document.documentElement.clientWidth", "true")
	p.picture("phone-" + name)
}

func (p page) picture(name string) {
	if *screenshots != "" {
		p.Screenshot(filepath.Join(*screenshots, name+".png"))
	}
}
