package shardmap

import (
	"fmt"
	"slices"
	"strings"

	"kintsugi/schema"
)

// Spread is the way in which a table's rows lie over the shards.
type Spread uint8

// The placements of the topology file.
const (
	Hash Spread = iota
	Range
	Modulo
	Together
	Scattered
	Replicated
	Pinned
)

// SpreadNames has the key of each spread in the topology file.
var SpreadNames = [...]string{
	Hash: "hash", Range: "range", Modulo: "modulo", Together: "together",
	Scattered: "scattered", Replicated: "replicated", Pinned: "shard",
}

// String is the spread's key in the topology file.
func (s Spread) String() string { return SpreadNames[s] }

// MarshalText stores a spread by name.
func (s Spread) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *Spread) UnmarshalText(name []byte) error {
	i := slices.Index(SpreadNames[:], string(name))
	if i < 0 {
		return fmt.Errorf("unknown placement %q; a newer Kintsugi may have stored it", name)
	}
	*s = Spread(i)
	return nil
}

// Keyed reports whether a column says where a row lies.
func (s Spread) Keyed() bool { return s == Hash || s == Range || s == Modulo || s == Together }

// Placement is a table's entry in the topology. The catalog stores it as JSON.
type Placement struct {
	Spread Spread `json:"spread"`
	// Key names the column of a Hash, Range, Modulo or Together.
	Key string `json:"key,omitempty"`
	// Bounds are a Range's, as written.
	Bounds []string `json:"bounds,omitempty"`
	// Group names the tables that lie Together with this one.
	Group string `json:"group,omitempty"`
	// Shard names the home of a Pinned table.
	Shard string `json:"shard,omitempty"`
	// Shards names the shards of any other table, in the order that a hash, a range or a modulo counts them.
	// In the topology it may be empty, for all shards. The catalog stores the list, so it outlasts changes to the topology.
	Shards []string `json:"shards,omitempty"`
	// KeepsShards says that a CREATE TABLE has named the shards, so that the table does not spread to new ones.
	KeepsShards bool `json:"keeps_shards,omitempty"`
	// Parts lists the tables into which an application has split this one. PartPatterns has them as they were written.
	Parts        []schema.Part `json:"-"`
	PartPatterns []string      `json:"parts,omitempty"`
	// Buckets is a Hash's.
	Buckets Buckets `json:"buckets,omitzero"`
	// By divides the rows within each shard by a date. It has no bearing on which shard a row lies on.
	By schema.TimeRanges `json:"by,omitzero"`
	// Local names the columns whose ids mean something only on their own shard. Where it is empty
	// and not nil, the user has said that there are none, even if keys repeat.
	Local []string `json:"local,omitzero"`
	// Guess marks a placement that init proposed and nobody has confirmed. The mark is on GuessLine.
	Guess     bool `json:"guess,omitempty"`
	GuessLine int  `json:"-"`
	// Writable allows writes to an adopted table.
	Writable bool `json:"writable,omitempty"`
	// Scales gives the digits after the point of PostgreSQL's bare numeric columns, by lower-case name.
	Scales map[string]int `json:"scales,omitempty"`

	// At and BoundsAt say where the file has the placement and each bound.
	At       Position   `json:"-"`
	BoundsAt []Position `json:"-"`
}

// String spells where the rows lie, as the topology file would.
func (p Placement) String() string {
	var keys []string
	switch {
	case p.Spread == Range:
		keys = append(keys, "range: "+p.Key, "bounds: ["+strings.Join(p.Bounds, ", ")+"]")
	case p.Group != "":
		keys = append(keys, "together: "+p.Key, "group: "+p.Group)
	case p.Spread.Keyed():
		keys = append(keys, p.Spread.String()+": "+p.Key)
	case p.Spread == Pinned:
		keys = append(keys, "shard: "+p.Shard)
	case p.Local == nil:
		keys = append(keys, p.Spread.String()+": true")
	}
	if p.By.Column != "" {
		keys = append(keys, fmt.Sprintf("by: {%s: %s}", p.By.Period, p.By.Column))
	}
	if len(p.Shards) > 0 {
		keys = append(keys, "shards: ["+strings.Join(p.Shards, ", ")+"]")
	}
	if p.Parts != nil {
		keys = append(keys, "parts: "+spellPatterns(p.PartPatterns))
	}
	if p.Local != nil {
		keys = append(keys, "local: ["+strings.Join(p.Local, ", ")+"]")
	}
	if p.Guess {
		keys = append(keys, "guess: true")
	}
	return "{" + strings.Join(keys, ", ") + "}"
}

// PlacesLike reports whether two placements put every row of a table on the same shards, and in the same time range.
func (p Placement) PlacesLike(q Placement) bool {
	return p.Spread == q.Spread && strings.EqualFold(p.Key, q.Key) && slices.Equal(p.Bounds, q.Bounds) &&
		p.DividesLike(q) &&
		p.Group == q.Group && strings.EqualFold(p.Shard, q.Shard) && sameNames(p.Shards, q.Shards) && p.Buckets.Equal(q.Buckets)
}

// DividesLike reports whether two placements have the same time ranges, or none.
func (p Placement) DividesLike(q Placement) bool {
	return p.By.Period == q.By.Period && strings.EqualFold(p.By.Column, q.By.Column)
}

// Allows reports whether a table that is listed with this placement may lie by a stored one.
// The topology need not name the shards, and says nothing of buckets.
func (p Placement) Allows(stored Placement) bool {
	p = p.Over(stored.Shards)
	p.Buckets = stored.Buckets
	return p.PlacesLike(stored)
}

