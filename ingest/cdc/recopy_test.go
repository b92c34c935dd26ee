package cdc_test

import (
	"fmt"
	"testing"

	"kintsugi/ingest/cdc"
	"kintsugi/schema"
)

// converges makes each change unseen by the pipeline, which must then bring table t in step and say why it copied.
func (w *world) converges(query string, changesAndCauses ...string) {
	w.Helper()
	for i := 0; i < len(changesAndCauses); i += 2 {
		w.behindItsBack(changesAndCauses[i])
		w.reaches(cdc.Streaming, "copied again", changesAndCauses[i+1])
		w.mirrors(query)
	}
}

func TestChangesThatTheLogLacks(t *testing.T) {
	const again = "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (5, 5), (6, 300)"
	const slots = " FROM pg_replication_slots WHERE database = current_database()"
	onEachSource(t, func(w *world) {
		w.mirror()
		const all = "SELECT * FROM t ORDER BY id"
		if !w.isMySQL() {
			w.converges(all,
				"DROP TABLE t; "+again, "has been replaced",
				"ALTER TABLE t ALTER n TYPE INT USING n * 100", "values rewritten",
				"ALTER PUBLICATION kintsugi_shop DROP TABLE t; UPDATE t SET n = 6", "out of the log",
				"ALTER TABLE t DROP n; ALTER TABLE t ADD n INT DEFAULT 2", "replaced by another",
				"UPDATE t SET n = 7; SELECT pg_drop_replication_slot(slot_name)"+slots, "no replication slot",
				"UPDATE t SET n = 8; COMMIT; SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn())"+slots, "was moved past")
			return
		}
		w.converges(all,
			"DROP TABLE t; "+again, "DROP TABLE",
			"CREATE TABLE _t_new (note TEXT, id INT PRIMARY KEY, n INT); INSERT INTO _t_new VALUES ('', 6, 300), (NULL, 7, NULL); "+
				"rename /* gh-ost */ table `t` to `_t_old`, `_t_new` to `t`; INSERT INTO t VALUES ('', 8, 8); ALTER TABLE t DROP note",
			"_t_old",
			"SET sql_mode = ''; ALTER TABLE t MODIFY n TINYINT NOT NULL; ALTER TABLE t MODIFY n INT; SET sql_mode = DEFAULT", "TINYINT",
			"ALTER TABLE t DROP n; ALTER TABLE t ADD n INT DEFAULT 6", "DROP n",
			"ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 2; ALTER TABLE t TRUNCATE PARTITION p1", "TRUNCATE PARTITION",
			"SET binlog_format = STATEMENT; INSERT INTO t VALUES (7, 7); SET binlog_format = ROW", "binlog_format",
			"SET binlog_row_image = MINIMAL; UPDATE t SET id = id + 10; SET binlog_row_image = FULL", "binlog_row_image = FULL",
			"SET binlog_transaction_compression = ON; UPDATE t SET n = 8; SET binlog_transaction_compression = OFF", "compression")
	})
}

func TestMySQLAltersThatRewriteValues(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.change(`CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(5), e ENUM('a', 'b'), d DECIMAL(6,3),
unread DECIMAL(6,3), twice DECIMAL(7,3) AS (unread * 2));
INSERT INTO t (id, s, e, d, unread) VALUES (1, 'Ж ', 'b', 1.234, 1.234)`)
	w.exec("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(9), e VARCHAR(9), d DECIMAL(9,3), twice DECIMAL(7,3))")
	w.run(plain)
	const all = "SELECT id, HEX(s), e, d FROM t"
	w.mirrors(all)
	w.converges("SELECT id, twice FROM t", "ALTER TABLE t MODIFY unread DECIMAL(6,1)", "MODIFY unread")
	w.behindItsBack("ALTER TABLE t DROP twice; ALTER TABLE t ADD twice DECIMAL(7,3) DEFAULT 0")
	w.mirrors("SELECT id, twice FROM t")

	copied := w.status().Copied
	w.change("ALTER TABLE t MODIFY s VARCHAR(7) COMMENT 'longer', MODIFY e ENUM('a', 'b', 'c'), MODIFY d DECIMAL(8,3)", "UPDATE t SET e = 'c'")
	w.mirrors(all)
	if w.status().Copied != copied {
		t.Errorf("wider columns had the table copied: %+v", w.status())
	}
	w.converges(all,
		"ALTER TABLE t MODIFY s CHAR(7)", "column s was redefined",
		"ALTER TABLE t MODIFY d DECIMAL(8,1); ALTER TABLE t MODIFY d DECIMAL(8,3)", "DECIMAL(8,1)",
		"SET sql_mode = ''; ALTER TABLE t CONVERT TO CHARSET latin1; ALTER TABLE t CONVERT TO CHARSET utf8mb4; SET sql_mode = DEFAULT", "latin1")
}

