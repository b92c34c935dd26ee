package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"kintsugi/client"
	"kintsugi/schema"
	"kintsugi/testenv"
)

// hang is how long anything may take before a test gives up on it.
const hang = 2 * time.Minute

func sure(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// until polls for a state. The check returns what is still amiss, or "".
func until(t testing.TB, check func() string) {
	t.Helper()
	for giveUp := time.Now().Add(hang); ; time.Sleep(50 * time.Millisecond) {
		amiss := check()
		if amiss == "" {
			return
		}
		if time.Now().After(giveUp) {
			t.Fatalf("still after %s: %s", hang, amiss)
		}
	}
}

// running is a router's process, with a client.
type running struct {
	*testenv.Cluster
	*testenv.Process
	cmd *exec.Cmd
	db  *sql.DB
}

func run(t testing.TB, c *testenv.Cluster) *running {
	t.Helper()
	r := &running{Cluster: c, cmd: kintsugi(t, "serve", "--topology", c.Path)}
	r.Process = healthy(t, r.cmd, c.HTTP)
	r.db = r.connect(t)
	t.Cleanup(func() {
		if output := r.Output(); t.Failed() {
			t.Logf("the end of the router's log:\n%s", output[max(len(output)-4000, 0):])
		}
	})
	return r
}

func (r *running) connect(t testing.TB) *sql.DB {
	t.Helper()
	db, err := client.Connect(t.Context(), client.Login{Address: r.Listen, User: "root", Database: "shop"})
	sure(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (r *running) exec(t testing.TB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := r.db.ExecContext(t.Context(), statement)
		sure(t, err)
	}
}

func ask(db *sql.DB, query string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), hang)
	defer cancel()
	lines, err := testenv.Lines(ctx, db, query)
	return strings.Join(lines, "\n"), err
}

func (r *running) gives(t testing.TB, query, want string) {
	t.Helper()
	if got, err := ask(r.db, query); got != want || err != nil {
		t.Fatalf("%s\ngot %.200q, %v\nwant %.200q", query, got, err, want)
	}
}

func (r *running) refuses(t testing.TB, query string, says ...string) {
	t.Helper()
	_, err := ask(r.db, query)
	if err == nil {
		t.Fatalf("%s: no error", query)
	}
	contains(t, err.Error(), says...)
}

func (r *running) get(t testing.TB, path string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+r.HTTP+path, nil)
	sure(t, err)
	return fetch(t, request)
}

