package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"kintsugi/schema"
)

// CreateTable makes a table with its keys and indexes. Defaults, AUTO_INCREMENT and
// foreign keys stay in the catalog. What one engine refuses here, all of them refuse.
func (d *Dialect) CreateTable(t *schema.Table) ([]string, error) {
	var parts, later []string
	for _, field := range d.StoredFields(t) {
		column := t.Columns[field.Ordinal]
		if err := checkStorable(column); err != nil {
			return nil, err
		}
		typ := d.HeldType(t, field.Ordinal)
		if field.Weight {
			typ = schema.Type{Base: schema.LongBlob, NotNull: typ.NotNull}
		}
		if field.SignaturePart > 0 {
			typ = schema.Type{Base: schema.BigInt, NotNull: true}
		}
		parts = append(parts, d.Identifier(field.Name)+" "+d.StoredType(typ)+d.nullability(typ))
	}
	for _, index := range t.Indexes {
		statements, err := d.CreateIndex(t, index)
		switch {
		case err != nil:
			return nil, err
		case d.Engine == schema.MySQL, d.Engine == schema.Postgres && index.Primary:
			parts = append(parts, d.indexClause(t, index))
		default:
			later = append(later, statements...)
		}
	}
	clauses, statements := d.textIndexes(t)
	parts, later = append(parts, clauses...), append(later, statements...)
	create := "CREATE TABLE " + d.StoredTable(t) + " (" + strings.Join(parts, ", ") + ")"
	if d.Engine == schema.MySQL {
		create += " ENGINE=InnoDB ROW_FORMAT=DYNAMIC"
	}
	return append(d.partitioned(create, t), later...), nil
}

func checkStorable(column schema.Column) error {
	switch t := column.Type; {
	case t.Base == schema.Null, t.Base == schema.Bool:
		return schema.ErrUnsupported.Errorf("column %s: a column cannot have the type %s", column.Name, t)
	case t.Base == schema.Decimal && t.Length > schema.MaxDigits:
		return schema.ErrUnsupported.Errorf("column %s: DECIMAL(%d,%d) is not supported; declare at most %d digits, or use DOUBLE",
			column.Name, t.Length, t.Scale, schema.MaxDigits)
	}
	return nil
}

func (d *Dialect) nullability(t schema.Type) string {
	switch {
	case t.NotNull:
		return " NOT NULL"
	case d.Engine == schema.MySQL && t.Base == schema.Timestamp:
		return " NULL"
	}
	return ""
}

// StoredType is a column's type on an engine. Off MySQL it is the working form, with narrower integers.
func (d *Dialect) StoredType(t schema.Type) string {
	kind := t.Kind()
	switch {
	case d.Engine == schema.MySQL && kind == schema.KindJSON && !d.HasJSON:
		return d.StoredType(schema.Type{Base: schema.LongText, Collation: schema.BytewiseText})
	case d.Engine == schema.MySQL && kind == schema.KindText:
		collation := d.collationName(t.Collation)
		if t.Base == schema.Char && collation != t.Collation.String() {
			// MariaDB's indexes see the padding of a CHAR under a collation that does not pad.
			t.Base = schema.VarChar
		}
		return t.String() + " CHARACTER SET " + t.Collation.Charset() + " COLLATE " + collation
	case d.Engine == schema.MySQL:
		return t.String()
	case StoredIntegerBytes(&t) == 2:
		return "SMALLINT"
	case StoredIntegerBytes(&t) == 4:
		return "INTEGER"
	case d.Engine == schema.Postgres && kind == schema.KindUint:
		return "NUMERIC(20,0)"
	case d.Engine == schema.Postgres && kind == schema.KindDecimal:
		return fmt.Sprintf("NUMERIC(%d,%d)", t.Length, t.Scale)
	case d.Engine == schema.Postgres && (kind == schema.KindText || kind == schema.KindJSON):
		return `TEXT COLLATE "C"`
	}
	return d.WorkingType(t)
}

// StoredIntegerBytes is the width of an integer column off MySQL, where there are only signed ones.
func StoredIntegerBytes(t *schema.Type) int {
	switch {
	case t.Base == schema.TinyInt, t.Base == schema.Year, t.Base == schema.SmallInt && !t.Unsigned:
		return 2
	case t.Base == schema.SmallInt, t.Base == schema.MediumInt, t.Base == schema.Int && !t.Unsigned:
		return 4
	}
	return 8
}

