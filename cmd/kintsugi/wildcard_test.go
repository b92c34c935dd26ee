package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
)

// The topology is that of docs/cdc.md, and then the test's own ports.
const copyOfADatabase = `database: shop
shards: [{name: s1, url: "embedded:"}]
pipelines:
  - {name: shop, source: %q, tables: "*"}
listen: %s
http: %s
`

func TestALiveCopyOfFiftyTablesThroughAKillAndARestore(t *testing.T) {
	t.Parallel()
	const tables = 50
	source := testenv.SharedSource(t, schema.Postgres).NewDatabase(t)
	var selects []string
	for i := range tables {
		source.Exec(t, fmt.Sprintf("CREATE TABLE t%d (id INT PRIMARY KEY, n INT, note TEXT); INSERT INTO t%[1]d SELECT n, n + %[1]d, 'a' FROM generate_series(1, 20) n", i))
		selects = append(selects, fmt.Sprint("SELECT id, n FROM t", i))
	}
	c := testenv.NewCluster(t, "e", "")
	sure(t, os.WriteFile(c.Path, fmt.Appendf(nil, copyOfADatabase, source.URL, c.Listen, c.HTTP), 0o600))
	r := run(t, c)
	follows := func(query string) {
		t.Helper()
		want, err := ask(source.DB, query)
		sure(t, err)
		until(t, func() string {
			if got, err := ask(r.db, query); got != want {
				return fmt.Sprintf("got %q (%v), want %q", got, err, want)
			}
			return ""
		})
	}
	everything := "SELECT COUNT(*), SUM(id * n) FROM (" + strings.Join(selects, " UNION ALL ") + ") AS t"
	follows(everything)

	source.Exec(t, "UPDATE t7 SET n = 0", "ALTER TABLE t8 ADD COLUMN added INT DEFAULT 3", "CREATE TABLE later AS SELECT * FROM t9; ALTER TABLE later ADD PRIMARY KEY (id)")
	_ = r.End(syscall.SIGKILL)
	source.Exec(t, "DELETE FROM t8 WHERE id > 5")
	r = run(t, c)
	follows(everything)
	follows("SELECT SUM(added), SUM(later.n) FROM t8 JOIN later USING (id)")

	dump := succeeds(t, stockClient(t, "mysqldump", r, "--single-transaction", "--no-tablespaces", "--set-gtid-purged=OFF", "shop", "t1", "t2", "t3"))
	source.Exec(t, "DELETE FROM t1 WHERE id > 5", "UPDATE t2 SET n = 1", "INSERT INTO t3 VALUES (21, 21)")
	restore := stockClient(t, "mysql", r, "shop")
	restore.Stdin = strings.NewReader(dump)
	succeeds(t, restore)
	follows(everything)
	verified, err := ask(r.db, "CALL kintsugi_pipeline('shop', 'verify')")
	if strings.Count(verified, " matches ") != tables+1 {
		t.Errorf("%s\n%v", verified, err)
	}
}
