package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
)

const movingTables = `CREATE TABLE orders (id INT, customer INT, total DECIMAL(10,2), code VARCHAR(20), PRIMARY KEY (id, customer), UNIQUE (code, customer, id));
CREATE TABLE customers (customer INT PRIMARY KEY, name VARCHAR(30), score DOUBLE, ratio FLOAT, doc JSON, photo BLOB, seen TIMESTAMP(3) NULL, took TIME,
FULLTEXT (name));
CREATE TABLE words (word VARCHAR(20), size ENUM('small', 'large'), n INT, PRIMARY KEY (word, size));
CREATE TABLE regions (id INT PRIMARY KEY, name VARCHAR(20) UNIQUE);
CREATE TABLE clicks (customer INT, page VARCHAR(20));
CREATE TABLE events (id INT, day DATE, n INT, PRIMARY KEY (id, day))`

var movingQueries = []string{
	"SELECT * FROM orders ORDER BY id, customer", "SELECT * FROM customers ORDER BY customer", "SELECT * FROM words ORDER BY word, size",
	"SELECT * FROM regions ORDER BY id", "SELECT * FROM clicks ORDER BY customer, page", "SELECT * FROM events ORDER BY id, day",
	"SELECT r.name, COUNT(*), SUM(total) FROM orders JOIN customers USING (customer) JOIN regions r ON r.id = customer % 20 GROUP BY 1 ORDER BY 1",
	"SELECT customer, COUNT(*), SUM(total) FROM orders GROUP BY customer ORDER BY customer",
	"SELECT customer FROM customers WHERE MATCH (name) AGAINST ('+zoe' IN BOOLEAN MODE) ORDER BY customer",
	"SELECT * FROM orders WHERE customer = 7 ORDER BY id", "SELECT * FROM words WHERE word = 'WORD 7' ORDER BY size",
}

func movingRows() []string {
	return append(strings.Split(movingTables, ";\n"),
		"INSERT INTO orders SELECT n, n % 300, n / 4, CONCAT('code ', n) FROM "+numbered(900),
		"INSERT INTO customers SELECT n, IF(n % 9, CONCAT('Zoë ', n), NULL), n / 7e0, n / 3e0, JSON_OBJECT('n', n), UNHEX(SHA2(n, 256)), "+
			"'2024-03-31 01:30:00.125', '-12:00:01' FROM "+numbered(300),
		"INSERT INTO words SELECT CONCAT(IF(n % 3, 'word ', 'Wörd '), n DIV 2), IF(n % 2, 'small', 'large'), n FROM "+numbered(300),
		"INSERT INTO regions SELECT n, CONCAT('region ', n) FROM "+numbered(20),
		"INSERT INTO clicks SELECT NULLIF(n % 50, 0), CONCAT('page ', n % 4) FROM "+numbered(400),
		"INSERT INTO events SELECT n, DATE '2024-01-01' + INTERVAL n % 80 DAY, n FROM "+numbered(300))
}

func randomChange(random *rand.Rand) string {
	forms := []string{
		"UPDATE orders SET total = total + 1 WHERE id %% 50 = %d %% 50",
		"UPDATE IGNORE orders SET customer = (customer + 1) %% 300 WHERE id = %d",
		"DELETE FROM orders WHERE id = %d",
		"UPDATE orders SET total = total + 2 WHERE id = %d AND customer = %[1]d %% 300",
		"DELETE FROM customers WHERE customer = %d",
		"REPLACE INTO orders VALUES (%d, %[1]d %% 300, 1, 'again')",
		"INSERT INTO customers (customer, name) VALUES (%d, 'new') ON DUPLICATE KEY UPDATE name = CONCAT('was ', customer)",
		"DELETE FROM customers WHERE name = 'Zoë %d'",
		"UPDATE words SET word = UPPER(word), n = n + 1 WHERE word = 'word %d'",
		"INSERT IGNORE INTO words SELECT code, 'large', id FROM orders WHERE id = %d",
		"REPLACE INTO regions VALUES (%d %% 25, CONCAT('region ', %[1]d %% 23))",
		"INSERT INTO clicks VALUES (%d %% 50, 'more'), (%[1]d %% 50, 'more')",
		"UPDATE events SET n = n + 1 WHERE id %% 30 = %d %% 30",
		"INSERT IGNORE INTO events VALUES (%d, '2024-05-01', 0)",
	}
	if random.IntN(40) == 0 {
		return fmt.Sprintf("UPDATE clicks SET page = 'seen' WHERE customer = %d", random.IntN(50))
	}
	return fmt.Sprintf(forms[random.IntN(len(forms))], random.IntN(400))
}

