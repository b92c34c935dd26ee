package merge

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

// interruptDelay is how long a shard may go on with unwanted work before it is interrupted, which takes about as long.
const interruptDelay = 10 * time.Millisecond

// producers runs tasks side by side. Each waits while its channel is full, and so does its shard.
type producers struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	closed  chan struct{}
	running sync.WaitGroup
}

func newProducers(ctx context.Context) *producers {
	p := &producers{closed: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancelCause(ctx)
	return p
}

// produce sends a task's batches down a channel, and then nil. The first failure ends all tasks.
func (p *producers) produce(start task, out chan<- arrow.RecordBatch) {
	p.running.Go(func() {
		err := recoverPanic(func() error {
			rows, err := start(p.ctx)
			if err != nil {
				return err
			}
			defer rows.Close()
			return backends.Each(rows, func(batch arrow.RecordBatch) error {
				batch.Retain()
				return p.send(out, batch)
			})
		})()
		if err == nil {
			err = p.send(out, nil)
		}
		if err != nil && err != io.ErrClosedPipe { //nolint:errorlint // Only send returns it.
			p.cancel(err)
		}
	})
}

func (p *producers) send(out chan<- arrow.RecordBatch, batch arrow.RecordBatch) error {
	select {
	case out <- batch:
		return nil
	case <-p.closed:
		return io.ErrClosedPipe
	case <-p.ctx.Done():
		return context.Cause(p.ctx)
	}
}

func (p *producers) receive(out <-chan arrow.RecordBatch) (arrow.RecordBatch, error) {
	select {
	case batch := <-out:
		return batch, nil
	case <-p.ctx.Done():
		return nil, context.Cause(p.ctx)
	}
}

func (p *producers) Close() {
	select {
	case <-p.closed:
		return
	default:
	}
	close(p.closed)
	interrupt := time.AfterFunc(interruptDelay, func() { p.cancel(nil) })
	p.running.Wait()
	interrupt.Stop()
	p.cancel(nil)
}

// concatenation hands on the batches of several shards as they come.
type concatenation struct {
	*producers
	out     chan arrow.RecordBatch
	waiting int
}

func newConcatenation(ctx context.Context, tasks []task) backends.Batches {
	c := &concatenation{newProducers(ctx), make(chan arrow.RecordBatch, len(tasks)), len(tasks)}
	for _, start := range tasks {
		c.produce(start, c.out)
	}
	return c
}

func (c *concatenation) Next() (arrow.RecordBatch, error) {
	for ; c.waiting > 0; c.waiting-- {
		batch, err := c.receive(c.out)
		if batch != nil || err != nil {
			return batch, err
		}
	}
	return nil, io.EOF
}

// limited applies OFFSET and LIMIT to a stream.
type limited struct {
	backends.Batches
	skip, left int64
	// drains reads the rest too. Each shard has a limit of its own, so that is few rows.
	drains bool
}

func applyLimit(rows backends.Batches, offset, limit int64, drains bool) backends.Batches {
	if offset == 0 && limit == algebra.NoLimit {
		return rows
	}
	return &limited{rows, offset, limit, drains}
}

func (l *limited) Next() (arrow.RecordBatch, error) {
	for l.left != 0 || l.drains {
		batch, err := l.Batches.Next()
		if err != nil {
			return nil, err
		}
		from, to := min(l.skip, batch.NumRows()), batch.NumRows()
		l.skip -= from
		if l.left != algebra.NoLimit {
			to = min(to, from+l.left)
			l.left -= to - from
		}
		part := batch.NewSlice(from, to)
		batch.Release()
		if to > from {
			return part, nil
		}
		part.Release()
	}
	return nil, io.EOF
}

// result is the last stage's rows with the query's columns.
type result struct {
	backends.Batches
	first   arrow.RecordBatch
	layout  *arrow.Schema
	columns []int
	// inOrder says that each column is at its place already.
	inOrder bool
}

// newResult picks the result's columns. It calls release when the rows are closed, or at once if there are none.
func newResult(rows backends.Batches, types []schema.Type, columns []int, release func()) (backends.Batches, error) {
	first, err := rows.Next()
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
		rows.Close()
		release()
		return backends.BatchesOf(), nil
	}
	if err != nil {
		rows.Close()
		return nil, err
	}
	layout := backends.ArrowSchema(algebra.Map(columns, func(i int) schema.Type { return types[i] }))
	inOrder := true
	for place, column := range columns {
		inOrder = inOrder && place == column
	}
	return &closeHook{Batches: &result{rows, first, layout, columns, inOrder}, after: release}, nil
}

func (r *result) Next() (batch arrow.RecordBatch, err error) {
	batch, r.first = r.first, nil
	if batch == nil {
		batch, err = r.Batches.Next()
		if err != nil {
			return nil, err
		}
	}
	if batch.Schema() == r.layout && r.inOrder {
		return batch, nil
	}
	defer batch.Release()
	return array.NewRecordBatch(r.layout, algebra.Map(r.columns, batch.Column), batch.NumRows()), nil
}
