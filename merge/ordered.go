package merge

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

// ordered merges streams that are each in order.
type ordered struct {
	*producers
	types []schema.Type
	order []algebra.MergeKey
	// unread holds the streams that need a new batch, and ready the others, least key first.
	unread, ready []*cursor
	builder       *backends.Builder
}

type cursor struct {
	out   chan arrow.RecordBatch
	batch arrow.RecordBatch
	row   int
	key   []byte
}

// newOrdered starts the tasks. With concurrentStages, each task first reads all of its rows and so frees its connection.
// Otherwise two merges could deadlock, each holding one shard's connection and waiting for the other's.
func newOrdered(ctx context.Context, tasks []task, types []schema.Type, order []algebra.MergeKey, concurrentStages bool) backends.Batches {
	o := &ordered{producers: newProducers(ctx), types: types, order: order, builder: backends.NewBuilder(types)}
	for _, start := range tasks {
		c := &cursor{out: make(chan arrow.RecordBatch, 1)}
		o.unread = append(o.unread, c)
		if concurrentStages {
			start = readAhead(start)
		}
		o.produce(start, c.out)
	}
	return o
}

func readAhead(start task) task {
	return func(ctx context.Context) (backends.Batches, error) {
		rows, err := start(ctx)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		var held []arrow.RecordBatch
		err = backends.Each(rows, func(batch arrow.RecordBatch) error {
			batch.Retain()
			held = append(held, batch)
			return nil
		})
		return backends.BatchesOf(held...), err
	}
}

func (o *ordered) Next() (arrow.RecordBatch, error) {
	const batchRows = 2048
	for o.builder.Rows() < batchRows {
		if len(o.unread) > 0 && o.builder.Rows() > 0 {
			break
		}
		if err := o.read(); err != nil {
			return nil, err
		}
		if len(o.ready) == 0 {
			break
		}
		c := o.ready[0]
		o.ready = slices.Delete(o.ready, 0, 1)
		for i, column := range c.batch.Columns() {
			o.builder.Append(i, backends.Cell(column, c.row, o.types[i].Kind()))
		}
		c.row++
		if c.row < int(c.batch.NumRows()) {
			o.enqueue(c)
		} else {
			c.batch.Release()
			o.unread = append(o.unread, c)
		}
	}
	if o.builder.Rows() == 0 {
		return nil, io.EOF
	}
	return o.builder.Flush(), nil
}

func (o *ordered) read() (err error) {
	for _, c := range o.unread {
		c.batch, err = o.receive(c.out)
		if err != nil {
			return err
		}
		c.row = 0
		if c.batch != nil {
			o.enqueue(c)
		}
	}
	o.unread = o.unread[:0]
	return nil
}

func (o *ordered) enqueue(c *cursor) {
	c.key = c.key[:0]
	for _, key := range o.order {
		t := &o.types[key.Column]
		c.key = t.AppendSortKey(c.key, backends.Cell(c.batch.Column(key.Column), c.row, t.Kind()), key.Desc)
	}
	at, _ := slices.BinarySearchFunc(o.ready, c, func(a, b *cursor) int { return bytes.Compare(a.key, b.key) })
	o.ready = slices.Insert(o.ready, at, c)
}
