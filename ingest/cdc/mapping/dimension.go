package mapping

import (
	"context"
	"slices"
	"sort"
	"time"

	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// The bounds of history, in microseconds.
var (
	startOfTime = time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	endOfTime   = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).UnixMicro()
)

// member is the rows of a dimension that have one key, oldest first. No row is ever deleted, as a fact may refer to it.
//
// A version holds from validFrom up to validTo. One that holds at no time stands in for a row that has not
// arrived, or that came and went at one instant; the next state of the member takes its place and its surrogate.
type member struct {
	versions []*version
	// touched says that the batch has changed the member, since it was last read from the shards or the overflow.
	touched bool
}

type version struct {
	row     []schema.Value
	unsaved bool
}

func (ms *members) apply(ctx context.Context, ops []Op) error {
	keys := make(map[string][]schema.Value, len(ops))
	for i := range ops {
		keys[ops[i].key] = ops[i].row
	}
	if err := ms.load(ctx, keys); err != nil {
		return err
	}
	for i := range ops {
		op, m := &ops[i], ms.cache[ops[i].key]
		if op.kind == remove {
			ms.end(m, op)
		} else if err := ms.put(ctx, m, op); err != nil {
			return err
		}
	}
	return nil
}

// set ignores the ordinal -1, of a column that the dimension lacks.
func (ms *members) set(m *member, v *version, ordinal int, value schema.Value) {
	if ordinal < 0 || v.row[ordinal] == value {
		return
	}
	ms.bytes += len(value.Text())
	if v.row[ordinal], m.touched = value, true; !v.unsaved {
		v.unsaved, ms.unsaved = true, append(ms.unsaved, v)
	}
}

// add makes a version of which only the key is known.
func (ms *members) add(ctx context.Context, m *member, key []schema.Value) (*version, error) {
	v := &version{row: ms.newRow(), unsaved: true}
	var unknown []int
	for ordinal := range v.row {
		if slices.Contains(ms.key, ordinal) {
			v.row[ordinal] = key[ordinal]
		} else if !ms.manages(ordinal) {
			unknown = append(unknown, ordinal)
		}
	}
	if ms.surrogate >= 0 {
		id, err := ms.batch.write.NextID(ctx, ms.table, schema.Value{}, 0)
		if err != nil {
			return nil, err
		}
		if v.row[ms.surrogate], err = schema.Assign(schema.UintValue(id), schema.Type{}, ms.table.Columns[ms.surrogate].Type); err != nil {
			return nil, source.Stopf("table %s has run out of keys; widen column %s", ms.table.Name, ms.table.Columns[ms.surrogate].Name)
		}
	}
	m.versions, m.touched, ms.unsaved, ms.bytes = append(m.versions, v), true, append(ms.unsaved, v), ms.bytes+rowSize(v.row)
	ms.bound(m, v, startOfTime, startOfTime)
	return v, ms.batch.fillerOf(ms.target).fillDefaults(v.row, unknown)
}

// bound says when a version holds. Without history, only whether it holds now is kept.
func (ms *members) bound(m *member, v *version, from, to int64) {
	ms.set(m, v, ms.current, schema.BoolValue(to == endOfTime))
	if ms.dimension != 2 {
		return
	}
	stored := func(ordinal int, instant int64) (value schema.Value) {
		switch t := ms.table.Columns[ordinal].Type; {
		case instant == endOfTime && !t.NotNull:
			return value
		case t.Base == schema.Date:
			return schema.DateValue(instant / schema.MicrosPerDay)
		}
		return schema.DateTimeValue(instant)
	}
	ms.set(m, v, ms.validFrom, stored(ms.validFrom, from))
	ms.set(m, v, ms.validTo, stored(ms.validTo, to))
}

func (t *target) span(v *version) (from, to int64) {
	if t.dimension != 2 {
		return startOfTime, endOfTime
	}
	read := func(value schema.Value, null int64) int64 {
		if value.IsNull() {
			return null
		}
		return min(value.Clock().UnixMicro(), endOfTime)
	}
	return read(v.row[t.validFrom], startOfTime), read(v.row[t.validTo], endOfTime)
}

