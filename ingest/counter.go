package ingest

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/schema"
)

// mostReserved bounds the AUTO_INCREMENT values that a statement reserves at once, beyond those that it is known to need.
const mostReserved = 1 << 16

// counter is a write's use of a table's AUTO_INCREMENT.
type counter struct {
	// highest is the highest value that the write has given out or seen. Saved is the highest that the allocator knows it to have.
	highest, saved uint64
	// The values from next to last are reserved. Step is how many to reserve when they run out.
	next, last, step uint64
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

// NextID gives out the next value of a table's AUTO_INCREMENT column that is above another, which may be NULL.
// Expected is how many the statement may still need, if it knows: those are then consecutive, as in MySQL.
func (w *Write) NextID(ctx context.Context, table *schema.Table, above schema.Value, expected uint64) (uint64, error) {
	if table.Adopted {
		return 0, schema.ErrUnsupported.Errorf("table %s is adopted, so its application gives out the values of column '%s'; "+
			"supply them in the statement", table.Name, table.Columns[AutoColumn(table)].Name)
	}
	t := w.targets[table.Name]
	if t == nil {
		var err error
		if t, err = w.target(table); err != nil {
			return 0, err
		}
	}
	c := &t.counter
	c.see(above)
	if c.highest == math.MaxUint64 {
		return 0, errNoMoreIDs
	}
	c.next = max(c.next, c.highest+1)
	if c.next > c.last {
		c.step = max(expected, min(2*c.step, mostReserved), 1)
		if err := w.reserveIDs(ctx, t); err != nil {
			return 0, err
		}
	}
	c.highest = c.next
	return c.highest, nil
}

func (w *Write) reserveIDs(ctx context.Context, t *target) (err error) {
	c, floor := &t.counter, max(t.counter.highest, max(t.entry.FirstID, 1)-1)
	if w.isMaking(t) {
		c.next, c.last = floor+1, math.MaxUint64
		return nil
	}
	c.next, c.last, err = w.store.allocatorOf(&t.served).reserve(ctx, floor, c.step)
	c.saved = max(c.saved, c.last)
	return err
}

// isMaking reports whether a table gets its counter from this write, so that nobody else can use it yet.
func (w *Write) isMaking(t *target) bool {
	return w.tables[t.table.Name] != nil && w.store.Catalog().entry(t.table.Name).ID != t.entry.ID
}

// saveCounters runs before the rows are stored, so a write that fails leaves a gap, as it does in MySQL.
func (w *Write) saveCounters(ctx context.Context) error {
	for name, t := range w.targets {
		c := &t.counter
		if c.highest == 0 {
			continue
		}
		if w.isMaking(t) {
			w.tables[name].FirstID = max(t.entry.FirstID, c.highest, c.highest+1)
			continue
		}
		var err error
		switch {
		case c.highest > c.saved:
			_, _, err = w.store.allocatorOf(&t.served).reserve(ctx, c.highest, 0)
		case c.highest < c.last:
			err = w.store.allocatorOf(&t.served).giveBack(ctx, c.highest, c.last)
		}
		if err != nil {
			return err
		}
		*c = counter{highest: c.highest, saved: c.highest}
	}
	return nil
}

// lastID is the highest value that a table has given out. The write has the table alone.
func (w *Write) lastID(ctx context.Context, t *served) (uint64, error) {
	l, err := w.link(t.layout.Shards[0])
	if err != nil {
		return 0, err
	}
	var stored uint64
	_, err = get(ctx, l, kindCounter, t.entry.ID, &stored)
	return max(stored, max(t.entry.FirstID, 1)-1), err
}
