package write

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

var errGenerated = schema.Code{Number: 3105, State: "HY000"}

// A batch ends at whichever of these it reaches first.
const (
	batchRows  = 8192
	batchBytes = 1 << 20
)

// batcher gathers rows into batches.
type batcher struct {
	builder *backends.Builder
	bytes   int
	send    func(arrow.RecordBatch) error
}

func newBatcher(types []schema.Type, send func(arrow.RecordBatch) error) *batcher {
	return &batcher{builder: backends.NewBuilder(types), send: send}
}

func (b *batcher) add(row []schema.Value) error {
	b.builder.AppendRow(row)
	for i := range row {
		b.bytes += len(row[i].Text())
	}
	if b.bytes < batchBytes && b.builder.Rows() < batchRows {
		return nil
	}
	return b.flush()
}

func (b *batcher) flush() error {
	if b.bytes = 0; b.builder.Rows() == 0 {
		return nil
	}
	batch := b.builder.Flush()
	defer batch.Release()
	return b.send(batch)
}

func (j *job) inserter(ctx context.Context, table *schema.Table) *batcher {
	return newBatcher(table.Types(), func(rows arrow.RecordBatch) error { return j.w.Insert(ctx, table, rows) })
}

// eachRow visits the rows of a stream, and closes it. The visitor copies a row that it keeps.
func eachRow(rows backends.Batches, types []schema.Type, visit func([]schema.Value) error) error {
	defer rows.Close()
	return backends.Each(rows, func(batch arrow.RecordBatch) error { return eachRowOf(batch, types, visit) })
}

