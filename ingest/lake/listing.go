package lake

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"kintsugi/algebra/props"
	"kintsugi/backends/iceberg"
	"kintsugi/ingest/load"
	"kintsugi/schema"
)

// listing is a table's files and columns at one moment. It implements merge.Files.
type listing struct {
	*table
	// columns may go on past those of shown, with some that only deletes need.
	columns, shown *schema.Table
	format         *load.Format
	// signature stands for all that a file's converted rows depend on, but the file.
	signature string
	members   []*member
	// prunes follows the columns.
	prunes []bool

	// These are set for an Iceberg table.
	snapshot *iceberg.Snapshot
	deletes  []*member
}

// member is a file of a listing. Its maps go by a column's ordinal.
type member struct {
	*file
	// given has the values of the columns that the file lacks. Any others of those are NULL.
	given map[int]schema.Value
	// bounds is what is known without opening the file.
	bounds map[int]props.Bounds
	// badFolder says why a folder's name is no value for its column.
	badFolder error
	// guessedRows counts its rows, where its footer does not.
	guessedRows int64
	// entry is set for a file of an Iceberg table.
	entry *iceberg.File
	// positions has the place of each column among a Parquet file's fields, or -1. It is nil until that is needed.
	positions atomic.Pointer[[]int]
}

func (t *table) newListing(columns []schema.Column, format *load.Format) *listing {
	l := &listing{table: t, format: format}
	l.columns = &schema.Table{Database: t.Name.Database(), Name: t.Name.Base(), Columns: columns, Adopted: true}
	digest := sha256.Sum256(fmt.Append(nil, t.Name, format.DecimalMark(), columns))
	l.signature = string(digest[:])
	return l
}

// show makes the table that statements see, of the first columns.
func (l *listing) show(columns int, unreadable []schema.UnreadableColumn) {
	shown := *l.columns
	shown.Columns, shown.Unreadable, shown.Files = shown.Columns[:columns:columns], unreadable, l
	shown.Collation = schema.DefaultCollation
	shown.Stats = l.summarize(columns)
	shown.Rows, l.shown = shown.Stats.Rows, &shown
}

// guessedRowBytes is for a file that has not been opened.
const guessedRowBytes = 30

// memberIn gives a file the values of its folders. A file's own value goes before a folder's. Where the columns are declared,
// files are pruned unopened, so there the folder is believed, and a file that is read must agree with it.
func (l *listing) memberIn(f *file, folders []load.Folder) *member {
	m := &member{file: f, given: map[int]schema.Value{}, bounds: map[int]props.Bounds{}, guessedRows: f.Size/guessedRowBytes + 1}
	if f.survey != nil {
		m.guessedRows = f.survey.Rows
	}
	for _, folder := range folders {
		if folder.Err != nil {
			m.badFolder = f.named(folder.Err)
			continue
		}
		m.given[folder.Ordinal] = folder.Value
		if !folder.Blank && (l.declared != nil || !f.mayOverrule(folder.Key)) {
			m.bounds[folder.Ordinal] = props.ConstantBounds(folder.Value)
		}
	}
	return m
}

// mayOverrule reports whether a file that has been surveyed may have values of its own for a folder's key.
func (f *file) mayOverrule(key string) bool {
	if layout := f.content.Load().layout; layout != nil {
		return slices.ContainsFunc(layout.fields, func(field load.Field) bool { return strings.EqualFold(field.Name, key) })
	}
	return f.survey != nil && f.survey.Overrules(key)
}

// promised is the value that a file must have in every row of a column, as it was pruned by that value unseen.
func (l *listing) promised(m *member, ordinal int) (schema.Value, bool) {
	return m.bounds[ordinal].Min, l.declared != nil && m.bounds[ordinal].Constant
}

// positionsIn finds the columns among the fields of a Parquet file.
func (l *listing) positionsIn(m *member, c *content) ([]int, error) {
	if known := m.positions.Load(); known != nil {
		return *known, nil
	}
	places, err := l.placesOf(m, c)
	if err != nil {
		return nil, err
	}
	positions := slices.Repeat([]int{-1}, len(l.columns.Columns))
	for position, ordinal := range places {
		if ordinal >= 0 {
			positions[ordinal] = position
		}
	}
	m.positions.Store(&positions)
	return positions, nil
}

// placesOf gives the ordinal of the column that each field fills, or a negative number.
func (l *listing) placesOf(m *member, c *content) ([]int, error) {
	if l.snapshot != nil {
		return l.placesByID(m, c)
	}
	if m.badFolder != nil {
		return nil, m.badFolder
	}
	return l.format.Places(load.File{Name: m.Name, Path: l.pathOf(m.file)}, c.layout.fields, l.columns)
}
