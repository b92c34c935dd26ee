package verify

import (
	"database/sql"
	"math"
	"strconv"
	"testing"

	"kintsugi/router/parse"
)

func TestOnlyReadsAreSent(t *testing.T) {
	for want, statements := range map[role][]string{
		compared: {
			"select 1", "(SELECT 1) UNION (SELECT 2)", "WITH a (x) AS (SELECT 1), b AS (SELECT 2) SELECT * FROM a", "TABLE t",
			"SELECT 'into outfile', `into`, t.update, INSERT('a', 1, 1, 'b') FROM t", "/*!50000 SELECT 1 */",
		},
		setting:       {"USE shop", "SET @a := 1, SESSION time_zone = '+01:00', @@sql_mode = ''", "SET NAMES utf8mb4", "SELECT 1 INTO @a"},
		routerSetting: {"SET kintsugi_join = 'router'"},
		skipped: {
			"DELETE FROM t", "WITH a AS (SELECT 1) UPDATE t SET x = 1", "WITH a (x) AS (SELECT 1) DELETE FROM t", "CALL p()", "DO f()",
			"SELECT 1 INTO OUTFILE 'f'", "SELECT 1 INTO /* */ DUMPFILE 'f'", "SELECT 1 /*!90000 INTO OUTFILE 'f' */",
			"SELECT 1 /*M! INTO OUTFILE 'f' */", "SELECT * FROM t FOR UPDATE", "SELECT `GET_LOCK`('a', 0)", "SET @a = RELEASE_LOCK('a')",
			"SET GLOBAL time_zone = 'UTC'", "SET @a = 1, @@global.sql_mode = ''", "SET PERSIST sql_mode = ''", "SET PASSWORD = 'a'",
			"SET SESSION TRANSACTION READ WRITE", "SET transaction_read_only = 0", "START TRANSACTION READ WRITE", "SET NAMES gbk",
			"EXPLAIN ANALYZE DELETE FROM t", "PREPARE s FROM 'DELETE FROM t'", "SET kintsugi_join = 'auto', @a = 1",
		},
	} {
		for _, statement := range statements {
			outline, err := parse.OutlineOf(statement, parse.Mode{})
			if err != nil {
				t.Fatal(statement, err)
			}
			if got, reason := roleOf(outline); got != want {
				t.Errorf("%s: role %d (%s), want %d", statement, got, reason, want)
			}
		}
	}
}

func TestRowsMatchAcrossFilesAndTheBoundsOfFloats(t *testing.T) {
	const rows = 5000
	t.Setenv("TMPDIR", t.TempDir())
	rowOf := func(n int, factor float64) entry {
		float := strconv.FormatFloat(math.Sqrt(float64(n))*factor, 'g', -1, 64)
		return entry{Row: Row{{String: strconv.Itoa(n % 7), Valid: true}, {String: float, Valid: true}, sql.NullString{}}}
	}
	var got, want spool
	for n := range rows {
		// At this distance, most pairs of floats lie on either side of a bound.
		got.add(rowOf(rows-1-n, 1+4e-10))
		want.add(rowOf(n, 1))
	}
	if got.file == nil || len(got.held) >= rows/2 {
		t.Fatalf("%d rows are in memory", len(got.held))
	}
	l := likeness{kinds: []string{"integer", "float", "text"}, nearFloats: true}
	check := func(wantExtra, wantMissing int) {
		t.Helper()
		extra, missing, err := l.subtract(got.all(), want.all(), 3*partitionRows)
		if extra.count != wantExtra || missing.count != wantMissing || err != nil {
			t.Errorf("extra %v, missing %v, %v; want %d and %d", extra, missing, err, wantExtra, wantMissing)
		}
	}
	check(0, 0)
	got.add(rowOf(3, 1))
	got.add(rowOf(9, 1+1e-8))
	want.add(rowOf(9, 1))
	check(2, 1)
}
