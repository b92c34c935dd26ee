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

// Printer takes the rows of one result. The cells of a row are overwritten by the next.
type Printer interface {
	Row(cells []sql.NullString)
	// End is not called for a result that broke off, so that it cannot pass for a whole one.
	End()
}

var printers = map[Format]func(*bufio.Writer, []Column) Printer{
	Table:     newTablePrinter,
	CSV:       func(out *bufio.Writer, columns []Column) Printer { return newCSVPrinter(out, columns, true) },
	RawCSV:    func(out *bufio.Writer, columns []Column) Printer { return newCSVPrinter(out, columns, false) },
	JSON:      newJSONPrinter,
	JSONLines: newJSONLinesPrinter,
}

// NewPrinter is for the formats of text. A failed write shows when the buffer is flushed.
func (f Format) NewPrinter(out *bufio.Writer, columns []Column) Printer {
	return printers[f](out, columns)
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

// Column is one of a result.
type Column struct {
	Name  string
	class class
}

// Kind is text, number, temporal, binary or document.
func (c Column) Kind() string {
	return [...]string{text: "text", number: "number", temporal: "temporal", binary: "binary", document: "document"}[c.class]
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
		columns := columnsOf(types)
		return errors.Join(printResult(rows, columns, format.NewPrinter(buffer, columns)), buffer.Flush())
	})
}

// Read runs a statement, and hands its rows, if it has any columns, to a printer.
func Read(ctx context.Context, conn *sql.Conn, statement string, newPrinter func([]Column) Printer) error {
	return eachResult(ctx, conn, statement, func(rows *sql.Rows, types []*sql.ColumnType) error {
		columns := columnsOf(types)
		return printResult(rows, columns, newPrinter(columns))
	})
}

// querier is a pool of connections, or one of them.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// eachResult visits the results that have columns.
func eachResult(ctx context.Context, db querier, statements string, visit func(*sql.Rows, []*sql.ColumnType) error) error {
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

func columnsOf(types []*sql.ColumnType) []Column {
	columns := make([]Column, len(types))
	for i, t := range types {
		columns[i] = Column{t.Name(), classOf(t)}
	}
	return columns
}

func printResult(rows *sql.Rows, columns []Column, p Printer) error {
	cells := make([]sql.NullString, len(columns))
	err := eachRow(rows, len(columns), func(values []any) error {
		for i, value := range values {
			cells[i] = sql.NullString{String: spell(value, columns[i].class), Valid: value != nil}
		}
		p.Row(cells)
		return nil
	})
	if err == nil {
		p.End()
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
