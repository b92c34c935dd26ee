package endpoint

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kintsugi/testenv"
)

var catalogTables = []string{
	everyType,
	"CREATE TABLE parent (id INT PRIMARY KEY, code INT NOT NULL, UNIQUE KEY by_code (code, id))",
	"CREATE TABLE child (id INT NOT NULL AUTO_INCREMENT PRIMARY KEY, p INT, code INT, `odd``name` INT DEFAULT (1), " +
		"CONSTRAINT up FOREIGN KEY (p) REFERENCES parent (id) ON DELETE CASCADE, FOREIGN KEY (code, p) REFERENCES parent (code, id) ON UPDATE SET NULL)",
	"CREATE TABLE Latin (a VARCHAR(3), b VARCHAR(3) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_ai_ci, c INT NOT NULL, UNIQUE KEY (c)) CHARSET latin1",
	"CREATE TABLE bytewise (a VARCHAR(3), t TEXT) COLLATE utf8mb4_bin",
	"CREATE TABLE touched (at DATETIME(3) DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3))",
}

func TestCatalogIsMySQLs(t *testing.T) {
	pair := newTwins(t, catalogTables...)
	for _, table := range []string{"every", "parent", "child", "Latin", "bytewise", "touched", "missing"} {
		pair.agree(t, "SHOW CREATE TABLE "+table, "DESCRIBE $db."+table, "SHOW FULL COLUMNS FROM "+table+" FROM $db")
	}
	pair.agree(t,
		"SHOW TABLES", "SHOW FULL TABLES FROM $db", "SHOW TABLES LIKE '%l%'", "SHOW TABLES LIKE ''", "SHOW TABLES FROM nowhere",
		"SHOW FULL TABLES WHERE Tables_in_$db = 'child' OR Table_type <> 'BASE TABLE'", "SHOW TABLES WHERE nothing",
		"SHOW TABLES FROM information_schema LIKE 'COLUMNS'",
		"SHOW COLUMNS FROM every LIKE 'D_'", "SHOW FIELDS FROM every WHERE `Null` = 'no' AND Type LIKE '%int%'", "DESC every 't%'", "DESC every js",
		"SHOW INDEX FROM Latin", "SHOW KEYS FROM parent WHERE Seq_in_index = 2", "SHOW TABLE STATUS LIKE 'none'",
		"SHOW DATABASES LIKE '$db'", "SHOW SCHEMAS WHERE `Database` = 'information_schema'",
		"SHOW CREATE DATABASE $db", "SHOW CREATE SCHEMA IF NOT EXISTS `$db`", "SHOW CREATE DATABASE information_schema",
		"SHOW TRIGGERS LIKE 'child'", "SHOW EVENTS", "SHOW FUNCTION STATUS WHERE Db = '$db'", "SHOW PROCEDURE STATUS LIKE 'none'",
		"SHOW CHARSET", "SHOW COLLATION WHERE Charset IN ('latin1', 'ascii', 'binary')", "SHOW COLLATION LIKE 'utf8mb4_0900%'",
		"SELECT ID, COLLATION_NAME, CHARACTER_SET_NAME FROM information_schema.collations ORDER BY ID",
		"SHOW VARIABLES LIKE 'SQL\\_mode'", "SHOW VARIABLES WHERE Variable_name IN ('autocommit', 'sql_select_limit')",
		"SELECT * FROM information_schema.schemata WHERE schema_name = DATABASE()",
		"SELECT table_name, table_type, engine, table_collation, table_comment FROM information_schema.tables WHERE table_schema = '$db' ORDER BY 1",
		"SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = '$db' AND table_name = 'latin'",
		"SELECT * FROM information_schema.columns WHERE table_schema = '$db' ORDER BY table_name, ordinal_position",
		"SELECT table_name FROM INFORMATION_SCHEMA.Columns WHERE table_schema = '$db' AND column_name = 'CODE' ORDER BY 1",
		"SELECT table_name, non_unique, index_name, seq_in_index, column_name, nullable FROM information_schema.statistics "+
			"WHERE table_schema = '$db' ORDER BY 1, 3, 4",
		"SELECT * FROM information_schema.table_constraints WHERE table_schema = '$db' ORDER BY table_name, constraint_name",
		"SELECT * FROM information_schema.key_column_usage WHERE table_schema = '$db' ORDER BY table_name, constraint_name, ordinal_position",
		"SELECT * FROM information_schema.referential_constraints WHERE constraint_schema = '$db' ORDER BY constraint_name",
		"SELECT * FROM information_schema.routines WHERE routine_schema = '$db'",
		"SELECT * FROM information_schema.views WHERE table_schema = '$db'",
		"SELECT word FROM information_schema.keywords WHERE reserved = 1 AND word LIKE 'SE%' ORDER BY 1",
		"SET sql_mode = 'ANSI_QUOTES', time_zone = '-03:00'", "SHOW CREATE TABLE every", "SHOW CREATE TABLE child",
		"SET sql_select_limit = 2", "SHOW TABLES",
	)
}

