package mapping

import (
	"context"
	"fmt"
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// PostgreSQL's log leaves out a large value that an update has not changed. A column that just copies it keeps what it has.

// canKeep reports whether the mapping can do without an unchanged value of a source's column.
func (m *Mapping) canKeep(column int) bool {
	if m.pipeline.Mirrors || m.mayCollide {
		return false
	}
	return !slices.ContainsFunc(m.formulas(), func(c *formula) bool {
		isCopy := c.copies(column) && slices.ContainsFunc(m.values, func(a assignment) bool { return a.formula == c })
		return slices.Contains(c.reads, column) && !isCopy
	})
}

// Lost says that a table lacks the row whose values an update was to keep. Only a new copy has them.
type Lost struct{ Mapping *Mapping }

func (l *Lost) Error() string {
	return fmt.Sprintf("an update has left a large value out of the log, and the table lacks its row; the source logs whole rows after %s",
		l.Mapping.From.FullImages)
}

// lacksRow is nil for the log that overlaps a copy: the copy has yet to reach the row, or has found it gone.
// A row that was set aside is missing for neither reason.
func (op *Op) lacksRow() error {
	if op.replayed && op.mapping.pipeline.SetAside == 0 {
		return nil
	}
	return &Lost{op.mapping}
}

func (op *Op) keepFrom(row []schema.Value) {
	for _, ordinal := range op.kept {
		op.row[ordinal] = row[ordinal]
	}
}

// giveWayTo replaces an op by a later one of the same key.
func (op *Op) giveWayTo(later *Op) error {
	next := *later
	if next.kept != nil && op.kind == remove {
		return next.lacksRow()
	}
	if next.kept != nil {
		next.keepFrom(op.row)
		next.kept = without(next.kept, without(next.kept, op.kept))
		if len(next.kept) == 0 {
			next.kept = nil
		}
	}
	*op = next
	return nil
}

// keptAtOnce bounds the rows that are read for their values. They are large, and count for little in the size of a batch.
const keptAtOnce = 256

// replaceKeeping applies puts that keep some of the stored values.
func (b *Batch) replaceKeeping(ctx context.Context, t *target, ops []Op) error {
	if b.written[t] {
		if slices.ContainsFunc(b.plan.targets, (*target).isBeingAltered) {
			return ErrAltering
		}
		// Only then does the write show its own changes.
		if err := b.write.Flush(ctx); err != nil {
			return err
		}
	}
	for some := range slices.Chunk(ops, keptAtOnce) {
		rows, err := b.find(ctx, t, algebra.Map(some, func(op Op) []schema.Value { return op.row }))
		if err != nil {
			return err
		}
		stored := map[string][]schema.Value{}
		for _, row := range rows {
			stored[t.encode(row)] = row
		}
		var whole []Op
		for _, op := range some {
			if row := stored[op.key]; row != nil {
				op.row = slices.Clone(op.row)
				op.keepFrom(row)
				whole = append(whole, op)
			} else if err := op.lacksRow(); err != nil {
				return err
			}
		}
		if err := b.replaceWhole(ctx, t, whole); err != nil {
			return err
		}
	}
	return nil
}
