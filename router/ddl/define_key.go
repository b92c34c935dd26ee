package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/parse"
	"kintsugi/schema"
)

// InnoDB's limits.
const (
	maxKeys     = 64
	maxKeyParts = 16
	maxKeyBytes = 3072
)

const primaryKeyName = "PRIMARY"

var inlineKeys = map[sqlparser.ColumnKeyOption]sqlparser.IndexType{
	sqlparser.ColKey: sqlparser.IndexTypePrimary, sqlparser.ColKeyPrimary: sqlparser.IndexTypePrimary,
	sqlparser.ColKeyUnique: sqlparser.IndexTypeUnique, sqlparser.ColKeyUniqueKey: sqlparser.IndexTypeUnique,
	sqlparser.ColKeySpatialKey: sqlparser.IndexTypeSpatial, sqlparser.ColKeyFulltextKey: sqlparser.IndexTypeFullText,
}

func keyOn(kind sqlparser.IndexType, name sqlparser.IdentifierCI, columns ...sqlparser.IdentifierCI) *sqlparser.IndexDefinition {
	definition := &sqlparser.IndexDefinition{Info: &sqlparser.IndexInfo{Type: kind, Name: name}}
	for _, column := range columns {
		definition.Columns = append(definition.Columns, &sqlparser.IndexColumn{Column: column})
	}
	return definition
}

func defineKeys(table *schema.Table, spec *sqlparser.TableSpec) error {
	var keys []*sqlparser.IndexDefinition
	var constraints []*sqlparser.ConstraintDefinition
	for _, column := range spec.Columns {
		options := column.Type.Options
		if kind, keyed := inlineKeys[options.KeyOpt]; keyed {
			keys = append(keys, keyOn(kind, sqlparser.IdentifierCI{}, column.Name))
		}
		if options.Reference != nil {
			details := &sqlparser.ForeignKeyDefinition{Source: sqlparser.Columns{column.Name}, ReferenceDefinition: options.Reference}
			constraints = append(constraints, &sqlparser.ConstraintDefinition{Details: details})
		}
	}
	for _, definition := range append(keys, spec.Indexes...) {
		index, err := defineIndex(table, definition)
		if err == nil && index.Primary {
			err = forbidNulls(table, index, spec)
		}
		if err != nil {
			return err
		}
		table.Indexes = append(table.Indexes, index)
	}
	return defineConstraints(table, append(constraints, spec.Constraints...))
}

// serves reports whether a key can find rows by some columns.
func serves(index schema.Index, columns []int) bool {
	parts := index.DeclaredParts()
	return index.Kind == "" && slices.EqualFunc(parts[:min(len(columns), len(parts))], columns, func(part schema.KeyPart, ordinal int) bool {
		return part.Column == ordinal && part.Prefix == 0
	})
}

func forbidNulls(table *schema.Table, primary schema.Index, spec *sqlparser.TableSpec) error {
	for _, ordinal := range primary.Columns {
		t := &table.Columns[ordinal].Type
		allowsNull := func(column *sqlparser.ColumnDefinition) bool {
			options := column.Type.Options
			return column.Name.EqualString(table.Columns[ordinal].Name) && (options.Null != nil || sqlparser.IsNull(options.Default))
		}
		if !t.NotNull && slices.ContainsFunc(spec.Columns, allowsNull) {
			return schema.ErrNullInPrimaryKey.Errorf(
				"All parts of a PRIMARY KEY must be NOT NULL; if you need NULL in a key, use UNIQUE instead")
		}
		t.NotNull = true
	}
	return nil
}

func checkAutoColumn(table *schema.Table) error {
	seen := false
	for ordinal, column := range table.Columns {
		if column.AutoIncrement && (seen || !hasIndexOn(table, ordinal)) {
			return schema.ErrWrongAutoKey.Errorf(
				"Incorrect table definition; there can be only one auto column and it must be defined as a key")
		}
		seen = seen || column.AutoIncrement
	}
	return nil
}

// hasIndexOn reports whether some index starts with these columns.
func hasIndexOn(table *schema.Table, columns ...int) bool {
	return slices.ContainsFunc(table.Indexes, func(index schema.Index) bool { return serves(index, columns) })
}

