package cdc_test

import (
	"strings"
	"testing"

	"kintsugi/ingest/cdc"
	"kintsugi/schema"
	"kintsugi/testenv"
)

const plain = "tables: [{from: t}]"

// mirror starts a pipeline for a table of one row.
func (w *world) mirror() {
	w.Helper()
	w.table("t", "id INT PRIMARY KEY, n INT")
	w.change("INSERT INTO t VALUES (1, 1)")
	w.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
	w.run(plain)
	w.shows("SELECT * FROM t", "1 1")
}

func TestChangedColumns(t *testing.T) {
	onEachSource(t, func(w *world) {
		w.mirror()
		w.pause()
		w.change("INSERT INTO t VALUES (2, 2)", "ALTER TABLE t ADD COLUMN added INT DEFAULT 7"+w.either(" FIRST", ""), "INSERT INTO t (id, n, added) VALUES (3, 3, 8)",
			"ALTER TABLE t "+w.either("MODIFY n BIGINT", "ALTER n SET STATISTICS 5"), "CREATE INDEX by_n ON t (n)", "CREATE TABLE other AS SELECT * FROM t", "DROP TABLE other", "UPDATE t SET n = 4 WHERE id = 3")
		w.resume()
		w.shows("SELECT * FROM t ORDER BY 1", "1 1", "2 2", "3 4")
		if copied := w.status().Copied; copied != 1 {
			w.Errorf("an unread column or a wider one had %d rows copied", copied)
		}

		// The log never had the added column's old values, so they are copied.
		w.pause()
		w.change("DELETE FROM t WHERE id = 2")
		w.exec("ALTER TABLE t ADD COLUMN added INT, ADD COLUMN later INT")
		w.resume()
		w.shows("SELECT * FROM t ORDER BY 1", "1 1 7 NULL", "3 4 8 NULL")
		w.change("ALTER TABLE t ADD COLUMN later INT DEFAULT 9")
		w.shows("SELECT * FROM t ORDER BY 1", "1 1 7 9", "3 4 8 9")

		w.change("ALTER TABLE t RENAME COLUMN n TO renamed", "UPDATE t SET renamed = 5 WHERE id = 1")
		w.reaches(cdc.Stopped, "no longer has column n")
		w.run("tables: [{from: t, where: id < 3, columns: {n: renamed}}]")
		w.shows("SELECT * FROM t", "1 5 7 9")
		w.run("tables: [{from: t, columns: {id: id + 1, n: renamed}}]")
		w.reaches(cdc.Stopped, "the key of table t is computed otherwise", "generation")
	})
}

func TestAddedMapping(t *testing.T) {
	onEachSource(t, func(w *world) {
		w.mirror()
		w.stop()
		w.table("u", "id INT PRIMARY KEY")
		w.change("INSERT INTO u VALUES (1)", "ALTER TABLE u ADD COLUMN n INT DEFAULT 2", "UPDATE t SET n = 3")
		w.run("tables: [{from: t}, {from: u}]")
		w.reaches(cdc.Stopped, "table u does not exist", "CREATE TABLE")
		w.exec("CREATE TABLE u (id INT PRIMARY KEY, n INT)")
		w.shows("SELECT * FROM t JOIN u USING (id)", "1 3 2")
		w.change("UPDATE u SET n = 4")
		w.shows("SELECT * FROM u", "1 4")
	})
}

