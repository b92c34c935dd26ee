package txn

import (
	"maps"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// adoptedTables describes the tables that others made on the shards.
func (s *Store) adoptedTables() map[schema.Name]*catalog.Table {
	found := map[string][]backends.Found{}
	for _, sh := range s.shards {
		for _, table := range sh.tables {
			found[table.Name] = append(found[table.Name], backends.Found{Shard: sh.Name, Dialect: sh.Dialect(), Table: table})
		}
	}
	// PostgreSQL, and MySQL under lower_case_table_names, fold to lower case a name that other servers keep as it was typed.
	for _, name := range slices.Sorted(maps.Keys(found)) {
		lower := strings.ToLower(name)
		clashes := func(a backends.Found) bool {
			return slices.ContainsFunc(found[name], func(b backends.Found) bool {
				return a.Dialect.Engine == b.Dialect.Engine && !a.Table.AnyCaseName
			})
		}
		if lower != name && found[lower] != nil && !slices.ContainsFunc(found[lower], clashes) {
			found[name] = append(found[name], found[lower]...)
			delete(found, lower)
		}
	}
	tables := map[schema.Name]*catalog.Table{}
	for base, copies := range found {
		name := schema.InDefault(base)
		if s.definitions.Entries[name] == nil {
			t := &catalog.Table{Schema: copies[0].Table}
			t.Fault = s.reconcile(t, copies)
			tables[name] = t
		}
	}
	return tables
}

func (s *Store) reconcile(t *catalog.Table, copies []backends.Found) (err error) {
	name := t.Schema.Name
	if t.Placement, err = s.topology.PlacementFor(t.Schema); err != nil {
		return err
	}
	placed, err := t.Placement.Numbers(name, s.shardNames)
	if err != nil {
		return err
	}
	var holders []backends.Found
	for _, sh := range s.shards {
		at := slices.IndexFunc(copies, func(f backends.Found) bool { return f.Shard == sh.Name })
		switch {
		case !slices.Contains(placed, sh.Number):
			if t.Placement.Guess && at >= 0 {
				return shardmap.ErrDoubt.Errorf("table %s: shard %s has it too, and its placement %s is only a guess; "+
					"correct it in the topology",
					name, sh.Name, t.Placement)
			}
		case at >= 0:
			holders = append(holders, copies[at])
		case sh.surveyed:
			return schema.ErrUnknown.Errorf("table %s is on shard %s and missing on shard %s; "+
				"create it there, or list the shards that have it in its placement, as shards: [%s]",
				name, copies[0].Shard, sh.Name, strings.Join(shardsWith(copies), ", "))
		}
	}
	if len(holders) == 0 {
		// None of its shards has answered yet.
		return s.shards[placed[0]].down
	}
	table, err := backends.Reconcile(holders)
	if err != nil {
		return err
	}
	for column, scale := range t.Placement.Scales {
		ordinal := table.Ordinal(column)
		if ordinal < 0 {
			return t.Placement.Errorf(name, "it has no column %s to give a scale", column)
		}
		if table.Columns[ordinal].FreeScale {
			table.Columns[ordinal].Type.Scale = scale
		}
	}
	if t.Layout, err = t.Placement.Resolve(table, s.shardNames); err != nil {
		return err
	}
	if t.Placement.Spread == shardmap.Replicated {
		table.Rows /= int64(len(holders))
	}
	t.Schema = table
	for _, found := range holders {
		t.Copies = append(t.Copies, found.Table)
	}
	return nil
}

func shardsWith(copies []backends.Found) []string {
	return algebra.Map(copies, func(f backends.Found) string { return f.Shard })
}
