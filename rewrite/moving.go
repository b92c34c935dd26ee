package rewrite

import (
	"fmt"
	"strings"

	"kintsugi/schema"
)

func hasStrays(t *schema.Table) bool { return t.Moving != nil && t.Moving.Strays != "" }

// isStray is the condition that a row of a table, which goes by its stored name, is on its list of strays.
// The database, unless it is empty, ends in a dot.
func (d *Dialect) isStray(t *schema.Table, database string) string {
	list := t.KeyList(t.Moving.Strays, t.Moving.Key)
	listed, equal := d.keyColumns(list, list.Ordinals()), d.keyColumns(t, t.Moving.Key)
	for i := range equal {
		equal[i] = d.StoredTable(list) + "." + listed[i] + " = " + d.StoredTable(t) + "." + equal[i]
	}
	return "EXISTS (SELECT 1 FROM " + database + d.StoredTable(list) + " WHERE " + strings.Join(equal, " AND ") + ")"
}

// fromOwnRows is a FROM clause, and a WHERE clause if the table has strays to leave out.
func (d *Dialect) fromOwnRows(t *schema.Table, database string) string {
	from := "FROM " + database + d.StoredTable(t)
	if hasStrays(t) {
		return from + " WHERE NOT " + d.isStray(t, database)
	}
	return from
}

// OwnRows stands for a table in a FROM clause, under its stored name.
func (d *Dialect) OwnRows(t *schema.Table) string {
	if !hasStrays(t) {
		return d.StoredTable(t)
	}
	return "(SELECT * " + d.fromOwnRows(t, "") + ") AS " + d.StoredTable(t)
}

// SelectStrays reads the rows that SelectStored leaves out.
func (d *Dialect) SelectStrays(t *schema.Table) string {
	return d.SelectStored(t.WithStrays()) + " WHERE " + d.isStray(t, "")
}

// SelectAfter reads the rows that follow one, in the order of a key. With a nil key it starts at the first row, and 0 sets no limit.
func (d *Dialect) SelectAfter(t *schema.Table, columns []int, after []schema.Value, limit int) string {
	names, condition := d.keyColumns(t, columns), ""
	for i, ordinal := range columns {
		names[i] = d.StoredTable(t) + "." + names[i]
		// MySQL sorts an ENUM or a SET by its number, and compares it with a string by its text.
		if !d.weighted(t, ordinal) && t.Columns[ordinal].Type.Members != nil {
			names[i] = d.StoredColumn(t, ordinal, d.StoredTable(t)).Value
		}
	}
	for i := len(after) - 1; i >= 0; i-- {
		literal, _ := d.Literal(d.asIndexed(t, columns[i], after[i]), d.indexedType(t, columns[i])) // This engine has held the value.
		if condition == "" {
			condition = names[i] + " > " + literal
		} else {
			condition = fmt.Sprintf("%[1]s >= %[2]s AND (%[1]s > %[2]s OR %[3]s)", names[i], literal, condition)
		}
	}
	query := d.SelectStored(t)
	if condition != "" {
		query += " WHERE " + condition
	}
	query += " ORDER BY " + strings.Join(names, ", ")
	if limit > 0 {
		query += fmt.Sprint(" LIMIT ", limit)
	}
	return query
}
