package dml_test

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"kintsugi/config"
	"kintsugi/router"
	"kintsugi/router/endpoint"
	"kintsugi/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// placements gives a table its place by its name.
const placements = `
tables:
  copies: {replicated: true}
  far: {shard: s2}
  bands: {range: id, bounds: [10, 20]}
  lines_: {hash: order_id}
  by_code: {hash: code}
  heap: {scattered: true}
  keyed_heap: {hash: a}
  theirs: {modulo: id, writable: true}
  guarded: {modulo: id}
  tariffs: {replicated: true, writable: true}
  notes: {scattered: true, writable: true}
  payments: {modulo: cart, writable: true}
  timed: {hash: user_id, by: {month: at}}
  stamped: {scattered: true, by: {week: at}}
  kept: {hash: id, by: {month: at}, retain: 13 months}
  rates: {shard: s2, writable: true}
`

// client is one connection.
type client struct {
	t testing.TB
	*sql.Conn
	address, user, password, database string
	// router is nil for a client of MySQL.
	router *router.Router
}

func (c client) another(options string) client {
	c.t.Helper()
	db, err := sql.Open("mysql", fmt.Sprintf("%s:%s@tcp(%s)/%s?collation=utf8mb4_0900_ai_ci&time_zone=%%27%%2B00%%3A00%%27&%s", c.user, c.password, c.address, c.database, options))
	check(c.t, err)
	conn, err := db.Conn(c.t.Context())
	check(c.t, err)
	c.t.Cleanup(func() { _, _ = conn.Close(), db.Close() })
	c.Conn = conn
	return c
}

// serve starts a router over three shards.
func serve(t testing.TB, layout, database string) (client, *testenv.Cluster) {
	t.Helper()
	cluster := testenv.NewCluster(t, layout, "database: "+database+placements)
	return serveCluster(t, cluster, database), cluster
}

func serveCluster(t testing.TB, cluster *testenv.Cluster, database string) client {
	t.Helper()
	topology, err := config.Load(cluster.Path)
	check(t, err)
	r, err := router.Open(t.Context(), topology)
	check(t, err)
	server, err := endpoint.Start(t.Context(), topology, r)
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(server.Close(), r.Close())) })
	return client{t: t, address: server.Addr(), user: "root", database: database, router: r}.another("")
}

// twins are a router and one real MySQL, which must answer alike.
type twins struct {
	ours, real client
	cluster    *testenv.Cluster
}

func newTwins(t testing.TB, layout string) twins {
	t.Helper()
	reference := testenv.MySQL(t).NewDatabase(t)
	reference.Exec(t, "ALTER DATABASE "+reference.Name+" COLLATE utf8mb4_0900_ai_ci", "SET GLOBAL local_infile = 1")
	address, err := url.Parse(reference.URL)
	check(t, err)
	ours, cluster := serve(t, layout, reference.Name)
	return twins{ours, client{t: t, address: address.Host, user: address.User.Username(), password: testenv.Password, database: reference.Name}.another(""), cluster}
}

func describe(err error) string {
	if refused, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return fmt.Sprintf("error %d", refused.Number)
	}
	return fmt.Sprint("broken: ", err)
}

// ask spells the answer to a statement: its error number, its rows in sorted order, or what it changed.
func (c client) ask(statement string, args ...any) (string, error) {
	verb, _, _ := strings.Cut(statement, " ")
	if !slices.Contains([]string{"SELECT", "SHOW", "ANALYZE", "EXPLAIN"}, verb) {
		result, err := c.ExecContext(c.t.Context(), statement, args...)
		if err != nil {
			return describe(err), err
		}
		affected, _ := result.RowsAffected()
		id, _ := result.LastInsertId()
		if verb == "ALTER" || verb == "CREATE" && !strings.Contains(statement, "SELECT") {
			return "done", nil // MySQL counts the rows that it happens to copy.
		}
		return fmt.Sprintf("%d rows, id %d", affected, id), nil
	}
	rows, err := c.QueryContext(c.t.Context(), statement, args...)
	if err != nil {
		return describe(err), err
	}
	defer func() { _ = rows.Close() }()
	labels, _ := rows.Columns()
	cells, targets := make([]sql.NullString, len(labels)), make([]any, len(labels))
	for i := range cells {
		targets[i] = &cells[i]
	}
	var lines []string
	for rows.Next() {
		check(c.t, rows.Scan(targets...))
		var line []string
		for _, cell := range cells {
			if line = append(line, "NULL"); cell.Valid {
				line[len(line)-1] = fmt.Sprintf("%q", cell.String)
			}
		}
		lines = append(lines, strings.Join(line, " "))
	}
	if err := rows.Err(); err != nil {
		return describe(err), err
	}
	slices.Sort(lines)
	return strings.Join(append([]string{strings.Join(labels, " ")}, lines...), "\n"), nil
}

func (c client) run(statements ...string) {
	c.t.Helper()
	for _, statement := range statements {
		if _, err := c.ask(statement); err != nil {
			c.t.Fatalf("%.300s: %v", statement, err)
		}
	}
}

// want checks an answer, or the start of an error's message.
func (c client) want(statement, want string) {
	c.t.Helper()
	if got, err := c.ask(statement); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
		c.t.Errorf("%.300s\n got: %.1000s (%v)\nwant: %s", statement, got, err, want)
	}
}

func (p twins) agree(statement string, args ...any) bool {
	p.ours.t.Helper()
	got, err := p.ours.ask(statement, args...)
	want, other := p.real.ask(statement, args...)
	if got != want {
		p.ours.t.Errorf("%.300s\n got: %.400s (%v)\nwant: %.400s (%v)", statement, without(got, want), err, without(want, got), other)
	}
	return got == want
}

// without lists the lines of one answer that another lacks.
func without(answer, other string) []string {
	lines := strings.Split(answer, "\n")
	for line := range strings.SplitSeq(other, "\n") {
		if at := slices.Index(lines, line); at >= 0 {
			lines = slices.Delete(lines, at, at+1)
		}
	}
	return lines[:min(len(lines), 5)]
}
