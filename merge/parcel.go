package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// mostInline bounds, by engine, the bytes of rows that are written into a statement. That needs
// no privilege and no round trip. More go into a temporary table, as all do on DuckDB.
var mostInline = [...]int{schema.MySQL: 3 << 20, schema.Postgres: 32 << 20, schema.DuckDB: 0}

// parcel is a stage's rows on their way to the shards.
type parcel struct {
	*spool
	// route is nil for a broadcast.
	route  *route
	counts []int64

	// inline remembers a broadcast's text, by engine.
	inline [len(schema.Engines)]struct {
		sync.Once
		text string
		err  error
	}
}

func (r *run) parcel(ctx context.Context, from *algebra.Stage) (_ *parcel, err error) {
	p := &parcel{spool: r.spools[from]}
	if from.Exchange.Kind == algebra.Broadcast {
		return p, nil
	}
	if p.route, err = r.route(ctx, from); err != nil {
		return nil, err
	}
	p.counts = make([]int64, len(r.cluster.Shards))
	shardOf := p.route.pass()
	return p, p.eachValue(ctx, p.route.column, func(key schema.Value) error {
		shard, err := shardOf(key)
		for i := range p.counts {
			if shard == i || shard == everyShard {
				p.counts[i]++
			}
		}
		return err
	})
}

func (p *parcel) rowsFor(shard int) int64 {
	if p.route == nil {
		return p.rows
	}
	return p.counts[shard]
}

// deliver supplies a shard with its rows. It returns their definition for a WITH clause, or "" if it made a table.
func (p *parcel) deliver(ctx context.Context, l *link, shard int, weights []int) (definition string, err error) {
	table := rewrite.ReceivedTable(p.name, p.types, weights)
	const leastCellBytes = 4
	if p.rowsFor(shard)*int64(len(table.Columns))*leastCellBytes < int64(mostInline[l.engine]) {
		if cached := &p.inline[l.engine]; p.route == nil {
			cached.Do(func() { cached.text, cached.err = p.spell(ctx, l.engine, table, shard, weights) })
			definition, err = cached.text, cached.err
		} else {
			definition, err = p.spell(ctx, l.engine, table, shard, weights)
		}
		if !errors.Is(err, errTooLong) {
			return definition, err
		}
	}
	if err = l.Exec(ctx, rewrite.CreateTemporary(l.engine, table)); err == nil {
		l.tables = append(l.tables, table)
		err = p.fillTable(ctx, l, table, shard, weights)
	}
	if err != nil && ctx.Err() == nil && !schema.HasCode(err, schema.ErrShardDown) {
		return "", fmt.Errorf("%w: %w", ErrCannotSend, err)
	}
	return "", err
}

func (p *parcel) fillTable(ctx context.Context, l *link, table *schema.Table, shard int, weights []int) error {
	rows, err := p.share(ctx, table, shard, weights)
	if err != nil {
		return err
	}
	if err = l.Fill(ctx, table, rows); err != nil || l.engine != schema.Postgres {
		return err
	}
	return l.Exec(ctx, rewrite.Analyze(l.engine, table)[0])
}

var errTooLong = errors.New("too many rows for one statement")

func (p *parcel) spell(ctx context.Context, engine schema.Engine, table *schema.Table, shard int, weights []int) (string, error) {
	rows, err := p.share(ctx, table, shard, weights)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	inline, row := rewrite.NewInline(engine, table), make([]schema.Value, len(table.Columns))
	err = backends.Each(rows, func(batch arrow.RecordBatch) error {
		for i := range int(batch.NumRows()) {
			for j, column := range batch.Columns() {
				row[j] = backends.Cell(column, i, table.Columns[j].Type.Kind())
			}
			if !inline.Add(row) {
				return fmt.Errorf("%w: %s cannot hold one of their values", ErrCannotSend, engine)
			}
		}
		if inline.Size() > mostInline[engine] {
			return errTooLong
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return inline.Definition(), nil
}

// share streams one shard's rows, with the weights of some columns added.
func (p *parcel) share(ctx context.Context, table *schema.Table, shard int, weights []int) (backends.Batches, error) {
	rows, err := p.read(ctx)
	if err != nil || p.route == nil && len(weights) == 0 {
		return rows, err
	}
	s := &shared{Batches: rows, parcel: p, shard: shard, weights: weights, builder: backends.NewBuilder(table.Types())}
	if p.route != nil {
		s.shardOf = p.route.pass()
	}
	return s, nil
}

type shared struct {
	backends.Batches
	parcel  *parcel
	shard   int
	shardOf func(schema.Value) (int, error)
	weights []int
	builder *backends.Builder
	weight  []byte
}

func (s *shared) Next() (arrow.RecordBatch, error) {
	for s.builder.Rows() == 0 {
		batch, err := s.Batches.Next()
		if err != nil {
			return nil, err
		}
		err = s.add(batch)
		if batch.Release(); err != nil {
			return nil, err
		}
	}
	return s.builder.Flush(), nil
}

func (s *shared) add(batch arrow.RecordBatch) error {
	types := s.parcel.types
	for row := range int(batch.NumRows()) {
		cell := func(i int) schema.Value { return backends.Cell(batch.Column(i), row, types[i].Kind()) }
		if s.shardOf != nil {
			if shard, err := s.shardOf(cell(s.parcel.route.column)); err != nil {
				return err
			} else if !slices.Contains([]int{s.shard, everyShard}, shard) {
				continue
			}
		}
		for i := range types {
			s.builder.Append(i, cell(i))
		}
		for i, column := range s.weights {
			v := cell(column)
			if !v.IsNull() {
				s.weight = types[column].Collation.AppendWeight(s.weight[:0], v.Text())
				v = schema.BytesValue(string(s.weight))
			}
			s.builder.Append(len(types)+i, v)
		}
	}
	return nil
}
