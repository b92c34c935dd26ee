package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"kintsugi/client"
	"kintsugi/schema"
	"kintsugi/testenv"
)

var (
	copySteps = flag.Int("copy-steps", 120, "the steps in each setting of TestRandomCopiesAreMySQLs")
	copySeed  = flag.Uint64("copy-seed", 1, "the seed of TestRandomCopiesAreMySQLs")
)

// Materialized views, mirrors and the result cache must all give MySQL's answers, through random writes, DDL and kills.
// Mirrors need an embedded warehouse, which only one router can open, so there are two settings.
func TestRandomCopiesAreMySQLs(t *testing.T) {
	t.Parallel()
	t.Run("two routers", func(t *testing.T) {
		t.Parallel()
		const rest = "tables: {copies: {replicated: true}, heap: {scattered: true}, accounts: {modulo: id}}"
		first := testenv.NewCluster(t, "mpm", rest)
		second := testenv.ClusterOf(t, []string{first.Shards[0].URL, first.Shards[1].URL, first.Shards[2].URL}, rest)
		c := newCopiesRun(t, 1, nil, first, second)
		c.walk()
		c.wantUse(c.byView, 5, "a view")
		c.wantUse(c.byCache, 15, "the cache")
	})
	t.Run("mirrors", func(t *testing.T) {
		t.Parallel()
		const rest = `warehouse: [s4]
tables:
  sales:    {modulo: id, shards: [s1, s2], writable: true, mirror: true}
  visits:   {shard: s3, writable: true, mirror: true}
  accounts: {modulo: id, shards: [s1, s3], writable: true, mirror: true}
  buyers:   {hash: id, shards: [s2, s3], mirror: true}
  heap:     {scattered: true, shards: [s1, s3]}`
		logging := testenv.SharedSource(t, schema.MySQL)
		s1, s2, s3 := logging.NewDatabase(t), logging.NewDatabase(t), testenv.SharedSource(t, schema.Postgres).NewDatabase(t)
		adopted := map[string][]*testenv.Database{"sales": {s1, s2}, "visits": {s3}, "accounts": {s1, s3}}
		c := newCopiesRun(t, 2, adopted, testenv.ClusterOf(t, []string{s1.URL, s2.URL, s3.URL, "embedded:"}, rest))
		c.walk()
		c.wantUse(c.byView, 40, "a view over own tables")
		c.wantUse(c.byFollowingView, 10, "a view over mirrors")
		c.wantUse(c.byMirror, 20, "a mirror")
		c.wantUse(c.byCache, 40, "the cache")
	})
}

// twinSession is a connection to a router and one to MySQL, which get the same statements.
type twinSession struct {
	*running
	ours, real *sql.DB
}

// copiesRun is one setting of the test.
type copiesRun struct {
	t        *testing.T
	dice     viewDice
	sessions []*twinSession
	// adopted has the shards of each table that an application writes to directly.
	adopted   map[string][]*testenv.Database
	reference client.Login
	views     []randomView
	recent    []randomQuestion
	// altered says which tables are not as they were made.
	altered map[string]bool
	step    int

	queries, writes, definitions, kills, killedCommits, sums int
	// These count the queries by what answered them.
	byCache, byView, byFollowingView, byMirror int
}

func newCopiesRun(t *testing.T, stream uint64, adopted map[string][]*testenv.Database, clusters ...*testenv.Cluster) *copiesRun {
	reference := testenv.MySQL(t).NewDatabase(t)
	reference.Exec(t, "ALTER DATABASE "+reference.Name+" COLLATE utf8mb4_0900_ai_ci")
	address, err := url.Parse(reference.URL)
	sure(t, err)
	c := &copiesRun{
		t: t, dice: viewDice{rand.New(rand.NewPCG(*copySeed, stream))}, adopted: adopted, altered: map[string]bool{},
		reference: client.Login{Address: address.Host, User: address.User.Username(), Password: testenv.Password, Database: reference.Name},
	}
	for table, shards := range adopted {
		for _, database := range append([]*testenv.Database{reference}, shards...) {
			database.Exec(t, "CREATE TABLE "+table+randomTables[table])
		}
	}
	for _, cluster := range clusters {
		c.sessions = append(c.sessions, c.start(cluster))
	}
	c.fill()
	return c
}

