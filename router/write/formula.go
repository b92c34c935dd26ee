package write

import (
	"context"
	"slices"
	"strconv"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// frame is stored values that expressions read by name, one row after another.
type frame struct {
	*job
	rows []bind.Row
	// columns stands for the values, in the order in which they were added.
	columns []*algebra.Column
}

// add lets expressions read the next values as a table's columns. It returns them as the session sees them.
func (f *frame) add(alias string, table *schema.Table, qualified bool) (bind.Row, error) {
	row := bind.Row{Alias: alias, Table: table, Qualified: qualified}
	for _, column := range table.Columns {
		stored := &algebra.Column{Name: column.Name, T: column.Type}
		var seen algebra.Expr = stored
		if column.Type.Base == schema.Timestamp {
			var err error
			if seen, err = functions.InZone(f.Statement.Env, stored); err != nil {
				return row, err
			}
		}
		f.columns, row.Names, row.Values = append(f.columns, stored), append(row.Names, column.Name), append(row.Values, seen)
	}
	f.rows = append(f.rows, row)
	return row, nil
}

// formula is an expression that is computed here, row by row.
type formula struct {
	algebra.Expr
	columns []*algebra.Column
}

func has[Node sqlparser.SQLNode](e sqlparser.SQLNode) (found bool) {
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		_, is := node.(Node)
		found = found || is
		return !found, nil
	}, e)
	return found
}

// compile runs an expression's subqueries once, so they may not read the row.
func (f *frame) compile(ctx context.Context, e sqlparser.Expr) (*formula, error) {
	const alias = "kintsugi subqueries"
	results := bind.Row{Alias: alias, Qualified: true}
	var err error
	e = sqlparser.Rewrite(sqlparser.Clone(e), func(cursor *sqlparser.Cursor) bool {
		part, isExpr := cursor.Node().(sqlparser.Expr)
		if !isExpr || err != nil || !has[*sqlparser.Subquery](part) || !standsForSubquery(part) {
			return err == nil
		}
		var value *algebra.Const
		if value, err = f.Evaluate(ctx, part); schema.HasCode(err, schema.ErrBadField) {
			err = refuse("a subquery that reads the row here ("+err.Error()+")", "compute it in a SELECT or a join")
		}
		name := strconv.Itoa(len(results.Names))
		results.Names, results.Values = append(results.Names, name), append(results.Values, value)
		cursor.Replace(qualified(alias, name))
		return false
	}, nil).(sqlparser.Expr)
	if err != nil {
		return nil, err
	}
	bound, err := f.Statement.Over(ctx, e, append(slices.Clone(f.rows), results)...)
	return &formula{bound, f.columns}, err
}

// standsForSubquery reports whether an expression is the least one around a subquery that has a value.
func standsForSubquery(e sqlparser.Expr) bool {
	switch e := e.(type) {
	case *sqlparser.Subquery, *sqlparser.ExistsExpr:
		return true
	case *sqlparser.ComparisonExpr:
		_, ofQuery := e.Right.(*sqlparser.Subquery)
		return ofQuery && (e.Operator == sqlparser.InOp || e.Operator == sqlparser.NotInOp || e.Modifier != sqlparser.Missing)
	}
	return false
}

func qualified(alias, column string) *sqlparser.ColName {
	return sqlparser.NewColNameWithQualifier(column, sqlparser.NewTableName(alias))
}

// compute takes the frame's values.
func (f *formula) compute(values []schema.Value) (schema.Value, error) {
	return functions.Eval(algebra.Replace(f.Expr, func(e algebra.Expr) algebra.Expr {
		if column, ok := e.(*algebra.Column); ok {
			return algebra.NewConst(values[slices.Index(f.columns, column)], column.T)
		}
		return nil
	}))
}

// assignment is one item of a SET list.
type assignment struct {
	ordinal int
	// value is nil for DEFAULT, and for one whose value is given at the place selected.
	value    *formula
	selected int
	typ      schema.Type
}

// assign applies a SET list, from left to right, to the row that opens values. It reports whether the row differs from old.
func (f *filler) assign(list []assignment, old, values []schema.Value) (changed bool, err error) {
	for _, a := range list {
		var v schema.Value
		switch {
		case a.value != nil:
			if v, err = a.value.compute(values); err == nil {
				v, err = f.convert(a.ordinal, v, a.value.Type())
			}
		case a.selected > 0:
			v, err = f.convert(a.ordinal, values[a.selected], a.typ)
		default:
			v, err = f.defaultOf(a.ordinal)
		}
		if values[a.ordinal] = v; err != nil {
			return false, err
		}
	}
	if slices.Equal(old, values[:len(old)]) {
		return false, nil
	}
	for ordinal, column := range f.table.Columns {
		if column.OnUpdate != "" && !slices.ContainsFunc(list, func(a assignment) bool { return a.ordinal == ordinal }) {
			step := time.Second / time.Duration(schema.Pow10(column.Type.Scale).Int64())
			now := f.storing.Now.Truncate(step).UnixMicro()
			if column.Type.Base != schema.Timestamp {
				now = schema.ToZone(now, f.storing.Zone)
			}
			values[ordinal] = schema.DateTimeValue(now)
		}
	}
	return true, nil
}

// assigned lists the columns that a SET list may change.
func assigned(table *schema.Table, list []assignment) (ordinals []int) {
	for ordinal, column := range table.Columns {
		if column.OnUpdate != "" || slices.ContainsFunc(list, func(a assignment) bool { return a.ordinal == ordinal }) {
			ordinals = append(ordinals, ordinal)
		}
	}
	return ordinals
}

func isDefault(e sqlparser.Expr) bool {
	keyword, ok := e.(*sqlparser.Default)
	return ok && keyword.ColName == ""
}

func overlap(a, b []int) bool {
	return slices.ContainsFunc(a, func(ordinal int) bool { return slices.Contains(b, ordinal) })
}
