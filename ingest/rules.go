package ingest

import (
	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// rules completes and checks the rows of a table: by its generated columns, the defaults that read other columns,
// its spatial types and its CHECK constraints. The shards know none of these.
type rules struct {
	table    *schema.Table
	settings Settings
	// ordinals gives the column that each of the expressions' inputs stands for.
	ordinals map[*algebra.Column]int
	// values has an expression for each column that is computed, and violations one for each enforced check. The others are nil.
	values, violations []algebra.Expr
	// fault is why an expression cannot be bound. It fails the first row.
	fault error
}

func newRules(table *schema.Table, settings Settings) *rules {
	r := &rules{table: table, settings: settings, ordinals: map[*algebra.Column]int{}}
	r.values, r.violations = make([]algebra.Expr, len(table.Columns)), make([]algebra.Expr, len(table.Checks))
	inSession, inUTC := r.binderIn(settings.Env.Zone), r.binderIn("+00:00")
	for ordinal, column := range table.Columns {
		switch {
		case column.Virtual:
			r.values[ordinal] = inUTC(column.GeneratedAs)
		case column.GeneratedAs != "":
			r.values[ordinal] = inSession(column.GeneratedAs)
		case column.DefaultReadsRow:
			r.values[ordinal] = inSession(column.Default)
		}
	}
	for i, check := range table.Checks {
		if !check.Unenforced {
			r.violations[i] = inSession("(" + check.Condition + ") IS FALSE")
		}
	}
	return r
}

// binderIn binds expressions over the row as it shows in a time zone. Of the session, only strict mode also bears on them.
func (r *rules) binderIn(zone string) func(sql string) algebra.Expr {
	env := &functions.Env{Now: r.settings.Env.Now, Zone: zone, Collation: schema.DefaultCollation, Strict: r.settings.Env.Strict}
	row := map[string]algebra.Expr{}
	for ordinal, column := range r.table.Columns {
		stored := &algebra.Column{Name: column.Name, T: column.Type}
		r.ordinals[stored], row[column.Name] = ordinal, stored
		if column.Type.Base == schema.Timestamp && r.fault == nil {
			row[column.Name], r.fault = functions.InZone(env, stored)
		}
	}
	return func(sql string) (bound algebra.Expr) {
		if r.fault == nil {
			bound, r.fault = r.settings.Bind(env, sql, row)
		}
		return bound
	}
}

// apply computes the generated columns and the awaited defaults, from left to right, and then checks the row.
func (r *rules) apply(row []schema.Value, number int64, awaited []bool) error {
	if r.fault != nil {
		return r.fault
	}
	cell := func(column *algebra.Column) schema.Value { return row[r.ordinals[column]] }
	for ordinal, e := range r.values {
		column := &r.table.Columns[ordinal]
		if column.GeneratedAs != "" || awaited != nil && awaited[ordinal] {
			v, err := functions.EvalOn(e, cell)
			if err != nil {
				return err
			}
			row[ordinal], err = r.settings.Storing.For(column.Virtual).Assign(v, e.Type(), column.Type)
			if err != nil {
				return schema.AtCell(err, r.table.Name, column.Name, number)
			}
		}
		if column.Geometry.Shape != "" {
			if err := column.Geometry.Admit(row[ordinal], column.Name); err != nil {
				return err
			}
		}
	}
	return r.check(cell, number)
}

func (r *rules) check(cell func(*algebra.Column) schema.Value, number int64) error {
	for i, violation := range r.violations {
		if violation == nil {
			continue
		}
		violated, err := functions.EvalOn(violation, cell)
		if schema.HasCode(err, schema.ErrUnsupported) {
			return err
		}
		if err == nil && violated.Int() == 0 {
			continue
		}
		name := r.table.CheckName(r.table.Checks[i])
		if err != nil {
			// To MySQL, a check that cannot be computed is violated.
			return schema.ErrCheckViolated.Errorf("Check constraint '%s' is violated: %v", name, err)
		}
		if number > 1 {
			return schema.ErrCheckViolated.Errorf("Check constraint '%s' is violated at row %d.", name, number)
		}
		return schema.ErrCheckViolated.Errorf("Check constraint '%s' is violated.", name)
	}
	return nil
}
