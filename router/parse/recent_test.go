package parse

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"vitess.io/vitess/go/vt/sqlparser"
)

func TestRecentReadsAsTheParserDoes(t *testing.T) {
	forms := []string{
		"SELECT n, a + 1 FROM t WHERE id = #", "select * from t where a = # and b in (#, #) order by 1 limit 5;",
		"SELECT n FROM t WHERE # < id FOR UPDATE", "SELECT n FROM t WHERE id=#AND b LIKE#", "SELECT n INTO @n FROM t WHERE (a, b) = (#, #)",
		"SELECT # FROM t WHERE id = # HAVING n > #", "SELECT (SELECT 1 FROM u WHERE k = #) FROM t WHERE id = #",
		"SELECT n FROM t WHERE d = DATE #", "SELECT n FROM t WHERE a = # #", "SELECT n FROM t WHERE a = -#", "SELECT n FROM t WHERE a = _latin1#",
		"SELECT n FROM t WHERE a = 1 /*! AND b = # */", "SELECT /*+ MAX_EXECUTION_TIME(5) */ n FROM t WHERE a = # -- #",
	}
	common := []string{"0", "7", "123456", "'a'", "''", "'x y'"}
	odd := []string{
		"007", "99999999999999999999", "1.5", "1e3", "0x1F", "1x", "NULL", "?", "1 OR 1", `'a''b'`, `'a\'b'`, `'é'`, `"a"`, "'a", "'a' 'b'", "",
	}
	random := rand.New(rand.NewPCG(1, 2))
	var recent Recent
	reused := 0
	for i := range 4000 {
		sql := forms[i/40%len(forms)]
		for strings.Contains(sql, "#") {
			values := [][]string{common, common, common, odd}[random.IntN(4)]
			sql = strings.Replace(sql, "#", values[random.IntN(len(values))], 1)
		}
		mode := Mode{ansiQuotes: random.IntN(20) == 0}
		got, gotErr := recent.Statement(sql, mode)
		want, wantErr := Statement(sql, mode)
		if fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
			t.Fatalf("%s: got %v, want %v", sql, gotErr, wantErr)
		}
		if wantErr != nil {
			continue
		}
		if got.source.sql != sql {
			reused++
		}
		if !sqlparser.Equals.Statement(got.AST, want.AST) || got.Shape() != want.Shape() {
			t.Fatalf("%s was read as %s", sql, sqlparser.String(got.AST))
		}
		rest := *got
		rest.AST, rest.source, rest.shape = want.AST, want.source, want.shape
		if !reflect.DeepEqual(&rest, want) {
			t.Fatalf("%s: got %+v, want %+v", sql, rest, want)
		}
	}
	if reused < 200 {
		t.Errorf("only %d statements were read from memory", reused)
	}
}
