package lake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"kintsugi/backends"
	"kintsugi/backends/parquet"
	"kintsugi/backends/storage"
	"kintsugi/config"
	"kintsugi/ingest/load"
)

// file is one version of a file. It serves every listing that has that version.
type file struct {
	storage.Object
	// turn keeps two statements from doing the same work on it.
	turn turn
	// content is nil until the file has been opened.
	content atomic.Pointer[content]

	// The table's lock guards these. An outline is a survey of the footer and the path alone. Fault says why there is no survey.
	outline, survey *load.Survey
	fault           error
}

// content is what the end of a file shows.
type content struct {
	// layout is nil for a file in another format than Parquet.
	layout *layout
	groups []parquet.RowGroup
	// inPlace says that the engine can open the file itself.
	inPlace bool
	// fault says why the footer is of no use.
	fault error
}

// layout is the columns that some Parquet files share.
type layout struct {
	digest  string
	columns []parquet.Column
	// fields has the names and types that the engine gives them.
	fields []load.Field
}

// The engine adds these columns to a file, unless that has its own of the same name.
const (
	fileIndex = "file_index"
	rowInFile = "file_row_number"
)

// named has an error name a file, unless it does.
func (f *file) named(err error) error {
	if err == nil || strings.Contains(err.Error(), f.Name) {
		return err
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}

// open reads a file's footer, once.
func (t *table) open(ctx context.Context, f *file) (*content, error) {
	if known := f.content.Load(); known != nil {
		return known, nil
	}
	c := &content{}
	footer, err := parquet.ReadFooter(ctx, t.store, f.Object)
	if err == nil {
		c.groups = footer.Groups
		c.layout, err = t.lake.layoutOf(ctx, footer)
	}
	switch {
	case err == nil:
		c.inPlace = t.lake.reaches(f.Name) && !slices.ContainsFunc(c.layout.fields, func(field load.Field) bool {
			return strings.EqualFold(field.Name, fileIndex) || strings.EqualFold(field.Name, rowInFile)
		})
	case isPassing(ctx, err):
		return nil, err
	case !errors.Is(err, parquet.ErrOtherFormat) || t.Iceberg || strings.HasSuffix(f.Name, ".parquet"):
		c.fault = f.named(err)
	}
	f.content.Store(c)
	return c, nil
}

// reaches reports whether the engine may open a file, and would not take its name for a pattern. A link may lead out of the roots.
func (l *Lake) reaches(name string) bool {
	if config.OnS3(name) || strings.ContainsAny(name, `*?[\`) {
		return false
	}
	resolved, err := filepath.EvalSymlinks(name)
	return err == nil && slices.ContainsFunc(l.roots, func(root string) bool { return storage.Within(resolved, root) })
}

// layoutOf asks the engine how it reads a footer's columns.
func (l *Lake) layoutOf(ctx context.Context, footer *parquet.Footer) (*layout, error) {
	if known, found := l.layouts.Get(footer.Empty); found {
		return known, nil
	}
	digest := sha256.Sum256([]byte(footer.Empty))
	found := &layout{digest: string(digest[:]), columns: footer.Columns}
	err := l.copies.withScratch(func(scratch string) error {
		empty := filepath.Join(scratch, "empty.parquet")
		if err := os.WriteFile(empty, []byte(footer.Empty), 0o600); err != nil {
			return err
		}
		rows, err := l.texts(ctx, "SELECT column_name, column_type FROM (DESCRIBE FROM "+readParquet(empty)+")", 2)
		for _, row := range rows {
			found.fields = append(found.fields, load.Field{Name: row[0], Type: row[1]})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(found.fields) != len(found.columns) {
		return nil, errors.New("its columns cannot be read")
	}
	l.layouts.Add(footer.Empty, found)
	return found, nil
}

// texts runs a query whose columns are all text.
func (l *Lake) texts(ctx context.Context, query string, columns int) ([][]string, error) {
	space, err := l.engine.Workspace(ctx)
	if err != nil {
		return nil, err
	}
	defer space.Release()
	return backends.QueryTexts(ctx, space, query, columns)
}

// fields says also which of them hold nothing but NULL.
func (c *content) fields() []load.Field {
	fields := slices.Clone(c.layout.fields)
	for i := range fields {
		fields[i].Empty = !slices.ContainsFunc(c.groups, func(g parquet.RowGroup) bool { return g.Rows > 0 && !g.Statistics[i].OnlyNull })
	}
	return fields
}

func (c *content) rows() (rows int64) {
	for _, group := range c.groups {
		rows += group.Rows
	}
	return rows
}

func (c *content) allGroups() []int {
	numbers := make([]int, len(c.groups))
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// stream hands a whole file to package load.
func (t *table) stream(ctx context.Context, f *file, use func(load.File) error) error {
	in, err := t.store.Read(ctx, f.Object, 0, f.Size)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	watched := &watchedReader{in: in}
	err = t.lake.copies.withScratch(func(scratch string) error {
		return use(load.File{Name: f.Name, Path: t.pathOf(f), Content: watched, Scratch: scratch})
	})
	// A parser may take a read that failed for a row that is cut short.
	return cmp.Or(watched.failure, err)
}

type watchedReader struct {
	in      io.Reader
	failure error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.in.Read(p)
	if err != nil && err != io.EOF {
		w.failure = err
	}
	return n, err
}
