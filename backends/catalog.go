package backends

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kintsugi/schema"
)

// CatalogQuery is a query whose columns are all text, and whose first names a table.
type CatalogQuery struct {
	SQL     string
	Columns int
	// Visit takes a row, without its first column.
	Visit func(t *schema.Table, row []string)
}

// ListTables describes the tables of some schemas.
func ListTables(ctx context.Context, conn Conn, schemas []string) (all []*schema.Table, err error) {
	for _, name := range schemas {
		tables, err := conn.Tables(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, tables...)
	}
	return all, nil
}

// Scope says which schema is listed. The zero value is the connection's own.
type Scope struct {
	Schema string
	// Redirect turns a query about the connection's own schema into one about that.
	Redirect *strings.Replacer
}

func (s Scope) redirected(sql string) string {
	if s.Schema == "" {
		return sql
	}
	return s.Redirect.Replace(sql)
}

// ReadCatalog lists tables by a query for their name, kind ('view' or not), row estimate and
// comment, and completes them by the other queries. It returns them in order of name.
func ReadCatalog(session Session, scope Scope, list string, queries ...CatalogQuery) ([]*schema.Table, error) {
	rows, err := Texts(session, scope.redirected(list), 4)
	if err != nil {
		return nil, err
	}
	byName := map[string]*schema.Table{}
	for _, row := range rows {
		estimate, _ := strconv.ParseInt(row[2], 10, 64)
		byName[row[0]] = &schema.Table{
			Schema: scope.Schema, Name: row[0], Adopted: true, View: row[1] == "view", Rows: max(estimate, 0), Comment: row[3],
		}
	}
	for _, query := range queries {
		if rows, err = Texts(session, scope.redirected(query.SQL), query.Columns); err != nil {
			return nil, err
		}
		for _, row := range rows {
			if t := byName[row[0]]; t != nil {
				query.Visit(t, row[1:])
			}
		}
	}
	expandViews(byName)
	var tables []*schema.Table
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		tables = append(tables, finish(byName[name]))
	}
	return tables, nil
}

// finish settles a table's keys, and finds its faults.
func finish(t *schema.Table) *schema.Table {
	dropUnseenKeys(t)
	if len(t.Columns) == 0 && t.Fault == "" {
		t.Fault = "it has no column that this account may read"
		for _, column := range t.Unreadable {
			t.Fault = "column " + column.Name + ": " + column.Reason
		}
	}
	for i, column := range t.Columns {
		if first := t.Ordinal(column.Name); first != i {
			t.Fault = "the columns " + t.Columns[first].Name + " and " + column.Name + " differ only in case; rename one"
		}
	}
	return t
}

// AddIndexPart is the Visit for rows of index name, kind ('primary', 'unique' or not) and column, in the key's order.
func AddIndexPart(t *schema.Table, row []string) {
	name, primary := row[0], row[1] == "primary"
	if primary {
		name = "PRIMARY"
	}
	if len(t.Indexes) == 0 || t.Indexes[len(t.Indexes)-1].Name != name {
		t.Indexes = append(t.Indexes, schema.Index{Name: name, Primary: primary, Unique: primary || row[1] == "unique"})
	}
	index := &t.Indexes[len(t.Indexes)-1]
	index.Columns = append(index.Columns, t.Ordinal(row[2]))
}

// AddForeignKeyPart is the Visit for rows of constraint name, column, parent, parent's column,
// action on delete and action on update, in the key's order.
func AddForeignKeyPart(t *schema.Table, row []string) {
	if len(t.ForeignKeys) == 0 || t.ForeignKeys[len(t.ForeignKeys)-1].Name != row[0] {
		t.ForeignKeys = append(t.ForeignKeys, schema.ForeignKey{Name: row[0], Parent: row[2], OnDelete: row[4], OnUpdate: row[5]})
	}
	key := &t.ForeignKeys[len(t.ForeignKeys)-1]
	key.Columns, key.ParentColumns = append(key.Columns, t.Ordinal(row[1])), append(key.ParentColumns, row[3])
}
