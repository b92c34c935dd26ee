package router

import (
	"context"
	"errors"
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/merge"
	"kintsugi/router/bind"
	"kintsugi/router/dml"
	"kintsugi/schema"
	"kintsugi/txn"
)

// errOverlaid says that a query must be bound again, now that the statement has an overlay for its tables,
// must leave a view alone, or goes by the catalog of its snapshot.
var errOverlaid = errors.New("the query must be bound over the transaction's changes")

// lockRows serves FOR UPDATE and FOR SHARE with row locks, where it can tell the rows. Otherwise start locks whole tables.
func (s *statement) lockRows(ctx context.Context, query sqlparser.TableStatement) error {
	block, ok := query.(*sqlparser.Select)
	if !ok || block.Lock == sqlparser.NoLock {
		return nil
	}
	t, err := s.join(true)
	if t == nil {
		return err
	}
	s.locksOwnRows = true
	c, err := s.joinedContext()
	if err != nil {
		return err
	}
	locked, err := dml.LockSelected(ctx, c, block)
	s.locksOwnRows = locked != nil
	if locked != nil && !locked.Alone {
		s.Overlays = map[schema.Name]*bind.Overlay{locked.Table: {Rows: locked.Rows}}
	}
	return err
}

func (s *statement) join(locking bool) (*Transaction, error) {
	client := clientOf(s.Session)
	if client.Join == nil || s.operation.Writes {
		return client.Transaction, nil
	}
	return client.Join(locking)
}

// start runs a plan so that it sees what the client's transaction, if it has one, is to see.
func (s *statement) start(ctx context.Context, stages *algebra.Plan, settings merge.Settings) (backends.Batches, error) {
	tables := stages.Tables()
	if len(tables) == 0 {
		return merge.Run(ctx, s.cluster, stages, settings)
	}
	t, err := s.join(s.Parsed.Locks)
	if err != nil {
		return nil, err
	}
	if t == nil {
		return s.readLatest(ctx, stages, settings)
	}
	if stages.Together != nil && t.isolation != ReadCommitted {
		return nil, errNeedsOwnConnections
	}
	if t.isolation == Serializable && s.servingViews() != nil {
		s.withoutViews = true // The transaction began only now.
		return nil, errOverlaid
	}
	if t.isolation == Serializable || s.Parsed.Locks && !s.locksOwnRows {
		if err := s.lockTables(ctx, t, tables); err != nil {
			return nil, err
		}
	}
	// As in MySQL, a write or a locking read sees the latest rows, lest it undo those of another.
	latest := t.isolation != RepeatableRead || s.operation.Writes || s.Parsed.Locks
	settings.Replicas = settings.Replicas && !t.holds()
	changed := slices.DeleteFunc(t.changed(tables), func(table *schema.Table) bool { return s.Overlays[table.QualifiedName()] != nil })
	switch {
	case len(changed) > 0:
		return s.readOwnWrites(ctx, t, changed, latest, stages, settings)
	case latest:
		return s.readLatest(ctx, stages, settings)
	}
	if !t.HasSnapshot() {
		if err := t.Hold(ctx); err != nil {
			return nil, err
		}
	}
	if err := t.checkCovered(s.withSources(tables)); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(s.withSources(tables), t.liesOtherwise) {
		if s.Catalog == bind.Catalog(t.catalog) && s.withoutViews {
			return nil, txn.ErrChanged.Errorf("Table definition has changed, please retry transaction")
		}
		s.Catalog, s.withoutViews = t.catalog, true
		return nil, errOverlaid
	}
	settings.Snapshots, settings.Witness = t.snapshots, t.reading
	return merge.Run(ctx, s.cluster, stages, settings)
}

// lockTables keeps all others from changing some tables until the transaction ends.
func (s *statement) lockTables(ctx context.Context, t *Transaction, tables []*schema.Table) error {
	var names []schema.Name
	for _, table := range tables {
		if table.Adopted {
			return schema.ErrUnsupported.Errorf("this statement would have to lock the whole adopted table %s, and cannot keep its application "+
				"out; lock single rows by FOR UPDATE, use a transaction that is READ ONLY or below SERIALIZABLE, or commit first", table.Name)
		}
		names = append(names, table.QualifiedName())
	}
	return dml.LockTables(ctx, t.open(s.access()), names)
}

