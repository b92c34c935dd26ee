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
func (d *Dialect) SelectStored(t *schema.Table) string {
	return "SELECT " + d.selectList(t, t.Ordinals()) + " FROM " + d.OwnRows(t)
}

func (d *Dialect) selectList(t *schema.Table, columns []int) string {
	items := make([]string, len(columns))
	for i, ordinal := range columns {
		items[i] = d.StoredColumn(t, ordinal, "").Value
		if p := (exprPrinter{dialect: d, typedJSON: true}); p.wrapsOutput(t.Columns[ordinal].Type) {
			items[i] = p.output(items[i], t.Columns[ordinal].Type)
		}
	}
	return strings.Join(items, ", ")
}

// MatchKeys is the condition that a row has one of the keys, in a form that an index serves.
// Each key holds a value for each of the columns.
func (d *Dialect) MatchKeys(t *schema.Table, columns []int, keys [][]schema.Value) string {
	names := make([]string, len(columns))
	for i, ordinal := range columns {
		switch stored := d.StoredColumn(t, ordinal, ""); {
		case stored.Key != "":
			names[i] = stored.Key
		case d.Engine == schema.MySQL:
			names[i] = d.Identifier(d.columnName(t, ordinal))
		default:
			names[i] = stored.Unchecked()
		}
	}
	// lists has, for each column, its values in the keys that a row of the engine can have.
	lists, types := make([][]string, len(columns)), make([]schema.Type, len(columns))
	for i, ordinal := range columns {
		types[i] = d.indexedType(t, ordinal)
	}
	parts := make([]string, len(columns))
	for _, key := range keys {
		held := !slices.ContainsFunc(key, schema.Value.IsNull)
		for i := 0; held && i < len(key); i++ {
			parts[i], held = d.listItem(d.asIndexed(t, columns[i], key[i]), types[i])
		}
		for i := 0; held && i < len(key); i++ {
			lists[i] = append(lists[i], parts[i])
		}
	}
	if len(lists[0]) == 0 {
		return "FALSE"
	}
	return d.boundDates("("+strings.Join(names, ", ")+") IN ("+d.keyRows(lists, types)+")", t, columns, keys)
}

// indexedType is the type of a literal that is compared with what an index holds for a column.
func (d *Dialect) indexedType(t *schema.Table, ordinal int) schema.Type {
	typ := t.Columns[ordinal].Type
	if d.weighted(t, ordinal) {
		typ = schema.Type{Base: schema.LongBlob}
	}
	typ.Collation = schema.DefaultCollation // The column's own collation decides.
	return typ
}

// asIndexed is what an index holds for a value of a column: its weight, if it has one.
func (d *Dialect) asIndexed(t *schema.Table, ordinal int, v schema.Value) schema.Value {
	if d.weighted(t, ordinal) {
		return schema.BytesValue(string(t.Columns[ordinal].Type.Collation.AppendWeight(nil, v.Text())))
	}
	return v
}

// listItem is a literal, except for DuckDB. That takes long over each one, so it gets one string to split.
func (d *Dialect) listItem(v schema.Value, t schema.Type) (string, bool) {
	if d.Engine != schema.DuckDB {
		return d.Literal(v, t)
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

func (d *Dialect) keyRows(lists [][]string, types []schema.Type) string {
	if d.Engine == schema.DuckDB {
		items := make([]string, len(lists))
		for i, list := range lists {
			each := "unnest(string_split('" + strings.Join(list, ",") + "', ','))"
			switch types[i].Kind() {
			case schema.KindBytes:
				items[i] = "unhex(" + each + ")"
			case schema.KindText:
				items[i] = "decode(unhex(" + each + "))"
			default:
				items[i] = "CAST(" + each + " AS " + d.WorkingType(types[i]) + ")"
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
	if d.Engine == schema.Postgres {
		return "VALUES " + strings.Join(rows, ",")
	}
	return strings.Join(rows, ",")
}

// DeleteByKey removes the rows that meet a condition from MatchKeys.
func (d *Dialect) DeleteByKey(t *schema.Table, condition string) string {
	return "DELETE " + d.indexHint(t) + "FROM " + d.StoredTable(t) + " WHERE " + condition
}

// indexHint is for a condition from MatchKeys. MySQL's statistics lag behind a load, and it would scan.
func (d *Dialect) indexHint(t *schema.Table) string {
	if !d.TakesHints || strings.Contains(d.StoredName(t), "*/") {
		return ""
	}
	return "/*+ INDEX(" + d.StoredTable(t) + ") */ "
}

// UpdateByKey gives some columns of an adopted table the values that they have in a row, where a condition from MatchKeys holds.
func (d *Dialect) UpdateByKey(t *schema.Table, columns []int, row []schema.Value, condition string) string {
	parts := make([]string, len(columns))
	for i, ordinal := range columns {
		v, typ := row[ordinal], t.Columns[ordinal].Type
		literal := "NULL"
		switch {
		case v.IsNull():
		case d.Engine == schema.Postgres && v.Kind() != schema.KindBytes && v.Kind() != schema.KindFloat:
			// A bare string becomes whatever type the column really has.
			literal = d.quoteText(schema.Format(v, schema.Type{Scale: typ.Scale}))
		default:
			literal, _ = d.Literal(v, typ)
		}
		parts[i] = d.Identifier(d.columnName(t, ordinal)) + " = " + literal
	}
	return "UPDATE " + d.StoredTable(t) + " SET " + strings.Join(parts, ", ") + " WHERE " + condition
}

// SelectDuplicate reads one row that shares a key with another.
func (d *Dialect) SelectDuplicate(t *schema.Table, index schema.Index) string {
	columns := strings.Join(d.keyColumns(t, index.Columns), ", ")
	return d.SelectStored(t) + " WHERE (" + columns + ") IN (SELECT " + columns + " FROM " + d.StoredTable(t) +
		" GROUP BY " + columns + " HAVING COUNT(*) > 1) LIMIT 1"
}
