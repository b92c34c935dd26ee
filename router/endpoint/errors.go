package endpoint

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/dolthub/vitess/go/mysql"

	"kintsugi/schema"
)

var (
	errShutdown      = schema.ErrServerShutdown.Errorf("Server shutdown in progress")
	errInterrupted   = schema.ErrInterrupted.Errorf("Query execution was interrupted")
	errTimeout       = schema.ErrQueryTimeout.Errorf("Query execution was interrupted, maximum statement execution time exceeded")
	errTooMany       = schema.ErrTooManyConnections.Errorf("Too many connections; close some, or raise max_connections in the topology")
	errCursorOpen    = schema.ErrUnsupported.Errorf("a cursor is reading the snapshot of this transaction; fetch its rows or close it first")
	errManyRows      = schema.ErrTooManyRows.Errorf("Result consisted of more than one row")
	errNoData        = schema.ErrNoData.Errorf("No data - zero rows fetched, selected, or processed")
	errCursorAssigns = schema.ErrUnsupported.Errorf(":= is not supported in a large result that is read through a cursor; read it without one")
	errNoDatabase    = schema.ErrNoDatabase.Errorf("No database selected")
)

// maxMessage keeps an error that quotes its statement within one modest packet.
const maxMessage = 4096

// wireError is the only kind of error whose number the listener passes on.
func wireError(err error) *mysql.SQLError {
	code := schema.ErrUnknown
	if known, ok := errors.AsType[*schema.Error](err); ok {
		code = known.Code
	}
	return &mysql.SQLError{Num: int(code.Number), State: code.State, Message: clip(err.Error(), maxMessage)}
}

// guarded turns a panic into the failure of one statement.
func guarded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a statement panicked", "cause", cause, "stack", string(debug.Stack()))
			err = schema.ErrUnknown.Confidential("internal error",
				fmt.Sprintf("internal error: %v; this is a bug in Kintsugi, and the router's log has the details", cause))
		}
	}()
	return work()
}
