package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"kintsugi/ingest/transfer"
	"kintsugi/schema"
)

// Format reads the files of a table that leaves them where they lie, one at a time, as a load would.
type Format struct {
	options Options
	zone    *time.Location
	// inferred is as in job.
	inferred bool
}

// NewFormat takes the options that say how files are written.
func NewFormat(options Options) (*Format, error) {
	options.Note = func(string) {}
	zone, err := options.check()
	return &Format{options: options, zone: zone}, err
}

// File is one such file.
type File struct {
	// Name is for messages. Path has the folders whose names may hold values.
	Name, Path string
	// Content is nil where OnDisk names a file that has it.
	Content io.Reader
	OnDisk  string
	// Scratch is an empty folder, for a copy of what is read out of order.
	Scratch string
}

func (f *Format) job(file File) (*job, *source) {
	j := &job{Options: f.options, dir: file.Scratch, zone: f.zone, inferred: f.inferred}
	return j, &source{name: file.Name, folders: file.Path, path: file.OnDisk, stream: file.Content}
}

// DecimalMark is all that inference settles besides the columns.
func (f *Format) DecimalMark() string { return f.options.Decimal }

// Zone is that of the files' times.
func (f *Format) Zone() *time.Location { return f.zone }

// Rows visits the rows of a file, and stops at a bad one. A column for which a row has no field is NULL.
func (f *Format) Rows(ctx context.Context, file File, table *schema.Table, visit func([]schema.Value) error) error {
	j, s := f.job(file)
	refuse := func(bad *badRow) error { return bad }
	_, err := j.eachRow(ctx, s, table, refuse, func(row transfer.Row, _ *part, _ int64) error { return visit(row.Values) })
	return err
}

// Field is a column of a Parquet file, as its footer describes it.
type Field struct {
	// Type is DuckDB's name for it.
	Name, Type string
	// Empty says that all of its values are NULL.
	Empty bool
}

// Declared is the type that a load gives the column. It is the zero Type where the values decide.
func (f Field) Declared() schema.Type { return parquetField(f.Name, f.Type).declared }

// Places finds the column that each field of a Parquet file fills, or a negative number. It fails where a load would refuse the file.
// The keys of the folders in its path may fill further columns.
func (f *Format) Places(file File, fields []Field, table *schema.Table) ([]int, error) {
	j, _ := f.job(file)
	described := withFolderKeys(describedFile(fields), file.Path)
	m := &rowMaker{converter: j.newConverter(described.layout()), part: &part{}, table: table, columns: indexColumns(table)}
	if err := m.checkHeader(); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	return m.places[:len(fields)], nil
}

// footerReader stands for a Parquet file by one record that has no values.
type footerReader struct {
	shape layout
	done  bool
}

func describedFile(fields []Field) *footerReader {
	r := &footerReader{}
	for _, f := range fields {
		r.shape.fields = append(r.shape.fields, parquetField(f.Name, f.Type))
	}
	return r
}

func (r *footerReader) layout() *layout { return &r.shape }

func (r *footerReader) next() (*record, error) {
	if r.done {
		return nil, io.EOF
	}
	r.done = true
	return &record{line: 1}, nil
}

// Folder is a value that a file's path gives to a column.
type Folder struct {
	Key     string
	Ordinal int
	Value   schema.Value
	// Err says why the column cannot take it.
	Err error
	// Blank says that the folder's name ends in its =. Whether that is NULL or empty text depends on the form of the file.
	Blank bool
}

// Folders returns a function that reads the values in a path.
func (f *Format) Folders(table *schema.Table) func(path string) []Folder {
	j, _ := f.job(File{})
	columns := indexColumns(table)
	return func(path string) (folders []Folder) {
		for _, key := range folderKeys(path) {
			folder := Folder{Key: key.name, Ordinal: columns.find(key.name), Blank: key.value == cell{"", bare}}
			if folder.Ordinal < 0 {
				continue
			}
			if folder.Value, folder.Err = j.folderValue(key.value, &table.Columns[folder.Ordinal]); folder.Err != nil {
				folder.Err = fmt.Errorf("folder %s=%s: %w", key.name, key.value.text, folder.Err)
			}
			folders = append(folders, folder)
		}
		return folders
	}
}

func (j *job) folderValue(c cell, column *schema.Column) (schema.Value, error) {
	v := j.newConverter(&layout{})
	value, err := v.convert(c, column)
	if open, inDoubt := errors.AsType[*doubt](err); inDoubt && open.usual != "" {
		*open.choice = open.usual
		return v.convert(c, column)
	}
	return value, err
}

// Survey is what one file shows of its columns.
type Survey struct {
	surveys    []*survey
	delimiters []rune
	fault      *badRow
	// Rows counts its records.
	Rows int64
	// overruled lists the keys of its folders for which some row has another value.
	overruled []string
}

// Overrules reports whether some row has a value of its own for a folder's key.
func (s *Survey) Overrules(key string) bool { return slices.Contains(s.overruled, key) }

// Survey reads every row of a file.
func (f *Format) Survey(ctx context.Context, file File) (*Survey, error) {
	j, s := f.job(file)
	in, found := &inference{job: j}, &Survey{}
	err := j.read(ctx, s, nil, func(p *part, rows reader) error {
		return in.surveyPart(ctx, p, &folderWatcher{rows, folderKeys(file.Path), found})
	})
	for _, column := range in.surveys {
		for i := range column.numbers {
			column.numbers[i].spellings = nil // They are large, and a survey is kept.
		}
	}
	found.surveys, found.delimiters, found.fault = in.surveys, in.delimiters, in.fault
	return found, err
}

// folderWatcher notes the folders that a file overrules.
type folderWatcher struct {
	reader
	keys   []folderValue
	survey *Survey
}

func (w *folderWatcher) next() (*record, error) {
	r, err := w.reader.next()
	if err != nil {
		return nil, err
	}
	w.survey.Rows++
	fields := w.layout().fields
	for _, key := range w.keys {
		at := slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, key.name) })
		if at >= 0 && at < len(r.cells) && r.cells[at].text != key.value.text && !w.survey.Overrules(key.name) {
			w.survey.overruled = append(w.survey.overruled, key.name)
		}
	}
	return r, nil
}

// SurveyFooter stands in for Survey where a Parquet file's footer settles the types. Without fields, it surveys only the path.
func (f *Format) SurveyFooter(file File, fields []Field) *Survey {
	j, _ := f.job(file)
	in := &inference{job: j}
	// A folder's key is valid text or is never looked up, so nothing fails.
	_ = in.surveyPart(context.Background(), &part{name: file.Name, byRow: true}, withFolderKeys(describedFile(fields), file.Path))
	for _, described := range fields {
		s := in.surveyNamed(described.Name)
		if s == nil || described.Empty {
			continue
		}
		s.values = 1
		if s.declared.Base == schema.LongText {
			s.longest = varCharLength + 1
		}
	}
	return &Survey{surveys: in.surveys}
}
