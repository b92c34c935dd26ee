package cdc_test

import (
	"fmt"
	"strings"
	"testing"

	"kintsugi/ingest/cdc"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/schema"
	"kintsugi/testenv"
)

func TestExpressionsFiltersAndChangedKeys(t *testing.T) {
	onEachSource(t, func(w *world) {
		w.table("orders", "id INT PRIMARY KEY, shop INT NOT NULL, price DECIMAL(8,2), quantity INT, status VARCHAR(10)")
		w.change("INSERT INTO orders VALUES (1, 1, 2.50, 2, 'paid'), (2, 2, 1, 1, 'draft'), (3, 3, 10, NULL, 'paid')")
		w.exec("CREATE TABLE sales (shop INT, order_id INT, amount DECIMAL(10,2), status VARCHAR(10), origin CHAR(3) DEFAULT 'cdc', PRIMARY KEY (shop, order_id))")
		w.run(`
tables:
- from: orders
  to: sales
  where: status <> 'draft'
  columns: {order_id: id, amount: price * quantity, status: UPPER(status)}`)
		const all = "SELECT * FROM sales ORDER BY order_id"
		w.shows(all, "1 1 5.00 PAID cdc", "3 3 NULL PAID cdc")
		w.change("UPDATE orders SET status = 'sent' WHERE id = 2", "UPDATE orders SET status = 'draft' WHERE id = 1", "UPDATE orders SET id = 4, quantity = 3 WHERE id = 3")
		w.shows(all, "2 2 1.00 SENT cdc", "3 4 30.00 PAID cdc")
		for shop := range 6 {
			w.change(fmt.Sprint("UPDATE orders SET shop = ", shop))
			w.shows("SELECT shop, order_id FROM sales ORDER BY 2", fmt.Sprint(shop, " 2"), fmt.Sprint(shop, " 4"))
		}
		w.change("BEGIN; DELETE FROM orders; ROLLBACK", "DELETE FROM orders WHERE id = 2")
		w.shows(all, "5 4 30.00 PAID cdc")
		w.change("TRUNCATE orders", "INSERT INTO orders VALUES (9, 9, 1, 1, 'new')")
		w.shows(all, "9 9 1.00 NEW cdc")

		w.reaches(cdc.Streaming)
		shown := strings.Fields(w.lines(w.db, "/* lag */ show pipelines;")[0])
		if want := "shop " + w.source.Server.Engine.String() + " streaming"; strings.Join(shown[:3], " ") != want || shown[3] == "NULL" || shown[4] != "3" || shown[7] != "NULL" {
			w.Errorf("SHOW PIPELINES gives %q", shown)
		}
	})
}

func TestCopyResumesAndIsWithheldUntilTheLogHasPassed(t *testing.T) {
	onEachSource(t, func(w *world) {
		const columns = "kind VARCHAR(5) COLLATE utf8mb4_0900_bin, id INT, n INT, PRIMARY KEY (id, kind)"
		w.table("items", "kind VARCHAR(5), id INT, n INT, PRIMARY KEY (kind, id)")
		w.change("INSERT INTO items SELECT CONCAT('''', n % 3), n, n FROM " + w.numbers(300))
		w.exec("CREATE TABLE items (" + columns + ")")
		// A value that does not fit stops the copy part of the way through.
		w.exec("ALTER TABLE items MODIFY n SMALLINT")
		w.change("UPDATE items SET n = 100000 WHERE id = 151")
		w.run("chunk_rows: 40\ntables: [{from: items}]")
		w.reaches(cdc.Stopped, "id = 151", "Out of range value for column 'n'")
		if _, err := w.db.Exec("SELECT COUNT(*) FROM items"); err == nil || !strings.Contains(err.Error(), "pipeline shop") {
			w.Errorf("reading half of a copy: %v", err)
		}
		w.pause()
		w.change("UPDATE items SET kind = '!' WHERE id = 299", "DELETE FROM items WHERE id < 20", "UPDATE items SET n = -n WHERE id < 100")
		w.exec("ALTER TABLE items MODIFY n INT")
		w.run("chunk_rows: 40\ntables: [{from: items}]")
		w.mirrors("SELECT * FROM items ORDER BY id")
		if copied := w.status().Copied; copied != 300-120-6-1 {
			w.Errorf("%d rows were copied after the first three chunks", copied)
		}
	})
}

