package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/config"
	"kintsugi/ingest"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// frame computes expressions over one source table's rows, as a MySQL session in the pipeline's time zone would.
type frame struct {
	bind     ingest.Binder
	pipeline *config.Pipeline
	table    *source.Table
	zone     *time.Location
	// columns stands for the stored values, and seen has them as the session sees them.
	columns []*algebra.Column
	seen    map[string]algebra.Expr
}

func (p *Plan) newFrame(table *source.Table) (f *frame, err error) {
	f = &frame{bind: p.bind, pipeline: p.pipeline, table: table, seen: map[string]algebra.Expr{}}
	if f.zone, err = schema.ParseZone(p.pipeline.TimeZone); err != nil {
		return nil, err
	}
	for _, column := range table.Columns {
		stored := &algebra.Column{Name: column.Name, T: column.Type.Nullable()}
		f.columns, f.seen[column.Name] = append(f.columns, stored), stored
		if column.Type.Base == schema.Timestamp {
			if f.seen[column.Name], err = functions.InZone(f.env(time.Time{}), stored); err != nil {
				return nil, err
			}
		}
	}
	return f, nil
}

func (f *frame) env(now time.Time) *functions.Env {
	return &functions.Env{Now: now, Zone: f.pipeline.TimeZone, Collation: schema.DefaultCollation}
}

// formula is a bound expression. It is for one goroutine: its cells take each row's values in turn.
type formula struct {
	*frame
	text  string
	expr  algebra.Expr
	from  schema.Type
	reads []int
	cells []*algebra.Const
	// inUTC marks a TIMESTAMP that is read as the instant that it is. Its clock time is ambiguous once a year.
	inUTC bool
	// keepsDigits marks a numeric with no declared scale whose column's scale nobody has chosen, so that it must not be rounded.
	keepsDigits bool
}

// compile takes keepsInstant for a value that is to be stored as an instant.
func (f *frame) compile(term config.Term, keepsInstant bool) (*formula, error) {
	bound, err := f.bind(f.env(time.Unix(1e9, 0)), term.Text, f.seen)
	if schema.HasCode(err, schema.ErrBadField) {
		return nil, term.Errorf(`%w; source table %s has %s, and a text is written as "'text'"`, err, f.table.Name, columnNames(&f.table.Table))
	} else if err != nil {
		return nil, term.Errorf("%w; write an SQL expression over the columns of %s", err, f.table.Name)
	}
	later, err := f.bind(f.env(time.Unix(1.5e9+1, 1e8)), term.Text, f.seen)
	if err != nil || algebra.Volatile(bound) || !slices.Equal(constants(bound), constants(later)) {
		return nil, term.Errorf("%s depends on the clock or on chance, so a row would not map the same way twice; "+
			"use a column of the source, or give the table's column a DEFAULT", term.Text)
	}
	if name := f.inexact(bound); name != "" {
		return nil, term.Errorf("%s is a numeric with no declared scale; read it as CAST(%[1]s AS DECIMAL(precision, scale))", name)
	}
	return f.formulaOf(term.Text, bound, keepsInstant), nil
}

func (f *frame) formulaOf(text string, bound algebra.Expr, keepsInstant bool) *formula {
	c := &formula{frame: f, text: text, from: bound.Type()}
	for _, stored := range f.columns {
		if keepsInstant && stored.T.Base == schema.Timestamp && algebra.Equal(bound, f.seen[stored.Name]) {
			bound, c.inUTC = stored, true
		}
	}
	c.expr = algebra.Replace(bound, func(e algebra.Expr) algebra.Expr {
		column, ok := e.(*algebra.Column)
		if !ok {
			return nil
		}
		ordinal := slices.Index(f.columns, column)
		c.reads, c.cells, f.table.Read[ordinal] = append(c.reads, ordinal), append(c.cells, &algebra.Const{T: column.T}), true
		return c.cells[len(c.cells)-1]
	})
	return c
}

func constants(e algebra.Expr) (values []schema.Value) {
	algebra.Walk(e, func(part algebra.Expr) bool {
		if constant, ok := part.(*algebra.Const); ok {
			values = append(values, constant.Value)
		}
		return true
	})
	return values
}

