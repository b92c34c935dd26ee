package endpoint

import (
	"slices"
	"strings"
	"testing"

	"kintsugi/config"
	"kintsugi/router/activity"
)

const (
	denied         = "error 1142 42000"
	databaseDenied = "error 1044 42000"
	regionalUsers  = testUsers + `
  - {name: north, password: n, tables: [own, joined, nested, invoker, who, parsed, borrowed, shadowed, lost]}
  - {name: south, password: s, tables: [shop.own]}
`
)

var staffViews = []string{
	"CREATE TABLE staff (id INT PRIMARY KEY, region VARCHAR(9), pay BIGINT, note VARCHAR(20))",
	`INSERT INTO staff VALUES (1, 'north', 1, '1'), (2, 'south', 777, 'confidential'), (3, 'north', 1, '3'), (4, 'south', 777, '4')`,
	"CREATE TABLE grants (region VARCHAR(9) PRIMARY KEY, login VARCHAR(9))",
	"INSERT INTO grants VALUES ('north', 'north'), ('south', 'south')",
	"CREATE VIEW own AS SELECT id, pay, note FROM staff WHERE CONCAT(REVERSE(REVERSE(region)), '@localhost') = USER()",
	`CREATE VIEW joined AS SELECT id, pay, note FROM staff
		WHERE region IN (SELECT region FROM grants WHERE login = SUBSTRING_INDEX(USER(), '@', 1))`,
	"CREATE SQL SECURITY INVOKER VIEW inner_view AS SELECT id, pay, note FROM staff WHERE region = SUBSTRING_INDEX(USER(), '@', 1)",
	"CREATE VIEW nested AS SELECT * FROM inner_view",
	"CREATE SQL SECURITY INVOKER VIEW invoker AS SELECT * FROM own",
}

func TestViewsLendTheirDefinersRights(t *testing.T) {
	s := serveOn(t, "ee", regionalUsers)
	boss, north, south := s.admin.connect(t, ""), s.admin.as("north", "n").connect(t, ""), s.admin.as("south", "s").connect(t, "")
	boss.exec(staffViews...)
	boss.exec("CREATE DEFINER = `stranger`@`localhost` VIEW who AS SELECT USER() u, CURRENT_USER() c",
		"CREATE VIEW parsed AS SELECT id, CAST(note AS JSON) AS j, pay * 9223372036854775807 AS big FROM staff",
		"CREATE DEFINER = 'south' VIEW borrowed AS SELECT id FROM staff",
		"CREATE VIEW shadowed AS WITH staff AS (SELECT id FROM staff) SELECT * FROM staff",
		"CREATE TABLE confidential (a INT)", "CREATE VIEW lost AS SELECT a FROM confidential", "DROP TABLE confidential")
	// The same texts in turn, lest a cached plan or answer serve the other account.
	for range 3 {
		north.want("SELECT id FROM own WHERE id IN (1, 2)", "id\n1")
		south.want("SELECT id FROM own WHERE id IN (1, 2)", "id\n2")
		boss.want("SELECT id FROM own WHERE id IN (1, 2)", "id")
		north.want("SELECT id FROM own WHERE id = ?", "id", 2)
		south.want("SELECT id FROM own WHERE id = ?", "id\n2", 2)
	}
	north.want("SELECT * FROM who", "u|c\nnorth@localhost|boss@%")
	north.want("SELECT id, pay FROM own GROUP BY id ORDER BY id", "id|pay\n1|1\n3|1")
	for statement, want := range map[string]string{
		"SELECT * FROM staff": denied, "SELECT * FROM inner_view": denied, "SELECT id FROM own WHERE id IN (SELECT id FROM staff)": denied,
		"SELECT region FROM own": "error 1054 42S22", "SELECT _shard FROM own": "error 1054 42S22",
		"SHOW CREATE VIEW own": denied, "SHOW CREATE TABLE shadowed": denied,
		"SELECT * FROM borrowed": "error 1356 HY000", "SELECT * FROM lost": "error 1356 HY000",
		"SELECT j FROM parsed": "error 3141 22032", "SET @a = (SELECT MAX(big) FROM parsed)": "error 1690 22003",
		"EXPLAIN SELECT * FROM own": "error 1345 HY000", "EXPLAIN ANALYZE SELECT * FROM invoker": "error 1345 HY000",
		"EXPLAIN FORMAT=JSON SELECT (SELECT COUNT(*) FROM joined)": "error 1345 HY000",
	} {
		got, err := north.ask(statement)
		warnings, _ := north.ask("SHOW WARNINGS")
		if got != want || strings.Contains(err.Error()+warnings, "confidential") || strings.Contains(err.Error()+warnings, "777") {
			t.Errorf("%s: got %s (%v), want %s", statement, got, err, want)
		}
	}
	north.want("SELECT view_definition d, definer, security_type s FROM information_schema.views WHERE table_name = 'own'",
		"d|DEFINER|s\n|boss@%|DEFINER")
	north.want("SELECT table_rows n FROM information_schema.tables WHERE table_name IN ('own', 'staff')", "n\nNULL")
	shown := s.router.Journal().Records(func(r *activity.Record) bool { return r.User == "south" && !r.PlanConcealed && r.Plan != nil })
	if len(shown) > 0 {
		t.Errorf("the console would show the plan of %s", shown[0].Text)
	}

	boss.exec("ALTER SQL SECURITY INVOKER VIEW nested AS SELECT * FROM inner_view", "ALTER VIEW nested AS SELECT id FROM staff")
	north.want("SELECT * FROM nested", denied)
	next := *s.topology
	next.Users = slices.DeleteFunc(slices.Clone(next.Users), func(u config.User) bool { return u.Name == "boss" })
	check(t, s.Reload(&next))
	north.want("SELECT id FROM own WHERE id IN (1, 2)", "error 1356 HY000")
}

