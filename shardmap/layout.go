// Package shardmap knows which shard holds which rows: placements, buckets and pruning.
package shardmap

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"sort"

	"kintsugi/schema"
)

// ShardColumn is the hidden column that names the shard on which a row lies. No shard stores it.
var ShardColumn = schema.Column{
	Name: "_shard",
	Type: schema.Type{Base: schema.VarChar, Length: 63, Collation: schema.BytewiseText, Coercibility: schema.Implicit, NotNull: true},
}

// ShardOrdinal stands for ShardColumn among the ordinals of a table's columns.
const ShardOrdinal = math.MaxInt32

// Layout is a placement resolved against a table's columns. Shards are numbered from 0, in the topology's order.
type Layout struct {
	Spread Spread
	// Shards lists, in ascending order, the shards that hold the table. They may be any of the topology's.
	Shards []int
	// Key is the ordinal of the shard key, or -1 where equal values need not share a shard.
	Key int
	// Rule is the same for two tables only if they lie on the same shards, and their equal keys share one. It is "" without a Key.
	Rule string
	// StrayNulls says that rows with a NULL key may lie on any shard, as in an adopted table.
	// Joins on the key are still local, but a group of NULL keys is not.
	StrayNulls bool
	// LocalIDs has the ordinals of the columns whose values mean something only on their own shard.
	LocalIDs []int
	// ShardNames names all of the topology's shards.
	ShardNames []string
	// Doubt is empty for a layout that holds as it was stated.
	Doubt Doubt
	// ByPart is set where a key tells the part of a split table. Its Shards are the positions of the parts.
	ByPart *Layout

	// split says that the table has parts.
	split   bool
	stated  *Layout
	table   string
	keyType schema.Type
	// prunes says that a key tells where the rows lie that are stored already.
	prunes bool
	// ordered has the Shards in the placement's order. For a split table it has the shard of each part.
	ordered []int
	buckets Buckets
	bounds  []schema.Value
}