// CreateIndex adds an index. It returns no statement where the engine would not gain by one.
func (d *Dialect) CreateIndex(t *schema.Table, index schema.Index) ([]string, error) {
	if err := d.checkIndex(t, index); err != nil {
		return nil, err
	}
	if d.Engine == schema.MySQL || d.Engine == schema.Postgres && index.Primary {
		return []string{"ALTER TABLE " + d.StoredTable(t) + " ADD " + d.indexClause(t, index)}, nil
	}
	kind, method, columns := "UNIQUE INDEX", "", index.Columns
	if !index.Unique {
		if d.Engine == schema.DuckDB {
			return nil, nil
		}
		kind = "INDEX"
		if method, columns = postgresIndexPlan(t, index); len(columns) == 0 {
			return nil, nil
		}
	}
	return []string{fmt.Sprintf("CREATE %s %s ON %s %s%s", kind, d.Identifier(d.StoredIndexName(t, index)),
		d.StoredTable(t), method, d.keyList(t, columns))}, nil
}

func (d *Dialect) checkIndex(t *schema.Table, index schema.Index) error {
	for _, ordinal := range index.Columns {
		column := t.Columns[ordinal]
		switch base := column.Type.Base; {
		case base == schema.JSON:
			return schema.ErrJSONUsedAsKey.Errorf("JSON column '%s' cannot be indexed", column.Name)
		case !index.Unique:
		case keyBytes(column.Type) <= maxKeyBytes:
			if d.needsWeight(column.Type) && !d.weighted(t, ordinal) {
				return schema.ErrUnsupported.Errorf("%s cannot keep the adopted column '%s' unique under %s; make the key on the shards themselves",
					d, column.Name, column.Type.Collation)
			}
		case base == schema.VarChar, base == schema.VarBinary:
			return schema.ErrTooLongKey.Errorf("Specified key was too long; max key length is %d bytes: shorten column '%s'",
				maxKeyBytes, column.Name)
		default:
			return schema.ErrBlobKeyWithoutLength.Errorf(
				"BLOB/TEXT column '%s' cannot be part of a unique key; declare it as VARCHAR or VARBINARY", column.Name)
		}
	}
	return nil
}

// indexClause declares an index inside CREATE TABLE or ALTER TABLE.
func (d *Dialect) indexClause(t *schema.Table, index schema.Index) string {
	name := d.Identifier(d.StoredIndexName(t, index))
	switch {
	case d.Engine == schema.Postgres:
		return "CONSTRAINT " + name + " PRIMARY KEY " + d.keyList(t, index.Columns)
	case index.Primary:
		return "PRIMARY KEY " + d.mysqlKeyParts(t, index.Columns)
	case index.Unique:
		return "UNIQUE KEY " + name + " " + d.mysqlKeyParts(t, index.Columns)
	}
	return "KEY " + name + " " + d.mysqlKeyParts(t, index.Columns)
}

func (d *Dialect) keyList(t *schema.Table, ordinals []int) string {
	return "(" + strings.Join(d.keyColumns(t, ordinals), ", ") + ")"
}

// keyColumns names what an index holds for each column: its weight, if it has one.
func (d *Dialect) keyColumns(t *schema.Table, ordinals []int) []string {
	names := make([]string, len(ordinals))
	for i, ordinal := range ordinals {
		name := d.columnName(t, ordinal)
		if d.weighted(t, ordinal) {
			name += weightSuffix
		}
		names[i] = d.Identifier(name)
	}
	return names
}

