package router

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// Result is the answer to a statement: rows, or the count of rows changed.
type Result struct {
	Fields []bind.Field
	// Rows has one column per field, and must be closed. A number's column may hold its text.
	// It is nil for a statement that returns no rows.
	Rows     backends.Batches
	Affected uint64
	InsertID uint64
	// Unchanged counts the rows that a write found and left as they were.
	Unchanged uint64
	// Generated says that AUTO_INCREMENT gave out InsertID.
	Generated bool
	Warnings  []error
	// Cached says that the rows come from the result cache.
	Cached bool

	// skipped is the offset of a query's LIMIT, and counted is set under SQL_CALC_FOUND_ROWS.
	skipped int64
	counted *countedRows
}

var textType = schema.Type{Base: schema.MediumText, Collation: schema.DefaultCollation}

func textFields(names ...string) []bind.Field {
	return algebra.Map(names, func(name string) bind.Field { return bind.Field{Name: name, Type: textType} })
}

func textResult(names []string, rows [][]string) *Result {
	builder := backends.NewBuilder(slices.Repeat([]schema.Type{textType}, len(names)))
	for _, row := range rows {
		builder.AppendRow(algebra.Map(row, schema.TextValue))
	}
	return &Result{Fields: textFields(names...), Rows: backends.BatchesOf(builder.Flush())}
}
