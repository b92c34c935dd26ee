package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// distribution says whether rows are at the router, copied to shards or divided among them.
type distribution uint8

const (
	onRouter distribution = iota
	// copies: each of the shards can compute all of the rows.
	copies
	// parts: each of the shards computes some, and any other shard would compute none.
	parts
)

// place says where a tree's rows are, and by which rule they are divided among shards.
type place struct {
	distribution distribution
	shards       []int
	// hosts lists, for parts, the shards that have all of the tree's tables. It includes those that were pruned from shards.
	// A join or a union may run the tree on any of them, and on no other.
	hosts []int
	// singleCopy says that the copies could differ, so only one may be used.
	singleCopy bool
	// layout, where set, puts each row on a shard by any one of the keys.
	layout *shardmap.Layout
	keys   []*algebra.Column
	// names has the columns that name the very shard on which each row lies.
	names []shardName
}

// shardName is a table's hidden column that names each row's shard. It tells where a row is only until the row moves.
type shardName struct {
	column *algebra.Column
	layout *shardmap.Layout
	// nullExtended says that an outer join may have made it NULL, on any shard.
	nullExtended bool
}

func (at place) namedBy(column *algebra.Column) bool {
	return slices.ContainsFunc(at.names, func(name shardName) bool { return name.column == column })
}

func partsOn(shards []int) place { return place{distribution: parts, shards: shards, hosts: shards} }

func placeOf(scan *algebra.Scan) place {
	if scan.Table.OnNoShard() {
		return place{distribution: onRouter}
	}
	layout := scan.Layout
	if layout.Spread == shardmap.Replicated || layout.Spread == shardmap.Pinned {
		return place{distribution: copies, shards: layout.Shards}
	}
	at := partsOn(layout.Shards)
	if i := slices.Index(scan.Ordinals, layout.Key); i >= 0 {
		at.layout, at.keys = layout, []*algebra.Column{scan.Cols[i]}
	}
	if column := scan.ShardColumn(); column != nil {
		at.names = []shardName{{column: column, layout: layout.ByShard()}}
	}
	return at
}

// onOneShard reports whether one shard has all of the rows.
func (at place) onOneShard() bool { return at.distribution == copies || len(at.shards) == 1 }

// shardsRunning counts the shards that run a stage.
func (at place) shardsRunning() float64 {
	if at.distribution == copies {
		return 1
	}
	return float64(len(at.shards))
}

// replicatedOn reports whether each of some shards has the same rows, and all of them.
func (at place) replicatedOn(shards []int) bool {
	return at.distribution == copies && !at.singleCopy && len(intersect(shards, at.shards)) == len(shards)
}

// reach lists the shards that can compute the tree.
func (at place) reach() []int {
	if at.distribution == parts {
		return at.hosts
	}
	return at.shards
}

// shuffledFrom is where a shuffle puts the rows of some places. It involves no further shard, unless all rows are at the router.
func (p *planner) shuffledFrom(places ...place) place {
	var shards []int
	for _, at := range places {
		shards = unite(shards, at.reach())
	}
	if len(shards) == 0 {
		return partsOn(p.Warehouse)
	}
	return partsOn(shards)
}

// colocatesGroups reports whether rows that agree in the expressions share a shard.
func (at place) colocatesGroups(exprs []algebra.Expr) bool {
	named := slices.ContainsFunc(at.names, func(name shardName) bool {
		return slices.Contains(exprs, algebra.Expr(name.column)) && !name.nullExtended
	})
	return at.onOneShard() || named || slices.ContainsFunc(at.keys, func(key *algebra.Column) bool {
		return slices.Contains(exprs, algebra.Expr(key)) && !at.layout.StrayNulls
	})
}

// afterProjection keeps the keys and shard names that some items pass on.
func (at place) afterProjection(items []algebra.Item) place {
	var keys []*algebra.Column
	var names []shardName
	for _, item := range items {
		if source, ok := item.Expr.(*algebra.Column); ok && slices.Contains(at.keys, source) {
			keys = append(keys, item.Col)
		}
		for _, name := range at.names {
			if item.Expr == algebra.Expr(name.column) {
				names = append(names, shardName{item.Col, name.layout, name.nullExtended})
			}
		}
	}
	at.names = names
	at.keys = keys
	if keys == nil {
		at.layout = nil
	}
	return at
}

func (at place) equal(other place) bool {
	sameShards := at.distribution == other.distribution && at.singleCopy == other.singleCopy && slices.Equal(at.shards, other.shards)
	if !sameShards || len(at.names) != len(other.names) {
		return false
	}
	if at.layout == nil || other.layout == nil {
		return at.layout == other.layout
	}
	return at.layout.Rule == other.layout.Rule && at.keys[0] == other.keys[0]
}