// sameAs fails unless the router and a real MySQL give a query the same answer.
func (r *running) sameAs(reference *testenv.Database, query string) error {
	want, err := ask(reference.DB, query)
	if err != nil {
		return err
	}
	got, err := ask(r.db, query)
	if err == nil && got != want {
		lacks := slices.DeleteFunc(strings.Split(want, "\n"), func(line string) bool { return strings.Contains(got, line) })
		err = fmt.Errorf("%d lines, and MySQL has %d; it lacks %.300q", strings.Count(got, "\n"), strings.Count(want, "\n"), lacks)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", query, err)
	}
	return nil
}

// A client writes to the router and to a real MySQL in turn, and compares them after each write. No statement may fail.
func TestRowsMoveBetweenAllPlacements(t *testing.T) {
	f, reference := newFleet(t, "mpepa", 1), testenv.MySQL(t).NewDatabase(t)
	placed := func(orders, customers, words, regions, clicks, events string) string {
		return fmt.Sprintf("%stables: {orders: {%s}, customers: {%s}, words: {%s}, regions: {%s}, clicks: {%s}, events: {%s}}",
			uncached, orders, customers, words, regions, clicks, events)
	}
	hashed := placed("hash: customer", "hash: customer", "hash: word", "replicated: true", "scattered: true", "hash: id, by: {month: day}")
	const warehouse = "\nwarehouse: [s4, s5]"
	f.list(t, "1 2", hashed)
	r := run(t, f.routers[0])
	reference.Exec(t, movingRows()...)
	r.exec(t, movingRows()...)
	r.exec(t, "CREATE MATERIALIZED VIEW totals AS SELECT customer, COUNT(*), SUM(total) FROM orders GROUP BY customer")
	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	for _, step := range []struct{ name, shards, tables string }{
		{"grow", "1 2 3 4", hashed},
		{"other keys and rules", "1 2 3 4", placed("hash: id", "range: customer, bounds: [50, 100, 200]", "replicated: true", "shard: s1",
			"hash: customer", "hash: id, by: {year: day}")},
		{"other bounds, and other engines", "1 2 3 4 5", placed("modulo: id", "range: customer, bounds: [10, 150, 160, 290]", "shard: s3",
			"shard: s5", "shard: s2", "hash: id")},
		{"drain", "1- 2- 3- 4 5", hashed + warehouse},
	} {
		f.list(t, step.shards, step.tables)
		// The catalog leaves the first shard only at a start.
		if strings.HasSuffix(step.tables, warehouse) {
			terminate(t, r.Process)
			r = run(t, r.Cluster)
		}
		t.Run(step.name, func(t *testing.T) {
			busy, rest := context.WithCancel(t.Context())
			var client sync.WaitGroup
			stop := func() {
				rest()
				client.Wait()
			}
			defer stop()
			client.Go(func() {
				for busy.Err() == nil && !t.Failed() {
					change := randomChange(random)
					for _, err := range []error{
						r.sameAs(reference, change), r.sameAs(reference, movingQueries[random.IntN(len(movingQueries))]),
					} {
						if err != nil {
							t.Errorf("after %s: %v", change, err)
						}
					}
				}
			})
			contains(t, reshards(t, r.Cluster), "Done: every table lies as the topology says")
			stop()
			for _, query := range movingQueries {
				sure(t, r.sameAs(reference, query))
			}
			r.gives(t, "SELECT (SELECT COUNT(*) FROM totals) = COUNT(DISTINCT customer) FROM orders", "1")
			r.exec(t, "OPTIMIZE TABLE events")
			contains(t, succeeds(t, kintsugi(t, "check", "--topology", r.Path)), "errors: 0, warnings: 0")
			f.leavesNoRemains(t)
			if strings.Contains(r.Output(), "checksums differ") {
				t.Error("a copy was wrong")
			}
		})
	}
	r.exec(t, "CREATE MATERIALIZED VIEW pages AS SELECT page, COUNT(*) FROM clicks GROUP BY page", "CREATE TABLE later (id INT)")
	if left := append(f.tablesOn(t, 1), f.tablesOn(t, 2)...); len(left) > 0 {
		t.Errorf("the drained shards have %v", left)
	}
	f.list(t, "4 5", hashed+warehouse)
	contains(t, reshards(t, r.Cluster), "Every table lies as the topology says")
	terminate(t, r.Process)
	r = run(t, r.Cluster)
	sure(t, r.sameAs(reference, movingQueries[0]))
}

