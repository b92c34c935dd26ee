package mapping

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/ingest"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
	"kintsugi/txn"
)

// FlushBytes is how much a batch gathers before it hands that to its write. Only tests change it.
var FlushBytes = 16 << 20

// Batch is ops that take effect together, in bounded memory however many they are. It must be closed.
type Batch struct {
	plan  *Plan
	write *txn.Write
	// locked says that the write has every table that it will use.
	locked      bool
	pending     map[*target]*queue
	bytes       int
	members     map[*target]*members
	occupancies map[*target]*occupancy
	// fillers compute the defaults and generated columns of each table that has needed them.
	fillers map[*target]*filler
	// written marks the tables whose changes the write has been given.
	written   map[*target]bool
	workspace backends.Workspace
}

// queue is the ops for one table, without those that a later one makes idle.
type queue struct {
	ops    []Op
	latest map[string]int
}

// Begin starts a batch. It takes no lock until it grows large or commits.
func (p *Plan) Begin() *Batch { return p.BeginIn(p.store.Begin()) }

// BeginIn starts a batch that takes over a write.
func (p *Plan) BeginIn(w *txn.Write) *Batch {
	b := &Batch{plan: p, write: w, pending: map[*target]*queue{}, members: map[*target]*members{}}
	b.occupancies, b.fillers, b.written = map[*target]*occupancy{}, map[*target]*filler{}, map[*target]bool{}
	b.write.Mark() // Swapping in a shadow table would hold up readers.
	return b
}

// ErrAltering fails a batch that must read a table which its own write alters. That table's rows lie in a shadow, which is only written.
var ErrAltering = errors.New("a table must be altered before the batch that reads it")

func (t *target) isBeingAltered() bool { return t.stored != t.table }

// find reads the stored rows that have the keys of some rows.
func (b *Batch) find(ctx context.Context, t *target, keys [][]schema.Value) (found [][]schema.Value, err error) {
	err = inBatches(t.table.Types(), keys, t.key, func(batch arrow.RecordBatch) error {
		if t.isBeingAltered() {
			return ErrAltering
		}
		rows, err := b.write.Find(ctx, t.table, t.key, batch)
		found = append(found, rows...)
		return err
	})
	return found, err
}

// scan visits every stored row. The visitor may add to the batch, and copies a row that it keeps.
func (b *Batch) scan(ctx context.Context, t *target, visit func([]schema.Value) error) error {
	if t.isBeingAltered() {
		return ErrAltering
	}
	return b.write.Scan(ctx, t.table, func(batch arrow.RecordBatch) error { return ingest.EachRow(batch, t.table.Types(), visit) })
}

// Close discards the batch, unless it was committed.
func (b *Batch) Close() {
	b.write.Close()
	if b.workspace != nil {
		b.workspace.Release()
		b.workspace = nil
	}
}

