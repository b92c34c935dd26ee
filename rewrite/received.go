package rewrite

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kintsugi/schema"
)

// ReceivedTable describes the rows that a shard gets from the router: some columns, and then the weights of a few.
func ReceivedTable(name string, types []schema.Type, weights []int) *schema.Table {
	// As adopted, the table keeps its names and has no hidden columns of its own.
	table := &schema.Table{Name: name, Adopted: true, Temporary: true}
	for i, t := range types {
		table.Columns = append(table.Columns, schema.Column{Name: columnAlias(i), Type: t.Nullable()})
	}
	for _, i := range weights {
		table.Columns = append(table.Columns, schema.Column{Name: keyAlias(i), Type: schema.Type{Base: schema.LongBlob}})
	}
	return table
}

// CreateTemporary makes a ReceivedTable, with its columns in their working forms.
func (d *Dialect) CreateTemporary(t *schema.Table, mayExist bool) string {
	columns := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		if columns[i] = column.Name + " " + d.WorkingType(column.Type); d.Engine == schema.MySQL {
			columns[i] = column.Name + " " + d.StoredType(widest(column.Type))
		}
	}
	create := "CREATE TEMPORARY TABLE "
	if mayExist {
		create += "IF NOT EXISTS "
	}
	return create + d.StoredTable(t) + " (" + strings.Join(columns, ", ") + ")"
}

// widest is the MySQL type that holds every value of a kind, and has none of the habits of ENUM, YEAR or TIMESTAMP.
func widest(t schema.Type) schema.Type {
	t.Display = schema.Display{}
	switch t.Kind() {
	case schema.KindNull, schema.KindInt, schema.KindUint:
		return schema.Type{Base: schema.BigInt, Unsigned: t.Kind() == schema.KindUint}
	case schema.KindFloat:
		return schema.Type{Base: schema.Double}
	case schema.KindText:
		return schema.Type{Base: schema.LongText, Collation: t.Collation}
	case schema.KindBytes:
		return schema.Type{Base: schema.LongBlob}
	case schema.KindDateTime:
		t.Base = schema.DateTime
	}
	return t
}

// DropTemporary removes what CreateTemporary made, and can remove no other table.
func (d *Dialect) DropTemporary(t *schema.Table) string {
	return [...]string{
		schema.MySQL: "DROP TEMPORARY TABLE IF EXISTS ", schema.Postgres: "DROP TABLE IF EXISTS pg_temp.", schema.DuckDB: "DROP TABLE IF EXISTS temp.main.",
	}[d.Engine] + d.StoredTable(t)
}

// Inline spells a ReceivedTable as part of a statement: on MySQL as VALUES, on PostgreSQL as one array for each column.
// Both optimizers see the true number of rows.
type Inline struct {
	dialect *Dialect
	table   *schema.Table
	rows    int
	// texts has one text for MySQL, and one for each column for PostgreSQL.
	texts [][]byte
}

// NewInline starts with no rows.
func (d *Dialect) NewInline(table *schema.Table) *Inline {
	return &Inline{dialect: d, table: table, texts: make([][]byte, len(table.Columns))}
}

// Add reports false for a row that the engine cannot hold.
func (in *Inline) Add(row []schema.Value) bool {
	if slices.ContainsFunc(row, func(v schema.Value) bool { return v.IsOddDate() || !in.dialect.KeepsDocument(v) }) {
		return false
	}
	if in.rows++; in.dialect.Engine == schema.MySQL {
		in.texts[0] = append(in.mysqlRow(append(in.texts[0], in.dialect.rowConstructor...), row), "),"...)
		return true
	}
	for i, v := range row {
		text, ok := appendElement(in.texts[i], v, &in.table.Columns[i].Type)
		if !ok {
			return false
		}
		in.texts[i] = append(text, ',')
	}
	return true
}

