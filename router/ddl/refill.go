package ddl

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/ingest"
	"kintsugi/schema"
)

// refiller converts the old table's rows, and inserts them into the new one.
func (a *alteration) refiller(ctx context.Context) func(arrow.RecordBatch) error {
	given := slices.DeleteFunc(a.table.Ordinals(), func(ordinal int) bool {
		column := a.table.Columns[ordinal]
		return column.IsGenerated() || a.sources[ordinal] < 0 && !needsBlank(column)
	})
	settings := a.Settings
	if auto := catalog.AutoColumn(a.table); auto >= 0 && a.sources[auto] == catalog.AutoColumn(a.old) {
		settings.KeepsZeroID = true
	}
	target := *a.table
	if a.newName != "" {
		target.Database, target.Name = a.newName.Split()
	}
	f := ingest.NewFiller(a.Write, &target, given, settings)
	inserts, types := ingest.NewInserter(ctx, a.Write, &target), a.old.Types()
	convert := func(old []schema.Value) (err error) {
		for _, ordinal := range given {
			if source := a.sources[ordinal]; source >= 0 {
				err = a.carry(f, ordinal, old[source], types[source])
			} else {
				err = f.Set(ordinal, blank(a.table.Columns[ordinal].Type), schema.Type{})
			}
			if err != nil {
				return err
			}
		}
		if err := f.Complete(ctx); err != nil {
			return err
		}
		return inserts.Add(f.Row)
	}
	return func(rows arrow.RecordBatch) error {
		if err := ingest.EachRow(rows, types, convert); err != nil {
			return err
		}
		return inserts.Flush()
	}
}

// carry sets a column from a value as another column stored it.
func (a *alteration) carry(f *ingest.Filler, ordinal int, v schema.Value, from schema.Type) error {
	to := &a.table.Columns[ordinal]
	switch {
	case v.IsNull() && to.Type.NotNull && !to.AutoIncrement:
		return schema.ErrInvalidUseOfNull.Errorf("Invalid use of NULL value")
	case v.IsNull() || from.Base != schema.Timestamp:
	case to.Type.Base == schema.Timestamp:
		return f.Assign(algebra.Assignment{Ordinal: ordinal, InUTC: true}, v, from)
	default:
		v = schema.DateTimeValue(schema.ToZone(v.Int(), a.Settings.Storing.Zone))
	}
	return f.Set(ordinal, v, from)
}

// needsBlank reports whether a new column has no value of its own for the old rows.
func needsBlank(column schema.Column) bool {
	return column.Type.NotNull && column.Default == "" && !column.AutoIncrement && column.Type.Base != schema.Enum
}

// blank is what the old rows get in such a column.
func blank(t schema.Type) schema.Value {
	switch kind := t.Kind(); {
	case kind.Numeric(), kind == schema.KindTime:
		return schema.IntValue(0)
	case kind == schema.KindJSON:
		return schema.TextValue("null")
	case kind.Temporal():
		return schema.TextValue("0000-00-00")
	}
	return schema.TextValue("")
}
