package reshard

import (
	"context"
	"log/slog"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/ingest"
	"kintsugi/schema"
	"kintsugi/schema/fulltext"
	"kintsugi/shardmap"
	"kintsugi/txn"
)

// No log has the writes of an adopted table's application, so such a table is not moved but copied, in one write.

func (c *Change) takesOver() bool { return c.Table.Kind() == catalog.Adopted }

// planTakeOver describes the copy of an adopted table like a rebuild.
func (r *Resharder) planTakeOver(t *catalog.Table, buckets sharedBuckets) (*Change, error) {
	own, err := t.AsOwn()
	if err != nil {
		return nil, err
	}
	to, err := r.store.Topology().PlacementFor(own)
	if err != nil {
		return nil, err
	}
	if to.Spread == shardmap.Hash {
		to.Buckets = buckets.of(t, to)
	}
	layout, err := to.Resolve(own, t.Layout.ShardNames)
	if err != nil {
		return nil, err
	}
	c := &Change{Table: t, From: t.Placement, To: to, flow: shardmap.Flow{From: t.Layout, To: layout}}
	c.move = &catalog.Move{ID: t.StorageKey(), Rebuilds: true}
	c.Rows, c.Bytes = c.estimate()
	return c, nil
}

// takeOver commits only if the copy, and the adopted table after the copy, have the checksum of the rows that were read.
func (s *session) takeOver(ctx context.Context, c *Change) error {
	slog.Info("taking a table over", "table", c.Name(), "to", c.To)
	s.progress.begin(c.move.ID, Group{c})
	s.progress.beginCopy(c)
	write, err := s.store.BeginTakeOver(ctx, c.Table, c.To)
	if err != nil {
		return err
	}
	defer write.Close()
	var read checksum
	types := c.Table.Schema.Types()
	err = write.ScanAdopted(ctx, func(rows arrow.RecordBatch) error {
		read.add(checksumOf(rows, types))
		if err := c.checkNoOddDates(rows); err != nil {
			return err
		}
		if err := insertWithTerms(ctx, write, rows); err != nil {
			return err
		}
		if err := s.progress.sentWhole(ctx, c, int(rows.NumRows())); err != nil {
			return err
		}
		return s.throttle(ctx, int(rows.NumRows()))
	})
	if err != nil {
		return err
	}
	s.progress.enter(Checking)
	for _, check := range []struct {
		scan    func(context.Context, func(arrow.RecordBatch) error) error
		problem string
	}{
		{write.ScanOwn, "its new shards do not give its rows back as they were; copy it by CREATE TABLE and INSERT ... SELECT"},
		{write.ScanAdopted, "it has changed on its shards during the copy; have its application write through the router, or stop it"},
	} {
		var found checksum
		err := check.scan(ctx, func(rows arrow.RecordBatch) error {
			found.add(checksumOf(rows, types))
			return s.progress.count(ctx, int(rows.NumRows())/2)
		})
		if err != nil {
			return err
		}
		if found != read {
			return schema.ErrUnknown.Errorf("table %s was not taken over: %s", c.Name(), check.problem)
		}
	}
	return write.Commit(ctx)
}

// insertWithTerms adds to an adopted table's rows the hidden columns of its full-text keys.
func insertWithTerms(ctx context.Context, write *txn.TakeOver, rows arrow.RecordBatch) error {
	table, given := write.Successor(), int(rows.NumCols())
	if len(table.Columns) == given {
		return write.Insert(ctx, rows)
	}
	types := table.Types()
	inserts := ingest.NewBatcher(types, func(rows arrow.RecordBatch) error { return write.Insert(ctx, rows) })
	err := ingest.EachRow(rows, types[:given], func(row []schema.Value) error {
		for _, hidden := range table.Columns[given:] {
			texts := algebra.Map(hidden.TermsOf, func(ordinal int) string { return row[ordinal].Text() })
			row = append(row, schema.TextValue(fulltext.For(types[hidden.TermsOf[0]].Collation).Terms(texts)))
		}
		return inserts.Add(row)
	})
	if err != nil {
		return err
	}
	return inserts.Flush()
}

func (c *Change) checkNoOddDates(rows arrow.RecordBatch) error {
	for ordinal, column := range c.Table.Schema.Columns {
		for row := 0; column.Type.OddDates && row < int(rows.NumRows()); row++ {
			if v := backends.Cell(rows.Column(ordinal), row, column.Type.Kind()); v.IsOddDate() {
				return schema.ErrUnsupported.Errorf("table %s cannot be taken over: column %s has the date %s; make such dates NULL first",
					c.Name(), column.Name, schema.Format(v, column.Type))
			}
		}
	}
	return nil
}