func (c *copiesRun) start(cluster *testenv.Cluster) *twinSession {
	s := &twinSession{running: run(c.t, cluster)}
	var err error
	s.ours = s.connect(c.t)
	s.real, err = client.Connect(c.t.Context(), c.reference)
	sure(c.t, err)
	c.t.Cleanup(func() { _ = s.real.Close() })
	s.ours.SetMaxOpenConns(1)
	s.real.SetMaxOpenConns(1)
	c.change(s, "SET NAMES utf8mb4 COLLATE utf8mb4_0900_ai_ci", "SET time_zone = '+00:00', @least = 0",
		"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
	return s
}

func (c *copiesRun) fill() {
	s := c.sessions[0]
	for _, table := range slices.Sorted(maps.Keys(randomTables)) {
		if c.adopted[table] == nil {
			c.change(s, "CREATE TABLE "+table+randomTables[table])
		}
		if table != "accounts" && table != "marks" {
			c.change(s, "REPLACE"+c.dice.rows(table, 30))
		}
	}
	c.change(s, "INSERT INTO accounts VALUES (0, 50), (1, 50)", "CREATE VIEW rich AS SELECT id FROM plain WHERE n > 1")
	s.exec(c.t, "CREATE MATERIALIZED VIEW balance AS "+totalBalance)
	c.views = make([]randomView, len(viewSources))
	for at, source := range viewSources {
		c.defineView(s, at, source)
	}
}

// These count steps. The first kill comes early enough for a short run.
const (
	firstKill      = 60
	killInterval   = 250
	reportInterval = 1000
)

func (c *copiesRun) walk() {
	d := c.dice
	for c.step = range *copySteps {
		at := d.IntN(len(c.sessions))
		s, kind := c.sessions[at], d.IntN(100)
		switch {
		case c.step%killInterval == firstKill:
			c.killInCommit(at)
		case kind < 1:
			c.defineView(s, d.IntN(len(c.views)), viewSources[d.IntN(len(viewSources))])
		case kind < 3:
			c.changeTable(s)
		case kind < 4:
			c.sumBesideTransfers(s)
		case kind < 6:
			c.change(s, d.one("SET time_zone = '+02:00'", "SET @least = 1"))
			c.ask(s, c.question())
			c.change(s, "SET time_zone = '+00:00', @least = 0")
		case kind < 9:
			c.transact(s)
		case kind < 14:
			c.writeAsApplication(s)
		case kind < 24:
			c.change(s, c.write())
		case kind < 44:
			c.ask(s, cachedQuestions[d.IntN(len(cachedQuestions))])
		default:
			c.ask(s, c.question())
		}
		if (c.step+1)%reportInterval == 0 && c.step+1 < *copySteps {
			c.report()
		}
	}
	c.sumBesideTransfers(c.sessions[0])
	c.awaitViews()
	c.report()
}

func (c *copiesRun) report() {
	c.t.Logf("%d steps: %d writes, %d DDL statements, and %d kills, of which %d left their commit made; %d sums beside transfers",
		c.step+1, c.writes, c.definitions, c.kills, c.killedCommits, c.sums)
	c.t.Logf("%d queries: the cache answered %d, views over own tables %d, views over mirrors %d, and mirrors alone %d",
		c.queries, c.byCache, c.byView, c.byFollowingView, c.byMirror)
}

func (c *copiesRun) wantUse(count, oneIn int, what string) {
	if count*oneIn < c.queries {
		c.t.Errorf("%s answered too few queries to be tested", what)
	}
}

func (c *copiesRun) write() string {
	c.writes++
	if c.adopted["sales"] != nil {
		return c.dice.write("buyers")
	}
	return c.dice.write("sales")
}

// errorNumber is 0 for nil.
func errorNumber(err error) int {
	if refused, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return int(refused.Number)
	}
	if err != nil {
		return -1
	}
	return 0
}

