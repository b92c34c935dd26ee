package main

import (
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kintsugi/client"
	"kintsugi/testenv"
)

// lakeFolder is a folder of files, with a DuckDB that writes Parquet there.
type lakeFolder struct {
	dir  string
	duck *sql.DB
}

func newLakeFolder(t testing.TB) *lakeFolder {
	t.Helper()
	duck, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	sure(t, err)
	t.Cleanup(func() { _ = duck.Close() })
	return &lakeFolder{t.TempDir(), duck}
}

func (f *lakeFolder) path(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(f.dir, name)
	sure(t, os.MkdirAll(filepath.Dir(path), 0o750))
	return path
}

func (f *lakeFolder) text(t testing.TB, name, content string) {
	t.Helper()
	sure(t, os.WriteFile(f.path(t, name), []byte(content), 0o600))
}

func (f *lakeFolder) parquet(t testing.TB, name, query string, options ...string) {
	t.Helper()
	options = append(options, "FORMAT parquet")
	_, err := f.duck.ExecContext(t.Context(), fmt.Sprintf("COPY (%s) TO '%s' (%s)", query, f.path(t, name), strings.Join(options, ", ")))
	sure(t, err)
}

// serve starts a router. In the rest of its topology, DIR stands for the folder.
func (f *lakeFolder) serve(t testing.TB, layout, rest string) *running {
	t.Helper()
	return run(t, testenv.NewCluster(t, layout, strings.ReplaceAll(rest, "DIR", f.dir)))
}

// reads wants a query's answer, and some words in its EXPLAIN ANALYZE.
func (r *running) reads(t testing.TB, query, want string, explained ...string) {
	t.Helper()
	r.gives(t, query, want)
	plan, err := ask(r.db, "EXPLAIN ANALYZE "+query)
	sure(t, err)
	contains(t, plan, explained...)
}

