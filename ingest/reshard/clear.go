package reshard

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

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
	if c.move.Switched {
		sc.after = s.progress.clearedUpTo(c, shard)
	}
	sc.visit = func(chunk []arrow.RecordBatch) error {
		transfer, count := &txn.Transfer{}, 0
		for _, keys := range chunk {
			transfer.Delete(table, c.move.Key, c.widened(keys))
			count += int(keys.NumRows())
		}
		// After a switch no row with such a key can come to the shard, so the list may stay as it is until it is dropped.
		for i := 0; !c.move.Switched && i < len(chunk); i++ {
			transfer.Delete(list, list.Ordinals(), chunk[i])
		}
		if err := s.mover.Apply(ctx, shard, transfer); err != nil {
			return err
		}
		if c.move.Switched {
			if err := s.progress.cleared(ctx, c, shard, sc.after, count); err != nil {
				return err
			}
		}
		return s.throttle(ctx, count)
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
