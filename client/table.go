package client

import (
	"bufio"
	"database/sql"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const (
	// measuredRows set the columns' widths. Later rows stream.
	measuredRows = 1000
	// widestColumn keeps one long value from padding every row.
	widestColumn = 120
)

type tablePrinter struct {
	out     *bufio.Writer
	columns []Column
	widths  []int
	// held has the heading and the first rows. Each cell is a list of lines.
	held [][][]string
	rows int
}

func newTablePrinter(out *bufio.Writer, columns []Column) Printer {
	p := &tablePrinter{out: out, columns: columns, widths: make([]int, len(columns))}
	p.held = append(p.held, cellLines(names(columns)))
	return p
}

func names(columns []Column) []sql.NullString {
	cells := make([]sql.NullString, len(columns))
	for i, c := range columns {
		cells[i] = sql.NullString{String: c.Name, Valid: true}
	}
	return cells
}

func cellLines(cells []sql.NullString) [][]string {
	lines := make([][]string, len(cells))
	for i, cell := range cells {
		if !cell.Valid {
			cell.String = "NULL"
		}
		lines[i] = strings.Split(Visible(cell.String), "\n")
	}
	return lines
}

func (p *tablePrinter) Row(cells []sql.NullString) {
	if p.rows++; p.held == nil {
		p.write(cellLines(cells))
		return
	}
	if p.held = append(p.held, cellLines(cells)); p.rows == measuredRows {
		p.release()
	}
}

func (p *tablePrinter) End() {
	if p.held != nil {
		p.release()
	}
	if p.rows == 1 {
		_, _ = p.out.WriteString("(1 row)\n")
		return
	}
	_, _ = fmt.Fprintf(p.out, "(%d rows)\n", p.rows)
}

func (p *tablePrinter) release() {
	for _, row := range p.held {
		for i, lines := range row {
			for _, line := range lines {
				p.widths[i] = max(p.widths[i], min(displayWidth(line), widestColumn))
			}
		}
	}
	rule := make([][]string, len(p.widths))
	for i, w := range p.widths {
		rule[i] = []string{strings.Repeat("-", w)}
	}
	p.write(p.held[0])
	p.write(rule)
	for _, row := range p.held[1:] {
		p.write(row)
	}
	p.held = nil
}

func (p *tablePrinter) write(row [][]string) {
	for n, height := 0, 1; n < height; n++ {
		parts := make([]string, len(row))
		for i, lines := range row {
			height = max(height, len(lines))
			var line string
			if n < len(lines) {
				line = lines[n]
			}
			padding := strings.Repeat(" ", max(p.widths[i]-displayWidth(line), 0))
			switch {
			case p.columns[i].class == number:
				parts[i] = padding + line
			case i == len(row)-1:
				parts[i] = line
			default:
				parts[i] = line + padding
			}
		}
		_, _ = p.out.WriteString(strings.Join(parts, " | ") + "\n")
	}
}

// displayWidth counts the cells that a terminal gives a line.
func displayWidth(line string) (cells int) {
	for _, r := range line {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			cells += 2
		case !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
			cells++
		}
	}
	return cells
}