func indexNamed(table *schema.Table, name string) int {
	return slices.IndexFunc(table.Indexes, func(index schema.Index) bool { return strings.EqualFold(index.Name, name) })
}

// defineIndex checks a key against the table's columns and its other keys.
func defineIndex(table *schema.Table, definition *sqlparser.IndexDefinition) (schema.Index, error) {
	info := definition.Info
	index := schema.Index{Primary: info.Type == sqlparser.IndexTypePrimary}
	index.Unique = index.Primary || info.Type == sqlparser.IndexTypeUnique
	switch {
	case len(table.Indexes) == maxKeys:
		return index, schema.ErrTooManyKeys.Errorf("Too many keys specified; max %d keys allowed", maxKeys)
	case len(definition.Columns) > maxKeyParts:
		return index, schema.ErrTooManyKeyParts.Errorf("Too many key parts specified; max %d parts allowed", maxKeyParts)
	}
	index.Kind = indexKinds[info.Type]
	for _, option := range definition.Options {
		switch strings.ToUpper(option.Name) { // The other options are hints.
		case "COMMENT":
			index.Comment = option.Value.Val
		case "WITH PARSER":
			index.Parser = option.String
		case "VISIBLE", "INVISIBLE":
			index.Invisible = strings.EqualFold(option.Name, "INVISIBLE")
		}
	}
	if err := defineKeyParts(table, &index, definition.Columns); err != nil {
		return index, err
	}
	// An index that was made for a foreign key gives way to this one.
	table.Indexes = slices.DeleteFunc(table.Indexes, func(other schema.Index) bool { return other.Implicit && serves(index, other.Columns) })
	var err error
	index.Name, err = nameIndex(table, index, cmp.Or(info.Name.String(), info.ConstraintName.String()))
	return index, err
}

var indexKinds = map[sqlparser.IndexType]schema.IndexKind{
	sqlparser.IndexTypeFullText: schema.FullText, sqlparser.IndexTypeSpatial: schema.Spatial,
}

func defineKeyParts(table *schema.Table, index *schema.Index, written []*sqlparser.IndexColumn) error {
	var parts []schema.KeyPart
	for _, w := range written {
		part := schema.KeyPart{Column: -1, Prefix: valueOr(w.Length, 0), Descending: w.Direction == sqlparser.DescOrder}
		if w.Expression != nil {
			part.Expression = parse.QuotedExpression(w.Expression)
			parts = append(parts, part)
			continue
		}
		name := w.Column.String()
		part.Column = table.Ordinal(name)
		switch {
		case part.Column < 0:
			return schema.ErrNoSuchKeyColumn.Errorf("Key column '%s' doesn't exist in table", name)
		case slices.ContainsFunc(parts, func(other schema.KeyPart) bool { return other.Column == part.Column }):
			return schema.ErrDuplicateFieldName.Errorf("Duplicate column name '%s'", name)
		case w.Length != nil && part.Prefix == 0:
			return schema.ErrEmptyKeyPart.Errorf("Key part '%s' length cannot be 0", name)
		}
		if index.Kind == schema.FullText && len(parts) > 0 && parts[0].Column >= 0 &&
			table.Columns[part.Column].Type.Collation != table.Columns[parts[0].Column].Type.Collation {
			return schema.ErrBadFullTextColumn.Errorf("Column '%s' cannot be part of FULLTEXT index", name)
		}
		if table.Columns[part.Column].Geometry.Shape != "" && index.Kind == "" {
			index.Kind = schema.Spatial
		}
		parts = append(parts, part)
	}
	index.SetParts(parts)
	if err := checkKey(table, *index); err != nil {
		return err
	}
	fitPrefixes(table, index)
	return nil
}

// fitPrefixes drops the prefixes that do not cut their columns.
func fitPrefixes(table *schema.Table, index *schema.Index) {
	parts := index.DeclaredParts()
	for i, part := range parts {
		if part.Prefix == 0 {
			continue
		}
		t := table.Columns[part.Column].Type
		isString := t.Kind() == schema.KindText || t.Kind() == schema.KindBytes
		if index.Kind != "" || !isString || !t.IsLarge() && part.Prefix >= t.Length {
			parts[i].Prefix = 0
		}
	}
	index.SetParts(parts)
}