const salesTables = uncached + "tables: {sales: {hash: id}, refunds: {hash: id}, kinds: {replicated: true}}"

// newSales has 3,000 sales on the first two of four shards.
func newSales(t *testing.T, routers int) (*fleet, *running) {
	f := newFleet(t, "mpmp", routers)
	f.list(t, "1 2", salesTables)
	r := run(t, f.routers[0])
	r.exec(t, "CREATE TABLE sales (id INT AUTO_INCREMENT PRIMARY KEY, n INT)", "CREATE TABLE refunds (id INT PRIMARY KEY)",
		"CREATE TABLE kinds (id INT PRIMARY KEY)", "INSERT INTO sales SELECT n, 1 FROM "+numbered(3000),
		"INSERT INTO refunds SELECT id FROM sales WHERE id % 10 = 0", "INSERT INTO kinds VALUES (1), (2)")
	return f, r
}

const salesTotal = "SELECT COUNT(*), SUM(n) FROM sales"

func TestGrowingMovesOnlyWhatItMust(t *testing.T) {
	f, r := newSales(t, 2)
	other := run(t, f.routers[1])
	r.exec(t, "INSERT INTO sales VALUES (5000, 0)", "DELETE FROM sales WHERE id = 5000")
	before, err := testenv.Lines(t.Context(), r.db, "SELECT id, _shard FROM sales")
	sure(t, err)

	f.listFor(t, r.Cluster, "1 2 3", salesTables)
	contains(t, reshards(t, r.Cluster, "--dry-run"), "kinds\n", "sales, refunds\n",
		"{hash: id, shards: [s1, s2]} to {hash: id, shards: [s1, s2, s3]}", "about 1,09")
	contains(t, succeeds(t, kintsugi(t, "check", "--topology", r.Path)), "it is served as it lies", "run kintsugi reshard")
	if made := f.tablesOn(t, 3); len(made) > 0 {
		t.Errorf("a dry run made %v", made)
	}

	// A snapshot from before the move outlasts the switch.
	snapshot, err := r.db.BeginTx(t.Context(), nil)
	sure(t, err)
	var count int
	sure(t, snapshot.QueryRow("SELECT COUNT(*) FROM refunds").Scan(&count))
	r.exec(t, "UPDATE sales SET n = 1", "CALL kintsugi_reshard('start')")
	until(t, func() string {
		if rows, _ := ask(r.db, "SELECT COUNT(*) FROM sales WHERE _shard = 's3'"); rows == "0" {
			return "no switch"
		}
		return ""
	})
	sure(t, snapshot.QueryRow("SELECT COUNT(*) FROM sales").Scan(&count))
	sure(t, snapshot.Rollback())
	if count != 3000 {
		t.Errorf("the snapshot has %d rows", count)
	}
	reshards(t, r.Cluster)
	after, err := testenv.Lines(t.Context(), r.db, "SELECT id, _shard FROM sales WHERE _shard <> 's3'")
	sure(t, err)
	if len(after) < 1900 || len(after) > 2100 || slices.ContainsFunc(after, func(row string) bool { return !slices.Contains(before, row) }) {
		t.Errorf("%d rows are on the old shards, or some have moved between those", len(after))
	}
	r.gives(t, "SELECT COUNT(*) FROM sales s JOIN refunds r ON r.id = s.id AND r._shard = s._shard", "300")
	if got, err := ask(f.databases[2].DB, "SELECT COUNT(*) FROM kinds"); got != "2" {
		t.Errorf("the new shard has %s rows of the replicated table: %v", got, err)
	}
	r.exec(t, "INSERT INTO sales (n) VALUES (0)", "CREATE TABLE later (id INT PRIMARY KEY)", "INSERT INTO later SELECT id FROM sales")
	r.gives(t, "SELECT MAX(id) FROM sales", "5001")
	r.gives(t, "SELECT COUNT(*) FROM sales s JOIN later l ON l.id = s.id AND l._shard = s._shard", "3001")

	// The other router has not been told of the new shard.
	other.refuses(t, salesTotal, "on shard s3", "SIGHUP")
	other.refuses(t, "UPDATE sales SET n = 9", "on shard s3", "SIGHUP")
	f.listFor(t, other.Cluster, "1 2 3", salesTables)
	sure(t, other.Signal(syscall.SIGHUP))
	until(t, func() string {
		if got, err := ask(other.db, salesTotal); got != "3001 3000" {
			return fmt.Sprint(got, err)
		}
		return ""
	})

	f.list(t, "1 3", salesTables)
	fails(t, kintsugi(t, "reshard", "--topology", r.Path), "shard s2 still holds table", "drain: true")
	f.list(t, "1 2 3", strings.Replace(salesTables, "sales: {hash: id}", "sales: {hash: n}", 1))
	fails(t, kintsugi(t, "reshard", "--topology", r.Path), "does not contain the shard key n")
	f.databases[3] = f.databases[1]
	f.list(t, "1 2 3 4", salesTables)
	fails(t, kintsugi(t, "reshard", "--topology", r.Path), "s4", "s2")
	r.gives(t, salesTotal, "3001 3000")
}

