package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"kintsugi/ingest/transfer"
	"kintsugi/schema"
)

// reader gives the records of one file.
type reader interface {
	records
	// layout may gain fields with each record.
	layout() *layout
}

type records interface {
	// next returns a record that is valid until the next call, or io.EOF.
	next() (*record, error)
}

type layout struct {
	fields []field
	// delimiter is 0 in a format that has none.
	delimiter rune
	// quotesAll says that even the header is in quotes.
	quotesAll bool
	// mayEscape says that the file is of a kind in which a backslash may start an escape.
	mayEscape bool
	// mayNotQuote says that it is of a kind in which quotation marks may be text.
	mayNotQuote bool
	// marksNull says that the file has a word for NULL, so that an empty field is the empty text.
	marksNull bool
	// inJSON says that a string may be a JSON value of its own, and not the text of one.
	inJSON bool
	// inSheet says that a bare cell is text, since a number would be a literal.
	inSheet bool
}

type field struct {
	name string
	// declared is the type that the file gives the field, if it gives one.
	declared schema.Type
	role     role
}

func namedField(name string) field {
	if name == "" {
		return field{role: nameless}
	}
	return field{name: name}
}

// role says what becomes of a field that no column is named for. One without a role stops the load.
type role uint8

const (
	// unwanted fields are those that --columns leaves out.
	unwanted role = iota + 1
	// nameless fields must be empty.
	nameless
	// rowLabels is the field without a name where pandas and R put their row numbers. It must hold nothing else.
	rowLabels
	// folderKey fields come from the file's path, and are left out with a note.
	folderKey
)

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
	// bare and quoted are the fields of a CSV file. The text and the empty cells of a sheet are bare.
	bare
	quoted
	// text is a string in a format that has types.
	text
	// literal is a number, a truth value or a date as a program spells it, and document is JSON.
	literal
	document
	binary
	// The forms from here on have no value that could be stored. See noValue.
	sheetError
	noResult
	mergedNumber
	noSuchDay
	wideDecimal
)

var noValue = map[form]error{
	sheetError:   errors.New("the cell shows an error; mend it, or give that text to --null"),
	noResult:     errors.New("the workbook has no computed result of this formula; recalculate it in a spreadsheet program, and save it"),
	mergedNumber: errors.New("the cell is merged with a number above it, which may count once or for each row; unmerge the cells"),
	noSuchDay:    errors.New("the cell is formatted as a date or a time, and its number is none"),
	wideDecimal:  errors.New("the file declares a decimal of more than 38 digits, which cannot be read exactly; export it as text"),
}

func (c cell) filled() bool { return c.form >= sheetError || strings.TrimSpace(c.text) != "" }

// filled counts the cells that have something in them.
func (r *record) filled() (n int) {
	for _, c := range r.cells {
		if c.filled() {
			n++
		}
	}
	return n
}

// empty reports a row that only spaces a table out. In a file of one column, "" is a value.
func (r *record) empty() bool {
	return !slices.ContainsFunc(r.cells, cell.filled) && (len(r.cells) > 1 || r.cells[0].form == bare)
}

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
