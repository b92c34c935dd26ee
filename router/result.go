package router

import (
	"kintsugi/backends"
	"kintsugi/router/bind"
)

// Result is the answer to a statement: rows, or the count of rows changed.
type Result struct {
	Fields []bind.Field
	// Rows has one column per field, and must be closed. It is nil for a statement that returns no rows.
	Rows     backends.Batches
	Affected uint64
	InsertID uint64
}
