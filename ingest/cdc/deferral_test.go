package cdc_test

import (
	"fmt"
	"testing"

	"kintsugi/ingest/cdc"
	"kintsugi/schema"
)

// unlogged changes a MySQL source in a way that no pipeline can see.
func (w *world) unlogged(statements string) {
	w.Helper()
	w.change("SET sql_log_bin = 0; " + statements + "; SET sql_log_bin = 1")
}

// block keeps everyone from reading a table of a MySQL source.
func (w *world) block(table string) (release func()) {
	w.Helper()
	conn, err := w.source.DB.Conn(w.Context())
	w.must(err)
	_, err = conn.ExecContext(w.Context(), "LOCK TABLES "+table+" WRITE")
	w.must(err)
	return func() {
		_, err := conn.ExecContext(w.Context(), "UNLOCK TABLES")
		w.must(err)
		w.must(conn.Close())
	}
}

func (w *world) awaitBlockedRead() {
	w.Helper()
	const waiting = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE 'Waiting for table%'"
	w.eventually(func() string {
		if w.lines(w.source.DB, waiting) == nil {
			return "nobody waits for the table"
		}
		return ""
	})
}

func TestReadersKeepTheirTablesDuringACopy(t *testing.T) {
	w := newWorld(t, schema.MySQL, "ep", "")
	const tables = "CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE u (id INT PRIMARY KEY, n INT); CREATE TABLE v (id INT PRIMARY KEY)"
	w.change(tables, "INSERT INTO t SELECT n, 1 FROM "+w.numbers(30), "INSERT INTO u VALUES (1, 1)")
	w.exec(tables)
	const lines, sums = "chunk_rows: 7\ntables: [{from: t}, {from: u}, {from: v}]", "SELECT COUNT(*), SUM(t.n), SUM(u.n) FROM t, u"
	w.run(lines)
	w.shows(sums, "30 30 30")

	w.call("pause")
	w.unlogged("DELETE FROM t WHERE id > 20")
	w.change("BEGIN; UPDATE t SET n = 2; UPDATE u SET n = 2; COMMIT")
	w.call("copy", "t")
	w.call("copy", "v")
	release := w.block("v")
	w.call("resume")
	w.awaitBlockedRead()
	w.is(w.lines(w.db, sums), "30 30 30")
	// The order outlasts the router.
	w.run(lines)
	w.awaitBlockedRead()
	w.is(w.lines(w.db, sums), "30 30 30")
	w.change("BEGIN; UPDATE t SET n = 3; UPDATE u SET n = 3; COMMIT")
	release()
	w.eventually(func() string {
		got := w.lines(w.db, sums)[0]
		if got == "30 30 30" {
			return "the copy has not ended"
		}
		w.is([]string{got}, "20 60 60")
		return ""
	})

	w.edit("max_lag: 2s\n" + lines)
	w.call("pause")
	w.unlogged("DELETE FROM t WHERE id > 10")
	w.call("copy")
	release = w.block("u")
	w.call("resume")
	w.refuses(sums, "pipeline shop")
	release()
	w.shows(sums, "10 30 30")

	w.refuses("CALL kintsugi_pipeline('shop', 'copy', 'other')", "does not feed table other")
	w.refuses("CALL kintsugi_pipeline('shop', 'pause', 't')", "name no table")
}

// Each transaction keeps the two sums equal, so a reader that saw a part of a copy would notice.
func TestCopiesUnderWritersAndReaders(t *testing.T) {
	onEachSource(t, func(w *world) {
		w.table("t", "id INT PRIMARY KEY, n INT")
		w.table("u", "id INT PRIMARY KEY, n INT")
		w.change("INSERT INTO t SELECT n, 0 FROM "+w.numbers(200), "INSERT INTO u VALUES (1, 0)")
		w.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE u (id INT PRIMARY KEY, n INT)")
		w.run("chunk_rows: 16\ntables: [{from: t}, {from: u}]")
		w.reaches(cdc.Streaming)
		step := 0
		for _, table := range [][]string{{"t"}, nil} {
			copied := w.status().Copied
			w.call("copy", table...)
			w.eventually(func() string {
				step++
				w.change(fmt.Sprintf("BEGIN; UPDATE t SET n = n + 1 WHERE id = %d; UPDATE u SET n = n + 1; COMMIT", step*37%200+1))
				w.is(w.lines(w.db, "SELECT COUNT(*), SUM(n) - (SELECT n FROM u) FROM t"), "200 0")
				if s := w.status(); s.Copied < copied+200 || s.State != cdc.Streaming {
					return "the copy has not ended"
				}
				return ""
			})
		}
		w.mirrors("SELECT * FROM t ORDER BY id")
	})
}
