package endpoint

import (
	"context"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dolthub/vitess/go/sqltypes"

	"kintsugi/backends"
	"kintsugi/router/bind"
	"kintsugi/router/session"
)

// holdBack is how much of a result must exist before any is sent, so that
// all but the largest statements fail without having shown a row.
const holdBack = 4 << 20

// reply is the way back to the client for one statement.
type reply struct {
	to     *connection
	send   func(*sqltypes.Result) error
	binary bool
	// cursor means that the listener keeps what is sent until the client fetches it,
	// and serves other commands from the first send on.
	cursor  bool
	started bool
}

// detached reports whether the session has moved on to other commands. The reply may then no longer use it.
func (r *reply) detached() bool { return r.cursor && r.started }

func (r *reply) deliver(result *sqltypes.Result) error {
	if r.cursor && !r.started {
		r.to.endCommand(nil)
	}
	r.started = true
	return r.send(result)
}

func (r *reply) sendAnswer(ctx context.Context, answer session.Answer) error {
	r.to.followSession()
	if answer.Rows == nil {
		return r.deliver(&sqltypes.Result{RowsAffected: answer.Affected, InsertID: answer.InsertID, Info: answer.Info})
	}
	return r.sendRows(ctx, answer.Fields, answer.Rows)
}

// fail sees to it that a failed statement never looks complete, and returns what to tell the listener.
func (r *reply) fail(err error) error {
	if r.detached() {
		return err // The listener hangs up.
	}
	failure := r.to.encodeError(err)
	if !r.cursor && !r.started {
		return failure
	}
	if err := r.to.conn.FlushBuffer(); err != nil {
		return failure
	}
	// The listener would hang up after a row, and say only "missing result set" of a cursor.
	r.to.link.failWith(failure)
	return nil
}

type rowWriter interface {
	write(context.Context, arrow.RecordBatch) error
	finish() error
}

func (r *reply) newRowWriter(shown []bind.Field) rowWriter {
	encoder := r.to.fieldEncoder()
	fields, columns := encoder.wireFields(shown), encoder.wireColumns(shown)
	if r.cursor {
		return &cursorWriter{r, fields, columns}
	}
	return &packetWriter{r.to.conn, r.to.link, r, fields, columns}
}

// sendRows takes the next batch only when the client has taken the last.
func (r *reply) sendRows(ctx context.Context, fields []bind.Field, rows *session.Rows) error {
	closeRows := rows.Close
	if r.cursor {
		r.to.cursorReads.Store(true)
		closeRows = sync.OnceFunc(func() {
			rows.Close()
			r.to.cursorReads.Store(false)
		})
	}
	defer closeRows()
	w := r.newRowWriter(fields)
	for least := holdBack; ; least = 0 {
		batches, ended, err := readAhead(rows, least)
		switch {
		case err != nil:
		case ended && !r.detached():
			rows.Finish()
		case r.cursor && rows.Assigns():
			err = errCursorAssigns
		}
		if ended && r.cursor {
			closeRows() // The shards need not wait for the client to fetch.
		}
		for _, batch := range batches {
			if err == nil {
				err = w.write(ctx, batch)
			}
			batch.Release()
		}
		if err != nil {
			return err
		}
		if ended {
			return w.finish()
		}
	}
}

// readAhead takes one batch, and more until they have so many bytes. The caller releases them, also after an error.
func readAhead(rows backends.Batches, least int) (batches []arrow.RecordBatch, ended bool, err error) {
	for size := 0; len(batches) == 0 || size < least; {
		batch, err := rows.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
			return batches, true, nil
		}
		if err != nil {
			return batches, false, err
		}
		batches = append(batches, batch)
		size += backends.Size(batch)
	}
	return batches, false, nil
}
