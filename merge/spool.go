package merge

import (
	"context"
	"sync"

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
	// full is closed once all rows are in.
	full chan struct{}
	rows int64

	mu sync.Mutex
	// held has all rows, unless spilled says that only the engine's table has.
	held    []arrow.RecordBatch
	spilled bool
	loaded  bool
}

func newSpool(stage *algebra.Stage, engine *workspace) *spool {
	return &spool{name: stage.Exchange.Name, types: stage.Types(), engine: engine, full: make(chan struct{})}
}

func (s *spool) fill(ctx context.Context, rows backends.Batches, check func() error) error {
	bytes := 0
	err := backends.Each(rows, func(batch arrow.RecordBatch) error {
		batch.Retain()
		s.held, s.rows, bytes = append(s.held, batch), s.rows+batch.NumRows(), bytes+sizeOf(batch)
		if err := check(); err != nil || bytes < heldBytes {
			return err
		}
		bytes = 0
		return s.spill(ctx)
	})
	if err == nil && s.spilled {
		return s.spill(ctx)
	}
	return err
}

func (s *spool) spill(ctx context.Context) error {
	held := backends.BatchesOf(s.held...)
	s.held, s.spilled, s.loaded = nil, true, true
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
	s.held = nil
}

func sizeOf(batch arrow.RecordBatch) (bytes int) {
	for _, column := range batch.Columns() {
		for _, buffer := range column.Data().Buffers() {
			if buffer != nil {
				bytes += buffer.Len()
			}
		}
	}
	return bytes
}
