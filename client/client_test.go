package client

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"kintsugi/config"
	"kintsugi/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func loginAt(t *testing.T, address string) Login {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return Login{Address: u.Host, User: u.User.Username(), Password: testenv.Password}
}

func connected(t *testing.T, login Login) *sql.DB {
	t.Helper()
	db, err := Connect(t.Context(), login)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestPrint(t *testing.T) {
	database := testenv.MySQL(t).NewDatabase(t)
	database.Exec(t, `CREATE TABLE t (id BIGINT UNSIGNED, name VARCHAR(20), total DECIMAL(30,2), flag TINYINT(1), ratio DOUBLE, raw BLOB, doc JSON, span TIME);
INSERT INTO t VALUES (18446744073709551615, '東京', -12345678901234567890.10, 2, 1e7, X'00FF', '{"a": [1]}', '-01:00:00'), (2, '', NULL, 0, 0.5, NULL, NULL, NULL)`)
	db := connected(t, loginAt(t, database.URL))
	for _, c := range []struct {
		name   string
		format Format
		sql    string
		want   string
	}{
		{"wide characters and numbers line up", Table, "SELECT name, flag, total FROM t",
			"name | flag |                    total\n---- | ---- | ------------------------\n" +
				"東京 |    2 | -12345678901234567890.10\n     |    0 |                     NULL\n(2 rows)\n"},
		{"control characters are spelled out", Table, `SELECT CONCAT('a', CHAR(27 USING utf8mb4), '[2J\nb') AS v, 1 AS n`,
			"v        | n\n-------- | -\na\\x1B[2J | 1\nb        |  \n(1 row)\n"},
		{"no rows", Table, "SELECT id FROM t WHERE FALSE", "id\n--\n(0 rows)\n"},
		{"every type", CSV, "SELECT * FROM t", "id,name,total,flag,ratio,raw,doc,span\n" +
			`18446744073709551615,東京,-12345678901234567890.10,2,10000000,0x00FF,"{""a"": [1]}",-01:00:00` + "\n" + `2,"",,0,0.5,,,` + "\n"},
		{"formulas stay text", CSV, "SELECT '=1+1' AS `@a`, 'x;=2' AS b", "'@a,b\n'=1+1,\"x;=2\"\n"},
		{"formulas as stored", RawCSV, "SELECT '=1+1' AS `@a`", "@a\n=1+1\n"},
		{"statements share a session", CSV, "SET @x = 7; SELECT @x AS x; DO 1; SELECT 8 AS y", "x\n7\ny\n8\n"},
		{"every type", JSON, "SELECT * FROM t", "[\n" +
			`  {"id": 18446744073709551615, "name": "東京", "total": -12345678901234567890.10, "flag": 2, "ratio": 10000000, "raw": "0x00FF", "doc": {"a": [1]}, "span": "-01:00:00"},` + "\n" +
			`  {"id": 2, "name": "", "total": null, "flag": 0, "ratio": 0.5, "raw": null, "doc": null, "span": null}` + "\n]\n"},
		{"repeated names", JSON, "SELECT 1 a, 2 a, 3 a_2", "[\n" + `  {"a": 1, "a_3": 2, "a_2": 3}` + "\n]\n"},
		{"no rows", JSON, "SELECT id FROM t WHERE FALSE", "[]\n"},
	} {
		t.Run(string(c.format)+"/"+c.name, func(t *testing.T) {
			var out strings.Builder
			if err := Print(t.Context(), &out, db, c.sql, c.format); err != nil || out.String() != c.want {
				t.Errorf("error %v, printed\n%s\nwant\n%s", err, &out, c.want)
			}
		})
	}

	t.Run("a table longer than is measured", func(t *testing.T) {
		var out strings.Builder
		const query = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 50) SELECT a.n FROM r a, r b"
		if err := Print(t.Context(), &out, db, query, Table); err != nil || strings.Count(out.String(), "\n") != 2503 {
			t.Errorf("error %v, %d lines", err, strings.Count(out.String(), "\n"))
		}
	})
	t.Run("a later statement fails", func(t *testing.T) {
		var out strings.Builder
		if err := Print(t.Context(), &out, db, "SELECT 1; SELECT nothing", CSV); err == nil || !strings.Contains(err.Error(), "1054") {
			t.Errorf("got %v", err)
		}
	})
}

func TestConnectFailures(t *testing.T) {
	_, err := Connect(t.Context(), Login{Address: fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))})
	if !errors.Is(err, ErrNoServer) {
		t.Errorf("closed port: %v", err)
	}
	login := loginAt(t, testenv.MySQL(t).NewDatabase(t).URL)
	login.Password = "mistyped"
	_, err = Connect(t.Context(), login)
	if err == nil || !strings.Contains(err.Error(), "Access denied") || strings.Contains(err.Error(), login.Password) {
		t.Errorf("wrong password: %v", err)
	}
}

func TestLoginToPicksAnAdminOnLoopback(t *testing.T) {
	got := LoginTo(&config.Topology{Listen: "0.0.0.0:4306", Database: "shop", Users: []config.User{
		{Name: "bi", Role: config.Reader}, {Name: "ops", Password: "p", Role: config.Admin},
	}})
	if want := (Login{Address: "127.0.0.1:4306", User: "ops", Password: "p", Database: "shop"}); got != want {
		t.Errorf("got %v", got)
	}
}
