package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/backends/connect"
	"kintsugi/config"
	"kintsugi/schema"
)

// estate is what some servers hold, as databases and placements.
type estate struct {
	topology *config.Topology
	cluster  *backends.Cluster
	// families has, for each shard, the MySQL databases that are read as one. It is nil where the URL names just one.
	families [][]string
	// databases starts with the default one, which clients know as defaultName.
	defaultName string
	databases   []config.Database
	proposals   []*Proposal
	// notes has, by database, what the user must settle.
	notes map[string]string
	// hasCatalog says that a router has made something there.
	hasCatalog bool
	// groups has the names that groups of tables have been given.
	groups map[string]bool
}

// read finds the databases, and a proposal for each of their tables.
func (e *estate) read(ctx context.Context) (err error) {
	cluster, closeCluster, err := connect.Open(ctx, e.topology)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeCluster()) }()
	e.cluster, e.notes, e.groups = cluster, map[string]string{}, map[string]bool{}
	listings := make([][]*schema.Table, len(cluster.Shards()))
	for number, shard := range cluster.Shards() {
		if listings[number], err = listTables(ctx, shard, ""); err != nil {
			return err
		}
		e.hasCatalog = e.hasCatalog || slices.ContainsFunc(listings[number], isReserved)
	}
	e.groupShards(listings)
	if err := e.addSchemas(ctx); err != nil {
		return err
	}
	for _, database := range e.databases {
		proposals, err := e.newProposer(database).propose(ctx)
		if err != nil {
			return err
		}
		e.proposals = append(e.proposals, proposals...)
	}
	return nil
}

// groupShards makes one database of the shards that are named alike, or of which one has most of the other's tables.
func (e *estate) groupShards(listings [][]*schema.Table) {
	shards := e.topology.Shards
	// groups has, for each shard, the number of the first in its group.
	groups := upTo(len(shards))
	for b := range shards {
		for a := range b {
			fewer := min(len(listings[a]), len(listings[b]))
			alike := fewer == 0 || 2*len(commonTables(listings[a], listings[b])) > fewer || stemOf(shards[a]) == stemOf(shards[b])
			// A shard without tables goes with the first, and does not tie others together.
			if !alike || fewer == 0 && (a > 0 || len(listings[b]) > 0) {
				continue
			}
			kept, merged := min(groups[a], groups[b]), max(groups[a], groups[b])
			for i := range groups {
				if groups[i] == merged {
					groups[i] = kept
				}
			}
		}
	}
	for _, first := range slices.Compact(slices.Sorted(slices.Values(groups))) {
		members, others := algebra.Split(upTo(len(shards)), func(number int) bool { return groups[number] == first })
		database := config.Database{Shards: algebra.Pick(e.topology.ShardNames(), members)}
		name := databaseOf(shards[first])
		if len(members) > 1 || e.families[first] != nil {
			name = stemOf(shards[first])
		}
		if first > 0 {
			database.Name = e.freeName(name)
		} else if e.defaultName == "" {
			e.defaultName = e.freeName(name)
		}
		for _, other := range others {
			if common := commonTables(listings[first], listings[other]); len(common) > 0 && first > 0 {
				e.notes[database.Name] = fmt.Sprintf("Shard %s has a table %s too. If both hold its rows, list it with both as its shards.",
					shards[other].Name, common[0])
			}
		}
		e.databases = append(e.databases, database)
	}
}

// commonTables names the tables of one listing for which the other has one of that name, or of its stem, with mostly the same columns.
func commonTables(one, other []*schema.Table) (names []string) {
	byStem := map[string]*schema.Table{}
	for _, table := range other {
		stem, _ := splitName(table.Name)
		byStem[strings.ToLower(stem)] = table
	}
	for _, table := range one {
		stem, _ := splitName(table.Name)
		if twin := byStem[strings.ToLower(stem)]; twin != nil && 2*commonColumns(table, twin) > len(table.Columns) {
			names = append(names, table.Name)
		}
	}
	return names
}

func commonColumns(a, b *schema.Table) int {
	common, _ := algebra.Split(a.Columns, func(column schema.Column) bool { return b.Ordinal(column.Name) >= 0 })
	return len(common)
}

// addSchemas makes a database of each further PostgreSQL schema. Those of one name on a database's shards are one.
func (e *estate) addSchemas(ctx context.Context) error {
	for _, database := range e.databases {
		known := len(e.databases)
		for _, number := range e.topology.Numbers(database.Shards) {
			names, err := e.otherSchemas(ctx, number)
			if err != nil {
				return err
			}
			for _, name := range names {
				at := slices.IndexFunc(e.databases[known:], func(d config.Database) bool { return d.Schema == name })
				if at < 0 {
					at = len(e.databases) - known
					e.databases = append(e.databases, config.Database{Name: e.freeName(name), Schema: name})
				}
				e.databases[known+at].Shards = append(e.databases[known+at].Shards, e.topology.Shards[number].Name)
			}
		}
	}
	return nil
}

// otherSchemas finds none behind a URL that has chosen its own.
func (e *estate) otherSchemas(ctx context.Context, number int) (names []string, err error) {
	shard := e.cluster.Shards()[number]
	address, _ := url.Parse(e.topology.Shards[number].URL) // The topology has checked it.
	query := shard.Dialect().Queries.OtherSchemas
	if query == "" || strings.Contains(address.RawQuery, "search_path") {
		return nil, nil
	}
	err = visit(ctx, shard, func(conn backends.Conn) error {
		types := []schema.Type{text}
		rows, err := conn.Query(ctx, query, types)
		if err != nil {
			return err
		}
		found, err := fetch(rows, types)
		names = algebra.Map(found, func(row []schema.Value) string { return row[0].Text() })
		return err
	})
	return names, err
}

// freeName numbers a database's name if another has it.
func (e *estate) freeName(wanted string) string {
	name := wanted
	for n := 2; ; n++ {
		hasIt := func(d config.Database) bool { return strings.EqualFold(d.Name, name) }
		if !strings.EqualFold(name, e.defaultName) && !config.IsSystemDatabase(name) && !slices.ContainsFunc(e.databases, hasIt) {
			return name
		}
		name = fmt.Sprintf("%s_%d", wanted, n)
	}
}

// databaseOf is the database that a shard's URL names.
func databaseOf(shard config.Shard) string {
	address, _ := url.Parse(shard.URL) // The topology has checked it.
	return strings.Trim(address.Path, "/")
}

// stemOf is shop for the database shop_1.
func stemOf(shard config.Shard) string {
	name := databaseOf(shard)
	return cmp.Or(strings.TrimRight(name, "0123456789_-"), name)
}
