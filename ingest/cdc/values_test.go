package cdc_test

import (
	"testing"

	"kintsugi/ingest/cdc"
	"kintsugi/schema"
)

func TestEveryMySQLTypeByCopyAndByLog(t *testing.T) {
	w := newWorld(t, schema.MySQL, "m", "")
	const columns = `id INT PRIMARY KEY, y YEAR, a TINYINT UNSIGNED, b SMALLINT, c MEDIUMINT UNSIGNED, d INT UNSIGNED, e BIGINT UNSIGNED, f BIGINT, g DECIMAL(30,10),
h FLOAT, i DOUBLE, j BIT(64), k CHAR(5), l VARCHAR(300) CHARACTER SET latin1, m TEXT, n BINARY(4), o BLOB,
p ENUM('x','é') CHARACTER SET latin1, q SET('a','b','c'), r DATE, s DATETIME(6), u TIMESTAMP(3) NULL, v TIME(2), doc JSON`
	w.table("t", columns)
	w.exec("CREATE TABLE t (" + columns + ")")
	w.change(`INSERT INTO t VALUES (1, 2024, 255, -32768, 16777215, 4294967295, 18446744073709551615, -9223372036854775808, -12345678901234567890.0123456789,
1.1, 1e-300, 0xFFFFFFFFFFFFFFFE, 'ü  ', 'Straße €', '😀', 0x6100, 0x00FF00, 'é', 'c,a', '1000-01-01', '9999-12-31 23:59:59.999999', '2038-01-19 03:14:07.123', '-838:59:58.01',
JSON_OBJECT('b', 1.25, 'aa', JSON_ARRAY(1e0, 1e19, 18446744073709551615, -70000, NULL, TRUE, 'é"\n<😀'), 'day', DATE '2024-02-29',
'exact', JSON_ARRAY(12345678901.123456789, -0.50, 0.000, 1000000000000000000.000000001, CAST(7 AS UNSIGNED), 5000000000, 0x00FF, REPEAT(0xAB, 60)),
'times', JSON_ARRAY(TIME '-00:00:00.5', TIME '-838:59:59', TIME '100:30:00', TIMESTAMP '2024-03-01 10:20:30.5'),
'large', JSON_ARRAY(REPEAT('x', 70000), -70000, 4000000000, FALSE))),
(2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '', '', '', '', '', 'x', '', '1969-12-31', '1969-12-31 23:59:59.5', '1970-01-01 00:00:01', '00:00:00', 'null');
INSERT INTO t (id) VALUES (3)`)
	w.run("tables: [{from: t}]")
	const all = "SELECT *, JSON_TYPE(doc->'$.day'), JSON_TYPE(doc->'$.exact[1]'), JSON_TYPE(doc->'$.exact[4]') FROM t ORDER BY id"
	w.mirrors(all)
	w.change("UPDATE t SET id = id + 10")
	w.mirrors(all)

	// Each engine gives back what it was given, so that the checksums agree.
	w.change("ALTER TABLE t ADD COLUMN width FLOAT(7,2) DEFAULT 5.3, ADD COLUMN padded INT(5) ZEROFILL DEFAULT 7")
	for _, layout := range []string{"m", "p", "e"} {
		copied := worldOf(t, w.source, layout, "")
		copied.run(everything)
		copied.mirrors("SELECT * FROM t ORDER BY id")
		copied.is(copied.call("verify"), "t matches from t; rows: 3")
	}
}

func TestTargetComputesAndChecksItsRows(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.table("t", "id INT PRIMARY KEY, n INT, twice INT")
	w.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT CHECK (n > 0), twice INT AS (n * 2) NOT NULL)")
	w.change("INSERT INTO t VALUES (1, 1, 0), (2, 2, 0)")
	w.run("tables: [{from: t}]")
	w.change("UPDATE t SET n = 5 WHERE id = 2")
	w.shows("SELECT * FROM t ORDER BY id", "1 1 2", "2 5 10")
	w.change("UPDATE t SET n = 0")
	w.reaches(cdc.Stopped, "t_chk_1")
}

func TestCopyByKeysOfEveryOrder(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	const columns = "e ENUM('z','a'), s VARCHAR(3), b VARBINARY(2), d DATETIME(1), n BIGINT UNSIGNED, PRIMARY KEY (n, e, s, b, d)"
	w.table("t", columns)
	w.exec("CREATE TABLE t (" + columns + ")")
	w.change(`INSERT INTO t SELECT 1 + n % 2, ELT(1 + n DIV 2 % 3, 'a', 'B', 'é'), UNHEX(ELT(1 + n DIV 6 % 2, '', 'FF')),
TIMESTAMP '2024-01-01 00:00:00' + INTERVAL n DIV 12 % 2 / 10 SECOND, 18446744073709551615 - n DIV 24 FROM ` + w.numbers(30))
	w.run("chunk_rows: 1\ntables: [{from: t}]")
	w.mirrors("SELECT * FROM t ORDER BY n, e, s, b, d")
	if copied := w.status().Copied; copied != 30 {
		t.Errorf("%d rows were copied", copied)
	}
}

