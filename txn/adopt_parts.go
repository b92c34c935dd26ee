package txn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/schema"
)

// partFinder finds the parts of split tables in the shards' listings.
type partFinder struct {
	*Store
	// listed goes by the name in lower case.
	listed map[schema.Part][]*schema.Table
	// taken has the tables that are parts.
	taken map[*schema.Table]bool
}

// splitTables describes the tables that the topology lists with parts. It also says which of the shards' tables those are.
func (s *Store) splitTables() (tables map[schema.Name]*catalog.Table, parts map[*schema.Table]bool) {
	tables = map[schema.Name]*catalog.Table{}
	f := &partFinder{Store: s, taken: map[*schema.Table]bool{}}
	for name, p := range s.Topology().Tables {
		if p.Parts != nil {
			t := &catalog.Table{Schema: undescribed(name), Placement: p.Over(s.Topology().ShardsOf(name.Database())).Abbreviated(s.shardNames())}
			t.Fault = f.adopt(t)
			tables[name] = t
		}
	}
	for _, t := range tables {
		t.Caveat = f.leftOut(t.Schema)
	}
	return tables, f.taken
}

// find is nil where the shard lacks the table. Letter case matters only between two that differ in nothing else.
func (f *partFinder) find(sh *shard, inSchema, name string) *schema.Table {
	if f.listed == nil {
		f.listed = map[schema.Part][]*schema.Table{}
		for _, sh := range f.shards() {
			for _, table := range sh.tables {
				key := schema.Part{Shard: sh.Name, Schema: table.Schema, Name: strings.ToLower(table.Name)}
				f.listed[key] = append(f.listed[key], table)
			}
		}
	}
	inSchema = f.Topology().Shards[sh.Number].SchemaNamed(inSchema)
	alike := f.listed[schema.Part{Shard: sh.Name, Schema: inSchema, Name: strings.ToLower(name)}]
	for _, table := range alike {
		if table.Name == name || len(alike) == 1 {
			return table
		}
	}
	return nil
}

// adopt finds a table's parts, and merges their descriptions.
func (f *partFinder) adopt(t *catalog.Table) error {
	name, shards := t.Schema.Name, t.Placement.Over(f.shardNames()).ShardList()
	var parts []schema.Part
	var found []backends.Found
	var fault error
	seen := map[*schema.Table]bool{}
	// holders counts the shards that have each name which is given without one.
	holders := map[schema.Part]int{}
	for _, part := range t.Placement.Parts {
		sought := shards
		if part.Shard != "" {
			sought = []string{part.Shard}
		}
		inSchema, known := cmp.Or(part.Schema, f.Topology().DatabaseNamed(t.Schema.Database).Schema), len(parts)
		for _, sh := range algebra.Map(sought, f.shardNamed) {
			table := f.find(sh, inSchema, part.Name)
			if table == nil {
				continue
			}
			located := schema.Part{Shard: sh.Name, Schema: table.Schema, Name: table.Name, Position: part.Position}
			if seen[table] {
				fault = t.Placement.Errorf(name, "its part %s is listed twice, so its rows would count twice; remove one", located)
			}
			if table.View {
				fault = t.Placement.Errorf(name, "its part %s is a view; list the tables behind it", located)
			}
			seen[table], f.taken[table] = true, true
			parts = append(parts, located)
			found = append(found, describedAs(name, located, sh, table))
		}
		switch unknown := f.anyUnsurveyed(sought); {
		case unknown != nil && part.Shard != "":
			// Its place is known, so only the queries that need it fail.
			part.Shard, part.Schema = f.shardNamed(part.Shard).Name, inSchema
			parts = append(parts, part)
		case unknown != nil:
			fault = cmp.Or(fault, unknown)
		case len(parts) == known:
			fault = cmp.Or(fault, t.Placement.Errorf(name, "its part %s is missing on %s; "+
				"grant SELECT on it, or create it if it does not exist", part, strings.Join(sought, ", ")))
		case part.Shard == "":
			holders[part] = len(parts) - known
		}
	}
	if fault != nil {
		return fault
	}
	if len(found) == 0 {
		return f.anyUnsurveyed(shards)
	}
	if err := checkHolders(t, holders, len(shards)); err != nil {
		return err
	}
	table, err := backends.Reconcile(found)
	if err != nil {
		return err
	}
	// A part's foreign keys refer to other parts, which clients do not see.
	table.Schema, table.Parts, table.ForeignKeys = "", parts, nil
	table.Unwritable = "its application has split it into parts; write to those on the shards"
	return f.layOut(t, table, found)
}

// describedAs gives a part's description the name of the whole.
func describedAs(name string, part schema.Part, sh *shard, table *schema.Table) backends.Found {
	renamed := *table
	renamed.Name = name
	return backends.Found{Shard: part.String(), Dialect: sh.Dialect(), Table: &renamed}
}

// checkHolders wants each name on one shard, or each on all. Anything between may mean that an account does not see a part.
func checkHolders(t *catalog.Table, holders map[schema.Part]int, shards int) error {
	repeats := slices.ContainsFunc(t.Placement.Parts, func(part schema.Part) bool { return holders[part] > 1 })
	for _, part := range t.Placement.Parts {
		if repeats && part.Shard == "" && holders[part] < shards {
			return t.Placement.Errorf(t.Schema.Name, "its parts' names repeat from shard to shard, and %s is on only %d of %d; "+
				"grant SELECT on it everywhere, or name every part with its shard, as in s1:%[1]s", part, holders[part], shards)
		}
	}
	return nil
}

// leftOut tells of a table that is named like the parts of a split one, and is no part. It is "" if there is none.
func (f *partFinder) leftOut(table *schema.Table) string {
	stem := func(name string) string { return strings.TrimRight(name, "0123456789") }
	stems := map[schema.Part]bool{}
	for _, part := range table.Parts {
		stems[schema.Part{Shard: part.Shard, Schema: part.Schema, Name: stem(part.Name)}] = true
	}
	for _, sh := range f.shards() {
		for _, other := range sh.tables {
			if !f.taken[other] && stems[schema.Part{Shard: sh.Name, Schema: other.Schema, Name: stem(other.Name)}] {
				return fmt.Sprintf("table %s on shard %s is named like its parts, and is not among them", other.Name, sh.Name)
			}
		}
	}
	return ""
}
