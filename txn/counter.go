package txn

import (
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/meta"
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

func (c *counter) observe(table *schema.Table, rows arrow.RecordBatch) {
	ordinal := catalog.AutoColumn(table)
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
			"supply them in the statement", table.Name, table.Columns[catalog.AutoColumn(table)].Name)
	}
	t := w.targets[table.QualifiedName()]
	if t == nil {
		var err error
		if t, err = w.target(table); err != nil {
			return 0, err
		}
	}
	c := &t.counter
	c.see(above)
	if c.highest == math.MaxUint64 {
		return 0, meta.ErrNoMoreIDs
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
	c, floor := &t.counter, max(t.counter.highest, max(t.Entry.FirstID, 1)-1)
	if w.ddl.isCreating(t) {
		c.next, c.last = floor+1, math.MaxUint64
		return nil
	}
	c.next, c.last, err = w.store.allocatorOf(&t.Table).Reserve(ctx, floor, c.step)
	c.saved = max(c.saved, c.last)
	return err
}

// isCreating reports whether a table gets its counter from this write, so that nobody else can use it yet.
func (d *DDL) isCreating(t *target) bool {
	name := t.Schema.QualifiedName()
	return d.edits[name] != nil && d.write.store.Catalog().Entry(name).Storage != t.Entry.Storage
}

// saveCounters runs before the rows are stored, so a write that fails leaves a gap, as it does in MySQL.
func (w *Write) saveCounters(ctx context.Context) error {
	for name, t := range w.targets {
		c := &t.counter
		if c.highest == 0 {
			continue
		}
		if w.ddl.isCreating(t) {
			w.ddl.edits[name].FirstID = max(t.Entry.FirstID, c.highest, c.highest+1)
			continue
		}
		var err error
		switch {
		case c.highest > c.saved:
			_, _, err = w.store.allocatorOf(&t.Table).Reserve(ctx, c.highest, 0)
		case c.highest < c.last:
			err = w.store.allocatorOf(&t.Table).GiveBack(ctx, c.highest, c.last)
		}
		if err != nil {
			return err
		}
		*c = counter{highest: c.highest, saved: c.highest}
	}
	return nil
}

// lastID is the highest value that a table has given out. The write has the table alone.
func (d *DDL) lastID(ctx context.Context, t *catalog.Table) (uint64, error) {
	conn, err := d.write.conn(t.Layout.First())
	if err != nil {
		return 0, err
	}
	stored, err := conn.Counter(ctx, t.Entry.Storage)
	return max(stored, max(t.Entry.FirstID, 1)-1), err
}

func (s *Store) allocatorOf(t *catalog.Table) *meta.Allocator {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.allocators[t.Entry.Storage] == nil {
		s.allocators[t.Entry.Storage] = meta.NewAllocator(s.shards()[t.Layout.First()].Shard, t.Entry.Storage)
	}
	return s.allocators[t.Entry.Storage]
}

// LastID is the highest value that an own table's AUTO_INCREMENT has reached. It is 0 for any other table.
func (s *Store) LastID(ctx context.Context, name schema.Name) (uint64, error) {
	t := s.Catalog().Lookup(name)
	if t == nil || t.Kind() == catalog.Adopted || catalog.AutoColumn(t.Schema) < 0 {
		return 0, nil
	}
	if t.Fault != nil {
		return 0, t.Fault
	}
	var stored uint64
	err := s.shards()[t.Layout.First()].WithConn(ctx, func(conn *meta.Conn) (err error) {
		stored, err = conn.Counter(ctx, t.Entry.Storage)
		return err
	})
	return max(stored, max(t.Entry.FirstID, 1)-1), err
}
