package endpoint

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const charsets = "SELECT @@character_set_client, @@character_set_connection, @@character_set_results, @@collation_connection"

func TestSettingsBehaveAsMySQLs(t *testing.T) {
	pair := newTwins(t, "CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL, s VARCHAR(9))",
		"INSERT INTO t VALUES (1, '2024-07-01 12:00:00', 'é'), (2, NULL, 'b')")
	pair.agree(t,
		charsets, "SET NAMES utf8", charsets, "SET NAMES 'utf8mb4' COLLATE 'utf8mb4_bin'", charsets, "SELECT 'a' = 'A'",
		"SET NAMES latin1 COLLATE utf8mb4_bin", charsets, "SET collation_connection = nonsense",
		"/*!40101 SET NAMES latin1 */", "SELECT s, HEX('\xe9') AS `\xe9` FROM t WHERE s = '\xe9'",
		"SET character_set_results = NULL", charsets, "SET character_set_results = binary, character_set_client = utf8mb4", charsets,
		"SET CHARACTER SET ascii", charsets, "SET character_set_connection = latin1", charsets,
	)
	pair.agree(t,
		"SET autocommit = OFF, session_track_schema = 1, sql_mode = CONCAT(@@sql_mode, ',pipes_as_concat')", "SELECT @@autocommit, @@sql_mode, 1 || 2",
		"SET sql_mode = TRADITIONAL", "SELECT @@sql_mode", "SET sql_mode = 'nonsense'", "SET sql_mode = NULL", "SET @@SQL_MODE := ''", "SELECT @@sql_mode",
		"SET sql_mode = 'NO_BACKSLASH_ESCAPES'", `SELECT 'a\'; SELECT 2`, "SET sql_mode = DEFAULT, autocommit = TRUE", "SELECT @@sql_mode, @@autocommit",
		"SET time_zone = 'Asia/Tokyo'", "SELECT at FROM t WHERE id = 1", "SET time_zone = 'Nowhere/Land'", "SET time_zone = SYSTEM", "SELECT @@time_zone",
		"SET SESSION sql_select_limit = 1", "SELECT id FROM t ORDER BY id", "SET sql_select_limit = 18446744073709551615", "SELECT @@sql_select_limit",
		"SET sql_select_limit = 'a'", "SET autocommit = 2", "SET autocommit = 1.0", "SET nonsense = 1", "SELECT @@nonsense", "SET version = 'x'",
		"SET max_connections = 10", "SET group_concat_max_len = 5, nonsense = 1", "SELECT @@group_concat_max_len",
		"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE",
		"SELECT @@transaction_isolation",
		"SET SESSION NET_READ_TIMEOUT = 86400, SESSION NET_WRITE_TIMEOUT = 86400, SQL_AUTO_IS_NULL = 0, information_schema_stats_expiry = 0",
	)
	pair.agree(t,
		"SET @i = 1, @d = 1.50, @f := 1e0 / 3, @s = 'É', @b = x'41', @t = DATE '2020-01-02', @n = NULL, @q = (SELECT MAX(id) FROM t)",
		"SELECT @i / 2, @d, @f, @s = 'e', @b = 'a', @t, @n, @q, @never", "SET @i = 5, @old = @i", "SELECT @I, @old",
		"SELECT id INTO @i FROM t WHERE id = 9", "SHOW WARNINGS",
		"SELECT nothing", "SHOW COUNT(*) ERRORS", "SELECT 1", "SHOW WARNINGS", "SELEC 1", "", "/* nothing */", "SELECT ?",
		"SELECT 1; SET @a = ';'; SELECT @a;", "SELECT 1; SELECT nothing; SET @a = 2", "SELECT @a",
		"USE nowhere", "USE information_schema", "SELECT DATABASE()", "CREATE DATABASE $db", "CREATE DATABASE IF NOT EXISTS $db",
	)
	pair.agree(t,
		"BEGIN WORK", "SAVEPOINT a", "SAVEPOINT b", "SELECT COUNT(*) FROM t", "ROLLBACK TO a", "RELEASE SAVEPOINT b", "RELEASE SAVEPOINT a", "COMMIT WORK",
		"START TRANSACTION READ ONLY", "INSERT INTO t (id) VALUES (3)", "ROLLBACK",
		"SET SESSION TRANSACTION READ ONLY", "INSERT INTO t (id) VALUES (3)", "DROP TABLE t", "SET SESSION TRANSACTION READ WRITE",
		"BEGIN", "CREATE TABLE u (a INT)", "INSERT INTO u VALUES (1), (2)", "SELECT ROW_COUNT()", "ROLLBACK", "SELECT COUNT(*) FROM u",
		"SET ROLE NONE", "SET ROLE DEFAULT", "SET ROLE ALL", "SET ROLE nobody", "SELECT CURRENT_ROLE()",
		"LOCK TABLES t READ /*!32311 LOCAL */", "UNLOCK TABLES",
	)
}