func TestViewsAreListed(t *testing.T) {
	pair := newTwins(t, catalogTables[1], "CREATE SQL SECURITY INVOKER VIEW codes (c, n) AS SELECT code, COUNT(*) FROM parent GROUP BY code")
	pair.agree(t, "SHOW FULL TABLES", "SHOW CREATE VIEW parent", "SHOW CREATE VIEW missing", "SHOW INDEX FROM codes",
		"SELECT table_name, table_type, engine, table_rows, table_comment FROM information_schema.tables WHERE table_schema = '$db' ORDER BY 1",
		"SELECT column_name, column_type, is_nullable FROM information_schema.columns WHERE table_schema = '$db' AND table_name = 'codes' ORDER BY 1",
		"SELECT table_name, check_option, is_updatable, security_type FROM information_schema.views WHERE table_schema = '$db'")
	for _, kind := range []string{"VIEW", "TABLE"} {
		pair.ours.connect(t, "").want("SHOW CREATE "+kind+" codes", "View|Create View|character_set_client|collation_connection\n"+
			"codes|CREATE ALGORITHM=UNDEFINED DEFINER=`boss`@`%` SQL SECURITY INVOKER VIEW `codes` (`c`,`n`) AS "+
			"SELECT code, COUNT(*) FROM parent GROUP BY code|utf8mb4|utf8mb4_0900_ai_ci")
	}
}

func TestSystemTablesHoldWhatTheyDeclare(t *testing.T) {
	_, admin := serve(t, "shop")
	c := admin.connect(t, "")
	c.exec(catalogTables...)
	required := must(c.ask("SELECT table_name, column_name FROM information_schema.columns " +
		"WHERE table_schema = 'information_schema' AND is_nullable = 'NO'"))(t)
	for _, line := range strings.Split(required, "\n")[1:] {
		table, column, _ := strings.Cut(line, "|")
		answer, err := c.ask(fmt.Sprintf("SELECT `%s` FROM information_schema.%s", column, table))
		if err != nil || slices.Contains(strings.Split(answer, "\n"), "NULL") {
			t.Errorf("%s.%s holds NULL, or cannot be read: %v", table, column, err)
		}
	}
	c.want("SHOW DATABASES", "Database\ninformation_schema\nshop")
	c.want("SHOW TABLES LIKE 'kintsugi%'", "Tables_in_shop (kintsugi%)")
	c.want("SHOW TABLES WHERE Tables_in_shop = ?", "Tables_in_shop\nchild", "child")
	c.want("SHOW STATUS LIKE 'Threads_running'", "Variable_name|Value\nThreads_running|1")
	c.want("SELECT engine FROM information_schema.engines", "ENGINE\nInnoDB")
	c.want("SELECT variable_value FROM performance_schema.session_variables WHERE variable_name = 'AUTOCOMMIT'", "variable_value\nON")
	admin.as("guest", "look").connect(t, "").want("SHOW GRANTS FOR CURRENT_USER()", "Grants for guest@%\nGRANT SELECT ON *.* TO `guest`@`%`")
	admin.database = ""
	admin.connect(t, "").want("SHOW TABLES", "error 1046 3D000")
}

func TestSizesAndCardinalities(t *testing.T) {
	_, admin := serve(t, "shop")
	c := admin.connect(t, "")
	fillNumbers(c)
	c.exec("CREATE TABLE t (id INT PRIMARY KEY, kind INT, name VARCHAR(200), KEY by_kind (kind, name))")
	const keys = "SELECT GROUP_CONCAT(cardinality ORDER BY column_name) n FROM information_schema.statistics WHERE table_name = 't'"
	const ofTable = " FROM information_schema.tables WHERE table_name = 't'"
	c.want(keys, "n\n0,0,0")
	c.want("SELECT avg_row_length a, data_length d, index_length i"+ofTable, "a|d|i\n0|16384|16384")

	c.exec("INSERT INTO t SELECT n, n % 5, REPEAT(n % 2, 180) FROM numbers")
	await(t, "a listing to renew the statistics", func() bool { return c.value("SELECT table_rows"+ofTable) == "1000" })
	c.want(keys, "n\n1000,5,10")
	c.want("SELECT data_length BETWEEN 180000 AND 240000 d, avg_row_length BETWEEN 180 AND 240 a"+ofTable, "d|a\n1|1")
}

func TestDumpMissesNoTable(t *testing.T) {
	cluster := testenv.NewCluster(t, "mm", testUsers+"tables: {lopsided: {scattered: true}}")
	cluster.Shards[0].Exec(t, "CREATE TABLE lopsided (id INT PRIMARY KEY)")
	admin := serveCluster(t, cluster).admin
	c := admin.connect(t, "")
	c.want("SHOW TABLES", "Tables_in_shop\nlopsided")
	c.want("SELECT table_comment LIKE '%missing on shard s2%' why FROM information_schema.tables WHERE table_schema = 'shop'", "why\n1")
	_, err := admin.stock(t, "mysqldump", "", "--single-transaction", "--no-tablespaces", "--set-gtid-purged=OFF", "shop")
	if !strings.Contains(fmt.Sprint(err), "missing on shard s2") {
		t.Errorf("the dump of a table that cannot be read: %v", err)
	}

	unreached := []string{cluster.Shards[0].URLAt(testenv.FreePort(t))}
	serveCluster(t, testenv.ClusterOf(t, unreached, testUsers)).admin.connect(t, "").want("SHOW TABLES", "error 1429 HY000")
}

func TestDefinitionKeepsTheCounter(t *testing.T) {
	const show = "SHOW CREATE TABLE ledger"
	newTwins(t, ledger).agree(t, show, funds, "DELETE FROM ledger WHERE id > 6", show, "ALTER TABLE ledger AUTO_INCREMENT = 50", show,
		"TRUNCATE ledger", show, "CREATE TABLE later (id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 7", "SHOW CREATE TABLE later")
}
