package stats

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

const (
	// drawnRows is the size of the sample from which distinct values are estimated.
	drawnRows = 30_000
	// mostRead bounds the rows that a shard reads to be counted or sampled.
	mostRead = 20_000_000
	// longestSampled is the longest text that is worth sampling.
	longestSampled = 255
)

// holders lists shards that between them hold each row once.
func holders(layout *shardmap.Layout) []int {
	if layout.Spread == shardmap.Replicated {
		return layout.Shards[:1]
	}
	return layout.Shards
}

// onEach does the work for each table that holds rows on some shards, which it numbers. A shard's parts take turns.
func (k *Keeper) onEach(ctx context.Context, table *schema.Table, shards []int,
	work func(i int, conn backends.Conn, stored *schema.Table) error,
) error {
	var group errgroup.Group
	numbered := 0
	for _, number := range shards {
		shard := k.cluster.Shards()[number]
		first, tables := numbered, table.StoredOn(shard.Name)
		numbered += len(tables)
		group.Go(func() error {
			conn, err := shard.Connect(ctx)
			if err != nil {
				return err
			}
			defer conn.Release()
			for i, stored := range tables {
				if err := work(first+i, conn, stored); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// count gives the rows of each table that onEach visits. It believes a catalog that says more than trusted, and otherwise counts.
func (k *Keeper) count(ctx context.Context, table *schema.Table, layout *shardmap.Layout, trusted int64) ([]int64, int64, error) {
	counts := make([]int64, max(len(holders(layout)), len(table.Parts)))
	// The parts on one shard share its allowance.
	trusted /= int64(len(table.StoredOn(k.cluster.Shards()[layout.Shards[0]].Name)))
	err := k.onEach(ctx, table, holders(layout), func(i int, conn backends.Conn, stored *schema.Table) error {
		for _, sql := range []string{conn.Dialect().EstimatedRows(stored), conn.Dialect().CountRows(stored)} {
			rows, err := read(ctx, conn, sql, []schema.Type{{Base: schema.BigInt}})
			if err != nil {
				return err
			}
			if counts[i] = rows[0][0].Int(); counts[i] > trusted {
				break
			}
		}
		return nil
	})
	var total int64
	for _, count := range counts {
		total += count
	}
	return counts, total, err
}

func sampled(t schema.Type) bool {
	switch t.Kind() {
	case schema.KindText, schema.KindBytes:
		return t.Members != nil || t.Length > 0 && t.Length <= longestSampled
	}
	return t.Kind() != schema.KindJSON
}

func (k *Keeper) sample(ctx context.Context, table *schema.Table, layout *shardmap.Layout) (*schema.Statistics, error) {
	counts, total, err := k.count(ctx, table, layout, mostRead)
	if err != nil {
		return nil, err
	}
	var ordinals []int
	var types []schema.Type
	for ordinal, column := range table.Columns {
		if sampled(column.Type) {
			ordinals, types = append(ordinals, ordinal), append(types, column.Type)
		}
	}
	drawn := make([][][]schema.Value, len(counts))
	err = k.onEach(ctx, table, holders(layout), func(i int, conn backends.Conn, stored *schema.Table) (err error) {
		dialect := conn.Dialect()
		if len(ordinals) == 0 || counts[i] == 0 {
			return nil
		}
		share := drawnRows / float64(total)
		most, large := int(share*float64(counts[i])*1.1)+100, counts[i] > mostRead
		if large && !dialect.SamplesPages {
			// The server can only sample by scanning, so it samples the first rows.
			share *= float64(counts[i]) / mostRead
		}
		drawn[i], err = read(ctx, conn, dialect.Sample(stored, ordinals, share, min(most, 2*drawnRows), large), types)
		return err
	})
	var rows [][]schema.Value
	for _, part := range drawn {
		rows = append(rows, part...)
	}
	return Summarize(table, total, ordinals, rows), err
}

func read(ctx context.Context, conn backends.Conn, sql string, types []schema.Type) (rows [][]schema.Value, err error) {
	batches, err := conn.Query(ctx, sql, types)
	if err != nil {
		return nil, err
	}
	defer batches.Close()
	err = backends.Each(batches, func(batch arrow.RecordBatch) error {
		for i := range int(batch.NumRows()) {
			row := make([]schema.Value, len(types))
			for j, t := range types {
				row[j] = backends.Cell(batch.Column(j), i, t.Kind()).Clone()
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}
