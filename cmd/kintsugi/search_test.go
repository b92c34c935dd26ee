package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
)

const postsTable = "CREATE TABLE posts (id INT PRIMARY KEY, title VARCHAR(40), body TEXT, FULLTEXT (title, body))"

// While rows move, two shards hold them. Each must be found and counted once.
func TestLoadedRowsScoreTheSameWhileTheyMove(t *testing.T) {
	f := newFleet(t, "mpeem", 1)
	f.list(t, "1 2 3", uncached+"tables: {posts: {hash: id}}")
	r := run(t, f.routers[0])
	r.exec(t, postsTable)
	rows := []string{"id,title,body"}
	for id := range 2000 {
		rows = append(rows, fmt.Sprintf("%d,word%d,word%d word%d", id, id%100, id%7, id%13))
	}
	path := filepath.Join(t.TempDir(), "posts.csv")
	sure(t, os.WriteFile(path, []byte(strings.Join(rows, "\n")), 0o600))
	succeeds(t, kintsugi(t, "load", "--topology", r.Path, "posts", path))
	r.gives(t, "SELECT COUNT(*) FROM posts WHERE MATCH (title, body) AGAINST ('word50')", "20")

	const match = "MATCH (p.title, p.body) AGAINST ('word50 word60')"
	answers := map[string]string{
		"SELECT id, " + match + " FROM posts p WHERE " + match:                                                      "",
		"SELECT COUNT(p.id), COUNT(*) FROM posts q LEFT JOIN posts p ON p.id = q.id AND " + match:                   "",
		"SELECT COUNT(*) FROM posts q WHERE NOT EXISTS (SELECT 1 FROM posts p WHERE p.id = q.id AND " + match + ")": "",
	}
	for query := range answers {
		answer, err := ask(r.db, query)
		sure(t, err)
		answers[query] = answer
	}
	f.list(t, "1 2- 3 4 5", uncached+"tables: {posts: {hash: id}}")
	moving, moved := context.WithCancel(t.Context())
	var client sync.WaitGroup
	defer client.Wait()
	defer moved()
	client.Go(func() {
		for last := false; !last && !t.Failed(); {
			last = moving.Err() != nil
			for query, want := range answers {
				if got, err := ask(r.db, query); got != want {
					t.Errorf("%s\n got: %.200q (%v)\nwant: %.200q", query, got, err, want)
				}
			}
		}
	})
	contains(t, reshards(t, r.Cluster), "Done: every table lies as the topology says")
	contains(t, succeeds(t, kintsugi(t, "check", "--topology", r.Path)), "errors: 0")
}

func TestAPipelineKeepsTheTextIndexCurrent(t *testing.T) {
	source := testenv.SharedSource(t, schema.Postgres).NewDatabase(t)
	// PostgreSQL leaves a long text out of its log unless it has changed.
	source.Exec(t, "CREATE TABLE posts (id INT PRIMARY KEY, title VARCHAR(40), body TEXT)", "ALTER TABLE posts ALTER body SET STORAGE EXTERNAL",
		"INSERT INTO posts SELECT n, 'pear', repeat('plum ', 1000) FROM generate_series(0, 5) n")
	r := run(t, testenv.NewCluster(t, "mpe", fmt.Sprintf(`tables: {posts: {modulo: id}}
pipelines:
  - {name: blog, source: %q, tables: [{from: posts, to: posts}]}`, source.URL)))
	r.exec(t, postsTable)
	finds := func(search, want string) {
		t.Helper()
		until(t, func() string {
			got, err := ask(r.db, "SELECT GROUP_CONCAT(id ORDER BY id) FROM posts WHERE MATCH (title, body) AGAINST ('"+search+"' IN BOOLEAN MODE)")
			if got != want {
				return fmt.Sprint(search, " finds ", got, err)
			}
			return ""
		})
	}
	finds("+pear +plum", "0,1,2,3,4,5")
	source.Exec(t, "UPDATE posts SET title = 'quince' WHERE id < 3", "DELETE FROM posts WHERE id = 5")
	finds("+quince +plum", "0,1,2")
	finds("pear", "3,4")
}

func TestATableThatIsTakenOverKeepsItsTextIndex(t *testing.T) {
	f := newFleet(t, "mme", 1)
	for i, database := range f.databases[:2] {
		database.Exec(t, postsTable, fmt.Sprintf("INSERT INTO posts VALUES (%d, 'pear', NULL), (%d, NULL, 'plum')", i, i+2))
	}
	f.list(t, "1 2 3", "tables: {posts: {modulo: id, shards: [s1, s2], take_over: {hash: id}}}")
	r := run(t, f.routers[0])
	const search = "SELECT id, ROUND(MATCH (title, body) AGAINST ('pear'), 4) FROM %s WHERE MATCH (title, body) AGAINST ('pear') LIMIT 1"
	want, err := ask(r.db, fmt.Sprintf(search, "posts"))
	sure(t, err)
	contains(t, want, "0.0906")
	r.exec(t, "CREATE TABLE copied LIKE posts", "INSERT INTO copied SELECT * FROM posts")
	contains(t, reshards(t, r.Cluster), "Done: every table lies as the topology says")
	for _, table := range []string{"posts", "copied"} {
		r.gives(t, fmt.Sprintf(search, table), want)
		plan, err := ask(r.db, "EXPLAIN "+fmt.Sprintf(search, table))
		sure(t, err)
		contains(t, plan, "+zzpear")
	}
}
