package e2e

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"kintsugi/config"
	"kintsugi/router"
	"kintsugi/router/endpoint"
	"kintsugi/testenv"
)

// layouts spell each shard's engine: embedded, MySQL or PostgreSQL.
var layouts = []string{"eeee", "mmmm", "pppp", "mpep"}

func init() {
	flag.Func("layouts", "the layouts to try in the place of the usual four, with commas between", func(list string) error {
		layouts = strings.Split(list, ",")
		return nil
	})
}

// patience turns a statement that hangs into a failure.
const patience = 2 * time.Minute

// world is one data set, in one MySQL server and in a cluster of each layout. Each is loaded at its first use.
type world struct {
	// placements is the part of the topology file that follows the shards.
	placements func(testing.TB) string
	// script makes and fills the tables.
	script func(testing.TB) []string
	// analyzed gives the routers statistics from the start.
	analyzed bool

	mutex sync.Mutex
	sites map[string]*site
}

// site is a server that holds a world: the reference, or a router.
type site struct {
	name string
	// DSN is for go-sql-driver/mysql. Further options may follow it after "&".
	DSN string
	// Cluster and Router are nil for the reference.
	Cluster *testenv.Cluster
	Router  *router.Router
}

const dsnOptions = "?collation=utf8mb4_0900_ai_ci&time_zone=%27%2B00%3A00%27"

func (w *world) reference(t testing.TB) *site {
	t.Helper()
	return w.site(t, "MySQL", func() *site { return judgeOf(t, testenv.MySQL(t).NewDatabase(lasting{t})) })
}

func judgeOf(t testing.TB, d *testenv.Database) *site {
	t.Helper()
	d.Exec(t, "CREATE USER IF NOT EXISTS judge", "GRANT ALL ON "+d.Name+".* TO judge")
	return &site{name: "MySQL", DSN: fmt.Sprintf("judge@tcp(127.0.0.1:%d)/%s%s", d.Server.Port, d.Name, dsnOptions)}
}

func (w *world) cluster(t testing.TB, layout string) *site {
	t.Helper()
	return w.site(t, layout, func() *site { return startCluster(lasting{t}, layout, w.placements(t)) })
}

func (w *world) site(t testing.TB, name string, start func() *site) *site {
	t.Helper()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.sites[name] != nil {
		return w.sites[name]
	}
	s := start()
	s.name = name
	c := s.connect(t)
	c.exec(w.script(t)...)
	if w.analyzed || s.Cluster == nil {
		for _, table := range c.ask("SHOW TABLES").rows {
			c.exec("ANALYZE TABLE " + table[0].String)
		}
	}
	if w.sites == nil {
		w.sites = map[string]*site{}
	}
	w.sites[name] = s
	return s
}

// startCluster serves empty shards until the test ends.
func startCluster(t testing.TB, layout, placements string) *site {
	t.Helper()
	return serve(t, layout, testenv.NewCluster(t, layout, placements))
}

func serve(t testing.TB, layout string, cluster *testenv.Cluster) *site {
	t.Helper()
	topology := must(config.Load(cluster.Path))(t)
	topology.Clients.Uncached = true // A query that is repeated here is to run again.
	r := must(router.Open(context.Background(), topology))(t)
	t.Cleanup(func() { _ = r.Close() })
	server := must(endpoint.Start(context.Background(), topology, r))(t)
	t.Cleanup(func() { _ = server.Close() })
	return &site{name: layout, DSN: fmt.Sprintf("root@tcp(%s)/%s%s", server.Addr(), topology.Database, dsnOptions), Cluster: cluster, Router: r}
}

// client is one connection, with settings of its own.
type client struct {
	t    testing.TB
	name string
	db   *sql.DB
}

func (s *site) connect(t testing.TB) client {
	t.Helper()
	db := must(sql.Open("mysql", s.DSN))(t)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return client{t, s.name, db}
}

func (c client) exec(statements ...string) {
	c.t.Helper()
	for _, statement := range statements {
		if _, err := c.db.Exec(statement); err != nil {
			c.t.Fatalf("%s: %v\n%.500s", c.name, err, statement)
		}
	}
}

// agree fails the test unless a query has the reference's answer on every layout, after the given SET statements.
// It returns the reference's answer.
func (w *world) agree(t *testing.T, query string, settings ...string) *answer {
	t.Helper()
	return w.agreeOn(t, layouts, query, settings...)
}

func (w *world) agreeOn(t *testing.T, layouts []string, query string, settings ...string) *answer {
	t.Helper()
	judge := w.reference(t).connect(t)
	for _, setting := range settings {
		if !routerSetting.MatchString(setting) {
			judge.exec(setting)
		}
	}
	want := judge.expect(query)
	for _, layout := range layouts {
		c := w.cluster(t, layout).connect(t)
		c.exec(settings...)
		if fault := want.fault(c.ask(query)); fault != "" {
			t.Errorf("%s %q: %s\n%.2000s", layout, settings, fault, query)
		}
		check(t, c.db.Close())
	}
	check(t, judge.db.Close())
	return want.answer
}
