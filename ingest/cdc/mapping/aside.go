package mapping

import (
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"strings"

	"kintsugi/algebra"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// Rejects has the rows of a source's table that are set aside, by their keys there. One in use is never changed.
type Rejects map[string]Reject

// Reject says why a row could not be stored, and when, in microseconds.
type Reject struct {
	Cause string `json:"cause"`
	At    int64  `json:"at"`
}

// After gives a mapping's rejects after one of its ops. It fails past the pipeline's limit.
func (r Rejects) After(op *Op) (Rejects, error) {
	m := op.mapping
	switch op.kind {
	case put, remove:
	case empty:
		if op.only == nil {
			return nil, nil
		}
	case readmit:
		if _, listed := r[op.key]; listed {
			r = maps.Clone(r)
			delete(r, op.key)
		}
	case reject:
		next := Rejects{}
		maps.Copy(next, r)
		next[op.key] = Reject{Cause: op.cause, At: op.at}
		if len(next) > m.pipeline.SetAside {
			return nil, source.Stopf("source table %s, row %.200s: %s. It is one more than set_aside: %d allows",
				m.From.Name, op.key, op.cause, m.pipeline.SetAside)
		}
		return next, nil
	}
	return r, nil
}

// setsAside reports whether the pipeline goes on without a row that fails so. A value that the log lacks is not the row's fault.
func (m *Mapping) setsAside(err error) bool {
	return err != nil && m.pipeline.SetAside > 0 && !errors.Is(err, source.ErrAbsent)
}

// noteRejects appends the ops by which a change takes its row off the list, or with a cause puts it there.
func (m *Mapping) noteRejects(ops []Op, change *source.Change, mode Mode, cause error) []Op {
	var before string
	if change.Kind != source.Insert {
		before = m.spellKey(change.Before)
		ops = append(ops, Op{mapping: m, kind: readmit, key: before})
	}
	if change.Kind == source.Delete {
		return ops
	}
	switch after := m.spellKey(change.After); {
	case cause != nil:
		return append(ops, Op{mapping: m, kind: reject, key: after, at: mode.At, cause: fmt.Sprintf("%.300s", cause)})
	case after != before:
		return append(ops, Op{mapping: m, kind: readmit, key: after})
	}
	return ops
}

// spellKey names a row of the source's table.
func (m *Mapping) spellKey(row source.Row) string {
	return strings.Join(algebra.Map(m.Order, func(c int) string {
		column, v := &m.From.Columns[c], row.Values[c]
		switch {
		case row.Faults[c] != nil:
			return column.Name + " = " + row.Faults[c].Error()
		case v.Kind() == schema.KindBytes:
			return column.Name + " = 0x" + hex.EncodeToString([]byte(v.Text()))
		}
		return column.Name + " = " + schema.Format(v, column.Type)
	}), ", ")
}

// tryRules has the table's checks judge a row while it can still be set aside. The batch has the last word.
func (m *Mapping) tryRules(op *Op) error {
	if m.pipeline.SetAside == 0 || !m.target.table.HasRowRules() || len(m.lookups) > 0 || op.kept != nil {
		return nil
	}
	if m.trial == nil {
		m.trial = newFiller(m.bind, m.target)
	}
	row := append([]schema.Value(nil), op.row...)
	if err := m.trial.fillDefaults(row, m.defaulted); err != nil {
		return err
	}
	return m.trial.Revise(row)
}

// Admission changes with whatever could let in a row that was set aside, besides the mapping's Shape.
func (m *Mapping) Admission() string {
	parts := algebra.Map(m.target.table.Columns, func(c schema.Column) string {
		return fmt.Sprint(c.Name, " ", c.Type, " ", c.Type.NotNull, " ", c.Type.Collation, " ", c.Default, " ", c.GeneratedAs)
	})
	return digest(append(parts, fmt.Sprint(m.target.table.Checks, m.pipeline.InvalidAsNull, m.pipeline.SetAside > 0)))
}
