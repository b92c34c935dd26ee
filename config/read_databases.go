package config

import (
	"slices"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

const databaseExample = "{crm: {shards: [s3]}}"

// readDatabases reads the warehouse, the databases and the tables of each.
func (t *Topology) readDatabases(top map[string]*node) (err error) {
	if t.Warehouse, err = readShardNames("warehouse", top["warehouse"], t.readShardName); err != nil {
		return err
	}
	entries, err := top["databases"].named("databases", databaseExample)
	if err != nil {
		return err
	}
	tables := map[string]*node{"": top["tables"]}
	for _, e := range entries {
		database, listing, err := t.readDatabaseEntry(e)
		if err != nil {
			return err
		}
		if listing != nil && tables[database.Name] != nil {
			return listing.Errorf("database %s: its tables are listed on line %d already; keep one list", e.key.text, tables[""].Line)
		}
		if listing != nil {
			tables[database.Name] = listing
		}
		t.Databases = append(t.Databases, database)
	}
	if authority := t.WarehouseShards()[0]; t.Drains(authority) {
		return top["shards"].items[t.shardNamed(authority)].Errorf("shard %s holds the catalog, so it cannot be drained yet; "+
			"list the shards that stay as warehouse: [...], and restart all routers", authority)
	}
	// A table's shards depend on those of all databases, so the tables come last.
	t.Tables = map[schema.Name]shardmap.Placement{}
	if err := t.readTables("", tables[""]); err != nil {
		return err
	}
	for _, database := range t.Databases {
		if database.Name == "" {
			continue
		}
		if err := t.readTables(database.Name, tables[database.Name]); err != nil {
			return err
		}
	}
	t.putAuthorityFirst()
	return t.checkMirrors()
}

func (t *Topology) readDatabaseEntry(e entry) (database Database, tables *node, err error) {
	name, err := readDatabase(e.key, nil)
	if err != nil {
		return database, nil, err
	}
	if name != t.Database {
		database.Name = name
	}
	if e.value.shape == empty {
		return database, nil, nil
	}
	what := "database " + name
	fields, err := e.value.fields(what, "shards", "schema", "tables")
	if err != nil {
		return database, nil, err
	}
	if database.Shards, err = readShardNames(what+": shards", fields["shards"], t.readShardName); err != nil {
		return database, nil, err
	}
	if n := fields["schema"]; n != nil {
		isEmbedded := func(shard string) bool { return t.Shards[t.shardNamed(shard)].Engine == schema.DuckDB }
		if database.Shards == nil || slices.ContainsFunc(database.Shards, isEmbedded) {
			return database, nil, n.Errorf("%s: schema needs the servers that have it, as in shards: [s1]", what)
		}
		database.Schema, err = n.word(what + ": schema")
	}
	return database, fields["tables"], err
}

// readShardNames reads an optional list of different shards. One name may stand without brackets.
func readShardNames(what string, n *node, readShard shardReader) (names []string, err error) {
	if n == nil {
		return nil, nil
	}
	items := []*node{n}
	if n.shape != scalar {
		if items, err = n.list(what, "[s1, s2]"); err != nil {
			return nil, err
		}
	}
	if len(items) == 0 {
		return nil, n.Errorf("%s is empty; name some shards", what)
	}
	for _, item := range items {
		name, err := readShard(what, item)
		if err != nil {
			return nil, err
		}
		if shardmap.NumberOf(name, names) >= 0 {
			return nil, item.Errorf("%s: shard %s is listed twice, so its rows would count twice; remove one", what, name)
		}
		names = append(names, name)
	}
	return names, nil
}

// putAuthorityFirst gives the warehouse's first shard the lowest number. Every commit that it takes part in is then decided there.
func (t *Topology) putAuthorityFirst() {
	at := t.shardNamed(t.WarehouseShards()[0])
	if at == 0 {
		return
	}
	t.fileOrder = t.ShardNames()
	t.Shards = slices.Concat(t.Shards[at:at+1], t.Shards[:at], t.Shards[at+1:])
}
