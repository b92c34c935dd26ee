package parse

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// places has a statement for each place where a name may stand. The name is §.
var places = []string{
	"SELECT § FROM t",
	"SELECT a, §, b FROM t",
	"SELECT a, § x FROM t",
	"SELECT a, § + 1, -§, f(§), (§), § IS NULL, § IN (§), § LIKE §, § BETWEEN § AND §, § COLLATE utf8mb4_bin, §->'$' FROM t",
	"SELECT CASE § WHEN § THEN § ELSE § END, CAST(§ AS CHAR), d + INTERVAL § DAY, SUM(DISTINCT §), TRIM(§ FROM §) FROM t",
	"SELECT a LIKE § ESCAPE '!', § SOUNDS LIKE §, § MEMBER OF (§), DEFAULT(§), INTERVAL § + 1 DAY + § FROM t",
	"SELECT 1 FROM t WHERE § = § AND § > 1 GROUP BY §, § HAVING § ORDER BY § DESC, § LIMIT 1",
	"SELECT t.§, §.a, §.§.§, § . a, t . §, §.* FROM t",
	"SELECT 1 AS §, a AS § FROM t",
	"SELECT 1 §, a §, 'a' §, f() § FROM t",
	"SELECT * FROM §",
	"SELECT * FROM §.§, § JOIN § USING (§)",
	"SELECT * FROM t AS §, (SELECT 1) AS § (§)",
	"SELECT * FROM t § JOIN u § ON a, (SELECT 1) § (§)",
	"SELECT * FROM t USE INDEX (§)",
	"SELECT * FROM JSON_TABLE('[]', '$' COLUMNS (§ INT PATH '$', § FOR ORDINALITY)) §",
	"WITH § AS (SELECT 1), § (§) AS (SELECT 1) SELECT * FROM §",
	"WITH RECURSIVE § (a) AS (SELECT 1) TABLE §",
	"SELECT RANK() OVER §, RANK() OVER (§), RANK() OVER (§ ORDER BY §) FROM t WINDOW § AS (PARTITION BY §), § AS (§)",
	"CREATE TABLE § (§ INT, § TEXT, KEY § (§), CONSTRAINT § UNIQUE § (§(3)), FOREIGN KEY § (§) REFERENCES § (§))",
	"CREATE TABLE IF NOT EXISTS § LIKE §",
	"CREATE INDEX § ON § (§)",
	"CREATE VIEW § (§) AS SELECT 1",
	"ALTER TABLE § ADD COLUMN § INT AFTER §, DROP COLUMN §, RENAME COLUMN § TO §, DROP INDEX §, RENAME TO §",
	"ALTER TABLE t ADD § INT",
	"ALTER TABLE t DROP §",
	"ALTER TABLE t MODIFY § INT, CHANGE § § INT, ALTER § SET DEFAULT 1",
	"DROP TABLE §, §",
	"TRUNCATE §",
	"RENAME TABLE § TO §",
	"INSERT INTO § (§, §) VALUES (1, 2) AS § ON DUPLICATE KEY UPDATE § = VALUES(§)",
	"INSERT § SET § = 1",
	"UPDATE § SET § = §",
	"DELETE FROM § WHERE §",
	"DESCRIBE § §",
	"SHOW COLUMNS FROM § FROM §",
	"SHOW CREATE TABLE §",
	"LOCK TABLES § READ",
	"USE §",
	"SAVEPOINT §",
	"ROLLBACK TO §",
	"PREPARE § FROM 'SELECT 1'",
	"EXECUTE §",
	"SET @§ = @§",
}

// tree prints what a statement is read as.
func tree(sql string) string {
	parsed, err := Statement(sql, Mode{})
	if err != nil {
		return err.Error()
	}
	return sqlparser.String(parsed.AST)
}

// A word that MySQL takes as a name is read as it would be in quotes. The walk covers Vitess's own keywords too.
func TestUnreservedWordsAreNames(t *testing.T) {
	judge := testenv.MySQL(t).NewDatabase(t).DB
	words := wordSet("payé 件数 2023est 1e 0x 0X1F 0b2 1_000 $a _utf9 n x substr sysdate curdate")
	const mostTokens = 1 << 16
	for kind := range mostTokens {
		words[sqlparser.KeywordString(kind)] = true
	}
	rows, err := judge.QueryContext(t.Context(), "SELECT LOWER(word), reserved FROM information_schema.keywords")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var word string
		var reserved bool
		if err := rows.Scan(&word, &reserved); err != nil {
			t.Fatal(err)
		}
		words[word] = !reserved
	}
	maps.DeleteFunc(words, func(word string, isName bool) bool { return !isName || word == "" })
	if rows.Err() != nil || len(words) < 600 {
		t.Fatalf("only %d words were found: %v", len(words), rows.Err())
	}
	refuses := func(sql string) bool {
		prepared, err := judge.PrepareContext(t.Context(), sql)
		if err == nil {
			_ = prepared.Close()
		}
		refusal, ok := errors.AsType[*mysql.MySQLError](err)
		return ok && refusal.Number == ErrSyntax.Number
	}
	for _, place := range places {
		if plain := strings.ReplaceAll(place, "§", "`a`"); refuses(plain) || strings.Contains(tree(plain), "syntax") {
			t.Fatalf("%s is no statement: %s", plain, tree(plain))
		}
		var misread []string
		for _, word := range slices.Sorted(maps.Keys(words)) {
			bare := strings.ReplaceAll(place, "§", word)
			if tree(bare) != tree(strings.ReplaceAll(place, "§", quoteName(word))) && !refuses(bare) {
				misread = append(misread, word)
			}
		}
		if misread != nil {
			t.Errorf("%s\nis misread with %s", place, strings.Join(misread, " "))
		}
	}
}
