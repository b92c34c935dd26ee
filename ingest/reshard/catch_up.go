package reshard

import (
	"context"
	"slices"

	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/schema"
	"kintsugi/txn"
)

// keysAtOnce bounds the changed rows that are in memory.
const keysAtOnce = 2048

func (s *session) catchUpAll(ctx context.Context, g Group) error {
	return onEach(g.shards(), func(source int) error {
		return s.mover.ReadSnapshot(ctx, source, func(snapshot *meta.Conn) error {
			for _, c := range g {
				if !slices.Contains(c.sources(), source) {
					continue
				}
				if err := s.catchUp(ctx, c.routeFrom(source), snapshot); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// catchUp makes the copies of a source's rows what those rows are in a snapshot.
func (s *session) catchUp(ctx context.Context, r *route, snapshot *meta.Conn) error {
	return s.consumeLog(ctx, r, snapshot, func(entries []meta.LogEntry) error {
		var logged [][]schema.Value
		for _, entry := range entries {
			if entry.Rows == nil {
				return r.mustStartOver("a statement has changed rows that no key tells apart")
			}
			logged = append(logged, entry.Rows...)
		}
		if r.move.Key == nil {
			return s.sendInserted(ctx, r, logged)
		}
		for keys := range slices.Chunk(r.ownKeys(logged), keysAtOnce) {
			if err := s.sendAgain(ctx, r, snapshot, keys); err != nil {
				return err
			}
		}
		return nil
	})
}

// consumeLog visits the entries that a snapshot of the source has, and removes them.
func (s *session) consumeLog(ctx context.Context, r *route, snapshot *meta.Conn, visit func([]meta.LogEntry) error) error {
	for after := int64(-1); ; {
		entries, err := snapshot.ReadLog(ctx, r.move.ID, after)
		if err != nil || len(entries) == 0 {
			return err
		}
		if err := visit(entries); err != nil {
			return err
		}
		if err := s.mover.Use(r.source, func(conn *meta.Conn) error { return conn.RemoveFromLog(ctx, r.move.ID, entries) }); err != nil {
			return err
		}
		after = entries[len(entries)-1].Number
	}
}

// ownKeys gives each logged key once. It leaves out any that belongs on another shard, where it would name that one's own row.
func (r *route) ownKeys(logged [][]schema.Value) (keys [][]schema.Value) {
	rows, seen := r.rowsWith(logged), map[string]bool{}
	list := r.Table.Schema.KeyList("", r.move.Key)
	for i, key := range logged {
		if encoded := txn.EncodeKey(list, list.Ordinals(), key); !seen[encoded] && r.belongs(rows, i) {
			seen[encoded], keys = true, append(keys, key)
		}
	}
	return keys
}

// sendAgain replaces the copies of the rows with some keys. A key tells a row's new shard, since it contains the shard key.
func (s *session) sendAgain(ctx context.Context, r *route, snapshot *meta.Conn, keys [][]schema.Value) (err error) {
	load, wanted := shipment{Change: r.Change}, r.rowsWith(keys)
	if load.stale, _, err = r.deal(wanted); err != nil || len(load.stale) == 0 {
		return err
	}
	found, err := txn.ReadByKey(ctx, snapshot, r.Table.Schema, r.move.Key, wanted)
	if err != nil {
		return err
	}
	if load.fresh, _, err = r.deal(found); err != nil {
		return err
	}
	return s.ship(ctx, load)
}

// sendInserted adds the new rows of a table without a key.
func (s *session) sendInserted(ctx context.Context, r *route, rows [][]schema.Value) error {
	builder := backends.NewBuilder(r.types)
	for _, row := range rows {
		builder.AppendRow(row)
	}
	parcels, _, err := r.deal(builder.Flush())
	if err != nil {
		return err
	}
	return s.ship(ctx, shipment{Change: r.Change, fresh: parcels})
}