func fetch(t testing.TB, request *http.Request) (status int, body string) {
	t.Helper()
	response, err := http.DefaultClient.Do(request)
	sure(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	sure(t, err)
	return response.StatusCode, string(text)
}

// metric adds up the samples of a name that have all of some labels.
func (r *running) metric(t testing.TB, name string, labels ...string) float64 {
	t.Helper()
	_, text := r.get(t, "/metrics")
	return metricIn(t, text, name, labels...)
}

func metricIn(t testing.TB, text, name string, labels ...string) (total float64) {
	t.Helper()
	for line := range strings.Lines(text) {
		series, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if own, _, _ := strings.Cut(series, "{"); own == name && !slices.ContainsFunc(labels, func(l string) bool { return !strings.Contains(series, l) }) {
			number, err := strconv.ParseFloat(value, 64)
			sure(t, err)
			total += number
		}
	}
	return total
}

func (r *running) awaitMetric(t testing.TB, want float64, name string, labels ...string) {
	t.Helper()
	until(t, func() string {
		if got := r.metric(t, name, labels...); got != want {
			return fmt.Sprint(name, labels, " is ", got, ", not ", want)
		}
		return ""
	})
}

// pair is a shard's primary and its replica, each behind a proxy.
type pair struct {
	servers [2]*testenv.Server
	proxies [2]*testenv.Proxy
}

const primary, standby = 0, 1

func newPairs(t testing.TB) (pairs [2]pair) {
	for i, engine := range []schema.Engine{schema.MySQL, schema.Postgres} {
		p := &pairs[i]
		p.servers[primary], p.servers[standby] = testenv.Replicated(t, engine)
		p.proxies = [2]*testenv.Proxy{testenv.NewProxy(t, p.servers[primary]), testenv.NewProxy(t, p.servers[standby])}
	}
	return pairs
}

// replicatedCluster has the pairs as s1 and s2, and an embedded s3.
func replicatedCluster(t testing.TB, pairs [2]pair, rest string) *testenv.Cluster {
	var urls, edits []string
	var databases []*testenv.Database
	for _, p := range pairs {
		database := p.servers[primary].NewDatabase(t)
		databases = append(databases, database)
		url := database.URLAt(p.proxies[primary].Port)
		urls, edits = append(urls, url), append(edits, fmt.Sprintf("%q}", url), fmt.Sprintf("%q, replicas: [%q]}", url, database.URLAt(p.proxies[standby].Port)))
	}
	c := testenv.ClusterOf(t, append(urls, "embedded:"), rest)
	rewriteFile(t, c.Path, edits...)
	c.Shards = append(databases, nil)
	return c
}

const shopTables = "tables: {orders: {hash: id}, customers: {hash: id}, regions: {replicated: true}}\n"

// shopScript makes the tables of the mixed queries.
func shopScript() []string {
	random := rand.New(rand.NewPCG(1, 1))
	insert := func(table string, rows int, row func(id int) string) string {
		values := make([]string, rows)
		for id := range values {
			values[id] = row(id)
		}
		return "INSERT INTO " + table + " VALUES " + strings.Join(values, ",")
	}
	return []string{
		"CREATE TABLE regions (id INT PRIMARY KEY, name VARCHAR(20))",
		"CREATE TABLE customers (id INT PRIMARY KEY, region_id INT, credit INT)",
		"CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, total DECIMAL(10,2))",
		insert("regions", 8, func(id int) string { return fmt.Sprintf("(%d,'region %[1]d')", id) }),
		insert("customers", 600, func(id int) string { return fmt.Sprintf("(%d,%d,%d)", id, random.IntN(8), random.IntN(5000)) }),
		insert("orders", 12_000, func(id int) string {
			return fmt.Sprintf("(%d,%d,%d.%02d)", id, random.IntN(600), random.IntN(900), random.IntN(100))
		}),
		"ANALYZE TABLE regions", "ANALYZE TABLE customers", "ANALYZE TABLE orders",
	}
}

type question struct{ sql, answer string }

// mixedQuestions fills a router and a real MySQL with the same rows. It returns queries of every kind of plan, with MySQL's answers.
func mixedQuestions(t testing.TB, r *running) (questions []question) {
	reference := testenv.MySQL(t).NewDatabase(t)
	reference.Exec(t, shopScript()...)
	r.exec(t, shopScript()...)
	for n := 1; n <= 6; n++ {
		for _, form := range []string{
			"SELECT * FROM orders WHERE id = %d",
			"SELECT * FROM customers WHERE id = 7%d",
			"SELECT name FROM regions WHERE id = %d",
			"SELECT COUNT(*), SUM(total), AVG(total) FROM orders WHERE total > %d00",
			"SELECT * FROM orders WHERE total < %d00 ORDER BY id",
			"SELECT id FROM orders ORDER BY total DESC, id LIMIT %d0, 20",
			"SELECT r.name, COUNT(DISTINCT c.id), SUM(o.total) FROM orders o JOIN customers c ON c.id = o.customer_id JOIN regions r ON r.id = c.region_id " +
				"WHERE c.credit > %d00 GROUP BY r.name ORDER BY r.name",
			"SELECT c.id, RANK() OVER (ORDER BY c.credit) FROM customers c WHERE c.id IN (SELECT customer_id FROM orders WHERE total > 89%d) ORDER BY c.id",
		} {
			q := question{sql: fmt.Sprintf(form, n)}
			var err error
			q.answer, err = ask(reference.DB, q.sql)
			sure(t, err)
			questions = append(questions, q)
		}
	}
	return questions
}

// uncached is a line of a topology, for a test whose repeated queries must each run.
const uncached = "clients: {cache: false}\n"
