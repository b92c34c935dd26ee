package cdc_test

import (
	"strings"
	"testing"

	"kintsugi/ingest/cdc"
	"kintsugi/testenv"
)

// The parts share a server, and the last ones change its log.
func TestMariaDB(t *testing.T) {
	t.Parallel()
	server := testenv.SourceMariaDB(t)
	for _, part := range []struct {
		name string
		test func(*world)
	}{{"values", mariaDBValues}, {"statements", mariaDBStatements}, {"positions", mariaDBPositions}} {
		t.Run(part.name, func(t *testing.T) { part.test(worldOf(t, server.NewDatabase(t), "e", "")) })
	}
}

func mariaDBValues(w *world) {
	w.change(`CREATE TABLE t (id INT PRIMARY KEY, y YEAR, a TINYINT UNSIGNED, j BIT(9), b SMALLINT, e BIGINT UNSIGNED, g DECIMAL(30,10), h FLOAT, place POINT,
k CHAR(5) COLLATE utf8mb4_uca1400_ai_ci, l VARCHAR(300) COLLATE latin1_swedish_nopad_ci, m TEXT UNIQUE, n BINARY(4), p ENUM('x','é') CHARACTER SET latin1,
q SET('a','b','c'), r DATE, s DATETIME(6), u TIMESTAMP(3) NULL, v TIME(2), doc JSON, twice INT AS (id * 2) VIRTUAL, hidden INT INVISIBLE)`,
		`INSERT INTO t VALUES (1, 2024, 255, 257, -32768, 18446744073709551615, -12345678901234567890.0123456789, 1.1, POINT(1, 2), 'ü  ', 'Straße € ', '😀',
0x6100, 'é', 'c,a', '1000-01-01', '9999-12-31 23:59:59.999999', '2038-01-19 03:14:07.123', '-838:59:58.01', '{"b":  1}', DEFAULT)`,
		"INSERT INTO t (id) VALUES (2)",
		"CREATE TABLE own (id UUID PRIMARY KEY, n INT, four INET4, six INET6)",
		`INSERT INTO own VALUES ('123e4567-e89b-12d3-a456-426655440000', 1, '10.0.0.0', '2001:db8::'), ('00000000-0000-0000-0000-000000000000', 2, '0.0.0.0', '::'),
('018f4e2a-7b3c-7d4e-8f50-a1b2c3d4e5f6', 3, NULL, '::ffff:1.2.3.4'), ('f81d4fae-7dec-41d0-a765-00a0c91e6bf6', 4, '255.1.2.3', '::1.2.3.4'),
(UUID(), 5, NULL, '1:0:2:3:4:5:6:7'), (UUID(), 6, NULL, '::1'), (UUID(), 7, NULL, '1:0:0:2:0:0:3:4'), (UUID(), 8, NULL, '1:2:3:4:5:6:7:8')`,
		"CREATE TABLE padded (code VARCHAR(5) COLLATE utf8mb4_general_nopad_ci PRIMARY KEY, n INT); INSERT INTO padded VALUES ('a', 1), ('a ', 2), ('B', 3)",
		"CREATE TABLE versioned (id INT PRIMARY KEY) WITH SYSTEM VERSIONING; CREATE TABLE packed (id INT PRIMARY KEY, body TEXT COMPRESSED)",
		"CREATE SEQUENCE counter")
	w.run("chunk_rows: 2\n" + everything)
	same := func() {
		w.Helper()
		w.mirrors("SELECT *, hidden FROM t ORDER BY id")
		w.mirrors("SELECT * FROM own ORDER BY n")
		w.mirrors("SELECT * FROM padded ORDER BY n")
	}
	same()
	copied := w.status().Copied
	w.change("INSERT INTO packed VALUES (1, REPEAT('x', 500)); SELECT NEXTVAL(counter)",
		"UPDATE t SET id = id + 10, hidden = 1; UPDATE own SET n = n + 10; UPDATE padded SET n = n + 10")
	same()
	if s := w.status(); s.Copied != copied {
		w.Errorf("the log did not bring the changes: %+v", s)
	}
	w.lists("verify", "own matches")
	w.lists("tables", "versioned passed over", "system versioning")
	w.lists("tables", "packed passed over", "COMPRESSED")
}

