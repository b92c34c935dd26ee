package e2e

import (
	"fmt"
	"strings"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
)

const oldColumns = `(id INT PRIMARY KEY, price FLOAT(7,2), weight DOUBLE(10,2), zip INT(5) ZEROFILL,
	joined DATE NOT NULL, seen DATETIME NOT NULL, left_on DATE, changed TIMESTAMP NULL, born DATE)`

// oldRows lie on two MySQL shards, three on each. Only the column born has partial dates.
var oldRows = []string{
	"1, 5.3, 0.1, 2134, '2019-03-01', '2019-03-01 10:00:00', NULL, '2020-01-01 23:30:00', '1980-00-00'",
	"2, 7, 0.2, 90210, 0, 0, 0, 0, '1980-05-00'",
	"3, 5.3, 0.7, 7, 0, '2021-07-15 08:30:00', '2019-03-01', NULL, '1980-05-17'",
	"4, -0.07, NULL, 2134, '2021-07-15', 0, 0, 0, '1979-12-31'",
	"5, NULL, 0.1, NULL, '2019-03-01', 0, '2022-02-02', '2021-01-01', 0",
	"6, 9999.99, 3, 123456, '2018-01-02', '2018-01-02', NULL, NULL, NULL",
}

// startOldShop adopts the table members from two MySQL shards and a PostgreSQL one, and gives the same rows
// to a reference. The table days is the router's own.
func startOldShop(t *testing.T) (judge, routed client) {
	cluster := testenv.NewCluster(t, "mmp", "tables:\n  members: {range: id, bounds: [4, 7], writable: true}")
	whole := testenv.MySQL(t).NewDatabase(t)
	for _, d := range []*testenv.Database{whole, cluster.Shards[0], cluster.Shards[1]} {
		d.Exec(t, "CREATE TABLE members "+oldColumns)
	}
	cluster.Shards[2].Exec(t, `CREATE TABLE members (id INT PRIMARY KEY, price REAL, weight FLOAT8, zip INT,
		joined DATE NOT NULL, seen TIMESTAMP(0) NOT NULL, left_on DATE, changed TIMESTAMPTZ(0), born DATE)`)
	for _, d := range []*testenv.Database{whole, cluster.Shards[2]} {
		d.Exec(t, "INSERT INTO members VALUES (7, 5.3, 0.1, 12, '2022-02-02', '2023-03-03', '2019-03-01', NULL, '1980-01-01')")
	}
	for i, row := range oldRows {
		insert := "SET sql_mode = ''; INSERT INTO members VALUES (" + row + "); SET sql_mode = DEFAULT"
		whole.Exec(t, insert)
		cluster.Shards[i/3].Exec(t, insert)
	}
	judge, routed = judgeOf(t, whole).connect(t), serve(t, "mmp", cluster).connect(t)
	for _, c := range []client{judge, routed} {
		c.exec("CREATE TABLE days (id INT PRIMARY KEY, day DATE NOT NULL)",
			"INSERT INTO days VALUES (1, '2019-03-01'), (2, '2021-07-15'), (3, '1980-05-17'), (4, '2022-02-02')",
			"ANALYZE TABLE members", "ANALYZE TABLE days")
	}
	return judge, routed
}

