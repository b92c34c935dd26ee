package endpoint

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/dolthub/vitess/go/mysql"

	"kintsugi/router/activity"
	"kintsugi/router/session"
	"kintsugi/schema"
)

var (
	errShutdown   = schema.ErrServerShutdown.Errorf("Server shutdown in progress")
	errCursorOpen = schema.ErrUnsupported.Errorf("a cursor is reading the snapshot of this transaction; fetch its " +
		"rows or close it first")
	errCursorAssigns = schema.ErrUnsupported.Errorf(":= is not supported in a large result that is read through a " +
		"cursor; read it without one")
)

// wireError is the only kind of error whose number the listener passes on.
func wireError(err error) *mysql.SQLError {
	reported := session.Reported(err)
	return &mysql.SQLError{Num: int(reported.Code.Number), State: reported.Code.State, Message: reported.Message}
}

// report puts an error, if there is one, in the listener's form and the client's character set.
func (c *connection) report(err error) error {
	if err == nil {
		return nil
	}
	return c.encodeError(err)
}

func (c *connection) encodeError(err error) *mysql.SQLError {
	failure := wireError(err)
	failure.Message = c.session.Options().Results.FromUTF8(failure.Message)
	return failure
}

// redact gives a statement's error as the account may see it. What a reader is not shown goes to the log.
func (a *account) redact(err error, connection uint32) error {
	if err == nil {
		return nil
	}
	shown := session.ErrorText(a.User, err)
	if shown == err.Error() {
		return err
	}
	whole := session.Reported(err)
	slog.Info("a reader's error was redacted", "user", a.Name, "connection", connection, "error", activity.WithoutPasswords(whole.Message))
	return whole.Code.Errorf("%s; the router's log has the details", shown)
}

// recoverPanic turns a panic into the failure of one statement.
func recoverPanic(ctx context.Context, work func(context.Context) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a statement panicked", "cause", cause, "stack", string(debug.Stack()))
			err = schema.ErrUnknown.Confidential("internal error",
				fmt.Sprintf("internal error: %v; this is a bug in Kintsugi, and the router's log has the details", cause))
		}
	}()
	return work(ctx)
}
