package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// candidate is a column that may be its table's shard key, with what its values showed.
type candidate struct {
	table   *schema.Table
	ordinal int
	source  int
	keys    tally
	// topic names what the values identify. Columns of one topic may be joined.
	topic string
	// offModulo is set by the first value whose remainder is not its shard's number.
	offModulo bool
	// lows and highs have the extremes of an integer or a date on each shard.
	lows, highs []schema.Value
}

func (c *candidate) column() schema.Column { return c.table.Columns[c.ordinal] }

// findKeys gives shard keys to those of some tables, which lie alike, whose rows show one.
// It settles first the topic that co-locates most tables.
func (p *proposer) findKeys(ctx context.Context, tables []*schema.Table) error {
	l, err := newLedger(ctx, p.cluster, algebra.Map(p.sites(tables[0]), siteName))
	if err != nil {
		return err
	}
	defer l.close()
	topics := map[string][]*candidate{}
	for _, table := range tables {
		found, err := p.readCandidates(ctx, l, table)
		if err != nil {
			return fmt.Errorf("table %s: %w", table.Name, err)
		}
		for _, c := range found {
			key := c.topic + " " + c.column().Type.KeyFamily()
			topics[key] = append(topics[key], c)
		}
	}
	rules := map[string]*rule{}
	for {
		var best *rule
		for _, topic := range slices.Sorted(maps.Keys(topics)) {
			if _, known := rules[topic]; !known {
				if rules[topic], err = findRule(ctx, l, topics[topic]); err != nil {
					return err
				}
			}
			if r := rules[topic]; r != nil && (best == nil || r.compare(best) > 0) {
				best = r
			}
		}
		if best == nil {
			return nil
		}
		// Tables that share a topic and not their shards must not share a group.
		name := best.members[0].topic
		best.group = name
		for n := 2; p.groups[best.group]; n++ {
			best.group = fmt.Sprintf("%s_%d", name, n)
		}
		p.groups[best.group] = true
		for _, member := range best.members {
			best.propose(member, p.byTable[member.table.Name])
		}
		for topic, candidates := range topics {
			if topics[topic] = slices.DeleteFunc(candidates, best.places); len(topics[topic]) < len(candidates) {
				delete(rules, topic)
			}
		}
	}
}

// readCandidates returns those of a table's likely keys that have no value on two shards.
func (p *proposer) readCandidates(ctx context.Context, l *ledger, table *schema.Table) (closed []*candidate, err error) {
	shards := len(l.places)
	var candidates []*candidate
	var ordinals []int
	for ordinal := range table.Columns {
		if mayBeKey(table, ordinal) && !slices.Contains(p.byTable[table.Name].Placement.Local, table.Columns[ordinal].Name) {
			ordinals = append(ordinals, ordinal)
			candidates = append(candidates, &candidate{table: table, ordinal: ordinal, source: l.newSource(),
				topic: topicOf(table, ordinal, tableNames(p.tables)), lows: make([]schema.Value, shards), highs: make([]schema.Value, shards)})
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	unfit := map[*candidate]bool{}
	if err := scan(ctx, p.cluster, p.sites(table), ordinals, func(shard int, row []schema.Value) error {
		for i, c := range candidates {
			if isUnfit(c.column(), row[i]) {
				unfit[c] = true
				continue
			}
			c.observe(shard, row[i])
			if err := l.addKey(ctx, c.source, shard, c.column(), row[i]); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return nil, err
	}
	for _, c := range candidates {
		if c.keys, err = l.tally(ctx, c.source); err != nil {
			return nil, err
		}
		if c.keys.split == 0 && c.keys.keys > 0 && !unfit[c] {
			closed = append(closed, c)
		}
	}
	return closed, nil
}

func (c *candidate) observe(shard int, v schema.Value) {
	switch {
	case v.IsNull():
		return
	case !v.Kind().Exact() && !isDate(v.Kind()):
		c.offModulo = true
		return
	}
	c.offModulo = c.offModulo || isDate(v.Kind()) || shardmap.Remainder(v, len(c.lows)) != shard
	if c.lows[shard].IsNull() || schema.Compare(v, c.lows[shard], 0) < 0 {
		c.lows[shard] = v
	}
	if schema.Compare(v, c.highs[shard], 0) > 0 {
		c.highs[shard] = v
	}
}

func isDate(kind schema.Kind) bool { return kind == schema.KindDate || kind == schema.KindDateTime }

// identifier matches names such as id, tenant_id and TenantId, and finds what they identify.
var identifier = regexp.MustCompile(`^(?:(?i:(.*)_)?(?i:id|key|uuid)|(.*[a-z])(?:Id|ID|Key))$`)

func mayBeKey(table *schema.Table, ordinal int) bool {
	column := table.Columns[ordinal]
	switch kind := column.Type.Kind(); {
	case isDate(kind):
		return true
	case column.MixedCollation, column.Type.Scale > 0, column.Type.Base == schema.Bit, !kind.Exact() && kind != schema.KindText && kind != schema.KindBytes:
		return false
	}
	return identifier.MatchString(column.Name) ||
		slices.ContainsFunc(table.Indexes, func(index schema.Index) bool { return index.Columns[0] == ordinal }) ||
		slices.ContainsFunc(table.ForeignKeys, func(key schema.ForeignKey) bool { return key.Columns[0] == ordinal })
}

// topicOf names the table that a column refers to, by a foreign key or by its name, or else what the name says.
func topicOf(table *schema.Table, ordinal int, tableNames []string) string {
	name := table.Columns[ordinal].Name
	for _, key := range table.ForeignKeys {
		if len(key.Columns) == 1 && key.Columns[0] == ordinal {
			return strings.ToLower(key.Parent)
		}
	}
	parts := identifier.FindStringSubmatch(name)
	if parts == nil && !slices.Equal(table.PrimaryKey(), []int{ordinal}) {
		return strings.ToLower(name)
	}
	if parts == nil || parts[1]+parts[2] == "" {
		return strings.ToLower(table.Name)
	}
	thing := strings.ToLower(parts[1] + parts[2])
	for _, other := range tableNames {
		if slices.Contains([]string{thing, thing + "s", thing + "es", strings.TrimSuffix(thing, "y") + "ies"}, other) {
			return other
		}
	}
	return thing
}

func (r *rule) places(c *candidate) bool {
	return slices.ContainsFunc(r.members, func(member *candidate) bool { return member.table == c.table })
}

// compare prefers the rule that co-locates more tables, and then the more telling one.
func (r *rule) compare(other *rule) int {
	return cmp.Or(cmp.Compare(len(r.members), len(other.members)), cmp.Compare(r.strength, other.strength))
}