// change has both run some statements. Only a duplicate key may fail one, and then on both.
func (c *copiesRun) change(s *twinSession, statements ...string) {
	c.t.Helper()
	for _, statement := range statements {
		_, got := s.ours.ExecContext(c.t.Context(), statement)
		_, want := s.real.ExecContext(c.t.Context(), statement)
		if errorNumber(got) != errorNumber(want) || want != nil && errorNumber(want) != 1062 {
			c.t.Fatalf("step %d: %s\n got: %v\nwant: %v", c.step, statement, got, want)
		}
	}
}

func (c *copiesRun) defineView(s *twinSession, at int, source viewSource) {
	c.definitions++
	c.views[at] = c.dice.view(source)
	c.recent = slices.DeleteFunc(c.recent, func(q randomQuestion) bool { return q.onMySQL != "" })
	s.exec(c.t, fmt.Sprint("DROP MATERIALIZED VIEW IF EXISTS v", at))
	_, err := s.ours.ExecContext(c.t.Context(), fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", at, c.views[at]))
	if err != nil {
		c.t.Fatalf("step %d: %s\n%v", c.step, c.views[at], err)
	}
}

// question is often one that was asked shortly before, as a dashboard's are.
func (c *copiesRun) question() randomQuestion {
	d := c.dice
	if len(c.recent) > 0 && d.IntN(5) < 2 {
		return c.recent[d.IntN(len(c.recent))]
	}
	var q randomQuestion
	switch at := d.IntN(len(c.views)); d.IntN(8) {
	case 0:
		q = randomQuestion{sql: fmt.Sprint("SELECT * FROM v", at), onMySQL: c.views[at].String()}
	case 1, 2:
		q = otherQuestions[d.IntN(len(otherQuestions))]
	default:
		q.sql = d.query(c.views[at])
	}
	// The tables are so small that mirrors would otherwise serve only by their views.
	if c.adopted != nil {
		q.sql = hinted(q.sql, d.one("", onlyMirrors, onlyMirrors, onlyMirrors+noViews))
	}
	c.recent = append(c.recent[max(len(c.recent)-2, 0):], q)
	return q
}

const (
	onlyMirrors = " SET_VAR(kintsugi_mirror = 'only')"
	noViews     = " SET_VAR(kintsugi_views = 'off')"
	noCache     = " SET_VAR(kintsugi_cache = 'off')"
)

func hinted(query, hints string) string {
	if hints == "" {
		return query
	}
	return strings.Replace(query, "SELECT", "SELECT /*+"+hints+" */", 1)
}

// sortedRows asks again if kintsugi_mirror = 'only' gives up waiting, as a copy can take that long on a busy machine.
func (c *copiesRun) sortedRows(db *sql.DB, query string, args []any) ([]string, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), hang)
	defer cancel()
	for {
		began := time.Now()
		lines, err := testenv.Lines(ctx, db, query, args...)
		if errorNumber(err) != 1194 || time.Since(began) < 30*time.Second {
			slices.Sort(lines)
			return lines, err
		}
	}
}

// uses is a router's own count of the queries that each kind of copy has served.
type uses struct{ cache, views, mirrors float64 }

func (c *copiesRun) usesOf(s *twinSession) uses {
	_, text := s.get(c.t, "/metrics")
	return uses{
		cache:   metricIn(c.t, text, "kintsugi_result_cache_hits_total"),
		views:   metricIn(c.t, text, "kintsugi_view_served_total"),
		mirrors: metricIn(c.t, text, "kintsugi_mirror_served_total"),
	}
}

