package backends

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/schema"
)

// A batch ends at whichever of these it reaches first.
const (
	batchRows  = 4096
	batchBytes = 1 << 20
)

// drainGrace is how long the rest of an unwanted result may take to arrive. An interrupt costs about as much.
const drainGrace = 5 * time.Millisecond

var errClosed = errors.New("the result was closed before its end")

// stream cuts a session's rows into batches.
type stream struct {
	ctx   context.Context
	conn  *conn
	rows  Rows
	batch *Builder
	stop  func()
	// end is what Next returns from now on: io.EOF only if every row was read.
	end error
}

func newStream(ctx context.Context, c *conn, rows Rows, types []schema.Type) *stream {
	return &stream{ctx: ctx, conn: c, rows: rows, batch: NewBuilder(types), stop: watch(ctx, c.session)}
}

func (s *stream) Next() (arrow.RecordBatch, error) {
	if s.end != nil {
		return nil, s.end
	}
	var err error
	count := 0
	for bytes := 0; count < batchRows && bytes < batchBytes; count++ {
		var size int
		if size, err = s.rows.Scan(s.batch); err != nil {
			break
		}
		bytes += size
	}
	// An interrupted MySQL may end its rows as if all were well.
	if s.ctx.Err() != nil {
		err = s.ctx.Err()
	}
	switch err {
	case nil:
	case io.EOF: //nolint:errorlint // A wrapped EOF is a lost connection.
		s.finish(io.EOF)
		if count == 0 {
			return nil, io.EOF
		}
	default:
		s.finish(err)
		s.end = s.conn.failed(s.ctx, err)
		return nil, s.end
	}
	return s.batch.Flush(), nil
}

func (s *stream) Close() {
	if s.end == nil {
		s.finish(errClosed)
		s.conn.resume()
	}
}

// finish frees the session. An interrupt would doom a write on PostgreSQL and any
// transaction on DuckDB, so the first reads on, and the second drops a result unread anyway.
func (s *stream) finish(end error) {
	c := s.conn
	if end != io.EOF && !c.dialect.Embedded && (!c.open || c.access != Write) { //nolint:errorlint // As in Next.
		s.stop()
		grace, cancel := context.WithTimeout(context.Background(), drainGrace)
		defer cancel()
		s.stop = watch(grace, c.session)
	}
	s.rows.Close()
	s.stop()
	s.end, c.reading = end, nil
}

// untilDone ends a stream with its context.
type untilDone struct {
	ctx context.Context
	Batches
}

func (u untilDone) Next() (arrow.RecordBatch, error) {
	if u.ctx.Err() != nil {
		return nil, interrupted(u.ctx)
	}
	return u.Batches.Next()
}

// Each visits every batch of a stream and then releases it. It does not close the stream.
func Each(rows Batches, visit func(arrow.RecordBatch) error) error {
	for {
		batch, err := rows.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
			return nil
		}
		if err != nil {
			return err
		}
		err = visit(batch)
		batch.Release()
		if err != nil {
			return err
		}
	}
}

// Texts runs a query of a catalog, whose columns are all text. NULL reads as "".
func Texts(session Session, sql string, columns int) ([][]string, error) {
	types := make([]schema.Type, columns)
	for i := range types {
		types[i] = schema.Type{Base: schema.LongText}
	}
	rows, err := session.Query(sql, types)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	builder := NewBuilder(types)
	for err == nil {
		_, err = rows.Scan(builder)
	}
	if err != io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
		return nil, err
	}
	batch := builder.Flush()
	texts := make([][]string, batch.NumRows())
	for row := range texts {
		for _, column := range batch.Columns() {
			texts[row] = append(texts[row], Cell(column, row, schema.KindText).Text())
		}
	}
	return texts, nil
}

// QueryTexts is Texts for a query on the router's engine.
func QueryTexts(ctx context.Context, space Workspace, sql string, columns int) (rows [][]string, err error) {
	text := schema.Type{Base: schema.LongText, Collation: schema.DefaultCollation}
	batches, err := space.Query(ctx, sql, slices.Repeat([]schema.Type{text}, columns))
	if err != nil {
		return nil, err
	}
	defer batches.Close()
	err = Each(batches, func(batch arrow.RecordBatch) error {
		for at := range int(batch.NumRows()) {
			var row []string
			for _, column := range batch.Columns() {
				row = append(row, Cell(column, at, schema.KindText).Clone().Text())
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}
