package reshard

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
	"kintsugi/txn"
)

// createArrivals gives each old shard the list that its readers will heed.
func (s *session) createArrivals(ctx context.Context, c *Change) error {
	if !c.move.Gains {
		return nil
	}
	return onEach(c.flow.From.Shards, func(shard int) error { return s.mover.Create(ctx, shard, c.tableFor(arrivals)) })
}

// emptyDestinations makes what the copy fills, in the place of whatever an earlier copy has left.
func (s *session) emptyDestinations(ctx context.Context, c *Change) error {
	// Whoever goes on after a crash must not trust the progress of that copy.
	if err := s.progress.save(ctx); err != nil {
		return err
	}
	return onEach(c.flow.To.Shards, func(shard int) error {
		if c.move.Loses {
			if err := s.mover.Create(ctx, shard, c.tableFor(departures)); err != nil {
				return err
			}
		}
		if c.keepsInPlace(shard) {
			return s.clearStraysOn(ctx, c, shard)
		}
		return s.mover.Create(ctx, shard, c.tableFor(receiver))
	})
}

// copyTable sends the rows that have not been sent. Those that change meanwhile are in the log.
func (s *session) copyTable(ctx context.Context, c *Change) error {
	resumed := s.progress.hasBegun(c)
	if !resumed {
		if err := s.emptyDestinations(ctx, c); err != nil {
			return err
		}
		s.progress.beginCopy(c)
	}
	return onEach(c.sources(), func(source int) error { return s.copyFrom(ctx, c.routeFrom(source), resumed) })
}

func (s *session) copyFrom(ctx context.Context, r *route, resumed bool) error {
	at := s.progress.cursor(r)
	if at.Done {
		return nil
	}
	sc, doubtful := s.newScan(r.source, r.Table.Schema, r.move.Key), 0
	if resumed {
		doubtful = 2 * chunkRows // A chunk may have been stored, and its cursor not.
	}
	sc.after, sc.visit = at.After, func(chunk []arrow.RecordBatch) error {
		load, sent := shipment{Change: r.Change, replaces: doubtful > 0}, 0
		for _, rows := range chunk {
			parcels, count, err := r.deal(rows)
			if err != nil {
				return err
			}
			load.fresh, sent, doubtful = append(load.fresh, parcels...), sent+count, doubtful-int(rows.NumRows())
		}
		if err := s.ship(ctx, load); err != nil {
			return err
		}
		if err := s.progress.copied(ctx, r, cursor{After: sc.after}, sent); err != nil {
			return err
		}
		return s.throttle(ctx, sent)
	}
	if err := s.readSource(ctx, r, sc, resumed); err != nil {
		return err
	}
	return s.progress.copied(ctx, r, cursor{Done: true}, 0)
}

// readSource first discards the log so far, whose changes the scan will see. Without a key it must see no others, so it reads a snapshot.
func (s *session) readSource(ctx context.Context, r *route, sc *scan, resumed bool) error {
	discard := func(conn *meta.Conn) error {
		return s.consumeLog(ctx, r, conn, func([]meta.LogEntry) error { return nil })
	}
	if sc.key == nil {
		return s.mover.ReadSnapshot(ctx, r.source, func(snapshot *meta.Conn) error {
			if err := discard(snapshot); err != nil {
				return err
			}
			if _, err := sc.readPage(ctx, snapshot); err != nil {
				return err
			}
			return sc.flush()
		})
	}
	if !resumed {
		if err := s.mover.ReadSnapshot(ctx, r.source, discard); err != nil {
			return err
		}
	}
	return s.readAll(ctx, r.source, sc)
}

// shipment is changes to the destinations of one table.
type shipment struct {
	*Change
	// stale has the keys of rows to delete, and fresh the rows to insert after that.
	stale, fresh []parcel
	// replaces says that the fresh rows first remove any with which they share a unique key. Those are copies of the same
	// rows, or of rows that have changed since and so are in the log.
	replaces bool
}

// ship changes each shard in one transaction, so that a copy and its key among the arrivals come and go together.
func (s *session) ship(ctx context.Context, load shipment) error {
	var shards []int
	for _, p := range slices.Concat(load.stale, load.fresh) {
		if !slices.Contains(shards, p.shard) {
			shards = append(shards, p.shard)
		}
	}
	return onEach(shards, func(shard int) error {
		err := s.mover.Apply(ctx, shard, load.transferTo(shard, load.replaces))
		if schema.HasCode(err, schema.ErrDuplicate) && !load.replaces {
			err = s.mover.Apply(ctx, shard, load.transferTo(shard, true))
		}
		if schema.HasCode(err, schema.ErrDuplicate) {
			return load.mustStartOver(err.Error())
		}
		return err
	})
}

func (load shipment) transferTo(shard int, replaces bool) *txn.Transfer {
	transfer := &txn.Transfer{Unread: !load.keepsInPlace(shard)}
	for _, role := range []role{receiver, arrivals, departures} {
		table, here := load.tableFor(role), destination{shard, role}
		if table == nil {
			continue
		}
		key := load.move.Key
		if role != receiver {
			key = table.Ordinals()
		}
		each(load.stale, here, func(rows arrow.RecordBatch) { transfer.Delete(table, key, rows) })
		if replaces {
			for _, index := range catalog.UniqueKeys(table) {
				each(load.fresh, here, func(rows arrow.RecordBatch) { transfer.Delete(table, index.Columns, rows) })
			}
		}
		each(load.fresh, here, func(rows arrow.RecordBatch) { transfer.Insert(table, rows) })
	}
	return transfer
}

func each(parcels []parcel, to destination, visit func(arrow.RecordBatch)) {
	for _, p := range parcels {
		if p.destination == to {
			visit(p.rows)
		}
	}
}