func eachRowOf(batch arrow.RecordBatch, types []schema.Type, visit func([]schema.Value) error) error {
	var row []schema.Value
	for i := range int(batch.NumRows()) {
		row = backends.Row(row, batch, i, types)
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

func typesOf(fields []bind.Field) []schema.Type {
	return algebra.Map(fields, func(f bind.Field) schema.Type { return f.Type })
}

// filler turns given values into whole rows of a table, by MySQL's strict rules.
type filler struct {
	*job
	table *schema.Table
	// row is the one being made, and number counts it from 1.
	row    []schema.Value
	number int64
	// expected is how many rows there will be, or 0 if that is not known.
	expected int64
	// omitted lists the columns that take their defaults.
	omitted  []int
	defaults []func() (schema.Value, error)

	auto int
	// zeroIsID says that a 0 in the AUTO_INCREMENT column is kept. HighestID is the highest that was given there.
	zeroIsID  bool
	highestID schema.Value
	// generated says that the row's AUTO_INCREMENT value was given out here.
	generated bool
}

func (j *job) newFiller(table *schema.Table, given []int) *filler {
	f := &filler{
		job: j, table: table, row: make([]schema.Value, len(table.Columns)), number: 1,
		defaults: make([]func() (schema.Value, error), len(table.Columns)), auto: catalog.AutoColumn(table),
	}
	for ordinal := range table.Columns {
		if !slices.Contains(given, ordinal) {
			f.omitted = append(f.omitted, ordinal)
		}
	}
	f.zeroIsID = f.auto >= 0 && j.hasMode("NO_AUTO_VALUE_ON_ZERO")
	return f
}

func (j *job) hasMode(name string) bool {
	if j.Statement.Session == nil {
		return false
	}
	mode, err := j.Statement.Session.System("sql_mode", false)
	return err == nil && slices.Contains(strings.Split(mode.Value.Text(), ","), name)
}

// convert gives a value the form in which a column stores it.
func (f *filler) convert(ordinal int, v schema.Value, from schema.Type) (schema.Value, error) {
	column := &f.table.Columns[ordinal]
	if column.Generated {
		return v, errGenerated.Errorf("The value specified for generated column '%s' in table '%s' is not allowed.", column.Name, f.table.Name)
	}
	stored, err := f.storing.Assign(v, from, column.Type)
	if err != nil {
		return v, schema.AtCell(err, f.table.Name, column.Name, f.number)
	}
	if column.FreeScale && !v.IsNull() {
		// Its scale is only what was seen in the data, and PostgreSQL would keep every digit.
		finer := schema.Type{Base: schema.Decimal, Length: schema.MaxDigits, Scale: min(column.Type.Scale+10, schema.MaxScale)}
		if exact, err := f.storing.Assign(v, from, finer); err == nil && schema.Compare(exact, stored, 0) != 0 {
			return v, backends.ExcessScale(schema.Format(v, from) + ", for column '" + column.Name + "',")
		}
	}
	return stored, nil
}

func (f *filler) set(ordinal int, v schema.Value, from schema.Type) (err error) {
	if ordinal == f.auto && v.IsNull() {
		f.row[ordinal] = v
		return nil
	}
	f.row[ordinal], err = f.convert(ordinal, v, from)
	return err
}

func (f *filler) setDefault(ordinal int) (err error) {
	if ordinal == f.auto {
		f.row[ordinal] = schema.Value{}
		return nil
	}
	f.row[ordinal], err = f.defaultOf(ordinal)
	return err
}

func (f *filler) defaultOf(ordinal int) (_ schema.Value, err error) {
	if f.defaults[ordinal] == nil {
		if f.defaults[ordinal], err = f.compileDefault(ordinal, f.table.Columns[ordinal].Default); err != nil {
			return schema.Value{}, err
		}
	}
	return f.defaults[ordinal]()
}

func (f *filler) compileDefault(ordinal int, text string) (func() (schema.Value, error), error) {
	column := f.table.Columns[ordinal]
	constant := func(v schema.Value, err error) (func() (schema.Value, error), error) {
		return func() (schema.Value, error) { return v, nil }, err
	}
	switch {
	case text != "":
	case column.NativeDefault:
		return nil, errNoDefault.Errorf("Field '%s' has a default that only PostgreSQL can compute; give it a value", column.Name)
	case !column.Type.NotNull, column.Generated:
		return constant(schema.Value{}, nil)
	case column.Type.Base == schema.Enum:
		return constant(schema.TextValue(column.Type.Members[0]), nil)
	default:
		return nil, errNoDefault.Errorf("Field '%s' doesn't have a default value", column.Name)
	}
	e, _, err := parse.Expression(text)
	if err != nil {
		return nil, err
	}
	if v, plain := plainLiteral(e, &column.Type); plain && text[0] != '(' {
		return constant(schema.Assign(v, schema.Type{}, column.Type)) // It was spelled in UTC.
	}
	bound, err := bind.Expression(f.Statement.Env, text, nil)
	if err != nil {
		return nil, err
	}
	compute := func() (schema.Value, error) {
		v, err := functions.Eval(bound)
		if err != nil {
			return v, err
		}
		return f.convert(ordinal, v, bound.Type())
	}
	if algebra.Volatile(bound) {
		return compute, nil
	}
	return constant(compute())
}

// complete adds the defaults and the AUTO_INCREMENT value to the row, and counts it.
func (f *filler) complete(ctx context.Context) error {
	for _, ordinal := range f.omitted {
		if err := f.setDefault(ordinal); err != nil {
			return err
		}
	}
	if f.auto >= 0 {
		if err := f.identify(ctx); err != nil {
			return err
		}
	}
	f.number++
	return nil
}

func (f *filler) identify(ctx context.Context) error {
	given := f.row[f.auto]
	if f.generated = given.IsNull() || given.Int() == 0 && !f.zeroIsID; !f.generated {
		if schema.Compare(given, f.highestID, 0) > 0 {
			f.highestID = given
		}
		return nil
	}
	id, err := f.w.NextID(ctx, f.table, f.highestID, uint64(max(f.expected-f.number+1, 0)))
	if err != nil {
		return err
	}
	return f.set(f.auto, schema.UintValue(id), schema.Type{})
}

// noteID reports the first value that AUTO_INCREMENT gave to a stored row, or else the last one that was supplied.
func (f *filler) noteID(row []schema.Value, generated bool) {
	if f.auto >= 0 && !f.outcome.Generated {
		f.outcome.InsertID, f.outcome.Generated = row[f.auto].Uint(), generated
	}
}

// columnsNamed finds the columns of an INSERT. A nil list stands for the visible ones.
func columnsNamed(table *schema.Table, names sqlparser.Columns) ([]int, error) {
	var ordinals []int
	if names == nil {
		return visibleColumns(table), nil
	}
	for _, name := range names {
		ordinal := table.Ordinal(name.String())
		switch {
		case ordinal < 0:
			return nil, unknownColumn(name.String(), "field list")
		case slices.Contains(ordinals, ordinal):
			return nil, errColumnTwice.Errorf("Column '%s' specified twice", name.String())
		}
		ordinals = append(ordinals, ordinal)
	}
	return ordinals, nil
}

func visibleColumns(table *schema.Table) []int {
	return slices.DeleteFunc(allColumns(table), func(ordinal int) bool { return table.Columns[ordinal].Invisible })
}

func allColumns(table *schema.Table) []int {
	ordinals := make([]int, len(table.Columns))
	for i := range ordinals {
		ordinals[i] = i
	}
	return ordinals
}

func unknownColumn(name, place string) error {
	return schema.ErrBadField.Errorf("Unknown column '%s' in '%s'", name, place)
}
