package dml_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"kintsugi/schema"
	"kintsugi/testenv"
	"kintsugi/testenv/randomtext"
)

// documentsTable has InnoDB count its rows exactly.
const documentsTable = "CREATE TABLE %s (id INT PRIMARY KEY, title VARCHAR(600), body TEXT, FULLTEXT (title, body)) " +
	"STATS_SAMPLE_PAGES=60000 COLLATE utf8mb4_0900_ai_ci"

var writeIndexToDisk = []string{
	"SET GLOBAL innodb_optimize_fulltext_only = ON", "OPTIMIZE TABLE theirs", "SET GLOBAL innodb_optimize_fulltext_only = OFF",
}

// settleIndexes keeps InnoDB from writing an index to disk in the background, during which any search of it may miss rows.
func settleIndexes(t testing.TB, cluster *testenv.Cluster) {
	for _, shard := range cluster.Shards {
		if shard != nil && shard.Server.Engine == schema.MySQL {
			shard.Exec(t, writeIndexToDisk...)
		}
	}
}

// corpus is random documents, as the rows of an INSERT.
type corpus struct {
	*randomtext.Texts
	rows []string
}

func newCorpus(documents int) corpus {
	c := corpus{Texts: randomtext.New(rand.New(rand.NewPCG(14, 4)), schema.DefaultCollation, documents/2)}
	for id := range documents {
		c.rows = append(c.rows, fmt.Sprintf("(%d, _utf8mb4 x'%x', _utf8mb4 x'%x')", id, c.Text(5), c.Text(100)))
	}
	return c
}

// inserts gives the statements for every so-manyth row, from one on.
func (c corpus) inserts(table string, first, every int) (statements []string) {
	var batch []string
	for id := first; id < len(c.rows); id += every {
		batch = append(batch, c.rows[id])
		if len(batch) == 2000 || id+every >= len(c.rows) {
			statements, batch = append(statements, "INSERT INTO "+table+" VALUES "+strings.Join(batch, ", ")), nil
		}
	}
	return statements
}

// scores runs a query for ids and their scores. A failure is its error's number.
func (c client) scores(query string, args ...any) (scores map[int]float64, failure string) {
	rows, err := c.QueryContext(c.t.Context(), query, args...)
	if err != nil {
		return nil, describe(err)
	}
	defer func() { _ = rows.Close() }()
	scores, previous := map[int]float64{}, math.Inf(1)
	for rows.Next() {
		var id int
		var score float64
		check(c.t, rows.Scan(&id, &score))
		if score > previous {
			return nil, "the best rows do not come first"
		}
		scores[id], previous = score, score
	}
	check(c.t, rows.Err())
	return scores, ""
}

func TestRandomSearchesGiveMySQLsRowsAndScores(t *testing.T) {
	documents, searches, layouts := 400, 30, []string{"mpe", "eee"}
	if testenv.Long() {
		documents, searches, layouts = 100_000, 60, []string{"mpe", "eee", "mmm", "ppp", "aaa"}
	}
	c := newCorpus(documents)
	reference := newTwins(t, "eee").real
	reference.run(fmt.Sprintf(documentsTable, "theirs"))
	reference.run(c.inserts("theirs", 0, 1)...)
	// InnoDB ranks a prefix in another way while its words are still in memory.
	reference.run(writeIndexToDisk...)
	reference.run("ANALYZE TABLE theirs")
	compare := func(t *testing.T, ours client) {
		found := 0
		for i := range searches {
			text, match := c.Search(), "MATCH (title, body) AGAINST (?"+[]string{"", " IN BOOLEAN MODE", " IN BOOLEAN MODE"}[i%3]+")"
			query := "SELECT id, " + match + " FROM theirs WHERE " + match
			want, wantFailure := reference.scores(query+" ORDER BY 2 DESC", text, text)
			got, failure := ours.scores(query, text, text)
			if len(got) != len(want) || failure != wantFailure {
				t.Errorf("%s for %q: %d rows %s, and in MySQL %d %s", match, text, len(got), failure, len(want), wantFailure)
			}
			for id, score := range want {
				if math.Abs(got[id]-score) > 5e-7*max(math.Abs(score), 1) || got[id] == 0 {
					t.Errorf("%s for %q: row %d scores %v, and in MySQL %v", match, text, id, got[id], score)
					break
				}
			}
			if count, _ := ours.ask("SELECT COUNT(*) n FROM theirs WHERE "+match, text); failure == "" && count != fmt.Sprintf("n\n\"%d\"", len(want)) {
				t.Errorf("%s for %q: the count is %s, and in MySQL %d", match, text, count, len(want))
			}
			found += len(want)
		}
		if found < documents {
			t.Errorf("the searches found only %d rows", found)
		}
	}
	for _, layout := range layouts {
		t.Run(layout, func(t *testing.T) { compare(t, c.inOwnTable(t, layout)) })
	}
	t.Run("adopted", func(t *testing.T) { compare(t, c.inAdoptedTable(t)) })
}