func TestAMoveIsPausedCancelledAndResumed(t *testing.T) {
	f, r := newSales(t, 1)
	f.list(t, "1 2- 3", salesTables)
	r.exec(t, "CALL kintsugi_reshard('start', 200)")
	until(t, func() string {
		if groups, err := callReshard(t.Context(), r.db, "'status'"); err != nil || !groups[0].secondsLeft.Valid || groups[0].tables == "kinds" {
			return fmt.Sprint(groups, err)
		}
		return ""
	})
	contains(t, reshards(t, r.Cluster, "--pause"), "paused")
	for _, ddl := range []string{"ALTER TABLE sales ADD x INT", "DROP TABLE refunds", "TRUNCATE sales", "RENAME TABLE sales TO old", "CREATE INDEX n ON sales (n)"} {
		r.refuses(t, ddl, "while its rows move", "--cancel")
	}
	r.exec(t, "UPDATE sales SET n = 2", "ANALYZE TABLE sales")
	r.gives(t, salesTotal, "3000 6000")
	contains(t, succeeds(t, kintsugi(t, "check", "--topology", r.Path)), "not checked while its rows move")

	contains(t, reshards(t, r.Cluster, "--cancel"), "Cancelled")
	f.leavesNoRemains(t)
	if left := f.tablesOn(t, 3); !slices.Equal(left, []string{"kinds"}) {
		t.Errorf("after the cancellation the new shard has %v", left)
	}
	r.gives(t, "SELECT COUNT(*), GROUP_CONCAT(DISTINCT _shard ORDER BY _shard) FROM sales", "3000 s1,s2")
	r.exec(t, "ALTER TABLE sales ADD x INT")

	// Someone damages the copy, and the router dies. The command needs none.
	r.exec(t, "CALL kintsugi_reshard('start', 200)")
	r.awaitMove(t, "copying")
	f.databases[2].Exec(t, "UPDATE sales SET n = 7")
	_ = r.End(syscall.SIGKILL)
	cmd := kintsugi(t, "reshard", "--topology", r.Path, "--rate", "0")
	output, err := cmd.CombinedOutput()
	sure(t, err)
	contains(t, string(output), "the checksums differ on shard s3", "Done")
	r = run(t, r.Cluster)
	r.gives(t, salesTotal, "3000 6000")
	f.leavesNoRemains(t)
	if left := f.tablesOn(t, 2); len(left) > 0 {
		t.Errorf("the drained shard still has %v", left)
	}
}

