package load

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"kintsugi/schema"
)

// headRecords is how many records may stand above the header, and how many show a file's usual width.
const headRecords = 200

// head is the start of a table: a sheet's, or a text file's as one delimiter parts it.
type head struct {
	dialect
	// records leaves out the empty ones.
	records []*record
	// header is the number of the record that names the columns. The head with the highest score is taken.
	header, score int
	// doubt says why that record may not be the header.
	doubt string
}

func (o *opener) openDelimited(p *part, in *bufio.Reader) error {
	if err := skipLines(in, o.skipped()); err != nil {
		return err
	}
	start, _ := in.Peek(headBytes) // A failure comes again with the rows.
	var best *head
	for _, delimiter := range o.delimiters() {
		d := dialect{delimiter: delimiter, noQuotes: o.NoQuotes, escapes: o.Backslash == "escape"}
		// The programs that write escapes between tabs write no quotes.
		d.noQuotes = d.noQuotes || d.escapes && delimiter == '\t' && !o.Quotes
		h := readHead(d, d.split(bytes.NewReader(start), o.skipped()))
		if h.records == nil && delimiter != '\t' {
			d.padded = true
			h = readHead(d, d.split(bytes.NewReader(start), o.skipped()))
		}
		o.findHeader(h)
		if best == nil || h.score > best.score {
			best = h
		}
	}
	before, err := o.linesAbove(best)
	if err != nil {
		return err
	}
	if err := skipLines(in, before-o.skipped()); err != nil {
		return err
	}
	if o.Columns == nil && best.delimiter != '\t' {
		names := best.records[best.header].cells[1:]
		unpadded := slices.ContainsFunc(names, func(c cell) bool { return !strings.HasPrefix(c.text, " ") })
		best.padded = best.padded || len(names) > 0 && !unpadded
	}
	return o.openGrid(p, best, best.split(in, before))
}

