package ingest

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/schema"
)

// counter is a write's view of a table's AUTO_INCREMENT. The table's first shard stores the highest value given out.
type counter struct {
	// highest is the highest value that the write knows of. Stored is what the shard has, once it has been read.
	highest, stored uint64
	read            bool
}

// AutoColumn is the ordinal of a table's AUTO_INCREMENT column, or -1.
func AutoColumn(table *schema.Table) int {
	return slices.IndexFunc(table.Columns, func(c schema.Column) bool { return c.AutoIncrement })
}

func (c *counter) observe(table *schema.Table, rows arrow.RecordBatch) {
	ordinal := AutoColumn(table)
	if ordinal < 0 || table.Adopted {
		return
	}
	for row := range int(rows.NumRows()) {
		c.see(backends.Cell(rows.Column(ordinal), row, table.Columns[ordinal].Type.Kind()))
	}
}

func (c *counter) see(v schema.Value) {
	if v.Kind() == schema.KindUint || v.Int() > 0 {
		c.highest = max(c.highest, v.Uint())
	}
}

// NextID locks a table, and gives out the next value of its AUTO_INCREMENT column that is above another, which may be NULL.
func (w *Write) NextID(ctx context.Context, table *schema.Table, above schema.Value) (uint64, error) {
	t := w.targets[table.Name]
	if t == nil || !t.counter.read {
		if table.Adopted {
			return 0, schema.ErrUnsupported.Errorf("table %s is adopted, so its application gives out the values of column '%s'; supply them in the statement",
				table.Name, table.Columns[AutoColumn(table)].Name)
		}
		var err error
		if t, err = w.readable(ctx, table); err != nil {
			return 0, err
		}
		if err := w.readCounter(ctx, t); err != nil {
			return 0, err
		}
	}
	if t.counter.see(above); t.counter.highest == math.MaxUint64 {
		return 0, schema.Code{Number: 1467, State: "HY000"}.Errorf("Failed to read auto-increment value from storage engine")
	}
	t.counter.highest++
	return t.counter.highest, nil
}

func (w *Write) readCounter(ctx context.Context, t *target) error {
	if t.counter.read {
		return nil
	}
	l, err := w.link(t.layout.Shards[0])
	if err != nil {
		return err
	}
	var stored uint64
	if _, err := get(ctx, l, kindCounter, t.entry.ID, &stored); err != nil {
		return err
	}
	stored = max(stored, max(t.entry.FirstID, 1)-1)
	t.counter = counter{highest: max(stored, t.counter.highest), stored: stored, read: true}
	return nil
}

func (w *Write) keepsCounter(part *share) bool {
	for _, t := range w.targets {
		if t.counter.highest > 0 && t.layout.Shards[0] == part.number {
			return true
		}
	}
	return false
}

// saveCounters runs before the commit, so a write that fails leaves a gap, as it does in MySQL.
func (w *Write) saveCounters(ctx context.Context) error {
	for name, t := range w.targets {
		if t.counter.highest == 0 {
			continue
		}
		if made := w.tables[name]; made != nil {
			made.FirstID = max(made.FirstID, t.counter.highest, t.counter.highest+1)
			continue
		}
		if err := w.readCounter(ctx, t); err != nil {
			return err
		}
		if t.counter.highest > t.counter.stored {
			l := w.hold.links[t.layout.Shards[0]]
			if l.open {
				w.shares[l.shard.number].joined = true // The counter is stored only if this transaction commits.
			}
			if err := put(ctx, l, kindCounter, t.entry.ID, 1, t.counter.highest); err != nil {
				return err
			}
		}
	}
	return nil
}