func TestCascadesFromAnotherDatabase(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	other := w.source.Server.NewDatabase(t)
	other.Exec(t, "CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (1), (2), (3)")
	w.mirror()
	w.change("INSERT INTO t VALUES (2, 2), (3, 3)",
		"ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES "+other.Name+".parent (id) ON DELETE CASCADE")
	other.Exec(t, "DELETE FROM parent WHERE id = 1")
	w.shows("SELECT id FROM t ORDER BY 1", "2", "3")
	other.Exec(t, "SET binlog_format = STATEMENT; DELETE FROM parent WHERE id = 2; SET binlog_format = ROW")
	w.shows("SELECT id FROM t", "3")
}

func TestColumnThatCannotBeRead(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.change("CREATE TABLE t (id INT PRIMARY KEY, s CHAR(2) CHARSET gbk); INSERT INTO t VALUES (1, '中')")
	w.exec("CREATE TABLE t (id INT PRIMARY KEY, s CHAR(2))")
	w.run(plain)
	w.reaches(cdc.Stopped, "column s", "gbk")
	w.change("ALTER TABLE t CONVERT TO CHARSET utf8mb4")
	w.shows("SELECT * FROM t", "1 中")
}

func TestPartitionsThatComeAndGo(t *testing.T) {
	w := newWorld(t, schema.Postgres, "e", "")
	w.change(`CREATE TYPE stage AS ENUM ('open', 'sent'); CREATE TABLE t (id INT PRIMARY KEY, s stage) PARTITION BY LIST (id);
CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2);
INSERT INTO t VALUES (1, 'open'), (2, 'sent')`)
	w.exec("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(9))")
	w.run(plain)
	const all = "SELECT id, s FROM t ORDER BY id"
	w.mirrors(all)
	w.behindItsBack("CREATE TABLE t3 PARTITION OF t FOR VALUES IN (3)", "ALTER TYPE stage ADD VALUE 'lost'")
	w.reaches(cdc.Streaming)
	w.change("INSERT INTO t VALUES (3, 'lost')")
	w.mirrors(all)
	if s := w.status(); s.Copied != 2 {
		t.Errorf("an empty partition or a new label had the table copied: %+v", s)
	}
	w.converges(all,
		"ALTER TYPE stage RENAME VALUE 'sent' TO 'shipped'", "spells its values otherwise",
		"ALTER TABLE t DETACH PARTITION t1; UPDATE t1 SET s = 'lost'; ALTER TABLE t ATTACH PARTITION t1 FOR VALUES IN (1)", "detached",
		"CREATE TABLE t4 (LIKE t); INSERT INTO t4 VALUES (4, 'open'); ALTER TABLE t ATTACH PARTITION t4 FOR VALUES IN (4)", "holds rows",
		"TRUNCATE t2", "truncated")
	w.change("DROP TABLE t3")
	w.mirrors(all)
}