// ask compares the answers, and counts what gave the router's.
func (c *copiesRun) ask(s *twinSession, q randomQuestion) {
	c.t.Helper()
	before := c.usesOf(s)
	got, err := c.sortedRows(s.ours, q.sql, q.args)
	after := c.usesOf(s)
	if q.onMySQL == "" {
		q.onMySQL = q.sql
	}
	want, refusal := c.sortedRows(s.real, q.onMySQL, q.args)
	sure(c.t, refusal)
	if err != nil || !slices.Equal(got, want) {
		explained, _ := testenv.Lines(c.t.Context(), s.ours, "EXPLAIN "+q.sql, q.args...)
		c.t.Fatalf("step %d: %s %v\n got: %q (%v)\nwant: %q\nuses: %+v, then %+v\n%s\nwith the views %q",
			c.step, q.sql, q.args, got, err, want, before, after, strings.Join(explained, "\n"), c.views)
	}
	c.queries++
	switch byView, byMirror := after.views > before.views, after.mirrors > before.mirrors; {
	case after.cache > before.cache:
		c.byCache++
	case byView && byMirror:
		c.byFollowingView++
	case byView:
		c.byView++
	case byMirror:
		c.byMirror++
	}
}

// transact also asks inside the transaction, where no copy has its changes, and through the next router, which must not see them.
func (c *copiesRun) transact(s *twinSession) {
	d := c.dice
	c.change(s, "BEGIN", c.write(), "SAVEPOINT a", c.write(), d.one("ROLLBACK TO a", c.write()))
	q := c.question()
	q.sql = strings.Replace(q.sql, "'only'", "'auto'", 1)
	c.ask(s, q)
	c.ask(c.sessions[d.IntN(len(c.sessions))], q)
	c.change(s, d.one("COMMIT", "COMMIT", "ROLLBACK"))
}

// writeAsApplication goes straight to a shard where the table is adopted. The next query must see the commit.
func (c *copiesRun) writeAsApplication(s *twinSession) {
	c.writes++
	table, id := c.dice.one("sales", "visits"), c.dice.id()
	statements := slices.Concat([]string{"BEGIN"}, c.dice.applicationWrite(table, id), []string{"COMMIT"})
	if shards := c.adopted[table]; shards != nil {
		script := strings.Join(statements, "; ")
		shards[id%len(shards)].Exec(c.t, script)
		c.onMySQL(s, statements...)
	} else {
		c.change(s, statements...)
	}
	c.ask(s, c.question())
}

func (c *copiesRun) onMySQL(s *twinSession, statements ...string) {
	for _, statement := range statements {
		_, err := s.real.ExecContext(c.t.Context(), statement)
		sure(c.t, err)
	}
}

// changeTable empties, alters, renames or analyzes one. Most of that has a mirror copied anew.
func (c *copiesRun) changeTable(s *twinSession) {
	d := c.dice
	c.definitions++
	table := d.table()
	switch kind := d.IntN(5); {
	case kind == 0:
		c.change(s, "RENAME TABLE plain TO was, spare TO plain, was TO spare")
	case kind == 1:
		c.change(s, "ANALYZE TABLE "+table)
	case kind == 2:
		c.change(s, "ALTER TABLE buyers "+c.toggle("buyers", "ADD note INT FIRST", "DROP note"))
	case kind == 3 && c.adopted != nil:
		spent := c.toggle("visits", "DECIMAL(10,2)", "DECIMAL(8,2)")
		c.adopted["visits"][0].Exec(c.t, "ALTER TABLE visits ALTER spent TYPE "+spent)
		c.onMySQL(s, "ALTER TABLE visits MODIFY spent "+spent)
	default:
		c.truncate(s, table)
		c.ask(s, c.question())
		c.change(s, "REPLACE"+d.rows(table, 20))
	}
	c.ask(s, c.question())
}

// toggle gives the change that alters a table, or the one that takes that back.
func (c *copiesRun) toggle(table, alter, restore string) string {
	c.altered[table] = !c.altered[table]
	if c.altered[table] {
		return alter
	}
	return restore
}

func (c *copiesRun) truncate(s *twinSession, table string) {
	statement := "TRUNCATE " + table
	if c.adopted[table] == nil {
		c.change(s, statement)
		return
	}
	for _, shard := range c.adopted[table] {
		shard.Exec(c.t, statement)
	}
	c.onMySQL(s, statement)
}

