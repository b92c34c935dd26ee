package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kintsugi/schema"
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

// NewCluster writes a topology with one shard for each letter of the layout: m for MySQL and p for PostgreSQL
// (see ShardServer), a for MariaDB, b for PgBouncer and e for embedded. The rest of the file is given
// from the first column on, such as "tables:\n  orders: {hash: id}"; it may also hold users, and another database name.
func NewCluster(t testing.TB, layout, rest string) *Cluster {
	t.Helper()
	c := &Cluster{Shards: make([]*Database, len(layout))}
	urls := make([]string, len(layout))
	for i, letter := range layout {
		var server *Server
		switch letter {
		case 'm':
			server = ShardServer(t, schema.MySQL)
		case 'p':
			server = ShardServer(t, schema.Postgres)
		case 'a':
			server = Version(t, MariaDB)
		case 'b':
			server = Version(t, PgBouncer)
		case 'e':
			urls[i] = "embedded:"
			continue
		default:
			t.Fatalf("layout %q: a shard is m, p, a, b or e", layout)
		}
		c.Shards[i] = server.NewDatabase(t)
		urls[i] = c.Shards[i].URL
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
