package endpoint

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dolthub/vitess/go/sqltypes"
	querypb "github.com/dolthub/vitess/go/vt/proto/query"

	"kintsugi/backends"
	"kintsugi/router"
	"kintsugi/schema"
)

const (
	// holdBack is how much of a result must exist before any is sent, so that
	// all but the largest statements fail without having shown a row.
	holdBack = 4 << 20
	// Rows go to the listener in chunks of about this much text, or this many cells.
	chunkBytes = 64 << 10
	chunkCells = 4096
)

// reply is the way back to the client for one statement.
type reply struct {
	send   func(*sqltypes.Result) error
	binary bool
	// cursor means that the listener keeps what is sent until the client fetches it,
	// and serves other commands from the first send on.
	cursor bool
	// release hands the session back for the next command.
	release func()
	started bool
}

func (r *reply) deliver(result *sqltypes.Result) error {
	if r.cursor && !r.started {
		r.release()
	}
	r.started = true
	return r.send(result)
}

// send writes a result. It takes the next batch only when the client has taken the last.
func (s *session) send(ctx context.Context, result *router.Result, out *reply) error {
	if result.Rows == nil {
		s.rowCount = int64(result.Affected)
		if result.InsertID != 0 {
			s.lastInsertID = result.InsertID
		}
		return out.deliver(&sqltypes.Result{RowsAffected: result.Affected, InsertID: result.InsertID})
	}
	defer result.Rows.Close()
	s.rowCount = -1
	w := s.newRowWriter(result, out)
	defer w.close()

	var held []arrow.RecordBatch
	release := func() {
		for _, batch := range held {
			batch.Release()
		}
		held = held[:0]
	}
	defer release()
	for size, ended := 0, false; !ended; {
		batch, err := result.Rows.Next()
		if ended = errors.Is(err, io.EOF); !ended {
			if err != nil {
				return err
			}
			held = append(held, batch)
			if size += sizeOf(batch); size < holdBack {
				continue
			}
		}
		for _, batch := range held {
			if err := w.write(ctx, batch); err != nil {
				return err
			}
		}
		release()
	}
	if !out.cursor {
		s.foundRows = w.count
	}
	return w.flush()
}

func sizeOf(batch arrow.RecordBatch) (size int) {
	for _, column := range batch.Columns() {
		size += int(column.Data().SizeInBytes())
	}
	return size
}

// chunk is some rows in the listener's form. The cells point into text.
type chunk struct {
	result sqltypes.Result
	cells  []sqltypes.Value
	text   []byte
}

var chunks = sync.Pool{New: func() any { return &chunk{} }}

type wireColumn struct {
	schema.Type
	kind schema.Kind
	wire querypb.Type
	// recode is the character set to convert to, unless UTF-8 will do.
	recode encoding
}

type rowWriter struct {
	*chunk
	out     *reply
	fields  []*querypb.Field
	columns []wireColumn
	count   int64
}

func (s *session) newRowWriter(result *router.Result, out *reply) *rowWriter {
	w := &rowWriter{chunk: chunks.Get().(*chunk), out: out, fields: s.wireFields(result.Fields), columns: make([]wireColumn, len(result.Fields))}
	for i, f := range result.Fields {
		e := s.encodingOf(f)
		w.columns[i] = wireColumn{f.Type, f.Type.Kind(), w.fields[i].Type, when(!e.holdsUTF8(), e)}
	}
	return w
}

func (w *rowWriter) write(ctx context.Context, batch arrow.RecordBatch) error {
	arrays := batch.Columns()
	for row := range int(batch.NumRows()) {
		if len(w.text) >= chunkBytes || len(w.cells) >= chunkCells {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := w.flush(); err != nil {
				return err
			}
		}
		first := len(w.cells)
		for i := range w.columns {
			column := &w.columns[i]
			w.cells = append(w.cells, w.encode(column, backends.Cell(arrays[i], row, column.kind)))
		}
		w.result.Rows = append(w.result.Rows, w.cells[first:])
	}
	w.count += batch.NumRows()
	return nil
}

// encode spells a value as text, from which the listener also makes binary rows.
func (w *rowWriter) encode(column *wireColumn, v schema.Value) sqltypes.Value {
	start := len(w.text)
	switch {
	case v.IsNull():
		return sqltypes.NULL
	case column.recode != unconverted:
		w.text = append(w.text, column.recode.fromUTF8(v.Text())...)
	case column.Base == schema.Float && w.out.binary: // A FLOAT's text has only six digits.
		w.text = strconv.AppendFloat(w.text, v.Float(), 'g', -1, 32)
	default:
		w.text = schema.AppendFormat(w.text, v, column.Type)
	}
	return sqltypes.MakeTrusted(column.wire, w.text[start:])
}

func (w *rowWriter) flush() error {
	w.result.Fields = w.fields
	err := w.out.deliver(&w.result)
	if w.out.cursor {
		w.chunk = &chunk{}
	}
	w.empty()
	return err
}

func (c *chunk) empty() {
	clear(c.cells)
	c.result, c.cells, c.text = sqltypes.Result{Rows: c.result.Rows[:0]}, c.cells[:0], c.text[:0]
}

func (w *rowWriter) close() {
	if cap(w.text) <= 4*chunkBytes {
		w.empty()
		chunks.Put(w.chunk)
	}
}
