package schema

import (
	"errors"
	"fmt"
	"strings"
)

// Confidential makes an error whose message may name a server, an account, a database or a file, as anything that
// an engine says may. The summary stands for it in Redact.
func (c Code) Confidential(summary, message string) error {
	return &Error{Code: c, Message: message, Redacted: summary}
}

// Redact gives an error's message as those who are not admins may see it. Only the text of an Error is shown,
// and not what is wrapped around it, so an error from the system or a library never gets through.
func Redact(err error) string {
	e, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		return "a failure that only an admin may read"
	case e.Redacted != "":
		return e.Redacted
	case e.Code == ErrShardDown:
		return "a server cannot be reached"
	}
	return e.Message
}

// AboutValues reports whether the SQLSTATE is that of a bad value, or of a wrong number of them.
func (c Code) AboutValues() bool {
	return strings.HasPrefix(c.State, "21") || strings.HasPrefix(c.State, "22")
}

// redactCauses gives what Redact is to say of a message that quotes other errors, or "" if they hide nothing.
func (c Code) redactCauses(message string, args []any) string {
	if c == ErrShardDown || c == ErrSyntax || c.AboutValues() {
		return "" // Redact hides all of the first kind. The causes of the others speak only of the statement.
	}
	redacted := message
	for _, arg := range args {
		if cause, ok := arg.(error); ok {
			redacted = strings.ReplaceAll(redacted, fmt.Sprint(cause), Redact(cause))
		}
	}
	if redacted == message {
		return ""
	}
	return redacted
}