var oldQueries = []string{
	"SELECT id, CONCAT(price), CONCAT(weight), CONCAT(zip), CONCAT(price * 2), zip + 0, LENGTH(zip) FROM members ORDER BY id",
	"SELECT id FROM members WHERE price = 5.3 OR weight + 0.2 = 0.3",
	"SELECT CONCAT(SUM(weight) + 0), CONCAT(AVG(price) + 0), CONCAT(MAX(price)), CONCAT(MIN(zip)) FROM members",
	"SELECT CONCAT(zip), COUNT(*) FROM members GROUP BY zip",
	"SELECT a.id, b.id FROM members a JOIN members b ON a.price = b.price",
	"SELECT id, joined, seen, left_on, changed FROM members ORDER BY seen, id",
	"SELECT MIN(joined), MAX(seen), MIN(changed), COUNT(left_on), COUNT(DISTINCT joined) FROM members",
	"SELECT joined, COUNT(*) FROM members GROUP BY joined ORDER BY joined DESC",
	"SELECT YEAR(seen) y, DATE(seen) d, DATE_FORMAT(seen, '%Y-%m') m, COUNT(*) FROM members GROUP BY y, d, m",
	"SELECT id FROM members WHERE seen IS NULL",
	"SELECT id FROM members WHERE NOT (joined IS NOT NULL OR id = 3)",
	"SELECT id FROM members WHERE seen IS NOT NULL AND left_on IS NULL",
	"SELECT id FROM members WHERE joined IS NULL OR id = 1",
	"SELECT id FROM (SELECT * FROM members) m WHERE joined IS NULL",
	"SELECT joined FROM members GROUP BY joined HAVING joined IS NULL",
	"SELECT d.id FROM days d LEFT JOIN members m ON m.id = d.id + 3 WHERE m.seen IS NULL",
	"SELECT id FROM members WHERE joined = 0 AND seen > 0",
	"SELECT id FROM members WHERE joined = '0000-00-00'",
	"SELECT id FROM members WHERE left_on IN ('0000-00-00', '2022-02-02')",
	"SELECT id FROM members WHERE seen BETWEEN '0000-00-00' AND '2019-01-01'",
	"SELECT a.id, b.id, DATEDIFF(a.seen, b.joined), b.left_on + INTERVAL 1 DAY FROM members a JOIN members b ON a.joined = b.left_on",
	"SELECT d.id, m.seen, MONTH(COALESCE(m.left_on, d.day)) FROM days d JOIN members m ON m.joined = d.day",
	"SELECT m.id, d.id FROM members m LEFT JOIN days d ON m.left_on = d.day",
	"SELECT id, joined >= (SELECT MIN(joined) FROM members), seen < (SELECT MAX(seen) FROM members) FROM members",
	"SELECT day FROM days UNION SELECT joined FROM members",
	"SELECT id, YEAR(LAG(seen) OVER (ORDER BY id)), RANK() OVER (ORDER BY joined) FROM members",
	"SELECT id, COUNT(*) OVER (ORDER BY joined RANGE INTERVAL 2 YEAR PRECEDING) FROM members WHERE joined > 0",
	"SELECT TO_DAYS(MIN(joined)), CONCAT(MIN(seen)), MIN(joined) + 0, UNIX_TIMESTAMP(MIN(changed)) FROM members",
	"SELECT JSON_ARRAYAGG(joined), GROUP_CONCAT(seen ORDER BY id) FROM members WHERE id IN (2, 3)",
}

// partialQueries leave it to the shards to compute with dates such as 1980-05-00.
var partialQueries = []string{
	"SELECT id, born FROM members ORDER BY born DESC",
	"SELECT id FROM members WHERE YEAR(born) = 1980",
	"SELECT id FROM members WHERE YEAR(born) < 1980 OR DATE(born) > '1980-04-30'",
	"SELECT YEAR(born) y, MONTH(born) m, COUNT(*) FROM members GROUP BY y, m",
	"SELECT id, CONCAT(born), born + 0, LAST_DAY(born), DATEDIFF(born, '1970-01-01') FROM members",
}

