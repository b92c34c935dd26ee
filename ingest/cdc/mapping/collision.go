package mapping

import (
	"context"
	"slices"

	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// MayCollide reports whether the mapping's batches look out for two source rows with one key.
func (m *Mapping) MayCollide() bool { return m.mayCollide }

// copiesKey reports whether the source's key reaches the table's unchanged, and so keeps its values apart.
func (m *Mapping) copiesKey() bool {
	copied := func(column int) bool {
		return slices.ContainsFunc(m.key, func(a assignment) bool {
			to := a.into.Columns[a.ordinal].Type
			holds := to.Scale >= a.from.Scale && (to.Kind() == a.from.Kind() || to.Kind().Exact() && a.from.Kind().Exact())
			return holds && a.copies(column)
		})
	}
	return !slices.ContainsFunc(m.Order, func(column int) bool { return !copied(column) })
}

// showsPresence reports whether the table says which keys its sources have now. A dimension keeps the rows that they lose.
func (t *target) showsPresence() bool { return t.dimension != 1 || t.current >= 0 || t.deleted >= 0 }

func (t *target) isPresent(row []schema.Value) bool {
	switch {
	case t.dimension == 2:
		_, to := t.span(&version{row: row})
		return to == endOfTime
	case t.deleted >= 0:
		return row[t.deleted].Int() == 0
	}
	return t.current < 0 || row[t.current].Int() != 0
}

// occupancy finds a new source row whose key is taken in one table. It keeps track of the batch, as a write cannot read its own changes.
type occupancy struct {
	*target
	// unchecked has the ops since the last check, in order and none left out.
	unchecked []Op
	// holders has, for each key that the batch has touched, the mapping whose row has it now, or nil.
	holders map[string]*Mapping
	// emptied marks the committed rows that the batch has removed wholesale.
	emptied []marker
	// suspects has the committed rows whose keys were taken by the log that overlaps a copy. If such
	// a row came from the copy, that log goes on to give it the very values that the copy saw.
	suspects map[string]suspect
}

type suspect struct {
	mapping *Mapping
	row     []schema.Value
}

func (b *Batch) occupancyOf(t *target) *occupancy {
	if b.occupancies[t] == nil {
		b.occupancies[t] = &occupancy{target: t, holders: map[string]*Mapping{}, suspects: map[string]suspect{}}
	}
	return b.occupancies[t]
}

func (o *occupancy) empty(op *Op) {
	o.emptied = append(o.emptied, *op.removes)
	for key, holder := range o.holders {
		if holder == op.mapping {
			o.holders[key] = nil
		}
	}
}

func (o *occupancy) check(ctx context.Context, b *Batch) error {
	committed, err := o.committedRows(ctx, b)
	if err != nil {
		return err
	}
	for i := range o.unchecked {
		op := &o.unchecked[i]
		holder, touched := o.holders[op.key]
		switch taken := !touched && committed[op.key] != nil; {
		case !op.fresh:
		case taken && op.replayed:
			o.suspects[op.key] = suspect{op.mapping, committed[op.key]}
		case taken || holder != nil:
			return op.mapping.collision(op.row)
		}
		if op.kind == remove {
			o.holders[op.key] = nil
			continue
		}
		o.holders[op.key] = op.mapping
		s, suspected := o.suspects[op.key]
		if suspected && !slices.ContainsFunc(op.mapping.values, func(a assignment) bool { return s.row[a.ordinal] != op.row[a.ordinal] }) {
			delete(o.suspects, op.key)
		}
	}
	o.unchecked = nil
	return nil
}

// committedRows reads, by key, the present rows whose keys the unchecked ops take.
func (o *occupancy) committedRows(ctx context.Context, b *Batch) (map[string][]schema.Value, error) {
	var keys [][]schema.Value
	for i := range o.unchecked {
		if op := &o.unchecked[i]; op.fresh {
			keys = append(keys, op.row)
		}
	}
	committed := map[string][]schema.Value{}
	rows, err := b.find(ctx, o.target, keys)
	for _, row := range rows {
		if o.isPresent(row) && !slices.ContainsFunc(o.emptied, func(k marker) bool { return k.marks(o.target, row) }) {
			committed[o.encode(row)] = row
		}
	}
	return committed, err
}

// settle fails for a suspect that the batch has not cleared.
func (o *occupancy) settle() error {
	for _, s := range o.suspects {
		return s.mapping.collision(s.row)
	}
	return nil
}

func (m *Mapping) collision(row []schema.Value) error {
	return source.Stopf("a row of source table %s has the key %.200s, which another row has in table %s; "+
		"compute a key that keeps them apart, or %s; then TRUNCATE %[3]s on the router to have it filled again",
		m.From.Name, m.target.spell(row), m.To, keepSourcesApart)
}
