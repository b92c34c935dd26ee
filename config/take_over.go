package config

import (
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// TakesOver gives the placement that an adopted table is to have as one of Kintsugi's own, if the file asks for that.
func (t *Topology) TakesOver(table schema.Name) (shardmap.Placement, bool) {
	return lookUp(t.takeOvers, table)
}

// lookUp finds a table's entry, which may be spelled in another letter case.
func lookUp[T any](entries map[schema.Name]T, table schema.Name) (entry T, found bool) {
	if entry, found = entries[table]; found {
		return entry, true
	}
	for name, candidate := range entries {
		if strings.EqualFold(string(name), string(table)) && name.Database() == table.Database() {
			return candidate, true
		}
	}
	return entry, false
}

func (t *Topology) readTakeOver(table schema.Name, n *node) error {
	if n == nil {
		return nil
	}
	what := "table " + string(table) + ": take_over"
	if n.shape != mapping {
		return n.Errorf("%s needs the placement that the table is to get, as in take_over: {hash: id}", what)
	}
	fields, err := n.fields(what, append(shardmap.SpreadNames[:], "shards", "bounds", "by")...)
	if err != nil {
		return err
	}
	p, err := readRule(what, n, fields, t.readShardName)
	if err != nil {
		return err
	}
	if p.Spread == shardmap.Together {
		return n.Errorf("%s: together does not say where a row belongs; use hash", what)
	}
	if t.takeOvers == nil {
		t.takeOvers = map[schema.Name]shardmap.Placement{}
	}
	t.takeOvers[table] = p
	return t.countBounds(p, table, fields["bounds"])
}
