package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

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
	if err := defineForeignKeys(table, append(constraints, spec.Constraints...)); err != nil {
		return err
	}
	table.SortIndexes()
	return checkAutoColumn(table)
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
	return slices.ContainsFunc(table.Indexes, func(index schema.Index) bool {
		return slices.Equal(index.Columns[:min(len(columns), len(index.Columns))], columns)
	})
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
	case info.Type == sqlparser.IndexTypeFullText:
		return index, refuse("a FULLTEXT index", "leave it out, and search with LIKE or REGEXP")
	case info.Type == sqlparser.IndexTypeSpatial:
		return index, refuse("a SPATIAL index", "leave it out")
	case len(table.Indexes) == maxKeys:
		return index, schema.ErrTooManyKeys.Errorf("Too many keys specified; max %d keys allowed", maxKeys)
	case len(definition.Columns) > maxKeyParts:
		return index, schema.ErrTooManyKeyParts.Errorf("Too many key parts specified; max %d parts allowed", maxKeyParts)
	}
	for _, option := range definition.Options {
		if name := strings.ToUpper(option.Name); !slices.Contains([]string{"USING", "VISIBLE", "KEY_BLOCK_SIZE", "COMMENT"}, name) {
			return index, refuse("the index option "+name, "leave it out")
		}
	}
	size := 0
	for _, part := range definition.Columns {
		partSize, err := addKeyPart(table, &index, part)
		if err != nil {
			return index, err
		}
		size += partSize
	}
	if size > maxKeyBytes {
		return index, schema.ErrTooLongKey.Errorf("Specified key was too long; max key length is %d bytes", maxKeyBytes)
	}
	var err error
	index.Name, err = nameIndex(table, index, cmp.Or(info.Name.String(), info.ConstraintName.String()))
	return index, err
}

// addKeyPart returns the bytes that the part takes in MySQL's key.
func addKeyPart(table *schema.Table, index *schema.Index, part *sqlparser.IndexColumn) (int, error) {
	if part.Expression != nil {
		return 0, refuse("an index on an expression", "index its columns")
	}
	name := part.Column.String()
	ordinal := table.Ordinal(name)
	if ordinal < 0 {
		return 0, schema.ErrNoSuchKeyColumn.Errorf("Key column '%s' doesn't exist in table", name)
	}
	if slices.Contains(index.Columns, ordinal) {
		return 0, schema.ErrDuplicateFieldName.Errorf("Duplicate column name '%s'", name)
	}
	index.Columns = append(index.Columns, ordinal)
	t := table.Columns[ordinal].Type
	isBlob := t.Base.ByteLimit() > 0
	isString := t.Kind() == schema.KindText || t.Kind() == schema.KindBytes
	switch {
	case t.Base == schema.JSON:
		return 0, schema.ErrJSONUsedAsKey.Errorf("JSON column '%s' supports indexing only via generated columns on a specified JSON path.",
			name)
	case part.Length == nil && isBlob:
		return 0, schema.ErrBlobKeyWithoutLength.Errorf("BLOB/TEXT column '%s' used in key specification without a key length", name)
	case part.Length == nil && storedBytes(t) == 0:
		return 0, schema.ErrWrongKeyColumn.Errorf("The used storage engine can't index column '%s'", name)
	case part.Length == nil:
		return storedBytes(t), nil
	case *part.Length == 0:
		return 0, schema.ErrEmptyKeyPart.Errorf("Key part '%s' length cannot be 0", name)
	case !isString || !isBlob && *part.Length > t.Length:
		return 0, schema.ErrWrongSubKey.Errorf(
			"Incorrect prefix key; the used key part isn't a string, the used length is longer than the key part, " +
				"or the storage engine doesn't support unique prefix keys")
	case index.Unique && *part.Length != t.Length:
		return 0, refuse("a unique key on a prefix of column "+name, "make the column a VARCHAR, and all of it unique")
	}
	return min(*part.Length, maxKeyBytes+1) * characterBytes(t), nil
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
	column := table.Columns[index.Columns[0]].Name
	name = column
	for n := 2; indexNamed(table, name) >= 0 || strings.EqualFold(name, primaryKeyName); n++ {
		name = fmt.Sprintf("%.60s_%d", column, n)
	}
	return name, nil
}

var referenceActions = map[sqlparser.ReferenceAction]string{
	sqlparser.Restrict: "RESTRICT", sqlparser.Cascade: "CASCADE", sqlparser.SetNull: "SET NULL", sqlparser.SetDefault: "SET DEFAULT",
}

// defineForeignKeys keeps the references, and gives each an index as MySQL does. Their parents need not exist.
func defineForeignKeys(table *schema.Table, constraints []*sqlparser.ConstraintDefinition) error {
	unnamed := len(table.ForeignKeys)
	for _, constraint := range constraints {
		written, ok := constraint.Details.(*sqlparser.ForeignKeyDefinition)
		if !ok {
			return refuse("a CHECK constraint", "leave it out")
		}
		name, indexName := constraint.Name.String(), constraint.Name
		if name == "" {
			unnamed++
			name, indexName = fmt.Sprintf("%s_ibfk_%d", table.Name, unnamed), written.IndexName
		}
		key, err := defineForeignKey(table, name, written)
		if err != nil {
			return err
		}
		table.ForeignKeys = append(table.ForeignKeys, key)
		if hasIndexOn(table, key.Columns...) {
			continue
		}
		index, err := defineIndex(table, keyOn(sqlparser.IndexTypeDefault, indexName, written.Source...))
		if err != nil {
			return err
		}
		table.Indexes = append(table.Indexes, index)
	}
	return nil
}

func defineForeignKey(table *schema.Table, name string, written *sqlparser.ForeignKeyDefinition) (schema.ForeignKey, error) {
	parent := written.ReferenceDefinition
	key := schema.ForeignKey{
		Name: name, Parent: parent.ReferencedTable.Name.String(),
		OnDelete: referenceActions[parent.OnDelete], OnUpdate: referenceActions[parent.OnUpdate],
	}
	if database := parent.ReferencedTable.Qualifier; database.NotEmpty() {
		key.ParentDatabase = new(database.String())
	}
	if len(parent.ReferencedColumns) != len(written.Source) {
		return key, schema.ErrWrongForeignKeyDefinition.Errorf(
			"Incorrect foreign key definition for '%s': Key reference and table reference don't match", name)
	}
	if slices.ContainsFunc(table.ForeignKeys, func(other schema.ForeignKey) bool { return strings.EqualFold(other.Name, name) }) {
		return key, schema.ErrForeignKeyDuplicateName.Errorf("Duplicate foreign key constraint name '%s'", name)
	}
	for i, column := range written.Source {
		ordinal := table.Ordinal(column.String())
		if ordinal < 0 {
			return key, schema.ErrNoSuchKeyColumn.Errorf("Key column '%s' doesn't exist in table", column.String())
		}
		if table.Columns[ordinal].Type.NotNull && (parent.OnDelete == sqlparser.SetNull || parent.OnUpdate == sqlparser.SetNull) {
			return key, schema.ErrForeignKeyColumnNotNull.Errorf(
				"Column '%s' cannot be NOT NULL: needed in a foreign key constraint '%s' SET NULL", column.String(), name)
		}
		key.Columns = append(key.Columns, ordinal)
		key.ParentColumns = append(key.ParentColumns, parent.ReferencedColumns[i].String())
	}
	return key, nil
}