// Over gives the placement these shards, unless it names its own.
func (p Placement) Over(shards []string) Placement {
	if p.Spread != Pinned && len(p.Shards) == 0 {
		p.Shards = shards
	}
	return p
}

// Abbreviated undoes Over, for showing the placement.
func (p Placement) Abbreviated(shards []string) Placement {
	if sameNames(p.Shards, shards) {
		p.Shards = nil
	}
	return p
}

// ShardList names the placement's shards, in its order. It is empty if the placement leaves them open.
func (p Placement) ShardList() []string {
	if p.Spread == Pinned {
		return []string{p.Shard}
	}
	return p.Shards
}

// HasShards reports whether the placement names just these shards, in this order.
func (p Placement) HasShards(shards []string) bool { return sameNames(p.Shards, shards) }

// Numbers gives the number in the topology of each of the placement's shards, in the placement's order.
func (p Placement) Numbers(table string, topology []string) ([]int, error) {
	names := p.Over(topology).ShardList()
	numbers := make([]int, len(names))
	for i, name := range names {
		numbers[i] = NumberOf(name, topology)
		if numbers[i] < 0 {
			return nil, p.Errorf(table, "it lies on shard %s, and the topology lists only %s; "+
				"list that shard, and send the router SIGHUP or start it again",
				name, strings.Join(topology, ", "))
		}
	}
	return numbers, nil
}

// NumberOf finds a shard among the topology's, or gives -1. A shard's name, in any letter case, is its id in all that is stored.
// Its number means something only to one router.
func NumberOf(shard string, topology []string) int {
	return slices.IndexFunc(topology, func(name string) bool { return strings.EqualFold(name, shard) })
}

func sameNames(a, b []string) bool { return slices.EqualFunc(a, b, strings.EqualFold) }

// Errorf makes an error about a table, with the placement's line and column where it came from a file.
func (p Placement) Errorf(table, format string, args ...any) error {
	return p.At.Errorf("table %s: %w", table, fmt.Errorf(format, args...))
}

// DefaultPlacement places a table that the topology does not list, so that the shards can enforce its keys.
func DefaultPlacement(table *schema.Table, firstShard string) Placement {
	if keyWithout(table, -1) == nil {
		return Placement{Spread: Scattered}
	}
	for _, index := range table.Indexes {
		if index.Primary && keyWithout(table, index.Columns[0]) == nil {
			return Placement{Spread: Hash, Key: table.Columns[index.Columns[0]].Name}
		}
	}
	return Placement{Spread: Pinned, Shard: firstShard}
}

// keyWithout finds a primary or unique key that lacks a column.
func keyWithout(table *schema.Table, column int) *schema.Index {
	for i, index := range table.Indexes {
		if index.Unique && !slices.Contains(index.Columns, column) {
			return &table.Indexes[i]
		}
	}
	return nil
}

// CheckKeys fails if the shards could not enforce the keys of a table that Kintsugi creates.
func (p Placement) CheckKeys(table *schema.Table) error {
	if err := p.checkTimeKeys(table); err != nil {
		return err
	}
	if table.Adopted || p.Spread == Replicated || p.Spread == Pinned {
		return nil
	}
	column, err := p.keyColumn(table)
	if err != nil {
		return err
	}
	index := keyWithout(table, column)
	if index == nil {
		return nil
	}
	key, first := describeKey(index), table.Columns[index.Columns[0]].Name
	if p.Spread == Scattered {
		return schema.ErrKeyLacksPartitionColumn.Errorf("%v", p.Errorf(table.Name,
			"no shard could enforce %s on scattered rows; drop the key, or place the table by {hash: %s}", key, first))
	}
	return schema.ErrKeyLacksPartitionColumn.Errorf("%v", p.Errorf(table.Name,
		"%s does not contain the shard key %s, so no shard could enforce it; "+
			"add %[2]s to the key, or place the table by {hash: %s} or {replicated: true}",
		key, p.Key, first))
}

func describeKey(index *schema.Index) string {
	if index.Primary {
		return "the primary key"
	}
	return "unique key " + index.Name
}

// keyColumn is the ordinal of the shard key, or -1 where the placement has none.
func (p Placement) keyColumn(table *schema.Table) (int, error) {
	if !p.Spread.Keyed() {
		return -1, nil
	}
	column, err := p.ordinal(table, p.Spread.String(), p.Key)
	if err != nil {
		return 0, err
	}
	switch t := table.Columns[column].Type; {
	case t.Kind() == schema.KindJSON:
		return 0, p.Errorf(table.Name, "%s column %s is JSON, which cannot be a shard key; choose another column", p.Spread, p.Key)
	case p.Spread == Modulo && !holdsIntegers(t):
		return 0, p.Errorf(table.Name, "modulo needs an integer, and column %s is %s; use together or hash", p.Key, t)
	}
	return column, nil
}

// localColumns gives the ordinals of the local ids.
func (p Placement) localColumns(table *schema.Table) (ordinals []int, err error) {
	for _, name := range p.Local {
		ordinal, err := p.ordinal(table, "local", name)
		if err != nil {
			return nil, err
		}
		ordinals = append(ordinals, ordinal)
	}
	return ordinals, nil
}

// ordinal finds a column that one of the placement's keys names.
func (p Placement) ordinal(table *schema.Table, key, name string) (int, error) {
	if ordinal := table.Ordinal(name); ordinal >= 0 {
		return ordinal, nil
	}
	names := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		names[i] = c.Name
	}
	return 0, p.Errorf(table.Name, "%s column %q does not exist; its columns are %s", key, name, strings.Join(names, ", "))
}

func holdsIntegers(t schema.Type) bool { return t.Kind().Exact() && t.Scale == 0 }