// mysqlKeyParts lists the columns of an index. If they are too long together, as only those of a plain index may be,
// it cuts the long ones. A weight is a BLOB, which needs a length: its text's room in the key, and a share of what is spare.
func (d *Dialect) mysqlKeyParts(t *schema.Table, ordinals []int) string {
	// A prefix of 47 characters fits a TINYTEXT, and a key of sixteen parts.
	const prefix, characterBytes = 47, 4
	spare := maxKeyBytes
	for _, ordinal := range ordinals {
		spare -= keyBytes(t.Columns[ordinal].Type)
	}
	names := d.keyColumns(t, ordinals)
	for i, ordinal := range ordinals {
		typ := t.Columns[ordinal].Type
		switch weighted := d.weighted(t, ordinal); {
		case weighted && spare < 0:
			names[i] += fmt.Sprintf("(%d)", min(prefix*characterBytes, weightBytes(typ)))
		case weighted:
			names[i] += fmt.Sprintf("(%d)", min(keyBytes(typ)+spare/len(ordinals), weightBytes(typ)))
		case spare < 0 && keyBytes(typ) > prefix*characterBytes:
			names[i] += fmt.Sprintf("(%d)", prefix)
		}
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// postgresIndexPlan keeps a plain index from refusing long rows. A B-tree takes the leading columns that
// fit its entries; where not even the first does, a hash index still serves equality on that one.
func postgresIndexPlan(t *schema.Table, index schema.Index) (method string, ordinals []int) {
	room := 2600
	fitting := slices.IndexFunc(index.Columns, func(ordinal int) bool {
		typ := t.Columns[ordinal].Type
		size := keyBytes(typ)
		if typ.Base == schema.Char || typ.Base == schema.VarChar {
			size = 6 * typ.Length // the weight of an ideograph
		}
		room -= size
		return room < 0
	})
	switch first := index.Columns[0]; {
	case fitting < 0:
		return "", index.Columns
	case fitting > 0:
		return "", index.Columns[:fitting]
	case Postgres.needsWeight(t.Columns[first].Type) && !Postgres.weighted(t, first):
		return "", nil
	}
	return "USING HASH ", index.Columns[:1]
}

// DropIndex removes what CreateIndex or CreateTable made for an index.
func (d *Dialect) DropIndex(t *schema.Table, index schema.Index) []string {
	name := d.Identifier(d.StoredIndexName(t, index))
	switch {
	case d.Engine == schema.MySQL:
		return []string{"DROP INDEX " + name + " ON " + d.StoredTable(t)}
	case d.Engine == schema.Postgres && index.Primary:
		return []string{"ALTER TABLE " + d.StoredTable(t) + " DROP CONSTRAINT IF EXISTS " + name}
	}
	return []string{"DROP INDEX IF EXISTS " + name}
}

// DropTable removes a table, if it exists.
func (d *Dialect) DropTable(t *schema.Table) []string {
	return []string{"DROP TABLE IF EXISTS " + d.StoredTable(t)}
}

// RenameTable gives a table the name of another description of the same columns. Off DuckDB, the two have the same indexes.
func (d *Dialect) RenameTable(from, to *schema.Table) []string {
	rename := "ALTER TABLE " + d.StoredTable(from) + " RENAME TO " + d.StoredTable(to)
	var statements []string
	switch d.Engine {
	case schema.MySQL:
		return []string{"RENAME TABLE " + d.StoredTable(from) + " TO " + d.StoredTable(to)}
	case schema.Postgres:
		for _, index := range from.Indexes {
			statements = append(statements, "ALTER INDEX IF EXISTS "+d.Identifier(d.StoredIndexName(from, index))+
				" RENAME TO "+d.Identifier(d.StoredIndexName(to, index)))
		}
		return slices.Concat(statements, d.renameCatchAll(from, to), []string{rename})
	}
	// DuckDB renames neither an index nor a table that has one.
	for _, index := range from.Indexes {
		statements = append(statements, d.DropIndex(from, index)...)
	}
	statements = append(statements, rename)
	for _, index := range to.Indexes {
		create, _ := d.CreateIndex(to, index) // It passed when the index was declared.
		statements = append(statements, create...)
	}
	return statements
}

// Truncate removes a table's rows.
func (d *Dialect) Truncate(t *schema.Table) []string {
	return []string{"TRUNCATE TABLE " + d.StoredTable(t)}
}

// Analyze renews the statistics that the engine's own optimizer uses.
func (d *Dialect) Analyze(t *schema.Table) []string {
	if d.Engine == schema.MySQL {
		return []string{"ANALYZE TABLE " + d.StoredTable(t)}
	}
	return []string{"ANALYZE " + d.StoredTable(t)}
}
