package ddl

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/ingest"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// InnoDB's limits.
const (
	maxNameLength = 64
	maxColumns    = 1017
	maxRowBytes   = 65535
)

// Define checks a CREATE TABLE as MySQL does, and gives the table that it describes.
// It reads TIMESTAMP defaults in UTC, and cannot follow LIKE or SELECT, which need the catalog.
func Define(statement *sqlparser.CreateTable) (*schema.Table, error) {
	return define(&schema.Table{Name: statement.Table.Name.String()}, statement, ingest.Settings{Env: ruleEnv()}, nil)
}

// define completes a table that has only a name, and perhaps its database's collation.
// It puts the columns of a SELECT after those that only the statement declares.
func define(
	table *schema.Table, statement *sqlparser.CreateTable, settings ingest.Settings, selected []schema.Column,
) (*schema.Table, error) {
	if err := checkCreate(statement); err != nil {
		return nil, err
	}
	spec := statement.TableSpec
	switch {
	case spec == nil:
		return nil, schema.ErrSyntax.Errorf("CREATE TABLE %s has no list of columns", statement.Table.Name.String())
	case len(spec.Columns) > maxColumns:
		return nil, schema.ErrTooManyColumns.Errorf("Too many columns")
	}
	inherited, err := applyOptions(table, spec.Options)
	if err != nil {
		return nil, err
	}
	for _, definition := range spec.Columns {
		column, err := defineColumn(definition, inherited, settings)
		if err != nil {
			return nil, err
		}
		if table.Ordinal(column.Name) >= 0 {
			return nil, schema.ErrDuplicateFieldName.Errorf("Duplicate column name '%s'", column.Name)
		}
		table.Columns = append(table.Columns, column)
	}
	if err := addSelected(table, selected); err != nil {
		return nil, err
	}
	if err := defineKeys(table, spec); err != nil {
		return nil, err
	}
	return table, complete(table, nil)
}

// complete checks a table whose columns, keys and constraints are all declared, and gives it the form in which the catalog keeps it.
// For an ALTER TABLE, old is the table as it was.
func complete(table, old *schema.Table) error {
	if !slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return !c.Invisible }) {
		return schema.ErrNoVisibleColumn.Errorf("A table must have at least one visible column.")
	}
	if err := checkAutoColumn(table); err != nil {
		return err
	}
	table.SortIndexes()
	if err := defineRules(table, old); err != nil {
		return err
	}
	return checkRowSize(table)
}

func checkCreate(statement *sqlparser.CreateTable) error {
	return checkName(statement.Table.Name.String(), "table", schema.ErrWrongTableName)
}

func checkName(name, kind string, incorrect schema.Code) error {
	if utf8.RuneCountInString(name) > maxNameLength {
		return schema.ErrTooLongIdentifier.Errorf("Identifier name '%.100s' is too long", name)
	}
	unfit := func(r rune) bool { return r == 0 || r >= utf8.RuneError }
	if name == "" || strings.HasSuffix(name, " ") || strings.ContainsFunc(name, unfit) {
		return incorrect.Errorf("Incorrect %s name '%s'", kind, name)
	}
	return nil
}

// storingEngines are those that keep a table's rows themselves, so that any table can stand for theirs.
var storingEngines = []string{"innodb", "myisam", "aria", "memory", "heap", "archive", "csv"}

// applyOptions returns the collation that the table's text columns inherit.
func applyOptions(table *schema.Table, options sqlparser.TableOptions) (schema.Collation, error) {
	var charset, collation string
	for _, option := range options {
		switch name := strings.ToUpper(option.Name); name {
		case "CHARSET", "CHARACTER SET":
			charset = option.String
		case "COLLATE":
			collation = option.String
		case "COMMENT":
			table.Comment = option.Value.Val
		case "ENGINE":
			if !slices.Contains(storingEngines, strings.ToLower(option.String)) {
				return 0, refuse("ENGINE="+option.String, "every table behaves as InnoDB, so leave the option out")
			}
		case "AUTO_INCREMENT": // part of the table's state, not of its definition: see firstID
		case "ROW_FORMAT", "KEY_BLOCK_SIZE", "AVG_ROW_LENGTH", "MAX_ROWS", "MIN_ROWS", "PACK_KEYS", "CHECKSUM",
			"DELAY_KEY_WRITE", "STATS_AUTO_RECALC", "STATS_PERSISTENT", "STATS_SAMPLE_PAGES", "COMPRESSION", "TABLESPACE",
			"DATA DIRECTORY", "INDEX DIRECTORY", "AUTOEXTEND_SIZE", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE",
			"INSERT_METHOD", "PASSWORD": // hints that change no answer
		case "ENCRYPTION":
			if !strings.EqualFold(option.Value.Val, "N") {
				return 0, refuse("ENCRYPTION", "encrypt the shards' storage, and leave the option out")
			}
		default:
			return 0, refuse("the table option "+name, "leave it out")
		}
	}
	inherited, err := chooseCollation(charset, collation, cmp.Or(table.Collation, schema.DefaultCollation))
	table.Collation = cmp.Or(inherited, schema.DefaultCollation)
	return inherited, err
}

