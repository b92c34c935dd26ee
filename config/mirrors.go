package config

import (
	"slices"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// mirrored is a table with mirror: true, and the place of that key in the file.
type mirrored struct {
	table schema.Name
	at    shardmap.Position
}

// HasMirrors reports whether any table is to have a mirror.
func (t *Topology) HasMirrors() bool { return len(t.mirrored) > 0 }

// Mirrors reports whether a table is to have a mirror. As in Listed, the letter case of its name does not matter.
func (t *Topology) Mirrors(table schema.Name) bool {
	return slices.ContainsFunc(t.mirrored, func(m mirrored) bool {
		return strings.EqualFold(string(m.table), string(table)) && m.table.Database() == table.Database()
	})
}

// readMirror reads the key mirror of a table, and reports whether the table has no other.
func (t *Topology) readMirror(table schema.Name, n *node) (alone bool, err error) {
	at := slices.IndexFunc(n.entries, func(e entry) bool { return strings.EqualFold(e.key.text, "mirror") })
	if n.shape != mapping || at < 0 {
		return false, nil
	}
	value := n.entries[at].value
	wanted, err := value.flag("table " + string(table) + ": mirror")
	if wanted {
		t.mirrored = append(t.mirrored, mirrored{table, value.Position})
	}
	return len(n.entries) == 1, err
}

// checkMirrors runs once the warehouse's first shard is the first of all.
func (t *Topology) checkMirrors() error {
	if !t.HasMirrors() || t.Shards[0].Engine == schema.DuckDB {
		return nil
	}
	first := t.mirrored[0]
	return first.at.Errorf(`table %s: a mirror lies on the first shard of the warehouse, and %s is not embedded; `+
		`add the shard {name: w1, url: "embedded:"}, and warehouse: [w1]`, first.table, t.Shards[0].Name)
}