func TestSeveralSourcesFeedOneTable(t *testing.T) {
	w := newWorld(t, schema.MySQL, "ee", "")
	other := testenv.SharedSource(t, schema.Postgres).NewDatabase(t)
	for _, db := range []*testenv.Database{w.source, other} {
		db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2)")
	}
	w.exec("CREATE TABLE t (id INT, region CHAR(2), n INT, PRIMARY KEY (id, region))", "INSERT INTO t VALUES (1, 'xx', 0)")
	from := func(region string) string { return `tables: [{from: t, columns: {region: "'` + region + `'"}}]` }
	w.open("pipelines:\n" + pipeline("eu", w.source.URL, from("eu")) + pipeline("us", other.URL, from("us")))
	w.resume()
	other.Exec(t, "UPDATE t SET n = 5 WHERE id = 1; UPDATE t SET id = 3 WHERE id = 2")
	const all = "SELECT region, id, n FROM t ORDER BY 1, 2"
	w.shows(all, "eu 1 1", "eu 2 2", "us 1 5", "us 3 2", "xx 1 0")
	other.Exec(t, "BEGIN; INSERT INTO t VALUES (7, 7); TRUNCATE t; INSERT INTO t VALUES (8, 8); COMMIT")
	w.shows(all, "eu 1 1", "eu 2 2", "us 8 8", "xx 1 0")
}

func TestTruncateStopsWhereSourcesCannotBeToldApart(t *testing.T) {
	w := newWorld(t, schema.MySQL, "ee", "")
	w.change("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a; INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)")
	w.exec("CREATE TABLE t (id INT PRIMARY KEY)")
	w.run("tables: [{from: a, to: t}, {from: b, to: t}]")
	w.shows("SELECT id FROM t ORDER BY 1", "1", "2")
	w.change("TRUNCATE a")
	w.reaches(cdc.Stopped, "cannot be told from another source's", "TRUNCATE t on the router")
	w.exec("TRUNCATE t")
	w.shows("SELECT id FROM t", "2")
}

// The test is not parallel, as it lowers a limit for all pipelines.
func TestTransactionLargerThanMemory(t *testing.T) {
	defer func(bytes int) { mapping.FlushBytes = bytes }(mapping.FlushBytes)
	mapping.FlushBytes = 100 << 10
	w := worldOf(t, testenv.SharedSource(t, schema.Postgres).NewDatabase(t), "ep", starTables)
	w.star()
	w.reaches(cdc.Streaming)
	w.change(`BEGIN; INSERT INTO orders SELECT n, n, 1, now() FROM generate_series(1, 3000) n;
INSERT INTO customers SELECT n, 'name', 'Oslo' FROM generate_series(1, 3000) n; TRUNCATE customers;
INSERT INTO customers SELECT n, 'name', 'Bern' FROM generate_series(1, 2000) n; UPDATE customers SET city = 'Rome' WHERE id <= 500;
UPDATE orders SET customer_id = 3001 - id; COMMIT`)
	w.eventually(func() string {
		if count := w.lines(w.db, "SELECT COUNT(*) FROM sales")[0]; count == "0" {
			return "no sales"
		} else if count != "3000" {
			t.Fatalf("a reader saw %s rows of one transaction", count)
		}
		return ""
	})
	w.shows("SELECT city, is_current, COUNT(*) FROM dim_customer GROUP BY 1, 2 ORDER BY 1", "Bern 1 1500", "Oslo 0 1000", "Rome 1 500")
	w.shows("SELECT COUNT(*) FROM sales JOIN dim_customer USING (customer_key) WHERE customer_id = 3001 - id", "3000")
	w.stop()
}

