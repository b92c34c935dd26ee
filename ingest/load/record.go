package load

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"kintsugi/ingest/transfer"
	"kintsugi/schema"
)

// reader gives the records of one file.
type reader interface {
	// layout may gain fields with each record.
	layout() *layout
	// next returns a record that is valid until the next call, or io.EOF.
	next() (*record, error)
}

type layout struct {
	fields []field
	// semicolons says that the file is of a kind in which a point may group thousands.
	semicolons bool
	// quotesAll says that even the header is in quotes.
	quotesAll bool
	// inJSON says that a string may be a JSON value of its own, and not the text of one.
	inJSON bool
	// titleLines and emptyRows count what was passed over.
	titleLines, emptyRows int64
}

type field struct {
	name string
	// declared is the type that the file gives the field, if it gives one.
	declared schema.Type
}

type record struct {
	line int64
	// cells may be fewer than the fields.
	cells []cell
	raw   []byte
	// fault says why the record could not be taken apart.
	fault string
}

func (r *record) clone() *record {
	return &record{r.line, slices.Clone(r.cells), bytes.Clone(r.raw), r.fault}
}

type cell struct {
	text string
	form form
}

// form is how a value was written.
type form uint8

const (
	absent form = iota
	null
	// bare and quoted are the fields of a CSV file.
	bare
	quoted
	// text is a string in a format that has types.
	text
	// literal is a number, a truth value or a date as a program spells it, and document is JSON.
	literal
	document
	binary
)

var errLongRow = fmt.Errorf("a row is longer than %d MB; look for a quote that is not closed, or a missing line end", transfer.MaxRow>>20)

// recorder keeps what a parser has read, until that is taken.
type recorder struct {
	in io.Reader
	// kept starts at offset in the stream.
	kept, buffer []byte
	offset       int64
}

func (r *recorder) Read(p []byte) (int, error) {
	if len(r.kept) > transfer.MaxRow {
		return 0, errLongRow
	}
	n, err := r.in.Read(p)
	if len(r.kept) < len(r.buffer) {
		r.buffer = append(r.buffer[:0], r.kept...)
	}
	r.buffer = append(r.buffer, p[:n]...)
	r.kept = r.buffer
	return n, err
}

// take returns the bytes up to an offset. They are valid until the next Read.
func (r *recorder) take(offset int64) []byte {
	taken := r.kept[:offset-r.offset]
	r.kept, r.offset = r.kept[len(taken):], offset
	return taken
}
