package load

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"strings"

	"kintsugi/ingest/transfer"
)

// dialect is the form of a CSV or TSV file.
type dialect struct {
	delimiter rune
	noQuotes  bool
	// padded says that a space follows each delimiter.
	padded bool
	// escapes says that a backslash starts an escape.
	escapes bool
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
	// blanks counts the empty lines that the parser passed over, which are given before its record or its error.
	blanks int64
	blank  record
	held   bool
	err    error
}

func (d dialect) newParser(in io.Reader) *csv.Reader {
	parser := csv.NewReader(in)
	parser.Comma, parser.TrimLeadingSpace, parser.FieldsPerRecord, parser.ReuseRecord = d.delimiter, d.padded, -1, true
	return parser
}

func (d dialect) split(in io.Reader, before int64) records {
	if d.escapes {
		return &unescaper{dialect: d, lines: scanLines(in), line: before}
	}
	s := &splitter{dialect: d, before: before, record: record{line: before}, blank: record{line: before, cells: []cell{{"", bare}}}}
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
	if s.noQuotes {
		return s.cutLine()
	}
	if !s.held {
		s.held = true
		s.err = s.parse()
	}
	if s.blanks > 0 {
		s.blanks--
		s.blank.line++
		return &s.blank, nil
	}
	s.held = false
	s.blank.line = s.record.line + int64(bytes.Count(s.record.raw, []byte("\n")))
	return &s.record, s.err
}

func (s *splitter) cutLine() (*record, error) {
	if !s.lines.Scan() {
		return nil, endOfLines(s.lines)
	}
	r := &s.record
	r.line, r.raw, r.cells, r.fault = r.line+1, s.lines.Bytes(), r.cells[:0], ""
	for value := range strings.SplitSeq(string(r.raw), string(s.delimiter)) {
		r.cells = append(r.cells, cell{value, bare})
	}
	return r, nil
}

func (s *splitter) parse() error {
	r := &s.record
	r.cells, r.fault = r.cells[:0], ""
	parser := s.parser
	values, err := parser.Read()
	taken := s.seen.take(parser.InputOffset())
	rest := bytes.TrimLeft(taken, "\r\n")
	s.blanks = int64(bytes.Count(taken[:len(taken)-len(rest)], []byte("\n")))
	r.raw = bytes.TrimRight(rest, "\r\n")
	malformed, _ := errors.AsType[*csv.ParseError](err)
	switch {
	case err == nil:
		line, _ := parser.FieldPos(0)
		r.line = s.before + int64(line)
	case malformed == nil:
		return err
	default:
		r.line = s.before + int64(malformed.StartLine)
		// A quote within a field, as in 5" disk, is text.
		if errors.Is(err, csv.ErrBareQuote) {
			parser = s.newParser(bytes.NewReader(r.raw))
			parser.LazyQuotes = true
			values, err = parser.Read()
		}
		if err != nil {
			return &badRow{Line: r.line, Reason: "a quote is not closed, or text follows it; " +
				"double the quotes within a quoted field, or give --no-quotes or --backslash escape"}
		}
	}
	for _, value := range values {
		r.cells = append(r.cells, cell{value, bare})
	}
	if bytes.IndexByte(r.raw, '"') >= 0 {
		markQuoted(r, parser)
	}
	return nil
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