// instantOf is when an op takes effect on a member: as exactly as the table can say, and never before what it has said.
func (t *target) instantOf(op *Op, m *member) int64 {
	if t.dimension != 2 {
		return startOfTime
	}
	typ := t.table.Columns[t.validFrom].Type
	unit := schema.ScaleUnit(typ.Scale)
	if typ.Base == schema.Date {
		unit = schema.MicrosPerDay
	}
	latest := startOfTime
	if len(m.versions) > 0 {
		from, to := t.span(m.versions[len(m.versions)-1])
		if latest = from; to != endOfTime {
			latest = to
		}
	}
	if op.first && latest == startOfTime {
		return startOfTime
	}
	return max(op.at-op.at%unit, latest)
}

func (ms *members) end(m *member, op *Op) {
	if len(m.versions) == 0 {
		return
	}
	last := m.versions[len(m.versions)-1]
	if ms.deleted >= 0 && ms.isPresent(last.row) {
		ms.set(m, last, ms.deleted, ms.deletionMark(op.at))
	}
	if from, to := ms.span(last); to == endOfTime {
		ms.bound(m, last, from, ms.instantOf(op, m))
	}
}

// deletionMark is the value of the soft_delete column for a row that was deleted at an instant, or with 0 for one that is present.
func (t *target) deletionMark(at int64) schema.Value {
	switch typ := t.table.Columns[t.deleted].Type; {
	case typ.Kind() == schema.KindInt:
		return schema.BoolValue(at != 0)
	case at != 0:
		return schema.DateTimeValue(at - at%schema.ScaleUnit(typ.Scale))
	}
	return schema.Value{}
}

func (ms *members) put(ctx context.Context, m *member, op *Op) (err error) {
	if op.kept != nil {
		if len(m.versions) == 0 || !ms.isPresent(m.versions[len(m.versions)-1].row) {
			return op.lacksRow()
		}
		op.keepFrom(m.versions[len(m.versions)-1].row)
	}
	at := ms.instantOf(op, m)
	var v *version
	if len(m.versions) > 0 {
		v = m.versions[len(m.versions)-1]
		same := !slices.ContainsFunc(op.mapping.given, func(c int) bool { return v.row[c] != op.row[c] && !slices.Contains(ms.overwrite, c) })
		switch from, to := ms.span(v); {
		case from == at || from == to:
		case same && (to == endOfTime || to == at):
			at = from
		default:
			ms.end(m, op)
			v = nil
		}
	}
	if v == nil {
		if v, err = ms.add(ctx, m, op.row); err != nil {
			return err
		}
	}
	ms.bound(m, v, at, endOfTime)
	if ms.deleted >= 0 {
		ms.set(m, v, ms.deleted, ms.deletionMark(0))
	}
	for _, ordinal := range op.mapping.given {
		ms.set(m, v, ordinal, op.row[ordinal])
	}
	for _, ordinal := range ms.overwrite {
		for _, older := range m.versions {
			ms.set(m, older, ordinal, v.row[ordinal])
		}
	}
	return nil
}

// surrogateOf finds the last version that began by the wanted time, or else the first. A member that has none gets a stand-in.
func (ms *members) surrogateOf(ctx context.Context, w want) (schema.Value, error) {
	m := ms.cache[w.key]
	if len(m.versions) == 0 {
		if !ms.table.Columns[ms.surrogate].AutoIncrement {
			return schema.Value{}, source.Stopf("table %s has no row with %s; add it, or make the table's primary key AUTO_INCREMENT", ms.table.Name, ms.spell(w.row))
		}
		if _, err := ms.add(ctx, m, w.row); err != nil {
			return schema.Value{}, err
		}
	}
	later := sort.Search(len(m.versions), func(i int) bool {
		from, _ := ms.span(m.versions[i])
		return from > w.at
	})
	return m.versions[max(later-1, 0)].row[ms.surrogate], nil
}