func TestInheritedTables(t *testing.T) {
	w := newWorld(t, schema.Postgres, "e", "")
	w.change(`CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE child (extra INT, n INT, id INT PRIMARY KEY);
ALTER TABLE child INHERIT t; INSERT INTO t VALUES (1, 1); INSERT INTO child VALUES (0, 20, 2)`)
	w.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
	w.run(plain)
	const all = "SELECT id, n FROM t ORDER BY id"
	w.mirrors(all)
	w.change("INSERT INTO child VALUES (0, 30, 3); UPDATE t SET n = n + 1; DELETE FROM t WHERE id = 2")
	w.mirrors(all)
	w.converges(all,
		"INSERT INTO child SELECT 0, n, id FROM ONLY t; DELETE FROM ONLY t; INSERT INTO t VALUES (4, 4)", "in two tables",
		"CREATE TABLE grandchild (PRIMARY KEY (id)) INHERITS (child); INSERT INTO grandchild (id) VALUES (5)", "holds rows",
		"TRUNCATE ONLY t", "was truncated")
	w.change("INSERT INTO t VALUES (5, 0)")
	w.reaches(cdc.Stopped, "several rows with", "(5)")
	w.change("DELETE FROM grandchild")
	w.mirrors(all)
}

func TestPublicationThatWouldBreakItsSource(t *testing.T) {
	w := newWorld(t, schema.Postgres, "e", "")
	w.mirror()
	w.change("ALTER TABLE t DROP CONSTRAINT t_pkey, REPLICA IDENTITY DEFAULT")
	w.reaches(cdc.Stopped, "no replica identity")
	w.change("UPDATE t SET n = 2", "ALTER TABLE t ADD PRIMARY KEY (id), REPLICA IDENTITY FULL",
		"ALTER TABLE t ADD twice INT GENERATED ALWAYS AS (n * 2) STORED")
	w.shows("SELECT * FROM t", "1 2")
	w.change("UPDATE t SET n = n")

	w.exec("ALTER TABLE t ADD twice INT")
	if w.lines(w.source.DB, "SELECT 1 WHERE current_setting('server_version_num')::int < 180000") != nil {
		w.reaches(cdc.Stopped, "is generated", "(n * 2)")
		w.run("tables: [{from: t, columns: {twice: n * 2}}]")
	}
	w.shows("SELECT * FROM t", "1 2 4")
}

func TestMappingThatComesBack(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.change("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3), (4)")
	w.exec("CREATE TABLE t (id INT, region CHAR(2), PRIMARY KEY (id, region))", "INSERT INTO t VALUES (9, 'xx')")
	const all, tables = "SELECT * FROM t ORDER BY 1", `tables: [{from: t, columns: {region: "'%s'"}}]`
	w.run(fmt.Sprintf(tables, "eu"))
	w.shows(all, "1 eu", "2 eu", "3 eu", "4 eu", "9 xx")

	w.open("")
	w.change("DELETE FROM t WHERE id < 3")
	w.open("pipelines:\n" + pipeline("renamed", w.source.URL, fmt.Sprintf(tables, "eu")))
	w.resume()
	w.shows(all, "3 eu", "4 eu", "9 xx")
	w.open("pipelines:\n" + pipeline("renamed", w.source.URL, "generation: 2\n"+fmt.Sprintf(tables, "us")))
	w.resume()
	w.shows(all, "3 us", "4 us", "9 xx")
}

func TestTwoRowsWithOneKey(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.change("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a; INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (2)")
	w.exec("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE halves (id INT PRIMARY KEY)")
	w.run("tables: [{from: a, to: t}, {from: b, to: t}]")
	w.reaches(cdc.Stopped, "has the key id = 2")
	w.change("UPDATE b SET id = 3")
	w.exec("TRUNCATE t")
	const all = "SELECT id FROM t ORDER BY 1"
	w.shows(all, "1", "2", "3")
	w.behindItsBack("DELETE FROM a WHERE id = 1", "INSERT INTO b VALUES (1), (4)")
	w.shows(all, "1", "2", "3", "4")
	w.change("INSERT INTO a VALUES (4)")
	w.reaches(cdc.Stopped, "has the key id = 4")
	w.refuses(all, "has stopped")

	w.run("tables: [{from: b, to: halves, columns: {id: id DIV 2}}]")
	w.shows("SELECT id FROM halves ORDER BY 1", "0", "1", "2")
	w.change("INSERT INTO b VALUES (5)")
	w.reaches(cdc.Stopped, "has the key id = 2")
}

