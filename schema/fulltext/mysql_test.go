package fulltext_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/go-sql-driver/mysql"

	"kintsugi/schema"
	"kintsugi/schema/fulltext"
	"kintsugi/testenv"
	"kintsugi/testenv/randomtext"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// indexed holds rows of two texts in MySQL. It writes the index to disk, and has InnoDB count the rows exactly.
func indexed(t *testing.T, collation string, rows [][]string) *testenv.Database {
	db := testenv.MySQL(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE docs (id INT PRIMARY KEY, title TEXT, body TEXT, FULLTEXT (title, body)) STATS_SAMPLE_PAGES=60000 COLLATE "+collation)
	values := make([]string, len(rows))
	for id, row := range rows {
		values[id] = fmt.Sprintf("(%d, _utf8mb4 x'%x', _utf8mb4 x'%x')", id, row[0], row[1])
	}
	db.Exec(t, "INSERT INTO docs VALUES "+strings.Join(values, ", "),
		"SET GLOBAL innodb_optimize_fulltext_only = ON", "OPTIMIZE TABLE docs", "ANALYZE TABLE docs")
	return db
}

func scoresInMySQL(db *testenv.Database, search string, boolean bool) (map[int]float64, error) {
	match := fmt.Sprintf("MATCH (title, body) AGAINST (_utf8mb4 x'%x'%s)", search, map[bool]string{true: " IN BOOLEAN MODE"}[boolean])
	rows, err := db.DB.Query("SELECT id, " + match + " FROM docs WHERE " + match)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	scores := map[int]float64{}
	for rows.Next() {
		var id int
		var score float64
		if err := rows.Scan(&id, &score); err != nil {
			return nil, err
		}
		scores[id] = score
	}
	return scores, rows.Err()
}

func tokenizerOf(t *testing.T, name string) (*fulltext.Tokenizer, schema.Collation) {
	collation, err := schema.CollationNamed(name)
	if err != nil {
		t.Fatal(err)
	}
	return fulltext.For(collation), collation
}

// compare holds one search against MySQL, and returns how many rows it finds.
func compare(t *testing.T, db *testenv.Database, tokenizer *fulltext.Tokenizer, rows [][]string, text string, boolean bool) int {
	t.Helper()
	want, wantErr := scoresInMySQL(db, text, boolean)
	search, err := tokenizer.Parse(text, boolean)
	if err != nil || wantErr != nil {
		theirs, _ := errors.AsType[*mysql.MySQLError](wantErr)
		ours, _ := errors.AsType[*schema.Error](err)
		if theirs == nil || ours == nil || int(theirs.Number) != int(ours.Code.Number) {
			t.Errorf("%q, boolean %t: the error is %v, and MySQL's %v", text, boolean, err, wantErr)
		}
		return 0
	}
	entries := make([]int64, search.Width())
	for _, row := range rows {
		for i, count := range search.Counts(row) {
			entries[i] += int64(count)
		}
	}
	rarities := search.Rarities(int64(len(rows)), entries)
	for id, row := range rows {
		if _, found := want[id]; found != search.Finds(row) && !search.IsBiased() {
			t.Errorf("%q, boolean %t: whether MySQL finds %+q is %t", text, boolean, row, found)
			break
		}
	}
	for id, row := range rows {
		got := float64(search.Score(row, rarities))
		if math.Abs(got-want[id]) > 1e-6*max(math.Abs(got), 1) || (got == 0) != (want[id] == 0) {
			t.Errorf("%q, boolean %t: %q scores %v, and in MySQL %v", text, boolean, row, got, want[id])
			break
		}
	}
	return len(want)
}

func TestWordCharactersAreMySQLs(t *testing.T) {
	for _, name := range []string{"utf8mb4_0900_ai_ci", "latin1_swedish_ci"} {
		tokenizer, collation := tokenizerOf(t, name)
		var rows [][]string
		for c := rune(1); c < 0x10100; c++ {
			if _, exists := collation.Encode(string(c)); exists && !utf16.IsSurrogate(c) {
				rows = append(rows, []string{"left" + string(c) + "right", ""})
			}
		}
		if found := compare(t, indexed(t, name, rows), tokenizer, rows, "right", false); found < 100 {
			t.Errorf("%s: only %d characters separate words", name, found)
		}
	}
}

func TestRandomSearchesScoreAsInMySQL(t *testing.T) {
	searches := 100
	if testenv.Long() {
		searches = 3000
	}
	for seed, name := range []string{
		"utf8mb4_0900_ai_ci", "utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin", "utf8mb4_0900_as_cs", "latin1_swedish_ci",
	} {
		t.Run(name, func(t *testing.T) {
			tokenizer, collation := tokenizerOf(t, name)
			texts := randomtext.New(rand.New(rand.NewPCG(uint64(seed), 1)), collation, 20)
			rows := make([][]string, 120)
			for i := range rows {
				rows[i] = []string{texts.Text(4), texts.Text(16)}
			}
			db, found := indexed(t, name, rows), 0
			for range searches {
				search := texts.Search()
				if strings.HasSuffix(name, "_as_cs") {
					// There InnoDB gives up on a prefix at the first word in its index that has other accents.
					search = strings.ReplaceAll(search, "*", "")
				}
				found += compare(t, db, tokenizer, rows, search, true) + compare(t, db, tokenizer, rows, search, false)
			}
			if found < searches {
				t.Errorf("the searches found only %d rows", found)
			}
		})
	}
}

func TestLimitsAreMySQLs(t *testing.T) {
	rows := [][]string{{"apple", "pear"}, {"plum", ""}}
	db := indexed(t, "utf8mb4_0900_ai_ci", rows)
	for _, n := range []int{30, 31, 32, 33, 34, 127, 128, 129} {
		compare(t, db, fulltext.For(schema.DefaultCollation), rows, strings.Repeat("+(", n)+"apple"+strings.Repeat(")", n), true)
		compare(t, db, fulltext.For(schema.DefaultCollation), rows, `"`+strings.Repeat("apple ", n)+`"`, true)
	}
}
