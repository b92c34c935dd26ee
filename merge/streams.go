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

// grace is how long a shard may take to finish unwanted work. Interrupting it costs about as much.
const grace = 10 * time.Millisecond

// feeders runs tasks side by side. Each waits while its channel is full, and so does its shard.
type feeders struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	closed  chan struct{}
	running sync.WaitGroup
}

func newFeeders(ctx context.Context) *feeders {
	f := &feeders{closed: make(chan struct{})}
	f.ctx, f.cancel = context.WithCancelCause(ctx)
	return f
}

// feed sends a task's batches down a channel, and then nil. The first failure ends all tasks.
func (f *feeders) feed(start task, outlet chan<- arrow.RecordBatch) {
	f.running.Go(func() {
		err := guarded(func() error {
			rows, err := start(f.ctx)
			if err != nil {
				return err
			}
			defer rows.Close()
			return backends.Each(rows, func(batch arrow.RecordBatch) error {
				batch.Retain()
				return f.send(outlet, batch)
			})
		})()
		if err == nil {
			err = f.send(outlet, nil)
		}
		if err != nil && err != io.ErrClosedPipe { //nolint:errorlint // Only send returns it.
			f.cancel(err)
		}
	})
}

func (f *feeders) send(outlet chan<- arrow.RecordBatch, batch arrow.RecordBatch) error {
	select {
	case outlet <- batch:
		return nil
	case <-f.closed:
		return io.ErrClosedPipe
	case <-f.ctx.Done():
		return context.Cause(f.ctx)
	}
}

func (f *feeders) receive(outlet <-chan arrow.RecordBatch) (arrow.RecordBatch, error) {
	select {
	case batch := <-outlet:
		return batch, nil
	case <-f.ctx.Done():
		return nil, context.Cause(f.ctx)
	}
}

func (f *feeders) Close() {
	select {
	case <-f.closed:
		return
	default:
	}
	close(f.closed)
	interrupt := time.AfterFunc(grace, func() { f.cancel(nil) })
	f.running.Wait()
	interrupt.Stop()
	f.cancel(nil)
}

// concatenation hands on the batches of several shards as they come.
type concatenation struct {
	*feeders
	outlet  chan arrow.RecordBatch
	waiting int
}

func newConcatenation(ctx context.Context, tasks []task) backends.Batches {
	c := &concatenation{newFeeders(ctx), make(chan arrow.RecordBatch, len(tasks)), len(tasks)}
	for _, start := range tasks {
		c.feed(start, c.outlet)
	}
	return c
}

func (c *concatenation) Next() (arrow.RecordBatch, error) {
	for ; c.waiting > 0; c.waiting-- {
		if batch, err := c.receive(c.outlet); batch != nil || err != nil {
			return batch, err
		}
	}
	return nil, io.EOF
}

// limited skips some rows of a stream and ends it after so many more.
type limited struct {
	backends.Batches
	skip, left int64
	// drains reads the rest too. Each shard has a limit of its own, so that is few rows.
	drains bool
}

func cut(rows backends.Batches, offset, limit int64, drains bool) backends.Batches {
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
		if l.skip -= from; l.left != algebra.NoLimit {
			to = min(to, from+l.left)
			l.left -= to - from
		}
		part := batch.NewSlice(from, to)
		if batch.Release(); to > from {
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
}

// newResult lets go of the shards at once where there are no rows.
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
	return &closing{Batches: &result{rows, first, layout, columns}, after: release}, nil
}

func (r *result) Next() (batch arrow.RecordBatch, err error) {
	if batch, r.first = r.first, nil; batch == nil {
		if batch, err = r.Batches.Next(); err != nil {
			return nil, err
		}
	}
	defer batch.Release()
	return array.NewRecordBatch(r.layout, algebra.Map(r.columns, batch.Column), batch.NumRows()), nil
}
