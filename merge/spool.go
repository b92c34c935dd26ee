package merge

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

// heldBytes is how much of a stage's rows stays in Go's memory. More goes to the engine, which can spill to disk.
const heldBytes = 16 << 20

// spool holds the rows of a stage that has ended.
type spool struct {
	name   string
	types  []schema.Type
	engine *workspace
	budget *backends.Budget
	// full is closed once all rows are in.
	full chan struct{}
	rows int64
	// received is the size of all rows so far, wherever they are.
	received atomic.Int64

	mu sync.Mutex
	// held has all rows, unless spilled says that only the engine's table has.
	held    []arrow.RecordBatch
	spilled bool
	loaded  bool
	// bytes is the size of held, which counts against the budget.
	bytes int
}

func newSpool(stage *algebra.Stage, engine *workspace, budget *backends.Budget) *spool {
	return &spool{name: stage.Exchange.Name, types: stage.Types(), engine: engine, budget: budget, full: make(chan struct{})}
}

func (s *spool) fill(ctx context.Context, rows backends.Batches, check func() error) error {
	err := backends.Each(rows, func(batch arrow.RecordBatch) error {
		if err := refusePartialDates(batch, s.types); err != nil {
			return err
		}
		batch.Retain()
		size := backends.SizeOf(batch)
		s.held = append(s.held, batch)
		s.rows += batch.NumRows()
		s.bytes += size
		s.received.Add(int64(size))
		fits := s.budget.Hold(size)
		if err := check(); err != nil {
			return err
		}
		if fits && s.bytes < heldBytes {
			return nil
		}
		return s.spill(ctx)
	})
	if err == nil && s.spilled {
		return s.spill(ctx)
	}
	return err
}

// refusePartialDates keeps a date such as 2024-02-00 from the engines, which would put it in the wrong order.
func refusePartialDates(batch arrow.RecordBatch, types []schema.Type) error {
	for i, t := range types {
		if !t.OddDates {
			continue
		}
		for row := range int(batch.NumRows()) {
			if v := backends.Cell(batch.Column(i), row, t.Kind()); v.IsPartialDate() {
				return schema.ErrPartialDate(v)
			}
		}
	}
	return nil
}

func (s *spool) spill(ctx context.Context) error {
	held := backends.BatchesOf(s.held...)
	defer s.budget.Hold(-s.bytes)
	s.held = nil
	s.bytes = 0
	s.spilled = true
	s.loaded = true
	return s.engine.spool(ctx, s.name, s.types, held)
}

// load makes sure that the engine has the rows.
func (s *spool) load(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.loaded {
		return nil
	}
	s.loaded = true
	return s.engine.spool(ctx, s.name, s.types, s.heldRows())
}

func (s *spool) heldRows() backends.Batches {
	for _, batch := range s.held {
		batch.Retain()
	}
	return backends.BatchesOf(s.held...)
}

// read returns the rows, always in the same order.
func (s *spool) read(ctx context.Context) (backends.Batches, error) {
	if s.spilled {
		return s.engine.query(ctx, "FROM "+s.name, s.types)
	}
	return s.heldRows(), nil
}

// eachValue visits one column of every row.
func (s *spool) eachValue(ctx context.Context, column int, visit func(schema.Value) error) error {
	rows, err := s.read(ctx)
	if err != nil {
		return err
	}
	defer rows.Close()
	kind := s.types[column].Kind()
	return backends.Each(rows, func(batch arrow.RecordBatch) error {
		values := batch.Column(column)
		for row := range values.Len() {
			if err := visit(backends.Cell(values, row, kind)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *spool) release() {
	backends.BatchesOf(s.held...).Close()
	s.budget.Hold(-s.bytes)
	s.held, s.bytes = nil, 0
}