func (c corpus) inOwnTable(t testing.TB, layout string) client {
	ours, cluster := serve(t, layout, "shop")
	ours.run(fmt.Sprintf(documentsTable, "theirs"))
	ours.run(c.inserts("theirs", 0, 1)...)
	settleIndexes(t, cluster)
	return ours
}

func (c corpus) inAdoptedTable(t testing.TB) client {
	cluster := testenv.NewCluster(t, "mmm", "database: shop"+placements)
	for i, shard := range cluster.Shards {
		shard.Exec(t, fmt.Sprintf(documentsTable, "theirs"))
		shard.Exec(t, c.inserts("theirs", i, len(cluster.Shards))...)
	}
	settleIndexes(t, cluster)
	return serveCluster(t, cluster, "shop")
}

// MySQL adds a row to its index only at the commit.
func TestATransactionFindsItsOwnRows(t *testing.T) {
	ours, _ := serve(t, "mpe", "shop")
	ours.run(fmt.Sprintf(documentsTable, "theirs"), "INSERT INTO theirs VALUES (0, 'pear', ''), (1, 'pear', ''), (2, 'pear', '')")
	for _, level := range []string{"READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"} {
		ours.run("SET SESSION TRANSACTION ISOLATION LEVEL "+level, "BEGIN", "UPDATE theirs SET body = 'quince'")
		ours.want("SELECT COUNT(*) n FROM theirs WHERE MATCH (title, body) AGAINST ('quince')", "n\n\"3\"")
		ours.want("SELECT COUNT(*) n FROM theirs WHERE MATCH (title, body) AGAINST ('pear') AND id = 0", "n\n\"1\"")
		ours.want("SELECT id FROM theirs WHERE MATCH (title, body) AGAINST ('quince') > 0.000000001", "id\n\"0\"\n\"1\"\n\"2\"")
		ours.want("DELETE FROM theirs WHERE MATCH (title, body) AGAINST ('quince')", "3 rows, id 0")
		ours.run("ROLLBACK")
	}
}

// MySQL's index drops a row at the commit that rewrites it, whatever the reader's snapshot.
func TestASnapshotFindsRowsThatWereRewrittenSince(t *testing.T) {
	ours, _ := serve(t, "mpe", "shop")
	ours.run(fmt.Sprintf(documentsTable, "theirs"), "INSERT INTO theirs VALUES (0, 'pear', ''), (1, 'pear', ''), (2, 'pear', '')",
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "BEGIN", "SELECT COUNT(*) FROM theirs")
	ours.another("").run("UPDATE theirs SET title = 'plum'")
	ours.want("SELECT COUNT(*) n FROM theirs WHERE MATCH (title, body) AGAINST ('pear')", "n\n\"3\"")
	ours.want("SELECT COUNT(*) n FROM theirs WHERE MATCH (title, body) AGAINST ('plum')", "n\n\"0\"")
}

// One MySQL would keep these rows in its index, as no word of theirs changes.
func TestASearchFindsRowsThatAreBeingRewritten(t *testing.T) {
	ours, _ := serve(t, "mmp", "shop")
	ours.run("CREATE TABLE theirs (id INT PRIMARY KEY, n INT, body TEXT, FULLTEXT (body))",
		"INSERT INTO theirs VALUES (0, 0, 'pear'), (1, 0, 'pear'), (2, 0, 'pear'), (3, 0, 'pear'), (4, 0, 'pear'), (5, 0, 'plum')")
	writer, written := ours.another(""), make(chan struct{})
	go func() {
		defer close(written)
		for n := range 150 {
			writer.run(fmt.Sprintf("REPLACE INTO theirs VALUES (%d, %d, 'pear')", n%5, n))
		}
	}()
	for !t.Failed() {
		select {
		case <-written:
			return
		default:
			ours.want("SELECT COUNT(*) n FROM theirs WHERE MATCH (body) AGAINST ('pear')", "n\n\"5\"")
		}
	}
	<-written
}

// The router keeps a table's count of rows between searches.
func TestScoresFollowTheNumberOfRows(t *testing.T) {
	for _, layout := range []string{"mpe", "eee"} {
		ours, _ := serve(t, layout, "shop")
		ours.run(fmt.Sprintf(documentsTable, "theirs"), "INSERT INTO theirs VALUES (0, 'pear', '')", "SET kintsugi_cache = 'off'")
		for rows := 2; rows < 6; rows++ {
			ours.run(fmt.Sprintf("INSERT INTO theirs VALUES (%d, 'plum', '')", rows))
			for range 2 {
				scores, failure := ours.scores("SELECT id, MATCH (title, body) AGAINST ('pear') FROM theirs WHERE id = 0")
				if rarity := math.Log10(float64(rows)); scores[0] != float64(float32(rarity*rarity)) {
					t.Errorf("%s: among %d rows the score is %v %s", layout, rows, scores, failure)
				}
			}
		}
	}
}

