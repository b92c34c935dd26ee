package rewrite

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// SelectStored reads all of a table's columns, as they are stored.
func SelectStored(engine schema.Engine, t *schema.Table) string {
	columns := make([]int, len(t.Columns))
	for ordinal := range columns {
		columns[ordinal] = ordinal
	}
	return selectColumns(engine, t, columns)
}

func selectColumns(engine schema.Engine, t *schema.Table, columns []int) string {
	items := make([]string, len(columns))
	for i, ordinal := range columns {
		items[i] = StoredColumn(engine, t, ordinal, "").Value
		if p := (exprPrinter{engine: engine, typedJSON: true}); p.wrapsOutput(t.Columns[ordinal].Type) {
			items[i] = p.output(items[i], t.Columns[ordinal].Type)
		}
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
			names[i] = stored.Unchecked()
		}
	}
	// lists has, for each column, its values in the keys that a row of the engine can have.
	lists, types := make([][]string, len(columns)), make([]schema.Type, len(columns))
	for i, ordinal := range columns {
		if types[i] = t.Columns[ordinal].Type; weighted(engine, t, ordinal) {
			types[i] = schema.Type{Base: schema.LongBlob}
		}
		types[i].Collation = schema.DefaultCollation // The column's own collation decides.
	}
	parts := make([]string, len(columns))
	for _, key := range keys {
		held := !slices.ContainsFunc(key, schema.Value.IsNull)
		for i := 0; held && i < len(key); i++ {
			v := key[i]
			if weighted(engine, t, columns[i]) {
				v = schema.BytesValue(string(t.Columns[columns[i]].Type.Collation.AppendWeight(nil, v.Text())))
			}
			parts[i], held = listItem(engine, v, types[i])
		}
		for i := 0; held && i < len(key); i++ {
			lists[i] = append(lists[i], parts[i])
		}
	}
	if len(lists[0]) == 0 {
		return "FALSE"
	}
	return "(" + strings.Join(names, ", ") + ") IN (" + keyRows(engine, lists, types) + ")"
}

// listItem is a literal, except for DuckDB. That takes long over each one, so it gets one string to split.
func listItem(engine schema.Engine, v schema.Value, t schema.Type) (string, bool) {
	if engine != schema.DuckDB {
		return Literal(engine, v, t)
	}
	switch v.Kind() {
	case schema.KindText, schema.KindBytes:
		return hex.EncodeToString([]byte(v.Text())), true
	case schema.KindInt, schema.KindTime:
		return strconv.FormatInt(v.Int(), 10), true
	case schema.KindFloat:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64), true
	}
	return schema.Format(v, schema.Type{Scale: t.Scale}), true
}

func keyRows(engine schema.Engine, lists [][]string, types []schema.Type) string {
	if engine == schema.DuckDB {
		items := make([]string, len(lists))
		for i, list := range lists {
			each := "unnest(string_split('" + strings.Join(list, ",") + "', ','))"
			switch types[i].Kind() {
			case schema.KindBytes:
				items[i] = "unhex(" + each + ")"
			case schema.KindText:
				items[i] = "decode(unhex(" + each + "))"
			default:
				items[i] = "CAST(" + each + " AS " + workingType(engine, types[i]) + ")"
			}
		}
		return "SELECT " + strings.Join(items, ", ")
	}
	if len(lists) == 1 {
		return strings.Join(lists[0], ",")
	}
	rows := make([]string, len(lists[0]))
	for row := range rows {
		rows[row] = "(" + strings.Join(algebra.Map(lists, func(list []string) string { return list[row] }), ",") + ")"
	}
	if engine == schema.Postgres {
		return "VALUES " + strings.Join(rows, ",")
	}
	return strings.Join(rows, ",")
}

// ByIndex opens a SELECT or a DELETE whose condition is from MatchKeys. MySQL's statistics lag behind a load, and it would scan.
func ByIndex(engine schema.Engine, t *schema.Table, statement string) string {
	if engine != schema.MySQL || strings.Contains(StoredName(engine, t), "*/") {
		return statement
	}
	verb, rest, _ := strings.Cut(statement, " ")
	return verb + " /*+ INDEX(" + StoredTable(engine, t) + ") */ " + rest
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
