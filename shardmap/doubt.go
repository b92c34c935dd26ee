package shardmap

import (
	"slices"

	"kintsugi/schema"
)

// ErrDoubt is the code of a statement whose meaning depends on a placement that is a guess, or that the rows contradict.
var ErrDoubt = schema.ErrUnknown

// Doubt is what a query may not take for granted about a table. It must find out in its own snapshot, or fail.
type Doubt struct {
	// Copies says that the shards of a replicated table may hold different rows.
	Copies bool
	// Parts says that the shards of a scattered table may hold copies after all.
	Parts bool
	// Keys lists, by their columns, the keys of which a value may lie on several shards.
	Keys [][]int
	// Repeated lists the columns whose ids are known to repeat from shard to shard, and are not declared local.
	Repeated []int
	// LocalIDs says that the table's local ids may be global ones.
	LocalIDs bool
	// Barred is the error of any read, where no test of the rows could end the doubt.
	Barred error
	// remedy says why there is doubt, and what ends it.
	remedy string
	guess  bool
}

// Breach is what a check found wrong with a declared placement. It is stored as JSON.
type Breach struct {
	// Misplaced says that some rows do not lie as the placement says.
	Misplaced bool `json:"misplaced,omitempty"`
	// Repeated names the columns that hold ids which repeat from shard to shard, and are not declared local.
	Repeated []string `json:"repeated,omitempty"`
}

// Found reports whether anything was wrong.
func (b Breach) Found() bool { return b.Misplaced || len(b.Repeated) > 0 }

// Trusted is as much of a stated layout as a query may rely on. A guess, or a placement with
// misplaced rows, prunes no shard and co-locates no join.
func (l *Layout) Trusted(table *schema.Table, p Placement, breach Breach) *Layout {
	if !p.Guess && !breach.Found() || l.isOneTable() {
		return l
	}
	trusted := l.inDoubt(remedy(p, breach))
	doubt := &trusted.Doubt
	doubt.guess, doubt.LocalIDs = p.Guess, p.Guess
	for _, name := range breach.Repeated {
		if ordinal := table.Ordinal(name); ordinal >= 0 {
			doubt.Repeated = append(doubt.Repeated, ordinal)
		}
	}
	switch {
	case l.Spread == Replicated && len(doubt.Repeated) > 0:
		doubt.Barred = trusted.Refusal("its rows are alike on all shards, but " + breach.Repeated[0] + " refers to a different row on each")
	case !p.Guess && !breach.Misplaced:
	case l.Spread == Replicated && p.Guess && !table.View && !slices.ContainsFunc(table.Indexes, isUnique):
		doubt.Barred = trusted.Refusal("it has no key, so equal rows on two shards may be one row or two")
	case l.Spread == Replicated:
		doubt.Copies = true
	default:
		// A view's definition tells whether its rows are parts.
		doubt.Parts = l.Spread == Scattered && (!table.View || !p.Guess) || l.split
		trusted.Spread, trusted.Key, trusted.ByPart = Scattered, -1, nil
		trusted.Rule, trusted.StrayNulls, trusted.prunes = "", false, false
		if key := table.PrimaryKey(); key != nil && !l.HasLocalID(key) {
			doubt.Keys = [][]int{key}
		}
	}
	return trusted
}

// isOneTable reports whether all rows lie in one table of one shard.
func (l *Layout) isOneTable() bool { return len(l.Shards) == 1 && !l.split }

func isUnique(index schema.Index) bool { return index.Unique }

func remedy(p Placement, breach Breach) string {
	switch {
	case p.Guess:
		p.Guess = false
		return "its placement " + p.String() + " is only a guess; correct it in the topology if need be, " +
			"run kintsugi check --confirm, and restart the router"
	case breach.Misplaced:
		return "kintsugi check found rows that break its placement " + p.String() + "; mend them or the topology, and run it again"
	}
	return "kintsugi check found ids that are not declared local; if each shard numbers its own rows, " +
		"list those columns under local in the topology, or else mend the rows and run it again"
}

// inDoubt copies a layout, for the caller to say what is in doubt.
func (l *Layout) inDoubt(remedy string) *Layout {
	doubted := *l
	doubted.stated, doubted.Doubt.remedy = l.Stated(), remedy
	return &doubted
}

// InDoubt reports whether the layout is less than its placement states.
func (l *Layout) InDoubt() bool { return l.stated != nil }

// Stated is the layout that the placement describes, whether or not it is trusted.
func (l *Layout) Stated() *Layout {
	if l.stated != nil {
		return l.stated
	}
	return l
}

// HasLocalID reports whether any of the columns is a local id.
func (l *Layout) HasLocalID(ordinals []int) bool {
	return slices.ContainsFunc(ordinals, func(ordinal int) bool { return slices.Contains(l.LocalIDs, ordinal) })
}

// Refusal is the error of a statement that the layout's doubt stops. The cause says what the statement met.
func (l *Layout) Refusal(cause string) error {
	return ErrDoubt.Errorf("table %s: %s, and %s", l.table, cause, l.Doubt.remedy)
}

// Scoped copies a table, and marks as local the unique keys that the layout does not make hold over all shards.
func (l *Layout) Scoped(table *schema.Table) *schema.Table {
	scoped := *table
	if l.Spread == Replicated || l.isOneTable() {
		return &scoped
	}
	key := l.Key
	if l.split && !l.prunes {
		key = -1 // Equal keys share a shard, but perhaps not a part.
	}
	scoped.Indexes = slices.Clone(table.Indexes)
	for i, index := range scoped.Indexes {
		if index.Unique && !index.Local && !slices.Contains(index.Columns, key) {
			scoped.Indexes[i].Local, scoped.Indexes[i].WithinShard = true, !l.split
		}
	}
	return &scoped
}