func intersect(a, b []int) []int {
	if slices.Equal(a, b) {
		return a
	}
	both, _ := algebra.Split(a, func(shard int) bool { return slices.Contains(b, shard) })
	return both
}

// intersectOrFirst intersects two lists of shards. If nothing is left it keeps one shard, which will return no rows.
func intersectOrFirst(a, b []int) []int {
	if both := intersect(a, b); len(both) > 0 {
		return both
	}
	return a[:1]
}

func unite(a, b []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// pruned drops the shards on which no row can pass the conditions.
func (at place) pruned(conds []algebra.Expr) place {
	for _, key := range at.keys {
		at.shards = intersectOrFirst(at.shards, shardsHolding(at.layout, key, conds))
	}
	for _, name := range at.names {
		at.shards = intersectOrFirst(at.shards, shardsHolding(name.layout, name.column, conds))
	}
	return at
}

// shardsHolding lists the shards on which a row can pass the conditions on a key.
func shardsHolding(layout *shardmap.Layout, key *algebra.Column, conds []algebra.Expr) []int {
	shards := layout.Shards
	var low, high shardmap.Bound
	for _, cond := range conds {
		var some []int
		r := props.RestrictionOf(cond)
		values := algebra.Map(r.Values, func(e algebra.Expr) schema.Value { return e.(*algebra.Const).Value })
		if or := algebra.CallOf(cond, "or"); or != nil {
			for _, arm := range or.Args {
				some = unite(some, shardsHolding(layout, key, algebra.Conjuncts(arm)))
			}
		} else if null := algebra.CallOf(cond, "is null"); null != nil && null.Args[0] == algebra.Expr(key) {
			some = layout.Holding(schema.Value{})
		} else if r.Column != key || r.Values[0].Type().KeyFamily() != key.T.KeyFamily() {
			continue
		}
		switch r.Operator {
		case "=", "in":
			for i := 0; i < len(values) && len(some) < len(layout.Shards); i++ {
				some = unite(some, layout.Holding(values[i]))
			}
		case ">", ">=":
			low = shardmap.Bound{Value: values[0], Inclusive: r.Operator == ">="}
			some = layout.Between(low, high)
		case "<", "<=":
			high = shardmap.Bound{Value: values[0], Inclusive: r.Operator == "<="}
			some = layout.Between(low, high)
		case "<>":
			continue
		}
		shards = intersectOrFirst(shards, some)
	}
	return shards
}

// dialectSet has a bit for each dialect.
type dialectSet uint8

const anyDialect = dialectSet(1<<len(rewrite.Dialects) - 1)

func (p *planner) dialectsOf(shards []int) (set dialectSet) {
	for _, shard := range shards {
		set |= 1 << p.Dialects[shard].Number()
	}
	return set
}

// dialectsThatCompute finds those of some dialects that compute a tree exactly. Its inputs are known to suit them.
func (p *planner) dialectsThatCompute(r algebra.Rel, candidates dialectSet) dialectSet {
	// A shard's optimizer may repeat an expression, or move it to other rows. See random.go for where that is ruled out.
	if slices.ContainsFunc(algebra.Exprs(r), props.Immovable) {
		return 0
	}
	return p.dialectsThatPrint(r, candidates)
}

func (p *planner) dialectsThatPrint(r algebra.Rel, candidates dialectSet) (set dialectSet) {
	if p.ScansOnly || p.ctx.Err() != nil {
		return 0
	}
	for number, dialect := range rewrite.Dialects {
		if candidates&(1<<number) == 0 {
			continue
		}
		if _, err := dialect.OnShard(r, false); err == nil {
			set |= 1 << number
		}
	}
	return set
}

// limitedTo keeps a place to some dialects. Copies need only one of their shards; parts need all.
func (p *planner) limitedTo(at place, dialects dialectSet) (place, bool) {
	if p.dialectsOf(at.shards)&^dialects == 0 {
		return at, true
	}
	at.shards, _ = algebra.Split(at.shards, func(shard int) bool { return dialects&(1<<p.Dialects[shard].Number()) != 0 })
	return at, at.distribution == copies && len(at.shards) > 0
}

// canCompute reports whether the shards of a place can compute a tree, and which of them.
func (p *planner) canCompute(r algebra.Rel, at place) (place, bool) {
	return p.limitedTo(at, p.dialectsThatCompute(r, p.dialectsOf(at.shards)))
}
