package schema

import (
	"errors"
	"fmt"
	"slices"
)

// Code is a MySQL error number with its SQLSTATE. All that are in use have a name in codes.go.
type Code struct {
	Number uint16
	State  string
}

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

// HasCode reports whether an error is, or wraps, one with any of these codes.
// Only the number counts, since servers of different kinds and versions differ on some SQLSTATEs.
func HasCode(err error, codes ...Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.ContainsFunc(codes, func(code Code) bool { return code.Number == e.Code.Number })
}
