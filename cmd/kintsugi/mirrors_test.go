package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
)

var (
	mirrorSteps = flag.Int("mirror-steps", 24, "the number of random writes, each followed by a query, in TestMirrorsUnderRandomWrites")
	mirrorSeed  = flag.Uint64("mirror-seed", 1, "the seed of TestMirrorsUnderRandomWrites")
)

// mirrorRig is a router over a MySQL shard, a PostgreSQL shard and an embedded warehouse.
type mirrorRig struct {
	*running
	mysql, postgres *testenv.Database
}

func newMirrorRig(t *testing.T) *mirrorRig {
	t.Parallel()
	return &mirrorRig{
		mysql:    testenv.SharedSource(t, schema.MySQL).NewDatabase(t),
		postgres: testenv.SharedSource(t, schema.Postgres).NewDatabase(t),
	}
}

func (m *mirrorRig) serve(t *testing.T, tables ...string) {
	rest := "warehouse: [s3]\ntables:\n"
	for _, table := range tables {
		rest += "  " + table + ": {modulo: id, shards: [s1, s2], mirror: true}\n"
	}
	rest += "  plain: {modulo: id, shards: [s1, s2]}"
	m.running = run(t, testenv.ClusterOf(t, []string{m.mysql.URL, m.postgres.URL, "embedded:"}, rest))
}

func (m *mirrorRig) onBoth(t *testing.T, statement string) {
	m.mysql.Exec(t, statement)
	m.postgres.Exec(t, statement)
}

// under gives a SELECT a value of kintsugi_mirror, and keeps the result cache from answering it.
func (m *mirrorRig) under(setting, query string) string {
	hint := fmt.Sprintf("SELECT /*+ SET_VAR(kintsugi_mirror = '%s') SET_VAR(kintsugi_cache = 'off') */", setting)
	return strings.Replace(query, "SELECT", hint, 1)
}

func (m *mirrorRig) agrees(t *testing.T, setting, query string) {
	t.Helper()
	got, err := ask(m.db, m.under(setting, query))
	sure(t, err)
	m.gives(t, m.under("off", query), got)
}

func (m *mirrorRig) heals(t *testing.T, query, want string) {
	t.Helper()
	until(t, func() string {
		got, err := ask(m.db, m.under("only", query))
		if err != nil {
			return err.Error()
		}
		if got != want {
			t.Fatalf("%s\ngot %q\nwant %q", query, got, want)
		}
		return ""
	})
}

