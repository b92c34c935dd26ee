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

var spreadNames = [...]string{
	Hash: "hash", Range: "range", Modulo: "modulo", Together: "together",
	Scattered: "scattered", Replicated: "replicated", Pinned: "shard",
}

// String is the spread's key in the topology file.
func (s Spread) String() string { return spreadNames[s] }

// MarshalText stores a spread by name.
func (s Spread) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *Spread) UnmarshalText(name []byte) error {
	i := slices.Index(spreadNames[:], string(name))
	if i < 0 {
		return fmt.Errorf("unknown placement %q; a newer Kintsugi may have stored it", name)
	}
	*s = Spread(i)
	return nil
}

func (s Spread) keyed() bool { return s == Hash || s == Range || s == Modulo || s == Together }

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
	// Local names the columns whose ids mean something only on their own shard. Where it is empty
	// and not nil, the user has said that there are none, even if keys repeat.
	Local []string `json:"local,omitzero"`
	// Guess marks a placement that init proposed and nobody has confirmed. The mark is on guessLine.
	Guess     bool `json:"guess,omitempty"`
	guessLine int
	// Writable allows writes to an adopted table.
	Writable bool `json:"writable,omitempty"`
	// Scales gives the digits after the point of PostgreSQL's bare numeric columns, by lower-case name.
	Scales map[string]int `json:"scales,omitempty"`

	at       position
	boundsAt []position
}

// String spells where the rows lie, as the topology file would.
func (p Placement) String() string {
	var keys []string
	switch {
	case p.Spread == Range:
		keys = append(keys, "range: "+p.Key, "bounds: ["+strings.Join(p.Bounds, ", ")+"]")
	case p.Group != "":
		keys = append(keys, "together: "+p.Key, "group: "+p.Group)
	case p.Spread.keyed():
		keys = append(keys, p.Spread.String()+": "+p.Key)
	case p.Spread == Pinned:
		keys = append(keys, "shard: "+p.Shard)
	case p.Local == nil:
		keys = append(keys, p.Spread.String()+": true")
	}
	if p.Local != nil {
		keys = append(keys, "local: ["+strings.Join(p.Local, ", ")+"]")
	}
	if p.Guess {
		keys = append(keys, "guess: true")
	}
	return "{" + strings.Join(keys, ", ") + "}"
}

// PlacesLike reports whether two placements put every row of a table on the same shards.
func (p Placement) PlacesLike(q Placement) bool {
	return p.Spread == q.Spread && strings.EqualFold(p.Key, q.Key) && slices.Equal(p.Bounds, q.Bounds) &&
		p.Group == q.Group && strings.EqualFold(p.Shard, q.Shard)
}

// Errorf makes an error about a table, with the placement's line and column where it came from a file.
func (p Placement) Errorf(table, format string, args ...any) error {
	return p.at.errorf("table %s: %w", table, fmt.Errorf(format, args...))
}

// errKeyWithoutShardKey is MySQL's error for the same mistake in a partitioned table.
var errKeyWithoutShardKey = schema.Code{Number: 1503, State: "HY000"}

// PlacementFor is a table's listed placement, or else the default one. It refuses a placement under
// which the shards could not enforce the keys of a table that Kintsugi creates. An adopted table
// has no default: only its owner knows whether its shards hold copies or parts.
func (t *Topology) PlacementFor(table *schema.Table) (Placement, error) {
	p, listed := t.Listed(table.Name)
	switch {
	case listed && !table.Adopted && len(p.Local) > 0:
		return p, p.Errorf(table.Name, "the ids of a table that Kintsugi creates hold over all shards; remove local")
	case listed:
		p.Guess = p.Guess && table.Adopted // Kintsugi itself places the rows of its own tables.
		return p, p.checkKeys(table)
	case !table.Adopted:
		return t.defaultPlacement(table), nil
	case len(t.Shards) == 1:
		return Placement{Spread: Pinned, Shard: t.Shards[0].Name}, nil
	case table.View:
		return p, p.Errorf(table.Name, "it is a view that each shard computes from its own rows, and the topology does not list it; %s", viewRemedy)
	}
	return p, p.Errorf(table.Name, "it exists on the shards, but the topology does not say how its rows lie; "+
		"list it under tables, with {replicated: true} if each shard has a copy, or {scattered: true} if each has a part")
}

func (t *Topology) defaultPlacement(table *schema.Table) Placement {
	if keyWithout(table, -1) == nil {
		return Placement{Spread: Scattered}
	}
	for _, index := range table.Indexes {
		if index.Primary && keyWithout(table, index.Columns[0]) == nil {
			return Placement{Spread: Hash, Key: table.Columns[index.Columns[0]].Name}
		}
	}
	return Placement{Spread: Pinned, Shard: t.Shards[0].Name}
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

func (p Placement) checkKeys(table *schema.Table) error {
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
	key := "unique key " + index.Name
	if index.Primary {
		key = "the primary key"
	}
	first := table.Columns[index.Columns[0]].Name
	if p.Spread == Scattered {
		return errKeyWithoutShardKey.Errorf("%v", p.Errorf(table.Name,
			"no shard could enforce %s on scattered rows; drop the key, or place the table by {hash: %s}", key, first))
	}
	return errKeyWithoutShardKey.Errorf("%v", p.Errorf(table.Name,
		"%s does not contain the shard key %s, so no shard could enforce it; add %[2]s to the key, or place the table by {hash: %s} or {replicated: true}",
		key, p.Key, first))
}

// keyColumn is the ordinal of the shard key, or -1 where the placement has none.
func (p Placement) keyColumn(table *schema.Table) (int, error) {
	if !p.Spread.keyed() {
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
