package parquet

import (
	"context"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"kintsugi/backends/storage"
)

// deepestColumn bounds the nesting of a column.
const deepestColumn = 100

// Footer is what a file says of itself.
type Footer struct {
	Columns []Column
	Groups  []RowGroup
	// Empty is a whole Parquet file with the same columns and no rows.
	Empty string
}

// Column is a column, or a member of a nested one.
type Column struct {
	Name string
	// ID is -1 where the file has no field ids.
	ID int
	// Digits is the precision of a decimal.
	Digits   int
	Children []Column

	// The column has these elements of the flat schema, and these chunks of each row group.
	elements, chunks span[int]
}

// span starts at from, and ends before until.
type span[T int | int64] struct{ from, until T }

// RowGroup is the smallest run of rows that can be read alone.
type RowGroup struct {
	Rows int64
	// Statistics follows the columns.
	Statistics []Statistics
}

// ReadFooter fails with ErrOtherFormat for a file that has none.
func ReadFooter(ctx context.Context, store storage.Store, o storage.Object) (*Footer, error) {
	m, err := readMetadata(ctx, store, o)
	if err != nil {
		return nil, err
	}
	f := &Footer{}
	if f.Columns, err = m.columns(o.Size); err != nil {
		return nil, err
	}
	for _, group := range m.Groups {
		described := RowGroup{Rows: group.Rows, Statistics: make([]Statistics, len(f.Columns))}
		for i, column := range f.Columns {
			if e := &m.Schema[column.elements.from]; column.Children == nil && e.Repetition.V != format.Repeated {
				described.Statistics[i] = e.statisticsOf(&group.Chunks[column.chunks.from].Pages)
			}
		}
		f.Groups = append(f.Groups, described)
	}
	trailer, err := (&metadata{Version: 1, Schema: m.Schema, Groups: []rowGroup{}}).trailer()
	f.Empty = magic + string(trailer)
	return f, err
}

// columns also checks that the row groups fit the schema, and lie within the file.
func (m *metadata) columns(size int64) ([]Column, error) {
	root, err := m.column(0, 0, 0)
	if err != nil || root.Children == nil {
		return nil, errDamaged(errors.New("its columns form no tree"))
	}
	isOutside := func(c chunk) bool {
		start := c.Pages.start()
		return c.OtherFile != "" || start < 0 || c.Pages.StoredBytes < 0 || c.Pages.StoredBytes > size-start || len(c.Pages.Path) == 0
	}
	var rows int64
	for _, group := range m.Groups {
		if group.Rows < 0 || len(group.Chunks) != root.chunks.until || slices.ContainsFunc(group.Chunks, isOutside) {
			return nil, errDamaged(errors.New("a row group does not fit the file"))
		}
		rows += group.Rows
	}
	if rows != m.Rows {
		return nil, errDamaged(errors.New("its counts of rows disagree"))
	}
	return root.Children, nil
}

// column reads the tree that starts at an element. Each element is followed by its children, and each leaf has a chunk.
func (m *metadata) column(at, firstChunk, depth int) (Column, error) {
	if at >= len(m.Schema) || depth > deepestColumn {
		return Column{}, errors.New("no such element")
	}
	e := &m.Schema[at]
	c := Column{Name: e.Name, ID: -1, Digits: int(e.Precision.V), elements: span[int]{at, at + 1}, chunks: span[int]{firstChunk, firstChunk}}
	if e.ID.Valid {
		c.ID = int(e.ID.V)
	}
	if e.Children.V <= 0 {
		c.chunks.until++
	}
	for range e.Children.V {
		child, err := m.column(c.elements.until, c.chunks.until, depth+1)
		if err != nil {
			return c, err
		}
		c.Children, c.elements.until, c.chunks.until = append(c.Children, child), child.elements.until, child.chunks.until
	}
	return c, nil
}