// checkKey checks a key's parts against the types of their columns.
func checkKey(table *schema.Table, index schema.Index) error {
	size, parts := 0, index.DeclaredParts()
	if index.Kind == schema.Spatial && len(parts) > 1 {
		return schema.ErrTooManyKeyParts.Errorf("Too many key parts specified; max 1 parts allowed")
	}
	for _, part := range parts {
		switch {
		case part.Column >= 0:
			partSize, err := checkKeyPart(index, part, &table.Columns[part.Column])
			if err != nil {
				return err
			}
			size += partSize
		case index.Primary:
			return schema.ErrExpressionInPrimaryKey.Errorf("The primary key cannot be a functional index")
		case index.Kind != "":
			return refuse("a "+string(index.Kind)+" index on an expression", "index a column")
		}
	}
	if size > maxKeyBytes {
		return schema.ErrTooLongKey.Errorf("Specified key was too long; max key length is %d bytes", maxKeyBytes)
	}
	return nil
}

// checkKeyPart returns the bytes that a column takes in MySQL's B-tree.
func checkKeyPart(index schema.Index, part schema.KeyPart, column *schema.Column) (int, error) {
	name, t := column.Name, column.Type
	isBlob := t.Base.ByteLimit() > 0
	isString := t.Kind() == schema.KindText || t.Kind() == schema.KindBytes
	switch {
	case index.Kind == schema.FullText && (t.Kind() != schema.KindText || t.Members != nil):
		return 0, schema.ErrBadFullTextColumn.Errorf("Column '%s' cannot be part of FULLTEXT index", name)
	case index.Kind == schema.Spatial && column.Geometry.Shape == "":
		return 0, schema.ErrSpatialKeyNeedsGeometry.Errorf("A SPATIAL index may only contain a geometrical type column")
	case index.Kind == schema.Spatial && index.Unique:
		return 0, schema.ErrUniqueSpatialKey.Errorf("Spatial indexes can't be primary or unique indexes.")
	case index.Kind == schema.Spatial && !t.NotNull:
		return 0, schema.ErrSpatialKeyAllowsNull.Errorf("All parts of a SPATIAL index must be NOT NULL")
	case index.Kind != "":
		return 0, nil
	case t.Base == schema.JSON:
		return 0, schema.ErrJSONUsedAsKey.Errorf("JSON column '%s' supports indexing only via generated columns on a specified JSON path.",
			name)
	case part.Prefix == 0 && isBlob:
		return 0, schema.ErrBlobKeyWithoutLength.Errorf("BLOB/TEXT column '%s' used in key specification without a key length", name)
	case part.Prefix == 0 && storedBytes(t) == 0:
		return 0, schema.ErrWrongKeyColumn.Errorf("The used storage engine can't index column '%s'", name)
	case part.Prefix == 0:
		return storedBytes(t), nil
	case !isString || !isBlob && part.Prefix > t.Length:
		return 0, schema.ErrWrongSubKey.Errorf(
			"Incorrect prefix key; the used key part isn't a string, the used length is longer than the key part, " +
				"or the storage engine doesn't support unique prefix keys")
	}
	return min(part.Prefix, maxKeyBytes+1) * characterBytes(t), nil
}

func nameIndex(table *schema.Table, index schema.Index, name string) (string, error) {
	switch {
	case index.Primary && indexNamed(table, primaryKeyName) >= 0:
		return "", schema.ErrMultiplePrimaryKey.Errorf("Multiple primary key defined")
	case index.Primary:
		return primaryKeyName, nil
	case strings.EqualFold(name, primaryKeyName):
		return "", schema.ErrWrongNameForIndex.Errorf("Incorrect index name '%s'", name)
	case indexNamed(table, name) >= 0:
		return "", schema.ErrDuplicateKeyName.Errorf("Duplicate key name '%s'", name)
	case name != "":
		return name, checkName(name, "index", schema.ErrWrongNameForIndex)
	}
	column := "functional_index"
	if first := index.DeclaredParts()[0].Column; first >= 0 {
		column = table.Columns[first].Name
	}
	name = column
	for n := 2; indexNamed(table, name) >= 0 || strings.EqualFold(name, primaryKeyName); n++ {
		name = fmt.Sprintf("%.60s_%d", column, n)
	}
	return name, nil
}
