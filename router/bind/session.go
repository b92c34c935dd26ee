package bind

import (
	"context"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Session is the state of a client's connection that a statement can read.
type Session interface {
	// Database is the default database, or "" where none is selected.
	Database() string
	// System reads a system variable by its lower-case name. An unknown one is MySQL's error 1193.
	System(name string, global bool) (*algebra.Const, error)
	// User reads a user variable by its lower-case name. One that was never set is NULL.
	User(name string) *algebra.Const
	// Info answers a function that describes the session, such as database, user or version,
	// by its lower-case name. It returns nil for any other name.
	Info(name string) *algebra.Const
	// SystemTable reads a table of information_schema or its like. It returns a nil table where there is none.
	SystemTable(ctx context.Context, database, name string) (*schema.Table, [][]schema.Value, error)
}
