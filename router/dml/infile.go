package dml

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"kintsugi/router/parse"
	"kintsugi/schema"
)

// maxLineBytes is the endpoint's max_allowed_packet.
const maxLineBytes = 64 << 20

// infile reads the lines of a LOAD DATA by MySQL's rules.
type infile struct {
	*parse.LoadData
	in *bufio.Reader
	// special marks the bytes at which a run of plain text ends.
	special [256]bool
	// err is what ended the input, unless that was its end.
	err error

	text   []byte
	fields []fieldEnd
}

type fieldEnd struct {
	at   int
	null bool
}

func newInfile(load *parse.LoadData, file io.Reader) *infile {
	f := &infile{LoadData: load, in: bufio.NewReaderSize(file, 256<<10)}
	for _, mark := range []string{load.FieldEnd, load.LineEnd, load.Quote, load.Escape} {
		if mark != "" {
			f.special[mark[0]] = true
		}
	}
	f.take("\ufeff")
	return f
}

func (f *infile) peek(n int) []byte {
	ahead, err := f.in.Peek(n)
	if err != nil && !errors.Is(err, io.EOF) {
		f.err = err
	}
	return ahead
}

func (f *infile) ended() bool { return f.err != nil || len(f.peek(1)) == 0 }

// sees reports whether a mark comes next. An empty one never does.
func (f *infile) sees(mark string) bool {
	return mark != "" && string(f.peek(len(mark))) == mark
}

func (f *infile) take(mark string) bool {
	seen := f.sees(mark)
	if seen {
		f.pass(len(mark))
	}
	return seen
}

func (f *infile) pass(n int) { _, _ = f.in.Discard(n) } // The bytes have been peeked at.

// skipLine passes over a line whatever its quotes, as IGNORE n LINES does.
func (f *infile) skipLine() {
	for !f.ended() && !f.take(f.LineEnd) {
		if f.Escape != f.Quote {
			f.take(f.Escape)
		}
		f.pass(1)
	}
}

// line reads the next line's fields into a buffer. It returns io.EOF after the last.
func (f *infile) line(values []schema.Value) ([]schema.Value, error) {
	for f.LineStart != "" && !f.ended() && !f.take(f.LineStart) {
		f.pass(1)
	}
	if f.ended() {
		return nil, cmp.Or(f.err, io.EOF)
	}
	f.text, f.fields = f.text[:0], f.fields[:0]
	for last := false; !last && f.err == nil; {
		last = f.field()
	}
	text, start := string(f.text), 0
	values = values[:0]
	for _, field := range f.fields {
		values = append(values, schema.Value{})
		if !field.null {
			values[len(values)-1] = schema.TextValue(text[start:field.at])
		}
		start = field.at
	}
	return values, f.err
}

var unescaped = map[byte]byte{'0': 0, 'b': '\b', 'n': '\n', 'r': '\r', 't': '\t', 'Z': 0x1a}

// field reads one field, and reports whether it ended the line.
func (f *infile) field() (last bool) {
	start, quoted, escapedN := len(f.text), f.take(f.Quote), false
	for open := quoted; ; {
		f.plainRun()
		switch {
		case len(f.text)+len(f.fields) > maxLineBytes:
			f.err = schema.ErrUnsupported.Errorf("a line of the file is longer than %d MiB; check ENCLOSED BY and LINES TERMINATED BY",
				maxLineBytes>>20)
			return true
		case f.ended():
			last = true
			if open && f.err == nil {
				f.err = schema.ErrSyntax.Errorf("the file ends inside a quoted field that starts %.40q; check ENCLOSED BY and ESCAPED BY",
					f.text[start:])
			}
		case f.Escape != f.Quote && f.take(f.Escape):
			if f.ended() {
				f.text = append(f.text, f.Escape...)
				continue
			}
			b := f.peek(1)[0]
			f.pass(1)
			escapedN = escapedN || b == 'N'
			if meant, ok := unescaped[b]; ok {
				b = meant
			}
			f.text = append(f.text, b)
			continue
		case open && f.take(f.Quote):
			if !f.take(f.Quote) && (f.sees(f.FieldEnd) || f.sees(f.LineEnd) || f.ended()) {
				open = false
			} else {
				f.text = append(f.text, f.Quote...)
			}
			continue
		case !open && f.take(f.LineEnd):
			last = true
		case !open && f.take(f.FieldEnd):
		default:
			f.text = append(f.text, f.peek(1)[0])
			f.pass(1)
			continue
		}
		value := f.text[start:]
		null := escapedN && len(value) == 1 || !quoted && f.Quote != "" && bytes.Equal(value, []byte("NULL"))
		f.fields = append(f.fields, fieldEnd{len(f.text), null})
		return last
	}
}

func (f *infile) plainRun() {
	ahead, n := f.peek(f.in.Buffered()), 0
	for n < len(ahead) && !f.special[ahead[n]] {
		n++
	}
	f.text = append(f.text, ahead[:n]...)
	f.pass(n)
}
