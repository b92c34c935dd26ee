package txn

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/meta"
	"kintsugi/schema"
)

// Temporary is a store for one client's temporary tables. Its only shard is a database in the router's engine,
// so it writes nothing to the real shards, and nobody else knows its catalog. Each of its writes commits at once.
type Temporary struct {
	*Store
}

// OpenTemporary makes an empty store whose tables lie in this one's databases. It must be closed.
func (s *Store) OpenTemporary(ctx context.Context) (*Temporary, error) {
	shard, err := s.cluster.Combiner.InMemory()
	if err != nil {
		return nil, err
	}
	topology := &config.Topology{
		Database: s.Topology().Database, DataDir: s.Topology().DataDir,
		Shards: []config.Shard{{Name: shard.Name, Engine: shard.Dialect().Engine}},
	}
	cluster := &backends.Cluster{Combiner: s.cluster.Combiner}
	cluster.Add(shard)
	store, err := Open(ctx, topology, cluster)
	if err != nil {
		return nil, errors.Join(err, shard.Close())
	}
	// Nobody else can change that shard, so it needs no watching.
	store.stop()
	store.watchers.Wait()
	store.permanent = s
	return &Temporary{store}, nil
}

// Close drops all of the tables.
func (t *Temporary) Close() error { return t.shards()[0].Close() }

// Count gives the number of a table's rows.
func (t *Temporary) Count(ctx context.Context, table *schema.Table) (count int64, err error) {
	err = t.shards()[0].WithConn(ctx, func(conn *meta.Conn) error {
		rows, err := conn.Query(ctx, "SELECT count(*) FROM "+conn.Shard.Dialect().StoredTable(table), meta.NumberType)
		if err == nil {
			count = rows[0][0].Int()
		}
		return err
	})
	return count, err
}

// Snapshot is the temporary tables as they once were. It copies nothing: the engine keeps the old rows until it is released.
type Snapshot struct {
	store   *Store
	catalog *catalog.Catalog
	conn    backends.Conn
}

// Snapshot notes the tables' present rows.
func (t *Temporary) Snapshot(ctx context.Context) (*Snapshot, error) {
	conn, err := t.shards()[0].Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := conn.Begin(ctx, backends.Snapshot); err != nil {
		conn.Release()
		return nil, err
	}
	return &Snapshot{store: t.Store, catalog: t.Catalog(), conn: conn}, nil
}

// Restore gives a table the rows that it had. One that was made since is emptied, and one that was dropped stays so.
func (s *Snapshot) Restore(ctx context.Context, name schema.Name) error {
	now, then := s.store.Catalog().Lookup(name), s.catalog.Lookup(name)
	if now == nil {
		return nil
	}
	w := s.store.Begin()
	defer w.Close()
	if err := w.Clear(now.Schema); err != nil {
		return err
	}
	if then == nil || then.StorageKey() != now.StorageKey() {
		return w.Commit(ctx)
	}
	rows, err := s.conn.Query(ctx, s.conn.Dialect().SelectStored(then.Schema), then.Schema.Types())
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := backends.Each(rows, func(batch arrow.RecordBatch) error { return w.Insert(ctx, now.Schema, batch) }); err != nil {
		return err
	}
	return w.Commit(ctx)
}

// Release ends the snapshot.
func (s *Snapshot) Release() { s.conn.Release() }
