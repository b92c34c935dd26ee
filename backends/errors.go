package backends

import (
	"cmp"
	"context"
	"errors"

	"kintsugi/schema"
)

// IsDenied reports whether a shard refused a statement because the account or the server is read-only.
func IsDenied(err error) bool {
	return schema.HasCode(err, schema.ErrDenied, schema.ErrDatabaseDenied, schema.ErrColumnDenied, schema.ErrPrivilegeNeeded,
		schema.ErrReadOnlyServer, schema.ErrReadOnlyTransaction, schema.ErrReadOnlyMode)
}

// Caused is a failure as the client sees it, in which errors.Is still finds the cause.
func Caused(code schema.Code, message string, cause error) error {
	shown := &schema.Error{Code: code, Message: message}
	if errors.As(cause, new(*schema.Error)) && schema.Redact(cause) != cause.Error() {
		shown.Redacted = schema.Redact(cause)
	}
	return &causedError{shown, cause}
}

// summaries say what an engine's error means, for those who may not read it.
var summaries = map[uint16]string{
	schema.ErrNoSuchTable.Number: "a table is missing",
	schema.ErrBadField.Number:    "a column is missing",
	schema.ErrInterrupted.Number: "Query execution was interrupted",
	schema.ErrDenied.Number:      "the router's account lacks a privilege",
	schema.ErrOutOfMemory.Number: "the engine is out of memory",
}

// EngineError carries an engine's own words. Unless they are about the query's values, they may name a host, an account or a file.
func EngineError(code schema.Code, message string) error {
	aboutRegexp := code.Number >= schema.ErrRegexpBufferOverflow.Number && code.Number <= schema.ErrRegexpPatternTooBig.Number
	if code.AboutValues() || code == schema.ErrBadText || aboutRegexp {
		return code.Errorf("%s", message)
	}
	return code.Confidential(cmp.Or(summaries[code.Number], "the engine refused the query"), message)
}

type causedError struct {
	shown *schema.Error
	cause error
}

func (e *causedError) Error() string   { return e.shown.Message }
func (e *causedError) Unwrap() []error { return []error{e.shown, e.cause} }

// Unreached is the failure of a dial. Refused says that the server itself gave the error.
func Unreached(message string, refused bool) error {
	if refused {
		return Caused(schema.ErrShardDown, message, errRefused)
	}
	return &schema.Error{Code: schema.ErrShardDown, Message: message}
}

// ErrUnsupportedServer is the cause of a dial that has found a product or a version with no dialect.
var ErrUnsupportedServer = errors.New("the server is not supported")

// Unsupported is the failure of such a dial.
func Unsupported(address string, refusal error) error {
	message := "cannot use the server at " + address + ": " + refusal.Error()
	return Caused(schema.ErrShardDown, message, errors.Join(errRefused, ErrUnsupportedServer))
}

// interrupted is the failure of work whose context has ended.
func interrupted(ctx context.Context) error {
	cause := context.Cause(ctx)
	var failure *schema.Error
	if errors.As(cause, &failure) {
		return cause
	}
	return Caused(schema.ErrInterrupted, "Query execution was interrupted", cause)
}

// Duplicate is MySQL's error for a row that breaks a unique key.
func Duplicate(t *schema.Table, index schema.Index, cell func(ordinal int) schema.Value) error {
	var entry []byte
	for i, ordinal := range index.Columns {
		if i > 0 {
			entry = append(entry, '-')
		}
		entry = schema.AppendFormat(entry, cell(ordinal), t.Columns[ordinal].Type)
	}
	name := index.Name
	if index.Primary {
		name = "PRIMARY"
	}
	return schema.ErrDuplicate.Errorf("Duplicate entry '%.192s' for key '%s.%s'", entry, t.Name, name)
}