// sumBesideTransfers checks that no copy shows half of a commit to two shards. The transfers cancel each other out.
func (c *copiesRun) sumBesideTransfers(reader *twinSession) {
	writer := c.sessions[c.dice.IntN(len(c.sessions))]
	done := make(chan error, 1)
	go func() {
		var err error
		for _, amount := range []int{1, 2, 3, 4, -1, -2, -3, -4} {
			_, failure := writer.db.Exec(transfer(amount))
			err = errors.Join(err, failure)
		}
		done <- err
	}()
	for turn := 0; turn < 2 || len(done) == 0; turn++ {
		reader.gives(c.t, hinted(totalBalance, onlyMirrors+[]string{noCache, noViews}[turn%2]), "100")
		c.sums++
	}
	sure(c.t, <-done)
}

// killInCommit kills a router about when it commits. MySQL's twin of the transaction then ends as the router's turns out to have.
func (c *copiesRun) killInCommit(at int) {
	c.kills++
	victim := c.sessions[at]
	begin := func() {
		c.change(victim, "BEGIN", c.write(), "REPLACE"+c.dice.rows("sales", 4), transfer(1), "REPLACE INTO marks VALUES (1)")
	}
	// A like commit tells when to kill. Most of it goes to the views, and the decision comes near its end.
	begin()
	began := time.Now()
	_, err := victim.ours.Exec("COMMIT")
	sure(c.t, err)
	delay := time.Duration(float64(time.Since(began)) * (0.6 + 0.5*c.dice.Float64()))
	c.onMySQL(victim, "COMMIT")
	c.change(victim, "DELETE FROM marks")
	begin()
	var commit sync.WaitGroup
	var failure error
	commit.Go(func() { _, failure = victim.ours.Exec("COMMIT") })
	time.Sleep(delay)
	_ = victim.End(syscall.SIGKILL)
	commit.Wait()
	if c.adopted != nil {
		c.writeWhileDown()
	}
	c.sessions[at] = c.start(victim.Cluster)

	// A write waits for the commit that was cut off to be recovered.
	witness, marks := c.sessions[(at+1)%len(c.sessions)], int64(0)
	until(c.t, func() string {
		result, err := witness.ours.Exec("DELETE FROM marks")
		if err != nil {
			return err.Error()
		}
		marks, _ = result.RowsAffected()
		return ""
	})
	switch {
	case marks > 0:
		c.killedCommits++
		c.onMySQL(victim, "DELETE FROM marks", "COMMIT")
	case failure == nil:
		c.t.Fatalf("step %d: a commit that was acknowledged is lost", c.step)
	default:
		c.onMySQL(victim, "ROLLBACK")
	}
	sure(c.t, victim.real.Close())
	for _, s := range c.sessions {
		c.awaitTables(s)
		c.ask(s, c.question())
	}
}

// writeWhileDown has the application write a row that the killed transaction cannot have locked, as it is new.
func (c *copiesRun) writeWhileDown() {
	insert := "INSERT INTO visits VALUES " + c.dice.row("visits", 100+c.kills)
	c.adopted["visits"][0].Exec(c.t, insert)
	db, err := client.Connect(c.t.Context(), c.reference)
	sure(c.t, err)
	_, err = db.Exec(insert)
	sure(c.t, errors.Join(err, db.Close()))
}

// awaitTables waits while a router refuses tables that are in doubt.
func (c *copiesRun) awaitTables(s *twinSession) {
	for table := range randomTables {
		until(c.t, func() string {
			if _, err := ask(s.db, "SELECT COUNT(*) FROM "+table); err != nil {
				return err.Error()
			}
			return ""
		})
	}
}

// awaitViews checks that each view has come through all that: it serves its own query, and has MySQL's rows.
func (c *copiesRun) awaitViews() {
	s := c.sessions[0]
	for _, view := range c.views {
		until(c.t, func() string {
			before := c.byView + c.byFollowingView
			c.ask(s, randomQuestion{sql: hinted(view.String(), noCache)})
			if c.byView+c.byFollowingView == before {
				explained, err := ask(s.db, "EXPLAIN "+view.String())
				return fmt.Sprint("no view serves ", view, "\n", explained, err)
			}
			return ""
		})
	}
}
