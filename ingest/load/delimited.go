package load

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"kintsugi/ingest/transfer"
)

// dialect is the form of a CSV or TSV file.
type dialect struct {
	delimiter rune
	noQuotes  bool
	// padded says that a space follows each delimiter.
	padded bool
}

// splitter takes lines apart. It stands on encoding/csv and not on DuckDB's reader, which gives no row's line.
type splitter struct {
	dialect
	// lines is set for a file without quotes, and parser for any other.
	lines  *bufio.Scanner
	parser *csv.Reader
	seen   *recorder
	// before counts the file's lines above the parser's first.
	before int64
	record record
}

func (d dialect) newParser(in io.Reader) *csv.Reader {
	parser := csv.NewReader(in)
	parser.Comma, parser.TrimLeadingSpace, parser.FieldsPerRecord, parser.ReuseRecord = d.delimiter, d.padded, -1, true
	return parser
}

func (d dialect) split(in io.Reader, before int64) *splitter {
	s := &splitter{dialect: d, before: before, record: record{line: before}}
	if d.noQuotes {
		s.lines = scanLines(in)
	} else {
		s.seen = &recorder{in: in}
		s.parser = d.newParser(bufio.NewReaderSize(s.seen, 64<<10))
	}
	return s
}

func scanLines(in io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, transfer.MaxRow)
	return lines
}

func endOfLines(lines *bufio.Scanner) error {
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errLongRow
	}
	return cmp.Or(lines.Err(), io.EOF)
}

func (s *splitter) next() (*record, error) {
	r := &s.record
	r.cells, r.fault = r.cells[:0], ""
	if s.noQuotes {
		if !s.lines.Scan() {
			return nil, endOfLines(s.lines)
		}
		r.line, r.raw = r.line+1, s.lines.Bytes()
		for value := range strings.SplitSeq(string(r.raw), string(s.delimiter)) {
			r.cells = append(r.cells, cell{value, bare})
		}
		return r, nil
	}
	parser := s.parser
	values, err := parser.Read()
	r.raw = bytes.Trim(s.seen.take(parser.InputOffset()), "\r\n")
	malformed, _ := errors.AsType[*csv.ParseError](err)
	switch {
	case err == nil:
		line, _ := parser.FieldPos(0)
		r.line = s.before + int64(line)
	case malformed == nil:
		return nil, err
	default:
		r.line = s.before + int64(malformed.StartLine)
		// A quote within a field, as in 5" disk, is text.
		if errors.Is(err, csv.ErrBareQuote) {
			parser = s.newParser(bytes.NewReader(r.raw))
			parser.LazyQuotes = true
			values, err = parser.Read()
		}
		if err != nil {
			return nil, &badRow{Line: r.line, Reason: "a quote is not closed, or text follows it; double the quotes within a quoted field, or give --no-quotes"}
		}
	}
	for _, value := range values {
		r.cells = append(r.cells, cell{value, bare})
	}
	if bytes.IndexByte(r.raw, '"') >= 0 {
		markQuoted(r, parser)
	}
	return r, nil
}

// markQuoted recovers from the raw record what encoding/csv drops: which fields were quoted, and the returns within them.
func markQuoted(r *record, parser *csv.Reader) {
	rest := r.raw
	for i := range r.cells {
		c := &r.cells[i]
		if _, column := parser.FieldPos(i); column > len(rest) || rest[column-1] != '"' {
			continue
		}
		if c.form = quoted; !strings.Contains(c.text, "\n") {
			continue
		}
		lines := strings.Split(c.text, "\n")
		for n := range len(lines) - 1 {
			var line []byte
			if line, rest, _ = bytes.Cut(rest, []byte("\n")); bytes.HasSuffix(line, []byte("\r")) {
				lines[n] += "\r"
			}
		}
		c.text = strings.Join(lines, "\n")
	}
}

func (c cell) filled() bool { return strings.TrimSpace(c.text) != "" }

// empty reports a row that only spaces a table out. In a file of one column, "" is a value.
func (r *record) empty() bool {
	return !slices.ContainsFunc(r.cells, cell.filled) && (len(r.cells) > 1 || r.cells[0].form == bare)
}

// delimitedReader reads the rows under a header.
type delimitedReader struct {
	*splitter
	shape layout
	// widths lists the numbers of fields that a row may have, the header's first.
	widths []int
}

func (d *delimitedReader) layout() *layout { return &d.shape }

func (d *delimitedReader) next() (*record, error) {
	for {
		r, err := d.splitter.next()
		switch {
		case err != nil:
			return nil, err
		case r.empty():
			d.shape.emptyRows++
			continue
		case !slices.Contains(d.widths, len(r.cells)):
			r.fault = fmt.Sprintf("the row's fields number %d, and the columns %d", len(r.cells), d.widths[0])
			if len(r.cells) > d.widths[0] {
				r.fault += fmt.Sprintf("; put a value that holds %q in quotes", d.delimiter)
			}
		}
		return r, nil
	}
}
