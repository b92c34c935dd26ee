package endpoint

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/parse"
	"kintsugi/schema"
	"kintsugi/testenv"
)

// syntaxTree prints what a statement is read as.
func syntaxTree(sql string) string {
	parsed, err := parse.Statement(sql, parse.Mode{})
	if err != nil {
		return err.Error()
	}
	return sqlparser.String(parsed.AST)
}

// A word that MySQL takes as a name is read as it would be in quotes. The walk covers Vitess's own keywords too.
// testdata/names.sql has a statement for each place where a name may stand, which is marked §.
func TestUnreservedWordsAreNames(t *testing.T) {
	judge := testenv.MySQL(t).NewDatabase(t).DB
	places, err := os.ReadFile("testdata/names.sql")
	if err != nil {
		t.Fatal(err)
	}
	words := map[string]bool{}
	for word := range strings.FieldsSeq("payé 件数 2023est 1e 0x 0X1F 0b2 1_000 $a _utf9 n x substr sysdate curdate") {
		words[word] = true
	}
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
		return ok && refusal.Number == schema.ErrSyntax.Number
	}
	for place := range strings.SplitSeq(strings.TrimSpace(string(places)), "\n") {
		if plain := strings.ReplaceAll(place, "§", "`a`"); refuses(plain) || strings.Contains(syntaxTree(plain), "syntax") {
			t.Fatalf("%s is no statement: %s", plain, syntaxTree(plain))
		}
		var misread []string
		for _, word := range slices.Sorted(maps.Keys(words)) {
			bare := strings.ReplaceAll(place, "§", word)
			if syntaxTree(bare) != syntaxTree(strings.ReplaceAll(place, "§", "`"+word+"`")) && !refuses(bare) {
				misread = append(misread, word)
			}
		}
		if misread != nil {
			t.Errorf("%s\nis misread with %s", place, strings.Join(misread, " "))
		}
	}
}
