package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"kintsugi/ingest/transfer"
	"kintsugi/schema"
)

// How far the reader looks ahead for a value that settles a doubt.
const (
	aheadRows  = 200_000
	aheadBytes = 64 << 20
)

// The places of fields that fill no column.
const (
	ignored = -1 - iota
	unnamed
	rowNumbers
)

// rowMaker turns the records of one file into rows of a table.
type rowMaker struct {
	converter
	part    *part
	file    reader
	table   *schema.Table
	columns columnIndex
	// places has each field's column.
	places []int

	current *record
	// ahead holds the records that were read early, and stopped the error that came after them.
	ahead   []*record
	stopped error

	values   []schema.Value
	defaults []byte
}

// rowVisitor takes a good row, and its place.
type rowVisitor func(row transfer.Row, p *part, line int64) error

// eachRow visits a source's good rows, and hands over its bad ones. It returns notes on what it passed over.
func (j *job) eachRow(ctx context.Context, s *source, table *schema.Table, reject func(*badRow) error, visit rowVisitor) ([]string, error) {
	var notes []string
	err := j.read(ctx, s, table, func(p *part, file reader) error {
		m := &rowMaker{
			converter: j.newConverter(file.layout()), part: p, file: file, table: table, columns: indexColumns(table),
			values: make([]schema.Value, len(table.Columns)), defaults: make([]byte, len(table.Columns)),
		}
		err := m.run(reject, visit)
		notes = append(notes, p.notes()...)
		return err
	})
	return notes, err
}

func (m *rowMaker) run(reject func(*badRow) error, visit rowVisitor) error {
	if err := m.checkHeader(); err != nil {
		return err
	}
	for {
		var err error
		if m.current, err = m.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		row, bad, err := m.makeRow()
		switch {
		case err != nil:
			return err
		case bad == nil:
			err = visit(row, m.part, m.current.line)
		default:
			bad.part, bad.File, bad.Row = m.part, m.part.name, m.spell(m.current)
			err = reject(bad)
		}
		if err != nil {
			return err
		}
	}
}

func (m *rowMaker) next() (r *record, err error) {
	if len(m.ahead) == 0 {
		return m.readRecord()
	}
	r, m.ahead[0], m.ahead = m.ahead[0], nil, m.ahead[1:]
	return r, nil
}

func (m *rowMaker) readRecord() (r *record, err error) {
	if m.stopped != nil {
		return nil, m.stopped
	}
	if r, m.stopped = m.file.next(); m.stopped == nil {
		if err := m.bind(); err != nil {
			m.stopped = &badRow{Line: r.line, Reason: err.Error()}
		}
	}
	return r, m.stopped
}

// bind finds the columns of the fields that are new.
func (m *rowMaker) bind() error {
	for _, f := range m.shape.fields[len(m.places):] {
		place, err := m.placeOf(f)
		if err != nil {
			return err
		}
		m.places = append(m.places, place)
	}
	return nil
}

func (m *rowMaker) placeOf(f field) (int, error) {
	place := -1
	if f.role != unwanted && f.role != nameless {
		place = m.columns.find(f.name)
	}
	switch {
	case place >= 0 && m.table.Columns[place].IsGenerated():
		m.part.passOver("fields for generated columns", 1)
		return ignored, nil
	case place >= 0:
		return place, nil
	case f.role == unwanted, m.IgnoreExtra:
		return ignored, nil
	case f.role == folderKey:
		m.part.passOver("folders' keys that match no column", 1)
		return ignored, nil
	case f.role == nameless:
		return unnamed, nil
	case f.role == rowLabels:
		return rowNumbers, nil
	case !utf8.ValidString(f.name):
		return 0, errNotUTF8
	}
	return 0, fmt.Errorf("table %s has no column %.100q; its columns are %s. "+
		"Give --ignore-extra to leave the field out, or name the fields with --columns", m.table.Name, f.name, columnNames(m.table))
}

// checkHeader refuses at once a file of which no row could be loaded. JSON has no header, and passes.
func (m *rowMaker) checkHeader() error {
	if err := m.bind(); err != nil || m.shape.inJSON {
		return err
	}
	for ordinal, column := range m.table.Columns {
		at := slices.Index(m.places, ordinal)
		switch {
		case at < 0 && required(column):
			return fmt.Errorf("it has no field for column %s, which has no default; add one, or name the fields with --columns", column.Name)
		case at >= 0 && slices.Contains(m.places[at+1:], ordinal):
			return fmt.Errorf("two of its fields are for column %s; remove one, or name the fields with --columns", column.Name)
		}
	}
	return nil
}