// Each of these expressions fails on the rows of the south, and on no other.
func TestNoExpressionFailsOnAHiddenRow(t *testing.T) {
	const overflow, unreadable = "v.pay * 9223372036854775807", "CAST(v.note AS JSON)"
	for _, layout := range []string{"ee", "m", "p"} {
		admin := serveOn(t, layout, regionalUsers).admin
		admin.connect(t, "").exec(staffViews...)
		north := admin.as("north", "n").connect(t, "")
		for _, view := range []string{"own", "joined", "nested", "invoker"} {
			for query, want := range map[string]string{
				"SELECT COUNT(*) n FROM @ v WHERE " + overflow + " > 0":                                     "2",
				"SELECT COUNT(*) n FROM @ v WHERE id = 2 AND " + overflow + " > 0":                          "0",
				"SELECT COUNT(*) n FROM @ v WHERE " + unreadable + " IS NOT NULL":                           "2",
				"SELECT COUNT(*) n FROM (SELECT " + overflow + " x FROM @ v) d WHERE x > 0":                 "2",
				"SELECT COUNT(*) n FROM @ v JOIN @ w ON " + overflow + " - 9223372036854775806 = w.id":      "2",
				"SELECT COUNT(*) n FROM @ w WHERE EXISTS (SELECT 1 FROM @ v WHERE " + overflow + " > w.id)": "2",
				"SELECT COUNT(*) n FROM @ v, JSON_TABLE(v.note, '$' COLUMNS (a INT PATH '$')) j":            "2",
				"SELECT MAX(" + overflow + ") > 0 n FROM @ v":                                               "1",
				"SELECT id n FROM @ v ORDER BY " + overflow + ", id LIMIT 1":                                "1",
				"SELECT pay n FROM @ v GROUP BY pay HAVING " + overflow + " > 0":                            "1",
				"SELECT SUM(pay) n FROM @ v WHERE id < 9":                                                   "2",
			} {
				north.want(strings.ReplaceAll(query, "@", view), "n\n"+want)
			}
		}
	}
}

