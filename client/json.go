package client

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"

	"kintsugi/schema"
)

// jsonPrinter writes an array of objects, one to a line, or just the lines.
type jsonPrinter struct {
	inArray bool
	out     *bufio.Writer
	columns []Column
	keys    []string
	started bool
}

func newJSONPrinter(out *bufio.Writer, columns []Column) Printer {
	_ = out.WriteByte('[')
	return &jsonPrinter{inArray: true, out: out, columns: columns, keys: distinctNames(columns)}
}

func newJSONLinesPrinter(out *bufio.Writer, columns []Column) Printer {
	return &jsonPrinter{out: out, columns: columns, keys: distinctNames(columns)}
}

// distinctNames numbers the repeats of a name, since a reader of JSON would keep only one of them.
func distinctNames(columns []Column) []string {
	taken, seen := map[string]bool{}, map[string]bool{}
	for _, c := range columns {
		taken[c.Name] = true
	}
	keys := make([]string, len(columns))
	for i, c := range columns {
		keys[i] = c.Name
		for n := 2; seen[c.Name] && taken[keys[i]]; n++ {
			keys[i] = fmt.Sprintf("%s_%d", c.Name, n)
		}
		seen[c.Name], taken[keys[i]] = true, true
	}
	return keys
}

func (p *jsonPrinter) Row(cells []sql.NullString) {
	line := p.out.AvailableBuffer()
	if p.inArray {
		if p.started {
			line = append(line, ',')
		}
		line, p.started = append(line, "\n  "...), true
	}
	line = append(line, '{')
	for i, cell := range cells {
		if i > 0 {
			line = append(line, ", "...)
		}
		line = append(schema.AppendJSONString(line, p.keys[i]), ": "...)
		switch class := p.columns[i].class; {
		case !cell.Valid:
			line = append(line, "null"...)
		case (class == number || class == document) && json.Valid([]byte(cell.String)):
			line = append(line, cell.String...)
		default:
			line = schema.AppendJSONString(line, cell.String)
		}
	}
	if line = append(line, '}'); !p.inArray {
		line = append(line, '\n')
	}
	_, _ = p.out.Write(line)
}

func (p *jsonPrinter) End() {
	if p.started {
		_ = p.out.WriteByte('\n')
	}
	if p.inArray {
		_, _ = p.out.WriteString("]\n")
	}
}
