package mapping

import (
	"time"

	"kintsugi/algebra/functions"
	"kintsugi/ingest"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// filler computes the defaults and the generated columns of a table.
type filler struct{ *ingest.Filler }

// newFiller needs no write, as it gives out no AUTO_INCREMENT value.
func newFiller(bind ingest.Binder, t *target) *filler {
	env := &functions.Env{Now: time.Now(), Zone: "+00:00", Collation: schema.DefaultCollation}
	return &filler{ingest.NewFiller(nil, t.table, nil, ingest.Settings{Bind: bind, Env: env})}
}

// fillDefaults gives a column that has no default the plainest value that it can hold.
func (f *filler) fillDefaults(row []schema.Value, ordinals []int) error {
	for _, ordinal := range ordinals {
		column := &f.Table.Columns[ordinal]
		if column.Default == "" || column.DefaultReadsRow {
			row[ordinal] = blank(column.Type)
			continue
		}
		if err := f.SetDefault(ordinal); err != nil {
			return source.Stopf("the default of column %s of table %s fails (%w); change it", column.Name, f.Table.Name, err)
		}
		row[ordinal] = f.Row[ordinal]
	}
	return nil
}

// applyRules computes the generated columns of rows that are about to be stored, and enforces the table's checks.
func (b *Batch) applyRules(t *target, rows [][]schema.Value) error {
	if !t.table.HasRowRules() {
		return nil
	}
	for _, row := range rows {
		if err := b.fillerOf(t).Revise(row); err != nil {
			return source.Stopf("table %s refuses a row (%w); alter the table, or change the mapping", t.table.Name, err)
		}
	}
	return nil
}

func (b *Batch) fillerOf(t *target) *filler {
	if b.fillers[t] == nil {
		b.fillers[t] = newFiller(b.plan.bind, t)
	}
	return b.fillers[t]
}

func blank(t schema.Type) schema.Value {
	v := schema.TextValue("")
	switch kind := t.Kind(); {
	case !t.NotNull:
		return schema.Value{}
	case t.Base == schema.Enum:
		v = schema.TextValue(t.Members[0])
	case kind == schema.KindJSON:
		v = schema.JSONValue("null")
	case kind == schema.KindDate || kind == schema.KindDateTime:
		v = schema.DateTimeValue(schema.MicrosPerSecond)
	case kind.Numeric() || kind == schema.KindTime:
		v = schema.IntValue(0)
	}
	v, _ = schema.Assign(v, schema.Type{}, t)
	return v
}
