package config

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"kintsugi/schema"
)

// Database says on which shards a database's adopted tables are sought.
type Database struct {
	// Name is "" for the default one.
	Name string
	// Shards is nil where the file names none.
	Shards []string
	// Schema, where set, is the PostgreSQL schema or the MySQL database that is read in place of the shards' own.
	Schema string
}

// DatabaseNamed has no shards if the file does not describe the database.
func (t *Topology) DatabaseNamed(name string) Database {
	for _, database := range t.Databases {
		if database.Name == name {
			return database
		}
	}
	return Database{Name: name}
}

// ShardsInFile names the shards in the file's order.
func (t *Topology) ShardsInFile() []string {
	if t.fileOrder != nil {
		return t.fileOrder
	}
	return t.ShardNames()
}

// ShardsOf lists the shards of a database's adopted tables, for those that have no list of their own.
// Unless the file says otherwise, the default database has the shards that are neither another database's nor the warehouse's.
func (t *Topology) ShardsOf(database string) []string {
	shards := t.SearchedShards(database)
	if t.DatabaseNamed(database).Shards != nil {
		return shards
	}
	return withoutUnlessAll(shards, t.Warehouse)
}

// SearchedShards lists the shards whose tables a database shows. For the default one, that may include the warehouse.
func (t *Topology) SearchedShards(database string) []string {
	if own := t.DatabaseNamed(database).Shards; own != nil || database != "" {
		return own
	}
	var taken []string
	for _, other := range t.Databases {
		if other.Schema == "" {
			taken = append(taken, other.Shards...)
		}
	}
	return withoutUnlessAll(t.ShardsInFile(), taken)
}

func withoutUnlessAll(shards, unwanted []string) []string {
	rest := slices.DeleteFunc(slices.Clone(shards), func(name string) bool { return slices.Contains(unwanted, name) })
	if len(rest) == 0 {
		return shards
	}
	return rest
}

// WarehouseShards lists the shards that take what the router makes. By default they are those of the default database.
func (t *Topology) WarehouseShards() []string {
	if t.Warehouse != nil {
		return t.Warehouse
	}
	return t.ShardsOf("")
}

// Numbers gives the positions in Shards of some shards, in ascending order.
func (t *Topology) Numbers(shards []string) []int {
	numbers := make([]int, len(shards))
	for i, name := range shards {
		numbers[i] = t.shardNamed(name)
	}
	slices.Sort(numbers)
	return numbers
}

// SchemaNamed gives "" for the MySQL database that the shard's URL names, so that its tables have one spelling.
func (s Shard) SchemaNamed(name string) string {
	if name == "" || s.Engine != schema.MySQL {
		return name
	}
	if u, err := url.Parse(s.URL); err == nil && strings.TrimPrefix(u.Path, "/") == name {
		return ""
	}
	return name
}

// SchemasOn lists the schemas of a shard in which tables are sought. The first is "", its own.
func (t *Topology) SchemasOn(shard Shard) []string {
	named := map[string]bool{}
	for _, database := range t.Databases {
		if slices.Contains(database.Shards, shard.Name) {
			named[database.Schema] = true
		}
	}
	for name, p := range t.Tables {
		if !slices.Contains(p.Over(t.ShardsOf(name.Database())).ShardList(), shard.Name) {
			continue
		}
		named[t.DatabaseNamed(name.Database()).Schema] = true
		for _, part := range p.Parts {
			if part.Shard == "" || strings.EqualFold(part.Shard, shard.Name) {
				named[part.Schema] = true
			}
		}
	}
	schemas := []string{""}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if shard.Engine != schema.DuckDB && shard.SchemaNamed(name) != "" {
			schemas = append(schemas, name)
		}
	}
	return schemas
}
