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
	codeDatabaseExists   = schema.Code{Number: 1007, State: "HY000"}
	codeTooMany          = schema.Code{Number: 1040, State: "08004"}
	codeAccessDenied     = schema.Code{Number: 1045, State: "28000"}
	codeUnknownDatabase  = schema.Code{Number: 1049, State: "42000"}
	codeShutdown         = schema.Code{Number: 1053, State: "08S01"}
	codeSyntax           = schema.Code{Number: 1064, State: "42000"}
	codeUnknownThread    = schema.Code{Number: 1094, State: "HY000"}
	codeNotOwner         = schema.Code{Number: 1095, State: "HY000"}
	codeReadLocked       = schema.Code{Number: 1099, State: "HY000"}
	codeNoSuchGrant      = schema.Code{Number: 1141, State: "42000"}
	codeCommandDenied    = schema.Code{Number: 1142, State: "42000"}
	codePacketTooLarge   = schema.Code{Number: 1153, State: "08S01"}
	codeReadFailed       = schema.Code{Number: 1158, State: "08S01"}
	codeManyRows         = schema.Code{Number: 1172, State: "42000"}
	codeUnknownVariable  = schema.Code{Number: 1193, State: "HY000"}
	codeWidthsDiffer     = schema.Code{Number: 1222, State: "21000"}
	codeGlobalVariable   = schema.Code{Number: 1229, State: "HY000"}
	codeWrongValue       = schema.Code{Number: 1231, State: "42000"}
	codeWrongType        = schema.Code{Number: 1232, State: "42000"}
	codeVariableKind     = schema.Code{Number: 1238, State: "HY000"}
	codeUnknownStatement = schema.Code{Number: 1243, State: "HY000"}
	codeCharsetMismatch  = schema.Code{Number: 1253, State: "42000"}
	codeNotPreparable    = schema.Code{Number: 1295, State: "HY000"}
	codeDoesNotExist     = schema.Code{Number: 1305, State: "42000"}
	codeNoData           = schema.Code{Number: 1329, State: "02000"}
	codeWrongObject      = schema.Code{Number: 1347, State: "HY000"}
	codeManyParameters   = schema.Code{Number: 1390, State: "HY000"}
	codeManyPrepared     = schema.Code{Number: 1461, State: "42000"}
	codeInTransaction    = schema.Code{Number: 1568, State: "25001"}
	codeReadOnly         = schema.Code{Number: 1792, State: "25006"}
	codeTimeout          = schema.Code{Number: 3024, State: "HY000"}
	codeInsecure         = schema.Code{Number: 3159, State: "HY000"}
	codeRoleNotGranted   = schema.Code{Number: 3530, State: "HY000"}
	codeIdle             = schema.Code{Number: 4031, State: "HY000"}
)

var (
	errShutdown      = codeShutdown.Errorf("Server shutdown in progress")
	errInterrupted   = schema.ErrInterrupted.Errorf("Query execution was interrupted")
	errTimeout       = codeTimeout.Errorf("Query execution was interrupted, maximum statement execution time exceeded")
	errTooMany       = codeTooMany.Errorf("Too many connections; close some, or raise max_connections in the topology")
	errCursorOpen    = schema.ErrUnsupported.Errorf("a cursor is reading the snapshot of this transaction; fetch its rows or close it first")
	errManyRows      = codeManyRows.Errorf("Result consisted of more than one row")
	errNoData        = codeNoData.Errorf("No data - zero rows fetched, selected, or processed")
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
