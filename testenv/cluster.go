package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Cluster is a topology file, with an empty database for each of its server shards.
type Cluster struct {
	// Path is the topology file. Its shards are s1, s2 and so on, and its database is "shop".
	Path string
	// Listen and HTTP are free loopback addresses, as the file gives them.
	Listen, HTTP string
	// Shards has each shard's database, or nil for an embedded one.
	Shards []*Database
}

// NewCluster writes a topology with one shard for each letter of the layout: m for MySQL,
// p for PostgreSQL and e for embedded. The rest of the file is given from the first column on,
// such as "tables:\n  orders: {hash: id}"; it may also hold users, and another database name.
func NewCluster(t testing.TB, layout, rest string) *Cluster {
	t.Helper()
	c := &Cluster{Shards: make([]*Database, len(layout))}
	urls := make([]string, len(layout))
	for i, letter := range layout {
		switch letter {
		case 'm':
			c.Shards[i] = MySQL(t).NewDatabase(t)
			urls[i] = c.Shards[i].URL
		case 'p':
			c.Shards[i] = Postgres(t).NewDatabase(t)
			urls[i] = c.Shards[i].URL
		case 'e':
			urls[i] = "embedded:"
		default:
			t.Fatalf("layout %q: a shard is m, p or e", layout)
		}
	}
	c.write(t, urls, rest)
	return c
}

// ClusterOf is NewCluster for shards of the test's own choice, such as private servers or read-only accounts.
// The result has no Shards.
func ClusterOf(t testing.TB, urls []string, rest string) *Cluster {
	t.Helper()
	c := &Cluster{}
	c.write(t, urls, rest)
	return c
}

func (c *Cluster) write(t testing.TB, urls []string, rest string) {
	t.Helper()
	c.Path = filepath.Join(t.TempDir(), "topology.yaml")
	c.Listen, c.HTTP = loopback(FreePort(t)), loopback(FreePort(t))
	text := fmt.Sprintf("version: 1\nlisten: %s\nhttp: %s\ndata_dir: ./data\nshards:\n", c.Listen, c.HTTP)
	for i, url := range urls {
		text += fmt.Sprintf("  - {name: s%d, url: %q}\n", i+1, url)
	}
	if !strings.Contains("\n"+rest, "\ndatabase:") {
		text += "database: shop\n"
	}
	check(t, os.WriteFile(c.Path, []byte(text+rest+"\n"), 0o600))
}
