package endpoint

import (
	"context"
	"fmt"
	"io"
	"maps"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dolthub/vitess/go/mysql"
	"github.com/dolthub/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/backends"
	"kintsugi/router"
	"kintsugi/schema"
)

// holdBack is how much of a result must exist before any is sent, so that
// all but the largest statements fail without having shown a row.
const holdBack = 4 << 20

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

// sendOutcome answers a statement that has no rows.
func (s *session) sendOutcome(st *statement, result *router.Result, out *reply) error {
	outcome := &sqltypes.Result{RowsAffected: result.Affected, InsertID: result.InsertID}
	if s.conn.Capabilities&mysql.CapabilityClientFoundRows != 0 {
		outcome.RowsAffected += result.Unchanged
	}
	if _, ok := st.AST.(*sqlparser.Update); ok {
		outcome.Info = fmt.Sprintf("Rows matched: %d  Changed: %d  Warnings: 0", result.Affected+result.Unchanged, result.Affected)
	}
	if s.rowCount = int64(outcome.RowsAffected); result.Generated {
		s.lastInsertID = result.InsertID
	}
	return out.deliver(outcome)
}

type rowWriter interface {
	write(context.Context, arrow.RecordBatch) error
	finish() error
}

func (s *session) newRowWriter(result *router.Result, out *reply) rowWriter {
	fields, columns := s.wireFields(result.Fields), make([]wireColumn, len(result.Fields))
	for i, f := range result.Fields {
		e := s.encodingOf(f)
		if f.Type.Base == schema.JSON { // MySQL converts it, even where it calls it binary.
			e = s.results
		}
		columns[i] = wireColumn{f.Type, f.Type.Kind(), fields[i].Type, when(!e.holdsUTF8(), e)}
	}
	if out.cursor {
		return &cursorWriter{out, fields, columns}
	}
	return &packetWriter{s.conn, s.link, out, fields, columns}
}

// sendRows takes the next batch only when the client has taken the last.
func (s *session) sendRows(ctx context.Context, result *router.Result, out *reply) error {
	s.rowCount, s.foundRows = -1, schema.Value{}
	rows := s.assigning(result)
	closeRows := result.Rows.Close
	if out.cursor {
		s.cursorReads.Store(true)
		closeRows = sync.OnceFunc(func() {
			result.Rows.Close()
			s.cursorReads.Store(false)
		})
	}
	defer closeRows()
	w := s.newRowWriter(result, out)
	var held []arrow.RecordBatch
	release := func() {
		for _, batch := range held {
			batch.Release()
		}
		held = held[:0]
	}
	defer release()
	count := int64(0)
	for size, ended := 0, false; !ended; release() {
		for len(held) == 0 || size < holdBack {
			batch, err := rows.Next()
			if ended = err == io.EOF; ended { //nolint:errorlint // A wrapped EOF is a lost connection.
				break
			} else if err != nil {
				return err
			}
			held, size, count = append(held, batch), size+backends.Size(batch), count+batch.NumRows()
		}
		// Once a cursor has started, the session belongs to the commands that follow.
		if ended && (!out.cursor || !out.started) {
			s.noteFoundRows(result, count)
			maps.Copy(s.userVariables, rows.values)
		} else if out.cursor && len(rows.values) > 0 {
			return errCursorAssigns
		}
		if ended && out.cursor {
			closeRows() // The shards need not wait for the client to fetch.
		}
		for _, batch := range held {
			if err := w.write(ctx, batch); err != nil {
				return err
			}
		}
	}
	return w.finish()
}
