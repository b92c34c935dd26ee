package txn

import (
	"context"
	"slices"

	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
)

func (part *participant) record(at meta.State) *meta.Record {
	w := part.write
	r := &meta.Record{
		ID: w.id, State: at, Names: w.store.shardNames(), Place: part.Number, Shards: []int{part.Number},
		Tables: w.names(), Defines: w.ddl.defines, Undo: part.undo, Notice: w.commit.notice,
	}
	if at == meta.Preparing {
		return r
	}
	r.Moves = w.ddl.movesRows
	r.Shards, r.Parts, r.Undone, r.Steps = nil, part.parts, w.undone, part.steps
	r.Versions, r.Changed = w.commit.versionKeys(), part.changedKeys()
	if next := w.commit.catalog; next != nil {
		r.Catalog = &meta.CatalogEdit{Version: next.Version}
	}
	for _, other := range w.joined() {
		r.Shards = append(r.Shards, other.Number)
	}
	return r
}

// storeRecord stores the write's record on a shard, as it stands.
func (part *participant) storeRecord(ctx context.Context, at meta.State) error {
	conn, err := part.write.conn(part.Number)
	if err != nil {
		return err
	}
	r := part.record(at)
	if err := part.markAlive(ctx, r); err != nil {
		return err
	}
	return conn.Autocommit(ctx, func(conn *meta.Conn) error {
		if err := conn.EnsureMeta(ctx); err != nil {
			return err
		}
		part.recorded = true
		return conn.PutRecord(ctx, r)
	})
}

// markAlive comes before a record is stored, unless the locks on its tables show by themselves that the writer lives.
func (part *participant) markAlive(ctx context.Context, r *meta.Record) error {
	conn := part.conn()
	if part.Embedded() || !conn.InTransaction && len(part.sharedTables()) == 0 {
		return nil
	}
	if err := part.begin(ctx); err != nil {
		return err
	}
	r.Marked = true
	return conn.MarkAlive(ctx, part.write.id)
}

// stepsFollowCommit reports whether the shard takes a record's steps after its commit: MySQL's DDL knows no transactions.
func stepsFollowCommit(conn *meta.Conn, r *meta.Record) bool {
	return !conn.Shard.Dialect().TransactionalDDL && len(r.Steps) > 0
}

// finishRecord ends a shard's work in the open transaction, after its changes. Removing the record marks the redo as applied.
// The decider of several shards keeps its record, and so does a shard with steps to follow.
// If the write edits the catalog, the definitions include that edit, and the caller holds catalogLock.
func finishRecord(ctx context.Context, conn *meta.Conn, r *meta.Record, definitions *catalog.Definitions, stored bool) error {
	if !stepsFollowCommit(conn, r) {
		if err := conn.Exec(ctx, r.Steps...); err != nil {
			return err
		}
	}
	if r.Catalog != nil {
		if err := conn.PutCatalog(ctx, definitions); err != nil {
			return err
		}
	}
	if r.Parts > 0 {
		if err := conn.RemoveRedo(ctx, r.ID); err != nil {
			return err
		}
	}
	switch {
	case stepsFollowCommit(conn, r) || r.DecidesForOthers():
		return conn.PutRecord(ctx, appliedRecord(conn, r))
	case stored:
		return conn.RemoveRecord(ctx, r.ID)
	}
	return nil
}

// appliedRecord is what is left of a record after finishRecord.
func appliedRecord(conn *meta.Conn, r *meta.Record) *meta.Record {
	left := &meta.Record{ID: r.ID, State: meta.Decided, Names: r.Names, Place: r.Place, Shards: r.Shards, Tables: r.Tables,
		Defines: r.Defines, Notice: r.Notice}
	if stepsFollowCommit(conn, r) {
		left.Steps = r.Steps
	}
	return left
}

// takeSteps runs the steps of an applied record, and strikes each off. After a cut, the first may have run already.
func takeSteps(ctx context.Context, conn *meta.Conn, r meta.Record, resumed bool) error {
	for len(r.Steps) > 0 {
		if err := conn.Exec(ctx, r.Steps[0]); err != nil && (!resumed || !isGone(err)) {
			return err
		}
		r.Steps, resumed = r.Steps[1:], false
		if len(r.Steps) == 0 && !r.DecidesForOthers() {
			return conn.RemoveRecord(ctx, r.ID)
		}
		if err := conn.PutRecord(ctx, &r); err != nil {
			return err
		}
	}
	return nil
}

// isGone reports whether MySQL refused to drop, rename or split a thing because that has been done.
func isGone(err error) bool {
	return schema.HasCode(err, schema.ErrTableExists, schema.ErrCannotDrop, schema.ErrFileNotFound, schema.ErrNoSuchTable,
		schema.ErrNoSuchPartition, schema.ErrPartitionExists)
}

// discardWrite clears away a write that was not decided.
func discardWrite(ctx context.Context, conn *meta.Conn, r *meta.Record) error {
	for _, sql := range slices.Backward(r.Undo) {
		if err := conn.Exec(ctx, sql); err != nil && !isGone(err) {
			return err
		}
	}
	return conn.Transact(ctx, func() error {
		if err := conn.RemoveRedo(ctx, r.ID); err != nil {
			return err
		}
		return conn.RemoveRecord(ctx, r.ID)
	})
}