// Resolve applies a placement to a table, as it is stated, given the names of the topology's shards.
// Queries go by Layout.Trusted.
func (p Placement) Resolve(table *schema.Table, shards []string) (*Layout, error) {
	key, err := p.keyColumn(table)
	if err != nil {
		return nil, err
	}
	if err := p.checkTimeColumn(table); err != nil {
		return nil, err
	}
	l := &Layout{Spread: p.Spread, Key: key, ShardNames: shards, table: table.Name}
	if l.LocalIDs, err = p.localColumns(table); err != nil {
		return nil, err
	}
	if l.ordered, err = p.Numbers(table.Name, shards); err != nil {
		return nil, err
	}
	l.Shards = slices.Sorted(slices.Values(l.ordered))
	if table.Parts != nil {
		err = l.resolveParts(table, p)
	} else {
		err = l.setKey(table, p)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Layout) setKey(table *schema.Table, p Placement) error {
	if l.Key < 0 {
		return nil
	}
	l.keyType = table.Columns[l.Key].Type
	l.StrayNulls = table.Adopted && !l.keyType.NotNull
	rule, err := l.setRule(table, p)
	l.Rule = rule + " on " + l.keyType.KeyFamily()
	return err
}

// First is the shard that the placement names first. Unlike the lowest number, it is the same under every topology.
func (l *Layout) First() int { return l.ordered[0] }

// AsParts is the layout of a table that has rows of its own on each of the same shards.
func (l *Layout) AsParts() *Layout {
	return &Layout{Spread: Scattered, Shards: l.Shards, Key: -1, ShardNames: l.ShardNames, ordered: l.ordered, table: l.table}
}

// ByShard lays the same rows out by ShardColumn. An outer join may make that NULL on any shard.
func (l *Layout) ByShard() *Layout {
	by := l.AsParts()
	by.Key, by.keyType, by.StrayNulls, by.prunes = ShardOrdinal, ShardColumn.Type, true, true
	return by
}

// setRule readies the layout to find a key's shard, and describes how it does.
func (l *Layout) setRule(table *schema.Table, p Placement) (rule string, err error) {
	switch p.Spread {
	case Hash:
		if err := p.Buckets.check(len(l.Shards)); err != nil {
			return "", p.Errorf(table.Name, "%w", err)
		}
		// Whoever filled an adopted table had a hash of their own.
		l.buckets = p.Buckets
		if !table.Adopted {
			l.prunes = true
			return fmt.Sprintf("hash %x over %v", p.Buckets.digest(), l.ordered), nil
		}
	case Range:
		if len(p.Bounds) != len(l.ordered)-1 {
			return "", p.Errorf(table.Name, "its range is over %d shards, and the topology lists %d; list the shards that it had",
				len(p.Bounds)+1, len(l.ordered))
		}
		if l.bounds, err = p.boundsFor(table.Name, l.keyType); err != nil {
			return "", err
		}
		var keys []byte
		for _, bound := range l.bounds {
			keys = schema.AppendKey(keys, bound, l.keyType.Collation)
		}
		l.prunes = true
		return fmt.Sprintf("range %x over %v", keys, l.ordered), nil
	case Modulo:
		l.prunes = true
		return fmt.Sprintf("modulo over %v", shortestCycle(l.ordered)), nil
	case Together:
		if p.Group != "" {
			return fmt.Sprintf("group %q over %v", p.Group, l.Shards), nil
		}
	}
	return fmt.Sprintf("table %q", table.QualifiedName()), nil
}

// ShardOf is the shard that a row with this key is written to. A scattered or replicated table has no such shard.
func (l *Layout) ShardOf(key schema.Value) (int, error) {
	switch {
	case l.Spread == Pinned:
		return l.Shards[0], nil
	case l.Spread == Together:
		return 0, schema.ErrUnsupported.Errorf("table %s is placed by together, "+
			"so only its application knows which shard a row belongs on; "+
			"write to the shards directly, or place it by hash, range or modulo", l.table)
	case l.Key < 0:
		return 0, fmt.Errorf("table %s is %s, so no key picks its shard", l.table, l.Spread)
	case !key.IsNull() && !l.inFamily(key):
		return 0, fmt.Errorf("table %s: the value is not of the shard key's type, %s", l.table, l.keyType)
	}
	return l.place(key), nil
}

// Routes reports whether a key tells on which one shard its rows lie.
func (l *Layout) Routes() bool { return l.prunes }

func (l *Layout) inFamily(v schema.Value) bool {
	dated := func(k schema.Kind) bool { return k == schema.KindDate || k == schema.KindDateTime }
	a, b := v.Kind(), l.keyType.Kind()
	return a == b || a.Exact() && b.Exact() || dated(a) && dated(b)
}

// place gives the number of a key's shard.
func (l *Layout) place(key schema.Value) int {
	if l.Key != ShardOrdinal {
		return l.ordered[l.position(key)]
	}
	for _, shard := range l.Shards {
		if !key.IsNull() && l.ShardNames[shard] == key.Text() {
			return shard
		}
	}
	// Any other name equals no row's, so any of the shards will do.
	return l.Shards[0]
}

// position gives the position of a key's shard in the placement's list.
func (l *Layout) position(key schema.Value) int {
	switch {
	case l.Spread == Hash:
		return l.buckets.positionOf(key, l.keyType.Collation, len(l.Shards))
	case key.IsNull():
		return 0
	case l.Spread == Range:
		return sort.Search(len(l.bounds), func(i int) bool { return schema.Compare(l.bounds[i], key, l.keyType.Collation) > 0 })
	}
	return Remainder(key, len(l.ordered))
}

// Remainder is the position of an exact number's shard under modulo. It is never negative.
// It drops a fraction: no key equals such a value, so any shard will do.
func Remainder(key schema.Value, shards int) int {
	n := int64(shards)
	if key.Kind() == schema.KindInt {
		return int((key.Int()%n + n) % n)
	}
	whole := key.Unscaled().BigInt()
	whole.Quo(whole, schema.Pow10(key.Scale()))
	return int(whole.Mod(whole, big.NewInt(n)).Int64())
}

// Bound is one end of a range of keys. A NULL value leaves that end open.
type Bound struct {
	Value     schema.Value
	Inclusive bool
}

// Holding lists, in ascending order, the shards that may hold a row whose key equals the value. It lists at least one.
// The value is of the key's family (see schema.Type.KeyFamily); NULL asks for rows with a NULL key.
func (l *Layout) Holding(key schema.Value) []int {
	if !l.prunes || key.IsNull() && l.StrayNulls || !key.IsNull() && !l.inFamily(key) {
		return l.Shards
	}
	return []int{l.place(key)}
}

// Between lists, in ascending order, the shards that may hold a row whose key lies in the range. It lists at least one.
func (l *Layout) Between(low, high Bound) []int {
	hasLow, hasHigh := l.inFamily(low.Value), l.inFamily(high.Value)
	switch {
	case !l.prunes:
		return l.Shards
	case l.Spread == Range:
		first, last := 0, len(l.bounds)
		if hasLow {
			first = l.position(low.Value)
		}
		if hasHigh {
			last = l.position(high.Value)
			if last > 0 && !high.Inclusive && schema.Compare(l.bounds[last-1], high.Value, l.keyType.Collation) == 0 {
				last--
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(l.ordered[first : max(first, last)+1])))
	case !hasLow || !hasHigh:
		return l.Shards
	case schema.Compare(low.Value, high.Value, l.keyType.Collation) >= 0:
		return l.Holding(low.Value)
	case holdsIntegers(l.keyType) && low.Value.Kind() == schema.KindInt && high.Value.Kind() == schema.KindInt:
		return l.holdingIntegers(low, high)
	}
	return l.Shards
}

// holdingIntegers looks up each key of a short range, whose low end is below its high one.
func (l *Layout) holdingIntegers(low, high Bound) []int {
	const longest = 64
	first, last := low.Value.Int(), high.Value.Int()
	if uint64(last-first) > longest {
		return l.Shards
	}
	if !low.Inclusive {
		first++
	}
	if !high.Inclusive {
		last--
	}
	shards := []int{l.place(schema.IntValue(first))}
	for key := last; key > first; key-- {
		shards = append(shards, l.place(schema.IntValue(key)))
	}
	slices.Sort(shards)
	return slices.Compact(shards)
}