func TestEmbeddedShardsSearchUnderAnyKey(t *testing.T) {
	ours, _ := serve(t, "eee", "shop")
	for table, key := range map[string]string{"heap": "", "by_code": ", PRIMARY KEY (code)", "keyed_heap": ", PRIMARY KEY (a, code)"} {
		ours.run("CREATE TABLE "+table+" (a INT, code VARCHAR(9), body TEXT, FULLTEXT (body)"+key+")",
			"INSERT INTO "+table+" VALUES (1, 'x', 'pear'), (2, 'Y', 'pear plum'), (3, 'z', 'plum')")
		for _, way := range []string{"together", "apart"} {
			ours.run("SET kintsugi_embedded = '" + way + "'")
			ours.want("SELECT a FROM "+table+" WHERE MATCH (body) AGAINST ('pear') AND code <> 'y'", "a\n\"1\"")
			ours.want("SELECT COUNT(*) n FROM "+table+" x LEFT JOIN "+table+" y ON MATCH (y.body) AGAINST ('plum') AND x.a < y.a", "n\n\"4\"")
		}
	}
}

func TestTheLargestSearchRunsOnEveryEngine(t *testing.T) {
	ours, _ := serve(t, "mpe", "shop")
	ours.run(fmt.Sprintf(documentsTable, "theirs"), "INSERT INTO theirs VALUES (0, 'w999', ''), (1, 'w998', ''), (2, 'w997', ''), (3, 'w', '')")
	var words strings.Builder
	for word := range 1000 {
		fmt.Fprintf(&words, "w%03d ", word)
	}
	ours.want("SELECT id FROM theirs WHERE MATCH (title, body) AGAINST ('"+words.String()+"')", "id\n\"0\"\n\"1\"\n\"2\"")
}

func TestAMaterializedViewMayFilterByAMatch(t *testing.T) {
	ours, _ := serve(t, "mpe", "shop")
	const count = "SELECT title, COUNT(*) n FROM theirs WHERE MATCH (title, body) AGAINST ('pear') GROUP BY title"
	ours.run(fmt.Sprintf(documentsTable, "theirs"), "INSERT INTO theirs VALUES (0, 'a', 'pear'), (1, 'a', 'plum'), (2, 'a', 'pear')",
		"CREATE MATERIALIZED VIEW pears AS "+count, "INSERT INTO theirs VALUES (3, 'a', 'pear'), (6, 'a', 'pear')",
		"UPDATE theirs SET body = 'plum' WHERE id = 0", "UPDATE theirs SET title = 'b' WHERE id = 6")
	ours.want("SELECT * FROM pears", "title n\n\"a\" \"2\"\n\"b\" \"1\"")
	ours.want("CREATE MATERIALIZED VIEW best AS SELECT MAX(MATCH (title, body) AGAINST ('pear')) s FROM theirs", "subquery")
}

// MySQL gives a partitioned table no FULLTEXT key.
func TestATableWithTimeRangesIsSearched(t *testing.T) {
	cluster := testenv.NewCluster(t, "mpe", "tables:\n  notes: {modulo: id, by: {month: day}}")
	ours := serveCluster(t, cluster, "shop")
	ours.run("CREATE TABLE notes (id INT, day DATE NOT NULL, body TEXT, FULLTEXT (body))",
		"INSERT INTO notes VALUES (0, '2025-01-01', 'pear'), (1, '2025-02-01', 'pear'), (2, '2025-03-01', 'pear'), (3, '2025-03-01', 'plum')")
	ours.want("SELECT id FROM notes WHERE MATCH (body) AGAINST ('pear')", "id\n\"0\"\n\"1\"\n\"2\"")
}

// PostgreSQL indexes a megabyte of a row's words, and a signature is full long before.
func TestADocumentOfAnySizeIsFound(t *testing.T) {
	ours, _ := serve(t, "mpe", "shop")
	var body strings.Builder
	for word := range 60_000 {
		fmt.Fprintf(&body, "word%016d ", word)
	}
	ours.run("CREATE TABLE theirs (id INT PRIMARY KEY, body MEDIUMTEXT, FULLTEXT (body))")
	for id := range 3 {
		ours.run(fmt.Sprintf("INSERT INTO theirs VALUES (%d, '%s')", id, &body))
	}
	// So many words have MySQL write its index to disk, during which it may miss the row. That answer must not stay in the cache.
	a := application{client: ours}
	a.eventually("SELECT id FROM theirs WHERE MATCH (body) AGAINST ('word0000000000059999') ORDER BY id", "id\n\"0\"\n\"1\"\n\"2\"")
	ours.want("SELECT COUNT(*) n FROM theirs WHERE MATCH (body) AGAINST ('word0000000000060000')", "n\n\"0\"")
}