func TestFilesAsTables(t *testing.T) {
	f := newLakeFolder(t)
	f.text(t, "clicks/year=2023/site=Café/a.csv", "page;hits\nhome;3\nCART;4\n")
	f.text(t, "clicks/year=2024/site=shop/b.jsonl", `{"hits": 5, "page": "Home", "agent": "bot"}`+"\n")
	f.parquet(t, "clicks/year=2024/site=__HIVE_DEFAULT_PARTITION__/c.parquet", "SELECT 6 AS HITS, 'cart' AS page")
	f.text(t, "clicks/year=2024/_SUCCESS", "")
	f.parquet(t, "words/a.parquet", "FROM (VALUES ('Zebra'), ('Äpfel')) AS v(word)")
	f.parquet(t, "words/b[1].parquet", "SELECT 'STRASSE' AS word, 1 AS file_index")
	f.text(t, "declared/day=2024-01-01/a.csv", "id\n1\n")
	f.text(t, "declared/day=2024-01-02/a.csv", "id\n2\nthree\n")
	f.parquet(t, "declared/day=2024-01-03/a.parquet", "SELECT 4 AS id, DATE '2024-01-09' AS day")
	f.text(t, "doubtful/a.csv", "day,n\n01/02/2024,1\n")
	f.text(t, "delta/_delta_log/0.json", "{}")
	r := f.serve(t, "mpe", `users: [{name: root, password: "", role: admin}, {name: analyst, password: "", tables: [words, declared]}]
tables:
  pages: {hash: name}
  clicks: {files: "DIR/clicks/**/*"}
  words: {files: DIR/words}
  declared: {files: DIR/declared, columns: "day DATE, id INT NOT NULL"}
  doubtful: {files: DIR/doubtful/a.csv}
  settled: {files: DIR/doubtful/a.csv, dates: dmy}
  absent: {files: "DIR/words/*.csv"}
  delta: {files: DIR/delta}`)
	r.exec(t, "CREATE TABLE pages (name VARCHAR(9) PRIMARY KEY, team VARCHAR(9))", "INSERT INTO pages VALUES ('home', 'web'), ('cart', 'shop')")

	t.Run("columns go by name, and folders are columns", func(t *testing.T) {
		r.gives(t, "SELECT year, site, page, hits, agent FROM clicks ORDER BY hits",
			"2023 Café home 3 NULL\n2023 Café CART 4 NULL\n2024 shop Home 5 bot\n2024 NULL cart 6 NULL")
		r.gives(t, "SELECT COUNT(*) FROM clicks", "4")
		r.gives(t, "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'declared' ORDER BY 1", "day date\nid int")
		r.gives(t, "SHOW TABLES LIKE 'a%'", "absent")
	})
	t.Run("every strategy joins them to shards", func(t *testing.T) {
		for _, strategy := range []string{"auto", "broadcast", "shuffle", "router", "sliced"} {
			r.gives(t, "SELECT /*+ SET_VAR(kintsugi_join = '"+strategy+"') */ team, SUM(hits) FROM clicks JOIN pages ON name = page GROUP BY 1 ORDER BY 1",
				"shop 10\nweb 8")
		}
		r.gives(t, "WITH RECURSIVE n AS (SELECT 2 AS i UNION ALL SELECT hits FROM n JOIN clicks ON hits = i + 1) SELECT MAX(i) FROM n", "6")
	})
	t.Run("text is pruned by its collation", func(t *testing.T) {
		r.reads(t, "SELECT SUM(hits) FROM clicks WHERE site = 'CAFE'", "7", "clicks: 1 of 3 files")
		r.reads(t, "SELECT SUM(hits) FROM clicks WHERE site IS NULL", "6", "clicks: 1 of 3 files")
		r.gives(t, "SELECT word FROM words WHERE word IN ('apfel', 'straße') ORDER BY 1", "Äpfel\nSTRASSE")
		r.gives(t, "SELECT word, file_index FROM words WHERE word < 't' ORDER BY 1", "Äpfel NULL\nSTRASSE 1")
	})
	t.Run("no answer outlives its files", func(t *testing.T) {
		r.exec(t, "CREATE VIEW by_team AS SELECT team, hits FROM clicks JOIN pages ON name = page")
		const total = "SELECT SUM(hits) FROM by_team"
		r.gives(t, total, "18")
		f.text(t, "clicks/year=2025/site=new/d.csv", "page,hits\nhome,1.5\n")
		r.gives(t, total, "19.5")
		f.text(t, "clicks/year=2025/site=new/d.csv", "page,hits\nhome,2.5\n")
		r.gives(t, total, "20.5")
		sure(t, os.RemoveAll(f.path(t, "clicks/year=2025")))
		r.gives(t, total, "18")
	})
	t.Run("a fault names its file", func(t *testing.T) {
		r.gives(t, "SELECT id FROM declared WHERE day < '2024-01-02'", "1")
		r.refuses(t, "SELECT id FROM declared WHERE day < '2024-01-03'", "1024", "day=2024-01-02/a.csv, line 3", "three")
		r.refuses(t, "SELECT id FROM declared WHERE day >= '2024-01-03'", "day=2024-01-03/a.parquet", "not that of its folder")
		r.refuses(t, "SELECT * FROM doubtful", "doubtful/a.csv, line 2", "give dates: dmy or dates: mdy")
		r.gives(t, "SELECT day FROM settled", "2024-02-01")
		r.refuses(t, "SELECT * FROM absent", "no file matches", "words/*.csv")
		r.refuses(t, "SELECT * FROM delta", "Delta Lake")
	})
	t.Run("a reader sees its own tables, and no paths", func(t *testing.T) {
		db, err := client.Connect(t.Context(), client.Login{Address: r.Listen, User: "analyst", Database: "shop"})
		sure(t, err)
		defer func() { _ = db.Close() }()
		analyst := &running{db: db}
		analyst.gives(t, "SHOW TABLES", "declared\nwords")
		analyst.refuses(t, "SELECT * FROM clicks", "1142")
		if _, err := ask(db, "SELECT id FROM declared"); err == nil || strings.Contains(err.Error(), f.dir) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a transaction's snapshot does without them", func(t *testing.T) {
		tx, err := r.db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
		sure(t, err)
		var rows int
		sure(t, tx.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM pages JOIN clicks ON name = page WHERE hits > ?", 3).Scan(&rows))
		if sure(t, tx.Commit()); rows != 3 {
			t.Errorf("got %d rows", rows)
		}
	})
	t.Run("they are only read", func(t *testing.T) {
		for _, statement := range []string{
			"INSERT INTO words (word) VALUES ('a')", "UPDATE words SET word = 'a'", "DELETE FROM words", "DROP TABLE words", "TRUNCATE words",
			"ALTER TABLE words ADD n INT", "RENAME TABLE words TO other", "CREATE MATERIALIZED VIEW m AS SELECT word, COUNT(*) FROM words GROUP BY 1",
		} {
			r.refuses(t, statement, "lies in files")
		}
		r.refuses(t, "CREATE TABLE words (n INT)", "words")
		r.refuses(t, "SELECT * FROM read_parquet('"+f.path(t, "words/a.parquet")+"')")
		r.exec(t, "CREATE TABLE copied AS SELECT word FROM words", "DELETE FROM pages WHERE name IN (SELECT page FROM clicks WHERE hits = 6)")
		r.gives(t, "SELECT (SELECT COUNT(*) FROM copied), (SELECT name FROM pages)", "3 home")
	})
}

func TestFilesArePruned(t *testing.T) {
	f := newLakeFolder(t)
	const days = "SELECT DATE '2020-01-01' + CAST(range // 3 AS INT) AS day, range AS id FROM range(3000)"
	f.parquet(t, "daily", days, "PARTITION_BY (day)")
	f.parquet(t, "groups/a.parquet", "SELECT range AS id, to_timestamp(range) AS at, md5(CAST(range AS VARCHAR)) AS note FROM range(20480)",
		"ROW_GROUP_SIZE 2048")
	r := f.serve(t, "me", `tables:
  recent: {hash: id}
  daily: {files: DIR/daily}
  unopened: {files: DIR/daily, columns: "day DATE, id BIGINT"}
  grouped: {files: DIR/groups}`)
	r.exec(t, "CREATE TABLE recent (id BIGINT PRIMARY KEY, day DATE)", "INSERT INTO recent VALUES (9000, '2023-01-01'), (9001, '2020-01-03')",
		"CREATE VIEW everything AS SELECT id, day FROM recent WHERE day >= '2023-01-01' UNION ALL SELECT id, day FROM daily WHERE day < '2023-01-01'",
		"ANALYZE TABLE recent")

	r.reads(t, "SELECT SUM(id) FROM daily WHERE day = '2020-01-02'", "12", "daily: 1 of 1000 files")
	r.reads(t, "SELECT COUNT(*) FROM daily WHERE YEAR(day) = 2020 AND MONTH(day) = 2", "87", "daily: 29 of 1000 files")
	r.reads(t, "SELECT day FROM daily WHERE id = 2999", "2022-09-26", "daily: 1 of 1000 files")
	r.reads(t, "SELECT COUNT(*) FROM (SELECT id FROM daily LIMIT 4) AS first", "4", "daily: 2 of 1000 files")
	r.reads(t, "SELECT SUM(d.id) FROM daily d JOIN recent USING (day)", "21", "daily: 1 of 1000 files")
	r.reads(t, "SELECT SUM(e.id) FROM everything e JOIN recent USING (day)", "9021", "daily: 1 of 1000 files")
	r.gives(t, "SELECT COUNT(*), COUNT(DISTINCT day), SUM(id * DAY(day)) = (SELECT SUM(id * DAY('2020-01-01' + INTERVAL id DIV 3 DAY)) FROM daily) FROM daily",
		"3000 1000 1")
	r.reads(t, "SELECT id FROM grouped WHERE at = '1970-01-01 01:00:00'", "3600", "1 of their 10 row groups")
	r.reads(t, "SELECT COUNT(note) FROM grouped WHERE id < 10 OR id >= 20470", "20", "2 of their 10 row groups")

	for query, unread := range map[string]string{
		"SELECT SUM(id) FROM everything WHERE day >= '2023-01-01'":                       "files of daily",
		"SELECT SUM(id) FROM everything WHERE day BETWEEN '2020-01-01' AND '2022-12-31'": "recent",
	} {
		if plan, err := ask(r.db, "EXPLAIN "+query); err != nil || strings.Contains(plan, unread) {
			t.Errorf("%s reads %s: %v\n%s", query, unread, err, plan)
		}
	}
	r.gives(t, "SELECT COUNT(*) FROM everything WHERE day >= '2022-09-26'", "4")

	// A file that is ruled out is not opened, so its damage does no harm.
	damage := func(name string, change func([]byte) []byte) {
		content, err := os.ReadFile(f.path(t, name))
		sure(t, err)
		f.text(t, name, string(change(content)))
	}
	damage("daily/day=2020-01-05/data_0.parquet", func(b []byte) []byte { return b[:len(b)/2] })
	damage("daily/day=2020-01-06/data_0.parquet", func(b []byte) []byte { clear(b[4:20]); return b })
	damage("daily/day=2020-01-07/data_0.parquet", func(b []byte) []byte { copy(b[len(b)-8:], "\xff\xff\xff\x7f"); return b })
	for _, table := range []string{"daily", "unopened"} {
		r.gives(t, "SELECT SUM(id) FROM "+table+" WHERE day = '2020-01-02'", "12")
		for _, day := range []string{"2020-01-05", "2020-01-06", "2020-01-07"} {
			r.refuses(t, "SELECT SUM(id) FROM "+table+" WHERE day IN ('2020-01-01', '"+day+"')", "day="+day+"/data_0.parquet")
		}
	}
}

// A copy of the rows on a shard is the judge. Half of the files have names that send them through an extract, as on S3.
func TestPruningLosesNoRow(t *testing.T) {
	t.Parallel()
	f := newLakeFolder(t)
	for part := range 4 {
		f.parquet(t, fmt.Sprintf("t/part=%d/%s.parquet", part, []string{"a", "a[1]"}[part%2]), fmt.Sprintf(`SELECT n AS id,
			CAST(n AS INT) AS i, CAST(9223372036854775808 + n AS UBIGINT) AS u, CAST(n / 4 AS DECIMAL(30,2)) AS d, n / 2 AS f,
			DATE '1970-01-01' + CAST(n AS INT) AS day, make_timestamp(n * 500000) AS ts, to_timestamp(n) AS tz, make_timestamp_ns(n * 1000) AS ns,
			CASE WHEN n %% 3 > 0 OR n > 4 THEN n END AS some_null, CASE WHEN n > 0 THEN n END AS half_null,
			['a', 'B', 'É', 'e '][abs(n) %% 4 + 1] AS word, ['a', 'B', 'É', 'e '][range // 2048 + 1] AS steady
			FROM (SELECT range, range // 1024 + %d AS n FROM range(6144))`, 6*part-12), "ROW_GROUP_SIZE 2048")
	}
	f.parquet(t, "t/part=__HIVE_DEFAULT_PARTITION__/a.parquet", "SELECT 99 AS id")
	r := f.serve(t, "e", "tables:\n  files: {files: DIR/t}\nlimits: {spill: 1MiB}")
	r.exec(t, "CREATE TABLE copied AS SELECT * FROM files")

	random := rand.New(rand.NewPCG(1, 1))
	pick := func(among ...string) string { return among[random.IntN(len(among))] }
	condition := func() string {
		n := random.IntN(28) - 14
		spell := func(t time.Time) string { return t.UTC().Format("'2006-01-02 15:04:05.999999'") }
		pairs := [][2]string{
			{pick("i", "some_null", "half_null", "part", "ABS(part)"), pick(fmt.Sprint(n), fmt.Sprint(n, ".5"), fmt.Sprintf("'%d'", n), fmt.Sprint(n, "e0"))},
			{"u", fmt.Sprint(uint64(1<<63) + uint64(n))}, {pick("d", "f"), fmt.Sprint(float64(n) / 4)},
			{"day", spell(time.Unix(int64(n)*43200, 0))}, {pick("ts", "tz"), spell(time.UnixMilli(int64(n) * 500))},
			{"ns", spell(time.UnixMicro(int64(n)))}, {pick("word", "steady"), pick("'A'", "'b'", "'e'", "'E '", "'c'")},
		}
		pair := pairs[random.IntN(len(pairs))]
		return fmt.Sprintf(pick("%s = %s", "%s <> %s", "%s < %s", "%s <= %s", "%s > %s", "%s >= %s", "NOT %s <=> %s", "%s IN (%s, NULL)",
			"%[1]s IS NULL", "%[1]s IS NOT NULL", "%[2]s < %[1]s"), pair[0], pair[1])
	}
	queries := 150
	if testenv.Long() {
		queries = 5000
	}
	for range queries {
		where := condition()
		for range random.IntN(3) {
			where = "(" + where + pick(" AND ", " OR ") + condition() + ")"
		}
		want, err := ask(r.db, "SELECT COUNT(*), SUM(id) FROM copied WHERE "+where)
		sure(t, err)
		r.gives(t, "SELECT COUNT(*), SUM(id) FROM files WHERE "+where, want)
	}
}

// The router reads most Parquet columns in place. A table that kintsugi load has filled from the same file is the judge.
func TestFilesMeanWhatALoadMakesOfThem(t *testing.T) {
	t.Parallel()
	fields := []struct{ from, values, into string }{
		{"BOOLEAN", "true, false", "INT, DECIMAL(3,1)"},
		{"TINYINT", "-128, 127", "TINYINT UNSIGNED, DOUBLE, YEAR"},
		{"BIGINT", "-999, 70000", "SMALLINT, INT, DECIMAL(6,1), VARCHAR(9)"},
		{"UBIGINT", "0, 18446744073709551615", "BIGINT"},
		{"DECIMAL(30,2)", "-1.25, 1234567890123456789012.50", "DECIMAL(30,1), DECIMAL(38,4)"},
		{"FLOAT", "0.1, -3.4e38", "FLOAT"},
		{"DOUBLE", "'-0.0', '5e-324', '1.7976931348623157e308'", ""},
		{"DOUBLE", "'1.5', 'nan'", "DECIMAL(3,1)"},
		{"DATE", "'0001-01-01', '9999-12-31'", "DATETIME"},
		{"DATE", "'2024-02-29', '10000-01-01'", ""},
		{"TIMESTAMP", "'1969-12-31 23:59:59.25', '2024-03-31 01:30:00'", "DATETIME, DATETIME(2), DATE, TIMESTAMP(6)"},
		{"TIMESTAMP_NS", "'1969-12-31 23:59:59.000001', '2024-01-01'", ""},
		{"TIMESTAMP_NS", "'2024-01-01 00:00:00.0000015'", "DATETIME(6)"},
		{"TIMESTAMPTZ", "'2024-07-01 12:00:00+02', '1960-01-01 00:00:00+00'", "TIMESTAMP(6)"},
		{"TIME", "'00:00:00', '23:59:59.999999'", "TIME"},
		{"VARCHAR", `'', 'NULL', '\N', 'é😀  '`, "VARCHAR(2), CHAR(9), VARCHAR(9) CHARACTER SET latin1, VARCHAR(9) NOT NULL"},
		{"VARCHAR", "'1,5', '2'", "DECIMAL(3,1)"},
		{"BLOB", `'\xFF\x00', '0x41'`, "VARBINARY(2)"},
		{"UUID", "'6ba7b810-9dad-11d1-80b4-00c04fd430c8'", ""},
		{"STRUCT(b INT[], a VARCHAR)", "{'b': [1, NULL], 'a': 'x'}", ""},
	}
	type reading struct{ keys, flags string }
	readings := []reading{{"", ""}, {"round: true, nulls: [NaN, '-999'], time_zone: Europe/Lisbon", "--round --null NaN --null=-999 --time-zone Europe/Lisbon"}}
	type trial struct {
		reading
		file, column string
	}
	f, trials, tables := newLakeFolder(t), []trial{}, "tables:\n"
	for i, field := range fields {
		file := fmt.Sprintf("%d.parquet", i)
		f.parquet(t, file, fmt.Sprintf("SELECT unnest(CAST([%s, NULL] AS %s[])) AS v", field.values, field.from))
		for _, column := range append(strings.FieldsFunc(strings.ReplaceAll(field.into, ", ", "|"), func(r rune) bool { return r == '|' }), "") {
			for _, how := range readings {
				if how.keys != "" && !testenv.Long() && !strings.Contains(field.values, "-999") && !strings.Contains(field.values, "nan") &&
					!strings.HasPrefix(field.from, "TIMESTAMP") {
					continue
				}
				declared := ""
				if column != "" {
					declared = fmt.Sprintf("columns: 'v %s', ", column)
				}
				tables += fmt.Sprintf("  f%d: {files: DIR/%s, %s%s}\n", len(trials), file, declared, how.keys)
				trials = append(trials, trial{how, file, column})
			}
		}
	}
	r := f.serve(t, "e", tables)
	for i, trial := range trials {
		files, loaded := fmt.Sprint("f", i), fmt.Sprint("l", i)
		r.exec(t, "CREATE TABLE "+loaded+" LIKE "+files)
		cmd := loadCommand()
		cmd.SetArgs(append(strings.Fields(trial.flags), "--topology", r.Path, loaded, f.path(t, trial.file)))
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		refusal := cmd.ExecuteContext(t.Context())
		got, err := ask(r.db, "SELECT v, v IS NULL FROM "+files+" ORDER BY HEX(CONCAT(v))")
		want, _ := ask(r.db, "SELECT v, v IS NULL FROM "+loaded+" ORDER BY HEX(CONCAT(v))")
		if (err == nil) != (refusal == nil) || got != want || err != nil && !strings.Contains(err.Error(), trial.file+", row") {
			t.Errorf("%+v:\nthe files give %q, %v\na load gives %q, %v", trial, got, err, want, refusal)
		}
	}
}

func TestQueryWritesPartitions(t *testing.T) {
	f := newLakeFolder(t)
	r := f.serve(t, "e", "tables:\n  archive: {files: DIR/archive}")
	r.exec(t, "CREATE TABLE sales (id INT PRIMARY KEY, day DATE, region VARCHAR(20), amount DECIMAL(8,2))",
		"INSERT INTO sales VALUES (1, '2023-05-01', '../a=b/50% é', 1.5), (2, '2024-01-01', NULL, 2), (3, '2024-02-01', 'north', 3), (4, '2024-03-01', 'North', 4)")
	export := func(where string, flags ...string) *exec.Cmd {
		return kintsugi(t, append([]string{"query", "--topology", r.Path, "--output", f.path(t, "archive"), "--partition-by", "year,region",
			"SELECT *, YEAR(day) AS year FROM sales WHERE " + where}, flags...)...)
	}
	succeeds(t, export("true"))
	const all = "SELECT id, day, region, amount FROM %s ORDER BY id"
	want, err := ask(r.db, fmt.Sprintf(all, "sales"))
	sure(t, err)
	r.gives(t, fmt.Sprintf(all, "archive"), want)
	r.reads(t, "SELECT SUM(amount) FROM archive WHERE year = 2024 AND region = 'NORTH'", "7.00", "archive: 2 of 4 files")

	fails(t, export("id = 3"), "year=2024/region=north/part-", "--on-existing")
	succeeds(t, export("id = 3", "--on-existing", "append"))
	r.gives(t, "SELECT COUNT(*) FROM archive", "5")
	succeeds(t, export("id = 3", "--on-existing", "replace"))
	r.exec(t, "INSERT INTO sales VALUES (5, '2025-01-01', 'south', 5), (6, '2025-01-01', '', 6)")
	fails(t, export("id > 4"), "column region", "means NULL")
	fails(t, export("id = 5", "--partition-by", "day"), "does not lie in folders year=*/region=*/day=*/")
	succeeds(t, export("false"))
	r.gives(t, fmt.Sprintf(all, "archive"), want)
}
