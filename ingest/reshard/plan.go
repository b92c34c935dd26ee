package reshard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Group is the tables that switch together, so that joins between them stay on the shards. The largest is first.
type Group []*Change

// Change is one table's way to another placement.
type Change struct {
	Table    *catalog.Table
	From, To shardmap.Placement
	// Rows and Bytes estimate what is sent.
	Rows, Bytes int64

	flow shardmap.Flow
	// move is the table's, or the one that it would get.
	move *catalog.Move
}

// Name is the table's.
func (c *Change) Name() schema.Name { return c.Table.Schema.QualifiedName() }

func (g Group) names() []schema.Name { return algebra.Map(g, (*Change).Name) }

// shards lists, in ascending order, those that hold one of the tables before or after.
func (g Group) shards() (shards []int) {
	for _, c := range g {
		shards = append(shards, c.flow.Shards()...)
	}
	slices.Sort(shards)
	return slices.Compact(shards)
}

func (g Group) size() (rows, bytes int64) {
	for _, c := range g {
		rows, bytes = rows+c.Rows, bytes+c.Bytes
	}
	return rows, bytes
}

func (g Group) hasBegun() bool { return g[0].move.Group != "" }

// Plan lists the groups that are moving, and then those that are to move, in order. It fails if some table cannot lie as the topology says.
func (r *Resharder) Plan(ctx context.Context) ([]Group, error) {
	for name, t := range r.store.Catalog().All() {
		if t.Misplaced && !t.IsMoving() {
			_ = r.sample(ctx, name) // A table that cannot be read yet can still move.
		}
	}
	return r.groupsOf(r.store.Catalog())
}

// groupsOf is Plan, with the sizes that a catalog has.
func (r *Resharder) groupsOf(current *catalog.Catalog) ([]Group, error) {
	moving, err := movingGroups(current)
	if err != nil {
		return nil, err
	}
	planned, err := r.plannedGroups(current)
	return append(moving, planned...), err
}

func movingGroups(current *catalog.Catalog) (groups []Group, err error) {
	for _, t := range tablesBySize(current) {
		if !t.IsMoving() {
			continue
		}
		c, err := newChange(t)
		if err != nil {
			return nil, err
		}
		groups = joinGroup(groups, c, func(other *Change) bool { return other.move.Group == c.move.Group })
	}
	return groups, nil
}

// joinGroup adds a change to the first group whose first change it goes with, or else to a new one.
func joinGroup(groups []Group, c *Change, goesWith func(*Change) bool) []Group {
	at := slices.IndexFunc(groups, func(g Group) bool { return goesWith(g[0]) })
	if at < 0 {
		return append(groups, Group{c})
	}
	groups[at] = append(groups[at], c)
	return groups
}

// newChange describes a table whose entry has a move.
func newChange(t *catalog.Table) (*Change, error) {
	flow, err := t.Flow()
	if err != nil {
		return nil, err
	}
	c := &Change{Table: t, From: t.Placement, To: t.Entry.Move.Other, flow: flow, move: t.Entry.Move}
	if c.move.Switched {
		c.From, c.To = c.To, c.From
	}
	c.Rows, c.Bytes = c.estimate()
	return c, nil
}

func tablesBySize(current *catalog.Catalog) (tables []*catalog.Table) {
	for _, t := range current.All() {
		if t.Misplaced || t.Entry != nil && t.Entry.FollowsTopology() {
			tables = append(tables, t)
		}
	}
	slices.SortFunc(tables, func(a, b *catalog.Table) int {
		return cmp.Or(cmp.Compare(rowCount(b.Schema), rowCount(a.Schema)), cmp.Compare(a.Schema.QualifiedName(), b.Schema.QualifiedName()))
	})
	return tables
}

// plannedGroups lists those that have yet to begin.
func (r *Resharder) plannedGroups(current *catalog.Catalog) ([]Group, error) {
	tables := slices.DeleteFunc(tablesBySize(current), (*catalog.Table).IsMoving)
	if !slices.ContainsFunc(tables, func(t *catalog.Table) bool { return t.Misplaced }) {
		return nil, nil
	}
	var groups []Group
	var faults []error
	buckets := sharedBuckets{}
	for _, t := range tables {
		c, err := r.planTable(t, buckets)
		if err != nil {
			faults = append(faults, err)
		}
		if c != nil {
			groups = joinGroup(groups, c, func(other *Change) bool {
				return !c.takesOver() && !other.takesOver() && liesAlike(other.flow.To, c.flow.To)
			})
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(a.turn(), b.turn()) })
	return groups, errors.Join(faults...)
}

// planTable gives nil for a table that lies as it should.
func (r *Resharder) planTable(t *catalog.Table, buckets sharedBuckets) (*Change, error) {
	if t.Fault != nil {
		return nil, t.Fault
	}
	if t.Kind() == catalog.Adopted {
		return r.planTakeOver(t, buckets)
	}
	to, err := r.store.Topology().Destination(t.Schema, t.Placement)
	if err != nil {
		return nil, err
	}
	if to.Spread == shardmap.Hash {
		to.Buckets = buckets.of(t, to)
	}
	if to.PlacesLike(t.Placement) {
		return nil, nil
	}
	begun, err := t.MovingTo(to, "")
	if err != nil {
		return nil, err
	}
	return newChange(begun)
}

// sharedBuckets has one deal of buckets for the hashed tables that can be joined on their shards. The first to ask decides it.
type sharedBuckets map[string]shardmap.Buckets

func (b sharedBuckets) of(t *catalog.Table, to shardmap.Placement) shardmap.Buckets {
	key := t.Schema.Columns[t.Schema.Ordinal(to.Key)]
	numbers, _ := to.Numbers(t.Schema.Name, t.Layout.ShardNames) // The topology has named them.
	class := fmt.Sprint(numbers, key.Type.KeyFamily())
	if _, decided := b[class]; !decided {
		b[class] = shardmap.Buckets{}
		if t.Kind() == catalog.Own && t.Placement.Spread == shardmap.Hash {
			b[class] = t.Placement.Rebalanced(to.Shards)
		}
	}
	return b[class]
}

func liesAlike(a, b *shardmap.Layout) bool {
	return a.Spread == b.Spread && a.Rule == b.Rule && slices.Equal(a.Shards, b.Shards)
}

// turn orders the groups so that a shard has the replicated tables for as long as it has any that are joined to them.
func (g Group) turn() int {
	switch flow := g[0].flow; {
	case flow.To.Spread != shardmap.Replicated:
		return 1
	case len(flow.Newcomers()) > 0:
		return 0
	}
	return 2
}