func TestEditedMappingSparesOtherSourcesRows(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.change("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a; INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (2)")
	w.exec("CREATE TABLE t (id INT PRIMARY KEY, origin CHAR(1), n INT)")
	const all = "SELECT * FROM t ORDER BY 1"
	const tables = `tables: [{from: a, to: t, where: %s, columns: {origin: "'a'", n: %s}}, {from: b, to: t, columns: {origin: "'b'"}}]`
	w.run(fmt.Sprintf(tables, "id < 2", "id"))
	w.shows(all, "1 a 1", "2 b NULL")

	// The row that the filter leaves out has the key of the other source's row.
	w.run(fmt.Sprintf(tables, "id < 2", "id * 10"))
	w.shows(all, "1 a 10", "2 b NULL")

	w.run(fmt.Sprintf(tables, "id < 3", "id * 10"))
	w.reaches(cdc.Stopped, "has the key id = 2")
}

func TestEditedMappingWithAComputedKey(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.change("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (2), (3)")
	w.exec("CREATE TABLE t (id INT PRIMARY KEY, origin CHAR(1))")
	const tables = `tables: [{from: t, where: %s, columns: {id: id DIV 2, %s}}]`
	w.run(fmt.Sprintf(tables, "id < 3", "origin: id"))
	w.shows("SELECT * FROM t", "1 2")
	w.run(fmt.Sprintf(tables, "id < 3", `origin: "'a'"`))
	w.shows("SELECT * FROM t", "1 a")
	w.run(fmt.Sprintf(tables, "id < 4", `origin: "'a'"`))
	w.reaches(cdc.Stopped, "has the key id = 1")
}

func TestLagAndStopsAsOtherRoutersSeeThem(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.mirror()
	const limited = "max_lag: 2s\n" + plain
	w.run(limited)
	w.reaches(cdc.Streaming)
	w.pause()
	w.refuses("SELECT * FROM t", "max_lag: 2s")
	// The source has been idle for longer than the limit.
	w.resume()
	w.shows("SELECT * FROM t", "1 1")

	w.change("ALTER TABLE t MODIFY n BIGINT", "UPDATE t SET n = 1 << 40")
	w.reaches(cdc.Stopped, "Out of range")
	w.open("pipelines:\n" + pipeline("shop", w.source.URL, plain))
	w.refuses("SELECT * FROM t", "pipeline shop has stopped")
}

func TestFactsWaitForAnotherPipelinesDimension(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.change(`CREATE TABLE customers (id INT PRIMARY KEY, city CHAR(9)); INSERT INTO customers VALUES (1, 'Oslo');
CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, placed TIMESTAMP(6))`)
	w.exec(`CREATE TABLE dim_customer (customer_key INT AUTO_INCREMENT PRIMARY KEY, id INT NOT NULL, city CHAR(4),
since DATETIME(6), upto DATETIME(6), KEY (id))`, "CREATE TABLE sales (id INT PRIMARY KEY, customer_key INT)")
	w.open("pipelines:\n" +
		pipeline("crm", w.source.URL, "tables: [{from: customers, to: dim_customer, key: id, dimension: 2, valid_from: since, valid_to: upto}]") +
		pipeline("shop", w.source.URL, "tables: [{from: orders, to: sales, "+
			"lookups: {customer_key: {in: dim_customer, by: {id: customer_id}, at: placed}}}]"))
	w.resume()
	const cities = "SELECT city FROM sales JOIN dim_customer USING (customer_key)"
	w.shows(cities)
	w.change("UPDATE customers SET city = 'Bergen'", "INSERT INTO orders VALUES (1, 1, CURRENT_TIMESTAMP(6))")
	w.reaches(cdc.Stopped, "too long")
	w.exec("ALTER TABLE dim_customer MODIFY city CHAR(9)")
	w.shows(cities, "Bergen")
}
