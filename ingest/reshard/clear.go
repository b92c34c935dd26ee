package reshard

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/schema"
	"kintsugi/txn"
)

// clearStrays deletes the rows that the serving shards hold and do not own. A snapshot from an earlier phase still has them.
func (s *session) clearStrays(ctx context.Context, c *Change) error {
	return onEach(c.Table.Layout.Shards, func(shard int) error { return s.clearStraysOn(ctx, c, shard) })
}

func (s *session) clearStraysOn(ctx context.Context, c *Change, shard int) error {
	list := c.Table.Entry.Strays()
	if list == nil {
		return nil
	}
	table, sc := c.Table.Schema.WithStrays(), s.newScan(shard, list, list.Ordinals())
	sc.visit = func(chunk []arrow.RecordBatch) error {
		var keys [][]schema.Value
		for _, batch := range chunk {
			for row := range int(batch.NumRows()) {
				keys = append(keys, backends.Row(nil, batch, row, list.Types()))
			}
		}
		rows, transfer := c.rowsWith(keys), &txn.Transfer{}
		transfer.Delete(table, c.move.Key, rows)
		transfer.Delete(list, list.Ordinals(), c.keysOf(rows))
		if err := s.mover.Apply(ctx, shard, transfer); err != nil {
			return err
		}
		if c.move.Switched {
			if err := s.progress.count(ctx, len(keys)); err != nil {
				return err
			}
		}
		return s.throttle(ctx, len(keys))
	}
	return s.readAll(ctx, shard, sc)
}

// dropRemains removes a move's lists and logs, and the table from each shard that does not serve it.
func (s *session) dropRemains(ctx context.Context, c *Change) error {
	return onEach(c.flow.Shards(), func(shard int) error {
		remains := []*schema.Table{c.tableFor(arrivals), c.tableFor(departures)}
		if c.move.Rebuilds || !slices.Contains(c.Table.Layout.Shards, shard) {
			remains = append(remains, c.tableFor(receiver))
		}
		return s.mover.Use(shard, func(conn *meta.Conn) error {
			for _, table := range remains {
				if table == nil {
					continue
				}
				if err := conn.Exec(ctx, conn.Shard.Dialect().DropTable(table)...); err != nil {
					return err
				}
			}
			return conn.RemoveRedo(ctx, c.move.ID)
		})
	})
}
