package lake

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/backends/iceberg"
	"kintsugi/backends/parquet"
	"kintsugi/backends/storage"
	"kintsugi/ingest/load"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// listSnapshot gives the files of an Iceberg table's current snapshot.
func (t *table) listSnapshot(ctx context.Context) (*listing, error) {
	known := t.snapshot.Load()
	snapshot, err := t.snapshots.Current(ctx, known)
	if err != nil {
		return nil, err
	}
	t.snapshot.Store(snapshot)
	if err := t.building.take(ctx); err != nil {
		return nil, err
	}
	defer t.building.leave()
	if t.latest != nil && t.latest.snapshot == snapshot {
		return t.latest, nil
	}
	entries := slices.Concat(snapshot.Data, snapshot.Deletes)
	files, err := t.remember(algebra.Map(entries, func(entry *iceberg.File) storage.Object { return entry.Object }))
	if err != nil {
		return nil, err
	}
	l := t.newListing(slices.Concat(algebra.Map(snapshot.Columns, columnOf), deleteColumns), t.format)
	l.snapshot = snapshot
	defaults := map[int]schema.Value{}
	for ordinal, column := range snapshot.Columns {
		l.signature += column.Shape()
		value, err := column.Default(l.columns.Columns[ordinal].Type)
		if err != nil {
			return nil, fmt.Errorf("the default of column %s: %w", column.Name, err)
		}
		if !value.IsNull() {
			defaults[ordinal] = value
		}
	}
	for i, entry := range entries {
		if m := l.memberFor(files[i], entry, defaults); entry.Deletes() {
			l.deletes = append(l.deletes, m)
		} else {
			l.members = append(l.members, m)
		}
	}
	l.show(snapshot.Visible, snapshot.Unreadable)
	t.latest = l
	return l, nil
}

func columnOf(c iceberg.Column) schema.Column {
	t := load.Field{Type: c.Type}.Declared()
	t.NotNull = c.Required
	return schema.Column{Name: c.Name, Type: t, Comment: c.Comment}
}

func (l *listing) memberFor(f *file, entry *iceberg.File, defaults map[int]schema.Value) *member {
	m := &member{file: f, entry: entry, given: maps.Clone(defaults), bounds: map[int]props.Bounds{}, guessedRows: entry.Rows}
	for ordinal, column := range l.snapshot.Columns {
		if value, found := entry.Identities[column.ID]; found {
			m.given[ordinal] = value
		}
		// A word for NULL may turn any value into NULL.
		if b, found := entry.Bounds[column.ID]; found {
			if l.options.Null != nil {
				b.NoNulls, b.Constant = false, false
			}
			m.bounds[ordinal] = b
		}
	}
	if len(l.snapshot.Deletes) > 0 {
		m.given[l.extra(pathColumn)], m.given[l.extra(partitionColumn)] = schema.TextValue(entry.Path), schema.TextValue(entry.Partition)
		m.given[l.extra(sequenceColumn)] = schema.IntValue(entry.Sequence)
	}
	return m
}

// mayBeInBucket is false if a condition names values that all hash to other buckets than a file's.
func (l *listing) mayBeInBucket(r request, m *member) bool {
	return m.entry == nil || algebra.All(r.conds, func(cond algebra.Expr) bool {
		wanted := props.RestrictionOf(cond)
		at := slices.Index(r.Cols, wanted.Column)
		if at < 0 || wanted.Operator != "=" && wanted.Operator != "in" {
			return true
		}
		return slices.ContainsFunc(wanted.Values, func(e algebra.Expr) bool {
			value := e.(*algebra.Const).Value
			return value.Kind() != wanted.Column.T.Kind() || m.entry.MayHave(l.snapshot.Columns[r.Ordinals[at]].ID, value)
		})
	})
}

// placesByID matches a file's fields to the columns by their ids, so a column may have been renamed, moved, or dropped and added again.
func (l *listing) placesByID(m *member, c *content) ([]int, error) {
	if rows := c.rows(); rows != m.entry.Rows {
		return nil, fmt.Errorf("it has %d rows, and its manifest says %d", rows, m.entry.Rows)
	}
	hasIDs := slices.ContainsFunc(c.layout.columns, func(column parquet.Column) bool { return column.ID >= 0 })
	if !hasIDs && l.snapshot.IDsByName == nil {
		return nil, errors.New("its columns have no field ids, and the table has no property schema.name-mapping.default")
	}
	return algebra.Map(c.layout.columns, func(column parquet.Column) int {
		id := column.ID
		if mapped, found := l.snapshot.IDsByName[column.Name]; !hasIDs && found {
			id = mapped
		}
		switch id {
		case iceberg.DeletedPathID:
			return l.extra(deletedPathColumn)
		case iceberg.DeletedPositionID:
			return l.extra(deletedPositionColumn)
		}
		return l.snapshot.Ordinal(id)
	}), nil
}

// inCurrentShape gives an extract with the columns in own. It is another file if the members of a nested column have changed since.
func (l *listing) inCurrentShape(ctx context.Context, c *content, positions, own []int, extract string) (string, error) {
	if l.snapshot == nil {
		return extract, nil
	}
	var replaced []string
	for _, ordinal := range own {
		if ordinal >= l.snapshot.Visible {
			continue
		}
		name := rewrite.DuckDB.Identifier(l.columns.Columns[ordinal].Name)
		value, err := l.snapshot.Columns[ordinal].InCurrentShape("t."+name, c.layout.columns[positions[ordinal]])
		if err != nil {
			return "", err
		}
		if value != "t."+name {
			replaced = append(replaced, value+" AS "+name)
		}
	}
	if replaced == nil {
		return extract, nil
	}
	space, err := l.lake.engine.Workspace(ctx)
	if err != nil {
		return "", err
	}
	defer space.Release()
	query := "(SELECT * REPLACE (" + strings.Join(replaced, ", ") + ") FROM " + readParquet(extract) + " AS t)"
	return extract + ".reshaped", space.Exec(ctx, copyTo(query, extract+".reshaped"))
}
