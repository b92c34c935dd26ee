package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// spread is how a tree's rows lie.
type spread uint8

const (
	router spread = iota
	// copies: each of the shards can compute all of the rows.
	copies
	// parts: each of the shards computes some, and any other shard would compute none.
	parts
)

// place is the distribution property of a tree.
type place struct {
	spread spread
	shards []int
	// once says that the copies could differ, so only one may be used.
	once bool
	// layout, where set, puts each row on a shard by any one of the keys.
	layout *shardmap.Layout
	keys   []*algebra.Column
	// names has the columns that name the very shard on which each row lies.
	names []shardName
}

// shardName is a table's hidden column, for as long as its rows have not moved.
type shardName struct {
	column *algebra.Column
	layout *shardmap.Layout
	// filled says that an outer join may have made it NULL, on any shard.
	filled bool
}

func (at place) namedBy(column *algebra.Column) bool {
	return slices.ContainsFunc(at.names, func(name shardName) bool { return name.column == column })
}

func placeOf(scan *algebra.Scan) place {
	layout := scan.Layout
	if layout.Spread == shardmap.Replicated || layout.Spread == shardmap.Pinned {
		return place{spread: copies, shards: layout.Shards}
	}
	at := place{spread: parts, shards: layout.Shards}
	if i := slices.Index(scan.Ordinals, layout.Key); i >= 0 {
		at.layout, at.keys = layout, []*algebra.Column{scan.Cols[i]}
	}
	if column := scan.ShardColumn(); column != nil {
		at.names = []shardName{{column: column, layout: layout.ByShard()}}
	}
	return at
}

// together reports whether one shard has all of the rows.
func (at place) together() bool { return at.spread == copies || len(at.shards) == 1 }

// runners counts the shards that run a stage.
func (at place) runners() float64 {
	if at.spread == copies {
		return 1
	}
	return float64(len(at.shards))
}

// everywhere reports whether all shards have the same rows, and all of them.
func (p *planner) everywhere(at place) bool {
	return at.spread == copies && !at.once && len(at.shards) == len(p.every)
}

// groupsMeet reports whether rows that agree in the expressions share a shard.
func (at place) groupsMeet(exprs []algebra.Expr) bool {
	named := slices.ContainsFunc(at.names, func(name shardName) bool {
		return slices.Contains(exprs, algebra.Expr(name.column)) && !name.filled
	})
	return at.together() || named || slices.ContainsFunc(at.keys, func(key *algebra.Column) bool {
		return slices.Contains(exprs, algebra.Expr(key)) && !at.layout.StrayNulls
	})
}

// through keeps the keys that items pass on.
func (at place) through(items []algebra.Item) place {
	var keys []*algebra.Column
	var names []shardName
	for _, item := range items {
		if source, ok := item.Expr.(*algebra.Column); ok && slices.Contains(at.keys, source) {
			keys = append(keys, item.Col)
		}
		for _, name := range at.names {
			if item.Expr == algebra.Expr(name.column) {
				names = append(names, shardName{item.Col, name.layout, name.filled})
			}
		}
	}
	at.names = names
	if at.keys = keys; keys == nil {
		at.layout = nil
	}
	return at
}

func (at place) equal(other place) bool {
	return at.spread == other.spread && at.once == other.once && slices.Equal(at.shards, other.shards) && len(at.names) == len(other.names) &&
		(at.layout == nil) == (other.layout == nil) && (at.layout == nil || at.layout.Rule == other.layout.Rule && at.keys[0] == other.keys[0])
}

func common(a, b []int) []int {
	if slices.Equal(a, b) {
		return a
	}
	both, _ := split(a, func(shard int) bool { return slices.Contains(b, shard) })
	return both
}

// narrowed is common for parts. Where there are no rows at all, one shard must still say so.
func narrowed(a, b []int) []int {
	if both := common(a, b); len(both) > 0 {
		return both
	}
	return a[:1]
}

func either(a, b []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// pruned drops the shards on which no row can pass the conditions.
func (at place) pruned(conds []algebra.Expr) place {
	for _, key := range at.keys {
		at.shards = narrowed(at.shards, holding(at.layout, key, conds))
	}
	for _, name := range at.names {
		at.shards = narrowed(at.shards, holding(name.layout, name.column, conds))
	}
	return at
}

func holding(layout *shardmap.Layout, key *algebra.Column, conds []algebra.Expr) []int {
	shards := layout.Shards
	var low, high shardmap.Bound
	for _, cond := range conds {
		var some []int
		r := restrictionOf(cond)
		values := algebra.Map(r.values, func(e algebra.Expr) schema.Value { return e.(*algebra.Const).Value })
		if or := algebra.CallOf(cond, "or"); or != nil {
			for _, arm := range or.Args {
				some = either(some, holding(layout, key, algebra.Conjuncts(arm)))
			}
		} else if null := algebra.CallOf(cond, "is null"); null != nil && null.Args[0] == algebra.Expr(key) {
			some = layout.Holding(schema.Value{})
		} else if r.column != key || r.values[0].Type().KeyFamily() != key.T.KeyFamily() {
			continue
		}
		switch r.operator {
		case "=", "in":
			for i := 0; i < len(values) && len(some) < len(layout.Shards); i++ {
				some = either(some, layout.Holding(values[i]))
			}
		case ">", ">=":
			low = shardmap.Bound{Value: values[0], Inclusive: r.operator == ">="}
			some = layout.Between(low, high)
		case "<", "<=":
			high = shardmap.Bound{Value: values[0], Inclusive: r.operator == "<="}
			some = layout.Between(low, high)
		case "<>":
			continue
		}
		shards = narrowed(shards, some)
	}
	return shards
}

// engineSet has a bit for each engine.
type engineSet uint8

const anyEngine = engineSet(1<<len(schema.Engines) - 1)

func (p *planner) enginesOf(shards []int) (set engineSet) {
	for _, shard := range shards {
		set |= 1 << p.Engines[shard]
	}
	return set
}

// printers finds those of some engines that compute a tree exactly. Its inputs are known to suit them.
func (p *planner) printers(r algebra.Rel, candidates engineSet) (set engineSet) {
	// Each shard would draw its own random values, from its own generator.
	if p.ScansOnly || slices.ContainsFunc(algebra.Exprs(r), pinned) || p.ctx.Err() != nil {
		return 0
	}
	for _, engine := range schema.Engines {
		if candidates&(1<<engine) == 0 {
			continue
		}
		if _, err := rewrite.OnShard(engine, r, false); err == nil {
			set |= 1 << engine
		}
	}
	return set
}

// limitedTo keeps a place to some engines. Copies need only one of their shards; parts need all.
func (p *planner) limitedTo(at place, engines engineSet) (place, bool) {
	if p.enginesOf(at.shards)&^engines == 0 {
		return at, true
	}
	at.shards, _ = split(at.shards, func(shard int) bool { return engines&(1<<p.Engines[shard]) != 0 })
	return at, at.spread == copies && len(at.shards) > 0
}

// runs reports whether the shards of a place can compute a tree, and which of them.
func (p *planner) runs(r algebra.Rel, at place) (place, bool) {
	return p.limitedTo(at, p.printers(r, p.enginesOf(at.shards)))
}
