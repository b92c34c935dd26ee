package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kintsugi/testenv"
)

// fleet is the databases that a cluster may grow into, and the topology files of its routers.
type fleet struct {
	// databases has nil for an embedded shard.
	databases []*testenv.Database
	routers   []*testenv.Cluster
}

// newFleet takes a layout as testenv.NewCluster does.
func newFleet(t testing.TB, layout string, routers int) *fleet {
	return fleetOf(t, testenv.NewCluster(t, layout, "").Shards, routers)
}

func fleetOf(t testing.TB, databases []*testenv.Database, routers int) *fleet {
	f := &fleet{databases: databases}
	for range routers {
		f.routers = append(f.routers, &testenv.Cluster{
			Path: filepath.Join(t.TempDir(), "topology.yaml"), Listen: freeAddress(t), HTTP: freeAddress(t),
		})
	}
	return f
}

// list writes every router's topology. Shards is as "1 2 3-", where a dash drains the shard.
func (f *fleet) list(t testing.TB, shards, rest string) {
	t.Helper()
	for _, c := range f.routers {
		f.listFor(t, c, shards, rest)
	}
}

func (f *fleet) listFor(t testing.TB, c *testenv.Cluster, shards, rest string) {
	t.Helper()
	text := fmt.Sprintf("version: 1\nlisten: %s\nhttp: %s\ndata_dir: ./data\ndatabase: shop\nshards:\n", c.Listen, c.HTTP)
	for _, shard := range strings.Fields(shards) {
		url := "embedded:"
		if database := f.databases[shard[0]-'1']; database != nil {
			url = database.URL
		}
		text += fmt.Sprintf("  - {name: s%c, url: %q, drain: %t}\n", shard[0], url, strings.HasSuffix(shard, "-"))
	}
	sure(t, os.WriteFile(c.Path, []byte(text+rest+"\n"), 0o600))
}

// tablesOn lists what a server shard holds, apart from the meta tables and the partitions of time ranges.
func (f *fleet) tablesOn(t testing.TB, shard int) []string {
	t.Helper()
	database := f.databases[shard-1]
	query := "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()"
	if strings.HasPrefix(database.URL, "postgres") {
		query = "SELECT relname FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition"
	}
	names, err := testenv.Lines(t.Context(), database.DB, query)
	sure(t, err)
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return name == "kintsugi$meta" || name == "kintsugi$redo" })
}

// leavesNoRemains fails if a server shard has a list, a shadow or a log of a move.
func (f *fleet) leavesNoRemains(t testing.TB) {
	t.Helper()
	for i, database := range f.databases {
		if database == nil {
			continue
		}
		for _, name := range f.tablesOn(t, i+1) {
			if slices.ContainsFunc([]string{"$arrived_", "$departed_", "$shadow_"}, func(kind string) bool { return strings.Contains(name, kind) }) {
				t.Errorf("s%d still has %s", i+1, name)
			}
		}
		until(t, func() string {
			// A shard that never had a table has no redo either.
			if rows, err := ask(database.DB, "SELECT COUNT(*) FROM kintsugi$redo"); err == nil && rows != "0" {
				return fmt.Sprintf("s%d has %s rows of redo", i+1, rows)
			}
			return ""
		})
	}
}

func reshards(t testing.TB, c *testenv.Cluster, flags ...string) string {
	t.Helper()
	return succeeds(t, kintsugi(t, append([]string{"reshard", "--topology", c.Path}, flags...)...))
}

// awaitMove waits until the first group is in a state, and has done some rows of it.
func (r *running) awaitMove(t testing.TB, state string) {
	t.Helper()
	until(t, func() string {
		groups, err := callReshard(t.Context(), r.db, "'status'")
		if err != nil || len(groups) == 0 || string(groups[0].state) != state || groups[0].done == 0 {
			return fmt.Sprint(groups, err)
		}
		return ""
	})
}

// numbered is a derived table whose column n counts from 1.
func numbered(rows int) string {
	const digits = "(SELECT 0 AS d UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 UNION ALL " +
		"SELECT 5 UNION ALL SELECT 6 UNION ALL SELECT 7 UNION ALL SELECT 8 UNION ALL SELECT 9)"
	sum, from := "1", []string{}
	for weight := 1; weight < rows; weight *= 10 {
		sum, from = fmt.Sprintf("%s + d%d.d * %[2]d", sum, weight), append(from, fmt.Sprintf("%s AS d%d", digits, weight))
	}
	return fmt.Sprintf("(SELECT %s AS n FROM %s WHERE %[1]s <= %[3]d) AS numbers", sum, strings.Join(from, ", "), rows)
}