func mariaDBStatements(w *world) {
	const rows = "SELECT * FROM t ORDER BY id"
	w.change("CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE old (id INT PRIMARY KEY) ENGINE = MyISAM; INSERT INTO t VALUES (1, 1)")
	w.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE old (id INT PRIMARY KEY)")
	w.run("tables: [{from: t}, {from: old}]")
	w.mirrors(rows)
	w.change("BEGIN; INSERT INTO t VALUES (2, 2); SAVEPOINT s; INSERT INTO t VALUES (8, 2); ROLLBACK TO s; COMMIT", "INSERT INTO old VALUES (1)",
		"XA START 'a'; INSERT INTO t VALUES (10, 2); XA END 'a'; XA PREPARE 'a'; XA ROLLBACK 'a'",
		"XA START 'b'; INSERT INTO t VALUES (20, 2); XA END 'b'; XA PREPARE 'b'; XA COMMIT 'b'",
		"XA START 'c'; INSERT INTO t VALUES (30, 2); XA END 'c'; XA COMMIT 'c' ONE PHASE",
		"CREATE TABLE other AS SELECT * FROM t; CREATE OR REPLACE TABLE other AS SELECT 1 AS one; FLUSH BINARY LOGS; ALTER TABLE t ADD INDEX (n); ANALYZE TABLE t",
		"SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10; INSERT INTO t SELECT seq, 3 FROM seq_40_to_60; SET GLOBAL log_bin_compress = OFF")
	w.mirrors(rows)
	w.mirrors("SELECT * FROM old")
	if s := w.status(); s.LastError != "" || s.Copied != 1 {
		w.Errorf("%+v", s)
	}
	for _, unlogged := range []string{
		"ALTER IGNORE TABLE t ADD UNIQUE (n)",
		"CREATE OR REPLACE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (5, 5)",
		"SET STATEMENT max_statement_time = 100 FOR TRUNCATE t; INSERT INTO t VALUES (6, 6)",
		"SET binlog_format = STATEMENT; UPDATE t SET n = 7; SET binlog_format = ROW",
	} {
		w.change(unlogged)
		w.mirrors(rows)
	}
}

func mariaDBPositions(w *world) {
	w.mirror()
	// A failover changes the server within a domain.
	w.change("SET server_id = 7; UPDATE t SET n = 2; SET gtid_domain_id = 3; UPDATE t SET n = 3; SET server_id = 1, gtid_domain_id = 0")
	w.shows("SELECT * FROM t", "1 3")
	w.pause()
	w.change("UPDATE t SET n = 4")
	w.source.Server.Stop()
	w.source.Server.Start(w)
	w.resume()
	w.shows("SELECT * FROM t", "1 4")
	if s := w.status(); s.Copied != 1 {
		w.Errorf("%+v", s)
	}

	w.open("pipelines:\n" + pipeline("shop", w.source.ReadOnlyURL(w), "generation: 2\n"+plain))
	w.resume()
	w.reaches(cdc.Stopped, "GRANT REPLICATION SLAVE")
	w.change("GRANT REPLICATION SLAVE ON *.* TO reader", "UPDATE t SET n = 5")
	w.shows("SELECT * FROM t", "1 5")

	w.pause()
	w.change("UPDATE t SET n = 6", "FLUSH BINARY LOGS")
	w.eventually(func() string {
		w.change("PURGE BINARY LOGS TO '" + strings.Fields(w.lines(w.source.DB, "SHOW MASTER STATUS")[0])[0] + "'")
		return strings.Join(w.lines(w.source.DB, "SHOW BINARY LOGS")[1:], "")
	})
	w.resume()
	w.shows("SELECT * FROM t", "1 6")
	w.reaches(cdc.Streaming, "purged")
	w.behindItsBack("SET GLOBAL binlog_format = MIXED")
	w.reaches(cdc.Stopped, "--binlog-format=ROW")
	w.behindItsBack("SET GLOBAL binlog_format = ROW", "RESET MASTER")
	w.reaches(cdc.Stopped, "another server or was restored")
	w.call("copy")
	w.change("UPDATE t SET n = 7")
	w.shows("SELECT * FROM t", "1 7")
}
