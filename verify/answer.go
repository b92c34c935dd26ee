package verify

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

// Row is a row of a result, with each value as its text.
type Row []sql.NullString

func (r Row) String() string {
	cells := make([]string, len(r))
	for i, cell := range r {
		cells[i] = "NULL"
		if cell.Valid {
			cells[i] = fmt.Sprintf("%.80q", cell.String)
		}
	}
	return "(" + strings.Join(cells, ", ") + ")"
}

// Answer is a result or an error. A large one lies in a temporary file until it is closed.
type Answer struct {
	Names []string
	// Kinds has each column's kind of type, such as integer or text.
	Kinds []string
	Err   error

	rows spool
	// took is the time until the last row was read.
	took time.Duration
}

// Querier is a session on a server.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Ask runs a query, and reads its whole answer.
func Ask(ctx context.Context, server Querier, query string, args ...any) *Answer {
	a, began := &Answer{}, time.Now()
	a.Err = a.read(ctx, server, query, args)
	a.took = time.Since(began)
	return a
}

func (a *Answer) read(ctx context.Context, server Querier, query string, args []any) error {
	rows, err := server.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	for _, column := range columns {
		a.Names = append(a.Names, column.Name())
		a.Kinds = append(a.Kinds, kindOfType(column.DatabaseTypeName()))
	}
	targets := make([]any, len(columns))
	for rows.Next() {
		row := make(Row, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		a.rows.add(entry{Row: row})
	}
	return rows.Err()
}

// Rows gives the rows in the order in which they came.
func (a *Answer) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for e := range a.rows.all() {
			if !yield(e.Row) {
				return
			}
		}
	}
}

// ErrorNumber is 0 for a result, and -1 for a failure that the server did not report.
func (a *Answer) ErrorNumber() int {
	refusal, reported := errors.AsType[*mysql.MySQLError](a.Err)
	switch {
	case reported:
		return int(refusal.Number)
	case a.Err != nil:
		return -1
	}
	return 0
}

// close reports a failure of the temporary file. No comparison with the answer counts after one.
func (a *Answer) close() error { return a.rows.close() }

// kindOfType leaves out the widths, which in MySQL depend on whether its plan has a temporary table.
func kindOfType(name string) string {
	switch {
	case strings.HasSuffix(name, "INT"), name == "YEAR":
		return "integer"
	case name == "FLOAT", name == "DOUBLE":
		return "float"
	case strings.HasSuffix(name, "CHAR"), strings.HasSuffix(name, "TEXT"), name == "ENUM", name == "SET":
		return "text"
	case strings.HasSuffix(name, "BINARY"), strings.HasSuffix(name, "BLOB"), name == "NULL":
		return "bytes"
	case name == "TIMESTAMP":
		return "datetime"
	}
	return strings.ToLower(name)
}

// pairs gives two answers' rows side by side, as far as the shorter goes.
func pairs(a, b *Answer) iter.Seq2[Row, Row] {
	return func(yield func(Row, Row) bool) {
		next, stop := iter.Pull(b.Rows())
		defer stop()
		for row := range a.Rows() {
			other, more := next()
			if !more || !yield(row, other) {
				return
			}
		}
	}
}