func TestWhatMySQLLogsBesideRows(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.change("CREATE TABLE parent (id INT PRIMARY KEY, doc JSON); INSERT INTO parent VALUES (1, '{}'), (2, '{\"a\": 1}')")
	w.mirror()
	w.change("ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES parent (id) ON DELETE CASCADE", "ANALYZE TABLE t", "OPTIMIZE TABLE t", "FLUSH BINARY LOGS",
		"CREATE TRIGGER noted BEFORE INSERT ON t FOR EACH ROW SET NEW.id = NEW.id + 1", "CREATE VIEW v AS SELECT * FROM t", "CREATE TABLE copied AS SELECT * FROM t",
		"SET binlog_transaction_compression = ON; UPDATE parent SET doc = '[]' WHERE id = 1; SET binlog_transaction_compression = OFF",
		"XA START 'y'; INSERT INTO parent VALUES (3, NULL); XA END 'y'; XA PREPARE 'y'; XA COMMIT 'y'",
		"BEGIN; INSERT INTO t VALUES (1, 2); SAVEPOINT s; INSERT INTO t VALUES (8, 2); ROLLBACK TO s; COMMIT", "DELETE FROM parent WHERE id = 1",
		"XA START 'a'; INSERT INTO t VALUES (10, 2); XA END 'a'; XA PREPARE 'a'; XA ROLLBACK 'a'",
		"XA START 'b'; INSERT INTO t VALUES (20, 2); XA END 'b'; XA PREPARE 'b'; XA COMMIT 'b'",
		"XA START 'c'; INSERT INTO t VALUES (30, 2); XA END 'c'; XA COMMIT 'c' ONE PHASE")
	w.shows("SELECT * FROM t ORDER BY id", "2 2", "21 2", "31 2")
	if s := w.status(); s.LastError != "" || s.Copied != 1 {
		t.Errorf("%+v", s)
	}
}

func TestMySQLSetUpWronglyOrPurged(t *testing.T) {
	t.Parallel()
	w := worldOf(t, testenv.SourceMySQL(t).NewDatabase(t), "e", "")
	w.mirror()
	w.pause()
	w.change("SET GLOBAL binlog_row_metadata = MINIMAL")
	w.resume()
	w.reaches(cdc.Stopped, "SET PERSIST binlog_row_metadata = FULL")
	w.change("SET GLOBAL binlog_row_metadata = FULL")
	w.reaches(cdc.Streaming)

	reader := w.source.ReadOnlyURL(t)
	w.open("pipelines:\n" + pipeline("shop", reader, plain))
	w.resume()
	w.reaches(cdc.Stopped, "GRANT REPLICATION SLAVE")
	w.change("GRANT REPLICATION SLAVE ON *.* TO reader", "UPDATE t SET n = 2")
	w.shows("SELECT * FROM t", "1 2")

	w.pause()
	w.change("UPDATE t SET n = 3", "FLUSH BINARY LOGS")
	w.eventually(func() string {
		w.change("PURGE BINARY LOGS TO '" + strings.Fields(w.lines(w.source.DB, "SHOW BINARY LOG STATUS")[0])[0] + "'")
		return strings.Join(w.lines(w.source.DB, "SHOW BINARY LOGS")[1:], "")
	})
	w.resume()
	w.shows("SELECT * FROM t", "1 3")
	w.reaches(cdc.Streaming, "purged")
	w.pause()
	w.change("RESET BINARY LOGS AND GTIDS")
	w.resume()
	w.reaches(cdc.Stopped, "another server or was restored")
	w.run("generation: 2\n" + plain)
	w.shows("SELECT * FROM t", "1 3")
	w.run(plain)
	w.reaches(cdc.Stopped, "write generation: 2")

	certificate := w.source.Server.UseTLS(t)
	w.change("ALTER USER reader REQUIRE SSL", "UPDATE t SET n = 4")
	w.open("pipelines:\n" + pipeline("shop", reader+"?tls=verify-ca&tls_ca="+certificate.CertFile, "generation: 3\n"+plain))
	w.resume()
	w.shows("SELECT * FROM t", "1 4")
}

func TestSourcesWithoutALog(t *testing.T) {
	t.Parallel()
	for server, says := range map[*testenv.Server]string{testenv.MySQL(t): "--log-bin", testenv.Postgres(t): "wal_level = logical"} {
		w := worldOf(t, server.NewDatabase(t), "e", "")
		w.run(plain)
		w.reaches(cdc.Stopped, says)
	}
}

