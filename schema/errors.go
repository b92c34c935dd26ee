package schema

import (
	"errors"
	"fmt"
)

// Code is a MySQL error number with its SQLSTATE.
type Code struct {
	Number uint16
	State  string
}

// The codes that several packages raise. One that only a single package raises is declared there.
var (
	ErrUnknown     = Code{1105, "HY000"}
	ErrUnsupported = Code{1235, "42000"}
	ErrOutOfRange  = Code{1690, "22003"}
	ErrDuplicate   = Code{1062, "23000"}
	ErrNoSuchTable = Code{1146, "42S02"}
	ErrNoDatabase  = Code{1046, "3D000"}
	ErrBadField    = Code{1054, "42S22"}
	ErrInterrupted = Code{1317, "70100"}
	ErrDenied      = Code{1142, "42000"}
	ErrShardDown   = Code{1429, "HY000"}
	ErrArguments   = Code{1210, "HY000"}
)

// Error is a failure as a MySQL client should see it.
type Error struct {
	Code    Code
	Message string
	// Redacted, where set, stands for Message in Redact.
	Redacted string
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an error with this code. Give it a cause as an error, not as text, so that Redact can tell the two apart.
func (c Code) Errorf(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	return &Error{Code: c, Message: message, Redacted: c.redactCauses(message, args)}
}

// HasCode reports whether an error is, or wraps, one with this code.
func HasCode(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}