func TestMirrorsUnderRandomWrites(t *testing.T) {
	m := newMirrorRig(t)
	const events = 12_000
	m.onBoth(t, "CREATE TABLE events (id INT PRIMARY KEY, kind VARCHAR(10), amount DECIMAL(8,2))")
	m.onBoth(t, "CREATE TABLE plain (id INT PRIMARY KEY)")
	shards := []*testenv.Database{m.mysql, m.postgres}
	for first, shard := range shards {
		var rows []string
		for id := first; id < events; id += 2 {
			rows = append(rows, fmt.Sprintf("(%d, 'k%d', %d.25)", id, id%7, id%100))
		}
		shard.Exec(t, "INSERT INTO events VALUES "+strings.Join(rows, ","))
	}
	m.serve(t, "events", "items", "accounts")
	m.exec(t, "CREATE TABLE items (id INT PRIMARY KEY, kind VARCHAR(10), n INT)", "CREATE TABLE accounts (id INT PRIMARY KEY, balance INT)",
		"INSERT INTO accounts VALUES (0, 50), (1, 50)", "ANALYZE TABLE events")

	random := rand.New(rand.NewPCG(*mirrorSeed, 0))
	write := func(step int) {
		id, kind := random.IntN(events), random.IntN(9)
		switch shard := shards[id%2]; random.IntN(7) {
		case 0:
			shard.Exec(t, fmt.Sprintf("UPDATE events SET kind = 'K%d', amount = amount + 1 WHERE id BETWEEN %d AND %[2]d + 30", kind, id))
		case 1:
			shard.Exec(t, fmt.Sprintf("DELETE FROM events WHERE id BETWEEN %d AND %[1]d + 9", id))
		case 2:
			shard.Exec(t, fmt.Sprintf("INSERT INTO events VALUES (%d, NULL, %d)", events+2*step+id%2, kind))
		case 3:
			shard.Exec(t, fmt.Sprintf("INSERT INTO plain VALUES (%d)", 2*step+id%2))
		case 4:
			m.exec(t, fmt.Sprintf("REPLACE INTO items (id, kind, n) VALUES (%d, 'k%d', 1), (%[1]d + 1, 'k1', 2)", id%40, kind))
		case 5:
			// The rows change shards.
			m.exec(t, fmt.Sprintf("UPDATE IGNORE items SET id = id + 1001, n = n + 1 WHERE id %% 5 = %d", id%5))
		case 6:
			m.exec(t, fmt.Sprintf("DELETE FROM items WHERE kind = 'k%d'", kind))
		}
	}
	queries := []string{
		"SELECT UPPER(kind), COUNT(*), SUM(amount), SUM(id) FROM events GROUP BY 1 ORDER BY 1",
		"SELECT i.id, i._shard, i.n, COUNT(e.id), SUM(amount) FROM items i LEFT JOIN events e USING (kind) GROUP BY 1, 2, 3 ORDER BY 1",
		"SELECT COUNT(*), MAX(amount) FROM events WHERE kind NOT IN (SELECT kind FROM items WHERE n > 1)",
	}
	var served, passedOver, sums float64
	steps := *mirrorSteps
	for half := range 2 {
		m.heals(t, "SELECT SUM(balance) FROM accounts", "100")
		stop := m.transfer(t, &sums)
		for step := half * steps / 2; step < (half+1)*steps/2; step++ {
			switch step {
			case steps / 4:
				m.exec(t, "TRUNCATE items")
			case steps * 3 / 4:
				m.exec(t, "ALTER TABLE items MODIFY n DECIMAL(9,1)")
			}
			write(step)
			m.agrees(t, []string{"auto", "only"}[random.IntN(2)], queries[random.IntN(len(queries))])
		}
		served += m.metric(t, "kintsugi_mirror_served_total", `"events"`)
		passedOver += m.metric(t, "kintsugi_mirror_passed_over_total", `"events"`)
		stop(func() { _ = m.End(syscall.SIGKILL) })
		if half == 0 {
			m.mysql.Exec(t, "UPDATE events SET amount = 0 WHERE id < 100")
			m.postgres.Exec(t, "DELETE FROM events WHERE id < 100")
			m.running = run(t, m.Cluster)
		}
	}
	t.Logf("of %d queries, mirrors served %.0f and were passed over by %.0f; they gave %.0f sums beside transfers between shards",
		steps, served, passedOver, sums)
	if served < float64(steps)/5 || sums == 0 {
		t.Error("the mirrors were hardly used")
	}
}

// transfer moves money between the shards, and checks the mirror's total meanwhile. It goes on until stop has ended the router.
func (m *mirrorRig) transfer(t *testing.T, sums *float64) (stop func(end func())) {
	ctx, cancel := context.WithCancel(t.Context())
	db := m.db
	var group sync.WaitGroup
	repeat := func(work func() error) {
		group.Go(func() {
			for {
				if err := work(); err != nil {
					if ctx.Err() == nil {
						t.Error(err)
					}
					return
				}
			}
		})
	}
	repeat(func() error {
		_, err := db.Exec("UPDATE accounts SET balance = balance + IF(id = 0, 1, -1)")
		return err
	})
	repeat(func() error {
		total, err := ask(db, m.under("only", "SELECT SUM(balance) FROM accounts"))
		if err == nil && total != "100" {
			t.Errorf("the mirror shows half of a transfer: the total is %s", total)
		}
		if err == nil {
			*sums++
		}
		return err
	})
	return func(end func()) {
		cancel()
		end()
		group.Wait()
	}
}

