package router

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/backends"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// query runs a client's query, and notes what FOUND_ROWS() needs.
func (s *statement) query(ctx context.Context) (*Result, error) {
	query := s.Parsed.AST.(sqlparser.TableStatement)
	if err := s.lockRows(ctx, query); err != nil {
		return nil, err
	}
	s.ForClient = s.Parsed.ShowsRows()
	skipped, err := s.Skipped(ctx, query)
	if err != nil {
		return nil, err
	}
	s.countShape()
	result, err := s.runCached(ctx, s.counted(query))
	if err != nil {
		return nil, err
	}
	result.skipped = skipped
	if s.Parsed.CountsRows {
		result.counted = &countedRows{Batches: result.Rows}
		result.Rows = result.counted
	}
	return result, nil
}

// counted binds a client's query, with the count that SQL_CALC_FOUND_ROWS asks for.
func (s *statement) counted(query sqlparser.TableStatement) binding {
	return func(ctx context.Context) (*bind.Query, error) {
		bound, err := s.capped(query)(ctx)
		if err != nil || !s.Parsed.CountsRows {
			return bound, err
		}
		return bound.Counted(), nil
	}
}

// FoundRows is the value of FOUND_ROWS() once all of a result's rows have been read.
// It is not known where an offset has skipped every row.
func (r *Result) FoundRows(read int64) (found int64, known bool) {
	if r.counted != nil {
		return r.counted.total, true
	}
	return r.skipped + read, read > 0 || r.skipped == 0
}

// countedRows takes off the two columns that bind.Query.Counted adds.
type countedRows struct {
	backends.Batches
	total int64
}

func (r *countedRows) Next() (arrow.RecordBatch, error) {
	batch, err := r.Batches.Next()
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	shown := int(batch.NumCols()) - 2
	r.total = backends.Cell(batch.Column(shown), 0, schema.KindInt).Int()
	if batch.Column(shown + 1).IsNull(0) {
		return r.Batches.Next() // That row only stood for none, so the end follows.
	}
	layout := arrow.NewSchema(batch.Schema().Fields()[:shown], nil)
	return array.NewRecordBatch(layout, batch.Columns()[:shown], batch.NumRows()), nil
}
