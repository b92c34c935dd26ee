package schema

import (
	"errors"
	"fmt"
	"time"
)

// Assign converts a value as MySQL's strict mode does when it stores it in a column of type to,
// for a session in UTC. AtCell adds the column and the row to its error.
func Assign(v Value, from, to Type) (Value, error) { return Storing{}.Assign(v, from, to) }

// Storing is the session state that the storing of a temporal value depends on.
type Storing struct {
	// Zone is the session's time zone. Nil means UTC.
	Zone *time.Location
	// Now gives a TIME its date. The zero value means the present.
	Now time.Time
}

// CurrentTimestamp is the value that ON UPDATE gives a column of a type.
func (s Storing) CurrentTimestamp(t Type) Value {
	step := time.Second / time.Duration(Pow10(t.Scale).Int64())
	now := s.Now.Truncate(step).UnixMicro()
	if t.Base != Timestamp && s.Zone != nil {
		now = ToZone(now, s.Zone)
	}
	return DateTimeValue(now)
}

// For is the Storing of a value that may be in UTC already.
func (s Storing) For(inUTC bool) Storing {
	if inUTC {
		s.Zone = time.UTC
	}
	return s
}

// Assign is the package's Assign for a session. A datetime is read in the session's zone,
// whatever its type; the result for a TIMESTAMP column is in UTC.
func (s Storing) Assign(v Value, from, to Type) (Value, error) {
	switch {
	case v.IsNull() && to.NotNull:
		return Value{}, &misfit{ErrNotNull, func(c cell) string { return "Column '" + c.column + "' cannot be null" }}
	case v.IsNull():
		return v, nil
	}
	switch kind := to.Kind(); {
	case to.Base == Year:
		return s.assignYear(v, from)
	case to.Base == Bit:
		return assignBit(v, from, to)
	case to.Base == Enum:
		return assignEnum(v, from, to)
	case to.Base == Set:
		return assignSet(v, from, to)
	case kind.Numeric():
		return assignNumber(v, from, to)
	case kind == KindText:
		return assignText(v, from, to)
	case kind == KindBytes:
		return assignBytes(v, from, to)
	case kind.Temporal():
		return s.assignTemporal(v, from, to)
	case kind == KindJSON:
		return assignJSON(v)
	}
	return Value{}, ErrUnsupported.Errorf("no column has the type %s", to)
}

func assignJSON(v Value) (Value, error) {
	syntax := &JSONSyntaxError{Reason: "not a JSON text, may need CAST"}
	switch v.kind {
	case KindJSON:
		return v, nil
	case KindBytes:
		return Value{}, ErrInvalidJSONCharset.Errorf("Cannot create a JSON value from a string with CHARACTER SET 'binary'.")
	case KindText:
		document, err := ParseJSON(v.text)
		if !errors.As(err, &syntax) {
			return document, err
		}
	}
	return Value{}, &misfit{ErrInvalidJSONText, func(c cell) string {
		return fmt.Sprintf("Invalid JSON text: %s in value for column '%s.%s'.", syntax, c.table, c.column)
	}}
}

// cell is the place where a value was to be stored.
type cell struct {
	table, column string
	row           int64
}

// misfit is a value that its column cannot take. Its message is finished once the place is known.
type misfit struct {
	code    Code
	message func(cell) string
}

func (m *misfit) Error() string { return m.Unwrap().Error() }

func (m *misfit) Unwrap() error { return &Error{Code: m.code, Message: m.message(cell{"?", "?", 1})} }

// AtCell names the place in an error from Assign, as MySQL does. Rows count from 1.
func AtCell(err error, table, column string, row int64) error {
	var m *misfit
	if errors.As(err, &m) {
		return &Error{Code: m.code, Message: m.message(cell{table, column, row})}
	}
	return err
}

func misfitBecause(code Code, reason string) error {
	return &misfit{code, func(c cell) string { return fmt.Sprintf("%s for column '%s' at row %d", reason, c.column, c.row) }}
}

var (
	errValueOutOfRange = misfitBecause(ErrValueOutOfRange, "Out of range value")
	errValueTruncated  = misfitBecause(ErrDataTruncated, "Data truncated")
	errValueTooLong    = misfitBecause(ErrDataTooLong, "Data too long")
)

func errIncorrectValue(kind, text string) error {
	return misfitBecause(ErrBadText, fmt.Sprintf("Incorrect %s value: '%.128s'", kind, text))
}
