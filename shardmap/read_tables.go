package shardmap

import (
	"strconv"
	"strings"

	"kintsugi/schema"
)

const placementForms = "{hash: COLUMN}, {range: COLUMN, bounds: [...]}, {modulo: COLUMN}, {together: COLUMN}, " +
	"{local: [COLUMN, ...]}, {replicated: true}, {scattered: true} or {shard: NAME}"

func (t *Topology) readTables(n *node) error {
	entries, err := n.named("tables", "{orders: {hash: id}}")
	if err != nil {
		return err
	}
	t.Tables = make(map[string]Placement, len(entries))
	for _, e := range entries {
		if t.Tables[e.key.text], err = t.readPlacement("table "+e.key.text, e.value); err != nil {
			return err
		}
	}
	return nil
}

func (t *Topology) readPlacement(what string, n *node) (p Placement, err error) {
	if n.shape != mapping {
		return p, n.errorf("%s has no placement; write %s", what, placementForms)
	}
	fields, err := n.fields(what, append(spreadNames[:], "bounds", "group", "local", "guess", "writable", "scales")...)
	if err != nil {
		return p, err
	}
	var value *node
	if p.Spread, value, err = readSpread(what, n, fields); err != nil {
		return p, err
	}
	p.at = value.position
	switch {
	case p.Spread.keyed():
		p.Key, err = value.word(what + ": " + p.Spread.String() + " column")
	case p.Spread == Pinned:
		p.Shard, err = t.readShardName(what, value)
	}
	if err != nil {
		return p, err
	}
	if err := p.readBounds(what, fields["bounds"], len(t.Shards)); err != nil {
		return p, err
	}
	if group := fields["group"]; group != nil {
		if p.Spread != Together {
			return p, group.errorf("%s: group goes only with together; remove it", what)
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
		p.guessLine = fields["guess"].line
	}
	if err := p.readLocal(what, fields["local"]); err != nil {
		return p, err
	}
	p.Scales, err = readScales(what, fields["scales"])
	return p, err
}

// readSpread finds the one key that says how the table is spread.
func readSpread(what string, n *node, fields map[string]*node) (spread Spread, value *node, err error) {
	for s, name := range spreadNames {
		given := fields[name] != nil
		if Spread(s) == Replicated || Spread(s) == Scattered {
			if given, err = fields[name].flag(what + ": " + name); err != nil {
				return 0, nil, err
			}
		}
		if !given {
			continue
		}
		if value != nil {
			return 0, nil, fields[name].errorf("%s has two placements, %s and %s; keep one", what, spread, name)
		}
		spread, value = Spread(s), fields[name]
	}
	if value == nil && fields["local"] != nil {
		return Scattered, fields["local"], nil
	}
	if value == nil {
		return 0, nil, n.errorf("%s has no placement; write %s", what, placementForms)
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
		return "", n.errorf("%s: shard %q does not exist; the shards are %s", what, name, t.shardNames())
	}
	return t.Shards[shard].Name, nil
}

func (p *Placement) readBounds(what string, n *node, shardCount int) error {
	if n != nil && p.Spread != Range {
		return n.errorf("%s: bounds go only with range; remove them", what)
	}
	items, err := n.list(what+": bounds", "[2023-01-01, 2024-01-01]")
	if err != nil {
		return err
	}
	if p.Spread == Range && len(items) != shardCount-1 {
		at := p.at
		if n != nil {
			at = n.position
		}
		return at.errorf("%s: bounds has %d values and needs %d, one fewer than there are shards; each opens the next shard",
			what, len(items), shardCount-1)
	}
	for _, item := range items {
		bound, err := item.expand(what+": a bound", verbatim)
		if err != nil {
			return err
		}
		p.Bounds, p.boundsAt = append(p.Bounds, bound), append(p.boundsAt, item.position)
	}
	return nil
}

func (p *Placement) readLocal(what string, n *node) error {
	if n == nil {
		return nil
	}
	if p.Spread == Replicated {
		return n.errorf("%s: the ids of a replicated table are the same on every shard; remove local or replicated", what)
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
			return item.errorf("%s: %s is the shard key, so its values hold over all shards; remove it from local", what, column)
		case p.Writable:
			return n.errorf("%s: a local id does not say which shard's row is meant, so the table cannot be writable; "+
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
			return nil, e.value.errorf("%s: the scale of %s counts digits after the point; give a whole number from 0 to %d",
				what, e.key.text, schema.MaxScale)
		}
		scales[strings.ToLower(e.key.text)] = scale
	}
	return scales, nil
}