// Add takes over the ops' rows.
func (b *Batch) Add(ctx context.Context, ops ...Op) error {
	for i := range ops {
		var err error
		switch op := &ops[i]; op.kind {
		case reject, readmit:
		case empty:
			err = b.empty(ctx, op)
		case put, remove:
			err = b.enqueue(op)
		}
		if err == nil && b.bytes >= FlushBytes {
			err = b.flush(ctx, b.plan.targets)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) enqueue(op *Op) error {
	t := op.mapping.target
	q := b.pending[t]
	if q == nil {
		q = &queue{latest: map[string]int{}}
		b.pending[t] = q
	}
	b.bytes += op.Size()
	if op.mapping.mayCollide {
		o := b.occupancyOf(t)
		o.unchecked = append(o.unchecked, *op)
	}
	// A dimension keeps the row that it loses, and one with history the state after each transaction.
	if at, seen := q.latest[op.key]; seen && (t.dimension == 0 || op.kind == put && (t.dimension == 1 || q.ops[at].at == op.at)) {
		return q.ops[at].giveWayTo(op)
	}
	q.latest[op.key], q.ops = len(q.ops), append(q.ops, *op)
	return nil
}

// Commit makes the changes and stores the position, or does neither.
func (b *Batch) Commit(ctx context.Context, lease *txn.Lease, position []byte) error {
	var used []*target
	for _, m := range b.plan.Mappings {
		if b.pending[m.target] != nil {
			used = append(append(used, m.target), algebra.Map(m.lookups, func(l *lookup) *target { return l.in })...)
		}
	}
	if err := b.flush(ctx, used); err != nil {
		return err
	}
	for _, o := range b.occupancies {
		if err := o.settle(); err != nil {
			return err
		}
	}
	b.write.Advance(lease, position)
	return b.write.Commit(ctx)
}

// LockAll takes all of the plan's tables. What the caller adds to the write commits with the batch.
func (b *Batch) LockAll(ctx context.Context) (*txn.Write, error) {
	return b.write, b.lock(ctx, b.plan.targets)
}

// lock takes all the tables at once, so that two pipelines cannot wait for each other.
func (b *Batch) lock(ctx context.Context, targets []*target) error {
	if b.locked {
		return nil
	}
	b.locked = true
	if err := b.write.Lock(ctx, algebra.Map(targets, func(t *target) schema.Name { return t.table.QualifiedName() })...); err != nil {
		return err
	}
	if b.plan.Outdated() {
		return source.ErrAltered
	}
	return nil
}

// flush hands the pending ops to the write. Dimensions go first, so that facts find the versions that came with them.
func (b *Batch) flush(ctx context.Context, used []*target) error {
	if err := b.lock(ctx, used); err != nil {
		return err
	}
	for _, o := range b.occupancies {
		if err := o.check(ctx, b); err != nil {
			return err
		}
	}
	for _, t := range b.plan.targets {
		q := b.pending[t]
		if q == nil {
			continue
		}
		err := b.lookUp(ctx, q.ops)
		if err == nil && t.dimension > 0 {
			err = b.membersOf(t).apply(ctx, q.ops)
		} else if err == nil {
			err = b.replace(ctx, t, q.ops)
		}
		if err != nil {
			return err
		}
	}
	clear(b.pending)
	b.bytes = 0
	for _, ms := range b.members {
		if err := ms.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) lookUp(ctx context.Context, ops []Op) error {
	wanted := map[*target]map[string][]schema.Value{}
	for i := range ops {
		for j, w := range ops[i].wants {
			in := ops[i].mapping.lookups[j].in
			if wanted[in] == nil {
				wanted[in] = map[string][]schema.Value{}
			}
			if w.row != nil {
				wanted[in][w.key] = w.row
			}
		}
	}
	for in, keys := range wanted {
		if err := b.membersOf(in).load(ctx, keys); err != nil {
			return err
		}
	}
	for i := range ops {
		op, into := &ops[i], ops[i].mapping.target.table
		for j, w := range op.wants {
			if w.row == nil {
				continue
			}
			l := op.mapping.lookups[j]
			surrogate, err := b.members[l.in].surrogateOf(ctx, w)
			if err != nil {
				return err
			}
			if op.row[l.ordinal], err = schema.Assign(surrogate, l.in.table.Columns[l.in.surrogate].Type, into.Columns[l.ordinal].Type); err != nil {
				return source.Stopf("column %s of table %s cannot hold a key of table %s; give it that key's type", into.Columns[l.ordinal].Name, into.Name, l.in.table.Name)
			}
		}
	}
	return nil
}

// replace applies ops of distinct keys to a table that mirrors its source.
func (b *Batch) replace(ctx context.Context, t *target, ops []Op) error {
	keeps := func(op Op) bool { return op.kept != nil }
	if !slices.ContainsFunc(ops, keeps) {
		return b.replaceWhole(ctx, t, ops)
	}
	keeping, whole := algebra.Split(ops, keeps)
	if err := b.replaceKeeping(ctx, t, keeping); err != nil {
		return err
	}
	return b.replaceWhole(ctx, t, whole)
}

func (b *Batch) replaceWhole(ctx context.Context, t *target, ops []Op) error {
	b.written[t] = true
	var keys, rows [][]schema.Value
	for i := range ops {
		op := &ops[i]
		if keys = append(keys, op.row); op.kind == put {
			if err := b.fillerOf(t).fillDefaults(op.row, op.mapping.defaulted); err != nil {
				return err
			}
			rows = append(rows, op.row)
		}
	}
	if err := b.applyRules(t, rows); err != nil {
		return err
	}
	if err := inBatches(t.table.Types(), keys, t.key, func(batch arrow.RecordBatch) error { return b.write.DeleteBy(ctx, t.table, t.key, batch) }); err != nil {
		return err
	}
	return inBatches(t.table.Types(), rows, nil, func(batch arrow.RecordBatch) error { return b.write.Insert(ctx, t.table, batch) })
}

// inBatches sends rows on. Where only some columns are named, the others are NULL.
func inBatches(types []schema.Type, rows [][]schema.Value, only []int, send func(arrow.RecordBatch) error) error {
	batches, kept := ingest.NewBatcher(types, send), make([]schema.Value, len(types))
	for _, row := range rows {
		if only != nil {
			for _, ordinal := range only {
				kept[ordinal] = row[ordinal]
			}
			row = kept
		}
		if err := batches.Add(row); err != nil {
			return err
		}
	}
	return batches.Flush()
}

// empty removes a mapping's rows from its table, or from a dimension's present.
func (b *Batch) empty(ctx context.Context, op *Op) error {
	if err := b.flush(ctx, b.plan.targets); err != nil {
		return err
	}
	m, t, rows := op.mapping, op.mapping.target, op.removes
	if op.only == nil {
		b.occupancyOf(t).empty(op)
	}
	removeMarked := func(row []schema.Value) error {
		key := t.encode(row)
		if !rows.marks(t, row) || op.only != nil && !op.only.has(m.hashKey(key)) {
			return nil
		}
		return b.Add(ctx, Op{mapping: m, kind: remove, row: algebra.Map(row, schema.Value.Clone), key: key, at: op.at, first: op.first})
	}
	b.written[t] = true
	switch {
	case t.dimension > 0:
		return b.membersOf(t).each(ctx, removeMarked)
	case op.only != nil:
		return b.scan(ctx, t, removeMarked)
	case rows.columns == nil:
		return b.write.Clear(t.table)
	}
	return inBatches(t.table.Types(), [][]schema.Value{rows.row}, rows.columns, func(batch arrow.RecordBatch) error {
		return b.write.DeleteBy(ctx, t.table, rows.columns, batch)
	})
}