func TestAdoptedKeysAreSearchedOnlyWithInnoDBsWords(t *testing.T) {
	cluster := testenv.NewCluster(t, "mmm", "database: shop"+placements)
	for i, shard := range cluster.Shards {
		shard.Exec(t, "CREATE TABLE theirs (id INT PRIMARY KEY, a TEXT, b TEXT, c TEXT, n INT, FULLTEXT (a), FULLTEXT `x``y` (b) WITH PARSER ngram)",
			"CREATE TABLE guarded (id INT PRIMARY KEY, a TEXT, FULLTEXT (a)) ENGINE=MyISAM",
			fmt.Sprintf("INSERT INTO theirs VALUES (%d, 'pear', 'pear', 'pear', 0)", i))
	}
	cluster.Shards[0].Exec(t, "ALTER TABLE theirs ADD FULLTEXT (c)")
	ours := serveCluster(t, cluster, "shop")
	ours.want("SELECT id FROM theirs WHERE MATCH (b) AGAINST ('pear')", "the parser ngram is not supported")
	ours.want("SELECT id FROM guarded WHERE MATCH (a) AGAINST ('pear')", "other words and scores than InnoDB")
	// A key that only some shards have is of no use to them.
	ours.want("SELECT COUNT(*) n FROM theirs WHERE MATCH (c) AGAINST ('pear')", "n\n\"3\"")
	ours.want("UPDATE theirs SET a = 'plum' WHERE MATCH (a) AGAINST ('pear') AND id > 0", "2 rows, id 0")
	ours.want("DELETE FROM theirs WHERE MATCH (a) AGAINST ('pear')", "1 rows, id 0")
	ours.run("CREATE INDEX n ON theirs (n)")
	ours.want("SELECT id FROM theirs WHERE MATCH (a) AGAINST ('plum')", "id\n\"1\"\n\"2\"")
	ours.want("DROP INDEX a ON theirs", "change it on the shards")
}

// BenchmarkSearch times searches of 100,000 documents, and a LIKE for the rare word that reads them all.
func BenchmarkSearch(b *testing.B) {
	c := newCorpus(100_000)
	const rareRows = 10
	for i := range rareRows {
		c.rows[i*9001] = fmt.Sprintf("(%d, '', _utf8mb4 x'%x')", i*9001, c.Text(50)+" medlar")
	}
	for i := 1; i < len(c.rows); i += 10 {
		c.rows[i] = fmt.Sprintf("(%d, '', _utf8mb4 x'%x')", i, c.Text(100)+" quince")
	}
	match := func(text string) string { return "MATCH (title, body) AGAINST ('" + text + "' IN BOOLEAN MODE)" }
	for _, layout := range []string{"mmm", "aaa", "ppp", "eee", "adopted"} {
		b.Run(layout, func(b *testing.B) {
			var ours client
			if layout == "adopted" {
				ours = c.inAdoptedTable(b)
			} else {
				ours = c.inOwnTable(b, layout)
			}
			ours.run("ANALYZE TABLE theirs", "SET kintsugi_cache = 'off'")
			queries := [][2]string{
				{"scan", "SELECT id, title FROM theirs WHERE title LIKE '%medlar%' OR body LIKE '%medlar%'"},
				{"rare", "SELECT id, title FROM theirs WHERE " + match("medlar")},
				{"scored", "SELECT id, title, " + match("medlar") + " FROM theirs WHERE " + match("medlar")},
				{"two", "SELECT id, title FROM theirs WHERE " + match("medlar loquat")},
				{"prefix", "SELECT id, title FROM theirs WHERE " + match("medla*")},
				{"common", "SELECT id, title FROM theirs WHERE " + match("quince") + " LIMIT 10"},
			}
			fastest := map[string]time.Duration{}
			for b.Loop() {
				for _, query := range queries {
					start := time.Now()
					ours.run(query[1])
					if took := time.Since(start); fastest[query[0]] == 0 || took < fastest[query[0]] {
						fastest[query[0]] = took
					}
				}
			}
			for name, took := range fastest {
				b.ReportMetric(took.Seconds()*1000, name+"-ms")
			}
			b.ReportMetric(float64(fastest["rare"])/float64(fastest["scan"]), "rare/scan")
			b.ReportMetric(float64(fastest["scored"])/float64(fastest["scan"]), "scored/scan")
		})
	}
}
