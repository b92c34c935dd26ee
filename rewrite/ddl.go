package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"kintsugi/schema"
)

var (
	errKeyTooLong = schema.Code{Number: 1071, State: "42000"}
	errBlobKey    = schema.Code{Number: 1170, State: "42000"}
	errJSONKey    = schema.Code{Number: 3152, State: "42000"}
)

// CreateTable makes a table with its keys and indexes. Defaults, AUTO_INCREMENT and
// foreign keys stay in the catalog. What one engine refuses here, all of them refuse.
func CreateTable(engine schema.Engine, t *schema.Table) ([]string, error) {
	var parts, later []string
	for _, field := range StoredFields(engine, t) {
		column := t.Columns[field.Ordinal]
		if err := checkStorable(column); err != nil {
			return nil, err
		}
		typ := column.Type
		if field.Weight {
			typ = schema.Type{Base: schema.LongBlob, NotNull: typ.NotNull}
		}
		parts = append(parts, Identifier(engine, field.Name)+" "+storedType(engine, typ)+nullability(engine, typ))
	}
	for _, index := range t.Indexes {
		statements, err := CreateIndex(engine, t, index)
		switch {
		case err != nil:
			return nil, err
		case engine == schema.MySQL, engine == schema.Postgres && index.Primary:
			parts = append(parts, indexClause(engine, t, index))
		default:
			later = append(later, statements...)
		}
	}
	create := "CREATE TABLE " + StoredTable(engine, t) + " (" + strings.Join(parts, ", ") + ")"
	if engine == schema.MySQL {
		create += " ENGINE=InnoDB ROW_FORMAT=DYNAMIC"
	}
	return append([]string{create}, later...), nil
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

func nullability(engine schema.Engine, t schema.Type) string {
	switch {
	case t.NotNull:
		return " NOT NULL"
	case engine == schema.MySQL && t.Base == schema.Timestamp:
		return " NULL"
	}
	return ""
}

// storedType is a column's type on an engine. Off MySQL it is the working form, with narrower integers.
func storedType(engine schema.Engine, t schema.Type) string {
	kind := t.Kind()
	switch {
	case engine == schema.MySQL && kind == schema.KindText:
		return t.String() + " CHARACTER SET " + t.Collation.Charset() + " COLLATE " + t.Collation.String()
	case engine == schema.MySQL:
		return t.String()
	case StoredIntegerBytes(&t) == 2:
		return "SMALLINT"
	case StoredIntegerBytes(&t) == 4:
		return "INTEGER"
	case engine == schema.Postgres && kind == schema.KindUint:
		return "NUMERIC(20,0)"
	case engine == schema.Postgres && kind == schema.KindDecimal:
		return fmt.Sprintf("NUMERIC(%d,%d)", t.Length, t.Scale)
	case engine == schema.Postgres && (kind == schema.KindText || kind == schema.KindJSON):
		return `TEXT COLLATE "C"`
	}
	return workingType(engine, t)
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
func CreateIndex(engine schema.Engine, t *schema.Table, index schema.Index) ([]string, error) {
	if err := checkIndex(engine, t, index); err != nil {
		return nil, err
	}
	if engine == schema.MySQL || engine == schema.Postgres && index.Primary {
		return []string{"ALTER TABLE " + StoredTable(engine, t) + " ADD " + indexClause(engine, t, index)}, nil
	}
	kind, method, columns := "UNIQUE INDEX", "", index.Columns
	if !index.Unique {
		if engine == schema.DuckDB {
			return nil, nil
		}
		kind = "INDEX"
		if method, columns = postgresIndexPlan(t, index); len(columns) == 0 {
			return nil, nil
		}
	}
	return []string{fmt.Sprintf("CREATE %s %s ON %s %s%s", kind, Identifier(engine, StoredIndexName(engine, t, index)),
		StoredTable(engine, t), method, keyList(engine, t, columns))}, nil
}

func checkIndex(engine schema.Engine, t *schema.Table, index schema.Index) error {
	for _, ordinal := range index.Columns {
		column := t.Columns[ordinal]
		switch base := column.Type.Base; {
		case base == schema.JSON:
			return errJSONKey.Errorf("JSON column '%s' cannot be indexed", column.Name)
		case !index.Unique:
		case keyBytes(column.Type) <= maxKeyBytes:
			if engine != schema.MySQL && needsWeight(column.Type) && !weighted(engine, t, ordinal) {
				return schema.ErrUnsupported.Errorf("%s cannot keep the adopted column '%s' unique under %s; make the key on the shards themselves",
					engine, column.Name, column.Type.Collation)
			}
		case base == schema.VarChar, base == schema.VarBinary:
			return errKeyTooLong.Errorf("Specified key was too long; max key length is %d bytes: shorten column '%s'", maxKeyBytes, column.Name)
		default:
			return errBlobKey.Errorf("BLOB/TEXT column '%s' cannot be part of a unique key; declare it as VARCHAR or VARBINARY", column.Name)
		}
	}
	return nil
}

// indexClause declares an index inside CREATE TABLE or ALTER TABLE.
func indexClause(engine schema.Engine, t *schema.Table, index schema.Index) string {
	name := Identifier(engine, StoredIndexName(engine, t, index))
	switch {
	case engine == schema.Postgres:
		return "CONSTRAINT " + name + " PRIMARY KEY " + keyList(engine, t, index.Columns)
	case index.Primary:
		return "PRIMARY KEY " + keyList(engine, t, index.Columns)
	case index.Unique:
		return "UNIQUE KEY " + name + " " + keyList(engine, t, index.Columns)
	}
	return "KEY " + name + " " + mysqlPrefixes(t, index.Columns)
}

func keyList(engine schema.Engine, t *schema.Table, ordinals []int) string {
	names := make([]string, len(ordinals))
	for i, ordinal := range ordinals {
		name := columnName(engine, t, ordinal)
		if weighted(engine, t, ordinal) {
			name += weightSuffix
		}
		names[i] = Identifier(engine, name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// mysqlPrefixes lists the columns of a plain index. If they are too long together, it cuts the long ones.
func mysqlPrefixes(t *schema.Table, ordinals []int) string {
	// A prefix of 47 characters fits a TINYTEXT, and a key of sixteen parts.
	const prefix = 47
	total := 0
	for _, ordinal := range ordinals {
		total += keyBytes(t.Columns[ordinal].Type)
	}
	names := make([]string, len(ordinals))
	for i, ordinal := range ordinals {
		names[i] = Identifier(schema.MySQL, columnName(schema.MySQL, t, ordinal))
		if total > maxKeyBytes && keyBytes(t.Columns[ordinal].Type) > 4*prefix {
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
	case needsWeight(t.Columns[first].Type) && !weighted(schema.Postgres, t, first):
		return "", nil
	}
	return "USING HASH ", index.Columns[:1]
}

// DropIndex removes what CreateIndex or CreateTable made for an index.
func DropIndex(engine schema.Engine, t *schema.Table, index schema.Index) []string {
	name := Identifier(engine, StoredIndexName(engine, t, index))
	switch {
	case engine == schema.MySQL:
		return []string{"DROP INDEX " + name + " ON " + StoredTable(engine, t)}
	case engine == schema.Postgres && index.Primary:
		return []string{"ALTER TABLE " + StoredTable(engine, t) + " DROP CONSTRAINT IF EXISTS " + name}
	}
	return []string{"DROP INDEX IF EXISTS " + name}
}

// DropTable removes a table, if it exists.
func DropTable(engine schema.Engine, t *schema.Table) []string {
	return []string{"DROP TABLE IF EXISTS " + StoredTable(engine, t)}
}

// RenameTable gives a table the name of another description of the same columns. Off DuckDB, the two have the same indexes.
func RenameTable(engine schema.Engine, from, to *schema.Table) []string {
	rename := "ALTER TABLE " + StoredTable(engine, from) + " RENAME TO " + StoredTable(engine, to)
	var statements []string
	switch engine {
	case schema.MySQL:
		return []string{"RENAME TABLE " + StoredTable(engine, from) + " TO " + StoredTable(engine, to)}
	case schema.Postgres:
		for _, index := range from.Indexes {
			statements = append(statements, "ALTER INDEX IF EXISTS "+Identifier(engine, StoredIndexName(engine, from, index))+
				" RENAME TO "+Identifier(engine, StoredIndexName(engine, to, index)))
		}
		return append(statements, rename)
	}
	// DuckDB renames neither an index nor a table that has one.
	for _, index := range from.Indexes {
		statements = append(statements, DropIndex(engine, from, index)...)
	}
	statements = append(statements, rename)
	for _, index := range to.Indexes {
		create, _ := CreateIndex(engine, to, index) // It passed when the index was declared.
		statements = append(statements, create...)
	}
	return statements
}

// Truncate removes a table's rows.
func Truncate(engine schema.Engine, t *schema.Table) []string {
	return []string{"TRUNCATE TABLE " + StoredTable(engine, t)}
}

// Analyze renews the statistics that the engine's own optimizer uses.
func Analyze(engine schema.Engine, t *schema.Table) []string {
	if engine == schema.MySQL {
		return []string{"ANALYZE TABLE " + StoredTable(engine, t)}
	}
	return []string{"ANALYZE " + StoredTable(engine, t)}
}
