package session

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"kintsugi/router"
	"kintsugi/schema"
	"kintsugi/txn"
)

var (
	// ErrInterrupted ends a statement that was killed, or whose client has gone.
	ErrInterrupted = schema.ErrInterrupted.Errorf("Query execution was interrupted")
	// ErrTooMany refuses a connection.
	ErrTooMany = schema.ErrTooManyConnections.Errorf("Too many connections; close some, or raise max_connections in the topology")

	errTimeout    = schema.ErrQueryTimeout.Errorf("Query execution was interrupted, maximum statement execution time exceeded")
	errNoDatabase = schema.ErrNoDatabase.Errorf("No database selected")
)

// maxMessage keeps an error that quotes its statement within one modest packet.
const maxMessage = 4096

// Reported is an error as a client gets it: with a code, and cut to a modest length.
func Reported(err error) schema.Error {
	code := schema.ErrUnknown
	if known, ok := errors.AsType[*schema.Error](err); ok {
		code = known.Code
	}
	return schema.Error{Code: code, Message: clip(err.Error(), maxMessage)}
}

// CauseOf gives the reason why a statement was stopped, unless the statement may have committed all the same.
func CauseOf(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && !schema.HasCode(err, txn.ErrInDoubt) {
		return context.Cause(ctx)
	}
	return err
}

// diagnostics is what the last statement left behind.
type diagnostics struct {
	conditions []condition
	warnings   atomic.Int32
	insertID   uint64
	rowCount   int64
	// foundRows is NULL where it is not known.
	foundRows schema.Value
}

// condition is a row of SHOW WARNINGS.
type condition struct {
	level string
	cause schema.Error
}

func (d *diagnostics) reset() {
	d.conditions = nil
	d.insertID, d.rowCount, d.foundRows = 0, 0, schema.IntValue(0)
}

func (d *diagnostics) warn(err error) {
	d.conditions = append(d.conditions, condition{"Warning", Reported(err)})
	d.warnings.Add(1)
}

func (d *diagnostics) errors() []condition {
	return slices.DeleteFunc(slices.Clone(d.conditions), func(c condition) bool { return c.level != "Error" })
}

func (d *diagnostics) noteFoundRows(result *router.Result, read int64) {
	found, known := result.FoundRows(read)
	d.foundRows = when(known, schema.IntValue(found))
}
