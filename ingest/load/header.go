package load

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"kintsugi/schema"
)

// headRecords is how many records may stand above the header, and how many show a file's usual width.
const headRecords = 200

// reading is the start of a file as one delimiter parts it.
type reading struct {
	dialect
	records []*record
	// header is the number of the record that names the columns. The reading with the highest score is taken.
	header, score int
}

func (j *job) openDelimited(in *bufio.Reader, table *schema.Table) (reader, error) {
	if err := skipLines(in, int64(j.Skip)); err != nil {
		return nil, err
	}
	head, _ := in.Peek(headBytes) // A failure comes again with the rows.
	var best reading
	for _, delimiter := range j.delimiters() {
		r := readHead(head, dialect{delimiter: delimiter, noQuotes: j.NoQuotes})
		switch {
		case j.Columns != nil:
			r.score = 1 + r.count(len(j.Columns))
		case table != nil:
			r.findColumns(table)
		default:
			r.findWidest()
		}
		if r.score > best.score {
			best = r
		}
	}
	switch {
	case j.Columns != nil:
		return best.reader(j.Columns, best.split(in, int64(j.Skip))), nil
	case best.score == 0 && table == nil:
		return nil, errors.New("it has no header; name its fields with --columns")
	case best.score == 0:
		return nil, fmt.Errorf("no line at its start names a column of table %s (%s); give --columns for a file without a header, or --delimiter",
			table.Name, columnNames(table))
	}
	return best.underHeader(in, int64(j.Skip), table == nil)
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

func readHead(head []byte, d dialect) reading {
	r, rows := reading{dialect: d}, d.split(bytes.NewReader(head), 0)
	for range 2 * headRecords {
		next, err := rows.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && !next.empty() {
			r.records = append(r.records, next.clone())
		}
	}
	if r.records == nil && !d.padded && d.delimiter != '\t' {
		d.padded = true
		return readHead(head, d)
	}
	return r
}

func (r *reading) count(width int) (n int) {
	for _, record := range r.records[r.header:] {
		if len(record.cells) == width {
			n++
		}
	}
	return n
}

// usualWidth is the commonest number of fields from the header on, of those above one.
func (r *reading) usualWidth() int {
	usual, most := 1, 0
	for _, record := range r.records[r.header:] {
		if width := len(record.cells); width > 1 && r.count(width) > most {
			usual, most = width, r.count(width)
		}
	}
	return usual
}

// findColumns takes for the header the first record that names the most of a table's columns.
func (r *reading) findColumns(table *schema.Table) {
	columns := indexColumns(table)
	for i, record := range r.records[:min(len(r.records), headRecords)] {
		named := map[int]bool{}
		for _, c := range record.cells {
			if ordinal := columns.find(c.text); ordinal >= 0 {
				named[ordinal] = true
			}
		}
		if len(named) > r.score {
			r.header, r.score = i, len(named)
		}
	}
}

// findWidest takes for the header the first record that fills most of the usual width, as a title does not.
func (r *reading) findWidest() {
	filled := func(record *record) int {
		return len(slices.DeleteFunc(slices.Clone(record.cells), func(c cell) bool { return !c.filled() }))
	}
	width, most := r.usualWidth(), 0
	if 2*r.count(width) < r.count(1) {
		width = 1
	}
	for _, record := range r.records {
		if len(record.cells) == width {
			most = max(most, filled(record))
		}
	}
	if at := slices.IndexFunc(r.records, func(record *record) bool { return 2*filled(record) > most }); at >= 0 {
		// A delimiter that parts nothing counts only where no other does better. One that parts the header like the rows is best.
		r.header, r.score = at, 1
		if width > 1 {
			r.score += r.count(width) + headRecords*r.count(len(r.records[at].cells))
		}
	}
}

func (r *reading) underHeader(in *bufio.Reader, skipped int64, inferred bool) (reader, error) {
	header := r.records[r.header]
	if err := skipLines(in, header.line-1); err != nil {
		return nil, err
	}
	r.padded = r.padded || r.delimiter != '\t' && len(header.cells) > 1 &&
		!slices.ContainsFunc(header.cells[1:], func(c cell) bool { return !strings.HasPrefix(c.text, " ") })
	rows := r.split(in, skipped+header.line-1)
	header, err := rows.next()
	if err != nil {
		return nil, err
	}
	names := make([]string, len(header.cells))
	for i, c := range header.cells {
		if names[i] = strings.TrimSpace(c.text); inferred && isValue(names[i]) {
			return nil, &badRow{Line: header.line, Reason: fmt.Sprintf("%q looks like a value, where a header was expected; "+
				"name the fields with --columns, and pass over lines with --skip", names[i])}
		}
	}
	d := r.reader(names, rows)
	d.shape.titleLines = int64(r.header)
	d.shape.quotesAll = !slices.ContainsFunc(header.cells, func(c cell) bool { return c.form == bare })
	return d, nil
}

// reader lets the header, or else all rows, end in more delimiters than they need.
func (r *reading) reader(names []string, rows *splitter) *delimitedReader {
	named := len(names)
	for named > 0 && names[named-1] == "" {
		named--
	}
	d := &delimitedReader{splitter: rows, widths: []int{len(names), named}, shape: layout{semicolons: r.delimiter == ';'}}
	if r.header+1 < len(r.records) {
		r.header++
		if usual := r.usualWidth(); usual > len(names) && r.count(len(names)) == 0 {
			d.widths = append(d.widths, usual)
		}
		r.header--
	}
	d.shape.fields = make([]field, slices.Max(d.widths))
	for i, name := range names {
		d.shape.fields[i].name = name
	}
	return d
}

// columnIndex finds a column whatever the case, accents, spaces and signs of its name.
type columnIndex struct {
	table *schema.Table
	// loose has -1 for a name that two columns share.
	loose map[string]int
}

func indexColumns(table *schema.Table) columnIndex {
	index := columnIndex{table, map[string]int{}}
	for ordinal, column := range table.Columns {
		name := loosely(column.Name)
		if _, taken := index.loose[name]; taken || name == "" {
			ordinal = -1
		}
		index.loose[name] = ordinal
	}
	return index
}

func loosely(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(name))
}

func (c columnIndex) find(name string) int {
	// A line that another delimiter would part is no name.
	if ordinal, found := c.loose[loosely(name)]; found && ordinal >= 0 && !strings.ContainsAny(name, ",;|\t") {
		return ordinal
	}
	return c.table.Ordinal(strings.TrimSpace(name))
}

func columnNames(table *schema.Table) string {
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = column.Name
	}
	return strings.Join(names, ", ")
}
