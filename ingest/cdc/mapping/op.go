package mapping

import (
	"errors"
	"slices"
	"unsafe"

	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

type opKind uint8

const (
	put opKind = iota
	remove
	// empty removes all of a mapping's rows.
	empty
	// reject and readmit touch no table. They put a source's row on the list of those that are set aside, or take it off.
	reject
	readmit
)

// Op is one thing to do to a table.
type Op struct {
	mapping *Mapping
	kind    opKind
	// row has the table's columns, of which a removal fills only the key.
	row   []schema.Value
	key   string
	wants []want
	// at is when the op takes effect, in microseconds. First marks one of the mapping's first copy.
	at    int64
	first bool
	// fresh marks a put under a key that its source row did not have before. Replayed says that the copy may have had it already.
	fresh, replayed bool
	// removes marks the rows for empty. Only, where set, limits it to some keys.
	removes *marker
	only    KeySet
	// kept lists the columns of a put that keep the values which the table has, as the log has left them out.
	kept []int
	// cause is why a row is rejected.
	cause string
}

// want is the dimension's row that a look-up asks for. Its row is nil where the key has a NULL.
type want struct {
	row []schema.Value
	key string
	at  int64
}

// Mapping is the one that has made the op.
func (op *Op) Mapping() *Mapping { return op.mapping }

// Size estimates the memory behind an op.
func (op *Op) Size() int {
	size := int(unsafe.Sizeof(*op)) + len(op.key) + rowSize(op.row)
	for _, w := range op.wants {
		size += int(unsafe.Sizeof(w)) + rowSize(w.row)
	}
	return size
}

func rowSize(row []schema.Value) int {
	size := len(row) * int(unsafe.Sizeof(schema.Value{}))
	for i := range row {
		size += len(row[i].Text())
	}
	return size
}

// Mode says how rows are taken while a table is being copied. The zero Mode is for one that is published.
type Mode struct {
	// At is the instant, in microseconds, at which all changes count. The copy and the log overlap, so their order tells no history.
	At int64
	// First says that the history of a dimension's rows starts with this copy.
	First bool
	// Again says that the table may hold rows that the filter no longer admits.
	Again bool
	// RemovalsOnly is for a log that may lack what the mapping now reads. A copy is to follow.
	RemovalsOnly bool
	// Only, where set, limits the copy to the rows with these keys.
	Only KeySet
	// replayed is for the log that overlaps a copy.
	replayed bool
}

func (m *Mapping) newOp(kind opKind, mode Mode) Op {
	return Op{mapping: m, kind: kind, row: m.target.newRow(), at: mode.At, first: mode.First, replayed: mode.replayed}
}

// Copied appends the ops for a row that the copy has read.
func (m *Mapping) Copied(ops []Op, row source.Row, mode Mode) ([]Op, error) {
	change := source.Change{Kind: source.Insert, After: row}
	if mode.Again {
		change.Kind, change.Before = source.Update, row
	}
	earlier := len(ops)
	ops, err := m.replace(ops, &change, mode)
	if err != nil || mode.Only == nil {
		return ops, err
	}
	wanted := slices.DeleteFunc(ops[earlier:], func(op Op) bool { return op.kind == put && !mode.Only.has(m.hashKey(op.key)) })
	return ops[:earlier+len(wanted)], nil
}

// Changed appends the ops for a change in the log.
func (m *Mapping) Changed(ops []Op, change *source.Change, mode Mode) ([]Op, error) {
	mode.replayed = mode.At != 0
	if !mode.replayed {
		mode.At = change.Committed.UnixMicro()
	}
	differs := func(column int) bool { return change.Before.Values[column] != change.After.Values[column] }
	switch {
	case change.Kind == source.Truncate:
		mode.Only = nil
		op, err := m.Empty(mode)
		return append(ops, op), err
	case change.Kind == source.Update && change.Before.Faults == nil && change.After.Faults == nil && !slices.ContainsFunc(m.reads, differs):
		return ops, nil
	}
	return m.replace(ops, change, mode)
}

// replace removes the row as it was, unless the row as it is takes its key.
func (m *Mapping) replace(ops []Op, change *source.Change, mode Mode) ([]Op, error) {
	var before, after Op
	var had, has bool
	var err error
	if change.Kind != source.Insert {
		before = m.newOp(remove, mode)
		had, err = m.locate(&before, change.Before, mode.Again)
		if m.setsAside(err) {
			had, err = false, nil
		}
		if err != nil {
			return nil, m.stopAt(change.Before, err)
		}
	}
	if change.Kind != source.Delete {
		after = m.newOp(put, mode)
		has, err = m.locate(&after, change.After, mode.RemovalsOnly)
		after.fresh = !had || before.key != after.key
		if err == nil && has && !mode.RemovalsOnly {
			err = m.complete(&after, change.After)
		}
		if err != nil && !m.setsAside(err) {
			return nil, m.stopAt(change.After, err)
		}
		has = has && err == nil
	}
	if m.pipeline.SetAside > 0 {
		ops = m.noteRejects(ops, change, mode, err)
	}
	if had && (!has || before.key != after.key) {
		ops = append(ops, before)
	}
	if has && !mode.RemovalsOnly {
		ops = append(ops, after)
	}
	return ops, nil
}

// locate gives an op its key, and reports whether the table is to have the row. Unfiltered, it reports whether the table could.
func (m *Mapping) locate(op *Op, row source.Row, unfiltered bool) (bool, error) {
	if m.filter != nil && !unfiltered {
		if verdict, err := m.filter.compute(row); err != nil || verdict.Int() == 0 {
			return false, err
		}
	}
	err := fillAll(m.key, op.row, row)
	for _, a := range m.key {
		if err == nil && op.row[a.ordinal].IsNull() {
			err = errors.New("key column " + a.into.Columns[a.ordinal].Name + " would be NULL; change its expression, or filter such rows out")
		}
	}
	if err != nil && unfiltered && !errors.Is(err, source.ErrAbsent) {
		return false, nil
	}
	op.key = m.target.encode(op.row)
	return true, err
}

func (m *Mapping) complete(op *Op, row source.Row) (err error) {
	for _, a := range m.values {
		err := a.fill(op.row, row)
		if errors.Is(err, source.ErrUnchanged) && !op.fresh && m.canKeep(a.reads[0]) && a.copies(a.reads[0]) {
			op.kept = append(op.kept, a.ordinal)
		} else if err != nil {
			return err
		}
	}
	op.wants = make([]want, len(m.lookups))
	for i, l := range m.lookups {
		if op.wants[i], err = l.want(row); err != nil {
			return err
		}
		if column := m.target.table.Columns[l.ordinal]; op.wants[i].row == nil && column.Type.NotNull {
			return errors.New("there is nothing to look up for column " + column.Name + "; let it be NULL, or look up by a COALESCE")
		}
	}
	return m.tryRules(op)
}

func (l *lookup) want(row source.Row) (w want, err error) {
	values := l.in.newRow()
	for _, a := range l.by {
		if v, err := a.compute(row); err != nil || v.IsNull() {
			return w, err
		} else if err := a.store(values, v); err != nil {
			return w, err
		}
	}
	if w.row, w.key = values, l.in.encode(values); l.at != nil {
		w.at, err = l.at.instant(row)
	}
	return w, err
}

func (m *Mapping) stopAt(row source.Row, err error) error {
	if slices.ContainsFunc(m.Order, func(c int) bool { return row.Faults[c] != nil }) {
		return source.Stopf("source table %s: %w", m.From.Name, err)
	}
	return source.Stopf("source table %s, row %.200s: %w", m.From.Name, m.spellKey(row), err)
}