func TestEveryPostgresTypeByCopyAndByLog(t *testing.T) {
	w := newWorld(t, schema.Postgres, "e", "")
	w.change("CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN price AS NUMERIC(6,2)")
	w.table("t", `id UUID PRIMARY KEY, a BOOL, b INT2, c INT8, d price, e NUMERIC, f FLOAT4, g FLOAT8, h MONEY, i CHAR(5), j BYTEA, k DATE, l TIMESTAMP,
m TIMESTAMPTZ, n TIME, o JSONB, p JSON, q mood, r INT[], s INTERVAL`)
	w.exec(`CREATE TABLE t (id CHAR(36) PRIMARY KEY, a BOOLEAN, b SMALLINT, c BIGINT, d DECIMAL(6,2), e DECIMAL(30,3), twice DECIMAL(30,4), f FLOAT, g DOUBLE, h DECIMAL(10,2),
i VARCHAR(5), j BLOB, k DATE, l DATETIME(6), m TIMESTAMP(6), n TIME(1), o JSON, p JSON, q VARCHAR(5), r TEXT, s TEXT)`)
	w.change(`INSERT INTO t VALUES (gen_random_uuid(), true, -1, 9223372036854775807, 1.5, 12345678901234567890.1235, 1.1, 1e-300, -1234.5, 'é ', '\x41ff', '0044-03-15',
'1969-12-31 23:59:59.5', '2024-06-01 12:00:00.25+02', '24:00', '{"bb": 1, "a": [1.5, null, 12345678901.123456789]}', '{"z":1,  "a":"é"}', 'glad', '{1,2}', '1 day')`)
	w.run(`tables: [{from: t, where: e IS NOT NULL, columns: {twice: "CAST(e AS DECIMAL(30,4)) * 2"}}]`)
	const all = "SELECT a, b, c, d, e, twice, f, g, h, i, HEX(j), k, l, m, n, o, p, q, r, s FROM t"
	const rest = ` 9223372036854775807 1.50 12345678901234567890.124 24691357802469135780.2470 1.1 1e-300 -1234.50 é 41FF 0044-03-15 1969-12-31 23:59:59.500000 ` +
		`2024-06-01 10:00:00.250000 24:00:00.0 {"a": [1.5, null, 12345678901.123456789], "bb": 1} {"a": "é", "z": 1} glad {1,2} 1 day`
	w.shows(all, "1 -1"+rest)
	w.change("UPDATE t SET a = false, id = gen_random_uuid()")
	w.shows(all, "0 -1"+rest)
}

func TestTimeZones(t *testing.T) {
	onEachSource(t, func(w *world) {
		w.table("t", "id INT PRIMARY KEY, instant "+w.either("TIMESTAMP, clock DATETIME", "TIMESTAMPTZ, clock TIMESTAMP"))
		w.exec("CREATE TABLE t (id INT PRIMARY KEY, instant TIMESTAMP, wall DATETIME, day DATE, clock DATETIME, meant TIMESTAMP)")
		// The first two instants have one clock time in New York.
		w.change("INSERT INTO t VALUES (1, '2024-11-03 05:30:00', '2024-01-01 12:00:00'), (2, '2024-11-03 06:30:00', '2024-07-01 12:00:00'), (3, '2024-01-01 02:00:00', NULL)")
		w.run("time_zone: America/New_York\ntables: [{from: t, columns: {wall: instant, day: DATE(instant), meant: clock}}]")
		for _, least := range []string{"0", "10"} {
			w.shows("SELECT instant, wall, day, clock, meant FROM t WHERE id > "+least+" ORDER BY id",
				"2024-11-03 05:30:00 2024-11-03 01:30:00 2024-11-03 2024-01-01 12:00:00 2024-01-01 17:00:00",
				"2024-11-03 06:30:00 2024-11-03 01:30:00 2024-11-03 2024-07-01 12:00:00 2024-07-01 16:00:00",
				"2024-01-01 02:00:00 2023-12-31 21:00:00 2023-12-31 NULL NULL")
			w.change("UPDATE t SET id = id + 10")
		}
	})
}

func TestAnotherTimeZoneUnderAKey(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.change("CREATE TABLE t (id INT PRIMARY KEY, instant TIMESTAMP); INSERT INTO t VALUES (1, '2024-01-01 23:00:00')")
	w.exec("CREATE TABLE t (id INT, day DATE, PRIMARY KEY (id, day))")
	const tables = "tables: [{from: t, columns: {day: DATE(instant)}}]"
	w.run(tables)
	w.shows("SELECT * FROM t", "1 2024-01-01")
	w.run("time_zone: Asia/Tokyo\n" + tables)
	w.reaches(cdc.Stopped, "the key of table t is computed otherwise")
	w.run("generation: 2\ntime_zone: Asia/Tokyo\n" + tables)
	w.shows("SELECT * FROM t", "1 2024-01-02")
}

func TestValuesThatCannotBeHeld(t *testing.T) {
	onEachSource(t, func(w *world) {
		w.table("t", "id INT PRIMARY KEY, day DATE, unread DATE")
		w.exec("CREATE TABLE t (id INT PRIMARY KEY, day DATE)")
		lenient, invalid := w.either("SET sql_mode = ''; ", ""), w.either("'0000-00-00'", "'infinity'")
		w.change(lenient + "INSERT INTO t VALUES (1, NULL, " + invalid + ")")
		w.run("tables: [{from: t}]")
		w.shows("SELECT * FROM t", "1 NULL")
		w.change("INSERT INTO t VALUES (2, '2024-01-01', NULL)", lenient+"INSERT INTO t VALUES (3, "+invalid+", NULL), (4, "+w.either("'2024-02-00'", "'0001-01-01 BC'")+", NULL)")
		w.reaches(cdc.Stopped, "row id = 3: column day has "+invalid, "invalid_as_null: true")
		w.refuses("SELECT id FROM t", "pipeline shop has stopped")
		w.run("invalid_as_null: true\ntables: [{from: t}]")
		w.shows("SELECT * FROM t ORDER BY 1", "1 NULL", "2 2024-01-01", "3 NULL", "4 NULL")
	})
}