func TestOldValuesReadAsOnTheirOwnServer(t *testing.T) {
	judge, routed := startOldShop(t)
	agree := func(setting string, queries ...string) {
		for _, query := range queries {
			if fault := judge.expect(query).fault(routed.ask(query)); fault != "" {
				t.Errorf("%s: %s\n%s", setting, fault, query)
			}
		}
	}
	agree("by default", partialQueries...)

	prepared := "SELECT zip, price, joined, seen, changed, born FROM members WHERE id > ? ORDER BY id"
	if got, want := routed.ask(prepared, 0), judge.ask(prepared, 0); got.err != nil || fmt.Sprint(got.rows) != fmt.Sprint(want.rows) {
		t.Errorf("prepared: got %v (%v), want %v", got.rows, got.err, want.rows)
	}

	refuses := func(query, reason string) {
		got := routed.ask(query)
		if got.errorNumber() != int(schema.ErrUnsupported.Number) || !strings.Contains(got.err.Error(), reason) {
			t.Errorf("%s: got %v, %v", query, got.rows, got.err)
		}
	}
	refuses("SELECT RANK() OVER (ORDER BY born) FROM members", "is not in the calendar")
	refuses("SELECT COUNT(*) OVER (ORDER BY joined RANGE INTERVAL 1 DAY PRECEDING) FROM members", "a date here is zero")
	if stored := routed.ask("INSERT INTO days SELECT id + 10, joined FROM members"); stored.errorNumber() != 1292 {
		t.Errorf("storing a zero date: got %v, want error 1292", stored.err)
	}

	for _, setting := range []string{
		"kintsugi_join = 'auto'", "kintsugi_join = 'broadcast'", "kintsugi_join = 'shuffle'",
		"kintsugi_join = 'router', kintsugi_reduce = 'keys'", "kintsugi_reduce = 'bloom'", "kintsugi_pushdown = 'off'",
	} {
		routed.exec("SET " + setting)
		agree(setting, oldQueries...)
	}

	routed.exec("SET kintsugi_pushdown = 'on'")
	for _, c := range []client{judge, routed} {
		c.exec("SET time_zone = '+02:00', sql_mode = ''")
	}
	agree("in another zone and mode", "SELECT id, changed, DATE(changed) FROM members WHERE joined <> '0000-00-00' OR seen = '0000-00-00 00:00:00'")
	agree("in another mode", "SELECT id, DATE(CONCAT(day)), STR_TO_DATE(CONCAT(day), '%Y-%m-%d'), CAST('x' AS DATE) FROM days")
	refuses("SELECT CAST(CONCAT(joined) AS DATE) FROM members", "under this sql_mode")
	refuses("SELECT STR_TO_DATE('2024-05', '%Y-%m')", "under this sql_mode")

	for _, c := range []client{judge, routed} {
		c.exec("SET sql_mode = DEFAULT",
			"UPDATE members SET price = price + 1.005, zip = 9 WHERE id < 5",
			"UPDATE members SET seen = '2024-01-01' WHERE seen IS NULL AND born <> 0",
			"DELETE FROM members WHERE joined = 0 AND price > 7",
			"CREATE TABLE copied AS SELECT id, price, weight * 2 doubled, zip, joined FROM members WHERE joined > 0")
	}
	agree("after writes", "SELECT * FROM members ORDER BY id", "SELECT id, CONCAT(price), CONCAT(doubled), CONCAT(zip), joined FROM copied")
}

// JDBC reads a column of the type YEAR as a date, so the type matters even where the digits agree.
func TestYearIsAnIntegerOnceItIsGrouped(t *testing.T) {
	judge, routed := shop.reference(t).connect(t), shop.cluster(t, "eeee").connect(t)
	for _, query := range []string{
		"SELECT YEAR(placed) FROM orders LIMIT 1",
		"SELECT YEAR(placed) y, COUNT(*) FROM orders GROUP BY y",
		"SELECT DISTINCT YEAR(placed) FROM orders",
		"SELECT MAX(YEAR(placed)) FROM orders",
		"SELECT y FROM (SELECT YEAR(placed) y FROM orders LIMIT 3) o",
		"SELECT y FROM (SELECT * FROM (SELECT YEAR(placed) y FROM orders GROUP BY y) o) p",
	} {
		if got, want := routed.firstType(query), judge.firstType(query); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func (c client) firstType(query string) string {
	rows := must(c.db.Query(query))(c.t)
	defer func() { check(c.t, rows.Close()) }()
	return must(rows.ColumnTypes())(c.t)[0].DatabaseTypeName()
}
