package load

import (
	"fmt"
	"slices"
	"strings"
)

// rowLabelsName is the column of a first field that has no name.
const rowLabelsName = "column_1"

// gridReader reads the rows under the header of a CSV file or a sheet.
type gridReader struct {
	rows  records
	part  *part
	shape layout
	// names is the header, if there is one.
	names []string
	// widths lists the numbers of fields that a row may have, the header's first.
	widths []int
	// nonData is the option of that name.
	nonData string
	finder  nonDataFinder

	// ahead is a record that was read early, and aheadErr what came in its place.
	ahead    *record
	aheadErr error
	// afterGap says that no data has come since the last empty row.
	afterGap bool
}

// openGrid takes the records from the header on, or from the first row if --columns names the fields.
func (o *opener) openGrid(p *part, h *head, rows records) error {
	g := &gridReader{rows: rows, part: p, nonData: o.NonData}
	g.shape = layout{delimiter: h.delimiter, inSheet: h.delimiter == 0}
	names, body := o.Columns, h.records
	quotesHeader := false
	if names == nil {
		header, err := rows.next()
		if err != nil {
			return err
		}
		for _, c := range header.cells {
			names = append(names, strings.TrimSpace(c.text))
			quotesHeader = quotesHeader || c.form == quoted
		}
		g.names, body = names, h.records[h.header+1:]
		g.shape.quotesAll = !slices.ContainsFunc(header.cells, func(c cell) bool { return c.form != quoted })
		p.passOver("lines above the header", int64(h.header))
		if o.table == nil {
			g.finder.findHeaders(h)
		}
	}
	g.nameFields(names, body)
	g.finder.findLeadingTotal(body)
	tabs := h.delimiter == '\t'
	escapesNull := !g.shape.inSheet && slices.ContainsFunc(body, func(r *record) bool { return slices.Contains(r.cells, cell{`\N`, bare}) })
	g.shape.mayEscape = o.Backslash == "" && (tabs || escapesNull)
	g.shape.marksNull = h.escapes || escapesNull || tabs && slices.Contains(o.Null, "NULL")
	g.shape.mayNotQuote = tabs && !quotesHeader && !o.Quotes
	return o.hand(p, g)
}

// nameFields lets the header, or else all rows, end in more delimiters than they need.
func (g *gridReader) nameFields(names []string, body []*record) {
	named := len(names)
	for named > 0 && names[named-1] == "" {
		named--
	}
	g.widths = []int{len(names), named}
	usual := usualWidth(body)
	endsEmpty := !slices.ContainsFunc(body, func(r *record) bool {
		return len(r.cells) == usual && slices.ContainsFunc(r.cells[min(len(names), usual):], cell.filled)
	})
	if usual > len(names) && countWidth(body, len(names)) == 0 && endsEmpty {
		g.widths = append(g.widths, usual)
	}
	for i := range slices.Max(g.widths) {
		f := field{role: nameless}
		switch {
		case i >= named:
		case i == 0 && names[i] == "":
			f = field{name: rowLabelsName, role: rowLabels}
		case names[i] == "-" && g.names == nil:
			f.role = unwanted
		default:
			f = namedField(names[i])
		}
		g.shape.fields = append(g.shape.fields, f)
	}
}

func (g *gridReader) layout() *layout { return &g.shape }

func (g *gridReader) next() (*record, error) {
	for {
		r, err := g.read()
		if err != nil {
			return nil, err
		}
		if r.empty() {
			g.afterGap = true
			r = g.emptyRow(r)
			if r != nil {
				return r, nil
			}
			continue
		}
		if g.repeatsHeader(r) {
			g.part.passOver("repeats of the header", 1)
			continue
		}
		if g.nonData != "load" {
			var reason string
			r, reason = g.examine(r)
			if reason != "" && g.nonData == "skip" {
				g.part.passOver("rows that are no data", 1)
				continue
			}
			if reason != "" {
				r.fault = reason + "; --non-data skip leaves such rows out, and --non-data load takes them"
				return r, nil
			}
		}
		g.afterGap = false
		g.checkWidth(r)
		return r, nil
	}
}

func (g *gridReader) read() (*record, error) {
	r := g.ahead
	switch {
	case g.aheadErr != nil:
		return nil, g.aheadErr
	case r != nil:
		g.ahead = nil
		return r, nil
	}
	return g.rows.next()
}

// peek reads the next record early. It gives nil at the end.
func (g *gridReader) peek() *record {
	g.ahead, g.aheadErr = g.rows.next()
	if g.aheadErr != nil {
		g.ahead = nil
	}
	return g.ahead
}

// emptyRow gives nil for one that is passed over.
func (g *gridReader) emptyRow(r *record) *record {
	fitsTable := slices.Contains(g.widths, len(r.cells))
	if fitsTable && g.nonData == "load" {
		return r
	}
	// PostgreSQL and kintsugi query write the NULL of a single column as an empty line.
	if len(g.shape.fields) == 1 && g.nonData == "" {
		r = r.clone()
		if after := g.peek(); after != nil && !after.empty() {
			r.fault = "the empty line may be a NULL or a gap; --non-data skip leaves such rows out, and --non-data load takes them"
			return r
		}
	}
	if fitsTable {
		g.part.passOver("rows of empty fields", 1)
	}
	return nil
}

// repeatsHeader reports the header of a further file or page within this one. In a single column, that may be a value.
func (g *gridReader) repeatsHeader(r *record) bool {
	return len(g.names) > 1 && slices.EqualFunc(r.cells, g.names, func(c cell, name string) bool {
		return strings.TrimSpace(strings.TrimPrefix(c.text, "\ufeff")) == name
	})
}

// examine says why a row seems to be no data. It returns a copy of the record if it had to read on.
func (g *gridReader) examine(r *record) (*record, string) {
	reason, onlyIfLast := g.finder.see(r, len(g.shape.fields), g.afterGap)
	if onlyIfLast {
		r = r.clone()
		if after := g.peek(); after != nil && !after.empty() {
			return r, ""
		}
	}
	return r, reason
}

func (g *gridReader) checkWidth(r *record) {
	if slices.Contains(g.widths, len(r.cells)) {
		return
	}
	r.fault = fmt.Sprintf("the row's fields number %d, and the columns %d", len(r.cells), g.widths[0])
	switch {
	case g.shape.mayEscape && strings.Contains(string(r.raw), `\`):
		r.fault += "; if backslashes start escapes, give --backslash escape"
	case len(r.cells) > g.widths[0] && !g.shape.inSheet:
		r.fault += fmt.Sprintf("; put a value that holds %q in quotes", g.shape.delimiter)
	}
}
