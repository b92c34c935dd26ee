package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"kintsugi/testenv"
)

func saved(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func loading(t testing.TB, c *testenv.Cluster, args ...string) *exec.Cmd {
	return kintsugi(t, append([]string{"load", "--topology", c.Path}, args...)...)
}

func TestLoadTakesAllRowsOrNone(t *testing.T) {
	c, dir := testenv.NewCluster(t, "mpe", "users: [{name: ops, password: a, role: admin}, {name: bi, password: b, role: reader}]"), t.TempDir()
	router := serving(t, c)
	succeeds(t, query(t, c, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(5) NOT NULL, n INT DEFAULT 9)"))
	saved(t, dir, "a.csv", "ID;Name;N\n1;one;\n2;two;2\n")
	bad := saved(t, dir, "b.csv", "name,id\nthree,3\nfourteen,14\n")
	glob, rejects := filepath.Join(dir, "*.csv"), filepath.Join(dir, "rejects.jsonl")

	fails(t, loading(t, c, "t", glob), bad+`, line 3, column name, value "fourteen": Data too long`, "Nothing was loaded")
	answers(t, query(t, c, "SELECT COUNT(*) AS n FROM t"), "n\n0\n")
	fails(t, loading(t, c, "t", glob, "--rejects", bad), "which is to be loaded")
	contains(t, succeeds(t, loading(t, c, "t", glob, bad, "--rejects", rejects)), "Loaded 3 rows", "Set 1 row aside")
	if text, _ := os.ReadFile(rejects); !strings.Contains(string(text), `"line":3,"column":"name","value":"fourteen"`) || !strings.Contains(string(text), `"row":"fourteen,14"`) {
		t.Errorf("the rejects are %s", text)
	}

	twice := saved(t, dir, "twice.tsv", "id\tname\n20\ta\n21\tb\n20\tc\n")
	fails(t, loading(t, c, "t", twice), "line 4: ", "Duplicate entry '20'", "line 2")
	contains(t, succeeds(t, loading(t, c, "t", twice, "--on-duplicate", "skip")), "Loaded 2 rows", "Skipped 1 row")
	succeeds(t, loading(t, c, "t", saved(t, dir, "new.jsonl", `{"id":21,"name":"new","n":0}`), "--on-duplicate", "replace"))

	succeeds(t, query(t, c, "CREATE TABLE ruled (n INT CHECK (n > 0), twice INT AS (n * 2) NOT NULL)"))
	contains(t, succeeds(t, loading(t, c, "ruled", saved(t, dir, "ruled.txt", "n,twice\n1,7\n2,7\n"))), "Loaded 2 rows")
	fails(t, loading(t, c, "ruled", saved(t, dir, "broken.txt", "n\n3\n0\n")), "'ruled_chk_1' is violated at row 2")
	answers(t, query(t, c, "SELECT * FROM ruled ORDER BY n"), "n,twice\n1,2\n2,4\n")
	succeeds(t, query(t, c, "DROP TABLE ruled"))

	host, port, _ := strings.Cut(c.Listen, ":")
	reader := kintsugi(t, "load", "--host", host, "--port", port, "--user", "bi", "t", twice)
	reader.Env = append(reader.Env, passwordVariable+"=b")
	fails(t, reader, "its role is reader")
	fails(t, loading(t, c, "other", twice), "give --create")
	fails(t, loading(t, c, "other", saved(t, dir, "short.txt", "a,b\n1,2\n3\n4,5\n"), "--create"), "line 3")
	answers(t, query(t, c, "SHOW TABLES"), "Tables_in_shop\nt\n")

	terminate(t, router)
	alone := loading(t, c, "t", "-")
	alone.Stdin = strings.NewReader(`{"name":"pipe"}`)
	succeeds(t, alone)
	serving(t, c)
	answers(t, query(t, c, "SELECT LEAST(id, 22) AS id, name, n FROM t ORDER BY id"), "id,name,n\n1,one,\n2,two,2\n3,three,9\n20,a,9\n21,new,0\n22,pipe,9\n")
}

func TestWhatQueryWritesLoadsAgain(t *testing.T) {
	c, dir := testenv.NewCluster(t, "ee", ""), t.TempDir()
	serving(t, c)
	succeeds(t, query(t, c, `CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, d DECIMAL(38,10), f FLOAT, g DOUBLE, s VARCHAR(20), b VARBINARY(4), bits BIT(9),
day DATE, at DATETIME(6), stamp TIMESTAMP, span TIME(1), y YEAR, e ENUM('x','y'), j JSON);
INSERT INTO t (id) VALUES (0);
INSERT INTO t VALUES (18446744073709551615, -1234567890123456789012345678.0123456789, 0.1, 1e-300, '="é,\r\n', X'00FF', 257,
'1000-01-01', '9999-12-31 23:59:59.999999', '2024-03-31 01:30:00', '-838:59:58.5', 2024, 'y', '{"a": [1, null]}'),
(1, 1.234, 1.234, 1.234, '', '', 0, '2024-02-01', '2024-02-01', NULL, '00:00:00', NULL, 'x', '"word"')`))
	want := succeeds(t, query(t, c, "SELECT * FROM t ORDER BY id"))
	for i, args := range [][]string{{"a.csv", "--format", "raw-csv"}, {"a.jsonl"}, {"a.json"}, {"a[1].parquet"}, {"a.parquet"}, {"a.arrow"}} {
		path, copied := filepath.Join(dir, args[0]), fmt.Sprint("copy", i)
		succeeds(t, kintsugi(t, append([]string{"query", "--topology", c.Path, "CREATE TABLE " + copied + " LIKE t; SELECT * FROM t", "--output", path}, args[1:]...)...))
		succeeds(t, loading(t, c, copied, path))
		answers(t, query(t, c, "SELECT * FROM "+copied+" ORDER BY id"), want)
	}
	contains(t, succeeds(t, loading(t, c, "inferred", filepath.Join(dir, "a.parquet"), "--create")),
		"`id` bigint unsigned, `d` decimal(38,10), `f` double, `g` double, `s` varchar(255), `b` longblob", "Loaded 3 rows")

	kept := saved(t, dir, "kept.parquet", "earlier")
	fails(t, kintsugi(t, "query", "--topology", c.Path, "--output", kept, "SELECT 1; SELECT 2"), "holds one result")
	if text, _ := os.ReadFile(kept); string(text) != "earlier" {
		t.Errorf("a failed query has replaced its output by %.20q", text)
	}
}

// The file is large enough to reach the shards before its end, by a shadow table or as redo. KINTSUGI_KILLS asks for more rounds.
func TestLoadIsWholeOrAbsentAfterAKill(t *testing.T) {
	const rows, seed = 10_000, 5
	rounds, _ := strconv.Atoi(cmp.Or(os.Getenv("KINTSUGI_KILLS"), "6"))
	servers := []*testenv.Server{testenv.PrivatePostgres(t), testenv.PrivateMySQL(t)}
	c := testenv.ClusterOf(t, []string{servers[0].NewDatabase(t).URL, "embedded:", servers[1].NewDatabase(t).URL}, "tables:\n  t: {hash: id}")
	var text strings.Builder
	text.WriteString("id,filler\n")
	for id := range rows {
		fmt.Fprintf(&text, "%d,%04000d\n", id+1, id)
	}
	file, router := saved(t, t.TempDir(), "rows.csv", text.String()), serving(t, c)
	succeeds(t, query(t, c, "CREATE TABLE t (id INT PRIMARY KEY, filler TEXT)"))
	start := time.Now()
	succeeds(t, loading(t, c, "t", file))
	usual, random := time.Since(start), rand.New(rand.NewPCG(seed, 0))

	const sums = "SELECT COUNT(*) AS n, COALESCE(SUM(id), 0) AS ids FROM t WHERE id > 0"
	all, none := fmt.Sprintf("n,ids\n%d,%d\n", rows, rows*(rows+1)/2), "n,ids\n0,0\n"
	for round := range rounds {
		succeeds(t, query(t, c, "TRUNCATE t"))
		if round/3%2 == 1 {
			succeeds(t, query(t, c, "INSERT INTO t VALUES (0, 'not empty')"))
		}
		load, ended := loading(t, c, "t", file), make(chan error, 1)
		var output strings.Builder
		load.Stdout, load.Stderr = &output, &output
		go func() { ended <- load.Run() }()
		time.Sleep(time.Duration((0.3 + 0.7*random.Float64()) * float64(usual)))
		if len(ended) > 0 {
			usual = usual * 3 / 4 // The machine has become quicker.
		}
		var err error
		if victim := round % 3; victim < len(servers) {
			servers[victim].Stop()
			err = <-ended
			servers[victim].Start(t)
		} else {
			_ = router.End(syscall.SIGKILL)
			err = <-ended
			router = serving(t, c)
		}
		got := recovered(t, func() *exec.Cmd { return query(t, c, sums) })
		t.Logf("round %d: %q after %s", round, got, &output)
		saidNone := strings.Contains(strings.ToLower(output.String()), "nothing was loaded")
		if got != all && got != none || err == nil && got != all || saidNone && got != none {
			t.Fatalf("round %d: the table has\n%safter the load said (%v)\n%s", round, got, err, &output)
		}
	}
}

// recovered asks until the table is no longer in doubt.
func recovered(t *testing.T, ask func() *exec.Cmd) string {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if output, err := ask().Output(); err == nil {
			return string(output)
		}
	}
	return succeeds(t, ask())
}
