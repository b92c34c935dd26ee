package cdc_test

import (
	"fmt"
	"strings"
	"testing"

	"kintsugi/algebra"
	"kintsugi/ingest/cdc"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/schema"
	"kintsugi/testenv"
)

func TestSoftDeletes(t *testing.T) {
	w := newWorld(t, schema.MySQL, "ep", "")
	w.change("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4)")
	w.exec("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT, gone TIMESTAMP(6) NULL); CREATE TABLE flagged (id INT PRIMARY KEY, gone BOOL NOT NULL)")
	const rows = "SELECT id, n, gone > NOW() - INTERVAL 5 MINUTE FROM t ORDER BY id"
	w.run("tables: [{from: t, soft_delete: gone}, {from: t, to: flagged, soft_delete: gone}]")
	w.reaches(cdc.Streaming)
	w.change("BEGIN; UPDATE t SET n = 5 WHERE id = 1; DELETE FROM t WHERE id < 3; COMMIT", "INSERT INTO t VALUES (2, 6)")
	w.shows(rows, "1 5 1", "2 6 NULL", "3 3 NULL", "4 4 NULL")
	deleted := w.lines(w.db, "SELECT gone FROM t WHERE id = 1")

	w.unlogged("DELETE FROM t WHERE id = 3")
	w.is(w.call("verify", "flagged"), "flagged differs from t; rows: 2; missing: 0; extra: 1; changed: 0; such as (id = 3)")
	w.call("copy")
	w.shows(rows, "1 5 1", "2 6 NULL", "3 3 1", "4 4 NULL")
	w.is(w.lines(w.db, "SELECT gone FROM t WHERE id = 1"), deleted...)
	w.change("TRUNCATE t", "INSERT INTO t VALUES (4, 7)")
	w.shows("SELECT * FROM flagged ORDER BY id", "1 1", "2 1", "3 1", "4 0")

	w.edit(plain)
	w.shows(rows, "4 7 NULL")
	w.edit("tables: [{from: t, soft_delete: n}]")
	w.reaches(cdc.Stopped, "has a column n of its own")
}

func TestRowsAreSetAside(t *testing.T) {
	onEachSource(t, func(w *world) {
		w.change("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(20))", "INSERT INTO t VALUES (1, 'a'), (2, 'too long'), (3, 'c'), (1000, 'd')")
		w.exec("CREATE TABLE t (id TINYINT PRIMARY KEY, name VARCHAR(3) CHECK (name <> 'bad'))")
		const rows, lines = "SELECT * FROM t ORDER BY id", "set_aside: 3\n" + plain
		aside := func(ids ...string) {
			w.Helper()
			w.is(algebra.Map(w.call("rejects"), func(line string) string {
				_, row, _ := strings.Cut(line, "row id = ")
				id, _, _ := strings.Cut(row, ",")
				return id
			}), ids...)
		}
		w.run(lines)
		w.shows(rows, "1 a", "3 c")
		aside("1000", "2")
		w.lists("rejects", "t set aside", "id = 2", "Data too long for column 'name'")

		// A row that can no longer be stored must not stay as it was.
		w.change("UPDATE t SET name = 'bad' WHERE id = 3", "UPDATE t SET name = 'b' WHERE id = 2", "UPDATE t SET id = 4 WHERE id = 1000")
		w.shows(rows, "1 a", "2 b", "4 d")
		aside("3")
		w.run(lines)
		w.is(w.call("verify"), "t matches from t; rows: 3; set aside: 1")

		w.change("UPDATE t SET name = 'longer' WHERE id <> 3")
		w.reaches(cdc.Stopped, "one more than set_aside: 3")
		w.exec("ALTER TABLE t MODIFY name VARCHAR(9)")
		w.shows(rows, "1 longer", "2 longer", "4 longer")
		aside("3")
		w.edit(plain)
		w.reaches(cdc.Stopped, "t_chk_1")
		w.change("DELETE FROM t WHERE id = 3")
		w.reaches(cdc.Streaming)
		aside()
	})
}

// It is not parallel, as it changes the size of a batch.
func TestLargeValuesThatTheLogLeavesOut(t *testing.T) {
	defer func(usual int) { mapping.FlushBytes = usual }(mapping.FlushBytes)
	mapping.FlushBytes = 20_000
	w := worldOf(t, testenv.SharedSource(t, schema.Postgres).NewDatabase(t), "pe", "")
	defer w.stop()
	large := func(letter string) string { return fmt.Sprintf("REPEAT('%s', 5000)", letter) }
	w.change("CREATE TABLE t (id INT PRIMARY KEY, n INT, body TEXT); ALTER TABLE t ALTER body SET STORAGE EXTERNAL",
		"INSERT INTO t SELECT n, 0, "+large("a")+" FROM "+w.numbers(10))
	w.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT, body TEXT); CREATE TABLE soft (id INT PRIMARY KEY, n INT, body TEXT, gone BOOL)")
	w.run("tables: [{from: t}, {from: t, to: soft, soft_delete: gone}]")
	same := func() {
		w.Helper()
		const query = "SELECT id, n, MD5(body) FROM t ORDER BY id"
		w.mirrors(query)
		w.is(w.lines(w.db, "SELECT id, n, MD5(body) FROM soft WHERE NOT gone ORDER BY id"), w.lines(w.source.DB, query)...)
	}
	same()
	w.change("UPDATE t SET n = 1", "BEGIN; UPDATE t SET body = "+large("b")+"; UPDATE t SET n = 2; UPDATE t SET n = 3 WHERE id > 5; COMMIT",
		"BEGIN; INSERT INTO t VALUES (11, 0, "+large("c")+"); UPDATE t SET n = 4 WHERE id = 11; COMMIT")
	same()
	if s := w.status(); s.Copied != 20 {
		t.Errorf("%+v", s)
	}
	// Neither the log nor the table has these values.
	w.change("UPDATE t SET id = 12 WHERE id = 1")
	same()
	w.exec("DELETE FROM t WHERE id = 2")
	w.change("UPDATE t SET n = 5 WHERE id = 2")
	same()
}
