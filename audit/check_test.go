package audit

import (
	"fmt"
	"testing"

	"kintsugi/testenv"
)

func TestCheckFindsMisplacedRows(t *testing.T) {
	f := newFleet(t)
	f.table(t, "accounts (id INT)", func(i int) (int, string) { return i % 3, fmt.Sprint(i) })
	f.table(t, "tickets (id INT)", func(i int) (int, string) { return i / 101, fmt.Sprint(i) })
	f.table(t, "tenants (code VARCHAR(9) PRIMARY KEY)", func(i int) (int, string) { return lookup(i), fmt.Sprintf("'t%d'", i) })
	f.table(t, "bills (tenant VARCHAR(9))", func(i int) (int, string) { return lookup(i / 3), fmt.Sprintf("'t%d'", i/3) })
	f.table(t, "tags (name VARCHAR(9))", func(i int) (int, string) { return -1, fmt.Sprintf("'n%d'", i) })
	f.table(t, "clicks (id INT PRIMARY KEY)", func(i int) (int, string) { return lookup(i), fmt.Sprint(i) })
	f.table(t, "settings (id INT)", func(i int) (int, string) { return 0, fmt.Sprint(i) })
	topology := load(t, f.readOnlyURLs(t), `tables:
  accounts: {modulo: id}
  tickets: {range: id, bounds: [101, 202]}
  tenants: {together: code, group: g}
  bills: {together: tenant, group: g}
  tags: {replicated: true}
  clicks: {scattered: true}
  settings: {shard: s1}`)
	f[2].Exec(t, "INSERT INTO accounts VALUES (NULL)", "INSERT INTO bills VALUES (NULL)")
	expect(t, check(t, topology), "ok shard s2: postgres", "ok table accounts: 301 rows", "ok table tickets: 300 rows",
		"ok tables bills, tenants: 301 keys", "ok table tags: every shard has the same 300 rows", "ok table clicks", "ok table settings")

	f[1].Exec(t, `INSERT INTO accounts VALUES (302); INSERT INTO tickets VALUES (100), (202); INSERT INTO bills VALUES ('t1');
INSERT INTO tags VALUES ('n5'); INSERT INTO clicks VALUES (1); INSERT INTO settings VALUES (1)`)
	expect(t, check(t, topology),
		"error table accounts: 1 of 302 rows misplaced, such as id = 302 on s2, which belongs on s3",
		"error table tickets: 2 of 302 rows misplaced",
		`error tables bills, tenants: 1 of 301 keys on several shards, such as code = "t1" on s1, s2`,
		`error table tags: its copies differ in 1 row version, such as the one with name = "n5"`,
		"warning table clicks: several shards have the same 1 row, such as id = 1 on s1, s2",
		"error table clicks: 1 of 300 ids on several shards, such as id = 1 on s1, s2",
		"warning table settings: it is placed on s1, so its rows on s2 are never read")
}

func TestCheckFindsDriftAndMissingPrivileges(t *testing.T) {
	f := newFleet(t)
	for _, name := range []string{"retyped", "dropped", "secret", "edited", "stray"} {
		f.table(t, name+" (id INT PRIMARY KEY, n INT NOT NULL)", func(i int) (int, string) { return i % 3, fmt.Sprint(i, ",0") })
	}
	const tables = `tables:
  retyped: {modulo: id}
  dropped: {modulo: id}
  secret: {modulo: id}
  edited: {modulo: id, writable: true}
  later: {hash: id}`
	expect(t, check(t, load(t, []string{f[0].URL, f[1].URL, f[2].URL}, tables)), "warning table later: it is listed", "warning table stray")

	urls := f.readOnlyURLs(t)
	f[2].Exec(t, "ALTER TABLE retyped MODIFY n VARCHAR(9)", "DROP TABLE dropped")
	f[1].Exec(t, "REVOKE SELECT ON secret FROM reader", "GRANT INSERT ON edited TO reader")
	expect(t, check(t, load(t, urls, tables)), "warning table later", "warning table stray",
		"error table retyped: shards s1 and s3 disagree on table retyped: column n is int on s1 and varchar(9) on s3",
		"error table dropped: table dropped is on shard s1 and missing on shard s3",
		"error table secret: table secret on shard s2 cannot be read",
		"error table edited: on shard s1, the account may not write to it; grant INSERT, UPDATE, DELETE",
		"error table edited: on shard s2, the account may not write to it; grant UPDATE, DELETE",
		"error table edited: on shard s3",
		"error shard s1: the account may not create", "error shard s2: the account may not create", "error shard s3: the account may not create")
}

func TestCheckGoesOnPastAnUnreachableShard(t *testing.T) {
	database := testenv.MySQL(t).NewDatabase(t)
	database.Exec(t, "CREATE TABLE near (id INT); CREATE TABLE wide (id INT)")
	closed := fmt.Sprintf("postgres://app:%s@127.0.0.1:%d/shop", testenv.Password, testenv.FreePort(t))
	expect(t, check(t, load(t, []string{database.URL, closed}, "tables: {near: {shard: s1}, wide: {modulo: id}}")),
		"ok shard s1", "error shard s2: cannot connect to PostgreSQL", "ok table near", "warning table wide: its rows were not tested, for want of shard s2")
}
