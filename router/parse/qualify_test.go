package parse

import (
	"strings"
	"testing"
)

// Each ~ marks a name that needs its database.
func TestQualifyTables(t *testing.T) {
	for _, marked := range []string{
		"SELECT a, t.b FROM ~t, ~`u` x, other.v JOIN ~w USING (a, b) WHERE c IN (a, b) GROUP BY a, b",
		"SELECT STRAIGHT_JOIN a, (SELECT b FROM ~u), EXTRACT(YEAR FROM d), TRIM(a FROM b) FROM ~t STRAIGHT_JOIN ~v ORDER BY a, b",
		"SELECT 1 FROM ((~a, ~b) LEFT JOIN (~c JOIN ~d ON c.x = d.select) ON f(x, y)), LATERAL (SELECT x, y FROM ~e) l, ~g",
		"SELECT 1 FROM ~t USE INDEX FOR ORDER BY (i, j) IGNORE INDEX FOR JOIN (k), ~u, JSON_TABLE(a, '$' COLUMNS (b INT PATH '$')) j",
		"WITH t AS (SELECT * FROM ~t), u (a) AS (SELECT 1 FROM t, ~u, ~v), v AS (TABLE u) SELECT * FROM t, u, v, ~w",
		"WITH RECURSIVE t AS (SELECT 1 FROM DUAL UNION ALL SELECT 1 FROM t) SELECT * FROM t GROUP BY a WITH ROLLUP",
		"SELECT * FROM (WITH t AS (SELECT 1) SELECT * FROM t) d, ~t UNION TABLE ~u UNION (SELECT a, b FROM ~v)",
		"SELECT NTH_VALUE(a, 2) FROM FIRST OVER w, b FROM ~first, ~last WINDOW w AS (), x AS ()",
		"SELECT * FROM { OJ ~a LEFT JOIN ~b ON x = y }",
	} {
		got := QualifyTables(strings.ReplaceAll(marked, "~", ""), "d`b")
		if want := strings.ReplaceAll(marked, "~", "`d``b`."); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
