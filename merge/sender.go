package merge

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// sender sends a stage's rows to the shards of a later stage.
type sender struct {
	*spool
	// route is nil for a broadcast.
	route  *route
	counts []int64

	// inline remembers a broadcast's text, in the order of rewrite.Dialects.
	inline [len(rewrite.Dialects)]struct {
		sync.Once
		text string
		err  error
	}
}

func (r *run) newSender(ctx context.Context, from, to *algebra.Stage) (_ *sender, err error) {
	s := &sender{spool: r.spools[from]}
	if from.Exchange.Kind == algebra.Broadcast {
		return s, nil
	}
	s.route, err = r.newRoute(ctx, from, to)
	if err != nil {
		return nil, err
	}
	s.counts = make([]int64, len(r.cluster.Shards()))
	shardOf := s.route.newPass()
	return s, s.eachValue(ctx, s.route.column, func(key schema.Value) error {
		shard, err := shardOf(key)
		for i := range s.counts {
			if shard == i || shard == everyShard {
				s.counts[i]++
			}
		}
		return err
	})
}

func (s *sender) rowsFor(shard int) int64 {
	if s.route == nil {
		return s.rows
	}
	return s.counts[shard]
}

// deliver gives a shard its rows. Few rows are returned as a definition for a WITH clause.
// More go into a temporary table, and the definition is then empty.
func (s *sender) deliver(ctx context.Context, conn *shardConn, shard int, weights []int) (definition string, err error) {
	table := rewrite.ReceivedTable(s.name, s.types, weights)
	const leastCellBytes = 4
	if s.rowsFor(shard)*int64(len(table.Columns))*leastCellBytes < int64(conn.Dialect().MostInline) {
		if cached := &s.inline[conn.Dialect().Number()]; s.route == nil {
			cached.Do(func() { cached.text, cached.err = s.inlineSQL(ctx, conn.Dialect(), table, shard, weights) })
			definition, err = cached.text, cached.err
		} else {
			definition, err = s.inlineSQL(ctx, conn.Dialect(), table, shard, weights)
		}
		if !errors.Is(err, errTooLong) {
			return definition, err
		}
	}
	err = conn.Exec(ctx, conn.Dialect().CreateTemporary(table, false))
	if err == nil {
		conn.tables = append(conn.tables, table)
		err = s.fillTable(ctx, conn, table, shard, weights)
	}
	if err != nil && ctx.Err() == nil && !schema.HasCode(err, schema.ErrShardDown) {
		return "", fmt.Errorf("%w: %w", ErrCannotSend, err)
	}
	return "", err
}

func (s *sender) fillTable(ctx context.Context, conn *shardConn, table *schema.Table, shard int, weights []int) error {
	rows, err := s.streamFor(ctx, table, shard, weights)
	if err != nil {
		return err
	}
	err = conn.Fill(ctx, table, rows)
	if err != nil || !conn.Dialect().AnalyzesTemporary {
		return err
	}
	return conn.Exec(ctx, conn.Dialect().Analyze(table)[0])
}

var errTooLong = errors.New("too many rows for one statement")

func (s *sender) inlineSQL(ctx context.Context, dialect *rewrite.Dialect, table *schema.Table, shard int, weights []int) (string, error) {
	rows, err := s.streamFor(ctx, table, shard, weights)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	inline, row := dialect.NewInline(table), make([]schema.Value, len(table.Columns))
	err = backends.Each(rows, func(batch arrow.RecordBatch) error {
		for i := range int(batch.NumRows()) {
			for j, column := range batch.Columns() {
				row[j] = backends.Cell(column, i, table.Columns[j].Type.Kind())
			}
			if !inline.Add(row) {
				return fmt.Errorf("%w: %s cannot hold one of their values", ErrCannotSend, dialect)
			}
		}
		if inline.Size() > dialect.MostInline {
			return errTooLong
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return inline.Definition(), nil
}

// streamFor streams the rows that go to one shard, with the collation weights of some columns added.
func (s *sender) streamFor(ctx context.Context, table *schema.Table, shard int, weights []int) (backends.Batches, error) {
	rows, err := s.read(ctx)
	if err != nil || s.route == nil && len(weights) == 0 {
		return rows, err
	}
	stream := &shardStream{Batches: rows, sender: s, shard: shard, weights: weights, builder: backends.NewBuilder(table.Types())}
	if s.route != nil {
		stream.shardOf = s.route.newPass()
	}
	return stream, nil
}

type shardStream struct {
	backends.Batches
	sender  *sender
	shard   int
	shardOf func(schema.Value) (int, error)
	weights []int
	builder *backends.Builder
	weight  []byte
}

func (stream *shardStream) Next() (arrow.RecordBatch, error) {
	for stream.builder.Rows() == 0 {
		batch, err := stream.Batches.Next()
		if err != nil {
			return nil, err
		}
		err = stream.add(batch)
		batch.Release()
		if err != nil {
			return nil, err
		}
	}
	return stream.builder.Flush(), nil
}

func (stream *shardStream) add(batch arrow.RecordBatch) error {
	types := stream.sender.types
	for row := range int(batch.NumRows()) {
		cell := func(i int) schema.Value { return backends.Cell(batch.Column(i), row, types[i].Kind()) }
		if stream.shardOf != nil {
			shard, err := stream.shardOf(cell(stream.sender.route.column))
			if err != nil {
				return err
			}
			if shard != stream.shard && shard != everyShard {
				continue
			}
		}
		for i := range types {
			stream.builder.Append(i, cell(i))
		}
		for i, column := range stream.weights {
			v := cell(column)
			if !v.IsNull() {
				stream.weight = types[column].Collation.AppendWeight(stream.weight[:0], v.Text())
				v = schema.BytesValue(string(stream.weight))
			}
			stream.builder.Append(len(types)+i, v)
		}
	}
	return nil
}