// The variables that a session cannot change must start as the router behaves, which is as MySQL does.
func TestVariablesAreMySQLs(t *testing.T) {
	p := newTwins(t)
	ours, judge := p.ours.connect(t, ""), p.judge.connect(t, "")
	for _, line := range strings.Split(must(ours.ask("SHOW VARIABLES"))(t), "\n")[1:] {
		name, initial, _ := strings.Cut(line, "|")
		listed, _ := judge.ask("SHOW VARIABLES WHERE Variable_name = '" + name + "'")
		_, value, exists := strings.Cut(listed, "\n"+name+"|")
		switch {
		case strings.HasPrefix(name, "kintsugi_"), name == "transaction_isolation":
		case !exists:
			t.Errorf("MySQL has no variable %s", name)
		case value == initial || beside.MatchString(name):
		default:
			if _, err := strconv.ParseUint(value, 10, 64); err != nil {
				value = "'" + value + "'"
			}
			// MySQL's value may be taken, or be out of any session's reach, but not be one that answers would not follow.
			answer, _ := ours.ask("SET " + name + " = " + value)
			if answer == "error 1235 42000" || name == "sql_mode" {
				t.Errorf("%s starts as %q, and in MySQL as %s", name, initial, value)
			}
		}
	}
}

// beside matches the variables that depend on the installation, or concern what Kintsugi lacks.
var beside = regexp.MustCompile(`^(character_set_|collation_|time_zone|timestamp|server_uuid)|thread|_server_version|secondary_engine|updatable_views`)

func TestWhatCannotBeHonouredIsRefused(t *testing.T) {
	_, admin := serve(t, "shop")
	c := admin.connect(t, "")
	c.exec("CREATE TABLE t (id INT PRIMARY KEY)")
	for _, statement := range []string{
		"SET GLOBAL time_zone = '+01:00'", "SET @@global.sql_mode = ''", "SET PERSIST sql_mode = ''",
		"SET div_precision_increment = 8", "SET lc_time_names = 'de_DE'", "SET default_week_format = 1", "SET sql_auto_is_null = 1", "SET timestamp = 1",
		"SELECT /*+ SET_VAR(sql_mode = 'NO_UNSIGNED_SUBTRACTION') */ 1", "SET NAMES gbk", "SET NAMES binary",
		"CREATE USER u IDENTIFIED BY 'p'", "GRANT ALL ON *.* TO u", "CALL p()",
		"CREATE PROCEDURE p() SELECT 1", "FLUSH TABLES WITH READ LOCK", "SHOW BINARY LOGS",
		"SELECT 1 INTO OUTFILE '" + t.TempDir() + "/out'",
	} {
		c.want(statement, "error 1235 42000")
	}
	if answer, _ := c.ask("SELECT LOAD_FILE('" + t.TempDir() + "/in')"); !strings.HasPrefix(answer, "error") {
		t.Errorf("LOAD_FILE gave %q", answer)
	}
	c.want("SET kintsugi_pushdown = 'maybe'", "error 1231 42000")
	c.exec("SET kintsugi_pushdown = OFF, kintsugi_join = 'ROUTER', kintsugi_reduce = 'off', div_precision_increment = 4")
	c.want("SELECT @@kintsugi_pushdown p, @@kintsugi_join j, @@kintsugi_reduce r", "p|j|r\noff|router|off")

	c.exec("SET NAMES latin1")
	c.want("SELECT _binary'\xff'", "error 1235 42000")
}

func TestPreparedStatements(t *testing.T) {
	_, admin := serve(t, "shop")
	c := admin.connect(t, "")
	c.exec("CREATE TABLE t (id INT PRIMARY KEY, s TEXT, b LONGBLOB)")
	c.want("INSERT INTO t VALUES (?, ?, ?), (?, ?, ?)", "", 1, "é", []byte{0xff}, 2, nil, nil)
	c.want("SELECT ':v1' v, s, b FROM t WHERE id >= ? ORDER BY id LIMIT ?", "v|s|b\n:v1|é|\xff", 1, 1)
	c.want("SELEC ?", "error 1064 42000", 1)
	c.want("SELECT ? FROM nowhere", "error 1146 42S02", 1)
	c.want("SELECT ?; SELECT 2", "error 1064 42000", 1)
	for _, options := range []string{"tls=false", "tls=skip-verify"} {
		// The listener's grammar has no ALL, and the padding spans two packets.
		admin.connect(t, options).want("SELECT id FROM t WHERE id > ALL (SELECT ?)"+strings.Repeat(" ", 1<<24), "id\n2", 1)
	}

	// Past this size the driver sends a parameter ahead, in pieces.
	pieces := admin.connect(t, "maxAllowedPacket=4096")
	pieces.want("SELECT LENGTH(?) n", "n\n20000", strings.Repeat("é", 10000))
}
