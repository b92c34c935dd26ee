package mysql

import (
	"regexp"
	"strconv"
	"strings"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

const (
	listTables = `SELECT table_name, LOWER(table_type), CAST(table_rows AS CHAR), IF(table_type = 'VIEW', '', table_comment)
FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type <> 'SEQUENCE'`

	listOptions = `SELECT t.table_name, t.table_collation, IF(e.transactions = 'YES', NULL, t.engine), CAST(@@lower_case_table_names AS CHAR)
FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine WHERE t.table_schema = DATABASE()`

	listColumns = `SELECT table_name, column_name, data_type, column_type, is_nullable, collation_name,
CAST(character_maximum_length AS CHAR), IF(column_default IS NULL, '', 'default'), column_default, extra, column_comment
FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position`

	// A key that is unique on a prefix is unique on the whole column too.
	listIndexes = `SELECT table_name, index_name, IF(index_name = 'PRIMARY', 'primary', IF(non_unique, '', 'unique')), column_name
FROM information_schema.statistics WHERE table_schema = DATABASE() AND index_type IN ('BTREE', 'HASH')
ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index`

	listForeignKeys = `SELECT k.table_name, k.constraint_name, k.column_name, k.referenced_table_name, k.referenced_column_name,
NULLIF(r.delete_rule, 'NO ACTION'), NULLIF(r.update_rule, 'NO ACTION')
FROM information_schema.key_column_usage k LEFT JOIN information_schema.referential_constraints r
ON r.constraint_schema = DATABASE() AND r.table_name = k.table_name AND r.constraint_name = k.constraint_name
WHERE k.table_schema = DATABASE() AND k.referenced_table_schema = DATABASE() ORDER BY k.constraint_name, k.ordinal_position`
)

func (s *session) Tables(inSchema string) ([]*schema.Table, error) {
	name, _ := s.dialect.Literal(schema.TextValue(inSchema), schema.Type{Collation: schema.DefaultCollation}) // Any text has one.
	scope := backends.Scope{Schema: inSchema, Redirect: strings.NewReplacer("DATABASE()", name)}
	tables, err := backends.ReadCatalog(s, scope, listTables,
		backends.CatalogQuery{SQL: listOptions, Columns: 4, Visit: addOptions},
		backends.CatalogQuery{SQL: listColumns, Columns: 11, Visit: s.addColumn},
		backends.CatalogQuery{SQL: listViews, Columns: 4, Visit: addDefinition},
		backends.CatalogQuery{SQL: listIndexes, Columns: 4, Visit: backends.AddIndexPart},
		backends.CatalogQuery{SQL: listFullTextKeys, Columns: 4, Visit: addFullTextPart},
		backends.CatalogQuery{SQL: listForeignKeys, Columns: 7, Visit: backends.AddForeignKeyPart})
	if err != nil {
		return nil, err
	}
	return tables, s.addParsers(tables)
}

func addOptions(t *schema.Table, row []string) {
	collation, engineWithoutTransactions, lowerCaseNames := row[0], row[1], row[2]
	t.Collation, _, _ = collationNamed(collation) // It is only shown: each column has its own.
	t.AnyCaseName = lowerCaseNames != "0"
	if engineWithoutTransactions != "" {
		t.Unwritable = "its engine " + engineWithoutTransactions + " has no transactions, so it cannot take part in an atomic write; " +
			"convert it to InnoDB"
	}
}

func (s *session) addColumn(t *schema.Table, row []string) {
	name, dataType, columnType, nullable, collation, length := row[0], row[1], row[2], row[3], row[4], row[5]
	hasDefault, byDefault, extra, comment := row[6] != "", row[7], row[8], row[9]
	invisible := strings.Contains(extra, "INVISIBLE")
	typ, cast, err := parseType(dataType, columnType, collation, length)
	if err != nil {
		t.Unreadable = append(t.Unreadable, schema.UnreadableColumn{Name: name, Reason: err.Error(), Invisible: invisible})
		return
	}
	typ.NotNull = nullable == "NO"
	column := schema.Column{Name: name, Type: typ, AutoIncrement: strings.Contains(extra, "auto_increment"), Comment: comment}
	column.Invisible = invisible
	column.Generated = invisible && strings.Contains(extra, " GENERATED")
	if cast {
		column.Native = map[string]schema.Native{schema.MySQL.String(): {Cast: true}}
		column.MixedCollation = typ.Kind() == schema.KindText
	}
	computed := strings.Contains(extra, "DEFAULT_GENERATED")
	if s.dialect.Session.ListsDefaultsAsSQL {
		hasDefault, byDefault, computed = defaultFromSQL(byDefault)
	}
	switch {
	case !hasDefault:
	case computed && !strings.HasPrefix(byDefault, "CURRENT_TIMESTAMP"):
		column.Default = "(" + labelUnescaper.Replace(byDefault) + ")"
	case computed, typ.Base == schema.Bit, typ.Kind() == schema.KindBytes && strings.HasPrefix(byDefault, "0x"):
		column.Default = byDefault
	default:
		column.Default, _ = rewrite.MySQL.Literal(schema.TextValue(byDefault), schema.Type{Collation: schema.DefaultCollation})
	}
	t.Columns = append(t.Columns, column)
}

var (
	sizePattern    = regexp.MustCompile(`^\w+\((\d+)(?:,(\d+))?\)`)
	labelPattern   = regexp.MustCompile(`'((?:[^']|'')*)'`)
	labelUnescaper = strings.NewReplacer(`''`, `'`, `\'`, `'`, `\\`, `\`, `\0`, "\x00", `\n`, "\n", `\r`, "\r")
)

// parseType reads a column's type, and says whether the column needs a cast to behave as that type.
func parseType(dataType, columnType, collation, length string) (t schema.Type, cast bool, err error) {
	if length, textual := textualTypes[dataType]; textual {
		return schema.Type{Base: schema.VarChar, Length: length, Collation: schema.SystemCollation}, true, nil
	}
	var known bool
	if t.Base, known = schema.BaseNamed(dataType); !known {
		// Spatial values and vectors reach any client as bytes.
		return schema.Type{Base: schema.LongBlob, Length: 1<<32 - 1}, true, nil
	}
	var size, scale int
	if match := sizePattern.FindStringSubmatch(columnType); match != nil {
		size, _ = strconv.Atoi(match[1])
		scale, _ = strconv.Atoi(match[2])
	}
	switch kind := t.Kind(); {
	case t.Base == schema.Bit:
		t.Length = size
	case kind.Numeric():
		t.Unsigned = strings.Contains(columnType, " unsigned")
		t.Flag = columnType == "tinyint(1)"
		if kind == schema.KindDecimal {
			t.Length, t.Scale = size, scale
		}
		t.Display = schema.DeclaredDisplay(t, size, scale, strings.Contains(columnType, " zerofill"))
	case kind.Temporal():
		t.Scale = size
	case kind == schema.KindText, kind == schema.KindBytes:
		t.Length, _ = strconv.Atoi(length)
		if kind == schema.KindText {
			var exact bool
			t.Collation, exact, err = collationNamed(collation)
			cast = !exact
		}
		for _, match := range labelPattern.FindAllStringSubmatch(columnType, -1) {
			t.Members = append(t.Members, labelUnescaper.Replace(match[1]))
		}
	}
	return t, cast, err
}