// readOwnWrites runs a plan over tables that the transaction has changed. Only its own connections have those changes, and each
// query on them sees another moment. That does for one query on one shard, and for tables that nobody else can change.
func (s *statement) readOwnWrites(
	ctx context.Context, t *Transaction, changed []*schema.Table, latest bool, stages *algebra.Plan, settings merge.Settings,
) (backends.Batches, error) {
	tables := stages.Tables()
	onShards := slices.DeleteFunc(slices.Clone(stages.Stages), func(stage *algebra.Stage) bool { return len(stage.Shards) == 0 })
	oneQuery := len(onShards) == 1 && (len(onShards[0].Shards) == 1 || onShards[0].AnyOne)
	// Each row that such a statement finds is checked again under its lock.
	checked := len(tables) == 1 && (s.locksOwnRows || s.temporary == nil && dml.FindsRows(s.Parsed.AST))
	owned := !slices.ContainsFunc(tables, func(table *schema.Table) bool { return !t.write.Owns(table) })
	if !latest || !oneQuery && !checked && !owned {
		overlaid, err := s.overlay(ctx, t.write, changed)
		switch {
		case err != nil:
			return nil, err
		case overlaid:
			return nil, errOverlaid
		case !latest:
			return nil, schema.ErrUnsupported.Errorf("under REPEATABLE READ a transaction can read a table that it has changed only if the table "+
				"has a key, and at most %d rows were changed; use READ COMMITTED, or commit first", txn.MostDeltaRows)
		}
		if err := s.lockTables(ctx, t, tables); err != nil {
			return nil, err
		}
	}
	var shards []int
	for _, stage := range onShards {
		shards = append(shards, stage.Shards...)
	}
	slices.Sort(shards)
	return s.read(ctx, tables, settings, func(settings merge.Settings) (rows backends.Batches, err error) {
		err = t.write.Lend(ctx, slices.Compact(shards), tables, func(conns map[int]backends.Conn) error {
			rows, err = merge.RunOn(ctx, s.cluster, conns, stages, settings)
			return err
		})
		return rows, err
	})
}

// overlay has the statement bind some tables with the transaction's changes laid over them, if all of those are few.
func (s *statement) overlay(ctx context.Context, w *txn.Write, tables []*schema.Table) (bool, error) {
	overlays := map[schema.Name]*bind.Overlay{}
	for _, table := range tables {
		delta, err := w.Delta(ctx, table.QualifiedName())
		if delta == nil {
			return false, err
		}
		overlays[table.QualifiedName()] = &bind.Overlay{Key: delta.Key, Hidden: delta.Keys, Rows: delta.Rows}
	}
	for name, earlier := range s.Overlays {
		overlays[name] = earlier
	}
	s.Overlays = overlays
	return true, nil
}

// readLatest runs a plan in snapshots of its own.
func (s *statement) readLatest(ctx context.Context, stages *algebra.Plan, settings merge.Settings) (backends.Batches, error) {
	return s.read(ctx, stages.Tables(), settings, func(settings merge.Settings) (backends.Batches, error) {
		return merge.Run(ctx, s.cluster, stages, settings)
	})
}

// read keeps DDL off some tables until the rows that run gives are closed.
func (s *statement) read(
	ctx context.Context, tables []*schema.Table, settings merge.Settings, run func(merge.Settings) (backends.Batches, error),
) (backends.Batches, error) {
	reading, err := s.access().Read(ctx, s.withSources(tables))
	if err != nil {
		return nil, err
	}
	settings.Witness = reading
	rows, err := run(settings)
	if err != nil {
		reading.Done()
		return nil, err
	}
	rows = readRows{rows, reading}
	if err := reading.Check(); err != nil {
		rows.Close()
		return nil, err
	}
	return rows, nil
}

type readRows struct {
	backends.Batches
	reading *txn.Reading
}

func (r readRows) Close() {
	r.Batches.Close()
	r.reading.Done()
}
