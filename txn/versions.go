package txn

import (
	"context"
	"slices"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/schema"
)

// versionKeys lists the tables whose commit is to be counted.
func (c *committer) versionKeys() (keys []string) {
	w := c.write
	if w.store.onlyRouter() || len(w.joined()) < 2 {
		return nil
	}
	for _, t := range w.targets {
		if t.firstChange > 0 && t.direct == nil {
			keys = append(keys, t.StorageKey())
		}
	}
	slices.Sort(keys)
	return keys
}

// onlyRouter reports whether no other router can serve these shards.
func (s *Store) onlyRouter() bool { return slices.ContainsFunc(s.shards, (*shard).Embedded) }

// SharedCommits gives, for each other shard, a checksum of the commits to the query's tables that a shard has shared with it, as
// a snapshot shows them. It is nil where no other router can write to those tables.
func (r *Reading) SharedCommits(ctx context.Context, shard int, snapshot backends.Conn) ([]uint64, error) {
	keys := map[string]bool{}
	for _, t := range r.tables {
		if t.Kind() == catalog.Own || t.Placement.Writable {
			keys[t.StorageKey()] = true
		}
	}
	if len(keys) == 0 || r.store.onlyRouter() {
		return nil, nil
	}
	return r.store.shards[shard].Wrap(snapshot).SharedCommits(ctx, keys)
}

// resetVersions accepts a table's shards as they are, after one of them has lost commits.
func (s *Store) resetVersions(ctx context.Context, name schema.Name) error {
	w := s.Begin()
	defer w.Close()
	t, err := w.ddl.lockTable(ctx, name)
	if err != nil {
		return err
	}
	return inParallel(t.Layout.Shards, func(shard int) error {
		conn, err := w.conn(shard)
		if err != nil || !s.shards[shard].KnownToHaveMeta() {
			return err
		}
		return conn.RemoveVersions(ctx, t.StorageKey())
	})
}