func skipLines(in *bufio.Reader, count int64) error {
	for count > 0 {
		switch _, err := in.ReadSlice('\n'); {
		case err == nil:
			count--
		case errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
	return nil
}

// readHead passes over what cannot be read, which is reported when the rows are.
func readHead(d dialect, rows records) *head {
	h := &head{dialect: d}
	for len(h.records) < 2*headRecords {
		next, err := rows.next()
		if _, malformed := errors.AsType[*badRow](err); err != nil && !malformed {
			break
		}
		if err == nil && !next.empty() {
			h.records = append(h.records, next.clone())
		}
	}
	return h
}

func (o *opener) findHeader(h *head) {
	switch {
	case o.Columns != nil:
		h.score = 1 + countWidth(h.records, len(o.Columns))
	case o.table != nil && o.Header > 0:
		h.findColumns(o.table, 1)
	case o.table != nil:
		h.findColumns(o.table, headRecords)
	case h.records != nil:
		h.inferHeader(o.Header > 0)
	}
}

// linesAbove counts the lines before the header, or before the rows of a file that has none.
func (o *opener) linesAbove(h *head) (int64, error) {
	switch {
	case o.Columns != nil:
		return o.skipped(), nil
	case h.score == 0 && o.table == nil:
		return 0, errors.New("it has no header; name its fields with --columns")
	case h.score == 0:
		return 0, fmt.Errorf("no line at its start names a column of table %s (%s); "+
			"give --columns for a file without a header, or --delimiter", o.table.Name, columnNames(o.table))
	case h.doubt != "":
		return 0, &badRow{Line: h.records[h.header].line, Reason: h.doubt + "; give --header with the number of the header's line, " +
			"or name the fields with --columns and pass over lines with --skip"}
	}
	return h.records[h.header].line - 1, nil
}

func countWidth(records []*record, width int) (n int) {
	for _, r := range records {
		if len(r.cells) == width {
			n++
		}
	}
	return n
}

// usualWidth is the commonest number of fields, of those above one, unless most records have one.
func usualWidth(records []*record) int {
	usual, most := 1, 0
	for _, r := range records {
		width := len(r.cells)
		if width > 1 && width != usual && countWidth(records, width) > most {
			usual, most = width, countWidth(records, width)
		}
	}
	if 2*most < countWidth(records, 1) {
		return 1
	}
	return usual
}

// findColumns takes for the header the first record that names the most of a table's columns.
func (h *head) findColumns(table *schema.Table, candidates int) {
	columns := indexColumns(table)
	for i, r := range h.records[:min(len(h.records), candidates)] {
		named := map[int]bool{}
		for _, c := range r.cells {
			if ordinal := columns.find(c.text); ordinal >= 0 {
				named[ordinal] = true
			}
		}
		if len(named) > h.score {
			h.header, h.score = i, len(named)
		}
	}
	// A title is shorter than the header, or stands apart from it.
	const rowsLikeData = 3
	for i := h.header - 1; i >= 0 && h.header-i <= rowsLikeData; i-- {
		r := h.records[i]
		if isComment(r) || h.gapBefore(i+1) || r.filled() < h.records[h.header].filled() {
			return
		}
		if h.header-i == rowsLikeData {
			h.doubt = "this line names columns, but those above it look like rows"
		}
	}
}

// gapBefore reports an empty line above a record.
func (h *head) gapBefore(i int) bool {
	above := h.records[i-1]
	return h.records[i].line > above.line+int64(bytes.Count(above.raw, []byte("\n")))+1
}

// isComment is false for a row whose first field is # alone, which is a common name for the rows' numbers.
func isComment(r *record) bool {
	first := r.cells[0]
	return first.form == bare && (strings.HasPrefix(first.text, "#") && (len(first.text) > 1 || len(r.cells) == 1) ||
		strings.HasPrefix(first.text, "//") || strings.HasPrefix(first.text, "```"))
}

// inferHeader finds the header without a table to go by. If one was given, it is the first record.
func (h *head) inferHeader(given bool) {
	if !given {
		h.passComments()
	}
	width := usualWidth(h.records[h.header:])
	if !given && h.doubt == "" {
		first := h.header
		h.passTitles(width)
		if h.header > first && !h.standsOut(h.header) {
			h.doubt = "this line may be the header, or a row under it"
		}
		h.refuseValues()
	}
	// A delimiter that parts nothing counts only where no other does better. One that parts the header like the rows is best.
	h.score = 1
	if width > 1 {
		table := h.records[h.header:]
		h.score += countWidth(table, width) + headRecords*countWidth(table, len(table[0].cells))
	}
}

// passComments stops at the last comment if that names the columns, as NumPy's does.
func (h *head) passComments() {
	first := slices.IndexFunc(h.records, func(r *record) bool { return !isComment(r) })
	if first <= 0 {
		h.header = 0
		if first < 0 {
			h.header = len(h.records) - 1
		}
		return
	}
	last, next := h.records[first-1], h.records[first]
	switch {
	case last.filled() < next.filled(), len(last.cells) != len(next.cells), h.gapBefore(first), h.namesColumns(first):
		h.header = first
	case slices.ContainsFunc(next.cells, cell.isValue):
		h.header = first - 1
	default:
		h.header, h.doubt = first-1, "this line may be a comment or the header"
	}
}

// passTitles moves to the first record that fills most of the table's width, as a title does not.
// It goes on to the first that fills all of it if that is plainly the header, as below an export's details or the names of groups.
func (h *head) passTitles(width int) {
	rest, most := h.records[h.header:], 0
	for _, r := range rest {
		if len(r.cells) == width {
			most = max(most, r.filled())
		}
	}
	wide := h.header + slices.IndexFunc(rest, func(r *record) bool { return 2*r.filled() > most || labelsRows(r, most) })
	full := h.header + slices.IndexFunc(rest, func(r *record) bool { return r.filled() >= most || labelsRows(r, most) })
	h.header = max(wide, h.header)
	if full > h.header && (h.namesColumns(full) || h.gapBefore(full) && !slices.ContainsFunc(h.records[full].cells, cell.isValue)) {
		h.header = full
	}
}

// standsOut reports that a record below a title is plainly the header. Excel takes a line such as sep=; for no row.
func (h *head) standsOut(i int) bool {
	return h.gapBefore(i) || h.namesColumns(i) || bytes.HasPrefix(bytes.TrimLeft(h.records[i-1].raw, `"`), []byte("sep="))
}

// labelsRows reports a header that names all fields but the first.
func labelsRows(r *record, width int) bool {
	return width > 1 && len(r.cells) == width && !r.cells[0].filled() && r.filled() == width-1
}

func (h *head) refuseValues() {
	cells := h.records[h.header].cells
	if at := slices.IndexFunc(cells, cell.isValue); at >= 0 && !h.namesPeriods(h.header) {
		h.doubt = fmt.Sprintf("%q looks like a value, where a header was expected", strings.TrimSpace(cells[at].text))
	}
}

// namesColumns reports a record that differs from those below it as a header does: it has words where they have numbers or dates.
func (h *head) namesColumns(i int) bool {
	cells := h.records[i].cells
	if slices.ContainsFunc(cells, cell.isValue) {
		return h.namesPeriods(i)
	}
	for column, c := range cells {
		if !isMissing(c.text) && h.mostlyBelow(i, column, cell.isValue) {
			return true
		}
	}
	return false
}

// namesPeriods reports a record whose values are years or dates in their order, above values of another kind.
func (h *head) namesPeriods(i int) bool {
	var years []string
	dates := 0
	for column, c := range h.records[i].cells {
		switch {
		case !c.isValue():
		case c.isYear() && h.mostlyBelow(i, column, func(below cell) bool { return !below.isYear() }):
			years = append(years, strings.TrimSpace(c.text))
		case c.isDate() && h.mostlyBelow(i, column, func(below cell) bool { return !below.isDate() }):
			dates++
		case c.isYear() && h.emptyBelow(i, column):
		default:
			return false
		}
	}
	if len(years) > 1 && years[0] > years[1] {
		slices.Reverse(years)
	}
	return dates > 0 || slices.IsSorted(years) && len(slices.Compact(years)) > 1
}

// mostlyBelow reports whether most of the filled cells below a record's pass a test.
func (h *head) mostlyBelow(i, column int, test func(cell) bool) bool {
	lead := 0
	for _, r := range h.records[i+1:] {
		switch {
		case column >= len(r.cells), isMissing(r.cells[column].text):
		case test(r.cells[column]):
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

func (h *head) emptyBelow(i, column int) bool {
	return !slices.ContainsFunc(h.records[i+1:], func(r *record) bool { return column < len(r.cells) && !isMissing(r.cells[column].text) })
}

// isValue reports a number or a date, which is hardly a column's name.
func (c cell) isValue() bool { return c.isDate() || isNumber(strings.TrimSpace(c.text)) }

func (c cell) isDate() bool {
	written := strings.TrimSpace(c.text)
	day, _, _ := splitClock(written)
	_, _, ok := splitDay(day)
	return ok && !isNumber(written)
}

func (c cell) isYear() bool {
	written := strings.TrimSpace(c.text)
	return fits(written, "0000") && usualYear(written)
}

var missingWords = []string{"", "-", `\n`, "null", "none", "na", "n/a", "#n/a", "nan"}

// isMissing reports what people and programs write where they have no value.
func isMissing(written string) bool {
	return slices.Contains(missingWords, strings.ToLower(strings.TrimSpace(written)))
}
