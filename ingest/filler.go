// Package ingest is the one path for rows that come in: from a statement, a file, a pipeline, or a table that is altered.
// A Filler converts their values by MySQL's strict rules, and adds defaults, AUTO_INCREMENT values and generated columns,
// and enforces the table's checks.
// A Batcher then hands them to a txn.Write.
package ingest

import (
	"context"
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Binder binds the text of a scalar expression over named values.
type Binder func(env *functions.Env, sql string, columns map[string]algebra.Expr) (algebra.Expr, error)

// Settings is what the values of a row depend on, besides the table.
type Settings struct {
	Storing schema.Storing
	// Bind binds the table's own expressions, in Env.
	Bind Binder
	Env  *functions.Env
	// KeepsZeroID says that a 0 in an AUTO_INCREMENT column is a value, as under NO_AUTO_VALUE_ON_ZERO.
	KeepsZeroID bool
}

// Filler turns given values into whole rows of a table.
type Filler struct {
	Table *schema.Table
	// Row is the one being made. Number counts it from 1, for error messages.
	Row    []schema.Value
	Number int64
	// Expected is how many rows there will be, or 0 if that is not known.
	Expected int64
	// Generated says that Complete has given out the row's AUTO_INCREMENT value.
	Generated bool

	settings Settings
	write    *txn.Write
	// omitted lists the columns that take their defaults.
	omitted  []int
	defaults []func() (schema.Value, error)
	// auto is the ordinal of the AUTO_INCREMENT column, or -1. highestID is the highest value that was given there.
	auto      int
	highestID schema.Value
	// rules is nil for a table that has none. awaited marks the columns of the row whose defaults wait for the other columns.
	rules   *rules
	awaited []bool
}

// NewFiller makes rows for which the caller sets the given columns.
func NewFiller(w *txn.Write, table *schema.Table, given []int, settings Settings) *Filler {
	f := &Filler{
		Table: table, Row: make([]schema.Value, len(table.Columns)), Number: 1, settings: settings, write: w,
		omitted:  slices.DeleteFunc(table.Ordinals(), func(ordinal int) bool { return slices.Contains(given, ordinal) }),
		defaults: make([]func() (schema.Value, error), len(table.Columns)), auto: catalog.AutoColumn(table),
	}
	if table.HasRowRules() || slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.DefaultReadsRow }) {
		f.rules, f.awaited = newRules(table, settings), make([]bool, len(table.Columns))
	}
	return f
}

// Convert gives the value of an assignment the form in which its column stores it. It ignores the assignment's expression.
func (f *Filler) Convert(a algebra.Assignment, v schema.Value, from schema.Type) (schema.Value, error) {
	column, storing := &f.Table.Columns[a.Ordinal], f.settings.Storing.For(a.InUTC)
	if err := algebra.CheckAssignable(f.Table, a.Ordinal); err != nil {
		return v, err
	}
	stored, err := storing.Assign(v, from, column.Type)
	if err != nil {
		return v, schema.AtCell(err, f.Table.Name, column.Name, f.Number)
	}
	if column.FreeScale && !v.IsNull() {
		// Its scale is only what was seen in the data, and PostgreSQL would keep every digit.
		finer := schema.Type{Base: schema.Decimal, Length: schema.MaxDigits, Scale: min(column.Type.Scale+10, schema.MaxScale)}
		exact, err := storing.Assign(v, from, finer)
		if err == nil && schema.Compare(exact, stored, 0) != 0 {
			return v, backends.ExcessScale(schema.Format(v, from) + ", for column '" + column.Name + "',")
		}
	}
	return stored, nil
}

// Set gives a column of the row a value.
func (f *Filler) Set(ordinal int, v schema.Value, from schema.Type) error {
	return f.Assign(algebra.Assignment{Ordinal: ordinal}, v, from)
}

// Assign is Set for the value of an assignment.
func (f *Filler) Assign(a algebra.Assignment, v schema.Value, from schema.Type) (err error) {
	if a.Ordinal == f.auto && v.IsNull() {
		f.Row[a.Ordinal] = v // Complete replaces it.
		return nil
	}
	if f.awaited != nil {
		f.awaited[a.Ordinal] = false
	}
	f.Row[a.Ordinal], err = f.Convert(a, v, from)
	return err
}

// SetDefault gives a column of the row its default.
func (f *Filler) SetDefault(ordinal int) (err error) {
	column := &f.Table.Columns[ordinal]
	if column.DefaultReadsRow {
		f.awaited[ordinal] = true
	}
	if ordinal == f.auto || column.IsGenerated() || column.DefaultReadsRow {
		f.Row[ordinal] = schema.Value{} // It is computed later.
		return nil
	}
	if f.defaults[ordinal] == nil {
		f.defaults[ordinal], err = f.compileDefault(ordinal)
	}
	if err == nil {
		f.Row[ordinal], err = f.defaults[ordinal]()
	}
	return err
}

func (f *Filler) compileDefault(ordinal int) (func() (schema.Value, error), error) {
	a, err := algebra.DefaultOf(f.Table, ordinal, func(sql string) (algebra.Expr, error) {
		return f.settings.Bind(f.settings.Env, sql, nil)
	})
	if err != nil {
		return nil, err
	}
	compute := func() (schema.Value, error) {
		v, err := functions.Eval(a.Value)
		if err != nil {
			return v, err
		}
		return f.Convert(a, v, a.Value.Type())
	}
	if algebra.Volatile(a.Value) {
		return compute, nil
	}
	constant, err := compute()
	return func() (schema.Value, error) { return constant, err }, nil
}

// Complete adds the defaults, the AUTO_INCREMENT value and the generated columns to the row. It checks the row, and counts it.
func (f *Filler) Complete(ctx context.Context) error {
	for _, ordinal := range f.omitted {
		if err := f.SetDefault(ordinal); err != nil {
			return err
		}
	}
	if f.rules != nil {
		if err := f.rules.apply(f.Row, f.Number, f.awaited); err != nil {
			return err
		}
	}
	if f.auto >= 0 {
		if err := f.setID(ctx); err != nil {
			return err
		}
	}
	f.Number++
	return nil
}

// Revise computes the generated columns of a stored row that has been changed, and checks it.
func (f *Filler) Revise(row []schema.Value) error {
	if f.rules == nil {
		return nil
	}
	return f.rules.apply(row, f.Number, nil)
}

func (f *Filler) setID(ctx context.Context) error {
	given := f.Row[f.auto]
	f.Generated = given.IsNull() || given.Int() == 0 && !f.settings.KeepsZeroID
	if !f.Generated {
		if schema.Compare(given, f.highestID, 0) > 0 {
			f.highestID = given
		}
		return nil
	}
	id, err := f.write.NextID(ctx, f.Table, f.highestID, uint64(max(f.Expected-f.Number+1, 0)))
	if err != nil {
		return err
	}
	return f.Set(f.auto, schema.UintValue(id), schema.Type{})
}

// GeneratesAll reports whether every row gets a new AUTO_INCREMENT value in one of some columns.
func (f *Filler) GeneratesAll(columns []int) bool {
	return slices.Contains(columns, f.auto) && slices.Contains(f.omitted, f.auto)
}
