package config

import (
	"cmp"
	"strconv"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

const placementForms = "{hash: COLUMN}, {range: COLUMN, bounds: [...]}, {modulo: COLUMN}, {together: COLUMN}, " +
	"{local: [COLUMN, ...]}, {replicated: true}, {scattered: true} or {shard: NAME}"

func (t *Topology) readTables(database string, n *node) error {
	entries, err := n.named("tables", "{orders: {hash: id}}")
	if err != nil {
		return err
	}
	for _, e := range entries {
		name := schema.Qualify(database, e.key.text)
		if isFileTable(e.value) {
			if err := t.readFileTable(name, e.value); err != nil {
				return err
			}
			continue
		}
		alone, err := t.readMirror(name, e.value)
		if err != nil {
			return err
		}
		if alone {
			continue
		}
		if t.Tables[name], err = t.readPlacement(name, e.value); err != nil {
			return err
		}
	}
	return nil
}

func (t *Topology) readPlacement(table schema.Name, n *node) (p shardmap.Placement, err error) {
	what := "table " + string(table)
	if n.shape != mapping {
		return p, n.Errorf("%s has no placement; write %s", what, placementForms)
	}
	options := []string{"shards", "parts", "bounds", "group", "local", "guess", "writable", "scales", "mirror", "by", "retain", "take_over"}
	fields, err := n.fields(what, append(shardmap.SpreadNames[:], options...)...)
	if err != nil {
		return p, err
	}
	if p, err = readRule(what, n, fields, t.readShardName); err != nil {
		return p, err
	}
	if err := t.readRetention(table, p.By, fields["retain"]); err != nil {
		return p, err
	}
	if err := t.readTakeOver(table, fields["take_over"]); err != nil {
		return p, err
	}
	if err := t.readParts(&p, table, fields["parts"]); err != nil {
		return p, err
	}
	if err := t.countBounds(p, table, fields["bounds"]); err != nil {
		return p, err
	}
	if p.Writable, err = fields["writable"].flag(what + ": writable"); err != nil {
		return p, err
	}
	if p.Writable && p.Parts != nil {
		return p, fields["writable"].Errorf("%s: a table with parts cannot be writable; write to the shards directly", what)
	}
	if p.Writable && t.DatabaseNamed(table.Database()).Schema != "" {
		return p, fields["writable"].Errorf("%s: a database with a schema is read only; to write there, list the schema as a shard", what)
	}
	if p.Guess, err = fields["guess"].flag(what + ": guess"); err != nil {
		return p, err
	}
	if p.Guess {
		p.GuessLine = fields["guess"].Line
	}
	if err := readLocal(&p, what, fields["local"]); err != nil {
		return p, err
	}
	p.Scales, err = readScales(what, fields["scales"])
	return p, err
}

// shardReader reads the name of a shard.
type shardReader func(what string, n *node) (string, error)

// readRule reads the keys that say on which shard a row lies.
func readRule(what string, n *node, fields map[string]*node, readShard shardReader) (p shardmap.Placement, err error) {
	var value *node
	if p.Spread, value, err = readSpread(what, n, fields); err != nil {
		return p, err
	}
	p.At = value.Position
	switch {
	case p.Spread.Keyed():
		p.Key, err = value.word(what + ": " + p.Spread.String() + " column")
	case p.Spread == shardmap.Pinned && fields["shards"] != nil:
		err = fields["shards"].Errorf("%s has both shard and shards; keep one", what)
	case p.Spread == shardmap.Pinned:
		p.Shard, err = readShard(what, value)
	}
	if err != nil {
		return p, err
	}
	if p.Shards, err = readShardNames(what+": shards", fields["shards"], readShard); err != nil {
		return p, err
	}
	if group := fields["group"]; group != nil {
		if p.Spread != shardmap.Together {
			return p, group.Errorf("%s: group goes only with together; remove it", what)
		}
		if p.Group, err = group.word(what + ": group"); err != nil {
			return p, err
		}
	}
	if p.By, err = readTimeRanges(what, fields["by"]); err != nil {
		return p, err
	}
	err = readBounds(&p, what, fields["bounds"])
	return p, err
}

// readSpread finds the one key that says how the table is spread.
func readSpread(what string, n *node, fields map[string]*node) (spread shardmap.Spread, value *node, err error) {
	for s, name := range shardmap.SpreadNames {
		given := fields[name] != nil
		if shardmap.Spread(s) == shardmap.Replicated || shardmap.Spread(s) == shardmap.Scattered {
			if given, err = fields[name].flag(what + ": " + name); err != nil {
				return 0, nil, err
			}
		}
		if !given {
			continue
		}
		if value != nil {
			return 0, nil, fields[name].Errorf("%s has two placements, %s and %s; keep one", what, spread, name)
		}
		spread, value = shardmap.Spread(s), fields[name]
	}
	if value == nil && fields["local"] != nil {
		return shardmap.Scattered, fields["local"], nil
	}
	if value == nil && fields["parts"] != nil {
		return shardmap.Scattered, fields["parts"], nil
	}
	if value == nil {
		return 0, nil, n.Errorf("%s has no placement; write %s", what, placementForms)
	}
	return spread, value, nil
}

func (t *Topology) readShardName(what string, n *node) (string, error) {
	name, err := n.word(what + ": shard")
	if err != nil {
		return "", err
	}
	shard := t.shardNamed(name)
	if shard < 0 {
		return "", n.Errorf("%s: shard %q does not exist; the shards are %s", what, name, strings.Join(t.ShardNames(), ", "))
	}
	return t.Shards[shard].Name, nil
}

func (t *Topology) readParts(p *shardmap.Placement, table schema.Name, n *node) error {
	if n == nil {
		return nil
	}
	what := "table " + string(table) + ": parts"
	if p.Spread == shardmap.Replicated {
		return n.Errorf("%s go with any placement but replicated; if every shard has all rows, name one of them by shard", what)
	}
	items := []*node{n}
	if n.shape == list && len(n.items) > 0 {
		items = n.items
	}
	shards := p.Over(t.ShardsOf(table.Database())).ShardList()
	for _, item := range items {
		pattern, err := item.word(what)
		if err != nil {
			return err
		}
		known := len(p.Parts)
		if err := p.AddParts(pattern); err != nil {
			return item.Errorf("%s: %s: %w", what, pattern, err)
		}
		for _, part := range p.Parts[known:] {
			if part.Shard != "" && shardmap.NumberOf(part.Shard, shards) < 0 {
				return item.Errorf("%s: %s is none of the table's shards, which are %s", what, part.Shard, strings.Join(shards, ", "))
			}
		}
	}
	return nil
}

// countBounds takes a count that suits the table if it is adopted, or if Kintsugi makes it.
func (t *Topology) countBounds(p shardmap.Placement, table schema.Name, n *node) error {
	counted, made := "shard", len(p.Over(t.OwnShards(table.Database())).Shards)
	adopted := len(p.Over(t.ShardsOf(table.Database())).Shards)
	if p.Parts != nil {
		counted, made, adopted = "part", len(p.Parts), len(p.Parts)
	}
	if ranges := len(p.Bounds) + 1; p.Spread != shardmap.Range || ranges == made || ranges == adopted {
		return nil
	}
	at := p.At
	if n != nil {
		at = n.Position
	}
	return at.Errorf("table %s: bounds has %d values and needs %d, one fewer than there are %[4]ss; each opens the next %[4]s",
		table, len(p.Bounds), cmp.Or(adopted, made)-1, counted)
}

func readBounds(p *shardmap.Placement, what string, n *node) error {
	if n != nil && p.Spread != shardmap.Range {
		return n.Errorf("%s: bounds go only with range; remove them", what)
	}
	items, err := n.list(what+": bounds", "[2023-01-01, 2024-01-01]")
	if err != nil {
		return err
	}
	for _, item := range items {
		bound, err := item.expand(what+": a bound", verbatim)
		if err != nil {
			return err
		}
		p.Bounds, p.BoundsAt = append(p.Bounds, bound), append(p.BoundsAt, item.Position)
	}
	return nil
}

func readLocal(p *shardmap.Placement, what string, n *node) error {
	if n == nil {
		return nil
	}
	if p.Spread == shardmap.Replicated {
		return n.Errorf("%s: the ids of a replicated table are the same on every shard; remove local or replicated", what)
	}
	items := []*node{n}
	if n.shape == list {
		items = n.items
	}
	p.Local = []string{}
	for _, item := range items {
		column, err := item.word(what + ": local column")
		switch {
		case err != nil:
			return err
		case strings.EqualFold(column, p.Key):
			return item.Errorf("%s: %s is the shard key, so its values hold over all shards; remove it from local", what, column)
		case p.Parts != nil:
			return n.Errorf("%s: local ids go by shard, and cannot tell the parts on one shard apart; "+
				"list each part as a table of its own", what)
		case p.Writable:
			return n.Errorf("%s: a local id does not say which shard's row is meant, so the table cannot be writable; "+
				"write to the shards directly", what)
		}
		p.Local = append(p.Local, column)
	}
	return nil
}

func readScales(what string, n *node) (map[string]int, error) {
	entries, err := n.named(what+": scales", "{price: 2}")
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	scales := make(map[string]int, len(entries))
	for _, e := range entries {
		text, err := e.value.word(what + ": the scale of " + e.key.text)
		if err != nil {
			return nil, err
		}
		scale, err := strconv.Atoi(text)
		if err != nil || scale < 0 || scale > schema.MaxScale {
			return nil, e.value.Errorf("%s: the scale of %s counts digits after the point; give a whole number from 0 to %d",
				what, e.key.text, schema.MaxScale)
		}
		scales[strings.ToLower(e.key.text)] = scale
	}
	return scales, nil
}
