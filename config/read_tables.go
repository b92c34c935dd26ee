package config

import (
	"slices"
	"strconv"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

const placementForms = "{hash: COLUMN}, {range: COLUMN, bounds: [...]}, {modulo: COLUMN}, {together: COLUMN}, " +
	"{local: [COLUMN, ...]}, {replicated: true}, {scattered: true} or {shard: NAME}"

func (t *Topology) readTables(n *node) error {
	entries, err := n.named("tables", "{orders: {hash: id}}")
	if err != nil {
		return err
	}
	t.Tables = make(map[string]shardmap.Placement, len(entries))
	for _, e := range entries {
		if t.Tables[e.key.text], err = t.readPlacement("table "+e.key.text, e.value); err != nil {
			return err
		}
	}
	return nil
}

func (t *Topology) readPlacement(what string, n *node) (p shardmap.Placement, err error) {
	if n.shape != mapping {
		return p, n.Errorf("%s has no placement; write %s", what, placementForms)
	}
	fields, err := n.fields(what, append(shardmap.SpreadNames[:], "shards", "bounds", "group", "local", "guess", "writable", "scales")...)
	if err != nil {
		return p, err
	}
	var value *node
	if p.Spread, value, err = readSpread(what, n, fields); err != nil {
		return p, err
	}
	p.At = value.Position
	switch {
	case p.Spread.Keyed():
		p.Key, err = value.word(what + ": " + p.Spread.String() + " column")
	case p.Spread == shardmap.Pinned:
		p.Shard, err = t.readShardName(what, value)
	}
	if err != nil {
		return p, err
	}
	if err := t.readShardList(&p, what, fields["shards"]); err != nil {
		return p, err
	}
	if err := readBounds(&p, what, fields["bounds"], len(p.Over(t.ShardNames()).Shards)); err != nil {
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
	if p.Writable, err = fields["writable"].flag(what + ": writable"); err != nil {
		return p, err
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

func (t *Topology) readShardList(p *shardmap.Placement, what string, n *node) error {
	if n == nil {
		return nil
	}
	if p.Spread == shardmap.Pinned {
		return n.Errorf("%s has both shard and shards; keep one", what)
	}
	items, err := n.list(what+": shards", "[s1, s2]")
	if err != nil {
		return err
	}
	if len(items) == 0 {
		return n.Errorf("%s: shards is empty; name some, or remove it to use all", what)
	}
	for _, item := range items {
		name, err := t.readShardName(what, item)
		if err != nil {
			return err
		}
		if slices.Contains(p.Shards, name) {
			return item.Errorf("%s: shard %s is listed twice, so its rows would count twice; remove one", what, name)
		}
		p.Shards = append(p.Shards, name)
	}
	return nil
}

func readBounds(p *shardmap.Placement, what string, n *node, shardCount int) error {
	if n != nil && p.Spread != shardmap.Range {
		return n.Errorf("%s: bounds go only with range; remove them", what)
	}
	items, err := n.list(what+": bounds", "[2023-01-01, 2024-01-01]")
	if err != nil {
		return err
	}
	if p.Spread == shardmap.Range && len(items) != shardCount-1 {
		at := p.At
		if n != nil {
			at = n.Position
		}
		return at.Errorf("%s: bounds has %d values and needs %d, one fewer than there are shards; each opens the next shard",
			what, len(items), shardCount-1)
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
