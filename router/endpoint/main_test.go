package endpoint

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"kintsugi/config"
	"kintsugi/router"
	"kintsugi/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const testUsers = `
users:
  - {name: boss, password: "sécret", role: admin}
  - {name: plain, password: plain, role: admin}
  - {name: guest, password: "look", role: reader}
  - {name: open, password: "", role: reader}
`

// login says where to connect and as whom.
type login struct{ addr, user, password, database string }

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func topologyFor(t testing.TB, database string) *config.Topology {
	return must(config.Load(testenv.NewCluster(t, "ee", "database: "+database+testUsers).Path))(t)
}

func startOn(t testing.TB, topology *config.Topology, r *router.Router) (*Server, login) {
	server := must(Start(t.Context(), topology, r))(t)
	t.Cleanup(func() { check(t, server.Close()) })
	return server, login{server.Addr(), "boss", "sécret", topology.Database}
}

// serve starts a router over two embedded shards, and gives its admin's login.
func serve(t testing.TB, database string) (*Server, login) {
	topology := topologyFor(t, database)
	r := must(router.Open(t.Context(), topology))(t)
	t.Cleanup(func() { check(t, r.Close()) })
	return startOn(t, topology, r)
}

// served is a running router with the database shop.
type served struct {
	*Server
	topology *config.Topology
	shards   []*testenv.Database
	admin    login
}

// serveOn starts a router over a layout of shards. It has the testUsers, unless the rest of its topology lists others.
func serveOn(t testing.TB, layout, rest string) served {
	return serveCluster(t, testenv.NewCluster(t, layout, when(!strings.Contains(rest, "users:"), testUsers)+rest+"\n"))
}

func serveCluster(t testing.TB, cluster *testenv.Cluster) served {
	topology := must(config.Load(cluster.Path))(t)
	r := must(router.Open(t.Context(), topology))(t)
	t.Cleanup(func() { check(t, r.Close()) })
	server, admin := startOn(t, topology, r)
	return served{server, topology, cluster.Shards, admin}
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (l login) as(user, password string) login {
	l.user, l.password = user, password
	return l
}

func (l login) open(t testing.TB, options string) *sql.DB {
	db := must(sql.Open("mysql", fmt.Sprintf("%s:%s@tcp(%s)/%s?%s", l.user, l.password, l.addr, l.database, options)))(t)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

type client struct {
	t testing.TB
	*sql.Conn
}

func (l login) connect(t testing.TB, options string) client {
	t.Helper()
	conn := must(l.open(t, options).Conn(context.Background()))(t)
	t.Cleanup(func() { _ = conn.Close() })
	return client{t, conn}
}

func (c client) exec(statements ...string) {
	c.t.Helper()
	for _, statement := range statements {
		if _, err := c.ExecContext(context.Background(), statement); err != nil {
			c.t.Fatalf("%.200s: %v", statement, err)
		}
	}
}

// ask prints a statement's labels and rows, one a line, or its error number and SQLSTATE.
func (c client) ask(query string, args ...any) (string, error) {
	return c.printed(c.QueryContext(c.t.Context(), query, args...))
}

func (client) printed(rows *sql.Rows, err error) (string, error) {
	var answer string
	if err == nil {
		answer, err = printRows(rows)
	}
	if refused, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return fmt.Sprintf("error %d %s", refused.Number, refused.SQLState), err
	} else if err != nil {
		return "broken", err
	}
	return answer, nil
}

func printRows(rows *sql.Rows) (string, error) {
	defer func() { _ = rows.Close() }()
	var lines []string
	for more := true; more; more = rows.NextResultSet() {
		labels, _ := rows.Columns()
		lines = append(lines, strings.Join(labels, "|"))
		cells, targets := make([]*string, len(labels)), make([]any, len(labels))
		for i := range cells {
			targets[i] = &cells[i]
		}
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return "", err
			}
			for i, cell := range cells {
				if labels[i] = "NULL"; cell != nil {
					labels[i] = *cell
				}
			}
			lines = append(lines, strings.Join(labels, "|"))
		}
	}
	return strings.Join(lines, "\n"), rows.Err()
}

func (c client) want(query, want string, args ...any) {
	c.t.Helper()
	if got, err := c.ask(query, args...); got != want {
		c.t.Errorf("%.200s\n got: %.2000s (%v)\nwant: %s", query, got, err, want)
	}
}

// value is the one cell of a query's answer.
func (c client) value(query string) (value string) {
	c.t.Helper()
	check(c.t, c.QueryRowContext(context.Background(), query).Scan(&value))
	return value
}

// twins are a router and a real MySQL whose databases have one name.
type twins struct{ ours, judge login }

func newTwins(t *testing.T, setup ...string) twins {
	reference := testenv.MySQL(t).NewDatabase(t)
	address := must(url.Parse(reference.URL))(t)
	_, ours := serve(t, reference.Name)
	pair := twins{ours, login{address.Host, address.User.Username(), testenv.Password, reference.Name}}
	reference.Exec(t, "ALTER DATABASE "+reference.Name+" COLLATE utf8mb4_0900_ai_ci")
	pair.ours.connect(t, sameSettings).exec(setup...)
	pair.judge.connect(t, sameSettings).exec(setup...)
	return pair
}

const sameSettings = "collation=utf8mb4_0900_ai_ci&time_zone=%27%2B00%3A00%27&multiStatements=true"

// agree runs the statements in order on one connection to each, and compares the answers. $db is the database.
func (p twins) agree(t *testing.T, statements ...string) {
	t.Helper()
	ours, judge := p.ours.connect(t, sameSettings), p.judge.connect(t, sameSettings)
	for _, statement := range statements {
		statement = strings.ReplaceAll(statement, "$db", p.ours.database)
		got, err := ours.ask(statement)
		want, _ := judge.ask(statement)
		if got != want {
			t.Errorf("%s\n%s(%v)", statement, difference(strings.Split(got, "\n"), strings.Split(want, "\n")), err)
		}
	}
}

// difference shows the first few lines that differ.
func difference(got, want []string) (report string) {
	shown := 0
	for i := 0; i < max(len(got), len(want)) && shown < 8; i++ {
		line := func(lines []string) string { return strings.Join(lines[min(i, len(lines)):min(i+1, len(lines))], "") }
		if line(got) != line(want) {
			report += fmt.Sprintf(" got: %q\nwant: %q\n", line(got), line(want))
			shown++
		}
	}
	return report
}

// describingTables are those of information_schema that have rows for each table.
var describingTables = []string{
	"TABLES", "VIEWS", "COLUMNS", "STATISTICS", "TABLE_CONSTRAINTS", "KEY_COLUMN_USAGE", "REFERENTIAL_CONSTRAINTS",
}