func TestPostgresAccountThatOwnsNothing(t *testing.T) {
	w := newWorld(t, schema.Postgres, "e", "")
	w.change("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
	w.exec("CREATE TABLE t (id INT PRIMARY KEY)")
	w.open("pipelines:\n" + pipeline("shop", w.source.ReadOnlyURL(t), plain))
	w.resume()
	w.reaches(cdc.Stopped, "as their owner, run CREATE PUBLICATION")
	_, remedy, _ := strings.Cut(w.status().LastError, "as their owner, run ")
	w.change(remedy)
	w.reaches(cdc.Stopped, "attribute REPLICATION")
	w.change("ALTER ROLE reader REPLICATION", "INSERT INTO t VALUES (2)")
	w.shows("SELECT id FROM t ORDER BY 1", "1", "2")
}

func TestMistakesInAMapping(t *testing.T) {
	w := newWorld(t, schema.Postgres, "e", "")
	w.change("CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL, code VARCHAR(9) NOT NULL UNIQUE, price NUMERIC); CREATE TABLE heap (id INT)")
	w.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE heap (id INT); CREATE TABLE by_code (code VARCHAR(9) PRIMARY KEY)",
		"CREATE TABLE two (id INT PRIMARY KEY, n INT UNIQUE); CREATE TABLE wide (id INT PRIMARY KEY, more INT NOT NULL)",
		"CREATE TABLE dim (k INT AUTO_INCREMENT PRIMARY KEY, id INT, since DATE, upto DATETIME)")
	for mapping, says := range map[string]string{
		"{from: nothing, to: t}":                                              "the source has no table nothing",
		"{from: heap, to: t}":                                                 "give it a primary key",
		"{from: t, to: heap}":                                                 "table heap has no primary key",
		"{from: t, columns: {m: n}}":                                          "topology.yaml:12:32: table t has no column m; its columns are id, n",
		"{from: t, columns: {n: eu}}":                                         `source table t has id, n, code, price, and a text is written as "'text'"`,
		"{from: t, columns: {n: n +}}":                                        "SQL syntax",
		"{from: t, columns: {n: (SELECT MAX(id) FROM t)}}":                    "topology.yaml:12:35: ",
		"{from: t, columns: {n: YEAR(NOW())}}":                                "depends on the clock or on chance",
		"{from: t, columns: {n: RAND()}}":                                     "depends on the clock or on chance",
		"{from: t, columns: {n: price * 2}}":                                  "CAST(price AS DECIMAL(precision, scale))",
		"{from: t, columns: {id: n}}":                                         "does not tell the rows of t apart; compute it from all of (id) or (code)",
		"{from: t, where: n > 0}":                                             "REPLICA IDENTITY FULL",
		"{from: t, to: by_code}":                                              "declare it COLLATE utf8mb4_0900_bin",
		"{from: t, to: two}":                                                  "may break its unique key on (n)",
		"{from: t, to: wide}":                                                 "nothing fills column more",
		"{from: t, to: dim, dimension: 1}":                                    "such as key: [customer_id]",
		"{from: t, to: dim, dimension: 1, key: id}":                           "CREATE INDEX by_source ON dim (id)",
		"{from: t, lookups: {n: {in: t, by: {id: n}}}}":                       "feed it with dimension: 1",
		"{from: t, to: dim, dimension: 2, valid_from: since, valid_to: upto}": "two columns of one type",
	} {
		w.run("tables: [" + mapping + "]")
		w.eventually(func() string {
			if w.status().State == cdc.Starting {
				return mapping + " has not started"
			}
			return ""
		})
		if s := w.status(); s.State != cdc.Stopped || !strings.Contains(s.LastError, says) {
			t.Errorf("%s: %s: %s\nwant %s", mapping, s.State, s.LastError, says)
		}
	}
	if left := w.lines(w.source.DB, "SELECT pubname FROM pg_publication UNION SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"); left != nil {
		t.Errorf("a mapping that cannot run left %s on the source", left)
	}
}