// inexact names a bare numeric that an expression would compute with as a float, or compare as text.
func (f *frame) inexact(e algebra.Expr) (name string) {
	algebra.Walk(e, func(part algebra.Expr) bool {
		if call, ok := part.(*algebra.Call); ok && call.T.Kind() != schema.KindDecimal && !strings.HasSuffix(call.Fn.Name, "null") {
			for i, column := range f.columns {
				if f.table.Columns[i].FreeScale && slices.Contains(call.Args, algebra.Expr(column)) {
					name = column.Name
				}
			}
		}
		return true
	})
	return name
}

// copies reports whether the formula is just a column.
func (c *formula) copies(column int) bool {
	return slices.Equal(c.reads, []int{column}) && c.expr == algebra.Expr(c.cells[0])
}

func (c *formula) compute(row source.Row) (schema.Value, error) {
	for i, column := range c.reads {
		c.cells[i].Value = row.Values[column]
		if row.Faults == nil {
			continue
		}
		if fault := row.Faults[column]; fault != nil && (!c.pipeline.InvalidAsNull || !errors.Is(fault, source.ErrInvalid)) {
			return schema.Value{}, c.explain(column, fault)
		}
	}
	v, err := functions.Eval(c.expr)
	if err != nil {
		return v, fmt.Errorf("%s fails (%w); change the expression", c.text, err)
	}
	return v, nil
}

func (f *frame) explain(column int, fault error) error {
	remedy := "leave the column out"
	switch {
	case errors.Is(fault, source.ErrInvalid) && f.pipeline.Mirrors:
		remedy = "change the value, or remove the mirror"
	case errors.Is(fault, source.ErrInvalid):
		remedy = "give the pipeline invalid_as_null: true, or leave the column out"
	case errors.Is(fault, source.ErrAbsent):
		remedy = "the source logs whole rows after " + f.table.FullImages
	}
	return fmt.Errorf("column %s has %w; %s", f.table.Columns[column].Name, fault, remedy)
}

// assignment fills a column of a table by MySQL's strict rules.
type assignment struct {
	*formula
	into    *schema.Table
	ordinal int
}

func (a assignment) fill(values []schema.Value, row source.Row) error {
	v, err := a.compute(row)
	if err != nil {
		return err
	}
	return a.store(values, v)
}

func (a assignment) store(values []schema.Value, v schema.Value) (err error) {
	storing, column := schema.Storing{Zone: a.zone}, &a.into.Columns[a.ordinal]
	if a.inUTC {
		storing.Zone = nil
	}
	if a.pipeline.Mirrors && !v.IsNull() {
		// These are the stored forms, on PostgreSQL, that no assignment reads rightly.
		switch from, to := v.Kind(), column.Type.Kind(); {
		case from == schema.KindInt && to == schema.KindTime:
			values[a.ordinal] = schema.TimeValue(v.Int())
			return nil
		case from == schema.KindText && to == schema.KindJSON:
			values[a.ordinal] = schema.JSONValue(v.Text())
			return nil
		}
	}
	if a.keepsDigits {
		if _, fraction, _ := strings.Cut(v.Text(), "."); len(strings.TrimRight(fraction, "0")) > column.Type.Scale {
			return fmt.Errorf("column %s would round %.60s; give that column of table %s a larger scale, or make it TEXT", column.Name, v.Text(), a.into.Name)
		}
	}
	if values[a.ordinal], err = storing.Assign(v, a.from, column.Type); err != nil {
		reason := strings.TrimSuffix(schema.AtCell(err, a.into.Name, column.Name, 1).Error(), " at row 1")
		return fmt.Errorf("%s; alter that column of table %s, or change its expression", reason, a.into.Name)
	}
	return nil
}

func fillAll(list []assignment, values []schema.Value, row source.Row) error {
	for _, a := range list {
		if err := a.fill(values, row); err != nil {
			return err
		}
	}
	return nil
}

// instant computes microseconds in UTC. NULL is later than any.
func (c *formula) instant(row source.Row) (int64, error) {
	v, err := c.compute(row)
	switch {
	case err != nil || v.IsNull():
		return endOfTime, err
	case c.inUTC:
		return v.Int(), nil
	}
	instant, _ := schema.FromZone(v.Clock().UnixMicro(), c.zone)
	return instant, nil
}

func columnNames(t *schema.Table) string {
	return strings.Join(algebra.Map(t.Columns, func(c schema.Column) string { return c.Name }), ", ")
}