func TestMirrorsRefuseHealAndVanish(t *testing.T) {
	m := newMirrorRig(t)
	m.onBoth(t, "CREATE TABLE sales (id INT PRIMARY KEY, amount INT)")
	m.onBoth(t, "CREATE TABLE days (id INT PRIMARY KEY, day DATE)")
	m.onBoth(t, "CREATE TABLE plain (id INT PRIMARY KEY)")
	m.onBoth(t, "CREATE TABLE keyless (id INT)")
	m.mysql.Exec(t, "INSERT INTO sales VALUES (0, 1)", "INSERT INTO plain VALUES (0)",
		"SET sql_mode = ''; INSERT INTO days VALUES (0, '0000-00-00')")
	m.postgres.Exec(t, "INSERT INTO sales VALUES (1, 10)")
	m.serve(t, "sales", "days", "keyless")
	const total, days = "SELECT SUM(amount) FROM sales", "SELECT MAX(day) FROM days"

	// One mirror's fault leaves the others alone.
	m.heals(t, total, "11")
	m.refuses(t, m.under("only", "SELECT * FROM keyless"), "give it a primary key")
	m.refuses(t, m.under("only", days), "SHOW PIPELINES")
	m.gives(t, days, "0000-00-00")
	m.shows(t, "SHOW PIPELINES", "mirror of s1", "the mirror of days", "0000-00-00")
	m.mysql.Exec(t, "UPDATE days SET day = '2024-02-29'")
	m.heals(t, days, "2024-02-29")

	m.heals(t, "SELECT SUM(amount) FROM sales JOIN plain USING (id)", "1")
	m.shows(t, "EXPLAIN "+m.under("only", total), "mirror of sales")
	m.shows(t, "EXPLAIN SELECT * FROM sales WHERE id = 1", "on s2", "does not serve: the query reads few rows")
	m.gives(t, "SHOW TABLES", "days\nkeyless\nplain\nsales")
	m.refusesInTransactions(t, total)

	// PostgreSQL logs none of these.
	m.postgres.Exec(t, "ALTER TABLE sales ALTER amount TYPE INT USING amount * 2")
	m.heals(t, total, "21")
	m.postgres.Exec(t, "ALTER TABLE sales ENABLE ROW LEVEL SECURITY; ALTER TABLE sales FORCE ROW LEVEL SECURITY")
	if shown, err := ask(m.db, m.under("only", total)); err == nil {
		m.gives(t, m.under("off", total), shown)
	}
	m.postgres.Exec(t, "ALTER TABLE sales DISABLE ROW LEVEL SECURITY", "SET synchronous_commit = off; UPDATE sales SET amount = 30")
	m.heals(t, total, "31")

	terminate(t, m.Process)
	rewriteFile(t, m.Path, ", mirror: true", "")
	m.running = run(t, m.Cluster)
	until(t, func() string {
		left, err := ask(m.postgres.DB, "SELECT pubname FROM pg_publication UNION ALL "+
			"SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")
		sure(t, err)
		return left
	})
	m.gives(t, m.under("only", total), "31")
}

func (m *mirrorRig) shows(t *testing.T, statement string, texts ...string) {
	t.Helper()
	shown, err := ask(m.db, statement)
	sure(t, err)
	contains(t, shown, texts...)
}

func (m *mirrorRig) refusesInTransactions(t *testing.T, query string) {
	t.Helper()
	session := *m.running
	session.db = m.connect(t)
	session.db.SetMaxOpenConns(1)
	session.exec(t, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "BEGIN")
	session.refuses(t, m.under("only", query), "snapshot")
	session.exec(t, "ROLLBACK", "CREATE TABLE notes (id INT)", "BEGIN", "INSERT INTO notes VALUES (1)")
	session.refuses(t, m.under("only", query), "changes")
	session.exec(t, "ROLLBACK")
}