func required(column schema.Column) bool {
	return column.Type.NotNull && column.Default == "" && !column.AutoIncrement && !column.IsGenerated()
}

// makeRow fails, and gives no bad row, where a spelling is in doubt: that is the file's fault and not the row's.
func (m *rowMaker) makeRow() (transfer.Row, *badRow, error) {
	for {
		r := m.current
		row, at, err := m.convertAll(r)
		if err == nil {
			return row, nil, nil
		}
		bad := &badRow{Line: r.line, Reason: err.Error()}
		if at >= 0 {
			if bad.Column = fmt.Sprint(at + 1); m.places[at] >= 0 {
				bad.Column = m.table.Columns[m.places[at]].Name
			}
			if c := r.cells[at]; c.form != null && c.form != wideDecimal {
				bad.Value = &c.text
			}
		}
		open, inDoubt := errors.AsType[*doubt](err)
		if !inDoubt {
			return row, bad, nil
		}
		// Looking ahead overwrites the reader's own record.
		if m.current = r.clone(); !m.settle(m.current, open) {
			return row, nil, bad
		}
	}
}

// convertAll gives the number of the field that failed, or -1.
func (m *rowMaker) convertAll(r *record) (row transfer.Row, at int, err error) {
	if r.fault != "" {
		return row, -1, errors.New(r.fault)
	}
	given := 0
	for i := range m.defaults {
		m.defaults[i] = 1
	}
	for i, c := range r.cells {
		switch place := m.places[i]; {
		case place == ignored, c.form == absent, place < 0 && !c.filled():
		case place == rowNumbers && strings.Trim(c.text, "0123456789") == "":
			m.part.passOver("row numbers in a field without a name", 1)
		case place < 0:
			return row, i, errors.New("the header gives this field no name; name it, or give --ignore-extra to leave it out")
		case m.defaults[place] == 0:
			return row, i, errors.New("the row has two values for this column")
		default:
			if m.values[place], err = m.convert(c, &m.table.Columns[place]); err != nil {
				return row, i, err
			}
			m.defaults[place], given = 0, given+1
		}
	}
	if row.Values = m.values; given == len(m.values) {
		return row, -1, nil
	}
	if given == 0 {
		return row, -1, errors.New("the row has a value for no column")
	}
	for ordinal, column := range m.table.Columns {
		if m.defaults[ordinal] != 0 {
			if m.values[ordinal] = (schema.Value{}); required(column) {
				return row, -1, fmt.Errorf("the row has no value for column %s, which has no default", column.Name)
			}
		}
	}
	row.Defaults = string(m.defaults)
	return row, -1, nil
}

// settle looks through a record and those after it for a value that can be read in only one way.
func (m *rowMaker) settle(r *record, open *doubt) bool {
	if open.choice == nil {
		return false
	}
	for seen, size := 0, 0; *open.choice == "" && seen <= aheadRows && size < aheadBytes; seen++ {
		for i, c := range r.cells {
			if size += 24 + 2*len(c.text); r.fault == "" && m.places[i] >= 0 && c.form != absent {
				_, _ = m.convert(c, &m.table.Columns[m.places[i]]) // Only what it learns counts.
			}
		}
		if seen == len(m.ahead) {
			next, err := m.readRecord()
			if err != nil {
				break
			}
			m.ahead = append(m.ahead, next.clone())
		}
		r = m.ahead[seen]
	}
	if *open.choice == "" {
		*open.choice = open.usual
	}
	return *open.choice != ""
}

// spell gives a record as it was written, or else as a JSON object.
func (m *rowMaker) spell(r *record) string {
	if r.raw != nil {
		return string(r.raw)
	}
	object := map[string]*string{}
	for i, c := range r.cells {
		if object[m.shape.fields[i].name] = nil; c.form != null {
			object[m.shape.fields[i].name] = &c.text
		}
	}
	spelled, _ := json.Marshal(object) // Texts always encode.
	return string(spelled)
}
