package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kintsugi/testenv"
)

func TestVerify(t *testing.T) {
	r := run(t, testenv.NewCluster(t, "ee", ""))
	theirs := testenv.MySQL(t).NewDatabase(t)
	setup := []string{
		"CREATE TABLE t (id INT PRIMARY KEY, k INT, s VARCHAR(9), f DOUBLE)",
		`INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 59)
			SELECT a.i * 60 + b.i, b.i % 2, 'a', a.i / 7e0 FROM n a, n b`,
		"CREATE VIEW stamped AS SELECT NOW(6) AS at",
		"CREATE VIEW names AS SELECT MIN(s) AS s FROM t WHERE id = 5",
	}
	r.exec(t, setup...)
	theirs.Exec(t, setup...)
	r.exec(t, "UPDATE t SET s = 'A' WHERE id = 5", "CREATE TABLE u (n INT)")
	theirs.Exec(t, "CREATE TABLE u (n CHAR(1))",
		"CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END")

	verify := func(status int, script string, flags ...string) string {
		t.Helper()
		path := filepath.Join(t.TempDir(), "q.sql")
		sure(t, os.WriteFile(path, []byte(script), 0o600))
		cmd := kintsugi(t, append([]string{"verify", "--topology", r.Path, "--mysql", theirs.URL, path}, flags...)...)
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status || strings.Contains(string(output), testenv.Password) {
			t.Errorf("exit status %d, want %d\n%s", cmd.ProcessState.ExitCode(), status, output)
		}
		return string(output)
	}
	// Each statement is followed by its verdict, which the report must give in the same order.
	verdicts := func(status int, script string) string {
		t.Helper()
		output := verify(status, script)
		want := regexp.MustCompile(`-- (\w+)`).FindAllStringSubmatch(script, -1)
		got := regexp.MustCompile(`(?m)^(\w+) .*q\.sql:`).FindAllStringSubmatch(output, -1)
		for i := range want {
			if len(got) != len(want) || got[i][1] != want[i][1] {
				t.Fatalf("statement %d is not %s:\n%s", i+1, want[i][1], output)
			}
		}
		return output
	}

	contains(t, verdicts(0, "\uFEFF"+strings.ReplaceAll(`SET @k = 1, time_zone = '+02:00'; SET kintsugi_join = 'router';
SELECT id, f FROM t WHERE k = @k; -- same
SELECT id FROM t ORDER BY k; -- same
SELECT id FROM t ORDER BY k DESC LIMIT 2, 5; -- same
SELECT id FROM t LIMIT 3; -- same
SELECT k, SUM(f), GROUP_CONCAT(id) FROM t WHERE id < 200 GROUP BY k; -- same
SELECT * FROM names; -- same
SELECT RAND(); -- open
SELECT * FROM stamped; -- open
SELECT missing FROM t; -- refused
DELETE FROM t; -- skipped
CREATE USER u IDENTIFIED BY '`+testenv.Password+`'; -- skipped
DELIMITER //
CREATE PROCEDURE p() BEGIN SELECT 1; DELETE FROM t; END// -- skipped
DELIMITER ;
SELECT FROM_UNIXTIME(0) -- same`, "\n", "\r\n")), "q.sql:16 ", "RAND() depends on chance", "NOW() depends on the clock")

	contains(t, verdicts(2, `SELECT id, s FROM t; -- DIFFERENT
SELECT id, s FROM t WHERE id < 9 ORDER BY id LIMIT 7; -- DIFFERENT
SELECT id FROM t WHERE id IN (4, 5) ORDER BY BINARY s, id; -- DIFFERENT
SELECT n FROM u; -- DIFFERENT
SELECT wipe(); -- DIFFERENT
SELECT COUNT(*) FROM t; -- same`),
		`only the router has ("5", "A")`, `only MySQL has ("5", "a")`, "row 6 is not MySQL's", `"n" is integer on the router`, "READ ONLY")

	contains(t, verify(1, "SELECT SLEEP(2), id FROM t; SELECT 1", "--timeout", "300ms"), "gave no answer in time", "same: 1,")
	contains(t, verify(2, "SELECT 1; SELECT UUID()", "--strict"), "open: 1,")
	contains(t, verify(1, "-- nothing"), "no rows were compared")
	contains(t, verify(1, "SELECT 1;\nSELECT 'caf\xe9'"), "q.sql:2: this is not UTF-8")
	contains(t, verify(1, "SELECT 1", theirs.URL), "no such file")
	contains(t, verify(1, "SELECT 1", "--mysql", strings.Replace(theirs.URL, "@", "x@", 1)), "Access denied")
}