func TestAMoveStopsAtRowsThatItCannotPlace(t *testing.T) {
	f, r := newSales(t, 1)
	f.list(t, "1 2 3", salesTables)
	f.databases[2].Exec(t, "CREATE TABLE refunds (mine INT)", "INSERT INTO refunds VALUES (1)")
	fails(t, kintsugi(t, "reshard", "--topology", r.Path), "shard s3, which has a table of that name")
	f.databases[2].Exec(t, "RENAME TABLE refunds TO mine")

	id, err := ask(f.databases[1].DB, "SELECT MIN(id) FROM sales")
	sure(t, err)
	f.databases[0].Exec(t, "INSERT INTO sales VALUES ("+id+", 0)")
	fails(t, kintsugi(t, "reshard", "--topology", r.Path), "shard s1 has rows of table sales that belong on another shard")
	f.databases[0].Exec(t, "DELETE FROM sales WHERE n = 0")
	reshards(t, r.Cluster)
	r.gives(t, salesTotal, "3000 3000")
}

func TestAMirrorGoesOnThroughAMove(t *testing.T) {
	m := newMirrorRig(t)
	f := fleetOf(t, []*testenv.Database{nil, m.mysql, m.postgres, testenv.SharedSource(t, schema.MySQL).NewDatabase(t)}, 1)
	const total, tables = "SELECT COUNT(*), SUM(n) FROM sales", "tables: {sales: {hash: id, shards: [%s], mirror: true}}"
	f.list(t, "1 2 3 4", fmt.Sprintf(tables, "s2, s3"))
	m.running = run(t, f.routers[0])
	m.exec(t, "CREATE TABLE sales (id INT PRIMARY KEY, n INT)", "INSERT INTO sales SELECT n, 1 FROM "+numbered(1000))
	m.heals(t, total, "1000 1000")
	for _, shards := range []string{"s2, s3, s4", "s3, s4"} {
		f.list(t, "1 2 3 4", fmt.Sprintf(tables, shards))
		m.exec(t, "CALL kintsugi_reshard('start', 1000)")
		until(t, func() string {
			m.gives(t, m.under("auto", total), "1000 1000")
			if got, err := ask(m.db, m.under("only", total)); err == nil && got != "1000 1000" {
				t.Fatalf("the mirror has %s", got)
			}
			status, _ := ask(m.db, "CALL kintsugi_reshard('status')")
			return status
		})
		m.exec(t, "UPDATE sales SET n = 2")
		m.heals(t, total, "1000 2000")
		m.exec(t, "UPDATE sales SET n = 1")
	}
}

// A statement that finds its table moved is planned again, and its transaction keeps what it has done.
func TestATransactionOutlastsAMoveOfItsNextTable(t *testing.T) {
	f, r := newSales(t, 1)
	f.list(t, "1 2 3", salesTables)
	r.exec(t, "CREATE TABLE pinned (id INT PRIMARY KEY) /*!999999 PLACEMENT {shard: s1} */")
	tx, err := r.db.BeginTx(t.Context(), nil)
	sure(t, err)
	defer func() { _ = tx.Rollback() }()
	_, err = tx.Exec("INSERT INTO pinned VALUES (1)")
	sure(t, err)
	reshards(t, r.Cluster)
	_, err = tx.Exec("UPDATE sales SET n = 2")
	sure(t, cmp.Or(err, tx.Commit()))
	r.gives(t, "SELECT SUM(n), (SELECT COUNT(*) FROM pinned) FROM sales", "6000 1")
}

func TestAMoveMakesDoWithFewConnections(t *testing.T) {
	f := newFleet(t, "mmmmbb", 1)
	for _, database := range f.databases {
		separator := "?"
		if strings.Contains(database.URL, "?") {
			separator = "&"
		}
		database.URL += separator + "pool_size=2"
	}
	f.list(t, "1 2 5", salesTables)
	r := run(t, f.routers[0])
	r.exec(t, "CREATE TABLE sales (id INT PRIMARY KEY, n INT)", "INSERT INTO sales SELECT n, 1 FROM "+numbered(1000))
	f.list(t, "1 2- 5 3 4 6", salesTables)
	r.exec(t, "CALL kintsugi_reshard('start', 1000)")
	r.awaitMove(t, "copying")
	r.exec(t, "UPDATE sales SET n = 2")
	reshards(t, r.Cluster, "--rate", "0")
	r.gives(t, "SELECT COUNT(*), SUM(n), COUNT(DISTINCT _shard) FROM sales", "1000 2000 5")
}