func TestUnchangedToastValuesInAnExpression(t *testing.T) {
	w := newWorld(t, schema.Postgres, "ee", "")
	w.change("CREATE TABLE notes (id INT PRIMARY KEY, n INT, body TEXT); INSERT INTO notes SELECT 1, 0, string_agg(md5(n::text), '') FROM generate_series(1, 2000) n")
	w.exec("CREATE TABLE notes (id INT PRIMARY KEY, n INT, body MEDIUMTEXT)")
	w.run("tables: [{from: notes, columns: {body: LOWER(body)}}]")
	w.reaches(cdc.Stopped, "column body", "ALTER TABLE public.notes REPLICA IDENTITY FULL")
	w.change("ALTER TABLE notes REPLICA IDENTITY FULL")
	const all = "SELECT id, n, body FROM notes"
	w.mirrors(all)
	w.change("UPDATE notes SET n = 1", "UPDATE notes SET id = 2")
	w.mirrors(all)

	w.pause()
	w.change("ALTER TABLE notes REPLICA IDENTITY DEFAULT", "UPDATE notes SET n = 2", "ALTER TABLE notes REPLICA IDENTITY FULL")
	w.resume()
	w.reaches(cdc.Streaming, "column body has no value in the log")
	w.mirrors(all)
}

func TestPartitionedTableInAnotherSchema(t *testing.T) {
	w := newWorld(t, schema.Postgres, "ee", "")
	w.change(`CREATE SCHEMA app; CREATE TABLE app."Events" (id INT PRIMARY KEY, n INT) PARTITION BY RANGE (id);
CREATE TABLE app.low PARTITION OF app."Events" FOR VALUES FROM (0) TO (10); CREATE TABLE app.high PARTITION OF app."Events" DEFAULT;
INSERT INTO app."Events" VALUES (1, 1), (11, 2)`)
	w.exec("CREATE TABLE events (id INT PRIMARY KEY, n INT)")
	w.run(`tables: [{from: 'app."Events"', to: events}]`)
	w.shows("SELECT * FROM events ORDER BY 1", "1 1", "11 2")
	w.change(`UPDATE app."Events" SET id = 12 WHERE id = 1; UPDATE app.high SET n = n + 1`)
	w.shows("SELECT * FROM events ORDER BY 1", "11 3", "12 2")
}

func TestIdleSourceLetsGoOfItsLog(t *testing.T) {
	w := newWorld(t, schema.Postgres, "e", "")
	w.table("t", "id INT PRIMARY KEY")
	w.exec("CREATE TABLE t (id INT PRIMARY KEY)")
	w.run("tables: [{from: t}]")
	w.reaches(cdc.Streaming)
	busy := w.source.Server.NewDatabase(t)
	busy.Exec(t, "CREATE TABLE noise AS SELECT generate_series(1, 10000)")
	end := w.lines(busy.DB, "SELECT pg_current_wal_lsn()")[0]
	w.eventually(func() string {
		busy.Exec(t, "SELECT pg_sleep(0.5)", "CHECKPOINT")
		return strings.Join(w.lines(w.source.DB, "SELECT restart_lsn FROM pg_replication_slots WHERE database = current_database() AND restart_lsn < '"+end+"'"), "")
	})
}

func TestOneRouterAtATime(t *testing.T) {
	first := newWorld(t, schema.Postgres, "p", "")
	first.table("t", "id INT PRIMARY KEY")
	first.exec("CREATE TABLE t (id INT PRIMARY KEY)")
	first.run("tables: [{from: t}]")
	first.reaches(cdc.Streaming)
	second := &world{T: t, source: first.source, head: strings.Replace(first.head, "data_dir: ", "data_dir: "+t.TempDir()+" #", 1)}
	defer second.stop()
	second.run("tables: [{from: t}]")
	second.reaches(cdc.Standby)
	first.change("INSERT INTO t VALUES (1)")
	second.shows("SELECT id FROM t", "1")
	first.stop()
	second.change("INSERT INTO t VALUES (2)")
	second.shows("SELECT id FROM t ORDER BY 1", "1", "2")
	second.eventually(func() string {
		if s := second.status(); s.Changes != 1 || s.Copied != 0 {
			return "the second router should apply just the second change"
		}
		return ""
	})
}
