package rewrite

import (
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// SelectStored reads all of a table's columns, as they are stored.
func SelectStored(engine schema.Engine, t *schema.Table) string {
	items := make([]string, len(t.Columns))
	for ordinal := range items {
		items[ordinal] = StoredColumn(engine, t, ordinal, "").Value
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM " + StoredTable(engine, t)
}

// MatchKeys is the condition that a row has one of the keys, in a form that an index serves.
// Each key holds a value for each of the columns.
func MatchKeys(engine schema.Engine, t *schema.Table, columns []int, keys [][]schema.Value) string {
	names := make([]string, len(columns))
	for i, ordinal := range columns {
		switch stored := StoredColumn(engine, t, ordinal, ""); {
		case engine == schema.MySQL:
			names[i] = Identifier(engine, columnName(engine, t, ordinal))
		case stored.Key != "":
			names[i] = stored.Key
		default:
			names[i] = stored.Value
		}
	}
	var tuples []string
	for _, key := range keys {
		if tuple, held := keyTuple(engine, t, columns, key); held {
			tuples = append(tuples, tuple)
		}
	}
	list := strings.Join(tuples, ",")
	switch {
	case len(tuples) == 0:
		return "FALSE"
	case engine == schema.DuckDB, engine == schema.Postgres && len(columns) > 1:
		list = "VALUES " + list
	}
	return "(" + strings.Join(names, ", ") + ") IN (" + list + ")"
}

// keyTuple reports false for a key that no row of the engine can have.
func keyTuple(engine schema.Engine, t *schema.Table, columns []int, key []schema.Value) (string, bool) {
	parts := make([]string, len(columns))
	for i, ordinal := range columns {
		v, typ := key[i], t.Columns[ordinal].Type
		if v.IsNull() {
			return "", false
		}
		if weighted(engine, t, ordinal) {
			v, typ = schema.BytesValue(string(typ.Collation.AppendWeight(nil, v.Text()))), schema.Type{Base: schema.LongBlob}
		}
		typ.Collation = schema.DefaultCollation // The column's own collation decides.
		var held bool
		if parts[i], held = Literal(engine, v, typ); !held {
			return "", false
		}
	}
	return "(" + strings.Join(parts, ",") + ")", true
}

// AssignStored is the SET list that gives some columns of an adopted table the values that they have in a row.
func AssignStored(engine schema.Engine, t *schema.Table, columns []int, row []schema.Value) string {
	parts := make([]string, len(columns))
	for i, ordinal := range columns {
		v, typ := row[ordinal], t.Columns[ordinal].Type
		literal := "NULL"
		switch {
		case v.IsNull():
		case engine == schema.Postgres && v.Kind() != schema.KindBytes && v.Kind() != schema.KindFloat:
			// A bare string becomes whatever type the column really has.
			literal = quoteText(engine, schema.Format(v, schema.Type{Scale: typ.Scale}))
		default:
			literal, _ = Literal(engine, v, typ)
		}
		parts[i] = Identifier(engine, columnName(engine, t, ordinal)) + " = " + literal
	}
	return strings.Join(parts, ", ")
}

// StoredCondition prints a condition on a table's rows, whose columns are given in order. It fails with a *Declined.
func StoredCondition(engine schema.Engine, t *schema.Table, columns []*algebra.Column, condition algebra.Expr) (string, error) {
	p := &exprPrinter{engine: engine, columns: map[*algebra.Column]Binding{}, usedKeys: map[string]bool{}}
	for ordinal, column := range columns {
		p.columns[column] = StoredColumn(engine, t, ordinal, "")
	}
	return p.Condition(condition), p.err
}

// SelectDuplicate reads one row that shares a key with another, off MySQL.
func SelectDuplicate(engine schema.Engine, t *schema.Table, index schema.Index) string {
	key := keyList(engine, t, index.Columns)
	columns := key[1 : len(key)-1]
	return SelectStored(engine, t) + " WHERE " + key + " IN (SELECT " + columns + " FROM " + StoredTable(engine, t) +
		" GROUP BY " + columns + " HAVING COUNT(*) > 1) LIMIT 1"
}

// InsertFrom prints what follows INSERT INTO and a table's name, to fill it from a tree that reads no other stage.
// Each of the table's columns takes one of the tree's, or a constant. It fails with a *Declined.
func InsertFrom(engine schema.Engine, t *schema.Table, rel algebra.Rel, values []algebra.Expr) (string, error) {
	q := &queryPrinter{onShard: true, exprPrinter: exprPrinter{engine: engine, usedKeys: map[string]bool{}}}
	b := q.derived(q.rel(rel))
	var items []string
	for _, field := range StoredFields(engine, t) {
		if value := values[field.Ordinal]; field.Weight {
			items = append(items, q.over(b).mustKey(value))
		} else {
			items = append(items, q.over(b).Value(value))
		}
	}
	if q.err != nil {
		return "", q.err
	}
	sql := FieldList(engine, t) + " " + q.render(b, items)
	return sql, q.err
}
