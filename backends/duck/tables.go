package duck

import (
	"slices"
	"strconv"
	"strings"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

const (
	ownTables   = " WHERE database_name = current_database() AND table_name <> '" + rewrite.FormatTable + "'"
	listTables  = "SELECT table_name, '', CAST(estimated_size AS VARCHAR), '' FROM duckdb_tables()" + ownTables
	listColumns = `SELECT table_name, column_name, data_type, CAST(is_nullable AS VARCHAR),
CAST(numeric_precision AS VARCHAR), CAST(numeric_scale AS VARCHAR) FROM duckdb_columns()` + ownTables + " ORDER BY column_index"
)

// Tables takes no schema: an embedded shard has only one.
func (s *session) Tables(string) ([]*schema.Table, error) {
	tables, err := backends.ReadCatalog(s, backends.Scope{}, listTables,
		backends.CatalogQuery{SQL: listColumns, Columns: 6, Visit: addColumn})
	return slices.DeleteFunc(tables, func(t *schema.Table) bool { return rewrite.DuckDB.IsStandIn(t.Name) }), err
}

var mysqlTypes = map[string]schema.Type{
	"BOOLEAN": {Base: schema.TinyInt, Flag: true}, "TINYINT": {Base: schema.TinyInt}, "SMALLINT": {Base: schema.SmallInt},
	"INTEGER": {Base: schema.Int}, "BIGINT": {Base: schema.BigInt}, "UBIGINT": {Base: schema.BigInt, Unsigned: true},
	"DOUBLE": {Base: schema.Double}, "DATE": {Base: schema.Date}, "TIMESTAMP": {Base: schema.DateTime, Scale: 6},
	"BLOB": {Base: schema.LongBlob, Length: 1<<32 - 1}, "VARCHAR": {Base: schema.LongText, Length: 1<<32 - 1, Collation: schema.BytewiseText},
}

// addColumn knows the types that Kintsugi stores, and reads any other as text.
func addColumn(t *schema.Table, row []string) {
	column := schema.Column{Name: row[0]}
	typ, known := mysqlTypes[row[1]]
	switch {
	case strings.HasPrefix(row[1], "DECIMAL(") && strings.HasSuffix(row[1], ")"):
		typ.Base = schema.Decimal
		typ.Length, _ = strconv.Atoi(row[3])
		typ.Scale, _ = strconv.Atoi(row[4])
	case !known:
		typ = mysqlTypes["VARCHAR"]
		fallthrough
	case typ.Flag:
		column.Native = map[string]schema.Native{schema.DuckDB.String(): {Cast: true}}
	}
	typ.NotNull = row[2] == "false"
	column.Type = typ
	t.Columns = append(t.Columns, column)
}
