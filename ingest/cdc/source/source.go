// Package source is what a pipeline needs of a database that it follows: its tables, their rows, and its log.
package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"kintsugi/schema"
)

// Source is one database. Its positions are text that only it reads. One goroutine at a time uses it, but for Acknowledge.
type Source interface {
	// List gives the tables that the account may read, in order of name. It leaves out views, partitions and child tables.
	List(ctx context.Context) ([]Listed, error)
	// Describe checks that the server is set up to be followed, and describes the tables of these names, in order.
	Describe(ctx context.Context, names []string) ([]*Table, error)
	// Compare gives the fingerprint of a table's read columns, as they were last described. It also says
	// what has changed their values, unseen by the log, since an earlier fingerprint, which may be nil.
	Compare(ctx context.Context, table *Table, earlier Fingerprint) (now Fingerprint, missed string, err error)
	// Enlist has the log carry the changes of tables that have no Identity yet.
	Enlist(ctx context.Context, tables []*Table) error
	// Start has the log kept from now on. Every change before the position that it returns is visible to Copy.
	Start(ctx context.Context) (position string, err error)
	// Check fails if the log after a position cannot be had: with ErrLogLost, if the source is the same and has only let it go.
	Check(ctx context.Context, position string) error
	// Copy visits at most limit rows, in the order of a unique key, that come after a cursor, which is nil at first.
	// It returns the next cursor, or nil if no rows are left.
	Copy(ctx context.Context, table *Table, key []int, after Cursor, limit int, visit func(Row) error) (Cursor, error)
	// Follow passes on the tables' changes after a position, in the order of their commits, until it fails.
	Follow(ctx context.Context, tables []*Table, position string, handler Handler) error
	// Head is a position after every commit that has been made. It may be called while Follow runs, once that has given a Mark.
	Head(ctx context.Context) (string, error)
	// Order is negative if a position that Follow gave has yet to reach a head, and positive if it has gone past.
	Order(position, head string) int
	// Confirm fails unless the tables are as they were described, and the account sees every row. It may be called as Head is.
	Confirm(ctx context.Context, tables []*Table) error
	// Retain has the log carry no other tables for this pipeline. Without any, it removes all that Enlist and Start have made.
	Retain(ctx context.Context, tables []*Table) error
	// Acknowledge says that the log up to a position will never be asked for again.
	Acknowledge(position string)
	// Relieve gives up the log that a stopped pipeline holds back, if that endangers the source's disk.
	Relieve(ctx context.Context) error
	Close()
}

// Listed is a table by name.
type Listed struct {
	// From is the name that Describe takes. It is Name for a table that needs no schema.
	From, Schema, Name string
}

// Fingerprint is what a source notes of a table's definition. Only that source reads it.
type Fingerprint = json.RawMessage

// Cursor holds the key of the last row that was copied, as its source spells it.
type Cursor [][]byte

// Table is a table of a source, in MySQL's types. Its indexes are the unique keys that hold after every single change.
type Table struct {
	schema.Table
	// Identity differs if the log may have missed changes, as when the table was dropped and made again.
	// It is empty until the table is enlisted.
	Identity string
	// Version differs after a change to the definition that the other fields do not show.
	Version string
	Logged  []Logged
	// FullImages is the statement that has the log carry whole rows.
	FullImages string
	// Read marks the columns whose values are wanted. The pipeline sets it.
	Read []bool
}

// Logged says how a column appears in the log.
type Logged struct {
	// Identity differs between a column and a later one of the same name.
	Identity string
	// NoOld says that the log leaves out the value that a row had, and NoUnchanged a large one that an update keeps.
	NoOld, NoUnchanged bool
	// Generated is the expression of a generated column. Never says that the log has none of its values.
	Generated string
	Never     bool
}

// Row has a value for each column that is read. The values belong to the row.
type Row struct {
	Values []schema.Value
	// Faults says, by column, why a value is not there. That matters only to an expression that reads it.
	Faults map[int]error
}

// NewRow is a row of NULLs.
func (t *Table) NewRow() Row { return Row{Values: make([]schema.Value, len(t.Columns))} }

// Set gives a column a value, or a fault.
func (r *Row) Set(column int, v schema.Value, fault error) {
	if fault == nil {
		r.Values[column] = v
		return
	}
	if r.Faults == nil {
		r.Faults = map[int]error{}
	}
	r.Faults[column] = fault
}

// ErrInvalid is the fault of a value that Kintsugi's types lack, such as a zero date or NaN.
var ErrInvalid = errors.New("a value that Kintsugi cannot hold")

// Invalid is ErrInvalid with the value's text.
func Invalid(text string) error { return fmt.Errorf("'%.60s', %w", text, ErrInvalid) }

// ErrAbsent is the fault of a value that the log left out.
var ErrAbsent = errors.New("no value in the log")

// ErrUnchanged is ErrAbsent for a large value that an update has left as it was.
var ErrUnchanged = fmt.Errorf("%w", ErrAbsent)

// Kind is what a change does.
type Kind uint8

// The kinds of change.
const (
	Insert Kind = iota
	Update
	Delete
	Truncate
	// Unlogged changes values, or the table itself, without the rows being in the log.
	Unlogged
)

// Change is one change of one table.
type Change struct {
	Table         *Table
	Kind          Kind
	Before, After Row
	// Committed is when the source committed the transaction.
	Committed time.Time
	// An Unlogged change has a Cause. It may reach only some Columns, by name.
	Cause   string
	Columns []string
}

// Mark is a place between two transactions.
type Mark struct {
	Position string
	// AsOf is a time before which no later change was committed. It is zero where none is known.
	AsOf time.Time
	// Passed says that the log has passed all that was committed when Follow began.
	Passed bool
}

// Handler takes the log. Marks keep coming while the source is idle.
type Handler interface {
	Change(*Change) error
	Mark(Mark) error
}

// ErrAltered ends Follow when a table no longer is as it was described.
var ErrAltered = errors.New("a table was altered")

// ErrLogLost says that the source no longer has log that the pipeline has not read.
var ErrLogLost = errors.New("the source no longer has the log")

// Stop is a failure that lasts until a person acts. Any other may pass by itself.
type Stop struct{ Cause error }

func (s *Stop) Error() string { return s.Cause.Error() }
func (s *Stop) Unwrap() error { return s.Cause }

// Stopf makes a Stop. Its message gives the remedy.
func Stopf(format string, args ...any) error { return &Stop{fmt.Errorf(format, args...)} }

// CopyAgain is the remedy where the pipeline cannot tell that a new copy is what its owner wants.
const CopyAgain = "have the tables copied again, by CALL kintsugi_pipeline('NAME', 'copy') or a higher generation in the topology"
