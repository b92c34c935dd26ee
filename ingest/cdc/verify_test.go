package cdc_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"kintsugi/ingest/cdc"
	"kintsugi/schema"
)

func TestVerifyAndRepairUnderWriters(t *testing.T) {
	onEachSource(t, func(w *world) {
		w.table("t", "id INT PRIMARY KEY, name VARCHAR(9), n INT")
		w.change("INSERT INTO t SELECT n, 'a', 0 FROM " + w.numbers(2000))
		w.exec("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9), n INT, seen DATETIME(6) DEFAULT CURRENT_TIMESTAMP(6))")
		w.run("chunk_rows: 50\ntables: [{from: t, where: id <> 9}]")
		// Rows from 100 on keep changing, coming and going.
		var done atomic.Bool
		var writing sync.WaitGroup
		writing.Go(func() {
			for i := 0; !done.Load(); i++ {
				_, err := w.source.DB.Exec(fmt.Sprintf("UPDATE t SET n = 1 - n WHERE id = %d; DELETE FROM t WHERE id = %d; INSERT INTO t VALUES (%d, 'b', 0)",
					100+i*37%1900, 5000+i-3, 5000+i))
				if err != nil {
					w.Error(err)
				}
			}
		})
		stop := sync.OnceFunc(func() {
			done.Store(true)
			writing.Wait()
		})
		defer stop()
		says := func(action, status, detail string) {
			w.Helper()
			got := w.call(action, "t")
			if len(got) != 1 || !strings.HasPrefix(got[0], "t "+status) || !strings.HasSuffix(got[0], detail) {
				w.Fatalf("%s: %q", action, got)
			}
		}
		says("verify", "matches", "")

		w.exec("DELETE FROM t WHERE id IN (1, 2); UPDATE t SET name = 'A' WHERE id = 3; INSERT INTO t (id) VALUES (9)")
		untouched := w.lines(w.db, "SELECT seen FROM t WHERE id = 4")
		const differences = "missing: 2; extra: 1; changed: 1; such as (id = 1), (id = 2), (id = 3), (id = 9)"
		says("verify", "differs", differences)
		says("repair", "repaired", differences)
		w.is(w.lines(w.db, "SELECT id, name FROM t WHERE id IN (1, 2, 3, 9) ORDER BY id"), "1 a", "2 a", "3 a")
		w.is(w.lines(w.db, "SELECT seen FROM t WHERE id = 4"), untouched...)
		stop()
		says("verify", "matches", "rows: 2002")
		w.shows("SELECT id, name, n FROM t ORDER BY id", w.lines(w.source.DB, "SELECT * FROM t WHERE id <> 9 ORDER BY id")...)
	})
}

func TestRepairOfDimensionsSharedTablesAndMuch(t *testing.T) {
	w := newWorld(t, schema.MySQL, "p", "")
	w.change("CREATE TABLE a (id INT PRIMARY KEY, n INT); CREATE TABLE b LIKE a; CREATE TABLE big LIKE a",
		"INSERT INTO a VALUES (1, 1), (2, 2); INSERT INTO b VALUES (3, 3)", "INSERT INTO big SELECT n, 0 FROM "+w.numbers(10_001))
	w.exec("CREATE TABLE mixed (id INT PRIMARY KEY, n INT); CREATE TABLE big LIKE mixed",
		"CREATE TABLE dim (k INT AUTO_INCREMENT PRIMARY KEY, id INT, n INT, since DATETIME(6), upto DATETIME(6), KEY (id))")
	const lines = "tables: [{from: a, to: mixed}, {from: b, to: mixed}, {from: big}, " +
		"{from: a, to: dim, key: id, dimension: 2, valid_from: since, valid_to: upto}]"
	w.run(lines)
	w.reaches(cdc.Streaming)
	other := w.second(lines)
	w.change("UPDATE a SET n = 5 WHERE id = 1")
	w.shows("SELECT COUNT(*) FROM dim", "3")
	w.unlogged("UPDATE a SET n = 6 WHERE id = 2; UPDATE b SET n = 7; UPDATE big SET n = 1")
	w.is(other.call("repair"),
		"mixed repaired from a; rows: 2; missing: 0; extra: 0; changed: 1; such as (id = 2)",
		"mixed repaired from b; rows: 1; missing: 0; extra: 0; changed: 1; such as (id = 3)",
		"big repaired from big; rows: 10001; missing: 0; extra: 0; changed: 10001; such as (id = 1), (id = 10), (id = 100), (id = 1000), (id = 10000)",
		"dim repaired from a; rows: 2; missing: 0; extra: 0; changed: 1; such as (id = 2)")
	w.shows("SELECT * FROM mixed ORDER BY id", "1 5", "2 6", "3 7")
	w.is(w.lines(w.db, "SELECT id, n, upto IS NULL FROM dim ORDER BY id, since"), "1 1 0", "1 5 1", "2 2 0", "2 6 1")
	w.is(w.call("verify", "big"), "big matches from big; rows: 10001")
	w.call("pause")
	w.refuses("CALL kintsugi_pipeline('shop', 'verify')", "is paused")
}