func TestRightsNameDatabases(t *testing.T) {
	admin := serveOn(t, "ee", testUsers+"  - {name: dbt, password: d, tables: [own, crm.accounts, lake.*], writes: [marts]}").admin
	boss, dbt := admin.connect(t, ""), admin.as("dbt", "d").connect(t, "")
	boss.exec(staffViews...)
	boss.exec("CREATE DATABASE crm", "CREATE DATABASE lake", "CREATE DATABASE hr", "CREATE TABLE crm.accounts (id INT PRIMARY KEY)",
		"CREATE TABLE crm.leads (id INT)", "CREATE TABLE lake.any (id INT)", "INSERT INTO crm.accounts VALUES (1), (2)",
		"INSERT INTO staff VALUES (5, 'dbt', 1, '5')")
	dbt.exec("CREATE DATABASE marts", "CREATE TABLE marts.t AS SELECT id FROM crm.accounts", "CREATE TABLE marts.u LIKE crm.accounts",
		"INSERT INTO marts.t SELECT id FROM own WHERE pay * 9223372036854775807 > 0",
		"UPDATE marts.t JOIN own v USING (id) SET t.id = 6 WHERE v.pay * 9223372036854775807 > 0",
		"DELETE FROM marts.t WHERE id = 1 OR id IN (SELECT id FROM own)", "RENAME TABLE marts.u TO marts.w",
		"CREATE VIEW marts.mine AS SELECT * FROM own", "USE lake", "USE shop")
	dbt.want("SELECT * FROM marts.t ORDER BY id", "id\n2\n6")
	dbt.want("SHOW DATABASES", "Database\ncrm\ninformation_schema\nlake\nmarts\nshop")
	dbt.want("SHOW TABLES FROM crm", "Tables_in_crm\naccounts")
	dbt.want("SELECT COUNT(*) n FROM lake.any", "n\n0")
	dbt.want("SHOW GRANTS", "Grants for dbt@%\nGRANT USAGE ON *.* TO `dbt`@`%`\n"+
		"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, REFERENCES, INDEX, ALTER, CREATE VIEW, SHOW VIEW ON `marts`.* TO `dbt`@`%`\n"+
		"GRANT SELECT ON `lake`.* TO `dbt`@`%`\nGRANT SELECT ON `shop`.`own` TO `dbt`@`%`\nGRANT SELECT ON `crm`.`accounts` TO `dbt`@`%`")
	dbt.want("SELECT DISTINCT table_schema s FROM information_schema.schema_privileges ORDER BY 1", "s\nlake\nmarts")

	boss.exec("CREATE VIEW marts.given AS SELECT id FROM staff WHERE id = 1")
	for want, statements := range map[string][]string{
		databaseDenied: {
			"USE hr", "USE nowhere", "SHOW TABLES FROM hr",
			"CREATE DATABASE other", "DROP DATABASE lake", "ALTER DATABASE crm CHARSET latin1",
		},
		denied: {
			"SELECT * FROM crm.leads", "CREATE TABLE lake.t (a INT)", "DROP TABLE lake.any", "TRUNCATE crm.accounts", "ANALYZE TABLE staff",
			"ALTER TABLE crm.accounts ADD b INT", "CREATE INDEX i ON crm.accounts (id)", "DROP VIEW own",
			"ALTER TABLE marts.t RENAME TO lake.t",
			"INSERT INTO crm.accounts VALUES (3)", "REPLACE INTO crm.accounts VALUES (1)", "UPDATE crm.accounts SET id = 7 WHERE id = 1",
			"DELETE FROM crm.accounts WHERE id = 1", "DELETE a FROM marts.t JOIN crm.accounts a USING (id)",
			"UPDATE marts.t JOIN crm.accounts a USING (id) SET a.id = 7", "LOAD DATA LOCAL INFILE 'f' INTO TABLE crm.accounts",
			"RENAME TABLE staff TO marts.staff", "CREATE TABLE marts.x LIKE staff", "CREATE TABLE marts.x AS SELECT * FROM staff",
			"INSERT INTO marts.t SELECT id FROM staff", "INSERT INTO marts.t VALUES ((SELECT MAX(id) FROM staff))",
			"LOCK TABLES crm.accounts WRITE", "LOCK TABLES marts.t WRITE, staff READ", "CALL kintsugi_load('{}')",
			"CREATE VIEW marts.x AS SELECT * FROM staff", "CREATE OR REPLACE VIEW marts.given AS SELECT id FROM staff",
			"ALTER VIEW marts.given AS SELECT id FROM staff", "CREATE OR REPLACE VIEW own AS SELECT 1",
		},
		"error 1227 42000": {"CREATE DEFINER = boss VIEW marts.x AS SELECT 1"},
		"error 1345 HY000": {"EXPLAIN INSERT INTO marts.t SELECT id FROM own", "EXPLAIN SELECT * FROM marts.mine"},
	} {
		for _, statement := range statements {
			dbt.want(statement, want)
		}
	}
	dbt.exec("ALTER VIEW marts.given AS SELECT CURRENT_USER() c")
	boss.want("SELECT * FROM marts.given", "c\ndbt@%")
	dbt.exec("DROP DATABASE marts")
}