func defineColumn(definition *sqlparser.ColumnDefinition, inherited schema.Collation, settings ingest.Settings) (schema.Column, error) {
	column := schema.Column{Name: definition.Name.String()}
	if err := checkName(column.Name, "column", schema.ErrWrongColumnName); err != nil {
		return column, err
	}
	options := definition.Type.Options
	column.Invisible = options.Invisible != nil && *options.Invisible
	if options.As != nil {
		column.GeneratedAs, column.Virtual = parse.QuotedExpression(options.As), options.Storage != sqlparser.StoredStorage
	}
	var err error
	if column.Geometry, err = defineGeometry(definition.Type); err != nil {
		return column, err
	}
	if column.Geometry.Shape != "" {
		column.Type = schema.Type{Base: schema.LongBlob}
	} else if column.Type, err = defineType(column.Name, definition.Type, inherited); err != nil {
		return column, err
	}
	column.AutoIncrement = options.Autoincrement
	if column.AutoIncrement && (column.Type.Base < schema.TinyInt || column.Type.Base > schema.BigInt) {
		return column, schema.ErrWrongFieldSpec.Errorf("Incorrect column specifier for column '%s'", column.Name)
	}
	column.Type.NotNull = column.AutoIncrement || options.Null != nil && !*options.Null
	if options.Comment != nil {
		column.Comment = options.Comment.Val
	}
	if options.OnUpdate != nil {
		if column.OnUpdate = currentTimestamp(options.OnUpdate, column.Type); column.OnUpdate == "" {
			return column, schema.ErrInvalidOnUpdate.Errorf("Invalid ON UPDATE clause for '%s' column", column.Name)
		}
	}
	column.Default, err = defineDefault(column, options, settings)
	return column, err
}

// defineGeometry gives no shape for a type that is not spatial.
func defineGeometry(written *sqlparser.ColumnType) (schema.Geometry, error) {
	geometry, isSpatial := schema.GeometryNamed(strings.ToLower(written.Type))
	if written.Options.SRID == nil {
		return geometry, nil
	}
	if !isSpatial {
		return geometry, schema.ErrWrongUsage.Errorf("Incorrect usage of SRID and non-geometry column")
	}
	srid, err := strconv.ParseUint(written.Options.SRID.Val, 10, 32)
	if err != nil {
		return geometry, schema.ErrOutOfRange.Errorf("SRID value is out of range in 'SRID'")
	}
	geometry.SRID, geometry.HasSRID = uint32(srid), true
	return geometry, nil
}

// checkRowSize applies MySQL's limit on every layout, so that a table may lie on any of them.
func checkRowSize(table *schema.Table) error {
	const blobPointer = 8
	size, nullable := 0, 0
	for _, column := range table.Columns {
		t := column.Type
		size += storedBytes(t)
		switch {
		case t.Base == schema.VarChar || t.Base == schema.VarBinary:
			size += bytesFor(int64(storedBytes(t)))
		case t.Base == schema.JSON:
			size += blobPointer + 4
		case t.Base.ByteLimit() > 0:
			size += blobPointer + bytesFor(t.Base.ByteLimit())
		}
		if !t.NotNull {
			nullable++
		}
	}
	if size+(nullable+7)/8 > maxRowBytes {
		return schema.ErrTooBigRowSize.Errorf(
			"Row size too large. The maximum row size for the used table type, not counting BLOBs, is %d. "+
				"This includes storage overhead, check the manual. You have to change some columns to TEXT or BLOBs", maxRowBytes)
	}
	return nil
}
