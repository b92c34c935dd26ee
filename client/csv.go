package client

import (
	"bufio"
	"database/sql"
	"strings"
)

// csvPrinter tells NULL, an empty field, from the empty text, a quoted one. encoding/csv cannot.
type csvPrinter struct {
	out     *bufio.Writer
	columns []Column
	guard   bool
}

func newCSVPrinter(out *bufio.Writer, columns []Column, guard bool) Printer {
	csvPrinter{out, make([]Column, len(columns)), guard}.Row(names(columns))
	return csvPrinter{out, columns, guard}
}

func (p csvPrinter) Row(cells []sql.NullString) {
	fields := make([]string, len(cells))
	for i, cell := range cells {
		field := cell.String
		if p.guard && p.columns[i].class == text && strings.IndexAny(field, "=+-@\t\r") == 0 {
			field = "'" + field
		}
		if cell.Valid && (field == "" || strings.ContainsAny(field, "\",;\t\r\n")) {
			field = `"` + strings.ReplaceAll(field, `"`, `""`) + `"`
		}
		fields[i] = field
	}
	_, _ = p.out.WriteString(strings.Join(fields, ",") + "\n")
}

func (csvPrinter) End() {}
