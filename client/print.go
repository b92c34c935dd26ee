package client

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"kintsugi/schema"
)

// Format is a way to print rows. It serves as a flag's value.
type Format string

// The formats.
const (
	Table Format = "table"
	// CSV keeps a spreadsheet from taking text for a formula. RawCSV leaves text as it is.
	CSV       Format = "csv"
	RawCSV    Format = "raw-csv"
	JSON      Format = "json"
	JSONLines Format = "jsonl"
	Parquet   Format = "parquet"
	Arrow     Format = "arrow"
)

// printer writes one result. A failed write shows when the buffer is flushed.
type printer interface {
	row(cells []sql.NullString)
	end()
}

var printers = map[Format]func(*bufio.Writer, []column) printer{
	Table:     newTablePrinter,
	CSV:       func(out *bufio.Writer, columns []column) printer { return newCSVPrinter(out, columns, true) },
	RawCSV:    func(out *bufio.Writer, columns []column) printer { return newCSVPrinter(out, columns, false) },
	JSON:      newJSONPrinter,
	JSONLines: newJSONLinesPrinter,
}

// Set reads a format's name.
func (f *Format) Set(name string) error {
	format := Format(strings.ToLower(name))
	if printers[format] == nil && format != Parquet && format != Arrow {
		return fmt.Errorf("use %s, %s, %s, %s, %s, %s or %s", Table, CSV, RawCSV, JSON, JSONLines, Parquet, Arrow)
	}
	*f = format
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (*Format) Type() string { return "FORMAT" }

type class uint8

const (
	text class = iota
	number
	temporal
	binary
	document
)

type column struct {
	name  string
	class class
}

func baseOf(t *sql.ColumnType) schema.Base {
	base, _ := schema.BaseNamed(strings.ToLower(strings.TrimPrefix(t.DatabaseTypeName(), "UNSIGNED ")))
	return base
}

func classOf(t *sql.ColumnType) class {
	base := baseOf(t)
	switch kind := (schema.Type{Base: base}).Kind(); {
	case base == schema.Bit, kind == schema.KindBytes:
		return binary
	case kind.Numeric():
		return number
	case kind.Temporal():
		return temporal
	case kind == schema.KindJSON:
		return document
	}
	return text
}

// Print runs statements in one session, and writes the rows of each as they arrive.
func Print(ctx context.Context, out io.Writer, db *sql.DB, statements string, format Format) error {
	switch format {
	case Parquet:
		return errors.New("a Parquet file is not written to standard output; give --output FILE")
	case Arrow:
		return withBatches(ctx, db, statements, func(batches *batcher) error { return writeArrow(out, batches) })
	}
	buffer := bufio.NewWriter(out)
	return eachResult(ctx, db, statements, func(rows *sql.Rows, types []*sql.ColumnType) error {
		return errors.Join(printResult(buffer, rows, columnsOf(types), format), buffer.Flush())
	})
}

// eachResult visits the results that have columns.
func eachResult(ctx context.Context, db *sql.DB, statements string, visit func(*sql.Rows, []*sql.ColumnType) error) error {
	rows, err := db.QueryContext(ctx, statements)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for more := true; more; more = rows.NextResultSet() {
		types, err := rows.ColumnTypes()
		if err == nil && len(types) > 0 {
			err = visit(rows, types)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

func eachRow(rows *sql.Rows, width int, visit func(values []any) error) error {
	values, targets := make([]any, width), make([]any, width)
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := visit(values); err != nil {
			return err
		}
	}
	return rows.Err()
}

func columnsOf(types []*sql.ColumnType) []column {
	columns := make([]column, len(types))
	for i, t := range types {
		columns[i] = column{t.Name(), classOf(t)}
	}
	return columns
}

func printResult(out *bufio.Writer, rows *sql.Rows, columns []column, format Format) error {
	p, cells := printers[format](out, columns), make([]sql.NullString, len(columns))
	err := eachRow(rows, len(columns), func(values []any) error {
		for i, value := range values {
			cells[i] = sql.NullString{String: spell(value, columns[i].class), Valid: value != nil}
		}
		p.row(cells)
		return nil
	})
	// A result that broke off gets no ending, so that it cannot pass for a whole one.
	if err == nil {
		p.end()
	}
	return err
}

// spell gives the server's text back to a value that the driver has parsed.
func spell(value any, c class) string {
	switch v := value.(type) {
	case nil:
		return ""
	case float32:
		return schema.Format(schema.FloatValue(float64(v)), schema.Type{Base: schema.Float})
	case float64:
		return schema.Format(schema.FloatValue(v), schema.Type{Base: schema.Double})
	case []byte:
		if c == binary {
			return "0x" + strings.ToUpper(hex.EncodeToString(v))
		}
		return string(v)
	}
	return fmt.Sprint(value)
}

// Visible spells out the control characters of a text, line feeds aside, so that a terminal does not obey them.
func Visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && unicode.IsControl(r) {
			fmt.Fprintf(&out, `\x%02X`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