func (in *Inline) mysqlRow(sql []byte, row []schema.Value) []byte {
	for i, v := range row {
		switch t := &in.table.Columns[i].Type; {
		case v.Kind() == schema.KindInt:
			sql = strconv.AppendInt(sql, v.Int(), 10)
		case in.rows == 1 && t.Kind() == schema.KindText && len(v.Text()) <= keyWidth(t):
			widened := fmt.Sprintf("CAST(%s AS CHAR(%d))", in.dialect.mysqlLiteral(v, *t), keyWidth(t))
			sql = append(sql, in.dialect.mysqlCollated(widened, t.Collation)...)
		case v.IsNull() && in.rows <= 1:
			sql = append(sql, in.dialect.mysqlTypedNull(*t)...)
		case v.IsNull():
			sql = append(sql, "NULL"...)
		default:
			sql = append(sql, in.dialect.mysqlLiteral(v, *t)...)
		}
		sql = append(sql, ',')
	}
	return sql[:len(sql)-1]
}

// keyWidth is the width that the first row gives a column of text. MySQL would make it as wide as its longest value,
// index it, and then find nothing for a longer text that is equal, as 'strasse' is to 'Straße'.
func keyWidth(t *schema.Type) int {
	const expansion, widest = 3, 255
	if t.IsLarge() || t.Length == 0 {
		return widest
	}
	return min(expansion*t.Length, widest)
}

// mysqlTypedNull keeps a column of nothing but NULLs from becoming a binary string.
func (d *Dialect) mysqlTypedNull(t schema.Type) string {
	switch t.Kind() {
	case schema.KindText:
		return d.mysqlCollated("CAST(NULL AS CHAR)", t.Collation)
	case schema.KindInt:
		return "CAST(NULL AS SIGNED)"
	case schema.KindUint:
		return "CAST(NULL AS UNSIGNED)"
	case schema.KindFloat:
		return "CAST(NULL AS DOUBLE)"
	case schema.KindTime:
		return fmt.Sprintf("CAST(NULL AS TIME(%d))", t.Scale)
	case schema.KindJSON:
		if d.HasJSON {
			return "CAST(NULL AS JSON)"
		}
		return "CAST(NULL AS CHAR)"
	}
	return mysqlNull(t)
}

// elementEscaper quotes a text for an array, inside a string literal.
var elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `'`, `''`)

func appendElement(array []byte, v schema.Value, t *schema.Type) ([]byte, bool) {
	switch v.Kind() {
	case schema.KindNull:
		return append(array, "NULL"...), true
	case schema.KindInt, schema.KindTime:
		return strconv.AppendInt(array, v.Int(), 10), true
	case schema.KindUint:
		return strconv.AppendUint(array, v.Uint(), 10), true
	case schema.KindFloat:
		return strconv.AppendFloat(array, v.Float(), 'g', -1, 64), true
	case schema.KindBytes:
		return append(hex.AppendEncode(append(array, `"\\x`...), []byte(v.Text())), '"'), true
	case schema.KindText, schema.KindJSON:
		return append(append(append(array, '"'), elementEscaper.Replace(v.Text())...), '"'), !strings.Contains(v.Text(), "\x00")
	}
	return schema.AppendFormat(array, v, *t), v.Kind() == schema.KindDecimal || v.Clock().Year() > 0
}

// Size is about the length of the definition.
func (in *Inline) Size() (bytes int) {
	for _, text := range in.texts {
		bytes += len(text)
	}
	return bytes
}

// Definition is the table as an item of a WITH clause.
func (in *Inline) Definition() string {
	names, arrays := make([]string, len(in.texts)), make([]string, len(in.texts))
	for i, column := range in.table.Columns {
		if names[i] = column.Name; in.dialect.Engine == schema.Postgres {
			arrays[i] = "CAST('{" + strings.TrimSuffix(string(in.texts[i]), ",") + "}' AS " + in.dialect.WorkingType(column.Type) + "[])"
		}
	}
	var query string
	switch {
	case in.dialect.Engine == schema.Postgres:
		query = "SELECT * FROM unnest(" + strings.Join(arrays, ", ") + ")"
	case in.rows == 0:
		query = "SELECT " + string(in.mysqlRow(nil, make([]schema.Value, len(names)))) + " WHERE FALSE"
	default:
		query = "VALUES " + strings.TrimSuffix(string(in.texts[0]), ",")
	}
	return in.table.Name + " (" + strings.Join(names, ", ") + ") AS (" + query + ")"
}
